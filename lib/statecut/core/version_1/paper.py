"""Version 1 of the published clustering's levels."""

from typing import Any

from statecut.core.version_1.objects import Old, settings_of

# What version 1 did, and had no setting for.
PAPER_SETTINGS = {"shared_noise": True, "ridge_floor": 2.0}


def paper_levels(old: Old) -> dict[str, Any]:
    own = settings_of(old, "centre", "unit", "constraint", "errors")
    return (
        own
        | {"ridge_floor": PAPER_SETTINGS["ridge_floor"]}
        | settings_of(old.hierarchy, "leaves", "linkage")
    )
