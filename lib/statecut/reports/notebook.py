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
from statecut.reports import METRICS_KEY, OUTPUT_VARIABLE


def say(markdown: str) -> None:
    """Show prose, with $mathematics$. Pass names that come from users through `literal`."""
    display(Markdown(markdown))


def literal(text: object) -> str:
    """A file name, column name or label as Markdown that shows exactly those characters."""
    escaped = re.sub(r"[^\w ]|_", lambda match: f"&#{ord(match[0])};", str(text))
    return f"<code>{escaped}</code>"


def record(**metrics: object) -> None:
    """Add numbers, text, arrays, dicts or tables to the run's JSON. Nothing is shown."""
    display({"text/plain": ""}, raw=True, metadata={METRICS_KEY: _jsonable(metrics)})


def show_table(table: pd.DataFrame | pd.Series) -> None:
    """Show a table whose names and values stay text."""
    display(HTML(table_html(pd.DataFrame(table))))


def claims_table(claims: Iterable[tuple[str, str, bool | str]]) -> None:
    """Show and record (claim, measured, holds), in Markdown. `holds` may be a word: "partly"."""
    rows = [(claim, str(measured), _jsonable(holds)) for claim, measured, holds in claims]
    lines = ["| The claim | What this run measured | Holds? |", "|:--|:--|:--|"]
    for claim, measured, holds in rows:
        verdict = holds if isinstance(holds, str) else "yes" if holds else "no"
        cells = (" ".join(cell.split()) for cell in (claim, measured, f"**{verdict}**"))
        lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    say("\n".join(lines))
    record(claims=[dict(zip(("claim", "measured", "holds"), row, strict=True)) for row in rows])


def output_folder(name: str = "results") -> Path:
    """Where to write this run's files.

    Under `statecut run`, a folder whose files are put beside the report if the run succeeds.
    Otherwise a new folder here, `name` or `name-2` and so on, so that nothing is overwritten.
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
