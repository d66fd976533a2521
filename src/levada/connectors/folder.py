"""Destinations that are folders of part files."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal

from levada.connectors import records
from levada.connectors.base import Destination, Options
from levada.errors import LevadaError
from levada.pycode import Code, Invoke, invoke
from levada.spec import Path
from levada.sql.expressions import Column, Expr

WRITE_SPARK_OPTIONS = frozenset({"timezone"})


class WriteOptions(Options, kw_only=True):
    spark_keys: ClassVar[frozenset[str] | None] = WRITE_SPARK_OPTIONS

    partition_overwrite_mode: Annotated[
        Literal["static", "dynamic"] | None, "`dynamic` makes `overwrite` mean `overwrite_partitions`."
    ] = None
    max_records_per_file: Annotated[int, "Start a new file after this many rows; 0 for no limit."] = 0


class TextWriteOptions(WriteOptions, kw_only=True):
    compression: Annotated[Literal["none", "uncompressed", "gzip"], "How each file is compressed."] = "none"


Stored = list[tuple[str, Expr]]
"""What a file holds: each column's name and value."""


class FolderDestination(Destination, kw_only=True):
    options: WriteOptions
    replace_partitions: Annotated[
        list[Path], "With `append`: partitions, such as `day=2026-01-04`, that are emptied before the rows are added."
    ] = []

    def validate(self) -> None:
        super().validate()
        if self.replace_partitions and self.mode != "append":
            raise self.refuse('"replace_partitions" goes with mode append')
        for each in self.replace_partitions:
            names = [
                part.partition("=")[0].strip().lower() if "=" in part else "" for part in each.strip("/").split("/")
            ]
            if names != [name.lower() for name in self.partition_by[: len(names)]]:
                hint = (
                    "Write it as " + "/".join(f"{name}=VALUE" for name in self.partition_by)
                    if self.partition_by
                    else ""
                )
                raise LevadaError(f'"{each}" does not name a partition of this output', each.location, hint)

    def effective_mode(self, dynamic_by_default: bool = False) -> str | None:
        chosen = self.options.partition_overwrite_mode or ("dynamic" if dynamic_by_default else None)
        if self.mode in (None, "overwrite") and chosen:
            return "overwrite_partitions" if chosen == "dynamic" else "overwrite"
        return "error" if self.mode in ("errorifexists", "default") else self.mode

    @property
    def extension(self) -> str:
        return f".{self.tag}" + ".gz" * self._is_gzipped

    @property
    def _is_gzipped(self) -> bool:
        return getattr(self.options, "compression", None) == "gzip"

    def spark_call(self, frame: Code, folder: str | Code) -> Invoke:
        """The Python call that writes `frame` to a new folder and gives the number of rows."""
        return invoke("write_files", frame, folder, self.tag, list(self.partition_by), self.options.as_written())

    def stored(self, columns: Sequence[Column]) -> Stored:
        """The columns as DuckDB's writer must be given them."""
        raise NotImplementedError

    def copy_options(self) -> str:
        """The options of DuckDB's COPY. By default each value is written as one line."""
        return f"FORMAT csv, HEADER false, QUOTE '', ESCAPE '', {self._compression()}"

    def _compression(self) -> str:
        return f"COMPRESSION {'gzip' if self._is_gzipped else 'none'}"

    def finish_file(self, path: str) -> None:
        """Do to a written file what DuckDB's writer could not."""

    def _reencode(self, path: str, wanted: str) -> None:
        """DuckDB writes only UTF-8."""
        if (encoding := records.codec_name(wanted)) == "utf-8-sig":
            return
        import gzip

        opener = gzip.open if self._is_gzipped else open
        os.rename(path, original := f"{path}.utf8")
        try:
            with (
                opener(original, "rt", encoding="utf-8", newline="") as source,
                opener(path, "wt", encoding=encoding, newline="") as target,
            ):
                shutil.copyfileobj(source, target)
        except UnicodeEncodeError as error:
            raise LevadaError(f'{wanted} cannot hold the character "{error.object[error.start]}"') from None
        os.unlink(original)

    def conform(self, columns: Sequence[Column], existing: Sequence[str]) -> Sequence[tuple[Column, Column]]:
        """Each column with the form that it must take beside the `existing` files, in their order."""
        return [(each, each) for each in columns]

    def _matched(self, columns: Sequence[Column], existing: Sequence[str]) -> list[Column]:
        """`columns` in the order of the existing names, which must be the same."""
        by_name = {each.name.lower(): each for each in columns}
        names = [each.lower() for each in existing]
        if by_name.keys() != set(names):
            added, lost = (
                [c.name for c in columns if c.name.lower() not in names],
                [n for n in existing if n.lower() not in by_name],
            )
            changes = [f"{verb} {', '.join(found)}" for verb, found in (("add", added), ("lack", lost)) if found]
            raise LevadaError(
                f"the new rows {' and '.join(changes)}, so they do not fit the files already in {self.path}",
                hint="Write the same columns, or replace the data set with mode overwrite.",
            )
        return [by_name[each] for each in names]
