"""Version 1 of the published clustering's levels."""

from typing import Any

from statecut.core.version_1.objects import Old, settings_of


def paper_levels(old: Old) -> dict[str, Any]:
    own = settings_of(old, "centre", "unit", "constraint", "errors")
    return own | settings_of(old.hierarchy, "leaves", "linkage")
