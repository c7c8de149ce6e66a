"""Comparing groups of animals by their behaviour, with the animal as the unit."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from statecut.core.validation import check_count
from statecut.dynamics.summaries.bouts import followed_by

USAGE, BOUT_LENGTH, TRANSITION = "usage", "bout_length", "transition"
_UNIT = ["animal", "group"]
_QUANTITY = ["measure", "behaviour", "to"]
_PERMUTATIONS_AT_ONCE = 500


class GroupComparison(NamedTuple):
    """What `compare_groups` found.

    Attributes
    ----------
    tests : a row for each measure of each behaviour, the clearest difference first: the `highest`
        and `lowest` groups, the `difference` of their means, `p` alone, and `p_adjusted`.
    means : each group's `mean` of each, its 95% t interval from `low` to `high`, and `animals`.
    least_p : the smallest p that so many animals could give. Above 0.05, nothing can be found.
    paired : whether any animal is in several groups, and so was compared with itself.
    """

    tests: pd.DataFrame
    means: pd.DataFrame
    least_p: float
    paired: bool


def animal_measures(
    bouts: pd.DataFrame, design: pd.DataFrame, frame_rate: float | None = None
) -> pd.DataFrame:
    """Each animal's usage, mean bout length and transition probabilities, as a tidy table.

    Parameters
    ----------
    bouts : the `bout_table` of every recording, one below the other, with a `file` column.
    design : the `file`, `animal` and `group` of each recording. An animal's files are pooled.
    frame_rate : gives bout lengths in seconds rather than frames.

    Returns
    -------
    A table of `animal`, `group`, `measure`, `behaviour`, `to`, `value` and `count`. The measure
    "usage" is a share of the tracked frames, of which it counts `count`. "bout_length" is a mean
    of `count` bouts. "transition" is the share of a behaviour's bouts that led `to` another,
    `count` times. A value is NaN where the animal gave nothing to take a mean or a share of.

    Examples
    --------
    >>> from statecut.dynamics.summaries.bouts import bout_table
    >>> bouts = bout_table(["rest", "rest", "rest", "walk"]).assign(file="a.csv")
    >>> design = pd.DataFrame({"file": ["a.csv"], "animal": ["m1"], "group": ["control"]})
    >>> animal_measures(bouts, design).query("measure == 'usage'").value.tolist()
    [0.75, 0.25]
    """
    if design.file.duplicated().any():
        raise ValueError(f"{design.file[design.file.duplicated()].iloc[0]} is listed twice.")
    if design[_UNIT].isna().any(axis=None):
        raise ValueError("Every file of the design needs an animal and a group.")
    if unknown := sorted(set(bouts.file.unique()) - set(design.file)):
        raise ValueError(f"The design gives no animal and group for {unknown[:5]}.")
    design = design[design.file.isin(bouts.file.unique())]
    units = design[_UNIT].drop_duplicates()
    unit_of_file = design.groupby(_UNIT, sort=False).ngroup().to_numpy()
    bouts = bouts.reset_index(drop=True)
    unit = unit_of_file[pd.Index(design.file).get_indexer(bouts.file)]
    names = pd.Index(bouts.behaviour.unique().tolist()).sort_values()
    behaviour, seen = names.get_indexer(bouts.behaviour), bouts.tracked.to_numpy() > 0

    frames, lengths, counts = np.zeros((3, len(units), len(names)))
    np.add.at(frames, (unit, behaviour), bouts.tracked)
    np.add.at(lengths, (unit, behaviour), (bouts.end - bouts.start) * seen / (frame_rate or 1))
    np.add.at(counts, (unit, behaviour), seen)
    following = followed_by(bouts)
    moves = np.zeros((len(units), len(names), len(names)))
    rows = following.index
    np.add.at(moves, (unit[rows], behaviour[rows], names.get_indexer(following)), 1)
    source, target = np.nonzero(moves.sum(axis=0))

    def tidy(measure: str, values: np.ndarray, count: np.ndarray, of: Any, to: Any) -> pd.DataFrame:
        quantities = pd.DataFrame({"measure": measure, "behaviour": of})
        quantities["to"] = pd.Series(to, quantities.index, dtype=object)
        table = units.merge(quantities, how="cross")
        return table.assign(value=values.ravel(), count=count.ravel().astype(np.int64))

    with np.errstate(invalid="ignore"):
        moved, left = moves[:, source, target], moves.sum(axis=2)[:, source]
        tables = [
            tidy(USAGE, frames / frames.sum(axis=1, keepdims=True), frames, names, None),
            tidy(BOUT_LENGTH, lengths / counts, counts, names, None),
            tidy(TRANSITION, moved / left, moved, names[source], names[target].tolist()),
        ]
    return pd.concat(tables, ignore_index=True)


def compare_groups(
    measures: pd.DataFrame, n_permutations: int = 9999, random_state: Any = 0
) -> GroupComparison:
    """Permutation tests of every measure, with Westfall and Young's step-down max-T correction.

    Whole animals are shuffled between the groups. An animal that is in several groups is compared
    with itself: its own groups are shuffled. Where the groups do not differ, the chance that any
    `p_adjusted` of the study is 0.05 or less is at most 5%, whatever the values' distribution.

    The statistic is the likelihood ratio of a one-way analysis of variance, on scores that are
    half value (the logarithm of a bout length, the square root of a share) and half rank. Ranks
    alone tie too often in small groups, and values alone let one odd animal hide a difference.
    It is charged 2 log(the number of tests of its measure), so that hundreds of transitions do
    not drown a few usages.

    Parameters
    ----------
    measures : from `animal_measures`.
    n_permutations, random_state : how many shuffles are drawn, and their seed.

    Examples
    --------
    >>> measures = pd.DataFrame({"animal": range(12), "group": ["control", "drug"] * 6})
    >>> measures = measures.assign(measure="usage", behaviour="walk", to=None)
    >>> measures["value"] = np.tile([0.2, 0.5], 6) + np.arange(12) / 100
    >>> found = compare_groups(measures).tests.iloc[0]
    >>> found.highest, bool(found.p_adjusted < 0.01)
    ('drug', True)
    """
    check_count("n_permutations", n_permutations)
    units, quantities = measures[_UNIT].drop_duplicates(), measures[_QUANTITY].drop_duplicates()
    group, group_names = pd.factorize(units.group)
    if len(group_names) < 2:
        raise ValueError(f"A comparison needs two groups or more, not {group_names.tolist()}.")
    if measures.duplicated(_UNIT + _QUANTITY).any():
        raise ValueError("An animal has two values of one measure. Pool its recordings first.")
    values = np.full((len(units), len(quantities)), np.nan)
    values[_numbered(measures, _UNIT), _numbered(measures, _QUANTITY)] = measures.value

    # Animals that were seen in one group only are exchangeable with each other.
    repeated = units.animal.duplicated(keep=False).to_numpy()
    blocks = np.where(repeated, pd.factorize(units.animal)[0], -1)
    is_length = (quantities.measure == BOUT_LENGTH).to_numpy()
    steadied = np.sqrt(values)
    steadied[:, is_length] = np.log(values[:, is_length])
    charges = 2 * np.log(quantities.groupby("measure").measure.transform("size").to_numpy())
    shuffles = _shuffles(group, blocks, n_permutations, np.random.default_rng(random_state))
    p, adjusted, order, least = _max_t(_scores(steadied), blocks, group, shuffles, charges)

    means = _group_means(values, group, group_names, quantities)
    by_group = means["mean"].to_numpy().reshape(len(quantities), -1)
    highest = np.nan_to_num(by_group, nan=-np.inf).argmax(axis=1)
    lowest = np.nan_to_num(by_group, nan=np.inf).argmin(axis=1)
    tests = quantities.assign(
        highest=group_names[highest],
        lowest=group_names[lowest],
        difference=np.fmax.reduce(by_group, axis=1) - np.fmin.reduce(by_group, axis=1),
        p=p,
        p_adjusted=adjusted,
    )
    paired = bool(repeated.any())
    return GroupComparison(tests.iloc[order].reset_index(drop=True), means, least, paired)


def _scores(values: np.ndarray) -> np.ndarray:
    """Each column's standardised values plus its standardised ranks. They know of no groups."""
    table = pd.DataFrame(values).round(12)
    table = table.where(np.broadcast_to(table.max() > table.min(), table.shape))
    by_value, by_rank = ((own - own.mean()) / own.std() for own in (table, table.rank()))
    return (by_value + by_rank).to_numpy()


