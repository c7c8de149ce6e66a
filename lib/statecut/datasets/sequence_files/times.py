"""A recording's times and its frame rate."""

import re

import numpy as np
import pandas as pd

from statecut.datasets.sequence_files.roles import Role

_UNITS_A_SECOND = {
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e3),
    **dict.fromkeys(("us", "µs"), 1e6),
    **{"ns": 1e9, "min": 1 / 60, "minutes": 1 / 60, "h": 1 / 3600, "hours": 1 / 3600},
}


def time_index(
    cells: pd.DataFrame,
    values: dict[str, np.ndarray | None],
    roles: dict[str, Role],
    notes: list[str],
) -> pd.Index:
    """The file's times as it gives them, else its frame numbers, else a count from 0."""
    frames = _finest({n: values[n] for n, role in roles.items() if role == "frame number"})
    times = _finest(
        {
            name: _clock_times(cells[name]) if values[name] is None else values[name]
            for name, role in roles.items()
            if role == "time"
        }
    )
    if frames is not None:
        frames = frames.rename("frame")
        if not frames.hasnans and (frames % 1 == 0).all():
            frames = frames.astype(np.int64)
        steps = np.diff(frames)
        if (steps == 1).any() and (skips := np.flatnonzero(steps > 1)).size:
            notes.append(
                f"Frame numbers jump {len(skips)} times, first at {cells.index.name} "
                f"{cells.index[skips[0] + 1]}. Rows are taken as consecutive frames."
            )
    if times is not None and (frames is None or 2 * times.nunique() > frames.nunique()):
        return times.rename("time") if str(times.name).isdigit() else times
    return pd.RangeIndex(len(cells), name="frame") if frames is None else frames


def frame_rate(index: pd.Index) -> float | None:
    """Frames a second, where the times show it. Times with no unit must step by under 1."""
    times = index.dropna()
    if index.name == "frame" or len(times) < 2:
        return None
    if isinstance(times, pd.DatetimeIndex):
        times = (times - times[0]).total_seconds().rename("s")
    steps = np.diff(times)
    usual = np.median(steps)
    step = steps[np.abs(steps - usual) <= usual / 2].mean() if usual > 0 else 0.0
    words = re.findall(r"[^\W_]+", str(times.name).lower())
    units = [_UNITS_A_SECOND[word] for word in words if word in _UNITS_A_SECOND]
    return (units or [1.0])[0] / float(step) if step > 0 and (units or step < 1) else None


def _finest(columns: dict[str, np.ndarray | pd.Index | None]) -> pd.Index | None:
    """Of a date and a time, say, the one that tells most frames apart, or else the rate."""
    indices = [pd.Index(own, name=name) for name, own in columns.items() if own is not None]
    indices = [index for index in indices if index.notna().any()]
    if len(indices) < 2:
        return next(iter(indices), None)
    return max(indices, key=lambda index: (index.nunique(), frame_rate(index) is not None))


def _clock_times(column: pd.Series) -> pd.Index | None:
    """ISO dates, or hours:minutes:seconds as seconds. 01/02/2024 could be either month."""
    if column.dtype.kind == "M":
        return pd.Index(column)
    dates = pd.Index(pd.to_datetime(column, format="ISO8601", errors="coerce", utc=True))
    if dates.notna().sum() == column.count():
        return dates.tz_localize(None)
    if column.dropna().astype(str).str.fullmatch(r"\d+:\d\d:\d\d([.,]\d+)?").all():
        return pd.Index(pd.to_timedelta(column.str.replace(",", ".")).dt.total_seconds())
    return None
