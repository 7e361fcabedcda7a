"""A loopback HTTP server that answers as a test tells it to."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Seen(NamedTuple):
    path: str
    headers: dict
    body: object
    raw: bytes = b""


class Stub(ThreadingHTTPServer):
    """`answer` takes a Seen. It returns a body, or (status, body, headers), or None to hang up."""

    request_queue_size = 64

    def __init__(self, answer, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.answer, self.seen = answer, []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_json = body and "json" in self.headers.get("Content-Type", "")
        seen = Seen(self.path, self.headers, json.loads(body) if is_json else body, body)
        self.server.seen.append(seen)
        if (answer := self.server.answer(seen)) is None:
            return
        status, content, headers = answer if isinstance(answer, tuple) else (200, answer, {})
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {
                "Content-Type": "application/json",
                "Content-Length": len(content),
                **headers,
            }.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_PATCH = do_DELETE = do_CONNECT = do_POST

    def log_message(self, *_):
        pass


def completion(content, **message):
    """An OpenAI-compatible answer."""
    choice = {
        "index": 0,
        "finish_reason": "stop",
        "message": {"role": "assistant", "content": content, **message},
    }
    return {"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 3}}


def judged_case(seen):
    return json.loads(seen.body["messages"][-1]["content"].removeprefix("<case>").removesuffix("</case>"))
