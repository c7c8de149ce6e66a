"""What a notebook calls to write its report. All of it works in JupyterLab and papermill too."""

import itertools
import math
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import HTML, Markdown, display

from statecut.core.tables import table_html
from statecut.reports import LEAD_KEY, METRICS_KEY, OUTPUT_VARIABLE
from statecut.reports.figures import DESCRIPTION

_VERDICTS = {True: "holds", False: "does not hold", None: "cannot tell"}


def say(markdown: str) -> None:
    """Show prose, with $mathematics$. Pass names that come from users through `literal`.

    Examples
    --------
    >>> say(f"There are **{3}** systems.")
    <IPython.core.display.Markdown object>
    """
    display(Markdown(markdown))


def literal(text: object) -> str:
    """A file name, column name or label as Markdown that shows exactly those characters.

    Examples
    --------
    >>> literal("a*b")
    '<code>a&#42;b</code>'
    """
    escaped = re.sub(r"[^\w ]|_", lambda match: f"&#{ord(match[0])};", str(text))
    return f"<code>{escaped}</code>"


def record(**metrics: object) -> None:
    """Add numbers, text, arrays, dicts or tables to the run's JSON. Nothing is shown.

    Examples
    --------
    >>> record(held_out_score=-1.25, candidates=[3, 2])
    {'text/plain': ''}
    """
    display({"text/plain": ""}, raw=True, metadata={METRICS_KEY: _jsonable(metrics)})


def show_table(table: pd.DataFrame | pd.Series) -> None:
    """Show a table whose names and values stay text.

    Examples
    --------
    >>> show_table(pd.DataFrame({"frames": [70, 30]}))
    <IPython.core.display.HTML object>
    """
    display(HTML(table_html(pd.DataFrame(table))))


def finding(markdown: str) -> None:
    """Show what the run found, in a few sentences. The page and the index lead with it.

    Examples
    --------
    >>> finding("The recording holds **three** behaviours.")
    <IPython.core.display.Markdown object>
    """
    display(Markdown(markdown), metadata={LEAD_KEY: "finding"})


def claims_table(claims: Iterable[tuple[str, str, bool | str | None]]) -> None:
    """Show and record (claim, measured, holds), in Markdown. The page and the index lead with it.

    `holds` is True for "holds", False for "does not hold" and None for "cannot tell". Text is
    shown as it is.

    Examples
    --------
    >>> claims_table([("Annealing helps.", "It wins on 6 of 10 splits.", None)])
    <IPython.core.display.Markdown object>
    """
    rows, lines = [], ["| Verdict | The claim | What this run measured |", "|:--|:--|:--|"]
    for claim, measured, given in claims:
        holds = _jsonable(given)
        verdict = holds if isinstance(holds, str) else _VERDICTS[holds]
        rows.append({"claim": claim, "measured": str(measured), "holds": holds, "verdict": verdict})
        cells = (" ".join(cell.split()) for cell in (f"**{verdict}**", claim, str(measured)))
        lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    metadata = {LEAD_KEY: "verdicts", METRICS_KEY: {"claims": rows}}
    display(Markdown("\n".join(lines)), metadata=metadata)


def alt_text(text: str, figure: object = None) -> None:
    """Say what a figure shows, by default the current one, for readers who cannot see it.

    Without this, the page describes a figure by its titles, axis labels and legends.

    Examples
    --------
    >>> alt_text("The error falls steeply until N = 3, and is flat from there.")
    """
    import matplotlib.pyplot as plt

    setattr(plt.gcf() if figure is None else figure, DESCRIPTION, text)


def output_folder(name: str = "results") -> Path:
    """Where to write this run's files.

    Under `statecut run`, a folder whose files are put beside the report if the run succeeds.
    Otherwise a new folder here, `name` or `name-2` and so on, so that nothing is overwritten.

    Examples
    --------
    >>> folder = output_folder("tracks")
    <IPython.core.display.Markdown object>
    >>> folder.name
    'tracks'
    """
    if OUTPUT_VARIABLE in os.environ:
        return Path(os.environ[OUTPUT_VARIABLE])
    for number in itertools.count(1):
        folder = Path(name if number == 1 else f"{name}-{number}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    say(f"This run's files are in the folder {literal(folder)}.")
    return folder


def _jsonable(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        value = value.reset_index(drop=isinstance(value.index, pd.RangeIndex)).to_dict("records")
    if isinstance(value, np.ndarray | np.generic | pd.Index):
        value = value.tolist()
    if isinstance(value, Mapping | pd.Series):
        return {str(key): _jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_jsonable(item) for item in value]
    if isinstance(value, float):
        # The last digits differ between processors, and would change an unchanged report.
        return float(f"{value:.10g}") if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)
