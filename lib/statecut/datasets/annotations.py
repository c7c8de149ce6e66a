"""The layouts of annotation files: BORIS's events, intervals, and a label a row."""

import re
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Literal

import numpy as np
import pandas as pd

from statecut.datasets.cell_tables import Rows, find_header, under_header
from statecut.datasets.sequence_files.numbers import (
    MISSING,
    cell_kind,
    decimal_mark,
    to_number,
    to_numbers,
)
from statecut.datasets.sequence_files.roles import folded
from statecut.datasets.sequence_files.text import Row
from statecut.datasets.sequence_files.times import clock_seconds, units_a_second

Unit = Literal["seconds", "frames"]

_START = {
    "start",
    "begin",
    "onset",
    "from",
    "first",
    "beginning",
    "tmin",
    "starttime",
    "startframe",
}
_STOP = {"stop", "end", "offset", "to", "last", "finish", "tmax", "endtime", "endframe"}
_CLOCK = {"time", "times", "timestamp", "frame", "frames", "t", "s", "sec", "seconds", "ms"}
_NAME = (  # the likelier first
    *("behavior", "behaviour", "label", "labels", "behaviors", "behaviours", "annotation", "class"),
    *("activity", "action", "name", "state", "event", "syllable", "system", "category", "type"),
    *("phase", "gesture", "stage", "code", "description", "text", "value"),
)
_RECORDING = {"file", "filename", "video", "recording", "observation", "session"}
_SUBJECT = {"subject", "animal", "individual", "actor"}
_REMARKS = {"comment", "comments", "note", "notes", "remark", "remarks"}
_FILLERS = {"in", "id", "idx", "index", "number", "no", "name", "at", "ss", "msec", "hh", "mm"}


@dataclass(frozen=True)
class Annotations:
    """Named stretches of time or, with no `starts`, a name for each row of the recording."""

    names: np.ndarray  # of objects: text, or None
    starts: np.ndarray | None = None
    stops: np.ndarray | None = None  # infinite for one that lasts to the end
    unit: Unit | None = None  # where the file shows it
    frame_rate: float | None = None
    has_last_frame: bool = False  # whether a stop that is a frame number is part of its stretch
    is_ethogram: bool = False  # whether time with no name was watched too, and was none of them


def table_of_annotations(rows: Rows) -> pd.DataFrame:
    """The cells under the header, which BORIS puts below its notes on the observation."""
    tests = (_is_boris_header, _is_interval_header, _is_row_header)
    headers = (find_header(rows, test) for test in tests)
    header = next(filter(None, headers), None)
    last = next(reversed(rows.values()))
    if header is None and "number" in map(cell_kind, last):
        # Then it is the last row of words alone, unless that is a title over a table with none.
        opening = {n: rows[n] for n in list(rows)[:200]}
        wordy = [n for n, row in opening.items() if "number" not in map(cell_kind, row)]
        if len(last) == 1:
            header = next((n for n in wordy if n == min(opening)), None)
        else:
            header = max((n for n in wordy if _could_head(rows[n], last)), default=None)
            titles = takewhile(wordy.__contains__, opening) if header is None else ()
            rows = dict(list(rows.items())[len(list(titles)) :])
    return under_header(rows, header)


def is_header(row: Row) -> bool:
    """Whether a row heads annotations, and not a key to the behaviours or a tracker's table."""
    is_timed = all(any(_is_about(cell, words) for cell in row) for words in (_CLOCK, set(_NAME)))
    return is_timed or _is_boris_header(row) or _is_interval_header(row)


def recording_column(cells: pd.DataFrame) -> str | None:
    """The column that says which recording a row belongs to."""
    if "Observation id" in cells:
        return "Observation id"
    return None if _is_boris_header(list(cells)) else _column(cells, _RECORDING)


def subject_column(cells: pd.DataFrame) -> str | None:
    return _column(cells, _SUBJECT)


