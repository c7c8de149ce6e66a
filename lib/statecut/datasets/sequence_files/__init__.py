"""Reading a recording from the file of a tracker, a motion capture system or a sensor.

A format's reader (`formats/`) gives a `Table`, and `to_recording` puts its signal on its clock.
"""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from statecut.datasets.sequence_files.formats.choice import read_table
from statecut.datasets.sequence_files.gaps import parts
from statecut.datasets.sequence_files.recording import Recording, to_recording
from statecut.datasets.sequence_files.source import open_source
from statecut.datasets.sequence_files.table import Request

__all__ = ["parts", "read_recording", "read_sequence"]


def read_sequence(
    path: str | PathLike[str],
    columns: str | Sequence[str | int] | None = None,
    label: str | int | None = None,
    **options: Any,
) -> pd.DataFrame | tuple[pd.DataFrame, pd.Series]:
    """A file's multivariate time series, as a DataFrame of (frames, channels).

    Its index is the file's clock, and what was lost or skipped is NaN. Clocks, counters,
    confidences and labels are no channels. `attrs` holds what the file knows of `frame_rate`,
    `bodies`, `units` and `breaks`. With `label`, a column's name, the result is (signal, labels).

    See Also
    --------
    read_recording : has the options, and tells what was left out.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("walk.csv").write_text("time,knee (deg)\\n0,12\\n0.02,14\\n0.06,19\\n0.08,20\\n")
    >>> signal = read_sequence("walk.csv")
    >>> signal["knee (deg)"].tolist()
    [12.0, 14.0, nan, 19.0, 20.0]
    >>> signal.attrs
    {'frame_rate': 50.0, 'units': {'knee (deg)': 'deg'}}
    """
    recording = read_recording(path, columns, label, **options)
    return recording.signal if recording.labels is None else (recording.signal, recording.labels)


def read_recording(
    path: str | PathLike[str],
    columns: str | Sequence[str | int] | None = None,
    label: str | int | None = None,
    *,
    min_confidence: float = 0.6,
    part: str | None = None,
    transposed: bool = False,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Recording:
    """A file's `signal` and `labels`, with the columns `left_out` and `notes` on the reading.

    The file's content decides its format. docs/data.md has the formats and the rules.

    Parameters
    ----------
    columns : names, or patterns such as "nose_*". A column named in full is always taken.
    label : the column of known labels.
    min_confidence : a point or frame with less becomes missing. 0.6 is DeepLabCut's own cut-off.
    part : the sheet, variable, section or video, where a file has several.
    transposed : whether an array's frames run along its columns.
    decimal : "." or ",", where the file leaves it open.
    encoding : of a text file that is neither Unicode nor Western European.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("nose.csv").write_text("frame,x,y,confidence\\n0,1.5,2,0.9\\n1,7,9,0.1\\n")
    >>> read_recording("nose.csv").left_out
    {'frame': 'frame number', 'confidence': 'confidence'}
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f'decimal must be "." or ",", not {decimal!r}.')
    if not 0 <= min_confidence <= 1:
        raise ValueError(f"min_confidence must be from 0 to 1, not {min_confidence!r}.")
    wanted = [columns] if isinstance(columns, str | int) else columns
    names = None if wanted is None else [str(name) for name in wanted]
    label, part = (None if option is None else str(option) for option in (label, part))
    request = Request(names, label, part, transposed, decimal, encoding)
    try:
        table = read_table(open_source(Path(path).expanduser()), request)
        return to_recording(table, request, min_confidence)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
