"""Every case on the embedded engine, against Spark's recorded answer."""

import functools

import pytest

from tests.fidelity import embedded
from tests.fidelity.case_files import families, read_family
from tests.fidelity.compare import differences
from tests.fidelity.record import recorded

_recorded = functools.cache(recorded)
CASES = [pytest.param(name, case, id=f"{name}: {case.key}") for name in families() for case in read_family(name)]


@pytest.fixture
def _in_an_empty_folder():
    """These tests write no file, and thousands of folders are slow to make."""


@pytest.mark.parametrize(("family", "case"), CASES)
def test_the_embedded_engine_agrees_with_spark(family, case):
    ours = embedded.answer(case)
    assert ("refused" in ours) == case.refused, ours
    if not case.refused:
        assert differences(case, ours, _recorded(family)[case.key]) == []
