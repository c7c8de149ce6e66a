"""The steps from a user's file to its signal: split it, find the table, tell its columns apart."""

from dataclasses import dataclass, field

import pandas as pd


@dataclass
class Table:
    """A file's named columns, before any has been judged to be signal."""

    cells: pd.DataFrame  # the index holds each row's place in the file, and its name says "line"
    named: bool  # whether the file names its columns; if not, they are called "0", "1", ...
    decimal: str | None = None  # the decimal mark, where the file shows it
    notes: list[str] = field(default_factory=list)
    bare_lines: list[int] = field(default_factory=list)  # those of nothing but separators
    bare_are_frames: bool = False  # the likelier reading of them, if there are no times
