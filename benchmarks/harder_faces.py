"""Harder face sets, made from the ORL photographs. They stand in for real ones, and are milder."""

import numpy as np
from scipy import ndimage

from statecut.datasets.clutter import paste_on_clutter
from statecut.datasets.face_protocol import Box, view
from statecut.datasets.moved import moved
from statecut.datasets.orl import orl_faces

_ROWS, _COLUMNS = np.indices((112, 92))
_DOWN, _ACROSS = (_ROWS - 55.5) / 56, (_COLUMNS - 45.5) / 46


def many_subjects(count: int) -> np.ndarray:
    """More people, each made of the top, middle and bottom of three: [subject, shot, ...]."""
    faces = orl_faces()
    rng = np.random.default_rng(0)
    donors = np.unravel_index(rng.choice(40**3, count, replace=False), (40,) * 3)
    centres = np.array([25, 56, 87])[:, None, None]
    shares = np.exp(-(((_ROWS - centres) / 12) ** 2))
    shares /= shares.sum(axis=0)
    people = [
        np.einsum("pij,psij->sij", shares, faces[list(own)]).astype(np.uint8)
        for own in zip(*donors, strict=True)
    ]
    return np.array(people)


def cluttered(faces: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return paste_on_clutter(faces, "photographs", share=(0.6, 0.9), random_state=rng)[0]


def in_rooms(faces: np.ndarray, rng: np.random.Generator, rooms: int = 3) -> list[np.ndarray]:
    """Oval heads at 50% to 75% of the frame's height, in front of a few scenes that recur.

    With a room for each of the 40 people, the scene itself tells who it is.
    """
    scenes, _ = paste_on_clutter(faces[:rooms], "photographs", share=(0.01, 0.01), random_state=rng)
    oval = (12 * (1.05 - np.hypot(_DOWN, _ACROSS))).clip(0, 1)

    def frame(index: int, face: np.ndarray) -> np.ndarray:
        scene = scenes[index // 10 if rooms == 40 else rng.integers(rooms)]
        pose = (*rng.normal(0, 8, 2), rng.uniform(0.5, 0.75) * 128 / 112)
        head, mask = (moved(np.pad(own, ((8, 8), (18, 18))), *pose) for own in (face, oval))
        return scene + mask * (head - scene)

    return [frame(index, face) for index, face in enumerate(faces)]


def resized(faces: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    zooms = rng.uniform(1, 1.5, len(faces))
    return [
        view(face, Box(56, 46, 112 * z, 92 * z), 128) for face, z in zip(faces, zooms, strict=True)
    ]


def turned(faces: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """As if painted on a barrel, which turns by up to 30 degrees and rolls by about 5."""

    def turn(face: np.ndarray) -> np.ndarray:
        angle = np.arcsin(_ACROSS / 1.05) - rng.uniform(-0.5, 0.5) * np.sqrt(1 - 0.8 * _DOWN**2)
        columns = 45.5 + 46 * 1.05 * np.sin(angle.clip(-np.pi / 2, np.pi / 2))
        face = ndimage.map_coordinates(face, [_ROWS, columns], order=1, mode="nearest")
        return ndimage.rotate(face, rng.normal(0, 5), reshape=False, order=1, mode="nearest")

    return [turn(face) for face in faces]


def rolled(faces: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    return [moved(face, rotation=rng.normal(0, 12)) for face in faces]


def side_lit(faces: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """As if painted on an egg with a nose, under a lamp up to 75 degrees to the side."""
    depth = 42 * np.sqrt((1.15 - _ACROSS**2 - 0.6 * _DOWN**2).clip(0.01))
    depth += 13 * np.exp(-((_ACROSS / 0.13) ** 2) - ((_DOWN - 0.2) / 0.2) ** 2)
    normals = np.dstack([*np.gradient(-depth), np.ones_like(depth)])
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True)

    def light(face: np.ndarray) -> np.ndarray:
        up, side = rng.uniform(-0.5, 0.5), rng.uniform(-1.3, 1.3)
        lamp = [np.sin(up), np.sin(side) * np.cos(up), np.cos(side) * np.cos(up)]
        shading = rng.uniform(0.06, 0.25) + (normals @ lamp).clip(0)
        return face * shading + rng.normal(0, 2, face.shape)

    return [light(face) for face in faces]


def covered(faces: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """A quarter wear dark glasses, and a quarter a scarf."""
    glasses = np.hypot((_ROWS - 52) / 11, (np.abs(_COLUMNS - 46) - 18) / 16) < 1
    masks = [glasses, _ROWS > 76, False, False]
    return [np.where(masks[rng.integers(4)], rng.uniform(10, 60), face) for face in faces]


def tiny(faces: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The face without its outline, in 40 × 30 pixels."""
    return faces[:, 28:108, 16:76].reshape(-1, 40, 2, 30, 2).mean(axis=(2, 4))
