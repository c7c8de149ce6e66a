"""Alternative text for matplotlib figures: an IPython extension that a run's kernel loads."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # a notebook that draws nothing need not wait for matplotlib
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

DESCRIPTION = "statecut_description"  # the attribute in which `alt_text` leaves its words
_MOST_PANELS = 8


def load_ipython_extension(shell: Any) -> None:
    shell.display_formatter.mimebundle_formatter.for_type_by_name(
        "matplotlib.figure", "Figure", lambda figure: ({}, {"alt": figure_in_words(figure)})
    )


def figure_in_words(figure: "Figure") -> str:
    """What its author wrote, or else its titles, with each panel's axes and legend."""
    if written := getattr(figure, DESCRIPTION, None):
        return written
    panels = list(dict.fromkeys(filter(None, map(_panel_in_words, figure.axes))))
    parts = [figure.get_suptitle(), *panels[:_MOST_PANELS], *map(_entries, figure.legends)]
    if len(panels) > _MOST_PANELS:
        parts.append(f"{len(panels) - _MOST_PANELS} more panels follow")
    return _sentences(parts).replace(r"\$", "$")


def _panel_in_words(ax: "Axes") -> str:
    titles = [ax.get_title(side) for side in ("left", "center", "right")]  # type: ignore[arg-type]
    labels = list(filter(None, [ax.get_ylabel(), ax.get_xlabel()]))
    axes = f"{'Axes' if labels[1:] else 'Axis'}: {' against '.join(labels)}" if labels else ""
    return _sentences([*titles, axes, _entries(ax.get_legend())])


def _entries(legend: Any) -> str:
    return (
        "Legend: " + ", ".join(text.get_text() for text in legend.texts)
        if legend and legend.texts
        else ""
    )


def _sentences(parts: list[str]) -> str:
    return " ".join(" ".join(part.split()).rstrip(".") + "." for part in parts if part.strip())
