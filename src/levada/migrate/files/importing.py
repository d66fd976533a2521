"""Takes records apart into typed columns, as DataStage's import does."""

from __future__ import annotations

from typing import TYPE_CHECKING

from levada.migrate.assumptions import files as assumed
from levada.migrate.expressions import Value, assign, column, parsed, quoted_name, spark_type, text_literal
from levada.migrate.expressions.numbers import ROUNDINGS, try_number
from levada.migrate.expressions.temporal import regex_of
from levada.migrate.expressions.values import TEXT, literal
from levada.migrate.files.code_pages import BYTES, translated
from levada.migrate.files.layout import Layout, Slot
from levada.migrate.gaps import GapError
from levada.migrate.translation.rows import Field, Rows

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline


def imported(rows: Rows, record: str, layout: Layout, link: str, pipeline: Pipeline) -> tuple[Rows, str]:
    """With a field for each column of the record, and the condition that a record fits."""
    return _Import(rows, layout, pipeline).run(record, link)


class _Import:
    def __init__(self, rows: Rows, layout: Layout, pipeline: Pipeline) -> None:
        self._scope, self._layout = pipeline.scope(rows), layout
        self._tests: list[str] = []
        self._needs_delimiter = pipeline.parameters.is_on("$APT_IMPORT_FORCE_QUOTE_DELIM")
        self._rejects_overruns = pipeline.parameters.is_on("$APT_IMPORT_REJECT_STRING_FIELD_OVERRUNS")

    def run(self, record: str, link: str) -> tuple[Rows, str]:
        layout, scope = self._layout, self._scope
        if any(each.prefix for each in layout.slots):
            raise GapError("setting", "format prefix", "reading a field that starts with its length has no rule")
        if layout.ebcdic and not layout.has_bytes:
            record = self._kept("text", translated(record, layout.ebcdic))
        texts = self._split(record) if layout.separator else self._walked(record)
        fields = []
        for slot, text in zip(layout.slots, texts, strict=True):
            if slot.is_dropped:
                continue
            value, null_test = self._value(slot, text)
            name = scope.rows.free_name(slot.name)
            rows = scope.rows.step("with_column", columns={name: value})
            scope.rows = rows.but(working=(*rows.working, name))
            fields.append(Field(link, slot.name, name, slot.type, slot.nullable and bool(null_test)))
            if slot.type.kind not in ("text", "binary", "unknown") or slot.quote or self._rejects_overruns:
                has_value = f"{quoted_name(name)} IS NOT NULL"
                self._tests.append(f"({has_value} OR {null_test})" if null_test else has_value)
        return scope.rows.but(fields=(*scope.rows.fields, *fields)), " AND ".join(self._tests) or "true"

    def _kept(self, name: str, sql: str) -> str:
        self._scope.rows, name = self._scope.rows.adding(name, sql)
        return quoted_name(name)

    def _in_quotes(self, quote: str) -> str:
        mark = regex_of(quote)
        if self._needs_delimiter:
            return f"{mark}.*?{mark}"
        return f"(?:{mark}[^{mark}]*{mark})+" if self._layout.is_plain else f"{mark}[^{mark}]*{mark}"

    def _split(self, record: str) -> list[str]:
        slots, separator = self._layout.slots, self._layout.separator
        pattern, last = regex_of(separator), slots[-1]
        count = len(slots) + bool(last.delimiter)
        parts = f"split({record}, {text_literal(pattern)})"
        if quote := next((each.quote for each in slots if each.quote), ""):
            # The pattern is slow, and only a record with a delimiter inside quotes needs it.
            token = text_literal(f"(?s)({self._in_quotes(quote)}|.*?){pattern}")
            tokens = f"regexp_extract_all(concat({record}, {text_literal(separator)}), {token}, 1)"
            parts = self._kept("pieces", parts)
            parts = f"if(size({parts}) > {count}, {tokens}, {parts})"
        # Without the generator, Spark would split the record again for each column that a later filter tests.
        parts = self._kept("fields", f"explode(array({parts}))")
        texts = [f"try_element_at({parts}, {at + 1})" for at in range(len(slots))]
        takes_rest = last.type.kind in ("text", "binary") and not last.delimiter and not self._layout.is_plain
        self._tests.append(f"size({parts}) {'>=' if takes_rest or last.delimiter else '='} {count}")
        if takes_rest:
            self._scope.assume(assumed.LAST_FIELD)
            rest = f"array_join(slice({parts}, {count}, size({parts})), {text_literal(separator)})"
            texts[-1] = self._kept("last", f"if(size({parts}) > {count}, {rest}, {texts[-1]})")
        return texts

    def _walked(self, record: str) -> list[str]:
        """Field after field. `rest` is what follows the last field of varying length, and `at` counts on from there."""
        rest, at, texts = record, 0, []
        for slot in self._layout.slots:
            rest, at = (rest, at + slot.skip) if slot.position is None else (record, slot.position)
            here = f"substr({rest}, {at + 1})" if at else rest
            is_last = slot is self._layout.slots[-1]
            if slot.width and not slot.quote and not slot.by_blanks and (not slot.delimiter or self._is_placed()):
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
                token = f"{self._in_quotes(slot.quote)}|{bare}" if slot.quote else bare
                pattern = text_literal(f"(?s)^({token}){ending}(.*)")
                self._tests.append(f"{here} RLIKE {pattern}")
                texts.append(self._kept("field", f"regexp_extract({here}, {pattern}, 1)"))
                rest, at = self._kept("rest", f"regexp_extract({here}, {pattern}, 2)"), 0
        return texts

    def _is_placed(self) -> bool:
        return all(each.width for each in self._layout.slots)

    def _unquoted(self, slot: Slot, text: str) -> str:
        """Null where the quotes do not close at the field's end."""
        if not self._layout.is_plain:
            self._scope.assume(assumed.QUOTES)
        quote = text_literal(slot.quote)
        inside = f"replace({text}, {quote}, '')"
        if self._layout.is_plain or self._needs_delimiter:
            inside = f"substr({text}, 2, length({text}) - 2)"
        if self._layout.is_plain:
            inside = f"replace({inside}, {text_literal(slot.quote * 2)}, {quote})"
        whole = text_literal(f"(?s)^{self._in_quotes(slot.quote)}$")
        return f"CASE WHEN NOT startswith({text}, {quote}) THEN {text} WHEN {text} RLIKE {whole} THEN {inside} END"

    def _value(self, slot: Slot, text: str) -> tuple[str, str]:
        """The column, null also where it does not convert, and the test for a field that means null."""
        layout, scope, as_written = self._layout, self._scope, text
        nulls = slot.nulls * slot.nullable
        if layout.ebcdic and layout.has_bytes and slot.storage == "text":
            text = self._kept(slot.name, translated(text, layout.ebcdic))
        if slot.quote:
            text = self._unquoted(slot, text)
            if nulls or slot.type.kind != "text":
                text = self._kept(slot.name, text)
        value = self._typed(slot, Value(text, TEXT))
        if self._rejects_overruns and slot.type.kind == "text" and slot.type.size:
            value = f"CASE WHEN length({text}) <= {slot.type.size} THEN {value} END"
        if slot.default is not None:
            value = f"coalesce({value}, {assign(literal(slot.default), slot.type, scope)})"
        if not nulls:
            if slot.type.kind != "text" or slot.nullable:
                scope.assume(assumed.EMPTY_IS_NOT_NULL)
            return value, ""
        if slot.width and not layout.separator:
            # A null field value of one character fills a field of fixed width.
            nulls = tuple(dict.fromkeys([*nulls, *(null_text(each, slot) for each in nulls)]))
        listed = ", ".join(map(text_literal, nulls))
        compared = as_written if layout.is_plain and slot.type.kind == "text" else text
        test = f"{compared} IN ({listed})" if nulls[1:] else f"{compared} = {listed}"
        is_null_anyway = nulls == ("",) and slot.type.kind not in ("text", "binary") and slot.default is None
        return value if is_null_anyway else f"if({test}, NULL, {value})", test

    def _typed(self, slot: Slot, text: Value) -> str:
        kind, scope = slot.type, self._scope
        if slot.storage != "text":
            return self._from_bytes(slot, text)
        if kind.kind == "binary" and self._layout.encoding == BYTES:
            return f"encode({text}, '{BYTES}')"
        if slot.width and slot.pad not in " 0" and (kind.kind != "text" or not kind.fixed):
            is_padded = self._layout.is_plain or (kind.kind != "text" and not self._layout.separator)
            text = Value(f"trim(TRAILING {text_literal(slot.pad)} FROM {text})", TEXT) if is_padded else text
        if slot.point != ".":
            text = Value(f"translate({text}, {text_literal(slot.point + '.')}, '.?')", TEXT)
        if kind.kind == "decimal" and slot.rounding in ROUNDINGS:
            return try_number(text, kind, scope, slot.rounding)
        return parsed(text, kind, scope, slot.format if kind.kind not in ("integer", "float") else None).sql

    def _from_bytes(self, slot: Slot, text: Value) -> str:
        source = f"reverse({text})" if slot.storage == "little_endian" else text.sql
        digits = column(self._kept(slot.name, f"hex(encode({source}, '{BYTES}'))").strip("`"), TEXT)
        kind = spark_type(slot.type)
        if slot.storage in ("big_endian", "little_endian"):
            number = f"try_cast(conv({digits}, 16, 10) AS decimal(21,0))"
            wrapped = f"{number} - if({digits} >= '8', {2 ** (8 * slot.width)}, 0)"
            return f"try_cast({number if slot.type.unsigned else wrapped} AS {kind})"
        if slot.storage == "packed":
            shape, figures, negative = "^[0-9]+[A-F]$", f"left({digits}, {2 * slot.width - 1})", "[BD]$"
        else:
            shape, figures, negative = "^(.[0-9])+$", f"regexp_replace({digits}, '.(.)', '$1')", "[BD7].$"
        if slot.type.scale:
            figures = f"regexp_replace({figures}, '(.{{{min(slot.type.scale, 38)}}})$', '.$1')"
        number = f"concat(if({digits} RLIKE '{negative}', '-', ''), {figures})"
        return f"CASE WHEN {digits} RLIKE '{shape}' THEN try_cast({number} AS {kind}) END"


def null_text(written: str, slot: Slot) -> str:
    """A null field value in a field of fixed width."""
    return written * slot.width if len(written) == 1 else written.ljust(slot.width, slot.pad)
