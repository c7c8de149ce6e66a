from itertools import pairwise

import numpy as np
import pytest

from reference.chains import semi_markov_weight, summarise_paths
from statecut.kernels.chains.automaton import best_automaton, infer_geometric, log_prior


def random_counts(rng, systems, ages):
    switched = rng.uniform(0, 9, (systems, systems)) * (1 - np.eye(systems))
    return rng.uniform(0, 3, systems), switched, *rng.uniform(0, 20, (2, systems, ages))


@pytest.mark.parametrize("ages", [1, 5])
def test_the_m_step_adds_the_imagined_events_and_maximises_the_posterior(ages):
    rng = np.random.default_rng(ages)
    first, switched, stayed, ended = counts = random_counts(rng, 3, ages)
    initial, switches, hazards = best_automaton(counts, 10.0)
    imagined = np.r_[np.full(ages - 1, 0.5), 5]
    np.testing.assert_allclose(initial, (first + 1) / (first + 1).sum())
    np.testing.assert_allclose(switches * (switched.sum(1) + 2)[:, None], switched + 1 - np.eye(3))
    np.testing.assert_allclose(hazards, (ended + imagined / 10) / (ended + stayed + imagined))

    def objective(initial, switches, hazards):
        events = first @ np.log(initial) + np.sum(switched * np.log(switches + np.eye(3)))
        events += np.sum(ended * np.log(hazards) + stayed * np.log1p(-hazards))
        return events + log_prior(initial, switches, hazards, 10.0)

    best = initial, switches, hazards
    for _ in range(20):
        other = best_automaton(random_counts(rng, 3, ages), 10.0)
        near = (
            own + rng.normal(0, 1e-3) * (far - own) for own, far in zip(best, other, strict=True)
        )
        assert objective(*near) < objective(*best)


def test_old_ages_share_a_hazard_but_the_last_has_its_own():
    hazards = best_automaton(random_counts(np.random.default_rng(0), 2, 100), 30.0)[2][0]
    assert len(set(hazards[:10])) == 10 and len(set(hazards[50:99])) < 8
    assert hazards[-1] != hazards[-2]


def test_several_sequences_add_up_to_their_enumerations():
    rng = np.random.default_rng(0)
    automaton = best_automaton(random_counts(rng, 3, 1), 4.0)
    emissions, bounds, posteriors = rng.normal(size=(8, 3)), [0, 3, 4, 8], np.empty((8, 3))
    totals, shares, pairs, _ = zip(
        *[
            summarise_paths(lambda p, e=own: semi_markov_weight(p, *automaton, e), len(own), 3)
            for own in (emissions[start:end] for start, end in pairwise(bounds))
        ],
        strict=True,
    )
    total, counts = infer_geometric(*automaton, emissions, np.array(bounds), posteriors)
    first, switched, stayed, ended = counts
    assert total == pytest.approx(sum(totals))
    np.testing.assert_allclose(posteriors, np.concatenate(shares))
    np.testing.assert_allclose(first, sum(own[0] for own in shares))
    np.testing.assert_allclose(switched + np.diag(stayed[:, 0]), sum(pairs))
    np.testing.assert_allclose(ended[:, 0], switched.sum(axis=1))
