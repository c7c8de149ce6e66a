"""A CSV file that is written a recording at a time, as `write_csv` would write it whole."""

import codecs
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from statecut.core.files import replacing
from statecut.reports.csv_files import as_text

_ROWS_AT_ONCE = 100_000
_BYTES_AT_ONCE = 1 << 20
_PADDING = b"\xff"  # which UTF-8 never has


@contextmanager
def csv_stream(path: Path) -> Iterator[Callable[[pd.DataFrame], None]]:
    """Gives a function that adds a table's rows. The first table's columns are the file's."""
    columns: list[str] = []
    is_ascii = True

    def add(table: pd.DataFrame) -> None:
        nonlocal is_ascii
        if not columns:
            columns.extend(table.columns)
            file.write(f"{','.join(columns)}\r\n".encode())
        table = table.reindex(columns=columns)
        for first in range(0, len(table), _ROWS_AT_ONCE):
            for text in _lines(table[first : first + _ROWS_AT_ONCE]):
                is_ascii &= text.isascii()
                file.write(text)

    with replacing(path) as file:
        yield add
    if not is_ascii:  # Excel reads accents wrongly unless the file starts with a byte-order mark
        with replacing(path) as marked, open(path, "rb") as unmarked:
            marked.write(codecs.BOM_UTF8)
            shutil.copyfileobj(unmarked, marked)


def _lines(table: pd.DataFrame) -> Iterator[bytes]:
    """Cells are laid out at fixed widths, with no Python object for each, and then closed up."""
    ends = [b","] * (table.shape[1] - 1) + [b"\r\n"]
    columns = [_cells(own, end) for (_, own), end in zip(table.items(), ends, strict=True)]
    layout = np.dtype([("", texts.dtype) for _, texts in columns])
    step = _BYTES_AT_ONCE // layout.itemsize + 1
    for first in range(0, len(table), step):
        lines = np.empty(min(step, len(table) - first), layout)
        for name, (codes, texts) in zip(layout.names or (), columns, strict=True):
            lines[name] = texts.take(codes[first : first + step])
        yield lines.tobytes().translate(None, _PADDING)


def _cells(column: pd.Series, end: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Each row's place among some padded texts. Each distinct value is formatted once."""
    if column.dtype in (np.int32, np.int64) and column.min() >= 0:
        return np.arange(len(column)), _digits(column.to_numpy(), end)
    codes, values = pd.factorize(column)
    words = map(str if values.dtype.kind in "iuf" else _quoted, values.tolist())
    texts = [word.encode(errors="replace") + end for word in (*words, "")]
    width = max(map(len, texts))
    return codes, np.frombuffer(b"".join(own.rjust(width, _PADDING) for own in texts), f"V{width}")


def _digits(numbers: np.ndarray, end: bytes) -> np.ndarray:
    width = len(str(numbers.max()))
    texts = np.empty((len(numbers), width + len(end)), np.uint8)
    texts[:, width:] = list(end)
    for place in reversed(range(width)):
        tens = numbers // 10
        is_leading = (numbers == 0) & (place < width - 1)
        texts[:, place] = np.where(is_leading, ord(_PADDING), numbers - 10 * tens + ord("0"))
        numbers = tens
    return texts.view(f"V{texts.shape[1]}").ravel()


def _quoted(value: object) -> str:
    text = str(as_text(value))
    return '"' + text.replace('"', '""') + '"' if set(text) & set(',"\r\n') else text
