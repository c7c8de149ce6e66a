"""Scoring and improving a labelling of the sample, under one prior and one frame weight."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.special import betaln, gammaln

from statecut.core.threads import map_threads
from statecut.dynamics.search.sample import Sample
from statecut.dynamics.switching.prior import Prior
from statecut.kernels.dynamics.evidence import best_partition, joined_evidence
from statecut.kernels.dynamics.statistics import labelled_statistics
from statecut.kernels.dynamics.whiteners import best_whiteners, log_likelihood

_LONGEST_PIECE = 16  # in steps between possible cuts; merging joins a longer interval up again
_CUT_COST = 1.0  # low, since merging mends a needless cut but not a missed one
_ROWS_PER_TASK = 1024


@dataclass(frozen=True)
class Level:
    """A labelling that uses every label, with each label's weighted S and number of rows."""

    labels: np.ndarray
    statistics: np.ndarray
    sizes: np.ndarray
    switches: int

    @property
    def count(self) -> int:
        return len(self.sizes)


class Judge:
    def __init__(self, sample: Sample, weight: float, prior: Prior) -> None:
        self.sample, self.weight, self.prior = sample, weight, prior
        self._to_prior_units = np.linalg.inv(np.linalg.cholesky(prior.statistics))
        self._lower = np.tril_indices(len(prior.statistics))

    @cached_property
    def _terms(self) -> np.ndarray:
        return self.prior.evidence_terms(2 * len(self.sample.rows), self.weight)

    def level(self, labels: np.ndarray) -> Level:
        """Labels that no row bears are dropped, and the rest keep their order."""
        sizes = np.bincount(labels)
        if not sizes.all():
            labels, sizes = (np.cumsum(sizes > 0) - 1)[labels], sizes[sizes > 0]
        statistics = labelled_statistics(self.sample.rows, labels, len(sizes))
        changes = labels[1:] != labels[:-1]
        changes[self.sample.bounds[1:-1] - 1] = False
        return Level(labels, self.weight * statistics, sizes, int(np.count_nonzero(changes)))

    def taught_by(self, level: Level, caution: float) -> "Judge":
        """A judge whose prior is learnt from this level's groups."""
        some = slice(None, None, level.count // 200 + 1)
        counts = self.weight * level.sizes[some]
        prior = self.prior.refined(level.statistics[some], counts, caution)
        return Judge(self.sample, self.weight, prior)

    def packed(self, level: Level) -> np.ndarray:
        """The level's statistics as kernels.evidence takes them, a column a label."""
        white = self._to_prior_units @ level.statistics @ self._to_prior_units.T
        return np.ascontiguousarray(white[:, *self._lower].T)

    def evidence(
        self, pool: np.ndarray, sizes: np.ndarray, joined_with: tuple[np.ndarray, int] | None = None
    ) -> np.ndarray:
        extra, extra_size = joined_with or (np.zeros(len(pool)), 0)
        return joined_evidence(pool, sizes, extra, extra_size, self.prior.regressors, self._terms)

    def score(self, level: Level) -> float:
        """log p(rows | labels) + log p(labels), with systems and switching rate summed out."""
        count, switches, bounds = level.count, level.switches, self.sample.bounds
        stays = bounds[-1] - (len(bounds) - 1) - switches
        when = betaln(switches + 1, stays + 1) if count > 1 else 0.0
        whither = -switches * np.log(max(count - 1, 1)) - (len(bounds) - 1) * np.log(count)
        evidence = self.evidence(self.packed(level), level.sizes).sum()
        return float(evidence + when + whither + gammaln(count + 1))

    def log_likelihood(self, level: Level) -> float:
        """Weighted, and up to a constant, under each label's most probable system."""
        whiteners = self.whiteners(level.statistics, level.sizes)
        return sum(map(log_likelihood, whiteners, level.statistics, self.weight * level.sizes))

    def whiteners(self, statistics: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        counts = self.weight * sizes + self.prior.count
        return best_whiteners(statistics + self.prior.statistics, counts, self.sample.channels)

    def first_partition(self) -> Level:
        """Each piece its own label, cut where the evidence is greatest."""
        rows = self.sample.rows @ (np.sqrt(self.weight) * self._to_prior_units.T)
        step = round(2 / self.weight**0.7)
        terms = self.prior.evidence_terms(step * _LONGEST_PIECE, self.weight)
        stops = np.union1d(self.sample.bounds, np.arange(0, len(rows), _ROWS_PER_TASK * step))

        def cuts_within(span: tuple[int, int]) -> np.ndarray:
            edges = np.r_[np.arange(*span, step), span[1]]
            return edges[
                best_partition(rows, edges, _LONGEST_PIECE, _CUT_COST, self.prior.regressors, terms)
            ]

        starts = np.concatenate(map_threads(cuts_within, list(pairwise(stops))))
        return self.level(np.repeat(np.arange(len(starts)), np.diff(starts, append=len(rows))))