def read_annotations(cells: pd.DataFrame) -> Annotations:
    if _is_boris_header(list(cells)):
        return _boris(_without_remarks(cells, _column(cells, _START) or _column(cells, {"time"})))
    name, start, stop = _name_column(cells), _column(cells, _START), _column(cells, _STOP)
    duration, clock = _column(cells, {"duration", "length"}), _column(cells, _CLOCK)
    numeric = [column for column in cells if _is_numeric(cells[column])]
    if all(map(str.isdigit, cells)) and cells.shape[1] > 1:  # no header: Audacity's, or ELAN's
        name = cells.columns[-1]
        if name in numeric and cells[name].str.fullmatch(r"\d+[.,]\d*[1-9]\d*").any():
            raise ValueError("it has times, but no names in its last column.")
        times = [own for own in numeric if own != name]
        times = [own for own in times if not cells[own].str.contains(":").any()] or times
        start, stop = times[:2] if len(times) > 1 else (None, None)
        clock = next(iter(times), None)
    cells = _without_remarks(cells, start or clock)
    if name is not None and start is not None and (stop or duration):
        return _intervals(cells, name, start, stop, duration)
    if start is not None and (stop or duration):
        raise ValueError("it has intervals, but no column `name` or `label`.")
    clock = start or clock or next((c for c in numeric if c.startswith("Unnamed")), None)
    subject = subject_column(cells) if clock else None
    others = [column for column in cells if column not in (clock, subject)]
    others = [column for column in others if not _is_about(column, _REMARKS)] or others
    flags = [column for column in others if _is_indicator(cells[column])]
    if name is None and flags and flags == others and not all(map(str.isdigit, others)):
        found = Annotations(_indicated(cells[flags]), is_ethogram=True)
    elif name is not None or len(others) == 1:
        found = Annotations(_names(cells[name or others[0]]))
    else:
        raise ValueError(
            f"it has the columns {list(cells)[:20]}. It needs `start`, `end` and `name`, "
            "or a `label` for each row."
        )
    if clock is None:
        return found
    subjects = np.zeros(len(cells)) if subject is None else pd.factorize(cells[subject])[0]
    return _timed_rows(found, cells[clock], subjects, holds=start is not None)


def _boris(cells: pd.DataFrame) -> Annotations:
    """Aggregated events have a start and a stop. Tabular events have a row for each."""
    column = {name.lower(): cells[name] for name in cells}
    names = _names(column.get("behavior", column.get("behaviour")))
    texts = column.get("fps", column.get("fps (frame/s)", pd.Series([], dtype=str))).unique()
    rates = {to_number(rate.strip("[] ")) for text in texts for rate in text.split(";")} - {None, 0}
    rate = rates.pop() if len(rates) == 1 else None
    if "start (s)" in column:
        starts, stops = (_times(column[name])[0] for name in ("start (s)", "stop (s)"))
        return Annotations(names, starts, stops, "seconds", rate, is_ethogram=True)
    times = _times(column["time"])[0]
    states = column["status" if "status" in column else "behavior type"].str.upper().to_numpy()
    keys = cells[
        [n for n in cells if re.match("subject|behaviou?r$|modifier", n.lower())]
    ].to_numpy()
    keys = np.vectorize(folded, [object])(keys)
    stops, running = times.copy(), {}
    for row in np.argsort(times, kind="stable"):
        key = tuple(keys[row])
        if states[row] == "START":
            running[key], stops[row] = row, np.nan
        elif states[row] == "STOP" and key in running:
            stops[running.pop(key)] = times[row]
        elif states[row] != "POINT":
            raise ValueError(
                f"line {cells.index[row]} stops {names[row]!r}, which has not started."
            )
    if np.isnan(stops).any():
        row = np.isnan(stops).argmax()
        raise ValueError(f"line {cells.index[row]} starts {names[row]!r}, which never stops.")
    kept = states != "STOP"
    return Annotations(names[kept], times[kept], stops[kept], "seconds", rate, is_ethogram=True)


