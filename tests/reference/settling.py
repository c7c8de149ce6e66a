"""Three settling systems in the plane for 100 frames, drawn in several unrelated ways."""

import numpy as np
from scipy.spatial.distance import pdist


def run(rng, transitions, rests, labels, noise, start):
    frames = [start]
    for label in labels[1:]:
        pull = transitions[label] @ (frames[-1] - rests[label])
        frames.append(rests[label] + pull + noise * rng.normal(size=2))
    return np.array(frames), labels


def apart(draw, distance):
    while pdist(points := draw()).min() < distance:
        pass
    return points


def random_order(rng, shortest, longest):
    order = list(rng.permutation(3))
    while len(order) < 30:
        order.append((order[-1] + rng.integers(1, 3)) % 3)
    return np.repeat(order, rng.integers(shortest, longest + 1, 30))[:100]


def with_row_sums(matrices, sums):
    return matrices * sums / np.abs(matrices).sum(axis=2, keepdims=True)


def any_signs(rng):
    transitions = with_row_sums(rng.normal(size=(3, 2, 2)), rng.uniform(0.5, 0.7, (3, 2, 1)))
    rests = apart(lambda: rng.uniform(-1, 1, (3, 2)), 0.7)
    return run(rng, transitions, rests, random_order(rng, 8, 20), 0.02, rng.normal(size=2))


def spirals_in_turn(rng):
    turns = [[[np.cos(a), -np.sin(a)], [np.sin(a), np.cos(a)]] for a in rng.uniform(-0.8, 0.8, 3)]
    places = rng.uniform(0, 7) + np.arange(3) * 2 * np.pi / 3
    rests = np.column_stack([np.cos(places), np.sin(places)])
    labels = np.arange(100) // rng.integers(10, 18) % 3
    return run(rng, with_row_sums(np.array(turns), 0.6), rests, labels, 0.01, np.zeros(2))


def uneven_distances(rng):
    transitions = with_row_sums(np.eye(2) + rng.normal(0, 0.4, (3, 2, 2)), 0.6)
    rests = apart(lambda: rng.normal(size=(3, 2)), 0.5)
    return run(rng, transitions, rests, random_order(rng, 9, 16), 0.01, rng.normal(size=2))


def long_and_few(rng):
    transitions = rng.uniform(0.5, 0.7, (3, 2, 1)) * np.eye(2)
    rests = apart(lambda: rng.uniform(0, 300, (3, 2)), 100)
    labels = random_order(rng, 18, 35)
    return run(rng, transitions, rests, labels, 2.0, rests[labels[0]])


def positive_and_quiet(rng):
    transitions = with_row_sums(rng.random((3, 2, 2)), 0.6)
    rests = apart(lambda: rng.uniform(-3, 3, (3, 2)), 2)
    noise = rng.choice([0, 1e-4, 1e-3])
    return run(rng, transitions, rests, random_order(rng, 10, 18), noise, np.zeros(2))


def noisy(rng):
    transitions = with_row_sums(np.eye(2) + rng.normal(0, 0.5, (3, 2, 2)), 0.6)
    rests = apart(lambda: rng.uniform(-1.5, 1.5, (3, 2)), 1.5)
    return run(rng, transitions, rests, random_order(rng, 10, 20), 0.06, rng.normal(size=2))


def hurried(rng):
    transitions = with_row_sums(np.eye(2) + rng.normal(0, 0.3, (3, 2, 2)), 0.6)
    rests = apart(lambda: rng.uniform(-1, 1, (3, 2)), 1)
    return run(rng, transitions, rests, random_order(rng, 6, 11), 0.01, np.zeros(2))


def on_a_line(rng):
    transitions = with_row_sums(np.eye(2) + rng.normal(0, 0.3, (3, 2, 2)), 0.6)
    rests = np.outer([-1, 0, 1], [1, rng.choice([0, 1, -0.3])])
    return run(rng, transitions, rests, random_order(rng, 10, 20), 0.01, np.zeros(2))


GENERATORS = [
    any_signs,
    spirals_in_turn,
    uneven_distances,
    long_and_few,
    positive_and_quiet,
    noisy,
    hurried,
    on_a_line,
]
