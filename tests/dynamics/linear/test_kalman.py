import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from statsmodels.tsa.statespace.kalman_smoother import KalmanSmoother

from reference.kalman import condition
from statecut import LinearSystem
from statecut.dynamics.linear import kalman


def random_system(rng, n, channels, lags=1):
    """With `channels=None`, the state is measured exactly."""

    def covariance(size):
        root = rng.normal(size=(size, size))
        return root @ root.T / size + 0.2 * np.eye(size)

    F = rng.normal(size=(n, n * lags))
    F *= 0.9 / np.linalg.norm(F, 2) / lags
    sensor = (rng.normal(size=(channels, n)), covariance(channels)) if channels else ()
    return LinearSystem(
        F, rng.normal(size=n), covariance(n), rng.normal(size=n), covariance(n), *sensor
    )


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    seed=st.integers(0, 10**6),
    n=st.integers(1, 6),
    channels=st.none() | st.integers(1, 6),
    lags=st.integers(1, 3),
    count=st.integers(1, 8),
    missing=st.sampled_from([0, 0.3, 0.9]),
)
def test_inference_equals_conditioning_the_joint_gaussian(seed, n, channels, lags, count, missing):
    rng = np.random.default_rng(seed)
    system = random_system(rng, n, channels, lags)
    frames = system.generate(count, rng)
    frames[rng.random(frames.shape) < missing] = np.nan
    sensor = (system.H, system.R) if channels else (np.eye(n), np.zeros((n, n)))
    model = (system.F, system.g, system.Q, system.initial_mean, system.initial_covariance, *sensor)

    log_likelihood, means, covariances = condition(*model, frames)
    smoothed, filtered = system.smooth(frames), system.filter(frames)
    assert system.score(frames) == pytest.approx(log_likelihood)
    assert smoothed.log_likelihood == filtered.log_likelihood == system.score(frames)
    assert_allclose(smoothed.means, means, atol=1e-8)
    assert_allclose(smoothed.covariances, covariances, atol=1e-8)
    assert_allclose(smoothed.variances, np.einsum("tii->ti", covariances), atol=1e-8)
    for t in range(count):
        _, means, covariances = condition(*model, frames[: t + 1])
        assert_allclose(filtered.means[t], means[t], atol=1e-8)
        assert_allclose(filtered.covariances[t], covariances[t], atol=1e-8)


@pytest.mark.parametrize(("n", "channels"), [(2, 2), (3, 7), (8, 3), (32, 32)])
@pytest.mark.parametrize("block_cells", [1, 2**19])
def test_long_sequences_with_gaps_agree_with_statsmodels(n, channels, block_cells, monkeypatch):
    monkeypatch.setattr(kalman, "_BLOCK_CELLS", block_cells)
    system = random_system(np.random.default_rng(n), n, channels)
    frames = system.generate(700, 0)
    frames[200:210], frames[400:550, 0] = np.nan, np.nan
    peer = KalmanSmoother(channels, n, tolerance=0)
    peer.bind(frames)
    peer["transition"], peer["state_intercept"], peer["state_cov"] = system.F, system.g, system.Q
    peer["design"], peer["obs_cov"], peer["selection"] = system.H, system.R, np.eye(n)
    peer.initialize_known(system.initial_mean, system.initial_covariance)
    expected = peer.smooth()

    filtered, smoothed = system.filter(frames), system.smooth(frames)
    assert system.score(frames) == pytest.approx(expected.llf, rel=1e-11)
    assert_allclose(filtered.means, expected.filtered_state.T, atol=1e-10)
    assert_allclose(filtered.covariances, expected.filtered_state_cov.T, atol=1e-10)
    assert_allclose(smoothed.means, expected.smoothed_state.T, atol=1e-10)
    assert_allclose(smoothed.covariances, expected.smoothed_state_cov.T, atol=1e-10)


def test_settled_covariances_are_stored_once():
    system = random_system(np.random.default_rng(0), 3, 3)
    assert len(system.smooth(system.generate(20_000, 0)).distinct_covariances) < 200


def test_a_slowly_settling_covariance_is_not_frozen_early():
    system = LinearSystem(1.0, Q=1e-8, initial_mean=0, initial_covariance=1, R=1.0)
    variance = system.filter(np.zeros(300_000)).variances[-1, 0]
    assert variance == pytest.approx((np.sqrt(1e-16 + 4e-8) - 1e-8) / 2, rel=1e-8)


def test_frames_with_no_density_are_an_error():
    with pytest.raises(ValueError, match="no density"):
        LinearSystem(0.5 * np.eye(2), Q=0.0).score(np.ones((3, 2)))
