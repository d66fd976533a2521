"""HOCON as a tree. A variable that the file does not define becomes a param, so that its value stays a value."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from levada.document.hocon_outline import MARK, Assignment, KeyPath, Outline, Piece, Spot, Substitution, spelled_path
from levada.document.includes import is_free_key
from levada.document.params import Bindings, Param, ParamType
from levada.document.tree import DIALECTS, MAX_BYTES, Origin, TooLargeError, Tree, check_depth, check_size, plain_text
from levada.errors import LevadaError, Location, install_hint
from levada.spec import Text

_MAX_REFERENCE_CHAIN = 200
_QUOTE_HINT = 'Text that holds any of $ { } [ ] : = , + # ^ ? ! @ * & or "//" needs double quotes.'
_REASONS = {
    "UnexpectedToken": ("this is not expected here", _QUOTE_HINT),
    "InvalidEscape": ("this text has a bad escape or a control character", "A backslash in text is written twice."),
    "Unresolved": ("this substitution has no value", ""),
    "SubstitutionCycle": ("these substitutions refer to each other", ""),
    "UnsupportedConcatenation": (
        "text, lists and objects cannot be joined with each other",
        "Is a comma missing, or a key that a substitution names?",
    ),
}
_PIPELINE_KEYS = ("name", "params", "spark", "input", "inputs", "transformations", "validations", "output", "outputs")


class _Number(str):
    """A number as it was spelled."""


def _resolved(outline: Outline, variables: Mapping[str, str]) -> Any:
    """The one call to the parser. With no base folder, it opens no file and no URL."""
    try:
        from zig_hocon import ConfigException, ConfigFactory  # type: ignore[import-untyped]
    except ImportError:
        place = Location(outline.root.location.file)
        raise LevadaError("reading HOCON needs the zig-hocon package", place, install_hint("hocon")) from None
    try:
        written = ConfigFactory.parse_string(outline.text(), env=variables).to_json()
    except ConfigException as error:
        name = error.name or "unreadable"
        reason, hint = _REASONS.get(name) or (re.sub(r"\B([A-Z])", r" \1", name).lower(), "")
        raise LevadaError(f"invalid HOCON: {reason}", outline.place(error.line or 0, error.column or 0), hint) from None
    return json.loads(written, parse_int=_Number, parse_float=_Number)


def parse_hocon(text: str, origin: Origin, bindings: Bindings) -> Tree:
    outline = Outline(text, origin, bindings)
    _check_expansion(outline)
    uses: dict[str, list[Substitution]] = defaultdict(list)
    for each in outline.substitutions:
        if each.path and not re.search(r"[\0=]", name := ".".join(each.path)):
            uses[name].append(each)
    optional = {name for name, found in uses.items() if all(each.optional for each in found)}
    tokens = {name: f"{MARK}{number}{MARK}" for number, name in enumerate(uses)}
    variables = {name: tokens[name] for name in uses if name not in optional or bindings.has(name)}
    helpers = {each.path[0] for each in outline.substitutions if each.path} - {*_PIPELINE_KEYS, *DIALECTS}
    for name, (use, *_) in uses.items():
        # A param wins over the file's own definition, as a system property does in Java.
        if bindings.is_given(name) and use.path[0] in helpers & outline.root.keys.keys():
            outline.pieces.append(Piece(f'\n{spelled_path(use.path)}="{tokens[name]}"', origin, 0))
    value = _resolved(outline, variables)
    in_text = _in_text(outline, value)
    holes = {
        use: name
        for name, found in uses.items()
        for use in found
        if use.optional and not bindings.has(name) and not _is_defined(value, use.path) and use in in_text
    }
    for use, name in holes.items():
        use.piece.text = f'"{tokens[name]}"'
    if holes:
        value = _resolved(outline, variables)
    if isinstance(value, dict):
        value = {key: each for key, each in value.items() if key not in helpers or is_free_key(key)}
    builder = _Builder(outline, list(uses), value, bindings)
    tree = builder.tree(value, outline.root, 0)
    for name in uses:
        if name in builder.variables or bindings.is_given(name):
            kind: ParamType | None = "string" if builder.is_text(name) else None
            bindings.imply(_param_name(name), Param(type=kind, env=Text(name), optional=name in optional))
    return tree


def _param_name(variable: str) -> str:
    return re.sub(r"\W|^(?=\d)", "_", variable)


def _at(value: Any, path: KeyPath) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _is_defined(value: Any, path: KeyPath) -> bool:
    return _at(value, path) is not None


def _in_text(outline: Outline, value: Any) -> set[Substitution]:
    """The substitutions that are part of a longer text, as opposed to a longer list or object."""
    return {
        each
        for joined in outline.concatenations
        if not any(isinstance(_at(value, part.path), list | dict) for part in joined)
        for each in joined
    }


def _check_expansion(outline: Outline) -> None:
    """Refuse references that multiply each other, before the parser spells them out."""
    by_path: dict[KeyPath, list[Assignment]] = defaultdict(list)
    for each in outline.assignments:
        by_path[each.path].append(each)
    under: dict[KeyPath, list[KeyPath]] = defaultdict(list)
    for path in by_path:
        for length in range(len(path)):
            under[path[:length]].append(path)
    sizes: dict[KeyPath, int] = {}
    totals: dict[KeyPath, int] = {}

    def own_size(path: KeyPath, depth: int) -> int:
        if path not in sizes:
            sizes[path] = 0
            for each in by_path.get(path, ()):
                copied = (sizes[path] if s.path == path else total(s.path, depth + 1) for s in each.substitutions)
                sizes[path] = min(max(sizes[path], each.size + sum(copied)), MAX_BYTES + 1)
        return sizes[path]

    def total(path: KeyPath, depth: int) -> int:
        if depth > _MAX_REFERENCE_CHAIN:
            message = f"substitutions refer to each other more than {_MAX_REFERENCE_CHAIN} deep"
            raise TooLargeError(message, Location(outline.root.location.file))
        if path not in totals:
            holders = [path[:length] for length in range(1, len(path) + 1)]
            totals[path] = sum([own_size(each, depth) for each in (*holders, *under.get(path, ()))])
        return totals[path]

    if outline.substitutions and total((), 0) > MAX_BYTES:
        message = f"a document may have {MAX_BYTES // 2**20} MB at most, counting what its substitutions copy"
        raise TooLargeError(message, Location(outline.root.location.file))


class _Builder:
    def __init__(self, outline: Outline, names: list[str], root: Any, bindings: Bindings) -> None:
        self.variables: set[str] = set()
        self._objects, self._names, self._bindings = outline.objects, names, bindings
        self._is_dialect = isinstance(root, dict) and any(each in root for each in DIALECTS)
        self._declared = _at(root, ("params",)) if isinstance(_at(root, ("params",)), dict) else {}
        self._count = 0

    def is_text(self, name: str) -> bool:
        """Variables are text, unless the document declares them or Python passes another type."""
        given = self._bindings.given(name)
        typed = isinstance(given, list | tuple) if self._is_dialect else not isinstance(given, str | None)
        return not typed and _at(self._declared, (name, "type")) in (None, "string")

    def _literal(self, text: str) -> str:
        """In Kirby and Shifu, braces are never placeholders."""
        return plain_text(text) if self._is_dialect else text

    def tree(self, value: Any, spot: Spot, depth: int) -> Tree:
        place, key_place = spot.location, spot.key_location
        self._count += 1
        check_size(self._count, place)
        check_depth(depth, place)
        if isinstance(value, dict):
            marks = sorted(int(key[1:]) for key in value if re.fullmatch(MARK + r"\d{1,9}", key))
            spots = [self._objects[each] for each in marks if each < len(self._objects)]
            known = {key: inner for each in (*spots, spot) for key, inner in each.keys.items()}
            entries = {
                self._literal(key): self.tree(each, known.get(key) or Spot(place, key_place), depth + 1)
                for key, each in value.items()
                if not key.startswith(MARK)
            }
            return Tree(entries, spots[-1].location if spots and not spot.keys else place, key_place)
        if isinstance(value, list):
            spots = spot.items if len(spot.items) == len(value) else [Spot(place)] * len(value)
            return Tree([self.tree(*pair, depth + 1) for pair in zip(value, spots, strict=True)], place, key_place)
        if isinstance(value, _Number):
            number = int(value) if re.fullmatch(r"-?\d{1,100}", value) else float(value)
            return Tree(number, place, key_place, str(value))
        return self._text(value, spot) if isinstance(value, str) else Tree(value, place, key_place)

    def _text(self, value: str, spot: Spot) -> Tree:
        parts = re.split(f"{MARK}(\\d{{1,9}}){MARK}", value)
        names = [self._names[int(each)] for each in parts[1::2] if int(each) < len(self._names)]
        if len(names) < len(parts) // 2:
            raise LevadaError("this private-use character is reserved", spot.location)
        self.variables.update(names)
        is_bare = parts[::2] == ["", ""] and not self.is_text(names[0])
        parts[::2], parts[1::2] = map(self._literal, parts[::2]), [f"{{{_param_name(each)}}}" for each in names]
        return Tree(text := "".join(parts), spot.location, spot.key_location, text if is_bare else None)
