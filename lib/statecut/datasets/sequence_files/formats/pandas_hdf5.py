"""A DataFrame that pandas saved as HDF5, as DeepLabCut does, in the table or the fixed format.

The table format keeps its column names as pickles. Only plain values are taken from those.
"""

import io
import pickle
import pickletools
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from statecut.datasets.sequence_files.formats import hdf5
from statecut.datasets.sequence_files.formats.frames import table_of_frame
from statecut.datasets.sequence_files.table import Request, Table, check_width, choose_part


class _PlainValues(pickle.Unpickler):
    """A pickle can call only what it gets from `find_class`."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise ValueError(
            f"its column names are pickled as {module}.{name}, which is not loaded, since that "
            "could run code. If you trust the file, load it with pandas and save CSV."
        )


def read(file: Any, request: Request) -> Table | None:
    groups: dict[str, Any] = {}
    file.visititems(lambda name, item: groups.update({name: item}))
    kinds = {name: hdf5.text(item.attrs.get("pandas_type")) for name, item in groups.items()}
    frames = [name for name, kind in kinds.items() if kind in ("frame", "frame_table")]
    if not frames:
        return None
    name = choose_part(
        dict.fromkeys(frames, ""), request.part and request.part.lstrip("/"), "tables"
    )
    read_format = _fixed_format if kinds[name] == "frame" else _table_format
    return table_of_frame(*read_format(groups[name]))


def _table_format(group: Any) -> tuple[dict[Any, np.ndarray], pd.Index]:
    attributes, rows = group["table"].attrs, group["table"][()]
    columns: dict[str, Any] = {}
    for field in rows.dtype.names[1:]:
        block = _typed(rows[field], attributes.get(f"{field}_dtype")).reshape(len(rows), -1)
        names = _labels(_unpickled(attributes[f"{field}_kind"]))
        columns |= dict(zip(names, np.ascontiguousarray(block.T), strict=True))
    order = _labels(_unpickled(group.attrs["non_index_axes"])[0][1])
    index = _typed(rows[rows.dtype.names[0]], attributes.get("index_kind"))
    try:
        title = _unpickled(group.attrs["info"])["index"].get("index_name")
    except (ValueError, KeyError):  # it may also hold a frequency or a time zone, as an object
        title = None
    return {name: columns[name] for name in order}, pd.Index(index, name=title)


def _fixed_format(group: Any) -> tuple[dict[Any, np.ndarray], pd.Index | None]:
    columns: dict[str, Any] = {}
    for k in range(int(group.attrs["nblocks"])):
        names, block = _axis(group, f"block{k}_items"), group[f"block{k}_values"]
        if block.dtype.kind != "O":  # which is text, in a pickled array
            values = _typed(block[()], block.attrs.get("value_type"))
            columns |= dict(zip(names, values.T, strict=True))
    index = None
    if "axis1" in group and group["axis1"].dtype.kind != "O":
        rows = group["axis1"]
        title = hdf5.text(rows.attrs.get("name", "N."))  # a pickled None
        index = pd.Index(
            _typed(rows[()], rows.attrs.get("kind")), name=None if title in ("N.", "") else title
        )
    return {name: columns[name] for name in _axis(group, "axis0") if name in columns}, index


def _axis(group: Any, key: str) -> list[Any]:
    if key in group:
        return _labels(hdf5.values(group[key]).tolist())
    levels = (
        hdf5.values(group[f"{key}_level{k}"])[group[f"{key}_label{k}"][()]].tolist()
        for k in range(int(group.attrs[f"{key}_nlevels"]))
    )
    return _labels(list(zip(*levels, strict=True)))


def _typed(values: np.ndarray, kind: Any) -> np.ndarray:
    """Dates and durations are stored as integers, and text as bytes."""
    name = hdf5.text(kind).partition(",")[0].rstrip("]")
    if name.startswith(("datetime64", "timedelta64")):
        return values.astype(f"{name}]" if "[" in name else f"{name}[ns]")
    if name == "bool":
        return values.astype(bool)
    return np.char.decode(values, "utf-8", "replace") if values.dtype.kind == "S" else values


def _unpickled(attribute: Any) -> Any:
    data = bytes(attribute)
    try:
        for code, argument, _ in pickletools.genops(data):
            if code.name.endswith("PUT") and int(argument or 0) > len(data):
                raise pickle.UnpicklingError("a place far past its end")  # which would be allocated
        return _PlainValues(io.BytesIO(data), encoding="utf-8").load()
    except (pickle.UnpicklingError, EOFError) as error:
        raise ValueError(f"it is damaged: its column names cannot be read ({error}).") from None


def _labels(labels: list[Any]) -> list[Any]:
    check_width(len(labels))
    parts = (part for label in labels for part in (label if isinstance(label, tuple) else [label]))
    if not all(isinstance(part, str | int | float) for part in parts):
        raise ValueError("its column names are neither text nor numbers. Save it as CSV.")
    return labels
