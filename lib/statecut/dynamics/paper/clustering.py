"""Hierarchical clustering of dynamical systems, as Kawashima and Matsuyama published it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from statecut.core.progress import progress
from statecut.core.record import Record
from statecut.core.threads import serial_blas
from statecut.dynamics.linear.generation import frame_ages, frames_by_label, hold_over_gaps
from statecut.dynamics.linear.identification import Constraint, constraint_code, fitted_noise
from statecut.dynamics.linear.system import LinearSystem
from statecut.dynamics.paper.distance import Clusters, Floors, Identifier
from statecut.dynamics.paper.hierarchy import Hierarchy, linkage_matrix
from statecut.dynamics.paper.merging import merge_nearest
from statecut.dynamics.paper.partition import (
    Partition,
    cleaned,
    complete_steps,
    partition,
    step_scales,
)
from statecut.kernels.dynamics.free_run import run_intervals, squared_misses
from statecut.kernels.dynamics.identification import STABILITY_LIMIT, identify
from statecut.kernels.dynamics.statistics import interval_statistics, lagged_rows

MOST_INTERVALS = 25_000
_MOST_CELLS = 2 * 10**7  # intervals × channels²: about a gigabyte of statistics
_LIKE_UNITS = 10.0  # channels whose noise differs by less are taken to share their unit
_MOST_CANDIDATES = 3
_CANDIDATE_THRESHOLD = 0.1  # of the largest rise in Err


@dataclass(frozen=True)
class PaperLevels:
    """The hierarchy, and what it takes to identify the systems of any level again."""

    hierarchy: Hierarchy
    frames: np.ndarray  # all the sequences, joined, in the user's units
    lengths: np.ndarray
    centre: np.ndarray
    unit: np.ndarray  # of each channel, for identification
    constraint: Constraint
    ridge_floor: float
    errors: dict[int, float]

    def state(self) -> dict[str, Any]:
        return {
            "leaves": self.hierarchy.leaves,
            "linkage": self.hierarchy.linkage,
            "centre": self.centre,
            "unit": self.unit,
            "constraint": self.constraint,
            "ridge_floor": self.ridge_floor,
            "errors": self.errors,
        }

    @classmethod
    def restored(cls, saved: Record, frames: np.ndarray, lengths: np.ndarray) -> Self:
        linkage, errors = saved.array("linkage", (None, 4), least=0), saved.by_count("errors")
        children, first_merge = linkage[:, :2], len(linkage) + 1
        if (children >= first_merge + np.arange(len(linkage))[:, None]).any():
            saved.refuse("linkage", "is no tree of merges")
        if sorted(errors) != list(range(1, len(linkage) + 2)):
            saved.refuse("errors", "must have a number for each level of the linkage")
        return cls(
            Hierarchy(saved.array("leaves", ("frames",), np.int64, 0, len(linkage)), linkage),
            frames,
            lengths,
            saved.array("centre", ("channels",)),
            saved.array("unit", ("channels",), least=np.finfo(float).tiny),
            saved.choice("constraint", ("gershgorin", "spectral", None)),
            saved.number("ridge_floor", least=0),
            errors,
        )

    @property
    def finest(self) -> int:
        return self.hierarchy.n_leaves

    def labels_at(self, count: int) -> np.ndarray:
        return self.hierarchy.labels_at(count)

    def systems_at(self, count: int) -> list[LinearSystem]:
        """Each system has its own residual covariance for Q, and starts as its intervals do."""
        frames, steps = (
            (self.frames - self.centre) / self.unit,
            complete_steps(self.frames, self.lengths),
        )
        identify_system = _identifier(frames, steps, self.constraint, self.ridge_floor)
        systems = []
        for members in frames_by_label(self.labels_at(count)[steps]):
            own = steps[members]
            statistics = _statistics(frames, own, np.zeros(1, np.int64))[0]
            F, g = identify_system(statistics)
            Q = fitted_noise(statistics, F, g)
            firsts = frames[own[np.diff(own, prepend=-2) > 1]]
            spread = np.cov(firsts, rowvar=False, bias=True)
            system = LinearSystem(F, g, Q, firsts.mean(axis=0), spread + Q)
            systems.append(system.rescaled(self.centre, self.unit))
        return systems


def cluster_as_published(
    sequences: list[np.ndarray],
    constraint: Constraint,
    motion_threshold: float,
    noise_floor: float,
    shared_noise: bool,
    ridge_floor: float,
) -> tuple[PaperLevels, list[int]]:
    """The levels, with Err(N) for every N, and the candidates for N.

    The partition and the distances measure each channel in its own noise, which is the unit of
    `noise_floor` too.
    """
    frames, lengths = cleaned(sequences), np.array([len(sequence) for sequence in sequences])
    steps = complete_steps(frames, lengths)
    centre, scales = frames[steps].mean(axis=0), step_scales(frames, steps)
    varies = scales > 0 if scales.any() else np.ones(len(scales), bool)
    scales[scales == 0] = scales.max() or 1.0
    scaled = np.ascontiguousarray(((frames - centre) / scales)[:, varies])
    intervals = partition(scaled, lengths, steps, motion_threshold)
    _check_size(len(intervals.starts), frames.shape[1])

    with serial_blas:
        spread = np.atleast_2d(np.cov(scaled[steps], rowvar=False, bias=True))
        clusters = Clusters(
            _statistics(scaled, steps, intervals.starts),
            _rows(scaled, steps[intervals.starts]),
            _identifier(scaled, steps, constraint, ridge_floor),
            None if shared_noise else Floors(noise_floor, spread),
        )
        pairs, distances = merge_nearest(clusters)
        del clusters
        hierarchy = Hierarchy(intervals.leaves, linkage_matrix(pairs, distances))
        # The Gershgorin bound depends on units: keep the user's own wherever they are comparable.
        alike = scales.max() < _LIKE_UNITS * scales.min()
        unit = np.full_like(scales, scales.max()) if alike else scales
        levels = PaperLevels(hierarchy, frames, lengths, centre, unit, constraint, ridge_floor, {})
        squares = _squared_errors(levels, intervals, pairs, np.concatenate(sequences))
    errors = np.sqrt(squares[:, 1] @ unit**2)
    # Neither spikes nor the channel with the largest unit should decide the candidates.
    candidates = peaks(np.sqrt(squares[:, 0].sum(axis=1)))
    return replace(levels, errors=dict(enumerate(errors.tolist(), start=1))), candidates


def peaks(errors: np.ndarray) -> list[int]:
    """The counts N with the largest Err(N-1) - Err(N), given Err(1), Err(2), ...

    The best is the one after which the curve is flattest by comparison. The count 1 is given only
    where no merge raises the error.
    """
    rises = errors[:-1] - errors[1:]
    if rises.max(initial=0) <= 0:
        return [1]
    threshold = _CANDIDATE_THRESHOLD * rises.max()
    steepest = [k for k in np.argsort(-rises)[:_MOST_CANDIDATES] if rises[k] > threshold]
    steepest.sort(key=lambda k: -rises[k] / rises[k + 1 :].max(initial=threshold))
    return [int(k) + 2 for k in steepest]


def _check_size(intervals: int, channels: int) -> None:
    limit = min(MOST_INTERVALS, _MOST_CELLS // channels**2)
    if intervals > limit:
        raise ValueError(
            f"The data has {intervals:,} initial intervals, and the paper's method, which compares "
            f"every pair, takes at most {limit:,} with {channels} channels. Use "
            'method="evidence" or HybridSystem, or pass a typical part of the data.'
        )


def _rows(frames: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Each step's z, from its two frames."""
    pairs = frames[np.column_stack([steps - 1, steps]).ravel()]
    return np.ascontiguousarray(lagged_rows(pairs, 1)[::2])


