"""Recordings and their segmentation, as the tables of a report."""

from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np
import pandas as pd

from statecut.datasets.sequence_files.recording import Recording
from statecut.datasets.sequence_files.times import frame_rate
from statecut.dynamics.switching.decoding import interval_table as label_runs

Recordings = Mapping[str, Recording]
_MOST_NAMES = 12


def overview(recordings: Recordings) -> pd.DataFrame:
    rows = [
        {
            "file": file,
            "frames": len(one.signal),
            "channels": one.signal.shape[1],
            "missing values": f"{one.signal.isna().mean(axis=None):.1%}",
            "frames a second": frame_rate(one.signal.index),
            "notes": " ".join(one.notes) or None,
        }
        for file, one in recordings.items()
    ]
    return pd.DataFrame(rows).dropna(axis=1, how="all").fillna(np.nan)


def column_uses(recordings: Recordings) -> pd.DataFrame:
    """The columns that are signal, and the others by the reason for leaving them out."""
    first = next(iter(recordings.values()))
    uses: dict[str, list[str]] = {"signal": [str(name) for name in first.signal]}
    if first.labels is not None:
        uses["known labels"] = [str(first.labels.name)]
    left_out = {name: why for one in recordings.values() for name, why in one.left_out.items()}
    for name, why in left_out.items():
        uses.setdefault(f"left out: {why}", []).append(name)
    rows = [
        (use, len(names), ", ".join(names[:_MOST_NAMES]) + ", …" * (len(names) > _MOST_NAMES))
        for use, names in uses.items()
    ]
    return pd.DataFrame(rows, columns=["use", "columns", "names"])


def shared_frame_rate(
    recordings: Recordings, stated: object = None, of_model: float | None = None
) -> float | None:
    """The stated rate, else that which the files' times show. A model has one step of time."""
    if stated is not None:
        if not (isinstance(stated, Real) and 0 < float(stated) < np.inf):
            raise ValueError(f"frame_rate must be a number above 0, not {stated!r}.")
        return float(stated)
    rates = {file: frame_rate(one.signal.index) for file, one in recordings.items()}
    own = pd.Series(rates, dtype=float).dropna()
    known = pd.Series(rates | {"the model's training data": of_model}, dtype=float)
    if known.max() > 1.1 * known.min():
        raise ValueError(
            f"{known.idxmin()} has {known.min():.4g} frames a second, and {known.idxmax()} has "
            f"{known.max():.4g}. Resample them, or set `frame_rate` to treat them alike."
        )
    return float(own.median()) if len(own) else None


def frame_table(
    recordings: Recordings, labels: Sequence[np.ndarray], posteriors: Sequence[np.ndarray]
) -> pd.DataFrame:
    """A row for each frame, with the file's own time or frame number."""
    tables = []
    for (file, one), found, chances in zip(recordings.items(), labels, posteriors, strict=True):
        rows = np.arange(len(found))
        table = {"file": file, "row": rows, _clock_name(one): one.signal.index, "system": found}
        table["probability"] = chances[rows, found].round(4)
        if one.labels is not None:
            table["known_label"] = one.labels.array
        tables.append(pd.DataFrame(table))
    return pd.concat(tables, ignore_index=True)


def interval_table(recordings: Recordings, labels: Sequence[np.ndarray]) -> pd.DataFrame:
    """A row for each interval, with the file's own times of its first and last frames."""
    tables = []
    for (file, one), own in zip(recordings.items(), map(label_runs, labels), strict=True):
        clock, times = _clock_name(one), one.signal.index
        table = {"file": file, "start": own.start, "end": own.end, "system": own.system}
        table |= {f"first_{clock}": times[own.start], f"last_{clock}": times[own.end - 1]}
        tables.append(pd.DataFrame(table))
    return pd.concat(tables, ignore_index=True)


def share_table(frames: pd.DataFrame) -> pd.DataFrame:
    """From `frame_table`: the share of each file's frames that each system has."""
    shares = pd.crosstab(frames.file, frames.system, normalize="index")
    return shares.loc[frames.file.unique()].add_prefix("system ").rename_axis(columns=None)


def _clock_name(recording: Recording) -> str:
    return "frame" if recording.signal.index.name == "frame" else "time"
