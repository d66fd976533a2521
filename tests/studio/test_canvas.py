import json
import shutil
from pathlib import Path

import duckdb
import pytest
import yaml

pytestmark = pytest.mark.browser
TUTORIAL = Path(__file__).parents[2] / "examples" / "tutorial"
MISSPELT = """\
# Confirmed orders
name: 'orders'
input: {format: csv, path: data/pedidos.csv}
transformations:
  - type: filter
    condition: "staus = 'CONFIRMADO'"   # as the shop spells it
  - {type: with_column, column: receita, expression: quantidade * preco_unitario}
output: {format: csv, path: out}
"""


@pytest.fixture
def expect(tmp_path):
    from playwright.sync_api import expect

    shutil.copytree(TUTORIAL / "data", tmp_path / "data")
    expect.set_options(timeout=20_000)
    return expect


def node(page, title):
    return page.locator(".react-flow__node", has_text=title)


def box(page, name):
    return page.locator(".inspector").get_by_label(name, exact=True)


def test_the_tutorial_is_built_on_an_empty_canvas_and_runs(page, studio, tmp_path, expect):
    (tmp_path / "p.yaml").write_text("name: pedidos_curados\n")
    page.goto(studio.url("file", path="p.yaml"))
    keys, status = page.keyboard, page.locator(".data-pane [role=status]").first

    def add(name, *typed):
        page.get_by_role("button", name=f"Add {name}").click()
        for each in typed:
            keys.press(each) if each in ("Tab", "Enter") else keys.insert_text(each)

    page.get_by_role("button", name="Add pedidos.csv source").drag_to(page.get_by_label("Canvas"))
    expect(status).to_contain_text("5 rows")
    add("Filter step", "status = 'CONFIRMADO'")
    expect(status).to_contain_text("4 rows")
    add("Cast step", "quantidade", "Tab", "int", "Tab", "preco_unitario", "Tab", "double", "Tab", "data_pedido", "Tab")
    keys.type("date")
    add("With column step", "receita")
    box(page, "Expression").fill("quantidade * preco_")
    keys.press("u")
    page.get_by_role("option", name="preco_unitario").click()
    add("Drop duplicates step", "id")
    for rule, names in (("Not null", ["id", "cliente"]), ("Unique", ["id"])):
        add(f"{rule} rule")
        for at, name in enumerate(names):
            box(page, f"Columns {at + 1}" if at else "Columns").fill(name)
    add("Row count rule", "1")
    box(page, "On failure").select_option("warn")
    add("Parquet output", "out/pedidos")
    box(page, "Mode").select_option("overwrite")
    box(page, "Partition by").fill("pais")
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_text("out/pedidos").locator("visible=true").first.wait_for()

    expected = json.loads((TUTORIAL / "pedidos.json").read_text())
    del expected["description"]
    assert yaml.safe_load((tmp_path / "p.yaml").read_text()) == expected
    written = duckdb.sql(f"SELECT id, round(receita, 2) FROM '{tmp_path}/out/pedidos/*/*.parquet' ORDER BY id")
    assert written.fetchall() == [(1, 76.5), (3, 30), (4, 69.3)]


def test_a_misspelt_column_is_mended_undone_traced_and_rewired(page, studio, tmp_path, expect):
    (path := tmp_path / "p.yaml").write_text(MISSPELT)
    page.goto(studio.url("file", path="p.yaml"))
    node(page, "Filter").get_by_role("img", name="staus").click()
    page.get_by_role("button", name="Use status").click()
    expect(page.locator(".data-pane")).to_contain_text("4 rows")
    page.keyboard.press("Control+z")
    expect(box(page, "Condition")).to_contain_text("staus")
    page.keyboard.press("Control+Shift+z")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_title("Unsaved changes")).to_be_hidden()
    assert path.read_text() == MISSPELT.replace("staus", "status")

    page.get_by_role("columnheader", name="quantidade").click()
    expect(node(page, "With column")).to_contain_text("quantidade, receita")

    node(page, "Filter").locator(".source").drag_to(node(page, "Write CSV"))
    page.get_by_role("tab", name="Text").click()
    expect(page.locator(".selected-part")).to_have_text("output: {format: csv, from: filter, path: out}")
    page.locator(".cm-line", has_text="with_column").click()
    expect(page.locator(".react-flow__node.selected")).to_contain_text("With column")
    node(page, "With column").click()
    page.keyboard.press("Delete")
    expect(page.get_by_label("Text of the pipeline")).not_to_contain_text("receita")


def test_a_wide_table_fills_as_it_is_scrolled_and_a_long_list_unfolds(page, studio, tmp_path, expect):
    names = [f"c{at}" for at in range(120)]
    (tmp_path / "wide.csv").write_text(",".join(names) + "\n" + ",".join(f"v{at}" for at in range(120)) + "\n")
    steps = [{"type": "select", "columns": names}]
    document = {"name": "p", "inputs": {"wide": {"format": "csv", "path": "wide.csv"}}, "transformations": steps}
    (tmp_path / "p.json").write_text(json.dumps(document))
    page.goto(studio.url("file", path="p.json"))
    node(page, "Select").click()
    expect(page.get_by_role("gridcell", name="v0", exact=True)).to_be_visible()
    page.get_by_role("grid").evaluate("grid => grid.scrollLeft = grid.scrollWidth")
    expect(page.locator("[role=gridcell][aria-colindex='120']")).to_have_text("v119")
    page.get_by_role("tab", name="Columns").click()
    expect(page.locator(".profile tbody tr").first).to_contain_text("v0")
    page.locator(".profile").evaluate("list => list.scrollTop = list.scrollHeight")
    expect(page.locator(".profile tbody tr").last).to_contain_text("v119")
    page.get_by_role("button", name="100 more").click()
    expect(box(page, "Columns 120")).to_have_text("c119")
