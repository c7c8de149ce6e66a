"""The recording among the variables of a NumPy, MATLAB or HDF5 file."""

import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from statecut.datasets.sequence_files.roles import role_of
from statecut.datasets.sequence_files.source import check_size
from statecut.datasets.sequence_files.table import (
    MOST_COLUMNS,
    Request,
    Table,
    choose_part,
    table_of,
)

_RATE = re.compile(r"fs|fps|[fs]sample|srate|sfreq|(frame|sample|sampling)_?(rate|freq\w*)", re.I)
_MEMBER = re.compile(r"[{(](\d+)[})]")  # of a cell array or a struct array


@dataclass(frozen=True)
class Unusable:
    """A variable that cannot be signal. It matters only if nothing else is."""

    reason: str
    may_be_the_data: bool = False


def table_of_arrays(variables: Mapping[str, Any], request: Request) -> Table:
    """One matrix is the signal, or else all the vectors. Vectors of its length come with it."""
    flat = dict(_flatten(variables))
    unusable = {name: value for name, value in flat.items() if isinstance(value, Unusable)}
    reasons = [f"{repr(name) if name else 'It'} {own.reason}." for name, own in unusable.items()]
    if request.part in unusable:
        raise ValueError(f"{request.part!r} {unusable[request.part].reason}.")
    arrays = {n: a for n, a in flat.items() if n not in unusable and (a.size > 1 or n == "")}
    check_size(8 * sum(array.size for array in arrays.values()))
    main, vectors = _choose(arrays, request.part)
    if main is None and not vectors:
        raise ValueError(" ".join(["it holds no array of real numbers.", *reasons]))

    columns: dict[str, np.ndarray] = {}
    named = main is None
    if main is not None:
        matrix = np.atleast_1d(arrays[main].T if request.transposed else arrays[main])
        # A time vector shows which way the matrix lies.
        clocks = {len(v) for n, v in vectors.items() if _role(n, v) in ("time", "frame number")}
        if matrix.ndim == 2 and matrix.shape[1] in clocks and len(matrix) not in clocks:
            matrix = matrix.T
        columns, named = _channels(matrix), matrix.ndim == 3
        texts = (v for v in vectors.values() if v.dtype.kind == "U" and len(set(v)) == len(v))
        names = next((v for v in texts if len(v) == len(columns) != len(matrix)), None)
        if names is not None:
            columns = dict(zip(np.char.strip(names).tolist(), columns.values(), strict=True))
            named = True
    length = len(matrix) if main is not None else max(map(len, vectors.values()))
    roles = {name: _role(name, vector) for name, vector in vectors.items() if len(vector) == length}
    columns |= {n: vectors[n] for n, role in roles.items() if main is None or role != "signal"}

    table = table_of(columns, named)
    table.roles = {name: "time" for name, role in roles.items() if role == "time"}
    if unused := [name for name in arrays if name != main and name not in columns]:
        table.notes.append(f"These variables are not used: {unused[:30]}.")
    table.notes += reasons[:5]
    if request.part is None and any(own.may_be_the_data for own in unusable.values()):
        warnings.warn(
            " ".join(["Only the file's plain arrays are read.", *reasons[:5]]), stacklevel=6
        )
    scalars = (a for n, a in flat.items() if _RATE.fullmatch(_field(n)) and n not in unusable)
    rates = {float(a.item()) for a in scalars if a.size == 1 and _is_numeric(a) and a.item() > 0}
    table.frame_rate = rates.pop() if len(rates) == 1 else None
    return table


def _choose(
    arrays: dict[str, np.ndarray], part: str | None
) -> tuple[str | None, dict[str, np.ndarray]]:
    """The name of the signal's matrix, if it has one, and the vectors that may go with it."""
    starts = tuple(f"{part}{mark}" for mark in "./{(")
    if part is not None and (inside := {n: a for n, a in arrays.items() if n.startswith(starts)}):
        return _choose(inside, None)
    shapes = {name: "×".join(map(str, array.shape)) for name, array in arrays.items()}
    numeric = [name for name, array in arrays.items() if _is_numeric(array)]
    choices = {name: shapes[name] for name in numeric if arrays[name].ndim > 1 or name == ""}
    if not choices:  # then each member of a cell or struct array is a trial, of vectors
        members = (name for name in numeric if _role(name, arrays[name]) == "signal")
        choices = {re.sub(r"(?<=[})])[^})]*$", "", n): "" for n in members if _MEMBER.search(n)}
    main = None
    if part is not None or choices:
        main = choose_part(choices if part is None else shapes, part, "matrices or trials")
        if main not in arrays:
            return None, {n: a for n, a in arrays.items() if n.startswith(f"{main}.")}
    trial = _MEMBER.findall(main or "")
    return main, {
        name: array
        for name, array in arrays.items()
        if array.ndim == 1 and name != main and _MEMBER.findall(name) in ([], trial)
    }


def _flatten(variables: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """The fields of a struct and the members of a list are variables too, named as in MATLAB."""
    for name, value in variables.items():
        if isinstance(value, np.ndarray) and value.dtype.names:
            value = {field: value[field] for field in value.dtype.names}
        if isinstance(value, list) and value and all(isinstance(item, str) for item in value):
            value = np.array(value)
        if isinstance(value, Mapping):
            yield from _flatten({f"{name}.{field}".lstrip("."): v for field, v in value.items()})
        elif isinstance(value, list | tuple):
            start, end = "{}" if isinstance(value, list) else "()"
            yield from _flatten({f"{name}{start}{k}{end}": v for k, v in enumerate(value, 1)})
        elif isinstance(value, Unusable):
            yield name, value
        elif isinstance(value, np.ndarray) and value.dtype.kind == "c":
            yield name, Unusable("holds complex numbers: save their real part or their size")
        elif isinstance(value, np.ndarray):
            if value.dtype.kind == "S":
                value = np.char.decode(value, "utf-8", "replace")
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


def _field(name: str) -> str:
    return re.split("[./]", _MEMBER.sub("", name))[-1]


def _role(name: str, vector: np.ndarray) -> str:
    if not _is_numeric(vector):
        return "label"
    return role_of(_field(name), vector.astype(float), set())
