"""A saved DataFrame as a table: its index is a column, and the levels of its names are joined."""

from typing import Any

import numpy as np
import pandas as pd

from statecut.datasets.sequence_files.formats import deeplabcut
from statecut.datasets.sequence_files.table import Table, distinct, table_of


def table_of_frame(columns: dict[Any, Any], index: pd.Index | None) -> Table:
    levels = [tuple(map(str, key if isinstance(key, tuple) else [key])) for key in columns]
    is_pose = all(len(own) > 1 for own in levels) and deeplabcut.is_pose([k[-1] for k in levels])
    if is_pose:
        levels = [own[1:] if len(own) > 2 else own for own in levels]  # without the scorer
    names = ["_".join(filter(None, own)) for own in levels]
    named = names != [str(k) for k in range(len(names))]
    values = list(columns.values())
    if index is not None and (index.name is not None or index.dtype.kind in "iufMm"):
        is_plain = index.name is None and np.array_equal(index, np.arange(len(index)))
        if not is_plain:
            names.append(str(index.name or ("frame" if index.dtype.kind in "iu" else "time")))
            values.append(index.array)
    table = table_of(dict(zip(distinct(names), values, strict=True)), named)
    for name, dtype in table.cells.dtypes.items():
        if dtype.kind in "Mm":
            table.roles[name] = "time"
    if is_pose:
        deeplabcut.describe(table, dict(zip(table.cells, levels, strict=False)))
    return table
