"""Split-and-merge EM: the best level of each count, for one sample and one number of lags."""

from collections.abc import Sequence

from statecut.dynamics.search.brief import in_brief_intervals
from statecut.dynamics.search.merging import descend, without_rarest
from statecut.dynamics.search.objective import Level, Objective
from statecut.dynamics.search.splitting import (
    Proposal,
    by_dynamics,
    by_position,
    halved,
    into_places,
    split,
)
from statecut.dynamics.search.tempering import due_weight, overdispersion

MOST_FOUND = 64
CLEAR_EXCESS = 1.5  # an overdispersion that is more than slight

_ITERATIONS = 4
# After these the weight and the prior are settled. In many channels, by_dynamics fits noise and so
# wins the comparison, and one turn leaves it out.
_FIRST_SPLITS = (by_position, by_dynamics), (by_position,), (by_position, by_dynamics)
_ROWS_A_COLUMN = 8  # that a system needs to show overdispersion
_EARLY_TEMPERING = 0.75  # a power of the excess: systems that are still mixed inflate it


class SplitMerge:
    """Making one doubles the systems from one to a few, and learns the weight and the prior."""

    def __init__(self, objective: Objective, wanted: int, earlier: Level | None = None) -> None:
        self.objective, self.wanted = objective, wanted
        self._finest = max(wanted, MOST_FOUND) * 5 // 4
        self.levels: dict[int, Level] = {}
        self.scores: dict[int, float] = {}
        level = objective.refined(objective.start, _ITERATIONS)
        excesses: list[float] = []
        for proposals in _FIRST_SPLITS:
            level = self._measured(level, proposals, excesses)
        if brief := in_brief_intervals(objective, level, earlier):
            level, excesses = brief, [overdispersion(objective, brief)] * 2
        self.excess = excesses[-1]
        objective.weight = due_weight(excesses[1], self.excess)
        # Dozens of regimes look overdispersed until there are about as many systems.
        bearable = len(level.labels) // (_ROWS_A_COLUMN * level.statistics.shape[1])
        if self.excess > CLEAR_EXCESS and bearable > 2 * level.count:
            weight, objective.weight = objective.weight, 1.0
            places = into_places(
                objective, level, 2 * MOST_FOUND if bearable > MOST_FOUND else bearable
            )
            objective.learn_prior(places)
            finer = objective.refined(places, _ITERATIONS)
            excess = overdispersion(objective, finer)
            objective.weight = max(weight, due_weight(excesses[1], excess**2))
            level = finer if objective.weight > weight else level
        objective.learn_prior(level)
        self.seed = objective.refined(level, _ITERATIONS)

    @property
    def best(self) -> Level:
        """The level of the count that was asked for, or else of the highest score."""
        if self.wanted:
            return self.levels[max(count for count in self.levels if count <= self.wanted)]
        return self.winner

    @property
    def winner(self) -> Level:
        return self.levels[max(self.scores, key=self.scores.__getitem__)]

    def run(self) -> None:
        """Double while that gains, merge down to one, then split the best and merge again."""
        objective = self.objective
        self.levels, self.scores = {}, {}
        self._descend(objective.refined(self.seed, 1), 1)
        while (finest := self.levels[max(self.levels)]).count <= max(self.wanted, MOST_FOUND):
            if finest.count > max(self.wanted, self.winner.count + 1):
                break
            self._descend(self._doubled(finest, _FIRST_SPLITS[-1]), finest.count - 1)
            if max(self.levels) == finest.count:
                break
        self._start_from_places()
        level = min(self.best, self.winner, key=lambda level: level.count)
        self._improve(self._doubled(level, [by_position]), level.count)
        self._improve(self._doubled(self.best, [by_dynamics]), self.best.count)
        if finer := self.levels.get(self.best.count + bool(self.wanted)):
            self._offer(objective.refined(without_rarest(finer), _ITERATIONS))

    def fill(self, finest: int) -> None:
        """Give every count up to `finest` a level, and leave the best as it is."""
        while (level := self.levels[max(self.levels)]).count < finest:
            finer = self._doubled(level, _FIRST_SPLITS[-1])
            if finer.count <= level.count:
                break
            for own in descend(self.objective, finer, level.count + 1, 0):
                if own.count > level.count:
                    self._offer(own)
        for count in range(2, max(finest, *self.levels) + 1):
            if count not in self.levels:
                self._offer(halved(self.levels[count - 1]))

    def _measured(self, level: Level, proposals: Sequence[Proposal], excesses: list) -> Level:
        """Doubled under what the level before showed, with its own overdispersion appended."""
        if excesses:
            self.objective.weight = excesses[-1] ** -_EARLY_TEMPERING
            self.objective.learn_prior(level)
        level = self._doubled(level, proposals)
        excesses.append(overdispersion(self.objective, level))
        return level

    def _start_from_places(self) -> None:
        """With a prior of its own, which stays if it scores higher: a prior favours its teacher."""
        objective, count = self.objective, self.best.count
        prior, score = objective.prior, self.scores[count]
        places = into_places(objective, self.best, min(2 * count + 2, self._finest))
        objective.learn_prior(places)
        self._rescore()
        self._improve(objective.refined(places, _ITERATIONS), count)
        if self.scores[self.best.count] < score:
            objective.prior = prior
            self._rescore()

    def _rescore(self) -> None:
        self.scores = {count: self.objective.score(level) for count, level in self.levels.items()}

    def _improve(self, finer: Level, count: int) -> None:
        self._descend(finer, count - 1)
        self._offer(self.objective.refined(self.best, _ITERATIONS))

    def _doubled(self, level: Level, proposals: Sequence[Proposal]) -> Level:
        room = self._finest - level.count
        return self.objective.refined(split(self.objective, level, proposals, room), _ITERATIONS)

    def _descend(self, start: Level, fewest: int) -> None:
        for level in descend(self.objective, start, max(fewest, 1), self.wanted):
            self._offer(level)

    def _offer(self, level: Level) -> None:
        score = self.objective.score(level)
        if level.count not in self.levels or score > self.scores[level.count]:
            self.levels[level.count], self.scores[level.count] = level, score
