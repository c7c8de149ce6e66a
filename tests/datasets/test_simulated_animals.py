import numpy as np
import pandas as pd
import pytest

from statecut import read_sequence
from statecut.datasets.simulated_animals import simulated_animals, write_study, write_tracks


def place(tracks, point):
    return tracks[f"{point}_x"].to_numpy() + 1j * tracks[f"{point}_y"].to_numpy()


def test_behaviours_move_as_their_names_say_at_any_size():
    for size in (40, 80):
        tracks, labels = simulated_animals(4000, size=size, lost=0, random_state=0)
        speed = pd.Series(30 * abs(np.gradient(place(tracks, "back"))) / size).groupby(labels)
        assert speed.median()[["rest", "walk", "run"]].tolist() == pytest.approx(
            [0, 1.2, 4], abs=0.6
        )
        assert tracks.min(axis=None) > 0 and tracks.max(axis=None) < 720


def test_a_follower_keeps_near():
    tracks, labels = simulated_animals(4000, 2, lost=0, random_state=0)
    apart = abs(place(tracks, "mouse1_nose") - place(tracks, "mouse2_tail_base"))
    assert np.median(apart[labels == "follow"]) < 0.3 * np.median(apart[labels != "follow"])


def test_usage_and_losses_are_as_asked():
    tracks, labels = simulated_animals(30_000, usage={"groom": 5}, lost=0.3, random_state=0)
    assert (labels == "groom").mean() == pytest.approx(0.5, abs=0.06)
    assert tracks.isna().mean(axis=None) == pytest.approx(0.3, abs=0.02)
    with pytest.raises(ValueError, match="usage must give"):
        simulated_animals(usage={"fly": 2})


def test_written_tracks_read_back(tmp_path):
    tracks = simulated_animals(200, 2, corners=True, random_state=0).tracks
    write_tracks(tracks, tmp_path / "pair.csv")
    np.testing.assert_allclose(
        read_sequence(tmp_path / "pair.csv")[list(tracks)], tracks, atol=0.01
    )


def test_a_study_has_a_folder_for_each_group(tmp_path):
    table = write_study(tmp_path, n_each=2, n_frames=50, random_state=0)
    assert sorted(tmp_path.glob("*/*")) == [tmp_path / file for file in table.file]
    assert table.group.tolist() == ["control", "control", "treated", "treated"]
