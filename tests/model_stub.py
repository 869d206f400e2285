"""A loopback server that speaks the OpenAI, xAI, Anthropic and Gemini APIs, and keeps count of what it was sent."""

import json
import sys
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY_VARIABLES = {
    "openai": "OPENAI_API_KEY",
    "anthropic": "ANTHROPIC_API_KEY",
    "gemini": "GEMINI_API_KEY",
    "xai": "XAI_API_KEY",
}


@dataclass
class Call:
    path: str
    headers: dict
    body: dict
    started: float = field(default_factory=time.monotonic)
    ended: float | None = None
    billed_tokens: int = 0

    @property
    def api(self):
        marks = {
            ":generateContent": "gemini",
            "/messages": "anthropic",
            ":rawPredict": "anthropic",
            "/responses": "responses",
        }
        return next((api for mark, api in marks.items() if mark in self.path), "chat")

    @property
    def model(self):
        return self.body.get("model") or self.path.rpartition("/")[2].partition(":")[0]

    @property
    def system(self):
        if self.api == "gemini":
            return self.body.get("systemInstruction", {"parts": [{"text": ""}]})["parts"][0]["text"]
        if self.api == "responses":
            return self.body.get("instructions", "")
        return self.body.get("system") or "".join(m["content"] for m in self.body["messages"] if m["role"] == "system")

    @property
    def turns(self):
        if self.api == "gemini":
            return [turn["parts"][0]["text"] for turn in self.body["contents"]]
        messages = self.body.get("messages") or self.body["input"]
        return [message.get("content") for message in messages if message.get("role") != "system"]

    @property
    def prompt(self):
        return self.turns[-1]


@dataclass
class Text:
    """A 200 in the caller's own API. `ending` is "stop", "cut_off" or "refused"; `calls` are (name, arguments)."""

    text: str | None
    ending: str = "stop"
    input_tokens: int = 100
    output_tokens: int = 10
    model: str | None = None
    calls: list = field(default_factory=list)

    def body(self, call):
        calls = [
            (f"call_{len(call.body.get('contents') or call.body.get('input') or call.body['messages'])}_{n}", *each)
            for n, each in enumerate(self.calls)
        ]
        ending = ("stop", "cut_off", "refused").index(self.ending)
        return getattr(self, f"_{call.api}")(self.model or call.model, ending, calls)

    def _anthropic(self, model, ending, calls):
        text = [] if self.text is None else [{"type": "text", "text": self.text}]
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": text + [{"type": "tool_use", "id": id, "name": name, "input": x} for id, name, x in calls],
            "stop_reason": ("tool_use" if calls else "end_turn", "max_tokens", "refusal")[ending],
            "usage": {"input_tokens": self.input_tokens, "output_tokens": self.output_tokens},
        }

    def _gemini(self, model, ending, calls):
        parts = [] if self.text is None else [{"text": self.text}]
        parts += [{"functionCall": {"name": name, "args": x}, "thoughtSignature": "c2ln"} for _, name, x in calls]
        content = {"role": "model"} | ({"parts": parts} if parts else {})
        return {
            "candidates": [{"content": content, "finishReason": ("STOP", "MAX_TOKENS", "SAFETY")[ending]}],
            "modelVersion": model,
            "usageMetadata": {"promptTokenCount": self.input_tokens, "candidatesTokenCount": self.output_tokens},
        }

    def _responses(self, model, ending, calls):
        items = [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}]
        if self.text is not None:
            content = [{"type": "output_text", "text": self.text, "annotations": []}]
            items.append({"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": content})
        items += [
            {"type": "function_call", "call_id": id, "name": name, "arguments": json.dumps(x)} for id, name, x in calls
        ]
        return {
            "model": model,
            "status": "incomplete" if ending else "completed",
            "incomplete_details": (None, {"reason": "max_output_tokens"}, {"reason": "content_filter"})[ending],
            "output": items,
            "usage": {"input_tokens": self.input_tokens, "output_tokens": self.output_tokens},
        }

    def _chat(self, model, ending, calls):
        read, written = self.input_tokens, self.output_tokens
        message = {"role": "assistant", "content": self.text}
        if calls:
            message["tool_calls"] = [
                {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(x)}}
                for id, name, x in calls
            ]
        reason = ("tool_calls" if calls else "stop", "length", "content_filter")[ending]
        return {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 1,
            "model": model,
            "choices": [{"index": 0, "message": message, "finish_reason": reason}],
            "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
        }


@dataclass
class Raw:
    """Any response. A `status` of `None` drops the connection."""

    status: int | None
    body: object = None
    headers: dict = field(default_factory=dict)


DROP = Raw(None)
BROKEN_JSON = Raw(200, b'{"choices": [{"mess')


def error(status, message="Something went wrong.", /, headers=None, **fields):
    return Raw(status, {"error": {"message": message, **fields}}, headers or {})


class Stub(ThreadingHTTPServer):
    """Set `answer` to a function from a `Call` to a string, a `Text` or a `Raw`, or give `script` what comes first."""

    daemon_threads = True
    request_queue_size = 512

    def __init__(self, answer=lambda call: "ok", latency_seconds=0.0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.latency_seconds = answer, latency_seconds
        self.script, self.calls = [], []
        self.in_flight = self.most_in_flight = 0
        self.lock = threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # clients are killed and time out on purpose
            super().handle_error(request, client_address)

    def respond(self, call):
        with self.lock:
            self.calls.append(call)
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
            scripted = self.script.pop(0) if self.script else None
        response = self.answer(call) if scripted is None else scripted
        time.sleep(max(0.0, call.started + self.latency_seconds - time.monotonic()))
        response = Text(response) if isinstance(response, str) else response
        if isinstance(response, Text):
            call.billed_tokens = response.input_tokens + response.output_tokens
            response = Raw(200, response.body(call))
        with self.lock:
            self.in_flight -= 1
        call.ended = time.monotonic()
        return response


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        sent = self.rfile.read(size := int(self.headers["content-length"]))
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.respond(Call(self.path, headers, json.loads(sent))) if len(sent) == size else DROP
        if response.status is None:
            self.close_connection = True
            return
        content = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
        self.send_response(response.status)
        for name, value in {
            "content-type": "application/json",
            "content-length": len(content),
            **response.headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
