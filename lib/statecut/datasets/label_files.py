"""An annotation file as a label for each frame of a recording."""

import warnings
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from statecut.core.breaks import has_restarts
from statecut.datasets.annotations import (
    Annotations,
    Unit,
    is_header,
    read_annotations,
    recording_column,
    subject_column,
    table_of_annotations,
)
from statecut.datasets.cell_tables import read_rows
from statecut.datasets.file_names import match_name
from statecut.datasets.sequence_files.numbers import whole_numbers
from statecut.datasets.sequence_files.times import counts_frames, frame_rate, seconds

_EPOCH_SECONDS = 1e8  # a clock past this counts from 1970, and annotations from the first frame
_ROUNDING = 0.02  # of a frame: 0.067 s is the third frame at 30 a second


def read_labels(
    path: str | PathLike[str],
    index: pd.Index | pd.DataFrame | Iterable[float],
    *,
    frame_rate: float | None = None,
    background: Any = None,
    subject: str | None = None,
    recording: str | None = None,
    unit: Unit | None = None,
    part: str | None = None,
    encoding: str | None = None,
) -> pd.Series:
    """An annotation file (an ethogram) as a label for each entry of a recording's index.

    It reads BORIS's exports, tables of start, end and name, and a label a row. Behaviours at
    the same time are joined, as "groom+rear". docs/data.md has the layouts.

    Parameters
    ----------
    index : the recording's index, or the recording itself, which may know its frame rate.
    frame_rate : needed if one side counts frames and the other seconds, and neither gives it.
    background : the label of frames that no annotation covers. By default they are missing.
    subject : only this animal's annotations, in a file that has a column of subjects.
    recording : which recording is meant, in a file that has a column of files or observations.
    unit : "seconds" or "frames", for whole numbers under bare names such as `start`. By
        default they are in the index's unit.
    part, encoding : as in `read_sequence`.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("bouts.csv").write_text("start,end,name\\n0.0,0.2,rest\\n0.3,0.5,walk\\n")
    >>> read_labels("bouts.csv", range(6), frame_rate=10, background="other").tolist()
    ['rest', 'rest', 'other', 'walk', 'walk', 'other']
    """
    if unit not in (None, "seconds", "frames"):
        raise ValueError(f'unit must be "seconds" or "frames", not {unit!r}.')
    if frame_rate is not None and not 0 < frame_rate < np.inf:
        raise ValueError(f"frame_rate must be a number above 0, not {frame_rate!r}.")
    is_signal = isinstance(index, pd.DataFrame | pd.Series)
    clock = pd.DataFrame(index=index.index if is_signal else pd.Index(index))  # type: ignore[union-attr]
    known_rate = frame_rate or getattr(index, "attrs", {}).get("frame_rate")
    try:
        rows, last_line = read_rows(Path(path), encoding, part, is_header)
        cells = _chosen(table_of_annotations(rows), recording, subject)
        found = read_annotations(cells)
        if found.starts is None:
            names = found.names
            lines = range(cells.attrs["header_line"] + 1, last_line + 1)
            if len(names) == len(cells) != len(clock) == len(lines):  # the blank lines are frames
                names = np.full(len(lines), None)
                names[cells.index - lines.start] = found.names
            names = _by_row(names, clock.index)
        elif has_restarts(index):
            raise ValueError(
                "the recording's clock starts again, so a time does not say which part is meant. "
                "Give a label for each row, or save each part to a file of its own."
            )
        else:
            places = _places(clock, unit or found.unit, known_rate or found.frame_rate)
            names = _by_time(found, *places, path)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    if whole := whole_numbers(set(names.tolist()) - {None}):
        names = np.array([whole.get(name) for name in names], dtype=object)
    labels = pd.Series(np.where(pd.isna(names), background, names), clock.index, object, "label")
    labels.attrs["is_ethogram"] = found.is_ethogram
    return labels.infer_objects() if labels.notna().all() else labels


def recordings_in(path: Path, encoding: str | None = None) -> list[str]:
    """The recordings that an annotation file names, if it has a column for that."""
    try:
        cells = table_of_annotations(read_rows(path, encoding, None, is_header)[0])
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    column = recording_column(cells)
    return [] if column is None else [name for name in cells[column].unique() if name]


