"""Runs a function until the verdict is clear. The server says which trials come next."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from evalshelf.client.clients import Client
from evalshelf.client.runner import Plan
from evalshelf.contracts.errors import Invalid, NotFound
from evalshelf.contracts.runs import Run
from evalshelf.contracts.until_clear import NextTrials, UntilClear
from evalshelf.rules.compare import commands
from evalshelf.rules.compare.until_clear import GOOD_BASELINE_TRIALS


def find_baseline(client: Client, reference: str, plan: Plan) -> Run:
    """Before the agent is called, and once, since an alias may name another run by the next round."""
    agent, name = plan.target.agent, plan.target.set
    if reference == plan.run_id:
        raise Invalid("A run cannot be its own baseline.")
    if plan.done:
        return client.compare_eval_runs(reference, plan.run_id, limit=1, causes=False).baseline_run
    if reference != "previous":
        return client.get_eval_run(reference, agent=agent, set=name)
    for run in client.iter_eval_runs(agent=agent, set=name):
        if run.status == "completed":
            return run
    raise NotFound(f"No completed run of {agent} on {name} fits 'previous'.")


@dataclass
class Rounds:
    client: Client
    # With the baseline's id.
    wanted: UntilClear

    def plans(self, first: Plan, announce: Callable[[str], None]) -> Iterator[Plan]:
        yield first
        while (found := self._next(first.run_id)).trials:
            announce(f"{found.message}.")
            yield first.then(found)

    def ending(self, run: Run, command: str, **how: Any) -> NextTrials:
        """`command` and `how` say how the agent is run, for the line that records a larger baseline."""
        ended = self._next(run.run_id)
        if ended.outcome == "undecided":
            baseline = self.client.get_eval_run(self.wanted.baseline)
            trials = min(100, max(GOOD_BASELINE_TRIALS, 2 * baseline.trials // max(1, baseline.cases)))
            line = commands.line(command, run.set, **how, version=baseline.version, trials=trials)
            ended.message += f" A larger baseline, from its version of the agent, decides sooner: {line}"
        return ended

    def _next(self, run_id: str) -> NextTrials:
        return self.client.get_next_trials(candidate=run_id, **self.wanted.model_dump())
