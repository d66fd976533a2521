"""Reads the files in `cases/`. Each line is one of:

    -- a comment
    :column NAME TYPE = VALUE ;; VALUE ...   values for a column that later expressions can use
    :table NAME = QUERY                      a view for later queries
    :set KEY=VALUE                           a Spark setting for later lines, until `:reset`
    EXPRESSION                               evaluated row by row over combinations of the columns that it names
    SELECT ... or WITH ...                   a query; its column names count too, and its order if it starts with `>`
    ! LINE                                   the embedded engine must refuse it by name

A line that starts with white space continues the one before. `columns.sql` is read before every file.
"""

import hashlib
import itertools
import math
import random
import re
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent
MAX_ROWS = 96
DEFAULT_SETTINGS = {"spark.sql.ansi.enabled": "true", "spark.sql.session.timeZone": "UTC"}


@dataclass(frozen=True)
class Pool:
    name: str
    type: str
    values: tuple


@dataclass(frozen=True)
class Case:
    text: str
    pools: tuple = ()
    tables: tuple = ()
    settings: tuple = tuple(DEFAULT_SETTINGS.items())
    refused: bool = False
    ordered: bool = False

    @property
    def is_query(self):
        return bool(re.match(r"(?i)\(*\s*(select|with|values|from|table)\b", self.text))

    @property
    def key(self):
        """Changes whenever Spark's answer might."""
        digest = hashlib.sha1(repr((self.pools, self.tables, self.settings, self.ordered)).encode()).hexdigest()
        return f"{self.text} #{digest[:6]}"

    @property
    def rows(self):
        """For each row, the position of each column's value in its pool."""
        sizes = [len(pool.values) for pool in self.pools]
        if math.prod(sizes) <= MAX_ROWS:
            return list(itertools.product(*map(range, sizes)))
        # Every value appears, in seeded company.
        generator = random.Random(repr(sizes))
        count = max(MAX_ROWS, *sizes)
        columns = [sorted((at % size for at in range(count)), key=lambda _: generator.random()) for size in sizes]
        return list(dict.fromkeys(zip(*columns, strict=True)))

    def describe(self, row):
        return ", ".join(f"{pool.name} = {pool.values[at]}" for pool, at in zip(self.pools, row, strict=True))


def families():
    return sorted(path.stem for path in (FOLDER / "cases").glob("*.sql"))


def read_family(family):
    return parse_cases((FOLDER / "cases" / f"{family}.sql").read_text(encoding="utf-8"))


def parse_cases(source):
    source = (FOLDER / "columns.sql").read_text(encoding="utf-8") + source
    pools, tables, settings, cases = {}, {}, dict(DEFAULT_SETTINGS), []
    for line in re.sub(r"\n[ \t]+", " ", source).split("\n"):
        if column := re.fullmatch(r":column (\w+) (.+?) = (.*)", line):
            pools[column[1]] = Pool(column[1], column[2], tuple(each.strip() for each in column[3].split(";;")))
        elif table := re.fullmatch(r":table (\w+) = (.*)", line):
            tables[table[1]] = table[2]
        elif setting := re.fullmatch(r":set (\S+?)=(.*)", line):
            settings[setting[1]] = setting[2]
        elif line == ":reset":
            settings = dict(DEFAULT_SETTINGS)
        elif line.strip() and not line.startswith("--"):
            text = re.sub(r"^[!>] ", "", line).strip()
            words = _words(text)
            used_tables = tuple(each for each in tables.items() if each[0] in words)
            used_pools = () if Case(text).is_query else tuple(pool for pool in pools.values() if pool.name in words)
            cases.append(
                Case(text, used_pools, used_tables, tuple(settings.items()), line[:2] == "! ", line[:2] == "> ")
            )
    return cases


def _words(text):
    without_strings = re.sub(r"'(?:\\.|[^'\\])*'", "", text)
    return set(re.findall(r"(?<![\w.])\w+(?![\w(])", without_strings.lower()))
