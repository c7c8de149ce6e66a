import numpy as np
import pytest

from statecut.kernels.chains.semi_markov import scaled_emissions
from statecut.kernels.dynamics.statistics import interval_statistics, lagged_rows
from statecut.kernels.simd.linalg import cholesky, inverse_root, solve_lower
from statecut.kernels.simd.tiles import padded


@pytest.mark.parametrize("size", [1, 2, 7, 8, 9, 20])
def test_factor_and_solves_equal_numpy(size):
    rng = np.random.default_rng(size)
    root = rng.normal(size=(size + 2, size + 5))
    matrix = padded(root @ root.T)
    expected = np.linalg.cholesky(matrix[:size, :size])
    cholesky(matrix, size)
    np.testing.assert_allclose(np.triu(matrix[:size, :size]), expected.T, atol=1e-12)
    inverse = np.full_like(matrix, np.nan)
    inverse_root(matrix, inverse, size)
    np.testing.assert_allclose(inverse[:size, :size], np.linalg.inv(expected), atol=1e-12)

    vector = rng.normal(size=size)
    wanted = np.linalg.solve(expected, vector)
    solve_lower(expected, vector, size)
    np.testing.assert_allclose(vector, wanted)


def test_an_indefinite_matrix_gives_nan():
    matrix = padded(np.array([[1.0, 2.0], [2.0, 1.0]]))
    cholesky(matrix, 2)
    assert np.isnan(matrix[1, 1])


def test_exponential_equals_numpy_and_flushes():
    points = np.r_[-np.inf, -201, np.linspace(-200, 0, 999)][None]
    scaled = np.empty_like(points)
    assert scaled_emissions(points, scaled) == 0
    np.testing.assert_allclose(scaled, np.exp(points) * (points >= -200), rtol=1e-13)


def test_statistics_are_sums_of_outer_products():
    series = np.random.default_rng(0).normal(size=(9, 2))
    rows = np.array([[*series[t - 1], *series[t - 2], 1, *series[t]] for t in range(2, 9)])
    np.testing.assert_array_equal(lagged_rows(series, 2), rows)
    found = interval_statistics(rows, np.array([1, 4]), np.array([4, 4]))
    np.testing.assert_allclose(found[0], sum(np.outer(row, row) for row in rows[1:4]))
    assert not found[1].any()
