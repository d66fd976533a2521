"""What the wheel and the sdist hold."""

import tarfile
import zipfile
from email import message_from_bytes
from pathlib import PurePosixPath

import pytest

from tests.install.environments import ROOT

pytestmark = pytest.mark.install


def test_the_wheel_holds_every_file_of_the_package_and_no_other(wheel):
    source = ROOT / "src"
    files = [each.relative_to(source) for each in (source / "levada").rglob("[!.]*") if each.is_file()]
    with zipfile.ZipFile(wheel) as archive:
        held = {each for each in archive.namelist() if ".dist-info/" not in each}
    assert held == {each.as_posix() for each in files if "__pycache__" not in each.parts}


def test_the_metadata_names_the_licences_and_the_oldest_python(wheel):
    with zipfile.ZipFile(wheel) as archive:
        (name,) = [each for each in archive.namelist() if each.endswith("/METADATA")]
        metadata = message_from_bytes(archive.read(name))
    assert (metadata["Name"], metadata["License-Expression"]) == ("levada", "Apache-2.0")
    assert (metadata["Requires-Python"], metadata["Description-Content-Type"]) == (">=3.11", "text/markdown")
    licences = {PurePosixPath(each).name for each in metadata.get_all("License-File")}
    assert licences >= {"LICENSE", "THIRD-PARTY-LICENSES.md"}


def test_the_sdist_holds_the_manual_and_the_tests_but_nothing_that_a_run_leaves(dist):
    (path,) = dist.glob("*.tar.gz")
    with tarfile.open(path) as archive:
        held = [PurePosixPath(each).parts[1:] for each in archive.getnames()]
    assert {each[0] for each in held} >= {"src", "docs", "examples", "tests", "studio", "LICENSE", "CHANGELOG.md"}
    left_by_runs = {".venv", ".levada", ".work", "node_modules", "__pycache__", "out", "converted"}
    assert [each for each in held if left_by_runs & set(each)] == []
