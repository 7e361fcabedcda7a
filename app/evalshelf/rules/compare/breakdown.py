"""Where in a comparison to look: which tags moved, and which trial shows a case's result."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from evalshelf.contracts.compare import TagChange
from evalshelf.contracts.runs import Trial
from evalshelf.rules.compare.pairing import Pair
from evalshelf.rules.runs.tally import CaseTally


def by_tag(pairs: Sequence[Pair], tags: Mapping[str, Sequence[str]]) -> list[TagChange]:
    """Over the paired cases, the largest net loss first."""
    tagged = defaultdict(list)
    for pair in pairs:
        for tag in set(tags.get(pair.case_id, ())) if pair.moves else ():
            tagged[tag].append(pair)
    changes = [
        TagChange(
            tag=tag,
            cases=len(of_tag),
            regressions=sum(pair.kind == "regression" for pair in of_tag),
            improvements=sum(pair.kind == "improvement" for pair in of_tag),
            baseline_passing=sum(1 for pair in of_tag if pair.before and pair.before.passes),
            candidate_passing=sum(1 for pair in of_tag if pair.after and pair.after.passes),
        )
        for tag, of_tag in tagged.items()
    ]
    return sorted(changes, key=lambda c: (c.improvements - c.regressions, -c.regressions, c.tag))


def telling_trial(trials: Sequence[Trial], case: CaseTally | None) -> Trial | None:
    """A failed trial of a failing case, and a clean one of a passing case."""
    fails = case is not None and case.fails
    fitting = (trial for trial in trials if trial.failed == fails)
    return next(fitting, trials[0] if trials else None)
