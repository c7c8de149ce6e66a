"""TrackMate's table of spots. From version 7, rows of titles and of units follow its keys."""

from statecut.datasets.sequence_files.numbers import cell_kind, to_numbers
from statecut.datasets.sequence_files.table import Table
from statecut.datasets.sequence_files.text import Text

_KEYS = {"TRACK_ID", "POSITION_X", "POSITION_Y", "FRAME"}


def read(text: Text) -> Table | None:
    keys = [[cell.upper().replace(" ", "_") for cell in row] for row in text.rows[:10]]
    top = next((k for k, row in enumerate(keys) if _KEYS.issubset(row)), None)
    # A table of the user's own may have such names too, but not the spots' IDs.
    if top is None or "ID" not in keys[top]:
        return None
    names, first = keys[top], top + 1
    x = names.index("POSITION_X")
    while first < len(text.rows) and cell_kind("".join(text.rows[first][x : x + 1])) != "number":
        first += 1
    table = text.table(first, names, [x])
    units = dict(zip(names, text.rows[first - 1], strict=False))
    table.units = {name: unit[1:-1] for name, unit in units.items() if unit.startswith("(")}
    table.roles = dict.fromkeys(table.cells, "description")
    table.roles |= {"TRACK_ID": "label", "FRAME": "frame number", "QUALITY": "quality figure"}
    axes = ["POSITION_X", "POSITION_Y"]
    if "POSITION_Z" in names and table.cells["POSITION_Z"].nunique() > 1:
        axes.append("POSITION_Z")
    # Without a calibration, T only repeats the frame number.
    if "POSITION_T" in names and not _repeats_frames(table):
        table.roles["POSITION_T"] = "time"
    table.add_point("", "centre", axes)
    table.individual = "TRACK_ID"
    if table.cells["TRACK_ID"].isna().all():
        raise ValueError("its spots belong to no tracks. Run TrackMate's tracking first.")
    return table


def _repeats_frames(table: Table) -> bool:
    times, frames = (to_numbers(table.cells[n], table.decimal) for n in ("POSITION_T", "FRAME"))
    return times is None or frames is None or bool((times == frames).all())
