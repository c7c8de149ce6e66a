"""DeepLabCut's tables, whose columns have the levels scorer, (individuals,) bodyparts and coords.

Lightning Pose and others write the same. `pandas_hdf5` opens the HDF5 form.
"""

import re
from collections.abc import Sequence

from statecut.datasets.sequence_files.layout import filled_rightwards
from statecut.datasets.sequence_files.table import Table
from statecut.datasets.sequence_files.text import Row, Text

_COORDS = {"x", "y", "z", "likelihood"}
_CAPTIONS = {"individuals", "bodyparts"}
_DIAGNOSTIC = re.compile("var|zscore|nll|_ens_|error")  # what ensemble smoothers add


def is_pose(coords: Sequence[str]) -> bool:
    return sum(coord.lower() in ("x", "y") for coord in coords) >= 2


def describe(table: Table, levels: dict[str, tuple[str, ...]]) -> None:
    """`levels` has each column's (individual,) body part and coordinate."""
    points: dict[tuple[str, ...], dict[str, str]] = {}
    for name, (*point, coord) in levels.items():
        if coord.lower() == "likelihood":
            table.roles[name] = "confidence"
        elif coord.lower() in _COORDS:
            points.setdefault(tuple(point), {})[coord.lower()] = name
        elif _DIAGNOSTIC.search(coord):
            table.roles[name] = "quality figure"
    for key, axes in points.items():
        if key and len(axes) > 1:
            table.add_point("_".join(key[:-1]), key[-1], [axes[axis] for axis in sorted(axes)])


def read_text(text: Text) -> Table | None:
    last = next((k for k, row in enumerate(text.rows[:40]) if k and _is_coords(row)), None)
    if last is None:
        return None
    coords = text.rows[last]
    counter = [cell.lower() for cell in coords].index("coords")
    above: list[Row] = []
    for row in reversed(text.rows[max(last - 2, 0) : last]):
        row = (row + [""] * len(coords))[: len(coords)]
        caption = row[counter].lower()
        if caption == "scorer" or caption not in _CAPTIONS and not all(row):
            break
        above.insert(0, row)
    filled = [filled_rightwards(row) for row in above]
    levels = [
        tuple(filter(None, [*(row[k] for row in (filled if c.lower() in _COORDS else above)), c]))
        for k, c in enumerate(coords)
    ]
    names = ["frame" if k == counter else "_".join(own) for k, own in enumerate(levels)]
    numeric = [k for k, coord in enumerate(coords) if coord.lower() in _COORDS or k == counter]
    table = text.table(last + 1, names, numeric)
    describe(table, {name: own for name, own in zip(table.cells, levels, strict=True) if own})
    return table


def _is_coords(row: Row) -> bool:
    return "coords" in map(str.lower, row) and is_pose(row)
