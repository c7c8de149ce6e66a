"""Qualisys's TSV export of markers, rigid bodies or analog channels.

Lines of KEY and values come first. The columns of frame and time, and the row of names, are each
an option of the export.
"""

import re

import numpy as np

from statecut.datasets.sequence_files.numbers import cell_kind, to_number
from statecut.datasets.sequence_files.table import Table, distinct, moved_columns
from statecut.datasets.sequence_files.text import Row, Text

_OF_A_BODY = ("X", "Y", "Z", "Roll", "Pitch", "Yaw", "Residual", *(f"Rot[{k}]" for k in range(9)))
_SUBJECTS = {"MARKER_NAMES": ("X", "Y", "Z"), "BODY_NAMES": _OF_A_BODY, "CHANNEL_NAMES": ("",)}


def read(text: Text) -> Table | None:
    about = {row[0]: list(filter(None, row[1:])) for row in text.rows if row[0].isupper()}
    key = next((key for key in _SUBJECTS if key in about), None)
    if key is None or "FREQUENCY" not in about:
        return None
    start = next(k for k, row in enumerate(text.rows) if row[0] == key)
    first = start
    while first < len(text.rows) and _is_key(text.rows[first][0]):
        first += 1
    if first == len(text.rows):
        raise ValueError("it has a header, but no rows of numbers.")
    subjects = distinct(about[key])
    channels = ["_".join(filter(None, (own, part))) for own in subjects for part in _SUBJECTS[key]]
    names = _names(text.rows[first:], channels, text.numbers[first])
    if first - 1 > start and not _in_order(text.rows[first - 1], ["Frame", "Time", *channels]):
        raise moved_columns(text.numbers[first - 1], f"Qualisys writes them in the order of {key}")
    table = text.table(first, names, [0])

    rate = table.frame_rate = to_number("".join(about["FREQUENCY"][:1]))  # EXT: no steady rate
    for name in channels:
        is_angle = name.endswith(("_Roll", "_Pitch", "_Yaw"))
        table.roles[name] = "description" if re.search(r"_Rot\[\d]$", name) else "signal"
        table.roles |= {name: "quality figure"} if name.endswith("_Residual") else {}
        table.units |= {name: "deg"} if is_angle else {}
    for subject in subjects if key != "CHANNEL_NAMES" else ():
        marker = subject if key == "MARKER_NAMES" else f"{subject}:centre"
        table.add_marker(marker, [f"{subject}_{axis}" for axis in "XYZ"], "mm")
    if key == "BODY_NAMES":
        for subject in subjects:  # a lost body's angles are zeros too
            own = [f"{subject}_{part}" for part in _OF_A_BODY[:6]]
            table.cells[own] = table.cells[own].mask(table.cells[own].eq(0).all(axis=1), axis=0)
    if rate and "Time" not in table.cells:
        rows = ~table.cells.index.isin(table.bare_lines)
        table.cells = table.cells.assign(Time=(np.cumsum(rows) - 1) / rate)
    table.units["Time"], table.zero_is_lost = "s", True
    return table


def _is_key(cell: str) -> bool:
    return cell_kind(cell) == "text" and any(map(str.isalpha, cell))


def _in_order(header: Row, names: list[str]) -> bool:
    """Whether the names that a row has come in this order. It writes hip_X as hip X."""
    places = {name.replace("_", " "): place for place, name in enumerate(names)}
    found = [places[cell] for cell in (own.replace("_", " ") for own in header) if cell in places]
    return found == sorted(found)


def _names(rows: list[Row], channels: list[str], line: int) -> list[str]:
    """Empty columns part the bodies, and a column of text may give each marker's type."""
    width = max(map(len, rows))
    kinds = [{cell_kind(row[k]) for row in rows if k < len(row) and row[k]} for k in range(width)]
    for places in ([k for k in range(width) if kinds[k] - {"text"}], list(range(width))):
        clocks = {0: [], 2: ["Frame", "Time"]}.get(len(places) - len(channels))
        if clocks is not None:
            names = dict(zip(places, clocks + channels, strict=True))
            return [names.get(k, "") for k in range(width)]
    raise ValueError(
        f"its header names {len(channels)} channels, but line {line} has {width} fields."
    )
