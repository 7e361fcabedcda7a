"""The simulations behind the tables of alerts."""

import math

from tests.support.watching import delays, false_alerts

REPEATS = 2_000
UNEVEN = {
    "85%, swinging by 3 points over each 1,000": (lambda n: 0.85 + 0.03 * math.sin(n / 1000 * math.tau), 1),
    "85%, swinging by 5 points over each 1,000": (lambda n: 0.85 + 0.05 * math.sin(n / 1000 * math.tau), 1),
    "85%, in sessions of 2 turns that tend to fail together": (0.85, 2),
    "85%, in such sessions of 5 turns": (0.85, 5),
}

print(
    "| Pass rate | A false alert in 5,000 | Falls to | Caught, median | 9 times in 10 |\n"
    + "| --- " * 5
    + "|"
)
for before, after in ((0.85, 0.7), (0.85, 0.75), (0.6, 0.45), (0.98, 0.9), (0.999, 0.95)):
    found = delays(before, after, REPEATS)
    figures = f"{false_alerts(before, REPEATS):.1%} | {after:.0%} | {found[len(found) // 2]}"
    print(f"| {before:.1%} | {figures} | {found[len(found) * 9 // 10]} |")
print("\n| Pass rate | A false alert in 5,000 |\n| --- | --- |")
for title, (passing, burst) in UNEVEN.items():
    print(f"| {title} | {false_alerts(passing, REPEATS, burst=burst):.1%} |")
