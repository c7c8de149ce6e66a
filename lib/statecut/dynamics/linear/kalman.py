"""Kalman filtering and smoothing of a whole sequence, block by block."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from statecut.kernels.dynamics.kalman import Filtered, PaddedSystem, filter_block, smooth_block
from statecut.kernels.simd.tiles import padded

_BLOCK_CELLS = 2**19  # of covariance: bounds a block's memory, and its time before Ctrl-C
_FRAMES_WITH_GAPS = 1024  # each then has covariances of its own, which should stay in the cache


class StateSpace(NamedTuple):
    """Equation 1 with one lag, and the distribution of the first frame's state."""

    F: np.ndarray
    g: np.ndarray
    Q: np.ndarray
    H: np.ndarray
    R: np.ndarray
    mean: np.ndarray
    covariance: np.ndarray


@dataclass(frozen=True)
class StateEstimates:
    """A Gaussian over the state at each frame. Covariances settle, so frames share them."""

    means: np.ndarray  # (frames, n)
    log_likelihood: float
    distinct_covariances: np.ndarray  # (distinct, n, n)
    covariance_index: np.ndarray  # (frames,), into `distinct_covariances`

    @property
    def covariances(self) -> np.ndarray:
        """(frames, n, n), written out at each access unless every frame has its own."""
        if len(self.distinct_covariances) == len(self.means):
            return self.distinct_covariances
        return self.distinct_covariances.take(self.covariance_index, axis=0)

    @property
    def variances(self) -> np.ndarray:
        """(frames, n)."""
        diagonals = self.distinct_covariances.diagonal(axis1=1, axis2=2)
        return np.maximum(diagonals, 0.0)[self.covariance_index]


def log_likelihood(space: StateSpace, frames: np.ndarray) -> float:
    """Equation 2, in memory that does not grow with the frames."""
    return sum(part for part, _ in _filter_blocks(space, _padded(space), frames, kept_tables=0))


def filter_states(space: StateSpace, frames: np.ndarray, size: int) -> StateEstimates:
    """The first `size` entries of each state, given the frames up to it."""
    parts, blocks = zip(*_filter_blocks(space, _padded(space), frames, kept_tables=1), strict=True)
    return _join([(b.means, b.steps, b.covariances) for b in blocks], sum(parts), size)


def smooth_states(space: StateSpace, frames: np.ndarray, size: int) -> StateEstimates:
    """The first `size` entries of each state, given all the frames."""
    system = _padded(space)
    filtered = list(_filter_blocks(space, system, frames, kept_tables=3))
    total, blocks = sum(part for part, _ in filtered), []
    slope, curvature = np.zeros_like(system.g), np.zeros_like(system.F)
    while filtered:
        block = filtered.pop()[1]
        table = np.empty((len(block.means), *system.F.shape))
        smooth_block(system, block, slope, curvature, table)
        last = block.steps[0]
        blocks.append((block.means, last - block.steps, _trimmed(table, last + 1)[::-1]))
    return _join(blocks[::-1], total, size)


def _padded(space: StateSpace) -> PaddedSystem:
    F, H = padded(space.F), padded(space.H)
    return PaddedSystem(F, F.T.copy(), space.g, padded(space.Q), H, H.T.copy(), padded(space.R))


def _filter_blocks(
    space: StateSpace, system: PaddedSystem, frames: np.ndarray, kept_tables: int
) -> Iterator[tuple[float, Filtered]]:
    """Each block's log-likelihood and result, with every step of the first `kept_tables` tables."""
    mean, covariance = space.mean.copy(), padded(space.covariance)
    shapes = system.F.shape, system.R.shape, system.H.shape
    length = max(16, _BLOCK_CELLS // max(system.H.shape) ** 2)
    if np.isnan(frames).any():
        length = min(length, _FRAMES_WITH_GAPS)
    for start in range(0, len(frames), length):
        block = frames[start : start + length]
        count = len(block)
        rows = np.empty((count, len(mean))), np.empty(block.shape), np.empty(count, np.int64)
        tables = [np.empty((count if k < kept_tables else 1, *shapes[k])) for k in range(3)]
        part = filter_block(system, block, mean, covariance, Filtered(*rows, *tables))
        if np.isnan(part):
            raise ValueError(
                "The system gives these frames no density: a predicted covariance H V Hᵀ + R is "
                "singular or has overflowed. Check Q, R and the initial covariance."
            )
        yield part, Filtered(*rows, *(_trimmed(table, rows[2][-1] + 1) for table in tables))


def _trimmed(table: np.ndarray, used: int) -> np.ndarray:
    """A copy where that lets go of a buffer that is mostly unused."""
    return table[:used].copy() if 2 * used < len(table) else table[:used]


def _join(
    blocks: list[tuple[np.ndarray, np.ndarray, np.ndarray]], total: float, size: int
) -> StateEstimates:
    means, steps, tables = zip(*blocks, strict=True)
    offsets = accumulate(map(len, tables[:-1]), initial=0)
    return StateEstimates(
        np.concatenate([block[:, :size] for block in means]),
        total,
        np.concatenate([table[:, :size, :size] for table in tables]),
        np.concatenate([block + offset for block, offset in zip(steps, offsets, strict=True)]),
    )
