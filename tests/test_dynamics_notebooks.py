import json
from pathlib import Path

from statecut.reports.runner import run_notebooks

SMALL = json.loads(Path(__file__).with_name("small_parameters.json").read_text())


def metrics_of(name, folder):
    (report,) = run_notebooks(name, SMALL[name], out=folder)
    assert report.error is None
    return report.metrics


def test_simulated_systems(tmp_path):
    metrics = metrics_of("simulated_systems", tmp_path)
    assert metrics["accuracy"] >= 0.95 and 3 in metrics["candidates"]
    assert metrics["recovered"] == SMALL["simulated_systems"]["n_seeds"]
    assert metrics["unstable"]["Least squares"] > metrics["unstable"]["Constrained"] == 0
    assert metrics["claims"][3]["verdict"] == "cannot tell"  # from two sequences
    for starts in metrics["starts_that_reached_the_best"].values():
        assert starts["evidence clustering"] == 1


def test_eye_motion(tmp_path):
    metrics = metrics_of("eye_motion", tmp_path)
    assert metrics["claims"][1]["holds"] is True and metrics["shares"]["shut"] > 0.5
    kept = metrics["blink_depth_kept"]
    assert kept["spectral"]["12"] > kept["Gershgorin"]["12"]
    assert len({row["open and shut apart"] for row in metrics["settings"]}) == 2
    assert metrics["n_systems"] > 1
