"""Whether a label comes back when the model is fitted again to a little less of the data."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from statecut.core.threads import map_jobs
from statecut.core.validation import check_count
from statecut.dynamics.scoring import confusion
from statecut.dynamics.sequences import as_sequences

_LEFT_OUT = 0.1
_MOST_TRIMMED = 10  # frames


def reproducibility(
    model: Any, sequences: Any, n_refits: int = 5, random_state: Any = 0
) -> pd.Series:
    """Hennig's (2007) cluster-wise stability of each label of a fitted model, from 0 to 1.

    Each refit lacks the first few frames of every recording, and a stretch of a tenth of it, at
    another place each time. A label's score is its Jaccard index with the refit's most similar
    label, on the frames that the refit saw, averaged over the refits. Under 0.5, a label should
    not be relied on. A label that no frame has is left out.

    Parameters
    ----------
    model : a fitted `HybridSystem`, `BehaviourModel` or `RecordingSegmenter`, not taught.
    sequences : those that it was fitted to.
    n_refits, random_state : how many fits this costs, and the seed of what they lack.

    Examples
    --------
    >>> from statecut import HybridSystem
    >>> from statecut.datasets.simulated_motion import switching_rotations
    >>> signal = switching_rotations(800, 2, random_state=0).sequence
    >>> (reproducibility(HybridSystem(2).fit(signal), signal, n_refits=2) > 0.8).tolist()
    [True, True]
    """
    check_count("n_refits", n_refits)
    if getattr(getattr(model, "system_", model), "taught_", False):
        raise ValueError(
            "This model was taught, and its refits would not be. Judge it on labels that it was "
            "not shown instead."
        )
    labels, given = model.predict(sequences), as_sequences(sequences, allow_missing=True)
    items, labels = (list(sequences), labels) if given.several else ([sequences], [labels])
    rng, refits = np.random.default_rng(random_state), []
    for refit in range(n_refits):
        pieces, before = [], []
        for item, array, own in zip(items, given.arrays, labels, strict=True):
            frames = item.iloc if isinstance(item, pd.DataFrame) else array
            for rows in _kept(len(array), (refit + rng.random()) / n_refits, rng):
                if not np.isnan(array[rows]).all():
                    pieces.append(frames[rows])
                    before.append(np.asarray(own)[rows])
        refits.append((model, pieces, before))
    overlaps = map_jobs(_overlaps, refits, "refitting")
    scores = pd.concat(overlaps, axis=1).mean(axis=1).sort_index()
    return scores.rename("reproducibility").rename_axis(None)


def _overlaps(refit: tuple[Any, list[Any], list[np.ndarray]]) -> pd.Series:
    """Each earlier label's best Jaccard index with those of a model fitted to these pieces."""
    model, pieces, before = refit
    both = confusion(before, clone(model).fit(pieces).predict(pieces))
    either = np.add.outer(both.sum(axis=1).to_numpy(), both.sum().to_numpy()) - both
    return (both / either).max(axis=1)


def _kept(length: int, place: float, rng: np.random.Generator) -> list[slice]:
    """The rows before and after the stretch that is left out, at `place` from 0 to 1."""
    gap = int(_LEFT_OUT * length)
    if not gap:
        return [slice(length)]
    first, start = int(rng.integers(min(gap, _MOST_TRIMMED))) + 1, int(place * (length - gap))
    return [slice(first, start), slice(start + gap, length)]
