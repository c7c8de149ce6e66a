"""Checks of arguments that both halves need."""

from numbers import Integral
from typing import Any


def check_count(name: str, value: Any, least: int = 1) -> int:
    """A whole number of at least `least`, or an error that names the argument."""
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)
