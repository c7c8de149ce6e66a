from itertools import pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from reference.chains import markov_weight, summarise_paths
from statecut.dynamics.switching.automaton import sticky_posteriors
from statecut.kernels.chains.dense_chain import forward_backward

SEEDS, CONTRASTS = st.integers(0, 9999), st.sampled_from([0.1, 3.0, 500.0])
HAZARDS = st.sampled_from([1e-7, 0.05, 0.9])


def dense(states, hazard):
    transitions = np.where(np.eye(states), 1 - hazard * (states > 1), hazard / max(states - 1, 1))
    return np.full(states, -np.log(states)), np.log(transitions), np.zeros(states)


def check(found, total, posteriors, counts, least):
    np.testing.assert_allclose(found[:2], [total, counts.sum() - counts.trace()], atol=1e-7)
    np.testing.assert_allclose(found[2], posteriors * (posteriors > least), atol=1e-9)
    np.testing.assert_array_equal(found[3], posteriors.argmax(axis=1))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    SEEDS,
    st.lists(st.integers(1, 4), min_size=1, max_size=3),
    st.integers(1, 3),
    HAZARDS,
    CONTRASTS,
)
def test_it_equals_enumeration(seed, lengths, states, hazard, contrast):
    bounds = np.r_[0, np.cumsum(lengths)]
    emissions = contrast * np.random.default_rng(seed).normal(size=(bounds[-1], states))

    def enumerated(own):
        chain = *dense(states, hazard), own
        return summarise_paths(lambda path: markov_weight(path, *chain), *own.shape)[:3]

    each = [enumerated(emissions[start:end]) for start, end in pairwise(bounds)]
    totals, posteriors, counts = zip(*each, strict=True)
    found = sticky_posteriors(emissions, bounds, hazard, 0.01)
    check(found, sum(totals), np.concatenate(posteriors), sum(counts), 0.01)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(SEEDS, st.sampled_from([2, 8, 9, 30]), HAZARDS, CONTRASTS)
def test_a_long_chain_equals_the_dense_one(seed, states, hazard, contrast):
    emissions = contrast * np.random.default_rng(seed).normal(size=(2000, states))
    bounds, posteriors = np.array([0, 700, 1100, 2000]), np.empty_like(emissions)
    counts = np.zeros((states, states))
    total = forward_backward(*dense(states, hazard), emissions, bounds, posteriors, counts)
    check(sticky_posteriors(emissions, bounds, hazard, 0.0), total, posteriors, counts, 0.0)
