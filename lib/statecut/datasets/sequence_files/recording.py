"""From a table to a recording: the signal on its clock, its labels, and what was left out."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from statecut.datasets.sequence_files.columns import one_column, sort_columns
from statecut.datasets.sequence_files.gaps import timeline
from statecut.datasets.sequence_files.individuals import find_individuals, side_by_side
from statecut.datasets.sequence_files.numbers import MISSING, whole_numbers
from statecut.datasets.sequence_files.roles import unit_of
from statecut.datasets.sequence_files.source import check_size
from statecut.datasets.sequence_files.table import Bodies, Request, Table
from statecut.datasets.sequence_files.times import Clocks, find_clocks, frame_rate


@dataclass(frozen=True)
class Recording:
    signal: pd.DataFrame
    labels: pd.Series | None
    left_out: dict[str, str]  # a column's name, and why
    notes: list[str]


def to_recording(table: Table, request: Request, min_confidence: float) -> Recording:
    label = None if request.label is None else one_column(request.label, list(table.cells))
    columns = sort_columns(table, request.columns, label, min_confidence)
    cells, signal, notes = table.cells, columns.signal, table.notes + columns.notes
    clocks = find_clocks(cells, columns.values, columns.roles)
    if blank := _blank_rows(table, not {"time", "frame number"}.isdisjoint(columns.roles.values())):
        rows = np.flatnonzero(~cells.index.isin(blank))
        cells, clocks = cells.iloc[rows], clocks.take(rows)
        signal = {name: own[rows] for name, own in signal.items()}
    labels = None if label is None else _labels(cells[label])
    units = {name: table.units.get(name) or unit_of(name)[1] for name in signal}
    bodies = table.bodies

    moments = clocks.index if clocks.frames is None else clocks.frames
    if table.individual:
        who = [table.individual]
    else:
        others = cells.drop(columns=[label] if label else [])
        who = find_individuals(others, moments, has_points=bool(columns.points))
    if who:
        stated = {point: own for body in bodies.values() for point, own in body.items()}
        wide = side_by_side(signal, moments, cells[who], stated or columns.points)
        if labels is not None:
            labels = labels.groupby(np.asarray(moments)).first()
        signal, clocks, bodies = wide.signal, clocks.take(wide.rows), wide.bodies
        units = {name: units[source] for name, source in wide.sources.items()}
        notes.append(f"Each {' and '.join(map(repr, who))} gets columns of its own.")
        if unassigned := int(cells[who].isna().any(axis=1).sum()):
            notes.append(f"{unassigned:,} rows with no {who[0]!r} are left out.")
    else:
        clocks = clocks.unwrapped()
        _warn_of_disorder(clocks, cells.index)

    frame, labels = _on_the_clock(signal, labels, clocks, table, notes)
    left_out = columns.left_out
    if not table.named:  # a column's number in the file is not its number as a channel
        frame.columns = _numbered(list(signal), left_out, cells.index.name == "line")
        left_out = {f"column {n}" if n.isdigit() else n: why for n, why in left_out.items()}
    frame.attrs |= facts(frame.columns, bodies, units)
    return Recording(frame, labels, left_out, notes)


def facts(channels: pd.Index, bodies: Bodies, units: dict[str, str]) -> dict[str, Any]:
    """The bodies and units that are known of these channels."""
    kept = set(channels)
    whole = {
        body: {point: names for point, names in points.items() if kept.issuperset(names)}
        for body, points in bodies.items()
    }
    known = {
        "bodies": {body: points for body, points in whole.items() if points},
        "units": {name: unit for name, unit in units.items() if unit and name in kept},
    }
    return {name: fact for name, fact in known.items() if fact}


def _numbered(channels: list[str], left_out: dict[str, str], is_text: bool) -> pd.Index:
    """From 0. An empty column uses up its number, which is then one channel in every file."""
    empty = sorted(int(name) for name, why in left_out.items() if why == "empty" and name.isdigit())
    if is_text and empty[:1] == [0] and 1 not in empty:  # a margin, as a sheet may have
        del empty[0]
    numbers = pd.RangeIndex(len(channels))
    skipped = np.searchsorted(empty, [int(name) if name.isdigit() else 0 for name in channels])
    return numbers + skipped if skipped.any() else numbers


def _on_the_clock(
    signal: dict[str, np.ndarray],
    labels: pd.Series | None,
    clocks: Clocks,
    table: Table,
    notes: list[str],
) -> tuple[pd.DataFrame, pd.Series | None]:
    """With a row of missing values for each frame that the file leaves out."""
    index, breaks = clocks.index, []
    rate = frame_rate(index, table.units.get(str(index.name), ""))
    # A rate in a title may be the camera's, where the rows are fewer.
    if table.frame_rate and (rate is None or abs(table.frame_rate / rate - 1) < 0.05):
        rate = table.frame_rate
    places: Any = slice(None)
    skipped, restarts = clocks.skipped(has_stated_rate=bool(table.frame_rate)), clocks.restarts
    skipped[restarts - 1] = 0
    if again := index[restarts].unique().tolist():
        notes.append(f"Its clock starts again, which parts it in {len(restarts) + 1:,}.")
    if skipped.any():
        whole = timeline(index, skipped)
        if added := len(whole.index) - len(index) - len(whole.breaks):
            notes.append(f"{added:,} frames have no row, and are taken as missing.")
        if whole.breaks:
            notes.append(
                f"Long breaks part it in {len(whole.breaks) + 1:,}: the second part starts at "
                f"{index.name} {whole.breaks[0]}."
            )
        index, places, breaks = whole.index, whole.places, whole.breaks
        check_size(8 * len(index) * len(signal))
        if labels is not None:
            labels = labels.astype("Int64") if labels.dtype.kind in "iu" else labels
            labels = labels.set_axis(places).reindex(range(len(index)))
    shape = (len(signal), len(index))
    matrix = np.full(shape, np.nan) if skipped.any() else np.empty(shape)
    for row, values in zip(matrix, signal.values(), strict=True):
        row[places] = values
    frame = pd.DataFrame(matrix.T, index, list(signal), copy=False)
    breaks = breaks + again
    frame.attrs = {name: fact for name, fact in (("frame_rate", rate), ("breaks", breaks)) if fact}
    return frame, None if labels is None else labels.set_axis(index)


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


def _warn_of_disorder(clocks: Clocks, places: pd.Index) -> None:
    """Times may be too coarse to differ between rows, but a frame number should."""
    times, restarts = clocks.index, clocks.restarts
    if len(restarts):
        warnings.warn(
            f"{times.name!r} starts again at {places.name} {places[restarts[0]]}. The rows are "
            f"taken as {len(restarts) + 1:,} parts, such as trials, in the file's order.",
            stacklevel=5,
        )
    faults = {"goes back": np.array(times[1:] < times[:-1])}
    faults["goes back"][restarts - 1] = False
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
    if integers := whole_numbers(set(column.dropna()) - MISSING):
        whole = column.map(integers)
        return whole if whole.notna().all() else whole.astype("Int64")
    return column.mask(column == "")
