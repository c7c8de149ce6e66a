"""Nested merges of initial intervals, from which every level can be read."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Hierarchy:
    """Each frame's initial interval, and the merges. No level's labels are stored."""

    leaves: np.ndarray  # (frames,) of all the sequences, joined
    linkage: np.ndarray  # (intervals - 1, 4), in SciPy's format

    @property
    def n_leaves(self) -> int:
        return len(self.linkage) + 1

    def labels_at(self, count: int) -> np.ndarray:
        """Each frame's cluster when `count` remain, numbered in order of first appearance."""
        merges = self.n_leaves - count
        roots = np.arange(self.n_leaves + merges)
        roots[self.linkage[:merges, :2].astype(np.int64)] = roots[self.n_leaves :, None]
        while not np.array_equal(higher := roots[roots], roots):
            roots = higher
        return pd.factorize(roots[self.leaves])[0].astype(np.int64)


def linkage_matrix(pairs: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """SciPy's linkage for merges in which slot `pairs[k, 0]` is absorbed into slot `pairs[k, 1]`.

    A re-identified system can lie nearer to a third than its parts did. Each height is raised just
    past the one before, so that SciPy's cuts and dendrograms follow the order of the merges.
    """
    count = len(pairs) + 1
    nodes, sizes = list(range(count)), [1] * count
    linkage, height = np.empty((count - 1, 4)), 0.0
    for step, (gone, kept) in enumerate(pairs):
        height = max(distances[step], height * (1 + 1e-12) + 1e-300)
        sizes[kept] += sizes[gone]
        linkage[step] = *sorted((nodes[gone], nodes[kept])), height, sizes[kept]
        nodes[kept] = count + step
    return linkage
