"""One commit over a folder in S3, a single file in S3 and a local folder, with a fault at each of its requests."""

import itertools
import json
import os
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from levada.connectors.object_store import lease
from levada.connectors.object_store.commit import StoreCommit
from levada.connectors.object_store.files import StoreFiles
from levada.connectors.object_store.session import Stores
from levada.errors import LevadaError
from levada.portable.publishing.commit import Commit
from levada.portable.publishing.datasets import is_hidden
from levada.portable.publishing.files import LocalFiles
from levada.portable.refusal import RefusalError
from tests.pipelines import write

STATE = "_levada_0.state"


@contextmanager
def committing(targets, warnings=None, waiting=lambda _: None):
    stores = Stores({}, lambda: os.path.abspath("scratch"))
    files, single = StoreFiles(LocalFiles(), stores), [each for each in targets if each.endswith(".txt")]
    warn = (warnings if warnings is not None else []).append
    with stores.opened(), StoreCommit(files, stores, targets, [], waiting, warn, single) as commit:
        yield commit


def stage(commit, target, text, mode="overwrite"):
    dataset = commit.dataset(target, single_file=target.endswith(".txt"))
    commit.stage(dataset, "txt", mode, [], lambda folder: bool(write(f"{folder}/part-0-{text}.txt", text)))
    return dataset


def load(targets, text, then=None, warnings=None):
    with committing(targets, warnings) as commit:
        datasets = [stage(commit, each, text) for each in targets]
        commit.put(datasets[0], STATE, text)
        commit.publish(then)


def prepare(s3):
    s3.new_bucket()
    for key in ("a/part-0-old.txt", f"a/{STATE}", "b/one.txt"):
        s3.put(key, "old")
    s3.put("a/_SUCCESS", "")
    write(f"{s3.bucket}/part-0-old.txt", "old")
    return [f"{s3.url}/a", f"{s3.url}/b/one.txt", s3.bucket]


def as_levada_reads(s3, *urls):
    stores, objects = Stores({}, lambda: "unused"), s3.objects()
    found = [each for url in urls for name, each in stores.under(url).items() if not name.endswith("_SUCCESS")]
    return [objects[each.url.removeprefix(f"{s3.url}/")].decode() for each in found]


def as_others_read(s3):
    remote = [content.decode() for key, content in s3.objects().items() if not is_hidden(key)]
    return remote + [each.read_text() for each in Path(s3.bucket).glob("part-*")]


