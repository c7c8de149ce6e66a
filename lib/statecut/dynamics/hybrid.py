"""The hybrid dynamical system: an automaton that switches between stable linear systems."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from statecut.core.model import Model
from statecut.core.record import Record
from statecut.core.threads import map_jobs, serial_blas
from statecut.core.validation import check_count
from statecut.dynamics.fitting import Settings, fit_hybrid
from statecut.dynamics.linear.system import LinearSystem
from statecut.dynamics.reproducibility import reproducibility
from statecut.dynamics.search.counts import best_counts
from statecut.dynamics.sequences import Sequences, as_sequences
from statecut.dynamics.switching import decoding
from statecut.dynamics.switching.automaton import Automaton
from statecut.dynamics.switching.forecast import Calibration, Forecast, excerpts
from statecut.dynamics.switching.latent import LatentSystems
from statecut.dynamics.switching.live import LiveFilter, forecast_trials
from statecut.dynamics.switching.model import SwitchingModel
from statecut.dynamics.switching.stated import stated_model
from statecut.dynamics.switching.systems import lag_count
from statecut.dynamics.switching.training import History

_FRAMES_PER_JOB = 20_000


class HybridSystem(Model):
    """An autoregressive HMM (AR-HMM) or, with a latent state, a switching linear system (SLDS).

    It is Kawashima and Matsuyama's hybrid dynamical system: a clustering finds the linear systems,
    and EM refines them. A sequence is (frames, channels), with NaN for what is missing. A list in
    gives a list out.

    Parameters
    ----------
    n_systems : int or "auto"
        How many systems (discrete states). "auto" takes the count with most evidence.
    init : "clustering", "random", or a label for each frame (negative or NaN where unknown).
    lags : int or "auto"
        How many earlier frames predict each frame. "auto" is 1; or 2 where one frame hides a
        velocity; or 4 where the frames carry much measurement noise.
    durations : "geometric", or "explicit" to learn their distribution (a semi-Markov model).
    latent : bool or int
        False for H = I and R = 0. True for a hidden state that the channels measure with noise, or
        a number for one with so many dimensions.
    timescale : float, optional
        About how many frames an interval lasts: the centre of the prior on durations. Frames are
        tempered further while the clustering's intervals are under half as long.
    max_iter, tol : EM stops when an iteration gains under `tol` nats a frame. None runs them all.
    random_state : used by init="random" only. All else is deterministic.

    Attributes
    ----------
    systems_ : the `LinearSystem` of each label, in the data's units.
    n_systems_, candidates_ : the count, and the clustering's few best counts, best first.
    lags_ : how many lags the systems have.
    evidence_ : a bound on each count's log marginal likelihood; empty with another `init`.
    transitions_ : the automaton from frame to frame. `automaton_` has its durations too.
    frame_weight_ : the tempering of each frame's log-likelihood; under 1 for smooth motion.
    notes_ : sentences on what was done to the data: fill values, angles, the rate, offsets.
    history_, n_iter_ : EM's objective and why it stopped, and how many iterations it took.

    Examples
    --------
    >>> from statecut import HybridSystem
    >>> from statecut.datasets.simulated_motion import switching_rotations
    >>> signal = switching_rotations(600, 3, random_state=0).sequence
    >>> model = HybridSystem().fit(signal)
    >>> model.n_systems_, model.predict(signal).shape
    (3, (600,))
    """

    model_: SwitchingModel
    history_: History
    evidence_: dict[int, float]
    channel_names_: list[str] | None

    def __init__(
        self,
        n_systems: int | str = "auto",
        *,
        init: Any = "clustering",
        lags: int | str = "auto",
        durations: str = "geometric",
        latent: bool | int = False,
        timescale: float | None = None,
        max_iter: int = 100,
        tol: float | None = 1e-4,
        random_state: Any = None,
    ) -> None:
        self.n_systems = n_systems
        self.init = init
        self.lags = lags
        self.durations = durations
        self.latent = latent
        self.timescale = timescale
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    @classmethod
    def from_parameters(
        cls,
        systems: Sequence[LinearSystem],
        transitions: ArrayLike,
        initial: ArrayLike | None = None,
    ) -> Self:
        """An AR-HMM or SLDS that is stated rather than fitted.

        Parameters
        ----------
        systems : list of LinearSystem
            Stable systems of one size. With H or R, all must share them, and R must be diagonal.
        transitions : (systems, systems) array
            From frame to frame; each row adds up to 1.
        initial : (systems,) array, optional
            The first frame's probabilities. Left out, they are equal.

        Examples
        --------
        >>> from statecut import HybridSystem, LinearSystem
        >>> low, high = LinearSystem(F=0.5, g=-2, Q=0.1), LinearSystem(F=0.5, g=2, Q=0.1)
        >>> model = HybridSystem.from_parameters([low, high], [[0.9, 0.1], [0.1, 0.9]])
        >>> model.predict([-4, -4, -4, 0, 2, 3])
        array([0, 0, 0, 1, 1, 1])
        """
        stated = stated_model(systems, transitions, initial)
        count, size, _ = stated.family.whiteners.shape
        latent = size if isinstance(stated.family, LatentSystems) else False
        model = cls(count, lags=lag_count(stated.family.whiteners), latent=latent)
        model.model_, model.history_ = stated, History(np.empty(0), "stated")
        model.evidence_, model.channel_names_ = {}, None
        model._calibration = Calibration()
        return model

    def fit(self, sequences: Any, y: object = None) -> Self:
        """Learn the systems and the automaton from one sequence or a list of them."""
        settings = Settings(*(getattr(self, field.name) for field in fields(Settings)))
        given = as_sequences(sequences, allow_missing=True)
        self.model_, self.history_, self.evidence_ = fit_hybrid(given, settings)
        self.channel_names_, arrays, channels = given.names, given.arrays, self.model_.channels
        if self.model_.offsets:
            arrays = [array - channels.shift(self.model_.offset_of(array)) for array in arrays]
        trials = list(map(channels.unwrapped, excerpts(arrays)))
        self._calibration = Calibration(partial(forecast_trials, self.model_, trials))
        return self

    def fit_predict(self, sequences: Any, y: object = None) -> Any:
        return self.fit(sequences).predict(sequences)

    @property
    def systems_(self) -> tuple[LinearSystem, ...]:
        return tuple(system._read_only() for system in self.model_.systems())

    @property
    def n_systems_(self) -> int:
        return len(self.automaton_.initial)

    @property
    def candidates_(self) -> list[int]:
        return best_counts(self.evidence_) or [self.n_systems_]

    @property
    def lags_(self) -> int:
        return lag_count(self.model_.family.whiteners)

    @property
    def n_iter_(self) -> int:
        return len(self.history_.objective)

    @property
    def automaton_(self) -> Automaton:
        return self.model_.automaton

    @property
    def transitions_(self) -> np.ndarray:
        transitions = self.automaton_.transitions
        transitions.flags.writeable = False  # an edit would not reach the model
        return transitions

    @property
    def frame_weight_(self) -> float:
        return self.model_.weight

    @property
    def notes_(self) -> list[str]:
        shifted = "The recordings differ by offsets, so each one's is estimated and taken out."
        return self.model_.channels.notes + [shifted] * (self.model_.offsets is not None)

    def reproducibility(
        self, sequences: Any, n_refits: int = 5, random_state: Any = 0
    ) -> pd.Series:
        """How well each system comes back in refits on a little less of the data, from 0 to 1.

        It is Hennig's cluster-wise stability. Under 0.5, a system should not be relied on.
        """
        return reproducibility(self, sequences, n_refits, random_state)

    def predict(self, sequences: Any) -> Any:
        """The likeliest sequence of labels, one for every frame."""
        return self._per_frame(decoding.best_labels, sequences)

    def predict_proba(self, sequences: Any) -> Any:
        """Each system's probability at each frame, given the whole sequence: (frames, systems)."""
        return self._per_frame(decoding.posteriors, sequences)

    def smooth(self, sequences: Any) -> Any:
        """The signal without its measurement noise, gaps filled. Needs a latent state."""
        check_is_fitted(self)
        if not isinstance(self.model_.family, LatentSystems):
            raise ValueError("With H = I the state is the signal itself. Fit with latent=True.")
        return self._per_frame(decoding.smoothed, sequences)

    def score(self, sequences: Any, y: object = None) -> float:
        """The log-likelihood of all the frames (its bound, with a latent state), in nats.

        It is in the data's units and unweighted. Each sequence's first frame is taken as given.
        """
        return sum(self._in_jobs(decoding.log_likelihood, self._read(sequences)))

    def intervals(self, sequences: Any) -> Any:
        """A table of (start, end, system), in frames. `end` is the frame after the last."""
        labels = self.predict(sequences)
        tabulate = decoding.interval_table
        return [tabulate(own) for own in labels] if isinstance(labels, list) else tabulate(labels)

    def live(self) -> LiveFilter:
        """A filter whose `update(frame)` gives each system's probability as frames arrive."""
        check_is_fitted(self)
        return LiveFilter(self.model_, self.channel_names_, self._calibration)

    def filter(self, sequences: Any) -> Any:
        """Each system's probability at each frame, given that frame and the earlier ones only."""
        given = self._read(sequences)
        return given.like_input([self.live().extend(array) for array in given.arrays])

    def forecast(
        self,
        sequences: Any,
        n_frames: int,
        coverage: float = 0.9,
        n_paths: int = 1000,
        random_state: Any = 0,
    ) -> Forecast | list[Forecast]:
        """The `n_frames` after a sequence's end: mean, deviation, a band, and likely systems."""
        given, forecasts = self._read(sequences), []
        for array in given.arrays:
            offset = self.model_.offset_of(array)
            live = LiveFilter(self.model_, self.channel_names_, self._calibration, offset)
            live.extend(array)
            forecasts.append(live.forecast(n_frames, coverage, n_paths, random_state))
        return given.like_input(forecasts)

    def sample(self, n_frames: int, random_state: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """A new sequence, and its labels."""
        check_is_fitted(self)
        rng = np.random.default_rng(random_state)
        return self.model_.sample(check_count("n_frames", n_frames), rng)

    def _read(self, sequences: Any) -> Sequences:
        check_is_fitted(self)
        channels = len(self.model_.channels.centre)
        return as_sequences(
            sequences, allow_missing=True, n_channels=channels, names=self.channel_names_
        )

    def _in_jobs(
        self, job: Callable[[SwitchingModel, list[np.ndarray]], Any], given: Sequences
    ) -> list[Any]:
        groups: dict[int, list[np.ndarray]] = {}
        for start, array in zip(given.lengths.cumsum() - given.lengths, given.arrays, strict=True):
            groups.setdefault(start // _FRAMES_PER_JOB, []).append(array)
        with serial_blas:
            return map_jobs(partial(job, self.model_), list(groups.values()), "recordings")

    def _per_frame(
        self, job: Callable[[SwitchingModel, list[np.ndarray]], Any], sequences: Any
    ) -> Any:
        given = self._read(sequences)
        return given.like_input([own for group in self._in_jobs(job, given) for own in group])

    def _decode(self, sequences: Any) -> Any:
        """`predict` and `predict_proba` at once."""
        return self._per_frame(decoding.labels_and_posteriors, sequences)

    def _state(self) -> dict[str, Any]:
        return (
            self.model_.state()
            | self._calibration.state()
            | {
                "channel_names": self.channel_names_,
                "evidence": self.evidence_,
                "objective": self.history_.objective,
                "stop_reason": self.history_.stop_reason,
            }
        )

    def _restore(self, state: Record) -> None:
        self.model_ = SwitchingModel.restored(state)
        self._calibration = Calibration.restored(state)
        self.channel_names_ = state.names("channel_names", "channels")
        self.evidence_ = state.by_count("evidence")
        self.history_ = History(state.array("objective", (None,)), state.value("stop_reason", str))

    def _summary(self) -> dict[str, object]:
        systems = {
            "mean duration (frames)": self.automaton_.mean_durations,
            "spectral radius": [system.spectral_radius for system in self.systems_],
            "usually followed by": self.automaton_.switches.argmax(axis=1),
        }
        return {
            "channels": len(self.model_.channels.centre),
            "lags": self.lags_,
            "candidate counts": ", ".join(map(str, best_counts(self.evidence_))) or "not sought",
            "frame weight": self.frame_weight_,
            "EM": f"{self.n_iter_} iterations ({self.history_.stop_reason})",
            "conditioning": " ".join(self.notes_) or "only centred and scaled",
            "systems": pd.DataFrame(systems).rename_axis("system"),
        }
