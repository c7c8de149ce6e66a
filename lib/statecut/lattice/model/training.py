"""Variational EM and DAEM (sections 4 and 5), and the loop that the embedded HMM shares."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from math import prod
from operator import add
from typing import NamedTuple

import numpy as np

from statecut.core.progress import progress
from statecut.core.threads import map_threads
from statecut.kernels.lattice.gaussian_states import expected_log, fit_log_rows
from statecut.lattice.model.chains import Chain, chains_of, linear_segmentation
from statecut.lattice.model.gaussians import Features, Gaussians
from statecut.lattice.model.inference import Alignments, Lattice

STOP_REASONS = ("converged", "max_iter", "objective fell")
_LEAST_TRANSITION = 0.01
_ROUNDING = 1e-5  # nats a pixel: what single precision may take from the objective


class History(NamedTuple):
    """An entry an iteration, summed over the training images."""

    objective: np.ndarray  # -F_β of equation 11, which never falls while beta is fixed
    bound: np.ndarray  # F of equation 9, which equals the objective at beta = 1
    beta: np.ndarray
    stop_reason: str  # one of STOP_REASONS


def refit_chains(tables: np.ndarray, counts: np.ndarray) -> None:
    """The M-step for Π and A, in place. No possible move becomes rarer than 1 in 100."""
    counts[..., -1, :] = 0  # the end weights are not learnt
    columns = tables.shape[-1]
    fit_log_rows(counts.reshape(-1, columns), _LEAST_TRANSITION, tables.reshape(-1, columns))


def iterate(
    step: Callable[[float], tuple[float, float]],
    betas: Iterable[float],
    max_iter: int,
    tol: float | None,
    n_pixels: float,
) -> History:
    """Repeat `step(beta)`, which returns the objective and the bound, at each beta in turn.

    A beta ends once an iteration gains under `tol` nats a pixel. A fall at any beta is reported.
    """
    rows: list[tuple[float, float, float]] = []
    fell = False
    for beta in betas:
        reason = "max_iter"
        for iteration in progress(range(max_iter), "EM"):
            rows.append((*step(beta), beta))
            gain = (rows[-1][0] - rows[-2][0]) / n_pixels if iteration else np.inf
            fell |= not gain >= -_ROUNDING
            if tol is not None and gain < tol:
                reason = "converged"
                break
    objective, bound, used = np.array(rows).T.copy()
    return History(objective, bound, used, "objective fell" if fell else reason)


def _first_posteriors(features: Features, chains: Sequence[Chain]) -> list[np.ndarray]:
    """Equal runs of lines for each state: by place, or by brightness where states have no order."""
    posteriors = []
    for axis, (chain, steps) in enumerate(zip(chains, features.size, strict=True)):
        runs = linear_segmentation(steps, len(chain.start))
        if chain.turns_back:
            pixels = prod(features.size)
            lines = features.values[:, axis].reshape(
                len(features.values), pixels // steps, -1, steps
            )
            runs = runs[lines[:, :, 0].sum(axis=1).argsort(stable=True).argsort()]
        posteriors.append(runs)
    return posteriors


def _prior_posteriors(features: Features, lattice: Lattice) -> list[np.ndarray]:
    """Where the chains expect their states before they see an image: a flat start."""
    blind = Alignments(features, lattice._replace(weights=0 * lattice.weights), [0])
    blind.sweep(1.0)
    return [blind.posteriors(axis)[0] for axis in range(len(features.size))]


def _expect(
    lattice: Lattice, beta: float, batch: Alignments
) -> tuple[float, np.ndarray, np.ndarray]:
    batch.lattice, counts = lattice, np.zeros(lattice.tables.shape)
    return batch.sweep(beta, counts=counts).sum(), batch.sums(), counts


def train_lattice(
    batches: Sequence[Features],
    gaussians: Gaussians,
    chains: Sequence[Chain],
    betas: Iterable[float],
    floor: float | None,
    max_iter: int,
    tol: float | None,
    refit: Callable[[np.ndarray, np.ndarray], None] = refit_chains,
) -> tuple[Gaussians, tuple[Chain, ...], History]:
    """Train from a linear segmentation. `gaussians` serves only for states that get no pixel.

    With no `floor` the variances stay as they are, the features are `Features.linear`, the start
    is flat, and the objective lacks the squares' term. `refit` is the chains' M-step.
    """
    weights = Gaussians.linear_weights if floor is None else Gaussians.weights
    lattice = Lattice.of(weights(gaussians), chains)
    tables = lattice.tables
    flat = floor is None and not any(chain.turns_back for chain in chains)
    first = {
        own.size: _prior_posteriors(own, lattice) if flat else None
        for own in {own.size: own for own in batches}.values()
    }
    aligned = [
        Alignments(own, lattice, start=first[own.size] or _first_posteriors(own, chains))
        for own in batches
    ]
    sums = reduce(add, map_threads(lambda batch: batch.sums(), aligned))
    counts = np.zeros_like(tables)

    def step(beta: float) -> tuple[float, float]:
        nonlocal gaussians, sums, counts
        gaussians = gaussians.refit(sums, floor or 0.0)
        refit(tables, counts)
        current = Lattice(weights(gaussians), *lattice[1:])
        results = map_threads(partial(_expect, current, beta), aligned)
        objective, sums, counts = (reduce(add, parts) for parts in zip(*results, strict=True))
        if beta == 1:
            return objective, objective
        energy = expected_log(sums.ravel(), current.weights.ravel())
        energy += expected_log(counts.ravel(), tables.ravel())
        return objective, energy + beta * (objective - energy)

    n_pixels = sum(len(features.values) * prod(features.size) for features in batches)
    history = iterate(step, betas, max_iter, tol, n_pixels)
    return gaussians, chains_of(tables, gaussians.means.shape[:-1]), history
