"""dynamax's autoregressive HMM, in double precision, used as its documentation shows."""

from collections.abc import Callable

import jax
import numpy as np
from dynamax.hidden_markov_model import LinearAutoregressiveHMM

jax.config.update("jax_enable_x64", True)


def cache_in(folder: str) -> None:
    """Keep all compiled code on disk, however quickly it compiled, as Numba keeps ours."""
    jax.config.update("jax_compilation_cache_dir", folder)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def restarted_labels(series: np.ndarray, systems: int, restarts: int = 5) -> np.ndarray:
    """The labels of the likeliest of some runs of 50 iterations, each from k-means."""
    model = LinearAutoregressiveHMM(systems, series.shape[1], transition_matrix_stickiness=10.0)
    emissions = jax.numpy.array((series - series.mean(axis=0)) / series.std(axis=0))
    inputs, fits = model.compute_inputs(emissions), []
    properties = model.initialize(jax.random.PRNGKey(0))[1]

    @jax.jit  # traced once for all the restarts, which `fit_em` alone would not be
    def fit(start: object, emissions: object, inputs: object) -> tuple:
        return model.fit_em(start, properties, emissions, inputs, num_iters=50, verbose=False)

    for seed in range(restarts):
        start = model.initialize(jax.random.PRNGKey(seed), "kmeans", emissions=emissions)[0]
        fitted, history = fit(start, emissions, inputs)
        fits.append((np.nan_to_num(float(history[-1]), nan=-np.inf), fitted))
    best = max(fits, key=lambda fit: fit[0])[1]
    return np.asarray(model.most_likely_states(best, emissions, inputs))


def em_iteration(series: np.ndarray, systems: int) -> Callable[[], object]:
    """One whole iteration as a single compiled call, which is quicker than `fit_em`."""
    model = LinearAutoregressiveHMM(systems, series.shape[1])
    start, properties = model.initialize(jax.random.PRNGKey(0))
    emissions = jax.numpy.array(series)
    batch = emissions[None], model.compute_inputs(emissions)[None]
    state = model.initialize_m_step_state(start, properties)

    @jax.jit
    def iterate(parameters: object, batch: tuple) -> object:
        expected = jax.vmap(model.e_step, (None, 0, 0))(parameters, *batch)[0]
        return model.m_step(parameters, properties, expected, state)[0]

    return lambda: jax.block_until_ready(iterate(start, batch))
