"""Times the jobs that users wait for, here and at another git revision, in turn.

    python benchmarks/against_revision.py REVISION [WORD ...]

Only the jobs whose names hold one of the words are run. Leave the machine idle.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harder_faces import many_subjects

from statecut.datasets.face_protocol import jittered_views
from statecut.datasets.simulated_motion import switching_rotations

CHECKOUT = Path(__file__).resolve().parent.parent
FIRST_FIT = "the first fit after installation"
JOBS = {
    "a plain fit, 1,000 × 3": ("", "HybridSystem().fit(data['tiny'])"),
    "a plain fit, 2,000 × 4": ("", "HybridSystem().fit(data['small'])"),
    "a plain fit, 30,000 × 7": ("", "HybridSystem().fit(data['plain'])"),
    "a plain fit, 100,000 × 16": ("", "HybridSystem().fit(data['large'])"),
    "40% of the points lost in runs, 6,000 × 18": ("", "HybridSystem().fit(data['lost'])"),
    "a latent fit, 30,000 × 7": ("", "HybridSystem(latent=True).fit(data['plain'])"),
    "a latent fit, 30,000 × 7, noisy": ("", "HybridSystem(latent=True).fit(data['noisy'])"),
    "2,000 live updates": (
        "live = HybridSystem().fit(data['small']).live()",
        "for frame in data['small']: live.update(frame)",
    ),
    "read_sequence, 200,000 × 13": ("from statecut import read_sequence", "read_sequence('a.csv')"),
    **{
        f"the classifier's fit, {people:,} × 7": (
            "from statecut import LatticeClassifier",
            f"LatticeClassifier().fit(data['faces'][:{7 * people}], np.arange({7 * people}) // 7)",
        )
        for people in (40, 100, 300, 1000)
    },
    FIRST_FIT: ("", "HybridSystem().fit_predict(data['small'])"),
}
_PROGRAM = """
import timeit, numpy as np
from statecut import HybridSystem
data = dict(np.load("data.npz"))
{setup}
print(min(timeit.repeat({work!r}, number=1, repeat={repeats}, globals=globals())))
"""


def write_data(folder: Path) -> None:
    rng = np.random.default_rng(17)
    shapes = {"small": (2000, 5, 4), "plain": (30_000, 6, 7), "large": (100_000, 10, 16)}
    shapes |= {"tiny": (1000, 3, 3), "lost": (6000, 6, 18)}
    data = {name: switching_rotations(*shape, random_state=17)[0] for name, shape in shapes.items()}
    data["noisy"] = data["plain"] + rng.normal(0, 0.1, data["plain"].shape)
    data["lost"][(rng.random((300, 9)) < 0.4).repeat(20, 0).repeat(2, 1)] = np.nan
    views = jittered_views(many_subjects(1000), 1)[:, :7]
    np.savez(folder / "data.npz", **data, faces=views.reshape(-1, *views.shape[2:]))
    table = pd.DataFrame(rng.normal(size=(200_000, 12)).cumsum(axis=0), columns=[*"abcdefghijkl"])
    table.rename_axis("frame").round(4).to_csv(folder / "a.csv")


def seconds(job: str, checkout: Path, folder: Path) -> float:
    (setup, work), is_cold = JOBS[job], job == FIRST_FIT
    program = _PROGRAM.format(setup=setup, work=work, repeats=1 if is_cold else 5)
    environment = os.environ | {"PYTHONPATH": str(checkout / "lib"), "TQDM_DISABLE": "1"}
    if is_cold:
        environment["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(dir=folder)
    return float(
        subprocess.check_output([sys.executable, "-c", program], cwd=folder, env=environment)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("revision")
    parser.add_argument("words", nargs="*", default=[""])
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = subprocess.check_output(["git", "archive", asked.revision], cwd=CHECKOUT)
        subprocess.run(["tar", "x"], input=files, cwd=folder, check=True)
        write_data(folder)
        for job in (job for job in JOBS if any(word in job for word in asked.words)):
            then, now = (seconds(job, checkout, folder) for checkout in (folder, CHECKOUT))
            print(f"{job:45} {then:8.3f} s {now:8.3f} s {then / now:6.2f}×", flush=True)


if __name__ == "__main__":
    main()
