from levada.sql.functions import MODULE_OF
from levada.sql.registry import all_functions
from tests.fidelity.support_table import PAGE, case_counts, page


def test_every_function_has_a_recorded_case():
    assert sorted(set(all_functions()) - set(case_counts())) == []


def test_every_function_is_listed_under_the_module_that_defines_it():
    modules = {
        name: each.define.__module__.removeprefix("levada.sql.functions.") for name, each in all_functions().items()
    }
    assert modules == MODULE_OF


def test_the_page_is_up_to_date():
    assert PAGE.read_text(encoding="utf-8") == page(), "Run: uv run python -m tests.fidelity.support_table"
