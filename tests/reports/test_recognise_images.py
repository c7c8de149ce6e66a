from pathlib import Path

import numpy as np
import pandas as pd
from bs4 import BeautifulSoup
from PIL import Image

from statecut import load
from statecut.datasets.orl import orl_faces
from statecut.reports import contact_sheet
from statecut.reports.predictions import prediction_table
from statecut.reports.runner import run_notebooks

NAMES = [f"Department_of_Very_Long_Names_<{letter}>" for letter in "abc"]


def test_the_page_marks_every_mistake_and_gives_both_rates(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    faces = orl_faces()[1:]
    folders = {f"people/{name}": faces[k, :2] for k, name in enumerate(NAMES)}
    folders |= {f"new/{NAMES[0]}": [faces[0, 4], faces[1, 0]], "new/visitor": faces[8, :2]}
    for folder, images in (folders | {"others": faces[20:29, 0]}).items():
        Path(folder).mkdir(parents=True)
        for number, image in enumerate(images):
            Image.fromarray(image).save(f"{folder}/{number}.png")

    given = {"train": "people", "test": "new", "strangers": "others", "stranger_rate": 0.1}
    (report,) = run_notebooks("recognise_images", given | {"folds": 2})
    assert report.error is None
    page = BeautifulSoup(report.page.read_text(), "html.parser")
    (marked,) = page.select("img[style*=outline]")
    assert marked.parent.text.strip().startswith(f"{NAMES[0]}\ntaken for {NAMES[1]}")
    rates = report.metrics["stranger_rates"]
    assert rates["new images"] == {"strangers admitted": 0, "enrolled turned away": 0}
    assert len(rates["training images"]) == 2
    folder = report.page.with_suffix("")
    assert pd.read_csv(folder / "predictions.csv").mistake.tolist() == [False, True, False, False]
    assert load(folder / "model.statecut").stranger_rate == 0.1


def test_an_admitted_stranger_is_a_mistake_and_an_unlabelled_image_is_not():
    labels, rejected = np.array(["a", "b", "x", "x", ""]), np.array([0, 1, 0, 1, 0], bool)
    table = prediction_table(
        list("12345"), labels, ["a", "b"], np.tile([0.9, 0.1], (5, 1)), rejected
    )
    assert table.mistake.tolist() == [False, True, True, False, False]


def test_no_marked_image_is_left_off_the_sheet(monkeypatch):
    shown = []
    monkeypatch.setattr(contact_sheet, "display", shown.append)
    contact_sheet.show_photographs([np.eye(4)] * 90, range(90), ["x"] * 90, marked=range(40, 90))
    assert shown[0].data.count("outline") == 50
