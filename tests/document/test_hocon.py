import json
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from zig_hocon import ConfigException, ConfigFactory

from levada.document.hocon_syntax import parse_hocon
from levada.document.params import Bindings
from levada.document.tree import Origin
from levada.errors import LevadaError
from tests.pipelines import document, error_of, rows_in, saved, succeed, write


def parsed(text, **params):
    return parse_hocon(text, Origin("f.conf", text), Bindings(params)).plain()


def native(steps="", before=""):
    write("in.csv", "n\n1\n2\n")
    ends = "input {format = csv, path = in.csv, ingestion_ts = false}\noutput {format = parquet, path = out}"
    return write("p.conf", f"{before}\nname = test\n{ends}\ntransformations = [{steps}]")


VALUES = {
    "merging": ("a { b = 1 }\na.c = 2 // note\na { b = 3 }", {"a": {"b": 3, "c": 2}}),
    "appending": ("a = [1]\na += 2", {"a": [1, 2]}),
    "braces at the root": ('# note\n{"a": {}, b\n=\nx y}', {"a": {}, "b": "x y"}),
    "a key that others use is not part of the document": ("base = x\na = ${base}/y", {"a": "x/y"}),
    "inheritance": ("d {x = 1}\na = ${d} {y = 2}", {"a": {"x": 1, "y": 2}}),
    "an unset variable alone": ("a = 1\na = ${?UNSET}\nb = ${?UNSET}\nc = [${?UNSET}]", {"a": 1, "c": []}),
    "an unset variable beside a list": ("l = [1]\na = ${?UNSET} ${l}\nb = ${?UNSET} [2]", {"a": [1], "b": [2]}),
    "an unset variable in text": ('a = "x"${?UNSET}', {"a": "x{UNSET}"}),
    "an unset variable behind a key": ('k = ${?UNSET}\na = "x"${?k}', {"a": "x{k}"}),
    "no substitution inside quotes": ('a = """${x} include "y" }"""', {"a": '${x} include "y" }'}),
}


@pytest.mark.parametrize(("text", "expected"), VALUES.values(), ids=VALUES.keys())
def test_values(text, expected):
    assert parsed(text) == expected


_TOKENS = [
    "a",
    "b.c",
    "=",
    " = ",
    ":",
    "+=",
    "{",
    "}",
    "[",
    "]",
    ",",
    "\n",
    " ",
    "1",
    '"',
    '"q"',
    '"""',
    "#",
    "/",
    "x=2",
]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(_TOKENS), max_size=12).map("".join))
def test_the_first_pass_changes_neither_values_nor_rejections(text):
    try:
        expected = json.loads(ConfigFactory.parse_string(text, env=None).to_json())
    except ConfigException:
        with pytest.raises(LevadaError, match=r"f\.conf"):
            parsed(text)
    else:
        assert parsed(text) == expected


def test_a_native_document_takes_both_kinds_of_placeholder(levada, monkeypatch):
    monkeypatch.setenv("LOW", "1")
    steps = '{type = filter, condition = "n > "${LOW}}, {type = with_column, column = n, expression = "n * {k}"}'
    succeed(levada, native(steps), params={"k": 5})
    assert rows_in() == [(10,)]


@pytest.mark.parametrize(("params", "expected"), [({}, [(1,)]), ({"run.n": 2}, [(2,)])])
def test_a_param_wins_over_the_files_own_value(levada, params, expected):
    result = succeed(levada, native('{type = filter, condition = "n = "${run.n}}', "run.n = 1"), params=params)
    assert (rows_in(), result.warnings) == (expected, [])


def test_a_variable_can_be_declared(levada, monkeypatch):
    monkeypatch.setenv("IDS", "2,3")
    steps = '{type = filter, condition = "n IN ("${IDS}") AND n > "${LOW}}'
    succeed(levada, native(steps, "params { IDS.type = list, LOW = 0 }"))
    assert rows_in() == [(2,)]


def test_check_reports_every_missing_variable(levada):
    error = levada.check(native("{type = drop, columns = [${ONE}, ${TWO}]}"), params={"ONNE": "n"}).error
    assert "variable ONE is not set" in error and "variable TWO is not set" in error and 'mean "ONNE"' in error


def test_includes(levada):
    write("parts/a.conf", 'include "b"\nstep = ${inner} {expression = "n * 2"}')
    write("parts/b.json", '{"inner": {"type": "with_column", "column": "n"}}')
    write("parts/c.conf", "{ x-low = 3, condition = n > ${x-low} }")
    before = 'include required(file("parts/a.conf"))\nlast { type = filter, include "parts/c.conf" }'
    succeed(levada, native("${step}, ${last}", before))
    assert rows_in() == [(4,)]


def test_a_json_document_can_include_hocon(levada):
    write("part.conf", '[{type = filter, condition = "n = "${N}}]')
    succeed(levada, saved(document("n\n1\n2\n", {"$include": "part.conf"})), params={"N": "2"})
    assert rows_in() == [(2,)]


def test_a_mistake_is_located_where_it_was_written(levada):
    write("part.conf", "shared {\n  type = filter\n  condition = m > 0\n}")
    assert error_of(levada, native("${shared}", 'include "part.conf"')).startswith("part.conf:3:15: step 1 (filter)")


_COPIES = "a0 = [x]\n" + "".join(f"a{n + 1} = [${{a{n}}}, ${{a{n}}}]\n" for n in range(60))
BAD_TEXT = {
    "a colon": ("a = 1\nb = c:d", "p.conf:2:6: invalid HOCON"),
    "a stray brace": ("a = 1\n}\nb = 2", "p.conf:2:1: invalid HOCON"),
    "an open brace": ("a = 1\nb {\n", "p.conf:2:3: invalid HOCON: this bracket has no closing }"),
    "a backslash": ('a = "\\d"', "written twice"),
    "a cycle": ("a = ${b}\nb = ${a}", "refer to each other"),
    "a missing include": ('include "absent.conf"', "p.conf:1:1: there is no file absent.conf"),
    "a class path": ('include classpath("a")', "include takes"),
    "an include of itself": ('include "p.conf"', "include each other"),
    "deep lists": ("a = " + "[" * 100_000, "nests more than 64"),
    "a deep key": ("a" + ".a" * 100_000 + " = 1", "nests more than 64"),
    "copies of copies": (_COPIES, "8 MB at most"),
    "doubling": ("a = x\n" + "a = ${a}${a}\n" * 60, "8 MB at most"),
}


@pytest.mark.parametrize(("text", "message"), BAD_TEXT.values(), ids=BAD_TEXT.keys())
def test_text_that_is_no_document(levada, text, message):
    assert message in error_of(levada, write("p.conf", text))


@pytest.mark.parametrize(("copies", "files", "message"), [(1, 30, "20 deep"), (10, 12, "1,000 times")])
def test_includes_have_limits(levada, copies, files, message):
    for number in range(files):
        write(f"{number}.conf", f'include "{number + 1}.conf"\n' * copies)
    write(f"{files}.conf", "")
    assert message in error_of(levada, "0.conf")


def test_a_missing_parser_gives_the_install_command(levada, monkeypatch):
    monkeypatch.setitem(sys.modules, "zig_hocon", None)
    assert '"levada[hocon]"' in error_of(levada, native())
