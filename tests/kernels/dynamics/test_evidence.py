from itertools import combinations, pairwise

import numpy as np
import pytest

from reference.switching import sequential_evidence
from statecut.dynamics.switching.prior import Prior
from statecut.kernels.dynamics.evidence import best_partition, joined_evidence, packed_statistics


def random_prior(rng, channels):
    root = rng.normal(size=(2 * channels + 1, 2 * channels + 6))
    return Prior(root @ root.T, channels + 2.5, channels)


def in_prior_units(rows, prior):
    return rows @ np.linalg.inv(np.linalg.cholesky(prior.statistics)).T


@pytest.mark.parametrize(("channels", "intervals"), [(1, 3), (3, 37), (14, 2)])
def test_evidence_equals_a_product_of_predictions(channels, intervals):
    rng = np.random.default_rng(channels)
    prior, sizes = random_prior(rng, channels), rng.integers(1, 5, intervals + 1)
    rows = rng.normal(size=(sizes.sum(), 2 * channels + 1))
    spans = list(pairwise(np.r_[0, sizes.cumsum()]))
    *own, extra = [packed_statistics(in_prior_units(rows, prior), *span) for span in spans]

    terms = prior.evidence_terms(10, 1.0)
    found = joined_evidence(np.column_stack(own), sizes[:-1], extra, sizes[-1], channels + 1, terms)
    joined = [rows[np.r_[slice(*span), slice(*spans[-1])]] for span in spans[:-1]]
    wanted = [sequential_evidence(part, prior.statistics, prior.count, channels) for part in joined]
    np.testing.assert_allclose(found, wanted)


@pytest.mark.parametrize("seed", range(4))
def test_the_partition_is_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    prior, edges, longest, cost = random_prior(rng, 1), np.arange(0, 15, 2), 3, 0.5
    rows = rng.normal(size=(14, 3)) * rng.choice([0.2, 5], 7).repeat(2)[:, None]
    worth = {
        span: sequential_evidence(rows[slice(*span)], prior.statistics, prior.count, 1) - cost
        for span in combinations(edges, 2)
        if span[1] - span[0] <= 2 * longest
    }
    partitions = [(0, *cuts, 14) for n in range(7) for cuts in combinations(edges[1:-1], n)]
    best = max(partitions, key=lambda cuts: sum(worth.get(s, -np.inf) for s in pairwise(cuts)))

    terms = prior.evidence_terms(14, 1.0)
    found = best_partition(in_prior_units(rows, prior), edges, longest, cost, 2, terms)
    assert tuple(edges[found]) == best[:-1]
