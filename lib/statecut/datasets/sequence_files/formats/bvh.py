"""Biovision hierarchies: each joint's channels as the file has them, with angles in degrees."""

import re

from statecut.datasets.sequence_files.lines import lines_of
from statecut.datasets.sequence_files.numbers import to_number
from statecut.datasets.sequence_files.source import Source
from statecut.datasets.sequence_files.table import Request, Table, check_width, sampled_table
from statecut.datasets.sequence_files.text import Text

_MOTION = re.compile(rb"MOTION\s+Frames\s*:\s*(\d+)\s+Frame\s+Time\s*:\s*(\S+)", re.IGNORECASE)
_JOINT = re.compile(
    r"\b(?:ROOT|JOINT)[ \t]+([^\n{]{1,200})\s*\{[^{}]{0,500}?CHANNELS\s+\d+((?:\s+[XYZ]\w+)*)", re.I
)


def claims(source: Source) -> bool:
    return bool(re.match(rb"(\xef\xbb\xbf)?\s*HIERARCHY\s+ROOT\b", source.head, re.IGNORECASE))


def read(source: Source, request: Request) -> Table:
    lines = lines_of(source.read(), request.encoding)
    motion = _MOTION.search(lines.data)
    period = motion and to_number(motion[2].decode())
    if not motion or not period:
        raise ValueError("it is a BVH file with no MOTION, or no Frame Time.")
    joints = _JOINT.findall(lines.data[: motion.start()].decode())
    names = [f"{joint.strip()}_{channel}" for joint, own in joints for channel in own.split()]
    check_width(len(names))
    rows = Text(lines[lines.starts > motion.end()], request, " ").table(0, names)
    table = sampled_table({name: own.to_numpy() for name, own in rows.cells.items()}, 1 / period)
    table.cells.index, table.decimal, table.zero_is_lost = rows.cells.index, rows.decimal, True
    table.units |= {name: "deg" for name in rows.cells if name.lower().endswith("rotation")}
    if len(rows.cells) != int(motion[1]):
        table.notes.append(f"It states {int(motion[1]):,} frames, but has {len(rows.cells):,}.")
    return table
