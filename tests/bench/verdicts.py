"""The simulations behind the tables in docs/verdict.md: `python -m tests.bench.verdicts [TABLE...]`."""

import random
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from statistics import fmean

from evalshelf.rules.compare.verdict import decide
from tests.support import simulated

# The agent, cases, trials in the baseline and in the candidate, and evaluators.
UNCHANGED = [
    ("95%", 30, 1, 10, 1),
    ("95%", 30, 10, 1, 1),
    ("coin", 20, 10, 10, 1),
    ("mixed", 50, 3, 3, 5),
    ("mixed", 100, 0, 0, 2),
    ("mixed", 500, 1, 1, 3),
    ("mixed", 500, 10, 10, 1),
    ("mostly 1, at times 0.3", 20, 1, 10, 1),
    ("mostly 1, at times 0.3", 100, 10, 2, 5),
    ("skewed", 20, 10, 1, 3),
    ("skewed", 50, 1, 5, 1),
    ("skewed", 500, 1, 1, 1),
]


def until_clear(setting, repeats=2000):
    chance = random.Random(1)
    outcomes, calls = zip(
        *(simulated.release(chance, setting[0], 50, setting[1]) for _ in range(repeats)), strict=True
    )
    shares = ", ".join(
        f"{outcome} {count / repeats:.1%}" for outcome, count in Counter(outcomes).most_common()
    )
    return f"{shares}; {fmean(calls):.0f} calls"


def false_alarms(setting, repeats=1000):
    chance, worse, failed = random.Random(1), 0, 0
    for _ in range(repeats):
        decision = simulated.unchanged(chance, *setting)
        worse += decision.verdict == "worse"
        failed += any(evaluator.fails_gate for evaluator in decision.evaluators)
    return f"worse {worse / repeats:.1%}, fails the gate {failed / repeats:.1%}"


def power(setting, repeats=400):
    (cases, trials), chance = setting, random.Random(1)

    def is_worse(drop):
        rates = [chance.betavariate(1.2, 0.4) for _ in range(cases)]
        runs = (
            {
                str(n): [simulated.passing(chance, rate * factor)() for _ in range(trials)]
                for n, rate in enumerate(rates)
            }
            for factor in (1, 1 - drop / 0.75)
        )
        return decide(*map(simulated.side, runs), {}).verdict == "worse"

    return " | ".join(f"{fmean(is_worse(drop) for _ in range(repeats)):.0%}" for drop in (0.05, 0.1, 0.2))


TABLES = {
    until_clear: [(None, 10), ("10 points worse", 10), ("one case broken", 10), (None, 5), (None, 1)],
    false_alarms: UNCHANGED,
    power: [(20, 1), (50, 1), (50, 3), (100, 1), (100, 3), (300, 1), (300, 3)],
}

if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        for table, settings in TABLES.items():
            if table.__name__ in sys.argv[1:] or not sys.argv[1:]:
                for setting, result in zip(settings, pool.map(table, settings), strict=True):
                    print(table.__name__, setting, result, flush=True)
