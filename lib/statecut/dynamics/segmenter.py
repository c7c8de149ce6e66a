"""A hybrid system together with the preprocessing that it was fitted behind."""

from collections.abc import Sequence
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from statecut.core.model import Model
from statecut.core.record import Record
from statecut.core.saving import load
from statecut.dynamics.hybrid import HybridSystem
from statecut.dynamics.preprocessing import KeypointAligner, SequencePCA
from statecut.dynamics.preprocessing.transformer import SequenceTransformer, saved_names
from statecut.dynamics.sequences import Sequences, as_sequences

_FEWEST_TO_REDUCE, _MOST_UNREDUCED = 12, 120
_MOST_COMPONENTS = 24
_FRAMES_A_COMPONENT = 40


class RecordingSegmenter(Model):
    """Channels by name, then alignment, PCA and a `HybridSystem`, saved as one model.

    Parameters
    ----------
    system : the `HybridSystem` to clone and fit. None is its default.
    align : whether to remove each frame's position, rotation and size, by `KeypointAligner`.
    anchors : the points to align by. Giving them turns `align` on.
    components : for `SequencePCA`, or None for no PCA. "auto" reduces standardised channels only
        if they are over 120, or over 12 with under 40 frames for each: to at most 24
        components, and one for every 40 frames.
    reading : options of `read_sequence` under which the data was read, kept for reading more.
    frame_rate : the data's, if it is known, kept for checking that other data has the same.
    """

    def __init__(
        self,
        system: HybridSystem | None = None,
        align: bool = False,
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

    def fit(self, sequences: Any, y: object = None) -> Self:
        given = as_sequences(sequences, allow_missing=True)
        aligner = KeypointAligner(self.anchors) if self.align or self.anchors else None
        steps = [step for step in (aligner, self._reduction(given)) if step is not None]
        for step in steps:
            sequences = step.fit_transform(sequences)
        self.system_ = clone(self.system or HybridSystem()).fit(sequences)
        self.steps_, self.channel_names_ = steps, given.names
        return self

    def transform(self, sequences: Any) -> Any:
        """What `system_` sees. Columns that the model was not fitted on are dropped."""
        check_is_fitted(self)
        several = isinstance(sequences, list | tuple)
        sequences = list(map(self._chosen, sequences)) if several else self._chosen(sequences)
        for step in self.steps_:
            sequences = step.transform(sequences)
        return sequences

    def predict(self, sequences: Any) -> Any:
        prepared = self.transform(sequences)
        return self.system_.predict(prepared)

    def predict_proba(self, sequences: Any) -> Any:
        prepared = self.transform(sequences)
        return self.system_.predict_proba(prepared)

    def _reduction(self, given: Sequences) -> SequencePCA | None:
        if not isinstance(self.components, str):
            return SequencePCA(self.components) if self.components else None
        if self.components != "auto":
            raise ValueError(f"components must be a number, None or 'auto': {self.components!r}.")
        bearable = max(2, int(given.lengths.sum()) // _FRAMES_A_COMPONENT)
        if given.n_channels <= np.clip(bearable, _FEWEST_TO_REDUCE, _MOST_UNREDUCED):
            return None
        return SequencePCA(min(bearable, _MOST_COMPONENTS), standardise=True)

    def _chosen(self, sequence: Any) -> Any:
        names = self.channel_names_
        has_all = isinstance(sequence, pd.DataFrame) and names and set(names) <= set(sequence)
        return sequence[names] if has_all else sequence

    def _state(self) -> dict[str, Any]:
        return {"channel_names": self.channel_names_, "steps": self.steps_, "system": self.system_}

    def _restore(self, state: Record) -> None:
        self.channel_names_ = saved_names(state, "channel_names")
        self.steps_, self.system_ = state.value("steps", list), state.value("system", HybridSystem)
        if not all(isinstance(step, SequenceTransformer) for step in self.steps_):
            state.refuse("steps", "must be transformers of sequences")
        for part in (*self.steps_, self.system_):
            check_is_fitted(part)

    def _summary(self) -> dict[str, object]:
        parts = (*self.steps_, self.system_)
        return {caption: value for part in parts for caption, value in part._summary().items()}


def load_segmenter(path: str | PathLike[str]) -> RecordingSegmenter:
    """A saved segmenter, or a saved `HybridSystem` as one with no preprocessing."""
    model = load(path, RecordingSegmenter, HybridSystem)
    if isinstance(model, RecordingSegmenter):
        return model
    segmenter = RecordingSegmenter(components=None)
    segmenter.system_, segmenter.steps_, segmenter.channel_names_ = model, [], model.channel_names_
    return segmenter
