"""The local back end's folder, and how jobs are stored."""

import io
import itertools
import sys
from pathlib import Path

import pytest

from levada.errors import LevadaError
from levada.migrate.model import Job, Link, Stage
from levada.migrate.service import limits
from levada.migrate.service.local.stores import opened_folder
from levada.migrate.service.packing import packed, unpacked
from tests.service.estates import ONE_JOB


def test_the_folder_is_private_and_has_one_service():
    with opened_folder(Path("data")), pytest.raises(LevadaError, match="another service"), opened_folder(Path("data")):
        pass
    with opened_folder(Path("data")):
        assert Path("data").stat().st_mode & 0o777 == 0o700
    with pytest.raises(LevadaError, match="holds other files"), opened_folder(Path()):
        pass


def test_the_sweep_deletes_what_has_expired_and_nothing_else(local):
    conversion = local.start(ONE_JOB)
    local.drain()
    upload = local.call("POST", "/uploads", b'{"size": 1, "sha256": "%s"}' % (b"0" * 64)).json["id"]
    local.stores.blobs.put(f"exports/{upload}/export", io.BytesIO(b"x"))
    left = []
    for days in (0.5, 1, 6):
        local.skipped += days * limits.DAY
        local.local.sweep()
        left.append([each.split("/")[1] for each in local.blobs()])
    assert left == [[conversion, upload], [conversion], []]
    assert local.local.database.run("select * from tasks") == []


def test_a_job_longer_than_the_stack_is_packed():
    """Pickle alone would take more than four frames for each stage."""
    stages = [Stage(name=str(each), type="PxCopy") for each in range(sys.getrecursionlimit() // 4)]
    for source, target in itertools.pairwise(stages):
        source.outputs = target.inputs = [Link(name="rows", source=source, target=target)]
    again = unpacked(packed(Job(name="Long", kind="parallel", stages=stages)).read()).stages
    assert [each.name for each in again] == [each.name for each in stages]
    assert again[-2].outputs[0] is again[-1].inputs[0] and again[-1].inputs[0].source is again[-2]
