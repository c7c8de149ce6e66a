"""`BehaviourModel` beside claspy's CLaP (see claspy_peer.py), and on long recordings."""

from collections.abc import Iterator
from functools import partial

import claspy_peer
import numpy as np
from harness import Row, best_seconds

from statecut import BehaviourModel
from statecut.datasets.simulated_rhythms import switching_rhythms
from statecut.dynamics.scoring import matched_accuracy


def measure() -> Iterator[Row]:
    yield from beside_clap([(2000, 1), (10_000, 1), (18_000, 3)])
    yield from long_recordings(1_000_000)


def beside_clap(shapes: list[tuple[int, int]]) -> Iterator[Row]:
    cases = [switching_rhythms(n, 3, width, n // 5, 0.3, random_state=9000) for n, width in shapes]
    peers = claspy_peer.clap([case.sequence for case in cases]) if claspy_peer.PYTHON else []
    for index, (sequence, truth) in enumerate(cases):
        size = "{:,} frames × {}".format(*sequence.shape)
        fit = partial(BehaviourModel().fit_predict, sequence)
        note = f"{matched_accuracy(truth, fit()):.1%} right"
        peer: tuple = ("", None)
        if peers:
            peer = ("claspy's CLaP", peers[index][1])
            note += f", against {matched_accuracy(truth, peers[index][0]):.1%}"
        yield Row("find behaviours and label", size, best_seconds(fit), *peer, note)
        both = best_seconds(lambda own=sequence: BehaviourModel().fit(own).composition_)
        yield Row("find behaviours and the systems in them", size, both, *peer)


def long_recordings(frames: int) -> Iterator[Row]:
    sequence, truth = switching_rhythms(frames, 8, 15, 1000, random_state=9000)
    size, taught = f"{frames:,} frames × 15", np.where(np.arange(frames) % 800 < 200, truth, np.nan)
    for name, model, labels in [
        ("shapes", BehaviourModel(), None),
        ("averages", BehaviourModel(8, basis="averages"), None),
        ("taught", BehaviourModel(), taught),
    ]:
        yield Row(f"fit, {name}", size, best_seconds(partial(model.fit, sequence, labels), 1))
        yield Row(f"predict, {name}", size, best_seconds(partial(model.predict, sequence)))
