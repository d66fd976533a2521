"""Seeded, well-typed nested expressions over the shared columns.

Compare them with Spark: `uv run --extra spark python -m tests.fidelity.random_expressions --seed N --count N`.
"""

import argparse
import random
import re
import sys

from tests.fidelity.case_files import parse_cases
from tests.fidelity.survey import remembered_answer, survey

MAX_DEPTH = 4
MAX_COLUMNS = 3
ZONES = ("America/New_York", "America/Sao_Paulo", "Asia/Kolkata")

# A kind is a family of types, or a range of values that suits a parameter: `count` is a small int.
COLUMNS = {
    "int": "i i2 n n2 ti si",
    "count": "n n2",
    "long": "l",
    "decimal": "m m2 big",
    "double": "d d2 f",
    "text": "s s2 num",
    "digits": "num",
    "bool": "b b2",
    "date": "dt dt2",
    "time": "ts ts2 ntz",
}
CONSTANTS = {
    "int": "0; 1; 2; -3; 10; 100; CAST(NULL AS int)",
    "count": "0; 1; 2; 3; -1; 5",
    "places": "0; 1; 2; -1",
    "long": "1L; -5L; 4000000000",
    "decimal": "0.5; 1.25; -2.50; 100.0; 0.001",
    "double": "1.5D; -0.25D; 1e3",
    "text": "''; ' '; 'a'; 'o'; ','; 'Hello'; 'é'; 'l W'; CAST(NULL AS string)",
    "digits": "'1'; '25'; ' -3 '; '2.5'",
    "bool": "true; false",
    "date": "DATE '2024-02-29'; DATE '1999-12-31'",
    "time": "TIMESTAMP '2024-03-10 02:30:00'; TIMESTAMP '2001-09-09 01:46:40.25'",
    "date_text": "'2024-02-29'; '2025-01-31 10:20:30'",
    "ints": "array(1, 2, 3); array(2, NULL, 2)",
    "texts": "array('a', 'b'); array('o', NULL, '')",
    "like": "'%o%'; 'a%'; '_'; '%d'",
    "regex": r"'[aeiou]'; '\\s+'; '^.'; '\\d+'; ','",
    "pattern": "'yyyy-MM-dd'; 'dd/MM/yyyy HH:mm'; 'yyyyMM'; 'EEE, d MMM'; 'HH:mm:ss.SSS'",
    "unit": "'year'; 'month'; 'week'; 'quarter'",
    "clock_unit": "'day'; 'hour'; 'minute'; 'month'",
    "zone": "'UTC'; 'America/Sao_Paulo'; 'Asia/Tokyo'",
    "span": "INTERVAL 1 DAY; INTERVAL 2 HOURS; INTERVAL 1 MONTH; INTERVAL -90 MINUTES",
}
# What may stand for a kind, by a widening or an implicit cast. Repeats are weights.
ALTERNATIVES = {
    "exact": "int int long decimal decimal",
    "number": "int int long decimal decimal double double",
    "numeric": "number number number number digits",
    "whole": "int int long",
    "string": "text text text text text text int decimal date",
    "day": "date date date time date_text",
    "moment": "time time time date date_text",
    "any": "number number text text bool date time",
}
# Within one signature, each `{same}` is of the kind of the result.
CHOICES = """if({bool}, {same}, {same}); CASE WHEN {bool} THEN {same} END; coalesce({same}, {same}); nvl({same}, {same})
    CASE WHEN {bool} THEN {same} WHEN {bool} THEN {same} ELSE {same} END; nullif({same}, {same})
    nvl2({any}, {same}, {same}); greatest({same}, {same}); least({same}, {same})"""
