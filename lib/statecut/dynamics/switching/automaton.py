"""The automaton of section 2.1: which system comes next, and how long each lasts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from statecut.core.threads import interruptibly, map_threads
from statecut.kernels import dense_chain, semi_markov

_SWITCHES_IMAGINED = 2.0  # from each system, spread evenly over the others
_INTERVALS_IMAGINED = 0.5  # at each age, which end at the pooled geometric rate
_AGES_PER_DURATION = 3
_MOST_AGES = 1000
_AGE_BIN_GROWTH = 1.15
_CELLS_PER_TASK = 50_000
_LONG_WORK = 10**8


class Counts(NamedTuple):
    """Expected events. `stayed` and `ended` have a column for each age that the automaton tells."""

    first: np.ndarray
    switched: np.ndarray
    stayed: np.ndarray
    ended: np.ndarray


@dataclass(frozen=True)
class Automaton:
    """An interval of system k, a + 1 frames old, ends with probability `hazards[k, a]`.

    The last column serves all later ages, so with one column durations are geometric.
    """

    initial: np.ndarray
    switches: np.ndarray  # (systems, systems), with a zero diagonal
    hazards: np.ndarray
    usual_duration: float  # of all the intervals that it started from: the centre of its prior

    @classmethod
    def from_labels(cls, labels: np.ndarray, ages: np.ndarray, count: int, explicit: bool) -> Self:
        """Geometric to begin with, from the steps between labels that are not negative."""
        steps = np.flatnonzero((ages[1:] > 0) & (labels[1:] >= 0) & (labels[:-1] >= 0))
        pairs = np.bincount(labels[steps] * count + labels[steps + 1], minlength=count**2)
        firsts = labels[(ages == 0) & (labels >= 0)]
        counts = _markov_counts(np.bincount(firsts, minlength=count), pairs.reshape(count, count))
        usual = max(2.0, len(steps) / (1 + float(counts.ended.sum())))
        unfitted = cls(np.ones(count), np.ones((count, count)), np.ones((count, 1)), usual)
        geometric = unfitted.refitted(counts)
        columns = min(int(_AGES_PER_DURATION * usual), _MOST_AGES) if explicit and count > 1 else 1
        return replace(geometric, hazards=geometric.hazards.repeat(columns, axis=1))

    @property
    def is_geometric(self) -> bool:
        return self.hazards.shape[1] == 1

    def durations(self, longest: int) -> np.ndarray:
        """The probability that an interval lasts 1, 2, ..., `longest` frames: a row a system."""
        hazards = self.hazards[:, np.minimum(np.arange(longest), self.hazards.shape[1] - 1)]
        return hazards / (1 - hazards) * np.cumprod(1 - hazards, axis=1)

    @property
    def mean_durations(self) -> np.ndarray:
        survival = np.cumprod(1 - self.hazards, axis=1)
        with np.errstate(divide="ignore"):
            return 1 + survival[:, :-1].sum(axis=1) + survival[:, -1] / self.hazards[:, -1]

    @property
    def transitions(self) -> np.ndarray:
        """From frame to frame. With explicit durations, the chain that has the same means."""
        leave = self.hazards[:, 0] if self.is_geometric else 1 / self.mean_durations
        transitions = leave[:, None] * self.switches
        transitions.flat[:: len(leave) + 1] = 1 - leave
        return transitions

    def first_belief(self) -> np.ndarray:
        """The distribution of (system, age) at a sequence's first frame."""
        return np.outer(self.initial, np.eye(1, self.hazards.shape[1]))

    def refitted(self, counts: Counts) -> Self:
        """The M-step. Ages share a hazard within bins that widen as they grow."""
        count = len(self.initial)
        if count == 1:
            return replace(self, switches=np.zeros((1, 1)), hazards=np.zeros((1, 1)))
        first = counts.first + 1
        switched = counts.switched + _SWITCHES_IMAGINED / (count - 1)
        switched.flat[:: count + 1] = 0
        at_risk = self._imagined_at_risk()
        ended = counts.ended + at_risk / self.usual_duration
        at_risk = at_risk + counts.ended + counts.stayed
        if not self.is_geometric:
            columns = self.hazards.shape[1]
            edges = np.unique((_AGE_BIN_GROWTH ** np.arange(60)).astype(int).clip(max=columns) - 1)
            widths = np.diff(edges, append=columns)
            ended, at_risk = (
                np.add.reduceat(events, edges, axis=1).repeat(widths, axis=1)
                for events in (ended, at_risk)
            )
        return type(self)(
            first / first.sum(),
            switched / switched.sum(axis=1, keepdims=True),
            ended / at_risk,
            self.usual_duration,
        )

    def log_prior(self) -> float:
        """Up to a constant: the log-likelihood of the imagined events."""
        count, rate = len(self.initial), 1 / self.usual_duration
        if count == 1:
            return 0.0
        ages = rate * np.log(self.hazards) + (1 - rate) * np.log1p(-self.hazards)
        switches = np.log(self.switches + np.eye(count)).sum() * _SWITCHES_IMAGINED / (count - 1)
        return float(
            np.log(self.initial).sum() + switches + (ages * self._imagined_at_risk()).sum()
        )

    def infer(self, emissions: np.ndarray, bounds: np.ndarray) -> tuple[float, np.ndarray, Counts]:
        """log Z, posteriors and counts of the sequences between `bounds`."""
        posteriors = np.empty_like(emissions)
        infer_some = self._infer_markov if self.is_geometric else self._infer_semi_markov
        totals, counts = zip(
            *map_threads(
                lambda some: infer_some(emissions, some, posteriors),
                _sequence_groups(bounds, len(self.initial)),
            ),
            strict=True,
        )
        summed = (
            counts[0] if len(counts) == 1 else Counts._make(map(sum, zip(*counts, strict=True)))
        )
        return sum(totals), posteriors, summed

    def best_path(self, emissions: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        path, free = np.empty(len(emissions), np.int64), np.zeros(len(self.initial))
        with np.errstate(divide="ignore"):
            first = np.log(self.initial)
            if self.is_geometric:
                viterbi, chain = dense_chain.viterbi, (first, np.log(self.transitions), free)
            else:
                viterbi, chain = semi_markov.viterbi, (first, np.log(self.switches), self.hazards)
        for start, end in pairwise(bounds):
            self._run(viterbi, chain, emissions[start:end], path[start:end])
        return path

    def _run(
        self, kernel: Callable, chain: tuple, emissions: np.ndarray, *outputs: object
    ) -> float:
        work = partial(kernel, *chain, emissions, *outputs)
        return (
            interruptibly(work) if emissions.size * sum(self.hazards.shape) > _LONG_WORK else work()
        )

    def _imagined_at_risk(self) -> np.ndarray:
        at_risk = np.full(self.hazards.shape[1], _INTERVALS_IMAGINED)
        at_risk[-1] *= self.usual_duration
        return at_risk

    def _infer_markov(
        self, emissions: np.ndarray, bounds: np.ndarray, posteriors: np.ndarray
    ) -> tuple[float, Counts]:
        count = len(self.initial)
        chain = np.log(self.initial), np.log(self.transitions), np.zeros(count)
        pairs, total = np.zeros((count, count)), 0.0
        for start, end in pairwise(bounds.tolist()):
            own = emissions[start:end], posteriors[start:end]
            total += self._run(dense_chain.forward_backward, chain, *own, pairs)
        return total, _markov_counts(posteriors[bounds[:-1]].sum(axis=0), pairs)

    def _infer_semi_markov(
        self, emissions: np.ndarray, bounds: np.ndarray, posteriors: np.ndarray
    ) -> tuple[float, Counts]:
        chain = self.initial, self.switches, self.hazards
        switched, ended, cut_short = events = tuple(
            np.zeros_like(shape) for shape in (self.switches, self.hazards, self.hazards)
        )
        total = 0.0
        for start, end in pairwise(bounds.tolist()):
            own = emissions[start:end], posteriors[start:end]
            total += self._run(semi_markov.forward_backward, chain, *own, events)
        reached = (ended + cut_short)[:, ::-1].cumsum(axis=1)[:, ::-1]
        stayed = reached - ended - cut_short
        stayed[:, -1] = posteriors[bounds[0] : bounds[-1]].sum(axis=0) - reached.sum(axis=1)
        first = posteriors[bounds[:-1]].sum(axis=0)
        return total, Counts(first, switched, np.maximum(stayed, 0), ended)


def _markov_counts(first: np.ndarray, pairs: np.ndarray) -> Counts:
    stayed = pairs.diagonal()
    return Counts(first, pairs, stayed[:, None], (pairs.sum(axis=1) - stayed)[:, None])


def _sequence_groups(bounds: np.ndarray, systems: int) -> list[np.ndarray]:
    """The bounds of runs of whole sequences, each run worth a task."""
    if len(bounds) == 2:
        return [bounds]
    firsts = np.unique(bounds[:-1] * systems // _CELLS_PER_TASK, return_index=True)[1]
    return [bounds[start : end + 1] for start, end in pairwise([*firsts, len(bounds) - 1])]
