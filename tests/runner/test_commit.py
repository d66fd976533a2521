"""All or nothing: a fault at each change that a two-output overwrite makes to the file system."""

import itertools
import os
import shutil
import signal
import subprocess
import sys
import threading
import time

import pytest

from levada.portable.publishing.commit import Commit
from levada.portable.publishing.files import LocalFiles
from tests.pipelines import OUT, document, rows_in, saved, succeed, unordered, write
from tests.runner.faults import left_by_kills, outcome_with_fault

OUTPUTS = [OUT | {"path": "lake/a", "mode": "overwrite", "partition_by": ["k"]}, {"format": "csv", "path": "exports/b"}]
OLD, NEW = ([(1, "x")], [("x", "1")]), ([(2, "y"), (3, "z")], [("y", "2"), ("z", "3")])


def state():
    return unordered(rows_in("lake/a")), unordered(rows_in("exports/b"))


def leftovers():
    return [name for folder in ("lake", "exports") for name in os.listdir(folder) if name.startswith(".")]


@pytest.fixture
def overwrite(levada):
    succeed(levada, document("k,n\nx,1\n", outputs=OUTPUTS))
    for folder in ("lake", "exports"):
        shutil.copytree(folder, f"before/{folder}")
    return document("k,n\ny,2\nz,3\n", outputs=OUTPUTS)


def restore():
    for folder in ("lake", "exports"):
        shutil.rmtree(folder)
        shutil.copytree(f"before/{folder}", folder)


def touch_second_target():
    """As a run does that writes nothing, and knows only one of the targets."""
    with Commit(LocalFiles(), ["exports/b"]):
        pass


@pytest.mark.parametrize("can_exchange", [True, False], ids=["exchange", "renames only"])
def test_a_kill_at_any_point(levada, overwrite, can_exchange, monkeypatch):
    seen, copies = set(), left_by_kills(lambda: succeed(levada, overwrite), can_exchange)
    assert (state(), leftovers()) == (NEW, [])
    for position, copy in enumerate(copies):
        monkeypatch.chdir(copy)
        killed = state()
        if can_exchange:
            assert all(now in versions for now, *versions in zip(killed, OLD, NEW, strict=True))
        seen.add("whole" if killed in (OLD, NEW) else "mixed")
        touch_second_target()
        assert state() in (OLD, NEW)
        if position % 8 == 0:
            succeed(levada, overwrite)
            assert (state(), leftovers()) == (NEW, [])
    assert seen == {"mixed", "whole"}


@pytest.mark.parametrize("step", [7, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.parametrize(("fault", "can_exchange"), [("full disk", True), ("full disk", False), ("interrupt", True)])
def test_a_full_disk_or_ctrl_c_at_any_point(levada, overwrite, fault, can_exchange, step):
    failures = 0
    for position in itertools.count(step=step):
        succeeded = outcome_with_fault(lambda: levada.run(overwrite).success, position, fault, can_exchange)
        if succeeded is None:
            break
        assert state() == (NEW if succeeded else OLD)
        failures += not succeeded
        restore()
    assert failures > 1


@pytest.fixture
def killed_between_the_targets(levada, overwrite, monkeypatch):
    for copy in left_by_kills(lambda: succeed(levada, overwrite)):
        monkeypatch.chdir(copy)
        if state() not in (OLD, NEW):
            return
    pytest.fail("the targets never differed")


@pytest.mark.usefixtures("killed_between_the_targets")
def test_recovery_can_itself_be_killed(monkeypatch):
    for copy in left_by_kills(touch_second_target):
        monkeypatch.chdir(copy)
        touch_second_target()
        assert state() == OLD


@pytest.mark.usefixtures("killed_between_the_targets")
def test_a_run_that_only_reads_a_target_recovers_it_first(levada):
    assert succeed(levada, document({"format": "csv", "path": "exports/b"})).rows_read == 1
    assert state() == OLD


def test_a_process_that_is_really_killed_frees_its_locks(levada, overwrite):
    dying = """import os, runpy
from levada.portable.publishing.files import LocalFiles
exchange = LocalFiles.exchange
LocalFiles.exchange = lambda _, new, old: os.kill(os.getpid(), 9) if old.endswith("/b") else exchange(_, new, old)
runpy.run_module("levada")"""
    assert subprocess.run([sys.executable, "-c", dying, "run", saved(overwrite)], check=False).returncode == -9
    assert state() == (NEW[0], OLD[1])
    touch_second_target()
    assert (state(), leftovers()) == (OLD, [])


def test_a_write_that_really_fails_leaves_the_old_data(overwrite):
    write("in.csv", "k,n\n" + "".join(f"y,{n * 7919}\n" for n in range(200_000)))
    limited = (
        "import resource, runpy; resource.setrlimit(resource.RLIMIT_FSIZE, (2**16, 2**16)); runpy.run_module('levada')"
    )
    done = subprocess.run(
        [sys.executable, "-B", "-c", limited, "run", saved(overwrite)], capture_output=True, text=True, check=False
    )
    assert (done.returncode, state(), leftovers()) == (1, OLD, [])
    assert "File too large" in done.stderr and "Traceback" not in done.stderr


def test_runs_on_one_target_take_turns(levada):
    succeed(levada, document("n\n0\n"))
    increment = document(OUT | {"ingestion_ts": False}, {"type": "select", "columns": ["n + 1 AS n"]})
    threads = [threading.Thread(target=succeed, args=(levada, increment)) for _ in range(6)]
    for each in threads:
        each.start()
    for each in threads:
        each.join()
    assert rows_in() == [(6,)]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_stops_an_endless_query_and_publishes_nothing(overwrite, stop):
    endless = {"type": "sql", "query": "SELECT 'y' AS k, id AS n FROM range(50000000000) WHERE id % 7 > 8 - id % 2"}
    child = subprocess.Popen(
        [sys.executable, "-m", "levada", saved(overwrite | {"transformations": [endless]})],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        while not os.path.exists("lake/.a.levada/ahead") and child.poll() is None:
            time.sleep(0.02)
        time.sleep(0.3)
        child.send_signal(stop)
        errors = child.communicate(timeout=20)[1]
    finally:
        child.kill()
    assert (child.returncode, errors, state(), leftovers()) == (130, "Interrupted. Nothing was published.\n", OLD, [])
