"""A labelled study as tables. All but reproducibility are counts of what happened."""

import numpy as np
import pandas as pd

from statecut.reports.segments.labelling import Segmentation

_MOST_NAMES = 12
_TELLING = 0.3  # the least rank-biserial correlation that is worth a word
_MORE_MISSING, _NEARLY_ALL_MISSING = 0.25, 0.9
_REPRODUCIBLE = 0.5  # below this Jaccard index, Hennig (2007) calls a cluster dissolved


def behaviour_table(
    result: Segmentation, contrasts: pd.DataFrame, reproducibility: pd.Series | None = None
) -> pd.DataFrame:
    """A row for each behaviour that occurs, by its number, with reasons for caution."""
    bouts = result.bouts
    frames = (bouts.end - bouts.start).astype(np.int64)
    by_label = frames.groupby(bouts.behaviour)
    total, lost = by_label.sum(), (frames * bouts.missing).groupby(bouts.behaviour).sum()
    table = pd.DataFrame(
        {
            result.noun: pd.Series(result.classes[total.index], total.index),
            "share": result.shares,
            "bouts": by_label.size(),
            "median_bout_frames": by_label.median(),
            "recordings": bouts.groupby("behaviour").file.nunique(),
            "missing": lost / total,
        }
    )
    if reproducibility is not None:
        table["reproducibility"] = reproducibility.reindex(table[result.noun]).to_numpy()
    telling = contrasts[contrasts.effect > _TELLING].groupby("behaviour").head(3)
    words = telling.how + " " + telling.channel.astype(str)
    table["set_apart_by"] = words.groupby(telling.behaviour).agg(", ".join)

    elsewhere = (lost.sum() - lost) / (total.sum() - total)
    cautions = {
        "occurs only once": (table.bouts == 1) & (len(table) > 1),
        "occurs in one recording only": (table.bouts > 1)
        & (table.recordings == 1)
        & (len(result.files) > 1),
        "occurs where the tracker failed": (table.missing > elsewhere + _MORE_MISSING)
        | (table.missing > _NEARLY_ALL_MISSING),
        "does not come back in refits": table.get("reproducibility", 1) < _REPRODUCIBLE,
    }
    flags = pd.DataFrame(cautions)
    table["caution"] = ["; ".join(flags.columns[own]) for own in flags.to_numpy()]
    return table.fillna({"set_apart_by": ""})


def system_shares(result: Segmentation) -> pd.DataFrame:
    """The share of each file's frames that each system has."""
    shares = result.systems_by_file.sort_index(axis=1).div(result.files.frames, axis=0)
    return shares.add_prefix("system ").rename_axis(index="file", columns=None)


def file_table(result: Segmentation) -> pd.DataFrame:
    """What each file held. Columns that say nothing are left out."""
    files = result.files
    table = pd.DataFrame(
        {
            "frames": files.frames.map("{:,}".format),
            "missing": files.missing.map("{:.1%}".format),
            "frames a second": files.frame_rate.astype(float),
            "breaks": files.breaks.where(files.breaks > 0).astype("Int64"),
            "notes": files.notes.where(files.notes != ""),
        }
    )
    return table.dropna(axis=1, how="all")


def column_uses(result: Segmentation, signal: pd.DataFrame) -> pd.DataFrame:
    """The columns that are signal, and the others by the reason for leaving them out."""
    uses: dict[str, list[str]] = {"signal": [str(name) for name in signal]}
    for name, why in result.left_out.items():
        uses.setdefault(f"left out: {why}", []).append(name)
    rows = [(use, len(names), listed(names, _MOST_NAMES)) for use, names in uses.items()]
    return pd.DataFrame(rows, columns=["use", "columns", "names"])


def listed(names: list[str], most: int) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * int(count != 1)
