"""`type = table`: a folder of tables if one is configured, and otherwise Spark's catalog."""

from __future__ import annotations

import importlib.util
import os
import re

import levada.connectors.spark.catalog  # noqa: F401
from levada.connectors.files.recognition import format_at
from levada.connectors.memory.view import VIEWS
from levada.document.kirby.blocks import Block, placed
from levada.document.params import Param
from levada.errors import LevadaError, install_hint
from levada.spec import Path, Text

FOLDER = "LEVADA_TABLES"
_HOW_TO_CONFIGURE = f"Set {FOLDER}, in the environment or as a param, to a folder that holds DATABASE/TABLE folders."


def table_folder(block: Block, written: Text) -> tuple[str, Text] | None:
    """The table's format and path, unless it is left to the catalog."""
    bindings = block.translation.bindings
    if not (root := os.path.expanduser(bindings.setting(FOLDER))):
        if block.translation.values_needed and not importlib.util.find_spec("pyspark") and written.lower() not in VIEWS:
            message = "a table is in a folder of tables or in Spark's catalog, and there is neither"
            raise LevadaError(message, written.location, f"{_HOW_TO_CONFIGURE} Or use Spark. {install_hint('spark')}")
        return None
    name = block.filled(written, Path)
    if not re.fullmatch(r"[\w-]+(\.[\w-]+){0,2}", name):
        raise LevadaError(f'"{name}" is not a table name, such as database.table', written.location)
    *databases, table = name.split(".")
    # Spark's own warehouse has DATABASE.db folders, in lower case.
    layouts = ["/".join([*databases, table]), "/".join([*(f"{each}.db" for each in databases), table]), str(name)]
    layouts += map(str.lower, list(layouts))
    relative = next((each for each in layouts if os.path.isdir(os.path.join(root, each))), layouts[0])
    bindings.imply(FOLDER, Param(type="string", env=Text(FOLDER)))
    return format_at(os.path.join(root, relative)) or "parquet", placed(f"{{{FOLDER}}}/{relative}", written.location)
