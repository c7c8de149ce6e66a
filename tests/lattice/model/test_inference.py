"""The factored E-step and the M-step, against sums over every pixel, state and path."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reference import lattices as reference
from statecut.kernels.chains.dense_chain import forward_backward
from statecut.kernels.lattice.gaussian_states import expected_log, fit_log_rows
from statecut.kernels.lattice.products import find_spans
from statecut.kernels.simd.lanes import LANES
from statecut.lattice.model.chains import linear_segmentation, new_chains
from statecut.lattice.model.gaussians import Features, Gaussians
from statecut.lattice.model.inference import Alignments, Lattice

CYCLE = [[0.6, 0.4, 0], [0, 0.5, 0.5], [0.3, 0, 0.7]]
CASES = {
    "line": ((7,), (3,), "no-skip", False),
    "image": ((5, 6), (3, 4), "no-skip", False),
    "a state a pixel": ((3, 4), (3, 4), "no-skip", False),
    "free end": ((4, 3), (3, 5), "no-skip", True),
    "one free end": ((4, 5), (3, 2), "no-skip", [True, False]),
    "skips": ((3, 5), (5, 4), "skip", False),
    "ergodic": ((4, 3), (2, 3), "ergodic", False),
    "own and no-skip": ((4, 5), (3, 3), [CYCLE, "no-skip"], False),
    "volume": ((4, 3, 5), (2, 2, 3), "no-skip", False),
    "mixed volume": ((3, 4, 3), (2, 3, 4), ["ergodic", "no-skip", "skip"], False),
    "four axes": ((3, 2, 3, 3), (2, 1, 2, 2), "no-skip", False),
}


def random_gaussians(states, channels, full, rng):
    roots = rng.normal(size=(*states, channels, channels))
    covariances = 0.3 * roots @ roots.mT + 0.5 * np.eye(channels)
    variances = covariances.diagonal(axis1=-2, axis2=-1).copy()
    return Gaussians(rng.normal(size=(*states, channels)), covariances if full else variances)


@pytest.mark.parametrize("channels, full", [(1, False), (3, False), (2, True)])
@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("betas", [[1.0], [0.05, 0.3, 0.3]])
def test_sweeps_equal_the_direct_sums(case, channels, full, betas):
    size, states, transitions, free_end = CASES[case]
    rng = np.random.default_rng(0)
    chains = new_chains(states, size, transitions, free_end)
    model = random_gaussians(states, channels, full, rng)
    images = rng.normal(size=(3, *size, channels))
    lattice = Lattice.of(model.weights(), chains)
    aligned = Alignments(Features.of(images, full), lattice, [0, 1, 2] * 3)
    counts = np.zeros(lattice.tables.shape)
    bounds, sums = aligned.sweep(betas, counts=counts), aligned.sums()

    first = list(map(linear_segmentation, size, states))
    for place, image in enumerate(aligned.images):
        densities = reference.log_densities(images[image], *model)
        bound, posteriors, moves = reference.mean_field(densities, chains, first, betas)
        assert bounds[place] == pytest.approx(bound, rel=2e-6, abs=1e-4)
        if betas == [1.0]:
            assert bounds[place] <= reference.log_likelihood(densities, chains) + 2e-6 * abs(bound)
        for axis, count in enumerate(states):
            np.testing.assert_allclose(aligned.posteriors(axis)[place], posteriors[axis], atol=2e-4)
            counts[axis, :count, :count] -= moves[axis]
            counts[axis, -2, :count] -= posteriors[axis][0]
        sums -= reference.state_sums(reference.pixel_features(images[image], full), posteriors)
    np.testing.assert_allclose(sums, 0, atol=5e-3)
    np.testing.assert_allclose(counts, 0, atol=1e-3)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(1, 45), st.integers(1, 45), st.integers(1, 14), st.integers(0, 999))
def test_tiles_and_bands_cover_lattices_of_any_size(height, width, most_states, seed):
    rng = np.random.default_rng(seed)
    size, states = (height, width), (min(height, most_states), min(width, 5))
    chains, model = new_chains(states, size), random_gaussians(states, 1, False, rng)
    image = rng.normal(size=(*size, 1))
    lattice = Lattice.of(model.weights(), chains)
    everywhere = lattice._replace(dense=np.ones(2, bool), bands=tuple((k - 1, 0) for k in states))
    banded, dense = (Alignments(Features.of(image[None]), own) for own in (lattice, everywhere))
    assert banded.sweep(0.1) == pytest.approx(dense.sweep(0.1), rel=1e-5, abs=1e-3)

    posteriors = [banded.posteriors(axis)[0] for axis in range(2)]
    expected = reference.state_sums(reference.pixel_features(image, False), posteriors)
    np.testing.assert_allclose(banded.sums(), expected, rtol=1e-4, atol=1e-4)
    across = linear_segmentation(width, states[1])
    lines = reference.line_emissions(reference.log_densities(image, *model), [None, across], 0)
    with np.errstate(divide="ignore"):
        start, moves, end = (0.1 * np.log(weights) for weights in chains[0])
    exact = np.empty(lines.shape)
    chain = start, moves, end, np.ascontiguousarray(0.1 * lines)
    forward_backward(*chain, np.array([0, len(lines)]), exact, np.zeros_like(moves))
    np.testing.assert_allclose(posteriors[0], exact, atol=1e-3)


def test_an_image_does_not_depend_on_its_neighbours():
    rng = np.random.default_rng(1)
    model = random_gaussians((6, 5), 1, False, rng)
    lattice = Lattice.of(model.weights(), new_chains((6, 5), (14, 12)))
    features, betas = Features.of(rng.normal(size=(19, 14, 12, 1))), [0.1] + [1.0] * 20
    together = Alignments(features, lattice).sweep(betas, 0.05)
    alone = [Alignments(features, lattice, [i]).sweep(betas, 0.05)[0] for i in range(19)]
    np.testing.assert_array_equal(together, alone)


@pytest.mark.parametrize("full", [False, True])
def test_the_m_step_gives_the_moments_and_keeps_empty_states(full):
    pixels = np.random.default_rng(2).normal(size=(200, 3)) @ [[1, 1, 0], [0, 1, 2], [0, 0, 1]]
    sums = np.stack([reference.pixel_features(pixels, full).sum(axis=0)] * 2) * [[1], [0]]
    before = Gaussians.standard((2,), 3, full)
    after = before.refit(sums, 1e-3)
    mean, covariance = reference.moments(pixels, full)
    np.testing.assert_allclose(after.means, [mean, np.zeros(3)])
    np.testing.assert_allclose(after.covariances[0], covariance)
    np.testing.assert_array_equal(after.covariances[1], before.covariances[1])
    assert before.refit(sums[[0, 0]], 1.5).least_variance() == pytest.approx(1.5)


def test_floored_transitions_are_the_constrained_maximum():
    counts, floor = np.array([[50.0, 0.0, 6.0, 0.0, 9.0]]), 0.1
    rows = np.array([[0, 0, 0, -np.inf, 0.0]])
    fit_log_rows(counts, floor, rows)
    best = reference.floored_probabilities(counts[0, [0, 1, 2, 4]], floor)
    np.testing.assert_allclose(np.exp(rows[0]), np.insert(best, 3, 0), atol=1e-5)
    assert expected_log(counts[0], rows[0]) == pytest.approx(
        reference.expected_log(counts[0], rows[0])
    )


def test_spans_hold_each_states_steps_and_duration():
    posteriors = np.random.default_rng(0).random((9, 4, LANES), np.float32)
    posteriors[posteriors < 0.4] = 0
    spans = np.empty((4, 3, LANES), np.float32)
    find_spans(posteriors, spans)
    for lane in range(LANES):
        np.testing.assert_allclose(spans[..., lane], reference.spans(posteriors[..., lane]), 1e-6)
