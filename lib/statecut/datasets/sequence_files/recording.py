"""From a table's columns to a recording: the signal, its times, and what was left out."""

import re
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from statecut.datasets.sequence_files.individuals import individuals, side_by_side
from statecut.datasets.sequence_files.numbers import MISSING, to_numbers
from statecut.datasets.sequence_files.roles import (
    MOST_CONFIDENCE,
    Role,
    folded,
    is_clock,
    names_a_channel,
    role_of,
    subject_of,
    words_of,
)
from statecut.datasets.sequence_files.table import Table
from statecut.datasets.sequence_files.times import time_index

_TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0, "wahr": 1.0, "falsch": 0.0}


@dataclass(frozen=True)
class Recording:
    signal: pd.DataFrame
    labels: pd.Series | None
    left_out: dict[str, str]  # a column's name, and why
    notes: list[str]


def to_recording(
    table: Table, columns: Sequence[str] | None, label: str | None, min_confidence: float
) -> Recording:
    cells, notes = table.cells, list(table.notes)
    label = None if label is None else _one_column(label, list(cells))
    asked, by_name = _select(columns, list(cells))
    values = {
        name: _values(cells[name], table.decimal, must_be_sound=name in asked)
        for name in cells
        if name != label
    }
    roles = _roles(values, table.named)
    left_out: dict[str, str] = {}
    for name, numbers in values.items():
        if name in by_name and numbers is None:
            raise ValueError(f"the column {name!r} holds text, not numbers.")
        if name not in by_name and (reason := _why_not(cells[name], numbers, roles[name])):
            left_out[name] = reason
        elif name not in asked:
            left_out[name] = "not asked for"
    signal = {n: np.asarray(values[n]) for n in asked if n in values and n not in left_out}
    if not signal:
        raise ValueError(f"it has no column of signal, only {_listed(left_out)}.")

    doubts = {
        name: _doubted(cells[name], values[name], role, min_confidence)
        for name, role in roles.items()
        if role in ("confidence", "validity flag")
    }
    notes += _blank_doubted(signal, doubts, roles)
    frame = pd.DataFrame(signal, cells.index)
    clocks = [name for name, role in roles.items() if role in ("time", "frame number")]
    if blank := _blank_rows(table, has_clock=bool(clocks)):
        kept = ~cells.index.isin(blank)
        cells, frame = cells[kept], frame[kept]
        values = {name: None if own is None else own[kept] for name, own in values.items()}
    frame.index = time_index(cells, values, roles, notes)
    labels = None if label is None else _labels(cells[label]).set_axis(frame.index)

    if (who := individuals(cells, frame.index)) is not None:
        frame, labels = side_by_side(frame, labels, who)
        notes.append(f"Each {who.name!r} gets columns of its own.")
    else:
        _warn_of_disorder(frame.index, cells.index)
    if not table.named:
        frame.columns = pd.RangeIndex(frame.shape[1])
    return Recording(frame, labels, left_out, notes)


def _listed(names: Sequence[str] | dict[str, str]) -> str:
    return ", ".join(map(repr, list(names)[:40])) + (", ..." if len(names) > 40 else "")


def _one_column(wanted: str, names: list[str]) -> str:
    matches = [wanted] if wanted in names else [n for n in names if folded(n) == folded(wanted)]
    if not matches:
        raise ValueError(f"it has no column {wanted!r}. Its columns are {_listed(names)}.")
    return matches[0]


def _select(columns: Sequence[str] | None, names: list[str]) -> tuple[dict[str, None], set[str]]:
    """The columns asked for, in order, and those among them that were named in full."""
    asked, by_name, known = [], set(), set(names)
    for wanted in columns or ():
        matches = [] if wanted in known else [name for name in names if fnmatchcase(name, wanted)]
        if not matches:
            matches = [wanted if wanted in known else _one_column(wanted, names)]
            by_name.add(matches[0])
        asked += matches
    return dict.fromkeys(asked or names), by_name


def _values(column: pd.Series, decimal: str | None, must_be_sound: bool) -> np.ndarray | None:
    """A flaw matters only in a column that was asked for, and that is not a label."""
    try:
        return to_numbers(column, decimal)
    except ValueError:
        if must_be_sound and role_of(str(column.name), None, set()) != "label":
            raise
        return None


