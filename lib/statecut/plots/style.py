"""What every figure shares: the palette, the look of the axes, and safe text."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.font_manager import get_font_names
from numpy.typing import ArrayLike

# Okabe and Ito's palette for colour-blind readers, then colours from Paul Tol's.
PALETTE = (
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00",
    "#F0E442", "#332288", "#999933", "#882255", "#44AA99", "#777777",
)  # fmt: skip
INK = "#222222"
MUTED = "#999999"
ACCENT = PALETTE[5]

# Matplotlib's own font lacks Chinese, Japanese and Korean; it takes them from those installed.
_WIDER_FONTS = {
    "Arial Unicode MS", "Hiragino Sans", "Malgun Gothic", "Microsoft YaHei", "Noto Sans CJK JP",
    "Noto Sans CJK SC",
}  # fmt: skip

_RGB = np.array([to_rgb(colour) for colour in PALETTE])
_COLOURS = np.concatenate([_RGB, 0.5 + 0.5 * _RGB, 0.6 * _RGB])


def system_colours(labels: ArrayLike) -> np.ndarray:
    """RGB for each label, in a new last axis. Past the palette come its tints, then its shades."""
    return _COLOURS[np.asarray(labels, dtype=int) % len(_COLOURS)]


def system_colour(label: int) -> tuple[float, float, float]:
    """The one colour of a system or class, in every figure, as (red, green, blue).

    Examples
    --------
    >>> from statecut.plots.style import system_colour
    >>> [round(part, 2) for part in system_colour(0)]
    [0.0, 0.45, 0.7]
    """
    return tuple(system_colours(label).tolist())


def plain(text: object) -> str:
    """A user's name for something, escaped so that matplotlib does not read it as mathematics."""
    return str(text).replace("$", r"\$")


def system_name(label: int, names: Sequence[object] | None = None) -> str:
    """What a figure calls a system."""
    return f"system {label}" if names is None else plain(names[label])


def axes(ax: Axes | None, size: tuple[float, float] = (6.4, 3.6)) -> Axes:
    """The caller's axes, or new ones of `size` inches."""
    return plt.subplots(figsize=size, layout="constrained")[1] if ax is None else ax


def use_style() -> None:
    """Set matplotlib's defaults to the look of the reports. Notebooks call this once.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from statecut.plots.style import use_style
    >>> with plt.rc_context():
    ...     use_style()
    ...     plt.rcParams["axes.spines.top"]
    False
    """
    settings: dict[Any, Any] = {
        "axes.prop_cycle": plt.cycler(color=PALETTE),
        "axes.spines.right": False,
        "axes.spines.top": False,
        "axes.titlelocation": "left",
        "axes.titlesize": 11,
        "figure.constrained_layout.use": True,
        "figure.dpi": 100,
        "figure.figsize": (9, 3.4),
        "figure.titlesize": 12,
        "font.family": ["DejaVu Sans", *sorted(_WIDER_FONTS.intersection(get_font_names()))],
        "font.size": 10,
        "legend.fontsize": 9,
        "legend.frameon": False,
    }
    plt.rcParams.update(settings)
