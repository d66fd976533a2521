from __future__ import annotations

import json
import random
import tracemalloc

import pytest

from levada.migrate.model import Job, Unreadable
from levada.migrate.readers import find_exports, limits, read_export, splitting
from tests.migrate.exports import Design, dsx, xml
from tests.migrate.readers.containers import archive, flow, isx_member, node, save
from tests.migrate.readers.test_classic import orders
from tests.migrate.readers.test_cloud import nightly, totals

SEEDS = pytest.mark.parametrize("seeds", [range(60), pytest.param(range(60, 300), marks=pytest.mark.slow)])


def outline(path) -> list[object]:
    """For each job, how many stages and links it has."""
    return [
        (len(each.stages), sum(len(stage.outputs) for stage in each.stages)) if isinstance(each, Job) else each
        for each in read_export(path)
    ]


def mutated(text: str, chance: random.Random) -> str:
    lines = text.splitlines(keepends=True)
    at, place = chance.randrange(len(lines)), chance.randrange(len(text))
    return chance.choice(
        [
            "".join(lines[:at] + lines[at + 1 :]),
            "".join(lines[:at] + lines[at + chance.randrange(2, 30) :]),
            "".join(lines[: at + 1] + lines[at:]),
            text[:place] + chance.choice('"<>|\\\0\n{x9') + text[place + 1 :],
        ]
    )


@pytest.mark.parametrize(("saved", "start"), [(dsx, "BEGIN DSJOB\n   Id"), (xml, "<Job ")])
@SEEDS
def test_a_damaged_job_is_whole_or_refused_and_its_neighbours_are_read(tmp_path, saved, start, seeds):
    head, first, middle, last = saved(orders("A"), orders("B"), orders("C")).split(start)
    for seed in seeds:
        text = head + start + first + mutated(start + middle, random.Random(seed)) + start + last
        before, *damaged, after = outline(save(tmp_path / "a", text))
        assert before == after == (5, 4), seed
        assert damaged, seed
        assert all(each == (5, 4) or "line" in each.reason for each in damaged), seed


@pytest.mark.parametrize(
    ("text", "whole"), [(isx_member(orders()), (5, 4)), (json.dumps(totals(), indent=1), (3, 2))], ids=["isx", "json"]
)
@SEEDS
def test_a_damaged_member_is_whole_or_refused(tmp_path, text, whole, seeds):
    for seed in seeds:
        (read,) = outline(save(tmp_path / "a", mutated(text, random.Random(seed))))
        assert read == whole or isinstance(read, Unreadable), seed


@pytest.mark.parametrize("build", [totals, nightly])
@SEEDS
def test_json_values_of_the_wrong_type(tmp_path, build, seeds):
    for seed in seeds:
        chance, document = random.Random(seed), build()
        holders = [document]
        for holder in holders:
            values = holder.values() if isinstance(holder, dict) else holder
            holders += [each for each in values if each and isinstance(each, dict | list)]
        holder = chance.choice(holders)
        key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        holder[key] = chance.choice([None, 1.5, "x", True, [1], [[{}]], {"a": []}])
        (read,) = read_export(save(tmp_path / "a", document))
        assert isinstance(read, Job | Unreadable), seed


@pytest.mark.parametrize("saved", [dsx, xml, isx_member])
def test_a_cut_off_export_is_refused(tmp_path, saved):
    text = saved(orders()).rstrip()
    for length in range(0, len(text), 37):
        assert any(isinstance(each, Unreadable) for each in read_export(save(tmp_path / "a", text[:length]))), length


def test_a_damaged_archive_is_whole_or_refused(tmp_path):
    content = archive(tmp_path / "a.isx", {"h/Orders.pjb": isx_member(orders())}).read_bytes()
    for at in [*range(60), *range(len(content) - 100, len(content))]:
        for damaged in (content[:at], content[:at] + b"\xf7" + content[at + 1 :]):
            (read,) = outline(save(tmp_path / "b.isx", damaged))
            assert read == (5, 4) or isinstance(read, Unreadable), at


