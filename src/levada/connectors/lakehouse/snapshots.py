"""What the two table formats have in common: a version to read, and a draft of the next."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple

from levada.errors import LevadaError

Key = tuple[Any, ...]
"""Equal for the files of one partition, and empty where there are no partitions."""
NamedRestriction = tuple[str, str, tuple[Any, ...]]
"""A column's name, then an operator and values as in `Restriction`."""


class DataFile(NamedTuple):
    path: str
    key: Key
    entry: Any
    """The format's own record of it."""


class ConflictError(LevadaError):
    """Another writer committed first, and so this commit is known not to have happened."""

    def __init__(self, label: str) -> None:
        super().__init__(
            f"another program changed {label} during this run, so it was left as it is", hint="Run it again."
        )


@contextmanager
def explained(action: str, label: str) -> Iterator[None]:
    """The libraries raise every kind of exception for a damaged table or a store that is out of reach."""
    try:
        yield
    except LevadaError:
        raise
    except Exception as error:
        # Without colours, a backtrace, or a server's reply, which may quote the request with its token.
        text = re.sub(r"(?s)\x1b\[\d*m|(<\?xml|<Error>|\n\s+0: ).*|(?<=\w)\?\S+=\S+", "", str(error))
        reason = " ".join(text.split())[:400] or type(error).__name__
        raise LevadaError(f"cannot {action} {label}: {reason}") from error


class Snapshot:
    """One version of a table, which never changes."""

    label: str
    identity: str
    """Equal for all the spellings of one table."""
    schema: Any = None
    """In Arrow's terms. None where there is no table yet."""
    partitioning: Sequence[str] = ()
    """As `partition_by` writes it."""
    is_latest: bool = True

    def files(self) -> Sequence[DataFile]:
        raise NotImplementedError

    def files_for(self, restrictions: Sequence[NamedRestriction]) -> Sequence[DataFile]:
        """At least those of `files` that hold a row which meets all of these."""
        raise NotImplementedError

    def read(self, file: DataFile, names: Sequence[str]) -> Iterator[Any]:
        """The file's live rows as Arrow batches, always in the same order."""
        raise NotImplementedError

    def scan(self, names: Sequence[str], restrictions: Sequence[NamedRestriction]) -> Any:
        """An Arrow `RecordBatchReader`."""
        raise NotImplementedError

    def row_count(self) -> int | None:
        """If the metadata states it."""
        raise NotImplementedError

    def state(self, name: str) -> str | None:
        raise NotImplementedError

    def draft(self) -> Draft:
        """Refuses a table that this writer could harm."""
        raise NotImplementedError

    def latest(self) -> Snapshot:
        raise NotImplementedError

    def check_mergeable(self) -> None:
        """Refuse a table whose files cannot be rewritten."""

    def projected(self, names: Sequence[str]) -> Any:
        import pyarrow

        return pyarrow.schema([self.schema.field(each) for each in names])


class OpenFile:
    """A data file that is being written."""

    path: str

    def write(self, table: Any) -> int:
        """Add a row group, and give the file's size so far."""
        raise NotImplementedError

    def close(self) -> DataFile:
        raise NotImplementedError

    def discard(self) -> None:
        """Remove it, whether it was closed or not."""
        raise NotImplementedError


class Draft:
    """The next version of a table. Nothing of it is visible before `commit`."""

    fills_missing_columns: ClassVar[bool]
    """Whether Spark's writer lets rows leave out a column of the table."""
    schema: Any
    partitioning: Sequence[str]

    @property
    def layout(self) -> object:
        """Equal where files that were written for one draft are right for another."""
        raise NotImplementedError

    def define(self, schema: Any, partitioning: Sequence[str]) -> None:
        """Create the table, or replace its columns and partitioning."""
        raise NotImplementedError

    def add_columns(self, fields: Sequence[Any]) -> None:
        raise NotImplementedError

    def partition_values(self, table: Any) -> list[Any]:
        """An Arrow array for each part of the partitioning."""
        raise NotImplementedError

    def key(self, values: Sequence[Any]) -> Key:
        """For one row of `partition_values`, as Python values."""
        raise NotImplementedError

    def has_current_partitioning(self, file: DataFile) -> bool:
        return True

    def open(self, key: Key) -> OpenFile:
        raise NotImplementedError

    def check_removal(self, files: Sequence[DataFile]) -> None:
        """Refuse to remove these files, if the table forbids it."""

    def commit(self, added: Sequence[DataFile], removed: Sequence[DataFile], states: Mapping[str, str]) -> None:
        """Raises `ConflictError` unless it directly follows the version that it was drafted from."""
        raise NotImplementedError

    def tidy(self) -> None:
        """Remove the folders that discarded files left empty."""
