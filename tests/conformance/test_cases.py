import pytest

from tests.conformance.expected import NAMES, assert_outputs, assert_result, prepare


@pytest.mark.engines
@pytest.mark.parametrize("name", NAMES)
def test_a_case_gives_what_sparquet_gave(name, levada, tmp_path):
    params, expected = prepare(name, tmp_path)
    assert_result(levada.run("pipeline.json", params=params), expected)
    assert_outputs(tmp_path, expected)
