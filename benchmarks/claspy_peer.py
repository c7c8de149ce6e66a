"""claspy's CLaP with its defaults. claspy needs an older Numba, so it runs in a Python of its own:

python -m venv claspy && claspy/bin/pip install claspy
export CLASPY_PYTHON=claspy/bin/python
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

PYTHON = os.environ.get("CLASPY_PYTHON")


def clap(signals: list[np.ndarray]) -> list[tuple[np.ndarray, float]]:
    """Each signal's labels and seconds, after runs on a short one that compile everything."""
    assert PYTHON, "Set CLASPY_PYTHON to a Python that has claspy."
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "series.npz")
        np.savez(path, *signals)
        subprocess.run([PYTHON, __file__, path], check=True)
        with np.load(path) as found:
            return [(found[f"arr_{n}"], seconds) for n, seconds in enumerate(found["seconds"])]


def _timed(signal: np.ndarray) -> tuple[np.ndarray, float]:
    from claspy.state_detection import AgglomerativeCLaPDetection

    start = time.perf_counter()
    try:
        labels = AgglomerativeCLaPDetection().fit_predict(signal.squeeze().astype(float))
    except ValueError as error:
        if "at least 2 unique labels" not in str(error):  # how it says that it found no change
            raise
        labels = np.zeros(len(signal), int)
    return labels, time.perf_counter() - start


if __name__ == "__main__":
    with np.load(sys.argv[1]) as archive:
        every = list(archive.values())
    wave = np.sin(np.r_[np.arange(500) / 3, np.arange(500) / 5]) + np.random.default_rng(0).normal(
        0, 0.1, 1000
    )
    for warm_up in (wave, np.c_[wave, wave**2]):
        _timed(warm_up)
    results, times = zip(*map(_timed, every), strict=True)
    np.savez(sys.argv[1], *results, seconds=times)
