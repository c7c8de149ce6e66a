"""The accuracy table of docs/behaviours.md, on your own download of public benchmarks.

    python benchmarks/accuracy_behaviours.py PATH... [--part held-out] [--clap]

Each path is one benchmark, in one of three layouts:

- a folder of github.com/ermshaua/classification-label-profile, such as datasets/TSSB, datasets/UTSA
  or datasets/SKAB, which has desc.txt and properties.txt;
- a folder of CSV files, each with a `label` column;
- an .npz file with the arrays NAME/signal and NAME/labels.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import claspy_peer
import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

from statecut import BehaviourModel, HybridSystem

Series = tuple[np.ndarray, np.ndarray]


def read_benchmark(path: Path) -> Iterator[Series]:
    if path.suffix == ".npz":
        with np.load(path) as arrays:
            for key in arrays:
                if key.endswith("/signal"):
                    yield arrays[key], arrays[key.removesuffix("signal") + "labels"]
    elif (path / "desc.txt").exists():
        yield from _described(path)
    else:
        for table in map(pd.read_csv, sorted(path.glob("*.csv"))):
            yield table.drop(columns="label").to_numpy(float), pd.factorize(table["label"])[0]


def _described(folder: Path) -> Iterator[Series]:
    """A line of desc.txt is a name, a window and the changes. properties.txt has the labels."""
    descriptions, properties = (
        [line.strip(", ").split(",") for line in (folder / name).read_text("utf-8").splitlines()]
        for name in ("desc.txt", "properties.txt")
    )
    for (name, _, *changes), fields in zip(descriptions, properties, strict=True):
        text = folder / f"{name}.txt"
        signal = np.loadtxt(text) if text.exists() else np.load(folder / "data.npz")[name]
        labels = np.array(fields[-len(changes) - 1 :], int)
        if len(fields) > len(labels) + 1:  # TSSB, which joins its sources' classes in groups
            labels //= int(fields[2]) + 1
        yield signal, np.repeat(labels, np.diff([0, *map(int, changes), len(signal)]))


def covering(truth: np.ndarray, found: np.ndarray) -> float:
    """The mean over frames of the best Jaccard index of the frame's true bout with a found one."""
    bouts = [np.cumsum(np.r_[True, own[1:] != own[:-1]]) for own in (truth, found)]
    shared = pd.crosstab(*bouts).to_numpy()
    sizes = shared.sum(axis=1)
    return (
        sizes @ (shared / (sizes[:, None] + shared.sum(axis=0) - shared)).max(axis=1) / len(truth)
    )


def _timed(model: BehaviourModel | HybridSystem, signal: np.ndarray) -> tuple[np.ndarray, float]:
    start = time.perf_counter()
    return model.fit_predict(signal), time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument(
        "--part",
        choices=["all", "held-out", "rest"],
        default="all",
        help="held-out is every fourth series",
    )
    parser.add_argument("--hybrid", action="store_true", help="run HybridSystem too")
    parser.add_argument("--clap", action="store_true", help="run CLaP too: see claspy_peer.py")
    asked = parser.parse_args()
    print(
        "| benchmark | series | method | covering | AMI | ARI | median seconds |\n"
        + "|---" * 7
        + "|"
    )
    for path in asked.paths:
        series = [
            one
            for index, one in enumerate(read_benchmark(path))
            if asked.part in ("all", "held-out" if index % 4 == 3 else "rest")
        ]
        if not series:
            parser.error(f"{path} holds no series in any layout that is known.")
        signals = [signal for signal, _ in series]
        models = [BehaviourModel(), *[HybridSystem()] * asked.hybrid]
        results = {type(m).__name__: [_timed(m, signal) for signal in signals] for m in models}
        if asked.clap:
            results["CLaP"] = claspy_peer.clap(signals)
        for method, runs in results.items():
            pairs = [(z[z >= 0], run[0][z >= 0]) for (_, z), run in zip(series, runs, strict=True)]
            measures = (covering, adjusted_mutual_info_score, adjusted_rand_score)
            figures = [np.mean([measure(*pair) for pair in pairs]) for measure in measures]
            cells = " | ".join(f"{x:.3f}" for x in [*figures, np.median([run[1] for run in runs])])
            print(f"| {path.stem} | {len(series)} | {method} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
