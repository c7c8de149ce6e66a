"""Fitting a hybrid system: its settings and limits, then conditioning, a start, and EM."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from statecut.core.threads import serial_blas
from statecut.core.validation import check_count
from statecut.dynamics.search import starts
from statecut.dynamics.search.search import check_timescale
from statecut.dynamics.sequences import Sequences
from statecut.dynamics.switching.automaton import Automaton
from statecut.dynamics.switching.channels import MOST_CHANNELS, Channels
from statecut.dynamics.switching.emissions import EmissionFamily
from statecut.dynamics.switching.latent import LatentSystems
from statecut.dynamics.switching.model import SwitchingModel
from statecut.dynamics.switching.observed import ObservedSystems
from statecut.dynamics.switching.prior import Prior
from statecut.dynamics.switching.rate import Rate, repeated_frames
from statecut.dynamics.switching.recording import Recording
from statecut.dynamics.switching.training import History, run_em
from statecut.kernels.dynamics.rows import row_layout

MOST_SYSTEMS = 500
MOST_LAGS = 50

_MOST_STATISTICS = 2 * 10**8  # systems × (row width)², which is 1.6 GB


@dataclass(frozen=True)
class Settings:
    """The arguments of `HybridSystem`, checked."""

    n_systems: int | str
    init: Any
    lags: int | str
    durations: str
    latent: bool | int
    timescale: float | None
    max_iter: int
    tol: float | None
    random_state: Any

    def __post_init__(self) -> None:
        check_count("max_iter", self.max_iter, 0)
        check_timescale(self.timescale)
        if self.lags != "auto" and check_count('lags, if not "auto",', self.lags) > MOST_LAGS:
            raise ValueError(f"lags is limited to {MOST_LAGS}, and {self.lags} were asked for.")
        if self.durations not in ("geometric", "explicit"):
            raise ValueError(
                f'durations must be "geometric" or "explicit", not {self.durations!r}.'
            )
        if self.tol is not None and not (isinstance(self.tol, Real) and self.tol >= 0):
            raise ValueError(f"tol must be None or at least 0, not {self.tol!r}.")
        if not isinstance(self.latent, bool | np.bool_):
            check_count("latent, if not True or False,", self.latent)
        if self.n_systems != "auto":
            check_count('n_systems, if not "auto",', self.n_systems)
            if int(self.n_systems) > MOST_SYSTEMS:
                raise ValueError(f"n_systems is limited to {MOST_SYSTEMS}, not {self.n_systems}.")

    def state_size(self, channels: int) -> int:
        return channels if isinstance(self.latent, bool | np.bool_) else int(self.latent)

    def check_size(self, channels: int, count: int) -> None:
        size, lags = self.state_size(channels), 1 if self.lags == "auto" else int(self.lags)
        if count * row_layout(size, lags).width ** 2 > _MOST_STATISTICS:
            raise ValueError(
                f"{size:,} channels with {lags} lags are too many for {count} system(s): systems × "
                f"((lags + 1) × channels)² is limited to {_MOST_STATISTICS:,}. Ask for fewer lags, "
                "or reduce the channels with SequencePCA."
            )


class Fit(NamedTuple):
    model: SwitchingModel
    history: History
    evidence: dict[int, float]


def fit_hybrid(given: Sequences, settings: Settings) -> Fit:
    settings.check_size(min(given.n_channels, MOST_CHANNELS), 1)
    with serial_blas:
        channels, frames = Channels.measure(given)
        recording = Recording(frames, given.lengths)
        del frames  # so that taking offsets out does not hold two copies
        start = _start(recording, channels, settings)
        settings.check_size(len(channels.kept), start.n_systems)
        if start.offsets:
            recording = start.offsets.removed(recording)
        if settings.latent and channels.rate.period > 1:  # the state moves on between measurements
            recording.frames[repeated_frames(recording.frames)] = np.nan
            channels = replace(channels, rate=Rate(skip_repeats=True))
        family, prior = _first_family(recording, channels, start, settings)
        durations = settings.durations == "explicit", settings.timescale
        automaton = Automaton.from_labels(start.labels, recording.ages, start.n_systems, *durations)
        e_step = family.bind(recording, automaton, start.weight, channels.rounding)
        automaton, history = run_em(
            e_step, automaton, prior, recording.bounds, settings.max_iter, settings.tol
        )
        labels = automaton.best_path(e_step.log_densities()[0], recording.bounds)
    labelled = e_step.states, labels, recording.ages
    model = SwitchingModel.of(
        channels, e_step.family, automaton, start.weight, *labelled, start.offsets
    )
    return Fit(model, history, start.evidence)


def _start(recording: Recording, channels: Channels, settings: Settings) -> starts.Start:
    init, wanted = settings.init, None if settings.n_systems == "auto" else int(settings.n_systems)
    if not isinstance(init, str):
        return starts.from_labels(init, recording.lengths, wanted)
    if init == "random":
        return starts.at_random(len(recording.frames), wanted, settings.random_state)
    if init == "clustering":
        one_lag = settings.lags == 1
        return starts.from_clustering(recording, channels, wanted, settings.timescale, one_lag)
    raise ValueError(f'init must be "clustering", "random" or labels, not {init!r}.')


def _first_family(
    recording: Recording, channels: Channels, start: starts.Start, settings: Settings
) -> tuple[EmissionFamily, Prior]:
    lags = start.lags
    if settings.lags != "auto":
        lags = int(settings.lags)
    elif settings.latent and lags > 2:  # a hidden state averages noise away with no further lags
        lags = 1
    labelled = recording, start.labels, start.n_systems, lags, start.weight
    if not settings.latent:
        return ObservedSystems.from_labels(*labelled, channels)
    if (size := settings.state_size(len(channels.kept))) > len(channels.kept):
        raise ValueError(
            f"latent={size} is more than the {len(channels.kept)} independent channels. "
            "Use `lags` to give the state a longer memory."
        )
    return LatentSystems.from_labels(*labelled, size)
