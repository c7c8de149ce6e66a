"""Choosing a table's columns of signal, and marking the values that tracking did not find."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from statecut.datasets.sequence_files.clocks import is_clock, is_counter
from statecut.datasets.sequence_files.numbers import to_numbers
from statecut.datasets.sequence_files.points import blank_doubted, blank_zeros, find_points
from statecut.datasets.sequence_files.roles import (
    Role,
    folded,
    is_share,
    names_a_channel,
    role_of,
    words_of,
)
from statecut.datasets.sequence_files.table import Table

_TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0, "wahr": 1.0, "falsch": 0.0}


@dataclass(frozen=True)
class Columns:
    signal: dict[str, np.ndarray]
    values: dict[str, np.ndarray | None]  # of every column; None for text
    roles: dict[str, Role]
    points: dict[str, list[str]]
    left_out: dict[str, str]
    notes: list[str]


def sort_columns(
    table: Table, wanted: Sequence[str] | None, label: str | None, min_confidence: float
) -> Columns:
    cells = {name: column for name, column in table.cells.items() if name != label}
    asked, by_name = _select(wanted, list(table.cells))
    values, lost = {}, 0
    for name, column in cells.items():
        is_used = name in by_name or name in asked and table.roles.get(name) != "description"
        numbers = _values(column, table.decimal, must_be_sound=is_used)
        if numbers is not None and (infinite := np.isinf(numbers)).any():
            numbers, lost = np.where(infinite, np.nan, numbers), lost + int(infinite.sum())
        values[name] = numbers
    roles = _roles(values, table)
    left_out: dict[str, str] = {}
    for name, numbers in values.items():
        if name in by_name and numbers is None:
            raise ValueError(f"the column {name!r} holds text, not numbers.")
        if name not in by_name and (reason := _why_not(cells[name], numbers, roles[name])):
            left_out[name] = reason
        elif name not in asked:
            left_out[name] = "not asked for"
    numeric = {name: own for name, own in values.items() if own is not None}
    signal = {name: numeric[name] for name in asked if name in numeric and name not in left_out}
    if not signal:
        raise ValueError(
            " ".join([f"it has no column of signal, only {_listed(left_out)}.", *table.notes])
        )

    points = find_points(name for name in numeric if roles[name] == "signal")
    stated = [names for body in table.bodies.values() for names in body.values()]
    markers = {own[0]: own for own in stated if all(name in numeric for name in own)}
    # A format that names its markers also says that its other columns are none.
    is_sure = table.zero_is_lost
    lost += blank_zeros(signal, numeric, markers if is_sure else points, is_sure)
    doubts = {
        name: _doubted(cells[name], values[name], role, min_confidence)
        for name, role in roles.items()
        if role in ("confidence", "validity flag")
    }
    lost += blank_doubted(signal, doubts, roles, points) if doubts else 0
    note = f"{lost:,} values are taken as missing, since tracking failed or was unsure of them."
    return Columns(signal, values, roles, points, left_out, [note] if lost else [])


def one_column(wanted: str, names: list[str]) -> str:
    matches = [wanted] if wanted in names else [n for n in names if folded(n) == folded(wanted)]
    if not matches:
        raise ValueError(f"it has no column {wanted!r}. Its columns are {_listed(names)}.")
    return matches[0]


def _listed(names: Sequence[str] | dict[str, str]) -> str:
    return ", ".join(map(repr, list(names)[:40])) + (", ..." if len(names) > 40 else "")


def _select(columns: Sequence[str] | None, names: list[str]) -> tuple[dict[str, None], set[str]]:
    """The columns asked for, in order, and those among them that were named in full."""
    asked, by_name, known = [], set(), set(names)
    for wanted in columns or ():
        matches = [] if wanted in known else [name for name in names if fnmatchcase(name, wanted)]
        if not matches:
            matches = [wanted if wanted in known else one_column(wanted, names)]
            by_name.add(matches[0])
        asked += matches
    return dict.fromkeys(asked or names), by_name


def _values(column: pd.Series, decimal: str | None, must_be_sound: bool) -> np.ndarray | None:
    """A flaw matters only in a column that was asked for, and that is not a label."""
    try:
        return to_numbers(column, decimal)
    except ValueError as error:
        if must_be_sound and role_of(str(column.name), None, set()) != "label":
            raise ValueError(f"{error} Or leave the column out with `columns`.") from None
        return None


def _roles(values: dict[str, np.ndarray | None], table: Table) -> dict[str, Role]:
    words = [words_of(name) for name in values]
    points = {tuple(word for word in own if word != "x") for own in words if "x" in own}
    roles = {n: table.roles.get(n) or role_of(n, own, points) for n, own in values.items()}
    # A table may open with a frame number and a time, under names that we do not know or none.
    signal = {n: own for n, own in values.items() if roles[n] == "signal" and own is not None}
    opening = list(signal)[:3]
    clocks = [name for name in opening if is_clock(signal[name]) or is_counter(signal[name])]
    if clocks == opening[: len(clocks)] and len(clocks) < len(opening):
        for name in clocks:
            if name not in table.roles and not (table.named and names_a_channel(name)):
                counts = is_counter(signal[name])
                roles[name] = "frame number" if counts else "time"
    return roles


def _truth(column: pd.Series) -> np.ndarray | None:
    """True and false as 1 and 0, or None if the column holds anything else."""
    codes, distinct = pd.factorize(column)
    truths = [_TRUTH.get(str(cell).strip().lower()) for cell in distinct[:20]]
    return None if None in truths else np.array([*truths, np.nan])[codes]


def _why_not(column: pd.Series, numbers: np.ndarray | None, role: Role) -> str | None:
    if numbers is not None and np.isnan(numbers[0]) and np.isnan(numbers).all():
        return "empty"
    if role != "signal":
        return role
    return None if numbers is not None else "text" if _truth(column) is None else "true or false"


def _doubted(
    column: pd.Series, numbers: np.ndarray | None, role: Role, min_confidence: float
) -> np.ndarray:
    numbers = _truth(column) if numbers is None else numbers
    # On a scale such as 0 to 100, or with Tobii's validity codes, the threshold means nothing.
    if numbers is None or (numbers > 1.5).any() and not _is_known_scale(column, numbers, role):
        return np.zeros(len(column), dtype=bool)
    return numbers < min_confidence if role == "confidence" else numbers == 0


def _is_known_scale(column: pd.Series, numbers: np.ndarray, role: Role) -> bool:
    is_likelihood = "likelihood" in str(column.name).lower() and np.nanmin(numbers) < 1.5
    return role == "confidence" and (is_likelihood or is_share(numbers))
