"""The lines of a text, held as places in its bytes, so that a long file needs no Python loop."""

import codecs
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

_BYTES_AT_ONCE = 2**20  # which keeps the working arrays in the processor's cache
# A program that takes UTF-8 for Western European saves the byte-order mark as these letters.
_MISREAD_MARK = codecs.BOM_UTF8.decode("cp1252")


@dataclass(frozen=True)
class Lines:
    data: bytes  # UTF-8, in which every line ends with \n or \r\n
    numbers: np.ndarray  # as an editor shows them
    starts: np.ndarray
    ends: np.ndarray  # the place of each \n

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, which: slice | np.ndarray) -> "Lines":
        return Lines(self.data, self.numbers[which], self.starts[which], self.ends[which])

    def line(self, place: int) -> str:
        return self.data[self.starts[place] : self.ends[place]].decode().removesuffix("\r")

    def numbered(self, number: int) -> str:
        return self.line(int(np.searchsorted(self.numbers, number)))

    def between(self, first: float, stop: float = np.inf) -> "Lines":
        return self[slice(*np.searchsorted(self.numbers, [first, stop]))]

    def without(self, places: Iterable[int]) -> "Lines":
        dropped = list(places)
        return self[np.delete(np.arange(len(self)), dropped)] if dropped else self

    def pieces(self, size: int) -> Iterator["Lines"]:
        """Runs of lines of about `size` bytes."""
        cuts = self.starts.searchsorted(np.arange(size, len(self.data), size))
        for first, stop in zip([0, *cuts], [*cuts, len(self)], strict=True):
            if stop > first:
                yield self[first:stop]

    def joined(self, prefix: bytes) -> bytes:
        cuts = np.flatnonzero(self.starts[1:] != self.ends[:-1] + 1)
        runs = zip(self.starts[np.r_[0, cuts + 1]], self.ends[np.r_[cuts, -1]], strict=True)
        whole = memoryview(self.data)
        return b"".join([prefix, *(whole[start : end + 1] for start, end in runs)])

    def count(self, character: str) -> np.ndarray:
        """How often each line holds a character. For a space: how many words it holds."""
        counts = [np.empty(0, np.int32)]
        for piece in self.pieces(_BYTES_AT_ONCE):
            first = piece.starts[0]
            own = np.frombuffer(self.data, np.uint8)[first : piece.ends[-1] + 1]
            if character == " ":
                hits = own > ord(" ")
                hits[:-1] &= ~hits[1:]
            else:
                hits = own == ord(character)
            # A line that is left out between two may hold the character too, so both ends count.
            bounds = np.column_stack([piece.starts, piece.ends]).ravel() - first
            is_adjoined = (bounds[2::2] == bounds[1:-1:2] + 1).all()
            bounds, step = (bounds[::2], 1) if is_adjoined else (bounds, 2)
            sums = np.add.reduceat(hits.view(np.uint8), bounds, dtype=np.uint8)
            if sums.sum(dtype=np.int64) != np.count_nonzero(hits):  # a byte was too small
                sums = np.add.reduceat(hits, bounds, dtype=np.int32)
            counts.append(sums[::step])
        return np.concatenate(counts)

    def with_joins(self, runs: list[tuple[int, int]]) -> "Lines":
        """Each run, from its first place to its last, becomes one line."""
        data, ends = bytearray(self.data), self.ends.copy()
        for first, last in runs:
            span = slice(self.starts[first], self.ends[last])
            line = data[span].replace(b"\r", b"").replace(b"\n", b" ")
            data[span], ends[first] = line.ljust(span.stop - span.start), ends[last]
        inner = (place for first, last in runs for place in range(first + 1, last + 1))
        return replace(self, data=bytes(data), ends=ends).without(inner)


def lines_of(data: bytes, encoding: str | None = None) -> Lines:
    """Those that are not blank."""
    if encoding or not data.isascii():
        from bs4 import UnicodeDammit

        stated = [codecs.lookup(encoding).name] if encoding else []
        text = UnicodeDammit(data, stated, user_encodings=["utf-8", "cp1252", "latin-1"])
        data = (text.unicode_markup or "").replace(_MISREAD_MARK, "").encode()
    data = data if data.endswith(b"\n") else data + b"\n"
    codes = np.frombuffer(data, np.uint8)
    # \r\n stays, since replacing it takes as long as parsing the numbers, and holds the GIL.
    if b"\r" in data and (codes[_places(codes, "\r") + 1] != ord("\n")).any():
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        codes = np.frombuffer(data, np.uint8)
    if b"\0" in data:
        line = data.count(b"\n", 0, data.index(b"\0")) + 1
        raise ValueError(f"line {line} has a null byte: the file is damaged, or is not text.")
    ends = _places(codes, "\n")
    lines = Lines(data, np.arange(1, len(ends) + 1), np.r_[0, ends[:-1] + 1], ends)
    lines = lines.without(np.flatnonzero(lines.starts == ends))
    padded = np.flatnonzero((codes[lines.starts] <= ord(" ")) & (codes[lines.ends - 1] <= ord(" ")))
    return lines.without(padded[lines[padded].count(" ") == 0])


def _places(codes: np.ndarray, character: str) -> np.ndarray:
    firsts = range(0, len(codes), _BYTES_AT_ONCE)
    hits = (k + np.flatnonzero(codes[k : k + _BYTES_AT_ONCE] == ord(character)) for k in firsts)
    return np.concatenate(list(hits))
