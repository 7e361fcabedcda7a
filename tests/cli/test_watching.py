import json

from tests.support.judging import by_words, save
from tests.support.watching import AGENT, NO_SORRY


def test_a_monitor_from_its_preview_to_its_end(cli, live, api, register):
    register("openai", by_words)
    save(api, name="tone")
    live.answer("good", "bad")
    create = f"evals monitors create polite --agent {AGENT} --sample 1"
    tried = cli(f"{create} --judge tone --dry-run").stdout
    assert "bad is not listed" in tried and "judge calls, for $" in tried
    assert "needs a case" in cli(f"{create} --check exact", code=2).stderr
    monitor = json.loads(cli(f"{create} --judge tone --since 1d --daily-limit 1 --json").stdout)
    live.scored(monitor)
    listed = cli("evals monitors list")
    assert "at its limit" in listed.stdout and "polite: Skipped: 1 over the daily limit" in listed.stderr
    change, wanted = f"evals monitors change {monitor['id']}", {"field": "env", "op": "exists"}
    assert (
        "paused"
        in cli(f"{change} --disable --check", json.dumps(NO_SORRY), "--filter", json.dumps(wanted)).stdout
    )
    assert [live.monitor(monitor)[key] for key in ("judge", "check", "filters")] == [None, NO_SORRY, [wanted]]
    assert json.loads(cli(f"{change} --no-filters --json").stdout)["filters"] == []
    cli(f"evals monitors delete {monitor['id']}")
    assert json.loads(cli("evals monitors list --json").stdout) == {"results": []}


def test_alerts_and_agents(cli, live):
    alert = live.alarm()
    assert alert["summary"] in cli("evals alerts list --status open").stdout
    shown = cli(f"evals alerts get {alert['id']}").stdout
    assert "changed from v1 to v2" in shown and '31 of 31 failing traces answer "I am sorry"' in shown
    assert AGENT in cli("evals agents list").stdout
    assert f"Alert {alert['id']}: correct of" in cli(f"evals agents get {AGENT}").stdout
    assert "closed by hand" in cli(f"evals alerts close {alert['id']}").stdout
    assert json.loads(cli("evals alerts list --status open --json").stdout) == {"results": []}
