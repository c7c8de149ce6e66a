"""The base of every fitted model."""

from os import PathLike

from sklearn.base import BaseEstimator


class Model(BaseEstimator):
    """A scikit-learn estimator that can be saved, and that summarises itself in a notebook."""

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to exactly `path`. `statecut.load` reads it back."""
        from statecut.core.saving import save

        save(self, path)

    def _summary(self) -> dict[str, object]:
        """What a notebook shows of the fitted model: captions to text, numbers or DataFrames."""
        return {}
