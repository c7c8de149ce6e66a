import numpy as np
import pytest

from reference.recognition import divided, edge_responses, pooled, resampled, ridge_responses
from statecut.kernels.lattice.local_features import normalise_groups, pool_responses, resample


@pytest.mark.parametrize("cells", [4, 7])
def test_pooled_responses(cells):
    images = np.random.default_rng(0).random((2, 2 * cells, 2 * cells), np.float32)
    features = np.zeros((2, cells, cells, 17), np.float32)
    energies = np.empty((2, 2, cells, cells), np.float32)
    pool_responses(images, features, energies)
    for image, found, energy in zip(images.astype(float), features, energies, strict=True):
        padded = np.pad(image, 2, mode="edge")
        edges, ridges = pooled(edge_responses(padded)), pooled(ridge_responses(padded))
        np.testing.assert_allclose(found[..., :16], np.dstack([edges, ridges]), atol=1e-6)
        np.testing.assert_allclose(energy, [edges.sum(axis=-1), ridges.sum(axis=-1)], atol=1e-5)
    assert not features[..., 16].any()
    alone = np.empty((2, cells, cells, 8), np.float32)
    pool_responses(images, alone, np.empty((2, 1, cells, cells), np.float32))
    np.testing.assert_array_equal(alone, features[..., 8:16])


def test_normalise_groups():
    rng = np.random.default_rng(0)
    features = rng.random((2, 3, 3, 17), np.float32)
    divisors = 1 + rng.random((2, 2, 3, 3), np.float32)
    expected = divided(features, divisors)
    expected[..., :16] **= 0.5
    normalise_groups(features, divisors)
    np.testing.assert_allclose(features, expected, rtol=1e-6)


def test_resample():
    rng = np.random.default_rng(0)
    planes = rng.random((2, 3, 6, 9), np.float32)
    shifts = rng.uniform(-7, 7, (2, 2, 6, 9)).astype(np.float32)
    found = np.empty_like(planes)
    resample(planes, shifts, found)
    for n, p in np.ndindex(2, 3):
        expected = resampled(planes[n, p], shifts[n])
        np.testing.assert_allclose(found[n, p], expected, atol=1e-5)
