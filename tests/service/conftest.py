import pytest

from tests.model_servers import ModelServer
from tests.service.backends import AwsBackend, LocalBackend, Moto
from tests.service.estates import helpful


@pytest.fixture(scope="session")
def moto():
    running = Moto()
    yield running
    running.server.shutdown()


@pytest.fixture
def aws(monkeypatch, moto):
    yield (backend := AwsBackend(monkeypatch, moto))
    backend.close()


@pytest.fixture
def local(monkeypatch):
    yield (backend := LocalBackend(monkeypatch))
    backend.close()


@pytest.fixture(params=["local", pytest.param("aws", marks=pytest.mark.slow)])
def service(request):
    """The default run reaches AWS's back end in the tests that name it, which go from upload to download too."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setattr("levada.models.bedrock.ATTEMPTS", 1)
    with ModelServer(helpful) as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", server.url)
        monkeypatch.setenv("AWS_REGION", "us-east-1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
