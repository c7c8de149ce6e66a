"""Figure 3 of Kawashima and Matsuyama: merge the nearest two systems, identify again, repeat."""

import numpy as np

from statecut.core.progress import progress
from statecut.dynamics.paper.distance import Clusters


def merge_nearest(clusters: Clusters) -> tuple[np.ndarray, np.ndarray]:
    """The (absorbed, kept) slots of each merge, and its distance.

    The figure keeps a table of all distances. Here each cluster keeps only a lower bound on the
    distance to its nearest later cluster, checked when it comes up, so memory is linear.
    """
    count = len(clusters)
    alive = np.arange(count)
    nearest, bounds = np.full(count, -1), np.full(count, np.inf)  # -1: to be looked for again

    def look_ahead(cluster: int) -> None:
        later = alive[alive.searchsorted(cluster) + 1 :]
        if len(later):
            distances = clusters.distances(cluster, later)
            nearest[cluster], bounds[cluster] = later[distances.argmin()], distances.min()

    for cluster in progress(range(count - 1, -1, -1), "Identifying intervals"):
        clusters.identify(cluster)
        look_ahead(cluster)

    pairs, heights = np.empty((count - 1, 2), np.int64), np.empty(count - 1)
    for step in progress(range(count - 1), "Merging systems"):
        while nearest[gone := int(bounds.argmin())] < 0:
            look_ahead(gone)
        kept = int(nearest[gone])
        pairs[step], heights[step] = (gone, kept), bounds[gone]
        alive, bounds[gone] = alive[alive != gone], np.inf
        clusters.merge(gone, kept)
        nearest[(nearest == gone) | (nearest == kept)] = -1
        earlier = alive[: alive.searchsorted(kept)]
        distances = clusters.distances(kept, earlier)
        closer = distances <= bounds[earlier]
        nearest[earlier[closer]], bounds[earlier[closer]] = kept, distances[closer]
        look_ahead(kept)
    return pairs, heights
