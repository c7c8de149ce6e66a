"""Studies as bouts alone, in which every animal has habits of its own."""

import numpy as np
import pandas as pd


def simulated_study(seed, sizes=(8, 8), n_behaviours=8, files=1, paired=False, planted=None):
    """Bouts and a design. `planted` changes behaviour 0 in the last group.

    It is "entries" (entered three times as often), "length" (bouts twice as long) or "order"
    (it leads to behaviour 1 eight times as readily).
    """
    rng = np.random.default_rng(seed)
    popularity = rng.dirichlet(np.full(n_behaviours, 1.5))
    popularity[:2] = 1 / n_behaviours
    habits, tables, design = {}, [], []
    for group, size in enumerate(sizes):
        for number in range(size):
            animal = f"{number}" if paired else f"{group}-{number}"
            taste, pace = habits.setdefault(
                animal, rng.lognormal(0, [[0.3], [0.15]], (2, n_behaviours))
            )
            moves = np.tile(popularity * taste, (n_behaviours, 1)) * (1 - np.eye(n_behaviours))
            length = 20 * pace
            if group == len(sizes) - 1:
                moves[:, 0] *= 3 if planted == "entries" else 1
                moves[0, 1] *= 8 if planted == "order" else 1
                length[0] *= 2 if planted == "length" else 1
            steps = (moves / moves.sum(axis=1, keepdims=True)).cumsum(axis=1)
            for day in range(files):
                path = [0]
                for following in (
                    (rng.random((rng.integers(200, 500), 1, 1)) > steps).sum(2).tolist()
                ):
                    path.append(following[path[-1]])
                frames = rng.geometric(1 / length[path[1:]])
                design.append((f"{group}/{number}/{day}", animal, f"group {group}"))
                tables.append((np.full(len(frames), len(tables)), frames, path[1:]))
    design = pd.DataFrame(design, columns=["file", "animal", "group"])
    file, frames, behaviour = map(np.concatenate, zip(*tables, strict=True))
    bouts = {"file": pd.Categorical.from_codes(file, design.file), "behaviour": behaviour}
    return pd.DataFrame(bouts).assign(start=0, end=frames, part=0, tracked=frames), design
