import numpy as np
import pytest

from reference import behaviours as plain
from statecut.kernels.dynamics import change_points


def blocks(seed, count):
    rng = np.random.default_rng(seed)
    vectors = rng.normal(size=(3, 4))[np.arange(count) * 3 // count] + rng.normal(size=(count, 4))
    vectors -= vectors.mean(axis=0)
    return vectors, np.pad((vectors @ vectors.T).cumsum(axis=0).cumsum(axis=1), (1, 0))


@pytest.mark.parametrize("seed", range(4))
def test_the_cut_is_the_best_of_all(seed):
    vectors, sums = blocks(seed, 9)
    edges, score = change_points.best_cuts(sums, 1.0, 1.0 + seed)
    assert edges.tolist() == plain.best_cuts(vectors, 1.0, 1.0 + seed)
    assert score == pytest.approx(plain.cut_score(vectors, edges, 1.0))


@pytest.mark.parametrize("seed", range(4))
def test_pruning(seed):
    vectors, sums = blocks(seed, 48)
    assert change_points.variation(sums, 3, 22) == pytest.approx(plain.variation(vectors[3:22]))
    edges = np.arange(0, 49, 6)
    expected = plain.prune(vectors, edges, 2.0, 20.0)
    assert edges[: change_points.prune(sums, edges, 2.0, 20.0)].tolist() == expected
    assert len(expected) < 9
