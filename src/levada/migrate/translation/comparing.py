"""What Change Capture, Change Apply and Difference compare, and their codes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from levada.migrate.assumptions import lookups as assumed
from levada.migrate.expressions import Value, assign
from levada.migrate.gaps import GapError, no_key
from levada.migrate.settings import Settings
from levada.migrate.stages.numeric_settings import count_of
from levada.migrate.translation.keys import Key, keys_of, order_keys
from levada.migrate.translation.rows import Field, OrderKey, Rows, free_name
from levada.migrate.translation.scope import RowScope

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline

KINDS = ("copy", "insert", "delete", "edit")


class Compared(Struct):
    keys: list[Key]
    values: list[Key]
    excluded: list[Key]
    takes_undeclared: bool
    """Whether propagated columns are values too."""


def compared_by(settings: Settings, before: Rows, after: Rows, beside: str = "") -> Compared:
    """`beside` is a column that is neither key nor value."""
    mode = settings.get("selection").strip().lower() or ("allvalues" if settings.flag("allvalues") else "explicit")
    if mode not in ("explicit", "allvalues", "allkeys"):
        raise GapError("setting", "change mode", f'the change mode "{mode}" is not known')
    places = [settings, settings.under("selection"), settings.under("allvalues")]
    keys, values = ([key for each in places for key in keys_of(each, name)] for name in ("key", "value"))
    exclusions = ("excludekey", "excludevalue", "exclude")
    excluded = [key for each in places for name in exclusions for key in keys_of(each, name)]
    ignores_case = any(each.get("ci-cs", "cs-ci").lower() == "ci" for each in places)
    named = {each.name.lower() for each in (*keys, *values, *excluded)} | {beside.lower()}
    rest = [Key(each.name, ignores_case) for each in after.fields if each.name.lower() not in named]
    is_open = bool(before.open_schemas and after.open_schemas)
    rest = [each for each in rest if is_open or before.find(each.name)]
    if mode == "allkeys" and is_open:
        raise GapError("setting", "all keys with propagation", "every column is a key, and they are not all declared")
    if mode == "allvalues" and is_open and ignores_case:
        raise GapError("setting", "caseless values with propagation", "the caseless columns are not all declared")
    keys, values = keys + rest * (mode == "allkeys"), values + rest * (mode == "allvalues")
    if not keys:
        raise no_key()
    return Compared(keys, values, excluded, mode == "allvalues" and is_open)


def codes_of(settings: Settings, defaults: Sequence[int], pipeline: Pipeline) -> dict[str, str]:
    """By kind, as SQL."""
    codes = {}
    for kind, default in zip(KINDS, defaults, strict=True):
        written = settings.get(f"{kind}code", f"{kind}dcode", default=str(default)).strip()
        count = count_of(written.removeprefix("-"), "change code", pipeline)
        codes[kind] = "-" * written.startswith("-") + (str(count) if isinstance(count, int) else f"int('{count}')")
    return codes


def is_kept(settings: Settings, kind: str, default: bool) -> bool:
    stated = settings.get(f"keep{kind}-drop{kind}", f"drop{kind}-keep{kind}").strip().lower()
    if settings.flag(f"drop{kind}") or stated.startswith("drop"):
        return False
    return settings.flag(f"keep{kind}") or stated.startswith("keep") or default


def with_named(rows: Rows, keys: Sequence[Key]) -> Rows:
    """With a field for each of these that is only propagated."""
    added = {key.name.lower(): rows.field(key.name) for key in keys if not rows.find(key.name)}
    return rows.but(fields=(*rows.fields, *added.values()))


def in_type_of(field: Field, other: Field, scope: RowScope) -> Value:
    """A value is not cut to be compared, or a change in its end would go unseen."""
    kinds = {field.type.kind, other.type.kind}
    if "unknown" in kinds or kinds <= {"integer", "decimal", "float"}:
        return field.value
    if kinds == {"text"} and not (other.type.fixed and 0 < field.type.size <= other.type.size):
        return field.value
    return assign(field.value, other.type, scope)


def ranked_alike(
    first: Rows, second: Rows, keys: Sequence[Key], pipeline: Pipeline, apart: str = ""
) -> tuple[Rows, Rows, list[str]]:
    """Both with columns of the same names that identify a row: its keys, and its place among the rows of its key.

    The rows of `second` that differ in the column `apart` are numbered apart.
    """
    pipeline.assume(assumed.PAIRED_IN_ORDER)
    taken = [*first.columns, *second.columns]
    names = [free_name(f"_key_{at}", taken) for at in range(1, len(keys) + 1)]
    place, sides = free_name("_place", taken), []
    for rows, within in ((first, names), (second, [*names, apart] if apart else names)):
        scope = pipeline.scope(rows)
        values = [in_type_of(rows.field(key.name), second.field(key.name), scope) for key in keys]
        added = {
            name: f"upper({value})" if key.ignores_case and value.kind in ("text", "unknown") else value.sql
            for name, key, value in zip(names, keys, values, strict=True)
        }
        added[place] = f"row_number() {scope.rows.window(within)}"
        order = (*order_keys(keys, names, False), OrderKey(place, is_stated=False))
        sides.append(
            scope.rows.step("with_column", columns=added).but(working=(*scope.rows.working, *added), order=order)
        )
    return sides[0], sides[1], [*names, place]


def same(one: str, other: str, is_caseless: bool) -> str:
    return f"upper({one}) <=> upper({other})" if is_caseless else f"{one} <=> {other}"
