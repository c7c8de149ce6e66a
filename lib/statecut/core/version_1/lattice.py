"""Version 1 of the lattice HMM and its baselines."""

from collections.abc import Callable

from statecut.core.encoding import Saved
from statecut.core.version_1.objects import Old

CONVERTERS: dict[str, Callable[[Old], Saved]] = {}
