import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from statecut.lattice.features import blur_matrix, blurred

SIDES = st.integers(1, 40)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(SIDES, SIDES, st.none() | SIDES, st.sampled_from([0.5, 1.1, 5.0]), st.integers(0, 2))
def test_a_blur_equals_the_dense_products(rows, columns, side, deviation, depth):
    planes = np.random.default_rng(0).normal(size=(2, depth, rows, columns)).astype(np.float32)
    down, across = (blur_matrix(steps, side or steps, deviation) for steps in (rows, columns))
    expected = down.astype(float) @ planes @ across.T
    np.testing.assert_allclose(blurred(planes, deviation, side), expected, atol=1e-5, strict=False)
