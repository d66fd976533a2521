"""The user's own SQL, in a database's dialect: its params, its statements and its `:column` markers."""

from __future__ import annotations

import re
from typing import Callable

from levada.portable.databases.dialects import DIALECTS, Dialect
from levada.portable.placeholders import PLACEHOLDER, Lookup, bare_value, placeholder_text
from levada.portable.refusal import RefusalError

_PROCEDURAL_START = (
    r"(?is)\s*(declare\b|begin\b(?!\s*(transaction|tran|work)?\s*$)|if\b"
    r"|create\b[^(]*?\b(trigger|procedure|proc|function|package)\s)"
)


def _quoted_spans(dialect: Dialect) -> str:
    """A pattern for the stretches in which nothing means what it does outside."""
    is_mysql = dialect.name in ("mysql", "mariadb")
    escaping, plain = r"{0}(?:\\.|{0}{0}|[^{0}\\])*{0}", "{0}(?:{0}{0}|[^{0}])*{0}"
    strings = [(escaping if dialect.backslash_escapes else plain).format("'")]
    names = [plain.format("`")]
    comments = [r"--[^\n\r]*", r"/\*.*?\*/"]
    if is_mysql or dialect.name == "bigquery":
        strings.append(escaping.format('"'))
        comments.append(r"#[^\n]*")
    else:
        names.append(plain.format('"'))
    if dialect.name in ("sqlserver", "sqlite"):
        names.append(r"\[(?:\]\]|[^\]])*\]")
    if dialect.name in ("postgresql", "sqlserver", "db2"):
        comments.insert(0, r"/\*(?:/\*(?:(?!\*/).)*\*/|(?!/\*|\*/).)*\*/")
    if dialect.name == "postgresql":
        strings.append(r"(?<!\w)[eE]" + escaping.format("'"))
    verbatim = {
        "oracle": r"(?<!\w)[nN]?[qQ]'(?:\[.*?\]|\(.*?\)|<.*?>|\{.*?\}|(?P<mark>\S).*?(?P=mark))'",
        "bigquery": r"""(?<!\w)[rR](?:'[^']*'|"[^"]*")""",
    }.get(dialect.name, "(?!)")
    has_bodies = dialect.name in ("postgresql", "redshift", "snowflake")
    return (
        f"(?s)(?P<comment>{'|'.join(comments)})|(?P<verbatim>{verbatim})"
        rf"|(?P<body>{'' if has_bodies else '(?!)'}(?<![\w$])(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?P=tag))"
        f"|(?P<string>{'|'.join(strings)})|(?P<name>{'|'.join(names)})"
    )


def fill_database_sql(template: str, lookup: Lookup, vendor: str) -> str:
    """Each value is escaped for where it lands, by this database's rules."""
    dialect = DIALECTS[vendor]

    def fill(token: re.Match[str]) -> str:
        text = token[0]
        if token["bare"] and "{!" not in text:
            no_values = dialect.no_rows if token["negated"] else "NULL"
            value = bare_value(token["bare"], lookup(token["bare"]), no_values, dialect.literal)
            return (token["negated"] or "") + value
        if token["comment"] or not re.search(PLACEHOLDER, text):
            return text
        if token["body"]:
            tag = token["tag"]
            body = fill_database_sql(text[len(tag) : -len(tag)], lookup, vendor)
            if tag in body + tag[:-1]:
                raise RefusalError(f"a value that holds {tag} cannot stand between {tag} quotes")
            return tag + body + tag
        has_escapes = bool(token["string"]) and (text[0] in "eE" or bool(dialect.backslash_escapes))

        def inside(found: re.Match[str]) -> str:
            if found[0].startswith("\\"):
                return found[0]
            value = placeholder_text(found[0], lookup)
            if token["string"]:
                return dialect.escaped(value, text[-1], has_escapes)
            if text[-1] in value or re.search(r"[\\\0]", value):
                if token["name"] and text[-1] == dialect.quotes[1] and "\0" not in value:
                    return dialect.quoted(value)[1:-1]
                raise RefusalError(f"the value of {found[0]} cannot stand in these quotes", "Use plain single quotes.")
            return value

        return re.sub(r"(?s)\\.|" * has_escapes + PLACEHOLDER, inside, text)

    bare = rf"(?P<negated>(?i:\bnot\s+in)\s*\(\s*)?(?P<bare>{PLACEHOLDER})"
    return re.sub(f"{_quoted_spans(dialect)}|{bare}", fill, template)


def statements_in(text: str, dialect: Dialect) -> list[str]:
    """Split at semicolons, since drivers take one statement at a time. Procedural code is left in one piece."""
    # In this copy, every semicolon and word is a real one.
    code = re.sub(_quoted_spans(dialect), lambda each: (" " if each["comment"] else "_") * len(each[0]), text)
    if dialect.name == "sqlserver" and not re.match(r"(?i)[\s;]*(select|with)\b", code):
        # It runs a whole batch, in which some statements need their semicolon.
        return [text.strip()] if code.strip() else []
    found, start = [], 0
    while start < len(code):
        end = (code + ";").index(";", start)
        has_own_semicolons = dialect.name != "postgresql" and re.match(_PROCEDURAL_START, code[start:end])
        if has_own_semicolons:
            trigger = dialect.name == "sqlite" and re.compile(r"(?i);\s*end\s*(?=;)").search(code, start)
            end = trigger.end() if trigger else len(code.rstrip().rstrip("/"))
        if code[start:end].strip(" \t\r\n/"):
            found.append(text[start:end].strip())
        start = end + 1
    return found


def with_markers(statement: str, dialect: Dialect, marker: Callable[[int], str]) -> tuple[str, list[str]]:
    """The statement with a driver's own marker, numbered from 1, for each `:name`; and the names in that order."""
    names: list[str] = []

    def mark(token: re.Match[str]) -> str:
        if not token["bound"]:
            return token[0]
        name = token["bound"]
        names.append(name[1:-1].replace('""', '"') if name[0] == '"' else name)
        return marker(len(names))

    bound = r"""(?<![:\w\]]):(?P<bound>[^\W\d][\w$#]*|"(?:""|[^"])+")"""
    return re.sub(f"{_quoted_spans(dialect)}|{bound}", mark, statement), names


def sole_query(text: str, dialect: Dialect) -> str:
    statements = statements_in(text, dialect)
    if len(statements) != 1:
        hint = 'Others go in "beforeSql" or "sessionInitStatement".'
        raise RefusalError(f"a query is one statement, not {len(statements)}", hint)
    return statements[0]
