"""Figures and animations, shown at once and in order, each with its alternative text."""

import base64
from html import escape

import matplotlib.pyplot as plt
from IPython.display import HTML, display
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from statecut.reports.notebook import alt_text, literal
from statecut.reports.segments.labelling import Segmentation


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
    display(HTML(f'<figure><img src="{source}" alt="{escape(description)}"></figure>'))


def called(result: Segmentation, label: int) -> str:
    """A behaviour's name in prose."""
    return literal(result.names[label]) if result.is_taught else result.names[label]
