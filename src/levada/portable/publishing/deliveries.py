"""Publishes a run's folders together with what it sends to databases, lakehouse tables and brokers."""

from __future__ import annotations

import contextlib
from typing import Any

from levada.portable.publishing.commit import Commit
from levada.portable.refusal import RefusalError


class Deliveries:
    """A context that holds one delivery for each system. Leaving it undoes what was not committed."""

    def __init__(self) -> None:
        self._labels: dict[Any, list[str]] = {}
        self._closing = contextlib.ExitStack()
        self._published: list[Any] = []
        self._folders_published = False
        self.committing: Any = None
        """The delivery whose commit is under way, or failed."""

    def __enter__(self) -> Deliveries:
        return self

    def __exit__(self, *error: object) -> None:
        self._closing.close()

    def add(self, delivery: Any, label: str) -> None:
        self._closing.callback(delivery.close)
        self._labels[delivery] = [label]

    def also(self, delivery: Any, label: str) -> None:
        """Name a further output that it takes."""
        self._labels[delivery].append(label)

    def publish(self, commit: Commit, folders_last: bool = False) -> None:
        """The folders are moved first, and stay only once every system that joins the commit has committed.

        The other systems follow or, with `folders_last`, have to succeed too.
        """
        joining = [each for each in self._labels if each.joins_commit]
        others = [each for each in self._labels if each not in joining]
        deciding = joining + others if folders_last else joining
        commit.publish((lambda: self._commit_each(deciding)) if deciding else None)
        self._folders_published = True
        self._commit_each([] if folders_last else others)

    def publish_or_explain(self, commit: Commit, folders: list[str]) -> None:
        try:
            self.publish(commit)
        except Exception as error:
            raise RefusalError(str(error), self.outcome(folders)) from error

    def _commit_each(self, deliveries: list[Any]) -> None:
        for delivery in deliveries:
            self.committing = delivery
            delivery.commit()
            self._published.append(delivery)
        self.committing = None

    def outcome(self, folders: list[str]) -> str:
        """After `publish` failed, what became of each output. Empty if nothing has changed."""
        done: list[str] = []
        partly: list[str] = []
        not_done: list[str] = []
        (done if self._folders_published else not_done).extend(folders)
        for delivery, labels in self._labels.items():
            is_cut_short = delivery is self.committing and not delivery.joins_commit
            (done if delivery in self._published else partly if is_cut_short else not_done).extend(labels)
        groups = {"Already published": done, "Perhaps sent in part": partly, "Not written": not_done}
        sentences = [f"{title}: {', '.join(dict.fromkeys(labels))}." for title, labels in groups.items() if labels]
        return " ".join(sentences) if done or partly else ""
