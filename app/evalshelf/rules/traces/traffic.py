"""What one production trace adds to its agent's day, and the sum of such."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple, Self

import msgspec

from evalshelf.rules.costs.usage import UNREPORTED, Usage, Use, summed

# Latencies are counted in steps, each so many times the last.
_STEP = 1.02
_SPENT = msgspec.json.Decoder(tuple[dict[int, int], tuple[Use, ...]])


class Slot(NamedTuple):
    agent: str
    day: int
    # Empty if unknown.
    version: str
    model: str


# Stored as an array, so a new field goes last and has a default.
class Visit(msgspec.Struct, array_like=True, frozen=True, gc=False):
    slot: Slot
    crashed: bool
    step: int
    usage: tuple[Use, ...]

    @classmethod
    def of(cls, slot: Slot, crashed: bool, nanoseconds: int, usage: Usage) -> Self:
        return cls(slot, crashed, math.ceil(math.log(max(1, nanoseconds), _STEP)), tuple(usage))

    def packed(self) -> str:
        return msgspec.json.encode(self).decode()


visit_in = msgspec.json.Decoder(Visit).decode


@dataclass
class Traffic:
    traces: int = 0
    crashes: int = 0
    steps: Counter[int] = field(default_factory=Counter)
    usage: Usage = ()

    @classmethod
    def stored(cls, traces: int, crashes: int, spent: str) -> Self:
        steps, usage = _SPENT.decode(spent)
        return cls(traces, crashes, Counter(steps), usage)

    @classmethod
    def together(cls, parts: Iterable["Traffic"]) -> Self:
        whole, uses = cls(), list[Use]()
        for part in parts:
            whole.traces, whole.crashes = whole.traces + part.traces, whole.crashes + part.crashes
            whole.steps.update(part.steps)
            uses += part.usage
        whole.usage = summed(uses)
        return whole

    def spent(self) -> str:
        return msgspec.json.encode((dict(+self.steps), self.usage)).decode()

    def change(self, added: list[Visit], removed: list[Visit]) -> None:
        for sign, visits in ((1, added), (-1, removed)):
            self.traces += sign * len(visits)
            for visit in visits:
                self.crashes += sign * visit.crashed
                self.steps[visit.step] += sign
        self.usage = summed([*self.usage, *_uses(added)], _uses(removed))

    def latency_ms(self, share: float) -> float | None:
        """By nearest rank, at the slow end of its step."""
        ordered = sorted(self.steps)
        for step, so_far in zip(ordered, accumulate(map(self.steps.__getitem__, ordered)), strict=True):
            if so_far >= share * self.traces > 0:
                return _STEP**step / 1e6
        return None


def _uses(visits: list[Visit]) -> list[Use]:
    """A trace without usage is counted too, so that a cost which lacks it is known to be partial."""
    return [use for visit in visits for use in visit.usage or [UNREPORTED]]
