"""Page's (1954) CUSUM, with the usual failure rate learnt from the stream. docs/watching.md explains it."""

import math
from typing import Literal

import msgspec

WARM_UP = 200
_REMEMBERED, _LONGEST_DOUBT, _THRESHOLD = 1_000, 300, 10.0
_STRAY = 10
# The start is the earliest of so many verdicts, since one sender's clock may be ahead.
_FIRST = 10
_FAILED, _PASSED = "x", "."


class Watch(msgspec.Struct):
    """One stream of verdicts. It is stored as JSON, so a new field needs a default."""

    # The verdicts that teach the usual rate, and those that wait until no evidence is left.
    usual: str = ""
    doubtful: str = ""
    evidence: float = 0
    is_alarmed: bool = False
    # Since the evidence last left 0: the times of the first and last verdict, and how many there were.
    began_at: int = 0
    last_at: int = 0
    count: int = 0
    failures: int = 0
    # Who gives the verdicts, and by which threshold and direction. Another's say nothing of these.
    scorer: str | None = None
    scale: str | None = None
    # Grows with each number that lacks a threshold or a direction, and shrinks with each other verdict.
    unrated: int = 0

    @property
    def is_unrated(self) -> bool:
        """One stray number does not make it so."""
        return self.unrated >= 5 * _STRAY

    def note(self, is_unrated: bool) -> None:
        self.unrated = min(WARM_UP, self.unrated + _STRAY) if is_unrated else max(0, self.unrated - 1)

    @property
    def usual_failures(self) -> int:
        return self.usual.count(_FAILED)

    def teach(self, failed: bool) -> None:
        if not self.is_alarmed:
            self._learn(_FAILED if failed else _PASSED)

    def see(self, failed: bool, at: int = 0) -> Literal["opened", "recovered"] | None:
        if len(self.usual) < WARM_UP:
            self.teach(failed)
            return None
        if not self.evidence:
            self.began_at, self.last_at, self.count, self.failures = at, at, 0, 0
        self.last_at, self.count, self.failures = (
            max(self.last_at, at),
            self.count + 1,
            self.failures + failed,
        )
        if self.count <= _FIRST:
            self.began_at = min(self.began_at, at)
        # The log of how much likelier this verdict is if the odds of failing have doubled.
        rate = (self.usual_failures + 1) / (len(self.usual) + 2)
        self.evidence = max(0, self.evidence + math.log((2 if failed else 1) / (1 + rate)))
        if self.is_alarmed:
            # Nothing is learnt meanwhile, or a lasting fall would come to look like a recovery.
            self.evidence, self.is_alarmed = min(self.evidence, _THRESHOLD), self.evidence > 0
            return None if self.is_alarmed else "recovered"
        if self.evidence > _THRESHOLD:
            self.evidence, self.is_alarmed, self.doubtful = _THRESHOLD, True, ""
            return "opened"
        held = self.doubtful + (_FAILED if failed else _PASSED)
        cleared = max(0, len(held) - _LONGEST_DOUBT) if self.evidence else len(held)
        self._learn(held[:cleared])
        self.doubtful = held[cleared:]
        return None

    def _learn(self, verdicts: str) -> None:
        self.usual = (self.usual + verdicts)[-_REMEMBERED:]
