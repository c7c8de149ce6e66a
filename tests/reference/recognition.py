"""The recogniser's features and metric, written plainly."""

import numpy as np
from scipy import ndimage


def edge_responses(image):
    """Each gradient as a sum of its two nearest directions among eight. Padded by 2."""
    angles = np.arange(9) * np.pi / 4
    directions = np.stack([np.cos(angles), np.sin(angles)])
    responses = np.zeros((len(image) - 4, len(image) - 4, 8))
    for i, j in np.ndindex(responses.shape[:2]):
        across = image[i + 2, j + 3] - image[i + 2, j + 1]
        down = image[i + 3, j + 2] - image[i + 1, j + 2]
        sector = int(np.arctan2(down, across) // (np.pi / 4)) % 8
        parts = np.linalg.solve(directions[:, sector : sector + 2], [across, down])
        responses[i, j, [sector, (sector + 1) % 8]] = parts
    return responses


def ridge_responses(image):
    soft = ndimage.correlate(image, np.outer([1, 4, 1], [1, 4, 1]) / 36)
    curvatures = []
    for step in [(1, 0), (0, 1), (1, 1), (1, -1)]:
        ahead, behind = (np.roll(soft, sign * np.array(step), (0, 1)) for sign in (1, -1))
        curvatures.append((ahead + behind - 2 * soft)[2:-2, 2:-2] / np.dot(step, step))
    signed = np.stack(curvatures, axis=-1)
    return np.concatenate([signed, -signed], axis=-1).clip(0)


def pooled(responses):
    window = np.outer([1, 5, 10, 10, 5, 1], [1, 5, 10, 10, 5, 1]) / 32**2
    padded = np.pad(responses, ((2, 2), (2, 2), (0, 0)))
    cells = range(0, len(responses), 2)
    return np.array(
        [[np.tensordot(window, padded[i : i + 6, j : j + 6]) for j in cells] for i in cells]
    )


def divided(features, divisors):
    result = features.copy()
    result[..., :16] /= divisors.transpose(0, 2, 3, 1).repeat(8, axis=-1)
    return result


def resampled(plane, shifts):
    return ndimage.map_coordinates(plane, np.indices(plane.shape) + shifts, order=1, mode="nearest")


def scores(vectors, classes, probes, noise, ridge):
    """Cosines under the explicit inverse of the scatter within classes, then ridge regression."""
    means = np.array([vectors[classes == c].mean(axis=0) for c in np.unique(classes)])
    residuals = vectors - means[classes]
    scatter = residuals.T @ residuals
    precision = np.linalg.inv(scatter + noise * np.trace(scatter) * np.eye(len(scatter)))
    means, probes = (own @ np.linalg.cholesky(precision) for own in (means, probes))
    means, probes = (own / np.linalg.norm(own, axis=1, keepdims=True) for own in (means, probes))
    stacked = np.vstack([means.T, np.sqrt(ridge) * np.eye(len(means))])
    targets = np.vstack([probes.T, np.zeros((len(means), len(probes)))])
    return np.linalg.lstsq(stacked, targets)[0].T
