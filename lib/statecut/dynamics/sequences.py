"""Turning what a user passes as sequences into the arrays that kernels take."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from os import PathLike
from typing import Any, TypeVar

import numpy as np
import pandas as pd

Result = TypeVar("Result")

_NUMERIC_KINDS = "biuf"
_FEW_CHANNELS = 32  # a handful of frames of so few channels is plausible, not a mistake
_TRANSPOSED = "It is probably transposed: a sequence is (frames, channels), so pass its `.T`."


@dataclass(frozen=True)
class Sequences:
    """Checked input. The arrays may be the caller's own, so never write to them."""

    arrays: list[np.ndarray]  # (frames, channels), float64; by default C-contiguous and writable
    several: bool  # whether a list was given
    names: list[str] | None  # the channels' names, where a DataFrame gave them

    @property
    def n_channels(self) -> int:
        return self.arrays[0].shape[1]

    @property
    def lengths(self) -> np.ndarray:
        return np.array([len(array) for array in self.arrays], dtype=np.int64)

    def like_input(self, results: list[Result]) -> Result | list[Result]:
        """A list in gives a list out."""
        return results if self.several else results[0]


def as_sequences(
    data: Any,
    *,
    allow_missing: bool = False,
    n_channels: int | None = None,
    names: Sequence[str] | None = None,
    any_layout: bool = False,
) -> Sequences:
    """Check one sequence or several, copying only what must be converted.

    A fitted model passes its `n_channels` and `names`: DataFrames' columns are then put in that
    order. Nested lists of numbers are one sequence; a 3-D array is several. `any_layout` is for a
    caller that gives the arrays to no kernel: they may then be strided and read-only.
    """
    several = _holds_several(data)
    items = list(data) if several else [data]
    if not items:
        raise ValueError("The list of sequences is empty.")
    known_names = None if names is None else list(names)
    arrays: list[np.ndarray] = []
    for index, item in enumerate(items):
        where = f"Sequence {index}" if several else "The sequence"
        item = _as_table(item)
        own_names = _channel_names(item, known_names)
        if own_names and not known_names and (arrays or n_channels) and _are_places(own_names):
            item, own_names = item.iloc[:, np.argsort(list(map(int, own_names)))], None
        if own_names and known_names and own_names != known_names:
            item = item.iloc[:, _column_order(own_names, known_names, where)]
            own_names = known_names
        known_names = known_names or own_names
        needs: Any = "A" if any_layout else "CWA"
        array = np.require(_as_matrix(item, own_names, where), np.float64, needs)
        _check_width(array, n_channels, arrays[0] if arrays else None, where)
        _check_finite(array, allow_missing, own_names, where)
        arrays.append(array)
    sequences = Sequences(arrays, several, known_names)
    if n_channels is None:
        _check_upright(sequences)
    return sequences


def varying_channels(frames: np.ndarray) -> np.ndarray:
    """Whether each channel varies by more than rounding error, its own or the widest channel's."""
    ranges = np.ptp(frames, axis=0)
    return ranges > 1e-14 * np.maximum(np.abs(frames[0]), ranges.max())


