import codecs
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from levada.studio.texts import StoredText
from tests.studio.client import Refused

TEXT = "name: café\n# note\ninput: {}\n"
EDITED = "name: café\n# note\nnew: ü\ninput: {}\n"
SPELLINGS = {
    "plain": lambda text: text.encode(),
    "BOM and CRLF": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-16": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "Windows": lambda text: text.encode("cp1252"),
    "mixed breaks": lambda text: text.replace("note\n", "note\r\n").encode(),
}


def refusal(request, route, **fields):
    with pytest.raises(Refused) as caught:
        request(route, **fields)
    return caught.value.status, caught.value.body["error"]


def test_an_edit_keeps_the_spelling_of_the_file(studio):
    for name, spell in SPELLINGS.items():
        (file := Path(f"{name}.yaml")).write_bytes(spell(TEXT))
        file.chmod(0o640)
        opened = studio.get("files/read", path=file.name)
        assert opened["text"] == TEXT
        studio.post("files/save", path=file.name, text=EDITED, version=opened["version"])
        assert (file.read_bytes(), file.stat().st_mode & 0o777) == (spell(EDITED), 0o640)
    assert len(os.listdir()) == len(SPELLINGS)


@given(st.text("aé\r\n"), st.text("aé\n"))
def test_any_text_reads_back_as_it_was_saved(written, edit):
    stored = StoredText(written.encode())
    assert stored.edited(stored.text) == written.encode()
    assert StoredText(stored.edited(edit)).text == edit


def test_opening_and_saving_changes_no_document():
    root = Path(__file__).parents[2]
    found = [each for folder in ("tests", "examples") for each in (root / folder).rglob("*.*")]
    documents = [each for each in found if each.suffix in (".json", ".yaml", ".conf") and each.stat().st_size < 2**16]
    assert documents
    for document in documents:
        stored = StoredText(data := document.read_bytes())
        assert stored.edited(stored.text) == data


def test_nothing_that_changed_on_disk_is_overwritten(studio):
    (file := Path("p.yaml")).write_text("ours")
    version = studio.get("files/read", path="p.yaml")["version"]
    file.write_text("them")
    assert refusal(studio.post, "files/save", path="p.yaml", text="x", version=version)[0] == 409
    assert refusal(studio.post, "files/save", path="p.yaml", text="x") == (409, "p.yaml exists already")
    assert file.read_text() == "them"
    file.unlink()
    assert refusal(studio.post, "files/save", path="p.yaml", text="x", version=version)[0] == 409


def test_what_cannot_be_kept_is_refused(studio):
    Path("old.yaml").write_bytes(b"caf\xe9")
    Path("image.yaml").write_bytes(b"\x89PNG\0\0\x01")
    version = studio.get("files/read", path="old.yaml")["version"]
    assert (
        "cp1252, which has no 'ł'" in refusal(studio.post, "files/save", path="old.yaml", text="ł", version=version)[1]
    )
    assert refusal(studio.get, "files/read", path="image.yaml") == (422, "this is not a text file")
    assert "hidden" in refusal(studio.post, "files/save", path=".git/config", text="")[1]
    assert refusal(studio.post, "files/save", path=3)[0] == 400


def test_files_are_listed_by_kind(studio):
    files = {
        "a.yaml": ("name: a\ninput: [oops", "pipeline"),
        "b.json": ('{"name": "b", "tasks": []}', "workflow"),
        "broken.json": ('{"input": {', "pipeline"),
        "c.yml": ("tables: {}", "model"),
        "new.yaml": ("name: new\n", "pipeline"),
        "jobs/d.dsx": ("", "export"),
        "e.xml": ("<?xml?><DSExport>", "export"),
        "f.json": ('[{"input": 1}]', "data"),
        "g.csv.gz": ("", "data"),
        "stock/part-list.csv": ("", "data"),
        "stock/load.yaml": ("input: {}", "pipeline"),
        "caf\udce9.csv": ("", None),
        "job/gaps.md": ("", "text"),
        "job/mapping.json": ("{}", None),
        "steps.yaml": ("- type: filter", "text"),
        "out/x=1/part-0.parquet": ("", None),
        ".git/h.yaml": ("input: 1", None),
    }
    for name, (text, _) in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    listed = {each["path"]: each["kind"] for each in studio.get("files/list")["files"]}
    assert listed == {name: kind for name, (_, kind) in files.items() if kind} | {"out": "data"}


def test_data_files_do_not_crowd_out_the_documents(studio, monkeypatch):
    monkeypatch.setattr("levada.studio.listing.MOST_FILES", 2)
    monkeypatch.setattr("levada.studio.listing._FEWEST_IN_A_SET", 3)
    for name in ("a/1.csv", "a/2.csv.gz", "a/3.csv", "b/1.tsv", "b/2.orc", "b/3.json", "z/p.yaml"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("input: {}" if name == "z/p.yaml" else "")
    found = studio.get("files/list")
    listed = [(each["path"], each.get("format")) for each in found["files"]]
    assert (listed, found["is_cut_short"]) == ([("a", "csv"), ("b/1.tsv", "csv"), ("z/p.yaml", None)], True)


@pytest.mark.parametrize(("length", "count"), [(1, 1200), (10_000, 200)])
def test_a_quick_look_at_wide_rows_has_fewer(studio, length, count):
    Path("a.csv").write_text("note\n" + f"{'x' * length}\n" * (1200 if length == 1 else 201))
    look = studio.get("data/look", path="a.csv", limit=0)
    assert (look["count"], look["is_whole"]) == (count, length == 1)


def test_a_quick_look_pages_and_keeps_null_apart(studio):
    Path("a {b}.csv").write_text('id,note\n1,""\n2,\n3,x\n')
    look = studio.get("data/look", path="a {b}.csv", limit=2)
    assert (look["rows"], look["count"]) == ([["1", ""], ["2", None]], 3)
    assert studio.get("data/look", path="a {b}.csv", offset=2)["rows"] == [["3", "x"]]


def test_requests_need_the_token_and_our_own_origin(studio):
    for headers, status in [({"Authorization": ""}, 401), ({"Origin": "null"}, 403), ({"Host": "elsewhere"}, 403)]:
        assert refusal(studio.send, "files/list", **headers)[0] == status
