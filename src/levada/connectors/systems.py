"""Destinations that are not folders: databases, lakehouse tables and brokers."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, ClassVar, Protocol, TypeVar

from levada.connectors.base import Destination
from levada.connectors.tables import Table
from levada.errors import located
from levada.pycode import Code, Invoke
from levada.sql.expressions import Column

_T = TypeVar("_T")


class Outgoing(Protocol):
    """The rows of one output, on either engine. A connector takes them in one of these ways, once."""

    columns: Sequence[Column]
    is_on_spark: bool
    is_local: bool
    """`stream` and `parquet` work: the engine is embedded, or a Spark that runs on this machine."""
    is_refresh: bool
    """A full refresh is starting this target afresh, so `append` means `overwrite`."""

    def untyped(self) -> list[str]:
        """The columns that have no value to take a type from. Asking does not use the rows up."""

    def stream(self, consume: Callable[[Any], _T]) -> _T:
        """Give `consume` an Arrow `RecordBatchReader`. If the engine fails meanwhile, its error is the one raised."""

    def parquet(self) -> tuple[list[str], int]:
        """Scratch Parquet files that hold the rows under their own names until the run ends, and the row count."""

    def on_spark(self, work: Callable[[Any], _T]) -> _T:
        """Give `work` the DataFrame."""


class Delivery:
    """All that a run sends to one system. Nobody sees any of it before `commit`."""

    joins_commit: ClassVar[bool] = True
    """False where a failed `commit` may leave a part behind. It then goes after everything else."""

    def stage(self, destination: Any, rows: Outgoing) -> int:
        """Take one output, and give its number of rows. Whatever can fail should fail here, not in `commit`."""
        raise NotImplementedError

    def rejected(self) -> Any:
        """The rows that the target turned away in the last `stage`, asked for if the destination is `rejected_to` one.

        A list of Parquet files or, on Spark, also a DataFrame: the output's columns in order, then the reason.
        """
        return []

    def put(self, name: str, text: str) -> None:
        """Commit this incremental state together with the rows. Only called if the destination `keeps_state`."""
        raise NotImplementedError

    def commit(self) -> None:
        raise NotImplementedError

    def close(self) -> None:
        """Undo whatever was not committed. Always called, and never raises."""


class SystemDestination(Destination, kw_only=True):
    keeps_state: ClassVar[bool] = False
    state_is_per_table: ClassVar[bool] = False
    """Each table holds its own states, so their names need not say whose they are."""
    needs_spark: ClassVar[bool] = False

    def rejected_to(self) -> Destination | None:
        """Where `Delivery.rejected` goes."""
        return None

    def waits_for(self, tables: Sequence[Table]) -> bool:
        """Whether all reading must end before anything is staged here, as when it may change one of these sources."""
        sources = [each.opened_from for each in tables if each.opened_from]
        return any(each.tag == self.tag or str(self.path).lower() in map(str.lower, each.path) for each in sources)

    def system(self) -> Hashable:
        """Outputs that agree in this share one `Delivery`, and so one transaction."""
        return self.tag, str(self.path)

    def begin(self, on_spark: bool, scratch: Callable[[], str]) -> Delivery:
        raise NotImplementedError

    def read_state(self, name: str, spark: Any = None) -> str | None:
        """What `Delivery.put` last committed under this name."""
        raise NotImplementedError

    def spark_delivery(self) -> Invoke:
        """For an exported script: the portable call that opens this system.

        Its result has `stage(frame, **spark_staging())`, `joins_commit`, `commit` and `close`, as a `Delivery` does,
        `put` and `read_state(name)` if the destination `keeps_state`, and `rejected` if it is `rejected_to` one.
        """
        raise self.refuse(f"the format {self.tag} cannot be written by an exported script")

    def spark_staging(self) -> dict[str, Any | Code]:
        return {}


class SparkDestination(SystemDestination, kw_only=True):
    """Written by one call to Spark, which cannot be undone."""

    needs_spark: ClassVar[bool] = True

    def write_with(self, frame: Any) -> None:
        raise NotImplementedError

    def waits_for(self, tables: Sequence[Table]) -> bool:
        names = [each.label.lower().rpartition(".")[2] for each in tables]
        return str(self.path).lower().rpartition(".")[2] in names or super().waits_for(tables)

    def begin(self, on_spark: bool, scratch: Callable[[], str]) -> Delivery:
        return _Postponed()


class _Postponed(Delivery):
    """Computes the rows at once, and writes them after everything else is published."""

    joins_commit: ClassVar[bool] = False

    def __init__(self) -> None:
        self._staged: list[tuple[SparkDestination, Any]] = []

    def stage(self, destination: SparkDestination, rows: Outgoing) -> int:
        def keep(frame: Any) -> int:
            self._staged.append((destination, stored := frame.localCheckpoint()))
            return int(stored.count())

        return rows.on_spark(keep)

    def commit(self) -> None:
        for destination, frame in self._staged:
            with located(destination.location):
                destination.write_with(frame)
