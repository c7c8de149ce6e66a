from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from statecut.dynamics.scoring import (
    agreement,
    confusion,
    label_scores,
    match_labels,
    matched_accuracy,
)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=20))
def test_accuracy_is_the_best_over_all_renamings(pairs):
    truth, found = np.array(pairs).T
    best = max(np.mean(np.array(names)[found] == truth) for names in permutations(range(4)))
    assert matched_accuracy(truth, found) == pytest.approx(best)


def test_text_labels_lists_and_unlabelled_frames():
    truth = [np.array(["run", "run", None]), np.array(["sit", "sit", "sit"])]
    found = [np.array([5, 5, 5]), np.array([2, 2, 9])]
    assert match_labels(truth, found) == {5: "run", 2: "sit"}
    assert matched_accuracy(truth, found) == 0.8


def test_unequal_lengths_are_named():
    with pytest.raises(ValueError, match="2 true labels, but 3 found"):
        matched_accuracy([0, 1], [0, 1, 1])


@pytest.mark.parametrize(
    ("frames", "true", "found"), [(9, 3, 4), (40, 1, 3), (40, 3, 1), (40, 1, 1), (20_000, 4, 9)]
)
def test_scores_from_counts_are_scikit_learns(frames, true, found):
    rng = np.random.default_rng(frames)
    truth = rng.integers(true, size=frames)
    labels = np.where(rng.random(frames) < 0.5, truth % found, rng.integers(found, size=frames))
    assert agreement(confusion(truth, labels)) == pytest.approx(
        {
            "accuracy": matched_accuracy(truth, labels),
            "adjusted_rand_index": metrics.adjusted_rand_score(truth, labels),
            "adjusted_mutual_information": metrics.adjusted_mutual_info_score(truth, labels),
            "homogeneity": metrics.homogeneity_score(truth, labels),
        },
        abs=1e-9,
    )


def test_each_label_is_scored_by_the_behaviours_that_stand_for_it():
    truth = np.array(list("aaaabbbbbc"))
    found = np.array([0, 0, 1, 2, 2, 2, 2, 2, 0, 2])
    scores = label_scores(confusion(truth, found))
    assert scores["found as"].tolist() == [[0, 1], [2], []]
    renamed = np.array(list("aab"))[found]
    np.testing.assert_allclose(scores.F1, metrics.f1_score(truth, renamed, average=None))
    wrong = np.array(list("bax"))[found]
    np.testing.assert_allclose(
        label_scores(confusion(truth, wrong), named=True).F1,
        metrics.f1_score(truth, wrong, labels=list("abc"), average=None),
    )


def test_nan_among_names_in_a_list_is_no_label():
    assert matched_accuracy(["run", np.nan, "sit"], [0, 0, 1]) == 1
    assert matched_accuracy([["run", "sit"], [np.nan, np.nan]], [[0, 1], [0, 0]]) == 1
