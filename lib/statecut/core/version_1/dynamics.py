"""Version 1 of linear systems, their clustering and the hybrid system."""

from collections.abc import Callable

from statecut.core.encoding import Saved
from statecut.core.version_1.objects import Old, settings_of


def _linear_system(old: Old) -> Saved:
    names = ("F", "g", "Q", "initial_mean", "initial_covariance", "H", "R")
    return Saved("LinearSystem", settings_of(old, *names), {})


CONVERTERS: dict[str, Callable[[Old], Saved]] = {"LinearSystem": _linear_system}
