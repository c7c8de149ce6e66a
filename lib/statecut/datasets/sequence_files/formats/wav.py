"""WAV through SciPy. Samples stay as the file has them, with no scaling to a full range."""

import struct
import warnings

from statecut.datasets.sequence_files.source import Source, check_size, damage_named
from statecut.datasets.sequence_files.table import Request, Table, sampled_table


def claims(source: Source) -> bool:
    return source.head[:4] in (b"RIFF", b"RIFX", b"RF64") and source.head[8:12] == b"WAVE"


def read(source: Source, request: Request) -> Table:
    from scipy.io import wavfile

    with (
        damage_named("a WAV file of plain samples"),
        source.open() as file,
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Chunk .* not understood")  # a recorder's own notes
        rate, samples = wavfile.read(file)
    check_size(8 * samples.size)
    if samples.dtype.kind == "i" and (place := source.head.find(b"fmt ")) > 0:
        order = ">" if source.head.startswith(b"RIFX") else "<"
        channels, _, _, block = struct.unpack_from(f"{order}HIIH", source.head, place + 10)
        samples = samples >> 8 * (samples.itemsize - block // channels)  # SciPy pads 24 bits to 32
    columns = (samples[:, None] if samples.ndim == 1 else samples).astype(float).T
    return sampled_table({str(k): own for k, own in enumerate(columns)}, rate, named=False)
