import pytest

from levada.engines.embedded.engine import EmbeddedEngine


@pytest.fixture
def statements(monkeypatch):
    seen, run = [], EmbeddedEngine._run
    monkeypatch.setattr(EmbeddedEngine, "_run", lambda self, text, *more: seen.append(text) or run(self, text, *more))
    return seen
