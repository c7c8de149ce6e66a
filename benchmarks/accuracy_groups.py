"""How often `compare_groups` reports a difference, on simulated studies with and without one."""

import argparse
import sys
from pathlib import Path

from scipy.stats import binomtest

from statecut.dynamics.summaries.groups import animal_measures, compare_groups

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from simulated_groups import simulated_study  # noqa: E402

FIRST_SEED = 10_000  # past those of the tests
CASES = {
    "no difference, 8 and 8 animals": {},
    "no difference, 4 and 12, three files each": {"sizes": (4, 12), "files": 3},
    "no difference, 8 and 8, 30 behaviours": {"n_behaviours": 30},
    "no difference, three groups of 6": {"sizes": (6, 6, 6)},
    "no difference, 8 animals in both groups": {"paired": True},
    "one behaviour entered 3 times as often, 8 and 8": {"planted": "entries"},
    "the same, among 30 behaviours": {"planted": "entries", "n_behaviours": 30},
    "its bouts twice as long, 8 and 8": {"planted": "length"},
    "the same, 4 and 4": {"planted": "length", "sizes": (4, 4)},
    "one transition 8 times as ready, 8 and 8": {"planted": "order"},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000, help="a fifth as many if planted")
    asked = parser.parse_args().studies
    print("| simulated study | studies | report a difference | 95% interval |\n|---|---|---|---|")
    for number, (name, options) in enumerate(CASES.items()):
        count, found = asked // 5 if "planted" in options else asked, 0
        for seed in range(FIRST_SEED + number * asked, FIRST_SEED + number * asked + count):
            measures = animal_measures(*simulated_study(seed, **options))
            found += int(compare_groups(measures, 399, seed + 1).tests.p_adjusted.min() <= 0.05)
        low, high = binomtest(found, count).proportion_ci()
        print(f"| {name} | {count:,} | {found / count:.1%} | {low:.1%} to {high:.1%} |", flush=True)


if __name__ == "__main__":
    main()
