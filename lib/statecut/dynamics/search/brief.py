"""A second start, for intervals of a few frames.

The splits smooth over a dozen frames, and the prior on durations expects more still. Frames that
are so mislabelled look overdispersed, and tempering would then erase what is left of the regimes.
"""

from dataclasses import replace

from statecut.dynamics.search.objective import SHORTEST_USUAL_DURATION, Level, Objective
from statecut.dynamics.search.sample import WINDOW
from statecut.dynamics.search.splitting import into_places
from statecut.dynamics.search.tempering import overdispersion

_LEAST_DURATION = 5.0
_PLACES, _ITERATIONS = 8, 4
_SLIGHT_GAIN, _DECISIVE_GAIN = 0.01, 0.1  # nats for each value
_NO_EXCESS = 1.15


def in_brief_intervals(objective: Objective, level: Level, earlier: Level | None) -> Level | None:
    """An untempered level that switches freely, if it is far better, or better and well specified.

    The objective then keeps the settings that gave it. Smooth motion also falls into brief phases,
    but these stay overdispersed. `earlier` was found with fewer lags: with more, one system can
    follow a switch within a few frames, and the splits may find none.
    """
    before = objective.weight, objective.prior, objective.least_duration
    if objective.least_duration > SHORTEST_USUAL_DURATION:  # a longer timescale was stated
        return None
    objective.weight, frames = 1.0, len(level.labels)
    usual = objective.score(objective.refined(level, 1))
    objective.least_duration = min(objective.least_duration, _LEAST_DURATION)
    restless = replace(level, switches=frames / (2 * _LEAST_DURATION))

    starts = [restless, into_places(objective, restless, _PLACES, window=1)]
    starts += [objective.labelled(earlier)] if earlier else []
    offers = []
    for start in starts:
        if start is not restless:
            objective.learn_prior(start)
        found = objective.refined(start, _ITERATIONS)
        offers.append((objective.score(found), found, objective.prior))
    score, best, objective.prior = max(offers, key=lambda offer: offer[0])

    gain = (score - usual) / (frames * objective.channels)
    is_brief = gain > _SLIGHT_GAIN and best.switches * WINDOW > frames
    if is_brief:  # weak evidence settles slowly, and shows an excess until it has
        best = objective.refined(best, 2 * _ITERATIONS)
    else:
        objective.least_duration = before[2]
    if gain > _DECISIVE_GAIN or (is_brief and overdispersion(objective, best) < _NO_EXCESS):
        return best
    objective.weight, objective.prior, objective.least_duration = before
    return None