def _roles(values: dict[str, np.ndarray | None], named: bool) -> dict[str, Role]:
    words = [words_of(name) for name in values]
    points = {tuple(word for word in own if word != "x") for own in words if "x" in own}
    roles = {name: role_of(name, numbers, points) for name, numbers in values.items()}
    # A table may open with a frame number and a time, under names that we do not know or none.
    signal = [name for name, own in values.items() if roles[name] == "signal" and own is not None]
    clocks = [name for name in signal[:3] if is_clock(np.asarray(values[name]))]
    if clocks == signal[: len(clocks)] and len(clocks) < len(signal[:3]):
        for name in clocks:
            times = np.asarray(values[name])
            counts = times[0] in (0, 1) and (np.diff(times) == 1).all()
            if not (named and names_a_channel(name)):
                roles[name] = "frame number" if counts else "time"
    return roles


def _truth(column: pd.Series) -> np.ndarray | None:
    """True and false as 1 and 0, or None if the column holds anything else."""
    codes, distinct = pd.factorize(column)
    truths = [_TRUTH.get(str(cell).strip().lower()) for cell in distinct[:20]]
    return None if None in truths else np.array([*truths, np.nan])[codes]


def _why_not(column: pd.Series, numbers: np.ndarray | None, role: Role) -> str | None:
    if numbers is not None and np.isnan(numbers).all():
        return "empty"
    if role != "signal":
        return role
    return None if numbers is not None else "text" if _truth(column) is None else "true or false"


def _doubted(
    column: pd.Series, numbers: np.ndarray | None, role: Role, min_confidence: float
) -> np.ndarray:
    numbers = _truth(column) if numbers is None else numbers
    if (
        numbers is None or (numbers > MOST_CONFIDENCE).any()
    ):  # not a share, so the threshold means nothing
        return np.zeros(len(column), dtype=bool)
    return numbers < min_confidence if role == "confidence" else numbers == 0


def _blank_doubted(
    signal: dict[str, np.ndarray], doubts: dict[str, np.ndarray], roles: dict[str, Role]
) -> list[str]:
    """nose_likelihood judges nose_x and nose_y; a bare `confidence` or `success` the frame."""
    judged = defaultdict(list)
    for name in signal:
        words = words_of(name)
        # The name with at most one word less, so that nose_likelihood leaves nose_tip_x alone.
        for subject in {(), *(tuple(words[:k] + words[k + 1 :]) for k in range(len(words) + 1))}:
            judged[subject].append(name)
    lost = 0
    for judge, doubted in doubts.items():
        for name in judged[tuple(subject_of(judge, roles[judge]))] if doubted.any() else ():
            lost += int((doubted & ~np.isnan(signal[name])).sum())
            signal[name] = np.where(doubted, np.nan, signal[name])
    note = f"{lost:,} values are taken as missing, since tracking failed or was unsure of them."
    return [note] if lost else []


def _blank_rows(table: Table, has_clock: bool) -> list[int]:
    """A row of bare separators is a spreadsheet's blank row, or a frame with every value missing.

    A frame would have a time, so only a file with no times leaves any doubt.
    """
    bare = table.bare_lines
    if has_clock or not bare:
        return bare
    reading = (
        "missing frames. If they are only blank rows, delete them."
        if table.bare_are_frames
        else "blank rows. If they are missing frames, write NaN in them."
    )
    warnings.warn(
        f"{len(bare)} rows with no values, from line {bare[0]}, are taken as {reading}",
        stacklevel=5,
    )
    return [] if table.bare_are_frames else bare


def _warn_of_disorder(times: pd.Index, places: pd.Index) -> None:
    """Times may be too coarse to differ between rows, but a frame number should."""
    faults = {"goes back": times[1:] < times[:-1]}
    if times.name == "frame":
        faults["repeats"] = times[1:] == times[:-1]
    for fault, steps in faults.items():
        if steps.any():
            warnings.warn(
                f"{times.name!r} {fault} at {places.name} {places[steps.argmax() + 1]}. "
                "The rows are taken in the file's order, as the frames of one recording.",
                stacklevel=5,
            )


def _labels(column: pd.Series) -> pd.Series:
    """Whole numbers as integers, and anything else as the text that it is."""
    if column.dtype.kind != "O":
        return column
    distinct = set(column.dropna()) - MISSING
    if distinct and all(re.fullmatch(r"(0|-?[1-9]\d{0,17})([.,]0+)?", str(x)) for x in distinct):
        whole = column.map({text: int(re.split("[.,]", str(text))[0]) for text in distinct})
        return whole if whole.notna().all() else whole.astype("Int64")
    return column.mask(column == "")
