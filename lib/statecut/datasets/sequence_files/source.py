"""A file's bytes, unpacked if they are compressed, within the limit on size."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import IO

MOST_BYTES = 2**31
_HEAD_BYTES = 4096
_COMPRESSIONS = {b"\x1f\x8b\x08": "gzip", b"\xfd7zXZ\0": "lzma"} | {
    b"BZh%d1AY&SY" % level: "bz2" for level in range(1, 10)
}
_WORKBOOK_ENTRIES = {"[Content_Types].xml", "content.xml"}


class RefusalError(ValueError):
    """A sound file that is not read, as against a damaged one."""


@dataclass(frozen=True)
class Source:
    path: Path
    head: bytes  # the first few thousand bytes
    content: bytes | None = None  # all of them, unless they lie in `path` as they are

    def open(self) -> IO[bytes]:
        return open(self.path, "rb") if self.content is None else io.BytesIO(self.content)

    def read(self) -> bytes:
        return self.path.read_bytes() if self.content is None else self.content

    def entries(self) -> list[zipfile.ZipInfo]:
        """The files in a zip archive."""
        if not self.head.startswith(b"PK\x03\x04"):
            return []
        with damage_named("an archive"), self.open() as file, zipfile.ZipFile(file) as archive:
            entries = archive.infolist()
        check_size(sum(entry.file_size for entry in entries))
        return [e for e in entries if not e.is_dir() and not Path(e.filename).name.startswith(".")]

    def is_workbook(self) -> bool:
        is_xls = self.head.startswith(b"\xd0\xcf\x11\xe0")
        return is_xls or any(entry.filename in _WORKBOOK_ENTRIES for entry in self.entries())

    def is_npz(self) -> bool:
        entries = self.entries()
        return bool(entries) and all(entry.filename.endswith(".npy") for entry in entries)


def open_source(path: Path) -> Source:
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Give one file of it.")
    if (size := path.stat().st_size) > MOST_BYTES:
        raise ValueError(f"it has {size:,} bytes, past the limit of {MOST_BYTES:,}. Split it.")
    with open(path, "rb") as file:
        source = Source(path, file.read(_HEAD_BYTES)) if path.is_file() else _held(path, file)
    source = _unpacked(source)
    if not source.head:
        raise ValueError("it is empty.")
    return source


def check_size(size: float) -> None:
    if size > MOST_BYTES:
        raise RefusalError(
            f"it unpacks to {size:,.0f} bytes or more, past the limit of {MOST_BYTES:,}. Split it."
        )


@contextmanager
def damage_named(what: str) -> Iterator[None]:
    try:
        yield
    except (RefusalError, ImportError):
        raise
    except Exception as error:  # each format's library has errors of its own
        cause = str(error).split(". ")[0][:200] or type(error).__name__
        raise ValueError(f"it is damaged, or is not {what} ({cause}).") from error


def _held(path: Path, stream: IO[bytes]) -> Source:
    content = io.BytesIO()
    while piece := stream.read(2**24):
        content.write(piece)
        check_size(content.tell())
    whole = content.getvalue()
    return Source(path, whole[:_HEAD_BYTES], whole)


def _unpacked(source: Source) -> Source:
    for start, module in _COMPRESSIONS.items():
        if source.head.startswith(start):
            with damage_named("a compressed file"), source.open() as file:
                return _held(source.path, import_module(module).open(file))
    entries = source.entries()
    if not entries or source.is_workbook() or source.is_npz():
        return source
    if len(entries) > 1:
        names = [entry.filename for entry in entries[:5]]
        raise ValueError(f"it is an archive of {len(entries)} files, such as {names}. Unpack it.")
    with damage_named("an archive"), source.open() as file, zipfile.ZipFile(file) as archive:
        return _held(source.path, archive.open(entries[0]))
