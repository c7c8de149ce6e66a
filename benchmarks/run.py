"""Times every feature, and prints the table of docs/performance.md. Leave the machine idle."""

import argparse
import importlib
import re
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from harness import Row

DOCS = Path(__file__).parent.parent / "docs"
PARTS = {
    "hybrid": "Hybrid system",
    "behaviours": "Behaviours",
    "study": "A study",
    "chains": "Chains",
    "systems": "Linear systems",
    "recognition": "Recognition",
    "lattice": "Lattice models",
    "tools": "Files and the command",
    "explorers": "Explorers",
}


def measure(part: str) -> list[Row]:
    return list(importlib.import_module(f"bench_{part}").measure())


def duration(seconds: float) -> str:
    unit, factor = (
        ("s", 1) if seconds >= 0.9995 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    )
    return f"{seconds * factor:.3g} {unit}"


def line(row: Row) -> str:
    ratio = f"{row.peer_seconds / row.seconds:.3g}×" if row.peer_seconds else ""
    return (
        f"| {row.work} | {row.size} | {duration(row.seconds)} | {row.peer} | {ratio} | {row.note} |"
    )


def updated(page: str, title: str, rows: list[Row]) -> str:
    """A row that the page's leading table has is renewed there. The rest go under their title."""
    lead, heading, rest = page.partition("## Every timing")
    section = f"| **{title}** | | | | | |\n"
    old = re.escape(section) + r"(\| (?!\*\*).*\n)*"
    for row in rows:
        work, size, peer = map(re.escape, (row.work, row.size, row.peer))
        lead, found = re.subn(rf"\| {work} \| {size} \|[^|]*\| {peer} \|.*", line(row), lead)
        section += "" if found else f"{line(row)}\n"
    return lead + heading + re.sub(old, section, rest)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*PARTS, "scaling"], help=f"of {list(PARTS)}")
    parser.add_argument("--write", action="store_true", help="also put the results in docs/")
    asked = parser.parse_args()
    for part in asked.parts:
        if part == "scaling":
            if asked.write:
                importlib.import_module("scaling").draw(DOCS / "scaling.png")
            continue
        # A process for each part, so that no peer's threads or memory outlive it.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            rows = process.submit(measure, part).result()
        print("\n".join(map(line, rows)), flush=True)
        if asked.write:
            page = DOCS / "performance.md"
            page.write_text(updated(page.read_text("utf-8"), PARTS[part], rows), "utf-8")


if __name__ == "__main__":
    main()
