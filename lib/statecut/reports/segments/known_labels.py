"""The report's sections on known labels: agreement with them, and a model taught by them."""

import pandas as pd

from statecut.dynamics.scoring import agreement, label_scores
from statecut.plots.confusion import plot_confusion
from statecut.reports.notebook import literal, record, say, show_table
from statecut.reports.segments.checks import Taught
from statecut.reports.segments.display import show
from statecut.reports.segments.labelling import Segmentation
from statecut.reports.segments.tables import listed


def labels_in_words(result: Segmentation, taught: Taught | None) -> str:
    """The finding on known labels, or nothing if there are none."""
    sentences = []
    if result.confusions and not result.is_taught:
        scores = agreement(result.confusions["behaviour"])
        sentences.append(
            f"Against the known labels, the homogeneity is {scores['homogeneity']:.2f} and the "
            f"AMI is {scores['adjusted_mutual_information']:.2f}."
        )
    if taught and taught.confusion is not None:
        each = label_scores(taught.confusion, named=True)
        sentences.append(
            f"Taught the labels, a model names {_accuracy(each):.0%} of the frames of unseen bouts "
            f"rightly, with a mean F1 of {taught.mean_f1:.2f}."
        )
    return " ".join(sentences)


def show_agreement(result: Segmentation, is_applied: bool) -> None:
    """Scores against the known labels, unless the model has just been taught those very labels."""
    if not result.confusions:
        return
    counts = result.confusions["behaviour"]
    if result.is_taught:
        if is_applied:
            say(
                "## Against the known labels\n\nThe saved model's names are compared with them. "
                "This is a fair test only if it was taught on other recordings."
            )
            _show_named(counts.set_axis(result.classes[counts.columns], axis=1))
        return
    scores, each = agreement(counts), label_scores(counts)
    say(
        f"## Against the known labels\n\nThese {counts.to_numpy().sum():,} labelled frames played "
        f"no part in finding the {result.noun}s. Matched accuracy pairs each label with one "
        f"{result.noun}. Homogeneity is 1 if no {result.noun} mixes labels, however finely it "
        "splits them. AMI (adjusted mutual information) and the adjusted Rand index are 0 by "
        "chance, and 1 at best."
    )
    levels = {f"{result.noun}s": scores}
    if result.has_behaviours:
        levels["systems"] = agreement(result.confusions["system"])
    table = pd.DataFrame(levels).T.map("{:.2f}".format)
    show_table(
        table.set_axis(["matched accuracy", "adjusted Rand index", "AMI", "homogeneity"], axis=1)
    )
    say(f"For F1, each {result.noun} stands for the label that is commonest in it.")
    found = each["found as"].map(lambda own: listed([str(result.classes[k]) for k in own], 12))
    _show_scores(each.assign(**{"found as": found}).rename(columns={"found as": f"{result.noun}s"}))
    record(**scores, f1=each.F1, system_scores=levels["systems"])
    counts = counts.set_axis(result.classes[counts.columns].rename(result.noun), axis=1)
    ax = plot_confusion(counts.rename_axis(index="known label"))
    ax.set_title(f"Frames of each label in each {result.noun}")
    show(ax, f"A table of frames: a row for each known label, a column for each {result.noun}.")


def show_taught(taught: Taught) -> None:
    say("## Taught the known labels")
    if taught.confusion is None:
        say("No label has two bouts, so none can be held out to score the taught model.")
        return
    say("Each third of a label's bouts was named by a model that was taught the other two thirds.")
    _show_named(taught.confusion)
    names = taught.model.system_.classes_
    if once := [literal(name) for name in names if name not in taught.confusion.index]:
        say(f"With one bout each, these are taught but not scored: {listed(once, 12)}.")


def _show_named(counts: pd.DataFrame) -> None:
    each = label_scores(counts, named=True).drop(columns="found as")
    _show_scores(each)
    record(taught_accuracy=_accuracy(each), taught_mean_f1=each.F1.mean(), taught_f1=each.F1)


def _accuracy(each: pd.DataFrame) -> float:
    return (each.recall * each.frames).sum() / each.frames.sum()


def _show_scores(each: pd.DataFrame) -> None:
    text = {
        name: each[name].map("{:.2f}".format, "ignore") for name in ("precision", "recall", "F1")
    }
    show_table(each.assign(**text, frames=each.frames.map("{:,}".format)).rename_axis("label"))
