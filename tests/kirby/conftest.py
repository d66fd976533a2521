import pytest

from tests.kirby.jobs import in_syntax
from tests.pipelines import succeed


@pytest.fixture(params=["conf", "yaml"])
def run(request, levada):
    """Runs a document as it is, and after rewriting."""
    return lambda path, **params: succeed(levada, in_syntax(path, request.param, params), params=params)
