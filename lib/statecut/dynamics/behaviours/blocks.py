"""Recordings as blocks of frames, and the Gram matrix on which the search works."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from statecut.dynamics.behaviours.chain import edges_of, memberships
from statecut.dynamics.behaviours.codebooks import Codebooks, Encoded
from statecut.kernels.dynamics.symbols import SYMBOLS, VALUES

_MOST_BLOCKS, _BLOCKS_IN_A_SAMPLE = 1024, 64
# Symbols tell any two levels apart, even a drift's. They count little beside the shapes, and the
# levels themselves, which count by how far apart they are, do the rest.
_VALUES_WEIGHT, _LEVELS_WEIGHT = 0.1, 0.1
_WIDTH_POWER = -0.35  # wider windows overlap more


class Residuals(NamedTuple):
    """How a block's counts and frames become its vector."""

    rates: np.ndarray  # (streams, SYMBOLS): runs for each window seen
    scales: np.ndarray  # (streams, SYMBOLS): what the excess of runs is multiplied by
    windows: np.ndarray  # (streams,): how many a block has
    level: np.ndarray  # (signals,): the mean frame
    level_scale: float  # what the sum of the frames' excesses is multiplied by
    block_length: float


@dataclass(frozen=True)
class Blocks:
    """Equal blocks of frames, each as a vector of its counts of symbols and its mean level."""

    length: float  # in frames
    rows: list[np.ndarray]  # for each recording, each frame's block, or -1
    signal: np.ndarray  # the standard frames, joined
    residuals: Residuals
    vectors: np.ndarray  # (blocks, streams * SYMBOLS + signals)
    gram: np.ndarray
    sums: np.ndarray  # the Gram matrix's summed-area table

    @classmethod
    def of(cls, codebooks: Codebooks, recordings: list[Encoded], length: float) -> Self:
        signal = np.concatenate([own.signal for own in recordings])
        rows = np.split(
            _block_rows(signal, length), np.cumsum([len(own.signal) for own in recordings])[:-1]
        )
        streams, joined = codebooks.streams, np.concatenate(rows)
        counts = np.zeros((len(streams), joined.max() + 1, SYMBOLS + 1), np.float32)
        for recording, own in zip(recordings, rows, strict=True):
            codebooks.count(recording, own, counts)
        runs, seen = counts[..., :SYMBOLS], counts[..., SYMBOLS:]
        rates = runs.sum(axis=1) / np.maximum(seen.sum(axis=1), 1)
        used = np.maximum((rates > 0).sum(axis=1, keepdims=True), 1)
        variances = seen.mean(axis=1) * (rates + 0.05 * rates.sum(axis=1, keepdims=True) / used)
        weights = np.array([_VALUES_WEIGHT if s.view == VALUES else 1.0 for s in streams])
        weights *= np.array([max(s.taps << s.octave, 4) for s in streams]) ** _WIDTH_POWER
        scales = np.sqrt(weights[:, None] / used**0.5 / np.maximum(variances, 1e-9), dtype="f4")
        scales *= rates > 0
        runs -= seen * rates[:, None]
        runs *= scales[:, None]

        width = signal.shape[1]  # one channel's level is too often a wandering baseline
        level_scale = (_LEVELS_WEIGHT * min(1, (width - 1) / 2) / width / length) ** 0.5
        values = np.nan_to_num(signal[joined >= 0])
        centre = values.mean(axis=0, dtype=float).astype(np.float32)
        levels = np.add.reduceat(values - centre, edges_of(joined[joined >= 0])[:-1]) * level_scale
        vectors = np.hstack([runs.transpose(1, 0, 2).reshape(len(levels), -1), levels], dtype="f4")
        gram = vectors @ vectors.T
        sums = np.pad(gram.cumsum(axis=0, dtype=float).cumsum(axis=1), (1, 0))
        windows = np.maximum(seen.mean(axis=1)[:, 0], 1e-6)
        residuals = Residuals(rates, scales, windows, centre, level_scale, length)
        return cls(length, rows, signal, residuals, vectors, gram, sums)

    def __len__(self) -> int:
        return len(self.gram)

    @cached_property
    def distant_gram(self) -> np.ndarray:
        """Without what a block shares with itself and its neighbours, whose windows overlap it."""
        return np.triu(self.gram, 2) + np.tril(self.gram, -2)

    def shares(self, labels: np.ndarray) -> np.ndarray:
        """How much of each block has each label, given one for every frame."""
        rows, count = np.concatenate(self.rows), labels.max() + 1
        counts = np.bincount((rows * count + labels)[rows >= 0], minlength=len(self) * count)
        return counts.reshape(-1, count) / self.length

    def explained(self, shares: np.ndarray) -> float:
        """The sum of squares that a regression on these explains in a frame, less its bias."""
        between = np.trace(np.linalg.pinv(shares) @ self.gram @ shares)
        within = (np.trace(self.gram) - between) / max(len(self) - shares.shape[1], 1)
        return (between - (shares.shape[1] - 1) * within) / (len(self) * self.length)

    def held_out_scores(self, labels: np.ndarray) -> np.ndarray:
        """2 x·m - |m|² for each block x and each behaviour's mean m, from distant blocks alone."""
        shares = memberships(labels) / np.bincount(labels)
        products = self.distant_gram @ shares.astype(np.float32)
        return 2 * products - (shares * products).sum(axis=0)


def _block_rows(signal: np.ndarray, length: float) -> np.ndarray:
    """Frames in which nothing was seen join no block. Of too many blocks, runs are kept evenly."""
    seen = ~np.isnan(signal).all(axis=1)
    count = max(1, round(seen.sum() / length))
    rows = (seen.cumsum() - 1) * count // seen.sum()
    if count > _MOST_BLOCKS:
        starts = np.linspace(0, count - _BLOCKS_IN_A_SAMPLE, _MOST_BLOCKS // _BLOCKS_IN_A_SAMPLE)
        places = np.full(count, -1)
        places[(starts.astype(int)[:, None] + np.arange(_BLOCKS_IN_A_SAMPLE)).flat] = range(
            _MOST_BLOCKS
        )
        rows = places[rows]
    return np.where(seen, rows, -1)
