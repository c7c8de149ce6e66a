import numpy as np
import pytest

from reference.chains import semi_markov_weight
from reference.switching import random_systems
from statecut.kernels.dynamics.switching_run import run_automaton, run_systems


def test_paths_are_drawn_as_often_as_they_are_likely():
    switches = np.array([[0, 0.3, 0.7], [0.5, 0, 0.5], [0.9, 0.1, 0]])
    hazards = np.array([[0.2, 0.7], [0.6, 0.3], [0.5, 0.5]])
    draws = np.random.default_rng(0).random((100_000, 4))
    labels = run_automaton(switches, hazards, np.zeros((len(draws), 2), np.int64), draws)
    paths, counts = np.unique(labels, axis=0, return_counts=True)
    chain = np.eye(3)[0], switches, hazards, np.zeros((4, 3))
    assert len(paths) == 27
    wanted = [np.exp(semi_markov_weight(path, *chain)) for path in paths]
    np.testing.assert_allclose(counts / len(draws), wanted, atol=0.004)


@pytest.mark.parametrize("size", [1, 3])
def test_states_follow_the_recursion_up_to_their_limits(size):
    rng = np.random.default_rng(0)
    coefficients, noises = random_systems(rng, 2, size, 2)
    roots, labels = np.linalg.cholesky(noises), rng.integers(0, 2, (1, 20))
    found = rng.normal(size=(1, 22, size))
    wanted = found[0].copy()
    for t, k in enumerate(labels[0], 2):
        past = np.r_[wanted[t - 1], wanted[t - 2], 1]
        wanted[t] = np.clip(coefficients[k] @ past + roots[k] @ wanted[t], -2, 2)
    run_systems(coefficients, roots, labels, np.full((1, size), 2.0), found)
    np.testing.assert_allclose(found[0], wanted)
