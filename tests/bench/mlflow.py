"""The workloads on MLflow, with SQLite, at its leanest: one worker and no job runners."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.bench import workload
from tests.bench.harness import CLIENTS, Server
from tests.support.waiting import until

API = "/api/3.0/mlflow"
LOCATION = {"type": "MLFLOW_EXPERIMENT", "mlflow_experiment": {"experiment_id": "0"}}


class MLflow(Server):
    def __init__(self, venv: Path, home: Path, port: int):
        command = [venv / "bin/mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
        command += ["--backend-store-uri", f"sqlite:///{home}/mlflow.db"]
        env = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
        command += ["--workers", "1"]
        env["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
        super().__init__(command, env, port, home, "/health")

    def export(self, batch: bytes):
        return super().export(batch, {"x-mlflow-experiment-id": "0"})

    def new_dataset(self, name: str) -> str:
        return self.post(f"{API}/datasets/create", {"name": name, "experiment_ids": ["0"]})["dataset"][
            "dataset_id"
        ]

    def upsert(self, dataset: str, records: list[dict]) -> int:
        return self.post(f"{API}/datasets/{dataset}/records", {"records": json.dumps(records)})[
            "inserted_count"
        ]

    def add_cases(self, dataset: str, cases: list[dict]) -> int:
        records = [
            {
                "inputs": {"input": c["input"]},
                "expectations": {"reference": c["reference"], "expected_tools": c["expected_tools"]},
                "tags": {"id": c["id"], "tags": ",".join(c["tags"])},
            }
            for c in cases
        ]
        return self.upsert(dataset, records)

    def records(self, dataset: str, page: int, limit: int = 10**6) -> list[dict]:
        rows, token = [], {}
        while len(rows) < limit:
            reply = self.get(f"{API}/datasets/{dataset}/records", max_results=page, **token)
            rows += json.loads(reply["records"])
            if not reply.get("next_page_token"):
                break
            token = {"page_token": reply["next_page_token"]}
        return rows

    def search(self, limit: int, where: str = "") -> list[dict]:
        rows, token = [], {}
        while len(rows) < limit:
            body = {"locations": [LOCATION], "filter": where, "max_results": min(500, limit - len(rows))}
            reply = self.post(f"{API}/traces/search", body | token)
            rows += reply.get("traces", [])
            if not reply.get("next_page_token"):
                break
            token = {"page_token": reply["next_page_token"]}
        return rows

    def span_count(self) -> int:
        body = {"experiment_ids": ["0"], "view_type": "SPANS", "metric_name": "span_count"}
        reply = self.post(f"{API}/traces/metrics", body | {"aggregations": [{"aggregation_type": "COUNT"}]})
        return int(sum(p["values"]["COUNT"] for p in reply.get("data_points", [])))

    def record_result(self, run: str, result: dict) -> None:
        """One request per case: a span-less trace that carries its three assessments."""
        now, trace_id = "2026-01-02T00:00:00Z", f"tr-{uuid.uuid4().hex}"
        common = {
            "source": {"source_type": "CODE", "source_id": "bench"},
            "create_time": now,
            "last_update_time": now,
        }
        info = {
            "trace_id": trace_id,
            "trace_location": LOCATION,
            "request_time": now,
            "execution_duration": "1s",
            "state": "OK",
            "request_preview": result["case_id"],
            "response_preview": result["output"],
            "trace_metadata": {"mlflow.sourceRun": run},
            "assessments": [
                {"assessment_name": name, "trace_id": trace_id, "feedback": {"value": score}, **common}
                for name, score in result["scores"].items()
            ],
        }
        self.post(f"{API}/traces", {"trace": {"trace_info": info}})

    def measure_sets(self, n):
        cases = workload.cases(n)
        with self.timed("create"):
            dataset = self.new_dataset("big")
            assert self.add_cases(dataset, cases) == n
        with self.timed("pull"):
            assert len(self.records(dataset, page=n)) == n
        with self.timed("append"):
            assert self.add_cases(dataset, workload.cases(100, start=n)) == 100
        for _ in range(5):
            with self.timed("page"):
                assert len(self.records(dataset, page=50, limit=50)) == 50

    def measure_traces(self, n):
        batches = workload.otlp_batches(n)
        with self.timed("ingest"):
            for batch in batches:
                self.export(batch).raise_for_status()
            until(lambda: self.span_count() == n * workload.SPANS_PER_TRACE, every=0.5)
        dataset = self.new_dataset("from-traces")
        with self.timed("from_traces"):
            self.cases_from_traces(dataset, n)

    def cases_from_traces(self, dataset, n):
        """MLflow does this in the client."""
        ids, records = [t["trace_id"] for t in self.search(n // 2)], []
        for i in range(0, len(ids), 100):
            for trace in self.get(f"{API}/traces/batchGet", trace_ids=ids[i : i + 100])["traces"]:
                root = next(s for s in trace["spans"] if not s.get("parent_span_id"))
                values = {a["key"]: a.get("value") for a in root["attributes"]}
                source = {
                    "source_type": "TRACE",
                    "source_data": {"trace_id": trace["trace_info"]["trace_id"]},
                }
                inputs, outputs = values["gen_ai.input.messages"], values["gen_ai.output.messages"]
                records.append(
                    {"inputs": {"messages": inputs}, "outputs": {"messages": outputs}, "source": source}
                )
        assert self.upsert(dataset, records) == n // 2

    def measure_runs(self, n, repeats):
        def record(results):
            with self.timed("record"), ThreadPoolExecutor(CLIENTS) as pool:
                run = self.post("/api/2.0/mlflow/runs/create", {"experiment_id": "0"})["run"]["info"][
                    "run_id"
                ]
                list(pool.map(lambda r: self.record_result(run, r), results))
            return run

        runs = [record(workload.results(n, run)) for run in range(max(2, repeats))][:2]
        for _ in range(repeats):
            with self.timed("compare"):
                assert all(len(self.search(n, f"attributes.run_id = '{run}'")) == n for run in runs)
