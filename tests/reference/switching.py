"""Switching linear systems, written out with SciPy's densities."""

import numpy as np
from scipy.stats import cauchy, multivariate_normal, multivariate_t


def random_systems(rng, count, channels, lags):
    """Each system's [F, g] and Q."""
    coefficients = 0.4 * rng.normal(size=(count, channels, lags * channels + 1))
    roots = rng.normal(size=(count, channels, channels + 2))
    return coefficients, roots @ roots.transpose(0, 2, 1) / channels


def whiteners_of(coefficients, noises):
    identity = np.broadcast_to(np.eye(noises.shape[1]), noises.shape)
    return np.linalg.solve(np.linalg.cholesky(noises), np.dstack([-coefficients, identity]))


def sequential_evidence(rows, prior_statistics, prior_count, channels):
    """log p(targets | regressors) as a product of Student-t predictions, one row at a time."""
    statistics, count, total = prior_statistics.copy(), prior_count, 0.0
    for row in rows:
        inputs, targets = row[:-channels], row[-channels:]
        inner, cross = statistics[:-channels, :-channels], statistics[-channels:, :-channels]
        mean = cross @ np.linalg.inv(inner)
        scatter = statistics[-channels:, -channels:] - mean @ cross.T
        degrees = count - channels + 1
        shape = scatter * (1 + inputs @ np.linalg.solve(inner, inputs)) / degrees
        total += multivariate_t(mean @ inputs, shape, degrees).logpdf(targets)
        statistics, count = statistics + np.outer(row, row), count + 1
    return total


def row_at(frames, t, lags):
    """[x(t-1), ..., 1, x(t)], with NaN for what lies before the start."""
    before = np.full(frames.shape[1], np.nan)
    past = [frames[t - back] if back <= t else before for back in range(1, lags + 1)]
    return np.concatenate([*past, [1.0], frames[t]])


def row_gaussian(coefficients, noise, past_moments):
    """The mean and covariance of a whole row, when its regressors have these second moments."""
    past_mean = past_moments[-1]
    lift = np.vstack([np.eye(len(past_mean)), coefficients])
    covariance = lift @ (past_moments - np.outer(past_mean, past_mean)) @ lift.T
    covariance[-len(noise) :, -len(noise) :] += noise
    return lift @ past_mean, covariance


def conditional(mean, covariance, row, given):
    """The Gaussian over a row once the entries in `given` are known."""
    gain = covariance[:, given] @ np.linalg.pinv(covariance[np.ix_(given, given)])
    return mean + gain @ (row - mean)[given], covariance - gain @ covariance[given]


def gappy_emission(frames, t, lags, gaussian, steps):
    """log p(what is seen of frame t | what is seen of its past), and the floor for outliers."""
    seen = ~np.isnan(frames[t])
    if t == 0 or not seen.any() or np.isnan(frames[t - 1]).all():
        return 0.0, 0.0
    row = row_at(frames, t, lags)
    is_target = np.arange(len(row)) >= len(row) - len(seen)
    mean, covariance = conditional(*gaussian, row, ~np.isnan(row) & ~is_target)
    own = ~np.isnan(row) & is_target
    density = multivariate_normal(mean[own], covariance[np.ix_(own, own)]).logpdf(row[own])
    lost = np.isnan(frames[t - 1])
    jumps = cauchy.logpdf(frames[t], np.where(lost, 0, frames[t - 1]), np.where(lost, 1, steps))
    return density, np.log(0.02) + jumps[seen].sum()


def chain_likelihood(frames, labels, coefficients, noises, H, R, first_variance):
    """log p(frames | labels) and the states' posterior, from one Gaussian over all states."""
    count, size = len(frames), H.shape[1]
    to_noise, drift = np.eye(count * size), np.zeros((count, size))
    spread = first_variance * np.eye(count * size)
    for t in range(1, count):
        now, before = slice(t * size, (t + 1) * size), slice((t - 1) * size, t * size)
        to_noise[now, before] = -coefficients[labels[t], :, :-1]
        drift[t], spread[now, now] = coefficients[labels[t], :, -1], noises[labels[t]]
    from_noise = np.linalg.inv(to_noise)
    mean, covariance = from_noise @ drift.ravel(), from_noise @ spread @ from_noise.T
    seen = ~np.isnan(frames).ravel()
    sensor, values = np.kron(np.eye(count), H)[seen], frames.ravel()[seen]
    measured = sensor @ covariance @ sensor.T + np.diag(np.tile(R, count)[seen])
    posterior = mean + covariance @ sensor.T @ np.linalg.solve(measured, values - sensor @ mean)
    likelihood = multivariate_normal(sensor @ mean, measured).logpdf(values)
    return likelihood, posterior.reshape(count, size)


def interacting_densities(frames, coefficients, noises, H, R, transitions, shares, first_variance):
    """The IMM filter as textbooks give it: mix, then one Kalman step for each system."""
    count, size, whole = coefficients[:, :, :-1].shape
    means, covariances = (
        np.zeros((count, whole)),
        np.array([first_variance * np.eye(whole)] * count),
    )
    densities = np.zeros((len(frames), count))
    for t, frame in enumerate(frames):
        seen, joint, stepped = ~np.isnan(frame), shares[:, None] * transitions, []
        sensor = H[seen] @ np.eye(size, whole)
        for k, weights in enumerate((joint / joint.sum(axis=0)).T):
            mean = weights @ means
            mixed = np.tensordot(weights, covariances, 1) + (means - mean).T * weights @ (
                means - mean
            )
            F, lift = np.eye(whole, k=-size), np.eye(whole, size)
            F[:size] = coefficients[k, :, :-1]
            mean, V = F @ mean + lift @ coefficients[k, :, -1], F @ mixed @ F.T
            V += lift @ noises[k] @ lift.T
            if seen.any():
                S = sensor @ V @ sensor.T + np.diag(R[seen])
                densities[t, k] = multivariate_normal(sensor @ mean, S).logpdf(frame[seen])
                gain = V @ sensor.T @ np.linalg.inv(S)
                mean, V = mean + gain @ (frame[seen] - sensor @ mean), V - gain @ sensor @ V
            stepped.append((mean, V))
        means, covariances = map(np.array, zip(*stepped, strict=True))
        shares = joint.sum(axis=0) * np.exp(densities[t])
        shares /= shares.sum()
    return densities


def standard_frames(frames, kept, table, skip_repeats, farthest):
    (least, most, turn, cut, centre, scale), own = table.T, frames[:, kept]
    turned = np.where(turn > 0, (own - cut) % np.where(turn > 0, turn, 1) + cut, own)
    standard = np.where((own < least) | (own > most), np.nan, (turned - centre) / scale)
    standard[1:][skip_repeats & (frames[1:] == frames[:-1]).all(axis=1)] = np.nan
    return standard.clip(-farthest, farthest)
