import numpy as np
import pytest

from statecut.explore import exercises


@pytest.mark.parametrize(
    ("answer", "expected", "verdict"),
    [
        (..., 1, "not tried yet"),
        ([..., ...], [1, 2], "not tried yet"),
        (None, lambda answer: True, "not tried yet"),
        (np.array([1, 2 + 1e-9]), [1, 2], "right"),
        (0, lambda answer: answer == 0, "right"),
        ([1, 2.01], [1, 2], "not right yet"),
        (1, [1, 1], "not right yet"),
        (np.nan, 1, "not right yet"),
        ("one", 1, "not right yet"),
        ([[1], [1, 2]], [1, 2], "not right yet"),
        (3, lambda answer: np.linalg.eigvals(answer).max() < 1, "not right yet"),
    ],
)
def test_the_verdict_and_a_hint_only_after_a_wrong_answer(monkeypatch, answer, expected, verdict):
    said = []
    monkeypatch.setattr(exercises, "say", said.append)
    exercises.check(2, answer, expected, hint="Look again.")
    assert said[0].startswith(f"**Exercise 2: {verdict}.**")
    assert ("Look again." in said[0]) == (verdict == "not right yet")
