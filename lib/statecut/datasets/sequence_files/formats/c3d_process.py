"""The program that opens a C3D file for `c3d`: python c3d_process.py FOLDER.

It turns FOLDER/copy.c3d into about.json and values.npz, and imports nothing of statecut.
"""

import json
import sys
from pathlib import Path

import numpy as np


def convert(folder: Path) -> None:
    import ezc3d

    file = ezc3d.c3d(str(folder / "copy.c3d"))
    about = {}
    for part, group in (("points", "POINT"), ("analogs", "ANALOG")):
        parameters = file["parameters"][group].items()
        texts = {k: own["value"] for k, own in parameters if isinstance(own.get("value"), list)}
        about[part] = texts | {
            key: file["header"][part][key] for key in ("frame_rate", "first_frame")
        }
    (folder / "about.json").write_text(json.dumps(about, default=str))
    data = file["data"]
    np.savez(folder / "values.npz", points=data["points"][:3], analogs=data["analogs"][0])


if __name__ == "__main__":
    convert(Path(sys.argv[1]))
