import pytest

from tests.install.environments import ROOT, find_uv, succeed


@pytest.fixture(scope="session")
def uv():
    return find_uv()


@pytest.fixture(scope="session")
def dist(uv, tmp_path_factory):
    """uv builds the wheel from the sdist, so a file that the sdist lacks is missing from both."""
    folder = tmp_path_factory.mktemp("dist")
    succeed(uv, "build", "--out-dir", folder, ROOT)
    return folder


@pytest.fixture(scope="session")
def wheel(dist):
    (path,) = dist.glob("*.whl")
    return path
