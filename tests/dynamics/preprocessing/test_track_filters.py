"""The kernels of the pose features, against their plain twins."""

import numpy as np
import pytest

from reference import tracks
from statecut.dynamics.preprocessing.descriptors import _speed
from statecut.kernels.dynamics.tracks import bridge_gaps, median_of_three, pair_distances


@pytest.mark.parametrize("dimensions", [2, 3])
@pytest.mark.parametrize("n_frames", [*range(1, 10), 80])
def test_the_filters_equal_their_twins(dimensions, n_frames):
    rng = np.random.default_rng(n_frames)
    points = rng.integers(0, 4, (3, dimensions, n_frames)).astype(float)  # so that sides tie
    median_of_three(result := points.copy())
    np.testing.assert_array_equal(result, tracks.median_of_three(points))

    starts = np.array([n_frames // 2] if n_frames == 80 else [], int)
    for track in points:
        expected = np.concatenate([tracks.speeds(own) for own in np.split(track, starts, axis=1)])
        np.testing.assert_allclose(_speed(track, starts), expected, atol=1e-12)

    pair_distances(points, np.array([[0, 2], [2, 1]]), found := np.empty((2, n_frames)))
    np.testing.assert_allclose(found, np.linalg.norm(points[[0, 2]] - points[[2, 1]], axis=1))


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9, 1])
@pytest.mark.parametrize("n_frames", [1, 2, 3, 60])
def test_bridged_gaps_equal_their_twin(share, n_frames):
    rng = np.random.default_rng(n_frames)
    lost = rng.random((5, n_frames)) < share
    points = np.where(lost[:, None], np.nan, rng.normal(size=(5, 3, n_frames)).cumsum(axis=2))
    expected, expected_ages = tracks.bridged(points, lost)
    bridge_gaps(points, lost, ages := np.zeros(lost.shape))
    np.testing.assert_allclose(points, expected, atol=1e-12)
    np.testing.assert_array_equal(ages, expected_ages)


def test_a_leap_that_returns_to_the_same_pixel_is_removed():
    points = np.array([[[5.0, 5, 40, 5, 5], [8, 8, 90, 8, 8]]])
    median_of_three(result := points.copy())
    assert (result == points[..., :1]).all()
