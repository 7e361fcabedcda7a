"""Why the cases of a comparison regressed."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Sequence

from evalshelf.contracts.causes import Explained
from evalshelf.contracts.compare import RunPair
from evalshelf.rules.common.access import Caller
from evalshelf.rules.common.batches import in_batches
from evalshelf.rules.compare import explaining
from evalshelf.rules.compare.causes.changes import Seen, needs_scores
from evalshelf.rules.compare.causes.traits import Attempt
from evalshelf.rules.compare.pairing import Pair
from evalshelf.services.common.threads import offload
from evalshelf.services.compare.lookup import Compared, load_comparison
from evalshelf.services.runs import tallies
from evalshelf.services.runs.trials import calls_of, output_of
from evalshelf.store import trials
from evalshelf.store.database import Database, Tx
from evalshelf.store.trials import FullTrial


async def of_runs(db: Database, caller: Caller, pair: RunPair) -> Explained:
    caller.require("evals:read")
    async with db.read_much() as tx:
        return await explain(tx, caller, await load_comparison(tx, caller, db.now(), pair))


async def explain(tx: Tx, caller: Caller, compared: Compared, examples: int = 0) -> Explained:
    """With so many `examples` beside those of the causes."""
    seen = []
    for pairs in await _in_batches(tx, compared, explaining.worth_a_look(compared)):
        seen += await _look_at(tx, caller, compared, pairs)
    found = await offload(len(seen), explaining.Explanation, compared, seen, examples)
    before, after = [
        await compared.trials(tx, caller, run, found.shown) for run in (compared.baseline, compared.candidate)
    ]
    return found.with_examples(await compared.cases(tx, found.shown), before, after)


async def _in_batches(tx: Tx, compared: Compared, pairs: Sequence[Pair]) -> list[list[Pair]]:
    """Outputs can be large, so only a few cases' are held at once."""
    if not pairs:
        return []
    sizes = Counter(await tallies.sizes_replayed(tx, compared.candidate.row))
    for run in (compared.baseline, compared.candidate):
        sizes.update({case_id: size for case_id, (_, size) in (await trials.sizes(tx, run.row)).items()})
    return list(in_batches((pair, sizes[pair.case_id]) for pair in pairs))


async def _look_at(tx: Tx, caller: Caller, compared: Compared, pairs: Sequence[Pair]) -> list[Seen]:
    ids, candidate = [pair.case_id for pair in pairs], compared.candidate
    was, now = [await trials.conduct(tx, run.row, ids) for run in (compared.baseline, candidate)]
    flaky = [pair.case_id for pair in pairs if needs_scores(pair)]
    scores = await compared.rescaled.facts(tx, candidate.row.id, flaky, candidate.versions)
    versions = await compared.cases(tx, ids)

    def look() -> list[Seen]:
        return explaining.look(pairs, versions, _attempts(caller, was), _attempts(caller, now), scores)

    return await asyncio.to_thread(look)


def _attempts(caller: Caller, found: Sequence[FullTrial]) -> dict[str, list[Attempt]]:
    by_case = defaultdict(list)
    for trial in found:
        said = output_of(caller, trial), calls_of(caller, trial), bool(trial.cut_off)
        by_case[trial.case_id].append(Attempt(trial.number, trial.agent_error, *said))
    return by_case
