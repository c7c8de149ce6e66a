"""Choosing a file's reader by its content. Each imports its library only when it is called."""

from collections.abc import Callable

from statecut.datasets.sequence_files.formats import (
    anipose,
    bvh,
    c3d,
    deeplabcut,
    edf,
    hdf5,
    matlab,
    motive,
    numpy_arrays,
    openface,
    pandas_hdf5,
    parquet,
    qualisys,
    sleap,
    spreadsheet,
    trackmate,
    trc,
    vicon,
    wav,
)
from statecut.datasets.sequence_files.formats.arrays import table_of_arrays
from statecut.datasets.sequence_files.formats.unread import NWB, refuse_unread
from statecut.datasets.sequence_files.layout import guess_table
from statecut.datasets.sequence_files.lines import lines_of
from statecut.datasets.sequence_files.source import Source
from statecut.datasets.sequence_files.table import Request, Table
from statecut.datasets.sequence_files.text import Text

_BINARY_SUFFIXES = (
    *(".xlsx", ".xlsm", ".xls", ".ods", ".npy", ".npz", ".mat", ".h5", ".hdf5", ".slp"),
    *(".c3d", ".edf", ".bdf", ".wav", ".parquet"),
)
# A name only says which files of a folder to open.
SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".dat", ".tab", ".trc", ".bvh", ".mot", ".sto"),
    *_BINARY_SUFFIXES,
)
PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zip")

# Each gives None for a text that is not its own.
_TEXT_READERS: tuple[Callable[[Text], Table | None], ...] = (
    deeplabcut.read_text,
    trc.read,
    vicon.read,
    motive.read,
    qualisys.read,
    trackmate.read,
)
# These formats are plain tables, whose columns have known meanings.
_DESCRIBERS = (anipose.describe, openface.describe, sleap.describe)


def read_table(source: Source, request: Request) -> Table:
    table = _read(source, request)
    for describe in _DESCRIBERS:
        describe(table)
    return table


def _read(source: Source, request: Request) -> Table:
    refuse_unread(source.head)
    if matlab.claims(source):
        return matlab.read(source, request)
    if numpy_arrays.claims(source):
        return numpy_arrays.read(source, request)
    if hdf5.claims(source):
        return _read_hdf5(source, request)
    if request.transposed:
        raise ValueError("only an array can be `transposed`. In this format, a row is one frame.")
    for module in (parquet, wav, edf, c3d, bvh):
        if module.claims(source):
            return module.read(source, request)
    if source.is_workbook():
        sheet, notes = spreadsheet.read_sheet(source, request.part)
        table = _read_text(Text(sheet, Request(label=request.label, decimal=request.decimal), ","))
        table.notes[:0] = notes
        return table
    try:
        return _read_text(Text(lines_of(source.read(), request.encoding), request))
    except ValueError as error:
        if (suffix := source.path.suffix.lower()) in _BINARY_SUFFIXES:
            raise ValueError(
                f"it is damaged, or is not a {suffix} file. As text, {error}"
            ) from None
        raise


def _read_text(text: Text) -> Table:
    return next(filter(None, (read(text) for read in _TEXT_READERS)), None) or guess_table(text)


def _read_hdf5(source: Source, request: Request) -> Table:
    with hdf5.opened(source) as file:
        if "nwb_version" in file.attrs or "nwb_version" in file:
            raise ValueError(NWB)
        table = sleap.read(file, request) or pandas_hdf5.read(file, request)
        return table or table_of_arrays(hdf5.variables(file), request)
