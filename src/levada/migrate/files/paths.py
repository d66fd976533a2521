"""A job's paths as a document's. A literal folder becomes a param, so that a run can point it elsewhere."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from levada.migrate.gaps import GapError
from levada.migrate.translation.parameters import REFERENCE, identifier

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline


def path_of(written: str, pipeline: Pipeline) -> str:
    path = written.strip().removeprefix("*:")
    if not path:
        raise GapError("setting", "no file", "the stage names no file, so it does not compile")
    if "`" in path or "$(" in path:
        raise GapError("command", "command in a path", "the file's name comes from a shell command")
    folder = re.match(r"(?:[^#*?\[]*(?=[/\\]))?", path)[0]  # type: ignore[index]
    rest = pipeline.text(path[len(folder) :].replace("\\", "/"))
    if re.fullmatch(REFERENCE, path) and pipeline.parameters.declared.get(rest[1:-1], {}).get("default") == "":
        # No file has an empty name, so every run gives a value.
        del pipeline.parameters.declared[rest[1:-1]]["default"]
    if not folder.strip("/\\") or folder.endswith(":/"):
        return folder.replace("\\", "/") + rest
    wanted = "folder_" + identifier(re.split(r"[/\\]", folder.rstrip("/\\"))[-1]).strip("_").lower()
    parameters, name, count = pipeline.parameters, wanted, 1
    while (
        parameters.find(name)
        or parameters.declared.get(parameters.param_name(name), {}).get("default", folder) != folder
    ):
        count += 1
        name = f"{wanted}_{count}"
    return parameters.own(name, "A folder that the job names", folder) + rest


def with_defaults(written: str, pipeline: Pipeline) -> str:
    """With each parameter's default in its place, where it has one."""

    def default(reference: re.Match[str]) -> str:
        found = pipeline.parameters.find(reference[1])
        return (found and found[1].default) or reference[0]

    return re.sub(REFERENCE, default, written)


def is_on_windows(written: str, pipeline: Pipeline) -> bool:
    return bool(re.match(r"[A-Za-z]:[/\\]|\\\\", with_defaults(written, pipeline).strip()))


def is_nowhere(written: str) -> bool:
    return written.strip().lower() in ("/dev/null", "nul")
