"""The default recogniser beside OpenCV's LBPH: galleries of 100 and 1,000, cores and start-up."""

import tempfile
from collections.abc import Iterator
from copy import copy
from functools import partial
from pathlib import Path

import numpy as np
from harder_faces import many_subjects
from harness import Row, beside_imports, best_seconds, in_new_process
from opencv_peers import OpenCV

from statecut import LatticeClassifier, limit_threads
from statecut.datasets.face_protocol import Split, jittered_views, split_shots
from statecut.lattice.features import LocalFeatures

_PEERS = {"OpenCV LBPH": OpenCV(), "OpenCV LBPH, radius 3, 3 × 3": OpenCV(settings=(3, 8, 3, 3))}
_WHOLE_RUN = """
import numpy as np
from statecut import LatticeClassifier
train, labels, test, _ = np.load({path!r}).values()
LatticeClassifier().fit(train, labels).predict(test)
"""


def measure() -> Iterator[Row]:
    views = jittered_views(many_subjects(1000), 1)
    small, usual, large = (split_shots(views[:count], 7)[0] for count in (3, 100, 1000))
    yield from _beside_opencv(usual)
    yield from _cores(usual)
    work = "LatticeClassifier fit and predict, new process"
    yield beside_imports(work, "3 subjects", partial(_whole_run, small))
    for count, split in [(100, usual), (1000, large)]:
        seconds, peak = _whole_run(split)
        yield Row(work, f"{count:,} subjects × (7 + 3)", seconds, note=f"{peak:.2f} GB")


def _beside_opencv(split: Split) -> Iterator[Row]:
    train, probes, ours = split[:2], split.test_images, LatticeClassifier()
    peers = {name: best_seconds(partial(peer.fit, *train), 1) for name, peer in _PEERS.items()}
    fastest = min(peers, key=peers.__getitem__)
    seconds = best_seconds(partial(ours.fit, *train))
    note = "LBPH only stores its images' histograms"
    yield Row("LatticeClassifier.fit", "100 subjects × 7", seconds, fastest, peers[fastest], note)
    size = "300 probes, 100 subjects"
    seconds = best_seconds(partial(ours.predict, probes))
    for name, peer in _PEERS.items():
        theirs = best_seconds(partial(peer.predict, probes), 2, warm_up=False)
        yield Row("LatticeClassifier.predict", size, seconds, name, theirs)
    one, theirs = (best_seconds(partial(model.predict, probes[:1]), 20) for model in (ours, peer))
    yield Row("LatticeClassifier.predict", "1 probe, 100 subjects", one, name, theirs)
    for call in (ours.predict_proba, ours.align):
        yield Row(f"LatticeClassifier.{call.__name__}", size, best_seconds(partial(call, probes)))
    seconds = best_seconds(lambda: copy(ours).enrol(probes[:3], [100] * 3))
    yield Row("LatticeClassifier.enrol", "3 images, 100 subjects", seconds)
    seconds = best_seconds(lambda: copy(ours).remove(0), 1, warm_up=False)
    yield Row("LatticeClassifier.remove", "100 subjects × 7", seconds, note="it trains again")
    yield Row(
        "LocalFeatures", "300 images", best_seconds(partial(LocalFeatures().transform, probes))
    )


def _cores(split: Split) -> Iterator[Row]:
    classifier = LatticeClassifier()
    calls = {
        "100 subjects × 7": partial(classifier.fit, *split[:2]),
        "700 probes, 100 subjects": partial(classifier.predict, split.train_images),
    }
    for size, call in calls.items():
        seconds = []
        for threads in (2, 1):
            with limit_threads(threads):
                seconds.append(best_seconds(call))
        work = f"LatticeClassifier.{call.func.__name__}, two cores"
        yield Row(work, size, seconds[0], "one core", seconds[1])


def _whole_run(split: Split) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "split.npz"
        np.savez(path, *split)
        return in_new_process(_WHOLE_RUN.format(path=str(path)))
