"""The two tools, from a user's files to the CSV files and the model."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from PIL import Image
from sklearn.metrics import adjusted_rand_score

from statecut import HybridSystem, load, read_images, read_sequence
from statecut.datasets.orl import orl_faces
from statecut.datasets.recordings import read_recordings
from statecut.datasets.simulated_animals import simulated_animals, write_study, write_tracks
from statecut.datasets.simulated_motion import switching_rotations
from statecut.dynamics.segmenter import RecordingSegmenter, load_segmenter
from statecut.dynamics.summaries.bouts import bout_table
from statecut.lattice.recognition.cross_validation import deal_folds
from statecut.reports.catalogue import shipped_notebooks
from statecut.reports.csv_files import write_csv
from statecut.reports.runner import run_notebooks
from statecut.reports.segments.labelling import shared_frame_rate

AWKWARD = ["<script>x</script>", r"$\frac$ é", "=1+1"]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(notebook, **parameters):
    (report,) = run_notebooks(notebook, parameters)
    assert report.error is None
    assert "<script" not in report.page.read_text()
    return report.metrics, report.page.with_suffix("")


def test_recordings_are_labelled_and_the_saved_model_repeats_the_labels():
    truth = switching_rotations(1200, 3, 3, random_state=1)
    table = pd.DataFrame(truth.sequence, columns=AWKWARD)
    table = table.assign(time=table.index / 25, spare=1.5, doing=np.take(AWKWARD, truth.labels))
    table.iloc[100:105, :3] = np.nan
    Path("Zoë's day").mkdir()
    table[:700].to_csv("Zoë's day/a [1].csv", index=False, sep=";", decimal=",")
    table[700:].to_csv("Zoë's day/b.tsv", index=False, sep="\t")

    options = {"columns": AWKWARD, "label": "doing", "components": 3, "n_systems": 3, "refits": 1}
    metrics, folder = run("segment_recording", data="Zoë's day", **options)
    frames, intervals = (pd.read_csv(folder / name) for name in ("labels.csv", "intervals.csv"))
    assert metrics["n_systems"] == 3
    assert adjusted_rand_score(truth.labels, frames.system) > 0.9
    assert metrics["adjusted_rand_index"] == pytest.approx(
        adjusted_rand_score(truth.labels, frames.behaviour)
    )
    np.testing.assert_allclose(frames.time, table.time)
    assert set(frames.known_label) == {*AWKWARD[:2], "'=1+1"}
    assert intervals.system.repeat(intervals.end - intervals.start).tolist() == list(frames.system)
    bouts = pd.read_csv(folder / "bouts.csv")
    assert bouts.behaviour.repeat(bouts.end - bouts.start).tolist() == list(frames.behaviour)
    assert set(load(folder / "taught_model.statecut").system_.classes_) == set(AWKWARD)

    shares = pd.read_csv(folder / "shares.csv", index_col="file")
    assert shares.loc["b.tsv", "system 1"] == pytest.approx((frames.system[700:] == 1).mean(), 1e-3)

    model = folder / "model.statecut"
    assert load(model).frame_rate == pytest.approx(25)
    assert load(model).predict(read_sequence("Zoë's day/b.tsv")).tolist() == list(
        frames.behaviour[700:]
    )
    _, applied = run("segment_recording", data="Zoë's day/a [1].csv", model=model)
    levels = ["behaviour", "system"]
    assert pd.read_csv(applied / "labels.csv")[levels].equals(frames[levels][:700])
    assert not (applied / "model.statecut").exists()


def test_a_study_goes_from_a_table_of_groups_to_the_planted_difference():
    design = write_study("mice", {"sham": {}, "=drug": {"run": 6}}, 5, 900, random_state=0)
    design.assign(file=design.animal).to_csv("mice/groups.csv", index=False)
    options = {"groups": "mice/groups.csv", "frame_rate": 30, "refits": 0}
    metrics, folder = run("segment_recording", data="mice", **options)
    best = pd.read_csv(folder / "group_tests.csv").iloc[0]
    assert metrics["group_differences"] > 0 and best.p_adjusted <= 0.05

    frames, usage = pd.read_csv(folder / "labels.csv"), pd.read_csv(folder / "usage.csv")
    counted = frames[frames.file == "sham/sham_2.csv"].behaviour.value_counts(normalize=True)
    written = usage[usage.animal == "sham_2"].set_index("behaviour").share
    np.testing.assert_allclose(written[counted.index], counted)
    moves = (frames.behaviour.diff() != 0) & (frames.row > 0)
    assert pd.read_csv(folder / "transitions.csv")["count"].sum() == moves.sum()

    page = BeautifulSoup(folder.with_suffix(".html").read_text(), "html.parser")
    assert page.text.index("The groups differ") < page.text.index("Contents")
    assert all(len(picture["alt"]) > 20 for picture in page.select("img"))
    assert Image.open(folder / "movements.gif").n_frames > 10


def test_a_few_stretches_in_a_label_file_name_every_recording():
    tracks, truth = simulated_animals(3000, random_state=0)
    write_tracks(tracks[:2000], "m1DLC_resnet.csv")
    write_tracks(tracks[2000:], "m2DLC_resnet.csv")
    bouts = bout_table(truth[:2000])
    seconds = {"start (s)": bouts.start / 30, "end (s)": bouts.end / 30, "name": bouts.behaviour}
    pd.DataFrame(seconds).to_csv("m1_labels.csv", index=False)
    options = {"labels": "m1_labels.csv", "frame_rate": 30, "teach": True}
    metrics, folder = run("segment_recording", data=".", **options)
    frames = pd.read_csv(folder / "labels.csv")
    assert frames.known_label[2000:].isna().all()
    assert (frames.behaviour == truth)[2000:].mean() > 0.75
    assert metrics["taught_accuracy"] > 0.75 and "homogeneity" not in metrics


def test_photographs_are_named_and_the_saved_model_repeats_the_names():
    people = ["007", "7", "<script>$_$", "=Zoë"]
    for person, faces in zip(people, orl_faces(), strict=False):
        for shot, place in enumerate([f"people/{person}"] * 3 + [f"new/{person}", "new"]):
            Path(place).mkdir(parents=True, exist_ok=True)
            Image.fromarray(faces[shot]).save(f"{place}/{person} {shot}.png")

    metrics, folder = run("recognise_images", train="people/", test="new/", folds=3)
    named = pd.read_csv(folder / "predictions.csv", dtype=str)
    assert len(named) == 8
    assert all(
        file.startswith(name) for file, name in zip(named.file, named.predicted, strict=True)
    )
    assert metrics["test_accuracy"] == 1
    held_out = pd.read_csv(folder / "cross_validation.csv", dtype=str)
    share = (held_out["class"] == held_out.predicted).mean()
    assert metrics["cross_validated_accuracy"] == pytest.approx(share)

    images, labels = read_images("people")
    assert load(folder / "model.statecut").predict(images).tolist() == labels.tolist()
    _, applied = run("recognise_images", model=folder / "model.statecut", test="new/")
    assert (applied / "predictions.csv").read_bytes() == (folder / "predictions.csv").read_bytes()


@pytest.mark.parametrize(
    ("name", "parameters"),
    [("segment_recording", {"refits": 0}), ("recognise_images", {"folds": 2})],
)
def test_plain_papermill_shows_each_tool_on_built_in_data(name, parameters, plain_papermill):
    plain_papermill(shipped_notebooks()[name], None, parameters)
    assert load(f"{name}/model.statecut")._summary()
    if name == "segment_recording":  # the page says that the treated mice groom more
        assert pd.read_csv(f"{name}/group_tests.csv").p_adjusted.min() <= 0.05


def test_a_damaged_file_fails_the_run_with_its_line():
    Path("x.csv").write_text("a,b\n1,2\n3,4\n5,oops\n7,8\n")
    (report,) = run_notebooks("segment_recording", {"data": "x.csv"})
    assert "x.csv: line 4, column 'b'" in report.error


def test_recordings_get_the_same_channels():
    Path("1.csv").write_text("a,b,c,c_likelihood\n1,,5,0\n2,,6,0\n")
    Path("2.csv").write_text("b,a,c,c_likelihood\n3,1,5,0\n4,2,6,0\n")
    first, second = read_recordings("*.csv").values()
    np.testing.assert_array_equal(first.signal, [[1, np.nan], [2, np.nan]])
    np.testing.assert_array_equal(second.signal, [[1, 3], [2, 4]])
    assert first.left_out["c"] == "never tracked"
    Path("3.csv").write_text("a\n1\n2\n")
    with pytest.raises(ValueError, match=r"3.csv has no channels \['b'\]"):
        read_recordings("*.csv")


def test_recordings_at_different_frame_rates_are_not_mixed_unasked():
    Path("1.csv").write_text("time,a\n0,1\n0.04,2\n")
    Path("2.csv").write_text("time,a\n0,1\n0.02,2\n")
    with pytest.raises(ValueError, match="1.csv has 25 frames a second, and 2.csv has 50"):
        shared_frame_rate(read_recordings("."))
    with pytest.raises(ValueError, match="1.csv has 25 frames a second, and the model's .* 30"):
        shared_frame_rate(read_recordings("1.csv"), of_model=30)
    assert shared_frame_rate(read_recordings("."), stated=40, of_model=30) == 40
    with pytest.raises(ValueError, match="above 0, not -3"):
        shared_frame_rate(read_recordings("."), stated=-3)


def test_a_folder_gives_its_recordings_in_natural_order_without_its_notes():
    for name in ("day 10.csv", "Day 2.csv", ".day 3.csv", "day 2_of_details.txt", "day 2.h5"):
        Path(name).write_text("a\n1\n2\n")
    with pytest.warns(UserWarning, match="of_details.txt are passed over"):
        assert list(read_recordings(".")) == ["Day 2.csv", "day 10.csv"]
    assert list(read_recordings("*.txt")) == ["day 2_of_details.txt"]


def test_an_earlier_runs_results_are_no_group_of_the_study():
    design = write_study(".", n_each=1, n_frames=200, random_state=0)
    run("segment_recording", data=".", refits=0)
    assert list(read_recordings(".")) == list(design.file)


def test_a_hybrid_system_from_the_library_serves_as_a_saved_model():
    table = pd.DataFrame(switching_rotations(300, 2, 2, random_state=0).sequence, None, ["a", "b"])
    model = HybridSystem().fit(table)
    model.save("model")
    labels = load_segmenter("model").predict(table.assign(spare=1)[["spare", "b", "a"]])
    np.testing.assert_array_equal(labels, model.predict(table))


def test_a_short_recording_of_many_channels_is_reduced_first():
    truth = switching_rotations(400, 2, 4, random_state=0)
    mixed = truth.sequence @ np.random.default_rng(0).normal(size=(4, 450))
    table = pd.DataFrame(mixed).add_prefix("x")
    model = RecordingSegmenter().fit(table)
    assert model.transform(table).shape == (400, 4)
    assert adjusted_rand_score(truth.labels, model.predict(table)) > 0.9


def test_folds_leave_every_class_something_to_train_on():
    labels = np.repeat(list("abcd"), [1, 2, 3, 11])
    fold_of = deal_folds(labels, 5)
    assert fold_of[0] == -1
    assert np.ptp(np.bincount(fold_of[1:])) <= 1
    assert all(set(labels[fold_of != fold]) == set("abcd") for fold in range(5))


def test_csv_cells_never_start_a_formula():
    cells = ["=1+1", "+cmd", "-x", "@a", " =1", "-1.5", "a=b"]
    write_csv(pd.DataFrame({"=name": cells, "n": -1}), "x.csv")
    written = pd.read_csv("x.csv", dtype=str)
    assert written["'=name"].tolist() == [f"'{cell}" for cell in cells[:5]] + cells[5:]
    assert set(written.n) == {"-1"}
