"""The TRC marker files of OpenSim and Motion Analysis. A row may stop at its last marker."""

import re

from statecut.datasets.sequence_files.numbers import cell_kind, to_number
from statecut.datasets.sequence_files.table import Table, distinct, moved_columns
from statecut.datasets.sequence_files.text import Text

_ORDER = "a TRC file has Frame#, Time, and then each marker's X, Y and Z"


def read(text: Text) -> Table | None:
    keys = text.holding("datarate")
    top = None if keys is None else text.holding("frame#", keys + 2)
    if keys is None or top is None:
        return None
    if top != text.find("frame#", "time"):
        raise moved_columns(text.numbers[top], _ORDER)
    about = dict(zip(map(str.lower, text.rows[keys]), text.rows[keys + 1], strict=False))
    markers = distinct(filter(None, text.rows[top][2:]))
    # Unnamed markers have their axes all the same: X7, Y7, Z7.
    below = range(top + 1, len(text.rows))
    first = next((k for k in below if "number" in map(cell_kind, text.rows[k])), len(text.rows))
    captions = list(filter(None, text.rows[top + 1])) if first > top + 1 else []
    if not _in_order(captions):
        raise moved_columns(text.numbers[top + 1], _ORDER)
    if (count := len(captions) // 3) > len(markers):
        markers = distinct((text.rows[top][2::3] + [""] * count)[:count])
    axes = {marker: [f"{marker}_{axis}" for axis in "XYZ"] for marker in markers}
    names = ["Frame#", "Time", *(name for own in axes.values() for name in own)]
    table = text.table(first, names, short_rows=True)
    for marker, columns in axes.items():
        table.add_marker(marker, columns, about.get("units", ""))
    table.units["Time"], table.zero_is_lost = "s", True
    table.frame_rate = to_number(about["datarate"])
    return table


def _in_order(captions: list[str]) -> bool:
    """Whether the axes come in threes, as X2, Y2, Z2 do."""
    axes = [own.upper() for own in captions if re.fullmatch(r"[XYZxyz]\d*", own)]
    return axes == [axis + first[1:] for first in axes[::3] for axis in "XYZ"]
