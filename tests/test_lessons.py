import ast
import re
import tomllib
from pathlib import Path

import nbformat
import numpy as np
import pytest
from PIL import Image

from statecut.datasets.orl import orl_faces
from statecut.datasets.simulated_motion import settling_systems
from statecut.reports import METRICS_KEY
from statecut.reports.runner import run_notebooks

ROOT = Path(__file__).parent.parent
LESSONS = sorted((ROOT / "notebooks" / "lessons").glob("*.ipynb"))
# The optional packages cannot be found, as if they were not installed.
PLAIN_INSTALL = """
import sys
from importlib.machinery import PathFinder

class Without(PathFinder):
    @classmethod
    def find_spec(cls, name, *rest):
        return None if name in {hidden} else super().find_spec(name, *rest)

sys.meta_path[sys.meta_path.index(PathFinder)] = Without
%matplotlib inline
"""
# From here on, each answer reaches its check as a person would type it.
TYPED = """
import numpy as np
from statecut.explore import exercises

def check(number, answer, *rest, **options):
    if np.asarray(answer).dtype.kind == "f":
        size = np.abs(answer).max()
        answer = np.round(answer, {decimals} + (int(-np.log10(size)) if 0 < size < 1 else 0))
    exercises.check(number, np.asarray(answer).tolist(), *rest, **options)
"""


def optional_packages():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    names = {re.split(r"[^\w]", entry)[0] for extra in extras.values() for entry in extra}
    return sorted(names - {"statecut", "psutil"} | {"cv2"})  # ipykernel itself needs psutil


def tagged(notebook, tag):
    return [cell.source for cell in notebook.cells if tag in cell.metadata.get("tags", ())]


def solved(exercise, solution):
    """The exercise's cell, with the solution in place of its first statement."""
    (code,) = re.findall(r"```python\n(.*?)```", solution, re.DOTALL)
    stub, *rest = ast.parse(exercise).body
    assert ast.unparse(stub).endswith("...")
    return "\n".join([code, *map(ast.unparse, rest)])


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_runs_unsolved_and_its_solutions_are_right(path, tmp_path, plain_papermill):
    lesson = nbformat.read(path, as_version=4)
    pairs = list(zip(tagged(lesson, "exercise"), tagged(lesson, "solution"), strict=True))
    assert len(pairs) in (2, 3) and all(own.startswith("<details>") for _, own in pairs)
    plain_install = PLAIN_INSTALL.format(hidden=optional_packages())
    lesson.cells.insert(0, nbformat.v4.new_code_cell(plain_install))
    for typed in ("", TYPED.format(decimals=4), TYPED.format(decimals=2)):
        sources = [typed, *(solved(*pair) for pair in pairs)]
        lesson.cells += map(nbformat.v4.new_code_cell, sources)

    executed = plain_papermill(lesson, None, cwd=tmp_path)

    outputs = [output for cell in executed.cells for output in cell.get("outputs", ())]
    recorded = [output.get("metadata", {}).get(METRICS_KEY, {}) for output in outputs]
    verdicts = [verdict for metrics in recorded for verdict in metrics.values()]
    assert verdicts == ["not tried yet"] * len(pairs) + ["right"] * 3 * len(pairs)
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 4
    assert not [output.text for output in outputs if "Warning" in output.get("text", "")]


def test_the_start_page_renders_with_a_still_of_each_explorer(tmp_path):
    (report,) = run_notebooks("start", out=tmp_path)
    assert report.error is None
    page = report.page.read_text(encoding="utf-8")
    assert page.count("data:image/png") == 3 and "slider" not in page


def test_the_start_pages_hints_run_as_they_stand(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frames = settling_systems(300, random_state=0).sequence
    np.savetxt("tracks.csv", frames, delimiter=",", header="x,y", comments="")
    for person, shot in np.ndindex(2, 3):
        Path(f"people/{person}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(orl_faces()[person, shot]).save(f"people/{person}/{shot}.png")
    cells = nbformat.read(ROOT / "notebooks" / "start.ipynb", as_version=4).cells
    prose = "\n".join(cell.source for cell in cells)
    hints = re.findall(r"```python\n(.*?)```", prose, re.DOTALL)
    assert len(hints) == 2
    for hint in hints:
        exec(hint, {})
    assert all(f"lessons/{lesson.name}" in prose for lesson in LESSONS)
