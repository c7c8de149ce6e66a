"""The TRC marker files of OpenSim and Motion Analysis. A row may stop at its last marker."""

from statecut.datasets.sequence_files.numbers import cell_kind, to_number
from statecut.datasets.sequence_files.table import Table, distinct
from statecut.datasets.sequence_files.text import Text


def read(text: Text) -> Table | None:
    keys, top = text.find("datarate", "camerarate"), text.find("frame#", "time")
    if keys is None or top is None or top < keys + 2:
        return None
    about = dict(zip(map(str.lower, text.rows[keys]), text.rows[keys + 1], strict=False))
    markers = distinct(filter(None, text.rows[top][2:]))
    # Unnamed markers have their axes all the same: X7, Y7, Z7.
    below = range(top + 1, len(text.rows))
    first = next((k for k in below if "number" in map(cell_kind, text.rows[k])), len(text.rows))
    count = sum(map(bool, text.rows[top + 1])) // 3 if first > top + 1 else 0
    if count > len(markers):
        markers = distinct((text.rows[top][2::3] + [""] * count)[:count])
    axes = {marker: [f"{marker}_{axis}" for axis in "XYZ"] for marker in markers}
    names = ["Frame#", "Time", *(name for own in axes.values() for name in own)]
    table = text.table(first, names, short_rows=True)
    for marker, columns in axes.items():
        table.add_marker(marker, columns, about.get("units", ""))
    table.units["Time"], table.zero_is_lost = "s", True
    table.frame_rate = to_number(about["datarate"])
    return table
