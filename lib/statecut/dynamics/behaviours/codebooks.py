"""A recording as streams of symbols: codebooks of its windows, at every width."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from statecut.core.record import Record
from statecut.core.threads import map_threads
from statecut.dynamics.behaviours.scaling import Scaling
from statecut.kernels.dynamics import symbols as kernels
from statecut.kernels.dynamics.symbols import BRANCHES, SHAPE, SLOPES, SYMBOLS, VALUES

_WINDOWS_TO_LEARN = 4000
_VALUES_AT_ONCE = 2**16
_RESOLUTION = 0.35  # deviations of many channels, so that rests in nearly one posture are alike
_WIDEST = 1024
_MOST_OCTAVES = 10


class Encoded(NamedTuple):
    """One recording: its standard signal, and for each stream a symbol a step, -1 where unseen."""

    signal: np.ndarray
    symbols: list[np.ndarray]


@dataclass(frozen=True)
class Stream:
    """A codebook for windows of `taps` means, each of 2**octave frames."""

    octave: int
    taps: int
    view: int
    floor: float  # added to a window's size before it is divided by that
    tree: np.ndarray

    @classmethod
    def fit(cls, signals: list[np.ndarray], octave: int, taps: int, view: int) -> Self | None:
        """None where no window is seen."""
        lengths = np.array([len(signal) for signal in signals])
        left = np.repeat(lengths.cumsum(), lengths) - np.arange(lengths.sum())
        starts, frames = np.flatnonzero(left >= taps), np.concatenate(signals)
        lost = np.r_[0, np.isnan(frames).any(axis=1).cumsum()]
        whole = starts[lost[starts + taps] == lost[starts]]
        if 2 * len(whole) > len(starts):  # or a lost channel would get symbols of its own
            starts = whole
        if len(starts) > _WINDOWS_TO_LEARN:
            starts = np.sort(np.random.default_rng(0).choice(starts, _WINDOWS_TO_LEARN, False))
        sizes = kernels.windows(frames, starts, taps, view, 1.0)[1]
        starts, sizes = starts[sizes >= 0], sizes[sizes >= 0]
        if not len(starts):
            return None
        floor = float(0.05 * np.median(sizes) + 1e-5)
        seen = kernels.windows(frames, starts, taps, view, floor)[0]
        resolution = _RESOLUTION * (1 - 1 / frames.shape[1]) * (view == VALUES)
        tree = kernels.grow_tree(seen, resolution)
        return cls(octave, taps, view, floor, tree)

    def symbols(self, signal: np.ndarray) -> np.ndarray:
        """The symbol of the window around each row."""
        symbols, count = np.full(len(signal), -1, np.int16), len(signal) - self.taps + 1
        step = _VALUES_AT_ONCE // self.tree.shape[1] + 1
        for first in range(0, count, step):
            starts = np.arange(first, min(first + step, count))
            seen, sizes = kernels.windows(signal, starts, self.taps, self.view, self.floor)
            middle = symbols[first + (self.taps - 1) // 2 :][: len(starts)]
            np.copyto(middle, kernels.leaves(seen, self.tree), where=sizes >= 0)
        return symbols


@dataclass(frozen=True)
class Codebooks:
    """The scaling, and a stream for each width and view."""

    scaling: Scaling
    streams: list[Stream]

    @classmethod
    def fit(cls, arrays: list[np.ndarray]) -> Self:
        scaling = Scaling.fit(arrays, quieten_noise=True)
        taps = 16 if scaling.n_signals < 3 else 8 if scaling.n_signals < 9 else 4
        widest = min(_WIDEST, sum(map(len, arrays)) // 12)
        widths = [2**power for power in range(2, widest.bit_length())]
        plans = [(0, 1, VALUES)] + [
            ((width // taps or 1).bit_length() - 1, min(width, taps), view)
            for width in widths
            for view in (VALUES, SHAPE, SLOPES)
        ]
        pyramids = [_pyramid(scaling(array), plans[-1][0]) for array in arrays]
        streams = map_threads(lambda p: Stream.fit([own[p[0]] for own in pyramids], *p), plans)
        return cls(scaling, [stream for stream in streams if stream is not None])

    @property
    def n_octaves(self) -> int:
        return 1 + max((stream.octave for stream in self.streams), default=0)

    def encode(self, frames: np.ndarray) -> Encoded:
        pyramid = _pyramid(self.scaling(frames), self.n_octaves - 1)
        symbols = map_threads(lambda stream: stream.symbols(pyramid[stream.octave]), self.streams)
        return Encoded(pyramid[0], symbols)

    def count(self, recording: Encoded, rows: np.ndarray, counts: np.ndarray) -> None:
        """Add to `counts` (streams, rows, SYMBOLS + 1) the runs of each frame, in its row."""
        middles = [
            rows[np.minimum(np.arange(0, len(rows), 2**octave) + 2**octave // 2, len(rows) - 1)]
            for octave in range(self.n_octaves)
        ]
        for stream, symbols, own in zip(self.streams, recording.symbols, counts, strict=True):
            kernels.count_runs(symbols, middles[stream.octave], own)

    def look_up(self, recording: Encoded, tables: np.ndarray) -> np.ndarray:
        """Each frame's counts times `tables` (streams, SYMBOLS + 1, columns)."""
        assert tables.shape[:2] == (len(self.streams), SYMBOLS + 1)
        scores = np.zeros(((len(recording.signal) >> self.n_octaves) + 1, tables.shape[2]), "f4")
        for octave in reversed(range(self.n_octaves)):
            scores = np.repeat(scores / 2, 2, axis=0)[: -(-len(recording.signal) >> octave)]
            for stream, symbols, table in zip(self.streams, recording.symbols, tables, strict=True):
                if stream.octave == octave:
                    kernels.add_scores(symbols, np.ascontiguousarray(table, "f4"), scores)
        return scores

    def state(self) -> dict[str, Any]:
        return vars(self.scaling) | {"streams": [dict(vars(stream)) for stream in self.streams]}

    @classmethod
    def restore(cls, state: Record) -> Self:
        scaling = Scaling.restore(state)
        streams = []
        for part in state.parts("streams"):
            view = part.count("view", VALUES, SLOPES)
            taps = part.count("taps", 1 + (view == SLOPES))
            shape = BRANCHES + 1, (taps - (view == SLOPES)) * scaling.n_signals, BRANCHES
            tree = part.array("tree", shape, np.float32, -kernels.UNUSED, kernels.UNUSED)
            octave, floor = part.count("octave", 0, _MOST_OCTAVES), part.number("floor", 1e-6)
            streams.append(Stream(octave, taps, view, floor, tree))
        return cls(scaling, streams)


def _pyramid(signal: np.ndarray, octaves: int) -> list[np.ndarray]:
    pyramid = [signal]
    for _ in range(octaves):
        pyramid.append(kernels.halved(pyramid[-1]))
    return pyramid
