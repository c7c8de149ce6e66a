"""Forward-backward and Viterbi, from log emissions, beside the faster of hmmlearn and dynamax."""

from collections.abc import Iterator

import jax
import numpy as np
from dynamax.hidden_markov_model import hmm_posterior_mode, hmm_smoother
from harness import Row, best_seconds
from hmmlearn import _hmmc

from statecut.core.threads import serial_blas
from statecut.kernels.chains import dense_chain

jax.config.update("jax_enable_x64", True)

FRAMES = 20_000
STATES = 3, 10, 30, 100


def sticky_chain(states: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Weak evidence, so that no state can ever be ruled out."""
    rng = np.random.default_rng(states)
    transitions = 0.9 * np.eye(states) + 0.1 * rng.dirichlet(np.full(states, 5.0), states)
    truth = rng.integers(states, size=FRAMES // 10).repeat(10)
    emissions = rng.normal(size=(FRAMES, states)) + 2 * np.eye(states)[truth]
    return np.full(states, 1 / states), transitions, emissions


def hmmlearn_smoother(initial: np.ndarray, transitions: np.ndarray, emissions: np.ndarray) -> tuple:
    """Its faster implementation, "scaling", without the estimator's checks."""
    likelihoods = np.exp(emissions)
    _, forward, scales = _hmmc.forward_scaling(initial, transitions, likelihoods)
    backward = _hmmc.backward_scaling(initial, transitions, likelihoods, scales)
    counts = _hmmc.compute_scaling_xi_sum(forward, transitions, backward, likelihoods)
    return forward * backward / scales[:, None], counts


def compare(states: int) -> Iterator[Row]:
    chain = initial, transitions, emissions = sticky_chain(states)
    ours = np.log(initial), np.log(transitions), np.zeros(states), emissions
    on_device = [jax.numpy.array(part) for part in chain]

    def smooth() -> np.ndarray:
        posteriors = np.empty_like(emissions)
        bounds = np.array([0, len(emissions)])
        dense_chain.forward_backward(*ours, bounds, posteriors, np.zeros((states, states)))
        return posteriors

    def decode() -> np.ndarray:
        path = np.empty(FRAMES, np.int64)
        dense_chain.viterbi(*ours, path)
        return path

    np.testing.assert_allclose(smooth(), hmmlearn_smoother(*chain)[0], atol=1e-9)
    np.testing.assert_array_equal(decode(), _hmmc.viterbi(*chain)[1])
    for work, own, hmmlearn, dynamax in [
        ("forward-backward", smooth, hmmlearn_smoother, hmm_smoother),
        ("Viterbi", decode, _hmmc.viterbi, hmm_posterior_mode),
    ]:
        peers = {
            "hmmlearn": best_seconds(lambda run=hmmlearn: run(*chain)),
            "dynamax": best_seconds(lambda run=dynamax: jax.block_until_ready(run(*on_device))),
        }
        with serial_blas:
            seconds = best_seconds(own)
        peer = min(peers, key=peers.get)
        yield Row(work, f"{FRAMES:,} frames, {states} states", seconds, peer, peers[peer])


def measure() -> list[Row]:
    return [row for states in STATES for row in compare(states)]
