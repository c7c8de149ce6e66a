"""From many clusters down to one: merge the pair that keeps most evidence, and re-segment."""

from collections.abc import Iterator

import numpy as np

from statecut.dynamics.search.judge import Judge, Level
from statecut.dynamics.search.relabelling import best_labels

_POOL = 96  # clusters compared with one another at a time, so that the cost stays linear
_RESEGMENT_FROM = 48
_VITERBI_ROUNDS = 2


class _Pool:
    """Clusters in the first `count` slots, with the evidence of each alone and of each pair."""

    def __init__(self, judge: Judge, level: Level, slots: int) -> None:
        self.judge, self.level = judge, level
        self.waiting = judge.packed(level)
        self.waiting_alone = judge.evidence(self.waiting, level.sizes)
        self.statistics = np.zeros((len(self.waiting), slots))
        self.sizes, self.alone = np.zeros(slots, np.int64), np.zeros(slots)
        self.gains = np.full((slots, slots), -np.inf)
        self.slot_of = np.full(level.count, -1)
        self.count = 0
        for label in range(level.count):
            if self.count == slots:
                self.merge(*self.best_pair())
            self._add(label)

    def best_pair(self) -> tuple[int, int]:
        gains = self.gains[: self.count, : self.count]
        first, second = sorted(divmod(int(gains.argmax()), self.count))
        return first, second

    def merge(self, kept: int, gone: int) -> None:
        """`kept` must be the lower slot. The last cluster moves into the slot that falls free."""
        self.alone[kept] += self.alone[gone] + self.gains[kept, gone]
        self.statistics[:, kept] += self.statistics[:, gone]
        self.sizes[kept] += self.sizes[gone]
        self.slot_of[self.slot_of == gone] = kept
        self.count = last = self.count - 1
        self.slot_of[self.slot_of == last] = gone
        self.statistics[:, gone] = self.statistics[:, last]
        self.sizes[gone], self.alone[gone] = self.sizes[last], self.alone[last]
        self.gains[gone] = self.gains[last]
        self.gains[:, gone] = self.gains[:, last]
        self._compare(kept)

    def labels(self) -> np.ndarray:
        return self.slot_of[self.level.labels]

    def _add(self, label: int) -> None:
        slot = self.slot_of[label] = self.count
        self.statistics[:, slot] = self.waiting[:, label]
        self.sizes[slot], self.alone[slot] = self.level.sizes[label], self.waiting_alone[label]
        self.count += 1
        self._compare(slot)

    def _compare(self, slot: int) -> None:
        own = self.statistics[:, slot].copy(), self.sizes[slot]
        joined = self.judge.evidence(self.statistics, self.sizes[: self.count], own)
        gains = joined - self.alone[: self.count] - self.alone[slot]
        gains[slot] = -np.inf
        self.gains[slot, : self.count] = self.gains[: self.count, slot] = gains


def descend(judge: Judge, level: Level, finest: int, pace: float) -> Iterator[Level]:
    """Levels with every count from `finest`, or the given level's, to 1. A count may recur.

    Re-segments whenever the count has fallen to `pace` times what it was the last time.
    """
    pool = _Pool(judge, level, max(_POOL, finest + 1))
    resegmented_at = np.inf
    while True:
        if pool.count <= finest:
            level = judge.level(pool.labels())
            yield level
            if pool.count == 1:
                return
            if pool.count <= min(pace * resegmented_at, _RESEGMENT_FROM):
                merged = level
                for level in _resegment(judge, merged):
                    yield level
                resegmented_at = level.count
                if level is not merged:
                    pool = _Pool(judge, level, level.count)
                if pool.count == 1:
                    return
        pool.merge(*pool.best_pair())


def _resegment(judge: Judge, level: Level) -> Iterator[Level]:
    """Better and better labellings. A cluster that loses all its rows goes as a merge."""
    for _ in range(_VITERBI_ROUNDS):
        labels = best_labels(judge, level)
        if np.array_equal(labels, level.labels):
            return
        dying, fewer = np.flatnonzero(np.bincount(labels, minlength=level.count) == 0), level.labels
        for label in dying[:-1]:
            own = level.labels == label
            fewer = np.where(own, np.bincount(labels[own]).argmax(), fewer)
            yield judge.level(fewer)
        level = judge.level(labels)
        yield level
