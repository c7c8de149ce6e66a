"""Listing files as people number them, and replacing one so that no reader sees a part."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def natural_order(path: Path) -> list[tuple[list[str | int], str]]:
    """A sort key that puts 2 before 10, whatever the letter case."""

    def pieces(name: str) -> list[str | int]:
        split = re.split(r"([0-9]+)", name.casefold())
        return [int(piece) if place % 2 else piece for place, piece in enumerate(split)]

    return [(pieces(name), name) for name in path.parts]


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block has ended without an error."""
    target = Path(path).expanduser().resolve()
    if target.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Give the name of a file.")
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".statecut-{secrets.token_hex(8)}")
    try:
        with open(draft, "xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)
