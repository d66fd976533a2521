"""Every code block of the manual is taken from its page, and run or checked. `Block` says how."""

import os
import socket
import subprocess
import sys
from unittest import mock

import pytest

from tests.docs.pages import PAGES, ROOT, blocks
from tests.docs.reader import follow
from tests.spark_session import local_spark

EXTENDING = ROOT / "docs" / "extending.md"
WITH_BLOCKS = [each for each in PAGES if blocks(each) and each != EXTENDING]
WITH_SPARK = [each for each in WITH_BLOCKS if any("spark" in block.words for block in blocks(each))]


@pytest.fixture(autouse=True)
def _restoring_the_environment():
    with mock.patch.dict(os.environ, AWS_REGION="eu-west-1"):
        yield


@pytest.mark.parametrize("page", WITH_BLOCKS, ids=lambda each: each.name)
def test_the_examples_work(page, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda _, address: pytest.fail(f"an example connects to {address}"))
    follow(page)


@pytest.mark.spark
@pytest.mark.parametrize("page", WITH_SPARK, ids=lambda each: each.name)
def test_the_examples_for_spark_work(page):
    local_spark()
    follow(page, on_spark=True)


def test_the_extensions_work():
    """In a process of their own, since what they register stays."""
    command = [sys.executable, "-m", "tests.docs.reader", EXTENDING]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(ROOT)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_few_blocks_are_exempt():
    exempt = [f"{page.name}:{each.line}" for page in PAGES for each in blocks(page) if "exempt" in each.words]
    assert len(exempt) <= 5, exempt