def _numbered(table: pd.DataFrame, columns: list[str]) -> np.ndarray:
    """Each row's place among the distinct rows, in their order of appearance."""
    codes = pd.DataFrame({name: pd.factorize(table[name])[0] for name in columns})
    return codes.groupby(columns, sort=False).ngroup().to_numpy()


def _shuffles(
    group: np.ndarray, blocks: np.ndarray, count: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Batches of the groups, shuffled within each block."""
    for done in range(0, count, _PERMUTATIONS_AT_ONCE):
        batch = np.tile(group, (min(_PERMUTATIONS_AT_ONCE, count - done), 1))
        for block in np.unique(blocks):
            batch[:, blocks == block] = rng.permuted(batch[:, blocks == block], axis=1)
        yield batch


def _max_t(
    values: np.ndarray,
    blocks: np.ndarray,
    group: np.ndarray,
    shuffles: Iterator[np.ndarray],
    charges: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Each column's p and adjusted p, the columns from the clearest down, and the least p."""
    table = pd.DataFrame(values)
    by_block = table.groupby(blocks)
    known = (table.notna() & (by_block.transform("count") > 1)).to_numpy(dtype=float)
    centred = (table - by_block.transform("mean")).fillna(0).to_numpy()
    total = (centred**2).sum(axis=0)
    varies = total > 1e-20 * np.nansum(values**2, axis=0)
    n_groups = group.max() + 1
    freedom = np.maximum(by_block.count() - 1, 0).sum().to_numpy()
    bartlett = np.maximum(freedom - (n_groups + 1) / 2, 0) * varies

    def statistics(groups: np.ndarray) -> np.ndarray:
        members = ((groups == one).astype(float) for one in range(n_groups))
        between = sum((own @ centred) ** 2 / np.maximum(own @ known, 1) for own in members)
        unexplained = 1 - between / np.where(varies, total, 1)
        # One animal's noise is the least that the others are granted: equal values, which
        # rare transitions often have, would otherwise be infinite evidence.
        return -bartlett * np.log(unexplained + 1 / np.maximum(freedom, 1) ** 2) - charges

    observed = statistics(group[None])[0] - 1e-7  # a tie counts against the finding
    order = np.argsort(-np.where(varies, observed, -np.inf), kind="stable")
    # The true grouping is one of the permutations.
    alone, jointly = np.ones((2, len(observed)))
    count = same = 1
    for batch in shuffles:
        shuffled = statistics(batch)
        alone += (shuffled >= observed).sum(axis=0)
        weakest_first = np.where(varies, shuffled, -np.inf)[:, order[::-1]]
        best_of_rest = np.maximum.accumulate(weakest_first, axis=1)[:, ::-1]
        jointly += (best_of_rest >= observed[order]).sum(axis=0)
        renaming = batch[:, np.unique(group, return_index=True)[1]]
        same += int((renaming[:, group] == batch).all(axis=1).sum())
        count += len(batch)
    adjusted = np.empty(len(observed))
    adjusted[order] = np.maximum.accumulate(jointly) / count
    return alone / count, np.where(varies, adjusted, 1.0), order, same / count


def _group_means(
    values: np.ndarray, group: np.ndarray, names: pd.Index, quantities: pd.DataFrame
) -> pd.DataFrame:
    by_group = pd.DataFrame(values).groupby(group)
    mean, error, count = (
        part.to_numpy().T.ravel() for part in (by_group.mean(), by_group.sem(), by_group.count())
    )
    margin = error * stats.t.ppf(0.975, np.maximum(count - 1, 1))
    table = quantities.merge(pd.DataFrame({"group": names}), how="cross")
    most = np.where(table.measure == BOUT_LENGTH, np.inf, 1)
    low, high = np.maximum(mean - margin, 0), np.minimum(mean + margin, most)
    return table.assign(mean=mean, low=low, high=high, animals=count)