def _intervals(
    cells: pd.DataFrame, name: str, start: str, stop: str | None, duration: str | None
) -> Annotations:
    starts, unit = _times(cells[start])
    ends, unit_of_ends = _times(cells[stop or duration])
    stops = ends if stop else starts + ends
    if (backwards := stops < starts).any():
        raise ValueError(f"line {cells.index[backwards.argmax()]} ends before it starts.")
    # 0-9 and 10-19 hold their last frames; 0-10 and 10-20 do not.
    meet, follow = (np.isin(stops[stops > starts] + step, starts).sum() for step in (0, 1))
    has_last_frame = stop is not None and bool(follow >= meet)
    return Annotations(
        _names(cells[name]), starts, stops, unit or unit_of_ends, None, has_last_frame
    )


def _timed_rows(
    found: Annotations, clock: pd.Series, subjects: np.ndarray, holds: bool
) -> Annotations:
    """A row lasts one step or, in a list of changes with no repeats, until its subject's next."""
    times, unit = _times(clock)
    order = np.lexsort((times, subjects))
    times, names, goes_on = times[order], found.names[order], np.diff(subjects[order]) == 0
    stops = np.r_[np.where(goes_on, times[1:], np.inf), np.inf]
    steps = np.diff(times)[goes_on]
    if not holds and (names[1:] == names[:-1])[goes_on].any() and (steps > 0).any():
        step = np.quantile(steps[steps > 0], 0.5, method="lower")
        stops = np.where(stops - times < 1.5 * step, stops, times + step)
    return replace(found, names=names, starts=times, stops=stops, unit=unit)


def _times(column: pd.Series) -> tuple[np.ndarray, Unit | None]:
    """As seconds or as frames."""
    words = _words(str(column.name))
    unit: Unit | None
    if column.str.contains(":").any():
        times, unit = clock_seconds(column).to_numpy(), "seconds"
    else:
        times = _numbers(column, is_counted=any("frame" in word for word in words))
        scale = 1.0 if "ss" in words else units_a_second(str(column.name))
        is_timed = scale or (times % 1 > 0).any() or any("time" in word for word in words)
        unit = "frames" if any("frame" in w for w in words) else "seconds" if is_timed else None
        times = times / (scale or 1) if unit == "seconds" else times
    if not np.isfinite(times).all():
        row = np.isfinite(times).argmin()
        place = f"line {column.index[row]}, column {column.name!r}"
        raise ValueError(f"{place}: {column.iloc[row][:40]!r} is not a time or a frame number.")
    return times, unit  # type: ignore[return-value]


def _numbers(column: pd.Series, is_counted: bool) -> np.ndarray:
    """Times are given to the millisecond, so 1,234 is no thousand unless it counts frames."""
    if column.str.fullmatch("[0-9]+" if is_counted else r"[0-9]+\.?[0-9]*").all():
        return column.to_numpy(float)
    marks = ",." if column.str.contains(",").any() else ".,"
    numbers = to_numbers(column, decimal_mark(column.unique()) or marks[is_counted])
    return np.full(len(column), np.nan) if numbers is None else numbers


def _names(column: pd.Series) -> np.ndarray:
    """Among words, None and NA may be names, as `read_sequence` has them."""
    is_coded = _is_numeric(column)
    unknown = column.isin(MISSING) if is_coded else column.isin(("", "NaN", "nan", "#N/A"))
    spellings: dict[str, str] = {}  # Walk and walk are one name, but A and a may be two codes
    usual = {
        name: spellings.setdefault(folded(name), name) if len(name) > 1 else name
        for name in column.value_counts().index
    }
    return np.where(unknown, np.array(None), column.map(usual).to_numpy(object))


