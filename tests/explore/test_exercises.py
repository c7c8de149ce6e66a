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
        (0.9772, 0.5 ** (1 / 30), "right"),
        ([0.71, 0.333], [0.5**0.5, 1 / 3], "right"),
        (0.97, 0.5 ** (1 / 30), "not right yet"),
        (0, 0.003, "not right yet"),
        (4590, 4591, "not right yet"),
        ([[1, 2], [2, 1]], lambda answer: (answer == answer.T).all(), "right"),
        ([[1, ...], [2, 1]], 1, "not tried yet"),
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


def test_an_error_in_the_check_is_shown(monkeypatch):
    said = []
    monkeypatch.setattr(exercises, "say", said.append)
    exercises.check(1, 3, lambda answer: answer.T, hint="")
    assert "AttributeError" in said[0]
