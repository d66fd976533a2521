"""Settings that hold a number, or a job parameter that stands for one."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from levada.migrate.gaps import GapError
from levada.migrate.translation.parameters import REFERENCE

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline


def count_of(written: str, noun: str, pipeline: Pipeline) -> int | str:
    """A whole number, or its param's placeholder. Either may stand in a step's key or in SQL."""
    if re.fullmatch(r"\+?[0-9]{1,18}", written.strip()):
        return int(written)
    return _placeholder(written, noun, pipeline)


def number_sql(written: str, noun: str, pipeline: Pipeline) -> str:
    if re.fullmatch(r"[+-]?([0-9]{1,28}(\.[0-9]{0,10})?|\.[0-9]{1,10})", written.strip()):
        return written.strip().lstrip("+")
    return f"CAST('{_placeholder(written, noun, pipeline)}' AS decimal(28,8))"


def count_sql(count: int | str) -> str:
    return str(count) if isinstance(count, int) else f"CAST('{count}' AS BIGINT)"


def _placeholder(written: str, noun: str, pipeline: Pipeline) -> str:
    if found := re.fullmatch(REFERENCE, written.strip()):
        return pipeline.parameters.placeholder(found[1])
    raise GapError("setting", noun, f'the {noun} "{written[:80]}" is neither a number nor a parameter')
