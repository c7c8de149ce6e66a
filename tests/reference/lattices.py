"""Kurata et al. by brute force: every path is listed, and every pixel meets every state.

A chain is (start, transitions, end). Means are (*states, channels), and covariances are
(*states, channels) or (*states, channels, channels). An image is (*size, channels).
"""

from functools import reduce
from itertools import product

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal


def log_densities(image, means, covariances):
    """(*size, *states)."""
    table = np.empty(image.shape[:-1] + means.shape[:-1])
    for state in np.ndindex(means.shape[:-1]):
        gaussian = multivariate_normal(means[state], covariances[state])
        table[(..., *state)] = np.reshape(gaussian.logpdf(image), image.shape[:-1])
    return table


def pixel_features(image, full):
    """(*size, features): 1, x, and the squares or the products."""
    i, j = np.triu_indices(image.shape[-1]) if full else [range(image.shape[-1])] * 2
    return np.concatenate([image[..., :1] ** 0, image, image[..., i] * image[..., j]], axis=-1)


def moments(pixels, full):
    """The likeliest mean and covariance of (pixels, channels)."""
    covariance = np.cov(pixels.T, bias=True)
    return pixels.mean(axis=0), covariance if full else np.diag(covariance)


def floored_probabilities(counts, floor):
    """The likeliest probabilities, none under `floor`, by a general optimiser."""
    return minimize(
        lambda p: -counts @ np.log(p),
        np.full(len(counts), 1 / len(counts)),
        bounds=[(floor, 1)] * len(counts),
        constraints={"type": "eq", "fun": lambda p: p.sum() - 1},
        tol=1e-12,
    ).x


def expected_log(counts, logs):
    return sum(count * log for count, log in zip(counts, logs, strict=True) if count)


def spans(posterior):
    """For each state: its first step, the step after its last, and its expected duration."""
    held = [np.flatnonzero(own) for own in posterior.T]
    return np.c_[[(own[0], own[-1] + 1) for own in held], posterior.sum(axis=0)]


def all_paths(chain, steps):
    """Every path that the chain allows, and the log of its probability."""
    start, transitions, end = chain
    paths = np.array(list(product(range(len(start)), repeat=steps)))
    moves = transitions[paths[:, :-1], paths[:, 1:]].prod(axis=1)
    probabilities = start[paths[:, 0]] * moves * end[paths[:, -1]]
    return paths[probabilities > 0], np.log(probabilities[probabilities > 0])


def log_joint(densities, chains):
    """Equation 6 for every combination of paths, an axis a chain; and each chain's paths."""
    size = densities.shape[: len(chains)]
    paths, priors = zip(*map(all_paths, chains, size), strict=True)
    joint = reduce(np.add.outer, priors).copy()
    for pixel in np.ndindex(size):
        states = [own[:, t] for own, t in zip(paths, pixel, strict=True)]
        joint += densities[pixel][np.ix_(*states)]
    return joint, paths


def log_likelihood(densities, chains):
    return logsumexp(log_joint(densities, chains)[0])


def mean_field(densities, chains, first_posteriors, betas):
    """Section 4 on whole paths: one sweep a beta, from the given (steps, states) posteriors.

    Returns -F_β, each chain's posteriors, and each chain's expected transitions.
    """
    joint, paths = log_joint(densities, chains)
    posteriors, weights = list(first_posteriors), [None] * len(chains)
    for beta in betas:
        for axis, chain in enumerate(chains):
            emissions = line_emissions(densities, posteriors, axis)
            steps, states = emissions.shape
            priors = all_paths(chain, steps)[1]
            weights[axis] = softmax(beta * (priors + emissions[range(steps), paths[axis]].sum(1)))
            posteriors[axis] = np.einsum("p,ptk->tk", weights[axis], np.eye(states)[paths[axis]])
    together = reduce(np.multiply.outer, weights)
    entropy = -(together * np.log(together + 1e-300)).sum()
    counts = [np.zeros_like(chain[1]) for chain in chains]
    for own, own_paths, own_weights in zip(counts, paths, weights, strict=True):
        np.add.at(own, (own_paths[:, :-1], own_paths[:, 1:]), own_weights[:, None])
    return (together * joint).sum() + entropy / beta, posteriors, counts


def line_emissions(densities, posteriors, axis):
    """The direct sum over every pixel and every state of the other chains: (steps, states)."""
    axes = len(posteriors)
    operands = [densities, range(2 * axes)]
    for other, posterior in enumerate(posteriors):
        if other != axis:
            operands += [posterior, [other, axes + other]]
    return np.einsum(*operands, [axis, axes + axis])


def state_sums(values, posteriors):
    """(*states, n): the values (*size, n), weighted by the posterior of each state."""
    sums = np.zeros((*(own.shape[1] for own in posteriors), values.shape[-1]))
    for pixel in np.ndindex(values.shape[:-1]):
        shares = [own[t] for own, t in zip(posteriors, pixel, strict=True)]
        sums += reduce(np.multiply.outer, [*shares, values[pixel]])
    return sums


def embedded_posterior(densities, super_chain, chains):
    """An embedded HMM whose super chain runs down the rows.

    Returns the log-likelihood, and the posterior of (row, column, super-state, state).
    """
    rows, columns, supers, states = densities.shape
    by_line, within = np.empty((rows, supers)), np.empty(densities.shape)
    for row, s in np.ndindex(rows, supers):
        joint, (paths,) = log_joint(densities[row, :, s], [chains[s]])
        by_line[row, s] = logsumexp(joint)
        within[row, :, s] = np.einsum("p,ptk->tk", softmax(joint), np.eye(states)[paths])
    joint, (paths,) = log_joint(by_line, [super_chain])
    across = np.einsum("p,ptk->tk", softmax(joint), np.eye(supers)[paths])
    return logsumexp(joint), within * across[:, None, :, None]


def is_legal(path, chain):
    start, transitions, end = chain
    return start[path[0]] > 0 and end[path[-1]] > 0 and transitions[path[:-1], path[1:]].all()
