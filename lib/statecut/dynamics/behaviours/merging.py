"""Ward's agglomeration, from the inner products of clusters' sums."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from statecut.dynamics.behaviours.chain import in_order_of_appearance

_CANDIDATES = 4


class Merge(NamedTuple):
    groups: np.ndarray  # before the merge: for each first cluster, the lowest one in its group
    kept: int
    gone: int
    loss: float  # the rise in the sum of squares


def ward_merges(
    products: np.ndarray, sizes: np.ndarray, families: np.ndarray | None = None
) -> Iterator[Merge]:
    """Every merge, cheapest first. With `families`, each becomes one before any two are joined."""
    products, sizes, groups = products.astype(float), sizes.astype(float), np.arange(len(sizes))
    alone = np.diag(products) / sizes
    losses = alone + alone[:, None] - _joined(products, sizes, groups)
    np.fill_diagonal(losses, np.inf)
    apart = np.zeros(losses.shape, bool) if families is None else families != families[:, None]
    within = 0 if families is None else len(sizes) - len(set(families))
    for step in range(len(sizes) - 1):
        allowed = np.where(apart, np.inf, losses) if step < within else losses
        kept, gone = sorted(divmod(int(allowed.argmin()), len(sizes)))
        yield Merge(groups, kept, gone, losses[kept, gone])
        groups = np.where(groups == gone, kept, groups)
        products[kept] += products[gone]
        products[:, kept] += products[:, gone]
        sizes[kept] += sizes[gone]
        alone[kept], alone[gone] = products[kept, kept] / sizes[kept], np.inf
        losses[kept] = losses[:, kept] = alone + alone[kept] - _joined(products, sizes, [kept])[0]
        losses[gone] = losses[:, gone] = losses[kept, kept] = np.inf


def _joined(products: np.ndarray, sizes: np.ndarray, rows: np.ndarray | list[int]) -> np.ndarray:
    own = np.diag(products)
    return (own + own[rows, None] + 2 * products[rows]) / (sizes + sizes[rows, None])


def nested_levels(
    products: np.ndarray, sizes: np.ndarray, families: np.ndarray
) -> tuple[dict[int, np.ndarray], list[int]]:
    """The groups at each count, of which `families` is one, and the counts to recommend.

    After that of `families` come those whose next merge loses most beside the one before.
    """
    groups, losses = {1: np.zeros(len(sizes), np.int64)}, {}
    for step, merge in enumerate(ward_merges(products, sizes, families)):
        groups[len(sizes) - step] = in_order_of_appearance(merge.groups)
        losses[len(sizes) - step] = max(merge.loss, 1e-12)
    chosen = len(set(families))
    others = [count for count in losses if count != chosen and count + 1 in losses]
    others.sort(key=lambda count: losses[count + 1] / losses[count])
    return dict(sorted(groups.items())), [chosen, *others][:_CANDIDATES]
