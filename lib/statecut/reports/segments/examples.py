"""Real examples of each behaviour, from a second look at a few of the recordings."""

import warnings
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from PIL import Image
from scipy.spatial.distance import pdist, squareform

from statecut.core.breaks import part_starts
from statecut.datasets.videos import read_clip
from statecut.dynamics.summaries.bouts import Excerpt, excerpt, typical_bouts
from statecut.dynamics.summaries.contrasts import channel_contrasts, levels_and_steps
from statecut.dynamics.summaries.movements import BodyView, body_size, medoid
from statecut.plots.animation import shown_frames
from statecut.plots.skeletons import Skeleton
from statecut.reports.segments.labelling import Segmentation, without_fills
from statecut.reports.study import Study

USUAL_FRAME_RATE = 30.0  # at which movements play where no rate is known
MOST_SHOWN = 36  # behaviours
CLIPS_EACH = 4
_FILES = 6
_CANDIDATES = 20
_EXCERPTS_EACH = 3
_SECONDS = 2.0
_CLIP_SIDE = 140


class Sighting(NamedTuple):
    file: str
    time: float
    content: Any


@dataclass
class Examples:
    """By the number of the behaviour. `first` is the first recording: features, then labels."""

    first: tuple[pd.DataFrame, pd.DataFrame]
    contrasts: pd.DataFrame = field(default_factory=pd.DataFrame)
    excerpts: dict[int, list[Excerpt]] = field(default_factory=dict)
    skeleton: Skeleton | None = None
    body: str = ""  # the one drawn in colour
    movements: dict[int, Sighting] = field(default_factory=dict)
    clips: dict[int, list[Sighting]] = field(default_factory=dict)


def gather_examples(
    study: Study, result: Segmentation, videos: Mapping[str, Path] | None = None
) -> Examples:
    """Excerpts, movements and clips of bouts that are well tracked and of a usual length.

    Examples
    --------
    >>> from statecut import HybridSystem, RecordingSegmenter
    >>> from statecut.datasets.simulated_animals import write_study
    >>> from statecut.reports.segments.labelling import label_study
    >>> _ = write_study("mice", n_each=1, n_frames=300, random_state=0)
    >>> study = Study("mice")
    >>> tracks = [recording.signal for recording in study.sample().values()]
    >>> result = label_study(study, RecordingSegmenter(HybridSystem(3)).fit(tracks), "results")
    >>> sorted(gather_examples(study, result).movements)
    [0, 1, 2]
    """
    segmenter, videos = result.segmenter, videos or {}
    rate = result.frame_rate or USUAL_FRAME_RATE
    shown = result.bouts[result.bouts.behaviour.isin(result.shares.nlargest(MOST_SHOWN).index)]
    files = _few_files(shown, list(result.files.index), videos)
    chosen = typical_bouts(shown[shown.file.isin(files)], _CANDIDATES)
    chosen["rank"] = chosen.groupby("behaviour").cumcount()
    filmed = chosen[chosen.file.isin(list(videos))].groupby("behaviour").head(CLIPS_EACH).index
    stage = _Stage(segmenter.pose_) if segmenter.pose_ else None
    samples = []
    found: dict[tuple[str, int], list[Any]] = defaultdict(list)
    for file in files:
        signal, bouts = study.read(file).signal, result.bouts[result.bouts.file == file]
        features, breaks = segmenter.features(without_fills(signal, segmenter)), part_starts(signal)
        if file == files[0]:
            examples = Examples((features, segmenter.label(signal)))
        labels = np.repeat(bouts.behaviour.to_numpy(), bouts.end - bouts.start)
        samples.append(levels_and_steps(features, labels, len(files)))
        if stage:
            stage.enter(signal)
        video = videos.get(file)
        for bout in chosen[chosen.file == file].itertuples():
            length = min(bout.end - bout.start, max(2, round(_SECONDS * rate)))
            rows = (bout.start + bout.end - length) // 2 + np.arange(length)
            seen = Sighting(file, bout.onset, None)
            if bout.rank < _EXCERPTS_EACH:
                found["excerpts", bout.behaviour].append(excerpt(features, bout, breaks))
            if stage and bout.tracked:
                found["movements", bout.behaviour].append(seen._replace(content=stage.draw(rows)))
            if video and bout.Index in filmed:
                if clip := _clip(video, signal, rows[shown_frames(length, rate)], stage):
                    found["clips", bout.behaviour].append(seen._replace(content=clip))
                else:
                    video = None
    for (kind, label), own in sorted(found.items()):
        one = own[medoid([seen.content for seen in own])] if kind == "movements" else own
        getattr(examples, kind)[label] = one
    examples.contrasts = channel_contrasts(pd.concat(samples))
    if stage:
        examples.skeleton, examples.body = stage.skeleton, stage.names[0]
    return examples


