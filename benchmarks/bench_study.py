"""A study of one-hour tracker files through segment_recording, beside merely reading them.

python benchmarks/bench_study.py [FILES ...]
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from harness import Row

from statecut.datasets.simulated_animals import write_study

FRAMES = 100_000
SIMULATED_EACH = 5  # further files are copies of these, which cost the same to read and label
# Reading gets the threads that the study has.
READ = """
from concurrent.futures import ThreadPoolExecutor
import glob, statecut
from statecut.core.threads import thread_count
with ThreadPoolExecutor(thread_count()) as pool:
    list(pool.map(lambda file: len(statecut.read_sequence(file)), glob.glob("mice/*/*")))
"""
RUN = "from statecut.reports.cli import main; raise SystemExit(main())"


def write_files(folder: Path, n_files: int) -> None:
    table = write_study(
        folder, n_each=min(SIMULATED_EACH, n_files // 2), n_frames=FRAMES, random_state=1
    )
    for number in range(len(table), n_files):
        source = folder / table.file[number % len(table)]
        shutil.copyfile(source, source.with_stem(f"copy_{number}"))


def watched(folder: str, *arguments: str) -> tuple[float, float]:
    """Seconds, and the peak of the memory of a process and its children together, in GB."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [sys.executable, "-c", *arguments], cwd=folder, stdout=subprocess.DEVNULL
    )
    while process.poll() is None:
        try:
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(one.memory_info().rss for one in family))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.1)
    if process.returncode:
        raise RuntimeError(f"{arguments} failed.")
    return time.perf_counter() - start, peak / 1e9


def measure(sizes: tuple[int, ...] = (20, 200)) -> Iterator[Row]:
    for n_files in sizes:
        with TemporaryDirectory() as folder:
            write_files(Path(folder, "mice"), n_files)
            reading, _ = watched(folder, READ)
            seconds, memory = watched(folder, RUN, "run", "segment_recording", "-p", "data", "mice")
            page = os.path.getsize(next(Path(folder).glob("reports/segment*.html"))) / 1e6
        size, note = f"{n_files} files of {FRAMES:,} × 16", f"{memory:.2f} GB; a {page:.1f} MB page"
        yield Row(
            "a study, to its groups' report",
            size,
            seconds,
            "reading it, on as many threads",
            reading,
            note,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=int, nargs="*", default=[20, 200])
    print(*measure(tuple(parser.parse_args().files)), sep="\n")
