"""Constrained system identification (Kawashima and Matsuyama, section 3.1), from statistics.

The statistics are S = Σ w z zᵀ with z = [x(t-1), ..., x(t-lags), 1, x(t)].
"""

import numpy as np

from statecut.kernels.dynamics.rows import layout_of
from statecut.kernels.jit import kernel

UNCONSTRAINED, GERSHGORIN, SPECTRAL = 0, 1, 2
# The paper aims at exactly 1, where a system with a bias drifts for ever.
STABILITY_LIMIT = 0.999

_RANK_TOLERANCE = 1e-12
_SQUARINGS = 28
_BOUND_TOLERANCE = 1e-6
_SEARCH_STEPS = 60


@kernel
def gershgorin_bound(F: np.ndarray) -> float:
    """max over u of Σ_v |F_uv|. Under 1, it proves stability with any number of lags.

    Twin: `reference.identification.row_sum`.
    """
    bound = 0.0
    for row in range(F.shape[0]):
        total = 0.0
        for column in range(F.shape[1]):
            total += abs(F[row, column])
        bound = max(bound, total)
    return bound


@kernel
def spectral_radius(F: np.ndarray, enough: float) -> float:
    """The companion matrix's spectral radius, from above, as the limit of |Aᵏ|^(1/k).

    Repeated squaring is several times faster than an eigendecomposition, and is right to about
    1e-7. It stops early once the radius is known to be under `enough`.
    Twin: `reference.identification.radius`.
    """
    channels, size = F.shape
    power = np.zeros((size, size))
    for row in range(size):
        if row < channels:
            for column in range(size):
                power[row, column] = F[row, column]
        else:
            power[row, row - channels] = 1.0
    square = np.empty((size, size))
    radius, root = 1.0, 1.0
    for _ in range(_SQUARINGS):
        norm = gershgorin_bound(power)
        radius *= norm**root
        if radius < enough or norm == 0.0:
            break
        for row in range(size):
            for column in range(size):
                value = power[row, column] / norm
                power[row, column] = value if abs(value) > 1e-150 else 0.0  # denormals are slow
        np.dot(power, power, square)
        power, square = square, power
        root /= 2
    return radius


@kernel
def _excess(
    cross: np.ndarray,
    variances: np.ndarray,
    axes: np.ndarray,
    ridge: float,
    constraint: int,
    limit: float,
    F: np.ndarray,
) -> float:
    """Write equation 4's F at δ² = `ridge`, and return how far its bound is over the limit."""
    scaled = np.empty(cross.shape)
    for row in range(cross.shape[0]):
        for axis in range(cross.shape[1]):
            scaled[row, axis] = cross[row, axis] / (variances[axis] + ridge)
    np.dot(scaled, axes, F)
    if constraint == GERSHGORIN:
        return gershgorin_bound(F) - limit
    if constraint == SPECTRAL:
        return spectral_radius(F, limit if ridge == 0.0 else 0.0) - limit
    return -1.0


@kernel
def _constrained_transition(
    cross: np.ndarray, variances: np.ndarray, axes: np.ndarray, constraint: int, limit: float
) -> tuple[np.ndarray, float]:
    """Search for the δ² that puts the bound just under the limit, by the Illinois method."""
    F = np.empty(cross.shape)
    low = 0.0
    over = _excess(cross, variances, axes, low, constraint, limit, F)
    if over <= 0.0:
        return F, low
    high = np.inf
    for variance in variances:
        high = min(high, 0.01 * variance)
    under = _excess(cross, variances, axes, high, constraint, limit, F)
    while under > 0.0:
        low, over, high = high, under, 8.0 * high
        under = _excess(cross, variances, axes, high, constraint, limit, F)
    moved_high = True
    for _ in range(_SEARCH_STEPS):
        ridge = (low * under - high * over) / (under - over)
        excess = _excess(cross, variances, axes, ridge, constraint, limit, F)
        if -_BOUND_TOLERANCE < excess <= 0.0:
            return F, ridge
        if excess > 0.0:
            low, over, under = ridge, excess, under if moved_high else under / 2
        else:
            high, under, over = ridge, excess, over / 2 if moved_high else over
        moved_high = excess <= 0.0
    _excess(cross, variances, axes, high, constraint, limit, F)
    return F, high


@kernel
def identify(
    statistics: np.ndarray, channels: int, constraint: int, limit: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """F, g and δ² by equation 4. The least-squares fit is kept where it meets the constraint.

    F = X1 X0ᵀ (X0 X0ᵀ + δ² I)⁻¹. Twin: `reference.identification.ridge_fit`.
    Equation 4 omits g, so F is fitted to centred frames and g joins their means. One
    eigendecomposition of X0 X0ᵀ serves the whole search.
    """
    layout = layout_of(channels, len(statistics))
    size = layout.bias
    count = max(statistics[size, size], 1e-300)
    sums = statistics[size]
    scatter = np.empty((size, size))
    magnitude = 0.0
    for row in range(size):
        magnitude += statistics[row, row]
        for column in range(size):
            scatter[row, column] = statistics[row, column] - sums[row] * sums[column] / count
    variances, vectors = np.linalg.eigh(scatter)

    axes = np.empty((size, size))
    cross = np.zeros((channels, size))
    for axis in range(size):
        if variances[axis] <= _RANK_TOLERANCE * magnitude:
            variances[axis] = np.inf  # the pseudo-inverse ignores what the frames do not span
        for column in range(size):
            axes[axis, column] = vectors[column, axis]
        for row in range(channels):
            target, total = layout.present + row, 0.0
            for column in range(size):
                centred = statistics[target, column] - sums[target] * sums[column] / count
                total += centred * axes[axis, column]
            cross[row, axis] = total
    F, ridge = _constrained_transition(cross, variances, axes, constraint, limit)

    g = np.empty(channels)
    for row in range(channels):
        total = sums[layout.present + row]
        for column in range(size):
            total -= F[row, column] * sums[column]
        g[row] = total / count
    return F, g, ridge


@kernel
def residual_scatter(statistics: np.ndarray, F: np.ndarray, g: np.ndarray) -> np.ndarray:
    """Σ w r rᵀ of the one-step residuals r = x(t) - F [x(t-1), ...] - g.

    Twin: the residuals of `reference.identification.ridge_fit`.
    """
    channels, size = F.shape
    layout = layout_of(channels, len(statistics))
    to_residual = np.zeros((channels, len(statistics)))
    for row in range(channels):
        for column in range(size):
            to_residual[row, column] = -F[row, column]
        to_residual[row, layout.bias] = -g[row]
        to_residual[row, layout.present + row] = 1.0
    half = np.dot(to_residual, statistics, np.empty(to_residual.shape))
    scatter = np.empty((channels, channels))
    for row in range(channels):
        for column in range(row + 1):
            total = 0.0
            for k in range(len(statistics)):
                total += half[row, k] * to_residual[column, k]
            scatter[row, column] = scatter[column, row] = total
    return scatter
