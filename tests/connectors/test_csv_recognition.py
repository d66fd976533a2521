"""CSV files as people save them."""

import pytest

from levada.connectors.text.inference import SAMPLE_ROWS
from tests.pipelines import document, error_of, rows_in, rows_of, source, succeed, types_in, unordered, write

pytestmark = pytest.mark.engines

CLEAN = "id,city,price\n1,São João,2.5\n2,Évora,1234.5\n"
SAVED = {
    "windows-1252": (CLEAN.encode("cp1252"), "the encoding is cp1252"),
    "UTF-16": (CLEAN.replace(",", "\t").encode("utf-16"), "the encoding is utf-16"),
    "UTF-16 without a mark": (CLEAN.encode("utf-16-le"), "the encoding is utf-16-le"),
    "a title": ("Prices\n" + CLEAN, "starts on line 2"),
    "a padded title": ("Prices,,\n,,\n" + CLEAN, "starts on line 3"),
    "a title with commas": ("Prices, by city, 2026\n\n" + CLEAN, "starts on line 3"),
    "export details": ("Report,Prices\nDate,2026-01-31\nBy,Ann\n" + CLEAN, "starts on line 4"),
    "a title over semicolons": ("Prices, net\n" + CLEAN.replace(",", ";").replace(".", ","), "starts on line 2"),
    "Excel's separator line": ("sep=;\n" + CLEAN.replace(",", ";"), "the separator is ';'"),
    "a trailing separator": (CLEAN.replace("\n", ",\n"), "a separator ends each line"),
    "one on the header alone": (CLEAN.replace("\n", ",\n", 1), "a separator ends each line"),
    "spaces after separators": (CLEAN.replace(",", ", ").replace("Évora", '"Évora"'), "a space follows"),
    "but none before a quote": (CLEAN.replace(",", ", ").replace(" Évora", '"Évora"'), "a space follows"),
    "decimal commas": ("id;city;price\n1;São João;2,5\n2;Évora;1.234,50\n", '"price" has numbers written as 1.234,5'),
    "thousands": (CLEAN.replace("1234.5", '"1,234.5"'), '"price" has numbers written as 1,234.5'),
}


@pytest.mark.parametrize(("content", "said"), SAVED.values(), ids=SAVED.keys())
def test_a_saved_file_gives_the_clean_files_rows_and_says_why(levada, content, said):
    result = succeed(levada, document(content))
    assert types_in() == {"id": "int", "city": "string", "price": "double"}
    assert rows_in() == [(1, "São João", 2.5), (2, "Évora", 1234.5)]
    assert said in "\n".join(result.recognised)
    assert not result.warnings


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("é", "cp1252"), ("£5", "cp1252"), ("Müller 12 €", "cp1252"), ("Москва Иванов", "cp1251"), ("東京都", "cp932")],
)
def test_an_encoding_that_shows_only_late(levada, text, encoding):
    content = "n,v\n" + "1,plain\n" * 30_000 + f"2,{text}\n"
    assert rows_of(levada, content.encode(encoding), {"type": "filter", "condition": "n = 2"}) == [(2, text)]


def test_each_file_has_its_own_encoding_and_title(levada):
    write("in/a.csv", "Towns\nn,town\n1,São João\n".encode("cp1252"))
    write("in/b.csv", "n,town\n2,Évora\n")
    rows = rows_of(levada, {"format": "csv", "path": "in", "ingestion_ts": False})
    assert unordered(rows) == [(1, "São João"), (2, "Évora")]


KEPT = {
    "unnamed columns over text": ("name,,\nAnn,x,y\nBob,z,w\n", {"skipLines": 0}, ["name", "_c1", "_c2"], 2),
    "unnamed columns over numbers": ("name,,\nAnn,1,2\nBob,3,4\n", {}, ["name", "_c1", "_c2"], 2),
    "an unnamed index": (",a\n0,x\n1,y\n", {}, ["_c0", "a"], 2),
    "a last column that fills late": (
        "a,\n" + "1,\n" * SAMPLE_ROWS * 2 + "1,x\n",
        {},
        ["a", "_c1"],
        SAMPLE_ROWS * 2 + 1,
    ),
    "one column with semicolons": ("tags\na;b\nc;d\n", {}, ["tags"], 2),
    "no title, as stated": ("T,,\na,b,c\n1,2,3\n", {"skipLines": 0}, ["T", "_c1", "_c2"], 2),
    "a title, as stated": ("a,b\nc,d\ne,f\n", {"skipLines": 1}, ["c", "d"], 1),
    "a title and no header": ("T\n1,2\n", {"skipLines": 1, "header": False}, ["_c0", "_c1"], 1),
    "no header and decimal commas": ("1;2,5\n2;3,5\n", {"header": False}, ["_c0", "_c1"], 2),
    "recognition turned off": ("a,b,\n1,2,\n", {"recognise": False}, ["a", "b", "_c2"], 1),
}


