"""A database stage's settings by their own names, however deep they lie and whichever export spelled them."""

from __future__ import annotations

import re
from functools import lru_cache

from levada.migrate.settings import Setting, Settings, is_on

_NOT_SEARCHED = re.compile(
    r"sort|partitioning|format|tables|columns|parameters|(enable)?partition(ing|edreads).*|temporaryworktable"
    r"|errorcontrol|logging|java|useexternaltables|sqlbuilder(?!sql).*"
)
# How rows travel, and what the editor remembers. Patterns, since each vendor has its own words for the same.
_HOW_IT_RUNS = re.compile(
    r"""context|variant.*|version|.*(array|batch|fetch|buffer|heap|cache|block|part|packet|transaction)size.*|prefetch.*
    |.*isolation.*|transiso.*|.*commit.*|recordcount|timeinterval|.*timeout.*|(re|dis)connect|.*retr(y|ies).*|.*failover.*
    |keepconductor.*|lockwait.*|reoptimization|insertbuffering|atomicarrays|directinsert|migratedjob|node(count|number)
    |prefixforexpression.*|passloblocator|xmlcolumnaslob|bfileasblob|treat.*aserrors?|treatwarnings?.*|suppresswarn.*
    |failon(size|type|codepage)mismatch|reportschemamismatch|.*codepage.*|.*char(acter)?set.*|(db|nchar)cs|nls.*
    |default(length|max).*|generate.*unicode.*|decimalroundingmode|autodiscovery|useetsource|limitparallelism
    |loadcontrol|loadtozos|bulk.*|accessmethod|immediateaccess|parallelsync.*|.*statistics.*|runstats|log(column|key).*
    |delimiter|(before|after)load.*|(dis|en)able(constraints|triggers|redolog|parallelload.*)|.*index.*|nologging
    |readstrategy.*|degreeofparallelism|(parallel|logging)clause|usedatefeaturecache|disablewhenfull|replaybefore.*
    |inactivityperiod|numberofretries|has(ref|reject)output|.*countafter.*|rejectuses.*|reject(number|threshold|fromlink)
    |rejectrows.*|rcp|platformtype|(db|server)env|dboptionssel|useuniquekeycolumn|transactionmode|queryband.*|.*gcs.*
    |.*bucket.*|.*staging.*|.*tempdir.*|.*sessions(pernode)?|beginend|createtable.+|upsertautosql
    |partitiontable|usedefault.*|trace.*|.*rowspertrans.*|rowspertxn|(txn|transaction)(behaviour|handling|group.*)
    |defercredentials|filenameprefix|errorpin|lookuptype|sampling(seed|percentage)|schemadelimiters?|quotechar(acter)?""",
    re.VERBOSE,
)


@lru_cache(maxsize=4096)
def plain_name(written: str) -> str:
    return re.sub(r"[^a-z0-9/]", "", written.lower())


class Properties:
    """An earlier layer has the first say. A name may be a path's end, such as `beforesql/failonerror`."""

    def __init__(self, *layers: Settings) -> None:
        self._found: dict[str, list[tuple[str, Settings, Setting]]] = {}
        for layer in layers:
            self._gather(layer, "")

    def _gather(self, settings: Settings, above: str) -> None:
        for each in settings.entries:
            name = plain_name(each.name)
            if _NOT_SEARCHED.fullmatch(name) or (above.endswith("statement") and name.endswith("clause")):
                settings.ignore(*[each.name] * (name != "sort"))
                continue
            if _HOW_IT_RUNS.fullmatch(name):
                settings.ignore(each.name)
            elif not is_on(each.value) and all(not is_on(e.value) for e in settings.entries if e.name == each.name):
                # A switch that is off takes its options with it, while a heading leaves them to be read.
                (settings.ignore if each.value.strip() else settings.all)(each.name)
            self._found.setdefault(name, []).append((f"{above}/{name}", settings, each))
            self._gather(each.children, f"{above}/{name}")

    def _matching(self, names: tuple[str, ...]) -> list[tuple[Settings, Setting]]:
        return [
            (owner, each)
            for name in names
            for path, owner, each in self._found.get(name.rpartition("/")[2], ())
            if path.endswith(f"/{name}")
        ]

    def get(self, *names: str, default: str = "") -> str:
        values = [(owner.all(each.name), each.value.strip())[1] for owner, each in self._matching(names)]
        return next(filter(None, values), default)

    def flag(self, *names: str, default: bool = False) -> bool:
        return is_on(self.get(*names, default=str(default)))

    def word(self, *names: str) -> str:
        """A choice, in one spelling."""
        return plain_name(self.get(*names))

    def has(self, *names: str) -> bool:
        return bool(self._matching(names))

    def ignore(self, *names: str) -> None:
        for owner, each in self._matching(names):
            owner.ignore(each.name)

    def named_like(self, pattern: str) -> list[str]:
        return [name for name in self._found if re.fullmatch(pattern, name)]

    def option_of(self, names: tuple[str, ...], pattern: str) -> str:
        """The value of a child of one of these settings."""
        paths = [f"{name}/{child}" for name in names for child in self.named_like(pattern)]
        return self.get(*paths)
