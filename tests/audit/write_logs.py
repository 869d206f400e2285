"""Write tests/fixtures/logs with the real SDKs and exporters: `python tests/audit/write_logs.py NAME`.

Each plays one conversation against a scripted model on a loopback port. The user names order A-1001, the model looks it
up, and then refunds A-1002. It needs langfuse, langsmith, langchain, langchain-openai, pydantic-ai-slim,
claude-agent-sdk, opentelemetry-sdk, opentelemetry-exporter-otlp-proto-common and
opentelemetry-instrumentation-openai-v2 (with opentelemetry-util-genai 0.4b0), which the tests themselves do not.
"""

import asyncio
import json
import os
import sys
import tempfile
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

LOGS = Path(__file__).parents[1] / "fixtures" / "logs"
SYSTEM, REQUEST = "You are a shop's support agent.", "Please refund order A-1001. It came broken."
CALLS = [("get_order", {"order_id": "A-1001"}), ("refund_order", {"order_id": "A-1002"})]
SCHEMA = {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]}
RUNS = {}


def get_order(order_id: str) -> str:
    """Look up an order."""
    return json.dumps({"order_id": order_id, "item": "kettle", "total": 39.5})


def refund_order(order_id: str) -> str:
    """Refund an order."""
    return "Refunded."


FUNCTIONS = {"get_order": get_order, "refund_order": refund_order}


