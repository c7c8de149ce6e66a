"""Margins that absorb background: the detection that section 2 of Kurata et al. promises.

Each chain gains a state before its first and a state after its last, which a path may pass over.
A pixel is background if any of its chains is in a margin. The background's density comes from the
frame alone, so that it is the same for every model and their scores stay comparable.
"""

from collections.abc import Sequence
from itertools import combinations, product
from math import prod

import numpy as np
from scipy import ndimage

from statecut.lattice.images import Units
from statecut.lattice.model.chains import Chain
from statecut.lattice.model.gaussians import Features, Gaussians
from statecut.lattice.model.inference import Alignments, Lattice

_BINS = 32
_NARROWEST_BIN = 0.2  # standard deviations: as sharp as a state at the default variance floor
_CELLS = 8  # along each axis of the frame
_REACH = 0.2  # of the frame: the standard deviation of the window that a histogram covers
_SEARCH_VARIANCE = 0.25  # the least while searching, so that a rough guess still fits
_STAY_IN_MARGIN = 0.9
_FIRST_SHARES = (1.0, 0.75, 0.5, 0.3)  # of the frame's side, for the first guesses at the object


def chain_with_margins(chain: Chain) -> Chain:
    """Margin, the chain's states, margin. Half of all paths start in a margin."""
    transitions = np.pad(chain.transitions * (1 - chain.end[:, None] / 2), 1)
    transitions[0, 0], transitions[0, 1:-1] = _STAY_IN_MARGIN, (1 - _STAY_IN_MARGIN) * chain.start
    transitions[1:-1, -1], transitions[-1, -1] = chain.end / 2, 1
    return Chain(np.r_[1, chain.start, 0] / 2, transitions, np.r_[0, chain.end, 1])


def lattice_with_margins(gaussians: Gaussians, chains: Sequence[Chain]) -> Lattice:
    """One lattice, for pixels whose last feature is their log-density as background."""
    padded = np.pad(gaussians.weights(), [(1, 1)] * len(chains) + [(0, 1)])
    padded[..., -1] = 1
    padded[(slice(1, -1),) * len(chains) + (-1,)] = 0
    return Lattice.of(padded, [chain_with_margins(chain) for chain in chains])


def background_log_density(frame: np.ndarray, full: bool) -> np.ndarray:
    """Each pixel's log-density under smooth histograms of the values around it, one a channel.

    One histogram for the whole frame lets the object spread over any plain patch of its own shade.
    Where the states' covariances are `full`, the background too knows how channels go together:
    a channel's histogram is then of what the earlier channels leave unexplained.
    """
    channels = frame.reshape(-1, frame.shape[-1]).astype(float)
    units = Units.of([channels])
    channels = (channels - units.centre) / units.scale
    total = np.full(frame.shape[:-1], -np.log(units.scale).sum())
    for c, values in enumerate(channels.T):
        narrowest = _NARROWEST_BIN
        if full and c:
            earlier = channels[:, :c]
            floored = earlier.T @ earlier + len(values) * narrowest**2 * np.eye(c)
            slopes = np.linalg.solve(floored, earlier.T @ values)
            values, narrowest = values - earlier @ slopes, narrowest * np.sqrt(1 + slopes @ slopes)
        width = max(np.ptp(values) / _BINS, narrowest)
        positions = (values - (values.min() + values.max()) / 2) / width + _BINS / 2
        total += np.log(_local_frequency(positions.reshape(total.shape)) / width)
    return total


def _local_frequency(positions: np.ndarray) -> np.ndarray:
    """How common each value, from 0 to _BINS, is in its part of the frame."""
    shape = (_CELLS,) * positions.ndim + (_BINS + 1,)
    cells = np.ix_(*(np.arange(steps) * _CELLS // steps for steps in positions.shape))
    lower = np.minimum(positions.astype(int), _BINS - 1)
    bins = np.ravel_multi_index((*cells, lower), shape).ravel()
    # Sharing a value between two bins keeps the result continuous, so rounding cannot jolt it.
    upper_share = (positions - lower).ravel()
    counts = np.bincount(bins, 1 - upper_share, prod(shape))
    counts += np.bincount(bins + 1, upper_share, prod(shape))
    counts = ndimage.gaussian_filter(counts.reshape(shape), [_REACH * _CELLS] * len(cells) + [1])
    shares = (counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1e-300)).ravel()
    return (shares[bins] * (1 - upper_share) + shares[bins + 1] * upper_share).reshape(lower.shape)


def features_with_background(frames: np.ndarray, full: bool) -> Features:
    plain = Features.of(frames, full)
    background = np.array([background_log_density(frame, full) for frame in frames], np.float32)
    by_axis = []
    for axis, steps in enumerate(plain.size):
        extra = np.moveaxis(background, axis + 1, -1).reshape(len(frames), -1, 1, steps)
        lines = plain.values[:, axis].reshape(*extra.shape[:2], -1, steps)
        by_axis.append(np.concatenate([lines, extra], axis=2).reshape(len(frames), -1))
    return Features(np.stack(by_axis, axis=1), plain.size)


def _guesses(steps: int, states: int) -> np.ndarray:
    """Posteriors (16, steps, states) that spread the object evenly over intervals of the axis."""
    paths = []
    for share, count in zip(_FIRST_SHARES, (1, 2, 5, 8), strict=True):
        for start in np.linspace(0, 1 - share, count):
            within = ((np.arange(steps) + 0.5) / steps - start) / share
            paths.append(np.floor(1 + within * (states - 2)).clip(0, states - 1))
    return np.eye(states, dtype=np.float32)[np.array(paths, int)]


def locate(features: Features, gaussians: Gaussians, chains: Sequence[Chain]) -> list[np.ndarray]:
    """First posteriors near each frame's object, as `Alignments` takes them.

    A sweep places the first chain exactly, given the others, but it cannot carry them far. So the
    others are tried at several places and sizes, two axes at a time, and the best bound is kept.
    """
    extra = np.maximum(0, _SEARCH_VARIANCE - gaussians.variances)
    if gaussians.full:
        extra = extra[..., None] * np.eye(extra.shape[-1])
    lattice = lattice_with_margins(
        Gaussians(gaussians.means, gaussians.covariances + extra), chains
    )
    shapes = zip(features.size, lattice.weights.shape[:-1], strict=True)
    guesses = [_guesses(*shape) for shape in shapes]
    found = [
        _locate_one(features, image, lattice, guesses) for image in range(len(features.values))
    ]
    return [np.array(own) for own in zip(*found, strict=True)]


def _locate_one(
    features: Features, image: int, lattice: Lattice, guesses: list[np.ndarray]
) -> list[np.ndarray]:
    axes = range(len(guesses))
    best, best_bound = [own[0] for own in guesses], -np.inf
    for together in combinations(axes[1:], min(2, len(axes) - 1) or 1):
        start = list(best)
        start[together[-1]] = guesses[together[-1]]
        for held in product(*(guesses[axis] for axis in together[:-1])):
            for axis, guess in zip(together, held, strict=False):
                start[axis] = guess
            trials = Alignments(features, lattice, [image] * len(guesses[0]), start)
            bounds = trials.sweep([1.0, 1.0])
            if bounds.max() > best_bound:
                best = [trials.posteriors(axis)[bounds.argmax()].copy() for axis in axes]
                best_bound = bounds.max()
    return best
