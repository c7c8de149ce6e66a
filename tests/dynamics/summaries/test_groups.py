from itertools import combinations, groupby

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from simulated_groups import simulated_study
from statecut.dynamics.summaries.bouts import bout_table, transition_counts
from statecut.dynamics.summaries.groups import animal_measures, compare_groups


def compared(seed, n_permutations=199, **options):
    return compare_groups(animal_measures(*simulated_study(seed, **options)), n_permutations, seed)


def one_measure(values, groups, animals=None):
    table = pd.DataFrame({"animal": animals or range(len(values)), "group": list(groups)})
    return table.assign(measure="usage", behaviour=0, to=None, value=values)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 2), st.booleans()), min_size=1, max_size=25))
def test_bouts_and_transitions_stop_at_breaks(frames):
    labels, starts_anew = np.array(frames).T
    bouts = bout_table(labels, np.flatnonzero(starts_anew))
    runs = [
        (*key, len(list(run)))
        for key, run in groupby(zip(starts_anew.cumsum(), labels, strict=True))
    ]
    assert list(zip(bouts.part, bouts.behaviour, bouts.end - bouts.start, strict=True)) == runs
    changes = (np.diff(labels) != 0) & (starts_anew[1:] == 0)
    assert transition_counts(bouts).to_numpy().sum() == changes.sum()


def test_an_animals_files_are_pooled_and_untracked_frames_are_not_behaviour():
    first = bout_table(list("aabbbbcc"), tracked=[1, 1, 1, 1, 1, 0, 0, 0]).assign(file="1")
    bouts = pd.concat([first, bout_table(list("aaaac")).assign(file="2")])
    design = pd.DataFrame({"file": ["2", "1"], "animal": "m", "group": "g"})
    by_measure = animal_measures(bouts, design, frame_rate=2).groupby("measure")
    assert by_measure.value.agg(list).to_dict() == {
        "usage": [0.6, 0.3, 0.1],
        "bout_length": [1.5, 2, 0.5],
        "transition": [0.5, 0.5],
    }
    assert by_measure.get_group("transition").to.tolist() == ["b", "c"]
    with pytest.raises(ValueError, match=r"no animal and group for \['1'\]"):
        animal_measures(bouts, design[:1])


def test_one_measure_gets_the_exact_permutation_p_and_a_t_interval():
    values = np.array([0.1, 0.3, 0.25, 0.2, 0.28, 0.5, 0.4, 0.45])
    scores = stats.zscore(np.sqrt(values)) + stats.zscore(stats.rankdata(values))
    gaps = np.array([abs(scores[list(own)].sum()) for own in combinations(range(8), 4)])
    result = compare_groups(one_measure(values, "aaaabbbb"))
    assert result.tests.p_adjusted[0] == pytest.approx(np.mean(gaps >= gaps[0] - 1e-12), abs=0.008)
    assert result.least_p == pytest.approx(2 / 70, abs=0.006)
    interval = stats.ttest_1samp(values[4:], 0).confidence_interval()
    assert result.means.loc[1, ["low", "high"]].tolist() == pytest.approx(list(interval))


def test_an_animal_in_both_groups_is_compared_with_itself():
    before = np.linspace(0.1, 0.8, 8)
    values, groups = [*before, *before + 0.03], "a" * 8 + "b" * 8
    assert compare_groups(one_measure(values, groups)).tests.p_adjusted[0] > 0.5
    paired = compare_groups(one_measure(values, groups, [*range(8)] * 2))
    assert paired.paired and paired.tests.p_adjusted[0] == pytest.approx(2 / 256, abs=0.004)


def test_equal_or_absent_values_are_no_finding():
    for values in ([0.1] * 12, [np.nan] * 12, [np.nan] * 6 + [0.1, 0.2, 0.3] * 2):
        assert compare_groups(one_measure(values, "a" * 6 + "b" * 6), 99).tests.p_adjusted[0] == 1


@pytest.mark.parametrize("options", [{"sizes": (4, 7), "files": 2}, {"paired": True}])
def test_at_most_one_study_in_twenty_finds_a_difference_where_there_is_none(options):
    found = [compared(seed, **options).tests for seed in range(100)]
    assert sum(tests.p_adjusted[0] <= 0.05 for tests in found) <= stats.binom.ppf(0.99, 100, 0.05)
    assert sum(tests.p.min() <= 0.05 for tests in found) > 70  # what the correction prevents


@pytest.mark.parametrize(
    ("planted", "measure"),
    [("entries", "usage"), ("length", "bout_length"), ("order", "transition")],
)
def test_a_planted_difference_is_found(planted, measure):
    tests = compared(1, 999, sizes=(8, 8, 8), planted=planted).tests.query("p_adjusted <= 0.05")
    assert (
        (tests.measure == measure) & (tests.behaviour == 0) & (tests.highest == "group 2")
    ).any()