@pytest.mark.parametrize("step", [4, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.parametrize("fault", ["kill", "kill after the request", "refused", "unanswered", "retried"])
def test_a_fault_at_any_request_leaves_the_old_data_or_the_new(s3, monkeypatch, fault, step):
    monkeypatch.setattr(lease, "LONG_DEAD_SECONDS", -10)
    load(prepare(s3), "new")
    methods, outcomes = [method for method, _, _ in s3.requests], set()
    # A read changes nothing: losing its reply is like a refusal, and a kill there is like one at the next write.
    positions = [at for at, method in enumerate(methods) if fault == "refused" or method not in ("GET", "HEAD")]
    # What a run makes of a lost reply matters most for the conditional requests that decide it.
    conditional = [at for at, (_, key, _) in enumerate(s3.requests) if "_levada_commit." in key and at in positions]
    for position in conditional if fault in ("retried", "kill after the request") else positions[::step]:
        targets, counter, succeeded, warnings = prepare(s3), itertools.count(), False, []

        def strike(*_, position=position, counter=counter):
            if (number := next(counter)) == position:
                return {"kill": "refused", "kill after the request": "unanswered"}.get(fault, fault)
            return "refused" if number > position and "kill" in fault else None

        s3.fault = strike
        with monkeypatch.context() as dying, suppress(LevadaError):
            if "kill" in fault:
                dying.setattr(Commit, "__exit__", lambda self, *_: self._locks.close())
            load(targets, "new", warnings=warnings)
            succeeded = True
        s3.fault = lambda *_: None
        seen = as_levada_reads(s3, *targets[:2])
        assert seen in (["old"] * 3, ["new"] * 3), position
        assert succeeded == (seen[0] == "new") or fault == "kill after the request", position
        assert succeeded or fault != "retried", position
        if "kill" in fault:
            # Each target is mended alone, the deciding one first, as by unrelated runs.
            for each in targets:
                with committing([each]):
                    pass
        assert as_others_read(s3) == seen and s3.objects()[f"a/{STATE}"].decode() == seen[0], position
        assert "a/_SUCCESS" in s3.objects() and not any("upload" in each for each in s3.objects()), position
        outcomes.add(seen[0])
    assert outcomes == ({"new"} if fault == "retried" else {"old", "new"})


def test_a_reader_at_any_moment_sees_one_version_and_others_see_no_success_marker_on_a_mix(s3):
    targets, seen, is_looking = prepare(s3), [], threading.Lock()

    def look(method, _):
        if method != "GET" and is_looking.acquire(blocking=False):
            parts = [each for each in s3.objects("a/") if each.startswith("part-")]
            seen.append((as_levada_reads(s3, s3.url), len(parts) > 1 and "a/_SUCCESS" in s3.objects()))
            is_looking.release()

    s3.fault = look
    load(targets[:1], "new")
    assert [key for key, _ in itertools.groupby(seen)] == [(["old"] * 3, False), (["new", "new", "old"], False)]


def test_a_failing_last_step_undoes_everything(s3):
    def fail():
        raise LevadaError("the database refused")

    with pytest.raises(LevadaError, match="database"):
        load(prepare(s3), "new", fail)
    assert as_others_read(s3) == ["old"] * 3


def test_a_second_run_waits_for_a_slow_first_one(s3, monkeypatch):
    monkeypatch.setattr(lease, "LEASE_SECONDS", 1.5)
    target, waits, has_outwaited_the_lease = f"{s3.url}/a", itertools.count(), threading.Event()

    def second():
        with committing([target], waiting=lambda _: next(waits) > 32 and has_outwaited_the_lease.set()) as commit:
            stage(commit, target, "second")
            commit.publish()

    with committing([target]) as commit:
        (other := threading.Thread(target=second)).start()
        assert has_outwaited_the_lease.wait(30)
        stage(commit, target, "first")
        commit.publish()
    other.join()
    assert as_others_read(s3) == ["second"]


def test_a_stalled_run_cannot_commit_and_its_late_files_do_not_count(s3, monkeypatch):
    monkeypatch.setattr(lease, "LONG_DEAD_SECONDS", -10)
    target = prepare(s3)[0]
    with pytest.raises(LevadaError, match="took over"), committing([target]) as stalled:
        stage(stalled, target, "stalled")
        stalled.upload()
        load([target], "other")
        s3.put("a/part-0-stalled.txt", "stalled")
        assert as_levada_reads(s3, target) == ["other", "other"]
        stalled.publish()
    assert [each for each in s3.objects("a/") if not is_hidden(each)] == ["part-0-other.txt"]


def test_a_file_that_arrives_during_the_run_is_kept(s3):
    target = prepare(s3)[0]
    with pytest.raises(RefusalError, match="another program changed"), committing([target]) as commit:
        stage(commit, target, "new")
        s3.put("a/part-1-theirs.txt", "theirs")
        commit.publish()
    assert as_levada_reads(s3, target) == ["old", "old", "theirs"]


def test_old_files_that_cannot_be_deleted_are_reported(s3):
    target, warnings = prepare(s3)[0], []
    s3.fault = lambda method, _: "refused" if method == "POST" and "a/part-0-new.txt" in s3.objects() else None
    load([target], "new", warnings=warnings)
    assert "could not be removed" in warnings[0].message
    assert as_levada_reads(s3, target) == ["new", "new"]


def test_a_local_journal_of_version_1_is_undone(s3):
    write("t/part-1.txt", "new")
    write(".t.levada/old/part-0.txt", "old")
    write(".t.levada/pointer.json", '{"run": "r", "home": "."}')
    moves = [["move", "../t/part-0.txt", "old/part-0.txt"], ["move", "new/part-1.txt", "../t/part-1.txt"]]
    write(".t.levada/journal.json", json.dumps({"version": 1, "run": "r", "targets": ["../t"], "moves": moves}))
    with committing(["t"]):
        assert os.listdir("t") == ["part-0.txt"]