def _indicated(flags: pd.DataFrame) -> np.ndarray:
    """A column of 0 and 1 for each behaviour. `background` is DeepEthogram's for none of them."""
    flags = flags.drop(columns=[name for name in flags if name.lower() == "background"])
    ones = {cell for name in flags for cell in flags[name].unique() if cell[0] in "1tT"}
    is_on = flags.isin(ones).to_numpy(bool)
    starts = np.flatnonzero(np.r_[True, (is_on[1:] != is_on[:-1]).any(axis=1)][: len(is_on)])
    patterns, codes = np.unique(is_on[starts], axis=0, return_inverse=True)
    names = ["+".join(sorted(flags.columns[pattern])) or None for pattern in patterns]
    return np.array(names, dtype=object)[codes].repeat(np.diff(starts, append=len(is_on)))


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _is_about(name: str, key_words: set[str]) -> bool:
    """The name has one of the words, and besides only such words as a unit."""
    words = _words(name)
    rest = (w for w in words if w not in key_words | _CLOCK | _FILLERS and not units_a_second(w))
    return not key_words.isdisjoint(words) and not any(rest)


def _column(cells: pd.DataFrame, key_words: set[str]) -> str | None:
    return next((name for name in cells if _is_about(name, key_words)), None)


def _name_column(cells: pd.DataFrame) -> str | None:
    """One that is called so, or else the only one of text."""
    taken = [_column(cells, words) for words in (_RECORDING, _SUBJECT, _START, _STOP, _CLOCK)]
    free = [name for name in cells if name not in taken]
    named = (name for word in _NAME for name in free if _is_about(name, {word}))
    texts = [n for n in free if not (_is_numeric(cells[n]) or _is_indicator(cells[n]))]
    if any(_is_indicator(cells[name]) for name in free):
        texts = [name for name in texts if not _is_about(name, _REMARKS)]
    is_interval = _column(cells, _START) and _column(cells, _STOP)
    only = texts if len(texts) == 1 else free if is_interval and len(free) == 1 else [None]
    return next(named, only[0])


def _is_numeric(column: pd.Series) -> bool:
    sample = column[~column.isin(MISSING)].iloc[:50]
    numbers = sum(cell_kind(cell.replace(":", "")) == "number" for cell in sample)
    return 2 * numbers > len(sample) or sample.empty


def _is_indicator(column: pd.Series) -> bool:
    return all(re.fullmatch(r"[01]([.,]0+)?|true|false", own, re.I) for own in column.unique())


def _without_remarks(cells: pd.DataFrame, clock: str | None) -> pd.DataFrame:
    """Comments, a row of units over the times, and a total or a remark under them."""
    first = cells.iloc[:, 0]
    is_remark = first.str.startswith("# ").to_numpy(copy=True)
    if clock is not None and len(cells) > 1:
        for row in (0, -1):
            time = cells[clock].iloc[row]
            is_lone = cells.iloc[row].ne("").sum() == 1
            is_units = row == 0 and time != "" and "number" not in map(cell_kind, cells.iloc[0])
            is_words = not re.search(r"\d", time) and (is_units or is_lone)
            is_remark[row] |= is_words or first.iloc[row].lower().startswith("total")
    return cells[~is_remark]


def _could_head(header: Row, row: Row) -> bool:
    """pandas leaves the column of its index unnamed, and a title fills only the first."""
    return len(header) >= len(row) and any(header[1:])


def _is_boris_header(row: Row) -> bool:
    names = {cell.lower() for cell in row}
    has_events = "time" in names and not names.isdisjoint({"status", "behavior type"})
    has_states = {"start (s)", "stop (s)", "subject"} <= names
    return not names.isdisjoint({"behavior", "behaviour"}) and (has_events or has_states)


def _is_interval_header(row: Row) -> bool:
    ends = _STOP | {"duration", "length"}
    return all(any(_is_about(cell, words) for cell in row) for words in (_START, ends))


def _is_row_header(row: Row) -> bool:
    """Titles hold such words too, but beside a value. A label may be `event` or `action`."""
    if any(cell_kind(cell) == "number" or re.match(r"\d", cell) for cell in row):
        return False
    words = {*_NAME[:10], *_CLOCK} - {"action"} if len(row) > 1 else set(_NAME[:9]) | {"state"}
    return any(_is_about(cell, words) for cell in row)
