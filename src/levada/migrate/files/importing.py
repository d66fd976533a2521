"""Takes records apart into typed columns, as DataStage's import does, by a `parse_record` step."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Any

from levada.document.tree import plain_text
from levada.migrate.assumptions import expressions as assumed_values
from levada.migrate.assumptions import files as assumed
from levada.migrate.expressions import Value, assign, column, java_pattern, quoted_name, spark_type, text_literal
from levada.migrate.expressions.numbers import ROUNDINGS, to_number, try_number, unsigned_in
from levada.migrate.expressions.scope import once
from levada.migrate.expressions.temporal import default_format, read_temporal
from levada.migrate.expressions.values import TEMPORAL, TEXT, literal
from levada.migrate.files.code_pages import BYTES, translated
from levada.migrate.files.layout import Layout, Slot
from levada.migrate.gaps import GapError
from levada.migrate.model import Link
from levada.migrate.translation.rows import Field, Rows
from levada.migrate.translation.scope import InlineScope
from levada.plan.names import Names
from levada.steps.record_text import ISO_PATTERNS, ISO_WITH_FRACTION, in_quotes, pattern_pieces, regex_of
from levada.steps.records import NOT_NULL

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline


class Import:
    """`record` is the column that holds the records."""

    def __init__(self, rows: Rows, record: str, layout: Layout, pipeline: Pipeline) -> None:
        if any(each.prefix for each in layout.slots):
            raise GapError("setting", "format prefix", "reading a field that starts with its length has no rule")
        self._rows, self._record, self._layout = rows, record, layout
        self._scope = InlineScope(pipeline, rows)
        self._tests: list[str] = []
        is_lenient = pipeline.parameters.is_on("$APT_IMPORT_FORCE_QUOTE_DELIM")
        self._escape = "doubled" if layout.is_plain else "lenient" if is_lenient else "none"
        self._rejects_overruns = pipeline.parameters.is_on("$APT_IMPORT_REJECT_STRING_FIELD_OVERRUNS")

    def run(self, link: str, stops: bool, rejects: Link | None, keeps: bool = False) -> tuple[Rows, Rows | None]:
        """The rows that fit, with a field for each column, and for `rejects` the others as they came."""
        layout, pipeline = self._layout, self._scope.pipeline
        if layout.ebcdic and not layout.has_bytes:
            self._rows, self._record = self._rows.adding("text", translated(quoted_name(self._record), layout.ebcdic))
        texts = [""] * len(layout.slots) if layout.separator else self._walked(quoted_name(self._record))
        rows, shared = self._rows, self._shared_options()
        names, details, fields, dropped = Names(rows.columns), {}, [], []
        for slot, text in zip(layout.slots, texts, strict=True):
            name = names.take(slot.name)
            details[name] = self._field(_as_text(slot) if slot.is_dropped else slot, name, text, shared)
            if slot.is_dropped:
                dropped.append(name)
            else:
                fields.append(Field(link, slot.name, name, slot.type, bool(self._nulls(slot))))
        misfits = pipeline.side(rows, f"not_{link}") if rejects else None
        options = {
            "column": self._record * (self._record != "value"),
            **shared,
            "fields": details,
            "condition": " AND ".join(self._tests),
            "on_misfit": "" if stops else "drop",
            "rejects": misfits and misfits.part.name,
            "keep": keeps,
        }
        working = [each for each in rows.working if keeps or each != self._record]
        rows = rows.step("parse_record", **{key: value for key, value in options.items() if value})
        return rows.but(fields=(*rows.fields, *fields), working=(*working, *dropped)), misfits

    def _shared_options(self) -> dict[str, Any]:
        layout, last = self._layout, self._layout.slots[-1]
        quote = next((each.quote for each in layout.slots if each.quote), "")
        nulls = Counter(filter(None, map(self._nulls, layout.slots))).most_common(1)
        ending = (
            "delimiter" if last.delimiter else "rest" * (last.type.kind in ("text", "binary") and not layout.is_plain)
        )
        if layout.separator and ending == "rest":
            self._scope.assume(assumed.LAST_FIELD)
        return {
            "delimiter": plain_text(layout.separator),
            "quote": quote,
            "escape": quote and self._escape.replace("none", ""),
            "nulls": list(nulls[0][0] if nulls else ()),
            "pad": self._scope.pad_character.strip("\0"),
            "ending": layout.separator and ending,
        }

    def _nulls(self, slot: Slot) -> tuple[str, ...]:
        nulls = slot.nulls * slot.nullable
        if slot.width and not self._layout.separator:
            nulls = tuple(dict.fromkeys([*nulls, *(slot.padded_null(each) for each in nulls)]))
        return tuple(map(plain_text, nulls))

    def _kept(self, name: str, sql: str) -> str:
        self._rows, name = self._rows.adding(name, sql)
        return quoted_name(name)

    def _walked(self, record: str) -> list[str]:
        """Field after field. `rest` is what follows the last field of varying length, and `at` counts on from there."""
        rest, at, texts = record, 0, []
        is_placed = all(each.width for each in self._layout.slots)
        for slot in self._layout.slots:
            rest, at = (rest, at + slot.skip) if slot.position is None else (record, slot.position)
            here = f"substr({rest}, {at + 1})" if at else rest
            is_last = slot is self._layout.slots[-1]
            if slot.width and not slot.quote and not slot.by_blanks and (not slot.delimiter or is_placed):
                self._scope.assume(assumed.FIELD_WIDTHS)
                texts.append(f"substr({rest}, {at + 1}, {slot.width})")
                at += slot.width + len(slot.delimiter)
                if is_last:
                    self._tests.append(f"length({rest}) >= {at}")
            elif is_last and not slot.delimiter:
                texts.append(here)
                self._tests += [f"length({rest}) >= {at}"] * bool(at)
            else:
                ending = r"[ \t]+" if slot.by_blanks else regex_of(slot.delimiter)
                bare = ".*?" if ending else f".{{{min(slot.width, 1000)}}}"
                token = f"{in_quotes(slot.quote, self._escape)}|{bare}" if slot.quote else bare
                pattern = text_literal(f"(?s)^({token}){ending}(.*)")
                self._tests.append(f"{here} RLIKE {pattern}")
                texts.append(f"regexp_extract({here}, {pattern}, 1)")
                rest, at = self._kept("rest", f"regexp_extract({here}, {pattern}, 2)"), 0
        return texts

    def _field(self, slot: Slot, name: str, text: str, shared: dict[str, Any]) -> str | dict[str, Any]:
        layout, scope, nulls = self._layout, self._scope, list(self._nulls(slot))
        if slot.quote and not layout.is_plain:
            scope.assume(assumed.QUOTES)
        if not nulls and (slot.type.kind != "text" or slot.nullable):
            scope.assume(assumed.EMPTY_IS_NOT_NULL)
        if layout.ebcdic and layout.has_bytes and slot.storage == "text":
            text = translated(text, layout.ebcdic)
        kind = self._type(slot) + NOT_NULL * (bool(shared["nulls"]) and not nulls)
        details: dict[str, Any] = {"type": kind, **({"text": text} if text else {})}
        if slot.quote != shared["quote"]:
            details["quote"] = slot.quote
        if nulls and nulls != shared["nulls"]:
            details["nulls"] = nulls
        details |= self._conversion(slot, column(name, TEXT))
        if slot.default is not None:
            details["default"] = assign(literal(slot.default), slot.type, scope).sql
        return details if len(details) > 1 else kind

    def _type(self, slot: Slot) -> str:
        kind = slot.type
        if kind.kind != "text" or not kind.size or self._scope.dialect == "basic":
            return spark_type(kind)
        self._scope.assume(assumed_values.TEXT_CUT)
        return f"{'char' if kind.fixed else 'varchar'}({kind.size})"

    def _conversion(self, slot: Slot, given: Value) -> dict[str, str]:
        """What the step needs to be told beyond the field's type."""
        kind, scope = slot.type, self._scope
        if slot.storage != "text":
            return {"convert": once(scope, [_hexadecimal(slot, given)], lambda digits: _from_bytes(slot, digits)).sql}
        if kind.kind == "binary" and self._layout.encoding == BYTES:
            return {"convert": f"encode({given}, '{BYTES}')"}
        text, format = self._prepared(slot, given), ""
        if kind.kind in TEMPORAL:
            format = self._pattern(slot)
            if not format:
                text = read_temporal(text, kind, literal(slot.format) if slot.format else None, scope, whole=True)
        elif kind.kind == "decimal" and slot.rounding in ROUNDINGS and slot.rounding != "trunc_zero":
            text = Value(try_number(text, kind, scope, slot.rounding), kind)
        elif kind.kind == "decimal" and slot.rounding not in ROUNDINGS:
            scope.assume(assumed_values.DECIMAL_TRUNCATION)
        elif kind.kind == "integer" and kind.unsigned:
            text = to_number(unsigned_in(text), kind, scope)
        elif kind.kind == "binary":
            text = assign(text, kind, scope)
        elif kind.kind == "text" and kind.size and self._rejects_overruns:
            text = Value(f"CASE WHEN length({given}) <= {kind.size} THEN {text} END", TEXT)
        stated = {"format": format * (format != ISO_PATTERNS.get(kind.kind)), "convert": text.sql * (text != given)}
        return {key: value for key, value in stated.items() if value}

    def _prepared(self, slot: Slot, text: Value) -> Value:
        kind, layout = slot.type, self._layout
        is_padded = layout.is_plain or (kind.kind != "text" and not layout.separator)
        if is_padded and slot.width and slot.pad not in " 0" and (kind.kind != "text" or not kind.fixed):
            text = Value(f"trim(TRAILING {text_literal(slot.pad)} FROM {text})", TEXT)
        if slot.point != ".":
            text = Value(f"translate({text}, {text_literal(slot.point + '.')}, '.?')", TEXT)
        return text

    def _pattern(self, slot: Slot) -> str:
        """The step's pattern for a date or timestamp, if it has one."""
        format = slot.format or default_format(slot.type, self._scope)
        pattern = "" if "(" in format or slot.type.kind == "time" else java_pattern(format) or ""
        if slot.type.scale and pattern == f"{ISO_PATTERNS['timestamp']}.SSSSSS" and "%SSS" not in format:
            pattern = ISO_WITH_FRACTION
        return pattern if pattern_pieces(pattern, slot.type.kind) else ""


