"""The report's sections on what each behaviour is, and when it happens."""

from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from statecut.dynamics.summaries.bouts import transition_counts
from statecut.plots.animation import Loop, loops_in_a_grid
from statecut.plots.automaton import plot_durations
from statecut.plots.behaviours import plot_levels
from statecut.plots.confusion import plot_confusion
from statecut.plots.intervals import draw_excerpts
from statecut.plots.names import short_names
from statecut.plots.segmentation import plot_ethograms, plot_segmentation
from statecut.plots.skeletons import animate_movements, draw_movements
from statecut.plots.style import plain, system_colour
from statecut.reports.csv_files import write_csv
from statecut.reports.notebook import literal, say, show_table
from statecut.reports.segments.display import called, show, show_animation
from statecut.reports.segments.examples import CLIPS_EACH, MOST_SHOWN, USUAL_FRAME_RATE, Examples
from statecut.reports.segments.labelling import Segmentation
from statecut.reports.segments.tables import counted

_MOST_CHANNELS = 12
_MOST_BANDS = 60
_BOUTS_CLOSER = 20
_CLIPS_IN_THE_PAGE = 48


def show_behaviours(result: Segmentation, table: pd.DataFrame) -> None:
    """The table of behaviours, and a warning for each reason for caution."""
    shown = pd.DataFrame(
        {
            result.noun: table[result.noun],
            "time": table.share.map("{:.1%}".format),
            "bouts": table.bouts.map("{:,}".format),
            "median bout": table.median_bout_frames.map(result.duration).str.replace(" ", "\xa0"),
        }
    )
    if len(result.files) > 1:
        shown["recordings"] = table.recordings
    if "reproducibility" in table:
        shown["reproducibility"] = table.reproducibility.map("{:.2f}".format)
    shown["what sets it apart"] = table.set_apart_by.replace("", "no single channel")
    show_table(shown.reset_index(drop=True))
    if "reproducibility" in table:
        say(
            f"*Reproducibility* is a {result.noun}'s overlap with its best match when the model is "
            "fitted again to slightly changed data: 1 is the same frames, and under 0.5 is poor."
        )
    reasons = table.caution.str.split("; ").explode()
    for reason, own in reasons[reasons != ""].groupby(reasons[reasons != ""], sort=False):
        names = called(result, own.index)
        say(f'<p class="warning"><b>Caution.</b> {_CAUTIONS[reason]}: {names}.</p>')
    if never := [k for k in range(len(result.classes)) if k not in table.index]:
        say(f"The model also has {called(result, never)}, never seen here.")


_CAUTIONS = {
    "occurs only once": "Seen only once, so perhaps an accident and not a kind of thing",
    "occurs in one recording only": "Seen in one recording only, so perhaps that recording's quirk",
    "occurs where the tracker failed": "Seen mostly where the tracker failed, so perhaps its fault",
    "does not come back in refits": "Not found again in refits, so not to be relied on",
}


def show_examples(result: Segmentation, examples: Examples, folder: Path) -> None:
    """Skeletons and clips where there are any, and the telling channels of other signals."""
    captions = {
        k: f"{result.names[k]}: " + (f"{share:.0%}" if share >= 0.01 else "<1%")
        for k, share in result.shares.items()
    }
    if len(result.shares) > MOST_SHOWN:
        say(f"The pictures show the {MOST_SHOWN} commonest.")
    if examples.movements:
        _show_movements(result, examples, captions, folder)
    if examples.clips:
        _show_clips(result, examples, folder)
    features, signal_names = examples.first[0], result.segmenter.channel_names_ or []
    if not examples.movements or features.columns.isin(signal_names).any():
        say(
            f"Each panel shows bouts of a usual length, shaded, on the channels that tell *that* "
            f"{result.noun} from the rest. Each has its own scale, whose range is given."
        )
        titles = {label: plain(caption) for label, caption in captions.items()}
        figure = draw_excerpts(examples.excerpts, examples.contrasts, titles, result.frame_rate)
        show(figure, f"Example bouts of each {result.noun}, on the channels that set it apart.")


def _show_movements(
    result: Segmentation, examples: Examples, captions: dict[int, str], folder: Path
) -> None:
    assert examples.skeleton is not None
    rate = result.frame_rate or USUAL_FRAME_RATE
    movements = {label: seen.content for label, seen in examples.movements.items()}
    speed = "in real time" if result.frame_rate else f"at {rate:g} frames a second"
    partners = f" The body in colour is {literal(examples.body)}."
    partners *= len(examples.skeleton.fronts) > 1
    say(
        f"Each skeleton plays a real bout, {speed}: of those of a usual length, the one most like "
        "the others. Points that the tracker lost are filled in. The black dot is the front, "
        f"and the grey dots stand still.{partners}"
    )
    animation = animate_movements(movements, examples.skeleton, captions, rate)
    (folder / "movements.gif").write_bytes(animation)
    show_animation(animation, "gif", f"An animated skeleton for each {result.noun}.")
    say("The same bouts as stills, from faint to full, with the path of the front:")
    timed = {k: f"{captions[k]}\n{result.duration(len(own))}" for k, own in movements.items()}
    figure = draw_movements(movements, examples.skeleton, timed)
    figure.savefig(folder / "movements.svg", metadata={"Date": None})
    show(figure, f"Five poses from a typical bout of each {result.noun}, one over another.")
    shown = [(label, "skeleton", seen) for label, seen in examples.movements.items()]
    shown += [(label, "clip", seen) for label, own in examples.clips.items() for seen in own]
    rows = [(result.classes[label], kind, seen.file, seen.time) for label, kind, seen in shown]
    table = pd.DataFrame(rows, columns=[result.noun, "picture", "file", "onset"])
    write_csv(table, folder / "examples.csv")


