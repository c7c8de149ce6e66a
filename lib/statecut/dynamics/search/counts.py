"""Which counts of systems to offer."""

import numpy as np

_CANDIDATES = 3
_SHARP_BEND = 2.0


def best_counts(scores: dict[int, float]) -> list[int]:
    """The best count; then a smaller one after which the gains fall sharply; then the next best."""
    ranked = sorted(scores, key=lambda count: -scores[count])
    if ranked and ranked[0] > 2:
        gains = np.diff([scores[count] for count in range(1, ranked[0] + 1)])
        bends = gains[:-1] / np.maximum(np.maximum.accumulate(gains[::-1])[-2::-1], 1e-9)
        if bends.max() >= _SHARP_BEND:
            ranked.insert(1, ranked.pop(ranked.index(int(bends.argmax()) + 2)))
    return ranked[:_CANDIDATES]
