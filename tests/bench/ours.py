"""The workloads on Evalshelf."""

import random
import re
import subprocess
from itertools import product

from tests.bench import workload
from tests.bench.harness import Server
from tests.support import planted
from tests.support.api import EVALS, SETS, jsonl


def result_rows(results):
    """A row for each score. The first of a case has its output."""
    return [
        {"case_id": result["case_id"], "name": name, "score": score}
        | ({} if n else {"output": result["output"]})
        for result in results
        for n, (name, score) in enumerate(result["scores"].items())
    ]


class Evalshelf(Server):
    def __init__(self, venv, home, port, database=None):
        command = [venv / "bin/evalshelf", "serve", "--port", str(port)]
        super().__init__(
            command,
            {"EVALSHELF_DATA_DIR": str(home), "EVALSHELF_DATABASE_URL": database or ""},
            port,
            home,
            "/healthz",
        )
        key = subprocess.check_output([command[0], "manage", "key", "create"], env=self.env, text=True)
        self.http.headers["Authorization"] = f"Bearer {key.strip()}"

    def create(self, name, cases):
        return self.post(SETS, {"name": name, "agent": workload.AGENT, "cases": cases})

    def record(self, name, run_id, body):
        target = {"agent": workload.AGENT, "version": run_id, "set": name, "run_id": run_id}
        headers = {"Content-Type": "application/x-ndjson"}
        return self.http.post(
            f"{EVALS}/results", params=target, content=body, headers=headers
        ).raise_for_status()

    def measure_sets(self, n):
        cases = workload.cases(n)
        with self.timed("create"):
            assert self.create("big", cases)["case_count"] == n
        with self.timed("pull"):
            pulled = self.get(f"{SETS}/big")
        assert [case["id"] for case in pulled["cases"]] == [case["id"] for case in cases]
        # A full set takes no more, so the 100 go into one that is 100 short.
        self.create("nearly", cases[:-100])
        with self.timed("append"):
            assert self.post(f"{SETS}/nearly/cases", {"cases": cases[-100:]})["added"] == 100
        self.record("big", "scored", jsonl(result_rows(workload.results(n // 5, 0))))
        for _ in range(5):
            with self.timed("page"):
                page = self.http.get("/evals/sets/big").raise_for_status().text
        assert len(re.findall(r">(pass|\d failing)<", page)) >= 50
        scripts = re.findall(r'<script[^>]* src="([^"]+)"', page)
        self.note("javascript", sum(self.http.get(src).num_bytes_downloaded for src in scripts) / 1000)

    def measure_traces(self, n):
        batches = workload.otlp_batches(n)
        with self.timed("ingest"):
            for batch in batches:
                self.export(batch).raise_for_status()
            assert self.get("/api/v1/traces", limit=1)["count"] == n
        self.create("from-traces", [])
        wanted = {"range": {"from": "0"}, "sample": min(n // 2, 1000), "reference_from_answer": True}
        with self.timed("from_traces"):
            added = self.post(f"{SETS}/from-traces/cases/from-traces", wanted | {"expected_tools": True})
        assert added["added"] == wanted["sample"]

    def measure_runs(self, n, repeats):
        self.create("runs", workload.cases(n))
        for run in range(max(2, repeats)):
            body = jsonl(result_rows(workload.results(n, run)))
            with self.timed("record"):
                assert self.record("runs", f"run-{run}", body).json()["cases"] == n
        for _ in range(repeats):
            with self.timed("compare"):
                compared = self.get(f"{EVALS}/compare", baseline="run-0", candidate="run-1", causes=False)
        assert sum(compared["counts"].values()) == n

    def measure_repeats(self, n, repeats):
        """Continuous scores are the slowest, since no two cases are alike."""
        self.create("repeats", workload.cases(n))
        chance, ids = random.Random(1), [case["id"] for case in workload.cases(n)]
        kinds = {
            "compare_passes": (10, "x", lambda: float(chance.random() < 0.75)),
            "compare_continuous": (3, "xyz", chance.random),
        }
        for name, (trials, evaluators, score) in kinds.items():
            for side in "ab":
                rows = [
                    {"case_id": case_id, "trial": trial, "name": evaluator, "score": score()}
                    for case_id, trial, evaluator in product(ids, range(trials), evaluators)
                ]
                self.record("repeats", f"{name}-{side}", jsonl(rows))
            for _ in range(repeats):
                with self.timed(name):
                    pair = {"baseline": f"{name}-a", "candidate": f"{name}-b"}
                    assert self.get(f"{EVALS}/compare", margin=0.1, causes=False, **pair)["paired"] == n

    def measure_causes(self, n, repeats):
        """A noisy agent with outputs, calls, latency and usage, that now skips a tool in some cases."""
        agent = planted.Noisy(random.Random(1), n)
        labelled = [
            {"id": i, "input": i, "tags": agent.tags[i], "metadata": agent.metadata[i]} for i in agent.rates
        ]
        self.create("causes", labelled)
        for trials in (1, 3):
            for side, broken in (("a", ()), ("b", set(list(agent.rates)[::20]))):
                rows = planted.as_rows(agent.run(trials, "tool_skipped", broken))
                used = [{"model": "gpt-4o", "input_tokens": 900 + n, "output_tokens": 80} for n in range(997)]
                rows = [row | used[n % 997] | {"latency_ms": n} for n, row in enumerate(rows)]
                self.record("causes", f"causes-{trials}-{side}", jsonl(rows))
            pair = {"baseline": f"causes-{trials}-a", "candidate": f"causes-{trials}-b"}
            for _ in range(repeats):
                with self.timed(f"verdict_{trials}"):
                    self.get(f"{EVALS}/compare", causes=False, **pair)
                with self.timed(f"causes_{trials}"):
                    assert self.get(f"{EVALS}/compare", **pair)["causes"][0]["subject"] == "lookup_order"

    def measure_small_writes(self, scale):
        """In turns, so that a drift of the machine touches both sizes alike."""
        sizes = {"score_small": int(500 * scale), "score_large": int(50_000 * scale)}
        for name, size in sizes.items():
            rows = [{"case_id": f"c{n}", "name": "Tone", "score": n / size} for n in range(size)]
            self.record("unstored", name, jsonl(rows))
        for n in range(15):
            for name, size in sizes.items():
                with self.timed(name):
                    score = {"name": "Tone", "value": 1, "run_id": name, "case_id": f"c{n % size}"}
                    assert self.post(f"{EVALS}/scores", score)["passed"]
