import numpy as np
import pytest
from scipy.stats import multivariate_normal

from reference.switching import random_systems, whiteners_of
from statecut.kernels.dynamics import whiteners as kernels
from statecut.kernels.dynamics.densities import log_densities, tiled
from statecut.kernels.dynamics.statistics import labelled_statistics


def densities(rows, whiteners, floor=-np.inf):
    found, floors = np.empty((len(rows), len(whiteners))), np.full(len(rows) + 7, floor)
    regressors = whiteners.shape[2] - whiteners.shape[1]
    blocks = np.resize(rows, (-(-len(rows) // 8), 8, rows.shape[1])).transpose(0, 2, 1).copy()
    log_densities(blocks, tiled(whiteners, np.zeros(0)), regressors, floors, found)
    return found


def test_only_densities_that_cannot_matter_are_left_unfinished():
    rng = np.random.default_rng(0)
    coefficients, noises = random_systems(rng, 6, 13, 1)
    labels, past = rng.integers(6, size=10).repeat(21), 5 * rng.normal(size=(210, 14))
    rows = np.c_[past, np.einsum("tij,tj->ti", coefficients[labels], past)]
    exact = densities(rows, whiteners_of(coefficients, noises))
    found = densities(rows, whiteners_of(coefficients, noises), -100.0)
    np.testing.assert_array_equal(np.maximum(found, -100), np.maximum(exact, -100))
    assert (found > exact).mean() > 0.3


@pytest.mark.parametrize(
    ("systems", "channels", "lags", "frames"), [(1, 1, 1, 1), (3, 2, 2, 300), (5, 9, 1, 70)]
)
def test_densities_equal_scipy(systems, channels, lags, frames):
    rng = np.random.default_rng(channels)
    coefficients, noises = random_systems(rng, systems, channels, lags)
    whiteners = whiteners_of(coefficients, noises)
    rows = rng.normal(size=(frames, whiteners.shape[2]))
    found = densities(rows, whiteners)
    total = kernels.summed_log_likelihood(whiteners, rows.T @ rows, float(frames))
    np.testing.assert_allclose(total, found.sum())
    for k in range(systems):
        residuals = rows[:, -channels:] - rows[:, :-channels] @ coefficients[k].T
        wanted = multivariate_normal(cov=noises[k]).logpdf(residuals)
        np.testing.assert_allclose(found[:, k], wanted)
        total = kernels.log_likelihood(whiteners[k], rows.T @ rows, float(frames))
        np.testing.assert_allclose(total, np.sum(wanted))
        np.testing.assert_allclose(kernels.coefficients(whiteners[k]), coefficients[k])


def test_rounding_costs_its_expected_squared_residual():
    coefficients, noises = random_systems(np.random.default_rng(0), 2, 3, 1)
    whiteners, rounding = whiteners_of(coefficients, noises), np.array([0.1, 0, 2])
    lost = tiled(whiteners, np.zeros(0))[1] - tiled(whiteners, rounding)[1]
    np.testing.assert_allclose(lost, np.linalg.inv(noises).diagonal(0, 1, 2) @ rounding / 2)


def test_the_best_whiteners_are_least_squares():
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(90, 7)), rng.integers(0, 2, 30).repeat(3)
    statistics = labelled_statistics(rows, labels, 2)
    found = kernels.best_whiteners(statistics, 1.0 * np.bincount(labels), 3)
    for k in range(2):
        own = rows[labels == k]
        np.testing.assert_allclose(statistics[k], own.T @ own)
        fit = np.linalg.lstsq(own[:, :4], own[:, 4:])[0]
        residuals = own[:, 4:] - own[:, :4] @ fit
        wanted = whiteners_of(fit.T[None], (residuals.T @ residuals / len(own))[None])
        np.testing.assert_allclose(found[k], wanted[0], atol=1e-12)


def test_instability_is_that_of_the_companion_matrix():
    coefficients, noises = random_systems(np.random.default_rng(0), 30, 2, 2)
    radii = [
        max(abs(np.linalg.eigvals(np.r_[both[:, :-1], np.eye(2, 4)]))) for both in coefficients
    ]
    found = kernels.unstable_systems(whiteners_of(coefficients, noises), 0.9)
    assert found.tolist() == [radius > 0.9 for radius in radii]
    assert 0 < found.sum() < 30
