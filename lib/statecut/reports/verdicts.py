"""From measurements to a verdict for `claims_table`: True, False, or None for "cannot tell"."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binomtest

_SIGNIFICANCE = 0.05
_AGREEMENT = 0.75


def sign_test(gains: ArrayLike) -> tuple[bool | None, str]:
    """Whether independent, paired gains lean above zero or below it, and the counts in words.

    The test is two-sided, at 5%, and leaves ties out.

    Examples
    --------
    >>> sign_test([1, 2, 0, -1])
    (None, 'better on 2 of 4 and worse on 1 (sign test, p = 1)')
    """
    gains = np.asarray(gains, dtype=float)
    wins, losses = int(np.sum(gains > 0)), int(np.sum(gains < 0))
    p = binomtest(wins, wins + losses).pvalue if wins + losses else 1.0
    words = f"better on {wins} of {len(gains)} and worse on {losses} (sign test, p = {p:.2g})"
    return (wins > losses if p < _SIGNIFICANCE else None), words


def across_settings(outcome: bool, others: Iterable[bool]) -> tuple[bool | None, str]:
    """A sensitivity analysis: the outcome stands if three quarters of the settings share it.

    Examples
    --------
    >>> across_settings(True, [True, True, False, False])
    (None, 'It holds under 2 of 4 settings.')
    """
    held = np.fromiter(others, bool)
    words = f"It holds under {held.sum()} of {len(held)} settings."
    return (bool(outcome) if np.mean(held == outcome) >= _AGREEMENT else None), words
