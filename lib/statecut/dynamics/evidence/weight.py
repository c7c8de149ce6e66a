"""How much a frame's evidence should count. Smooth, oversampled motion repeats itself."""

from collections.abc import Callable
from numbers import Real

import numpy as np

from statecut.dynamics.evidence.ladder import FINEST_LEVEL, Ladder
from statecut.dynamics.evidence.scores import overdispersion

_FRAMES_AT_FULL_WEIGHT = 25  # an interval of a stated length counts as this many frames
_LEAST_WEIGHT = 1e-3
_SPAN, _WEIGHED_SPAN = 24, 6  # rows summed into one gradient: at least so many, and so heavy
_CHANCE_EXCESS = 1.2
_COARSE_COUNT = 8
_MARGIN = 1.7  # for the repetition that outlasts a span
_LIGHTENINGS = 3
_SETTLED = 0.8  # a due weight over this share of the present one is not worth starting again for
_NATS_AN_INTERVAL = 4.5
_RESCUES = 1.5, 2.25


def stated_weight(timescale: float | None) -> float | None:
    if timescale is None:
        return None
    if isinstance(timescale, bool) or not (isinstance(timescale, Real) and timescale >= 1):
        raise ValueError(f"timescale must be None or at least 1 frame, not {timescale!r}.")
    return min(1.0, max(_FRAMES_AT_FULL_WEIGHT / timescale, _LEAST_WEIGHT))


def excess_at(ladder: Ladder, finest: int = FINEST_LEVEL) -> tuple[float, float]:
    """The overdispersion in the dynamics and in the noise, at the finest level that can show it."""
    span = max(_SPAN, round(_WEIGHED_SPAN / ladder.judge.weight))
    return overdispersion(ladder.judge, ladder.well_supplied(finest), span)


def reweighed(ladder: Ladder, ladder_at: Callable[[float], Ladder]) -> Ladder:
    """From full weight, lighten the frames until the evidence is as sure as it should be."""
    for _ in range(_LIGHTENINGS):
        due = _due_weight(ladder)
        if due > _SETTLED * ladder.judge.weight:
            break
        ladder = ladder_at(due)
        if _is_drowned(ladder):
            return _rescued(ladder, ladder_at)
    return ladder


def _due_weight(ladder: Ladder) -> float:
    """1 where the systems explain the frames. Otherwise, less by the evidence's overdispersion.

    Many small clusters soak the excess up, so once there is any, a coarse level measures it.
    """
    if ladder.judge.weight == 1 and np.maximum(excess_at(ladder), 1).mean() < _CHANCE_EXCESS:
        return 1.0
    excess = max(np.maximum(excess_at(ladder, _COARSE_COUNT), 1).mean(), _CHANCE_EXCESS)
    return float(max(1 / (excess * min(excess, _MARGIN)), _LEAST_WEIGHT))


def _is_drowned(ladder: Ladder) -> bool:
    """Whether the winner's intervals barely pay for their boundaries."""
    return ladder.gain < _NATS_AN_INTERVAL * (ladder.winner.switches + 1)


def _rescued(drowned: Ladder, ladder_at: Callable[[float], Ladder]) -> Ladder:
    """Short, noisy regimes look overdispersed once they are merged, but need all their evidence."""
    for weight in sorted({min(1.0, factor * drowned.judge.weight) for factor in _RESCUES}):
        heavier = ladder_at(weight)
        if not _is_drowned(heavier):
            return heavier
    return heavier if drowned.wanted > 1 else drowned
