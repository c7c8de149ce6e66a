"""Where the shipped notebooks and data are."""

from pathlib import Path
from typing import Literal

_PACKAGE = Path(__file__).resolve().parent.parent


def shipped_folder(name: Literal["notebooks", "data"]) -> Path:
    """A wheel holds these folders inside the package; a checkout holds them beside lib/."""
    inside = _PACKAGE / name
    return inside if inside.is_dir() else _PACKAGE.parent.parent / name
