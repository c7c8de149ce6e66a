"""The threshold of open-set identification, for a stated false positive identification rate.

A stranger's best score is the largest of many, so it follows Gumbel's law of extreme values. Each
enrolled class shows that law, as a stranger to the others. No image is compared with another of
its own class, so duplicates cannot mislead it.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

_PRIOR_CLASSES = 40
_SCALE, _SCALE_WITH_TWINS = 0.5, 1.2
_FARTHEST = 4  # scales above the median: one pair of look-alikes must not shut everybody out
_UNSEEN = 1.15  # strangers vary a little more than the classes that training has fitted
_SCALE_OF_DEVIATION = np.sqrt(6) / np.pi


class Strangers(NamedTuple):
    """Gumbel's location and scale, and any real strangers' best scores in those units."""

    location: float
    scale: float
    examples: np.ndarray = np.zeros(0)

    @classmethod
    def usual(cls, n_classes: int, twins: float = 0.0) -> "Strangers":
        """For standardised scores, before any is seen.

        `twins`, from 0 to 1, is how far to expect near twins, which a few classes seldom show among
        themselves: characters that differ by a stroke, or faces under the same cast shadow.
        """
        return cls(
            1.15 * float(ndtri(1 - 1 / (n_classes + 3))) + 0.2,
            _SCALE + twins * (_SCALE_WITH_TWINS - _SCALE),
        )

    def updated(self, best: np.ndarray, seen: int) -> "Strangers":
        """By moments, from the best scores of `seen` classes, each left out in turn."""
        best = best.clip(None, np.median(best) + _FARTHEST * self.scale)
        trust = seen / (seen + _PRIOR_CLASSES)
        scale = np.hypot(
            trust**0.5 * _SCALE_OF_DEVIATION * best.std(), (1 - trust) ** 0.5 * self.scale
        )
        mean = trust * best.mean() + (1 - trust) * (self.location + np.euler_gamma * self.scale)
        return Strangers(float(mean - np.euler_gamma * scale), float(_UNSEEN * scale))

    def among(self, growth: float) -> "Strangers":
        """When the gallery has `growth` times as many classes."""
        return self._replace(location=self.location + self.scale * float(np.log(growth)))

    def seen(self, best: np.ndarray) -> "Strangers":
        return self._replace(examples=np.sort(best - self.location) / self.scale)

    def threshold(self, rate: float) -> float:
        """With enough examples, the conformal quantile, which a new one passes at that `rate`."""
        count = len(self.examples)
        passing = int(rate * (count + 1) + 1e-9)
        if passing:
            level = self.examples[-passing] + 1e-4
        elif count:  # beyond the examples, the tail is taken to be Gumbel's
            level = self.examples[-1] - np.log(rate * (count + 1))
        else:
            level = -np.log(-np.log1p(-rate))
        return self.location + self.scale * float(level)
