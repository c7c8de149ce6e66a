"""A constant offset for each sequence, as when a sensor is put on anew: a random effect.

Shifting a sequence by b moves a system's whitened residuals by D b, where D adds up the whitener's
blocks for the frame and for its lags. Given the labels, the offsets are therefore least squares.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy.sparse import coo_array

from statecut.core.record import Record
from statecut.dynamics.switching import systems
from statecut.dynamics.switching.automaton import sticky_posteriors
from statecut.dynamics.switching.channels import Channels
from statecut.dynamics.switching.observed import ObservedEmissions, ObservedSystems
from statecut.dynamics.switching.recording import Recording, interpolated
from statecut.kernels.dynamics.statistics import labelled_statistics, lagged_rows
from statecut.kernels.dynamics.whiteners import best_whiteners

_SWEEPS, _RELABELLINGS = 30, 4
_HAZARD = 0.02
_FRAMES_TO_INSPECT = 5000


@dataclass(frozen=True)
class Offsets:
    """Systems of one lag that all sequences share, against which an offset is measured."""

    family: ObservedSystems
    variance: float  # of an offset, in each standard channel
    weight: float

    @classmethod
    def from_labels(
        cls, recording: Recording, labels: np.ndarray, weight: float, channels: Channels
    ) -> Self:
        sequences = np.cumsum(recording.ages == 0) - 1
        offsets = offsets_by_label(recording, sequences, labels, weight)[0]
        shifted = replace(recording, frames=recording.frames - offsets[sequences])
        family = ObservedSystems.from_labels(shifted, labels, labels.max() + 1, 1, weight, channels)
        variance = np.square(offsets[np.unique(sequences[labels >= 0])]).mean()
        return cls(family[0], max(float(variance), 1e-12), weight)

    def state(self) -> dict[str, Any]:
        own = {"whiteners": self.family.whiteners, "variance": self.variance, "weight": self.weight}
        return self.family.state() | own

    @classmethod
    def restored(cls, saved: Record) -> Self | None:
        """From the part "offsets", if there is one."""
        if "offsets" not in saved:
            return None
        own, tiny = Record(saved.value("offsets"), "offsets."), np.finfo(float).tiny
        own.sizes["kept"] = size = saved.sizes["kept"]
        family = ObservedSystems.restored(systems.restored_whiteners(own), own)
        own.array("whiteners", ("systems", size, 2 * size + 1))
        return cls(family, own.number("variance", tiny), own.number("weight", tiny, 1))

    def removed(self, recording: Recording) -> Recording:
        offsets = np.array([self.of(recording.frames[a:b]) for a, b in pairwise(recording.bounds)])
        frames = recording.frames - offsets.repeat(recording.lengths, axis=0)
        return Recording(frames, recording.lengths, offsets)

    def of(self, frames: np.ndarray) -> np.ndarray:
        """One sequence's most probable offset, sought from none and from the sequence's mean."""
        frames = frames[:_FRAMES_TO_INSPECT]
        bridged = interpolated(frames)
        starts = np.zeros(frames.shape[1]), bridged.mean(axis=0)
        climbs = [self._climb(frames, lagged_rows(bridged, 1), start) for start in starts]
        return max(climbs, key=lambda climb: climb[0])[1]

    def _climb(
        self, frames: np.ndarray, rows: np.ndarray, offset: np.ndarray
    ) -> tuple[float, np.ndarray]:
        whiteners, size = self.family.whiteners, frames.shape[1]
        moves, seen = _moves(whiteners), ~np.isnan(frames).all(axis=1)
        for _ in range(_RELABELLINGS):
            shifted = Recording(frames - offset, np.array([len(frames)]))
            emissions = ObservedEmissions(self.family, shifted, self.weight, np.zeros(size))
            densities = emissions.log_densities()[0]
            total, _, posteriors, _ = sticky_posteriors(densities, shifted.bounds, _HAZARD)
            total -= offset @ offset / self.variance / 2
            shares = self.weight * posteriors[1:] * (seen[1:] & seen[:-1])[:, None]
            pull = np.einsum(
                "kij,ki->j", moves, np.einsum("kij,kj->ki", whiteners, shares.T @ rows)
            )
            precision = np.tensordot(shares.sum(axis=0), moves.transpose(0, 2, 1) @ moves, 1)
            offset = np.linalg.solve(precision + np.eye(size) / self.variance, pull)
        return total, offset


def _moves(whiteners: np.ndarray) -> np.ndarray:
    size = whiteners.shape[1]
    return whiteners[:, :, :size] + whiteners[:, :, -size:]


def offsets_by_label(
    recording: Recording, sequences: np.ndarray, labels: np.ndarray, weight: float
) -> tuple[np.ndarray, float]:
    """Each sequence's offset, and the nats of evidence that they cost. -1 is an unknown label."""
    size, count = recording.frames.shape[1], labels.max() + 1
    seen = ~np.isnan(recording.frames).all(axis=1)
    used = np.flatnonzero((labels >= 0) & (recording.ages > 0) & seen & np.roll(seen, 1))
    rows, labels = lagged_rows(interpolated(recording.frames), 1)[used - 1], labels[used]
    present, members = np.unique(sequences[used], return_inverse=True)
    cells = members * count + labels, np.arange(len(rows))
    sums = coo_array((np.ones(len(rows)), cells), (len(present) * count, len(rows))) @ rows
    sums = sums.reshape(len(present), count, -1)
    sizes = sums[:, :, size]

    # F and Q come from within each sequence, which no offset can bias; g is solved for below.
    centred = rows - (sums / sizes.clip(1)[:, :, None])[members, labels]
    centred[:, size] = 1
    statistics = labelled_statistics(centred, labels, count)
    statistics += size * (statistics.sum(axis=0) / len(rows) + 1e-9 * np.eye(rows.shape[1]))
    whiteners = best_whiteners(statistics, sizes.sum(axis=0) + size, size)
    moves, residuals = _moves(whiteners), np.einsum("kij,rkj->rki", whiteners, sums)
    precisions = weight * np.tensordot(sizes, moves.transpose(0, 2, 1) @ moves, 1)
    offsets, variance = np.zeros((len(present), size)), 1.0
    for _ in range(_SWEEPS):
        explained = np.einsum("kij,kj->ki", moves, sizes.T @ offsets)
        biases = (residuals.sum(axis=0) - explained) / sizes.sum(axis=0).clip(1)[:, None]
        pulls = weight * np.einsum("kij,rki->rj", moves, residuals - sizes[:, :, None] * biases)
        covariances = np.linalg.inv(precisions + np.eye(size) / variance)
        offsets = np.einsum("rij,rj->ri", covariances, pulls)
        offsets -= offsets.mean(axis=0)
        variance = float(np.mean(offsets**2 + covariances.diagonal(axis1=1, axis2=2)))
    cost = np.square(offsets).sum() / variance - np.linalg.slogdet(covariances / variance)[1].sum()
    every = np.zeros((sequences[-1] + 1, size))
    every[present] = offsets
    return every, float(cost / 2)