def _statistics(frames: np.ndarray, steps: np.ndarray, starts: np.ndarray) -> np.ndarray:
    return interval_statistics(_rows(frames, steps), starts, np.append(starts[1:], len(steps)))


def _identifier(
    frames: np.ndarray, steps: np.ndarray, constraint: Constraint, ridge_floor: float
) -> Identifier:
    """Equation 4, with δ² at least `ridge_floor` times the usual squared step of a channel."""
    channels, code = frames.shape[1], constraint_code(constraint)
    ridge = ridge_floor * np.median(np.mean((frames[steps] - frames[steps - 1]) ** 2, axis=1))
    prior = np.diag(np.r_[np.full(channels, ridge), np.zeros(channels + 1)])
    return lambda statistics: identify(statistics + prior, channels, code, STABILITY_LIMIT)[:2]


def _squared_errors(
    levels: PaperLevels, intervals: Partition, pairs: np.ndarray, measured: np.ndarray
) -> np.ndarray:
    """Each channel's share of Err(N)², against the cleaned and the measured frames: (N, 2, n).

    A merge changes one cluster only, so only that one is run again.
    """
    frames, ages = (levels.frames - levels.centre) / levels.unit, frame_ages(levels.lengths)
    known = hold_over_gaps(frames)
    targets = np.stack([frames, (measured - levels.centre) / levels.unit], axis=1)
    identify_system = _identifier(frames, intervals.steps, levels.constraint, levels.ridge_floor)
    statistics = _statistics(frames, intervals.steps, intervals.starts)
    members = dict(enumerate(frames_by_label(intervals.leaves)))

    def squared_error(cluster: int) -> np.ndarray:
        own = members[cluster]
        generated = run_intervals(known, ages, own, *identify_system(statistics[cluster]))
        return squared_misses(generated, targets, own)

    own_errors = [squared_error(cluster) for cluster in progress(members, "Running intervals")]
    parts = np.stack(own_errors, axis=-1)
    squares = [parts.sum(axis=-1)]
    for gone, kept in progress(pairs, "Measuring Err(N)"):
        statistics[kept] += statistics[gone]
        members[kept] = np.sort(np.append(members[kept], members.pop(gone)), kind="stable")
        parts[..., kept], parts[..., gone] = squared_error(kept), 0
        squares.append(parts.sum(axis=-1))
    return np.array(squares[::-1])
