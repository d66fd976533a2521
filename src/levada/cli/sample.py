"""The project that `levada init` writes."""

from __future__ import annotations

import json
from pathlib import Path

from levada.document.schema import json_schema
from levada.errors import LevadaError

_TEMPLATE = Path(__file__).parent / "sample_project"


def write_sample(folder: str) -> list[str]:
    contents = {name: (_TEMPLATE / name).read_text(encoding="utf-8") for name in ("pipeline.yaml", "data/orders.csv")}
    contents["levada.schema.json"] = json.dumps(json_schema(), indent=1)
    paths = {Path(folder) / name: text for name, text in contents.items()}
    if taken := [str(each) for each in paths if each.exists()]:
        raise LevadaError(f"{', '.join(taken)} would be overwritten", hint="Name an empty folder: levada init FOLDER")
    try:
        for path, text in paths.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise LevadaError(f"cannot write {error.filename}: {error.strerror}") from None
    return list(map(str, paths))
