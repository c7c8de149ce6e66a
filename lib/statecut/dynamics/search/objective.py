"""The tempered marginal likelihood of an AR-HMM, which EM raises and which compares counts.

docs/objective.md derives it. A level's score is the Cheeseman-Stutz bound: the evidence of the
E-step's expected statistics with the systems integrated out, plus what those statistics leave out
of the log-likelihood.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp

from statecut.dynamics.search.sample import Sample
from statecut.dynamics.switching import systems
from statecut.dynamics.switching.automaton import sticky_posteriors
from statecut.dynamics.switching.observed import (
    ObservedEmissions,
    ObservedSystems,
    past_precisions,
    statistics_by_label,
)
from statecut.kernels.dynamics.rows import row_layout
from statecut.kernels.dynamics.whiteners import best_whiteners

SHORTEST_USUAL_DURATION = 20.0  # in frames of full weight, where no timescale is stated

_LEAST_POSTERIOR = 1e-3
_SETTLED_NATS = 0.5
_RIDGE = 1e-9
_UNUSED = np.empty((0, 0, 0))


def ridged(statistics: np.ndarray, channels: int) -> np.ndarray:
    """Positive definite, even where a channel follows exactly from the others' lags."""
    statistics, counts = statistics.copy(), systems.row_counts(statistics, channels)
    statistics.reshape(len(counts), -1)[:, :: statistics.shape[1] + 1] += _RIDGE * counts[:, None]
    return statistics


@dataclass(frozen=True)
class Level:
    """One count of systems, as an E-step left it. Every system is some frame's likeliest."""

    statistics: np.ndarray  # each system's expected S, not tempered
    labels: np.ndarray
    outliers: np.ndarray
    remainder: float  # of the score: the labels' prior and entropy, the outliers and the gaps
    switches: float  # how many are expected

    @property
    def count(self) -> int:
        return len(self.statistics)


