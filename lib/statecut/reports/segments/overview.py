"""The report's finding, and its account of what was read, done and written."""

from pathlib import Path

import pandas as pd
from IPython.display import HTML, display

from statecut.reports.csv_files import write_csv
from statecut.reports.notebook import literal, record, say, show_table
from statecut.reports.segments.labelling import Segmentation
from statecut.reports.segments.tables import column_uses, counted, file_table, system_shares

_MOST_FILES = 10


def record_counts(result: Segmentation, table: pd.DataFrame, held_out_score: float | None) -> None:
    """The run's metrics, the headline ones first."""
    if result.has_behaviours:
        record(n_behaviours=len(result.classes), bouts=len(result.bouts))
    record(n_systems=result.hybrid.n_systems_)
    if held_out_score is not None:
        record(held_out_score=held_out_score)
    if "reproducibility" in table:
        record(reproducibility=(table.reproducibility * table.share).sum())
    record(frames=result.files.frames.sum(), recordings=len(result.files))
    record(channels=result.files.channels.iloc[0], intervals=result.interval_lengths.sum())
    record(median_interval_frames=result.median_interval)


def behaviours_in_words(result: Segmentation, table: pd.DataFrame) -> str:
    lengths = result.bouts.end - result.bouts.start
    text = (
        f"In {result.duration(result.files.frames.sum())} from "
        f"{counted(len(result.files), 'recording')}, the model finds "
        f"**{counted(len(table), result.noun)}**"
    )
    if len(table) == 1:
        return f"{text}, and so no change."
    text += (
        f", in {counted(len(lengths), 'bout')} of median length "
        f"{result.duration(lengths.median())}."
    )
    if doubtful := int((table.caution != "").sum()):
        text += f" Take {doubtful} of the {result.noun}s with caution."
    return text


def show_preparation(result: Segmentation, signal: pd.DataFrame) -> None:
    """The files, their columns, and each thing that was done to them before the fit."""
    files = file_table(result)
    if len(files) > _MOST_FILES:
        say(
            f"These {_MOST_FILES} files have most missing. `recordings.csv` lists all {len(files)}."
        )
        files = files.loc[result.files.missing.nlargest(_MOST_FILES).index]
    show_table(files)
    show_table(column_uses(result, signal))
    unused = [name for name, why in result.left_out.items() if why == "label"]
    if unused and not result.confusions:
        say(f"To score the {result.noun}s by the column {literal(unused[0])}, give it as `label`.")
    if notes := result.segmenter.notes_:
        say(_as_prose(" ".join(notes)))
    if notes := result.hybrid.notes_:
        lines = (f"- {_as_prose(note)}" for note in notes)
        say("\n".join(["For the linear systems:", "", *lines]))


def _as_prose(text: str) -> str:
    return literal(text).removeprefix("<code>").removesuffix("</code>")


def show_fit(result: Segmentation, signals: list[pd.DataFrame], score: float | None) -> None:
    """What the model learnt from, the other counts worth a look, and its own estimates."""
    model, learnt, frames = result.segmenter.system_, sum(map(len, signals)), result.files.frames
    if learnt < frames.sum():
        say(f"The model learnt from {learnt:,} of the {frames.sum():,} frames, and labelled all.")
    if not result.is_taught:
        used = len(result.classes)
        others = ", ".join(str(count) for count in model.candidates_ if count != used)
        say(
            f"Other counts of {result.noun}s that are worth a look, best first: {others}. "
            * bool(others)
            + f"For a finer or a coarser cut than {used}, set `n_{result.noun}s` or `timescale`."
        )
    if score is not None and result.is_taught:
        say(f"The *held-out score* is the mean F1 on unseen bouts, {score:.2f}.")
    elif score is not None:
        say(
            f"The *held-out score* is {score:.2f} bits: what two refits, each to its own half of "
            "the frames, say alike about a frame, less what they say differently. It rises with "
            "each distinction that both find, and falls with each that is arbitrary. "
            "It is often under 0 for a short recording. Use it to compare settings, in a sweep."
        )
    # Folded away, since it is long and none of it was observed.
    caption = "The model's own estimates, which can differ from what happened"
    display(HTML(f"<details><summary>{caption}</summary>{model._repr_html_()}</details>"))


def write_tables(result: Segmentation, table: pd.DataFrame, folder: Path) -> None:
    write_csv(table.round(4), folder / f"{result.noun}s.csv")
    write_csv(result.files.drop(columns="clock").reset_index(), folder / "recordings.csv")
    if len(result.files) > 1:
        write_csv(system_shares(result).round(4).reset_index(), folder / "shares.csv")


_CONTENTS = {
    "labels.csv": "each frame: its time, behaviour and system, and their probabilities",
    "bouts.csv": "each bout of a behaviour, from row `start` up to but not including row `end`",
    "intervals.csv": "each interval of a system, likewise. Rows count from 0",
    "behaviours.csv": "the table of behaviours",
    "systems.csv": "the table of systems",
    "usage.csv": "each animal's share of time in each behaviour",
    "bout_lengths.csv": "each animal's mean bout of each behaviour",
    "transitions.csv": "how often each behaviour led to each other, for each animal",
    "animals.csv": "each file's animal and group",
    "group_means.csv": "each group's mean of every measure, with its 95% interval",
    "group_tests.csv": "every test, with its p before and after adjustment",
    "shares.csv": "each system's share of each recording",
    "recordings.csv": "each file's frames, missing values and breaks",
    "movements.gif": "the skeletons; `movements.svg` is their still, for print",
    "examples.csv": "the file and time of each skeleton and clip",
    "clips": "the clips of each behaviour, by its number",
    "model.statecut": "the model. Give it as `model` to label other recordings alike",
    "taught_model.statecut": "the model that was taught the known labels",
}


def show_files(folder: Path) -> None:
    rows = [
        f"| `{name}` | {text} |" for name, text in _CONTENTS.items() if (folder / name).exists()
    ]
    say("\n".join(["| file | holds |", "|:--|:--|", *rows]))
