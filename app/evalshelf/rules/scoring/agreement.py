"""How far a judge agrees with people, and how sure that is."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, Self, TypeVar

from evalshelf.contracts.judges import Gain
from evalshelf.rules.common import statistics
from evalshelf.rules.common.wording import p_value, plural

T = TypeVar("T")
ENOUGH_OF_EACH = 10
_DRAWS = 4000
# What each cell is given beforehand. tests/bench/agreement.py shows how often the interval then holds.
_PRIOR = 0.4


class Table(NamedTuple):
    both_pass: int
    both_fail: int
    only_human_pass: int
    only_judge_pass: int

    @classmethod
    def of(cls, verdicts: Iterable[tuple[bool | None, bool | None]]) -> Self:
        """Each pair is a person's verdict and the judge's."""
        seen = Counter(verdicts)
        return cls(seen[True, True], seen[False, False], seen[True, False], seen[False, True])

    @property
    def agreement(self) -> float:
        return (self.both_pass + self.both_fail) / sum(self)

    @property
    def kappa(self) -> float | None:
        return statistics.kappa(*self)

    def kappa_interval(self, cases: int, draws: int = _DRAWS) -> tuple[float, float] | None:
        """The middle 95% of kappa under a Dirichlet posterior, which stays wide when a cell is empty.

        Trials of one case are alike, so the table weighs as much as its `cases`.
        """
        if (kappa := self.kappa) is None:
            return None
        draw, shapes = random.Random(0).gammavariate, [count * cases / sum(self) + _PRIOR for count in self]
        drawn = sorted(statistics.kappa(*(draw(shape, 1) for shape in shapes)) or 0 for _ in range(draws))
        return min(kappa, drawn[draws // 40]), max(kappa, drawn[-1 - draws // 40])

    def warnings(self) -> Iterator[str]:
        passed, failed = self.both_pass + self.only_human_pass, self.both_fail + self.only_judge_pass
        if not self.both_fail + self.only_human_pass:
            missed = f", even the {failed:,} that people failed" if failed else ""
            yield f"The judge passes everything{missed}. Such a judge can never show that an agent got worse."
        elif not self.both_pass + self.only_judge_pass:
            wronged = f", even the {passed:,} that people passed" if passed else ""
            yield f"The judge fails everything{wronged}."
        if min(passed, failed) < ENOUGH_OF_EACH:
            yield (
                f"People passed {passed:,} and failed {failed:,}. With under {ENOUGH_OF_EACH} of either, the"
                " test says little about how the judge tells them apart."
            )


def gain(version: int, before: Mapping[T, bool], now: Mapping[T, bool]) -> Gain | None:
    """Each says, for an example, whether that version agrees with people. `version` is that of `before`."""
    if not (moves := [now[example] - before[example] for example in before.keys() & now.keys()]):
        return None
    fixed, broken, p = moves.count(1), moves.count(-1), statistics.sign_flip_p(moves)
    if p < statistics.SIGNIFICANCE:
        standing = f"{'Better' if fixed > broken else 'Worse'} than version {version}"
    else:
        standing = f"{'No clear change from' if fixed or broken else 'The same as'} version {version}"
    summary = (
        f"{standing}: of {plural(len(moves), 'example')} that both judged, it newly agrees on {fixed:,} and"
        f" newly disagrees on {broken:,} ({p_value(p)})."
    )
    return Gain(
        judge_version=version, count=len(moves), fixed=fixed, broken=broken, p_value=p, summary=summary
    )
