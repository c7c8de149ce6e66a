"""From many systems down to few: merge the pair that keeps most evidence, and let EM settle."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from statecut.dynamics.search.objective import Level, Objective

_ITERATIONS = 2
_PACE = 0.85  # EM runs again once the count has fallen to this share
_CELLS_AT_ONCE = 2_000_000


def descend(objective: Objective, level: Level, fewest: int, wanted: int) -> Iterator[Level]:
    """This level and coarser ones, down to `fewest`. EM always runs at the count `wanted`."""
    yield level
    while level.count > fewest:
        gains = _Gains(objective, level)
        stop = max(int(_PACE * level.count), fewest, wanted if wanted < level.count else 1)
        level = gains.merged(level)
        while level.count > stop:
            yield level
            level = gains.merged(level)
        yield level
        level = objective.refined(level, _ITERATIONS)
        yield level


def without_rarest(level: Level) -> Level:
    """A few glitches may have taken a system, and fit no other. EM must follow."""
    rarest = [np.bincount(level.labels).argmin()] if level.count > 1 else []
    return replace(level, statistics=np.delete(level.statistics, rarest, axis=0))


class _Gains:
    """What merging each pair of a level's systems would gain, in evidence and in switches."""

    def __init__(self, objective: Objective, level: Level) -> None:
        self._objective = objective
        self._alone = objective.evidence(level.statistics)
        self._gains = np.full((level.count, level.count), -np.inf)
        changes = np.flatnonzero(np.diff(level.labels))
        self._switches = np.zeros_like(self._gains)
        np.add.at(self._switches, (level.labels[changes], level.labels[changes + 1]), 1)
        self._switches += self._switches.T
        self._cost = np.log(level.count / objective.hazard(level))  # of a switch
        self._compare(level.statistics, *np.triu_indices(level.count, 1))

    def merged(self, level: Level) -> Level:
        """With the best pair merged. The gains then belong to the new level."""
        kept, gone = divmod(int((self._gains + self._cost * self._switches).argmax()), level.count)
        statistics = np.delete(level.statistics, gone, axis=0)
        statistics[kept] += level.statistics[gone]
        self._alone[kept] += self._alone[gone] + self._gains[kept, gone]
        others = np.arange(level.count) != gone
        self._alone, self._gains = self._alone[others], self._gains[others][:, others]
        self._switches[kept] += self._switches[gone]
        self._switches[:, kept] += self._switches[:, gone]
        self._switches = self._switches[others][:, others]
        rest = np.flatnonzero(np.arange(len(statistics)) != kept)
        self._compare(statistics, np.minimum(rest, kept), np.maximum(rest, kept))
        numbers = np.where(others, others.cumsum() - 1, kept)
        return replace(level, statistics=statistics, labels=numbers[level.labels])

    def _compare(self, statistics: np.ndarray, firsts: np.ndarray, seconds: np.ndarray) -> None:
        step = _CELLS_AT_ONCE // statistics[0].size + 1
        for start in range(0, len(firsts), step):
            a, b = firsts[start : start + step], seconds[start : start + step]
            joined = self._objective.evidence(statistics[a] + statistics[b])
            self._gains[a, b] = joined - self._alone[a] - self._alone[b]
