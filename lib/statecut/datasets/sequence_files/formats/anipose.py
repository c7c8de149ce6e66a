"""Anipose's triangulated points, which come with each one's errors and the coordinate frame."""

import re

from statecut.datasets.sequence_files.table import Table


def describe(table: Table) -> None:
    points = [name.removesuffix("_ncams") for name in table.cells if name.endswith("_ncams")]
    for point in points:
        axes = [f"{point}_{axis}" for axis in "xyz"]
        if set(axes).issubset(table.cells):
            table.add_point("", point, axes)
            table.roles[f"{point}_error"] = table.roles[f"{point}_ncams"] = "quality figure"
            table.roles[f"{point}_score"] = "confidence"
    for name in table.cells if points else ():
        if re.fullmatch(r"M_[0-2][0-2]|center_[0-2]", name):
            table.roles[name] = "description"
