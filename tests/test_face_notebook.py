import json
from pathlib import Path

from generated_xm2vts import write_xm2vts
from statecut.reports.runner import run_notebooks

NAME = "face_recognition"
SMALL = json.loads(Path(__file__).with_name("small_parameters.json").read_text())[NAME]


def run(parameters, folder):
    (report,) = run_notebooks(NAME, SMALL | parameters, out=folder)
    assert report.error is None
    return report.metrics, report.page.read_text()


def test_on_orl(tmp_path):
    metrics, page = run({}, tmp_path)
    assert metrics["source"] == "ORL"
    assert "<strong>These are not XM2VTS figures.</strong>" in page
    assert [row["tested"] for row in metrics["rates"]] == [3 * SMALL["n_subjects"]] * 10
    assert metrics["sl_da_dataset2"] > 0.8


def test_on_a_generated_xm2vts(tmp_path):
    write_xm2vts(tmp_path / "xm2vts", ["000", "002", "371"])
    metrics, page = run({"xm2vts_dir": str(tmp_path / "xm2vts"), "folds": 2}, tmp_path)
    assert (metrics["source"], metrics["people"]) == ("XM2VTS", 3)
    assert "<strong>These are not XM2VTS figures.</strong>" not in page
    assert [row["tested"] for row in metrics["rates"]] == [2 * 3] * 10
