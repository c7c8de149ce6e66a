"""A recording's times and its frame rate."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from statecut.datasets.sequence_files.clocks import restarts, skipped_frames, unwrapped
from statecut.datasets.sequence_files.roles import MESSAGE_COUNTERS, Role, words_of

_UNITS_A_SECOND = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "millisecond", "milliseconds"), 1e3),
    **dict.fromkeys(("us", "µs", "micros", "microseconds"), 1e6),
    **{"ns": 1e9, "min": 1 / 60, "minutes": 1 / 60, "h": 1 / 3600, "hours": 1 / 3600},
}
_UNCLEAR_DATE = r"\d\d?[./-]\d\d?[./-]\d{2,4}"
_CLOCK_TIME = r"(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)"


@dataclass(frozen=True)
class Clocks:
    """The best column of times and the best of frame numbers, of those that a file has."""

    times: pd.Index | None
    frames: pd.Index | None
    length: int

    def take(self, rows: np.ndarray) -> "Clocks":
        times, frames = (None if own is None else own[rows] for own in (self.times, self.frames))
        return Clocks(times, frames, len(rows))

    def unwrapped(self) -> "Clocks":
        """Frames and times wrap only when whole bytes overflow. At 1,000, a new trial starts."""

        def go_on(clock: pd.Index | None, is_counter: bool) -> pd.Index | None:
            if clock is None or clock.dtype.kind != "f" or (clock != np.round(clock)).any():
                return clock
            is_free = is_counter and "frame" not in words_of(str(clock.name))
            counts = unwrapped(clock.to_numpy(), whole_bytes=not is_free)
            return pd.Index(counts, name=clock.name)

        return Clocks(go_on(self.times, False), go_on(self.frames, True), self.length)

    @property
    def index(self) -> pd.Index:
        """The file's times as it gives them, else its frame numbers, else a count from 0."""
        times, frames = self.times, self.frames
        if times is not None and (frames is None or 2 * _ticks(times) > _count(frames)):
            return times.rename("time") if str(times.name).isdigit() else times
        if frames is None:
            return pd.RangeIndex(self.length, name="frame")
        is_whole = not frames.hasnans and (frames == np.round(frames)).all()
        return (frames.astype(np.int64) if is_whole else frames).rename("frame")

    @property
    def restarts(self) -> np.ndarray:
        """The rows at which the index starts again."""
        return restarts(_numbers(self.index))

    def skipped(self, has_stated_rate: bool) -> np.ndarray:
        """The frames with no row, between each row and the next."""
        skipped = np.zeros(max(self.length - 1, 0))
        if self.frames is not None:
            words = words_of(str(self.frames.name))
            if self.times is None or "frame" in words or has_stated_rate:
                are_frames = MESSAGE_COUNTERS.isdisjoint(words)
                counts = self.frames.to_numpy(float)
                skipped = skipped_frames(counts, "frames" if are_frames else "messages")
        if self.times is not None and (self.frames is None or not has_stated_rate):
            by_time = skipped_frames(_numbers(self.times))
            skipped = np.where(skipped > 0, skipped, by_time)
        return skipped


def find_clocks(
    cells: pd.DataFrame, values: dict[str, np.ndarray | None], roles: dict[str, Role]
) -> Clocks:
    counters = {name: values[name] for name, role in roles.items() if role == "frame number"}
    times = {
        name: _clock_times(cells[name]) if values[name] is None else values[name]
        for name, role in roles.items()
        if role == "time"
    }
    frames = _finest({name: unwrapped(own) for name, own in counters.items() if own is not None})
    frames = None if frames is None else pd.Index(counters[str(frames.name)], name=frames.name)
    return Clocks(_finest(times), frames, len(cells))


def frame_rate(index: pd.Index, unit: str = "") -> float | None:
    """Frames a second, where the times show it. Times with no unit must step by under 1."""
    if index.name == "frame" or index.notna().sum() < 2:
        return None
    times = _numbers(index.dropna())
    steps = np.diff(times)
    steps = steps[(steps >= 0) & (skipped_frames(times) == 0)]
    step = float(steps.mean()) if steps.size else 0.0
    scale = 1.0 if isinstance(index, pd.DatetimeIndex) else units_a_second(f"{unit} {index.name}")
    return float(f"{(scale or 1) / step:.9g}") if step > 0 and (scale or step < 1) else None


