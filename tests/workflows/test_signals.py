import fcntl
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from levada.runner.history import list_runs
from tests.pipelines import document, saved, write
from tests.workflows.builders import flow, mark, marks, python, run

# The lock is free again only when the task and the child that it starts have both ended.
HOLD = """import fcntl
if os.path.exists('fixed'): sys.exit()
held = open('lock', 'w')
fcntl.flock(held, fcntl.LOCK_EX)
if os.fork(): open('started', 'w')
time.sleep(300)"""


def wait_until_all_have_ended():
    with open("lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)


@pytest.mark.parametrize(
    ("number", "code", "recorded"),
    [(signal.SIGINT, 130, "interrupted"), (signal.SIGTERM, 130, "interrupted"), (signal.SIGKILL, -9, None)],
)
def test_a_signal_ends_every_child_and_the_run_can_be_resumed(number, code, recorded):
    path = flow(mark("first"), python("hold", HOLD, after="first"), mark("last", "{{first_status}}", after="hold"))
    with subprocess.Popen(
        [sys.executable, "-m", "levada", "run", path], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        while not Path("started").exists():
            assert process.poll() is None
            time.sleep(0.02)
        second = run(path)
        process.send_signal(number)
    wait_until_all_have_ended()
    assert (process.returncode, "already running" in second.error) == (code, True)
    assert [each["status"] for each in list_runs()] == ["failed", *filter(None, [recorded])]
    write("fixed", "")
    assert (run(path, resume=True).success, marks()) == (True, ["first", "ok"])


def test_a_timeout_ends_the_children_of_a_command():
    result = run(flow(python("hold", HOLD, timeout="1s")))
    wait_until_all_have_ended()
    assert "timed out after 1s" in result.error


def test_a_timeout_stops_a_pipeline_and_it_publishes_nothing():
    endless = document({"format": "range", "options": {"count": 10**13}}, {"type": "filter", "condition": "id % 7 > 8"})
    result = run(flow({"name": "p", "type": "pipeline", "path": saved(endless), "timeout": "1s"}))
    assert ("timed out" in result.error, Path("out").exists()) == (True, False)
