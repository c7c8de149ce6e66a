"""A matrix-normal inverse-Wishart prior over systems, learnt from the data by empirical Bayes."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
from scipy.special import digamma

from statecut.kernels.dynamics.whiteners import best_whiteners, log_integrals

_EXTRA_DEGREES = np.geomspace(0.1, 2000, 120)
_STEPS = 8
_VAGUE_GROUPS = 0.5
_RIDGE = 1e-12


def whitening(moments: np.ndarray) -> np.ndarray:
    """The lower L for which rows with these second moments, times L⁻ᵀ, are white."""
    ridge = _RIDGE * np.eye(moments.shape[-1])
    return np.linalg.cholesky(moments + ridge * np.maximum(moments, 1))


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

    def log_evidence(self, statistics: np.ndarray, weight: float = 1.0) -> np.ndarray:
        """log p(targets | regressors) of each S's weighted rows, with the system integrated out."""
        return self._log_integrals(statistics, weight) - self._own_log_integral

    @cached_property
    def _own_log_integral(self) -> float:
        return float(self._log_integrals(self.statistics[None], 0.0)[0])

    def _log_integrals(self, statistics: np.ndarray, weight: float) -> np.ndarray:
        own = self.statistics, float(self.count), self.channels
        return log_integrals(np.ascontiguousarray(statistics), float(weight), *own)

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
        inverses = _inverse_roots(statistics + self.statistics)
        degrees, groups = self.count + counts, len(counts) + _VAGUE_GROUPS

        # Each group's posterior whitener is its inverse factor's last rows; stacked, they give all
        # the sums below as one product.
        whiteners = (inverses[:, p:] * np.sqrt(degrees)[:, None, None]).reshape(-1, p + channels)
        sums = whiteners.T @ whiteners
        noise_root = _inverse_root(sums[p:, p:], 2 * _VAGUE_GROUPS)
        noise = noise_root.T @ noise_root
        mean = -noise @ sums[p:, :p]
        uncertain = inverses[:, :p, :p].reshape(-1, p)
        spread = (sums[:p, :p] + sums[:p, p:] @ mean) / channels + uncertain.T @ uncertain

        # The count whose Wishart distribution has the groups' gap between E log |Λ| and log |E Λ|.
        grid, gaps, vague = _wishart_gaps(channels)
        log_scales = 2 * np.log(inverses.diagonal(axis1=1, axis2=2)[:, p:]).sum()
        mean_log = (_digammas(degrees, channels).sum() + log_scales + vague) / groups
        gap = mean_log + 2 * np.log(noise_root.diagonal()).sum() + channels * np.log(groups)
        count = max(float(np.interp(gap, gaps, grid)), least_count)

        root = _inverse_root(spread, _VAGUE_GROUPS).T
        lift = np.concatenate([root, mean @ root])
        imagined = lift @ lift.T
        imagined[p:, p:] += count * noise
        return type(self)(groups * imagined, count, channels)


def _inverse_roots(matrices: np.ndarray) -> np.ndarray:
    """L⁻¹ of each L Lᵀ."""
    return best_whiteners(matrices, np.ones(len(matrices)), matrices.shape[1])


def _inverse_root(matrix: np.ndarray, ridge: float) -> np.ndarray:
    return _inverse_roots((matrix + ridge * np.eye(len(matrix)))[None])[0]


def _digammas(degrees: np.ndarray, channels: int) -> np.ndarray:
    return digamma((degrees[:, None] - np.arange(channels)) / 2).sum(axis=1)


@cache
def _wishart_gaps(channels: int) -> tuple[np.ndarray, np.ndarray, float]:
    """Some counts, the gap that each gives, and the vague prior's share of Σ E log |Λ|."""
    counts = channels + np.r_[_EXTRA_DEGREES, 2.0]
    gaps = _digammas(counts, channels) - channels * np.log(counts)
    return counts[:-1], gaps[:-1], _VAGUE_GROUPS * (gaps[-1] + channels * np.log(2))
