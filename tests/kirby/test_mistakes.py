import pytest

from tests.kirby.jobs import OUTPUT, csv_input, field, kirby, schema, shifu
from tests.pipelines import error_of, succeed, write

STEPS = {
    "a type": ("{type = formater}", 'job.conf:5:9: step 1: there is no type "formater"', 'mean "formatter"'),
    "a key": ("{type = trim, feild = a}", 'job.conf:5:15: step 1 (trim): unknown key "feild"', 'mean "field"'),
    "a choice": ("{type = trim, field = a, trimType = lef}", "job.conf:5:37: step 1 (trim)", 'mean "left"'),
    "a column": ("{type = cache}\n{type = trim, field = amout}", "job.conf:6:23: step 2 (trim)", 'mean "amount"'),
    "a selected column": ("{type = selectcolumns, columnsToSelect = [a, amout]}", "job.conf:5:46", 'mean "amount"'),
    "a nested key": ("{type = filter, filters = [{field = a, op = eq, value = 1, valeu = 2}]}", "5:60", '"valeu"'),
    "a flag": ("{type = trim, field = a, regex = maybe}", "5:34", "true or false"),
    "a pattern": ('{type = trim, field = "(", regex = true}', "5:23", "not a regular expression"),
    "a cast": ("{type = formatter, field = a, typeToCast = strng}", "5:44", "strng"),
    "no object": ("trim", "job.conf:5:1: step 1", "an object"),
    "both kinds of field": ("{type = initnulls, field = a, fields = [a], default = 1}", "5:1", "not both"),
    "no schema": ("{type = preserveorder}", "step 1 (preserveorder)", "schema.path"),
    "inside a pipe": (
        "{type = pipe, pipeline = [{type = trim}]}",
        "step 1 (pipe), step 1 (trim)",
        '"field" is missing',
    ),
}


@pytest.mark.parametrize(("steps", "place", "message"), STEPS.values(), ids=STEPS.keys())
def test_a_mistake_in_a_step(levada, steps, place, message):
    result = levada.check(kirby("a,amount\n1,2\n", steps))
    assert len(result.problems) == 1 and place in result.error and message in result.error, result.error


def test_all_mistakes_come_together(levada):
    steps = "{type = trim, field = b}\n{type = literal, field = c, default = ${NOT_SET}}\n{type = tirm}"
    problems = levada.check(kirby("a\n1\n", steps, OUTPUT + ", partiton = [a]")).problems
    assert [(each.location.line, each.location.part) for each in problems] == [
        (3, "output"),
        (5, "step 1 (trim)"),
        (6, "step 2 (literal)"),
        (7, "step 3"),
    ]


ENDS = {
    "one of Kirby's options": ("castMod = permissive", OUTPUT, 'mean "castMode"'),
    "one of the format's options": ("delimeter = x", OUTPUT, 'unknown key "delimeter"'),
    "a path for a table": ("", "type = table, path = out", 'takes "table", not "path"'),
    "a table outside the folder": ("", 'type = table, table = "../x"', "not a table name"),
    "reprocess of no partition": (
        "",
        'type = parquet, path = out, mode = append, partition = [a], reprocess = true, reprocessPartition = ["b=1"]',
        "Write it as a=VALUE",
    ),
    "partitions without reprocess": ("", f'{OUTPUT}, reprocessPartition = ["a=1"]', 'needs "reprocess = true"'),
    "a setting of compact": ("", f"{OUTPUT}, compactConfig.reprot = true", 'mean "report"'),
    "a missing schema": ("", f"{OUTPUT}, schema.path = none.schema", "job.conf:3:86: output: there is no file"),
}


@pytest.mark.parametrize(("options", "output", "message"), ENDS.values(), ids=ENDS.keys())
def test_a_mistake_in_the_input_or_output(levada, options, output, message):
    path = kirby(csv_input("a,b\n1,2\n", options=options), "", output)
    assert message in error_of(levada, path, params={"LEVADA_TABLES": "tables"})


def test_a_mistake_in_a_schema_file_is_located_there(levada):
    error = error_of(levada, kirby("a\n1\n", "", f"{OUTPUT}, {schema(field('a', 'string', 'ALFANUMERIC(2)'))}"))
    assert error.startswith("t.schema:4:3") and 'mean "ALPHANUMERIC"' in error


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kirbi {}", 'mean "kirby"'),
        ("kirby = 1", "an object"),
        ("kirby {}", '"input" is missing'),
        ("kirby {}\nshifu {}", "either"),
        ("kirby {}\nextra = 1", 'job.conf:2:1: unknown key "extra"'),
    ],
)
def test_a_mistake_at_the_root(levada, text, message):
    assert message in error_of(levada, write("job.conf", text))


JOIN = "type = join, joinType = inner, inputs = [users, people], output = r"
SHIFU = {
    "other names": ("{type = union, inputs = [users, people], output = r}", 'column 2 is n string in "users", but m'),
    "other types": (
        "{type = formatter, inputs = [users], output = u, field = id, typeToCast = int}\n"
        "{type = union, inputs = [u, users], output = r}",
        'column 1 is id int in "u", but id string in "users"',
    ),
    "an unknown data set": ("{type = unpersist, inputs = [user], output = r}", 'mean "users"'),
    "one input": ("{type = union, inputs = [users], output = r}", "at least two"),
    "which input": ("{type = trim, field = id, output = r}", '"inputs" is missing'),
    "no keys for an input": (f"{{{JOIN}, joinColumns = [{{users = [id]}}]}}", 'such as "people"'),
    "unequal keys": (f"{{{JOIN}, joinColumns = [{{users = [id]}}, {{people = [id, m]}}]}}", "has 2 join column(s)"),
    "Kirby's join": ("{type = join, joins = [], output = r}", '"kirby-join"'),
    "an output that nothing makes": ("", 'output 1 (r): there is no data set "r"'),
}


@pytest.mark.parametrize(("steps", "message"), SHIFU.values(), ids=SHIFU.keys())
def test_a_mistake_in_shifu(levada, steps, message):
    result = levada.check(shifu({"users": "id,n\n1,a\n", "people": "id,m\n1,b\n"}, steps, "r"))
    assert len(result.problems) == 1 and message in result.error, result.error


def test_a_pattern_that_matches_nothing_is_a_warning(levada):
    result = succeed(levada, kirby("a\n1\n", '{type = trim, field = "b.*", regex = true}'))
    assert 'matches "b.*"' in result.warnings[0]
