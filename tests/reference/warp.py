"""The local warp, one cell at a time. Maps are (rows, columns, channels)."""

import numpy as np
from scipy.special import softmax


def moves(reach):
    span = range(-reach, reach + 1)
    return np.array([(i, j) for i in span for j in span if np.hypot(i, j) < reach + 0.5])


def patch(shape, cell, half):
    return [other for other in np.ndindex(shape) if np.abs(np.subtract(other, cell)).max() <= half]


def cost_volume(source, target, reach, half):
    """(moves, rows, columns). Beyond its border, the target repeats its nearest cell."""
    shape = source.shape[:2]
    volume = np.zeros((len(moves(reach)), *shape))
    for costs, move in zip(volume, moves(reach), strict=True):
        for cell in np.ndindex(shape):
            for other in patch(shape, cell, half):
                there = tuple(np.clip(other + move, 0, np.subtract(shape, 1)))
                costs[cell] += np.sum((source[other] - target[there]) ** 2)
    return volume


def least_costs(source, target, reach, half, charge):
    """(2, rows, columns), for the source's cells and then the target's."""
    shape = source.shape[:2]
    least = np.full((2, *shape), np.inf)
    for costs, move in zip(cost_volume(source, target, reach, half), moves(reach), strict=True):
        for cell in np.ndindex(shape):
            cost, there = costs[cell] + charge * move @ move, tuple(cell + move)
            least[0][cell] = min(least[0][cell], cost)
            if 0 <= there[0] < shape[0] and 0 <= there[1] < shape[1]:
                least[1][there] = min(least[1][there], cost)
    return least


def coupled_means(volume, moves, field, stiffness):
    distances = np.square(moves[:, :, None] - field).sum(axis=1)
    return moves.T @ softmax(-volume - stiffness * distances, axis=0)