SIGNATURES = {
    "int": """({int} + {int}); ({int} - {int}); ({int} * {int}); ({int} % {int}); pmod({int}, {int}); abs({int})
        (- {int}); ({int} & {int}); ({int} | {int}); try_add({int}, {int}); round({int}, {places}); {count}
        CAST({numeric} AS int); TRY_CAST({text} AS int); TRY_CAST({number} AS smallint); CAST({bool} AS int)
        ascii({string}); year({day}); dayofyear({day}); weekofyear({day}); datediff({day}, {day}); minute({moment})
        element_at({ints}, {count}); try_element_at({ints}, {count}); get({ints}, {count}); array_max({ints})
        aggregate({ints}, 0, (total, x) -> total + x); hash({text}, {int}); levenshtein({string}, {string})""",
    "count": """length({string}); instr({string}, {string}); locate({string}, {string}); size({ints}); size({texts})
        month({day}); day({day}); quarter({day}); dayofweek({day}); hour({moment}); ({count} - {count})""",
    "long": """({long} + {whole}); ({whole} - {long}); ({long} * {int}); ({exact} div {exact}); ({digits} + {int})
        CAST({numeric} AS bigint); floor({double}); ceil({int}); unix_timestamp({time}); try_multiply({long}, {whole})
        array_position({texts}, {text}); crc32({text}); xxhash64({text})""",
    "decimal": """({decimal} + {exact}); ({exact} - {decimal}); ({decimal} * {exact}); ({decimal} / {exact})
        ({exact} / {decimal}); ({decimal} % {exact}); try_divide({decimal}, {exact}); abs({decimal}); (- {decimal})
        round({decimal}, {places}); bround({decimal}, {places}); ceil({decimal}); floor({decimal})
        CAST({numeric} AS decimal(12,2)); TRY_CAST({numeric} AS decimal(6,3)); coalesce({decimal}, {whole})""",
    "double": """({double} + {numeric}); ({number} - {double}); ({double} * {numeric}); ({whole} / {whole})
        ({numeric} / {double}); try_divide({whole}, {double}); CAST({numeric} AS double); TRY_CAST({text} AS double)
        round({double}, {places}); abs({double}); sqrt({numeric}); sign({numeric}); pow({count}, 2)
        nanvl({double}, {number}); coalesce({double}, {number}); months_between({moment}, {moment})""",
    "text": """upper({string}); lower({string}); initcap({string}); trim({string}); ltrim({string}); rtrim({string})
        reverse({text}); ({string} || {string}); concat({string}, {any}); concat_ws({text}, {string}, {string})
        substring({string}, {count}); substring({string}, {count}, {count}); left({string}, {count})
        right({string}, {count}); lpad({string}, {count}, {text}); rpad({string}, {count}, {text})
        repeat({text}, {places}); replace({string}, {text}, {text}); translate({string}, {text}, {text})
        regexp_replace({string}, {regex}, '-'); regexp_extract({string}, {regex}, 0); md5({text}); sha2({text}, 256)
        split_part({string}, {text}, {count}); substring_index({string}, {text}, {count}); base64({text})
        CAST({any} AS string); CAST({any} AS string); date_format({moment}, {pattern}); hex({whole})
        format_number({exact}, 2); array_join({texts}, {text}); try_element_at({texts}, {count})
        to_json(named_struct('k', {text}, 'v', {exact}))""",
    "digits": "CAST({int} AS string); CAST({decimal} AS string); trim({digits})",
    "bool": """({number} = {numeric}); ({numeric} < {number}); ({number} >= {number}); ({number} <=> {number})
        ({text} = {text}); ({text} <> {text}); ({text} > {text}); ({date} <= {day}); ({time} > {moment})
        ({bool} AND {bool}); ({bool} OR {bool}); (NOT {bool}); ({any} IS NULL); ({any} IS NOT NULL)
        ({number} BETWEEN {number} AND {number}); ({exact} IN ({exact}, {int})); ({text} NOT IN ({text}, {text}))
        ({string} LIKE {like}); ({string} RLIKE {regex}); contains({text}, {text}); startswith({text}, {text})
        endswith({text}, {text}); isnan({double}); CAST({number} AS boolean); array_contains({texts}, {text})
        exists({ints}, x -> x > {count})""",
    "date": """date_add({day}, {count}); date_sub({day}, {count}); add_months({day}, {count}); last_day({day})
        ({date} + {count}); trunc({day}, {unit}); next_day({day}, 'Mon'); to_date({moment}); CAST({moment} AS date)
        make_date(2024, {count}, {count}); TRY_CAST({text} AS date)
        to_date(date_format({day}, 'dd/MM/yyyy'), 'dd/MM/yyyy')""",
    "time": """({time} + {span}); ({time} - {span}); date_trunc({clock_unit}, {moment}); CAST({day} AS timestamp)
        to_timestamp(CAST({moment} AS string)); from_utc_timestamp({moment}, {zone}); timestamp_seconds({int})
        to_utc_timestamp({moment}, {zone}); timestampadd(HOUR, {count}, {time})""",
    "ints": """array({count}, {count}); sequence(1, {count}); transform({texts}, x -> length(x)); sort_array({ints})
        filter({ints}, x -> x > {count}); array_distinct({ints}); concat({ints}, {ints}); slice({ints}, 1, 2)
        array_union({ints}, {ints})""",
    "texts": """split({string}, {regex}); array({text}, {text}); transform({ints}, x -> concat(x, {text}))
        array_sort({texts}); array_remove({texts}, {text}); array_compact({texts}); array_except({texts}, {texts})""",
}
RESULTS = "int long decimal decimal double text text text bool bool date time ints texts"


def _entries(table):
    return re.split(r"; |\n\s*", table)


def _expression(generator, kind, depth, used, is_root=False):
    while kind in ALTERNATIVES:
        kind = generator.choice(ALTERNATIVES[kind].split())
    if kind in SIGNATURES and depth and (is_root or generator.random() < 0.6):
        template = generator.choice(_entries(CHOICES if generator.random() < 0.15 else SIGNATURES[kind]))
        template = template.replace("{same}", f"{{{kind}}}")
        return re.sub(r"\{(\w+)\}", lambda hole: _expression(generator, hole[1], depth - 1, used), template)
    columns = [name for name in COLUMNS.get(kind, "").split() if name in used or len(used) < MAX_COLUMNS]
    if columns and generator.random() < 0.7:
        used.add(name := generator.choice(columns))
        return name
    return generator.choice(_entries(CONSTANTS[kind]))


def random_cases(seed, count):
    generator = random.Random(seed)
    lines = []
    for _ in range(count):
        lines.append(":reset")
        if generator.random() < 0.15:
            lines.append(":set spark.sql.ansi.enabled=false")
        if generator.random() < 0.15:
            lines.append(f":set spark.sql.session.timeZone={generator.choice(ZONES)}")
        kind, depth = generator.choice(RESULTS.split()), generator.randint(2, MAX_DEPTH)
        lines.append(_expression(generator, kind, depth, set(), is_root=True))
    return parse_cases("\n".join(lines))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Compare seeded random expressions with Spark.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=1000)
    options = parser.parse_args()
    outcome = survey(random_cases(options.seed, options.count), remembered_answer)
    print(outcome)
    sys.exit(bool(outcome.differing))
