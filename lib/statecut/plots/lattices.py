"""Figures of lattice HMMs and their baselines: their means, their alignments and their training."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike

from statecut.lattice.model.alignment import Alignment
from statecut.lattice.model.image_model import ImageModel
from statecut.plots.style import PALETTE, axes, plain

_FOUND, _TRUE = PALETTE[1], PALETTE[4]


def plot_image(image: ArrayLike, ax: Axes | None = None, title: str | None = None) -> Axes:
    """A grey or colour image, stretched to full contrast. Other channel counts are averaged.

    Examples
    --------
    >>> from statecut.plots.lattices import plot_image
    >>> ax = plot_image([[0, 9], [5, 2]], title="four pixels")
    """
    values = np.array(image, dtype=float)
    if values.ndim not in (2, 3):
        raise ValueError(f"Only two axes and channels can be drawn, not shape {values.shape}.")
    if values.ndim == 3:
        values = values[..., :3] if values.shape[2] in (3, 4) else values.mean(axis=2)
    ax = axes(ax, (2.6, 2.6))
    scaled = (values - values.min()) / (np.ptp(values) or 1)
    height, width = values.shape[:2]
    ax.imshow(scaled, cmap="gray", interpolation="nearest", extent=(0, width, height, 0))
    ax.set_axis_off()
    if title is not None:
        ax.set_title(plain(title), loc="center")
    return ax


def plot_means(model: ImageModel, ax: Axes | None = None, title: str | None = None) -> Axes:
    """The states' means as a picture, as in figure 2. Of a volume, the middle slice.

    Examples
    --------
    >>> from statecut import LatticeHMM
    >>> from statecut.plots.lattices import plot_means
    >>> model = LatticeHMM.from_parameters((2, 2), [[0, 9], [5, 2]], 1.0)
    >>> ax = plot_means(model)
    """
    means = model.means_[..., None] if model.n_channels_ == 1 else model.means_
    while means.ndim > 3:
        means = means[len(means) // 2]
    return plot_image(means if means.ndim == 3 else means[None], ax, title)


def plot_alignment(
    image: ArrayLike,
    alignment: Alignment,
    ax: Axes | None = None,
    title: str | None = None,
    every: int | None = None,
) -> Axes:
    """The lattice over an image: a line before each `every`-th state, by default about eight.

    Examples
    --------
    >>> from statecut import LatticeHMM
    >>> from statecut.plots.lattices import plot_alignment
    >>> model = LatticeHMM.from_parameters((2, 2), [[0, 9], [5, 2]], 1.0)
    >>> image = model.sample(1, (6, 6), random_state=0)[0]
    >>> ax = plot_alignment(image, model.align(image))
    """
    box = _flat_box(alignment.box)
    ax = plot_image(image, ax, title)
    for axis in range(2):
        draw = ax.vlines if axis else ax.hlines
        step = every or max(1, round(alignment.posteriors[axis].shape[1] / 8))
        cuts = alignment.grid[axis][1:-1]
        bands = alignment.states[axis] // step
        draw(cuts[bands[cuts] != bands[cuts - 1]], *box[1 - axis], color=_FOUND, linewidth=0.9)
    _draw_box(ax, box, edgecolor=_FOUND, linewidth=1.4)
    return ax


def plot_box(
    image: ArrayLike,
    alignment: Alignment,
    ax: Axes | None = None,
    title: str | None = None,
    truth: ArrayLike | None = None,
) -> Axes:
    """The box that margins found, in orange, and the true box, if given, dashed in blue.

    Examples
    --------
    >>> from statecut import LatticeHMM
    >>> from statecut.plots.lattices import plot_box
    >>> model = LatticeHMM.from_parameters((2, 2), [[0, 9], [5, 2]], 1.0)
    >>> image = model.sample(1, (6, 6), random_state=0)[0]
    >>> ax = plot_box(image, model.align(image))
    """
    box = _flat_box(alignment.box)
    ax = plot_image(image, ax, title)
    _draw_box(ax, box, edgecolor=_FOUND, linewidth=2.4, label="found")
    if truth is not None:
        _draw_box(
            ax, _flat_box(truth), edgecolor=_TRUE, linewidth=1.4, linestyle="--", label="true"
        )
    return ax


def plot_posterior(
    alignment: Alignment, axis: int = 0, ax: Axes | None = None, title: str | None = None
) -> Axes:
    """One chain's posterior: the darker a cell, the likelier that state at that pixel.

    Examples
    --------
    >>> from statecut import LatticeHMM
    >>> from statecut.plots.lattices import plot_posterior
    >>> model = LatticeHMM.from_parameters((2, 2), [[0, 9], [5, 2]], 1.0)
    >>> image = model.sample(1, (6, 6), random_state=0)[0]
    >>> ax = plot_posterior(model.align(image, temperature=100), axis=1)
    """
    ax = axes(ax, (3.6, 2.4))
    posterior = alignment.posteriors[axis].T
    ax.imshow(posterior, cmap="Blues", vmin=0, vmax=1, origin="lower", aspect="auto")
    flat = len(alignment.states) == 2
    ax.set(xlabel=("row", "column")[axis] if flat else f"pixel on axis {axis}", ylabel="state")
    ax.locator_params(integer=True)
    if title is not None:
        ax.set_title(plain(title))
    return ax


def plot_bounds(models: Mapping[str, ImageModel], ax: Axes | None = None) -> Axes:
    """Each named model's bound through training. Dots mark where the temperature falls.

    Examples
    --------
    >>> import numpy as np
    >>> from statecut import LatticeHMM
    >>> from statecut.plots.lattices import plot_bounds
    >>> ax = plot_bounds({"DAEM": LatticeHMM((2, 2)).fit([np.eye(6)])})
    """
    ax = axes(ax)
    for name, model in models.items():
        bound, beta = model.history_.bound / 1000, model.history_.beta
        iterations = np.arange(1, len(bound) + 1)
        (line,) = ax.plot(iterations, bound, label=plain(name))
        cooled = np.flatnonzero(np.diff(beta)) + 1
        ax.plot(iterations[cooled], bound[cooled], "o", color=line.get_color(), markersize=4)
    if any(np.ptp(model.history_.beta) for model in models.values()):
        ax.plot([], [], "o", color="grey", markersize=4, label="the temperature falls")
    ax.set(xlabel="iteration", ylabel="bound (thousand nats)")
    ax.locator_params(axis="x", integer=True)
    ax.legend(loc="lower right")
    return ax


def _flat_box(box: ArrayLike) -> np.ndarray:
    if np.shape(box) != (2, 2):
        raise ValueError("Only a lattice of two axes can be drawn over an image.")
    return np.asarray(box)


def _draw_box(ax: Axes, box: np.ndarray, **style: object) -> None:
    (top, bottom), (left, right) = box
    outline = Rectangle((left, top), right - left, bottom - top, fill=False, clip_on=False)
    outline.set(**style)
    ax.add_patch(outline)
