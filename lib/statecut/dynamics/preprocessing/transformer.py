"""What the transformers of sequences share: scikit-learn's contract, for one sequence or a list."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from statecut.core.model import Model
from statecut.core.record import Record
from statecut.dynamics.sequences import Sequences, as_sequences

_BLOCK_FRAMES = 8192  # keeps temporary arrays in the cache


# scikit-learn's own wrapper for `set_output` would take a list of sequences for one table.
class SequenceTransformer(TransformerMixin, Model, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """A DataFrame in gives a DataFrame out, with its index; a list in gives a list out."""

    n_features_in_: int
    channel_names_: list[str] | None

    def fit(self, sequences: Any, y: object = None) -> Self:
        """Learn from one sequence or a list of them. `y` is ignored."""
        given = as_sequences(sequences, allow_missing=True)
        self._fit(given, items_of(sequences, given))
        self.n_features_in_, self.channel_names_ = given.n_channels, given.names
        return self

    def transform(self, sequences: Any) -> Any:
        """A row for every frame, and the columns of `get_feature_names_out`."""
        given = self._read(sequences)
        pairs = zip(given.arrays, items_of(sequences, given), strict=True)
        return given.like_input(
            [self._contained(self._transform(array, item), item) for array, item in pairs]
        )

    def fit_transform(self, sequences: Any, y: object = None) -> Any:
        """`fit`, then `transform`."""
        return self.fit(sequences).transform(sequences)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The channels' names, where the training data had any."""
        if self.channel_names_ is None:
            raise AttributeError("feature_names_in_: the training data had no column names.")
        return np.array(self.channel_names_, dtype=object)

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> np.ndarray:
        """The names of `transform`'s columns. Channels with no names are x0, x1, ..."""
        check_is_fitted(self)
        names = self.channel_names_ or [f"x{k}" for k in range(self.n_features_in_)]
        if input_features is not None:
            if self.channel_names_ and list(input_features) != names:
                raise ValueError("input_features is not equal to feature_names_in_.")
            if len(input_features) != len(names):
                raise ValueError(
                    f"input_features should have length equal to the {len(names)} channels."
                )
            names = list(input_features)
        return np.array(self._output_names(names), dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _read(self, sequences: Any) -> Sequences:
        check_is_fitted(self)
        return as_sequences(
            sequences,
            allow_missing=True,
            n_channels=self.n_features_in_,
            names=self.channel_names_,
            any_layout=True,
        )

    def _contained(self, result: np.ndarray, item: Any) -> Any:
        chosen = getattr(self, "_sklearn_output_config", {})
        kind = chosen.get("transform", get_config()["transform_output"])
        is_pandas = isinstance(item, pd.DataFrame | pd.Series)
        if kind == "default" and not is_pandas:
            return result
        names = list(self.get_feature_names_out())
        if kind == "polars":
            return import_module("polars").DataFrame(result, schema=names, orient="row")
        if kind == "default" and not self.channel_names_ and names[0] == "x0":
            return pd.DataFrame(result, item.index, copy=False)  # unnamed in, unnamed out
        table = pd.DataFrame(result, item.index if is_pandas else None, names, copy=False)
        if is_pandas:
            table.attrs = {
                key: item.attrs[key] for key in ("frame_rate", "breaks") if key in item.attrs
            }
        return table

    def _fit(self, given: Sequences, items: list[Any]) -> None:
        raise NotImplementedError

    def _transform(self, frames: np.ndarray, item: Any) -> np.ndarray:
        """`item` is the sequence as it was given, for its index and its `attrs`."""
        raise NotImplementedError

    def _output_names(self, names: list[str]) -> list[str]:
        return names

    def _notes(self) -> list[str]:
        """What was done to the data, in sentences for a report."""
        raise NotImplementedError

    def _state(self) -> dict[str, Any]:
        return {"n_channels": self.n_features_in_, "channel_names": self.channel_names_}

    def _restore(self, state: Record) -> None:
        self.n_features_in_ = state.sizes["channels"] = state.count("n_channels", 1)
        self.channel_names_ = state.names("channel_names", "channels")


def items_of(sequences: Any, given: Sequences) -> list[Any]:
    return list(sequences) if given.several else [sequences]


def blocks_of(n_frames: int) -> list[slice]:
    return [slice(first, first + _BLOCK_FRAMES) for first in range(0, n_frames, _BLOCK_FRAMES)]


def in_blocks(function: Callable[[np.ndarray], np.ndarray], frames: np.ndarray) -> np.ndarray:
    """For a function that takes each frame by itself."""
    return np.concatenate([function(frames[block]) for block in blocks_of(len(frames))])
