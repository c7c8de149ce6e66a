"""EM for the hybrid system: the second step of the paper's figure 2."""

from math import isfinite
from typing import NamedTuple

import numpy as np

from statecut.core.progress import progress
from statecut.dynamics.switching.automaton import Automaton
from statecut.dynamics.switching.emissions import Emissions
from statecut.dynamics.switching.prior import Prior
from statecut.dynamics.switching.systems import log_prior


class History(NamedTuple):
    """The objective at the start of each iteration, and "converged" or "max_iter".

    The objective is the weighted log-likelihood (with a latent state, its bound) plus log prior.
    """

    objective: np.ndarray
    stop_reason: str


def run_em(
    e_step: Emissions,
    automaton: Automaton,
    prior: Prior,
    bounds: np.ndarray,
    max_iter: int,
    tolerance: float | None,
) -> tuple[Automaton, History]:
    """Improves `e_step.family` in place, until an iteration gains under `tolerance` a frame."""
    objectives: list[float] = []
    for _ in progress(range(max_iter), "EM"):
        emissions, rest = e_step.log_densities()
        total, posteriors, counts = automaton.infer(emissions, bounds)
        priors = automaton.log_prior() + log_prior(e_step.family.whiteners, prior)
        objectives.append(total + rest + priors)
        if not isfinite(objectives[-1]):
            raise FloatingPointError("EM lost its precision: the objective is no longer finite.")
        e_step.m_step(posteriors, prior)
        automaton = automaton.refitted(counts)
        del posteriors  # before the next are made
        if tolerance is not None and len(objectives) > 1:
            gain = (objectives[-1] - objectives[-2]) / (e_step.weight * bounds[-1])
            if abs(gain) < tolerance:
                return automaton, History(np.array(objectives), "converged")
    return automaton, History(np.array(objectives), "max_iter")
