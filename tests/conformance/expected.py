"""The recorded cases, and the comparison of a finished run with what Sparquet did on Spark."""

import json
import math
import shutil
from pathlib import Path

from tests.outputs import data_files, read_folder

FOLDER = Path(__file__).parent / "cases"
NAMES = sorted(each.name for each in FOLDER.iterdir() if each.is_dir())


def prepare(name, folder):
    """Copies a case into `folder`, and gives its params and what is expected."""
    shutil.copytree(FOLDER / name, folder, dirs_exist_ok=True)
    params = folder / "params.json"
    return json.loads(params.read_text()) if params.exists() else {}, json.loads((folder / "expected.json").read_text())


def same(ours, theirs):
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=1e-9)
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(same, ours, theirs))
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return ours.keys() == theirs.keys() and all(same(ours[key], theirs[key]) for key in ours)
    return ours == theirs and isinstance(ours, bool) == isinstance(theirs, bool)


def assert_outputs(folder, expected):
    written = {f"out/{each.name}" for each in (folder / "out").glob("*") if data_files(each)}
    assert written == set(expected["outputs"])
    for path, wanted in expected["outputs"].items():
        columns, rows = read_folder(folder / path)
        assert set(wanted["ignore_columns"]) <= set(columns)
        kept = [[name, kind] for name, kind in columns.items() if name not in wanted["ignore_columns"]]
        assert (sorted(kept) if wanted["format"] == "json" else kept) == wanted["columns"]
        found = [[row.get(name) for name, _ in wanted["columns"]] for row in rows]
        assert len(found) == len(wanted["rows"]), (found, wanted["rows"])
        for at, row in enumerate(wanted["rows"]):
            candidates = found[at : at + 1] if wanted["ordered"] else found
            match = next((each for each in candidates if same(each, row)), None)
            assert match is not None, (path, row, candidates)
            if not wanted["ordered"]:
                found.remove(match)


def assert_result(result, expected):
    assert result.success == expected["success"], result.error
    if expected["success"]:
        assert (result.skipped, result.rows_read, result.rows_written) == (
            expected["skipped"],
            expected["rows_read"],
            expected["rows_written"],
        )
        rules = [
            {key: getattr(each, key) for key in ("rule_type", "passed", "failed_count")}
            for each in result.validation_results
        ]
        assert rules == expected["validations"]
