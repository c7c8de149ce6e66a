import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from statecut.kernels.dynamics.latent_states import invert_band


@settings(derandomize=True, deadline=None, max_examples=40)
@given(seed=st.integers(0, 10_000), count=st.integers(1, 50), reach=st.integers(1, 20))
def test_the_band_of_the_inverse_equals_that_of_a_dense_inverse(seed, count, reach):
    def band_of(matrix):
        padded = np.pad(matrix, ((0, reach), (0, 0)))
        return np.array([padded[i : i + reach, i] for i in range(count)])

    noise = np.random.default_rng(seed).normal(0, 0.3, (count, count))
    factor = np.triu(np.tril(noise), 1 - reach) + 2 * np.eye(count)
    band = band_of(factor)
    invert_band(band)
    np.testing.assert_allclose(band, band_of(np.linalg.inv(factor @ factor.T)), atol=1e-12)