def _few_files(bouts: pd.DataFrame, files: list[str], videos: Mapping[str, Path]) -> list[str]:
    """The first, a few from across the study, and more until every behaviour is in one."""
    offered = [file for file in files if file in videos] or files
    places = np.linspace(0, len(offered) - 1, _FILES).round().astype(int)
    chosen = [files[0], *(offered[place] for place in places)]
    frames = bouts.groupby(["file", "behaviour"], observed=True).tracked.sum().unstack(fill_value=0)
    for behaviour in frames:
        if not frames[behaviour][frames.index.isin(chosen)].any():
            chosen.append(frames[behaviour].idxmax())
    return list(dict.fromkeys(chosen))


class _Stage:
    """The body with most points, in the picture's plane if there is a choice, and its partners."""

    def __init__(self, pose: Any) -> None:
        sizes = {name: body.template.shape for name, body in pose.skeletons_.items()}
        own = sorted(pose.skeletons_.items(), key=lambda one: (-sizes[one[0]][0], sizes[one[0]][1]))
        self.pose, self.lead = pose, own[0][1]
        space = self.lead.template.shape[1]
        bodies = {name: body for name, body in own if body.template.shape[1] == space}
        firsts = np.cumsum([0, *(len(body.points) for body in bodies.values())])
        placed = list(zip(bodies.values(), firsts.tolist(), strict=False))
        edges = np.concatenate([_bones(body) + first for body, first in placed])
        fronts = [body.front + first for body, first in placed]
        self.names, self.skeleton = list(bodies), Skeleton(edges, fronts, len(self.lead.points))
        self.view: BodyView | None = None

    def enter(self, signal: pd.DataFrame) -> None:
        tracks = self.pose.tracks(signal)
        self.points = np.concatenate([tracks[name] for name in self.names], axis=1)
        lead = tracks[self.names[0]]
        self.size = body_size(lead)
        self.view = self.view or BodyView.of(lead, self.lead.front, self.lead.back)

    def draw(self, rows: np.ndarray) -> np.ndarray:
        assert self.view is not None
        return self.view.draw(self.points[rows], self.skeleton.n_own, self.size)


def _bones(body: Any) -> np.ndarray:
    """Its edges, but for those that pass by a point much nearer to both ends: a face has many."""
    apart = squareform(pdist(body.template))
    first, second = body.edges.T
    detours = np.maximum(apart[first], apart[second]).min(axis=1, initial=np.inf)
    return body.edges[detours > 0.9 * apart[first, second]]


def _clip(
    video: Path, signal: pd.DataFrame, rows: np.ndarray, stage: _Stage | None
) -> list[Image.Image]:
    """A faulty video costs its clips, and not the report."""
    points = stage.points[rows] if stage and stage.points.shape[2] == 2 else None
    try:
        return read_clip(video, signal, rows, points, _CLIP_SIDE)
    except ValueError as error:
        warnings.warn(f"{error} It gives no clips.", stacklevel=3)
        return []
