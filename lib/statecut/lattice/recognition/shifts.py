"""Where fine ridges match best: a search over shift and size that light cannot steer.

At each size, the correlations at all shifts are one product of Fourier transforms.
"""

import numpy as np
from scipy.fft import fftfreq, rfft2, rfftfreq

from statecut.lattice.canvas import SIDE
from statecut.lattice.features import N_EDGES, edges_and_ridges, without_light
from statecut.lattice.recognition.pose import posed

_CELLS = SIDE // 2
_ZOOMS = np.linspace(-0.15, 0.15, 7)
_SHIFTS = np.arange(-8, 9)  # pixels of the canvas, which are half cells
_PAIRS_AT_ONCE = 1024  # of an image and a pattern: 4 MB
# The inverse transform, at those shifts alone. A real transform leaves out the mirrored columns.
_DOWN = np.exp(1j * np.pi * np.outer(_SHIFTS, fftfreq(_CELLS))).astype(np.complex64)
_ACROSS = np.exp(1j * np.pi * np.outer(_SHIFTS, rfftfreq(_CELLS))).astype(np.complex64)
_ACROSS[:, 1:-1] *= 2
# Patterns fade over three cells at the border, where a shift wraps around.
_FADE = ((np.minimum(np.arange(_CELLS), np.arange(_CELLS)[::-1]) + 0.5) / 3).clip(0, 1)
_WINDOW = np.outer(_FADE, _FADE).astype(np.float32)[..., None]


def fine_ridges(canvases: np.ndarray) -> np.ndarray:
    """(images, length): creases and pores, which look much the same in a shadow."""
    return edges_and_ridges(without_light(canvases[:, 0]), N_EDGES).reshape(len(canvases), -1)


def best_matches(canvases: np.ndarray, patterns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each canvas's highest correlation with each pattern of `fine_ridges`, (images, patterns).

    Also the amounts (images, patterns, 7) by which `posed` moves the canvas there.
    """
    each_size = np.outer(_ZOOMS.repeat(len(canvases)), [0, 0, 0, 0, 0, 1, 1])
    zoomed = posed(np.tile(canvases[:, :1], (len(_ZOOMS), 1, 1, 1)), each_size)
    probes = _spectra(_standardised(fine_ridges(zoomed)))
    peaks, places = [], []
    step = max(1, _PAIRS_AT_ONCE // probes.shape[2])
    for first in range(0, len(patterns), step):
        some = _spectra(_standardised(patterns[first : first + step]) * _WINDOW)
        by_row = _DOWN @ (probes @ some.conj().mT).reshape(_CELLS, -1)
        surfaces = (_ACROSS @ by_row.reshape(len(_SHIFTS), _ACROSS.shape[1], -1)).real
        surfaces = surfaces.reshape(len(_SHIFTS) ** 2 * len(_ZOOMS), len(canvases), -1)
        peaks.append(surfaces.max(axis=0))
        places.append(surfaces.argmax(axis=0))
    *shifts, size = np.unravel_index(np.hstack(places), (len(_SHIFTS), len(_SHIFTS), len(_ZOOMS)))
    zooms = _ZOOMS[size]
    moves = [_SHIFTS[own] * (1 + zooms) * 2 / (SIDE - 1) for own in shifts]
    return np.hstack(peaks), np.stack([*[0 * zooms] * 3, *moves, zooms, zooms], axis=-1)


def registered_mean(canvases: np.ndarray) -> np.ndarray:
    """The mean `fine_ridges` of one class's canvases, each moved to their median place and size."""
    ridges = fine_ridges(canvases)
    if len(canvases) == 1:
        return ridges[0]
    amounts = best_matches(canvases[:1], ridges)[1][0]  # the first onto each: one search in all
    back = -amounts / (1 + amounts[:, -1:])
    return fine_ridges(posed(canvases, back - np.median(back, axis=0))).mean(axis=0)


def _standardised(ridges: np.ndarray) -> np.ndarray:
    """As maps of unit length, in which each channel has mean 0."""
    maps = ridges.reshape(len(ridges), -1, N_EDGES)
    maps = maps - np.full((1, _CELLS**2), _CELLS**-2, np.float32) @ maps
    maps /= np.sqrt(np.einsum("nxc,nxc->n", maps, maps))[:, None, None] + np.float32(1e-3)
    return maps.reshape(len(ridges), _CELLS, _CELLS, N_EDGES)


def _spectra(maps: np.ndarray) -> np.ndarray:
    """(rows, columns, maps, channels)."""
    return np.ascontiguousarray(rfft2(maps, axes=(1, 2), norm="ortho").transpose(1, 2, 0, 3))
