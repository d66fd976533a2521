"""The embedded engine, the recordings and our lists of Spark's names, against a running Spark."""

import random

import pytest

from levada.sql.binding.missing_functions import is_spark_only
from levada.sql.registry import all_functions
from levada.sql.settings import ASSUMED
from tests.fidelity.case_files import families, read_family
from tests.fidelity.compare import differences
from tests.fidelity.help_examples import help_examples
from tests.fidelity.random_expressions import random_cases
from tests.fidelity.record import recorded
from tests.fidelity.survey import live_answer, survey
from tests.spark_session import local_spark

pytestmark = pytest.mark.spark

READ_AS_SYNTAX = {"<>", "||", "struct", "range"}


def test_the_help_examples_are_right_or_refused():
    outcome = survey([case for _, case in help_examples(local_spark())], live_answer, names=False)
    print(outcome.counts)
    assert outcome.differing == []
    assert outcome.agreeing >= 900


@pytest.mark.parametrize("family", families())
def test_spark_still_gives_the_recorded_answers(family):
    answers = recorded(family)
    for case in random.Random(family).sample([each for each in read_family(family) if not each.refused], 5):
        assert differences(case, answers[case.key], live_answer(case)) == [], case.text


def test_random_expressions_agree():
    outcome = survey(random_cases(seed=1, count=300), live_answer)
    assert outcome.refused + outcome.differing == []


def test_each_built_in_function_is_in_the_table_or_listed_as_sparks_alone():
    names = {row[0] for row in local_spark().sql("SHOW SYSTEM FUNCTIONS").collect()} - READ_AS_SYNTAX
    assert set(filter(is_spark_only, names)) == names - set(all_functions())


def test_the_assumed_settings_are_sparks_defaults():
    spark = local_spark().newSession()
    assert {key: spark.conf.get(key) for key in ASSUMED} == ASSUMED
