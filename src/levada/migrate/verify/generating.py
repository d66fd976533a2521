"""Seeded rows for a job's sources."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from decimal import Decimal
from random import Random

from msgspec import Struct, structs

from levada.migrate.expressions import spark_type
from levada.migrate.files.layout import Slot
from levada.migrate.model import Type
from levada.migrate.verify import values
from levada.migrate.verify.sandbox import Place
from levada.migrate.verify.tracing import Field, Tracing
from levada.sql.syntax.parse import parse_type

MISSES, NULLS, DUPLICATES = "keys that are not found", "nulls", "duplicates"
EXTREMES, CONSTANTS, WORDS = "boundary values", "the job's own constants", "text that is not a number"
UNFIT = "records that do not fit"
KINDS = (UNFIT, EXTREMES, NULLS, MISSES, DUPLICATES, CONSTANTS, WORDS)
"""In the order in which they are given up when the job stops."""
Rows = list[list[object]]


class Recipe(Struct, frozen=True):
    rows: int
    kinds: tuple[str, ...] = KINDS
    seed: int = 0

    def without(self, kind: str) -> Recipe:
        return structs.replace(self, kinds=tuple(each for each in self.kinds if each != kind))


def slots_of(place: Place) -> list[Slot]:
    """The document says which columns there are. The job's own types say more, unless the document was changed."""
    if place.layout:
        return [structs.replace(each, nullable=each.nullable and bool(each.nulls)) for each in place.layout.slots]
    stated = place.end.columns if place.end else []
    known, declared = {each.name.lower(): each for each in stated}, place.original.declared()
    if place.original.tag == "txt":
        return [Slot(name="value", type=Type("text"), nullable=False)]
    slots = []
    for each in declared:
        own = known.get(each.name.lower())
        is_same = own and parse_type(spark_type(own.type)) == each.type
        slots.append(own if own and is_same else Slot(name=each.name, type=values.type_of(each.type)))
    return slots or stated or [Slot(name="undeclared", type=Type("text"), nullable=False)]


