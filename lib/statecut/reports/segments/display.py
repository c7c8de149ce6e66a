"""Figures and animations, shown at once and in order, each with its alternative text."""

import base64
from collections.abc import Iterable
from html import escape
from io import BytesIO

import matplotlib.pyplot as plt
from IPython.display import HTML, display
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from statecut.reports import LEGIBLE_SCALE
from statecut.reports.notebook import alt_text, literal
from statecut.reports.segments.labelling import Segmentation
from statecut.reports.segments.tables import listed


def show(drawn: Axes | Figure, description: str) -> Figure:
    figure = drawn.get_figure(root=True)
    assert figure is not None
    alt_text(description, figure)
    display(figure)
    plt.close(figure)
    return figure


def show_animation(picture: bytes, kind: str, description: str) -> None:
    """As HTML, since JupyterLab does not show every kind of picture by itself."""
    source = f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"
    least = round(LEGIBLE_SCALE * Image.open(BytesIO(picture)).width)
    image = f'<img src="{source}" alt="{escape(description)}" style="min-width: {least}px">'
    display(HTML(f"<figure>{image}</figure>"))


def called(result: Segmentation, labels: Iterable[int]) -> str:
    """Some behaviours' names in prose."""
    names = [(literal if result.is_taught else str)(result.classes[label]) for label in labels]
    noun = "" if result.is_taught else f"{result.noun}{'s' * (len(names) > 1)} "
    return noun + listed(names, 40)
