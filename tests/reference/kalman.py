"""Filtering and smoothing by conditioning one joint Gaussian over all states and frames."""

import numpy as np
from scipy.stats import multivariate_normal


def joint_states(F, g, Q, mean, covariance, count):
    """Mean and covariance of x(0), ..., x(count-1), stacked. States before x(0) equal it."""
    n = len(F)
    means, loadings = [mean], [np.eye(n, n * count)]  # on the first state and on each noise
    for t in range(1, count):
        past = [max(t - lag, 0) for lag in range(1, F.shape[1] // n + 1)]
        means.append(F @ np.concatenate([means[s] for s in past]) + g)
        loadings.append(F @ np.vstack([loadings[s] for s in past]) + np.eye(n, n * count, n * t))
    sources = np.kron(np.eye(count), Q)
    sources[:n, :n] = covariance
    return np.concatenate(means), np.vstack(loadings) @ sources @ np.vstack(loadings).T


def condition(F, g, Q, mean, covariance, H, R, frames):
    """Log-likelihood, and each state's mean and covariance, given all that is not NaN."""
    count, n = len(frames), len(F)
    prior_mean, prior = joint_states(F, g, Q, mean, covariance, count)
    seen = ~np.isnan(frames.ravel())
    sensor = np.kron(np.eye(count), H)[seen]
    total = sensor @ prior @ sensor.T + np.kron(np.eye(count), R)[np.ix_(seen, seen)]
    error = frames.ravel()[seen] - sensor @ prior_mean
    gain = prior @ sensor.T @ np.linalg.inv(total)
    posterior = (prior - gain @ sensor @ prior).reshape(count, n, count, n)
    log_likelihood = multivariate_normal(cov=total).logpdf(error) if seen.any() else 0.0
    covariances = np.array([posterior[t, :, t] for t in range(count)])
    return log_likelihood, (prior_mean + gain @ error).reshape(count, n), covariances