def deep_tree() -> str:
    entry: object = "x"
    for _ in range(40):
        entry = ("x", {"key": entry})
    return dsx(Design("J").stage("S", "PxSort", key=[entry]))


ENTITY = '<!DOCTYPE DSExport [<!ENTITY e SYSTEM "private.txt">]>'
REFUSED = {
    "the file is empty": "",
    "not a DataStage export": "id,name\n1,a\n",
    "has a DOCTYPE": ENTITY + "<DSExport>&e;</DSExport>",
    "stage S: XMLProperties, the XML has a DOCTYPE": dsx(Design("J").stage("S", "X", XMLProperties=ENTITY + "<a/>")),
    "undefined entity": xml(Design("J").note("NOTE")).replace("NOTE", "&e;"),
    "nested deeper than the limit of 32": deep_tree(),
    "nested too deeply": '{"pipelines":' + "[" * 100_000,
    "used twice": flow(node("S", None, type="super_node", subflow_ref={"pipeline_id_ref": "main"})),
    "only compiled jobs": dsx() + "BEGIN DSEXECJOB\nEND DSEXECJOB\n",
    "belongs to no collection": dsx(orders()).replace('      Parameters "CParameters"\n', ""),
}


@pytest.mark.parametrize(("reason", "content"), REFUSED.items(), ids=REFUSED.keys())
def test_the_reason_is_given(tmp_path, reason, content):
    (read,) = read_export(save(tmp_path / "a", content))
    assert reason in read.reason


def test_limits_of_size(tmp_path, monkeypatch):
    monkeypatch.setattr(splitting, "MAX_JOB_BYTES", 20_000)
    large, small = read_export(save(tmp_path / "a", dsx(Design("Large").note("x" * 30_000), orders())))
    assert (large.name, "larger than the limit" in large.reason, small.name) == ("Large", True, "Orders")
    monkeypatch.setattr(limits, "MAX_JOB_BYTES", 20_000)
    (bomb,) = read_export(archive(tmp_path / "a.zip", {"a.dsx": " " * 5_000_000}))
    assert "200 times its size" in bomb.reason


def test_archives_within_archives(tmp_path):
    path = save(tmp_path / "0", dsx(orders()))
    for depth in range(1, 5):
        path = archive(tmp_path / str(depth), {"inner": path.read_bytes()})
    assert outline(tmp_path / "3") == [(5, 4)]
    assert "nested deeper" in outline(tmp_path / "4")[0].reason


@pytest.mark.parametrize("saved", [dsx, xml])
def test_jobs_may_straddle_the_pieces_that_are_read(tmp_path, monkeypatch, saved):
    path = save(tmp_path / "a", saved(orders("A"), orders("B")))
    for size in range(1, 60):
        monkeypatch.setattr(splitting, "MEGABYTE", size)
        monkeypatch.setattr(splitting, "_LONGEST_LANDMARK", 60 + size)
        assert outline(path) == [(5, 4)] * 2


def test_compiled_code_is_not_held(tmp_path):
    path = save(tmp_path / "a", dsx(orders()) + "BEGIN DSEXECJOB\n" + f"{'0F' * 250}\n" * 40_000 + "END DSEXECJOB\n")
    tracemalloc.start()
    try:
        assert outline(path) == [(5, 4)]
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 2
    finally:
        tracemalloc.stop()


def test_a_folder_is_searched_by_content(tmp_path):
    exports = {"a/no_extension": dsx(orders()), "b.txt": xml(orders()), "broken.dsx": "?", "c.json": totals()}
    clutter = {"rows.csv": "1,2", "rows.json": {"datastage": 1}, "page.xml": "<a/>", "._a.dsx": "?"}
    for name, content in (exports | clutter).items():
        save(tmp_path / name, content)
    archive(tmp_path / "book.xlsx", {"sheet.xml": "<a/>"})
    named = [tmp_path / "b.txt", tmp_path / "rows.csv", tmp_path / "gone"]
    assert sorted(find_exports([tmp_path, *named])) == sorted(
        str(tmp_path / name) for name in [*exports, "rows.csv", "gone"]
    )
    assert outline(tmp_path / "gone")[0].reason == "there is no such file"
