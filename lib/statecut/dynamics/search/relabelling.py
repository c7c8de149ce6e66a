"""Giving every row to the system that suits it now, whatever piece it was cut into."""

from itertools import pairwise

import numpy as np

from statecut.core.threads import map_threads
from statecut.dynamics.search.judge import Judge, Level
from statecut.kernels.chains.dense_chain import forward_backward, viterbi
from statecut.kernels.dynamics.densities import log_densities, tiled
from statecut.kernels.dynamics.statistics import labelled_statistics
from statecut.kernels.simd.lanes import LANES

_WORK_PER_TASK = 20_000_000
_TEMPERED_WEIGHT, _TEMPERED_ROUNDS = 0.3, 4
_LEAST_SHARE, _SETTLED = 1e-3, 0.01


def best_labels(judge: Judge, level: Level) -> np.ndarray:
    """The Viterbi path under the level's systems and switching rate."""
    return _best_path(judge, judge.whiteners(level.statistics, level.sizes), _cost(judge, level))


def annealed(judge: Judge, level: Level) -> Level:
    """After some rounds of EM on lightened rows.

    A system with many parameters has fitted its own rows' noise, and Viterbi alone would never take
    them from it. Shared among the systems, they are free to move.
    """
    cost, statistics, sizes = _cost(judge, level), level.statistics, level.sizes
    weights = [min(judge.weight, _TEMPERED_WEIGHT)] * _TEMPERED_ROUNDS + [judge.weight]
    shares = np.eye(level.count)[level.labels]
    for weight in weights:
        before, shares = shares, _shares(judge, judge.whiteners(statistics, sizes), cost, weight)
        labels, own = np.nonzero(shares.T > _LEAST_SHARE)
        rows = judge.sample.rows[own] * np.sqrt(judge.weight * shares[own, labels, None])
        statistics, sizes = (
            labelled_statistics(rows, labels.copy(), level.count),
            shares.sum(axis=0),
        )
        if np.abs(shares - before).sum() < 2 * _SETTLED * len(shares):
            break
    return judge.level(_best_path(judge, judge.whiteners(statistics, sizes), cost))


def _cost(judge: Judge, level: Level) -> float:
    """Of a switch to any one system, in nats."""
    odds = max(len(level.labels) - level.switches, 2) / (level.switches + 1)
    return float(np.log(max(odds * (level.count - 1), 1)))


def _emissions(judge: Judge, whiteners: np.ndarray, weight: float, margin: float) -> np.ndarray:
    blocks, systems = judge.sample.blocks, tiled(whiteners, np.zeros(0))
    emissions = np.empty((len(judge.sample.rows), len(whiteners)))
    no_floors, regressors = np.full(len(blocks) * LANES, -np.inf), judge.prior.regressors

    def fill(span: tuple[int, int]) -> None:
        own = emissions[span[0] * LANES : span[1] * LANES]
        log_densities(blocks[span[0] :], systems, regressors, no_floors, margin / weight, own)
        own *= weight

    tasks = max(1, whiteners.size * len(emissions) // _WORK_PER_TASK)
    map_threads(fill, list(pairwise(i * len(blocks) // tasks for i in range(tasks + 1))))
    return emissions


def _chain(count: int, cost: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return np.zeros(count), (np.eye(count) - 1) * cost, np.zeros(count)


def _best_path(judge: Judge, whiteners: np.ndarray, cost: float) -> np.ndarray:
    # No best path visits a system that trails by more than a switch there and back.
    emissions = _emissions(judge, whiteners, judge.weight, 2 * cost)
    chain, labels = _chain(len(whiteners), cost), np.empty(len(emissions), np.int64)
    for start, end in pairwise(judge.sample.bounds):
        viterbi(*chain, emissions[start:end], labels[start:end])
    return labels


def _shares(judge: Judge, whiteners: np.ndarray, cost: float, weight: float) -> np.ndarray:
    emissions = _emissions(judge, whiteners, weight, 2 * cost - np.log(_LEAST_SHARE))
    chain, shares = _chain(len(whiteners), cost), np.empty_like(emissions)
    for start, end in pairwise(judge.sample.bounds):
        forward_backward(*chain, emissions[start:end], shares[start:end], np.zeros_like(chain[1]))
    return shares
