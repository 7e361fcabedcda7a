"""What the trials of a run cost and took."""

from collections.abc import Mapping, Sequence

from evalshelf.contracts.base import moment
from evalshelf.contracts.costs import Cost
from evalshelf.rules.common.access import Caller
from evalshelf.rules.costs import figures
from evalshelf.rules.costs.figures import Spent
from evalshelf.rules.costs.usage import unpacked
from evalshelf.rules.runs.tally import CaseTally
from evalshelf.services.common.prices import prices_for
from evalshelf.services.common.threads import offload
from evalshelf.store import trials
from evalshelf.store.database import Tx
from evalshelf.store.tables import RunRow


async def cost_of(tx: Tx, caller: Caller, run: RunRow, cases: Mapping[str, CaseTally]) -> Cost:
    return await cost_among(tx, caller, run, await trials.spent(tx, run), cases)


async def cost_among(
    tx: Tx, caller: Caller, run: RunRow, spent: Sequence[Spent], cases: Mapping[str, CaseTally]
) -> Cost:
    prices = await prices_for(tx, caller, [unpacked(run.usage)])
    return await offload(len(spent), figures.cost_among, spent, cases, prices, moment(run.created_at))
