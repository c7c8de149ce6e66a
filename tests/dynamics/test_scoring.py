from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from statecut.dynamics.scoring import match_labels, matched_accuracy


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
