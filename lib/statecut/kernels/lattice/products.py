"""The factored sums of a separable lattice, in any number of dimensions.

A state's log-density is linear in a pixel's features (1, x, x²). Averaging it over the other
chains is therefore a contraction of the feature image with their posteriors, one axis at a time,
followed by one matrix product. The pixels × states array is never built.

An image is stored once for each axis, as (the other axes in order, features, that axis), so that
every inner loop runs along contiguous memory. The constant feature is not stored. Posteriors are
(axes, room): each row begins with a (steps, states, LANES) array, for eight images.
The plain twins are in tests/reference/lattices.py.
"""

from typing import NamedTuple

import numpy as np

from statecut.kernels.jit import inlined, kernel
from statecut.kernels.simd.lanes import LANES, gather, if_less, load, repeat, spread, store

TILE_STATES, TILE_STEPS = 4, 2 * LANES
_FIRST, _STOP, _OCCUPANCY = range(3)


class Geometry(NamedTuple):
    """The sizes of one shape of image under one shape of lattice, an entry an axis.

    A model's weights are (*states, 1 + features), flattened. Seen from one axis they are a matrix:
    state k and column j are at `k * strides[axis] + columns[axis, j]`, for j under `widths[axis]`.
    `constants` places the weights of the constant feature in the same way.
    """

    steps: np.ndarray
    states: np.ndarray
    bands: np.ndarray  # (axes, 2), as in left_right_chain
    strides: np.ndarray
    widths: np.ndarray
    columns: np.ndarray
    constants: np.ndarray
    room: int  # the most numbers that a contraction can leave
    most_steps: int
    most_states: int


@inlined
def chain_view(buffer: np.ndarray, geometry: Geometry, axis: int) -> np.ndarray:
    steps, states = geometry.steps[axis], geometry.states[axis]
    return buffer[: steps * states * LANES].reshape((steps, states, LANES))


@inlined
def new_scratch(geometry: Geometry) -> tuple[np.ndarray, np.ndarray]:
    """Room for `contract_others`, which a product's last tile reads past, and for the spans."""
    return (
        np.zeros((3, geometry.room + TILE_STEPS), np.float32),
        np.zeros((len(geometry.states), geometry.most_states, 3, LANES), np.float32),
    )


@kernel
def find_spans(posteriors: np.ndarray, spans: np.ndarray) -> None:
    """Write to spans (states, 3, LANES) the range of t in which γ(t, k) > 0, and Σ_t γ(t, k).

    Twin: `spans`.
    """
    steps, states, _ = posteriors.shape
    for k in range(states):
        first = spread(steps)
        stop = step = occupancy = spread(0.0)
        for t in range(steps):
            weight = load(posteriors, (t, k))
            first = if_less(0.0, weight, if_less(step, first, step, first), first)
            step += 1.0
            occupancy += weight
            stop = if_less(0.0, weight, step, stop)
        store(spans, (k, _FIRST), first)
        store(spans, (k, _STOP), stop)
        store(spans, (k, _OCCUPANCY), occupancy)


@kernel
def _contract_axis(
    source: np.ndarray, posteriors: np.ndarray, spans: np.ndarray, lane: int, target: np.ndarray
) -> None:
    """target[o, k, :] = Σ_t posteriors[t, k, lane] source[o, t, :], over the nonzero terms.

    Twin: `state_sums`, with one axis.
    """
    outer, states, inner = target.shape
    wide = inner - inner % (4 * LANES)
    narrow = inner - inner % LANES
    for o in range(outer):
        for k in range(states):
            first, stop = int(spans[k, _FIRST, lane]), int(spans[k, _STOP, lane])
            for i in range(0, wide, 4 * LANES):
                a = b = c = d = spread(0.0)
                for t in range(first, stop):
                    weight = repeat(posteriors, (t, k, lane))
                    a += weight * load(source, (o, t, i))
                    b += weight * load(source, (o, t, i + LANES))
                    c += weight * load(source, (o, t, i + 2 * LANES))
                    d += weight * load(source, (o, t, i + 3 * LANES))
                store(target, (o, k, i), a)
                store(target, (o, k, i + LANES), b)
                store(target, (o, k, i + 2 * LANES), c)
                store(target, (o, k, i + 3 * LANES), d)
            for i in range(wide, narrow, LANES):
                a = spread(0.0)
                for t in range(first, stop):
                    a += repeat(posteriors, (t, k, lane)) * load(source, (o, t, i))
                store(target, (o, k, i), a)
            for i in range(narrow, inner):
                total = np.float32(0.0)
                for t in range(first, stop):
                    total += posteriors[t, k, lane] * source[o, t, i]
                target[o, k, i] = total


