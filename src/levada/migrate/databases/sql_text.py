"""A job's SQL as a document's: the same text, with placeholders, `:column` markers and no secrets."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from levada.document.files import decoded
from levada.document.tree import MAX_BYTES
from levada.errors import LevadaError
from levada.migrate.assumptions import databases as assumed
from levada.migrate.databases.connections import secret_of
from levada.migrate.databases.properties import Properties
from levada.migrate.databases.vendors import Vendor
from levada.migrate.files.paths import with_defaults
from levada.migrate.gaps import GapError
from levada.migrate.model import Column
from levada.migrate.readers.secrets import SQL_PASSWORD, without_sql_passwords
from levada.migrate.settings import SECRET, is_on
from levada.migrate.translation.beside import SQL_SUFFIXES, file_beside
from levada.migrate.translation.parameters import REFERENCE
from levada.portable.databases.dialects import DIALECTS
from levada.portable.databases.text import statements_in

if TYPE_CHECKING:
    from levada.migrate.translation.pipeline import Pipeline

_QUOTED = r"""--[^\n]*|/\*.*?\*/|'(?:''|[^'])*'|"[^"]*\""""
_MARKER = r"""\bORCHESTRATE\s*\.\s*(?P<named>"[^"]+"|[\w$#]+)|(?<![:\w\]]):(?P<own>"[^"]+"|\w[\w$#]*)|\?"""
_NODES = {"node-number": "0", "node-number-base-one": "1", "node-count": "1"}
_VALUE_OR_NAME = r"-?\d+(\.\d+)?|\w+(\.\w+)*"
_CLAUSE_START = r"(?i)(^|;|\b(where|and|or|having)|['\d)])\s*$"
_CLAUSE_END = r"(?i)\s*($|[;)]|(and|or|order|group|union|with)\b)"


def outside_quotes(pattern: str, replace: Callable[[re.Match[str]], str], sql: str) -> str:
    def once(found: re.Match[str]) -> str:
        return found[0] if found["quoted"] else replace(found)

    return re.sub(f"(?is){pattern}|(?P<quoted>{_QUOTED})", once, sql)


def without_comments(sql: str) -> str:
    return re.sub(f"(?s){_QUOTED}", lambda found: found[0] if found[0][0] in "'\"" else " ", sql).strip()


def verb_of(sql: str) -> str:
    return re.match(r"\w*", without_comments(sql))[0].lower()  # type: ignore[index]


def split(sql: str, vendor: Vendor) -> list[str]:
    return statements_in(sql, DIALECTS.get(vendor.name, DIALECTS["database"]))


def external_name(column: str) -> str:
    """A link cannot hold # or $ in a name, and spells them by their codes."""
    return column.replace("__035__", "#").replace("__036__", "$")


def stated_sql(properties: Properties, names: tuple[str, ...], pipeline: Pipeline, *file_flags: str) -> str:
    """As the job has it or, where the setting names a file, as that has it; either way without passwords."""
    sql = properties.get(*names)
    from_file = is_on(properties.option_of(names, r"read\w*fromfile\w*")) | properties.flag(*file_flags)
    if named := re.fullmatch(r"(?i)(?:\{FILE\}|FILE=)\s*(.+)", sql):
        sql, from_file = named[1], True
    return tidied(read_beside(sql, pipeline) if sql and from_file else sql, pipeline)


def read_beside(path: str, pipeline: Pipeline) -> str:
    name = re.split(r"[/\\]", with_defaults(path, pipeline))[-1]
    is_sql = name.lower().endswith(SQL_SUFFIXES)
    if is_sql and (content := file_beside(pipeline.job, pipeline.library, name, MAX_BYTES + 1)) is not None:
        try:
            text = decoded(content, name)
        except LevadaError as error:
            raise GapError("setting", "SQL in a file", f"{name} cannot be read: {error.problems[0].message}") from None
        pipeline.assume(assumed.SQL_FROM_FILE)
        return text
    raise GapError("setting", "SQL in a file", f"the SQL is in {path}; put a copy of that file beside the export")


