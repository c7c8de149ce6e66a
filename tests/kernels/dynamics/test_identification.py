import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from reference.identification import radius, ridge_fit, row_sum
from statecut.kernels.dynamics import identification as kernels
from statecut.kernels.dynamics.identification import GERSHGORIN, SPECTRAL, STABILITY_LIMIT
from statecut.kernels.dynamics.statistics import lagged_rows


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    seed=st.integers(0, 10**6),
    channels=st.integers(1, 16),
    lags=st.integers(1, 3),
    steps=st.sampled_from([1, 2, 4, 10, 60]),
    growth=st.sampled_from([0.0, 0.9, 1.0, 1.05]),
    constraint=st.sampled_from([GERSHGORIN, SPECTRAL]),
)
def test_the_fit_is_equation_4_with_its_bound_at_the_limit(
    seed, channels, lags, steps, growth, constraint
):
    series = np.random.default_rng(seed).normal(size=(lags + steps, channels))
    for t in range(1, len(series)):
        series[t] += growth * series[t - 1]
    rows = lagged_rows(series, lags)
    F, g, ridge = kernels.identify(rows.T @ rows, channels, constraint, STABILITY_LIMIT)

    expected_F, expected_g, residuals = ridge_fit(series, lags, ridge)
    assert_allclose(F, expected_F, atol=1e-5)
    assert_allclose(g, expected_g, atol=1e-4)
    scatter = kernels.residual_scatter(rows.T @ rows, F, g)
    assert_allclose(scatter, residuals.T @ residuals, atol=1e-4)
    bound = row_sum if constraint == GERSHGORIN else radius
    assert radius(F) < 1
    if bound(ridge_fit(series, lags, 0)[0]) < STABILITY_LIMIT:
        assert ridge == 0
    else:
        assert STABILITY_LIMIT - 1e-5 < bound(F) < STABILITY_LIMIT + 1e-12


@pytest.mark.parametrize(
    "F",
    [
        np.zeros((2, 2)),
        np.array([[0.0, 5.0], [0.0, 0.0]]),
        np.array([[0.9, 100.0], [0.0, 0.9]]),
        np.array([[0.0, -3.0], [3.0, 0.0]]),
        np.array([[1.9, -0.95]]),
        np.random.default_rng(0).normal(size=(7, 21)),
    ],
)
def test_squaring_finds_the_spectral_radius(F):
    assert kernels.spectral_radius(F, 0.0) == pytest.approx(radius(F), rel=1e-6)


def test_frames_that_never_move_give_their_own_rest_point():
    rows = lagged_rows(np.full((9, 2), 0.3), 1)
    F, g, _ = kernels.identify(rows.T @ rows, 2, GERSHGORIN, STABILITY_LIMIT)
    assert not F.any()
    assert_allclose(g, 0.3)
