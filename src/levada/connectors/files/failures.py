"""What a scan's guards say when they stop a statement, and the errors that this stands for."""

from __future__ import annotations

import re

from levada.connectors.tables import LateValueError
from levada.errors import GuessMissedError, LevadaError, Location
from levada.sql import types
from levada.sql.expressions import Expr
from levada.sql.forms import fail, native

GUESS_MISSED = "a value does not fit the type guessed from the first rows"
UNLOCATED_FLAW = "a record is malformed"
_LATE_MARK, _RECORD_MARK = "\x1e", "\x1f"


class UntidyFileError(LevadaError):
    """The quick parser gave up on a file. Reading it by record either succeeds or locates the fault."""


def late_value(place: str, text: Expr) -> Expr:
    return fail(f"{_LATE_MARK}{place}{_LATE_MARK}", native("hex($0)", types.STRING, text))


def bad_record(file: Expr, line: Expr, reason: Expr, raw: Expr) -> Expr:
    return fail(_RECORD_MARK, file, _RECORD_MARK, line, _RECORD_MARK, reason, _RECORD_MARK, raw)


def guard_failure(message: str, origin: Location | None) -> LevadaError:
    if late := re.fullmatch(f"{_LATE_MARK}([\\w-]+){_LATE_MARK}((?:[0-9A-F]{{2}})+)", message):
        return LateValueError(GUESS_MISSED, origin).at(late[1], bytes.fromhex(late[2]).decode(errors="replace"))
    if message == GUESS_MISSED:
        return GuessMissedError(message, origin)
    if message == UNLOCATED_FLAW:
        return UntidyFileError(message, origin)
    if not (message.startswith(_RECORD_MARK) and message.count(_RECORD_MARK) > 3):
        return LevadaError(message[:500], origin)
    _, file, line, reason, raw = message.split(_RECORD_MARK, 4)
    record = Location(file, int(line or 0), source_line=raw.partition("\n")[0][:200])
    return LevadaError(reason, record, 'Mend the file, or give the source a "rejects" destination for such records.')
