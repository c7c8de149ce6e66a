"""Log densities of many rows under many systems, eight rows at a time.

`blocks` is (rows / 8, width, 8): a row in each lane. A density falls with every channel's residual,
so a system is given up as soon as it is too poor to matter, and an upper bound stands in.
"""

import numpy as np

from statecut.kernels.dynamics.whiteners import log_normaliser
from statecut.kernels.jit import kernel
from statecut.kernels.simd.lanes import (
    LANES,
    load,
    scatter,
    spread_double,
    store,
    where_less,
)
from statecut.kernels.simd.tiles import TILE_ROWS, aligned_zeros, tile_product, whole_tiles


@kernel
def tiled(whiteners: np.ndarray, rounding: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All the whiteners' rows, each system's padded to whole tiles, and the log normalisers.

    These lose what noise of each channel's `rounding` variance would cost, which keeps a system
    from collapsing on repeated values.
    """
    systems, channels, width = whiteners.shape
    height = whole_tiles(channels)
    stacked, normalisers = np.zeros((systems * height, width)), np.empty(systems)
    for k in range(systems):
        normalisers[k] = log_normaliser(whiteners[k])
        for row in range(channels):
            for column in range(width):
                stacked[k * height + row, column] = whiteners[k, row, column]
            for c in range(len(rounding)):
                normalisers[k] -= 0.5 * rounding[c] * whiteners[k, row, width - channels + c] ** 2
    return stacked, normalisers


@kernel
def log_densities(
    blocks: np.ndarray,
    systems: tuple[np.ndarray, np.ndarray],
    regressors: int,
    floors: np.ndarray,
    densities: np.ndarray,
) -> None:
    """Write `densities`, (rows, systems), for `tiled` systems.

    A density is log |A_present| - (channels log 2π + ‖A z‖²) / 2, and is exact where it is over the
    row's floor. There is a floor for every lane of the blocks. Its plain twin is `gappy_emission`
    in tests/reference/switching.py.
    """
    stacked, normalisers = systems
    count, width = len(normalisers), blocks.shape[1]
    height, found = len(stacked) // count, aligned_zeros(count, LANES)
    for start in range(0, len(densities), LANES):
        block, bar = blocks[start // LANES], load(floors, start)
        for k in range(count):
            own = spread_double(normalisers[k])
            for row in range(0, height, TILE_ROWS):
                depth = min(width, regressors + row + TILE_ROWS)
                a, b, c, d = tile_product(stacked, block, k * height + row, 0, depth)
                own = own - 0.5 * ((a * a + b * b) + (c * c + d * d))
                if not where_less(bar, own):
                    break
            store(found, k, own)
        for k in range(count):
            scatter(densities, (start, k), count, len(densities) - start, load(found, k))
