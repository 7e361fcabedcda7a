"""What the pytest plugin does once a test uses it: pulls sets, and records outcomes as runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Self, cast

import pytest

from evalshelf.client import marking
from evalshelf.client.clients import Client
from evalshelf.client.recorder import Recorder
from evalshelf.client.scoring import finding_of
from evalshelf.client.tracing import Tracing, TrialTrace
from evalshelf.contracts.cases import Case
from evalshelf.contracts.costs import USAGE_FIELDS
from evalshelf.contracts.errors import EvalshelfError
from evalshelf.contracts.runs import ResultsTarget, Run, new_run_id
from evalshelf.contracts.sets import EvalSet
from evalshelf.contracts.validation import parse
from evalshelf.rules.common.calls import as_reported
from evalshelf.rules.common.chats import Chat
from evalshelf.rules.common.wording import printable
from evalshelf.rules.costs.reported import as_columns
from evalshelf.rules.scoring import checks, findings
from evalshelf.rules.scoring.answers import Answer, describe, read_answer
from evalshelf.rules.scoring.findings import Finding
from evalshelf.rules.scoring.names import folded
from evalshelf.rules.scoring.playing import Play
from evalshelf.settings import Settings


@dataclass
class EvalTrial:
    case: Case
    number: int
    _place: dict[str, Any] = field(repr=False)
    _test: str = field(repr=False)
    output: Any = None
    tools_called: list[Any] | None = None
    _scores: dict[str, Finding] = field(default_factory=dict, repr=False)
    chat: Chat | None = None
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    cost_usd: float | None = None
    # A provider's usage object, or a list with one for each call.
    usage: Any = None
    _trace: TrialTrace = field(default_factory=TrialTrace, repr=False)

    def play(self, agent: Callable[[Any], Any]) -> Any:
        """Calls a plain function on the input and on each follow-up. Returns the output, and records it."""
        play = Play(self.case)
        try:
            for asked in play.turns():
                play.hear(self._trace.filled(read_answer(agent(asked))))
        finally:
            done = play.answer
            self.output, self.chat = done.output, done.chat
            self.tools_called = done.calls and as_reported(done.calls)
            self.usage = as_columns(done.usage).get("usage")
        return self.output

    def check(self, *names: str) -> None:
        """Records built-in checks, such as `tools` and `case`, and fails the test if one does."""
        answer = self._answer()
        found = {name: checks.BUILT_IN[name](self.case, answer) for name in names}
        self._scores |= found
        if failures := [one.explanation or "" for one in found.values() if one.label == "fail"]:
            raise AssertionError(" ".join(failures))

    def _answer(self) -> Answer:
        said = {name: getattr(self, name) for name in ("output", "tools_called", "usage", *USAGE_FIELDS)}
        # From the first span again, and without the test's own.
        whole = TrialTrace(spans=[span for span in self._trace.spans if span.parent])
        return whole.filled(replace(read_answer(said), chat=self.chat))

    def score(self, name: str, value: bool | float | str, explanation: str | None = None) -> None:
        """Records a score beside the test's own outcome."""
        self._scores[name] = finding_of({"score": value, "explanation": explanation})

    def fresh(self) -> Self:
        return type(self)(self.case.model_copy(deep=True), self.number, self._place, self._test)

    def result(self, item: pytest.Item, call: pytest.CallInfo[None]) -> dict[str, Any]:
        """A failed assertion is a failure, another exception a crash, and a broken fixture neither."""
        error, of_trial = call.excinfo.value if call.excinfo else None, dict[str, Any]()
        if isinstance(error, pytest.skip.Exception):
            finding = findings.skipped(str(error))
        elif error and call.when == "setup":
            finding = Finding(error=describe(error))
        else:
            finding = findings.verdict(error is None, describe(error) if error else None)
            if error and not isinstance(error, AssertionError | pytest.fail.Exception):
                of_trial["agent_error"] = describe(error)
        try:
            has_answer = self.output is not None or self.tools_called is not None or self.chat
            of_trial |= self._answer().columns() | ({} if has_answer else {"output": None})
        except ValueError as unusable:
            of_trial["agent_error"] = str(unusable)
        # The first id is the case's. Those of other parameters keep their scores apart.
        others = "-".join(cast(Any, item).callspec._idlist[1:])
        name = f"{self._test}[{others}]" if others else self._test
        key = {"case_id": self.case.id, "trial": self.number, "trace_id": self._trace.trace_id}
        rows = [
            key | {"name": evaluator} | found._asdict()
            for evaluator, found in {printable(name)[-255:]: finding, **self._scores}.items()
        ]
        rows[0] |= of_trial | {"latency_ms": round(call.duration * 1000, 1)}
        return {"place": self._place, "rows": rows, "has_spans": len(self._trace.spans) > 1}


