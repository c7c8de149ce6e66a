"""Which channels tell one behaviour from the others, and how."""

import numpy as np
import pandas as pd

_MOST_VALUES = 500_000
_WORDS = {"level": ("low", "high"), "movement": ("steady", "varying")}
# Of channels that tell a behaviour apart equally well, the one that moves shows most of it.
_WORTH_SHOWING = {"varying": 1.0, "low": 0.8, "high": 0.8, "steady": 0.5}


def levels_and_steps(
    frames: pd.DataFrame, labels: np.ndarray, n_recordings: int = 1
) -> pd.DataFrame:
    """A sample of one of `n_recordings` recordings, indexed by label, for `channel_contrasts`.

    Steps are taken within a bout only. Negative labels are left out.
    """
    values, rows = frames.to_numpy(dtype=float), np.flatnonzero(labels >= 0)
    rows = rows[:: len(rows) * values.shape[1] * n_recordings // _MOST_VALUES + 1]
    within = (rows > 0) & (labels[rows] == labels[rows - 1])
    steps = np.where(within[:, None], np.abs(values[rows] - values[rows - 1]), np.nan)
    columns = pd.MultiIndex.from_product([list(_WORDS), frames.columns])
    return pd.DataFrame(np.hstack([values[rows], steps]), labels[rows], columns)


def channel_contrasts(sample: pd.DataFrame) -> pd.DataFrame:
    """For each behaviour, its channels from the most telling down.

    `effect` is the rank-biserial correlation (2 AUC - 1) between the behaviour's frames and all
    the others: of the channel's level or of the size of its steps. `how`
    says which and which way: "low", "high", "steady" or "varying". `movement` is the
    signed effect of the steps.
    """
    tables = []
    for kind in _WORDS:
        ranks = pd.DataFrame(sample[kind].to_numpy()).rank()
        count, by_label = ranks.count(), ranks.groupby(sample.index)
        others = count - by_label.count()
        effect = ((2 * by_label.mean() - count - 1) / others.where(others > 0)).fillna(0)
        # A channel that is seldom seen in a behaviour says little of it.
        effect *= np.sqrt(by_label.count().div(by_label.size(), axis=0))
        table = effect.stack().rename_axis(["behaviour", "column"]).reset_index(name="effect")
        tables.append(table.assign(how=np.take(_WORDS[kind], table.effect > 0)))
    table = pd.concat(tables, ignore_index=True)
    table["movement"] = np.tile(tables[1].effect, 2)
    table["effect"] = table.effect.abs()
    table["rank"] = -table.effect * table.how.map(_WORTH_SHOWING)
    table = table.sort_values(["behaviour", "rank"]).drop(columns="rank")
    table = table.drop_duplicates(["behaviour", "column"])
    return table.assign(channel=sample["level"].columns[table.column]).reset_index(drop=True)
