"""How the lessons' exercises check themselves."""

from collections.abc import Callable
from typing import Any

import numpy as np

from statecut.reports.notebook import record, say


def check(
    number: int,
    answer: Any,
    expected: Any | Callable[[Any], bool],
    hint: str,
    tolerance: float = 1e-6,
) -> None:
    """Say whether an exercise is right, and record that. An answer of `...` has not been tried.

    `expected` is the right answer, or a test that any right answer passes. A wrong answer is no
    error, so that the rest of the lesson still runs.
    """
    parts = answer if isinstance(answer, list | tuple) else [answer]
    if any(part is ... or part is None for part in parts):
        verdict, remark = "not tried yet", "Replace the `...`, and run the cell again."
    elif _is_right(answer, expected, tolerance):
        verdict, remark = "right", ""
    else:
        verdict, remark = "not right yet", hint
    say(f"**Exercise {number}: {verdict}.** {remark}")
    record(**{f"exercise_{number}": verdict})


def _is_right(answer: Any, expected: Any, tolerance: float) -> bool:
    try:
        if callable(expected):
            return bool(expected(answer))
        same_shape = np.shape(answer) == np.shape(expected)
        return same_shape and bool(np.allclose(answer, expected, rtol=tolerance, atol=tolerance))
    except (AttributeError, IndexError, TypeError, ValueError):  # of the wrong type or shape
        return False
