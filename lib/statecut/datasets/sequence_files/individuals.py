"""Files that give each face, animal or point a row of its own in every frame."""

import numpy as np
import pandas as pd

from statecut.datasets.sequence_files.roles import names_an_individual
from statecut.datasets.sequence_files.text import MOST_COLUMNS


def individuals(cells: pd.DataFrame, times: pd.Index) -> pd.Series | None:
    """The column that says whom each row describes, if neighbouring rows share their time."""
    shares_time = np.flatnonzero(times[1:] == times[:-1])
    for name in filter(names_an_individual, cells if shares_time.size else ()):
        codes, distinct = pd.factorize(cells[name])
        changes = codes[shares_time] != codes[shares_time + 1]
        if len(distinct) < len(codes) and changes.mean() > 0.9:  # unlike a trial's number
            return cells[name]
    return None


def side_by_side(
    frame: pd.DataFrame, labels: pd.Series | None, who: pd.Series
) -> tuple[pd.DataFrame, pd.Series | None]:
    """One row a frame, in which each individual has columns of its own."""
    if who.nunique() * frame.shape[1] > MOST_COLUMNS:
        raise ValueError(
            f"its {who.nunique():,} values of {who.name!r} would make more than {MOST_COLUMNS:,} "
            "columns. Save each to a file of its own."
        )
    prefix = "face" if who.name == "face_id" else ""
    parts = [own.add_prefix(f"{prefix}{name}_") for name, own in frame.groupby(np.asarray(who))]
    if any(part.index.has_duplicates for part in parts):
        raise ValueError(f"one {who.name!r} has two rows with the same {frame.index.name!r}.")
    joined = pd.concat(parts, axis=1, sort=True)
    return joined, None if labels is None else labels.groupby(level=0).first()
