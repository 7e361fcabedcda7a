"""Finds the cases of a file's results among those of a set, or of another file."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from evalshelf.contracts.cases import Case
from evalshelf.contracts.costs import USAGE_FIELDS
from evalshelf.contracts.results import PairedBy
from evalshelf.contracts.runs import ResultRow
from evalshelf.rules.common.wording import listing, plural
from evalshelf.rules.runs.incoming import Results, from_rows, last_of_each
from evalshelf.rules.scoring.findings import Finding
from evalshelf.rules.sets.inputs import Asked, generated_id, key_of

# Said once for a trial, and not with each of its scores.
OF_THE_TRIAL = ("output", "tools_called", "chat", "output_reasoning", "usage", *USAGE_FIELDS)


@dataclass
class FileRun:
    """The results of one version of an agent, as a file gives them."""

    variant: str | None = None
    rows: list[ResultRow] = field(default_factory=list)
    # By a row's place, more scores of the same trial. A row for each would take ten times the memory.
    further: dict[int, list[tuple[str, Finding]]] = field(default_factory=dict)
    # Those whose input the file has, in its order.
    cases: dict[str, Case] = field(default_factory=dict)
    # The ids that the file did not give.
    made_up: set[str] = field(default_factory=set)
    # How often each case came, where no column numbered its trials.
    times: dict[str, int] = field(default_factory=dict)
    paired_by: PairedBy = "id"
    warnings: list[str] = field(default_factory=list)

    @property
    def needs_cases(self) -> bool:
        return bool(self.cases or self.made_up)

    def each_row(self) -> Iterator[ResultRow]:
        """With one for each further score."""
        for place, row in enumerate(self.rows):
            yield row
            for name, finding in self.further.get(place, ()):
                yield row.model_copy(update=dict.fromkeys(OF_THE_TRIAL) | finding._asdict() | {"name": name})

    def take_ids(self, held: Mapping[str, Asked], holder: str) -> None:
        """`holder` is what a warning calls the place of these cases."""
        if self.paired_by == "position":
            own = list(dict.fromkeys(row.case_id for row in self.rows))
            places = {case_id: [other] for case_id, other in zip(own, held, strict=False)}
            if held and len(own) != len(held):
                self.warnings.append(
                    f"The file has {plural(len(own), 'case')} and {holder} {len(held):,}, so after a gap"
                    " each row is taken for the wrong case."
                )
        else:
            places = self._by_input(held, holder)
        for row in self.rows if places else ():
            if ids := places.get(row.case_id):
                row.trial, at = divmod(row.trial, len(ids))
                row.case_id = ids[at]
        self.times = {i: n // len(places.get(i) or [i]) for i, n in self.times.items()}
        self.cases = {
            new: case if new == old else case.model_copy(update={"id": new})
            for old, case in self.cases.items()
            for new in places.get(old, [old])
        }

    def results(self) -> tuple[Results, list[str]]:
        """With every warning."""
        results = from_rows(self.rows, self.further)
        return results, [*self.warnings, *self._repeats(results)]

    def _by_input(self, held: Mapping[str, Asked], holder: str) -> dict[str, list[str]]:
        keys = {case_id: key_of(case.input) for case_id, case in held.items()}
        free = defaultdict(list)
        for case_id, key in keys.items():
            free[key].append(case_id)
        own = {case_id: _key_among(case, free) for case_id, case in self.cases.items()}
        shared = [case_id for case_id in own if case_id in held and case_id not in self.made_up]
        differing = [case_id for case_id in shared if own[case_id] != keys[case_id]]
        # Numbers from 0 beside numbers from 1, for one, name other cases.
        has_other_ids = not shared or 2 * sum(own[case_id] in free for case_id in differing) > len(shared)
        loose = [i for i in own if has_other_ids or (i in self.made_up and i not in held)]
        taken, places = own.keys() - loose, {}
        for case_id in sorted(loose, key=lambda i: keys.get(i) != own[i]):
            ids = [i for i in free.get(own[case_id], ()) if i not in taken]
            if len(ids) > 1 and (reference := self.cases[case_id].reference) is not None:
                ids = [i for i in ids if key_of(held[i].reference) == key_of(reference)] or ids
            if ids:
                # A set may hold one input several times, and then a repeated row is no further trial.
                is_each = len(ids) > 1 and self.times.get(case_id, 1) % len(ids) == 0
                places[case_id] = ids if is_each else [case_id] if case_id in ids else ids[:1]
                taken.update(places[case_id])
            elif case_id in held:
                places[case_id] = [generated_id([case_id, own[case_id]])]
        if renamed := [i for i, ids in places.items() if i not in self.made_up and ids != [i]]:
            self.paired_by = "input"
            self.warnings.append(
                f"The file has other ids than {holder}, so {plural(len(renamed), 'case')} paired by input."
            )
        elif differing:
            self.warnings.append(
                f"{plural(len(differing), 'case has', 'cases have')} another input than in {holder}, and"
                f" paired by id: {listing(differing)}."
            )
        return places

    def _repeats(self, results: Results) -> Iterator[str]:
        if len(set(self.times.values())) > 1:
            further = sum(self.times.values()) - len(self.times)
            yield f"{plural(further, 'result')} repeated a case, and counted as a further trial of it."
        if repeated := len(results.scores) - len(last_of_each(results.scores)):
            yield (
                f"{plural(repeated, 'score')} repeated the case, trial and name of another in the same"
                " file, and the last one counts. Number repeated attempts in a 'trial' column."
            )


def _key_among(case: Case, known: Mapping[str, object]) -> str:
    """Of several variables or fields, a set may have taken one for the input."""
    if (key := key_of(case.input)) in known or not isinstance(case.input, dict):
        return key
    found = {
        part for value in case.input.values() if isinstance(value, str) and (part := key_of(value)) in known
    }
    return found.pop() if len(found) == 1 else key
