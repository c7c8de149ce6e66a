"""The base of every fitted model."""

from html import escape
from os import PathLike
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

_LONGEST_HEADING = 160


class Model(BaseEstimator):
    """A scikit-learn estimator that can be saved, and that summarises itself in a notebook."""

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to exactly `path`. `statecut.load` reads it back."""
        from statecut.core.saving import save

        save(self, path)

    def _summary(self) -> dict[str, object]:
        """What a notebook shows of the fitted model: captions to text, numbers or DataFrames."""
        return {}

    def _check_fitted(self) -> None:
        if hasattr(self, "fit"):  # one with no `fit` is whole from the start
            check_is_fitted(self)

    def _repr_html_(self) -> str:
        from statecut.core.tables import summary_html

        heading = " ".join(repr(self).split())
        holds_data = "[" in heading or "{" in heading
        if holds_data or len(heading) > _LONGEST_HEADING:
            heading = type(self).__name__
        try:
            self._check_fitted()
        except NotFittedError:
            return f"<p><code>{escape(heading)}</code>, not fitted yet</p>"
        return f"<p><code>{escape(heading)}</code></p>{summary_html(self._summary())}"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}
