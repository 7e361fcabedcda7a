"""Who, other than people, gave a run's scores: a judge's versions, and what uploads name as `evaluator`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from evalshelf.rules.common.wording import NAMED, shorten

# In place of a judge's version, for the scores of a harness or a classification.
NO_JUDGE = 0


class Scorer(NamedTuple):
    name: str
    source: str
    judge_version: int
    evaluator: str
    # Its scores are kept for comparisons, and another version's count in the run's figures.
    superseded: bool = False

    @classmethod
    def of(
        cls, name: str, source: str, version: int, evaluator: str | None, superseded: bool = False
    ) -> Self:
        return cls(name, source, version, shorten(evaluator or "", 200), superseded)


Scorers = tuple[Scorer, ...]


def kept(scorers: Iterable[Scorer]) -> Scorers:
    """An upload may name another evaluator in every row, and a note names only a few."""
    alike = defaultdict(list)
    for scorer in sorted(set(scorers)):
        alike[scorer[:3]].append(scorer)
    return tuple(scorer for group in alike.values() for scorer in group[:NAMED])


def with_arrivals(scorers: Scorers, arrived: Iterable[Scorer]) -> Scorers | None:
    """None if new scores may have replaced the last of another scorer's, which only all scores can tell."""
    come = set(arrived)
    together = come.union(scorers)
    places = {scorer[:3] for scorer in come}
    return kept(together) if sum(scorer[:3] in places for scorer in together) == len(places) else None


def versions(scorers: Scorers, name: str) -> set[int]:
    return {scorer.judge_version for scorer in scorers if scorer.name == name}


def standing(scorers: Scorers, name: str) -> int:
    return max((s.judge_version for s in scorers if s.name == name and not s.superseded), default=NO_JUDGE)


def using(scorers: Scorers, chosen: Mapping[str, int]) -> Scorers:
    """As if these versions stood."""
    return tuple(
        s._replace(superseded=s.judge_version != chosen[s.name])
        if s.name in chosen and s.source == "judge"
        else s
        for s in scorers
    )
