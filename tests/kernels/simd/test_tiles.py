import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal

from statecut.kernels.simd import tiles
from statecut.kernels.simd.tiles import padded

add_product, add_lower_product, add_symmetric_product = map(
    njit, (tiles.add_product, tiles.add_lower_product, tiles.add_symmetric_product)
)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(rows=st.integers(1, 20), depth=st.integers(1, 20), columns=st.integers(1, 20))
def test_products_equal_numpy(rows, depth, columns):
    rng = np.random.default_rng(0)
    left, right, base, square = (
        padded(rng.normal(size=shape))
        for shape in [(rows, depth), (depth, columns), (rows, columns), (rows, rows)]
    )
    out = np.full_like(base, np.nan)
    add_product(out, base, -1.0, left, right, depth)
    assert_allclose(out, base - left @ right, atol=1e-12)

    add_lower_product(out, base, np.tril(square), base, rows)
    assert_allclose(out, base + np.tril(square) @ base, atol=1e-12)

    out = np.full_like(square, np.nan)
    add_symmetric_product(out, square + square.T, 1.0, left, left.T.copy(), depth)
    assert_allclose(out, square + square.T + left @ left.T, atol=1e-12)
    assert_array_equal(out, out.T)
