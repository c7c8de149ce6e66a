"""Linear systems: Kalman inference, identification, the paper's clustering and preprocessing."""

from collections.abc import Callable, Iterator
from functools import partial

import jax
import numpy as np
from dynamax.linear_gaussian_ssm import inference
from harness import Row, best_seconds
from sklearn.decomposition import PCA
from statsmodels.tsa.api import VAR
from statsmodels.tsa.statespace import kalman_smoother

from statecut import DynamicsClustering, LinearSystem
from statecut.datasets.eye import EYE_CORNERS, eye_track
from statecut.datasets.simulated_motion import settling_systems, switching_rotations
from statecut.dynamics.preprocessing import KeypointAligner, SequencePCA

jax.config.update("jax_enable_x64", True)

Work = Callable[[], object]


def measure() -> Iterator[Row]:
    for size in (2, 8, 32):
        for frames, missing in ((200, 0.0), (5000, 0.0), (5000, 0.05)):
            yield from _kalman(size, frames, missing)
    yield from _identification()
    yield from _paper_clustering()
    yield from _preprocessing()


def _kalman(size: int, frames: int, missing: float) -> Iterator[Row]:
    """Every side returns the likelihood and each frame's mean and full covariance."""
    rng = np.random.default_rng(size)
    F = switching_rotations(2, 1, size, random_state=rng).systems[0].F
    system = LinearSystem(F, 0.1, 0.1, 0.0, 1.0, rng.normal(size=(size, size)) / size**0.5, 0.5)
    series = system.generate(frames, rng)
    series[rng.random(series.shape) < missing] = np.nan
    peers = {"statsmodels": _statsmodels(system, series)}
    if not missing:  # dynamax takes no missing values
        peers["dynamax"] = _dynamax(system, series)
    shape = f"{size} dimensions, {frames:,} frames" + (
        f", {missing:.0%} missing" if missing else ""
    )
    for task, (name, infer) in enumerate([("filter", system.filter), ("smoother", system.smooth)]):
        seconds = best_seconds(lambda infer=infer: infer(series).covariances)
        fastest, peer = min((best_seconds(work[task]), peer) for peer, work in peers.items())
        yield Row(f"Kalman {name}", shape, seconds, peer, fastest)


def _statsmodels(system: LinearSystem, series: np.ndarray) -> tuple[Work, Work]:
    size = len(system.F)
    model = kalman_smoother.KalmanSmoother(size, size)
    model.bind(series)
    model["transition"], model["state_intercept"], model["state_cov"] = system.F, system.g, system.Q
    model["design"], model["obs_cov"], model["selection"] = system.H, system.R, np.eye(size)
    model.initialize_known(system.initial_mean, system.initial_covariance)
    states_only = kalman_smoother.SMOOTHER_STATE | kalman_smoother.SMOOTHER_STATE_COV
    return model.filter, partial(model.smooth, smoother_output=states_only)


def _dynamax(system: LinearSystem, series: np.ndarray) -> tuple[Work, Work]:
    start = system.initial_mean, system.initial_covariance
    parameters = inference.make_lgssm_params(
        *start, system.F, system.Q, system.H, system.R, dynamics_bias=system.g
    )
    arguments = jax.device_put((parameters, series))

    def smoother(*arguments: object) -> tuple[object, ...]:
        result = inference.lgssm_smoother(*arguments)
        return result.marginal_loglik, result.smoothed_means, result.smoothed_covariances

    compiled = jax.jit(inference.lgssm_filter), jax.jit(smoother)
    return tuple(lambda run=run: jax.block_until_ready(run(*arguments)) for run in compiled)


def _identification() -> Iterator[Row]:
    for frames, channels in ((100, 2), (100_000, 16)):
        series = switching_rotations(frames, 1, channels, random_state=0).sequence
        yield Row(
            "LinearSystem.identify",
            f"{frames:,} frames × {channels}",
            best_seconds(partial(LinearSystem.identify, series)),
            "statsmodels VAR",
            best_seconds(lambda series=series: VAR(series).fit(1)),
        )


def _paper_clustering() -> Iterator[Row]:
    eye = KeypointAligner(EYE_CORNERS).fit_transform(eye_track())
    simulated = [settling_systems(frames, random_state=0).sequence for frames in (100, 30_000)]
    for series in (*simulated, eye[:1000], eye):
        model = DynamicsClustering("paper")
        seconds = best_seconds(partial(model.fit, series), repeats=2)
        shape = f"{len(series):,} frames × {series.shape[1]}"
        yield Row(
            "The paper's clustering", shape, seconds, note=f"{len(model.errors_):,} intervals"
        )


def _preprocessing() -> Iterator[Row]:
    for repeats in (1, 50):
        points = np.tile(eye_track().to_numpy(), (repeats, 1))
        shape = f"{len(points):,} frames × 16"
        yield Row(
            "KeypointAligner", shape, best_seconds(partial(KeypointAligner().fit_transform, points))
        )
        yield Row(
            "SequencePCA",
            shape,
            best_seconds(partial(SequencePCA(4).fit_transform, points)),
            "scikit-learn PCA",
            best_seconds(partial(PCA(4).fit_transform, points)),
        )
