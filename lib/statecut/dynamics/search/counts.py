"""Which counts of systems to offer."""

import numpy as np

from statecut.dynamics.search.ladder import Ladder

_FLICKER_ROWS = 5  # an interval's charge falls by e with each so many rows
_CHARGE_SHARE, _MOST_CHARGE = 1.5, 20.0  # of the winner's nats an interval, and in nats
_NATS_A_SYSTEM, _SHARE_A_DOUBLING = 25.0, 0.08
_CANDIDATES = 3
_SHARP_BEND = 2.0


def charged_scores(ladder: Ladder) -> dict[int, float]:
    """Each count's evidence, less charges for what further systems would merely patch."""
    flickers = _flicker_charges(ladder)
    return {
        count: ladder.scores[count] - flickers[count] - _stand_in_charge(ladder, count)
        for count in sorted(flickers)
    }


def _stand_in_charge(ladder: Ladder, count: int) -> float:
    """A longer past only stands in for a hidden state, and more systems can fit what it misses."""
    if ladder.judge.sample.lags == 1 or count <= 2:
        return 0.0
    each = _NATS_A_SYSTEM * ladder.judge.weight * (count - 2)
    return float(each + _SHARE_A_DOUBLING * ladder.gain * np.log2(count / 2))


def _flicker_charges(ladder: Ladder) -> dict[int, float]:
    """For very short intervals.

    With enough frames of a motion that is not quite linear, the evidence alone would give every
    phase of it a system. The charge shrinks with the evidence, so faint, brief regimes survive.
    """

    def lengths(labels: np.ndarray) -> np.ndarray:
        return np.diff(np.union1d(np.flatnonzero(np.diff(labels)) + 1, ladder.judge.sample.bounds))

    charge = min(_CHARGE_SHARE * ladder.gain / len(lengths(ladder.winner.labels)), _MOST_CHARGE)
    return {
        count: float(charge * np.exp(-lengths(level.labels) / _FLICKER_ROWS).sum())
        for count, level in ladder.levels.items()
    }


def best_counts(scores: dict[int, float]) -> list[int]:
    """The best count; then a smaller one after which the gains fall sharply; then the next best."""
    ranked = sorted(scores, key=lambda count: -scores[count])
    if ranked and ranked[0] > 2:
        gains = np.diff([scores[count] for count in range(1, ranked[0] + 1)])
        bends = gains[:-1] / np.maximum(np.maximum.accumulate(gains[::-1])[-2::-1], 1e-9)
        if bends.max() >= _SHARP_BEND:
            ranked.insert(1, ranked.pop(ranked.index(int(bends.argmax()) + 2)))
    return ranked[:_CANDIDATES]
