"""Why the cases of a comparison regressed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from evalshelf.contracts.causes import WITH_EXAMPLE, Example, Explained
from evalshelf.contracts.compare import RunPair
from evalshelf.rules.common.access import Caller
from evalshelf.rules.compare.causes import finding
from evalshelf.rules.compare.causes.changes import Seen, look_at, needs_scores
from evalshelf.rules.compare.causes.traits import Attempt
from evalshelf.rules.compare.examples import example
from evalshelf.rules.compare.pairing import Pair
from evalshelf.rules.sets import revisions
from evalshelf.services.common.threads import offload
from evalshelf.services.compare.lookup import Compared, load_comparison
from evalshelf.services.runs.trials import calls_of, output_of
from evalshelf.store import trials
from evalshelf.store.database import Database, Tx
from evalshelf.store.trials import FullTrial

# Outputs can be large, so only so many cases' are held.
_AT_ONCE = 1_000


async def of_runs(db: Database, caller: Caller, pair: RunPair) -> Explained:
    caller.require("evals:read")
    async with db.read() as tx:
        return await explain(tx, caller, await load_comparison(tx, caller, db.now(), pair))


async def explain(tx: Tx, caller: Caller, compared: Compared, examples: int = 0) -> Explained:
    """With so many `examples` beside those of the causes: confirmed cases first, then unexplained ones."""
    paired, regressed = compared.paired, {pair.case_id: pair for pair in compared.regressions}
    seen = []
    for start in range(0, len(paired) if len(regressed) > 1 else 0, _AT_ONCE):
        seen += await _look_at(tx, caller, compared, paired[start : start + _AT_ONCE])
    found = await offload(len(seen), finding.find, seen, compared.decision.verdict == "worse")
    explained = {case_id for cause, _ in found for case_id in cause.case_ids}
    firsts = {cause.case_ids[0]: trial for cause, trial in found[:WITH_EXAMPLE]}
    others = sorted(
        (case_id for case_id in regressed if case_id not in firsts),
        key=lambda case_id: (not regressed[case_id].confirmed, case_id in explained),
    )[:examples]
    shown = await _examples(tx, caller, compared, [regressed[i] for i in (*firsts, *others)], firsts)
    for cause, _ in found[:WITH_EXAMPLE]:
        cause.example = shown[cause.case_ids[0]]
    unexplained = [case_id for case_id in regressed if case_id not in explained]
    return Explained(
        causes=[cause for cause, _ in found],
        unexplained=len(unexplained),
        unexplained_ids=unexplained,
        examples=[shown[case_id] for case_id in others],
    )


async def _look_at(tx: Tx, caller: Caller, compared: Compared, pairs: Sequence[Pair]) -> list[Seen]:
    ids, candidate = [pair.case_id for pair in pairs], compared.candidate
    was, now = [await trials.conduct(tx, run.row, ids) for run in (compared.baseline, candidate)]
    flaky = [pair.case_id for pair in pairs if needs_scores(pair)]
    scores = await compared.rescaled.facts(tx, candidate.row.id, flaky, candidate.versions)

    def look() -> list[Seen]:
        before, after, seen = _attempts(caller, was), _attempts(caller, now), []
        for pair, case_id in zip(pairs, ids, strict=True):
            version = compared.version_of(case_id)
            labels = revisions.labels_in(version.document) if version else ([], {})
            seen.append(look_at(pair, before[case_id], after[case_id], scores.get(case_id, ()), *labels))
        return seen

    return await offload(len(was) + len(now), look)


def _attempts(caller: Caller, found: Sequence[FullTrial]) -> dict[str, list[Attempt]]:
    by_case = defaultdict(list)
    for trial in found:
        said = output_of(caller, trial), calls_of(caller, trial), bool(trial.cut_off)
        by_case[trial.case_id].append(Attempt(trial.number, trial.agent_error, *said))
    return by_case


async def _examples(
    tx: Tx, caller: Caller, compared: Compared, pairs: Sequence[Pair], numbers: Mapping[str, int | None]
) -> dict[str, Example]:
    """`numbers` are the candidate's trials to show."""
    if not pairs:
        return {}
    ids, shown = [pair.case_id for pair in pairs], {}
    before, after = [
        await compared.trials(tx, caller, run, ids) for run in (compared.baseline, compared.candidate)
    ]
    for pair in pairs:
        case_id = pair.case_id
        chosen = [trial for trial in after[case_id] if numbers.get(case_id) in (None, trial.trial)]
        shown[case_id] = example(*compared.row(pair, before[case_id], chosen))
    return shown
