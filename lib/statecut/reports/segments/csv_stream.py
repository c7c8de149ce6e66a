"""A CSV file that is written a recording at a time, as `write_csv` would write it whole."""

import codecs
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import pandas as pd

from statecut.core.files import replacing
from statecut.reports.csv_files import as_text

_ROWS_AT_ONCE = 100_000


@contextmanager
def csv_stream(path: Path) -> Iterator[Callable[[pd.DataFrame], None]]:
    """Gives a function that adds a table's rows. The first table's columns are the file's."""
    columns: list[str] = []
    is_ascii = True

    def add(table: pd.DataFrame) -> None:
        nonlocal is_ascii
        columns[:] = columns or table.columns
        table = table.reindex(columns=columns)
        for first in range(0, len(table), _ROWS_AT_ONCE):
            cells = (_cells(own) for _, own in table[first : first + _ROWS_AT_ONCE].items())
            text = "\r\n".join(map(",".join, zip(*cells, strict=True))) + "\r\n"
            is_ascii &= text.isascii()
            rows.write(text.encode(errors="replace"))

    with TemporaryFile(dir=path.parent) as rows:
        yield add
        rows.seek(0)
        with replacing(path) as file:
            # Excel reads accents wrongly unless the file starts with a byte-order mark.
            file.write(codecs.BOM_UTF8 * (not is_ascii) + f"{','.join(columns)}\r\n".encode())
            shutil.copyfileobj(rows, file)


def _cells(column: pd.Series) -> list[str]:
    """Each distinct value is formatted once, which is several times as fast as `to_csv`."""
    codes, values = pd.factorize(column)
    texts = map(str if values.dtype.kind in "iuf" else _quoted, values.tolist())
    return np.array([*texts, ""], dtype=object)[codes].tolist()


def _quoted(value: object) -> str:
    text = str(as_text(value))
    return '"' + text.replace('"', '""') + '"' if set(text) & set(',"\r\n') else text
