"""Move a face, or heat its lattice, and see the alignment and the ranking follow."""

from typing import Any

import ipywidgets as widgets
import numpy as np
from matplotlib.axes import Axes

from statecut.core.validation import check_count
from statecut.datasets.moved import moved
from statecut.datasets.orl import orl_faces
from statecut.explore.explorer import Explorer, caption, new_figure, slider
from statecut.lattice.baselines.pixel_gaussian import PixelGaussian
from statecut.lattice.canvas import SIDE, check_photographs, to_canvases
from statecut.lattice.features import GradientOrientations
from statecut.lattice.model.hmm import LatticeHMM
from statecut.lattice.model.warp import LocalWarp, displaced
from statecut.lattice.recognition.classifier import LatticeClassifier
from statecut.lattice.recognition.labels import group_by_label
from statecut.plots.lattices import plot_alignment, plot_image, plot_means, plot_posterior
from statecut.plots.names import short_names
from statecut.plots.style import ACCENT, MUTED, PALETTE
from statecut.plots.warps import plot_warp

_MOST_TRAINING_IMAGES = 9
_RANKS_SHOWN = 5
_LONGEST_NAME = 14


def explore_faces(images: Any = None, labels: Any = None, most_people: int = 10) -> Explorer:
    """The paper's lattice HMM and its rigid Gaussian, each ranking people for one moved face.

    It also shows the local warp, which takes out some of what the lattice of Kurata et al. leaves.

    `images` and `labels` are as `read_images` gives them; by default, the ORL faces. The first
    `most_people` with two images or more are enrolled, and each one's last image is held out. The
    controls are `person`, `temperature`, `across`, `down`, `scale` and `rotation`.

    Examples
    --------
    >>> explorer = explore_faces(most_people=2).set(rotation=15)
    """
    people = _people(images, labels, check_count("most_people", most_people, 2))
    names = [str(label) for label in people]
    probes = [own[-1] for own in people.values()]
    training = [own[:-1] for own in people.values()]
    gallery = np.concatenate(training), np.arange(len(people)).repeat([*map(len, training)])
    lattices = LatticeClassifier(LatticeHMM()).fit(*gallery).models_
    rigid = LatticeClassifier(PixelGaussian()).fit(*gallery)

    controls = {
        "person": widgets.Dropdown(options=names, description="face of"),
        "temperature": widgets.FloatLogSlider(
            1, min=0, max=4, step=0.25, description="temperature", readout_format=",.0f"
        ),
        "across": slider("shift across", 10, -16, 16, 1, ".0f"),
        "down": slider("shift down", 0, -16, 16, 1, ".0f"),
        "scale": slider("scale", 0.8, 0.6, 1.4, 0.05),
        "rotation": slider("rotation (°)", 0, -60, 60, 5, ".0f"),
    }
    figure = new_figure(
        4.9,
        *[(0.1 + 2.25 * k, 2.55, 2.0, 2.0) for k in (0, 1, 3)],
        *[(0.7, 0.5, 1.7, 1.45), (3.5, 0.5, 2.0, 1.45), (6.7, 0.5, 2.1, 1.45)],
        (4.6, 2.55, 2.0, 2.0),
    )
    face, warped, means, posterior, elastic_ranks, rigid_ranks, finer = figure.axes

    def draw(person: str, temperature: float, **movement: float) -> None:
        true = names.index(person)
        image = moved(probes[true], **movement)
        alignments = [model.align(image, temperature) for model in lattices]
        own, model = alignments[true], lattices[true]
        plot_alignment(image, own, face)
        caption(face, "A new face, and its lattice")
        averaged = own.average(image[..., None], model.means_[..., None])[..., 0]
        edges = GradientOrientations().transform([model.means_, averaged])
        field = LocalWarp().displacements(edges[:1], edges[1:])
        plot_warp(averaged, field[0], warped)
        caption(warped, "Its states, and the warp")
        plot_image(displaced(averaged[None, None], field)[0, 0], finer)
        caption(finer, "After the local warp")
        plot_means(model, means)
        caption(means, "That person's state means")
        plot_posterior(own, 1, posterior).locator_params(nbins=3)
        caption(posterior, "Each column's posterior")
        bounds = np.array([alignment.bound for alignment in alignments])
        _plot_ranking(elastic_ranks, "Lattice", bounds, names, true)
        _plot_ranking(rigid_ranks, "Rigid Gaussian", rigid.class_scores([image])[0], names, true)

    return Explorer(figure, draw, controls)


def _people(images: Any, labels: Any, most: int) -> dict[Any, np.ndarray]:
    """Each person's images, grey and of one size."""
    if images is None:
        faces = orl_faces()
        groups = {f"person {k + 1}": check_photographs(own) for k, own in enumerate(faces)}
    else:
        groups = group_by_label(check_photographs(images), labels)
    usable = [label for label, own in groups.items() if len(own) > 1][:most]
    if len(usable) < 2:
        raise ValueError("The explorer needs at least two people with two or more images each.")
    return {own: to_canvases(groups[own][-_MOST_TRAINING_IMAGES - 1 :])[:, 0] for own in usable}


def _plot_ranking(ax: Axes, model: str, scores: np.ndarray, names: list[str], person: int) -> None:
    """The best few and the true person, by how far each is ahead of the median one."""
    order = np.argsort(-scores, stable=True).tolist()
    rank = order.index(person)
    shown = order[:_RANKS_SHOWN] if rank < _RANKS_SHOWN else [*order[: _RANKS_SHOWN - 1], person]
    colour = ACCENT if rank else PALETTE[2]
    leads = (scores[shown] - np.median(scores)) / SIDE**2
    ax.barh(range(len(shown)), leads, color=[colour if k == person else MUTED for k in shown])
    ax.set_yticks(range(len(shown)), short_names([names[k] for k in shown], _LONGEST_NAME), size=9)
    ax.set(ylim=(len(shown) - 0.5, -0.5), xlabel="lead (nats a pixel)")
    ax.locator_params(axis="x", nbins=4)
    caption(ax, f"{model}: " + (f"wrong (rank {rank + 1})" if rank else "right"))
