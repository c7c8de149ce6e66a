import numpy as np
import pytest

from statecut.dynamics.preprocessing.body_size import BodySize

BODY = np.array([[2.0, 0], [1, 0.5], [1, -0.5], [0, 0], [-2, 0]])


def track(size, running, seed, lost=0.0):
    """A running body is a third longer, and no wider."""
    rng = np.random.default_rng(seed)
    stretch = np.c_[1 + (rng.random(900) < running) / 3, np.ones(900)].T
    points = size * (BODY[..., None] * stretch + rng.normal(0, 0.02, (5, 2, 900)))
    return np.where(rng.random((5, 1, 900)) < lost, np.nan, points)


@pytest.mark.parametrize("lost", [0.0, 0.5])
def test_size_does_not_depend_on_what_the_animal_did(lost):
    sizes = BodySize.fit([track(1, 0.3, 0, lost), track(2, 0.3, 1, lost)], np.arange(5), 1.0)
    usual = sizes.of(track(1, 0.3, 2, lost))
    for running in (0.0, 0.03, 0.9):
        assert sizes.of(track(3, running, 3, lost)) == pytest.approx(3 * usual, rel=0.02)


def test_a_point_that_one_recording_lacks_leaves_its_size():
    sizes, points = BodySize.fit([track(1, 0.3, 0)], np.arange(5), 7.0), track(1, 0.3, 1)
    points[1] = np.nan
    assert sizes.of(points) == pytest.approx(7, rel=0.02)
    assert sizes.of(points * np.nan) == 7
