"""Putting a run's files into the reports' folder: all of them, or none."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from statecut.reports.overview import index_page, our_pages
from statecut.reports.page import with_links_to

Files = Mapping[str, bytes | Path]  # by name: the content, or a finished file to move
_DIGEST = re.compile(r"-[0-9a-f]{8}\.html$")


def publish(files: Files, out: Path) -> None:
    """Write the files and a new index. After an error or an interrupt, `out` is as it was.

    A link to a notebook leads to its report as soon as the folder holds both, in whichever order
    they came.
    """
    with _transaction(out) as put:
        put(files)
        pages = list(our_pages(out))
        reports = {page.stem for page in pages}
        # Links lead only to runs with the defaults, so a sweep's runs leave other pages unread.
        is_target = not any(_DIGEST.search(name) for name in files if name.endswith(".html"))
        for page in (page for page in pages if is_target or page.name in files):
            text = page.read_bytes().decode(errors="replace")
            if (linked := with_links_to(text, reports)) != text:
                put({page.name: linked.encode()})
        if (index := index_page(out)) is not None:
            put({"index.html": index.encode(errors="replace")})


@contextmanager
def _transaction(out: Path) -> Iterator[Callable[[Files], None]]:
    """Every byte is on the disk before a file moves, and undoing a move needs no free space."""
    with tempfile.TemporaryDirectory(prefix=".statecut-", dir=out) as stage, ExitStack() as undo:

        def put(files: Files) -> None:
            folder = Path(tempfile.mkdtemp(dir=stage))
            drafts = {name: folder / str(number) for number, name in enumerate(files)}
            for name, draft in drafts.items():
                if isinstance(content := files[name], Path):
                    shutil.move(content, draft)
                else:
                    draft.write_bytes(content)
                with open(draft, "r+b") as file:
                    os.fsync(file.fileno())
            for name, draft in drafts.items():
                _move(draft, out / name, undo)

        yield put
        undo.pop_all()


def _move(draft: Path, target: Path, undo: ExitStack) -> None:
    if target.is_dir():
        raise IsADirectoryError(f"{target} is a folder.")
    for folder in reversed(target.parents):
        if not folder.is_dir():
            folder.mkdir()
            undo.callback(folder.rmdir)
    if target.exists():
        shutil.copymode(target, draft)
        earlier = draft.with_suffix(".earlier")
        undo.callback(lambda: earlier.exists() and earlier.replace(target))
        target.replace(earlier)
    else:
        undo.callback(target.unlink, missing_ok=True)
    draft.replace(target)