def _as_text(slot: Slot) -> Slot:
    """For a field that is passed over."""
    return Slot(name=slot.name, type=TEXT, nullable=False)


def _hexadecimal(slot: Slot, text: Value) -> Value:
    return Value(f"hex(encode({f'reverse({text})' if slot.storage == 'little_endian' else text}, '{BYTES}'))", TEXT)


def _from_bytes(slot: Slot, digits: Value) -> Value:
    kind = spark_type(slot.type)
    if slot.storage in ("big_endian", "little_endian"):
        number = f"try_cast(conv({digits}, 16, 10) AS decimal(21,0))"
        wrapped = f"{number} - if({digits} >= '8', {2 ** (8 * slot.width)}, 0)"
        return Value(f"try_cast({number if slot.type.unsigned else wrapped} AS {kind})", slot.type)
    if slot.storage == "packed":
        shape, figures, negative = "^[0-9]+[A-F]$", f"left({digits}, {2 * slot.width - 1})", "[BD]$"
    else:
        shape, figures, negative = "^(.[0-9])+$", f"regexp_replace({digits}, '.(.)', '$1')", "[BD7].$"
    if slot.type.scale:
        figures = f"regexp_replace({figures}, '(.{{{min(slot.type.scale, 38)}}})$', '.$1')"
    number = f"concat(if({digits} RLIKE '{negative}', '-', ''), {figures})"
    return Value(f"CASE WHEN {digits} RLIKE '{shape}' THEN try_cast({number} AS {kind}) END", slot.type)
