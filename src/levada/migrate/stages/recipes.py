"""The value that a generator gives a column, from the column's recipe and the row's number."""

from __future__ import annotations

import datetime
import re
import string
import zlib
from decimal import Decimal

from levada.migrate.assumptions import processing as assumed
from levada.migrate.expressions import Value, assign, operators, text_literal
from levada.migrate.expressions.temporal import time_of
from levada.migrate.expressions.values import BIGINT, DATE, DOUBLE, TEXT, TIMESTAMP, cast, literal, range_of
from levada.migrate.gaps import GapError
from levada.migrate.model import Column, Type
from levada.migrate.settings import Settings
from levada.migrate.stages.numeric_settings import number_sql
from levada.migrate.translation.parameters import REFERENCE
from levada.migrate.translation.scope import RowScope

_ALPHABET = string.ascii_lowercase + string.digits + string.ascii_uppercase
_LONGEST_UNBOUNDED = 32
_ON_ONE_NODE = {"part": "0", "partcount": "1"}
_LAST_DAY = datetime.date(9999, 12, 31)
_WIDE = Type("decimal", 38, 10)


def is_constant(column: Column) -> bool:
    """Whether every row gets the same value, so that the rows need no numbers."""
    recipe, cycle = column.format, column.format.under("cycle")
    if column.nullable and recipe.get("nulls").strip() == "100":
        return True
    if any(recipe.get(each).strip() not in ("", "0") for each in ("nulls", "zeros", "invalids")):
        return False
    if values := cycle.all("value"):
        return len(values) == 1
    if column.type.kind in ("text", "binary", "unknown") or recipe.all("random"):
        return False
    return cycle.get("incr").strip() == "0" and "#" not in cycle.get("init") + cycle.get("limit")


