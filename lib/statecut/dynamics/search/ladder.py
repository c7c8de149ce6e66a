"""The best labelling of each count, for one sample and one frame weight."""

import numpy as np

from statecut.dynamics.search.judge import Judge, Level
from statecut.dynamics.search.merging import descend
from statecut.dynamics.search.relabelling import annealed
from statecut.dynamics.search.sample import Sample
from statecut.dynamics.search.scores import split_in_two
from statecut.dynamics.switching.prior import Prior

FINEST_LEVEL = 64

_LEAST_ROWS_A_SYSTEM = 8
_ROWS_A_COLUMN = 6
_PRIOR_ROUNDS = 2
_CAUTION_WITH_PIECES, CAUTION_WITH_CLUSTERS = 2.0, 0.25
_BRISK, _CAREFUL = 0.8, 0.95  # re-segment whenever the count has fallen to this share
_POLISHES = 3
_WORTHWHILE_NATS = 3.0


class Ladder:
    """Making one cuts the sample into pieces, learns a prior from them, and merges them down."""

    def __init__(self, sample: Sample, weight: float, wanted: int) -> None:
        judge = Judge(sample, weight, Prior.vague(sample.rows.shape[1], sample.channels))
        for _ in range(_PRIOR_ROUNDS):
            judge = judge.taught_by(judge.first_partition(), _CAUTION_WITH_PIECES)
        self.judge, self.wanted = judge, wanted
        self.levels: dict[int, Level] = {}
        self.scores: dict[int, float] = {}
        bearable = max(len(sample.rows) // _LEAST_ROWS_A_SYSTEM, 1)
        self._finest = min(max(FINEST_LEVEL, wanted), bearable)

        pieces = judge.first_partition()
        while pieces.count < min(wanted, bearable):
            middle = pieces.sizes.cumsum()[pieces.sizes.argmax()] - pieces.sizes.max() // 2
            pieces = judge.level(pieces.labels + (np.arange(len(sample.rows)) >= middle))
        self._pieces = pieces.labels
        self._merge_down(pieces, _BRISK)

    def like(self, sample: Sample) -> "Ladder":
        return Ladder(sample, self.judge.weight, self.wanted)

    @property
    def winner(self) -> Level:
        return self.levels[max(self.scores, key=self.scores.__getitem__)]

    @property
    def gain(self) -> float:
        """The winner's evidence over one system's."""
        return max(self.scores.values()) - self.scores[1]

    def no_finer_than(self, count: int) -> Level:
        """The winner, or the level of this count if that is coarser."""
        return self.levels[min(self.winner.count, count)]

    def well_supplied(self, finest: int = FINEST_LEVEL) -> Level:
        """The winner, or the finest level whose clusters have too many rows to fit their noise."""
        rows, width = self.judge.sample.rows.shape
        return self.no_finer_than(min(finest, max(4, rows // (_ROWS_A_COLUMN * width))))

    def polish(self) -> None:
        """Greedy merging lets big clusters swallow strangers, so split the winner and merge again.

        Whole clusters also tell the prior more than short pieces could. A prior learnt from pieces
        favours pieces, so the first teacher is a level of large clusters even where it is losing.
        """
        for turn in range(_POLISHES):
            teacher = self.winner if turn else self.well_supplied()
            self.judge = self.judge.taught_by(teacher, CAUTION_WITH_CLUSTERS)
            self.scores = {count: self.judge.score(level) for count, level in self.levels.items()}
            before = max(self.scores.values())
            self._merge_down(split_in_two(self.judge, teacher, self._pieces), _CAREFUL)
            for count in self.winner.count + np.array([2, 1, 0]):
                if count > 1 and count in self.levels:
                    self._offer(annealed(self.judge, self.levels[count]))
            if max(self.scores.values()) < before + _WORTHWHILE_NATS:
                return

    def _merge_down(self, start: Level, pace: float) -> None:
        for level in descend(self.judge, start, self._finest, pace):
            self._offer(level)

    def _offer(self, level: Level) -> None:
        score = self.judge.score(level)
        if score > self.scores.get(level.count, -np.inf):
            self.levels[level.count], self.scores[level.count] = level, score
