"""One Gaussian over the channels, fitted to frames with missing values and used to fill them."""

from collections.abc import Iterator

import numpy as np

_EM_FRAMES = 10_000
_EM_ROUNDS = 12
_JITTER = 1e-9  # of each variance, so that copied and constant channels can be inverted


def fill_gaps(
    frames: np.ndarray, covariance: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
    """For each pattern of missing channels in centred frames: its frames' numbers, its channels'
    numbers, those frames filled with their conditional means, and the conditional covariance."""
    missing = np.isnan(frames)
    if not missing.any():
        return
    gapped = np.flatnonzero(missing.any(axis=1))
    patterns = np.packbits(missing[gapped], axis=1)
    order = np.lexsort(patterns.T)
    changes = np.flatnonzero(np.diff(patterns[order], axis=0).any(axis=1)) + 1
    deviations = np.sqrt(covariance.diagonal())
    deviations[deviations == 0] = 1
    square = np.outer(deviations, deviations)
    precision = np.linalg.inv(covariance / square + _JITTER * np.eye(len(square))) / square
    for rows in np.split(gapped[order], changes):
        lost = np.flatnonzero(missing[rows[0]])
        doubt = np.linalg.inv(precision[lost[:, None], lost])
        filled = frames[rows]
        filled[:, lost] = 0
        filled[:, lost] = -filled @ precision[:, lost] @ doubt
        yield rows, lost, filled, doubt


def gaussian_with_gaps(frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and covariance of the frames; by EM, on a subset, where there are gaps."""
    if not np.isnan(frames).any():
        return _moments(frames)
    frames = frames[~np.isnan(frames).all(axis=1)]
    if len(frames) == 0:
        raise ValueError("Every value is missing.")
    frames = frames[:: len(frames) // _EM_FRAMES + 1]
    filled = np.where(
        np.isnan(frames), np.ma.median(np.ma.masked_invalid(frames), axis=0).filled(0), frames
    )
    mean, covariance = _moments(filled)
    varies = covariance.diagonal() > 0
    for _ in range(_EM_ROUNDS):
        hidden = np.zeros_like(covariance)
        for rows, lost, centred, doubt in fill_gaps(frames - mean, covariance):
            filled[rows] = mean + centred * varies
            hidden[lost[:, None], lost] += len(rows) * doubt
        mean, covariance = _moments(filled)
        covariance += hidden * np.outer(varies, varies) / len(frames)
    return mean, covariance


def _moments(frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Measured from the first frame, so that offsets cost no precision and constants give zero."""
    shifted = frames - frames[0]
    mean = np.ones(len(frames)) @ shifted / len(frames)
    return frames[0] + mean, shifted.T @ shifted / len(frames) - np.outer(mean, mean)
