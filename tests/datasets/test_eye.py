import numpy as np

from statecut.datasets.eye import EYE_CORNERS, FRAME_RATE, eye_moments, eye_track, lid_gap
from statecut.dynamics.preprocessing import KeypointAligner


def test_the_track_is_whole():
    track = eye_track()
    assert track.shape == (4800, 16) and track.notna().all(axis=None)
    assert np.allclose(np.diff(track.index), 1 / FRAME_RATE, atol=1e-3)


def test_the_labelled_moments_show_in_the_gap_between_the_lids():
    gap = lid_gap(KeypointAligner(EYE_CORNERS).fit_transform(eye_track()))[:1000]
    moments, half_open = eye_moments(), np.median(gap) / 2
    assert np.median(gap[moments == "shut"]) < half_open / 2
    assert (gap[moments == "blinking"].reshape(5, 5).min(axis=1) < half_open).all()
    assert (gap[moments == "open"] > half_open).mean() > 0.99
