"""What the explorers share: controls above a picture that follows them."""

from base64 import b64encode
from collections.abc import Callable, Mapping
from io import BytesIO
from typing import Any

import ipywidgets as widgets
import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from statecut.reports.figures import figure_in_words

_WIDTH, _DPI = 9.0, 100


class Explorer(widgets.VBox):
    """Calls `draw(**values)` whenever a control moves, and shows the figure.

    `controls` are the widgets by name, and `picture.value` is the present PNG. Where widgets cannot
    run, as in a report, the picture is shown alone.
    """

    def __init__(
        self, figure: Figure, draw: Callable[..., None], controls: Mapping[str, widgets.Widget]
    ) -> None:
        self.figure, self.controls = figure, dict(controls)
        self._draw, self._canvas = draw, FigureCanvasAgg(figure)
        self.picture = widgets.Image(
            format="png", layout={"max_width": "100%"}, width=_WIDTH * _DPI
        )
        for control in controls.values():
            control.style.description_width = "105px"
            control.layout.width = "410px"
            control.observe(self._redraw, "value")
        panel = widgets.Box(list(controls.values()), layout={"flex_flow": "row wrap"})
        super().__init__([panel, self.picture], layout={"max_width": f"{_WIDTH * _DPI + 10:g}px"})
        self._redraw()

    def set(self, **values: Any) -> "Explorer":
        """Move controls from code, as far as they go: `explore_faces().set(rotation=20)`."""
        if unknown := values.keys() - self.controls.keys():
            raise ValueError(f"There is no control {unknown.pop()!r}, only {list(self.controls)}.")
        for name, value in values.items():
            control = self.controls[name]
            if value not in getattr(control, "options", [value]):
                raise ValueError(f"{name} must be one of {control.options}, not {value!r}.")
            control.value = value
        return self

    def _redraw(self, change: object = None) -> None:
        for ax in self.figure.axes:
            _empty(ax)
        self._draw(**{name: control.value for name, control in self.controls.items()})
        with rc_context({"text.hinting": "no_hinting"}):  # fitting letters to pixels is slow
            self._canvas.draw()
        pixels, png = Image.fromarray(np.asarray(self._canvas.buffer_rgba())), BytesIO()
        pixels.convert("RGB").save(png, "PNG", compress_level=1)
        self.picture.value = png.getvalue()

    def _repr_mimebundle_(self, **options: Any) -> tuple[dict[str, Any], dict[str, str]]:
        still = {"image/png": b64encode(self.picture.value).decode(), "text/plain": "An explorer"}
        return super()._repr_mimebundle_(**options) | still, {"alt": figure_in_words(self.figure)}


def new_figure(height: float, *boxes: tuple[float, float, float, float]) -> Figure:
    """Axes at each (left, bottom, width, height) in inches. A layout engine would be too slow."""
    figure = Figure((_WIDTH, height), dpi=_DPI)
    figure.set_layout_engine("none")
    for box in boxes:
        ax = figure.add_axes(tuple(np.divide(box, [_WIDTH, height] * 2)))
        ax.spines[["top", "right"]].set_visible(False)
        ax.xaxis.set_label_coords(0.5, -0.28 / box[3])
        ax.yaxis.set_label_coords(-0.48 / box[2], 0.5)
    return figure


def caption(ax: Axes, text: str) -> None:
    """A title at a fixed height, which spares matplotlib measuring everything under it."""
    ax.set_title(text, loc="left", y=1, size=10)


def slider(
    description: str, value: float, low: float, high: float, step: float, shown_as: str = ".2f"
) -> widgets.FloatSlider:
    return widgets.FloatSlider(
        value, min=low, max=high, step=step, description=description, readout_format=shown_as
    )


def _empty(ax: Axes) -> None:
    """Unlike `ax.clear()`, this keeps the ticks, which cost more to make than all the rest."""
    for artist in [*ax.lines, *ax.collections, *ax.patches, *ax.images, *ax.texts]:
        artist.remove()
    ax.containers.clear()
    if legend := ax.get_legend():
        legend.remove()
    ax.relim()
    ax.set_autoscale_on(True)
