"""The report's comparison of groups."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from statecut.dynamics.summaries.groups import (
    BOUT_LENGTH,
    TRANSITION,
    USAGE,
    GroupComparison,
    animal_measures,
    compare_groups,
)
from statecut.plots.groups import plot_groups
from statecut.reports.csv_files import write_csv
from statecut.reports.notebook import literal, record, say, show_table
from statecut.reports.segments.display import called, show
from statecut.reports.segments.labelling import Segmentation
from statecut.reports.segments.tables import counted, listed

LEVEL = 0.05
_MOST_GROUPS_DRAWN = 12
_MOST_DIFFERENCES = 12
_TITLES = {USAGE: "Usage", BOUT_LENGTH: "Bout length", TRANSITION: "Transitions that differ most"}


class Groups(NamedTuple):
    """Each animal's measures, and with two groups or more, their comparison."""

    design: pd.DataFrame
    measures: pd.DataFrame
    comparison: GroupComparison | None

    @property
    def differences(self) -> pd.DataFrame:
        assert self.comparison is not None
        return self.comparison.tests[self.comparison.tests.p_adjusted <= LEVEL]


def measure_groups(result: Segmentation, design: pd.DataFrame) -> Groups:
    """Recordings that the design leaves out are not measured."""
    bouts = result.bouts[result.bouts.file.isin(design.file)]
    measures = animal_measures(bouts, design, result.frame_rate)
    return Groups(
        design, measures, compare_groups(measures) if design.group.nunique() > 1 else None
    )


def groups_in_words(result: Segmentation, groups: Groups) -> str:
    """The comparison's finding, or nothing if there was none to make."""
    if groups.comparison is None:
        return ""
    return f"{_verdict(result, groups)} {groups.design.attrs.get('assumed', '')}".strip()


def _verdict(result: Segmentation, groups: Groups) -> str:
    assert groups.comparison is not None
    if groups.comparison.least_p > LEVEL:
        return (
            "**There are too few animals to tell whether the groups differ**: however they "
            f"behaved, p could not be under {groups.comparison.least_p:.2f}."
        )
    if groups.differences.empty:
        least = groups.comparison.tests.p_adjusted.min()
        return (
            f"**No difference between the groups was found** (the least adjusted p is {least:.2f})."
        )
    best = groups.differences.iloc[0]
    high, low = _extremes(result, groups.comparison, best)
    what = f"{_WHAT[best.measure]} {called(result, [best.behaviour])}"
    what += f" to {called(result, [best.to])}" if best.measure == TRANSITION else ""
    return (
        f"**The groups differ** in {counted(len(groups.differences), 'measure')}, most clearly in "
        f"{what}: {high} in {literal(best.highest)} against {low} in {literal(best.lowest)} "
        f"(adjusted p = {best.p_adjusted:.2g})."
    )


_WHAT = {
    USAGE: "the time spent in",
    BOUT_LENGTH: "the bout length of",
    TRANSITION: "the transitions from",
}


def _extremes(result: Segmentation, comparison: GroupComparison, test: Any) -> list[str]:
    means = comparison.means
    own = means[(means.measure == test.measure) & (means.behaviour == test.behaviour)]
    own = own[own.to == test.to] if test.measure == TRANSITION else own
    values = own.set_index("group")["mean"][[test.highest, test.lowest]]
    if test.measure == BOUT_LENGTH:
        return [result.duration(value * (result.frame_rate or 1)) for value in values]
    return [f"{value:.1%}" for value in values]


def show_groups(result: Segmentation, groups: Groups) -> None:
    """Who was compared, what differs, and a plot of each measure."""
    comparison, design = groups.comparison, groups.design.join(result.files, on="file")
    if comparison is None:
        return
    say("## The groups")
    by_group = design.groupby("group", sort=False)
    who = {
        "animals": by_group.animal.nunique(),
        "recordings": by_group.size(),
        "length": by_group.frames.sum().map(result.duration),
        "missing": by_group.missing.mean().map("{:.1%}".format),
    }
    show_table(pd.DataFrame(who))
    if assumed := groups.design.attrs.get("assumed"):
        say(
            f"{assumed} If that is wrong, give a `groups` table of file, animal and group: "
            "counting one animal several times makes the p values too small."
        )
    if outside := result.files.index.difference(design.file).tolist():
        say(f"In no group, and not compared: {listed(list(map(literal, outside)), 10)}.")
    say(
        f"{_verdict(result, groups)} The tests shuffle whole animals between the groups"
        + ", and compare an animal that is in several with itself" * comparison.paired
        + f". Each p is adjusted for all {len(comparison.tests):,} tests, so that of studies with "
        "no true difference, at most 1 in 20 reports any."
    )
    record(group_differences=len(groups.differences))
    if len(groups.differences):
        rows = []
        for test in groups.differences.head(_MOST_DIFFERENCES).itertuples():
            ends = (test.behaviour, test.to) if test.measure == TRANSITION else (test.behaviour,)
            high, low = _extremes(result, comparison, test)
            rows.append(
                {
                    "measure": test.measure.replace("_", " "),
                    "of": " → ".join(result.names[label] for label in ends),
                    "highest": f"{test.highest}: {high}",
                    "lowest": f"{test.lowest}: {low}",
                    "adjusted p": f"{test.p_adjusted:.2g}",
                }
            )
        show_table(pd.DataFrame(rows))
        say(f"Shares add up to 100%, so more of one {result.noun} means less of the others.")
    if by_group.ngroups > _MOST_GROUPS_DRAWN:
        say(f"Over {_MOST_GROUPS_DRAWN} groups are not drawn. `group_means.csv` has their means.")
        return
    unit, names = "s" if result.frame_rate else "frames", dict(enumerate(result.names))
    for measure in groups.measures.measure.unique():
        ax = plot_groups(groups.measures, comparison, measure, unit=unit, names=names)
        ax.set_title(f"{_TITLES[measure]}: each animal, and means with 95% intervals")
        differing = (groups.differences.measure == measure).sum()
        show(ax, f"{_TITLES[measure]}, by group. The groups differ in {counted(differing, 'row')}.")


def write_groups(result: Segmentation, groups: Groups, folder: Path) -> None:
    """Tidy tables, with behaviours under the names that they have in labels.csv."""

    def named(table: pd.DataFrame) -> pd.DataFrame:
        names = np.array([*result.classes, None], dtype=object)
        codes = {
            key: table[key].astype(float).fillna(-1).astype(int) for key in ("behaviour", "to")
        }
        return table.assign(**{key: names[own] for key, own in codes.items()})

    length = "mean_seconds" if result.frame_rate else "mean_frames"
    files = {
        "usage": (USAGE, {"value": "share", "count": "frames"}),
        "bout_lengths": (BOUT_LENGTH, {"value": length, "count": "bouts"}),
        "transitions": (TRANSITION, {"to": "to", "value": "probability", "count": "count"}),
    }
    measures = named(groups.measures)
    for name, (measure, columns) in files.items():
        own = measures.loc[measures.measure == measure, ["animal", "group", "behaviour", *columns]]
        write_csv(own.rename(columns=columns | {"behaviour": result.noun}), folder / f"{name}.csv")
    if groups.comparison is not None:
        write_csv(groups.design, folder / "animals.csv")
        write_csv(named(groups.comparison.tests), folder / "group_tests.csv")
        write_csv(named(groups.comparison.means), folder / "group_means.csv")
