"""The kernels of the pose features, against their plain twins."""

import numpy as np
import pytest

from reference import tracks
from statecut.dynamics.preprocessing.descriptors import _speed
from statecut.kernels.dynamics.tracks import median_of_three


@pytest.mark.parametrize("dimensions", [2, 3])
@pytest.mark.parametrize("n_frames", [*range(1, 10), 80])
def test_the_filters_equal_their_twins(dimensions, n_frames):
    rng = np.random.default_rng(n_frames)
    points = rng.integers(0, 4, (3, dimensions, n_frames)).astype(float)  # so that sides tie
    median_of_three(points, result := np.empty_like(points))
    np.testing.assert_array_equal(result, tracks.median_of_three(points))

    starts = np.array([n_frames // 2] if n_frames == 80 else [], int)
    for track, found in zip(points, _speed(points, starts), strict=True):
        expected = np.concatenate([tracks.speeds(own) for own in np.split(track, starts, axis=1)])
        np.testing.assert_allclose(found, expected, atol=1e-12)


def test_a_leap_that_returns_to_the_same_pixel_is_removed():
    points = np.array([[[5.0, 5, 40, 5, 5], [8, 8, 90, 8, 8]]])
    median_of_three(points, result := np.empty_like(points))
    assert (result == points[..., :1]).all()
