from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

from reference.chains import markov_weight, summarise_paths
from statecut.kernels.chains.dense_chain import forward_backward, viterbi


def infer(*chain, bounds=None):
    frames, states = chain[-1].shape
    posteriors, counts = np.empty((frames, states)), np.zeros((states, states))
    bounds = np.array(bounds or [0, frames])
    return forward_backward(*chain, bounds, posteriors, counts), posteriors, counts


@settings(derandomize=True, deadline=None, max_examples=80)
@given(
    seed=st.integers(0, 10_000),
    frames=st.integers(1, 5),
    states=st.integers(1, 3),
    contrast=st.sampled_from([1.0, 60.0, 3000.0]),
    structure=st.sampled_from(["dense", "rare", "upper"]),
)
def test_inference_equals_enumeration(seed, frames, states, contrast, structure):
    rng = np.random.default_rng(seed)
    log_transitions = rng.uniform(-59 if structure == "rare" else -3, 0, (states, states))
    if structure == "upper":
        log_transitions[np.tril_indices(states, -1)] = -np.inf
    log_emissions = contrast * rng.normal(size=(frames, states))
    chain = rng.normal(size=states), log_transitions, rng.normal(size=states), log_emissions
    *expected, best = summarise_paths(lambda path: markov_weight(path, *chain), frames, states)

    for found, wanted in zip(infer(*chain), expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-9)
    path = np.empty(frames, np.int64)
    np.testing.assert_allclose(viterbi(*chain, path), best)
    np.testing.assert_allclose(markov_weight(path, *chain), best)


def plain_recursion(log_initial, log_transitions, log_final, log_emissions):
    forward, backward = log_emissions.copy(), np.zeros_like(log_emissions)
    forward[0], backward[-1] = forward[0] + log_initial, log_final
    for t in range(1, len(forward)):
        forward[t] += np.logaddexp.reduce(forward[t - 1] + log_transitions.T, axis=1)
        ahead = log_emissions[-t] + backward[-t]
        backward[-t - 1] = np.logaddexp.reduce(log_transitions + ahead, axis=1)
    total = logsumexp(forward[-1] + log_final)
    pairs = forward[:-1, :, None] + log_transitions + (log_emissions + backward)[1:, None]
    return total, np.exp(forward + backward - total), np.exp(pairs - total).sum(axis=0)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    seed=st.integers(0, 10_000),
    frames=st.integers(1, 300) | st.sampled_from([1999, 2000, 2001, 2009, 4000, 4321]),
    states=st.sampled_from([1, 2, 3, 4, 5, 9, 21]),
    contrast=st.sampled_from([0.0, 0.02, 1.0, 100.0]),
    switch_cost=st.sampled_from([0.0, 4.0, 55.0]),  # the last, with little contrast, never forgets
)
def test_a_long_chain_equals_the_plain_recursion(seed, frames, states, contrast, switch_cost):
    rng = np.random.default_rng(seed)
    log_transitions = rng.uniform(-1, 1, (states, states)) - switch_cost
    np.fill_diagonal(log_transitions, 0)
    log_emissions = contrast * rng.normal(size=(frames, states))
    chain = 3 * rng.normal(size=states), log_transitions, rng.normal(size=states), log_emissions
    for found, wanted in zip(infer(*chain), plain_recursion(*chain), strict=True):
        np.testing.assert_allclose(found, wanted, rtol=1e-7, atol=1e-9)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    seed=st.integers(0, 10_000),
    lengths=st.lists(st.integers(1, 9) | st.sampled_from([250, 1000, 1999]), min_size=2, max_size=6)
    | st.sampled_from([[2000, 2000, 1], [250] * 9, [1] * 20, [1999, 1, 1, 7]]),
    states=st.sampled_from([1, 3, 9]),
    switch_cost=st.sampled_from([2.0, 55.0, 70.0]),  # the last is worked in logs
)
def test_joined_sequences_are_independent(seed, lengths, states, switch_cost):
    rng, bounds = np.random.default_rng(seed), [0, *np.cumsum(lengths).tolist()]
    log_transitions = rng.uniform(-1, 1, (states, states)) - switch_cost * (1 - np.eye(states))
    chain = 3 * rng.normal(size=states), log_transitions, 3 * rng.normal(size=states)
    log_emissions = rng.normal(size=(bounds[-1], states))
    each = [plain_recursion(*chain, log_emissions[start:end]) for start, end in pairwise(bounds)]
    totals, posteriors, counts = zip(*each, strict=True)
    expected = sum(totals), np.concatenate(posteriors), sum(counts)
    for found, wanted in zip(infer(*chain, log_emissions, bounds=bounds), expected, strict=True):
        np.testing.assert_allclose(found, wanted, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize(("frames", "states"), [(64, 3), (65, 8), (129, 9), (300, 13), (200, 30)])
@pytest.mark.parametrize("impossible", [0.0, 0.4])
def test_the_best_path_equals_the_plain_recursion(frames, states, impossible):
    rng = np.random.default_rng(states)
    log_transitions = rng.normal(size=(states, states))
    log_transitions[rng.random((states, states)) < impossible * (1 - np.eye(states))] = -np.inf
    chain = rng.normal(size=states), log_transitions, rng.normal(size=states)
    log_emissions = 3 * rng.normal(size=(frames, states))
    best = total = chain[0] + log_emissions[0]
    for own in log_emissions[1:]:
        best = (best + log_transitions.T).max(axis=1) + own
        total = logsumexp(total + log_transitions.T, axis=1) + own

    path = np.empty(frames, np.int64)
    found = viterbi(*chain, log_emissions, path), markov_weight(path, *chain, log_emissions)
    np.testing.assert_allclose(found, (best + chain[2]).max())
    log_total, posteriors, counts = infer(*chain, log_emissions)
    np.testing.assert_allclose(log_total, logsumexp(total + chain[2]))
    np.testing.assert_allclose(counts.sum(axis=0), posteriors[1:].sum(axis=0))
