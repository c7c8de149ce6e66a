"""NumPy's .npy and .npz. Arrays of objects are pickles, and are never loaded."""

import numpy as np

from statecut.datasets.sequence_files.formats.arrays import Unusable, table_of_arrays
from statecut.datasets.sequence_files.source import RefusalError, Source, damage_named
from statecut.datasets.sequence_files.table import Request, Table

_PICKLED = "holds Python objects, which could run code as they load: save plain arrays"


def claims(source: Source) -> bool:
    return source.head.startswith(b"\x93NUMPY") or source.is_npz()


def read(source: Source, request: Request) -> Table:
    if source.head.startswith(b"\x93NUMPY") and b"'|O'" in source.head.partition(b"\n")[0]:
        raise RefusalError(f"it is not a NumPy file of numbers. It {_PICKLED}.")
    with damage_named("a NumPy file of numbers"), source.open() as file:
        loaded = np.load(file, allow_pickle=False)
        is_one = isinstance(loaded, np.ndarray)
        variables = {"": loaded} if is_one else {name: _member(loaded, name) for name in loaded}
    return table_of_arrays(variables, request)


def _member(archive: np.lib.npyio.NpzFile, name: str) -> np.ndarray | Unusable:
    try:
        return archive[name]
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        return Unusable(_PICKLED, may_be_the_data=True)
