import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from statecut import DynamicsClustering, HybridSystem, limit_threads
from statecut.datasets.simulated_motion import switching_rotations
from statecut.dynamics.linear.generation import frame_ages
from statecut.dynamics.scoring import matched_accuracy
from statecut.dynamics.search.filling import draw_jointly, filled
from statecut.dynamics.search.objective import Objective
from statecut.dynamics.search.sample import Sample
from statecut.dynamics.switching.prior import whitening
from statecut.dynamics.switching.recording import Recording


@settings(derandomize=True, deadline=None, max_examples=30)
@given(seed=st.integers(0, 10_000), channels=st.integers(1, 3), lags=st.integers(1, 3))
def test_draws_have_the_mean_and_covariance_of_a_dense_regression(seed, channels, lags):
    rng, ages = np.random.default_rng(seed), frame_ages(np.array([7, 1, 5]))
    frames, labels = rng.normal(size=(len(ages), channels)), rng.integers(2, size=len(ages))
    whiteners = rng.normal(size=(2, channels, (lags + 1) * channels + 1))
    missing = rng.random(frames.shape) < 0.4
    missing[3, 0] = True

    def residuals(values):
        full = frames.copy()
        full[missing] = values
        return np.concatenate(
            [
                whiteners[labels[t]] @ np.r_[full[t - lags : t][::-1].ravel(), 1, full[t]]
                for t in np.flatnonzero(ages >= lags)
            ]
        )

    def draw(noise):
        return draw_jointly(np.where(missing, np.nan, frames), ages, labels, whiteners, noise)

    units, zero = np.eye(missing.sum()), np.zeros(missing.sum())
    slopes = np.array([residuals(unit) - residuals(zero) for unit in units])
    covariance = np.linalg.inv(slopes @ slopes.T + units)
    np.testing.assert_allclose(draw(zero), -covariance @ slopes @ residuals(zero), atol=1e-6)
    spreads = np.array([draw(unit) - draw(zero) for unit in units])
    np.testing.assert_allclose(spreads.T @ spreads, covariance, atol=1e-6)


def occluded(seed):
    made = switching_rotations(3000, 5, 16, spread=0.3, random_state=seed)
    rng = np.random.default_rng(seed)
    for point in np.split(made.sequence, 8, axis=1):
        for start in rng.integers(3000, size=40):
            point[start : start + rng.integers(3, 31)] = np.nan
    return made


@pytest.mark.parametrize("seed", range(2))
def test_points_that_are_often_lost_leave_the_labels_right(seed):
    made = occluded(seed)
    assert matched_accuracy(made.labels, HybridSystem().fit_predict(made.sequence)) > 0.97


def test_the_clustering_alone_is_right_and_the_same_on_one_thread():
    made = occluded(0)
    before, clustering = made.sequence.copy(), DynamicsClustering().fit(made.sequence)
    with limit_threads(1):
        alone = DynamicsClustering().fit(made.sequence)
    np.testing.assert_array_equal(clustering.labels_at(5), alone.labels_at(5))
    np.testing.assert_array_equal(made.sequence, before)
    assert matched_accuracy(made.labels, clustering.labels_at(5)) > 0.97
    assert np.isfinite(list(clustering.errors_.values())).all()


def test_a_jump_is_not_explained_by_wild_values_in_a_gap():
    rng = np.random.default_rng(0)
    steps = 0.01 * rng.normal(size=(400, 2))
    frames = np.c_[steps[:, 0].cumsum(), np.sin(np.arange(400) / 20) + steps[:, 1]]
    frames[1:, 0] += 0.05 * frames[:-1, 1].cumsum()
    frames[200:, 0] += 40
    frames[195:205, 1] = np.nan
    recording = Recording(frames, np.array([400]))
    sample = Sample(recording, np.zeros(1, int), np.full(2, 1e-10), np.arange(400))
    objective = Objective(sample, 1, 20)
    drawn = filled(objective, objective.refined(objective.start, 4)).recording.frames
    assert np.abs(drawn[195:205, 1]).max() <= np.nanmax(np.abs(frames[:, 1]))


def test_dependent_channels_with_large_values_can_be_whitened():
    rows = 1000 * np.random.default_rng(0).normal(size=(5, 40))
    assert np.isfinite(whitening(rows.T @ rows / 5)).all()
