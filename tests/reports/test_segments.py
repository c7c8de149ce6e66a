"""The steps behind segment_recording, without the notebook."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator

from statecut import BehaviourModel, HybridSystem, RecordingSegmenter, limit_threads
from statecut.datasets.simulated_motion import switching_rotations
from statecut.dynamics.reproducibility import reproducibility
from statecut.dynamics.summaries.bouts import bout_table, transition_counts
from statecut.reports.csv_files import write_csv
from statecut.reports.segments import checks
from statecut.reports.segments.csv_stream import csv_stream
from statecut.reports.segments.examples import gather_examples
from statecut.reports.segments.labelling import label_study
from statecut.reports.segments.tables import behaviour_table
from statecut.reports.study import Study

TRUTH = switching_rotations(2000, 3, 3, random_state=1)
SIGNAL = pd.DataFrame(TRUTH.sequence, columns=list("abc"))


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def labelled():
    """Two files. The first has a break of 1000 s after 500 frames."""
    times = np.arange(2000) / 25
    table = SIGNAL.assign(time=times + 1000 * (times >= 20))
    table[:1200].to_csv("1.csv", index=False)
    table[1200:].to_csv("2.csv", index=False)
    study = Study("*.csv")
    segmenter = RecordingSegmenter(HybridSystem(3)).fit(SIGNAL)
    return study, label_study(study, segmenter, "out", 25)


def test_nothing_is_counted_across_a_break_and_times_are_the_files_own(labelled):
    study, result = labelled
    frames, bouts = pd.read_csv("out/labels.csv"), result.bouts
    follows = frames.time.diff().between(0, 1) & (frames.row > 0)
    assert transition_counts(bouts).sum(axis=None) == (follows & (frames.system.diff() != 0)).sum()
    assert bouts[bouts.part == 1].onset.iloc[0] == pytest.approx(1020)
    assert (bouts.offset - bouts.onset).max() < 20
    intervals = pd.read_csv("out/intervals.csv")
    assert result.median_interval == (intervals.end - intervals.start).median()
    assert sorted(gather_examples(study, result).excerpts) == [0, 1, 2]


def test_the_two_levels_differ_unless_each_behaviour_is_one_system(labelled):
    result = labelled[1]
    assert not result.levels_differ
    for frames in ([[5, 3, 0], [0, 0, 4]], [[5], [3]], [[5, 1], [0, 4]]):
        assert replace(result, composition=pd.DataFrame(frames)).levels_differ


def test_a_late_file_at_another_frame_rate_is_refused_and_leaves_no_half_file(labelled):
    SIGNAL.assign(time=np.arange(2000) / 50).to_csv("3.csv", index=False)
    with pytest.raises(ValueError, match="3.csv has 50"):
        label_study(Study("*.csv"), labelled[1].segmenter, "again", 25)
    assert not list(Path("again").iterdir())


def test_each_reason_for_caution_is_given(labelled):
    study, result = labelled
    contrasts = gather_examples(study, result).contrasts
    assert set(behaviour_table(result, contrasts).caution) == {""}
    bouts = result.bouts[(result.bouts.behaviour != 1) | (result.bouts.file == "1.csv")]
    bouts = bouts[(bouts.behaviour != 0) | ~bouts.behaviour.duplicated()]
    bouts = bouts.assign(missing=np.where(bouts.behaviour == 2, 0.8, 0.5))
    table = behaviour_table(replace(result, bouts=bouts), contrasts, pd.Series([0.9, 0.4, 0.9]))
    assert table.caution.tolist() == [
        "occurs only once",
        "occurs in one recording only; does not come back in refits",
        "occurs where the tracker failed",
    ]


def test_the_held_out_score_prefers_the_true_count_of_either_level():
    for model in (HybridSystem, lambda n: BehaviourModel(n, systems=HybridSystem(3))):
        scores = [checks.held_out_score(RecordingSegmenter(model(n)), [SIGNAL]) for n in (1, 3, 12)]
        assert np.argmax(scores) == 1
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 3)))
    assert checks.held_out_score(RecordingSegmenter(HybridSystem(4)), [noise]) < 0.02


def test_refits_side_by_side_give_what_they_give_in_turn_and_no_warning(recwarn):
    segmenter = RecordingSegmenter(HybridSystem(3)).fit(SIGNAL)
    steadiness, score = checks.check_by_refits(segmenter, [SIGNAL], 2)
    with limit_threads(1):
        assert score == checks.held_out_score(segmenter, [SIGNAL])
        assert steadiness.equals(reproducibility(segmenter, [SIGNAL], 2))
    with pytest.warns(UserWarning):
        segmenter = RecordingSegmenter(HybridSystem(40)).fit(SIGNAL[:200])
    checks.check_by_refits(segmenter, [SIGNAL[:200]], 1)
    assert not recwarn


class Parrot(BaseEstimator):
    """Repeats the labels that it was taught, and knows nothing else."""

    def __init__(self, system=None):
        self.system = system

    def fit(self, signals, labels):
        self.labels_ = [np.where(pd.isna(own), "?", own) for own in labels]
        return self

    def predict(self, signals):
        return self.labels_


def test_a_taught_model_is_scored_only_on_whole_bouts_that_it_never_saw():
    labels = np.repeat(["a", "b", None, "a", "once", "b", "a"], 10)
    taught = checks.teach(Parrot(BehaviourModel()), checks.Teaching([SIGNAL[:70]], [labels]))
    assert taught.confusion.to_dict() == {"?": {"a": 30, "b": 20}}


def test_labels_scattered_through_a_large_study_are_all_taught():
    doing = np.full(9000, None)
    doing[100:150], doing[8500:8520] = "early", "late"
    pd.DataFrame({"x": np.sin(np.arange(9000)), "doing": doing}).to_csv("1.csv", index=False)
    study = Study("1.csv", label="doing")
    teaching = checks.labelled_stretches(study, study.sample(60))
    assert [set(bout_table(own).behaviour.dropna()) for own in teaching.labels] == [
        {"early"},
        {"late"},
    ]


def test_a_streamed_file_is_what_write_csv_writes():
    table = pd.DataFrame({"file": ["a,b", 'say "x"', None, "=é"], "n": [1, -2, 3, 4]})
    table["p"] = [0.1, np.nan, 1e-7, 123456.789]
    table["row"] = [0, 100, 7, 2**62]
    table["note"] = ["long" * 300_000, "", "ÿ", "a"]
    with csv_stream(Path("streamed.csv")) as add:
        add(table[:2])
        add(table[2:])
    write_csv(table, "whole.csv")
    assert Path("streamed.csv").read_bytes() == Path("whole.csv").read_bytes()


def test_fill_values_count_as_missing_and_are_not_drawn():
    filled = SIGNAL.copy()
    filled.loc[400:419, "a"] = -9999
    filled.to_csv("1.csv", index=False)
    study = Study("1.csv")
    result = label_study(study, RecordingSegmenter(HybridSystem(3)).fit(filled), "out")
    assert result.files.missing.item() == pytest.approx(20 / filled.size)
    assert gather_examples(study, result).first[0].a.min() > -100
