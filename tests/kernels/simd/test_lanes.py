import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numba import njit

from reference.lattices import mean_field
from statecut.kernels.chains import left_right_chain as chain_kernel
from statecut.kernels.simd import plain_lanes
from statecut.kernels.simd.exponential import exp_of_negative, log1p_of_fraction
from statecut.kernels.simd.lanes import LANES, load, store


@njit
def exp_and_log1p(values, results):
    for i in range(0, len(values), LANES):
        store(results, (0, i), exp_of_negative(-20.0 * load(values, i)))
        store(results, (1, i), log1p_of_fraction(load(values, i)))


def test_polynomials_reach_single_precision():
    values = np.linspace(0, 1, 4096, dtype=np.float32)
    results = np.empty((2, len(values)), np.float32)
    exp_and_log1p(values, results)
    np.testing.assert_allclose(results[0], np.exp(-20.0 * values.astype(float)), rtol=4e-6)
    np.testing.assert_allclose(results[1], np.log1p(values.astype(float)), atol=4e-7)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 4), st.integers(0, 3), st.sampled_from([0.1, 3, 3000]), st.integers(0, 999))
def test_each_lane_of_a_no_skip_chain_equals_enumeration(states, spare, contrast, seed):
    rng = np.random.default_rng(seed)
    band = int(rng.integers(states)), int(rng.integers(states))
    steps = max(0, band[1] - band[0]) + 1 + spare
    start, end = 1.0 * (np.arange(states) <= band[0]), 1.0 * (np.arange(states) >= band[1])
    stay, enter = rng.uniform(0.1, 0.9, (2, states, LANES))
    moves = np.stack(np.broadcast_arrays(start[:, None], stay, enter, end[:, None]))
    moves = np.where(moves > 0, np.log(moves + 1e-300), chain_kernel.IMPOSSIBLE).astype("f4")
    emissions = (contrast * rng.normal(size=(steps, states, LANES))).astype("f4")
    posteriors, weights = np.zeros_like(emissions), np.empty((states + 1, LANES), "f4")

    chain_kernel.forward(moves, band, emissions, posteriors, weights)
    log_z = weights[0].copy()
    chain_kernel.backward(band, posteriors, weights)
    counts = np.zeros((states + 2, states))
    chain_kernel.add_transition_counts(posteriors, LANES, counts)

    for lane in range(LANES):
        chain = start, np.diag(stay[:, lane]) + np.diag(enter[1:, lane], 1), end
        exact, (posterior,), (moved,) = mean_field(emissions[..., lane], [chain], [None], [1])
        np.testing.assert_allclose(log_z[lane], exact, atol=1e-5 * max(1, contrast))
        np.testing.assert_allclose(posteriors[..., lane], posterior, atol=1e-5)
        counts[:states] -= moved
        counts[-2] -= posterior[0]
    np.testing.assert_allclose(counts, 0, atol=1e-4)


def test_plain_lanes_are_values_with_the_arithmetic_of_their_precision():
    a = b = plain_lanes.spread(1.0)
    a += np.float64(1e-9) + plain_lanes.load(np.arange(8, dtype=np.float32), 0)
    np.testing.assert_array_equal(a.numbers, np.arange(1, 9, dtype=np.float32), strict=True)
    assert plain_lanes.sum_of(b) == 8
    assert plain_lanes.trailing_zeros(plain_lanes.where_less(3.5, a)) == 3
