"""SLEAP's project files (.slp), and its analysis files in HDF5 or CSV."""

import json
import warnings
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd

from statecut.datasets.sequence_files.formats import hdf5
from statecut.datasets.sequence_files.source import check_size
from statecut.datasets.sequence_files.table import Request, Table, choose_part, distinct, table_of

_AXES = ("track", "node", "xy", "frame")
_OF_AN_INSTANCE = ("instance.score", "instance_score", "track_score")
_PREDICTED = 1  # an instance's type; the others were placed by the user


def read(file: Any, request: Request) -> Table | None:
    if "tracks" in file and "node_names" in file:
        return _read_analysis(file)
    if all(name in file for name in ("frames", "instances", "metadata", "pred_points")):
        return _read_project(file, request)
    return None


def describe(table: Table) -> None:
    """The CSV has a row for each instance, and so does the table of a project file."""
    cells = table.cells
    if not {"track", "frame_idx"}.issubset(cells):
        return
    table.roles |= dict.fromkeys(_OF_AN_INSTANCE, "quality figure")
    nodes = [name[:-2] for name in cells if name.endswith(".x") and f"{name[:-2]}.y" in cells]
    if not nodes:
        return
    for node in nodes:
        table.add_point("", node, [f"{node}.x", f"{node}.y"])
        table.roles[f"{node}.score"] = "confidence"
    table.roles["track"], table.roles["score"] = "label", "quality figure"
    # What the user placed has no score, and takes the place of what was predicted.
    is_placed = cells.filter(["instance.score", "score"]).isna().all(axis=1)
    keys = [cells["frame_idx"], cells["track"]]
    overruled = is_placed.groupby(keys, dropna=False).transform("any") & ~is_placed
    cells = table.cells = cells[~overruled]
    tracks, repeats = cells["track"].nunique(), cells["frame_idx"].dropna().duplicated().any()
    if repeats and not tracks:
        raise ValueError(
            "it has several animals in a frame, and no tracks to tell them apart. "
            "Run SLEAP's tracking first."
        )
    if repeats or tracks > 1:
        table.individual = "track"
    else:
        table.cells = cells.sort_values("frame_idx", kind="stable")


def _read_analysis(file: Any) -> Table:
    tracks = file["tracks"]
    if "dims" in tracks.attrs:
        axes = json.loads(tracks.attrs["dims"])
    else:  # MATLAB's order, unless the writer was asked not to transpose
        axes = ["frame", "node", "xy", "track"][:: -1 if file.attrs.get("transpose", True) else 1]
    places = tracks[()].transpose([axes.index(axis) for axis in _AXES])
    scores = None
    if "point_scores" in file:
        axes.remove("xy")
        scores = file["point_scores"][()].transpose([axes.index(a) for a in _AXES if a != "xy"])
    nodes = distinct(hdf5.values(file["node_names"]).tolist())
    names = hdf5.values(file["track_names"]).tolist() if "track_names" in file else []
    names = distinct(
        names if len(names) == len(places) else map("track_{}".format, range(len(places)))
    )

    columns: dict[str, np.ndarray] = {}
    points = []
    for t, track in enumerate(names):
        for n, node in enumerate(nodes):
            stem = f"{track}_{node}" if len(names) > 1 else node
            own = {f"{stem}.{axis}": row for axis, row in zip("xyz", places[t, n], strict=False)}
            columns |= own | ({} if scores is None else {f"{stem}.score": scores[t, n]})
            points.append((track if len(names) > 1 else "", node, list(own)))
    table = table_of(columns)
    table.roles = dict.fromkeys(columns, "confidence")
    for point in points:
        table.add_point(*point)
    return table


def _read_project(file: Any, request: Request) -> Table:
    frames, instances = (pd.DataFrame(file[name][()]) for name in ("frames", "instances"))
    rows = instances.merge(frames, on="frame_id", validate="many_to_one")
    if rows.empty:
        raise ValueError("it is a SLEAP project with no instances. Run inference first.")
    videos = [json.loads(video) for video in file["videos_json"][()]]
    about = {str(k): _video_name(videos[k]) for k in sorted(set(rows["video"]))}
    rows = rows[rows["video"] == int(choose_part(about, request.part, "videos"))]
    if rows["skeleton"].nunique() > 1:
        raise ValueError("its animals have different skeletons. Export an analysis file.")
    rows = rows[~rows["instance_id"].isin(rows["from_predicted"])]

    metadata = json.loads(file["metadata"].attrs["json"])
    skeleton = metadata["skeletons"][rows["skeleton"].iloc[0]]
    members = skeleton.get("nx_graph", skeleton)["nodes"]
    nodes = distinct(metadata["nodes"][node["id"]]["name"] for node in members)
    check_size(24 * len(rows) * len(nodes))
    values = np.full((len(rows), len(nodes), 3), np.nan)
    is_predicted = rows["instance_type"].to_numpy() == _PREDICTED
    starts = rows["point_id_start"].to_numpy(np.int64)
    for name, own in (("points", ~is_predicted), ("pred_points", is_predicted)):
        points = file[name][()][starts[own, None] + np.arange(len(nodes))]
        for k, field in enumerate(("x", "y", "score")):
            if field in points.dtype.names:
                values[own, :, k] = np.where(points["visible"], points[field], np.nan)
    if file["metadata"].attrs.get("format_id", 1.1) < 1.1:  # then 0, 0 was a pixel's corner
        values[..., :2] -= 0.5

    tracks = distinct(str(json.loads(track)[1]) for track in file["tracks_json"][()])
    columns = {
        "track": np.array([*tracks, None], dtype=object)[rows["track"].to_numpy()],
        "frame_idx": rows["frame_idx"].to_numpy(np.int64),
        "instance.score": np.where(is_predicted, rows["score"].fillna(0), np.nan),
    }
    for n, node in enumerate(nodes):
        columns |= {f"{node}.{f}": values[:, n, k] for k, f in enumerate(("x", "y", "score"))}
    if not is_predicted.any() and (np.diff(np.unique(columns["frame_idx"])) > 1).mean() > 0.5:
        warnings.warn("This SLEAP project has only frames labelled for training.", stacklevel=7)
    return table_of(columns)


def _video_name(video: dict[str, Any]) -> str:
    return PureWindowsPath(str(video.get("backend", video).get("filename", ""))).name
