"""Prints the figures of docs/causes.md: how often a planted cause is found, and how often noise shows one."""

import random

from tests.support import planted
from tests.support.data import PUBLIC

RUNS = 100


def main():
    print("Cases | Trials | Planted in | Found | The hardest kind")
    for cases, trials, size in [(50, 1, 4), (50, 1, 6), (50, 1, 10), (50, 3, 6), (200, 1, 10), (200, 3, 10)]:
        found = {
            kind: sum(planted.is_found(seed, kind, cases, trials, size) for seed in range(RUNS)) / RUNS
            for kind in planted.SUBJECTS
        }
        hardest = min(found, key=found.get)
        print(
            cases,
            trials,
            size,
            f"{sum(found.values()) / len(found):.1%}",
            f"{hardest} {found[hardest]:.0%}",
            sep=" | ",
        )
    print("\nOne agent twice | Shows a cause")
    for cases, old, new in [(50, 1, 1), (50, 3, 3), (50, 1, 10), (50, 10, 1), (200, 1, 1), (200, 3, 3)]:
        share = sum(planted.shows_any(seed, cases, old, new) for seed in range(5 * RUNS)) / (5 * RUNS)
        print(f"Simulated, {cases} cases, {old} and {new} trials | {share:.1%}")
    if PUBLIC.is_dir():
        data, splits, chance = planted.tau_bench(), planted.splits(), random.Random(0)
        shown = sum(planted.tau_shows_any(data, *split) for split in splits)
        print(f"tau-bench, as recorded | {shown} of {len(splits)}")
        for split in [((0,), (1,)), ((0, 1), (2, 3)), ((0,), (1, 2, 3)), ((0, 1, 2), (3,))]:
            share = sum(planted.tau_shows_any(data, *split, chance) for _ in range(10 * RUNS)) / (10 * RUNS)
            print(f"tau-bench, shuffled, {len(split[0])} and {len(split[1])} trials | {share:.1%}")


if __name__ == "__main__":
    main()
