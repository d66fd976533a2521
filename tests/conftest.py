import os
import time

import pytest
from hypothesis import HealthCheck, settings

from levada import Levada

os.environ["TZ"] = "UTC"
time.tzset()
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def levada():
    instance = Levada(engine="embedded")
    yield instance
    instance.stop()
