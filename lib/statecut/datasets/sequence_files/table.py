"""What every format's reader is asked, and what it gives back."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from statecut.datasets.sequence_files.roles import Role

MOST_COLUMNS = 20_000
LONE_BODY = "body"  # the name of a body that the file does not name

Bodies = dict[str, dict[str, list[str]]]  # body, point, the columns of its coordinates


@dataclass(frozen=True)
class Request:
    """The options of `read_recording` that bear on opening a file."""

    columns: list[str] | None = None
    label: str | None = None
    part: str | None = None
    transposed: bool = False
    decimal: str | None = None
    encoding: str | None = None


@dataclass
class Table:
    """A file's columns, and what its format says of them."""

    cells: (
        pd.DataFrame
    )  # the index holds each row's place in the file, and is named "line" or "row"
    named: bool = True  # whether the file names its columns; if not, they are called "0", "1", ...
    decimal: str | None = None  # the decimal mark, where the file shows it
    notes: list[str] = field(default_factory=list)
    bare_lines: list[int] = field(default_factory=list)  # those of nothing but separators
    bare_are_frames: bool = False  # the likelier reading of them, if there are no times
    roles: dict[str, Role] = field(default_factory=dict)  # those that need no guessing
    frame_rate: float | None = None
    bodies: Bodies = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    zero_is_lost: bool = False  # whether the format writes a lost point of a body as 0, 0, 0
    individual: str | None = None  # the column that says whom a row describes

    def add_point(self, body: str, point: str, columns: list[str], unit: str = "") -> None:
        self.bodies.setdefault(body or LONE_BODY, {})[point] = columns
        self.roles |= dict.fromkeys(columns, "signal")
        self.units |= dict.fromkeys(columns if unit else (), unit)

    def add_marker(self, marker: str, columns: list[str], unit: str = "") -> None:
        """Motion capture names a marker after its subject, as in Walker:hip."""
        body, _, point = marker.rpartition(":")
        self.add_point(body, point, columns, unit)


def table_of(columns: Mapping[str, Any], named: bool = True) -> Table:
    check_width(len(columns))
    cells = pd.DataFrame(dict(columns), copy=False)
    if cells.empty:
        raise ValueError("it has no frames.")
    return Table(cells.set_axis(pd.RangeIndex(1, len(cells) + 1, name="row")), named)


def sampled_table(
    channels: Mapping[str, np.ndarray], rate: float, first: int = 0, named: bool = True
) -> Table:
    """Channels that are all signal, at a stated rate. `first` counts the samples before them."""
    if not 0 < rate < np.inf:
        raise ValueError(f"it is damaged: its rate is {rate} frames a second.")
    *names, clock = distinct([*channels, "time"])
    length = len(next(iter(channels.values()), ()))
    table = table_of({clock: (first + np.arange(length)) / rate, **channels}, named)
    table.roles = dict.fromkeys(names, "signal")
    table.roles[clock], table.units[clock], table.frame_rate = "time", "s", float(rate)
    return table


def moved_columns(line: int, rule: str) -> ValueError:
    """For a format in which only a column's place says what it is."""
    return ValueError(
        f"line {line} shows that its columns were moved or deleted: {rule}. "
        "Put them back, or keep one row of names as the only header."
    )


def check_width(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise ValueError(f"it has more than {MOST_COLUMNS:,} columns. A row must be one frame.")


def distinct(names: Iterable[str]) -> list[str]:
    """A name that is empty or taken gets its column's place."""
    found: dict[str, None] = {}
    for place, name in enumerate(names):
        name = name or f"Unnamed: {place}"
        while name in found:
            name = f"{name}.{place}"
        found[name] = None
    return list(found)


def choose_part(parts: Mapping[str, str], wanted: str | None, plural: str) -> str:
    """The one of a file's parts to read. `parts` has a few words on each, such as its size."""
    listed = [f"{name!r} ({about})" if about else repr(name) for name, about in parts.items()]
    listing = ", ".join(listed[:30]) + ", ..." * (len(listed) > 30)
    if wanted is None:
        if len(parts) > 1:
            raise ValueError(f"it holds several {plural}. Choose one with `part`: {listing}.")
        return next(iter(parts))
    matches = [wanted] if wanted in parts else [n for n in parts if n.lower() == wanted.lower()]
    if not matches:
        raise ValueError(f"it has no part {wanted!r}, only {listing}.")
    return matches[0]