@pytest.mark.parametrize(("content", "options", "names", "count"), KEPT.values(), ids=KEPT.keys())
def test_which_line_is_the_header(levada, content, options, names, count):
    assert (len(rows_of(levada, source(content, options=options))), list(types_in())) == (count, names)


REFUSED = {
    "a header with no data beneath": ("Prices\nid,price\n", "skipLines"),
    "ragged rows": ("name,amount\nBob,Jr,20\nAl,Sr,30\n", "in.csv:2"),
    "commas in one column": ("name\nSmith, Jo\nDoe, Al\n", "in.csv:2"),
    "two encodings": ("n,v\n1,João\n".encode() + "2,João\n".encode("cp1252"), "in.csv:3"),
}


@pytest.mark.parametrize(("content", "part"), REFUSED.values(), ids=REFUSED.keys())
def test_what_is_not_guessed_at(levada, content, part):
    assert part in error_of(levada, document(content))


def _column(*values, **fields):
    return source("n;v\n" + "".join(f"{at};{each}\n" for at, each in enumerate(values)), **fields)


SPELLINGS = [
    (["-0,5", "3", ""], {}, "double", [-0.5, 3.0, None]),
    (["1 234,5", "1\u00a0000"], {}, "double", [1234.5, 1000.0]),
    (["1'234.50"], {}, "double", [1234.5]),
    (["1.234.567", "1.234"], {}, "int", [1234567, 1234]),
    (["1.234", "2.5"], {}, "double", [1.234, 2.5]),
    (["1.234", "12.500"], {"decimal": ","}, "int", [1234, 12500]),
    (["1.234", "12.500"], {"decimal": "."}, "double", [1.234, 12.5]),
    (["1,234"], {"decimal": ","}, "double", [1.234]),
    (["31/01/2026", "3/4/2026"], {}, "date", ["2026-01-31", "2026-04-03"]),
    (["1/31/2026", "3/4/2026"], {}, "date", ["2026-01-31", "2026-03-04"]),
    (["03.04.2026"], {}, "date", ["2026-04-03"]),
    (["2026/04/03", "2026-04-04"], {}, "date", ["2026-04-03", "2026-04-04"]),
    (["3 Apr 2026", "04-SEP-2026"], {}, "date", ["2026-04-03", "2026-09-04"]),
    (["April 3, 2026"], {}, "date", ["2026-04-03"]),
    (["3/4/2026"], {"dateFormat": "M/d/yyyy"}, "date", ["2026-03-04"]),
    (["1/31/2026 1:05 PM", "2/1/2026 12:00:01 am"], {}, "timestamp", ["2026-01-31T13:05:00", "2026-02-01T00:00:01"]),
    (["31.01.2026 08:00:00.5"], {}, "timestamp", ["2026-01-31T08:00:00.500000"]),
]
TEXTS = [
    ["1,5", "2.5"],
    ["01,5"],
    ["912 345 678"],
    ["31/01/2026", "01/31/2026"],
    ["30/02/2026"],
    ["1.2.3"],
    ["1.234", "12.500"],
    ["03/04/2026"],
]


@pytest.mark.parametrize(("texts", "options", "kind", "values"), SPELLINGS + [(t, {}, "string", t) for t in TEXTS])
def test_a_spelling_is_taken_from_the_whole_column(levada, texts, options, kind, values):
    rows = rows_of(levada, _column(*texts, options=options))
    assert (types_in()["v"], [value for _, value in sorted(rows)]) == (kind, values)


def _computed(expression):
    return {"type": "with_column", "column": "v", "expression": expression}


