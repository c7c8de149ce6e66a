"""Emissions and expected statistics of a recording that has gaps and outliers.

A `recording` is (frames, ages, kinds, floors): the joined frames, how many frames precede each in
its sequence, each frame's kind, and the log density under which it counts as an outlier.
"""

import numpy as np

from statecut.kernels.dynamics.densities import log_densities
from statecut.kernels.dynamics.rows import first_column, layout_of
from statecut.kernels.dynamics.statistics import RUN, add_moments, mirror
from statecut.kernels.jit import inlined, kernel
from statecut.kernels.simd.lanes import (
    LANES,
    gather,
    load,
    load_first,
    store,
    trailing_zeros,
    where_less,
)
from statecut.kernels.simd.tiles import aligned_zeros, whole_lanes

COMPLETE, PARTIAL, BLANK = 0, 1, 2

_NEGLIGIBLE_POSTERIOR = 1e-9
_BLOCKS = 16


@kernel
def describe_frames(
    frames: np.ndarray, ages: np.ndarray, lags: int, steps: np.ndarray, share: float
) -> tuple[np.ndarray, np.ndarray]:
    """Kinds and floors. A frame is blank if it or the one before is wholly missing.

    A floor is the log `share` of outliers plus Σ_c log Cauchy(x_c(t) - x_c(t-1); step_c), or of
    x_c(t) itself after a gap. Its plain twin, and that of the kernels below, is `gappy_emission`
    in tests/reference/switching.py.
    """
    count, channels = frames.shape
    kinds, floors = np.empty(count, np.int8), np.zeros(count)
    complete_run, seen_before = 0, 0
    for t in range(count):
        if ages[t] == 0:
            complete_run, seen_before = 0, 0
        seen, floor, inverse_density = 0, 0.0, 1.0 / share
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
    layout = layout_of(frames.shape[1], len(row))
    row[layout.bias] = 1.0
    for back in range(layout.lags + 1):
        first = first_column(layout, back)
        for c in range(layout.channels):
            row[first + c] = frames[t - back, c] if back <= age else np.nan
    count, changed = 0, False
    for j in range(len(row)):
        if np.isnan(row[j]):
            changed |= missing[count] != j
            row[j], missing[count] = 0.0, j
            count += 1
    changed |= missing[count] != -1
    missing[count] = -1
    return changed


@inlined
def _floor_and_weigh(densities: np.ndarray, at: int, floor: float, weight: float) -> None:
    for k in range(densities.shape[1]):
        densities[at, k] = weight * (densities[at, k] if densities[at, k] > floor else floor)


@kernel
def frame_emissions(
    recording: tuple[np.ndarray, ...],
    start: int,
    systems: tuple[np.ndarray, np.ndarray],
    weight: float,
    densities: np.ndarray,
) -> None:
    """Write the emissions of the frames from `start` on: log densities, floored and weighted.

    A partial frame is left with its bare log density, with zeros in its gaps.
    """
    frames, ages, kinds, floors = recording
    channels, width = frames.shape[1], systems[0].shape[1]
    layout = layout_of(channels, width)
    count = min(_BLOCKS, len(densities) // LANES + 1)
    blocks = aligned_zeros(count, width * LANES).reshape(count, width, LANES)
    bars, row, missing = np.empty(count * LANES), np.empty(width), np.empty(width + 1, np.int64)
    for first in range(0, len(densities), len(bars)):
        own = densities[first : first + len(bars)]
        for block in range(-(-len(own) // LANES)):
            t = start + first + block * LANES
            complete = t + LANES <= len(frames)
            if complete:
                for lane in range(LANES):
                    complete &= kinds[t + lane] == COMPLETE
            if complete:
                store(bars, block * LANES, load(floors, t))
                store(blocks, (block, layout.bias), 1.0)
                for back in range(layout.lags + 1):
                    column = first_column(layout, back)
                    for c in range(channels):
                        store(blocks, (block, column + c), gather(frames, (t - back, c), channels))
                continue
            store(bars, block * LANES, -np.inf)  # integrating gaps out will raise the densities
            for lane in range(min(LANES, len(frames) - t)):
                partial_row(frames, t + lane, ages[t + lane], row, missing)
                for j in range(width):
                    blocks[block, j, lane] = row[j]
        log_densities(blocks, systems, layout.present, bars, own)
        for at in range(len(own)):
            t = start + first + at
            if kinds[t] != PARTIAL:
                _floor_and_weigh(own, at, floors[t], weight * (kinds[t] != BLANK))


@kernel
def finish_partial(
    floors: np.ndarray, times: np.ndarray, weight: float, densities: np.ndarray
) -> None:
    """Once their gaps are integrated out, these frames' densities become emissions too."""
    for t in times:
        _floor_and_weigh(densities, t, floors[t], weight)


@kernel
def add_rounding(statistics: np.ndarray, rounding: np.ndarray) -> None:
    """Give each S's targets the variance that rounding hides."""
    first = statistics.shape[1] - len(rounding)
    for k in range(len(statistics)):
        for c in range(len(rounding)):
            statistics[k, first + c, first + c] += statistics[k, first - 1, first - 1] * rounding[c]


@kernel
def _add_rows(
    frames: np.ndarray, times: np.ndarray, weights: np.ndarray, rows: np.ndarray, total: np.ndarray
) -> None:
    """Add these frames' weighted S to a lower triangle. Overwrites `weights` and `rows`."""
    channels, count = frames.shape[1], len(times)
    layout = layout_of(channels, len(total))
    for n in range(count):
        weights[n] = np.sqrt(weights[n])
    for part in range(1, layout.lags + 2):
        back = part % (layout.lags + 1)  # from left to right, since a part spills into the next
        column = first_column(layout, back)
        for c in range(0, channels, LANES):
            for n in range(count):
                own = load_first(frames, (times[n] - back, c), channels - c, 0.0)
                store(rows, (n, column + c), weights[n] * own)
    for n in range(count):
        rows[n, layout.bias] = weights[n]
    add_moments(rows, count, total)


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
    systems = posteriors.shape[1]
    statistics, filled = np.zeros((systems, width, width)), np.zeros(systems, np.int64)
    times, weights = np.empty((systems, RUN), np.int64), np.empty((systems, RUN))
    # A spare tile's width lets each part of a row be written in whole lanes.
    rows = aligned_zeros(RUN, whole_lanes(width) + LANES)
    for at in range(len(posteriors)):
        for first in range(0, systems, LANES):
            shares = load_first(posteriors, (at, first), systems - first, 0.0)
            fits = load_first(emissions, (at, first), systems - first, 0.0)
            taught = where_less(_NEGLIGIBLE_POSTERIOR, shares) * (kinds[start + at] == COMPLETE)
            taught &= where_less(weight * floors[start + at], fits)
            while taught:
                k, taught = first + trailing_zeros(taught), taught & taught - 1
                n = filled[k]
                times[k, n], weights[k, n] = start + at, weight * posteriors[at, k]
                filled[k] = (n + 1) % RUN
                if n + 1 == RUN:
                    _add_rows(frames, times[k], weights[k], rows, statistics[k])
    for k in range(systems):
        _add_rows(frames, times[k, : filled[k]], weights[k], rows, statistics[k])
    mirror(statistics)
    return statistics
