from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from levada.cli.sample import write_sample

pytestmark = pytest.mark.browser


def test_a_change_on_disk_is_followed_or_compared(page, studio):
    (file := Path("notes.sql")).write_bytes(b"one\r\n")
    page.goto(studio.url("file", path="notes.sql"))
    editor = page.get_by_role("textbox", name="notes.sql")
    editor.get_by_text("one").wait_for()
    file.write_bytes(b"two\r\n")
    editor.get_by_text("two").wait_for()

    editor.press("Control+End")
    page.keyboard.type("mine")
    file.write_bytes(b"theirs\r\n")
    page.keyboard.press("Control+s")
    page.get_by_role("dialog").get_by_text("theirs").wait_for()
    assert file.read_bytes() == b"theirs\r\n"
    page.get_by_role("button", name="Save mine over it").click()
    expect(page.get_by_role("button", name="Save", exact=True)).to_be_disabled()
    assert file.read_bytes() == b"two\r\nmine"

    editor.press("x")
    with page.expect_event("dialog") as warning:
        page.close(run_before_unload=True)
    assert warning.value.type == "beforeunload"
    # Chromium can crash when a page is closed under an open dialog.
    warning.value.dismiss()


def test_a_run_by_keyboard_shows_failing_rows_and_code(page, studio):
    write_sample(".")
    Path("data/orders.csv").write_text("id,customer,country,status,quantity,unit_price\n1,<b>Ana</b>,PT,new,0,2\n")
    page.goto(studio.url())
    page.get_by_role("heading", name="Recently changed").wait_for()
    page.keyboard.press("Control+k")
    page.keyboard.type("pipe\n")
    page.get_by_role("tab", name="Runs").click()
    page.get_by_role("textbox", name="status").fill("new")
    page.keyboard.press("Control+Enter")
    page.get_by_role("heading", name="Finished with warnings").wait_for()
    expect(page.get_by_role("region", name="Rules").get_by_role("gridcell", name="<b>Ana</b>")).to_be_visible()
    page.get_by_role("tab", name="Code").click()
    expect(page.get_by_role("textbox", name="PySpark")).to_contain_text("import", timeout=20_000)
    page.get_by_role("tab", name="SQL").click()
    expect(page.get_by_role("textbox", name="SQL")).to_contain_text("SELECT", timeout=20_000)


def test_a_new_workflow_is_drawn_and_run(page, studio):
    page.goto(studio.url())
    page.get_by_role("button", name="New workflow").click()
    page.keyboard.type("flows/nightly\n")
    page.locator(".graph-node", has_text="start").wait_for()
    page.get_by_role("button", name="Run", exact=True).click()
    page.locator(".graph-node.tone-ok").wait_for()
    assert Path("flows/nightly.yaml").read_text().startswith("name: nightly\n")


def test_the_grid_draws_only_what_is_seen_of_a_million_rows(page, studio):
    def answer(route):
        asked = {key: values[0] for key, values in parse_qs(urlsplit(route.request.url).query).items()}
        start = int(asked.get("offset", 0))
        rows = [[f"row {at + 1}", None, ""] + ["x"] * 97 for at in range(start, start + int(asked["limit"]))]
        route.fulfill(json={"columns": [[f"c{at}", "string"] for at in range(100)], "rows": rows, "count": 10**6})

    page.route("**/api/data/look?*", answer)
    page.goto(studio.url("data", path="big.csv"))
    page.get_by_role("gridcell", name="row 1", exact=True).click()
    page.keyboard.press("End")
    last = page.get_by_role("row").last.get_by_role("gridcell")
    expect(last.first).to_have_text("row 1000000")
    expect(last.first).to_be_in_viewport(ratio=0.9)
    assert last.all_inner_texts()[1:3] == ["null", ""]
    assert page.get_by_role("gridcell").count() < 800