@pytest.mark.parametrize(
    ("usual", "late", "expression", "first"),
    [
        ("03/04/2026", "04/13/2026", "v", "2026-03-04"),
        ("03/04/2026", "13/04/2026", "CAST(v AS date)", "2026-04-03"),
        ("1.234", "1,5", "v * 1", 1234.0),
        ("1.234", "1.5", "v", 1.234),
        ("1", "1,5", "v", 1.0),
        ("1,5", "n/a", "v", "1,5"),
        ("13/04/2026", "04/13/2026", "v", "13/04/2026"),
    ],
)
def test_a_late_value_settles_or_undoes_a_spelling(levada, usual, late, expression, first):
    given = _column(*[usual] * SAMPLE_ROWS * 2, late)
    assert rows_of(levada, given, _computed(expression), {"type": "filter", "condition": "n = 0"}) == [(0, first)]


@pytest.mark.parametrize(
    ("value", "expression", "option"),
    [
        ("03/04/2026", "CAST(v AS date)", "dateFormat"),
        ("03/04/2026", "year(trim(v))", "dateFormat"),
        ("03/04/2026", "to_date(v)", "dateFormat"),
        ("03/04/2026", "v > '2026-01-01'", "dateFormat"),
        ("31/01/26", "try_cast(v AS date)", "dateFormat"),
        ("03/04/2026 10:00", "CAST(v AS timestamp)", '"timestampFormat": "d/M/yyyy H:mm"'),
        ("1.234", "CAST(v AS double)", "decimal"),
        ("1.234", "v * 2", "decimal"),
        ("1.234", "v > 1.5", "decimal"),
        ("1.234", "round(v, 1)", "decimal"),
        ("03/04/2026", "datediff(v, DATE '2026-01-01')", "dateFormat"),
        ("1,234", "sum(v) OVER ()", "decimal"),
    ],
)
def test_casting_an_ambiguous_column_names_it_and_the_option(levada, value, expression, option):
    renamed = {"type": "select", "columns": ["v AS w"]}, {"type": "select", "columns": ["w AS v"]}
    error = error_of(levada, document(_column(value), *renamed, _computed(expression)))
    assert all(each in error for each in ('column "v"', "step 3", option)), error


@pytest.mark.parametrize(
    ("value", "expression", "result"),
    [
        ("1.234,50", "CAST(replace(replace(v, '.', ''), ',', '.') AS double)", 1234.5),
        ("12.500", "CAST(replace(v, '.', '') AS int)", 12500),
        ("1,50", "split(trim(v), ',')[1]", "50"),
        ("1,50", "CAST(v AS string)", "1,50"),
        ("1,50", "v || '!'", "1,50!"),
        ("1,50", "v LIKE '%,50'", True),
        ("1,50", "CAST(v AS double) * 2", 3.0),
        ("31/01/2026", "substring(v, 1, 2)", "31"),
        ("31/01/2026", "to_date(v, 'dd/MM/yyyy')", "2026-01-31"),
        ("03/04/2026", "to_date(v, 'dd/MM/yyyy')", "2026-04-03"),
        ("31/01/2026", "v = '31/01/2026'", True),
        ("31/01/2026", "v = '2026-01-31'", True),
        ("31/01/2026", "date_format(v, 'yyyy')", "2026"),
    ],
)
def test_a_column_that_the_document_parses_reaches_it_as_written(levada, value, expression, result):
    assert rows_of(levada, _column(value), _computed(expression)) == [(0, result)]


def test_declared_columns_are_recognised_too(levada):
    given = source('day,price\n31/01/2026,"1,5"\n', schema="day date, price decimal(5,2)")
    assert rows_of(levada, given) == [("2026-01-31", "1.50")]


@pytest.mark.parametrize("whole_numbers_before", [0, SAMPLE_ROWS * 2])
def test_a_declared_column_is_not_guessed_at(levada, whole_numbers_before):
    given = _column(*["1"] * whole_numbers_before, "1.234", schema="v double")
    assert '"decimal"' in error_of(levada, document(given))


def test_a_stated_decimal_comma_refuses_a_point(levada):
    given = _column("1,5", "2.5", schema="v double", options={"decimal": ","})
    assert 'in.csv:3: column "v": "2.5"' in error_of(levada, document(given))
