import base64
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from nbformat import v4
from PIL import Image

from statecut.core.tables import table_html
from statecut.reports.catalogue import Notebook, open_notebook, shipped_notebooks
from statecut.reports.markup import markdown_html
from statecut.reports.notebook import literal, output_folder
from statecut.reports.overview import index_page
from statecut.reports.page import report_page, with_links_to
from statecut.reports.planning import Run, Typed, plan_runs


def page_of(*outputs, before=()):
    cells = [*before, v4.new_code_cell("work()", outputs=list(outputs))]
    run = Run(Notebook("tool", "A tool", {}, ""), {}, "tool", ".")
    return report_page(v4.new_notebook(cells=cells), run, [])


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


def test_equations_become_mathml_and_nothing_is_fetched():
    prose = r"So $x_t$ and $$\begin{aligned} a &= \frac{1}{2} \\ b &< c \end{aligned}$$"
    page = page_of(v4.new_output("display_data", {"text/markdown": prose}))
    assert page.count("<math") == 2
    assert "<mfrac>" in page
    assert not re.search(r"https?:|<script|@import", page)


def test_a_link_to_a_notebook_leads_to_its_report_or_nowhere():
    prose = "[a](../lessons/one.ipynb#end), [b](two.ipynb), [c](https://example.org/one.ipynb)"
    page = with_links_to(page_of(before=[v4.new_markdown_cell(prose)]), {"one"})
    links = {a.string: a.get("href") for a in BeautifulSoup(page, "html.parser").main("a")}
    assert links == {"a": "one.html#end", "b": None, "c": "https://example.org/one.ipynb"}


def test_the_contents_lead_to_each_section_and_talk_of_sliders_is_left_out():
    cells = [v4.new_markdown_cell(text) for text in ("# Title\n## Same", "## Same\n## $x$")]
    cells.append(v4.new_markdown_cell("Move the slider.", metadata={"tags": ["interactive"]}))
    page = BeautifulSoup(page_of(before=cells), "html.parser")
    targets = [link["href"][1:] for link in page.nav("a")]
    assert targets == [heading["id"] for heading in page("h2")] and len(set(targets)) == 3
    assert [heading.string for heading in page("h1")] == ["Title"]
    assert "slider" not in page.text


@pytest.mark.parametrize("kind", ["gif", "png"])
def test_an_animation_still_moves_in_a_page_that_is_made_lighter(kind):
    rng, file = np.random.default_rng(0), io.BytesIO()
    first, *rest = map(Image.fromarray, rng.integers(0, 255, (3, 900, 900), dtype=np.uint8))
    first.save(file, kind, save_all=True, append_images=rest)
    data = {f"image/{kind}": base64.b64encode(file.getvalue()).decode()}
    page = page_of(v4.new_output("display_data", data, metadata={f"image/{kind}": {"alt": "Snow"}}))
    picture = BeautifulSoup(page, "html.parser").img
    assert len(page) > 3e6 and picture["alt"] == "Snow"
    assert Image.open(io.BytesIO(base64.b64decode(picture["src"].split(",")[1]))).n_frames == 3


def test_progress_bars_and_the_paths_in_warnings_are_dropped():
    errors = (
        "\rFitting:  50%|## | 1/2\r          \r"
        "/home/someone/lib/fit.py:12: UserWarning: Only 3 systems.\n  warnings.warn(message)\n"
    )
    page = page_of(v4.new_output("stream", name="stderr", text=errors))
    assert "Only 3 systems." in page
    assert not re.search("Fitting|someone|warnings.warn", page)


def test_a_widget_shows_its_still_or_nothing():
    widget = {"application/vnd.jupyter.widget-view+json": {}, "text/plain": "VBox(children=())"}
    still = {"image/png": png(np.zeros((2, 2), np.uint8))}
    page = page_of(*(v4.new_output("display_data", data) for data in (widget, widget | still)))
    assert page.count("<img") == 1
    assert "VBox" not in page


def test_a_heavy_page_is_made_lighter():
    photograph = png(np.random.default_rng(0).integers(100, 130, (600, 600, 3), dtype=np.uint8))
    assert 3 * len(photograph) > 3e6
    page = page_of(*[v4.new_output("display_data", {"image/png": photograph})] * 3)
    assert page.count("<img") == 3
    assert len(page) < 3e6


@settings(derandomize=True, deadline=None)
@given(st.text("ab1é$*_`<>&[]()|\\#!;/\"'", min_size=1))
def test_any_name_stays_text_in_prose_and_tables(name):
    prose = BeautifulSoup(markdown_html(f"In {literal(name)} and {literal(name)}"), "html.parser")
    assert [code.decode_contents(formatter=None) for code in prose("code")] == [name, name]
    table = BeautifulSoup(table_html(pd.DataFrame({name: [name]})), "html.parser")
    assert table.th.string == table.td.string == name


def test_someone_elses_index_page_is_left_alone(tmp_path):
    (tmp_path / "index.html").write_text("<h1>My site</h1>")
    assert index_page(tmp_path) is None


def test_outside_the_command_each_run_gets_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [output_folder("a"), output_folder("a")] == [Path("a"), Path("a-2")]


@pytest.mark.parametrize(
    ("default", "typed", "expected"),
    [
        ("1", "0.5", 0.5),
        ("'auto'", "3", 3),
        ("'auto'", "paper", "paper"),
        ("True", "false", False),
        ("True", "No", False),
        ("'auto'", "no", "no"),
        ("(1, 2)", "(8, 8)", [8, 8]),
        ("''", "1e3", "1e3"),
        ("''", "None", "None"),
        ("''", "['a', 'b']", ["a", "b"]),
        ("None", "__import__('os')", "__import__('os')"),
    ],
)
def test_a_typed_value_takes_the_type_that_its_parameter_suggests(
    make_notebook, tmp_path, default, typed, expected
):
    notebook = open_notebook(make_notebook(f"value = {default}"))
    (run,) = plan_runs(notebook, {"value": Typed(typed)}, {}, tmp_path)
    assert repr(run.parameters["value"]) == repr(expected)


@pytest.mark.parametrize("name", shipped_notebooks())
def test_shipped_notebooks_are_clean_and_their_equations_convert(name):
    notebook = v4.reads(open_notebook(name).text)
    assert notebook.metadata.kernelspec.name == "python3"
    for cell in notebook.cells:
        assert not cell.get("outputs")
        if cell.cell_type == "markdown":
            assert "unconverted" not in markdown_html(cell.source)
