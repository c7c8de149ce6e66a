import json
from pathlib import Path

from PIL import Image

from generated_xm2vts import write_xm2vts
from statecut.datasets.orl import orl_faces
from statecut.reports.runner import run_notebooks

NAME = "face_recognition"
SMALL = json.loads(Path(__file__).with_name("small_parameters.json").read_text())[NAME]


def run(parameters, folder):
    (report,) = run_notebooks(NAME, SMALL | {"hard_folds": 2} | parameters, out=folder)
    assert report.error is None
    return report.metrics, report.page.read_text()


def test_on_orl(tmp_path):
    metrics, page = run({}, tmp_path)
    assert metrics["source"] == "ORL"
    assert "<strong>These are not XM2VTS figures.</strong>" in page
    assert [row["tested"] for row in metrics["rates"]] == [3 * SMALL["n_subjects"]] * 10
    assert metrics["sl_da_dataset2"] > 0.8
    assert [row["tested"] for row in metrics["hard_rates"]] == [2 * 6 * SMALL["n_subjects"]] * 5
    # So few people can never give a p-value under 0.05, whichever model leads.
    assert {claim["verdict"] for claim in metrics["claims"][:11]} == {"cannot tell"}


def test_on_a_folder_with_few_and_unequal_photographs(tmp_path):
    for person, (name, count) in enumerate({"Zoë": 2, "b": 2, "c": 4, "lone": 1}.items()):
        (tmp_path / "my __faces__" / name).mkdir(parents=True)
        for shot, face in enumerate(orl_faces()[person, :count]):
            picture = Image.fromarray(face).convert("RGB").resize((70 + 9 * shot, 90))
            picture.save(tmp_path / "my __faces__" / name / f"{shot}.jpg")
    metrics, page = run({"faces": str(tmp_path / "my __faces__")}, tmp_path / "out")
    assert (metrics["people"], metrics["training_images"]) == (3, 1)
    assert [row["tested"] for row in metrics["rates"]] == [1 + 1 + 3] * 10
    assert "<code>lone</code>" in page and "<strong>faces</strong>" not in page


def test_on_a_generated_xm2vts(tmp_path):
    write_xm2vts(tmp_path / "xm2vts", ["000", "002", "371"])
    metrics, page = run({"xm2vts_dir": str(tmp_path / "xm2vts"), "folds": 2}, tmp_path)
    assert (metrics["source"], metrics["people"]) == ("XM2VTS", 3)
    assert "<strong>These are not XM2VTS figures.</strong>" not in page
    assert [row["tested"] for row in metrics["rates"]] == [2 * 3] * 10
