"""Recognising images with a lattice HMM for each class."""

from numbers import Real
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin, clone
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from statecut.core.model import Model
from statecut.core.record import Record
from statecut.lattice.canvas import as_images, check_photographs
from statecut.lattice.model.alignment import Alignment
from statecut.lattice.recognition.class_models import ClassModels
from statecut.lattice.recognition.gallery import Gallery
from statecut.lattice.recognition.labels import group_by_label, sorted_classes
from statecut.lattice.recognition.saved import gallery_state, read_gallery
from statecut.lattice.recognition.strangers import Strangers
from statecut.lattice.recognition.training import Steps


class LatticeClassifier(ClassifierMixin, Model):
    """Few-shot recognition of faces, characters and other objects, with open-set identification.

    Each class has a separable lattice HMM, and an image goes to the class that scores it highest.

    Parameters
    ----------
    model : LatticeHMM, EmbeddedHMM, PixelGaussian or None
        It is cloned for each class and trained on the images as they are, as in section 6 of
        Kurata et al. None is the recogniser of docs/recognition.md, for photographs and drawings
        of any size, grey or colour. The arguments from `mirror` on concern only that one.
    stranger_rate : float
        The share of strangers that `identify` admits: the false positive identification rate.
        It can be changed after fitting.
    mirror : bool or "auto"
        Whether a class resembles its mirror image, as a face does and a letter does not.
    whiten : bool
        Discount changes that occur within classes (within-class covariance normalisation).
    perturb : bool
        Also train on copies of the images with made-up changes of pose and light.
    straighten : bool
        Undo the roll and turn of each image, which a lattice cannot follow.
    locate : bool
        Crop to the object, if the training images show it on a plain ground or a recurring scene.
    relight : bool
        In unusual light, take the light out and match what is left, in place of the lattice.
    warp : bool
        Also compare under the local warp, where that helps: on drawings, and in shadow.
    random_state : int, RandomState or None
        Seeds the copies, and the sample that is taken of a large gallery.

    Attributes
    ----------
    classes_ : ndarray
        The labels, in the order of the columns of scores and probabilities.

    Notes
    -----
    The default keeps each training image, at up to 128 × 128 pixels, and saves them with the
    model: `remove` needs the others to train again.

    See Also
    --------
    LatticeHMM : the model of one class.

    Examples
    --------
    >>> from statecut.datasets.orl import orl_faces
    >>> faces = orl_faces()
    >>> classifier = LatticeClassifier().fit(faces[1:4, 0], ["Ada", "Bo", "Cy"])
    >>> classifier.identify([faces[2, 1], faces[9, 0]]).tolist()
    ['Bo', None]
    """

    def __init__(
        self,
        model: Any = None,
        *,
        stranger_rate: float = 0.02,
        mirror: bool | str = "auto",
        whiten: bool = True,
        perturb: bool = True,
        straighten: bool = True,
        locate: bool = True,
        relight: bool = True,
        warp: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.model = model
        self.stranger_rate = stranger_rate
        self.mirror = mirror
        self.whiten = whiten
        self.perturb = perturb
        self.straighten = straighten
        self.locate = locate
        self.relight = relight
        self.warp = warp
        self.random_state = random_state

    def fit(self, images: Any, labels: Any) -> Self:
        """One image a class is enough."""
        if self.mirror not in (True, False, "auto"):
            raise ValueError(f"mirror must be True, False or 'auto', not {self.mirror!r}.")
        if self.model is not None and not hasattr(self.model, "score_samples"):
            raise TypeError(
                f"model must be None or have score_samples, which {self.model!r} lacks."
            )
        self._stranger_rate()
        groups = group_by_label(_checked(images, self.model), labels)
        classes, order = _arranged(list(groups), list(groups))
        self.gallery_: Gallery | ClassModels
        if self.model is None:
            seed = int(check_random_state(self.random_state).randint(2**31 - 1))
            mirror = "auto" if self.mirror == "auto" else bool(self.mirror)
            steps = Steps(mirror, *(bool(getattr(self, name)) for name in Steps._fields[1:]))
            self.gallery_ = Gallery.fitted(list(groups.values()), order, steps, seed)
        else:
            self.gallery_ = ClassModels.fitted(clone(self.model), groups, order)
        self.classes_ = classes
        return self

    def enrol(self, images: Any, labels: Any) -> Self:
        """Add new classes, without passing the others' images again.

        The default trains afresh whenever the gallery has grown by half.
        """
        groups = group_by_label(self._check(images), labels)
        present = self.classes_.tolist()
        if known := [label for label in present if label in groups]:
            raise ValueError(f"Class {known[0]!r} is enrolled already. To replace it, remove it.")
        return self._change(groups, present + list(groups))

    def remove(self, labels: Any) -> Self:
        """Forget the class with this label, or those in a list (exact machine unlearning).

        The default is trained again on the rest, so it is as if they had never been there.
        """
        check_is_fitted(self)
        several = isinstance(labels, list | set) or getattr(labels, "ndim", 0) > 0
        dropped, present = set(labels) if several else {labels}, self.classes_.tolist()
        if unknown := dropped.difference(present):
            raise ValueError(f"Class {unknown.pop()!r} is not enrolled.")
        kept = [label for label in present if label not in dropped]
        return self._change({}, kept) if dropped else self

    def calibrate(self, strangers: Any) -> Self:
        """Set `threshold_` on images of people who are not enrolled. The images are not kept.

        With 1 / `stranger_rate` of them or more, the rate holds for any others like them.
        """
        best, known = self.class_scores(strangers).max(axis=1), self.gallery_.strangers
        if isinstance(self.gallery_, ClassModels) or known is None:
            known = Strangers(0.0, float(best.std()) or 1.0)
        self.gallery_ = self.gallery_.with_strangers(known.seen(best))
        return self

    def _change(self, added: dict[Any, list[Any]], kept: list[Any]) -> Self:
        classes, order = _arranged(self.classes_.tolist() + list(added), kept)
        self.gallery_, self.classes_ = self.gallery_.changed(added, order), classes
        return self

    def class_scores(self, images: Any) -> np.ndarray:
        """(images, classes): the higher, the likelier.

        The default's are standard deviations above the image's wrong classes, so one threshold
        serves for verification. A given model's scores are its `score_samples`.
        """
        checked = self._check(images)
        return self.gallery_.scores(checked)

    def decision_function(self, images: Any) -> np.ndarray:
        """`class_scores`. With two classes, as in scikit-learn, the second's less the first's."""
        scores = self.class_scores(images)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, images: Any) -> np.ndarray:
        """The best class of each image."""
        best = self.class_scores(images).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, images: Any) -> np.ndarray:
        """(images, classes), given that each image shows one of the classes, all equally likely.

        They are calibrated by temperature scaling, on held-out training images if there are any.
        """
        scores = self.class_scores(images)
        return softmax(self.gallery_.logits(scores), axis=1)

    def identify(self, images: Any, threshold: float | None = None) -> np.ndarray:
        """As `predict`, but None where the best score is under `threshold`: nobody enrolled."""
        scores = self.class_scores(images)
        threshold = self.threshold_ if threshold is None else threshold
        if threshold is None:
            raise ValueError(
                "With a given model, identify needs a threshold on its class_scores: "
                "pass one, or call calibrate with images of strangers."
            )
        found = self.classes_.astype(object)[scores.argmax(axis=1)]
        found[scores.max(axis=1) < threshold] = None
        return found

    def align(self, images: Any) -> list[Alignment]:
        """How the lattice of each image's predicted class lies over it, in the image's pixels."""
        checked = self._check(images)
        return self.gallery_.align(checked)

    @property
    def threshold_(self) -> float | None:
        """The score that `stranger_rate` of strangers reach. A given model needs `calibrate`."""
        strangers = self.gallery_.strangers
        return None if strangers is None else strangers.threshold(self._stranger_rate())

    @property
    def mirror_(self) -> bool:
        """Whether mirror symmetry is used."""
        return isinstance(self.gallery_, Gallery) and self.gallery_.recogniser.scorer.metric.mirror

    @property
    def models_(self) -> list[Any]:
        """With a given model, its fitted clone for each of `classes_`."""
        if isinstance(self.gallery_, Gallery):
            raise AttributeError("models_ needs a given model; the default's classes share one.")
        return self.gallery_.models

    def _stranger_rate(self) -> float:
        if not isinstance(self.stranger_rate, Real) or not 0 < self.stranger_rate < 1:
            raise ValueError(f"stranger_rate must lie between 0 and 1, not {self.stranger_rate!r}.")
        return float(self.stranger_rate)

    def _check(self, images: Any) -> list[np.ndarray]:
        check_is_fitted(self)
        return _checked(images, getattr(self.gallery_, "prototype", None))

    def _state(self) -> dict[str, Any]:
        return {"classes": self.classes_} | gallery_state(self.gallery_)

    def _restore(self, state: Record) -> None:
        self.classes_ = state.array("classes", ("classes",), None)
        if len(self.classes_) < 2:
            state.refuse("classes", "must number 2 or more")
        self.gallery_ = read_gallery(state)

    def _summary(self) -> dict[str, object]:
        summary: dict[str, object] = {"Classes": len(self.classes_)}
        if isinstance(self.gallery_, ClassModels):
            return summary | {"Model of each class": repr(self.gallery_.prototype)}
        describer, means, scorer, *_ = self.gallery_.recogniser
        ground = describer.locator and len(describer.locator.scenes)
        found = "on a plain ground" if ground == 0 else "before a recurring scene"
        warped = "always" if scorer.weights and scorer.weights.warp else "in unusual light"
        return summary | {
            "Object": "fills its frame" if ground is None else f"found {found}",
            "States": "{} × {}, of {} channels".format(*means.shape[1:]),
            "Colour": "not used" if describer.usual_colour is None else "used",
            "Mirror symmetry": "used" if self.mirror_ else "not used",
            "Local warp": "not used" if scorer.warp is None else f"used {warped}",
            "Perturbed copies of each image": describer.n_copies,
            "Threshold for strangers": self.threshold_,
        }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags


def _checked(images: Any, model: Any) -> list[np.ndarray]:
    """A given model knows best which images it can take."""
    if model is None:
        return check_photographs(images)
    axes = np.size(model.n_states) if hasattr(model, "n_states") else getattr(model, "n_axes", 2)
    return as_images(images, flat=axes == 2)


def _arranged(labels: list[Any], kept: list[Any]) -> tuple[np.ndarray, list[int]]:
    """The kept labels, sorted, and where each stands among `labels`."""
    if len(kept) < 2:
        raise ValueError(f"A classifier needs at least 2 classes, not {len(kept)}.")
    classes = sorted_classes(kept)
    places = {label: place for place, label in enumerate(labels)}
    return classes, [places[label] for label in classes.tolist()]
