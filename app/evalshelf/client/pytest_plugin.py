"""Turns a set into one test for each case. Until a test uses it, this imports nothing but pytest."""

from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from evalshelf.client.pytest_runs import EvalTrial, Recording
    from evalshelf.contracts.cases import Case

_RECORDING = pytest.StashKey["Recording"]()
_TRIAL = pytest.StashKey["EvalTrial"]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("evalshelf")
    group.addoption("--evalshelf-version", help="The agent's version, for the recorded run.")
    group.addoption("--evalshelf-run-id", help="The id of the recorded run. Default: a new one.")
    group.addoption("--evalshelf-no-record", action="store_true", help="Run the cases, but record no run.")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "evalshelf(set, trials=1): run the test on each case of an eval set.")
    # Under xdist, only the controller records: it gets every worker's reports.
    if not hasattr(config, "workerinput") and not config.getoption("evalshelf_no_record"):
        config.pluginmanager.register(_Reporter(config))


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if marker := metafunc.definition.get_closest_marker("evalshelf"):
        found = _recording(metafunc.config).trials(metafunc.definition, *marker.args, **marker.kwargs)
        if "eval_trial" not in metafunc.fixturenames:
            metafunc.fixturenames.append("eval_trial")
        metafunc.parametrize("eval_trial", list(found.values()), ids=list(found), indirect=True)


@pytest.fixture
def eval_trial(request: pytest.FixtureRequest) -> "EvalTrial":
    """Takes the agent's `output` and `tools_called`, and further scores, for the recorded run."""
    if not hasattr(request, "param"):
        pytest.fail("Mark this test with @pytest.mark.evalshelf('SET').", pytrace=False)
    trial: EvalTrial = request.param.fresh()
    request.node.stash[_TRIAL] = trial
    return trial


@pytest.fixture
def eval_case(eval_trial: "EvalTrial") -> "Case":
    """One case of the set that the `evalshelf` marker names."""
    return eval_trial.case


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
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.lines: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if result := getattr(report, "evalshelf", None):
            _recording(self.config).add(result)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if _RECORDING in self.config.stash:
            self.lines = _recording(self.config).finish(session)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.lines:
            terminalreporter.section("evalshelf")
            terminalreporter.write_line("\n".join(self.lines))
