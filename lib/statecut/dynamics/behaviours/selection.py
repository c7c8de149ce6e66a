"""Which level holds the behaviours: the linear systems, or the stretches above them."""

import numpy as np

from statecut.dynamics.behaviours.chain import edges_of
from statecut.dynamics.behaviours.codebooks import Codebooks
from statecut.dynamics.behaviours.cycles import (
    STEADY_RHYTHM,
    autocorrelation,
    holds_oscillations,
    is_cycle,
    periodicity,
)
from statecut.dynamics.behaviours.emissions import Hierarchy
from statecut.dynamics.behaviours.primitives import Primitives
from statecut.dynamics.behaviours.scaling import excerpts
from statecut.dynamics.behaviours.shapes import shapes_of
from statecut.dynamics.behaviours.stretches import Segmentation, find_stretches, with_count

_FRAMES_FOR_SHAPES = 2**20
_FRAMES_TO_CHECK, _LAGS_TO_CHECK = 20_000, 20
_WHITE = 0.03  # twice the sum of the residuals' squared autocorrelations, beyond chance
_ENOUGH_FOR_A_CYCLE = 20  # intervals in a bout
_OSCILLATING = -0.2  # the signal's lowest autocorrelation
_ENOUGH_FOR_WHITENESS = 600  # frames; fewer cannot show that residuals are not white
_FROZEN = 0.95  # of the frames
_DRIFT = 0.6  # of the variance of time
_FAR_MORE = 1.8  # times what the stretches explain of the counts
_RECURRENT = 10  # intervals for each system
_MOST_IN_EACH = 3  # intervals in a bout
_MARGIN = 0.1  # of the explained counts, in favour of systems that fit and against the others


def find_behaviours(
    arrays: list[np.ndarray],
    below: Primitives,
    basis: str,
    wanted: int | None,
    timescale: float | None,
) -> Hierarchy:
    """The model of the `basis` asked for: "shapes", "systems", or "auto" for the better one."""
    arrays = excerpts(arrays, _FRAMES_FOR_SHAPES)
    codebooks = Codebooks.fit(arrays)
    if basis == "systems":
        return below.as_behaviours(wanted, codebooks.scaling)
    recordings = [codebooks.encode(own) for own in arrays]
    found = find_stretches(codebooks, recordings, wanted, timescale)
    is_open = basis == "auto" and (not wanted or below.template.n_systems in ("auto", wanted))
    if is_open and _may_be_systems(found, codebooks.scaling.components is not None):
        labels = np.concatenate(below.hybrid().predict(arrays))
        are_brief = timescale and 4 * len(labels) < timescale * len(edges_of(labels))
        if not are_brief and _are_behaviours(labels, found):
            return below.as_behaviours(wanted, codebooks.scaling)
    if wanted or not found.is_significant:
        found = with_count(found, wanted or 1)
    return shapes_of(found, codebooks, recordings)


def _may_be_systems(found: Segmentation, is_wide: bool) -> bool:
    """A quick look, which often saves fitting them."""
    signal = found.blocks.signal
    if found.is_clear and not _parts_only_holds(found):
        rows = np.concatenate(found.blocks.rows)
        return not is_wide and _is_linear(signal[rows >= 0], found.pieces[rows[rows >= 0]])
    return periodicity(signal) < STEADY_RHYTHM


def _are_behaviours(labels: np.ndarray, found: Segmentation) -> bool:
    """Whether the systems, with these labels, should stand in place of the stretches found."""
    signal, lengths = found.blocks.signal, np.diff(edges_of(labels))
    count, intervals = len(np.unique(labels)), len(lengths)
    if count == 1:
        return False
    are_rhythms = found.is_significant and holds_oscillations(signal, len(signal) / found.n_bouts)
    can_tell = len(signal) >= _ENOUGH_FOR_WHITENESS or not are_rhythms
    is_linear = can_tell and _is_linear(signal, labels)
    if not holds_oscillations(signal, float(np.median(lengths))):
        if any(map(is_cycle, [labels, *_in_longest_bouts(labels, found)])):
            return False
        if not is_linear and autocorrelation(signal).min() < _OSCILLATING:
            return False
    if not found.is_significant or _parts_only_holds(found):
        return True
    if count > found.count and _is_drift(labels):
        return False
    explained = found.blocks.explained(found.blocks.shares(labels)) / found.gain
    is_doubtful = not found.is_clear and not found.is_recurrent
    are_many = intervals >= max(_RECURRENT * count, _MOST_IN_EACH * found.n_bouts)
    if is_doubtful and (are_many or explained >= _FAR_MORE):
        return True
    are_alike = intervals <= _MOST_IN_EACH * found.n_bouts
    return are_alike and explained >= (1 - _MARGIN if is_linear else 1 + _MARGIN)


def _parts_only_holds(found: Segmentation) -> bool:
    """Whether the signal is frozen in every behaviour but one, which the systems may yet divide."""
    rows, signal = np.concatenate(found.blocks.rows)[1:], found.blocks.signal
    labels, is_held = found.labels[rows[rows >= 0]], (signal[1:] == signal[:-1]).all(axis=1)
    return bool(np.count_nonzero(np.bincount(labels, is_held[rows >= 0] - _FROZEN) < 0) < 2)


def _is_drift(labels: np.ndarray) -> bool:
    """Whether the systems mostly tell the time, as the steps of a slow trend do."""
    times = np.arange(len(labels))
    means = np.bincount(labels, times) / np.maximum(np.bincount(labels), 1)
    return bool(means[labels].var() > _DRIFT * times.var())


def _in_longest_bouts(labels: np.ndarray, found: Segmentation) -> list[np.ndarray]:
    """Each behaviour may be a cycle of its own, though their mixture is none."""
    rows = np.concatenate(found.blocks.rows)
    edges = edges_of(found.labels[rows[rows >= 0]])
    bouts = sorted(np.split(labels[rows >= 0], edges[1:-1]), key=len)[-found.count :]
    return [own for own in bouts if len(edges_of(own)) > _ENOUGH_FOR_A_CYCLE]


def _is_linear(signal: np.ndarray, labels: np.ndarray) -> bool:
    """Whether a first-order autoregression for each label leaves white residuals."""
    signal, labels = signal[:_FRAMES_TO_CHECK], labels[1:_FRAMES_TO_CHECK]
    past, present = np.c_[signal[:-1], np.ones(len(labels))], signal[1:]
    complete = ~np.isnan(past).any(axis=1) & ~np.isnan(present).any(axis=1)
    residuals, used = np.zeros(present.shape), 0
    for label in np.flatnonzero(np.bincount(labels[complete])):
        rows = complete & (labels == label)
        if rows.sum() > 2 * past.shape[1]:
            x, y = past[rows], present[rows]
            own = y - x @ np.linalg.solve(x.T @ x + 1e-6 * np.eye(x.shape[1]), x.T @ y)
            residuals[rows], used = own / (own.std(axis=0) + 1e-5), used + rows.sum()
    if not used:
        return False
    excess = 2 * (autocorrelation(residuals)[1 : _LAGS_TO_CHECK + 1] ** 2).sum()
    return bool(excess < _WHITE + 4 * _LAGS_TO_CHECK / used)
