import pytest

from tests.kirby.jobs import OUTPUT, csv_input, field, kirby, schema, shifu
from tests.pipelines import rows_in, types_in, unordered

pytestmark = pytest.mark.engines
AS_INT = "{type = formatter, field = n, typeToCast = int32}, "
NUMBERS = "n\n1\n2\n10\n"
STEPS = {
    "formatter": (
        'a\n"1.234,5"\n',
        """{type = formatter, field = a, typeToCast = "decimal(6,2)"
        replacements = [{pattern = "\\\\.", replacement = ""}, {pattern = ",", replacement = "."}]}""",
        [("1234.50",)],
    ),
    "braces, quotes and groups in a pattern": (
        "a\nab'12\n",
        """{type = formatter, field = a, typeToCast = string
        replacements = [{pattern = "(\\\\p{L}{2})'", replacement = "{x}$1"}]}""",
        [("{x}ab12",)],
    ),
    "a permissive formatter": (
        "a\nx\n",
        "{type = FORMATTER, field = a, typeToCast = int64, castMode = permissive}",
        [(None,)],
    ),
    "a pattern matches whole names": (
        "a,ab,end\n x , y , z \n",
        '{type = trim, field = "a|end", regex = "True", trimType = left}',
        [("x ", " y ", "z ")],
    ),
    "a name with a space": ("a b\n x \n", '{type = trim, field = "a b", trimType = right}', [(" x",)]),
    "literals": (
        "a\n1\n",
        """{type = literal, field = a, default = 1.50}, {type = literal, field = b, default = "O'B\\\\"}
        {type = literal, field = c, default = "2026-01-02", defaultType = date}
        {type = literal, field = d, default = null, defaultType = long}""",
        [("1.50", "O'B\\", "2026-01-02", None)],
    ),
    "dates": (
        "a,b,c,d\n2/01/2026,2026.01.02 03,2026-01-02,20260102\n",
        """{type = dateformatter, field = a, format = "d/MM/yyyy"}
        {type = dateformatter, field = b, format = "yyyy.MM.dd HH", operation = parseTimestamp}
        {type = dateformatter, field = c, format = "dd'x'MM", operation = format}
        {type = dateformatter, field = d, format = yyyyMMdd, operation = reformat, reformat = "MM/yy"}""",
        [("2026-01-02", "2026-01-02T03:00:00", "02x01", "01/26")],
    ),
    "a permissive date": (
        "a\n31/02/2026\n01/02/2026\n",
        '{type = dateformatter, field = a, format = "dd/MM/yyyy", castMode = permissive}',
        [("2026-02-01",), (None,)],
    ),
    **{
        op: (NUMBERS, f'{AS_INT}{{type = filter, filters = [{{field = n, op = {op}, value = "2"}}]}}', rows)
        for op, rows in {
            "eq": [(2,)], "neq": [(1,), (10,)], "lt": [(1,)], "lte": [(1,), (2,)], "leq": [(1,), (2,)],
            "gt": [(10,)], "gte": [(2,), (10,)], "geq": [(2,), (10,)],
        }.items()
    },
    "like or rlike": (
        "a\nab\nxcy\nz\n",
        """{type = filter, logicOp = or
        filters = [{field = a, op = like, value = "a%"}, {field = a, op = rlike, value = c}]}""",
        [("ab",), ("xcy",)],
    ),
    "and by default": (
        NUMBERS,
        AS_INT + "{type = filter, filters = [{field = n, op = gt, value = 1.5}, {field = n, op = lt, value = 3}]}",
        [(2,)],
    ),
    "rename, drop and select": (
        "a,b,c\n1,2,3\n",
        """{type = renamecolumns, columnsToRename {a = "x-y"}}, {type = dropcolumns, columnsToDrop = [b]}
        {type = selectcolumns, columnsToSelect = [c, "x-y"]}""",
        [("3", "1")],
    ),
    "initnulls keeps the type": ("n,m\n,1\n", AS_INT + '{type = initnulls, fields = [n], default = "7"}', [(7, "1")]),
    "initnulls by pattern": (
        "n,m\n,\n",
        AS_INT + '{type = initnulls, field = ".", regex = true, default = 7}',
        [(7, "7")],
    ),
    "dropDuplicates": ("a,b\n1,x\n1,x\n1,y\n", "{type = dropDuplicates}", [("1", "x"), ("1", "y")]),
    "dropDuplicates by key": (
        "a,b\n1,x\n1,y\n",
        "{type = dropDuplicates, primaryKey = [a]}, {type = dropcolumns, columnsToDrop = [b]}",
        [("1",)],
    ),
    "cleannulls": ("a,b\n1,\n,2\n3,4\n", "{type = cleannulls}", [("3", "4")]),
    "cleannulls by key": ("a,b\n1,\n,2\n", "{type = cleannulls, primaryKey = [a]}", [("1", None)]),
}  # fmt: skip


