"""Making a fitted system stable at the least cost in likelihood.

The paper's ridge shrinks the directions of least variance first. On smooth motion those carry the
velocity, so it spoils the prediction long before the slowest mode has moved.
"""

import numpy as np
from scipy.linalg import eig

from statecut.kernels.dynamics.identification import STABILITY_LIMIT, spectral_radius
from statecut.kernels.dynamics.rows import layout_of
from statecut.kernels.dynamics.whiteners import coefficients

_PROJECTIONS = 12
_TARGET = STABILITY_LIMIT - 1e-4


def stabilised(whitener: np.ndarray, statistics: np.ndarray, count: float) -> np.ndarray:
    """The best whitener for these statistics, moved until no eigenvalue is over the limit.

    Each step is the cheapest change of [F, g] that, to first order, puts every offending
    eigenvalue on the target circle. Whatever excess is left goes by shrinking all of them.
    """
    channels, width = whitener.shape
    size = layout_of(channels, width).bias
    fitted = coefficients(whitener)
    root = np.linalg.inv(whitener[:, size + 1 :])
    noise, covariance = root @ root.T, np.linalg.inv(statistics[: size + 1, : size + 1])[:size]
    companion = np.eye(size, k=-channels)
    for _ in range(_PROJECTIONS):
        companion[:channels] = fitted[:, :size]
        values, left, right = eig(companion, left=True, check_finite=False)
        moduli = np.abs(values)
        if moduli.max() <= STABILITY_LIMIT - 1e-5:
            break
        over = (moduli > _TARGET) & (values.imag >= 0)
        left, right = left.T[over].conj(), right.T[over]
        # A defective eigenvalue has orthogonal vectors, and so no gradient.
        overlaps = (left * right).sum(axis=1) * values[over] / moduli[over]
        left = left[:, :channels] * (overlaps.conj() / (np.abs(overlaps) ** 2 + 1e-30))[:, None]
        gradients = (left[:, :, None] * right[:, None, :]).real
        moves = noise @ gradients @ covariance
        effects = gradients.reshape(len(left), -1) @ moves[:, :, :size].reshape(len(left), -1).T
        amounts = np.linalg.lstsq(effects, moduli[over] - _TARGET)[0]
        fitted -= (amounts @ moves.reshape(len(left), -1)).reshape(fitted.shape)

    radius = spectral_radius(np.ascontiguousarray(fitted[:, :size]), STABILITY_LIMIT)
    if radius > STABILITY_LIMIT:
        means = statistics[size] / statistics[size, size]
        fitted[:, :size] *= (_TARGET / radius) ** (1 + np.arange(size) // channels)
        fitted[:, size] = means[size + 1 :] - fitted[:, :size] @ means[:size]
    to_residual = np.hstack([-fitted, np.eye(channels)])
    # The root of the noise without squaring, which would lose a nearly exact direction.
    root = np.linalg.qr((to_residual @ np.linalg.cholesky(statistics / count)).T).R.T
    return np.tril(np.linalg.inv(root * np.sign(root.diagonal()))) @ to_residual
