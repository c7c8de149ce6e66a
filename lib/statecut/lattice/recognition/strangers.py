"""The threshold of open-set identification, for a stated false positive identification rate.

A stranger's best score is the largest of many, so it follows Gumbel's law of extreme values. Each
enrolled class shows that law, as a stranger to the others. No image is compared with another of
its own class, so duplicates cannot mislead it.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

_PRIOR_CLASSES = 15
_USUAL_SCALE = 0.5
_UNSEEN = 1.1  # strangers vary a little more than the classes that training has fitted
_SCALE_OF_DEVIATION = np.sqrt(6) / np.pi


class Strangers(NamedTuple):
    """Gumbel's location and scale, and any real strangers' best scores in those units."""

    location: float
    scale: float
    examples: np.ndarray = np.zeros(0)

    @classmethod
    def usual(cls, n_classes: int) -> "Strangers":
        """For standardised scores, before any is seen."""
        return cls(1.15 * float(ndtri(1 - 1 / (n_classes + 3))) + 0.2, _USUAL_SCALE)

    @classmethod
    def learn(cls, best: np.ndarray, classes: np.ndarray, n_classes: int) -> "Strangers":
        """By moments, from the best scores of images whose own `classes` were left out."""
        prior = cls.usual(n_classes)
        seen = len(np.unique(classes))
        trust = seen / (seen + _PRIOR_CLASSES)
        scale = np.hypot(
            trust**0.5 * _SCALE_OF_DEVIATION * best.std(), (1 - trust) ** 0.5 * prior.scale
        )
        mean = trust * best.mean() + (1 - trust) * (prior.location + np.euler_gamma * prior.scale)
        return cls(float(mean - np.euler_gamma * scale), float(_UNSEEN * scale))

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
