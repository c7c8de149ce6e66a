"""The European Data Format and BioSemi's BDF, through edfio, in physical units."""

import re
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from statecut.datasets.sequence_files.source import Source, check_size, damage_named
from statecut.datasets.sequence_files.table import (
    Request,
    Table,
    choose_part,
    distinct,
    sampled_table,
)


def claims(source: Source) -> bool:
    """The header has the version, and later the start as dd.mm.yyhh.mm.ss."""
    has_start = re.match(rb"([ \d]\d\D[ \d]\d\D..){2}", source.head[168:184])
    return source.head.startswith((b"0       ", b"\xffBIOSEMI")) and bool(has_start)


def read(source: Source, request: Request) -> Table:
    import edfio

    data = source.read()
    sample_bytes = 3 if data[0] == 0xFF else 2
    check_size(8 * len(data) / sample_bytes)
    with damage_named("an EDF file"):
        open_file = edfio.read_bdf if sample_bytes == 3 else edfio.read_edf
        file: Any = open_file(data, header_encoding="latin-1")
        signals = dict(zip(distinct(own.label for own in file.signals), file.signals, strict=True))
        rates = {name: own.sampling_frequency for name, own in signals.items()}
    if not signals:
        raise ValueError("it holds only annotations, and no signal.")
    names = _at_one_rate(rates, request)
    with damage_named("an EDF file"):
        channels = {name: signals[name].data for name in names}
        onsets = _onsets(data, sample_bytes) if data[192:197] in (b"EDF+D", b"BDF+D") else None
    table = sampled_table(channels, rates[names[0]])
    if onsets is not None:  # the records do not follow one another
        within = np.arange(len(table.cells) // len(onsets)) / rates[names[0]]
        table.cells.iloc[:, 0] = (onsets[:, None] + within).ravel()
    table.units |= {name: signals[name].physical_dimension for name in names}
    table.roles |= {"Status": "label"} if sample_bytes == 3 else {}  # BioSemi's triggers
    if others := [name for name in signals if name not in channels]:
        table.notes.append(f"These channels have other rates, and are not read: {others}.")
    return table


def _at_one_rate(rates: dict[str, float], request: Request) -> list[str]:
    """Nothing is resampled, so the channels of each rate are a part."""
    parts: dict[str, list[str]] = {}
    for name, rate in rates.items():
        parts.setdefault(f"{rate:g} Hz", []).append(name)
    asked = {
        part: names
        for part, names in parts.items()
        if any(n == own or fnmatchcase(n, own) for n in names for own in request.columns or ())
    }
    about = {part: ", ".join(names[:6]) for part, names in (asked or parts).items()}
    return parts[choose_part(about, request.part, "rates")]


def _onsets(data: bytes, sample_bytes: int) -> np.ndarray:
    """Each record's first annotation is its start, in seconds. edfio does not give it."""
    count = int(data[252:256])
    labels = [data[256 + 16 * k : 272 + 16 * k].strip() for k in range(count)]
    counts = data[256 + 216 * count : 256 + 224 * count]
    sizes = [sample_bytes * int(counts[8 * k : 8 * k + 8]) for k in range(count)]
    before = sum(sizes[: [label.endswith(b"DF Annotations") for label in labels].index(True)])
    records = range(256 * (count + 1), len(data) - sum(sizes) + 1, sum(sizes))
    return np.array([float(data[k + before : data.index(b"\x14", k + before)]) for k in records])
