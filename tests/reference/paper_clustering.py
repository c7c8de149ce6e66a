"""Figure 3 of Kawashima and Matsuyama on frames, with a table of all distances."""

from functools import cache
from itertools import combinations

import numpy as np
from scipy.stats import multivariate_normal


def interval_starts(speeds, threshold):
    """One sequence's partition, an interval at a time."""

    def ends_at(t, start):
        if speeds[start] <= threshold:
            return speeds[t] > threshold
        if t - start < 5:
            return speeds[t] > 4 * max(speeds[start:t])
        return speeds[t] <= threshold or speeds[t] > 2 * max(speeds[t - 2 : t])

    starts, start = [], 0
    while start < len(speeds):
        end = next((t for t in range(start + 1, len(speeds)) if ends_at(t, start)), len(speeds))
        shortest = 5 if speeds[start] > threshold and end < len(speeds) else 2
        if start == 0 or end - start >= shortest:
            starts.append(start)
        start = end
    return starts


def floored(covariance, floor):
    variances, axes = np.linalg.eigh(covariance)
    return axes @ np.diag(np.maximum(variances, floor)) @ axes.T


def log_likelihood(series, interval, F, g, Q, initial):
    """Equation 2 with H = I and R = 0. With no initial state, the first frame is a step too."""
    densities = [multivariate_normal(F @ series[t - 1] + g, Q).logpdf(series[t]) for t in interval]
    if initial is not None:
        densities[0] = multivariate_normal(*initial).logpdf(series[interval[0]])
    return sum(densities)


def merge_sequence(series, intervals, identify, floors):
    """Each merge's (set of initial intervals, distance). An interval lists its frames."""

    def cluster(members):
        own = [intervals[k] for k in members]
        frames, firsts = np.concatenate(own), series[[interval[0] for interval in own]]
        F, g = identify(frames)
        if floors is None:
            return own, (F, g, np.eye(len(g)), None)
        residuals, offsets = series[frames] - series[frames - 1] @ F.T - g, firsts - firsts.mean(0)
        Q = floored(residuals.T @ residuals / len(frames), floors.variance)
        V = floored((offsets.T @ offsets + floors.spread) / len(own), floors.variance)
        return own, (F, g, Q, (firsts.mean(0), V))

    @cache
    def divergence(a, b):
        (own, system), (_, other) = clusters[a], clusters[b]
        gains = [
            log_likelihood(series, k, *system) - log_likelihood(series, k, *other) for k in own
        ]
        return sum(gains) / sum(map(len, own))

    clusters = {frozenset([k]): cluster([k]) for k in range(len(intervals))}
    merges = []
    while len(clusters) > 1:
        table = {
            (a, b): (divergence(a, b) + divergence(b, a)) / 2 for a, b in combinations(clusters, 2)
        }
        a, b = min(table, key=table.get)
        del clusters[a], clusters[b]
        clusters[a | b] = cluster(a | b)
        merges.append((a | b, table[a, b]))
    return merges


def free_run(series, labels, systems):
    generated = series.copy()
    for t in range(1, len(series)):
        system = systems[labels[t]]
        if t == 1 or labels[t] != labels[t - 1]:
            history = [series[max(t - lag, 0)] for lag in range(1, system.lags + 1)]
        generated[t] = system.F @ np.concatenate(history) + system.g
        history = [generated[t], *history[:-1]]
    return generated
