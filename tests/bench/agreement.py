"""How often the interval of kappa holds the true value: `python -m tests.bench.agreement`."""

import random
from itertools import product

from evalshelf.rules.common.statistics import kappa
from evalshelf.rules.scoring.agreement import Table

CELLS = (True, True), (False, False), (True, False), (False, True)


def coverage(cases, passing, catches, spares, tests, trials=1, draws=400):
    """People pass a share of cases. The judge catches a share of their failures, and spares one of passes."""
    failing, chance = 1 - passing, random.Random(1)
    shares = passing * spares, failing * catches, passing * (1 - spares), failing * (1 - catches)
    tables = (Table.of(chance.choices(CELLS, shares, k=cases) * trials) for _ in range(tests))
    intervals = list(filter(None, (table.kappa_interval(cases, draws) for table in tables)))
    return sum(low <= kappa(*shares) <= high for low, high in intervals) / len(intervals)


if __name__ == "__main__":
    judges = (0.95, 0.95), (0.8, 0.9), (0.3, 0.95), (0.5, 0.5)
    for cases, passing in product((20, 50, 200), (0.5, 0.8, 0.95)):
        held = [coverage(cases, passing, *judge, tests=1000, draws=2000) for judge in judges]
        print(f"{cases:3} examples, {passing:.0%} pass:", *(f"{share:.1%}" for share in held))
