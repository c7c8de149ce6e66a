"""Gaussian states as weights on a pixel's features, and their M-step.

With diagonal covariances the features are (1, x, x²), channel by channel. With full ones the
squares give way to the products x_i x_j for i <= j. The plain twins are in
tests/reference/lattices.py.
"""

import numpy as np

from statecut.kernels.jit import brief_kernel, kernel

LEAST_COUNT = 1e-4  # a state that holds less of a pixel than this keeps its parameters


@kernel
def expand_features(pixels: np.ndarray, full: bool, lines: np.ndarray, axis: int) -> None:
    """Write (x, x²) to lines[:, axis], as (images, outer, inner, features, steps).

    `pixels` is (images, outer, steps, inner, channels), where steps run along that axis.
    Twin: `pixel_features`.
    """
    images, outer, steps, inner, channels = pixels.shape
    for n in range(images):
        for o in range(outer):
            for i in range(inner):
                line = lines[n, axis, o, i]
                for c in range(channels):
                    for t in range(steps):
                        line[c, t] = pixels[n, o, t, i, c]
                row = channels
                for c in range(channels):
                    for d in range(c, channels if full else c + 1):
                        for t in range(steps):
                            line[row, t] = line[c, t] * line[d, t]
                        row += 1


@brief_kernel
def diagonal_weights(means: np.ndarray, variances: np.ndarray, weights: np.ndarray) -> None:
    """Write weights (states, features), whose product with the features is the log-density:

        log N(x; μ, σ²) = -(log 2πσ² + μ²/σ²) / 2 + x μ/σ² - x² / 2σ².

    Twin: `log_densities`.
    """
    states, channels = means.shape
    for k in range(states):
        constant = 0.0
        for c in range(channels):
            precision = 1.0 / variances[k, c]
            constant += np.log(2 * np.pi * variances[k, c]) + precision * means[k, c] ** 2
            weights[k, 1 + c] = precision * means[k, c]
            weights[k, 1 + channels + c] = -0.5 * precision
        weights[k, 0] = -0.5 * constant


@brief_kernel
def fit_diagonal(
    sums: np.ndarray, floor: float, old_means: np.ndarray, old_variances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The M-step from sums (states, features): μ = Σγx / Σγ, σ² = max(Σγx² / Σγ - μ², floor).

    Twin: `moments`.
    """
    (states, channels), means, variances = old_means.shape, old_means.copy(), old_variances.copy()
    for k in range(states):
        if sums[k, 0] > LEAST_COUNT:
            for c in range(channels):
                means[k, c] = sums[k, 1 + c] / sums[k, 0]
                spread = sums[k, 1 + channels + c] / sums[k, 0] - means[k, c] ** 2
                variances[k, c] = max(spread, floor)
    return means, variances


@brief_kernel
def expected_log(counts: np.ndarray, logs: np.ndarray) -> float:
    """Σ_i counts[i] logs[i], in which what is impossible never occurs. Twin: `expected_log`."""
    total = 0.0
    for i in range(len(counts)):
        total += counts[i] * logs[i] if logs[i] > -np.inf else 0.0
    return total


@brief_kernel
def fit_log_rows(counts: np.ndarray, floor: float, rows: np.ndarray) -> None:
    """Write each row's likeliest log-probabilities, with no possible entry under `floor`.

    p_j = max(counts_j / λ, floor), with the λ that makes the row sum to 1. An entry that is -inf
    stays so, and a row with no counts is left as it is. Twin: `floored_probabilities`.
    """
    for i in range(len(rows)):
        total, possible = 0.0, 0
        for j in range(rows.shape[1]):
            if rows[i, j] > -np.inf:
                total, possible = total + counts[i, j], possible + 1
        if total < LEAST_COUNT:
            continue
        least = min(floor, 0.5 / possible)
        # Raising one entry to the floor takes from the rest, which may push another under it.
        floored = -1
        while True:
            under, rest = 0, 0.0
            for j in range(rows.shape[1]):
                if rows[i, j] > -np.inf:
                    if counts[i, j] < least * total:
                        under += 1
                    else:
                        rest += counts[i, j]
            if under <= floored:
                break
            floored, total = under, rest / (1 - under * least)
        for j in range(rows.shape[1]):
            if rows[i, j] > -np.inf:
                rows[i, j] = np.log(max(counts[i, j] / total, least))
