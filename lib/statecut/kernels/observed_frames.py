"""Emissions and expected statistics of a recording that has gaps and outliers.

A `recording` is (frames, ages, kinds, floors): the joined frames, how many frames precede each in
its sequence, each frame's kind, and the log density under which it counts as an outlier.
"""

import numpy as np

from statecut.kernels.densities import log_densities
from statecut.kernels.jit import inlined, kernel
from statecut.kernels.lanes import LANES, gather, load, load_first, store
from statecut.kernels.statistics import RUN, add_moments, mirror
from statecut.kernels.tiles import aligned_zeros

COMPLETE, PARTIAL, BLANK = 0, 1, 2

_LOG_OUTLIER_SHARE = float(np.log(1e-3))
NEGLIGIBLE_POSTERIOR = 1e-9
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
def partial_row(frames: np.ndarray, t: int, age: int, row: np.ndarray, missing: np.ndarray) -> bool:
    """Write the row with zeros for gaps, and list them in `missing`, ended by -1. Are they new?"""
    channels = frames.shape[1]
    bias = len(row) - channels - 1
    for lag in range(bias // channels):
        for c in range(channels):
            row[lag * channels + c] = frames[t - 1 - lag, c] if lag < age else np.nan
    row[bias] = 1.0
    for c in range(channels):
        row[bias + 1 + c] = frames[t, c]
    count, changed = 0, False
    for j in range(len(row)):
        if np.isnan(row[j]):
            changed |= missing[count] != j
            row[j], missing[count] = 0.0, j
            count += 1
    changed |= missing[count] != -1
    missing[count] = -1
    return changed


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
                partial_row(frames, t + lane, ages[t + lane], row, missing)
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
            if posteriors[at, k] < NEGLIGIBLE_POSTERIOR or emissions[at, k] <= weight * floors[t]:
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
