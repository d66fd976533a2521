"""Formats that a library writes from Arrow batches. Where DuckDB lays out the files, it writes Parquet for them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any

from levada.connectors.files.folder import FolderDestination, Stored, WriteOptions
from levada.connectors.formats.parquet import ParquetDestination, ParquetWriteOptions
from levada.sql.expressions import Column


class ConvertedDestination(FolderDestination, kw_only=True):
    def write_file(self, path: str, schema: Any, batches: Iterable[Any]) -> None:
        raise NotImplementedError

    def copy_options(self) -> str:
        # Dictionaries would only be built to be undone.
        return "FORMAT parquet, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 0"

    def finish_file(self, path: str) -> None:
        from levada.connectors.parquet_batches import batches_of, open_parquet

        os.rename(path, original := f"{path}.parquet")
        with open_parquet(original) as parquet:
            self.write_file(path, parquet.schema_arrow, batches_of(parquet))
        os.unlink(original)


class TypedWriteOptions(WriteOptions, kw_only=True):
    merge_schema: Annotated[bool, "Let an append add or leave out columns."] = False


class TypedDestination(ConvertedDestination, kw_only=True):
    """It holds the types that Parquet does, and so an append must fit in the same way."""

    options: TypedWriteOptions

    def schema_of(self, path: str) -> Any:
        raise NotImplementedError

    def write_batches(self, folder: str, reader: Any) -> int:
        """For an output of one file, which needs no Parquet in between. Gives the number of rows."""
        sizes: list[int] = []

        def counted() -> Iterator[Any]:
            for batch in reader:
                sizes.append(batch.num_rows)
                yield batch

        os.makedirs(folder)
        self.write_file(f"{folder}/part-00000-{os.urandom(8).hex()}{self.extension}", reader.schema, counted())
        return sum(sizes)

    @property
    def _as_parquet(self) -> ParquetDestination:
        return ParquetDestination(path=self.path, options=ParquetWriteOptions(merge_schema=self.options.merge_schema))

    def stored(self, columns: Sequence[Column]) -> Stored:
        return self._as_parquet.stored(columns)

    def conform(self, columns: Sequence[Column], existing: Sequence[str]) -> Sequence[tuple[Column, Column]]:
        import tempfile

        from levada.connectors.files.batch_table import stand_ins

        with tempfile.TemporaryDirectory() as folder:
            empty = stand_ins(existing, self.schema_of, folder)
            return self._as_parquet.conform(columns, list(dict.fromkeys(empty.values())))
