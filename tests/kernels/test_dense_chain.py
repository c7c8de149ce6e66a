import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

from reference.chains import markov_weight, summarise_paths
from statecut.kernels.dense_chain import forward_backward, viterbi


def infer(*chain):
    frames, states = chain[-1].shape
    posteriors, counts = np.empty((frames, states)), np.zeros((states, states))
    return forward_backward(*chain, posteriors, counts), posteriors, counts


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


def test_a_long_chain_of_many_states_equals_the_plain_recursion():
    rng = np.random.default_rng(0)
    frames, states = 3000, 21
    log_transitions = np.log(rng.dirichlet(np.ones(states), states))
    log_emissions = 8 * rng.normal(size=(frames, states))
    forward, backward = log_emissions.copy(), np.zeros((frames, states))
    for t in range(1, frames):
        forward[t] += logsumexp(forward[t - 1] + log_transitions.T, axis=1)
        backward[-t - 1] = logsumexp(log_transitions + log_emissions[-t] + backward[-t], axis=1)
    total = logsumexp(forward[-1])

    flat = np.zeros(states)
    found, posteriors, counts = infer(flat, log_transitions, flat, log_emissions)
    np.testing.assert_allclose(found, total)
    np.testing.assert_allclose(posteriors, np.exp(forward + backward - total), atol=1e-8)
    np.testing.assert_allclose(counts.sum(axis=1), posteriors[:-1].sum(axis=0))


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
