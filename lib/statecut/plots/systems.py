"""What a linear system does: its eigenvalues, its flow, and the shapes that it holds."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle
from numpy.typing import ArrayLike

from statecut.dynamics.linear.system import LinearSystem
from statecut.plots.style import INK, MUTED, axes, system_colour, system_name

_ARROWS = 13
_TRAJECTORY_FRAMES = 60
_MOST_OUTLINES = 40


def plot_eigenvalues(
    systems: Sequence[LinearSystem], truth: Sequence[LinearSystem] = (), *, ax: Axes | None = None
) -> Axes:
    """Each system's eigenvalues as dots, and those of `truth` as rings, in the unit circle.

    Examples
    --------
    >>> ax = plot_eigenvalues([LinearSystem([[0.9, -0.2], [0.2, 0.9]])])
    """
    ax = axes(ax, (3.6, 3.6))
    ax.add_patch(Circle((0, 0), 1, fill=False, color=MUTED))
    ax.axhline(0, color=MUTED, linewidth=0.5)
    ax.axvline(0, color=MUTED, linewidth=0.5)
    for label, values in enumerate(system.eigenvalues for system in systems):
        ax.scatter(values.real, values.imag, 20, color=system_colour(label), zorder=3)
    for label, values in enumerate(system.eigenvalues for system in truth):
        ax.scatter(values.real, values.imag, 110, "none", edgecolors=[system_colour(label)])
    reach = 1.1 * max([1, *(system.spectral_radius for system in (*systems, *truth))])
    ax.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    ax.set(xlabel="real part", ylabel="imaginary part")
    ax.locator_params(nbins=4, integer=True)
    return ax


def plot_phase_portrait(
    system: LinearSystem,
    frames: ArrayLike | None = None,
    *,
    label: int = 0,
    plane: tuple[int, int] = (0, 1),
    ax: Axes | None = None,
) -> Axes:
    """The flow in the `plane` of two state dimensions, with free runs from the edge of the view.

    `frames` are drawn as dots and set the view. The other dimensions start at the frames' mean, or
    at the rest point, which is starred. With several lags, motion starts from a standstill.

    Examples
    --------
    >>> ax = plot_phase_portrait(LinearSystem([[0.9, -0.2], [0.2, 0.9]]))
    """
    if len(system.F) < 2:
        raise ValueError("A phase portrait needs a state of at least two dimensions.")
    ax, pair, colour = axes(ax, (3.6, 3.6)), list(plane), system_colour(label)
    centre, reach = np.nan_to_num(system.rest_point), np.ones(2)
    if frames is not None:
        frames = np.asarray(frames, dtype=float)
        centre = np.nanmean(frames, axis=0)
        low, high = np.nanmin(frames[:, pair], axis=0), np.nanmax(frames[:, pair], axis=0)
        centre[pair], reach = (low + high) / 2, np.where(high > low, 0.6 * (high - low), 1)
        ax.plot(*frames[:: len(frames) // 2000 + 1, pair].T, ".", color=INK, markersize=3, zorder=3)

    def states(offsets: np.ndarray) -> np.ndarray:
        result = np.tile(centre, (len(offsets), 1))
        result[:, pair] += offsets * reach
        return result

    grid = states(np.indices((_ARROWS, _ARROWS)).reshape(2, -1).T * 2 / (_ARROWS - 1) - 1)
    moves = (np.tile(grid, system.lags) @ system.F.T + system.g - grid)[:, pair]
    moves *= 1.8 / _ARROWS / (np.abs(moves / reach).max() or 1)
    ax.quiver(*grid[:, pair].T, *moves.T, color=MUTED, angles="xy", scale_units="xy", scale=1)
    state_only = LinearSystem(system.F, system.g)
    angles = np.arange(8) * np.pi / 4 + np.pi / 8
    for start in states(0.95 * np.column_stack([np.cos(angles), np.sin(angles)])):
        run = state_only.generate(_TRAJECTORY_FRAMES, start=start, noise=False)
        ax.plot(*run[:, pair].T, color=colour, linewidth=1.2)
    ax.plot(
        *system.rest_point[pair], "*", color=colour, markersize=14, markeredgecolor=INK, zorder=4
    )
    low, high = centre[pair] - reach, centre[pair] + reach
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    ax.set(xlabel=f"channel {plane[0]}", ylabel=f"channel {plane[1]}")
    return ax


def plot_shapes(
    frames: ArrayLike,
    labels: ArrayLike,
    label: int,
    *,
    names: Sequence[object] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The outline through points x, y, x, y, ... in the frames of one system, and its mean.

    The view fits all the frames, so that systems can be compared. As in an image, y runs downward.

    Examples
    --------
    >>> ax = plot_shapes([[0, 0, 2, 0, 1, 1], [0, 0, 2, 0, 1, 2]], [0, 0], label=0)
    """
    ax, colour = axes(ax, (3, 2)), system_colour(label)
    points = np.asarray(frames, dtype=float).reshape(len(np.asarray(labels)), -1, 2)
    own = points[np.asarray(labels) == label][:, [*range(points.shape[1]), 0]]
    if len(own):
        ax.plot(*own[:: len(own) // _MOST_OUTLINES + 1].T, color=colour, linewidth=0.6, alpha=0.4)
        ax.plot(*np.nanmean(own, axis=0).T, "o-", color=INK, markersize=3, linewidth=1.3)
    low, high = np.nanmin(points, axis=(0, 1)), np.nanmax(points, axis=(0, 1))
    margin = 0.05 * (high - low).max()
    ax.set(xlim=(low[0] - margin, high[0] + margin), ylim=(high[1] + margin, low[1] - margin))
    ax.set(aspect="equal", xlabel="x (pixels)", ylabel="y (pixels)")
    ax.set_title(f"{system_name(label, names)}: {len(own):,} frames")
    return ax
