import numpy as np
import pytest
from scipy import ndimage

from statecut.datasets.moved import moved
from statecut.lattice.recognition.pose import Straightener, posed

# Eight smooth planes stand for both a canvas and its description.
PLANES = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(1, 8, 16, 16)), (0, 0, 2, 2))
PLANES = (PLANES / PLANES.std()).astype(np.float32)
INNER = np.s_[..., 3:-3, 3:-3]


def described(planes):
    return planes.transpose(0, 2, 3, 1)


def distance(planes):
    return np.linalg.norm((planes - PLANES)[INNER])


@pytest.mark.parametrize(
    ("amounts", "expected"),
    [
        ([0.03], {"rotation": -np.degrees(0.03)}),
        ([0, 0, 0, 0.2, -0.1], {"down": -1.5, "across": 0.75}),
        ([0, 0, 0, 0, 0, 0.25, 0.25], {"scale": 0.8}),
    ],
)
def test_poses_equal_affine_maps(amounts, expected):
    found = posed(PLANES, np.array([amounts]))[0, 0]
    np.testing.assert_allclose(found, moved(PLANES[0, 0], **expected), atol=0.01)


@pytest.mark.parametrize("amounts", [*np.eye(3) * 0.1, [-0.1, 0.1, -0.05]])
def test_roll_turn_and_nod_are_undone(amounts):
    straightener = Straightener.of(described(PLANES)[0])
    changed = posed(PLANES, np.array([amounts]))
    assert distance(straightener.upright(changed, described(changed))) < 0.4 * distance(changed)
    registered = straightener.registered(described(changed)).transpose(0, 3, 1, 2)
    assert distance(registered) < 0.5 * distance(changed)


def test_nothing_moves_where_the_means_are_flat():
    straightener = Straightener.of(np.ones((16, 16, 8)))
    np.testing.assert_allclose(straightener.upright(PLANES, described(PLANES)), PLANES, atol=1e-6)
    np.testing.assert_allclose(straightener.registered(described(PLANES)), described(PLANES), 1e-5)
