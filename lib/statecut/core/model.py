"""The base of every fitted model."""

from html import escape
from os import PathLike
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from statecut.core.archive import MODEL_HOMES, write_archive
from statecut.core.encoding import Saved
from statecut.core.record import Record

_LONGEST_HEADING = 160


class Model(BaseEstimator):
    """A scikit-learn estimator that can be saved, and that summarises itself in a notebook."""

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to exactly `path`. `statecut.load` reads it back."""
        self._check_fitted()
        write_archive(path, self, _describe)

    def _state(self) -> dict[str, Any]:
        """What a fitted model saves beside its settings: arrays, plain values and public models."""
        return {}

    def _restore(self, state: Record) -> None:
        """Take back, through `state`'s checks, all that `_state` gave."""

    def _summary(self) -> dict[str, object]:
        """What a notebook shows of the fitted model: captions to text, numbers or DataFrames."""
        return {}

    def _check_fitted(self) -> None:
        if hasattr(self, "fit"):  # one with no `fit` is whole from the start
            check_is_fitted(self)

    def _is_fitted(self) -> bool:
        try:
            self._check_fitted()
        except NotFittedError:
            return False
        return True

    def _repr_html_(self) -> str:
        from statecut.core.tables import summary_html

        heading = " ".join(repr(self).split())
        holds_data = "[" in heading or "{" in heading
        if holds_data or len(heading) > _LONGEST_HEADING:
            heading = type(self).__name__
        if not self._is_fitted():
            return f"<p><code>{escape(heading)}</code>, not fitted yet</p>"
        return f"<p><code>{escape(heading)}</code></p>{summary_html(self._summary())}"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}


def _describe(value: Any) -> Saved:
    kind = type(value)
    if kind.__name__ not in MODEL_HOMES or not kind.__module__.startswith("statecut."):
        raise TypeError(
            f"The model holds a {kind.__module__}.{kind.__qualname__}, which cannot be saved. A "
            "file holds only arrays, numbers, text, lists, tuples, dicts and statecut's own models."
        )
    state = value._state() if value._is_fitted() else {}
    return Saved(kind.__name__, value.get_params(deep=False), state)
