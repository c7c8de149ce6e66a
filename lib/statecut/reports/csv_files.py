"""Results as CSV files that are safe to open in a spreadsheet."""

import re
from pathlib import Path

import pandas as pd

from statecut.core.files import replacing

_FORMULA = re.compile(r"\s*[=@]|\s*[-+](?![\d.]+\Z)|[\t\r]")


def write_csv(table: pd.DataFrame, path: str | Path) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it.

    Examples
    --------
    >>> write_csv(pd.DataFrame({"name": ["=1+1"]}), "names.csv")
    >>> Path("names.csv").read_text().split()
    ['name', "'=1+1"]
    """
    table = table.rename(columns=as_text)
    for name in [name for name, kind in table.dtypes.items() if kind.kind == "O"]:
        table[name] = table[name].map({cell: as_text(cell) for cell in table[name].unique()})
    text = table.to_csv(index=False, lineterminator="\r\n")
    with replacing(path) as file:
        # Excel reads accents wrongly unless the file starts with a byte-order mark.
        file.write(text.encode("utf-8" if text.isascii() else "utf-8-sig", errors="replace"))


def as_text(cell: object) -> object:
    """The cell, with an apostrophe before it if a spreadsheet would run it."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
