"""Runs a function of the user's on every case of a set."""

import asyncio
import inspect
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count, islice
from typing import Any, Self

from evalshelf.client import user_code
from evalshelf.client.clients import Client
from evalshelf.client.judging import Judges
from evalshelf.client.recorder import Recorder
from evalshelf.client.request import given
from evalshelf.client.scoring import Check
from evalshelf.client.streams import joined
from evalshelf.client.tracing import Tracing
from evalshelf.contracts.cases import Case
from evalshelf.contracts.errors import Conflict, Invalid, NotFound
from evalshelf.contracts.runs import ResultsTarget, Run
from evalshelf.contracts.until_clear import NextTrials
from evalshelf.rules.scoring.answers import read_answer
from evalshelf.rules.scoring.playing import Play
from evalshelf.rules.scoring.reasoning import set_apart


@dataclass
class Plan:
    """The trials that a run still lacks."""

    target: ResultsTarget
    run_id: str
    todo: list[tuple[Case, int]]
    done: int
    cases: Mapping[str, Case] = field(default_factory=dict)
    # Whether they are further trials of doubtful cases.
    rerun: bool = False

    @classmethod
    def make(cls, client: Client, name: str, version: str, run_id: str, trials: int) -> Self:
        try:
            begun = client.get_eval_run(run_id)
        except NotFound:
            begun = None
        if begun and (begun.set, begun.version, begun.set_exists) != (name, version, True):
            raise Conflict(f"The run {run_id!r} is of {begun.version} on {begun.set}. Use another run id.")
        pulled = client.get_eval_set(name, revision=begun.set_revision if begun else None)
        if not pulled.cases:
            raise Invalid(f"The set {name} has no cases.")
        # A crashed trial is a finished one: trying it again would hide the crash.
        is_rerun = {(t.case_id, t.trial): t.rerun for t in client.iter_trials(run_id)} if begun else {}
        numbers = [islice(_numbers(case.id, is_rerun), trials) for case in pulled.cases]
        rounds = (zip(pulled.cases, of_round, strict=True) for of_round in zip(*numbers, strict=True))
        todo = [(case, n) for of_round in rounds for case, n in of_round if (case.id, n) not in is_rerun]
        agent = begun.agent if begun else pulled.agent
        target = ResultsTarget(
            agent=agent, version=version, set=name, run_id=run_id, set_revision=pulled.revision
        )
        return cls(
            target, run_id, todo, len(pulled.cases) * trials - len(todo), {c.id: c for c in pulled.cases}
        )

    def then(self, wanted: NextTrials) -> Self:
        todo = [(self.cases[trial.case_id], trial.trial) for trial in wanted.trials]
        return replace(self, todo=todo, rerun=any(trial.rerun for trial in wanted.trials))


def _numbers(case_id: str, is_rerun: Mapping[tuple[str, int], bool]) -> Iterator[int]:
    return (number for number in count() if not is_rerun.get((case_id, number)))


@dataclass
class Runner:
    function: Callable[..., Any]
    checks: Sequence[Check]
    concurrency: int
    timeout: float
    _tracing: Tracing = field(default_factory=Tracing)

    def __post_init__(self) -> None:
        names = [check.name for check in self.checks]
        if twice := {name for name in names if names.count(name) > 1}:
            raise Invalid(f"Two checks are named {min(twice)!r}, so one would replace the other's scores.")
        try:
            inspect.signature(self.function).bind("")
        except TypeError as error:
            raise Invalid(f"The target must take one argument, the case's input: {error}.") from None
        except ValueError:
            pass  # Some built-in functions do not say what they take.

    def run(self, client: Client, plan: Plan, on_trial: Callable[[], None]) -> Run:
        return self.run_all(client, plan.run_id, [(plan, on_trial)])

    def run_all(
        self,
        client: Client,
        run_id: str,
        plans: Iterable[tuple[Plan, Callable[[], None]]],
        judges: Judges | None = None,
    ) -> Run:
        """Takes each plan once the one before is scored. An agent's clients need one event loop for all."""
        judges = judges or Judges(client, run_id)
        with asyncio.Runner() as loop:
            for plan, on_trial in plans:
                with judges.keeping_up():
                    with closing(Recorder(client, plan.target, judges.notice_trials)) as recorder:
                        loop.run(self._take(plan, recorder, on_trial))
                    # A trial's trace can show that it crashed.
                    self._tracing.flush()
        return client.finish_eval_run(run_id)

    async def _take(self, plan: Plan, recorder: Recorder, on_trial: Callable[[], None]) -> None:
        todo, mark = iter(plan.todo), {"rerun": True} if plan.rerun else {}

        async def work() -> None:
            for case, number in todo:
                recorder.add([row | mark for row in await self._trial(case, number)])
                on_trial()

        await asyncio.gather(*(work() for _ in range(self.concurrency)))

    async def _trial(self, case: Case, number: int) -> list[dict[str, Any]]:
        key, start = {"case_id": case.id, "trial": number}, time.perf_counter()
        play, thoughts, crash = Play(case), [], None
        try:
            with self._tracing.trial(case.id) as traced:
                for asked in play.turns():
                    said = await user_code.call(partial(self.function, asked), self.timeout, joined)
                    answer = read_answer(said)
                    thought, output = set_apart(answer.output)
                    thoughts += [thought] if thought else []
                    play.hear(traced.filled(replace(answer, output=output)))
        except (user_code.Crash, ValueError) as error:
            crash = str(error)
        timing = {"latency_ms": round((time.perf_counter() - start) * 1000, 1), "trace_id": traced.trace_id}
        try:
            done = play.answer.columns()
        except ValueError as error:
            done, crash = {}, crash or str(error)
        rows = [
            key | timing | given(**done, agent_error=crash, output_reasoning="\n\n".join(thoughts) or None)
        ]
        for check in () if crash else self.checks:
            finding = await check.apply(case, play.answer, self.timeout)
            rows.append(key | {"name": check.name} | finding._asdict())
        return rows
