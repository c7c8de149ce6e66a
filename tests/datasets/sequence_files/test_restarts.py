"""Trials that are joined in one file, each on a clock of its own."""

import numpy as np
import pandas as pd
import pytest

from statecut import HybridSystem, RecordingSegmenter, read_labels, read_sequence
from statecut.core.breaks import part_starts
from statecut.datasets.clock import clock_of
from statecut.datasets.sequence_files import parts
from statecut.datasets.videos import read_clip

RESTARTED = "starts again at line"


def saved(tmp_path, **clocks):
    table = pd.DataFrame(clocks)
    table["speed"] = np.random.default_rng(0).normal(size=len(table)).cumsum()
    table.to_csv(tmp_path / "trials.csv", index=False)
    return tmp_path / "trials.csv"


def trials(tmp_path):
    with pytest.warns(UserWarning, match=RESTARTED):
        return read_sequence(saved(tmp_path, time=np.r_[0:60, 0:80, 0:70] / 20))


@pytest.mark.parametrize(
    "clocks",
    [
        {"frame": np.r_[0:60, 0:80, 0:70]},
        {"frame": np.r_[0:60, 7:87, 30:100]},  # earlier trials pass through these starts
        {"time": np.r_[0:60, 0:80, 0:70] / 20},
        {"t": np.r_[0:60, 0:80, 0:70] / 20},
        {"time": np.r_[0:60, 0:80, 0:70] / 20, "frame": np.r_[0:60, 0:80, 0:70]},
        {"": np.arange(210), "time": np.r_[0:60, 0:80, 0:70] / 20},
        {"time": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.r_[0:60, 0:80, 0:70], "s")},
    ],
)
def test_each_trial_is_a_part_and_no_row_is_added(tmp_path, clocks):
    with pytest.warns(UserWarning, match=f"{RESTARTED} 62.* 3 parts"):
        signal = read_sequence(saved(tmp_path, **clocks))
    assert signal.shape == (210, 1)
    assert [len(part) for part in parts(signal)] == [60, 80, 70]


def test_gaps_and_long_breaks_within_trials_stay(tmp_path):
    frames = np.r_[0:50, 500:550, 0:20, 22:600]
    with pytest.warns(UserWarning, match=RESTARTED):
        signal = read_sequence(saved(tmp_path, frame=frames))
    assert [len(part) for part in parts(signal)] == [50, 50, 600]


@pytest.mark.parametrize(
    "times",
    [
        np.r_[0:30, 31, 30, 32:60],
        np.r_[1:30, 0, 31:60],
        np.r_[1:30, [0] * 6, 36:60],
        np.r_[60:0:-1],
    ],
    ids=["swapped rows", "a false time", "a run of zeros", "newest first"],
)
def test_disorder_is_no_restart(tmp_path, times):
    with pytest.warns(UserWarning, match="goes back"):
        assert "breaks" not in read_sequence(saved(tmp_path, time=times / 20)).attrs


def test_a_segmenter_takes_the_trials_apart(tmp_path):
    signal = trials(tmp_path)
    whole = RecordingSegmenter(HybridSystem(2)).fit(signal)
    apart = HybridSystem(2).fit(parts(signal))
    assert whole.score(signal) == pytest.approx(apart.score(parts(signal)))
    assert part_starts(signal.iloc[30:]).tolist() == [30, 110]
    assert clock_of(signal).label == "time with the parts end to end (s)"


def test_a_time_does_not_say_which_trial_is_meant(tmp_path):
    signal = trials(tmp_path)
    (tmp_path / "bouts.csv").write_text("start,end,name\n0.5,1.5,rest\n")
    with pytest.raises(ValueError, match="clock starts again"):
        read_labels(tmp_path / "bouts.csv", signal)
    with pytest.raises(ValueError, match="clock starts again"):
        read_clip(tmp_path / "trials.mp4", signal, np.arange(3), None, 64)
    (tmp_path / "rows.csv").write_text("label\n" + "rest\n" * 210)
    assert len(read_labels(tmp_path / "rows.csv", signal)) == 210
