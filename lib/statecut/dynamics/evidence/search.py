"""The evidence clustering from start to end: frame weight, prior, partition and levels."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from statecut.core.threads import serial_blas
from statecut.dynamics.evidence.judge import Judge, Level
from statecut.dynamics.evidence.merging import descend
from statecut.dynamics.evidence.sample import Sample, draw_sample, usable_frames
from statecut.dynamics.evidence.scores import overdispersion, split_in_two
from statecut.dynamics.prior import Prior
from statecut.dynamics.switching.recording import Recording

FINEST_LEVEL = 64
T=dict(cap=1.7,dead=1.2,caution=.1,rounds=2,steps=8,floor=0,eb=2,c0=1.,span=16,pw=1,rpw=6,verbose=0,w=None)

_ROWS = 12_000  # at full weight; a lighter frame makes room for more
_MOST_ROWS = 60_000
_LEAST_ROWS_A_SYSTEM = 8
_CANDIDATES = 3


class Found(NamedTuple):
    """For each count, the labels of the sampled frames and their score."""

    frames: np.ndarray
    labels: dict[int, np.ndarray]
    scores: dict[int, float]
    log_likelihoods: dict[int, float]
    weight: float

    def joined_labels(self, count: int, frames: int) -> np.ndarray:
        """For all the frames, with -1 for those that were not clustered."""
        labels = np.full(frames, -1)
        labels[self.frames] = self.labels[count]
        return labels


def best_counts(scores: dict[int, float]) -> list[int]:
    return sorted(scores, key=lambda count: -scores[count])[:_CANDIDATES]


def cluster_by_evidence(
    recording: Recording, rounding: np.ndarray, stated: float | None, wanted: int
) -> Found:
    """Cluster standard frames, with levels up to `wanted` systems if the data can bear them."""
    ages = recording.ages
    frames, usable = usable_frames(_dithered(recording.frames, rounding), ages)
    if np.count_nonzero(usable) < 2:
        raise ValueError("Too little data: at least three frames in a row must be present.")
    weight = stated or 1.0
    with serial_blas:
        for attempts_left in range(3, -1, -1):
            rows = min(int(max(_ROWS, 300 * wanted) / weight), _MOST_ROWS)
            judge, pieces = _first_pieces(draw_sample(frames, usable, ages, rows), weight, wanted)
            finest = min(max(FINEST_LEVEL, wanted), len(judge.sample.rows) // _LEAST_ROWS_A_SYSTEM)
            best = _Best(judge)
            best.offer(pieces, max(finest, 1))
            due = stated or _due_weight(best)
            if T['verbose']: print(weight,due,best.winner.count)
            if due > 0.8 * weight or not attempts_left:
                break
            weight = due

        for _ in range(T['rounds']):
            if T['steps']: best.rejudge(_fl(best.judge.taught_by(best.winner, T['caution'], T['steps'])))
            before = best.winner
            best.offer(split_in_two(best.judge, before, pieces.labels), max(finest, 1))
            if best.scores[best.winner.count] < best.judge.score(before) + 3:
                break
    labels = {count: pd.factorize(level.labels)[0] for count, level in best.levels.items()}
    fits = {count: best.judge.log_likelihood(level) for count, level in best.levels.items()}
    return Found(judge.sample.frames, labels, dict(sorted(best.scores.items())), fits, weight)


class _Best:
    """The best level of each count so far."""

    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self.levels: dict[int, Level] = {}
        self.scores: dict[int, float] = {}

    @property
    def winner(self) -> Level:
        return self.levels[max(self.scores, key=self.scores.__getitem__)]

    def offer(self, start: Level, finest: int) -> None:
        for level in descend(self.judge, start, finest):
            score = self.judge.score(level)
            if score > self.scores.get(level.count, -np.inf):
                self.levels[level.count], self.scores[level.count] = level, score

    def rejudge(self, judge: Judge) -> None:
        self.judge = judge
        self.scores = {count: judge.score(level) for count, level in self.levels.items()}


def _dithered(frames: np.ndarray, rounding: np.ndarray) -> np.ndarray:
    """With the noise that rounding hides, or a channel that holds still would outweigh the rest."""
    noise = np.random.default_rng(0).uniform(-1, 1, (min(len(frames), 8191), len(rounding)))
    dithered = np.resize(noise * np.sqrt(3 * rounding), frames.shape)
    dithered += frames
    return dithered

def _fl(j):
    p=j.prior; c=max(p.count,T['floor']*p.channels); r=p.regressors; S=p.statistics.copy()
    Psi=S[r:,r:]-S[r:,:r]@np.linalg.solve(S[:r,:r],S[:r,r:]); S[r:,r:]+=Psi*(c/p.count-1)
    return Judge(j.sample,j.weight,Prior(S,c,p.channels))

def _first_pieces(sample: Sample, weight: float, wanted: int) -> tuple[Judge, Level]:
    """Alternate cutting and learning the prior from the pieces."""
    judge = Judge(sample, weight, Prior.vague(sample.rows.shape[1], sample.channels))
    for _ in range(T['eb']):
        judge = judge.taught_by(judge.first_partition(), T['c0'], 8)
    pieces = judge.first_partition()
    while pieces.count < wanted and pieces.sizes.max() > 1:
        end = pieces.sizes.cumsum()[pieces.sizes.argmax()]
        later = np.arange(len(sample.rows)) >= end - pieces.sizes.max() // 2
        pieces = judge.level(pieces.labels + later)
    return _fl(judge), pieces


def _due_weight(best: _Best) -> float:
    """The weight that a frame deserves, judged on clusters too large to have fitted their noise."""
    judge = best.judge
    rows, width = judge.sample.rows.shape
    level = best.levels[min(best.winner.count, max(4, rows // (T['rpw'] * width)))]
    excess = overdispersion(judge, level, max(T['span'], round(3 / judge.weight)))
    if T['verbose']: print('  tau',excess,level.count)
    return 1.0 if excess < T['dead'] else 1 / (excess * min(excess**T['pw'], T['cap']))
