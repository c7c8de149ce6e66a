"""A fair comparison of image models: each has its own variance floor, and tests are paired."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from statecut.core.threads import map_jobs
from statecut.lattice.evaluation import rates_table
from statecut.lattice.model.image_model import ImageModel

LEVEL = 0.05
_FLOORS = 0.05 * 2.0 ** np.arange(-6, 7)
_FLOOR_CLASSES = 8  # their held-out images hold tens of thousands of pixels


class PairedTest(NamedTuple):
    """The result of `paired_test`: the sum of the differences, and its two-sided p-value."""

    lead: int
    p_value: float


def paired_test(differences: ArrayLike) -> PairedTest:
    """Fisher's exact paired permutation (sign-flip) test, of whole-number differences.

    With differences of -1, 0 and 1 it is the sign test, or McNemar's exact test.

    Parameters
    ----------
    differences : array of int
        One for each independent unit, such as a person: A's successes less B's.

    Examples
    --------
    >>> from statecut.lattice.comparison import paired_test
    >>> paired_test([2, 1, 0, 3, 1, 1, 4])
    PairedTest(lead=12, p_value=0.03125)
    """
    values = np.asarray(differences, float)
    if values.ndim != 1 or not np.isfinite(values).all() or (values % 1).any():
        raise ValueError("differences must be a list of whole numbers.")
    chances = np.ones(1)  # of each sum of the sizes that get a plus sign
    for size in np.abs(values[values != 0]).astype(int):
        chances = (np.pad(chances, (size, 0)) + np.pad(chances, (0, size))) / 2
    tail = chances[: 1 + int(min(values[values > 0].sum(), -values[values < 0].sum()))].sum()
    return PairedTest(int(values.sum()), min(1.0, 2 * float(tail)))


def verdict(tests: Iterable[PairedTest]) -> bool | None:
    """Whether the claim holds that every one of these leads is positive, at the 5% level.

    True if each lead is significant (an intersection-union test). False if any is significantly
    negative, after Bonferroni's correction. Otherwise None: the data cannot tell.

    Examples
    --------
    >>> from statecut.lattice.comparison import paired_test, verdict
    >>> [verdict([paired_test(own)]) for own in ([1] * 8, [1, 1, -1], [-1] * 8)]
    [True, None, False]
    """
    tests = list(tests)
    if any(test.lead < 0 and test.p_value < LEVEL / len(tests) for test in tests):
        return False
    return all(test.lead > 0 and test.p_value < LEVEL for test in tests) or None


def choose_variance_floor(model: ImageModel, classes: Sequence[Sequence[np.ndarray]]) -> float:
    """The variance floor under which held-out training images are likeliest.

    Up to eight classes each hold out their last image, and train on the rest. The floor is halved
    or doubled from 0.05 while that helps. With no class of two images, the model keeps its own.

    Parameters
    ----------
    model : LatticeHMM, EmbeddedHMM or PixelGaussian
    classes : list
        Each class's training images.

    Examples
    --------
    >>> import numpy as np
    >>> from statecut import PixelGaussian
    >>> from statecut.lattice.comparison import choose_variance_floor
    >>> noise = np.random.default_rng(0).normal(size=(4, 3, 20, 20))
    >>> choose_variance_floor(PixelGaussian(), noise)
    1.6
    """
    usable = [own for own in classes if len(own) > 1]
    if not usable:
        return model.variance_floor
    sample = usable[:: max(1, len(usable) // _FLOOR_CLASSES)][:_FLOOR_CLASSES]

    @cache
    def likelihood(place: int) -> float:
        trial = clone(model).set_params(variance_floor=_FLOORS[place])
        return sum(map_jobs(partial(_held_out_score, trial), sample, "variance floor"))

    place = len(_FLOORS) // 2
    for step in (1, -1):
        while 0 <= place + step < len(_FLOORS) and likelihood(place + step) > likelihood(place):
            place += step
    return float(_FLOORS[place])


def _held_out_score(model: ImageModel, images: Sequence[np.ndarray]) -> float:
    return clone(model).fit(images[:-1]).score(images[-1:])


class ModelComparison(NamedTuple):
    """The result of `compare_models`. Everything is indexed by (condition, model's name).

    Attributes
    ----------
    rates : DataFrame
        As `recognition_rates` gives it, with the median of the splits' floors in `floor`.
    right : DataFrame
        A row for each class: how many of its test images were named rightly, in all splits.
    fitted : dict
        The first split's model of each class.
    """

    rates: pd.DataFrame
    right: pd.DataFrame
    fitted: dict[tuple[Any, str], list[Any]]

    def test(self, first: tuple[Any, str], second: tuple[Any, str]) -> PairedTest:
        """Whether the first names more images rightly, paired by class.

        Splits share images, and images share a class, so only classes count as independent.
        """
        if self.rates["tested"][first] != self.rates["tested"][second]:
            raise ValueError(f"{first} and {second} were not tested on as many images.")
        return paired_test(self.right[first] - self.right[second])

    def claim(self, pairs: Iterable[tuple[Any, Any]]) -> tuple[str, bool | None]:
        """That the first of each pair beats the second: the evidence in words, and the verdict."""
        rate, tests, words = self.rates["rate"], [], []
        for first, second in pairs:
            tests.append(self.test(first, second))
            shared = int(first[0] != second[0])
            words.append(
                f"{first[shared]}: {first[1 - shared]} {rate[first]:.1%}, "
                f"{second[1 - shared]} {rate[second]:.1%} (p = {tests[-1].p_value:.2g})"
            )
        return "; ".join(words), verdict(tests)


def compare_models(
    models: Mapping[str, ImageModel], conditions: Mapping[Any, Sequence[Sequence[Any]]]
) -> ModelComparison:
    """Maximum-likelihood recognition with a model for each class, as in section 6 of Kurata et al.

    In every split, each model gets its floor from `choose_variance_floor` on the training images.

    Parameters
    ----------
    models : dict
        Names to a `LatticeHMM`, `EmbeddedHMM` or `PixelGaussian`.
    conditions : dict
        Names to splits, each (training images, their labels, test images, their labels).

    Examples
    --------
    >>> from statecut import PixelGaussian
    >>> from statecut.datasets.face_protocol import split_shots
    >>> from statecut.datasets.orl import orl_faces
    >>> from statecut.lattice.comparison import compare_models
    >>> splits = split_shots(orl_faces()[:3], n_train=7, folds=2)
    >>> compare_models({"Gauss": PixelGaussian()}, {"ORL": splits}).rates["tested"].tolist()
    [18]
    """
    counts, right, floors = {}, {}, []
    fitted: dict[tuple[Any, str], list[Any]] = {}
    for condition, splits in conditions.items():
        labels = np.concatenate([split[3] for split in splits])
        for name, model in models.items():
            hits, chosen = [], []
            for split in splits:
                predicted, class_models = _recognise(model, *split[:3])
                hits.extend(predicted == np.asarray(split[3]))
                chosen.append(class_models[0].variance_floor)
                fitted.setdefault((condition, name), class_models)
            right[condition, name] = pd.Series(hits, dtype=int).groupby(labels).sum()
            counts[condition, name] = sum(hits), len(hits)
            floors.append(np.median(chosen))
    return ModelComparison(rates_table(counts).assign(floor=floors), pd.DataFrame(right), fitted)


def _recognise(model: ImageModel, images: Any, labels: Any, tests: Any) -> tuple[np.ndarray, list]:
    names, columns = np.unique(labels, return_inverse=True)
    classes = [[images[i] for i in np.flatnonzero(columns == c)] for c in range(len(names))]
    model = clone(model).set_params(variance_floor=choose_variance_floor(model, classes))
    fitted, scores = zip(
        *map_jobs(partial(_fit_and_score, model, tests), classes, "classes"), strict=True
    )
    return names[np.argmax(scores, axis=0)], list(fitted)


def _fit_and_score(model: ImageModel, tests: Any, images: Any) -> tuple[Any, np.ndarray]:
    fitted = clone(model).fit(images)
    return fitted, fitted.score_samples(tests)
