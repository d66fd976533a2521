import pytest

from levada.engines.embedded.database import Database


@pytest.fixture
def statements(monkeypatch):
    seen, run = [], Database.run
    monkeypatch.setattr(Database, "run", lambda self, text, *more: seen.append(text) or run(self, text, *more))
    return seen
