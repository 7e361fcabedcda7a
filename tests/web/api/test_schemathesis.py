"""Requests generated from the OpenAPI document get no 500, and only answers that it describes.

For a long pass, set EXAMPLES=300.
"""

import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.support import otlp
from tests.support.api import cases, ok, scores

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# Names that exist, so that requests get past the 404. Deletes would take them away, and so get none.
CONFIG = """
[[operations]]
exclude-method = "DELETE"
[operations.parameters]
"path.name" = "core"
"path.run_id" = "b"
"path.trace_id" = "%s"
"path.span_id" = "0000000000000001"
baseline = "a"
candidate = "b"
"""


def test_the_api_does_what_its_document_says(own_server, tmp_path):
    examples = os.environ.get("EXAMPLES")
    (tmp_path / "schemathesis.toml").write_text(CONFIG % otlp.trace_id(1))
    with own_server, own_server.api() as api:
        api.create(cases("a", "b"))
        api.record("a", scores(a=1, b=1))
        api.record("b", scores(a=0, b=1))
        api.spans(otlp.agent(1))
        command = [
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{own_server.url}/openapi.json"),
            *("--header", f"Authorization: Bearer {api.key}", "--checks", CHECKS, "--seed", "1"),
            *("--header", "X-Dataset-ID: default", "--header", "X-Tenant-ID: default"),
            *("--phases", "coverage,fuzzing" if examples else "fuzzing", "--max-examples", examples or "5"),
            *("--suppress-health-check", "all"),
        ]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        print(done.stdout[-1500:])
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Traceback" not in own_server.log.read_text()


@pytest.mark.both_databases
def test_no_filter_fails_on_a_value_that_a_database_cannot_hold(api):
    api.create(cases("a"))
    api.record("b", scores(a=1))
    statuses = Counter()
    for path, operations in ok(api.get("/openapi.json"))["paths"].items():
        parameters = [p for p in operations.get("get", {}).get("parameters", []) if p["in"] == "query"]
        needed = {parameter["name"]: "b" for parameter in parameters if parameter["required"]}
        url = re.sub("{.*?}", "1", path.replace("{name}", "core").replace("{run_id}", "b"))
        for name in {parameter["name"] for parameter in parameters} - {"page", "limit"}:
            for value in ("É%_\\", "\0", 2**63):
                statuses[api.get(url, params=needed | {name: value}).status_code] += 1
    assert statuses.keys() == {200, 404, 422} and statuses[200] > 50