def _chosen(cells: pd.DataFrame, recording: str | None, subject: str | None) -> pd.DataFrame:
    if (column := recording_column(cells)) is not None:
        names = [name for name in cells[column].unique() if name]
        if len(names) > 1:
            name = recording if recording in (None, *names) else match_name(str(recording), names)
            if name is None:
                raise ValueError(
                    f"it covers several recordings. Name one as `recording`: {names[:30]}."
                )
            # A merged cell, or a name that is typed once, fills only its first row.
            cells = cells[cells[column].mask(cells[column] == "").ffill() == name]
        cells = cells.drop(columns=column)
    if subject is not None:
        column = subject_column(cells)
        subjects = [] if column is None else cells[column].unique().tolist()
        if str(subject) not in subjects:
            raise ValueError(f"it has no subject {subject!r}, only {subjects}.")
        cells = cells[cells[column] == str(subject)]
    return cells


def _by_row(names: np.ndarray, index: pd.Index) -> np.ndarray:
    """A row for each entry, or for each of the video's frames, of which the index has some."""
    if len(names) == len(index):
        return names
    if counts_frames(index) and len(index) and index.min() >= 0 and index.max() + 1 == len(names):
        return names[index.to_numpy(np.int64)]
    raise ValueError(
        f"it has {len(names):,} labels, but the recording has {len(index):,} frames. "
        "Add a column `frame` or `time`, which says where each belongs."
    )


def _places(clock: pd.DataFrame, unit: Unit | None, rate: float | None) -> tuple[np.ndarray, Unit]:
    """The index in the annotations' unit."""
    is_counted = counts_frames(clock.index)
    if is_counted and unit != "seconds":
        return clock.index.to_numpy(float), "frames"
    rate = rate if is_counted else rate or frame_rate(clock.index)
    times = seconds(clock, rate)
    if times is None and not is_counted and unit is None:
        times = clock.index.to_numpy(float)
    if times is None or unit == "frames" and rate is None:
        own = "frames" if is_counted else "a unit that it does not state"
        raise ValueError(f"it is in {unit}, and the recording is in {own}. Give `frame_rate`.")
    if unit == "frames" and rate is not None:
        return np.rint((times - _origin(times)) * rate), "frames"
    return times, "seconds"


def _origin(times: np.ndarray) -> float:
    first = float(np.nanmin(times, initial=np.inf))
    return first if _EPOCH_SECONDS < first < np.inf else 0.0


def _by_time(found: Annotations, places: np.ndarray, unit: Unit, path: object) -> np.ndarray:
    """A frame has the names of the stretches that hold its time."""
    starts, stops = np.asarray(found.starts), np.asarray(found.stops)
    if unit == "frames":
        stops = stops + found.has_last_frame
    elif not _origin(starts):
        places = places - _origin(places)
    order = np.argsort(places, kind="stable")[: np.count_nonzero(~np.isnan(places))]
    times = places[order]
    step = float(np.median(np.diff(times))) if len(times) > 1 else 0.0
    firsts, ends = (times.searchsorted(edge - _ROUNDING * step) for edge in (starts, stops))
    is_outside = (firsts == len(times)) | (stops < times[:1].sum())
    if len(starts) and len(times) and 2 * is_outside.sum() > len(starts):
        spans = f"{starts.min():g} to {starts.max():g} {unit}, and the frames from {times[0]:g}"
        message = (
            f"its annotations start from {spans} to {times[-1]:g}. Check `unit` and `frame_rate`."
        )
        if is_outside.all():
            raise ValueError(message)
        warnings.warn(f"{path}: {message}", stacklevel=3)

    joined = np.full(len(times), None, dtype=object)
    codes, distinct = pd.factorize(found.names, sort=True)
    for code, name in enumerate(distinct):
        own = codes == code
        begun, ended = (np.bincount(edge[own], minlength=len(times) + 1) for edge in (firsts, ends))
        covered = np.flatnonzero(np.cumsum(begun - ended)[:-1] > 0)
        is_free = pd.isna(joined[covered])
        joined[covered[is_free]] = name
        joined[covered[~is_free]] += f"+{name}"
    # An instant has no frame of its own, so it takes the nearest one that is free.
    nearest = times.searchsorted(starts - step / 2)
    for row in np.flatnonzero((starts == stops) & (nearest < len(times))):
        if joined[nearest[row]] is None and abs(times[nearest[row]] - starts[row]) <= step:
            joined[nearest[row]] = found.names[row]
    names = np.full(len(places), None, dtype=object)
    names[order] = joined
    return names
