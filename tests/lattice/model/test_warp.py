import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from reference import warp as plain
from statecut.kernels.lattice.warp import coupled_means
from statecut.lattice.model.warp import LocalWarp, displaced


@settings(derandomize=True, deadline=None, max_examples=12)
@given(*[st.integers(1, 6)] * 3, *[st.integers(0, 2)] * 2, st.sampled_from([0, 0.05]))
def test_costs_equal_the_plain_search(rows, columns, channels, reach, half, penalty):
    maps = np.random.default_rng(0).random((3, rows, columns, channels))
    (found,) = LocalWarp(reach, half, penalty).costs(maps[:2], maps, [(1, 2)])
    expected = plain.least_costs(maps[1], maps[2], reach, half, penalty * (2 * half + 1) ** 2)
    areas = [len(plain.patch((rows, columns), cell, half)) for cell in np.ndindex(rows, columns)]
    np.testing.assert_allclose(found * np.reshape(areas, (rows, columns)), expected, rtol=1e-4)


def test_coupled_means():
    rng, moves = np.random.default_rng(0), plain.moves(2).astype(np.float32)
    volume, field = 30 * rng.random((len(moves), 9), np.float32), rng.random((2, 9), np.float32)
    means = np.empty_like(field)
    coupled_means(volume, moves, field, 0.4, means)
    np.testing.assert_allclose(means, plain.coupled_means(volume, moves, field, 0.4), atol=1e-4)


@pytest.mark.parametrize("shift", [0, 5])
def test_a_smooth_field_is_found_to_a_fraction_of_a_cell(shift):
    target = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(1, 6, 40, 48)), 1.2)
    rows, columns = np.indices((40, 48))
    field = np.array([[1.6 * np.sin(columns / 12), shift + 1.3 * np.cos(rows / 10)]])
    maps = [own.transpose(0, 2, 3, 1) for own in (displaced(target, field), target)]
    start = np.zeros_like(field) + np.reshape([0, shift], (2, 1, 1))
    found = LocalWarp().displacements(*maps, start=start if shift else None)
    assert np.abs(found - field)[..., 6:-6, 6:-12].mean() < 0.15


def test_blank_maps_stay_still():
    blank = np.zeros((1, 8, 8, 2))
    np.testing.assert_allclose(LocalWarp().displacements(blank, blank), 0, atol=1e-5)


def test_misfits_never_reach_a_kernel():
    maps = np.zeros((2, 8, 8, 2))
    with pytest.raises(ValueError, match="of one size"):
        LocalWarp().costs(maps, maps[:, 1:])
    with pytest.raises(ValueError, match="2 sources"):
        LocalWarp().costs(maps, maps, [(0, 2)])
    with pytest.raises(ValueError, match="do not fit"):
        displaced(maps, maps[:1])
