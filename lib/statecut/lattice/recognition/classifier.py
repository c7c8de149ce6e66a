"""Recognising images with a lattice HMM for each class."""

from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin, clone
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from statecut.core.model import Model
from statecut.core.record import Record
from statecut.core.threads import serial_blas
from statecut.lattice.canvas import check_photographs
from statecut.lattice.model.alignment import Alignment
from statecut.lattice.recognition.class_models import ClassModels
from statecut.lattice.recognition.labels import as_list, group_by_label, sorted_classes
from statecut.lattice.recognition.recogniser import Recogniser
from statecut.lattice.recognition.saved import read_recogniser, recogniser_state


class LatticeClassifier(ClassifierMixin, Model):
    """A model for each class; an image goes to the class that scores it highest.

    Args:
        model: a `LatticeHMM`, `EmbeddedHMM` or `PixelGaussian`, which is cloned for each class and
            trained on the images as they are, as in section 6 of the paper. None is the recogniser
            of docs/recognition.md, for photographs of any size, grey or colour. The other
            arguments concern only that one.
        mirror: whether a class resembles its mirror image, as a face does and a digit does not.
            "auto" tries both on held-out training images.
        whiten: learn how the states' means vary together within a class, and discount that.
        perturb: also train on copies of the images with made-up changes of pose and light.
        straighten: undo the roll and turn of each image, which a lattice cannot follow.
        random_state: seeds the copies, and the sample that is taken of a large gallery.

    Attributes:
        classes_: the labels, in the order of the columns of scores and probabilities.
    """

    def __init__(
        self,
        model: Any = None,
        *,
        mirror: bool | str = "auto",
        whiten: bool = True,
        perturb: bool = True,
        straighten: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.model = model
        self.mirror = mirror
        self.whiten = whiten
        self.perturb = perturb
        self.straighten = straighten
        self.random_state = random_state

    def fit(self, images: Any, labels: Any) -> Self:
        """One image a class is enough."""
        if self.mirror not in (True, False, "auto"):
            raise ValueError(f"mirror must be True, False or 'auto', not {self.mirror!r}.")
        if self.model is not None and not hasattr(self.model, "score_samples"):
            raise TypeError(
                f"model must be None or have score_samples, which {self.model!r} lacks."
            )
        groups = group_by_label(_checked(images, self.model is None), labels)
        classes, order = _arranged(list(groups), list(groups))
        self.gallery_: Recogniser | ClassModels
        if self.model is None:
            seed = int(check_random_state(self.random_state).randint(2**31 - 1))
            steps = self.mirror, self.whiten, self.perturb, self.straighten
            with serial_blas:
                self.gallery_ = Recogniser.train(list(groups.values()), order, *steps, seed)
        else:
            self.gallery_ = ClassModels(clone(self.model), []).changed(groups, order)
        self.classes_ = classes
        return self

    def enrol(self, images: Any, labels: Any) -> Self:
        """Add new classes. The others are not trained again, and their images are not needed."""
        groups = group_by_label(self._check(images), labels)
        present = self.classes_.tolist()
        if known := [label for label in present if label in groups]:
            raise ValueError(f"Class {known[0]!r} is enrolled already. To replace it, remove it.")
        return self._change(groups, present + list(groups))

    def remove(self, labels: Any) -> Self:
        """Drop the class with this label, or those in a list."""
        check_is_fitted(self)
        several = isinstance(labels, list | set) or getattr(labels, "ndim", 0) > 0
        dropped, present = set(labels) if several else {labels}, self.classes_.tolist()
        if unknown := dropped.difference(present):
            raise ValueError(f"Class {unknown.pop()!r} is not enrolled.")
        return self._change({}, [label for label in present if label not in dropped])

    def _change(self, added: dict[Any, list[Any]], kept: list[Any]) -> Self:
        classes, order = _arranged(self.classes_.tolist() + list(added), kept)
        self.gallery_, self.classes_ = self.gallery_.changed(added, order), classes
        return self

    def class_scores(self, images: Any) -> np.ndarray:
        """(images, classes): the higher, the likelier.

        The default's scores are about 0 for a wrong class, whatever the image, so one threshold
        serves for verification. A given model's scores are its `score_samples`.
        """
        checked = self._check(images)
        return self.gallery_.scores(checked)

    def decision_function(self, images: Any) -> np.ndarray:
        """`class_scores`. With two classes, as in scikit-learn, the second's less the first's."""
        scores = self.class_scores(images)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, images: Any) -> np.ndarray:
        checked = self._check(images)
        return self.classes_[self.gallery_.best(checked)]

    def predict_proba(self, images: Any) -> np.ndarray:
        """(images, classes), given that each image shows one of the classes, all equally likely.

        The default calibrates them on held-out training images. A given model's come from Bayes'
        rule, and are far too sure, since it takes neighbouring pixels for independent evidence.
        """
        return softmax(self.class_scores(images) * self.gallery_.sharpness, axis=1)

    def identify(self, images: Any, threshold: float | None = None) -> np.ndarray:
        """As `predict`, but None where the best score is under `threshold`: nobody enrolled."""
        scores = self.class_scores(images)
        threshold = self.threshold_ if threshold is None else threshold
        if threshold is None:
            raise ValueError("With a given model, identify needs a threshold on its class_scores.")
        found = self.classes_.astype(object)[scores.argmax(axis=1)]
        found[scores.max(axis=1) < threshold] = None
        return found

    def align(self, images: Any) -> list[Alignment]:
        """How the lattice of each image's predicted class lies over it, in the image's pixels."""
        checked = self._check(images)
        return self.gallery_.align(checked)

    @property
    def threshold_(self) -> float | None:
        """The default threshold of `identify`, from the training images. None for a given model."""
        return self.gallery_.threshold

    @property
    def models_(self) -> list[Any]:
        """With a given model, its fitted clone for each of `classes_`."""
        if isinstance(self.gallery_, Recogniser):
            raise AttributeError("models_ needs a given model; the default's classes share one.")
        return self.gallery_.models

    def _check(self, images: Any) -> list[np.ndarray]:
        check_is_fitted(self)
        return _checked(images, isinstance(self.gallery_, Recogniser))

    def _state(self) -> dict[str, Any]:
        gallery = self.gallery_
        state = recogniser_state(gallery) if isinstance(gallery, Recogniser) else gallery._asdict()
        return {"classes": self.classes_} | state

    def _restore(self, state: Record) -> None:
        self.classes_ = state.array("classes", ("classes",), None)
        if "models" not in state:
            self.gallery_ = read_recogniser(state)
            return
        models = state.value("models", list)
        if len(models) != len(self.classes_):
            state.refuse("models", "must hold one model for each class")
        sharpness = state.number("sharpness", least=0)
        self.gallery_ = ClassModels(state.value("prototype", Model), models, sharpness)

    def _summary(self) -> dict[str, object]:
        summary: dict[str, object] = {"Classes": len(self.classes_)}
        if isinstance(self.gallery_, ClassModels):
            return summary | {"Model of each class": repr(self.gallery_.prototype)}
        return summary | {
            "States": "{} × {}, of {} channels".format(*self.gallery_.means.shape[1:]),
            "Colour": "not used" if self.gallery_.describer.usual_colour is None else "used",
            "Mirror symmetry": "used" if self.gallery_.metric.mirror else "not used",
            "Perturbed copies of each image": self.gallery_.describer.n_copies,
            "Threshold for strangers": self.gallery_.threshold,
        }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags


def _checked(images: Any, photographs: bool) -> list[np.ndarray]:
    """A given model knows best which images it can take."""
    images = as_list(images, "images")
    if not images:
        raise ValueError("No images were given.")
    return check_photographs(images) if photographs else images


def _arranged(labels: list[Any], kept: list[Any]) -> tuple[np.ndarray, list[int]]:
    """The kept labels, sorted, and where each stands among `labels`."""
    if len(kept) < 2:
        raise ValueError(f"A classifier needs at least 2 classes, not {len(kept)}.")
    classes = sorted_classes(kept)
    places = {label: place for place, label in enumerate(labels)}
    return classes, [places[label] for label in classes.tolist()]
