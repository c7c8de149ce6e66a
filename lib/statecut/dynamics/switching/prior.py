"""A matrix-normal inverse-Wishart prior over systems, learnt from the data by empirical Bayes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import digamma, gammaln

_EXTRA_DEGREES = np.geomspace(0.1, 2000, 120)
_STEPS = 8
_VAGUE_GROUPS = 0.5
_RIDGE = 1e-12


def whitening(moments: np.ndarray) -> np.ndarray:
    """The lower L for which rows with these second moments, times L⁻ᵀ, are white."""
    return np.linalg.cholesky(moments + _RIDGE * np.eye(moments.shape[-1]))


@dataclass(frozen=True)
class Prior:
    """Imaginary frames that every system has seen: their S, and how many they are."""

    statistics: np.ndarray
    count: float
    channels: int

    @classmethod
    def vague(cls, width: int, channels: int) -> Self:
        """For rows whitened by one fit to all the data: near that fit, with half its noise."""
        count = channels + 2.0
        scales = np.r_[np.ones(width - channels), np.full(channels, count / 2)]
        return cls(np.diag(scales), count, channels)

    @property
    def regressors(self) -> int:
        return len(self.statistics) - self.channels

    def log_evidence(self, statistics: np.ndarray) -> np.ndarray:
        """log p(targets | regressors) of the rows in each S, with the system integrated out."""
        rows = statistics[:, self.regressors - 1, self.regressors - 1]
        posterior = self._log_volume(statistics + self.statistics, rows + self.count)
        return posterior - self._own_log_volume - rows * self.channels * np.log(np.pi) / 2

    @cached_property
    def _own_log_volume(self) -> float:
        return float(self._log_volume(self.statistics[None], np.array([self.count]))[0])

    def _log_volume(self, statistics: np.ndarray, counts: np.ndarray) -> np.ndarray:
        logs = np.log(np.linalg.cholesky(statistics).diagonal(axis1=1, axis2=2))
        gammas = gammaln((counts[:, None] - np.arange(self.channels)) / 2).sum(axis=1)
        regressors, residuals = logs[:, : self.regressors], logs[:, self.regressors :]
        return gammas - self.channels * regressors.sum(axis=1) - counts * residuals.sum(axis=1)

    def refined(self, statistics: np.ndarray, counts: np.ndarray, least_count: float) -> Self:
        """Steps of EM on the evidence of these groups of whitened rows.

        The vague prior takes part as a fraction of a group, which keeps a few from deciding all.
        """
        prior = self
        for _ in range(_STEPS):
            prior = prior._step(statistics, counts, least_count)
        return prior

    def _step(self, statistics: np.ndarray, counts: np.ndarray, least_count: float) -> Self:
        channels, p = self.channels, self.regressors
        factors = np.linalg.cholesky(statistics + self.statistics)
        inverses = np.linalg.inv(factors)
        degrees = self.count + counts
        vague_count = channels + 2.0

        # Each group's posterior whitener is its inverse factor's last rows; stacked, they give all
        # the sums below as one product.
        whiteners = (inverses[:, p:] * np.sqrt(degrees)[:, None, None]).reshape(-1, p + channels)
        sums = whiteners.T @ whiteners
        sums[p:, p:] += 2 * _VAGUE_GROUPS * np.eye(channels)
        mean = -np.linalg.solve(sums[p:, p:], sums[p:, :p])
        uncertain = inverses[:, :p, :p].reshape(-1, p)
        spread = (sums[:p, :p] + sums[:p, p:] @ mean) / channels + uncertain.T @ uncertain
        groups = len(counts) + _VAGUE_GROUPS
        spread = (spread + _VAGUE_GROUPS * np.eye(p)) / groups
        precision = sums[p:, p:] / groups

        def digammas(degrees: np.ndarray) -> np.ndarray:
            return digamma((degrees[:, None] - np.arange(channels)) / 2).sum(axis=1)

        log_scales = 2 * np.log(factors.diagonal(axis1=1, axis2=2)[:, p:]).sum()
        vague = digammas(np.array([vague_count]))[0] - channels * np.log(vague_count / 2)
        mean_log = (digammas(degrees).sum() - log_scales + _VAGUE_GROUPS * vague) / groups
        grid = channels + _EXTRA_DEGREES
        gap = mean_log - np.linalg.slogdet(precision)[1]
        count = float(np.interp(gap, digammas(grid) - channels * np.log(grid), grid))
        count = max(count, least_count)

        lift = np.vstack([np.eye(p), mean]) @ np.linalg.inv(np.linalg.cholesky(spread)).T
        imagined = lift @ lift.T
        imagined[p:, p:] += count * np.linalg.inv(precision)
        return type(self)((imagined + imagined.T) / 2, count, channels)