class Objective:
    """The sample under one number of lags, with the prior and the frame weight learnt so far."""

    def __init__(self, sample: Sample, lags: int, least_duration: float) -> None:
        self.sample, self.lags, self.least_duration = sample, lags, least_duration
        self.channels, self.weight = sample.recording.frames.shape[1], 1.0
        labels = np.zeros(len(sample.recording.frames), np.int64)
        layout = row_layout(self.channels, lags)
        self._noise = np.diag(np.insert(np.tile(sample.rounding, lags + 1), layout.bias, 0))
        statistics = self.rounded(statistics_by_label(sample.recording, labels, 1, lags))
        self.prior = systems.learn_prior(statistics, self.channels)
        self.start = Level(statistics, labels, labels > 0, 0.0, 0.0)
        self._has_gaps = bool(np.isnan(sample.recording.frames).any())
        self._emissions = ObservedEmissions(
            self.family(statistics), sample.recording, 1.0, sample.rounding, least_age=lags
        )

    def on(self, sample: Sample) -> "Objective":
        """For other frames, with the same prior and weight."""
        other = Objective(sample, self.lags, self.least_duration)
        other.prior, other.weight = self.prior, self.weight
        return other

    def learn_prior(self, level: Level) -> None:
        self.prior = systems.learn_prior(self.weight * level.statistics, self.channels)

    def sizes(self, statistics: np.ndarray) -> np.ndarray:
        return systems.row_counts(statistics, self.channels)

    def rounded(self, statistics: np.ndarray) -> np.ndarray:
        """S of bare rows, with the variance that rounding hides."""
        return ridged(
            statistics + self.sizes(statistics)[:, None, None] * self._noise, self.channels
        )

    def evidence(self, statistics: np.ndarray) -> np.ndarray:
        """The log marginal likelihood of each S, tempered."""
        return self.prior.log_evidence(statistics, self.weight)

    def score(self, level: Level) -> float:
        return float(self.evidence(level.statistics).sum() + level.remainder)

    def hazard(self, level: Level) -> float:
        """The chance of a switch in a frame, within what the prior on durations allows."""
        return min((level.switches + 1) / len(level.labels), self.weight / self.least_duration)

    def gain_without_memory(self, level: Level) -> float:
        """How much likelier the frames are if each draws its system afresh, from a mixture."""
        self._emissions.family, self._emissions.weight = self.family(level.statistics), self.weight
        densities, sizes = self._emissions.log_densities()[0], self.sizes(level.statistics)
        chain = self.sample.recording.bounds, level.switches / len(level.labels)
        mixture = logsumexp(densities, axis=1, b=sizes / sizes.sum()).sum()
        return float(mixture - sticky_posteriors(densities, *chain)[0])

    def log_likelihood(self, level: Level) -> float:
        """Of the level's statistics, tempered, under its most probable systems."""
        return self._fit(self.family(level.statistics).whiteners, level.statistics)

    def family(self, statistics: np.ndarray) -> ObservedSystems:
        """The M-step, without EM's limit on the spectral radius."""
        counts = self.weight * self.sizes(statistics) + self.prior.count
        posterior = self.weight * statistics + self.prior.statistics
        return ObservedSystems(
            best_whiteners(posterior, counts, self.channels),
            past_precisions(statistics, self.channels) if self._has_gaps else _UNUSED,
            self.sample.steps,
        )

    def refined(self, level: Level, iterations: int) -> Level:
        """After some EM. A system that is nowhere the likeliest goes."""
        score = -np.inf
        for _ in range(iterations):
            level, before = self._iterate(level), score
            if (score := self.score(level)) < before + _SETTLED_NATS:
                break
        return level

    def labelled(self, level: Level) -> Level:
        """With the statistics that the level's labels have in this sample."""
        labels = np.where(level.outliers, -1, level.labels)
        statistics = statistics_by_label(self.sample.recording, labels, level.count, self.lags)
        return replace(level, statistics=self.rounded(statistics))

    def rows(self, level: Level) -> tuple[np.ndarray, np.ndarray]:
        """The frames that give evidence, and their rows, with gaps drawn from their systems."""
        self._emissions.family = self.family(level.statistics)
        return self._emissions.completed_rows(level.labels)

    def rows_by_system(self, level: Level) -> list[np.ndarray]:
        """Each system's rows, and last the outliers."""
        frames, rows = self.rows(level)
        labels = np.where(level.outliers, level.count, level.labels)[frames]
        return [rows[labels == label] for label in range(level.count + 1)]

    def _iterate(self, level: Level) -> Level:
        emissions = self._emissions
        emissions.family, emissions.weight = self.family(level.statistics), self.weight
        chain = self.sample.recording.bounds, self.hazard(level), _LEAST_POSTERIOR
        total, switches, posteriors, labels = sticky_posteriors(
            emissions.log_densities()[0], *chain
        )
        statistics = ridged(emissions.statistics(posteriors) / self.weight, self.channels)
        alive = (np.bincount(labels, minlength=level.count) > 0) & (self.sizes(statistics) > 0)
        if not alive.any():  # every frame is an outlier
            return replace(self.start, remainder=total - self.log_likelihood(self.start))
        if not alive.all():
            return self._iterate(replace(level, statistics=statistics[alive]))
        remainder = total - self._fit(emissions.family.whiteners, statistics)
        # The last term integrates the switching rate out, by Laplace's method.
        remainder -= np.log1p(switches) / 2
        return Level(statistics, labels, emissions.outliers(labels), remainder, switches)

    def _fit(self, whiteners: np.ndarray, statistics: np.ndarray) -> float:
        diagonals = whiteners[:, :, -self.channels :].diagonal(axis1=1, axis2=2)
        normalisers = np.log(diagonals / np.sqrt(2 * np.pi)).sum(axis=1)
        squares = np.vdot(whiteners @ statistics, whiteners)
        return self.weight * float(self.sizes(statistics) @ normalisers - squares / 2)
