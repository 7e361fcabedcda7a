"""The workloads on Arize Phoenix, with SQLite."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.bench import workload
from tests.bench.harness import CLIENTS, Server
from tests.support.waiting import until

# A trimmed form of the query behind its table of examples.
PAGE = """query($id: ID!) { node(id: $id) { ... on Dataset { examples(first: 50) {
  edges { cursor node { id externalId datasetSplits { id name color } revision { input output metadata } } }
  pageInfo { endCursor hasNextPage } } } } }"""
SPAN_COUNT = "query($id: ID!) { node(id: $id) { ... on Project { recordCount } } }"


class Phoenix(Server):
    def __init__(self, venv: Path, home: Path, port: int):
        env = {
            "PHOENIX_HOST": "127.0.0.1",
            "PHOENIX_PORT": str(port),
            "PHOENIX_GRPC_PORT": str(port + 1),
            "PHOENIX_WORKING_DIR": str(home),
            "PHOENIX_TELEMETRY_ENABLED": "false",
            "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
        }
        super().__init__([venv / "bin/phoenix", "serve"], env, port, home, "/healthz")

    def graphql(self, query: str, **variables) -> dict:
        reply = self.post("/graphql", {"query": query, "variables": variables})
        if reply.get("errors"):
            raise RuntimeError(reply["errors"])
        return reply["data"]

    def upload(self, name: str, action: str, cases: list[dict]) -> dict:
        body = {
            "name": name,
            "action": action,
            "example_ids": [c["id"] for c in cases],
            "inputs": [{"input": c["input"]} for c in cases],
            "outputs": [{"reference": c["reference"], "expected_tools": c["expected_tools"]} for c in cases],
            "metadata": [{"tags": c["tags"]} for c in cases],
        }
        return self.post("/v1/datasets/upload?sync=true", body)["data"]

    def examples(self, dataset: str) -> list[dict]:
        return self.get(f"/v1/datasets/{dataset}/examples")["data"]["examples"]

    def project(self) -> str:
        return self.get("/v1/projects/default")["data"]["id"]

    def span_count(self, project: str) -> int:
        return self.graphql(SPAN_COUNT, id=project)["node"]["recordCount"]

    def record_result(self, experiment: str, example: str, result: dict) -> None:
        times = {"start_time": "2026-01-01T00:00:00Z", "end_time": "2026-01-01T00:00:01Z"}
        body = {"dataset_example_id": example, "output": result["output"], "repetition_number": 1}
        run = self.post(f"/v1/experiments/{experiment}/runs", body | times)["data"]["id"]
        for name, score in result["scores"].items():
            body = {
                "experiment_run_id": run,
                "name": name,
                "annotator_kind": "CODE",
                "result": {"score": score},
            }
            self.post("/v1/experiment_evaluations", body | times)

    def measure_sets(self, n):
        cases = workload.cases(n)
        with self.timed("create"):
            dataset = self.upload("big", "create", cases)["dataset_id"]
        with self.timed("pull"):
            assert len(self.examples(dataset)) == n
        with self.timed("append"):
            assert self.upload("big", "append", workload.cases(100, start=n))["num_created_examples"] == 100
        for _ in range(5):
            with self.timed("page"):
                assert len(self.graphql(PAGE, id=dataset)["node"]["examples"]["edges"]) == 50

    def measure_traces(self, n):
        """Its cases from these traces are empty, so that step is not measured."""
        batches, project = workload.otlp_batches(n), self.project()
        with self.timed("ingest"):
            for batch in batches:
                self.export(batch).raise_for_status()
            until(lambda: self.span_count(project) == n * workload.SPANS_PER_TRACE, 900, every=0.5)

    def measure_runs(self, n, repeats):
        dataset = self.upload("runs", "create", workload.cases(n))["dataset_id"]
        example = {e["id"]: e["node_id"] for e in self.examples(dataset)}

        def record(results):
            with self.timed("record"), ThreadPoolExecutor(CLIENTS) as pool:
                run = self.post(f"/v1/datasets/{dataset}/experiments", {})["data"]["id"]
                list(pool.map(lambda r: self.record_result(run, example[r["case_id"]], r), results))
            return run

        runs = [record(workload.results(n, run)) for run in range(max(2, repeats))][:2]
        for _ in range(repeats):
            with self.timed("compare"):
                assert all(len(self.get(f"/v1/experiments/{run}/json")) == n for run in runs)