def _show_clips(result: Segmentation, examples: Examples, folder: Path) -> None:
    """A file for each behaviour, and in the page as many clips of each as keep it light."""
    (folder / "clips").mkdir(exist_ok=True)
    each = int(np.clip(_CLIPS_IN_THE_PAGE // len(examples.clips), 1, CLIPS_EACH))
    each -= each == 4  # two behaviours of three clips fill a row
    grid: list[Loop | None] = []
    for label, own in examples.clips.items():
        loops = [Loop(result.names[label], system_colour(label), seen.content) for seen in own]
        (folder / "clips" / f"{label}.webp").write_bytes(loops_in_a_grid(loops, len(loops), "WEBP"))
        grid += [*loops, *[None] * each][:each]
    say("Clips from the videos, each of another bout:")
    description = f"A grid of video clips, with up to {each} of each {result.noun}."
    show_animation(loops_in_a_grid(grid, 6, "WEBP"), "webp", description)


def show_timelines(result: Segmentation, examples: Examples) -> None:
    """The first recording with both levels, whole and closer, then a band for each recording."""
    (features, found), file = examples.first, result.files.index[0]
    best = examples.contrasts.groupby("column").effect.max().nlargest(_MOST_CHANNELS)
    features, codes = features.iloc[:, sorted(best.index)], result.classes.get_indexer(found.label)
    own = result.bouts[result.bouts.file == file]
    windows: dict[str, Any] = {short_names(result.files.index, 70)[0]: None}
    if len(own) > 2 * _BOUTS_CLOSER:
        end = int(own.end.iloc[_BOUTS_CLOSER - 1])
        windows[f"Its first {_BOUTS_CLOSER} bouts, closer"] = (0, end)
    for title, window in windows.items():
        _, ax = plt.subplots(figsize=(9, 1.9 + 0.22 * len(best)), layout="constrained")
        options = {"window": window, "frame_rate": result.frame_rate, "names": result.names}
        if result.levels_differ:
            plot_levels(features, codes, found.system.to_numpy(), stacked=True, ax=ax, **options)
        else:
            plot_segmentation(features, codes, stacked=True, ax=ax, **options)
        ax.set_title(title)
        show(ax, f"{counted(len(best), 'channel')} of {file} in time, coloured by {result.noun}.")
    if len(result.files) > 1:
        _show_ethograms(result)


def _show_ethograms(result: Segmentation) -> None:
    step = -(-len(result.files) // _MOST_BANDS)
    files = result.files[::step]
    bouts = result.bouts[result.bouts.file.isin(files.index)]
    starts = bouts.groupby("file", observed=True).onset.transform("first")
    units = files.clock.str.endswith("(s)")
    label = files.clock.iloc[0]
    if files.clock.nunique() > 1 or np.ptp(starts) > (bouts.offset - starts).max():
        bouts = bouts.assign(onset=bouts.onset - starts, offset=bouts.offset - starts)
        label = f"time since each recording began ({'s' if units.all() else 'its own units'})"
    ax = plot_ethograms(bouts, xlabel=label, names=result.names)
    title = (
        "Every recording" if step == 1 else f"{len(files)} of the {len(result.files)} recordings"
    )
    ax.set_title(f"{title}, with one set of {result.noun}s")
    show(ax, f"An ethogram of {title.lower()}: a band of bouts, coloured by {result.noun}.")


def show_sequence_statistics(result: Segmentation) -> None:
    """How long bouts lasted and which followed which, both as counted."""
    common = result.shares.nlargest(MOST_SHOWN).index.sort_values()
    counts = transition_counts(result.bouts)
    total = int(counts.to_numpy().sum())
    if not total:
        say(f"No {result.noun} was seen to follow another.")
        return
    counts, names = counts.loc[common, common], result.classes[common]
    counts = counts.set_axis(names.rename("this"), axis=0).set_axis(names.rename("led to"), axis=1)
    size = (9, max(3.2, 1.3 + 0.17 * len(common)))
    _, (left, right) = plt.subplots(1, 2, figsize=size, width_ratios=[2, 3], layout="constrained")
    bouts = result.bouts[result.bouts.behaviour.isin(common)]
    plot_durations(bouts, frame_rate=result.frame_rate, names=result.names, ax=left)
    left.set_title("How long bouts lasted")
    plot_confusion(counts, right).set_title(f"Which followed which: {counted(total, 'transition')}")
    source, target = counts.stack().idxmax()
    show(
        left,
        f"Left: the durations of each {result.noun}'s bouts. Right: the counts of {total:,} "
        f"transitions, of which the commonest is from {source} to {target}.",
    )


def show_systems(result: Segmentation) -> None:
    """The lower level: which linear systems each behaviour is made of."""
    lengths = result.interval_lengths
    say(
        f"A linear system is one simple motion, such as one phase of a stride. The model has "
        f"{counted(result.hybrid.n_systems_, 'system')}, which cut the frames into "
        f"{counted(lengths.sum(), 'interval')} of median length "
        f"{result.duration(result.median_interval)}."
    )
    if result.has_behaviours and not result.levels_differ:
        say("Here each behaviour is one system, so the two levels are the same.")
    elif result.has_behaviours:
        counts = result.composition.loc[result.shares.nlargest(MOST_SHOWN).index.sort_values()]
        counts = counts.set_axis(result.classes[counts.index].rename("behaviour"))
        ax = plot_confusion(counts.rename_axis(columns="system"))
        ax.set_title("Frames of each system within each behaviour")
        show(ax, "A table of frames, with a row for each behaviour and a column for each system.")
