"""Parquet, through pyarrow if it is installed."""

from statecut.datasets.sequence_files.formats.frames import table_of_frame
from statecut.datasets.sequence_files.source import Source, check_size, damage_named
from statecut.datasets.sequence_files.table import Request, Table, check_width


def claims(source: Source) -> bool:
    return source.head.startswith(b"PAR1") and 0 in source.head


def read(source: Source, request: Request) -> Table:
    try:
        import pyarrow
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise ValueError("it is Parquet, which needs pyarrow: pip install pyarrow") from None
    if int(pyarrow.__version__.partition(".")[0]) < 15:  # up to 14.0.0, a file could run code
        raise ValueError("it is Parquet, which needs a newer pyarrow: pip install -U pyarrow")

    with damage_named("a Parquet file"), source.open() as stream:
        about = ParquetFile(stream).metadata
        groups = [about.row_group(k) for k in range(about.num_row_groups)]
        cells = sum(g.column(k).num_values for g in groups for k in range(g.num_columns))
        check_size(max(8 * cells, sum(group.total_byte_size for group in groups)))
        # Text stays as codes, since one long text repeated in every row is small in the file.
        texts = [own.path for own in about.schema if own.physical_type == "BYTE_ARRAY"]
        frame = ParquetFile(stream, read_dictionary=texts).read().to_pandas()
    check_width(frame.shape[1])
    if frame.index.nlevels > 1:
        frame = frame.reset_index()
    columns = {}
    for name, column in frame.items():
        if column.dtype == "category":
            column = column.astype(object)
        elif column.dtype == object and column.map(lambda cell: hasattr(cell, "__len__")).any():
            raise ValueError(f"its column {name!r} holds lists. Give each channel a column.")
        columns[name] = column.array
    return table_of_frame(columns, frame.index)
