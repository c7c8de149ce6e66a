"""The search's objective and its frame weight, against plain sums."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

from reference import gradients
from reference.switching import sequential_evidence
from statecut.datasets.simulated_motion import switching_rotations
from statecut.dynamics.search.objective import Objective
from statecut.dynamics.search.sample import Sample
from statecut.dynamics.search.splitting import by_position, split
from statecut.dynamics.switching.prior import Prior
from statecut.dynamics.switching.recording import Recording
from statecut.kernels.dynamics.gradients import gradient_variances
from statecut.kernels.dynamics.statistics import labelled_statistics, lagged_rows


def objective_of(frames):
    recording, rounding = Recording(frames, np.array([len(frames)])), np.zeros(frames.shape[1])
    return Objective(Sample(recording, np.zeros(1, int), rounding, np.arange(len(frames))), 1, 2)


@pytest.mark.parametrize("channels", [1, 3, 14])
def test_evidence_equals_a_product_of_predictions(channels):
    rng = np.random.default_rng(channels)
    root = rng.normal(size=(2 * channels + 1, 2 * channels + 6))
    prior = Prior(root @ root.T, channels + 2.5, channels)
    rows = lagged_rows(rng.normal(size=(8, channels)), 1)
    wanted = sequential_evidence(rows, prior.statistics, prior.count, channels)
    assert prior.log_evidence((rows.T @ rows)[None])[0] == pytest.approx(wanted)


def test_the_score_is_a_close_lower_bound_on_the_sum_over_all_labels(monkeypatch):
    monkeypatch.setattr(Sample, "steps", np.array([1e9]))  # no frame is an outlier
    monkeypatch.setattr(Objective, "hazard", lambda *_: 0.2)
    frames = np.r_[np.zeros(6), np.full(6, 3.0)] + np.random.default_rng(0).normal(0, 0.3, 12)
    objective, rows = objective_of(frames[:, None]), lagged_rows(frames[:, None], 1)
    objective.prior = Prior(np.diag([20, 0.02, 0.3]), 3, 1)
    level = objective.refined(split(objective, objective.start, [by_position], 1), 20)

    def log_joint(labels):
        switches = np.count_nonzero(np.diff(labels))
        chain = np.log(0.5 * 0.2**switches * 0.8 ** (10 - switches))
        return chain + objective.evidence(labelled_statistics(rows, np.array(labels), 2)).sum()

    exact = logsumexp([log_joint(labels) for labels in product((0, 1), repeat=11)])
    bound = objective.score(level) + np.log1p(level.switches) / 2
    assert level.count == 2 and exact - 1.5 < bound <= exact


def test_em_raises_the_score():
    objective = objective_of(switching_rotations(1000, 3, 2, spread=0.3, random_state=0).sequence)
    level, scores = split(objective, objective.start, [by_position], 1), []
    for _ in range(8):
        scores.append(objective.score(level := objective.refined(level, 1)))
    assert np.diff(scores).min() > -0.05 and scores[-1] > scores[0] + 5


@settings(derandomize=True, deadline=None, max_examples=20)
@given(rows=st.integers(1, 30), channels=st.integers(1, 4), span=st.integers(1, 12))
def test_gradient_variances_equal_the_plain_sum(rows, channels, span):
    white = np.random.default_rng(rows).normal(size=(rows, 2 * channels + 1))
    wanted = gradients.gradient_variances(white, channels, span)
    np.testing.assert_allclose(gradient_variances(white, channels, span), wanted, atol=1e-9)
