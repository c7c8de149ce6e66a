"""OptiTrack Motive's CSV export. Rows of type, name, ID and quantity stand over each axis."""

from statecut.datasets.sequence_files.layout import filled_rightwards
from statecut.datasets.sequence_files.numbers import to_number
from statecut.datasets.sequence_files.table import Table
from statecut.datasets.sequence_files.text import Text

_LENGTHS = {"Meters": "m", "Centimeters": "cm", "Millimeters": "mm"}


def read(text: Text) -> Table | None:
    top = text.holding("formatversion")
    last = None if top is None else text.holding("frame", top + 4)
    if top is None or last is None:
        return None
    about = dict(zip(text.rows[top][::2], text.rows[top][1::2], strict=False))
    width = max(len(text.rows[last]), len(text.rows[last - 1]))
    # Early versions give these rows no captions.
    first = text.holding("type", top + 1) or top + 1
    types, assets, quantities, axes = (
        (text.rows[k] + [""] * width)[:width] for k in (first, first + 1, last - 1, last)
    )
    types, assets = filled_rightwards([kind.title() for kind in types]), filled_rightwards(assets)
    # A marker is listed as it was seen, and again where its rigid body or its bone puts it.
    seen = {asset for asset, kind in zip(assets, types, strict=True) if kind == "Marker"}
    names = []
    for kind, asset, quantity, axis in zip(types, assets, quantities, axes, strict=True):
        asset = f"{asset} ({kind})" if asset in seen and kind != "Marker" else asset
        names.append("_".join(filter(None, (asset, quantity, axis))) if quantity else axis)
    table = text.table(last + 1, names, [0], short_rows=True)

    unit = _LENGTHS.get(about.get("Length Units", ""), "")
    places: dict[tuple[str, str], dict[str, str]] = {}
    for name, kind, asset, quantity, axis in zip(
        table.cells, types, assets, quantities, axes, strict=True
    ):
        if quantity:
            is_signal = quantity in ("Position", "Rotation")
            table.roles[name] = "signal" if is_signal else "quality figure"
        if quantity == "Position":
            places.setdefault((kind, asset), {})[axis] = name
            table.units[name] = unit
    for (kind, asset), columns in places.items():
        is_local = kind == "Bone" and about.get("Coordinate Space") == "Local"
        is_copy = asset in seen and kind != "Marker"
        is_whole = columns.keys() == set("XYZ")
        if is_whole and not (is_local or is_copy or asset.startswith("Unlabeled")):
            marker = f"{asset}:centre" if kind == "Rigid Body" else asset
            table.add_marker(marker, [columns[axis] for axis in "XYZ"])
    table.frame_rate = to_number(about.get("Export Frame Rate", ""))
    return table
