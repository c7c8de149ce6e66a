"""Files that give each face, animal or point a row of its own in every frame."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from statecut.datasets.sequence_files.roles import (
    INDIVIDUALS,
    POINTS,
    TRACKS,
    names_an_individual,
    words_of,
)
from statecut.datasets.sequence_files.source import check_size
from statecut.datasets.sequence_files.table import LONE_BODY, MOST_COLUMNS, Bodies

_SEPARATE_RECORDINGS = {"trial", "session", "subject", "participant", "recording", "video", "run"}


@dataclass(frozen=True)
class Widened:
    signal: dict[str, np.ndarray]
    rows: np.ndarray  # one of the file's rows for each frame
    sources: dict[str, str]  # the file's column behind each new one
    bodies: Bodies


def find_individuals(cells: pd.DataFrame, times: pd.Index, has_points: bool) -> list[str]:
    """The columns that say whom each row describes, in whatever order the rows are."""
    names = [name for name in cells if names_an_individual(name)]
    names = [name for name in names if 1 < cells[name].nunique() < len(cells)]
    if not names:
        return []
    moments = pd.factorize(times, sort=True)[0]
    order = np.argsort(moments, kind="stable")
    shared = np.count_nonzero(np.diff(moments[order]) == 0)
    if not shared:  # tracks that follow one another are still not one track
        is_track = (TRACKS | {"id", "name", "number"}).issuperset
        tracks = (name for name in names if not TRACKS.isdisjoint(words_of(name)))
        return [name for name in tracks if has_points and is_track(words_of(name))][:1]
    if 2 * np.count_nonzero(np.diff(moments) == 0) < shared:  # one after another, as trials are
        names = [name for name in names if _is_tracked(name, has_points)]
    for chosen in [*([name] for name in names), names][: len(names) + (len(names) > 1)]:
        repeats = cells[chosen].assign(**{" ": moments}).dropna().duplicated().sum()
        if repeats < 0.1 * shared:  # unlike a trial's number beside a coarse clock
            return chosen
    return []


def side_by_side(
    signal: dict[str, np.ndarray], times: pd.Index, who: pd.DataFrame, points: dict[str, list[str]]
) -> Widened:
    """One row a frame, in which each individual has columns of its own."""
    moments = pd.factorize(times, sort=True)[0]
    grouped = who.reset_index(drop=True)[moments >= 0].groupby(list(who), observed=True)
    groups = {keys: own.index.to_numpy() for keys, own in grouped}
    if len(groups) * len(signal) > MOST_COLUMNS:
        raise ValueError(
            f"its {len(groups):,} values of {who.columns[0]!r} would make more than "
            f"{MOST_COLUMNS:,} columns. Save each to a file of its own."
        )
    distinct, rows = np.unique(moments, return_index=True)
    wide = Widened({}, rows[distinct >= 0], {}, {})
    check_size(8 * len(wide.rows) * len(groups) * len(signal))
    is_point = [not POINTS.isdisjoint(words_of(name)) for name in who]
    for keys, own in groups.items():
        words = [f"{k:.0f}" if isinstance(k, float) and k.is_integer() else str(k) for k in keys]
        prefix = "face" * (who.columns[0] == "face_id") + "_".join(words)
        if len(np.unique(moments[own])) < len(own):
            raise ValueError(f"the {who.columns[0]!r} {prefix} has two rows for one frame.")
        for name, values in signal.items():
            column = wide.signal[f"{prefix}_{name}"] = np.full(len(wide.rows), np.nan)
            column[moments[own]] = values[own]
            wide.sources[f"{prefix}_{name}"] = name
        of_point = [word for word, flag in zip(words, is_point, strict=True) if flag]
        of_body = [word for word, flag in zip(words, is_point, strict=True) if not flag]
        body = wide.bodies.setdefault("_".join(of_body) or LONE_BODY if of_point else prefix, {})
        for point, names in points.items():
            title = "_".join(filter(None, [*of_point, point])) or "centre"
            body[title] = [f"{prefix}_{name}" for name in names]
    return wide


def _is_tracked(name: str, has_points: bool) -> bool:
    words = set(words_of(name))
    is_named = not words.isdisjoint({"face", *INDIVIDUALS})
    return words.isdisjoint(_SEPARATE_RECORDINGS) and (is_named or has_points)
