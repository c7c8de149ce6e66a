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
    gapped = np.flatnonzero(missing.any(axis=1))
    if len(gapped) == 0:
        return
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
    """The mean and covariance of standardised frames; by EM, on a subset, where there are gaps."""
    frames = frames[~np.isnan(frames).all(axis=1)]
    if len(frames) < 2:
        raise ValueError("At least two frames must hold measurements.")
    rounds = _EM_ROUNDS if np.isnan(frames).any() else 0
    if rounds:
        frames = frames[:: len(frames) // _EM_FRAMES + 1]
    filled = np.nan_to_num(frames)
    mean, covariance = filled.mean(axis=0), np.atleast_2d(np.cov(filled, rowvar=False, bias=True))
    varies = covariance.diagonal() > 0
    for _ in range(rounds):
        hidden = np.zeros_like(covariance)
        for rows, lost, centred, doubt in fill_gaps(frames - mean, covariance):
            filled[rows] = (centred + mean) * varies
            hidden[lost[:, None], lost] += len(rows) * doubt
        mean = filled.mean(axis=0)
        covariance = np.cov(filled, rowvar=False, bias=True) + hidden / len(frames)
        covariance *= np.outer(varies, varies)
    return mean, covariance
