"""MATLAB files: up to version 7 through SciPy, and version 7.3, which is HDF5, through h5py.

Both become plain values: a dict for a struct, a tuple for a struct array, a list for a cell array.
"""

import struct
import warnings
import zlib
from typing import Any

import numpy as np

from statecut.datasets.sequence_files.formats import hdf5
from statecut.datasets.sequence_files.formats.arrays import Unusable, table_of_arrays
from statecut.datasets.sequence_files.source import Source, check_size, damage_named
from statecut.datasets.sequence_files.table import Request, Table

_COMPRESSED = 15  # the type of such an element
_DEEPEST = 12  # of cells and structs within one another
_MOST_MEMBERS = 100_000
_PLAIN_CLASSES = ("double", "single", "int", "uint", "logical", "char", "cell", "struct", "canon")
_SPARSE = Unusable("is a sparse matrix: save full() of it")


def claims(source: Source) -> bool:
    """Version 4 has no signature, and starts with a small integer."""
    is_version_4 = source.path.suffix.lower() == ".mat" and 0 in source.head[:4]
    return source.head[124:128] in (b"\0\1IM", b"\1\0MI", b"\0\2IM") or is_version_4


def read(source: Source, request: Request) -> Table:
    if hdf5.claims(source):
        with hdf5.opened(source) as file:
            names, seen = (name for name in file if not name.startswith("#")), set[Any]()
            variables = {name: _from_hdf5(file[name], seen, 0) for name in names}
    else:
        variables = _from_version_7(source)
    return table_of_arrays(variables, request)


def _object(kind: str) -> Unusable:
    way = {"table": "table2array", "timetable": "table2array"}.get(kind, "double")
    return Unusable(
        f"is a MATLAB {kind} object, which only MATLAB can open. Save a matrix there, as in "
        f"x = {way}(...); save('x.mat', 'x'), or write CSV with writetable or writematrix",
        may_be_the_data=kind not in ("string", "datetime", "function_handle"),
    )


def _from_version_7(source: Source) -> dict[str, Any]:
    from scipy.io import loadmat

    # SciPy calls every object "None", and warns of the duplicates.
    with (
        damage_named("a MATLAB file"),
        source.open() as file,
        warnings.catch_warnings(action="ignore"),
    ):
        _check_unpacked_size(source)
        variables = {}
        for name, value in loadmat(file).items():
            if type(value).__name__ == "MatlabOpaque" and "s0" in value.dtype.names:
                name = hdf5.text(value["s0"].item()) or name
            if not name.startswith("__"):
                variables[name] = _from_scipy(value)
        return variables


def _check_unpacked_size(source: Source) -> None:
    if source.head[126:128] not in (b"IM", b"MI"):
        return
    data, place, size = memoryview(source.read()), 128, 0
    while place + 8 <= len(data):
        kind, length = struct.unpack_from("<II" if data[126] == ord("I") else ">II", data, place)
        element, place = data[place + 8 : place + 8 + length], place + 8 + length
        unpacker = zlib.decompressobj()
        for first in range(0, len(element) if kind == _COMPRESSED else 0, 2**16):
            size += len(unpacker.decompress(element[first : first + 2**16]))
            check_size(size)


def _from_scipy(value: Any) -> Any:
    kind = type(value).__name__
    if kind == "MatlabOpaque":
        field = "s2" if "s2" in value.dtype.names else "_Class"
        return _object(hdf5.text(value[field].item()))
    if kind in ("MatlabObject", "MatlabFunction"):
        return _object(getattr(value, "classname", "function_handle"))
    if not isinstance(value, np.ndarray):
        return _SPARSE if hasattr(value, "toarray") else None
    if value.dtype.names:
        members = [{n: _from_scipy(own[n]) for n in value.dtype.names} for own in value.T.flat]
        return members[0] if len(members) == 1 else tuple(members)
    if value.dtype.kind == "O":
        return [_from_scipy(member) for member in value.T.flat]
    return value.item() if value.dtype.kind == "U" and value.size == 1 else value.squeeze()


def _from_hdf5(item: Any, seen: set[Any], depth: int) -> Any:
    """MATLAB stores an array's axes in reverse. `seen` ends a loop of references."""
    import h5py

    kind = hdf5.text(item.attrs.get("MATLAB_class", "double"))
    if not kind.startswith(_PLAIN_CLASSES):
        return _object(kind)
    if "MATLAB_sparse" in item.attrs:
        return _SPARSE
    if item.attrs.get("MATLAB_empty") or item.id in seen or depth > _DEEPEST:
        return None
    seen.add(item.id)
    if isinstance(item, h5py.Group):
        fields = {name: _from_hdf5(own, seen, depth + 1) for name, own in item.items()}
        # In a struct array, each field is a list of references with no class of its own.
        are_lists = fields and all(isinstance(own, list) for own in fields.values())
        if are_lists and not any("MATLAB_class" in own.attrs for own in item.values()):
            members = zip(*fields.values(), strict=False)
            return tuple(dict(zip(fields, own, strict=True)) for own in members)
        return fields
    if h5py.check_ref_dtype(item.dtype):
        if item.size > _MOST_MEMBERS:
            return Unusable(f"has over {_MOST_MEMBERS:,} cells: save cell2mat() of it", True)
        return [_from_hdf5(item.file[own], seen, depth + 1) for own in item[()].flat]
    array = item[()].T
    if kind == "char":
        texts = [row.astype("<u2").tobytes().decode("utf-16-le", "replace") for row in array]
        return texts[0] if len(texts) == 1 else np.array(texts)
    return np.zeros(1, complex) if array.dtype.names else array.squeeze()
