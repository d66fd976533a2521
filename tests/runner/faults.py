"""Runs a pipeline in a child process in which one change to the file system goes wrong."""

import errno
import itertools
import multiprocessing
import os
import signal
import sys

from levada import Levada
from levada.portable.publishing.files import LocalFiles

NEVER_REACHED = 3
_CHANGES = {"os.rename", "os.link", "os.mkdir", "os.remove", "os.rmdir", "os.chmod", "open", "exchange"}


def run_with_fault(document, position, fault, can_exchange):
    """The fault strikes just before the change at `position`. The exit code is 0 for success and 1 for failure."""
    counter, struck, project = itertools.count(), [], os.getcwd()

    def watch(event, arguments):
        if event not in _CHANGES or (event == "open" and not arguments[2] & os.O_CREAT):
            return
        path = str(arguments[0])
        is_due = (path.startswith(project) or not path.startswith("/")) and next(counter) >= position
        if is_due and fault == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if is_due and fault == "interrupt" and not struck:
            struck.append(event)
            os.kill(os.getpid(), signal.SIGINT)
        # A full disk stays full, but still lets files be renamed and removed.
        if (
            is_due
            and fault == "full disk"
            and (event in ("open", "os.link") or (not struck and event in ("os.rename", "os.mkdir", "exchange")))
        ):
            struck.append(event)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), path)

    real_exchange = LocalFiles.exchange

    def exchange(self, first, second):
        if not can_exchange:
            raise OSError(errno.EINVAL, "as on NFS")
        sys.audit("exchange", first)
        real_exchange(self, first, second)

    LocalFiles.exchange = exchange
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.addaudithook(watch)
    try:
        succeeded = Levada(engine="embedded", threads=1).run(document).success
    except KeyboardInterrupt:
        succeeded = False
    os._exit(int(not succeeded) if struck else NEVER_REACHED)


def in_child(*arguments):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        [
            "levada.steps",
            "levada.sql.functions.casts",
            "levada.runner.api",
            "levada.runner.running.run",
            "levada.runner.planning.incremental",
            "levada.connectors.object_store.commit",
            "levada.connectors.formats.csv.connector",
            "levada.connectors.formats.parquet",
        ]
    )
    child = context.Process(target=run_with_fault, args=arguments)
    child.start()
    child.join()
    return child.exitcode
