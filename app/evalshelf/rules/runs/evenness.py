"""Whether a run's cases have the same number of trials. Leaving out failed ones would flatter it."""

from collections import Counter
from collections.abc import Mapping, Sequence

from evalshelf.rules.common.wording import NAMED, listing, plural
from evalshelf.rules.runs.tally import CaseTally


def usual_trials(cases_by_trials: Mapping[int, int]) -> int:
    return max(cases_by_trials, key=lambda trials: (cases_by_trials[trials], trials), default=0)


def usual_trials_of(cases: Mapping[str, CaseTally]) -> int:
    return usual_trials(_by_trials(cases))


def warnings(cases_by_trials: Mapping[int, int], first: Sequence[tuple[str, int]]) -> list[str]:
    """`first` has the first cases that differ, with their trials. One case of 1 trial beside 2 is let be."""
    usual = usual_trials(cases_by_trials)
    differing = sum(cases_by_trials.values()) - cases_by_trials.get(usual, 0)
    if not differing or (differing == 1 and max(cases_by_trials) == 2):
        return []
    named = listing([f"{case_id} ({trials:,})" for case_id, trials in first], differing)
    return [
        f"The trials are uneven. The usual case has {usual:,}, but {plural(differing, 'case')}"
        f" {'has' if differing == 1 else 'have'} another number: {named}."
    ]


def warnings_of(cases: Mapping[str, CaseTally]) -> list[str]:
    return warnings(_by_trials(cases), first_uneven(cases))


def first_uneven(cases: Mapping[str, CaseTally]) -> tuple[tuple[str, int], ...]:
    usual = usual_trials_of(cases)
    differing = [(case_id, case.trials) for case_id, case in cases.items() if case.trials not in (0, usual)]
    return tuple(sorted(differing)[:NAMED])


def _by_trials(cases: Mapping[str, CaseTally]) -> Counter[int]:
    return Counter([case.trials for case in cases.values() if case.trials])
