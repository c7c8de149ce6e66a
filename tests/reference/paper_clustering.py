"""Figure 3 of Kawashima and Matsuyama on frames, with a table of all distances."""

from itertools import combinations

import numpy as np
from scipy.stats import multivariate_normal


def merge_sequence(series, intervals, identify):
    """Each merge's (set of initial intervals, distance). An interval lists its frames."""

    def log_likelihood(frames, system):
        residuals = series[frames] - series[frames - 1] @ system[0].T - system[1]
        return multivariate_normal(np.zeros(series.shape[1])).logpdf(residuals).sum()

    def divergence(own, other):
        frames, system = clusters[own]
        gain = log_likelihood(frames, system) - log_likelihood(frames, clusters[other][1])
        return gain / len(frames)

    clusters = {frozenset([k]): (own, identify(own)) for k, own in enumerate(intervals)}
    merges = []
    while len(clusters) > 1:
        table = {
            (a, b): (divergence(a, b) + divergence(b, a)) / 2 for a, b in combinations(clusters, 2)
        }
        a, b = min(table, key=table.get)
        frames = np.concatenate([clusters.pop(a)[0], clusters.pop(b)[0]])
        clusters[a | b] = (frames, identify(frames))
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
