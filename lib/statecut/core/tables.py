"""Tables as HTML in which every name and value stays text."""

from html import escape

import numpy as np
import pandas as pd

_MOST_ROWS = 60
_MOST_COLUMNS = 30


def format_number(value: float) -> str:
    """Four significant digits, with no exponent on everyday large numbers."""
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"


def table_html(table: pd.DataFrame) -> str:
    """The index is left out where it only counts the rows. A long table loses its middle."""
    counts_rows = isinstance(table.index, pd.RangeIndex) and table.index.name is None
    if table.index.nlevels == table.columns.nlevels == 1 and table.columns.name is None:
        table = table.rename_axis(index=None, columns=table.index.name)  # one header row, not two
    html = table.to_html(
        index=not counts_rows,
        border=0,
        na_rep="",
        float_format=format_number,
        max_rows=_MOST_ROWS,
        max_cols=_MOST_COLUMNS,
    )
    return without_mathematics(html.replace("<td>&lt;NA&gt;</td>", "<td></td>"))


def summary_html(summary: dict[str, object]) -> str:
    """One table of the single facts, then each DataFrame under its caption."""
    facts, tables = [], []
    for caption, value in summary.items():
        if isinstance(value, pd.DataFrame):
            tables.append(f"<p><b>{escape(caption)}</b></p>{table_html(value)}")
        else:
            text = format_number(float(value)) if isinstance(value, float | np.floating) else value
            facts.append(f"<tr><th>{escape(caption)}</th><td>{escape(str(text))}</td></tr>")
    return without_mathematics(f"<table>{''.join(facts)}</table>{''.join(tables)}")


def without_mathematics(html: str) -> str:
    """JupyterLab would otherwise typeset whatever lies between two dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'
