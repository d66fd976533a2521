"""Small documents and files for tests."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from tests.outputs import read_folder

OUT = {"format": "parquet", "path": "out"}


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return str(path)


def write_parquet(path, **columns):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)
    return str(path)


def source(content, name="in.csv", **fields):
    """A source that reads this text, with no `ingestion_ts`."""
    return {"format": Path(name).suffix[1:], "path": write(name, content), "ingestion_ts": False, **fields}


def document(given, *steps, **fields):
    given = source(given) if isinstance(given, str | bytes) else given
    output = {} if "outputs" in fields else {"output": OUT}
    return {"name": "test", "input": given, "transformations": list(steps), **output, **fields}


def saved(written, name="pipeline.json"):
    return write(name, json.dumps(written, indent=1))


def succeed(levada, written, **arguments):
    result = levada.run(written, **arguments)
    assert result.success, result.error
    return result


def error_of(levada, written, **arguments):
    result = levada.run(written, **arguments)
    assert not result.success
    return result.error


def rows_in(folder="out"):
    return [tuple(row.values()) for row in read_folder(Path(folder))[1]]


def types_in(folder="out"):
    return read_folder(Path(folder))[0]


def unordered(rows):
    return sorted(rows, key=repr)


def rows_of(levada, given, *steps, params=None, **fields):
    succeed(levada, document(given, *steps, **fields), params=params)
    return rows_in()


def files_under(folder="."):
    """Every file with its bytes, hidden ones too."""
    return {str(each.relative_to(folder)): each.read_bytes() for each in Path(folder).rglob("*") if each.is_file()}
