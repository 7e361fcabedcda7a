"""Turns a set into one test for each case. Until a test uses it, this imports nothing but pytest."""

from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from evalshelf.client.pytest_gate import Ending
    from evalshelf.client.pytest_runs import EvalTrial, Recording
    from evalshelf.contracts.cases import Case

_RECORDING = pytest.StashKey["Recording"]()
_TRIAL = pytest.StashKey["EvalTrial"]()
_MANY: dict[str, Any] = {"action": "append"}
_GATE_OPTIONS: dict[str, tuple[str | None, str, dict[str, Any]]] = {
    "compare-to": ("RUN", "Fail on a worse verdict or any problem, in place of failing on single cases.", {}),
    "margin": ("SHARE", "Pass only if a larger drop is ruled out. 0.1 is 10 points.", {"type": float}),
    "fail-if": ("CONDITION", "Such as 'test_correct.pass_rate < 0.9'. Repeatable.", _MANY),
    "must-pass": ("TAG[=SHARE]", "Each case with this tag must pass. Repeatable.", _MANY),
    "max-regressions": ("N", "Fail if more cases regressed.", {"type": int}),
    "allow-problems": (None, "Do not fail on crashes, missing cases and the like.", {"action": "store_true"}),
    "threshold": ("NAME=N", "Where an evaluator passes, for this session only.", _MANY),
    "lower-is-better": ("NAME", "For this session only.", _MANY),
    "higher-is-better": ("NAME", "For this session only.", _MANY),
    "markdown": ("FILE", "Write the report for a pull request or job summary.", {}),
    "junit": ("FILE", "Write the report as JUnit XML.", {}),
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("evalshelf")
    group.addoption("--evalshelf-version", help="The agent's version, for the recorded run.")
    group.addoption("--evalshelf-run-id", help="The id of the recorded run. Default: a new one.")
    group.addoption("--evalshelf-no-record", action="store_true", help="Run the cases, but record no run.")
    for name, (metavar, text, how) in _GATE_OPTIONS.items():
        group.addoption(f"--evalshelf-{name}", help=text, **how | ({"metavar": metavar} if metavar else {}))


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "evalshelf(set, trials=1): run the test on each case of an eval set.")
    # Under xdist, only the controller records: it gets every worker's reports.
    if hasattr(config, "workerinput"):
        return
    options = {name: config.getoption(f"--evalshelf-{name}") for name in _GATE_OPTIONS}
    given = {name: value for name, value in options.items() if value is not None and value is not False}
    if not config.getoption("evalshelf_no_record"):
        config.pluginmanager.register(_Reporter(config, given))
    elif given:
        raise pytest.UsageError(
            f"--evalshelf-{min(given)} needs a run, which --evalshelf-no-record leaves out."
        )


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if marker := metafunc.definition.get_closest_marker("evalshelf"):
        found = _recording(metafunc.config).trials(metafunc.definition, *marker.args, **marker.kwargs)
        if "eval_trial" not in metafunc.fixturenames:
            metafunc.fixturenames.append("eval_trial")
        metafunc.parametrize("eval_trial", list(found.values()), ids=list(found), indirect=True)


@pytest.fixture
def eval_trial(request: pytest.FixtureRequest) -> "EvalTrial":
    """Takes the agent's `output`, `tools_called` and usage, and further scores, for the recorded run."""
    if not hasattr(request, "param"):
        pytest.fail("Mark this test with @pytest.mark.evalshelf('SET').", pytrace=False)
    trial: EvalTrial = request.param.fresh()
    request.node.stash[_TRIAL] = trial
    return trial


@pytest.fixture
def eval_case(eval_trial: "EvalTrial") -> "Case":
    """One case of the set that the `evalshelf` marker names."""
    return eval_trial.case


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, Any, Any]:
    if _TRIAL not in item.stash:
        return (yield)
    with _recording(item.config).traced(item.stash[_TRIAL]):
        try:
            return (yield)
        # Raised outside the span, where a failed assertion cannot pass for the agent's crash.
        except BaseException as error:
            failure = error
    raise failure


@pytest.hookimpl(tryfirst=True)
def pytest_sessionfinish(session: pytest.Session) -> None:
    """Also in each worker of xdist. A trial's trace has its cost, and can show that it crashed."""
    if _RECORDING in session.config.stash:
        _recording(session.config).flush_traces()


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
    report = yield
    planned = getattr(item, "callspec", None) and item.callspec.params.get("eval_trial")  # type: ignore[attr-defined]
    decides = call.when == "call" or (call.when == "setup" and call.excinfo)
    if planned and decides and item.get_closest_marker("evalshelf"):
        # Plain data, which xdist can pass on.
        report.evalshelf = item.stash.get(_TRIAL, planned).result(item, call)
    return report


def _recording(config: pytest.Config) -> "Recording":
    if _RECORDING not in config.stash:
        from evalshelf.client.pytest_runs import Recording

        config.stash[_RECORDING] = Recording(config)
    return config.stash[_RECORDING]


class _Reporter:
    def __init__(self, config: pytest.Config, options: dict[str, Any]) -> None:
        self.config = config
        self.lines: list[str] = []
        self._failed_cases = 0
        # At once, so that a wrong option is known before the tests run.
        self._ending = self._read(options) if options else None

    def _read(self, options: dict[str, Any]) -> "Ending":
        from evalshelf.client.pytest_gate import Ending

        return Ending.read(options)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if result := getattr(report, "evalshelf", None):
            _recording(self.config).add(result)
            self._failed_cases += report.failed

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if (_RECORDING in self.config.stash or self._ending) and not self.config.getoption("collectonly"):
            ending = self._ending or self._read({})
            self.lines = ending.conclude(session, _recording(self.config), self._failed_cases)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.lines:
            terminalreporter.section("evalshelf")
            terminalreporter.write_line("\n".join(self.lines))
