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

from tests.pipelines import OUT, document, rows_in, saved, succeed, unordered, write
from tests.runner.faults import NEVER_REACHED, in_child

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


def touch_second_target(levada):
    """A different pipeline, which writes nothing and knows only one of the targets."""
    succeed(
        levada,
        {"name": "other", "input": {"format": "csv", "path": "in.csv"}, "output": OUTPUTS[1] | {"mode": "ignore"}},
    )


@pytest.mark.parametrize("can_exchange", [True, False], ids=["exchange", "renames only"])
def test_a_kill_at_any_point(levada, overwrite, can_exchange):
    seen = set()
    for position in itertools.count():
        if (code := in_child(overwrite, position, "kill", can_exchange)) == NEVER_REACHED:
            break
        assert code == -signal.SIGKILL
        if can_exchange:
            assert all(now in versions for now, *versions in zip(state(), OLD, NEW, strict=True))
        seen.add("mixed" if state() not in (OLD, NEW) else "whole")
        touch_second_target(levada)
        assert state() in (OLD, NEW)
        if position % 8 == 0:
            succeed(levada, overwrite)
            assert (state(), leftovers()) == (NEW, [])
        restore()
    assert (seen, state(), leftovers()) == ({"mixed", "whole"}, NEW, [])


@pytest.mark.parametrize(("fault", "can_exchange"), [("full disk", True), ("full disk", False), ("interrupt", True)])
def test_a_full_disk_or_ctrl_c_at_any_point(overwrite, fault, can_exchange):
    failures = 0
    for position in itertools.count():
        if (code := in_child(overwrite, position, fault, can_exchange)) == NEVER_REACHED:
            break
        assert (code, state()) in ((1, OLD), (0, NEW))
        failures += code
        restore()
    assert failures > 5


def killed_between_the_targets(overwrite):
    for position in itertools.count(14):
        assert in_child(overwrite, position, "kill", True) == -signal.SIGKILL
        if state() not in (OLD, NEW):
            return
        restore()


def test_recovery_can_itself_be_killed_and_works_in_a_moved_project(levada, overwrite, tmp_path, monkeypatch):
    killed_between_the_targets(overwrite)
    broken = state()
    for position in range(8):
        shutil.copytree(tmp_path, copy := tmp_path.parent / f"{tmp_path.name}-copy{position}")
        monkeypatch.chdir(copy)
        in_child(overwrite, position, "kill", True)
        touch_second_target(levada)
        assert state() == OLD
    monkeypatch.chdir(tmp_path)
    assert state() == broken


def test_a_run_that_only_reads_a_target_recovers_it_first(levada, overwrite):
    killed_between_the_targets(overwrite)
    assert succeed(levada, document({"format": "csv", "path": "exports/b"})).rows_read == 1
    assert state() == OLD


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
        while not os.path.exists("lake/.a.levada/output-1") and child.poll() is None:
            time.sleep(0.02)
        time.sleep(0.3)
        child.send_signal(stop)
        errors = child.communicate(timeout=20)[1]
    finally:
        child.kill()
    assert (child.returncode, errors, state(), leftovers()) == (130, "Interrupted. Nothing was published.\n", OLD, [])
