"""Where in a comparison to look: which tags moved, and which trial shows a case's result."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from evalshelf.contracts.compare import TagChange
from evalshelf.contracts.runs import Trial
from evalshelf.rules.compare.pairing import Pair


def by_tag(pairs: Sequence[Pair], tags: Mapping[str, Sequence[str]]) -> list[TagChange]:
    """Over the paired cases, the largest net loss first."""
    # Cases with the same tags and results are counted together.
    alike = Counter(
        [
            (tuple(tags.get(pair.case_id, ())), pair.kind, was.passed, now.passed)
            for pair in pairs
            if pair.moves and (was := pair.before) and (now := pair.after)
        ]
    )
    sums: dict[str, Counter[str]] = defaultdict(Counter)
    for (names, kind, passed, passes), cases in alike.items():
        for tag in set(names):
            total = sums[tag]
            total["cases"] += cases
            total[kind] += cases
            total["before"] += cases if passed else 0
            total["after"] += cases if passes else 0
    changes = [
        TagChange(
            tag=tag,
            cases=total["cases"],
            regressions=total["regression"],
            improvements=total["improvement"],
            baseline_passing=total["before"],
            candidate_passing=total["after"],
        )
        for tag, total in sums.items()
    ]
    return sorted(changes, key=lambda c: (c.improvements - c.regressions, -c.regressions, c.tag))


def telling_trial(trials: Sequence[Trial], pair: Pair, of_candidate: bool) -> Trial | None:
    """Of a case that moved, the worst trial of its worse run and the best of the other.

    Else a failed trial of a failing case, and a clean one of a passing case.
    """
    change = {"regression": "worse", "improvement": "better"}.get(pair.kind)
    moved = {name: move for name, move in pair.moves.items() if move.change == change}
    case = pair.after if of_candidate else pair.before
    wants_bad = of_candidate == (change == "worse") if moved else case is not None and case.fails

    def badness(trial: Trial) -> tuple[int, int, bool, float]:
        counted = [(s, moved[s.name]) for s in trial.scores if s.name in moved and not s.outranked]
        crashed = trial.agent_error is not None
        failed = [move for s, move in counted if s.passed is False] if not crashed else list(moved.values())
        # Without a failure, the trial whose numbers lie furthest the way in which the case got worse.
        drift = sum((s.value or 0) * move.difference for s, move in counted) * (
            1 if change == "worse" else -1
        )
        return sum(move.confirmed for move in failed), len(failed), trial.failed, drift

    return (max if wants_bad else min)(trials, key=badness, default=None)
