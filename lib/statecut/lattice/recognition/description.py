"""From photographs to descriptions: their features, averaged in each state of the background."""

from typing import NamedTuple

import numpy as np

from statecut.lattice.canvas import reduced, to_canvases
from statecut.lattice.features import N_EDGES, in_batches, local_features
from statecut.lattice.model.alignment import MARGIN, Alignment
from statecut.lattice.model.background import Background
from statecut.lattice.recognition.locator import FRAME, Locator, cropped
from statecut.lattice.recognition.perturbation import perturbed
from statecut.lattice.recognition.pose import Straightener
from statecut.lattice.recognition.shifts import best_matches, fine_ridges

STATES = 16
_SWEEPS = [1.0] * 3


class Describer(NamedTuple):
    background: Background
    usual: np.ndarray  # the mean description
    usual_colour: np.ndarray | None  # the colour planes of the mean canvas, if colour is used
    n_copies: int  # perturbed copies of each training image
    seed: int
    straightener: Straightener | None
    locator: Locator | None

    def canvases(self, images: list[np.ndarray]) -> np.ndarray:
        canvases = located(images, self.usual_colour is not None, self.locator)
        if self.usual_colour is not None:  # a grey image says nothing of colour
            canvases[~canvases[:, 1:].any(axis=(1, 2, 3)), 1:] = self.usual_colour
        return canvases

    def describe(self, canvases: np.ndarray) -> np.ndarray:
        """(images, *states, channels)."""
        return np.concatenate([self._describe_batch(batch) for batch in in_batches(canvases)])

    def with_copies(self, canvases: np.ndarray, stream: tuple[int, ...]) -> np.ndarray:
        """(images, 1 + copies, *states, channels). `stream` picks the random draws."""
        rng = np.random.default_rng([self.seed, *stream])
        copies = perturbed(np.tile(canvases, (self.n_copies, 1, 1, 1)), rng)
        described = self.describe(np.concatenate([canvases, copies]))
        return described.reshape(-1, len(canvases), *described.shape[1:]).swapaxes(0, 1)

    def class_mean(self, numbered: tuple[int, list[np.ndarray]]) -> np.ndarray:
        """The state means of one class, from its number and its images."""
        number, images = numbered
        batches = enumerate(map(self.canvases, in_batches(images)))
        sums = (self.with_copies(batch, (i, 1 + number)).sum(axis=(0, 1)) for i, batch in batches)
        return np.asarray(sum(sums)) / (len(images) * (1 + self.n_copies))

    def align(self, pairs: list[tuple[np.ndarray, np.ndarray | None]]) -> list[Alignment]:
        """The alignment of each image, in its own pixels.

        One with a better lit twin takes the twin's, moved to where their ridges match.
        """
        images = [image for image, _ in pairs]
        guides = located(
            [own if twin is None else twin for own, twin in pairs], False, self.locator
        )
        windows = np.tile(np.eye(2, 3), (len(images), 1, 1))
        if self.locator is not None:
            windows = self.locator.windows(to_canvases(images))
        for n, (image, twin) in enumerate(pairs):
            if twin is not None:
                canvas, ridges = located([image], False, self.locator), fine_ridges(guides[[n]])
                *_, down, across, zoom, _ = best_matches(canvas, ridges)[1][0, 0]
                windows[n] = windows[n] @ [[1 + zoom, 0, down], [0, 1 + zoom, across], [0, 0, 1]]
        in_cells = _alignments(self.background, local_features(guides))
        return [_in_pixels(*own) for own in zip(in_cells, images, windows, strict=True)]

    def _describe_batch(self, canvases: np.ndarray) -> np.ndarray:
        described = state_means(self.background, local_features(canvases))
        if self.straightener is not None:
            upright = local_features(self.straightener.upright(canvases, described))
            described = self.straightener.registered(state_means(self.background, upright))
        return _damped(described, self.usual)


def located(images: list[np.ndarray], colour: bool, locator: Locator | None) -> np.ndarray:
    """The canvas of each image's object. A large one is reduced first, as training's were."""
    images = [reduced(own, FRAME) if max(own.shape[:2]) > FRAME else own for own in images]
    if locator is None:
        return to_canvases(images, colour)
    return cropped(to_canvases(images, colour, FRAME), locator.windows(to_canvases(images)))


def state_means(background: Background, features: np.ndarray) -> np.ndarray:
    """(images, *states, channels): the state means that one M-step would give each image."""
    aligned = background.alignments(features[..., :N_EDGES])
    aligned.sweep(_SWEEPS)
    rows, columns = (
        np.ascontiguousarray((posterior / posterior.sum(axis=1, keepdims=True)).mT)
        for posterior in map(aligned.posteriors, (0, 1))
    )
    count, cells, _, channels = features.shape
    by_row = (rows @ features.reshape(count, cells, -1)).reshape(count, -1, cells, channels)
    return columns[:, None] @ by_row


def _alignments(background: Background, features: np.ndarray) -> list[Alignment]:
    """Those that `state_means` uses, in cells."""
    edges = features[..., :N_EDGES]
    aligned = background.alignments(edges)
    bounds = aligned.sweep(_SWEEPS) + background.squares_term(edges)
    by_image = zip(aligned.posteriors(0), aligned.posteriors(1), bounds, strict=True)
    return [Alignment.decode(own, background.chains, bound, False) for *own, bound in by_image]


def _damped(descriptions: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """No state strays over twice as far as the image's average, so a shadow cannot rule a score."""
    differences = descriptions - usual
    distances = np.sqrt(np.einsum("nijc,nijc->nij", differences, differences))[..., None]
    typical = distances.mean(axis=(1, 2), keepdims=True) + np.float32(1e-6)
    differences *= 2 * typical / (typical + distances)
    return usual + differences


def _in_pixels(alignment: Alignment, image: np.ndarray, window: np.ndarray) -> Alignment:
    """What lies outside the window is margin. The window's slant is left out."""
    states, posteriors = [], []
    for axis, (path, posterior) in enumerate(
        zip(alignment.states, alignment.posteriors, strict=True)
    ):
        places = (2 * np.arange(image.shape[axis]) + 1) / image.shape[axis] - 1
        within = (places - window[axis, 2]) / window[axis, axis]
        cells = np.floor((within + 1) * len(path) / 2 + 1e-9).astype(int)
        inside = np.abs(within) <= max(1, np.abs(within).min())
        cells = cells.clip(0, len(path) - 1)
        states.append(np.where(inside, path[cells], MARGIN))
        posteriors.append(posterior[cells] * inside[:, None])
    return Alignment(tuple(states), tuple(posteriors), alignment.bound)
