"""Plain twins of the symbol and change-point kernels."""

from itertools import combinations, pairwise

import numpy as np


def seen_mean(values, axis=None):
    return np.ma.filled(np.ma.masked_invalid(values).mean(axis=axis), np.nan)


def halved(frames):
    return np.array([seen_mean(frames[t : t + 2], 0) for t in range(0, len(frames), 2)])


def window(frames, start, taps, view, floor):
    rows = frames[start : start + taps].astype(float)
    rows = [rows, rows - seen_mean(rows, 0), np.diff(rows, axis=0)][view].ravel()
    size = np.sqrt(seen_mean(rows**2)) if np.isfinite(rows).mean() >= 0.25 else np.nan
    return rows / (size + floor) if view else rows, size


def leaf(window, tree):
    def nearest(centres):
        return np.nansum((centres.T - window) ** 2, axis=1).argmin()

    branch = nearest(tree[-1])
    return 16 * branch + nearest(tree[branch])


def run_counts(symbols, rows, n_rows):
    counts = np.zeros((n_rows, 257))
    for t, (symbol, row) in enumerate(zip(symbols, rows, strict=True)):
        if symbol >= 0 and row >= 0:
            counts[row, 256] += 1
            counts[row, symbol] += t == 0 or symbols[t - 1] != symbol
    return counts


def window_means(frames, middle, reaches):
    both = np.c_[frames, np.sqrt(np.abs(np.diff(frames, axis=0, prepend=frames[:1])))]
    means = [np.zeros(both.shape[1])]
    for reach in reversed(reaches):
        own = seen_mean(both[max(middle - reach, 0) : middle + reach + 1], 0)
        means.append(np.where(np.isnan(own), means[-1], own))
    return np.array(means[:0:-1])


def cut_score(vectors, edges, prior):
    return sum((vectors[a:b].sum(axis=0) ** 2).sum() / (b - a + prior) for a, b in pairwise(edges))


def best_cuts(vectors, prior, penalty):
    n = len(vectors)
    every = ([0, *cuts, n] for size in range(n) for cuts in combinations(range(1, n), size))
    return max(every, key=lambda edges: cut_score(vectors, edges, prior) - penalty * len(edges))


def variation(vectors):
    count = min(8, len(vectors))
    edges = [len(vectors) * part // count for part in range(count + 1)]
    centred = vectors - vectors.mean(axis=0)
    return cut_score(centred, edges, 0), count - 1


def prune(vectors, edges, prior, least):
    def gain(a, cut, b, prior=prior):
        return cut_score(vectors, [a, cut, b], prior) - cut_score(vectors, [a, b], prior)

    def strength(a, cut, b):
        squares, freedom = np.add(variation(vectors[a:cut]), variation(vectors[cut:b]))
        ratio = gain(a, cut, b, 0) * freedom / max(squares, 1e-9)
        return max(gain(a, cut, b), 0) * (ratio - 1)

    edges = list(edges)
    while len(edges) > 2:
        weakest, place = min((strength(*edges[n - 1 : n + 2]), n) for n in range(1, len(edges) - 1))
        if weakest >= least:
            break
        del edges[place]
        for n in sorted({place - 1, place} - {0, len(edges) - 1}):
            a, b = edges[n - 1], edges[n + 1]
            edges[n] = max(range(a + 1, b), key=lambda cut, a=a, b=b: gain(a, cut, b))
    return edges
