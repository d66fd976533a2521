import io
import zipfile
from pathlib import Path

import pytest

from levada.migrate import convert
from tests.migrate.agents.jobs import stage_job
from tests.migrate.exports import Design, dsx, parameter_set, routine, write
from tests.studio.client import Refused
from tests.studio.downloads import downloaded
from tests.studio.exports import orders_job

FOLDER = "converted/estate"
JOB = {"folder": FOLDER, "job": "LoadOrders"}


def drop(studio, *blocks):
    found = studio.send("migration/drop?path=estate.dsx", dsx(*blocks).encode())
    studio.post("migration/convert", folder=found["folder"])


def statuses(studio):
    return {each["name"]: each["status"] for each in studio.get("migration/estate", folder=FOLDER)["report"]["jobs"]}


def fill(studio, answer):
    opening = studio.get("migration/job", **JOB)["entry"]["gaps"][0]["opening"]
    return studio.post("migration/fill", **JOB, opening=opening, answer=answer)


def files_in(folder):
    return {str(each.relative_to(folder)): each.read_bytes() for each in folder.rglob("*") if each.is_file()}


def nightly():
    return Design("Nightly", "sequence").stage("Load", "CJobActivity", Jobname="LoadOrders")


def test_kept_designs_convert_as_the_export_does_and_hold_no_secret(studio, tmp_path):
    boxed = Design("Boxed", parameters={"Db": ("set", "")})
    inside = boxed.local_container("Box").stage("Copy", "PxCopy")
    inside.link("a", None, "Copy", "id int").link("b", "Copy", None, "id int")
    boxed.stage("Read", "OracleConnectorPX", Connection={"Server": "db", "Password": "hunter2"})
    boxed.stage("Peek", "PxPeek").link("a", "Read", "Box", "id int").link("b", "Box", "Peek", "id int")
    shared = [parameter_set("Db", {"Password": ("encrypted", "hunter2")}), routine("Mirror", ["T"], "Ans = UpCase(T)")]
    blocks = [orders_job(), boxed, nightly(), *shared]
    drop(studio, *blocks)
    assert not any(b"hunter2" in each for each in files_in(tmp_path).values())
    convert(write(Path("estate.dsx"), *blocks), "direct")
    direct = files_in(tmp_path / "direct")
    assert {name: each for name, each in files_in(tmp_path / FOLDER).items() if name in direct} == direct
    assert {each["folder"] for each in studio.get("migration/list")} == {FOLDER, "direct"}
    assert studio.get("migration/job", folder="direct", job="LoadOrders")["original"] is None


def test_a_large_estate_is_converted_in_another_process(studio, monkeypatch):
    monkeypatch.setattr("levada.studio.migration.converting.FEWEST_TO_SHARE", 2)
    Path("json.py").write_text("raise SystemExit('a project file stood in for a module')")
    drop(studio, orders_job(derivation="raw.name"), nightly())
    assert statuses(studio) == {"LoadOrders": "converted", "Nightly": "converted"}
    Path(FOLDER, "overrides.yaml").write_text("- {job: LoadOrders}")
    with pytest.raises(Refused, match=r"overrides\.yaml:1.*an entry names one expression"):
        studio.post("migration/convert", folder=FOLDER)


def test_each_converted_part_names_its_stage(studio):
    drop(studio, orders_job())
    shown = studio.get("migration/job", **JOB)
    assert [(each["name"], each["position"]) for each in shown["original"]["stages"]] == [
        ("Read", [48, 48]),
        ("Tidy", [72, 48]),
        ("Write", [96, 48]),
    ]
    assert shown["original"]["links"][1]["columns"][1]["derivation"] == "Mirror(raw.name)"
    assert list(dict.fromkeys(each["stage"] for each in shown["parts"])) == ["Read", "Tidy", "Write"]
    assert all(each["text"].count("type:") <= 1 for each in shown["parts"] if each["role"] == "step")


def test_an_answer_is_kept_only_if_it_passes(studio, tmp_path):
    weekly = Design("Weekly", "sequence").stage("Each", "CJobActivity", Jobname="Nightly")
    drop(studio, orders_job(), nightly(), weekly)
    before = files_in(tmp_path)
    with pytest.raises(Refused, match="nome"):
        fill(studio, "reverse(raw.nome)")
    assert files_in(tmp_path) == before
    assert statuses(studio) == {"LoadOrders": "partial", "Nightly": "partial", "Weekly": "partial"}
    fill(studio, "reverse(raw.name)")
    assert statuses(studio) == {"LoadOrders": "assisted", "Nightly": "converted", "Weekly": "converted"}
    assert studio.post("migration/verify", **JOB)["success"]
    drop(studio, orders_job("Other", "raw.name"))
    assert statuses(studio) == {"LoadOrders": "assisted", **dict.fromkeys(["Nightly", "Weekly", "Other"], "converted")}


@pytest.mark.parametrize(
    "answer", ["SELECT id, name FROM raw", "- {type: select, from: raw, columns: [id, name], into: out}"]
)
def test_a_stage_is_filled_with_a_query_or_steps(studio, answer):
    drop(studio, stage_job())
    named = {"folder": FOLDER, "job": "Names"}
    opening = studio.get("migration/job", **named)["entry"]["gaps"][0]["opening"]
    assert studio.post("migration/fill", **named, opening=opening, answer=answer)["status"] == "assisted"


def test_an_edited_file_survives_a_fill(studio, tmp_path):
    drop(studio, orders_job())
    document = tmp_path / FOLDER / "LoadOrders/pipeline.yaml"
    document.write_text(text := document.read_text() + "# mine\n")
    fill(studio, "reverse(raw.name)")
    assert (document.read_text(), studio.get("migration/job", **JOB)["edited"]) == (text, ["pipeline.yaml"])


def test_a_download_has_the_visible_files(studio):
    drop(studio, orders_job())
    names = zipfile.ZipFile(io.BytesIO(downloaded(studio, "migration/download", folder=FOLDER))).namelist()
    assert {"estate/report.json", "estate/LoadOrders/job.py"} <= {*names}
    assert not any("/." in each for each in names)


def test_what_is_no_export_leaves_nothing(studio, tmp_path):
    with pytest.raises(Refused, match=r"cannot convert notes\.txt"):
        studio.send("migration/drop?path=notes.txt", b"shopping list")
    assert list(tmp_path.iterdir()) == []


def test_a_folder_of_other_files_is_left_alone(studio, tmp_path):
    (tmp_path / FOLDER).mkdir(parents=True)
    (tmp_path / FOLDER / "index.html").write_text("mine")
    write(tmp_path / "estate.dsx", orders_job())
    assert studio.post("migration/add", path="estate.dsx")["folder"] == f"{FOLDER}-2"
    with pytest.raises(Refused, match="outside the project"):
        studio.post("migration/add", path="estate.dsx", folder="..")
