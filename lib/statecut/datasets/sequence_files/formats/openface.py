"""OpenFace's table, in which the landmarks lie among gaze vectors, angles and action units."""

from statecut.datasets.sequence_files.table import Table

_LANDMARKS = 68


def describe(table: Table) -> None:
    names = set(table.cells)
    if not names.issuperset(("frame", "timestamp", "confidence", "success")):
        return
    table.units["timestamp"] = "s"
    for axes, unit in (("XYZ", "mm"), ("xy", "px")):  # the face is those in pixels, if it has both
        for point in range(_LANDMARKS):
            columns = [f"{axis}_{point}" for axis in axes]
            if names.issuperset(columns):
                table.add_point("face", str(point), columns, unit)
    for axis in "xyz":
        table.units |= {f"pose_T{axis}": "mm", f"pose_R{axis}": "rad", f"gaze_angle_{axis}": "rad"}
