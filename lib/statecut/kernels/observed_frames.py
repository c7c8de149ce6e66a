"""Emissions and expected statistics of a recording that has gaps and outliers.

A `recording` is (frames, ages, kinds, floors): the joined frames, how many frames precede each in
its sequence, each frame's kind, and the log density under which it counts as an outlier.

`gaps` is (joint, past): for each system, the precision over a whole row and over its regressors,
when the regressors follow that system's own Gaussian. What is missing is integrated out of both.
"""

import numpy as np

from statecut.kernels.densities import log_densities
from statecut.kernels.jit import inlined, kernel
from statecut.kernels.lanes import LANES, gather, load, load_first, store
from statecut.kernels.linalg import cholesky, solve_lower, solve_upper
from statecut.kernels.statistics import RUN, add_moments, mirror
from statecut.kernels.tiles import aligned_zeros
from statecut.kernels.whiteners import LOG_TWO_PI

COMPLETE, PARTIAL, BLANK = 0, 1, 2

_LOG_OUTLIER_SHARE = float(np.log(1e-3))
_NEGLIGIBLE_POSTERIOR = 1e-9
_BLOCKS = 16


@kernel
def describe_frames(
    frames: np.ndarray, ages: np.ndarray, lags: int, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Kinds and floors. A frame is blank if it or the one before is wholly missing.

    An outlier's channels take Cauchy steps of their usual size, or any value after a gap.
    """
    count, channels = frames.shape
    kinds, floors = np.empty(count, np.int8), np.zeros(count)
    complete_run, seen_before = 0, 0
    for t in range(count):
        if ages[t] == 0:
            complete_run, seen_before = 0, 0
        seen, floor, inverse_density = 0, _LOG_OUTLIER_SHARE, 1.0
        for c in range(channels):
            if np.isnan(frames[t, c]):
                continue
            seen += 1
            jump, scale = frames[t, c] - frames[t - 1, c], steps[c]
            if np.isnan(jump):
                jump, scale = frames[t, c], 1.0
            inverse_density *= np.pi * (scale + jump * jump / scale)
            if c % 8 == 7:
                floor, inverse_density = floor - np.log(inverse_density), 1.0
        complete_run = complete_run + 1 if seen == channels else 0
        if seen and seen_before:
            kinds[t] = COMPLETE if complete_run > lags else PARTIAL
            floors[t] = floor - np.log(inverse_density)
        else:
            kinds[t] = BLANK
        seen_before = seen
    return kinds, floors


@kernel
def _partial_row(
    frames: np.ndarray, t: int, age: int, row: np.ndarray, missing: np.ndarray
) -> bool:
    """Write the row with zeros for gaps, and list them in `missing`, ended by -1. Are they new?"""
    channels = frames.shape[1]
    bias = len(row) - channels - 1
    count, changed = 0, False
    for j in range(len(row)):
        if j < bias:
            back = 1 + j // channels
            row[j] = frames[t - back, j % channels] if back <= age else np.nan
        else:
            row[j] = frames[t, j - bias - 1] if j > bias else 1.0
        if np.isnan(row[j]):
            changed |= missing[count] != j
            row[j], missing[count] = 0.0, j
            count += 1
    changed |= missing[count] != -1
    missing[count] = -1
    return changed


@kernel
def _factor_gaps(
    precision: np.ndarray, missing: np.ndarray, factor: np.ndarray
) -> tuple[int, float]:
    """Factor the block of gaps that `precision` covers: their number, and log ∫ exp(-uᵀΛu/2)."""
    size = 0
    while 0 <= missing[size] < len(precision):
        for j in range(size + 1):
            factor[size, j] = precision[missing[size], missing[j]]
        size += 1
    return size, 0.5 * (size * LOG_TWO_PI - cholesky(factor, size))


@kernel
def _pull(
    precision: np.ndarray,
    row: np.ndarray,
    missing: np.ndarray,
    size: int,
    factor: np.ndarray,
    pull: np.ndarray,
) -> float:
    """Write L⁻¹ times the known entries' pull on the gaps; return the log density that it gains."""
    for i in range(size):
        total, own = 0.0, precision[missing[i]]
        for j in range(len(precision)):
            total -= own[j] * row[j]
        pull[i] = total
    solve_lower(factor, pull, size)
    gain = 0.0
    for i in range(size):
        gain += 0.5 * pull[i] * pull[i]
    return gain


@kernel
def add_gap_terms(
    recording: tuple[np.ndarray, ...],
    start: int,
    gaps: tuple[np.ndarray, np.ndarray],
    densities: np.ndarray,
) -> None:
    """Turn the densities of partial rows, taken with zeros for their gaps, into marginal ones."""
    frames, ages, kinds, _ = recording
    width = gaps[0].shape[1]
    row, pull, factor = np.empty(width), np.empty(width), np.empty((width, width))
    missing = np.empty(width + 1, np.int64)
    for k in range(densities.shape[1]):
        for part in range(2):
            precision, size, volume = gaps[part][k], 0, 0.0
            missing[0] = -1
            for t in range(start, start + len(densities)):
                if kinds[t] == PARTIAL:
                    if _partial_row(frames, t, ages[t], row, missing):
                        size, volume = _factor_gaps(precision, missing, factor)
                    integral = volume + _pull(precision, row, missing, size, factor, pull)
                    densities[t - start, k] += -integral if part else integral


@kernel
def frame_densities(
    recording: tuple[np.ndarray, ...],
    start: int,
    systems: tuple[np.ndarray, np.ndarray],
    densities: np.ndarray,
) -> None:
    """Write the log densities of the frames from `start` on, with zeros for any gaps."""
    frames, ages, kinds, floors = recording
    channels, width = frames.shape[1], systems[0].shape[1]
    bias = width - channels - 1
    blocks = aligned_zeros(_BLOCKS, width * LANES).reshape(_BLOCKS, width, LANES)
    bars, row, missing = np.empty(_BLOCKS * LANES), np.empty(width), np.empty(width + 1, np.int64)
    for first in range(0, len(densities), len(bars)):
        own = densities[first : first + len(bars)]
        for block in range(-(-len(own) // LANES)):
            t = start + first + block * LANES
            complete = t + LANES <= len(frames)
            for lane in range(min(LANES, len(frames) - t)):
                complete &= kinds[t + lane] == COMPLETE
            if complete:
                store(bars, block * LANES, load(floors, t))
                store(blocks, (block, bias), 1.0)
                for c in range(channels):
                    store(blocks, (block, bias + 1 + c), gather(frames, (t, c), channels))
                    for lag in range(bias // channels):
                        past = gather(frames, (t - 1 - lag, c), channels)
                        store(blocks, (block, lag * channels + c), past)
                continue
            store(bars, block * LANES, -np.inf)  # integrating gaps out will raise the densities
            for lane in range(min(LANES, len(frames) - t)):
                _partial_row(frames, t + lane, ages[t + lane], row, missing)
                for j in range(width):
                    blocks[block, j, lane] = row[j]
        log_densities(blocks, systems, bias + 1, bars, np.inf, own)


@kernel
def floor_and_weigh(
    recording: tuple[np.ndarray, ...],
    start: int,
    offsets: np.ndarray,
    weight: float,
    densities: np.ndarray,
) -> None:
    """Densities become emissions: plus each system's offset, at least the floor, and weighted."""
    _, _, kinds, floors = recording
    for at in range(len(densities)):
        floor, scale = floors[start + at], weight * (kinds[start + at] != BLANK)
        for k in range(len(offsets)):
            value = densities[at, k] + offsets[k]
            densities[at, k] = scale * (value if value > floor else floor)


@inlined
def _copy_frame(
    frames: np.ndarray, t: int, scale: float, rows: np.ndarray, row: int, column: int
) -> None:
    for c in range(0, frames.shape[1], LANES):
        store(rows, (row, column + c), scale * load_first(frames, (t, c), frames.shape[1] - c, 0.0))


@kernel
def expected_statistics(
    recording: tuple[np.ndarray, ...],
    start: int,
    width: int,
    weight: float,
    emissions: np.ndarray,
    posteriors: np.ndarray,
) -> np.ndarray:
    """Each system's weighted S of the complete rows from `start` on, but for its outliers."""
    frames, _, kinds, floors = recording
    systems, channels = posteriors.shape[1], frames.shape[1]
    statistics, filled = np.zeros((systems, width, width)), np.zeros(systems, np.int64)
    # A spare tile's width lets each part of a row be written in whole lanes.
    runs, bias = aligned_zeros(systems * RUN, width + LANES + -width % LANES), width - channels - 1
    for at in range(len(posteriors)):
        t = start + at
        for k in range(systems if kinds[t] == COMPLETE else 0):
            if posteriors[at, k] < _NEGLIGIBLE_POSTERIOR or emissions[at, k] <= weight * floors[t]:
                continue
            row, scale = k * RUN + filled[k], np.sqrt(weight * posteriors[at, k])
            for lag in range(bias // channels):
                _copy_frame(frames, t - 1 - lag, scale, runs, row, lag * channels)
            runs[row, bias] = scale
            _copy_frame(frames, t, scale, runs, row, bias + 1)
            filled[k] += 1
            if filled[k] == RUN:
                add_moments(runs[k * RUN :], RUN, statistics[k])
                filled[k] = 0
    for k in range(systems):
        add_moments(runs[k * RUN :], filled[k], statistics[k])
    mirror(statistics)
    return statistics


@kernel
def add_gap_statistics(
    recording: tuple[np.ndarray, ...],
    start: int,
    joint: np.ndarray,
    weight: float,
    emissions: np.ndarray,
    posteriors: np.ndarray,
    statistics: np.ndarray,
) -> None:
    """Add the partial rows, each with the mean and covariance of its gaps under the system."""
    frames, ages, kinds, floors = recording
    width = joint.shape[1]
    row, fill, factor = np.empty(width), np.empty(width), np.empty((width, width))
    covariance, missing = np.empty((width, width)), np.empty(width + 1, np.int64)
    for k in range(len(joint)):
        size, missing[0] = 0, -1
        for at in range(len(posteriors)):
            t = start + at
            if kinds[t] != PARTIAL or posteriors[at, k] < _NEGLIGIBLE_POSTERIOR:
                continue
            if emissions[at, k] <= weight * floors[t]:
                continue
            if _partial_row(frames, t, ages[t], row, missing):
                size = _factor_gaps(joint[k], missing, factor)[0]
                for i in range(size):
                    for j in range(size):
                        covariance[i, j] = i == j
                    solve_lower(factor, covariance[i], size)
                    solve_upper(factor, covariance[i], size)
            _pull(joint[k], row, missing, size, factor, fill)
            solve_upper(factor, fill, size)
            share = weight * posteriors[at, k]
            for i in range(size):
                row[missing[i]] = fill[i]
                for j in range(size):
                    statistics[k, missing[i], missing[j]] += share * covariance[i, j]
            for i in range(width):
                scaled, target = share * row[i], statistics[k, i]
                for j in range(width):
                    target[j] += scaled * row[j]
