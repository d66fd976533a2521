"""Operators, assignment and the reading and writing of fields."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from levada.migrate.expressions import default_of, formatted, java_pattern, parse_schema_type, text_literal
from levada.migrate.expressions.values import literal
from levada.portable.placeholders import fill_sql
from levada.sql.syntax.lexer import tokenize
from tests.migrate.expressions.evaluation import Row, check

OPERATORS = {
    '"2" + "2" : "3"': "43",
    "1 + <<int32:2>> * 3 - (4 - <<int32:1>>) - -1": 5,
    "-<<int32:2>> ^ 2": -4.0,
    "<<int32:1>> Or <<int32:1>> And <<int32:0>>": 0,
    "(<<int32:1>> # 2) : (<<int32:1>> >< 1) : (<<int32:1>> =< 1) : (<<int32:1>> GT 1)": "1010",
    "<<string:a>> : <<string>>": None,
    "<<int32>> + 1": None,
    "if <<int32>> = 1 THEN 'yes' else 'no'": "no",
    "If Not(<<int32>> = 1) Then 'yes' Else 'no'": "no",
    "IsNull(<<string>>) Or <<string>> = ''": 1,
    "'a' : If <<int32:1>> Then 'b' Else 'c' : 'd'": "ab",
    "(If <<int32:1>> = 1 Then 5 Else 'x') : (If <<int32:0>> Then 1.5 Else 2)": "52",
    "If <<int32:1>> = 2 Then SetNull() Else <<date:2020-01-02>> => timestamp": "2020-01-02T00:00:00",
    "(<<string:007>> = 7) : (<<string:007>> = '7') : (<<int32:7>> = '7.0') : (<<string:B>> < 'a')": "1011",
    "(<<date:2020-01-02>> > '2020-01-01') : (<<date:2020-01-02>> < <<timestamp:2020-01-02 00:00:01>>)": "11",
    "(<<date:2020-01-02>> = '') : (<<time:10:00:00>> = <<time[microseconds]:10:00:00.000000>>)": "01",
    "(<<string[3]:a\0\0>> = 'a') : (<<int32:1>> = 1) + @TRUE": "02",
    "<<int32:7>> / 2 => decimal[3,1]": "3.5",
    "<<int32:7>> / 2 * 2 => int32": 7,
    "<<int32:7>> / <<int32:0>> => int32": None,
    "<<int32:2147483647>> + 1 => int64": 2147483648,
    "<<int32:2147483647>> * 2 => int32": 2147483647,
    "<<int8:100>> * <<int8:100>>": 10000,
    "-2147483648 - <<int32:1>>": -2147483649,
    "<<int64:9223372036854775807>> + 1": None,
    "<<uint64:18446744073709551615>> - 1": "18446744073709551614",
    "<<decimal[5,2]:10>> / 3 * 3 => decimal[12,10]": "9.9999999999",
    "<<decimal[5,2]:2>> / <<decimal[5,2]:3>> => decimal[12,10]": "0.6666666667",
    "<<decimal[38,10]:2>> / <<decimal[38,10]:3>>": "0.6666666667",
    "<<decimal[38,10]:1.00001>> * <<decimal[38,10]:1.00001>>": "1.0000200001",
    "<<decimal[38,10]:100000000000000000000>> * <<decimal[38,10]:2>>": "200000000000000000000.0000000000",
    "<<decimal[38,10]:0.0000000001>> + <<decimal[38,10]:1>>": "1.0000000001",
    "<<decimal[38,0]:5>> + 1": "6",
    "<<decimal[10,2]:19.99>> * <<int32:3>> * 0.1": "5.997",
    "<<int32:100>> * 1.15 : ''": "115",
    r"""'it' : "'s \n {x} ${y} {{z}} {!w}" : Char(0) : @FM""": "it's \\n {x} ${y} {{z}} {!w}\0\xfe",
}
ASSIGNMENTS = {
    "<<decimal[5,3]:2.679>> => decimal[4,2]": "2.67",
    "<<decimal[5,3]:-2.679>> => decimal[4,2]": "-2.67",
    "<<decimal[5,3]:-2.679>> => int32": -2,
    "<<dfloat:2.999>> => int16": 2,
    "<<dfloat:1e30>> => int64": 9223372036854775807,
    "<<decimal[6,2]:1234.5>> => decimal[4,2]": "0.00",
    "<<decimal[6,2]>> => decimal[4,2]": None,
    "<<int64:12120101003>> => int32": 2147483647,
    "<<int64:-12120101003>> => int32": -2147483648,
    "<<int64>> => int32": None,
    "<<int32:-5>> => uint8": 0,
    "<<string:12120101003>> => int32": 2147483647,
    "<<string:085>> => int32": 85,
    "<<string:3 >> => int8": 3,
    "<<string[4]:12\0\0>> => int32": 12,
    "<<string:12.9>> => int32": 12,
    "<<string:abc>> => int32": 0,
    "<<string:>> => dfloat": 0.0,
    "<<string>> => int32": None,
    "<<string: 0474.500000>> => decimal[5,1]": "474.5",
    "<<string:1.5>> => sfloat": 1.5,
    "'2.679' => decimal[4,2]": "2.67",
    "<<string:-2.679 >> => decimal[4,2]": "-2.67",
    "<<string:.9>> => decimal[4,0]": "0",
    "<<string:7.9>> => decimal[4,0]": "7",
    "'' => date": None,
    "300 => int8": 127,
    "<<decimal[10,6]:474>> => string": " 0474.000000",
    "<<decimal[4,0]:7782>> => string": " 7782.",
    "<<decimal[4,2]:-0.5>> => string": "-00.50",
    "<<decimal[2,2]:0.5>> => string": " .50",
    "<<dfloat:110>> : '|' : <<dfloat:0.1>> + 0.2 : '|' : <<sfloat:19.99>> : '|' : <<dfloat:1e10>>": (
        "110|0.3|19.99|10000000000"
    ),
    "<<string:ab>> => string[4]": "ab\0\0",
    "<<string:abcdef>> => string[4]": "abcd",
    "<<string:abcdef>> => string[max=4]": "abcd",
    "<<string[2]:\0\0>> => string": "",
    "<<string[2]:a\0>> => string": "a\0",
    "<<int32:12345>> => string[max=3]": "123",
    "<<timestamp[microseconds]:2020-01-02 03:04:05.9>> => timestamp": "2020-01-02T03:04:05",
    "<<timestamp[microseconds]:2020-01-02 03:04:05.9>> => string": "2020-01-02 03:04:05.900000",
    "<<timestamp:2020-01-02 03:04:05>> => time[microseconds]": "03:04:05.000000",
    "<<string:2020-02-30>> => date": None,
    "'0001-01-01' => date": "0001-01-01",
}
WRITTEN = {
    ("date", "2020-01-02", "%dd/%mm/%yyyy"): "02/01/2020",
    ("decimal[5,2]", "1.5", None): " 001.50",
    ("int32", "42", "%05d"): "00042",
    ("dfloat", "1.5", "%6.2lf"): "  1.50",
    ("dfloat", None, "%6.2f"): None,
}
DEFAULTS = {"int16": 0, "decimal[3,1]": "0.0", "string": "", "string[3]": "\0\0\0", "date": "0001-01-01"}


@pytest.mark.engines
@pytest.mark.parametrize("cases", [OPERATORS, ASSIGNMENTS], ids=["operators", "assignments"])
def test_expressions(levada, cases):
    check(levada, cases)


def test_writing_fields(levada):
    row = Row()
    check(levada, WRITTEN, row, lambda case: formatted(row.column(*case[:2]), row, case[2]))


def test_defaults(levada):
    check(levada, DEFAULTS, build=lambda name: default_of(parse_schema_type(name), Row()))


def test_a_jobs_own_padding_and_formats(levada):
    row = Row()
    row.pad_character, row.date_format, row.century_cutoff = " ", "%dd/%mm/%yy", 1970
    cases = {"<<string:a>> => string[3]": "a  ", "<<string:02/01/20>> => date": "2020-01-02"}
    check(levada, cases | {"DateFromDaysSince(1, '1958-08-18')": "1958-08-19"}, row)


def test_a_constant_converts_as_a_column_does(levada):
    row = Row()
    texts = ["0", "-0.999", "127.5", "-129", " 12 ", "+7", "1e2", "99.995", "x", "", "1" * 19]
    cases = [(text, type) for text in texts for type in ("int8", "uint16", "int64", "decimal[4,2]", "dfloat")]
    folded = [row.value(f"'{text}' => {type}") for text, type in cases]
    results = row.run(levada, folded + [row.value(f"<<string:{text}>> => {type}") for text, type in cases])
    assert dict(zip(cases, results, strict=False)) == dict(zip(cases, results[len(cases) :], strict=True))


@given(st.text("{}!$\\'\"pxa_:env\0\n", max_size=12))
@settings(max_examples=300)
def test_a_literal_keeps_its_text(text):
    assert [each.text for each in tokenize(fill_sql(text_literal(text), {}.__getitem__))][:1] == [text]
    assert literal(text).constant == text


def test_java_patterns():
    assert java_pattern("%yyyy-%mm-%ddT%hh:%nn:%ss.3") == "yyyy-MM-dd'T'HH:mm:ss.SSS"
    assert java_pattern("%yyyy %WW") is None
