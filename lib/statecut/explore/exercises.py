"""How the lessons' exercises check themselves."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from statecut.reports import NOT_TRIED
from statecut.reports.notebook import literal, record, say


def check(
    number: int,
    answer: Any,
    expected: Any | Callable[[Any], bool],
    hint: str,
    tolerance: float = 1e-3,
) -> None:
    """Say whether an exercise is right, and record that. An answer of `...` has not been tried.

    `expected` is the right answer, or a test that any right answer passes; the test gets lists of
    numbers as an array. Numbers may be off by `tolerance`, as a share of the largest expected, or
    rounded to two decimals or more. A wrong answer raises no error, so that the rest of the lesson
    still runs; an error that it causes in the test is shown.

    Examples
    --------
    >>> check(1, 0.9772, 0.5 ** (1 / 30), hint="Halve in 30 frames.")  # shows "right"
    <IPython...
    """
    if _is_blank(answer):
        verdict, remark = NOT_TRIED, "Replace the `...`, and run the cell again."
    else:
        fault = _fault(answer, expected, tolerance)
        verdict, remark = ("right", "") if fault is None else ("not right yet", fault + hint)
    say(f"**Exercise {number}: {verdict}.** {remark}")
    record(**{f"exercise_{number}": verdict})


def _is_blank(answer: Any) -> bool:
    if isinstance(answer, list | tuple):
        return any(map(_is_blank, answer))
    return answer is ... or answer is None


def _fault(answer: Any, expected: Any, tolerance: float) -> str | None:
    """None for a right answer, and else what can be said of a wrong one."""
    try:
        if callable(expected):
            return None if expected(_as_array(answer)) else ""
        if np.shape(answer) != np.shape(expected):
            return f"Your answer has the shape {np.shape(answer)}, not {np.shape(expected)}. "
        return None if _agree(np.asarray(answer), np.asarray(expected), tolerance) else ""
    except Exception as error:
        return f"Checking your answer raised {literal(f'{type(error).__name__}: {error}')}. "


def _as_array(answer: Any) -> Any:
    """Lists of numbers, as people type a matrix. Anything else stays as it is."""
    if isinstance(answer, list | tuple):
        with suppress(ValueError):  # rows of several lengths
            if (array := np.array(answer)).dtype.kind in "biufc":
                return array
    return answer


def _agree(answer: np.ndarray, expected: np.ndarray, tolerance: float) -> bool:
    if expected.dtype.kind not in "iufc":
        return np.array_equal(answer, expected)
    size, miss = np.abs(expected).max(initial=0), np.abs(answer - expected)
    if expected.dtype.kind in "iu":  # a count or a label is not rounded
        return bool(np.all(miss < 1e-6))
    allowed = np.full(miss.shape, tolerance * size + 1e-12)
    for decimals in range(8, 1, -1):
        # Half of the last digit, unless that would let 0.00 pass for something small.
        rounding = min(0.5 * 10.0**-decimals, 0.05 * size)
        is_rounded = np.abs(answer - np.round(answer, decimals)) < 1e-12
        allowed = np.where(is_rounded, tolerance * size + rounding + 1e-12, allowed)
    return bool(np.all(miss <= allowed))
