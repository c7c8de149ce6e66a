"""The variance of summed gradients, from the gradients themselves."""

import numpy as np


def gradient_variances(white, channels, span):
    pasts, residuals = white[:, :-channels], white[:, -channels:]
    of_dynamics = np.array([np.outer(r, z).ravel() for r, z in zip(residuals, pasts, strict=True)])
    of_noise = np.array([(np.outer(r, r) - np.eye(channels)).ravel() for r in residuals])
    times = np.arange(len(white))
    window = np.clip(1 - np.abs(times[:, None] - times) / span, 0, None)
    expected = channels * pasts.shape[1], channels * (channels + 1)
    return np.array([np.sum(window * (g @ g.T)) for g in (of_dynamics, of_noise)]) / expected
