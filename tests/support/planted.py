"""Runs with outputs and tool calls, and the causes that the product's own rules find in them."""

import json
import random
from itertools import combinations, permutations

from evalshelf.contracts.calls import ToolCall
from evalshelf.rules.common.calls import as_reported
from evalshelf.rules.compare.causes import finding
from evalshelf.rules.compare.causes.changes import look_at
from evalshelf.rules.compare.causes.traits import Attempt
from evalshelf.rules.compare.verdict import decide
from evalshelf.rules.runs.counting import ScoreFact
from tests.support.data import PUBLIC
from tests.support.simulated import side

TOOLS = ["verify", "lookup_order", "check_policy", "issue_refund", "track", "notify", "invoice", "search"]
TAGS = ["billing", "shipping", "account", "legal", "long", "rude"]
SUBJECTS = {
    "crash": "KeyError: 'customer' in request …",
    "tool_skipped": "lookup_order",
    "tool_added": "escalate",
    "tool_failed": "lookup_order",
    "argument": "lookup_order.order",
    "format": "no longer JSON",
    "same_answer": '{"text": "I cannot help with that."}',
    "tag": "french",
}


def trial(score=1, tools=None, **did):
    """A score, and the fields of an Attempt. A tool is a name or a ToolCall."""
    calls = tools and [ToolCall(tool) if isinstance(tool, str) else tool for tool in tools]
    return score, did | {"calls": calls}


def causes_of(baseline, candidate, tags=None, metadata=None):
    """Each run has a list of `trial`s for each case. Returns the causes and the decision."""
    runs = baseline, candidate
    sides = [
        side(
            {
                case: ["crash" if did.get("crash") else score for score, did in each]
                for case, each in run.items()
            }
        )
        for run in runs
    ]
    decision, seen = decide(*sides, {}), []
    for pair in (pair for pair in decision.pairs if pair.moves):
        case = pair.case_id
        attempts = [[Attempt(n, **did) for n, (_, did) in enumerate(run[case])] for run in runs]
        scores = [
            ScoreFact(n, "x", "harness", score, score >= 0.5, False, True)
            for n, (score, _) in enumerate(candidate[case])
        ]
        seen.append(
            look_at(pair, *attempts, scores, (tags or {}).get(case, ()), (metadata or {}).get(case, {}))
        )
    return [cause for cause, _ in finding.find(seen, decision.verdict == "worse")], decision


def as_rows(run):
    """For a results file."""
    return [
        {"case_id": case, "trial": n}
        | (
            {"agent_error": did["crash"]}
            if did.get("crash")
            else {"name": "x", "score": score, "output": did.get("output")}
            | ({} if did["calls"] is None else {"tools_called": as_reported(did["calls"])})
        )
        for case, each in run.items()
        for n, (score, did) in enumerate(each)
    ]


class Noisy:
    """An agent whose chances are drawn from Beta(1.2, 0.4), and which fails in ways that look like causes."""

    def __init__(self, chance, cases):
        self.chance, ids = chance, [f"c{n}" for n in range(cases)]
        self.rates = {case: chance.betavariate(1.2, 0.4) for case in ids}
        self.tools = {
            case: list({"lookup_order": 0} | dict.fromkeys(chance.sample(TOOLS, 3))) for case in ids
        }
        self.tags = {case: chance.sample(TAGS, 2) for case in ids}
        self.metadata = {
            case: {"customer": chance.randrange(cases // 4), "level": chance.randrange(3)} for case in ids
        }

    def run(self, trials, kind=None, broken=()):
        """In its broken cases the fault shows in 9 of 10 trials."""
        return {
            case: [
                self._attempt(case, kind if case in broken and self.chance.random() < 0.9 else None)
                for _ in range(trials)
            ]
            for case in self.rates
        }

    def _attempt(self, case, fault):
        chance = self.chance
        if fault == "crash":
            return trial(0, crash=f"KeyError: 'customer' in request {chance.randbytes(6).hex()}1")
        if chance.random() < 0.01:
            return trial(0, crash=f"Timed out after {chance.uniform(30, 31):.1f} s")
        passes = not fault and chance.random() < self.rates[case]
        names = (
            self.tools[case] + ["think"] * (chance.random() < 0.3) + ["escalate"] * (fault == "tool_added")
        )
        if chance.random() < (0.05 if passes or fault else 0.4):
            names.remove(chance.choice(names[:3]))
        if fault == "tool_skipped":
            names = [name for name in names if name != "lookup_order"]
        calls = [ToolCall(name, {"order": case, "note": chance.randrange(3)}) for name in names]
        for call in calls:
            is_hit = call.name == "lookup_order"
            call.error = "503" if (is_hit and fault == "tool_failed") or chance.random() < 0.02 else None
            call.arguments["order"] += "0" * (is_hit and fault == "argument")
        text = f"About {case}, wording {chance.random()}"
        output = {"format": text, "same_answer": SUBJECTS["same_answer"]}.get(
            fault, json.dumps({"text": text})
        )
        return trial(float(passes), calls, output=output)


def is_found(seed, kind, cases, trials, size):
    """A cause is planted in so many cases that usually pass."""
    chance = random.Random(f"{seed} {kind} {cases} {trials} {size}")
    agent = Noisy(chance, cases)
    broken = chance.sample([case for case, rate in agent.rates.items() if rate > 0.8], size)
    for case in broken if kind == "tag" else ():
        agent.tags[case].append("french")
    causes, _ = causes_of(agent.run(trials), agent.run(trials, kind, broken), agent.tags, agent.metadata)
    return any((cause.kind, cause.subject) == (kind, SUBJECTS[kind]) for cause in causes)


def shows_any(seed, cases, baseline_trials, candidate_trials):
    """Between two runs of one noisy agent."""
    agent = Noisy(random.Random(seed), cases)
    return bool(
        causes_of(agent.run(baseline_trials), agent.run(candidate_trials), agent.tags, agent.metadata)[0]
    )


def tau_bench():
    """Each case's four trials of gpt-4o on the airline tasks, and its metadata and tags."""

    def rows(name):
        return map(json.loads, (PUBLIC / "runs/tau-airline" / name).read_text().splitlines())

    tools = {(row["case_id"], row["trial"]): row["tools_called"] for row in rows("gpt-4o.tools-called.jsonl")}
    trials = {}
    for row in rows("gpt-4o.jsonl"):
        trials.setdefault(row["case_id"], []).append(trial(row["score"], tools[row["case_id"], row["trial"]]))
    cases = list(rows("cases.jsonl"))
    return (
        trials,
        {c["id"]: c.get("tags", ()) for c in cases},
        {c["id"]: c.get("metadata", {}) for c in cases},
    )


def splits():
    """Every way to take a baseline and a candidate from four trials."""
    groups = [group for size in (1, 2, 3) for group in combinations(range(4), size)]
    return [(old, new) for old, new in permutations(groups, 2) if set(old).isdisjoint(new)]


def tau_shows_any(data, old, new, chance=None):
    """With `chance`, each case's trials are shuffled first."""
    trials, tags, metadata = data
    order = {case: chance.sample(each, 4) if chance else each for case, each in trials.items()}
    runs = [{case: [each[n] for n in taken] for case, each in order.items()} for taken in (old, new)]
    return bool(causes_of(*runs, tags, metadata)[0])
