"""A table's period column: which rows belong to a period, and which to none."""

from __future__ import annotations

import re

from levada.errors import LevadaError
from levada.quality import measures
from levada.quality.ledger import periods
from levada.quality.ledger.periods import Kind, Period
from levada.sql import types
from levada.sql.binding.coercion import cast
from levada.sql.expressions import Column, Expr, literal
from levada.sql.registry import call

_MONTH, _DAY = "(0?[1-9]|1[0-2])", "(0?[1-9]|[12][0-9]|3[01])"
_PADDED = "(0[1-9]|1[0-2])"
_NUMBERED = {"month": f"[-/]{_MONTH}|{_PADDED}", "quarter": "[-/]?0?[1-4]", "half": "[-/]?0?[12]"}
_PADDED_DAY = "(0[1-9]|[12][0-9]|3[01])"
_OTHER_FORMS = f"年({_MONTH}月)?|M{_PADDED}|[- ]?([Qq][1-4]|[Hh][12])|{_PADDED}{_PADDED_DAY}|-{_PADDED}-{_PADDED_DAY}"
_LOOSE_DAYS = f"|-{_MONTH}-{_DAY}|/{_MONTH}/{_DAY}"
_PIECES = "^([0-9]{4})[-/ 年]?([HQM]?)([0-9]{0,2})[-/]?([0-9]{0,2})"


def is_plain(text: str | None) -> bool:
    """Whether a period is spelled in a way that a source can filter by."""
    return bool(re.fullmatch(f"[0-9]{{4}}({_NUMBERED['month']}|{_OTHER_FORMS})?", text or ""))


class PeriodColumn:
    def __init__(self, column: Column, stated: Kind | None, is_loose: bool) -> None:
        """`is_loose` also takes spaces, times of day and rarer spellings of days, which no source can filter by."""
        if not (column.type.is_datetime or column.type.is_numeric or column.type in (types.STRING, types.NULL)):
            raise LevadaError(f'the period column "{column.name}" is {column.type}, not text, a number or a date')
        self.column, self._numbered = column, periods.numbered_kind(stated)
        self.is_strict_text = column.type == types.STRING and not is_loose
        self._value: Expr = column
        if column.type == types.STRING and is_loose:
            text = call("trim", column)
            has_time = call("and", call(">", call("length", text), literal(10)), call("contains", text, literal(":")))
            day = call("regexp_extract", text, literal("^[^ T]*"), literal(0))
            self._value = call("if", has_time, day, text)

    def holds(self, period: Period) -> Expr:
        """Plain comparisons with constants, so that a source can leave the other rows out."""
        kind = self.column.type
        if kind.is_datetime:
            start, end = (cast(literal(str(each)), kind) for each in (period.start, period.end))
            return call("and", call(">=", self.column, start), call("<", self.column, end))
        spellings = [
            each for part in period.parts() for each in part.spellings(self._numbered, not self.is_strict_text)
        ]
        values = [int(each) for each in spellings if each.isdigit()] if kind.is_numeric else spellings
        return call("in", self._value, *map(literal, values))

    def is_misspelt(self) -> Expr | None:
        """Null for a null."""
        if self.column.type.is_datetime:
            return None
        forms = f"{_NUMBERED[self._numbered]}|{_OTHER_FORMS}{'' if self.is_strict_text else _LOOSE_DAYS}"
        pattern = f"^([0-9]{{4}}({forms})?|{_PADDED}/[0-9]{{4}})$"
        return call("not", call("rlike", self._text(), literal(pattern)))

    def _text(self) -> Expr:
        is_fraction = self.column.type.is_numeric and not self.column.type.is_integral
        if is_fraction:
            whole = call("try_cast", self.column, literal(None, types.BIGINT))
            return call("if", call("=", whole, self.column), cast(whole, types.STRING), cast(self.column, types.STRING))
        return cast(self._value, types.STRING)

    def label(self, kind: Kind) -> Expr:
        """Each row's period of this kind, spelled as `Period` spells it. Null for one that is longer than that."""
        year, month, day = self._pieces(periods.MONTHS.get(kind, 1))
        pieces: list[Expr] = [year]
        if kind in periods.LETTERS:
            number = call("div", call("+", month, literal(periods.MONTHS[kind] - 1)), literal(periods.MONTHS[kind]))
            pieces += [literal(f"-{periods.LETTERS[kind]}"), number]
        elif kind != "year":
            for each in (month, day) if kind == "day" else (month,):
                pieces += [literal("-"), call("lpad", cast(each, types.STRING), literal(2), literal("0"))]
        return call("concat", *(cast(each, types.STRING) for each in pieces))

    def _pieces(self, most_months: int) -> tuple[Expr, Expr, Expr]:
        """The year, first month and day."""
        if self.column.type.is_datetime:
            return call("year", self.column), call("month", self.column), call("day", self.column)
        text = call("upper", call("trim", self._text()))
        text = call("regexp_replace", text, literal("^([0-9]{2})/([0-9]{4})$"), literal("$2-$1"))
        letter, *digits = (call("regexp_extract", text, literal(_PIECES), literal(at)) for at in (2, 1, 3, 4))
        year, number, day = (measures.tried_as(each, types.INT) for each in digits)
        length = call("if", call("isnull", day), literal(periods.MONTHS[self._numbered]), literal(1))
        for name, months in (("H", 6), ("Q", 3), ("M", 1)):
            length = call("if", call("=", letter, literal(name)), literal(months), length)
        first = call("+", call("*", call("-", number, literal(1)), length), literal(1))
        return year, call("if", call("<=", length, literal(most_months)), first, literal(None, types.INT)), day
