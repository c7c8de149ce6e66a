"""A model of systems or of behaviours, with the preprocessing that it was fitted behind."""

import warnings
from collections.abc import Callable, Sequence
from numbers import Integral
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from statecut.core.breaks import part_starts
from statecut.core.model import Model
from statecut.core.record import Record
from statecut.core.saving import load
from statecut.dynamics.behaviours.labels import checked_labels
from statecut.dynamics.behaviours.model import MOST_CHANNELS, BehaviourModel
from statecut.dynamics.hybrid import HybridSystem
from statecut.dynamics.preprocessing import PoseFeatures, SequencePCA
from statecut.dynamics.preprocessing.bodies import find_bodies
from statecut.dynamics.preprocessing.keypoints import find_keypoints
from statecut.dynamics.preprocessing.transformer import SequenceTransformer, items_of
from statecut.dynamics.sequences import Sequences, as_sequences

_FEWEST_TO_REDUCE, _MOST_UNREDUCED = 12, 120
_MOST_COMPONENTS = 24
_FRAMES_A_COMPONENT = 40


class RecordingSegmenter(Model):
    """A pipeline from columns to labels: pose features, PCA and a model, saved as one.

    Columns are taken by name. A recording is parted at the long breaks that `read_sequence` found.

    Parameters
    ----------
    system : HybridSystem or BehaviourModel, optional
        The model to clone and fit. The default is `HybridSystem()`.
    align : "auto", True or False
        Whether tracked bodies are described by `PoseFeatures`. "auto" does so if it finds any.
        True takes all coordinates for tracked points. False takes the columns as they are.
    anchors : list of names or numbers, optional
        The points that give a body's centre, heading and size. Giving them turns `align` on.
    components : int, float, "auto" or None
        For `SequencePCA`, or None for no PCA. "auto" reduces standardised channels only if they
        are over 120, or over 12 with under 40 frames for each: to at most 24 components, and one
        for every 40 frames. It leaves pose features whole for a `BehaviourModel`.
    reading : dict, optional
        Options of `read_sequence` under which the data was read, kept for reading more.
    frame_rate : float, optional
        The data's, if it is known, kept for checking that other data has the same.

    Attributes
    ----------
    system_ : the fitted model, which sees the result of `transform`.
    pose_ : the fitted `PoseFeatures`, or None.
    bodies_ : for each body, its points and their columns.
    notes_ : sentences that say what is done to the data.

    Examples
    --------
    >>> from statecut import HybridSystem, RecordingSegmenter
    >>> from statecut.datasets.simulated_animals import simulated_animals
    >>> tracks = simulated_animals(600, random_state=0).tracks
    >>> segmenter = RecordingSegmenter(HybridSystem(4)).fit(tracks)
    >>> list(segmenter.bodies_), segmenter.predict(tracks).shape
    (['body'], (600,))
    """

    system_: Any
    steps_: list[SequenceTransformer]

    def __init__(
        self,
        system: HybridSystem | BehaviourModel | None = None,
        align: bool | str = "auto",
        anchors: Sequence[str | int] | None = None,
        components: int | float | str | None = "auto",
        reading: dict[str, Any] | None = None,
        frame_rate: float | None = None,
    ) -> None:
        self.system = system
        self.align = align
        self.anchors = anchors
        self.components = components
        self.reading = reading
        self.frame_rate = frame_rate

    def fit(self, sequences: Any, labels: Any = None) -> Self:
        """Learn from one sequence or a list. `labels` teach a `BehaviourModel`, as in its `fit`."""
        if not isinstance(self.system, HybridSystem | BehaviourModel | None):
            raise ValueError(
                f"system must be a HybridSystem, a BehaviourModel or None, not {self.system!r}."
            )
        system: Any = clone(HybridSystem() if self.system is None else self.system)
        sequences = _with_all_points(sequences)
        given = as_sequences(sequences, allow_missing=True)
        names, items = given.names, items_of(sequences, given)
        steps: list[SequenceTransformer] = []
        is_taught = labels is not None and isinstance(system, BehaviourModel)
        if pose := self._pose(given, items, is_taught):
            steps.append(pose)
            sequences = pose.fit_transform(sequences)
            given = as_sequences(sequences, allow_missing=True)
            if isinstance(system, BehaviourModel) and system.basis == "auto":
                system.set_params(basis="averages")  # people tell behaviours by how fast, how near
        if reduction := self._reduction(given, system, is_pose=bool(steps)):
            steps.append(reduction)
            sequences = reduction.fit_transform(sequences)
        starts = list(map(part_starts, items))
        if any(map(len, starts)):
            sequences = _parted(items_of(sequences, given), starts)
            if is_taught:
                labels = _parted(checked_labels(labels, given), starts)
        self.system_ = system.fit(sequences, labels)
        self.steps_, self.channel_names_ = steps, names
        return self

    def fit_predict(self, sequences: Any, labels: Any = None) -> Any:
        """`fit`, then `predict`."""
        return self.fit(sequences, labels).predict(sequences)

    @property
    def pose_(self) -> PoseFeatures | None:
        return next((step for step in self.steps_ if isinstance(step, PoseFeatures)), None)

    @property
    def bodies_(self) -> dict[str, dict[str, list[Any]]]:
        return self.pose_.bodies_ if self.pose_ else {}

    @property
    def notes_(self) -> list[str]:
        return [note for step in self.steps_ for note in step._notes()]

    def features(self, sequences: Any) -> Any:
        """The data before any PCA: the pose features, or else the chosen columns."""
        check_is_fitted(self)
        steps = [step for step in self.steps_ if not isinstance(step, SequencePCA)]
        return self._through(steps, sequences)

    def transform(self, sequences: Any) -> Any:
        """What `system_` sees. Columns that the model was not fitted on are dropped."""
        check_is_fitted(self)
        return self._through(self.steps_, sequences)

    def predict(self, sequences: Any) -> Any:
        """A label for every frame."""
        return self._by_parts(sequences, lambda parts: self.system_.predict(parts))

    def predict_proba(self, sequences: Any) -> Any:
        """Each label's probability at each frame: (frames, labels)."""
        return self._by_parts(sequences, lambda parts: self.system_.predict_proba(parts))

    def label(self, sequence: Any) -> pd.DataFrame:
        """One recording's `label` and its `probability` in each frame, on the recording's index.

        With a `BehaviourModel`, `system` and `system_probability` give the level below as well.
        """
        parts = self._parts([sequence])[0]
        columns = dict(zip(("label", "probability"), _labelled(self.system_, parts), strict=True))
        if isinstance(self.system_, BehaviourModel):
            columns["system"], columns["system_probability"] = _labelled(
                self.system_.hybrid_, parts
            )
        is_indexed = isinstance(sequence, pd.DataFrame | pd.Series)
        return pd.DataFrame(columns, sequence.index if is_indexed else None)

    def score(self, sequences: Any, y: object = None) -> float:
        """The model's `score` of the transformed sequences, in nats."""
        return float(self.system_.score(self._parts(sequences)[0]))

    def _pose(self, given: Sequences, items: list[Any], is_taught: bool) -> PoseFeatures | None:
        if isinstance(self.align, str) and self.align != "auto":
            raise ValueError(f"align must be True, False or 'auto', not {self.align!r}.")
        has_anchors = self.anchors is not None and len(self.anchors) > 0
        if not has_anchors and not (
            find_bodies(given, items).bodies if self.align == "auto" else self.align
        ):
            return None
        # Labels say whether the wall matters. Without them, it would split behaviours by place.
        return PoseFeatures(self.anchors if has_anchors else None, arena=is_taught)

    def _reduction(self, given: Sequences, system: Any, is_pose: bool) -> SequencePCA | None:
        wanted = self.components
        if not isinstance(wanted, str):
            if is_pose and isinstance(wanted, Integral):  # there are fewer features than columns
                wanted = min(int(wanted), given.n_channels)
            return SequencePCA(wanted, standardise=is_pose) if wanted else None
        if wanted != "auto":
            raise ValueError(f"components must be a number, None or 'auto': {wanted!r}.")
        if is_pose and isinstance(system, BehaviourModel) and given.n_channels <= MOST_CHANNELS:
            return None  # it scales each feature, and would give noise a component's weight
        bearable = max(2, int(given.lengths.sum()) // _FRAMES_A_COMPONENT)
        if given.n_channels <= np.clip(bearable, _FEWEST_TO_REDUCE, _MOST_UNREDUCED):
            return None
        return SequencePCA(min(bearable, _MOST_COMPONENTS), standardise=True)

    def _through(self, steps: list[SequenceTransformer], sequences: Any) -> Any:
        several = isinstance(sequences, list | tuple)
        sequences = list(map(self._chosen, sequences)) if several else self._chosen(sequences)
        for step in steps:
            sequences = step.transform(sequences)
        return sequences

    def _chosen(self, sequence: Any) -> Any:
        names = self.channel_names_
        if not (isinstance(sequence, pd.DataFrame) and names):
            return sequence
        if self.pose_:
            sequence = _with_points(sequence, names)
        return sequence[names] if set(names) <= set(sequence) else sequence

    def _parts(self, sequences: Any) -> tuple[list[Any], list[int], Sequences]:
        """The unbroken parts of the transformed sequences, and how many each sequence has."""
        prepared = self.transform(sequences)
        width = self.steps_[-1].get_feature_names_out().size if self.steps_ else None
        given = as_sequences(prepared, allow_missing=True, n_channels=width)
        starts = list(map(part_starts, items_of(sequences, given)))
        items = given.arrays if self.steps_ else items_of(prepared, given)  # to be matched by name
        return _parted(items, starts), [len(own) + 1 for own in starts], given

    def _by_parts(self, sequences: Any, ask: Callable[[list[Any]], list[np.ndarray]]) -> Any:
        parts, counts, given = self._parts(sequences)
        answers = iter(ask(parts))
        return given.like_input([np.concatenate([next(answers) for _ in range(n)]) for n in counts])

    def _state(self) -> dict[str, Any]:
        return {"channel_names": self.channel_names_, "steps": self.steps_, "system": self.system_}

    def _restore(self, state: Record) -> None:
        self.channel_names_ = state.names("channel_names", "channels")
        self.steps_, self.system_ = (
            state.value("steps", list),
            state.value("system", HybridSystem, BehaviourModel),
        )
        if not all(isinstance(step, SequenceTransformer) for step in self.steps_):
            state.refuse("steps", "must be transformers of sequences")
        for part in (*self.steps_, self.system_):
            check_is_fitted(part)

    def _summary(self) -> dict[str, object]:
        parts = (*self.steps_, self.system_)
        return {caption: value for part in parts for caption, value in part._summary().items()}


def load_segmenter(path: str | PathLike[str]) -> RecordingSegmenter:
    """Load a saved segmenter, or a saved model of sequences as one with no preprocessing.

    Examples
    --------
    >>> from statecut import HybridSystem
    >>> from statecut.datasets.simulated_motion import switching_rotations
    >>> from statecut.dynamics.segmenter import load_segmenter
    >>> HybridSystem(2).fit(switching_rotations(300, 2, random_state=0).sequence).save("model")
    >>> load_segmenter("model").system_.n_systems_
    2
    """
    model = load(path, RecordingSegmenter, HybridSystem, BehaviourModel)
    if isinstance(model, RecordingSegmenter):
        return model
    segmenter = RecordingSegmenter(align=False, components=None)
    segmenter.system_, segmenter.steps_, segmenter.channel_names_ = model, [], model.channel_names_
    return segmenter


def _labelled(model: Any, parts: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's label, and that label's probability."""
    labels, chances = [], []
    for own, probabilities in model._decode(parts):
        columns = pd.Index(model.classes_).get_indexer(own) if hasattr(model, "classes_") else own
        labels.append(own)
        chances.append(probabilities[np.arange(len(own)), columns])
    return np.concatenate(labels), np.concatenate(chances)


def _parted(sequences: list[Any], starts: list[np.ndarray]) -> list[Any]:
    parts = []
    for sequence, own in zip(sequences, starts, strict=True):
        rows = getattr(sequence, "iloc", sequence)
        bounds = zip([0, *own], [*own, None], strict=True)
        parts += [rows[first:last] for first, last in bounds] if len(own) else [sequence]
    return parts


def _with_all_points(sequences: Any) -> Any:
    if isinstance(sequences, list | tuple) and all(isinstance(s, pd.DataFrame) for s in sequences):
        names = list(dict.fromkeys(name for table in sequences for name in table))
        return [_with_points(table, names) for table in sequences]
    return sequences


def _with_points(table: pd.DataFrame, names: list[Any]) -> pd.DataFrame:
    """A reader leaves out a point that one file never has. It is missing there, and no error."""
    lacking = [name for name in names if name not in table]
    if not 0 < 2 * len(lacking) <= len(names) or not all(isinstance(n, str) for n in lacking):
        return table
    points = find_keypoints(lacking)
    if sum(map(len, points.values())) < len(lacking):
        return table
    warnings.warn(f"A recording lacks {', '.join(points)}: taken as missing.", stacklevel=4)
    return table.reindex(columns=[*table, *lacking])
