"""Vicon's CSV export: sections such as Devices and Trajectories, each with its own rate.

A section is a title, a rate, the names of its objects, their components, units, and the rows.
"""

import re

import numpy as np

from statecut.datasets.sequence_files.layout import filled_rightwards
from statecut.datasets.sequence_files.numbers import cell_kind, to_number, to_numbers
from statecut.datasets.sequence_files.table import Table, choose_part, moved_columns
from statecut.datasets.sequence_files.text import Text, split

_HEADER = re.compile(rb'\n"?Frame"? *[,;\t] *"?Sub\W{0,2}Frame', re.IGNORECASE)


def read(text: Text) -> Table | None:
    top = text.find("frame", "subframe")
    if top is None or top < 3 or to_number(text.rows[top - 2][0]) is None:
        return None
    lines = text.lines
    heads = lines.starts.searchsorted([found.start() + 1 for found in _HEADER.finditer(lines.data)])
    sections: dict[str, slice] = {}
    for head, stop in zip(heads, [*(heads[1:] - 3), len(lines)], strict=True):
        title = split(lines.line(head - 3), text.separator)[0]
        sections[f"{title} {len(sections) + 1}" if title in sections else title] = slice(
            head - 3, stop
        )
    if not sections:
        return None
    title = choose_part(dict.fromkeys(sections, ""), text.request.part, "sections")
    table = _read_section(Text(lines[sections[title]], text.request, text.separator))
    table.notes += [f"The section {title!r} is read."] * (len(sections) > 1)
    return table


def _read_section(text: Text) -> Table:
    (title, *_), (rate, *_), objects, components = text.rows[:4]
    while not components[-1]:
        components = components[:-1]
    objects = filled_rightwards((objects + [""] * len(components))[: len(components)])
    names = ["_".join(filter(None, pair)) for pair in zip(objects, components, strict=True)]
    has_units = len(text.rows) > 4 and cell_kind(text.rows[4][0]) != "number"
    table = text.table(4 + has_units, ["Frame", "Sub Frame", *names[2:]], short_rows=True)
    names = list(table.cells)
    table.units = dict(zip(names, text.rows[4] if has_units else (), strict=False))
    table.roles = dict.fromkeys(names[2:], "signal")
    table.roles["Sub Frame"] = "description"
    table.frame_rate, table.zero_is_lost = to_number(rate), True
    markers: dict[str, dict[str, str]] = {}
    for name, marker, component in zip(names, objects, components, strict=True):
        if title.lower() == "trajectories" and component in ("X", "Y", "Z"):
            if component == "X" and "X" in markers.get(marker, ()):  # two markers of one name
                del markers[marker]
            if not marker or component in markers.setdefault(marker, {}):
                raise moved_columns(text.numbers[3], "a marker's name stands over its X")
            markers[marker][component] = name
        elif component == "Count":  # of the trajectories in each frame
            table.roles[name] = "quality figure"
    for marker, axes in markers.items():
        if len(axes) == 3:
            table.add_marker(marker, [axes[axis] for axis in "XYZ"])

    frames, subframes = (to_numbers(table.cells[name], table.decimal) for name in names[:2])
    if frames is not None and subframes is not None and (subframes > 0).any() and table.frame_rate:
        samples = (frames - 1) * (np.nanmax(subframes) + 1) + subframes
        table.cells = table.cells.assign(time=samples / table.frame_rate)
        table.roles["Frame"], table.units["time"] = "description", "s"
    return table
