"""Requests that real agent frameworks sent, each folder with the cases that it must give."""

import json

import pytest
from markupsafe import escape

from tests.support.api import ok
from tests.support.data import OWN

FOLDERS = sorted(path for path in (OWN / "traces").iterdir() if path.is_dir())
TYPES = {".pb": "application/x-protobuf", ".json": "application/json"}


@pytest.mark.parametrize("order", [1, -1], ids=["as sent", "reversed"])
@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_frameworks_traces_become_its_cases(api, folder, order):
    expected = json.loads((folder / "expected.json").read_text())
    for file in sorted(folder.glob("[0-9]*"))[::order]:
        headers = {"Content-Type": TYPES[file.suffix]}
        response = api.post(f"/v1/{file.name.split('.')[1]}", content=file.read_bytes(), headers=headers)
        assert response.status_code == 200 and response.content in (b"", b"{}")
    api.create(agent=expected["agent"])
    ok(
        api.from_traces(
            range={"from": "0", "to": str(2**62)}, expected_tools=True, reference_from_answer=True
        )
    )
    assert [
        (case["source"]["trace_id"], case["input"], case["expected_tools"], case.get("reference"))
        for case in api.pull()["cases"]
    ] == [
        (trace["trace_id"], trace["input"] or "", trace["expected_tools"], trace.get("reference"))
        for trace in sorted(expected["traces"], key=lambda trace: -int(trace["start_unix_nano"]))
    ]
    for wanted in expected["traces"]:
        trace, page = api.trace(wanted["trace_id"]), api.get(f"/traces/{wanted['trace_id']}").text
        assert (trace["input"], trace["answer"]) == (wanted["input"], wanted.get("reference"))
        assert (
            trace["tools"] == wanted["expected_tools"]
            and escape(wanted["input"] or "No text was sent") in page
        )
        if "tool_calls" in wanted:
            calls = [(call["name"], call["arguments"], bool(call["error"])) for call in trace["tool_calls"]]
            assert calls == [
                (call["name"], call["arguments"], call["error"]) for call in wanted["tool_calls"]
            ]
            assert (trace["session_id"], trace["model"]) == (wanted["session_id"], wanted["model"])
            assert wanted["tokens"] in (None, {side: trace[f"{side}_tokens"] for side in ("input", "output")})
        elif "no-content" not in folder.name:
            assert all(isinstance(call["arguments"], dict) for call in trace["tool_calls"])
        assert trace["agent"] == expected["agent"] and trace["model"]
        assert "no-content" in folder.name or all(call["result"] for call in trace["tool_calls"])
    api.create(name="chats", agent=expected["agent"])
    ok(api.from_traces("chats", range={"from": "0", "to": str(2**62)}, history=True))
    inputs = {case["source"]["trace_id"]: case["input"] for case in api.pull("chats")["cases"]}
    for wanted in expected["traces"]:
        given = inputs[wanted["trace_id"]]
        if "messages" in wanted:
            assert given == (wanted["messages"] if len(wanted["messages"]) > 1 else wanted["input"])
        elif "2207" in (wanted["input"] or ""):
            assert len(given) > 2 and given[-1] == {"role": "user", "content": wanted["input"]}
        else:
            assert given == (wanted["input"] or "")
    # The Claude Agent SDK's counts leave much out, and none is better than a flattering one.
    has_tokens = any(trace["input_tokens"] for trace in ok(api.get("/api/v1/traces"))["results"])
    assert has_tokens == ("claude" not in folder.name)
