from unittest.mock import patch

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from reference import switching as plain
from statecut.dynamics.switching import latent_smoother
from statecut.dynamics.switching.automaton import Automaton
from statecut.dynamics.switching.interacting import FIRST_VARIANCE, InteractingFilter
from statecut.dynamics.switching.latent_smoother import StateSmoother
from statecut.kernels.dynamics.rows import row_layout

SEEDS, SIZES, LAGS = st.integers(0, 9999), st.integers(1, 3), st.integers(1, 3)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(SEEDS, st.integers(1, 10), SIZES, LAGS, st.integers(1, 10))
def test_the_interacting_filter_equals_the_textbook_one(seed, count, size, lags, channels):
    rng = np.random.default_rng(seed)
    coefficients, noises = plain.random_systems(rng, count, size, lags)
    H, R = rng.normal(size=(channels, size)), rng.uniform(2, 3, channels)
    frames = np.where(rng.random((6, channels)) < 0.3, np.nan, rng.normal(size=(6, channels)))
    transitions, first = rng.dirichlet(np.ones(count), count), rng.dirichlet(np.ones(count))
    automaton = Automaton.from_transitions(count, transitions, first)
    found = InteractingFilter(plain.whiteners_of(coefficients, noises), H, R, automaton, 1.0)
    model = coefficients, noises, H, R, transitions, first, FIRST_VARIANCE
    np.testing.assert_allclose(found.advance(frames), plain.interacting_densities(frames, *model))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(SEEDS, st.sampled_from([1, 5, 40, 600]), st.integers(1, 2), LAGS, st.sampled_from([1, 1e-3]))
def test_the_smoother_equals_one_dense_gaussian(seed, frames, size, lags, sharpness):
    rng, layout = np.random.default_rng(seed), row_layout(size, lags)
    coefficients, noises = plain.random_systems(rng, 5, size, lags)
    if sharpness < 1:  # a random walk that is hardly measured, and so forgets slowly
        coefficients[:, :, :-1] = np.eye(size, size * lags)
    whiteners = plain.whiteners_of(coefficients, noises)
    sensors, pulls = sharpness * rng.normal(size=(3, size)), rng.normal(size=(frames, size))
    seen, driven = rng.random((frames, 3)) < [1, 0.5, 0.9], np.arange(frames) % 450 >= lags
    posteriors, later = rng.dirichlet(np.ones(5), (2, frames))

    one = frames * size  # the place of the constant
    states = np.arange(one).reshape(frames, size)
    rows = {
        t: np.r_[states[t - lags : t][::-1].ravel(), one, states[t]] for t in driven.nonzero()[0]
    }
    forms, whole = whiteners.mT @ whiteners, np.zeros((one + 1, one + 1))
    for t, own in enumerate(states):
        whole[np.ix_(own, own)] += sensors[seen[t]].T @ sensors[seen[t]]
        if driven[t]:
            whole[np.ix_(rows[t], rows[t])] += np.tensordot(posteriors[t], forms, 1)
        else:
            whole[own, own] += 1 / FIRST_VARIANCE
    covariance = np.linalg.inv(whole[:-1, :-1])
    mean = np.r_[covariance @ (pulls.ravel() - whole[:-1, -1]), 1]
    moments = np.pad(covariance, (0, 1)) + np.outer(mean, mean)

    with patch.object(latent_smoother, "_FEWEST_SHARED_FRAMES", 40 if seed % 2 else 1000):
        smoother = StateSmoother(layout, driven, seen)  # in up to six blocks, or in one
    smoother.smooth(forms, posteriors, sensors, pulls)
    close = {"rtol": 1e-6, "atol": 1e-7}
    np.testing.assert_allclose(smoother.states.ravel(), mean[:-1], **close)
    entropy = np.linalg.slogdet(2 * np.pi * np.e * covariance)[1] / 2
    np.testing.assert_allclose(smoother.entropy, entropy, **close)
    present = moments[states[:, :, None], states[:, None, :]]
    np.testing.assert_allclose(smoother.seen_moments, np.tensordot(seen.T, present, 1), **close)
    statistics = np.zeros_like(forms)
    for t, row in rows.items():
        statistics += later[t, :, None, None] * moments[np.ix_(row, row)]
    np.testing.assert_allclose(smoother.statistics(later), statistics, **close)
