"""Hierarchical clustering of linear dynamical systems."""

from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from statecut.core.model import Model
from statecut.core.record import Record
from statecut.core.validation import check_count
from statecut.dynamics.linear.generation import generate_intervals
from statecut.dynamics.linear.identification import Constraint
from statecut.dynamics.linear.system import LinearSystem
from statecut.dynamics.paper.clustering import PaperLevels, cluster_as_published
from statecut.dynamics.search.levels import EvidenceLevels
from statecut.dynamics.sequences import as_sequences


class DynamicsClustering(Model):
    """Agglomerative clustering of linear dynamical systems (vector autoregressions).

    Cuts sequences into short intervals, and merges their systems until one is left.

    Parameters
    ----------
    method : {"evidence", "paper"}
        "evidence" merges by marginal likelihood and re-segments as it goes; it keeps up to 64
        levels. "paper" is Kawashima and Matsuyama's section 3, which suits motions that settle.
    timescale : float, optional
        For "evidence", about how many frames an interval lasts. Left out, it measures how much
        evidence a frame carries.
    constraint : {"gershgorin", "spectral", None}
        How "paper" keeps systems stable. The first is as published. This and the settings below
        apply to "paper" alone.
    motion_threshold : float
        A frame is moving when its speed is over this many times the speeds' lower quartile.
    noise_floor : float
        The least variance of Q and V_init in the distance, in squared median steps of a channel.
        The paper names no floor, but the covariance of a few frames is singular without one.
    shared_noise : bool
        A departure from the paper: the distance gives all systems one isotropic Q, and leaves out
        their initial states.
    ridge_floor : float
        A departure from the paper: the least δ² of equation 4, in squared steps.

    Attributes
    ----------
    errors_ : dict of int to float
        Err(N) = ‖Y - generate(N)‖, for each count N. With "evidence", on a long recording, it
        covers only the frames that were clustered.
    candidates_ : list of int
        A few counts, best first.
    linkage_ : ndarray of shape (systems - 1, 4)
        The merges from the finest level on, in SciPy's format.
    evidence_ : dict of int to float
        With "evidence", a bound on each count's tempered log marginal likelihood.

    See Also
    --------
    HybridSystem : Refines one level by EM, as an autoregressive HMM.

    References
    ----------
    H. Kawashima and T. Matsuyama, "Hierarchical Clustering of Dynamical Systems based on Eigenvalue
    Constraints".

    Examples
    --------
    >>> from statecut.datasets.simulated_motion import settling_systems
    >>> truth = settling_systems(random_state=0)
    >>> clustering = DynamicsClustering("paper").fit(truth.sequence)
    >>> clustering.candidates_[0], clustering.labels_at(3).shape
    (3, (100,))
    """

    levels_: PaperLevels | EvidenceLevels
    candidates_: list[int]
    several_: bool
    channel_names_: list[str] | None

    def __init__(
        self,
        method: str = "evidence",
        *,
        timescale: float | None = None,
        constraint: Constraint = "gershgorin",
        motion_threshold: float = 4.0,
        noise_floor: float = 16.0,
        shared_noise: bool = False,
        ridge_floor: float = 0.0,
    ) -> None:
        self.method = method
        self.timescale = timescale
        self.constraint = constraint
        self.motion_threshold = motion_threshold
        self.noise_floor = noise_floor
        self.shared_noise = shared_noise
        self.ridge_floor = ridge_floor

    def fit(self, sequences: Any, y: object = None) -> Self:
        """Build every level from one sequence of (frames, channels), or a list of them."""
        if self.method not in ("evidence", "paper"):
            raise ValueError(f'method must be "evidence" or "paper", not {self.method!r}.')
        for name in ("motion_threshold", "noise_floor"):
            value = getattr(self, name)
            if not (isinstance(value, Real) and 0 < float(value) < np.inf):
                raise ValueError(f"{name} must be positive, not {value!r}.")
        if not (isinstance(self.ridge_floor, Real) and 0 <= self.ridge_floor < np.inf):
            raise ValueError(f"ridge_floor must be zero or positive, not {self.ridge_floor!r}.")
        if self.shared_noise not in (True, False):
            raise ValueError(f"shared_noise must be True or False, not {self.shared_noise!r}.")
        given = as_sequences(sequences, allow_missing=True)
        if self.method == "paper":
            self.levels_, self.candidates_ = cluster_as_published(
                given.arrays,
                self.constraint,
                self.motion_threshold,
                float(self.noise_floor),
                self.shared_noise,
                float(self.ridge_floor),
            )
        else:
            self.levels_ = EvidenceLevels.cluster(given, self.timescale)
            self.candidates_ = self.levels_.candidates
        self.several_, self.channel_names_ = given.several, given.names
        return self

    @property
    def errors_(self) -> dict[int, float]:
        return self.levels_.errors

    @property
    def linkage_(self) -> np.ndarray:
        levels = self.levels_
        return levels.hierarchy.linkage if isinstance(levels, PaperLevels) else levels.linkage()

    @property
    def evidence_(self) -> dict[int, float]:
        if isinstance(self.levels_, PaperLevels):
            raise AttributeError('Only method="evidence" has `evidence_`.')
        return self.levels_.scores

    def labels_at(self, n: int) -> Any:
        """A label for every frame when `n` systems remain, numbered as they first appear."""
        count = self._level(n)
        return self._like_input(self.levels_.labels_at(count))

    def systems_at(self, n: int) -> list[LinearSystem]:
        """The `n` systems, in the order of their labels and in the data's units."""
        count = self._level(n)
        return self.levels_.systems_at(count)

    def generate(self, n: int) -> Any:
        """Y_gen(N): each interval's system, run without noise from the real frame before it."""
        maps, levels = [(system.F, system.g) for system in self.systems_at(n)], self.levels_
        return self._like_input(
            generate_intervals(levels.frames, levels.lengths, levels.labels_at(n), maps)
        )

    def _level(self, n: int) -> int:
        check_is_fitted(self)
        if check_count("The number of systems", n) > self.levels_.finest:
            raise ValueError(
                f"{n} systems were asked for, but the finest level has only {self.levels_.finest}."
            )
        return int(n)

    def _like_input(self, joined: np.ndarray) -> Any:
        return np.split(joined, self.levels_.lengths.cumsum()[:-1]) if self.several_ else joined

    def _state(self) -> dict[str, Any]:
        return {
            "frames": self.levels_.frames,
            "lengths": self.levels_.lengths,
            "several": self.several_,
            "channel_names": self.channel_names_,
            "candidates": np.array(self.candidates_, np.int64),
            "paper" if isinstance(self.levels_, PaperLevels) else "evidence": self.levels_.state(),
        }

    def _restore(self, state: Record) -> None:
        frames = state.array("frames", ("frames", "channels"), finite=False)
        lengths = state.array("lengths", (None,), np.int64, 1, len(frames))
        if lengths.sum() != len(frames):
            state.refuse("lengths", "must add up to the number of frames")
        if "paper" in state:
            self.levels_ = PaperLevels.restored(state.part("paper"), frames, lengths)
        else:
            self.levels_ = EvidenceLevels.restored(state.part("evidence"), frames, lengths)
        finest = self.levels_.finest
        self.candidates_ = state.array("candidates", (None,), np.int64, 1, finest).tolist()
        self.several_ = state.value("several", bool)
        self.channel_names_ = state.names("channel_names", "channels")

    def _summary(self) -> dict[str, object]:
        frames, channels = self.levels_.frames.shape
        errors = [self.errors_[count] for count in self.candidates_]
        return {
            "data": f"{frames:,} frames of {channels} channels",
            "systems at the finest level": self.levels_.finest,
            "candidates": pd.DataFrame({"Err": errors}, pd.Index(self.candidates_, name="systems")),
        }
