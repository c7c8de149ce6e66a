"""Finding an object in a larger frame."""

import numpy as np
import pytest

from reference import lattices as reference
from statecut import LatticeHMM
from statecut.datasets.clutter import CLUTTER_KINDS, box_overlap, paste_on_clutter
from statecut.datasets.orl import orl_faces
from statecut.lattice.model.margins import background_log_density, chain_with_margins


@pytest.fixture(scope="module")
def detector():
    return LatticeHMM(margins=True).fit(orl_faces()[::2, :3].reshape(-1, 112, 92))


@pytest.mark.parametrize("options", [{}, {"transitions": "skip"}, {"free_end": True}], ids=str)
def test_margins_agree_with_enumeration(options):
    rng = np.random.default_rng(0)
    model = LatticeHMM.from_parameters((2, 3), [[0, 6, 3], [9, 1, 7]], 0.5, margins=True, **options)
    frame = rng.uniform(-5, 15, (5, 6))
    frame[1:4, 2:5] = model.means_[[0, 1, 1]] + 0.3 * rng.normal(size=(3, 3))
    chains = [chain_with_margins(chain) for chain in model.chains_]
    densities = np.tile(background_log_density(frame[..., None], False)[..., None, None], (4, 5))
    densities[..., 1:-1, 1:-1] = reference.log_densities(frame[..., None], *model._gaussians())

    alignment = model.align(frame)
    exact = reference.log_likelihood(densities, chains)
    assert exact - 0.1 < alignment.bound <= exact + 1e-3
    assert alignment.box.tolist() == [[1, 4], [2, 5]]
    assert alignment.states[0].tolist() == [-1, 0, 1, 1, -1]
    for chain in chains:
        np.testing.assert_allclose([chain.start.sum(), *chain.transitions.sum(axis=1)], 1)


@pytest.mark.parametrize("full", [False, True])
def test_the_background_is_near_the_true_density_in_any_units(full):
    frame = np.random.default_rng(0).normal(size=(80, 80, 2)) @ [[1, 0.8 * full], [0, 1]]
    density = background_log_density(frame, full)
    assert density.mean() == pytest.approx(-np.log(2 * np.pi * np.e), abs=0.05)
    rescaled = background_log_density(frame * [200, 0.1] + 7, full)
    np.testing.assert_allclose(rescaled + np.log(20), density, atol=1e-9)


@pytest.mark.parametrize("kind", CLUTTER_KINDS)
def test_strangers_are_found_in_clutter(detector, kind):
    strangers = orl_faces()[1::2, 4:6].reshape(-1, 112, 92)
    frames, boxes = paste_on_clutter(strangers, kind, random_state=7)
    found = [alignment.box for alignment in detector.align(frames)]
    assert np.median(box_overlap(found, boxes)) >= 0.8


def test_people_are_recognised_in_clutter_in_any_units():
    faces = orl_faces()[:10]
    frames, _ = paste_on_clutter(faces[:, 9], "photographs", (90, 110), random_state=1)
    for unit in (1, 1 / 255):
        models = [LatticeHMM((24, 24), margins=True).fit(own[:7] * unit) for own in faces]
        scores = [model.score_samples(frames * unit) for model in models]
        assert (np.argmax(scores, axis=0) == np.arange(10)).sum() >= 9


def test_most_sharp_blocks_are_found_exactly_in_volumes_of_noise():
    rng, found = np.random.default_rng(0), 0
    for _ in range(12):
        means, frame = rng.uniform(0, 9, (3, 3, 3)), rng.uniform(0, 9, (20, 22, 24))
        frame[2:11, 10:22, 7:19] = np.kron(means, np.ones((3, 4, 4)))
        model = LatticeHMM.from_parameters((3, 3, 3), means, 0.2, margins=True)
        found += model.align(frame).box.tolist() == [[2, 11], [10, 22], [7, 19]]
    assert found >= 9


def test_blank_frames_and_frames_with_no_room_for_margins(detector):
    frames = [np.zeros((50, 60)), np.random.default_rng(0).uniform(0, 255, (32, 32))]
    blank, tight = detector.align(frames)
    assert np.isfinite([blank.bound, tight.bound]).all()
    assert tight.box.tolist() == [[0, 32], [0, 32]]
