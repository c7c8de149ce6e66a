"""How much the gradients of a system's log densities vary, summed over neighbouring rows."""

import numpy as np

from statecut.kernels.jit import kernel


@kernel
def gradient_variances(white: np.ndarray, channels: int, span: int) -> np.ndarray:
    """Σ_t Σ_s (1 - |t - s| / span)₊ ⟨g_t, g_s⟩ over ⟨g, g⟩'s expectation: for [F, g], then for Q.

    A whitened row is [z, r], and its gradients are r zᵀ and r rᵀ - I. This is the Newey-West
    estimator; each result is about len(white) under a true model. Its plain twin is
    `gradient_variances` in tests/reference/gradients.py.
    """
    count, width = white.shape
    regressors, squares, totals = width - channels, np.empty(count), np.zeros(2)
    for t in range(count):
        for lag in range(min(span, t + 1)):
            pasts, residuals = 0.0, 0.0
            for j in range(regressors):
                pasts += white[t, j] * white[t - lag, j]
            for j in range(regressors, width):
                residuals += white[t, j] * white[t - lag, j]
            if lag == 0:
                squares[t] = residuals
            share = 2 * (1 - lag / span) if lag else 1.0
            totals[0] += share * residuals * pasts
            totals[1] += share * (residuals**2 - squares[t] - squares[t - lag] + channels)
    totals[0] /= channels * regressors
    totals[1] /= channels * (channels + 1)
    return totals
