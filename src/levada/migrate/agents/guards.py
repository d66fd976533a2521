"""What an answer may not hold. These checks read only its text, and come before anything is planned or run."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from sqlglot import exp

from levada.errors import LevadaError, Problem, suggestion
from levada.migrate.agents.questions import RefusedError
from levada.migrate.settings import SECRET
from levada.plan.lowering import Step
from levada.portable.placeholders import PLACEHOLDER
from levada.spec import Option, options_of
from levada.sql.binding.missing_functions import is_spark_only
from levada.sql.registry import all_functions
from levada.sql.syntax import trees
from levada.sql.syntax.lexer import tokenize
from levada.sql.syntax.parse import parse_query
from levada.sql.syntax.queries import trees_in

_ALLOWED = """select with_column filter drop rename cast fill_na drop_nulls distinct keep_first keep_last limit group_by
    join lookup union unpivot change_capture fold require sql"""
STEPS = tuple(_ALLOWED.split())
"""None of these reads, writes or runs anything, once the keys below are withheld."""
_WITHHELD = ("with_transformations", "rejects", "view_name", "pivot", "broadcast")
MOST_CHARACTERS, MOST_STEPS = 50_000, 100
_REFLECTION = ("java_method", "reflect", "try_reflect")
_ONLY_WITHIN = "An answer cannot add a source, a target, a command or an include."


@contextmanager
def compiling() -> Iterator[None]:
    """Whatever Levada refuses in the block is a fault of the answer."""
    try:
        yield
    except LevadaError as error:
        raise RefusedError("compilation", *map(_told, error.problems[:10])) from None
    except RecursionError:
        raise RefusedError("compilation", "the answer nests too deeply") from None


def _told(problem: Problem) -> str:
    part = f"{problem.location.part}: " if problem.location and problem.location.part else ""
    return part + problem.message + f". {problem.hint}" * bool(problem.hint)


def options_allowed(kind: str) -> list[Option]:
    spec = Step.family.find(kind)
    assert spec, kind
    return [each for each in options_of(spec) if each.key not in _WITHHELD]


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        if found := next((each for each in value if str(each).startswith("$")), None):
            raise RefusedError("metadata", f'the key "{found}" is not allowed. {_ONLY_WITHIN}')
        yield from _texts([*value, *value.values()])
    elif isinstance(value, list):
        for each in value:
            yield from _texts(each)
    elif isinstance(value, str):
        yield value


def check_texts(body: Any, params: Collection[str]) -> None:
    if len(json.dumps(body, default=str)) > MOST_CHARACTERS:
        raise RefusedError("compilation", f"an answer has {MOST_CHARACTERS:,} characters at most")
    for text in _texts(body):
        # Spark expands ${...} too, and for more than the environment.
        if "${" in text or SECRET in text:
            raise RefusedError("metadata", "an answer cannot read the environment, or stand for a secret")
        if re.search(r"[\x00\ud800-\udfff]", text):
            raise RefusedError("compilation", "the answer holds a character that has to be written as \\uXXXX")
        for each in re.findall(PLACEHOLDER, text):
            if not each.startswith("{!") and each[1:-1] not in params:
                hint = suggestion(each.strip("{}"), params, "Params") or "It has none here."
                raise RefusedError("metadata", f"{each} is not a param of the job. {hint}")


def check_steps(steps: list[dict[str, Any]], inputs: Collection[str]) -> None:
    """Each step is on the list, and reads only the stage's links and what an earlier step made."""
    if len(steps) > MOST_STEPS:
        raise RefusedError("compilation", f"an answer has {MOST_STEPS} steps at most")
    known = [each.lower() for each in inputs]
    for number, step in enumerate(steps, 1):
        if (kind := step.get("type")) not in STEPS:
            allowed = f"{_ONLY_WITHIN} Its steps are: {', '.join(STEPS)}."
            raise RefusedError("metadata", f'step {number} has the type "{str(kind)[:40]}". {allowed}')
        keys = ["type", *(each.key for each in options_allowed(kind))]
        if other := next((each for each in step if each not in keys), None):
            hint = suggestion(other, keys, "Keys")
            raise RefusedError("metadata", f'step {number} ({kind}) cannot have the key "{other}". {hint}')
        given = [step[each] for each in ("from", "input") if each in step]
        for name in (each for value in given for each in (value if isinstance(value, list) else [value])):
            _check_data_set(name, known)
        if kind == "sql":
            for name in tables_in(str(step.get("query", ""))):
                _check_data_set(name, known)
        if "into" in step:
            if not (isinstance(step["into"], str) and re.fullmatch(r"[\w$]+", step["into"])):
                raise RefusedError("metadata", f'"into" of step {number} is not a plain name. {_ONLY_WITHIN}')
            known.append(step["into"].lower())


def _check_data_set(name: object, known: list[str]) -> None:
    if not (isinstance(name, str) and name.lower() in known):
        reason = f"{str(name)[:80]} is neither an input link nor made by an earlier step"
        raise RefusedError("metadata", f"{reason}. {_ONLY_WITHIN} Data sets here: {', '.join(known)}.")


def tables_in(query: str) -> list[str]:
    """The data sets that a query reads. One with a qualifier, such as parquet.`folder`, keeps it."""
    tree = parse_query(query)
    if not isinstance(tree, exp.Query) or tree.find(exp.QueryTransform):
        raise RefusedError("metadata", f"the SQL is not a plain query. {_ONLY_WITHIN}")
    found = []
    for table in tree.find_all(exp.Table):
        is_plain = isinstance(table.this, exp.Identifier) and not table.db
        if not (is_plain and table.name.lower() in _common_tables(table)):
            found.append(table.name if is_plain else f"{table.db}.{table.name}")
    return list(dict.fromkeys(found))


def _common_tables(node: exp.Expr) -> Iterator[str]:
    """Those of each enclosing WITH that are defined before this place."""
    child = node
    while parent := child.parent:
        if isinstance(parent, exp.With):
            yield from (each.alias.lower() for each in parent.expressions[: child.index or 0])
        elif isinstance(parent, exp.Query) and not isinstance(child, exp.With):
            yield from (each.alias.lower() for each in parent.ctes)
        child = parent


def check_sql(text: str, is_query: bool = False) -> None:
    tokens = tokenize(text)
    for before, token, after in zip([None, *tokens], tokens, [*tokens[1:], None], strict=False):
        if after and after.key == "(" and token.text.lower() in _REFLECTION:
            raise RefusedError("metadata", f"{token.text} calls Java code, which an answer cannot")
        opens = before is not None and before.key == "("
        starts_query = token.key in ("SELECT", "FROM", "TABLE", "VALUES", "WITH") and (opens or not before)
        if not is_query and starts_query and after and (after.is_name or token.key == "SELECT"):
            raise RefusedError("metadata", f"an expression cannot hold a query. {_ONLY_WITHIN}")
    if is_query:
        check_functions(trees_in(parse_query(text)))


def check_functions(parts: Iterable[trees.Tree]) -> None:
    known = all_functions()
    for name in (each.name for each in parts if isinstance(each, trees.Function)):
        if is_spark_only(name) and name not in known:
            raise RefusedError("compilation", f"the function {name} runs only on Spark, so it cannot be checked")
        if name not in known and name != "struct":
            raise RefusedError("compilation", f"there is no function {name}. {suggestion(name, known)}".strip())