def tidied(sql: str, pipeline: Pipeline) -> str:
    def node(found: re.Match[str]) -> str:
        pipeline.assume(assumed.ONE_NODE)
        return _NODES[found[1].lower()]

    sql = re.sub(rf"(?i)\[\[({'|'.join(_NODES)})\]\]", node, sql.replace("\r\n", "\n").strip())
    if left := re.search(r"\[\[[a-z-]+\]\]|^\[&\w+\]$", sql):
        raise GapError("setting", "placeholder in SQL", f"the SQL holds {left[0]}, which is filled in as the job runs")
    return without_sql_passwords(sql)


def template(sql: str, pipeline: Pipeline) -> str:
    """For a document. A parameter stays a value, unless it plainly holds a piece of SQL."""
    parameters = pipeline.parameters
    secrets: list[str] = []

    def set_aside(found: re.Match[str]) -> str:
        value = found[2].strip("'\"")
        secrets.append(secret_of(value, f"{pipeline.findings.stage}_sql_password_{len(secrets) + 1}", pipeline))
        return found[1] + found[2].replace(value, f"\0{len(secrets) - 1}\0")

    def declare(found: re.Match[str]) -> str:
        known = parameters.find(found[1])
        if known and known[1].kind in ("string", "path", "list") and _holds_sql(found, known[1].default or ""):
            parameters.declared[parameters.placeholder(found[1])[1:-1]]["type"] = "sql"
        return found[0]

    sql = SQL_PASSWORD.sub(set_aside, sql.replace("\0", ""))
    outside_quotes(REFERENCE, declare, sql)
    text = re.sub(r"\0(\d+)\0", lambda found: secrets[int(found[1])], pipeline.text(sql))
    return text.replace(SECRET, parameters.secret(f"{pipeline.findings.stage}_sql_secret")) if SECRET in text else text


def _holds_sql(reference: re.Match[str], default: str) -> bool:
    if default.strip() and not default.startswith("$"):
        is_whole = reference[0] == reference.string.strip()
        return is_whole or not re.fullmatch(_VALUE_OR_NAME, default)
    before, after = reference.string[: reference.start()][-40:], reference.string[reference.end() :][:40]
    is_list = re.search(r"(?i)\bin\s*\(\s*$", before)
    return bool(is_list or (re.search(_CLAUSE_START, before) and re.match(_CLAUSE_END, after)))


def with_columns(
    sql: str, columns: Sequence[Column], spell: Callable[[str], str], pipeline: Pipeline, is_query: bool = False
) -> str:
    """With each bound column as `spell` gives it, whether it was `ORCHESTRATE.name`, `:name`, `:1` or `?`."""
    known = {external_name(each.name).lower(): each.name for each in columns}
    keys, others = ([each.name for each in columns if each.is_key == is_key] for is_key in (True, False))
    verb, everything = "select" if is_query else verb_of(sql), [each.name for each in columns]
    waiting = iter({"select": keys, "delete": keys, "update": [*others, *keys]}.get(verb) or everything)

    def bound(found: re.Match[str]) -> str:
        name = (found["named"] or found["own"] or "").strip('"')
        if name.isdigit():
            numbered = keys if is_query else everything
            name = numbered[int(name) - 1] if 0 < int(name) <= len(numbered) else ""
        elif not name:
            pipeline.assume(assumed.MARKERS_IN_ORDER)
            name = next(waiting, "")
        if not name:
            raise GapError("setting", "unbound marker in SQL", f"no column of the link is left for {found[0]}")
        return spell(known.get(external_name(name).lower(), name))

    return outside_quotes(_MARKER, bound, sql)


def tolerant(sql: str, vendor: Vendor, pipeline: Pipeline) -> list[str]:
    """For SQL whose failure the job passes over. That is nearly always a DROP of what may not be there."""
    pipeline.assume(assumed.SQL_MUST_SUCCEED)

    def guarded(statement: str) -> str:
        if vendor.name == "oracle" and verb_of(statement) == "drop" and "'" not in statement:
            return f"BEGIN EXECUTE IMMEDIATE '{statement}'; EXCEPTION WHEN OTHERS THEN NULL; END;"
        is_able = vendor.name not in ("oracle", "teradata", "netezza", "sybase")
        pattern = r"(?i)^drop\s+(table|view|index|sequence)\s+(?!if\b|\s)"
        return re.sub(pattern, r"DROP \1 IF EXISTS ", statement) if is_able else statement

    return [guarded(each) for each in split(sql, vendor)]