@pytest.mark.parametrize(("given", "steps", "expected"), STEPS.values(), ids=STEPS.keys())
def test_a_step(run, given, steps, expected):
    run(kirby(given, steps))
    assert unordered(rows_in()) == unordered(expected)


def test_the_current_date_is_a_timestamp_and_nothing_else_is_added(run):
    run(kirby("a\n1\n", "{type = setCurrentDate, field = at}"))
    assert types_in() == {"a": "string", "at": "timestamp"}


def test_preserveorder(run):
    stated = schema(field("c", "string"), field("a", "string"))
    run(kirby("a,b,c\n1,2,3\n", "{type = preserveorder}", f"{OUTPUT}, {stated}"))
    assert rows_in() == [("3", "1")]


def _joins(kind):
    cities, lands = csv_input("id,city,land\n1, Rio ,7\n", "cities.csv"), csv_input("code,name\n7,BR\n", "lands.csv")
    return (
        f"""{{input {{{cities}}}, alias = city, joinType = {kind}, joinColumns = [{{self = id, other = id}}]
        transformations = [{{type = trim, field = city}}]}}""",
        f'{{input {{{lands}}}, alias = l, joinType = left, joinColumns = [{{self = "city.land", other = code}}]}}',
    )


def test_kirby_joins_with_aliases(run):
    select = '["self.*", "city.city", "name as land"]'
    join = f"{{type = join, joins = [{', '.join(_joins('left'))}], select = {select}}}"
    run(kirby("id,n\n1,a\n2,b\n", join + ", {type = dropcolumns, columnsToDrop = [n]}"))
    assert (list(types_in()), unordered(rows_in())) == (["id", "city", "land"], [("1", "Rio", "BR"), ("2", None, None)])


@pytest.mark.parametrize(("kind", "expected"), [("inner", [("1", "a", "Rio", "7")]), ("leftanti", [("2", "b")])])
def test_a_kirby_join_without_select(run, kind, expected):
    run(kirby("id,n\n1,a\n2,b\n", f"{{type = join, joins = [{_joins(kind)[0]}]}}"))
    assert rows_in() == expected


THREE = {"a": "k,x\n1,a1\n2,a2\n", "b": "k,y\n1,b1\n3,b3\n", "c": "j,z\n1,c1\n2,c2\n"}
KEYS = "joinColumns = [{c = [j]}, {a = [k]}, {b = [k]}]"
SHIFU = {
    "an inner join of three": (
        f"{{type = join, joinType = inner, inputs = [a, b, c], {KEYS}, output = r}}",
        "r",
        [("1", "a1", "b1", "1", "c1")],
    ),
    "a join that replaces its last input": (
        f"{{type = join, joinType = left, inputs = [a, b, c], {KEYS}, output = c}}",
        "c",
        [("1", "a1", "b1", "1", "c1"), ("2", "a2", None, "2", "c2")],
    ),
    "a full join merges a shared key": (
        "{type = join, joinType = outer, inputs = [a, b], joinColumns = [{a = [k], b = [k]}], output = r}",
        "r",
        [("1", "a1", "b1"), ("2", "a2", None), ("3", None, "b3")],
    ),
    "kirby-join leaves a named side as it was": (
        """{type = kirby-join, inputs = [a], select = ["self.k", "o.y"], joins = [{input = b, alias = o
        joinType = inner, joinColumns = [{self = k, other = k}]
        transformations = [{type = literal, field = y, default = new}]}]}
        {type = union, inputs = [a, b], output = r}""",
        "r",
        [("1", "b1"), ("1", "new"), ("3", "b3")],
    ),
    "a step with an output leaves its input as it was": (
        """{type = pipeline, inputs = [a], output = d, pipeline = [{type = sqlFilter, filter = "k = '1'"}]}
        {type = literal, field = x, default = d}, {type = union, inputs = [a, d, d], output = r}""",
        "r",
        [("1", "a1"), ("1", "d"), ("1", "d"), ("2", "a2")],
    ),
}


@pytest.mark.parametrize(("steps", "result", "expected"), SHIFU.values(), ids=SHIFU.keys())
def test_shifu_steps(run, steps, result, expected):
    run(shifu(THREE, steps, result))
    assert unordered(rows_in()) == expected
