"""Integrating out what is missing from the partial rows of a `recording` (see observed_frames).

Each system gives its regressors a Gaussian of its own, and so has a precision Λ over a whole row.
The block of Λ that the gaps cover is factored only when they change, so `times`, the partial rows
to work on, should be sorted by their gaps.
"""

from typing import Any

import numpy as np

from statecut.kernels.dynamics.observed_frames import partial_row
from statecut.kernels.dynamics.rows import layout_of
from statecut.kernels.dynamics.statistics import RUN, add_moments, mirror
from statecut.kernels.dynamics.whiteners import LOG_TWO_PI
from statecut.kernels.jit import inlined, kernel
from statecut.kernels.simd.lanes import (
    LANES,
    load,
    load_first,
    repeat,
    spread_double,
    store,
    sum_of,
)
from statecut.kernels.simd.linalg import cholesky, eliminate, inverse_root, packed_row
from statecut.kernels.simd.tiles import TILE_ROWS, aligned_zeros, tile_product, whole_lanes

_PIVOTS_PER_LOG = 8
_NEGLIGIBLE_POSTERIOR = 1e-4  # a row that it spares may cost an inversion


def systems_in_lanes(precisions: np.ndarray) -> np.ndarray:
    """(systems / 8, width, width, 8), with the first systems again in any spare lanes."""
    groups, width = -(-len(precisions) // LANES), precisions.shape[1]
    return np.resize(precisions, (groups, LANES, width, width)).transpose(0, 2, 3, 1).copy()


@inlined
def _count_below(missing: np.ndarray, width: int) -> int:
    size = 0
    while 0 <= missing[size] < width:
        size += 1
    return size


@kernel
def _factor(
    precision: np.ndarray, gaps: np.ndarray, factor: np.ndarray, volume: np.ndarray
) -> None:
    """Write the packed factor of the gaps' block, its diagonal inverted, and log ∫ exp(-uᵀΛu/2)."""
    for i in range(len(gaps)):
        for j in range(i + 1):
            store(factor, packed_row(i) + j, load(precision, (gaps[i], gaps[j])))
    store(volume, 0, 0.5 * len(gaps) * LOG_TWO_PI)
    product = spread_double(1.0)
    for j in range(len(gaps)):
        product = product * eliminate(factor, j, len(gaps))
        store(factor, packed_row(j) + j, 1.0 / load(factor, packed_row(j) + j))
        if j + 1 == len(gaps) or (j + 1) % _PIVOTS_PER_LOG == 0:
            store(volume, 1, product)
            product = spread_double(1.0)
            for lane in range(LANES):
                volume[0, lane] -= 0.5 * np.log(volume[1, lane])


@inlined
def _gain(
    precision: np.ndarray, row: np.ndarray, gaps: np.ndarray, factor: np.ndarray, pulls: np.ndarray
) -> Any:
    """How much likelier the row is with its best values in the gaps than with zeros."""
    squares, width = spread_double(0.0), len(precision)
    odd_one = row[width - 1] * (width % 2)
    for i in range(len(gaps)):
        a, b = spread_double(0.0), odd_one * load(precision, (gaps[i], width - 1))
        for j in range(0, width - 1, 2):
            a += row[j] * load(precision, (gaps[i], j))
            b += row[j + 1] * load(precision, (gaps[i], j + 1))
        pull = a + b
        for j in range(i):
            pull = pull - load(factor, packed_row(i) + j) * load(pulls, j)
        pull = pull * load(factor, packed_row(i) + i)
        store(pulls, i, pull)
        squares += pull * pull
    return 0.5 * squares


@kernel
def add_gap_terms(
    recording: tuple[np.ndarray, ...],
    times: np.ndarray,
    precisions: np.ndarray,
    width: int,
    sign: float,
    densities: np.ndarray,
) -> None:
    """Add `sign` times the log integral over the gaps that `systems_in_lanes` precisions cover.

    Adding it for whole rows and taking it away for their regressors turns densities with zeros in
    the gaps into those of what is seen of the frame, given what is seen of its past. Its plain
    twin is `gappy_emission` in tests/reference/switching.py.
    """
    frames, ages, _, _ = recording
    covered, systems = precisions.shape[1], densities.shape[1]
    row, missing = np.empty(width), np.empty(width + 1, np.int64)
    factor, pulls = aligned_zeros(packed_row(covered), LANES), aligned_zeros(covered, LANES)
    volume = aligned_zeros(2, LANES)
    for group in range(len(precisions)):
        precision, missing[0], gaps = precisions[group], -1, missing[:0]
        store(volume, 0, 0.0)
        for t in times:
            if partial_row(frames, t, ages[t], row, missing):
                gaps = missing[: _count_below(missing, covered)]
                _factor(precision, gaps, factor, volume)
            store(volume, 1, load(volume, 0) + _gain(precision, row, gaps, factor, pulls))
            for k in range(group * LANES, min(systems, (group + 1) * LANES)):
                densities[t, k] += sign * volume[1, k % LANES]


@inlined
def _room(width: int) -> np.ndarray:
    """Two matrices over the gaps of a row: their root, and one to work in."""
    side = whole_lanes(width)
    return aligned_zeros(2 * side, side).reshape(2, side, side)


@kernel
def _gap_root(precision: np.ndarray, gaps: np.ndarray, room: np.ndarray) -> None:
    """Leave in room[0] the lower R for which RᵀR is the gaps' covariance, their Λ's inverse."""
    size, upper = len(gaps), room[1]
    for i in range(size):
        store(upper, (i, whole_lanes(size) - LANES), 0.0)
        for j in range(i - i % LANES, size):
            upper[i, np.uintp(j)] = precision[np.uintp(gaps[i]), np.uintp(gaps[j])]
    cholesky(upper, size)
    inverse_root(upper, room[0], size)


@kernel
def _fill(
    row: np.ndarray, precision: np.ndarray, gaps: np.ndarray, room: np.ndarray, noise: np.ndarray
) -> None:
    """From zeros to u = Rᵀ (noise - R Λ_gaps row). `noise` is spoilt."""
    size, root, pulls = len(gaps), room[0], room[1, 0]
    for i in range(size):
        pull = spread_double(0.0)
        for j in range(0, len(row), LANES):
            own = load_first(precision, (gaps[i], j), len(row) - j, 0.0)
            pull += own * load_first(row, j, len(row) - j, 0.0)
        pulls[i] = sum_of(pull)
    for i in range(size):
        pull = spread_double(0.0)
        for j in range(0, i + 1, LANES):
            pull += load(root, (i, j)) * load_first(pulls, j, size - j, 0.0)
        noise[i] -= sum_of(pull)
    for j in range(0, size, LANES):
        values = spread_double(0.0)
        for i in range(j, size):
            values += load(root, (i, j)) * repeat(noise, i)
        store(pulls, j, values)
    for i in range(size):
        row[gaps[i]] = pulls[i]


@inlined
def _add_covariance(room: np.ndarray, gaps: np.ndarray, share: float, total: np.ndarray) -> None:
    size, covariance = len(gaps), room[1]
    for i in range(0, size, TILE_ROWS):
        below = room[0, i:]  # the rows above are zero in these columns
        for j in range(0, i + TILE_ROWS, LANES):
            tile = tile_product(below.T, below, i, j, size - i)
            for n in range(TILE_ROWS):
                store(covariance, (i + n, j), share * tile[n])
    for i in range(size):
        for j in range(i + 1):
            total[np.uintp(gaps[i]), np.uintp(gaps[j])] += covariance[i, j]


@kernel
def add_gap_statistics(
    recording: tuple[np.ndarray, ...],
    times: np.ndarray,
    precisions: np.ndarray,
    weight: float,
    emissions: np.ndarray,
    posteriors: np.ndarray,
    statistics: np.ndarray,
) -> None:
    """Add Σ_t w p(k | t) E[z zᵀ | what is seen of row t, k] over the partial rows.

    Its plain twin is `conditional` in tests/reference/switching.py.
    """
    frames, ages, _, floors = recording
    width = precisions.shape[1]
    row, work, room = np.empty(width), np.empty(width), _room(width)
    run, missing = aligned_zeros(RUN, whole_lanes(width)), np.empty(width + 1, np.int64)
    for k in range(len(precisions)):
        precision, total, filled, missing[0] = precisions[k], statistics[k], 0, -1
        gaps, shares = missing[:0].copy(), 0.0
        for t in times:
            share = weight * posteriors[t, k]
            if posteriors[t, k] < _NEGLIGIBLE_POSTERIOR or emissions[t, k] <= weight * floors[t]:
                continue
            if partial_row(frames, t, ages[t], row, missing):
                _add_covariance(room, gaps, shares, total)
                gaps, shares = missing[: _count_below(missing, width)].copy(), 0.0
                _gap_root(precision, gaps, room)
            for i in range(len(gaps)):
                work[i] = 0.0
            _fill(row, precision, gaps, room, work)
            shares += share
            for j in range(width):
                run[filled, j] = np.sqrt(share) * row[j]
            filled += 1
            if filled == RUN:
                add_moments(run, filled, total)
                filled = 0
        _add_covariance(room, gaps, shares, total)
        add_moments(run, filled, total)
    mirror(statistics)


@kernel
def draw_gaps(
    rows: np.ndarray, precisions: np.ndarray, labels: np.ndarray, noise: np.ndarray
) -> None:
    """Replace each row's NaNs by a draw given the rest of it, under its label's Λ.

    `noise` has a standard normal value for each NaN; zeros give the conditional means. Its plain
    twin is `conditional` in tests/reference/switching.py.
    """
    width = rows.shape[1]
    work, room, missing = np.empty(width), _room(width), np.zeros(width, np.int64)
    drawn, last_size = 0, 0
    for t in range(len(rows)):
        size, changed = 0, labels[t] != labels[t - 1]
        for j in range(width):
            if np.isnan(rows[t, j]):
                changed |= missing[size] != j
                rows[t, j], missing[size], work[size] = 0.0, j, noise[drawn + size]
                size += 1
        if changed or size != last_size:
            _gap_root(precisions[labels[t]], missing[:size], room)
        _fill(rows[t], precisions[labels[t]], missing[:size], room, work)
        drawn, last_size = drawn + size, size


@kernel
def gap_equations(
    frames: np.ndarray, ages: np.ndarray, precisions: np.ndarray, labels: np.ndarray, reach: int
) -> tuple[np.ndarray, np.ndarray]:
    """The precision of the missing values, in order of time, and its product with their mean.

    Each frame with a whole row adds its label's Λ. The precision is a lower band as LAPACK takes
    it, of `reach` rows: the most values that any row lacks. Its plain twin is the dense regression
    in tests/dynamics/search/test_filling.py.
    """
    channels, width = frames.shape[1], precisions.shape[1]
    layout = layout_of(channels, width)
    lags = layout.lags
    numbers, count = np.empty(frames.shape, np.int64), 0
    for t in range(len(frames)):
        for c in range(channels):
            numbers[t, c], count = count, count + np.isnan(frames[t, c])
    band, pulls = np.zeros((reach, count)), np.zeros(count)
    row, missing, own = np.empty(width), np.empty(width + 1, np.int64), np.empty(width, np.int64)
    for t in range(lags, len(frames)):
        if ages[t] < lags:
            continue
        partial_row(frames, t, ages[t], row, missing)
        precision, size = precisions[labels[t]], _count_below(missing, width)
        for i in range(size):
            lag, c = divmod(missing[i], channels)
            frame, c = (t - 1 - lag, c) if lag < lags else (t, missing[i] - layout.present)
            own[i] = numbers[frame, c]
        for i in range(size):
            for j in range(width):
                pulls[own[i]] -= precision[missing[i], j] * row[j]
            for j in range(size):
                if own[j] >= own[i]:
                    band[own[j] - own[i], own[i]] += precision[missing[i], missing[j]]
    return band, pulls
