"""Hadoop renames in object storage by copying and then deleting, so a kill can fall between the two."""

import itertools
import os
import shutil
from pathlib import Path

from levada.portable.publishing.commit import Commit
from levada.portable.publishing.files import LocalFiles
from tests.pipelines import files_under, write


class KilledError(BaseException):
    pass


class CopyingFiles:
    def __init__(self, last_step=None):
        self._steps, self._last_step = itertools.count(), last_step

    def resolve(self, path):
        return path

    def mirror(self, *_):
        return False

    def move(self, source, target):
        source, target = local(source), local(target)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        for step in (lambda: shutil.copyfile(source, target), lambda: os.unlink(source)):
            if next(self._steps) == self._last_step:
                raise KilledError
            step()

    def __getattr__(self, operation):
        return lambda path, *more: getattr(LocalFiles(), operation)(local(path), *more)


def local(url):
    return os.path.abspath(url.removeprefix("s3a://"))


def test_a_kill_at_any_step_is_undone(monkeypatch):
    for last_step in itertools.count():
        folders = [f"bucket{last_step}/old", f"bucket{last_step}/fresh"]
        before = {"part-0.txt": b"old", "_SUCCESS": b"", "_levada_0.state": b"old"}
        for name, content in before.items():
            write(f"{folders[0]}/{name}", content)
        targets = [f"s3a://{each}" for each in folders]
        try:
            with monkeypatch.context() as dying:
                dying.setattr(Commit, "__exit__", lambda self, *_: self._locks.close())
                with Commit(CopyingFiles(last_step), targets) as commit:
                    for dataset in map(commit.dataset, targets):
                        commit.stage(dataset, "txt", None, [], lambda to: len(write(local(f"{to}/part-1.txt"), "new")))
                        commit.put(dataset, "_levada_0.state", "new")
                    commit.publish()
            break
        except KilledError:
            with Commit(CopyingFiles(), targets):
                assert (files_under(folders[0]), files_under(folders[1])) == (before, {}), last_step
    assert last_step > 20 and Path(folders[1], "part-1.txt").read_text() == "new"
