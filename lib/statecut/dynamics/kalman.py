"""Kalman filtering and smoothing of a whole sequence, block by block."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from statecut.core.threads import serial_blas
from statecut.kernels.kalman import filter_block, smooth_block

_BLOCK_CELLS = 2**19  # of covariance: bounds a block's memory, and its time before Ctrl-C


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
        """(frames, n, n), written out at each access."""
        return self.distinct_covariances.take(self.covariance_index, axis=0)

    @property
    def variances(self) -> np.ndarray:
        """(frames, n)."""
        diagonals = self.distinct_covariances.diagonal(axis1=1, axis2=2)
        return np.maximum(diagonals, 0.0)[self.covariance_index]


def log_likelihood(space: StateSpace, frames: np.ndarray) -> float:
    """Equation 2, in memory that does not grow with the frames."""
    with serial_blas:
        return sum(part for part, _ in _filter_blocks(space, frames))


def filter_states(space: StateSpace, frames: np.ndarray, size: int) -> StateEstimates:
    """The first `size` entries of each state, given the frames up to it."""
    total, blocks = 0.0, []
    with serial_blas:
        for part, (means, _, steps, covariances, _, _) in _filter_blocks(space, frames):
            total += part
            blocks.append((means, steps, covariances))
    return _join(blocks, total, size)


def smooth_states(space: StateSpace, frames: np.ndarray, size: int) -> StateEstimates:
    """The first `size` entries of each state, given all the frames."""
    slope, curvature = np.zeros_like(space.g), np.zeros_like(space.F)
    total, blocks = 0.0, []
    with serial_blas:
        filtered = list(_filter_blocks(space, frames))
        while filtered:
            part, block = filtered.pop()
            total += part
            means, steps, covariances = smooth_block(space.F, block, slope, curvature)
            blocks.append((means, steps, _compact(covariances, len(means))))
    return _join(blocks[::-1], total, size)


def _filter_blocks(
    space: StateSpace, frames: np.ndarray
) -> Iterator[tuple[float, tuple[np.ndarray, ...]]]:
    mean, covariance = space.mean.copy(), space.covariance.copy()
    length = max(16, _BLOCK_CELLS // max(space.H.shape) ** 2)
    for start in range(0, len(frames), length):
        block = frames[start : start + length]
        part, result = filter_block(space[:5], block, mean, covariance)
        if np.isnan(part):
            raise ValueError(
                "The system gives these frames no density: a predicted covariance H V Hᵀ + R is "
                "singular or has overflowed. Check Q, R and the initial covariance."
            )
        yield part, tuple(_compact(array, len(block)) for array in result)


def _compact(table: np.ndarray, capacity: int) -> np.ndarray:
    """Let go of a buffer that is mostly unused."""
    return table.copy() if 2 * len(table) < capacity else table


def _join(
    blocks: list[tuple[np.ndarray, np.ndarray, np.ndarray]], total: float, size: int
) -> StateEstimates:
    means, steps, tables = zip(*blocks, strict=True)
    offsets = np.cumsum([0, *map(len, tables[:-1])])
    return StateEstimates(
        np.concatenate([block[:, :size] for block in means]),
        total,
        np.concatenate([table[:, :size, :size] for table in tables]),
        np.concatenate([block + offset for block, offset in zip(steps, offsets, strict=True)]),
    )