class Recipe:
    """`number` is SQL for the row's number, from 0."""

    def __init__(self, column: Column, number: str, scope: RowScope) -> None:
        self._column, self._format, self._row, self._scope = column, column.format, number, scope

    def value(self) -> Value:
        kind = self._column.type
        if self._column.nullable and self._format.get("nulls").strip() == "100":
            return Value(cast("NULL", kind), kind)
        value = assign(self._plain(), kind, self._scope)
        if kind.kind == "decimal" and (test := self._chance("zeros")):
            value = Value(f"IF({test}, {cast('0', kind)}, {value})", kind, False)
        if kind.kind != "text" and (test := self._chance("invalids")):
            self._scope.assume(assumed.GENERATED_INVALID)
            value = Value(f"IF({test}, NULL, {value})", kind, False)
        if self._column.nullable and (test := self._chance("nulls", self._format.get("nullseed"))):
            value = Value(f"IF({test}, NULL, {value})", kind)
        return value

    def _plain(self) -> Value:
        kind = self._column.type
        listed = [each.value for each in self._format.under("cycle").all("value")]
        has_recipe = any(self._format.all(each) for each in ("cycle", "random", "alphabet", "function"))
        if not listed and not has_recipe:
            listed = [each.value for each in self._format.all("default")]
        if listed:
            values = [self._text(each) for each in listed]
            if len(values) == 1:
                return values[0]
            place = f"int({self._row} % {len(values)})"
            return Value(f"array({', '.join(each.sql for each in values)})[{place}]", TEXT, False)
        if kind.kind in ("text", "unknown"):
            return self._letters()
        if kind.kind == "binary":
            return Value(f"unhex(repeat(lpad(hex({self._row} % 256), 2, '0'), {self._length()}))", kind, False)
        if kind.kind in ("date", "time", "timestamp"):
            return self._moment()
        if kind.kind == "float":
            return self._counted(None)
        most = range_of(kind)[1] - (kind.kind == "decimal")
        return self._counted(1 if kind.name == "Bit" else most)

    def _text(self, written: str) -> Value:
        parameters = self._scope.pipeline.parameters
        pieces = [
            (parameters.value(each) or literal(f"#{each}#")) if at % 2 else literal(each)
            for at, each in enumerate(re.split(REFERENCE, written))
            if each
        ]
        return operators.concatenated(pieces or [literal("")], self._scope)

    def _length(self) -> str:
        kind = self._column.type
        if kind.fixed and kind.size:
            return str(kind.size)
        self._scope.assume(assumed.GENERATED_LENGTHS)
        return f"int({self._row} % {kind.size or _LONGEST_UNBOUNDED}) + 1"

    def _letters(self) -> Value:
        alphabet = next((each.value for each in self._format.all("alphabet") if each.value), _ALPHABET)
        letter = text_literal(alphabet)
        if len(alphabet) > 1:
            letter = f"substr({letter}, int({self._row} % {len(alphabet)}) + 1, 1)"
        kind = self._column.type
        return Value(f"repeat({letter}, {self._length()})", kind if kind.kind == "text" else TEXT, False)

    def _moment(self) -> Value:
        kind, function = self._column.type, self._format.get("function").lower()
        if function not in ("", "rundate"):
            raise GapError("setting", "generator function", f'the generator function "{function}" is not known')
        if function and kind.kind != "time":
            return Value("current_date()", DATE, False)
        written = self._format.get("epoch", default="1960-01-01")
        try:
            epoch = datetime.date(*map(int, re.split(r"[-/]", written)))
        except (TypeError, ValueError, OverflowError):
            raise GapError("setting", "generator epoch", f'the epoch "{written}" is not a date') from None
        days = (_LAST_DAY - epoch).days
        if kind.kind == "date":
            return Value(f"date_add(DATE '{epoch}', int({self._counted(days)}))", DATE, False)
        seconds = self._counted(days * 86400 if kind.kind == "timestamp" else 86399).sql
        if scale := self._format.get("scale"):
            seconds = f"({seconds}) * {number_sql(scale, 'scale factor', self._scope.pipeline)}"
        start = (epoch - datetime.date(1970, 1, 1)).days * 86400
        moment = f"timestamp_seconds({start} + bigint({seconds}))"
        return (
            Value(moment, TIMESTAMP, False) if kind.kind == "timestamp" else Value(time_of(moment, kind), kind, False)
        )

    def _option(self, options: Settings, name: str, default: str = "") -> str:
        written = options.get(name, default=default).strip()
        return written and number_sql(_ON_ONE_NODE.get(written.lower(), written), name, self._scope.pipeline)

    def _counted(self, most: int | None) -> Value:
        """A number that cycles or is random. `most` is its limit unless the recipe has one."""
        if self._format.all("random"):
            return self._random(most)
        cycle = self._format.under("cycle")
        first, step = self._option(cycle, "init", "0"), self._option(cycle, "incr", "1")
        limit = self._option(cycle, "limit", "") or ("" if most is None else str(most))
        if "CAST" in first + step + limit:
            span = f"greatest(floor(({limit} - {first}) / nullif({step}, 0)) + 1, 1)"
            turn = f"IF({step} > 0, {self._row} % {span}, {self._row})" if limit else self._row
            return Value(f"CAST({first} + {turn} * {step} AS decimal(38,10))", _WIDE, False)
        start, stride = Decimal(first), Decimal(step)
        count = int((Decimal(limit) - start) / stride) + 1 if limit and stride > 0 else 2**63
        if not stride or count <= 1:
            return literal(int(start) if start == int(start) else start)
        sql = self._row + f" % {count}" * (count < 2**62) + f" * {step}" * (stride != 1) + f" + {first}" * bool(start)
        if "." in first + step:
            return Value(f"CAST({sql} AS decimal(38,10))", _WIDE, False)
        last = start + (min(count, 2**40) - 1) * stride
        return Value(sql, BIGINT, False, span=(int(min(start, last)), int(max(start, last))))

    def _draw(self, purpose: str, seed: str) -> str:
        self._scope.assume(assumed.OWN_RANDOM)
        salt = zlib.crc32(f"{purpose} {'' if seed else self._column.name}".encode())
        return f"xxhash64({self._row}, {salt}{f', {seed}' * bool(seed)})"

    def _random(self, most: int | None) -> Value:
        options = self._format.under("random")
        draw = self._draw("value", self._option(options, "seed"))
        limit = self._option(options, "limit") or str(min(most or 2**31, 2**62 - 1))
        is_signed = options.flag("signed") and not self._column.type.unsigned
        if self._column.type.kind in ("float", "decimal"):
            share = f"pmod({draw}, {2**52}) / {2**52}"
            return Value(f"({share}{' * 2 - 1' * is_signed}) * {limit}", DOUBLE, False)
        whole = f"least(bigint({limit}), {2**62 - 1})" if not limit.isdecimal() else f"{min(int(limit), 2**62 - 1)}L"
        return Value(f"pmod({draw}, {whole}{' * 2' * is_signed} + 1){f' - {whole}' * is_signed}", BIGINT, False)

    def _chance(self, name: str, seed: str = "") -> str:
        """A condition that holds for the percentage of rows that the option gives."""
        percent = self._option(self._format, name)
        if percent in ("", "0"):
            return ""
        seed = seed and number_sql(seed, "seed", self._scope.pipeline)
        return f"pmod({self._draw(name, seed)}, 10000) < {percent} * 100"
