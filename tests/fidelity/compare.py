"""Compares the embedded engine's answer with Spark's."""

import math
import re

FAILS = False
"""In place of a row's value: evaluating it is an error."""

_NUMBER = re.compile(r"(-?\d+\.\d+(?:E-?\d+)?)")


def same_value(ours, sparks, type_name):
    """Exact, except that floating-point results may differ in the last digits, as maths libraries do."""
    if ours == sparks or not (isinstance(ours, str) and isinstance(sparks, str)):
        return ours == sparks
    if not re.search(r"\b(double|float)\b", type_name):
        return False
    left, right = _NUMBER.split(ours), _NUMBER.split(sparks)
    tolerance = 1e-6 if "float" in type_name else 1e-12
    numbers = zip(map(float, left[1::2]), map(float, right[1::2]), strict=False)
    return left[::2] == right[::2] and all(
        (a and math.isclose(a, b, rel_tol=tolerance)) or str(a) == str(b) for a, b in numbers
    )


def _always_fails(answer):
    return "error" in answer or all(value is FAILS for value in answer.get("values", [None]))


def differences(case, ours, sparks, names=True):
    """Sentences on how the answers differ; none if they agree."""
    if "error" in ours or "error" in sparks:
        return [] if _always_fails(ours) and _always_fails(sparks) else [f"we give {ours}; Spark gives {sparks}"[:700]]
    if case.is_query:
        return _query_differences(case, ours, sparks, names)
    if ours["type"] != sparks["type"]:
        return [f"the type is {ours['type']}; Spark's is {sparks['type']}"]
    return [
        f"with {case.describe(row)}: {_show(mine)}; Spark gives {_show(theirs)}"
        for row, mine, theirs in zip(case.rows, ours["values"], sparks["values"], strict=True)
        if not same_value(mine, theirs, sparks["type"])
    ]


def _show(value):
    return "an error" if value is FAILS else repr(value)[:200]


def _query_differences(case, ours, sparks, names):
    part = slice(0 if names else 1, 2)
    if [each[part] for each in ours["columns"]] != [each[part] for each in sparks["columns"]]:
        return [f"the columns are {ours['columns']}; Spark's are {sparks['columns']}"]
    mine, theirs = (answer["rows"] if case.ordered else sorted(answer["rows"], key=repr) for answer in (ours, sparks))
    kinds = [each[1] for each in sparks["columns"]]
    if len(mine) == len(theirs) and all(all(map(same_value, a, b, kinds)) for a, b in zip(mine, theirs, strict=True)):
        return []
    return [f"the rows are {mine}"[:1000], f"Spark's are {theirs}"[:1000]]