class Generator:
    def __init__(self, slots: Mapping[Place, Sequence[Slot]], tracing: Tracing) -> None:
        self._slots, self._tracing = slots, tracing
        self._planted: dict[Place, list[tuple[dict[Field, object], int]]] = defaultdict(list)
        self._shapes = {
            field: values.shape_of(tracing.patterns.get(field, ()), tracing.conversions.get(field))
            for field in (*tracing.patterns, *tracing.conversions)
            if field.slot.type.kind in ("text", "unknown")
        }

    def plant(self, fields: Sequence[Field], keys: Sequence[Sequence[object]], attempt: int) -> bool:
        """From now on their source has a further row for each of these keys. Gives whether it can hold any."""
        planted = self._planted[fields[0].source]
        before = len(planted)
        for key in keys:
            held = {
                f: None if each is None else values.fitted(each, f.slot) for f, each in zip(fields, key, strict=True)
            }
            if all(each is not None or field.slot.nullable for field, each in held.items()):
                planted.append((held, attempt))
        return len(planted) > before

    def rows(self, place: Place, recipe: Recipe) -> Rows:
        """Every source has each of the first keys once, and then some of them again and some of its own."""
        random, kinds = Random(f"{recipe.seed} {place.name}"), recipe.kinds
        fields = [Field(place, each) for each in self._slots[place]]
        shared = recipe.rows - recipe.rows // 4 * bool({MISSES, DUPLICATES} & {*kinds})
        own = shared + recipe.rows * list(self._slots).index(place)
        numbers = [
            at if at < shared else own + at if MISSES in kinds and (at % 2 or DUPLICATES not in kinds) else at % 5
            for at in range(recipe.rows)
        ]
        columns = [self._column(each, numbers, shared, recipe, random) for each in fields]
        rows = list(map(list, zip(*columns, strict=True)))
        if DUPLICATES in kinds and shared + 1 < recipe.rows:
            rows[shared] = list(rows[0])
        for keys, attempt in self._planted[place] if recipe.rows else ():
            rows.append([keys[each] if each in keys else self._plain(each, attempt, random) for each in fields])
        return sorted(rows, key=lambda _: random.random())

    def _plain(self, field: Field, attempt: int, random: Random) -> object:
        """A reference may be filtered, so each attempt tries another of the constants."""
        if field in self._tracing.keys:
            return self._keys(field, [0], Recipe(1))[0]
        constants = self._constants(field)
        turn = (attempt - 1) % (len(constants) + 1)
        return constants[turn - 1] if turn else values.ordinary(field.slot, self._shapes.get(field, ""), random)

    def _column(self, field: Field, numbers: list[int], shared: int, recipe: Recipe, random: Random) -> list[object]:
        slot, kinds = field.slot, recipe.kinds
        takes_null = NULLS in kinds and slot.nullable
        if field in self._tracing.keys:
            keys = self._keys(field, numbers, recipe)
            return [*keys[:-1], None] if takes_null and MISSES in kinds and len(keys) > shared + 2 else keys
        shape = self._shapes.get(field) or ("" if WORDS in kinds else values.NUMBER)
        constants = self._constants(field) if CONSTANTS in kinds else []
        layout = field.source.layout
        is_unicode = not layout or (bool(layout.separator) and not layout.encoding and not layout.ebcdic)
        extremes = values.extremes(slot, is_unicode) if EXTREMES in kinds else []

        def value(at: int) -> object:
            # Rows have their turns, since a row with something odd in every column would get nowhere.
            turn, round = (at + recipe.seed) % 8, at // 8
            if takes_null and (at == 7 or (turn == 3 and random.random() < 0.4)):
                return None
            if extremes and turn == 5:
                return extremes[round % len(extremes)]
            if constants and (turn == 0 or random.random() < 0.5):
                return constants[round % len(constants)] if turn == 0 else random.choice(constants)
            return values.ordinary(slot, shape, random)

        return list(map(value, range(len(numbers))))

    def _constants(self, field: Field) -> list[object]:
        stated = [each for each in self._tracing.constants.get(field, ()) if not isinstance(each, bool | bytes)]
        near = [each + step for each in stated if isinstance(each, int | Decimal) for step in (1, -1)]
        found = (values.fitted(each, field.slot, self._shapes.get(field, "")) for each in (*stated, *near))
        return list(dict.fromkeys(each for each in found if each is not None))

    def _keys(self, field: Field, numbers: list[int], recipe: Recipe) -> list[object]:
        """Digits, which mean the same after trimming, changing case or converting. They fill a Char column."""
        group = self._tracing.keys[field]
        shapes = {each: shape for each in group if (shape := self._shapes.get(each, "")) not in ("", values.NUMBER)}
        if shapes or any(each.slot.type.kind in values.TEMPORAL for each in group):
            shape = shapes.get(field) or next(iter(shapes.values()), "")
            keys = [values.fitted(values.moment(each % 8000), field.slot, shape) for each in numbers]
        else:
            most = int(min(values.greatest(each.slot) for each in group))
            width = min((each.slot.type.size for each in group if each.slot.type.fixed), default=1)
            first = 10 ** (width - 1) if 0 < width < 19 and 10 ** (width - 1) * 2 <= most else min(most, 1)
            pool = self._shared_constants(group, range(first, first + max(numbers, default=0) + 1), recipe)
            chosen = [pool[each] if each < len(pool) else first + each % (most - first + 1) for each in numbers]
            keys = [values.fitted(each, field.slot) for each in chosen]
        return [values.ordinary(field.slot, "", Random(0)) if each is None else each for each in keys]

    def _shared_constants(self, group: list[Field], used: range, recipe: Recipe) -> list[object]:
        stated = [each for field in group for each in self._tracing.constants.get(field, ()) if str(each).strip()]
        found = {
            str(each): each
            for each in stated
            if all(values.fitted(each, field.slot) is not None for field in group)
            and not (str(each).isdecimal() and int(str(each)) in used)
        }
        return list(found.values())[: recipe.rows // 4] if CONSTANTS in recipe.kinds else []
