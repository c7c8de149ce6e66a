"""Reading a recording from a tracker's or a spreadsheet's file."""

import codecs
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from bs4 import UnicodeDammit

from statecut.datasets.sequence_files.binary import MOST_BYTES, read_arrays, read_workbook
from statecut.datasets.sequence_files.recording import Recording, to_recording
from statecut.datasets.sequence_files.table import Table
from statecut.datasets.sequence_files.text import read_text_table

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
ARRAY_SUFFIXES = (".npy", ".npz", ".mat")
SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".tab", *WORKBOOK_SUFFIXES, *ARRAY_SUFFIXES)


def read_sequence(
    path: str | PathLike[str],
    columns: str | Sequence[str | int] | None = None,
    label: str | int | None = None,
    **options: Any,
) -> pd.DataFrame | tuple[pd.DataFrame, pd.Series]:
    """A file's signal, as (frames, channels), with time as its index and NaN for what is missing.

    Frame, time, confidence and label columns are left out. With `label`, the name of a column,
    the result is (signal, labels). `read_recording` has the options, and tells what was left out.
    """
    recording = read_recording(path, columns, label, **options)
    return recording.signal if recording.labels is None else (recording.signal, recording.labels)


def read_recording(
    path: str | PathLike[str],
    columns: str | Sequence[str | int] | None = None,
    label: str | int | None = None,
    *,
    min_confidence: float = 0.6,
    part: str | None = None,
    transposed: bool = False,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Recording:
    """Read a text table, a spreadsheet, or a NumPy or MATLAB file. docs/data.md has the rules.

    Parameters
    ----------
    columns : names, or patterns such as "nose_*". A column named in full is always taken.
    label : the column of known labels.
    min_confidence : a point or frame with less becomes missing. 0.6 is DeepLabCut's own cut-off.
    part : the sheet or the variable, where a file has several.
    transposed : whether an array's frames run along its columns.
    decimal : "." or ",", where the file leaves it open.
    encoding : of a text file that is neither Unicode nor Western European.
    """
    file = Path(path).expanduser()
    if file.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Give one file of it.")
    if decimal not in (None, ".", ","):
        raise ValueError(f'decimal must be "." or ",", not {decimal!r}.')
    if not 0 <= min_confidence <= 1:
        raise ValueError(f"min_confidence must be from 0 to 1, not {min_confidence!r}.")
    wanted = [columns] if isinstance(columns, str | int) else columns
    label = None if label is None else str(label)
    try:
        table = _read_table(file, label, part, transposed, decimal, encoding)
        names = None if wanted is None else [str(name) for name in wanted]
        return to_recording(table, names, label, min_confidence)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _read_table(
    file: Path,
    label: str | None,
    part: str | None,
    transposed: bool,
    decimal: str | None,
    encoding: str | None,
) -> Table:
    size, suffix = file.stat().st_size, file.suffix.lower()
    if size > MOST_BYTES:
        raise ValueError(f"it has {size:,} bytes, past the limit of {MOST_BYTES:,}. Split it.")
    if size == 0 and file.is_file():
        raise ValueError("it is empty.")
    if suffix in (".h5", ".hdf5"):
        raise ValueError("HDF5 is not read. Have the tracker write CSV (save_as_csv=True).")
    if suffix in ARRAY_SUFFIXES:
        return read_arrays(file, part, transposed)
    if transposed:
        raise ValueError("only NumPy and MATLAB arrays can be `transposed`. A row is one frame.")
    if suffix in WORKBOOK_SUFFIXES:
        return read_workbook(file, part, decimal, label)
    stated = [codecs.lookup(encoding).name] if encoding else []
    text = UnicodeDammit(file.read_bytes(), stated, user_encodings=["utf-8", "cp1252", "latin-1"])
    return read_text_table(text.unicode_markup or "", decimal, label)
