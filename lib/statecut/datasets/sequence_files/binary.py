"""Tables in spreadsheets, NumPy files and MATLAB files."""

import csv
import io
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import CalamineWorkbook

from statecut.datasets.sequence_files.roles import role_of
from statecut.datasets.sequence_files.table import Table
from statecut.datasets.sequence_files.text import MOST_COLUMNS, read_text_table

MOST_BYTES = 2**31
_MAIN_SHEET_RATIO = 10  # a sheet with this many times the numbers of any other is the data


def read_workbook(path: Path, sheet: str | None, decimal: str | None, label: str | None) -> Table:
    _check_unpacked_size(path)
    # Newer versions warn of a default for merged cells, which are not used here.
    quietly = warnings.catch_warnings(action="ignore", category=DeprecationWarning)
    with _damage_named("a spreadsheet"), quietly:
        book = CalamineWorkbook.from_path(path)
        texts = {
            name: _as_text(book.get_sheet_by_name(name).to_python(skip_empty_area=False))
            for name in book.sheet_names
        }
    if sheet is None:
        digits = {name: sum(map(text.count, "0123456789")) for name, text in texts.items()}
        most = max(digits.values(), default=0)
        tables = [name for name in texts if digits[name] * _MAIN_SHEET_RATIO > most]
        if len(tables) > 1:
            raise ValueError(f"several sheets hold numbers. Choose one with `part`: {tables}.")
        sheet = (tables or list(texts))[0]
    elif sheet not in texts:
        raise ValueError(f"it has no sheet {sheet!r}, only {list(texts)}.")
    table = read_text_table(texts[sheet], decimal, label, separator=",")
    if len(texts) > 1:
        table.notes.insert(0, f"The sheet {sheet!r} is read.")
    return table


def read_arrays(path: Path, variable: str | None, transposed: bool) -> Table:
    """One matrix is the signal, or else all the vectors. Vectors of its length come with it."""
    arrays = dict(_flatten(_load_variables(path)))
    if variable is not None and variable not in arrays:
        raise ValueError(f"it has no variable {variable!r}, only {list(arrays)}.")
    matrices = [name for name, array in arrays.items() if array.ndim > 1 and _is_numeric(array)]
    if variable is None and len(matrices) > 1:
        raise ValueError(f"it holds several matrices. Choose one with `part`: {matrices}.")
    main = variable or next(iter(matrices), None)
    vectors = {name: array for name, array in arrays.items() if array.ndim == 1 and name != main}
    if main is None and not vectors:
        raise ValueError("it holds no array of numbers.")
    if main is None and len(vectors) == 1 and path.suffix.lower() == ".npy":
        main, vectors = next(iter(vectors)), {}

    columns: dict[str, np.ndarray] = {}
    named = main is None
    if main is not None:
        matrix = arrays[main].T if transposed else arrays[main]
        # A time vector shows which way the matrix lies.
        clocks = {len(v) for n, v in vectors.items() if _role(n, v) in ("time", "frame number")}
        if matrix.ndim == 2 and matrix.shape[1] in clocks and len(matrix) not in clocks:
            matrix = matrix.T
        columns, named = _channels(matrix), matrix.ndim == 3
        texts = (v for v in vectors.values() if v.dtype.kind == "U" and len(set(v)) == len(v))
        names = next((v for v in texts if len(v) == len(columns) != len(matrix)), None)
        if names is not None:
            columns, named = (
                dict(zip(np.char.strip(names).tolist(), columns.values(), strict=True)),
                True,
            )
    length = len(matrix) if main is not None else max(map(len, vectors.values()))
    for name, vector in vectors.items():
        if len(vector) == length and (main is None or _role(name, vector) != "signal"):
            columns[name] = vector
    unused = [name for name in arrays if name != main and name not in columns]
    cells = pd.DataFrame(columns, pd.RangeIndex(1, length + 1, name="row"))
    return Table(cells, named, notes=[f"These variables are not used: {unused}."] * bool(unused))


def _as_text(rows: list[list[Any]]) -> str:
    """A sheet has the titles, notes and totals that a text file has, so it is read as one."""
    text = io.StringIO()
    for row in rows:
        cells = (int(x) if isinstance(x, float) and x.is_integer() else x for x in row)
        csv.writer(text).writerow(" ".join(x.split()) if isinstance(x, str) else x for x in cells)
    return text.getvalue()


def _load_variables(path: Path) -> Mapping[str, Any]:
    if path.suffix.lower() == ".mat":
        from scipy.io import loadmat, matlab

        with _damage_named("a MATLAB file"):
            if matlab.matfile_version(path)[0] < 2:
                return loadmat(path, simplify_cells=True)
        raise ValueError("it is in MATLAB's format 7.3. Save it again with the option -v7.")
    _check_unpacked_size(path)
    with _damage_named("a NumPy file of numbers"), open(path, "rb") as file:
        loaded = np.load(file, allow_pickle=False)
        return {"": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)


def _flatten(variables: Mapping[str, Any]) -> Iterator[tuple[str, np.ndarray]]:
    """The fields of a struct or of a structured array are variables too."""
    for name, value in variables.items():
        if isinstance(value, np.ndarray) and value.dtype.names:
            value = {field: value[field] for field in value.dtype.names}
        if isinstance(value, Mapping):
            yield from ((f"{name}.{field}".lstrip("."), a) for field, a in _flatten(value))
        elif isinstance(value, np.ndarray) and value.ndim and not name.startswith("__"):
            if value.dtype.kind == "O" and all(isinstance(item, str) for item in value.flat):
                value = value.astype(str)
            if value.dtype.kind == "c":
                raise ValueError(f"{name or 'it'} holds complex numbers.")
            native = value.astype(value.dtype.newbyteorder("="), copy=False)
            yield name, native[:, 0] if native.shape[1:] == (1,) else native


def _channels(matrix: np.ndarray) -> dict[str, np.ndarray]:
    if matrix.size == 0:
        raise ValueError(f"its array is empty: the shape is {matrix.shape}.")
    if matrix[0].size > min(MOST_COLUMNS, max(100, 10 * len(matrix))):
        raise ValueError(
            f"its array of shape {matrix.shape} has too many channels for (frames, channels). "
            "If the frames run along the columns, set `transposed`."
        )
    if matrix.ndim == 3 and matrix.shape[2] in (2, 3):
        places = np.ndindex(matrix.shape[1:])
        return {f"{'xyz'[axis]}_{point}": matrix[:, point, axis] for point, axis in places}
    if matrix.ndim > 2:
        raise ValueError(
            f"its array has shape {matrix.shape}, not (frames, channels) "
            "or (frames, points, 2 or 3)."
        )
    return {str(k): column for k, column in enumerate(matrix.reshape(len(matrix), -1).T)}


def _is_numeric(array: np.ndarray) -> bool:
    return array.dtype.kind in "iuf"


def _role(name: str, vector: np.ndarray) -> str:
    if not _is_numeric(vector):
        return "label"
    return role_of(name.rpartition(".")[2], vector.astype(float), set())


def _check_unpacked_size(path: Path) -> None:
    if zipfile.is_zipfile(path):
        with _damage_named("an archive"), zipfile.ZipFile(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
        if size > MOST_BYTES:
            raise ValueError(f"it unpacks to {size:,} bytes, past the limit of {MOST_BYTES:,}.")


@contextmanager
def _damage_named(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each format's library has errors of its own
        cause = str(error).split(". ")[0]
        raise ValueError(f"it is damaged, or is not {what} ({cause}).") from error
