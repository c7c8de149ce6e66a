from itertools import groupby, product

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from reference.chains import semi_markov_weight, summarise_paths
from statecut.kernels.chains.semi_markov import filter_frames, forward_backward, viterbi

tiny_problems = given(
    seed=st.integers(0, 10_000),
    frames=st.integers(1, 6),
    states=st.integers(2, 3),
    ages=st.integers(2, 4),
    contrast=st.sampled_from([1.0, 30.0]),
)


def random_chain(seed, frames, states, ages, contrast):
    rng = np.random.default_rng(seed)
    switches = rng.uniform(0.1, 1, (states, states)) * (1 - np.eye(states))
    switches /= switches.sum(axis=1, keepdims=True)
    hazards = rng.uniform(0.05, 0.95, (states, ages))
    emissions = contrast * rng.normal(size=(frames, states))
    return rng.dirichlet(np.ones(states)), switches, hazards, emissions


@settings(derandomize=True, deadline=None, max_examples=40)
@tiny_problems
def test_inference_equals_enumeration(seed, frames, states, ages, contrast):
    chain = initial, switches, hazards, emissions = random_chain(
        seed, frames, states, ages, contrast
    )
    total, posteriors, steps, best = summarise_paths(
        lambda path: semi_markov_weight(path, *chain), frames, states
    )
    ended, cut_short = np.zeros((2, states, ages))
    for path in product(range(states), repeat=frames):
        share = np.exp(semi_markov_weight(path, *chain) - total)
        *whole, last = [(state, min(len(list(run)), ages) - 1) for state, run in groupby(path)]
        cut_short[last] += share
        for interval in whole:
            ended[interval] += share

    found = np.empty((frames, states))
    counts = np.zeros((states, states)), np.zeros((states, ages)), np.zeros((states, ages))
    np.testing.assert_allclose(forward_backward(*chain, found, counts), total, atol=1e-9)
    np.testing.assert_allclose(found, posteriors, atol=1e-9)
    for own, wanted in zip(counts, [steps * (switches > 0), ended, cut_short], strict=True):
        np.testing.assert_allclose(own, wanted, atol=1e-9)

    path = np.empty(frames, np.int64)
    with np.errstate(divide="ignore"):
        weight = viterbi(np.log(initial), np.log(switches), hazards, emissions, path)
    np.testing.assert_allclose([weight, semi_markov_weight(path, *chain)], best)


@settings(derandomize=True, deadline=None, max_examples=15)
@tiny_problems
def test_filtering_equals_enumeration_of_each_prefix(seed, frames, states, ages, contrast):
    initial, switches, hazards, emissions = random_chain(seed, frames, states, ages, contrast)
    filtered = filter_frames(np.outer(initial, np.eye(1, ages)), switches, hazards, emissions)[0]
    for t in range(frames):
        chain = initial, switches, hazards, emissions[: t + 1]
        wanted = summarise_paths(lambda path, c=chain: semi_markov_weight(path, *c), t + 1, states)
        np.testing.assert_allclose(filtered[t], wanted[1][-1], atol=1e-9)
