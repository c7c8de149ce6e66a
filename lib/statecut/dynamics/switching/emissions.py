"""What the automaton needs of a family of emissions.

A new family is one module with these three classes, and its line in `model.FAMILIES`. EM, decoding,
sampling, live filtering and saving reach it through nothing else. All is in standard units.
"""

from typing import Any, ClassVar, Protocol, Self

import numpy as np

from statecut.core.record import Record
from statecut.dynamics.linear.system import LinearSystem
from statecut.dynamics.switching.automaton import Automaton
from statecut.dynamics.switching.channels import Channels
from statecut.dynamics.switching.prior import Prior
from statecut.dynamics.switching.recording import Recording


class Emissions(Protocol):
    """A family at work on one recording: its share of the E-step, and its M-step."""

    family: Any  # the `EmissionFamily`, as the latest M-step left it
    weight: float  # the tempering of each frame's log density
    states: np.ndarray  # (frames, dimensions)

    def log_densities(self) -> tuple[np.ndarray, float]:
        """Tempered log emissions (frames, systems), and the rest of the objective."""

    def m_step(self, posteriors: np.ndarray, prior: Prior) -> None:
        """Refit `family`, for posteriors that came from the latest log densities."""

    def values_scored(self) -> np.ndarray:
        """How many of each channel's values the likelihood covers."""


class EmissionFilter(Protocol):
    """A family that follows frames as they arrive."""

    def advance(self, frames: np.ndarray) -> np.ndarray:
        """Tempered log emissions (frames, systems), each from that frame and earlier ones only."""

    def draw_past(self, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For each label, the latest states, oldest first: (labels, lags, dimensions)."""


class EmissionFamily(Protocol):
    """The parameters of every system's emissions."""

    name: ClassVar[str]  # in a saved file

    @property
    def whiteners(self) -> np.ndarray:
        """The dynamics of each system's state: (systems, dimensions, row width)."""

    def bind(
        self, recording: Recording, automaton: Automaton, weight: float, rounding: np.ndarray
    ) -> Emissions: ...

    def filter(
        self, automaton: Automaton, weight: float, rounding: np.ndarray
    ) -> EmissionFilter: ...

    def signal(self, states: np.ndarray) -> np.ndarray:
        """The frames that these states would give without measurement noise."""

    def measure(self, states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The same with their noise."""

    def state_reach(self, reach: np.ndarray) -> np.ndarray:
        """How large a state can be, if the channels are as large as `reach`."""

    def in_user_units(self, standard: LinearSystem, channels: Channels) -> LinearSystem: ...

    def state(self) -> dict[str, Any]:
        """What is saved, besides the whiteners."""

    @classmethod
    def restored(cls, whiteners: np.ndarray, saved: Record) -> Self:
        """From `state`, with the sizes "systems", "kept" and "dimensions" known."""