def seconds(signal: pd.DataFrame, frame_rate: float | None = None) -> np.ndarray | None:
    """Each frame's time on the file's own clock, or None if the file does not show it.

    Dates count from the first frame. `frame_rate` replaces the file's own for frame numbers.

    Examples
    --------
    >>> import pandas as pd
    >>> seconds(pd.DataFrame(index=pd.Index([500, 540], name="time_ms"))).tolist()
    [0.5, 0.54]
    """
    index, rate = signal.index, frame_rate or signal.attrs.get("frame_rate")
    times = _numbers(index)
    if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex):
        return times
    if counts_frames(index):
        return times / rate if rate else None
    if scale := units_a_second(str(index.name)):
        return times / scale
    step = np.nanmedian(np.diff(times)) if len(times) > 1 else 0.0
    if rate and step > 0:  # the unit is the one that agrees with the rate
        return times / min(_UNITS_A_SECOND.values(), key=lambda u: abs(np.log(step * rate / u)))
    return times if step < 1 else None


def counts_frames(index: pd.Index) -> bool:
    """Whether an index holds frame numbers, and not times."""
    words = words_of(str(index.name))
    is_timed = "time" in words or "timestamp" in words or units_a_second(str(index.name))
    return "frame" in words and not is_timed or index.dtype.kind in "iu" and not is_timed


def units_a_second(name: str) -> float | None:
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return next((_UNITS_A_SECOND[word] for word in words if word in _UNITS_A_SECOND), None)


def clock_seconds(column: pd.Series) -> pd.Series:
    """1:02:03.5 or 02:03.5 as seconds, and anything else as NaN."""
    fields = column.astype(str).str.replace(",", ".").str.extract(f"^{_CLOCK_TIME}$").astype(float)
    return 3600 * fields[0].fillna(0) + 60 * fields[1] + fields[2]


def _numbers(index: pd.Index) -> np.ndarray:
    if isinstance(index, pd.DatetimeIndex):
        index = index - index.dropna()[0]
    is_duration = isinstance(index, pd.TimedeltaIndex)
    return np.asarray(index.total_seconds() if is_duration else index, dtype=float)


def _count(index: pd.Index) -> int:
    """Of the distinct values."""
    return len(index) if (index[1:] > index[:-1]).all() else index.nunique()


def _ticks(times: pd.Index) -> int:
    """How many distinct times there are, in each run of a clock that starts again."""
    edges = [0, *restarts(_numbers(times)), len(times)]
    return sum(_count(times[first:end]) for first, end in pairwise(edges))


def _finest(columns: dict[str, np.ndarray | pd.Index | None]) -> pd.Index | None:
    """Of a date and a time, say, the one that tells most frames apart, or else the rate."""
    indices = [pd.Index(own, name=name) for name, own in columns.items() if own is not None]
    indices = [index for index in indices if index.notna().any()]
    if len(indices) < 2:
        return next(iter(indices), None)
    # A count of the rows, such as pandas adds, tells less than a tracker's own frame numbers.
    framed = [index for index in indices if "frame" in words_of(str(index.name))]
    framed = [
        index for index in framed if not units_a_second(str(index.name)) and _count(index) > 1
    ]
    return max(framed or indices, key=lambda index: (_count(index), frame_rate(index) is not None))


def _clock_times(column: pd.Series) -> pd.Index | None:
    """ISO dates, or hours:minutes:seconds as seconds.

    01/02/2024 could be either month, so each new date of that kind only counts as the next day.
    """
    if column.dtype.kind in "Mm":
        return pd.Index(column if column.dtype.kind == "M" else column.dt.total_seconds())
    first = str(column.dropna().iloc[0]) if column.count() else ""
    # After a date, 10:30 is no count of minutes and seconds.
    if re.fullmatch(rf"(?:{_UNCLEAR_DATE} +(?=\d+:\d+:))?{_CLOCK_TIME}", first):
        fields = column.astype(str).str.extract(f"^(?:({_UNCLEAR_DATE}) +)?(.*)")
        days = np.maximum(pd.factorize(fields[0].ffill())[0], 0)
        times = clock_seconds(fields[1]) + 86_400 * days
        return pd.Index(times) if times.count() == column.count() else None
    dates = pd.Index(pd.to_datetime(column, format="ISO8601", errors="coerce", utc=True))
    if not first or dates.notna().sum() < column.count():
        return None
    return dates.tz_convert(pd.to_datetime(first, format="ISO8601").tz)
