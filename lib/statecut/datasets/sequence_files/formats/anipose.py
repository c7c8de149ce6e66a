"""Anipose's triangulated points, which come with each one's errors and the coordinate frame."""

import re

from statecut.datasets.sequence_files.table import Table


def describe(table: Table) -> None:
    points = [name.removesuffix("_ncams") for name in table.cells if name.endswith("_ncams")]
    is_anipose = any(name.lower().endswith("ncams") for name in table.cells)
    for point in points:
        axes = [f"{point}_{axis}" for axis in "xyz"]
        if set(axes).issubset(table.cells):
            table.add_point("", point, axes)
            table.roles[f"{point}_error"] = table.roles[f"{point}_ncams"] = "quality figure"
            table.roles[f"{point}_score"] = "confidence"
    for name in table.cells if is_anipose else ():
        if re.fullmatch(r"M.[0-2][0-2]|center.[0-2]", name, re.IGNORECASE):
            table.roles[name] = "description"