@kernel
def contract_others(
    geometry: Geometry,
    axis: int,
    image: np.ndarray,
    posteriors: np.ndarray,
    spans: np.ndarray,
    lane: int,
    scratch: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each line's features summed into the other chains' states, and those states' areas.

    For the rows of an image with features φ, lines[(l, f), t] = Σ_u γ₂(u, l) φ_f(t, u), and
    areas[l] = Σ_u γ₂(u, l). Both live in `scratch`. Twin: `state_sums`, over the other axes.
    """
    source, areas = image, scratch[2]
    if len(geometry.steps) == 1:  # nothing to contract, but the product needs the spare room
        source = scratch[0, : len(image)]
        for i in range(len(image)):
            source[i] = image[i]
    outer, inner, side = 1, len(image), 0
    areas[0] = 1.0
    for other in range(len(geometry.steps)):
        if other != axis:
            steps, states = geometry.steps[other], geometry.states[other]
            inner //= steps
            target = scratch[side, : outer * states * inner]
            _contract_axis(
                source.reshape((outer, steps, inner)),
                chain_view(posteriors[other], geometry, other),
                spans[other],
                lane,
                target.reshape((outer, states, inner)),
            )
            for o in range(outer - 1, -1, -1):
                area = areas[o]
                for k in range(states):
                    areas[o * states + k] = area * spans[other, k, _OCCUPANCY, lane]
            source, outer, side = target, outer * states, 1 - side
    steps = geometry.steps[axis]
    return source.reshape((len(source) // steps, steps)), areas[:outer]


@kernel
def line_emissions(
    geometry: Geometry,
    axis: int,
    weights: np.ndarray,
    lines: np.ndarray,
    areas: np.ndarray,
    emissions: np.ndarray,
) -> None:
    """emissions[k, t]: line t's expected log-density in state k, in the tiles that touch the band.

        h(t, k) = Σ_l (weights[k, l, 0] areas[l] + Σ_f weights[k, l, f] lines[(l, f), t]).

    `emissions` has TILE_STATES spare rows and TILE_STEPS spare columns. Twin: `line_emissions`.
    """
    n_columns, steps = lines.shape
    states, stride = geometry.states[axis], geometry.strides[axis]
    columns, constants = geometry.columns[axis], geometry.constants[axis]
    last_start, first_end = geometry.bands[axis, 0], geometry.bands[axis, 1]
    for k in range(0, states, TILE_STATES):
        row_a = k * stride
        row_b = min(k + 1, states - 1) * stride
        row_c = min(k + 2, states - 1) * stride
        row_d = min(k + 3, states - 1) * stride
        a = b = c = d = spread(0.0)
        for j in range(len(areas)):
            area = repeat(areas, j)
            a += area * repeat(weights, row_a + constants[j])
            b += area * repeat(weights, row_b + constants[j])
            c += area * repeat(weights, row_c + constants[j])
            d += area * repeat(weights, row_d + constants[j])
        stop = steps - max(0, first_end - (k + TILE_STATES - 1))
        for t in range(max(0, k - last_start), stop, TILE_STEPS):
            a0, a1, b0, b1, c0, c1, d0, d1 = a, a, b, b, c, c, d, d
            for j in range(n_columns):
                early, late = load(lines, (j, t)), load(lines, (j, t + LANES))
                weight = repeat(weights, row_a + columns[j])
                a0, a1 = a0 + weight * early, a1 + weight * late
                weight = repeat(weights, row_b + columns[j])
                b0, b1 = b0 + weight * early, b1 + weight * late
                weight = repeat(weights, row_c + columns[j])
                c0, c1 = c0 + weight * early, c1 + weight * late
                weight = repeat(weights, row_d + columns[j])
                d0, d1 = d0 + weight * early, d1 + weight * late
            store(emissions, (k, t), a0)
            store(emissions, (k, t + LANES), a1)
            store(emissions, (k + 1, t), b0)
            store(emissions, (k + 1, t + LANES), b1)
            store(emissions, (k + 2, t), c0)
            store(emissions, (k + 2, t + LANES), c1)
            store(emissions, (k + 3, t), d0)
            store(emissions, (k + 3, t + LANES), d1)


@kernel
def add_state_sums(
    geometry: Geometry,
    features: np.ndarray,
    images: np.ndarray,
    posteriors: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add the sufficient statistics Σ_t Σ_u γ₁(t, k) γ₂(u, l) φ(t, u) of each image to `sums`.

    `posteriors` is (blocks, axes, room), and `sums` is laid out like a model's weights.
    Twin: `state_sums`.
    """
    axis = len(geometry.steps) - 1
    steps, states = geometry.steps[axis], geometry.states[axis]
    columns, constants = geometry.columns[axis], geometry.constants[axis]
    width = geometry.widths[axis]
    by_step = np.zeros((1, steps, width), np.float32)
    by_state = np.zeros((1, states, width), np.float32)
    scratch, spans = new_scratch(geometry)
    for n in range(len(images)):
        block, lane = posteriors[n // LANES], n % LANES
        if lane == 0:
            for other in range(axis + 1):
                find_spans(chain_view(block[other], geometry, other), spans[other])
        image = features[images[n], axis]
        lines, areas = contract_others(geometry, axis, image, block, spans, lane, scratch)
        _transpose(lines, by_step[0])
        own = chain_view(block[axis], geometry, axis)
        _contract_axis(by_step, own, spans[axis], lane, by_state)
        for k in range(states):
            total = sums[k * geometry.strides[axis] :]
            for j in range(len(lines)):
                total[columns[j]] += by_state[0, k, j]
            for j in range(len(areas)):
                total[constants[j]] += areas[j] * spans[axis, k, _OCCUPANCY, lane]


@inlined
def _transpose(source: np.ndarray, target: np.ndarray) -> None:
    rows, columns = source.shape
    whole = rows - rows % LANES
    for i in range(0, whole, LANES):
        for j in range(columns):
            store(target, (j, i), gather(source, (i, j), columns))
    for i in range(whole, rows):
        for j in range(columns):
            target[j, i] = source[i, j]
