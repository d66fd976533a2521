"""A stage's or pin's settings. They remember which were read, so that one that was not understood becomes a gap."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from msgspec import Struct, field

SECRET = "<secret>"
"""Stands where an export holds a literal password or key, which is never read."""

_OFF = frozenset({"", "0", "false", "no", "n", "off", "none", "default", "-1"})


def is_on(value: str) -> bool:
    return value.strip().lower() not in _OFF


def setting_name(written: str) -> str:
    """One spelling for every container: `asc\\desc` and `asc-desc`, `file ` and `File`."""
    return written.strip().lower().replace("\\", "-")


class Settings:
    """In the export's order. A name may repeat, as `key` does. Names are given here as `setting_name` spells them."""

    def __init__(self, entries: Iterable[Setting] = ()) -> None:
        self.entries = list(entries)
        self._read: set[str] = set()

    def add(self, name: str, value: str = "", children: Settings | None = None) -> None:
        self.entries.append(Setting(setting_name(name), value, children or Settings()))

    def all(self, name: str) -> list[Setting]:
        self._read.add(name)
        return [each for each in self.entries if each.name == name]

    def get(self, *names: str, default: str = "") -> str:
        """The first value under any of these names that is not blank. A value of one space means "off"."""
        values = [each.value for name in names for each in self.all(name)]
        return next((each for each in values if each.strip()), default)

    def flag(self, *names: str) -> bool:
        return is_on(self.get(*names))

    def under(self, name: str) -> Settings:
        """The children of the first setting of this name."""
        return next((each.children for each in self.all(name)), Settings())

    def ignore(self, *names: str) -> None:
        """These do not affect the rows, and neither do their children."""
        for name in names:
            for each in self.all(name):
                each.children.ignore_all()

    def ignore_all(self) -> None:
        self.ignore(*{each.name for each in self.entries})

    def unread(self) -> Iterator[tuple[str, Setting]]:
        """Each setting that nothing asked for, with its path."""
        for each in self.entries:
            if each.name not in self._read:
                yield each.name, each
            else:
                yield from ((f"{each.name}/{path}", child) for path, child in each.children.unread())

    def __repr__(self) -> str:
        return f"{{{', '.join(map(repr, self.entries))}}}"


class Setting(Struct):
    name: str
    value: str = ""
    children: Settings = field(default_factory=Settings)

    def __repr__(self) -> str:
        return f"{self.name}={self.value!r}" + (repr(self.children) if self.children.entries else "")
