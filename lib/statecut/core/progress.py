"""A progress bar that appears only when work turns out to be long."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")

_SECONDS_BEFORE_SHOWING = 2.0


def progress(items: Iterable[Item], description: str, total: int | None = None) -> tqdm:
    """Text rather than a widget, since a saved widget shows 0%. TQDM_DISABLE=1 turns it off."""
    return tqdm(items, description, total, leave=False, delay=_SECONDS_BEFORE_SHOWING)
