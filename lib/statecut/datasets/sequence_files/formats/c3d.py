"""C3D through ezc3d: the points, or with part="analog" the analog channels, at their own rate."""

import json
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from statecut.datasets.sequence_files.formats import c3d_process
from statecut.datasets.sequence_files.source import Source, check_size, damage_named
from statecut.datasets.sequence_files.table import (
    Request,
    Table,
    choose_part,
    distinct,
    sampled_table,
)

_BLOCK = 512
_INTEL, _DEC, _MIPS = 84, 85, 86
# A model's outputs are stored as points, and listed under these names.
_COMPUTED = ("ANGLE", "FORCE", "MOMENT", "POWER", "SCALAR")
_LEAST_BYTES_A_SECOND = 200_000  # any slower, and ezc3d is lost in a damaged file


def claims(source: Source) -> bool:
    head = source.head
    return len(head) >= _BLOCK and head[1] == 0x50 and head[0] > 0 and 0 in head[2:_BLOCK]


def read(source: Source, request: Request) -> Table:
    data = source.read()
    _check_length(data)
    about, points, analog = _open(data)
    parts = {"points": f"{points.shape[1]} points"} if points.size else {}
    parts |= {"analog": f"{len(analog)} channels"} if analog.size else {}
    if not parts:
        raise ValueError("it has no points and no analog channels.")
    if choose_part(parts, request.part or next(iter(parts)), "parts") == "analog":
        table = _analog(about["analogs"], analog)
    else:
        table = _points(about["points"], points)
        table.notes += ['Its analog channels are read with part="analog".'] * ("analog" in parts)
    table.zero_is_lost = True
    return table


def _open(data: bytes) -> tuple[dict[str, Any], np.ndarray, np.ndarray]:
    """In a process of its own, since a damaged file can crash ezc3d, and a notebook with it."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "copy.c3d").write_bytes(data)
        command = [sys.executable, "-P", c3d_process.__file__, "."]
        with damage_named("a C3D file"):
            limit = 60 + len(data) / _LEAST_BYTES_A_SECOND
            done = subprocess.run(command, cwd=folder, capture_output=True, timeout=limit)
            cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            if cause.startswith(("ModuleNotFoundError", "ImportError")):
                raise ImportError(f"C3D files need ezc3d: {cause}")
            if done.returncode:
                raise ValueError(cause or "ezc3d crashed on it")
        with np.load(Path(folder, "values.npz")) as values:
            about = json.loads(Path(folder, "about.json").read_text())
            return about, values["points"], values["analogs"]


def _points(group: dict[str, Any], values: np.ndarray) -> Table:
    labels = _names(group, values.shape[1])
    axes = {label: [f"{label}_{axis}" for axis in "XYZ"] for label in labels}
    channels = {n: values[a, p] for p, own in enumerate(axes.values()) for a, n in enumerate(own)}
    table = sampled_table(channels, group["frame_rate"], group["first_frame"])
    computed = {
        label: "".join(_listed(group, f"{kind}_UNITS")[:1])
        for kind in _COMPUTED
        for label in _listed(group, f"{kind}S")
    }
    for label, columns in axes.items():
        if label in computed:
            table.units |= dict.fromkeys(columns, computed[label])
        else:
            table.add_marker(label, columns, "".join(_listed(group, "UNITS")[:1]))
    return table


def _analog(group: dict[str, Any], values: np.ndarray) -> Table:
    labels = _names(group, len(values))
    channels = dict(zip(labels, values, strict=True))
    table = sampled_table(channels, group["frame_rate"], group["first_frame"])
    table.units |= dict(zip(labels, _listed(group, "UNITS"), strict=False))
    return table


def _names(group: dict[str, Any], count: int) -> list[str]:
    return distinct((_listed(group, "LABELS") + [""] * count)[:count])


def _listed(group: dict[str, Any], key: str) -> list[str]:
    """A list of over 255 goes on in LABELS2, LABELS3, ..."""
    keys = (own for own in (key, *(f"{key}{k}" for k in range(2, 100))) if own in group)
    values = (str(value) for own in keys for value in group[own])
    return [value.encode(errors="replace").decode().strip() for value in values]


def _check_length(data: bytes) -> None:
    """ezc3d would make up the frames of a file that was cut short."""
    place = (data[0] - 1) * _BLOCK + 3
    processor = data[place] if place < len(data) else None
    if processor not in (_INTEL, _DEC, _MIPS):
        raise ValueError("it is damaged, or is not a C3D file (it has no parameters).")
    order = ">" if processor == _MIPS else "<"
    points, analog, first, last, _, *scale, start = struct.unpack_from(f"{order}8H", data, 2)
    is_float = scale[processor == _INTEL] >> 15  # the scale's sign
    values = (4 * points + analog) * max(last - first + 1, 0)
    if len(data) < (start - 1) * _BLOCK + values * (4 if is_float else 2):
        raise ValueError(f"it is cut short: it lacks some of its {last - first + 1:,} frames.")
    check_size(len(data) * (2 if is_float else 4))
