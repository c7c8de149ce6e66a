"""One linear dynamical system (Kawashima and Matsuyama, section 2)."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.linalg import solve_discrete_lyapunov

from statecut.core.model import Model
from statecut.core.validation import check_count
from statecut.dynamics.linear import kalman
from statecut.dynamics.linear.identification import Constraint, identify_parameters
from statecut.dynamics.sequences import Sequences, as_sequences, centre_and_scale
from statecut.kernels.dynamics.kalman import run_system

_PARAMETERS = ("F", "g", "Q", "initial_mean", "initial_covariance", "H", "R")


class LinearSystem(Model):
    """A linear dynamical system (LDS), or linear Gaussian state-space model.

    This is equation 1 of Kawashima and Matsuyama. With H = I and R = 0, as they have it, it is a
    vector autoregression (VAR)::

        x(t) = F [x(t-1), ..., x(t-lags)] + g + w,    y(t) = H x(t) + v

    A number stands for that number in every entry of a vector, or times I for a matrix.

    Parameters
    ----------
    F : (n, n * lags) array
        Lag 1 first.
    g : (n,) array
        The bias.
    Q : (n, n) array
        The covariance of the process noise w.
    initial_mean, initial_covariance : (n,) and (n, n) arrays, optional
        The state at a sequence's first frame. With several lags, the earlier states equal it. Left
        out, they are the stationary distribution, or zero and Q for a system that is not stable.
    H, R : (channels, n) and (channels, channels) arrays, optional
        The measurement matrix and the covariance of v. Left out, H = I and R = 0.

    See Also
    --------
    HybridSystem : Several of these, and an automaton that switches between them.

    Examples
    --------
    >>> from statecut import LinearSystem
    >>> frames = LinearSystem(F=[[0.8, -0.4], [0.4, 0.8]], Q=0.1).generate(5000, random_state=0)
    >>> LinearSystem.identify(frames).F.round(1)
    array([[ 0.8, -0.4],
           [ 0.4,  0.8]])
    """

    def __init__(
        self,
        F: ArrayLike,
        g: ArrayLike = 0.0,
        Q: ArrayLike = 1.0,
        initial_mean: ArrayLike | None = None,
        initial_covariance: ArrayLike | None = None,
        H: ArrayLike | None = None,
        R: ArrayLike | None = None,
    ) -> None:
        self.F = np.atleast_2d(np.asarray(F, dtype=float))
        n = len(self.F)
        if self.F.ndim != 2 or self.F.size == 0 or self.F.shape[1] % n:
            raise ValueError(f"F must have shape (n, n * lags), not {self.F.shape}.")
        _parameter("F", self.F, self.F.shape)
        self.g = _parameter("g", g, (n,))
        self.Q = _covariance("Q", Q, n)
        self.initial_mean = (
            None if initial_mean is None else _parameter("initial_mean", initial_mean, (n,))
        )
        self.initial_covariance = (
            None
            if initial_covariance is None
            else _covariance("initial_covariance", initial_covariance, n)
        )
        self.H = (
            None
            if H is None
            else _parameter("H", H, (len(np.atleast_2d(H)) if np.ndim(H) else n, n))
        )
        self.R = None if R is None else _covariance("R", R, self.n_channels)

    @classmethod
    def identify(cls, sequences: Any, lags: int = 1, constraint: Constraint = "spectral") -> Self:
        """The stable system that best predicts each frame from those before it (equation 4).

        `constraint="gershgorin"` is the paper's: it bounds F's absolute row sums in the data's own
        units, and over-damps rotations. "spectral" bounds the eigenvalues themselves, whatever the
        units. None is plain least squares. The initial state has the first frames' mean, and their
        covariance plus Q.
        """
        arrays = as_sequences(sequences, allow_missing=True).arrays
        frames = np.concatenate(arrays)
        complete = frames[~np.isnan(frames).any(axis=1)]
        if len(complete) == 0:
            raise ValueError("Identifying a system needs frames in which no channel is missing.")
        centre, scale = centre_and_scale(complete)
        if constraint == "gershgorin":
            scale = np.full_like(scale, centre_and_scale((complete - centre).reshape(-1, 1))[1][0])
        arrays = [(array - centre) / scale for array in arrays]
        F, g, Q = identify_parameters(arrays, check_count("lags", lags), constraint)
        firsts = np.concatenate([array[~np.isnan(array).any(axis=1)][:1] for array in arrays])
        spread = np.cov(firsts, rowvar=False, bias=True)
        return cls(F, g, Q, firsts.mean(axis=0), spread + Q).rescaled(centre, scale)

    def rescaled(self, centre: np.ndarray, scale: np.ndarray) -> Self:
        """The same system for measurements `centre + scale * y`: back from standardised units."""
        if self.H is not None:
            raise ValueError("Only a system whose state is measured directly can be rescaled.")
        F = self.F * scale[:, None] / np.tile(scale, self.lags)
        square = np.outer(scale, scale)
        return type(self)(
            F,
            centre + scale * self.g - F @ np.tile(centre, self.lags),
            self.Q * square,
            None if self.initial_mean is None else centre + scale * self.initial_mean,
            None if self.initial_covariance is None else self.initial_covariance * square,
            R=None if self.R is None else self.R * square,
        )

    @property
    def lags(self) -> int:
        return self.F.shape[1] // len(self.F)

    @property
    def n_channels(self) -> int:
        return len(self.F if self.H is None else self.H)

    @property
    def companion(self) -> np.ndarray:
        """The square matrix that advances [x(t), ..., x(t-lags+1)]; F itself with one lag."""
        n, size = self.F.shape
        companion = np.eye(size, k=-n)
        companion[:n] = self.F
        return companion

    @property
    def eigenvalues(self) -> np.ndarray:
        """The λ of equation 3, slowest to decay first."""
        return self._spectrum()[0]

    @property
    def modes(self) -> np.ndarray:
        """The e of equation 3: column p is the shape of the motion that eigenvalue p governs."""
        return self._spectrum()[1][: len(self.F)]

    @property
    def spectral_radius(self) -> float:
        return float(abs(self.eigenvalues[0]))

    @property
    def gershgorin_bound(self) -> float:
        """Section 3.1's bound on the eigenvalues: F's largest absolute row sum."""
        return float(np.linalg.norm(self.F, np.inf))

    @property
    def is_stable(self) -> bool:
        return self.spectral_radius < 1

    @property
    def rest_point(self) -> np.ndarray:
        """The state that the system leaves unchanged; NaN where there is no single one."""
        n = len(self.F)
        try:
            return np.linalg.solve(np.eye(n) - self.F.reshape(n, -1, n).sum(axis=1), self.g)
        except np.linalg.LinAlgError:
            return np.full(n, np.nan)

    def score(self, sequences: Any) -> float:
        """Equation 2's log-likelihood, summed over sequences. Missing values are marginalised."""
        space = self._state_space()
        return sum(kalman.log_likelihood(space, array) for array in self._read(sequences).arrays)

    def filter(self, sequences: Any) -> Any:
        """`StateEstimates` of each frame's state from the frames up to it; a list for a list."""
        space, given = self._state_space(), self._read(sequences)
        return given.like_input([kalman.filter_states(space, y, len(self.F)) for y in given.arrays])

    def smooth(self, sequences: Any) -> Any:
        """`StateEstimates` of each frame's state from all the frames; a list for a list."""
        space, given = self._state_space(), self._read(sequences)
        return given.like_input([kalman.smooth_states(space, y, len(self.F)) for y in given.arrays])

    def generate(
        self,
        n_frames: int,
        random_state: Any = None,
        *,
        start: ArrayLike | None = None,
        noise: bool = True,
    ) -> np.ndarray:
        """Measurements (n_frames, channels). `start` is the first frame's state, if not drawn.

        With `noise=False` this is the free run of equation 3, from the initial mean or `start`.
        """
        space, n = self._state_space(), len(self.F)
        rng = np.random.default_rng(random_state)

        def draw(covariance: np.ndarray, count: int) -> np.ndarray:
            zeros = np.zeros((count, len(covariance)))
            return zeros + rng.normal(size=zeros.shape) @ _root(covariance).T if noise else zeros

        drive = self.g + draw(self.Q, check_count("n_frames", n_frames) - 1)
        if start is None:
            first = space.mean + draw(space.covariance, 1)[0]
        else:
            first = np.tile(_parameter("start", start, (n,)), self.lags)
        return run_system(space.F, drive, first) @ space.H.T + draw(space.R, n_frames)

    def _read_only(self) -> Self:
        """For a system that is a view of another model, which an edit could not reach."""
        for array in vars(self).values():
            if array is not None:
                array.flags.writeable = False
        self._is_read_only = True
        return self

    def __setattr__(self, name: str, value: Any) -> None:
        if getattr(self, "_is_read_only", False):
            raise AttributeError(
                "This system belongs to a fitted model, which an edit would not reach. Edit "
                "`sklearn.clone(system)`, and pass the systems to `HybridSystem.from_parameters`."
            )
        super().__setattr__(name, value)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def _read(self, sequences: Any) -> Sequences:
        return as_sequences(sequences, allow_missing=True, n_channels=self.n_channels)

    def _spectrum(self) -> tuple[np.ndarray, np.ndarray]:
        values, vectors = np.linalg.eig(self.companion)
        order = np.lexsort((-values.imag, -np.abs(values)))
        return values[order], vectors[:, order]

    def _state_space(self) -> kalman.StateSpace:
        """The same system with one lag, whose state holds the earlier ones too."""
        type(self)(*(getattr(self, name) for name in _PARAMETERS))  # an edit may have misshapen one
        (n, size), F = self.F.shape, self.companion
        g, Q, H = np.zeros(size), np.zeros((size, size)), np.eye(self.n_channels, size)
        g[:n], Q[:n, :n] = self.g, self.Q
        if self.H is not None:
            H[:, :n], H[:, n:] = self.H, 0
        R = np.zeros((len(H), len(H))) if self.R is None else np.array(self.R, float)
        repeat = np.arange(size) % n
        mean, covariance = self.initial_mean, self.initial_covariance
        stationary = (mean is None or covariance is None) and self.is_stable
        if mean is None:
            mean = self.rest_point if stationary else np.zeros(n)
        if covariance is None and stationary:
            scale = _deviations(self.Q)[repeat]  # the solver needs channels of like size
            square = np.outer(scale, scale)
            covariance = solve_discrete_lyapunov(F * scale / scale[:, None], Q / square) * square
        else:
            covariance = (self.Q if covariance is None else covariance)[repeat][:, repeat]
        return kalman.StateSpace(F, g, Q, H, R, mean[repeat], covariance)

    def _summary(self) -> dict[str, object]:
        values = self.eigenvalues
        with np.errstate(divide="ignore"):
            modes = {
                "modulus": np.abs(values),
                "half-life (frames)": np.where(abs(values) < 1, -1 / np.log2(abs(values)), np.inf),
                "period (frames)": 2 * np.pi / np.abs(np.angle(values)),
            }
        return {
            "state dimensions": len(self.F),
            "lags": self.lags,
            "channels": self.n_channels,
            "stable": "yes" if self.is_stable else "no",
            "modes": pd.DataFrame(modes)[values.imag >= 0].reset_index(drop=True),
        }


def _parameter(name: str, value: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    array = np.asarray(value, dtype=float)
    if array.ndim == 0:
        array = array * (np.ones(shape) if len(shape) == 1 else np.eye(shape[0]))
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {array.shape}.")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite.")
    return array


def _covariance(name: str, value: ArrayLike, size: int) -> np.ndarray:
    array = _parameter(name, value, (size, size))
    deviations = _deviations(array)
    unit = array / deviations / deviations[:, None]
    if np.abs(unit - unit.T).max() > 1e-6 or np.linalg.eigvalsh(unit)[0] < -1e-6:
        raise ValueError(f"{name} must be a covariance: symmetric, with no negative eigenvalue.")
    return array


def _deviations(covariance: np.ndarray) -> np.ndarray:
    variances = np.abs(covariance.diagonal())
    return np.sqrt(np.where(variances > 0, variances, 1.0))


def _root(covariance: np.ndarray) -> np.ndarray:
    """A square root that allows singular covariances, and channels of very different size."""
    deviations = _deviations(covariance)
    values, vectors = np.linalg.eigh(covariance / deviations / deviations[:, None])
    return deviations[:, None] * (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
