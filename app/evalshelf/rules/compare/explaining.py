"""From a comparison's trials to its causes, each with an example."""

from collections.abc import Mapping, Sequence

from evalshelf.contracts.causes import WITH_EXAMPLE, Explained
from evalshelf.rules.compare.causes import finding
from evalshelf.rules.compare.causes.changes import Seen, look_at
from evalshelf.rules.compare.causes.traits import Attempt
from evalshelf.rules.compare.compared import ComparedRuns, TrialsByCase, Versions
from evalshelf.rules.compare.examples import example
from evalshelf.rules.compare.pairing import Pair
from evalshelf.rules.runs.counting import ScoreFact
from evalshelf.rules.sets import revisions

Attempts = Mapping[str, Sequence[Attempt]]


def worth_a_look(compared: ComparedRuns) -> list[Pair]:
    """A single regression shares nothing."""
    return compared.paired if len(compared.regressions) > 1 else []


def look(
    pairs: Sequence[Pair],
    versions: Versions,
    before: Attempts,
    after: Attempts,
    scores: Mapping[str, Sequence[ScoreFact]],
) -> list[Seen]:
    """`scores` are the candidate's."""
    seen = []
    for pair in pairs:
        case_id = pair.case_id
        version = versions.get(case_id)
        labels = revisions.labels_in(version.document) if version else ([], {})
        seen.append(look_at(pair, before[case_id], after[case_id], scores.get(case_id, ()), *labels))
    return seen


class Explanation:
    """The causes, before the trials of the cases that are `shown` have been read."""

    def __init__(self, compared: ComparedRuns, seen: Sequence[Seen], examples: int) -> None:
        """With so many further `examples`: confirmed first, then unexplained, then from pass to fail."""
        self._compared, self._regressed = compared, {pair.case_id: pair for pair in compared.regressions}
        self._found = finding.find(seen, compared.decision.verdict == "worse")
        self._explained = {case_id for cause, _ in self._found for case_id in cause.case_ids}
        # The candidate's trial to show for each cause.
        self._firsts = {cause.case_ids[0]: trial for cause, trial in self._found[:WITH_EXAMPLE]}
        self._others = sorted(
            (case_id for case_id in self._regressed if case_id not in self._firsts),
            key=lambda case_id: (
                not (pair := self._regressed[case_id]).confirmed,
                case_id in self._explained,
                not pair.has_broken,
            ),
        )[:examples]
        self.shown = [*self._firsts, *self._others]

    def with_examples(self, versions: Versions, before: TrialsByCase, after: TrialsByCase) -> Explained:
        shown = {}
        for case_id in self.shown:
            chosen = [trial for trial in after[case_id] if self._firsts.get(case_id) in (None, trial.trial)]
            shown[case_id] = example(
                *self._compared.row(self._regressed[case_id], versions, before[case_id], chosen)
            )
        for cause, _ in self._found[:WITH_EXAMPLE]:
            cause.example = shown[cause.case_ids[0]]
        unexplained = [case_id for case_id in self._regressed if case_id not in self._explained]
        return Explained(
            causes=[cause for cause, _ in self._found],
            unexplained=len(unexplained),
            unexplained_ids=unexplained,
            examples=[shown[case_id] for case_id in self._others],
        )
