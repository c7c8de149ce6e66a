"""How long each explorer takes to open, and to redraw when a control moves."""

import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from harness import Row, best_seconds

from statecut import DynamicsClustering
from statecut.datasets.simulated_motion import switching_rotations
from statecut.explore import explore_eigenvalues, explore_faces, explore_hierarchy
from statecut.explore.explorer import Explorer


def measure() -> Iterator[Row]:
    yield from timed(
        explore_eigenvalues,
        "2 channels",
        {"modulus": np.linspace(0.5, 1.1, 7), "angle": range(10, 180, 30), "skew": [-1, 1, 2]},
    )
    for frames in (1_000, 1_000_000):
        recording = switching_rotations(frames, 6, 8, random_state=0).sequence
        yield from timed(
            partial(explore_hierarchy, DynamicsClustering().fit(recording)),
            f"{frames:,} frames × 8",
            {
                "centre": range(100, frames, frames // 4),
                "frames_shown": [100, 500, frames],
                "n_systems": range(1, 13),  # with every frame in view, the slowest case
            },
        )
    yield from timed(
        explore_faces,
        "10 people",
        {
            "person": [f"person {k}" for k in range(2, 6)],
            "rotation": range(5, 45, 10),
            "temperature": [10, 100, 1000],
        },
    )


def timed(open_explorer: Callable[[], Explorer], size: str, moves: dict) -> Iterator[Row]:
    name, explorer = getattr(open_explorer, "func", open_explorer).__name__, open_explorer()
    yield Row(f"{name}, opening", size, best_seconds(open_explorer, 1, warm_up=False))
    seconds = []
    for control, values in moves.items():
        for value in values:
            start = time.perf_counter()
            explorer.set(**{control: value})
            seconds.append(time.perf_counter() - start)
    note = f"median of {len(seconds)} moves; the slowest took {max(seconds):.2f} s"
    yield Row(f"{name}, a redraw", size, float(np.median(seconds)), note=note)