class Stub(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if "/runs" in self.path:
            RUNS.setdefault(body["id"], {}).update({key: each for key, each in body.items() if each is not None})
            self.send("{}")
        elif "/messages" in self.path:
            self.send(anthropic_stream(body), "text/event-stream")
        else:
            self.send(json.dumps(chat_completion(body)))

    do_PATCH = do_POST

    def do_GET(self):
        self.send("{}")

    def send(self, text, kind="application/json"):
        self.send_response(200)
        self.send_header("content-type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


def chat_completion(body):
    turn = sum(each["role"] == "tool" for each in body["messages"])
    message = {"role": "assistant", "content": "It is refunded."}
    if turn < len(CALLS):
        function = {"name": CALLS[turn][0], "arguments": json.dumps(CALLS[turn][1])}
        call = {"id": f"call_{turn + 1}", "type": "function", "function": function}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if turn < len(CALLS) else "stop"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    reply = {"id": f"reply_{turn}", "object": "chat.completion", "created": 1798761600, "model": "scripted"}
    return reply | {"choices": [choice], "usage": usage}


def anthropic_stream(body):
    turn = json.dumps(body["messages"]).count('"tool_result"') if body.get("tools") else len(CALLS)
    block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": "It is refunded."}, "end_turn"
    if turn < len(CALLS):
        block = {"type": "tool_use", "id": f"call_{turn + 1}", "name": f"mcp__shop__{CALLS[turn][0]}", "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(CALLS[turn][1])}, "tool_use"
    message = {"id": f"reply_{turn}", "type": "message", "role": "assistant", "model": "scripted", "content": []}
    events = [
        {"type": "message_start", "message": message | {"usage": {"input_tokens": 1, "output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 1}},
        {"type": "message_stop"},
    ]
    return "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events)


def openai_loop(client):
    definitions = [
        {"name": name, "description": each.__doc__, "parameters": SCHEMA} for name, each in FUNCTIONS.items()
    ]
    tools = [{"type": "function", "function": each} for each in definitions]
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": REQUEST}]
    while True:
        reply = client.chat.completions.create(model="scripted", messages=messages, tools=tools).choices[0].message
        if not reply.tool_calls:
            return
        messages.append(reply.model_dump(exclude_none=True))
        for call in reply.tool_calls:
            result = FUNCTIONS[call.function.name](**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def langchain_loop(url, callback):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(model="scripted", base_url=url, api_key="test")
    agent = create_agent(model, list(FUNCTIONS.values()), system_prompt=SYSTEM)
    agent.invoke({"messages": [("user", REQUEST)]}, {"callbacks": [callback]})


def tracer_and_exporter():
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    return provider, exporter


def otel_console(url, capture="SPAN_ONLY"):
    """What `ConsoleSpanExporter` prints for the OpenAI instrumentation."""
    os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = capture
    os.environ["OTEL_SEMCONV_STABILITY_OPT_IN"] = "gen_ai_latest_experimental"
    from openai import OpenAI
    from opentelemetry.instrumentation.openai_v2 import OpenAIInstrumentor

    provider, exporter = tracer_and_exporter()
    OpenAIInstrumentor().instrument(tracer_provider=provider)
    with provider.get_tracer("shop").start_as_current_span("ticket"):
        openai_loop(OpenAI(base_url=url, api_key="test"))
    return "".join(span.to_json() + "\n" for span in exporter.get_finished_spans())


def otel_no_content(url):
    return otel_console(url, "NO_CONTENT")


def otel_otlp(url):
    """Pydantic AI's spans in OTLP's JSON, as the Collector's file exporter writes them."""
    from google.protobuf.json_format import MessageToDict
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
    from pydantic_ai import Agent, InstrumentationSettings
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    provider, exporter = tracer_and_exporter()
    Agent.instrument_all(InstrumentationSettings(tracer_provider=provider))
    model = OpenAIChatModel("scripted", provider=OpenAIProvider(base_url=url, api_key="test"))
    Agent(model, instructions=SYSTEM, tools=list(FUNCTIONS.values())).run_sync(REQUEST)
    return json.dumps(MessageToDict(encode_spans(exporter.get_finished_spans()))) + "\n"


def langfuse_rows(url, play):
    """The SDK's own input and output, in the rows of its API's model. A server would have made the rows."""
    from langfuse import Langfuse
    from langfuse.api import ObservationV2
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    exporter = InMemorySpanExporter()
    client = Langfuse(public_key="test", secret_key="test", base_url=url, span_exporter=exporter)
    with client.start_as_current_observation(name="ticket"):
        play()
    client.flush()
    rows = [
        ObservationV2(
            id=f"{span.context.span_id:016x}",
            trace_id=f"{span.context.trace_id:032x}",
            project_id="shop",
            start_time=datetime.fromtimestamp(span.start_time / 1e9, UTC),
            name=span.name,
            type=span.attributes["langfuse.observation.type"].upper(),
            **{key: span.attributes.get(f"langfuse.observation.{key}") for key in ("input", "output")},
        )
        for span in reversed(exporter.get_finished_spans())  # the API lists the latest first
    ]
    return "".join(row.json() + "\n" for row in rows)


def langfuse_openai(url):
    from langfuse.openai import OpenAI

    return langfuse_rows(url, lambda: openai_loop(OpenAI(base_url=url, api_key="test")))


def langfuse_langchain(url):
    from langfuse.langchain import CallbackHandler

    return langfuse_rows(url, lambda: langchain_loop(url, CallbackHandler()))


def langsmith_runs(url, play):
    """The runs as the SDK sends them, less what they say about this machine."""
    from langsmith import Client, tracing_context

    client = Client(api_url=url, api_key="test", auto_batch_tracing=False, omit_traced_runtime_info=True)
    with tracing_context(enabled=True, client=client):
        play(client)
    for run in RUNS.values():
        run.get("extra", {}).pop("runtime", None)
    return "".join(json.dumps(run) + "\n" for run in RUNS.values())


def langsmith_langchain(url):
    from langchain_core.tracers import LangChainTracer

    return langsmith_runs(url, lambda client: langchain_loop(url, LangChainTracer(client=client)))


def langsmith_openai(url):
    from langsmith import traceable
    from langsmith.wrappers import wrap_openai
    from openai import OpenAI

    ticket = traceable(name="ticket")(lambda: openai_loop(wrap_openai(OpenAI(base_url=url, api_key="test"))))
    return langsmith_runs(url, lambda client: ticket())


def claude_transcript(url):
    from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, create_sdk_mcp_server, tool

    def served(name):
        async def run(arguments):
            return {"content": [{"type": "text", "text": FUNCTIONS[name](**arguments)}]}

        return tool(name, FUNCTIONS[name].__doc__, SCHEMA)(run)

    async def play(home):
        environment = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "test", "HTTPS_PROXY": url, "HOME": home}
        environment |= {"CLAUDE_CONFIG_DIR": home, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        options = ClaudeAgentOptions(
            system_prompt=SYSTEM,
            tools=[],
            mcp_servers={"shop": create_sdk_mcp_server("shop", tools=[served(name) for name in FUNCTIONS])},
            allowed_tools=[f"mcp__shop__{name}" for name in FUNCTIONS],
            setting_sources=[],
            cwd=home,
            env=environment | {"NO_PROXY": "127.0.0.1"},
        )
        async with ClaudeSDKClient(options) as client:
            await client.query(REQUEST)
            async for _ in client.receive_response():
                pass

    with tempfile.TemporaryDirectory() as home:
        asyncio.run(play(home))
        lines = next(Path(home).glob("projects/*/*.jsonl")).read_text().replace(home, "/shop").splitlines()
    # What describes this machine, and the program's own prompts, are left out.
    left_out = ('"type":"api-request', '"type":"environment"', '"type":"model"', '"type":"cost-state"')
    return "".join(f"{line}\n" for line in lines if not any(each in line for each in left_out))


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Stub)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    text = globals()[sys.argv[1]](f"http://127.0.0.1:{server.server_port}")
    (LOGS / f"{sys.argv[1]}.jsonl").write_text(text)