def centre_and_scale(frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each channel's mean and standard deviation. One that is constant to rounding has scale 1."""
    centre, deviation = frames.mean(axis=0), frames.std(axis=0)
    varies = varying_channels(frames)
    return np.where(varies, centre, frames[0]), np.where(varies, deviation, 1.0)


def _holds_several(data: Any) -> bool:
    if not isinstance(data, list | tuple):
        return isinstance(data, np.ndarray) and data.ndim == 3
    if not data:
        return True
    first = data[0]
    if isinstance(first, list | tuple):
        return bool(first) and np.ndim(first[0]) > 0
    return np.ndim(first) > 0


def _as_table(item: Any) -> Any:
    """A DataFrame of whatever names its channels: a Series, or a polars, Arrow or xarray table."""
    library = type(item).__module__.partition(".")[0]
    if library == "xarray" and len(item.dims) <= 2:
        item = item.to_pandas()
    elif library in ("polars", "pyarrow") and hasattr(item, "columns"):
        names = getattr(item, "column_names", item.columns)
        item = pd.DataFrame({name: item[name].to_numpy() for name in names})
    return item.to_frame() if isinstance(item, pd.Series) else item


def _are_places(names: list[str]) -> bool:
    """Whether the names are 0, 1, 2, ... in some order, as those of a bare array's columns are."""
    return set(names) == set(map(str, range(len(names))))


def _channel_names(item: Any, known: list[str] | None) -> list[str] | None:
    if not isinstance(item, pd.DataFrame):
        return None
    if list(item.columns) == list(range(item.shape[1])) and not (known and _are_places(known)):
        return None
    return ["_".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in item]


def _column_order(given: list[str], expected: list[str], where: str) -> list[int]:
    if sorted(given) == sorted(set(expected)) == sorted(expected):
        return [given.index(name) for name in expected]
    lacking = [name for name in expected if name not in given]
    extra = [name for name in given if name not in expected]
    faults = [f"it lacks {lacking}"] * bool(lacking) + [f"it also has {extra}"] * bool(extra)
    cause = " and ".join(faults) or "some names are repeated, so their order cannot be told"
    raise ValueError(f"{where} has other channels than expected: {cause}.")


def _place(frame: int, channel: int, names: list[str] | None) -> str:
    return f"frame {frame}, channel {repr(names[channel]) if names else channel}"


def _as_matrix(item: Any, names: list[str] | None, where: str) -> np.ndarray:
    if isinstance(item, str | PathLike):
        raise ValueError(f"{where} is text, not numbers. `read_sequence` reads a file.")
    if np.ma.isMaskedArray(item):
        item = np.ma.filled(item.astype(float), np.nan)
    try:
        array = np.asarray(item)
    except ValueError:
        raise ValueError(f"{where} has frames of different lengths.") from None
    if array.ndim not in (1, 2):
        given = f"has shape {array.shape}" if array.ndim else f"is a {type(item).__name__}"
        raise ValueError(f"{where} must be an array of (frames, channels), but {given}.")
    if array.size == 0:
        raise ValueError(f"{where} is empty: its shape is {array.shape}.")
    if array.ndim == 1:
        array = array[:, None]
    if array.dtype.kind in "mM":
        raise ValueError(f"{where} holds times ({array.dtype}), not measurements.")
    if array.dtype.kind not in _NUMERIC_KINDS:
        array = _as_numbers(np.asarray(item, dtype=object).reshape(array.shape), names, where)
    return array


def _as_numbers(cells: np.ndarray, names: list[str] | None, where: str) -> np.ndarray:
    cells = np.where(pd.isna(cells), np.nan, cells)
    strangers = {
        kind for kind in set(map(type, cells.flat)) if not issubclass(kind, Real | np.bool_)
    }
    if strangers:
        (frame, channel), cell = next(x for x in np.ndenumerate(cells) if type(x[1]) in strangers)
        what = "text" if isinstance(cell, str) else f"a {type(cell).__name__}"
        raise ValueError(
            f"{where} has {what}, {cell!r}, at {_place(frame, channel, names)}. "
            "Every channel must hold real numbers."
        )
    return cells


def _check_width(
    array: np.ndarray, fitted: int | None, first: np.ndarray | None, where: str
) -> None:
    frames, channels = array.shape
    if fitted is not None and channels != fitted:
        hint = f" {_TRANSPOSED}" if frames == fitted else ""
        raise ValueError(f"{where} has {channels} channels, but the model has {fitted}.{hint}")
    if first is not None and channels != first.shape[1]:
        hint = f" {_TRANSPOSED}" if frames in first.shape else ""
        raise ValueError(
            f"{where} has {channels} channels, but sequence 0 has {first.shape[1]}.{hint}"
        )


def _check_finite(
    array: np.ndarray, allow_missing: bool, names: list[str] | None, where: str
) -> None:
    faulty = np.isinf(array) if allow_missing else ~np.isfinite(array)
    if faulty.any():
        frame, channel = divmod(int(faulty.argmax()), array.shape[1])
        place = _place(frame, channel, names)
        if np.isinf(array[frame, channel]):
            raise ValueError(f"{where} has an infinite value at {place}.")
        raise ValueError(f"{where} has a missing value (NaN) at {place}; none is allowed here.")


def _check_upright(sequences: Sequences) -> None:
    lengths, channels = sequences.lengths, sequences.n_channels
    if sequences.names and all(any(map(str.isalpha, name)) for name in sequences.names):
        return  # a transposed table's columns are named by times or numbers
    if channels > max(_FEW_CHANNELS, min(lengths.sum(), 10 * lengths.max())):
        raise ValueError(
            f"The data has {channels} channels, but only {lengths.max()} frames in its longest "
            f"sequence. {_TRANSPOSED}"
        )