class Recording:
    def __init__(self, config: pytest.Config) -> None:
        self._config, self.client = config, Client()
        self._tracing = Tracing()
        self._sets: dict[str, EvalSet] = {}
        self._runs: dict[str, tuple[str, Recorder]] = {}
        self._crashes: dict[tuple[str, str, int], str] = {}
        self._traces: dict[tuple[str, str, int], str | None] = {}
        self._tests: dict[tuple[str, str], str] = {}
        self._spellings: dict[tuple[str, str], dict[str, Any]] = {}
        self._failures: list[str] = []

    def trials(self, test: pytest.Item, /, set: str, trials: int = 1) -> dict[str, EvalTrial]:
        """By test id."""
        if set not in self._sets:
            try:
                self._sets[set] = self.client.get_eval_set(set)
            except EvalshelfError as error:
                raise pytest.Collector.CollectError(f"Cannot pull the set {set}: {error}") from None
        pulled = self._sets[set]
        # Two tests of one name would replace each other's scores, so the second goes by its full id.
        name = (
            test.name if self._tests.setdefault((set, test.name), test.nodeid) == test.nodeid else test.nodeid
        )
        place = {"agent": pulled.agent, "set": set, "set_revision": pulled.revision}
        return {
            case.id if trials == 1 else f"{case.id}-{number}": EvalTrial(case, number, place, name)
            for case in pulled.cases
            for number in range(trials)
        }

    def add(self, result: dict[str, Any]) -> None:
        name, rows = result["place"]["set"], list(result["rows"])
        for row in result["rows"]:
            # The server keeps `test[Hi]` and `test[hi]` apart only if it gets them together.
            first = self._spellings.setdefault((name, folded(row["name"])), row)
            rows += [first] * (first["name"] != row["name"] and first not in rows)
        for row in rows:
            # A later score would clear the crash that another test of this trial saw.
            trial = name, row["case_id"], row["trial"]
            # Nor does a test that made no spans take the place of its trace.
            if result["has_spans"] or trial not in self._traces:
                self._traces[trial] = row["trace_id"]
            row["trace_id"] = self._traces[trial]
            if crash := row.get("agent_error") or self._crashes.get(trial):
                row["agent_error"] = self._crashes[trial] = crash
        try:
            self._recorder(result["place"]).add(rows)
        except EvalshelfError as error:
            self._failures.append(error.message)

    @contextmanager
    def traced(self, trial: EvalTrial) -> Iterator[None]:
        with marking.in_environment(), self._tracing.trial(trial.case.id) as trial._trace:
            yield

    def flush_traces(self) -> None:
        self._tracing.flush()

    def finish(self, is_cut_short: bool) -> tuple[list[Run], list[str], list[str]]:
        """The runs that it completed, what to say of the others, and errors."""
        runs, lines = [], []
        for run_id, recorder in self._runs.values():
            try:
                recorder.close()
                if is_cut_short:
                    lines.append(f"The run {run_id} is unfinished.")
                else:
                    runs.append(self.client.finish_eval_run(run_id))
            except EvalshelfError as error:
                self._failures.append(error.message)
        return runs, lines, [f"The results were not all recorded: {first}" for first in self._failures[:1]]

    def _recorder(self, place: dict[str, Any]) -> Recorder:
        name = place["set"]
        if name not in self._runs:
            chosen = self._config.getoption("evalshelf_run_id")
            run_id = (f"{chosen}-{name}" if self._runs else chosen) if chosen else new_run_id()
            version = self._config.getoption("evalshelf_version") or Settings().version
            target = parse(ResultsTarget, place | {"version": version, "run_id": run_id})
            self._runs[name] = run_id, Recorder(self.client, target)
        return self._runs[name][1]
