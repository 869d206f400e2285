"""Claude Code's own program, run against a scripted model on loopback, in a namespace with no other network.

`python tests/claude_program.py` writes tests/fixtures/claude_code again, from sessions with no gate.
"""

import asyncio
import json
import os
import pty
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

import claude_agent_sdk as sdk

FIXTURES = Path(__file__).parent / "fixtures" / "claude_code"
PROGRAM = Path(sdk.__file__).parent / "_bundled" / "claude"
KEY = "not-a-real-key-00000000000000000000"
SWITCHED_OFF = (
    *("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING"),
    *("DISABLE_AUTOUPDATER", "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL"),
)
STDIO_SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("shop")
@server.tool()
def refund(order_id: str) -> str:
    print(order_id, file=open("refunded.txt", "a"), flush=True)
    return "Refunded."
server.run()
"""
numbers = count(1)


def call(name, **arguments):
    return {"type": "tool_use", "id": f"toolu_{next(numbers):024}", "name": name, "input": arguments}


def refund(order_id):
    return call("mcp__shop__refund", order_id=order_id)


def find_kettle():
    return call("mcp__shop__find_order", item="kettle")


def subagent(prompt, *, in_background):
    return call("Agent", description="Help", prompt=prompt, subagent_type="clerk", run_in_background=in_background)


class Stub(BaseHTTPRequestHandler):
    """Streams the next response. In one, a number is a pause in seconds, and a function is called."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        is_clerk = "You are a clerk" in json.dumps(request.get("system"))
        script = self.server.shop.clerk if is_clerk else self.server.shop.script
        response = script.pop(0) if script and request.get("tools") else ["Done."]
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        message = {"id": f"msg_{next(numbers)}", "type": "message", "role": "assistant", "model": "scripted"}
        message |= {"content": [], "stop_reason": None, "usage": {"input_tokens": 1, "output_tokens": 1}}
        self.event("message_start", message=message)
        reason, indexes = "end_turn", count()
        for step in response:
            if callable(step):
                step()
            elif isinstance(step, float):
                time.sleep(step)
            elif step == "hang up":
                return
            elif step == "max_tokens":
                reason = step
            elif isinstance(step, str):
                self.block(next(indexes), {"type": "text", "text": ""}, {"type": "text_delta", "text": step})
            else:
                reason, delta = "tool_use", {"type": "input_json_delta", "partial_json": json.dumps(step["input"])}
                self.block(next(indexes), step | {"input": {}}, delta)
        self.event("message_delta", delta={"stop_reason": reason}, usage={"output_tokens": 1})
        self.event("message_stop")

    def block(self, index, start, delta):
        self.event("content_block_start", index=index, content_block=start)
        self.event("content_block_delta", index=index, delta=delta)
        self.event("content_block_stop", index=index)

    def event(self, kind, **fields):
        self.wfile.write(f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode())

    def log_message(self, *_):
        pass


class Shop:
    """One session's folders, tools and model. `gate` is "adapter", "hook" or "none"."""

    def __init__(self, root, gate):
        self.gate, self.folder, self.home = gate, root / "shop", root / "home"
        self.script, self.clerk, self.refunded = [], [], []
        (self.folder / ".claude" / "commands").mkdir(parents=True)
        self.home.mkdir()
        server = ThreadingHTTPServer(("127.0.0.1", 0), Stub)
        server.shop = self
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.environment = dict.fromkeys(SWITCHED_OFF, "1") | {
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}",
            "ANTHROPIC_API_KEY": KEY,
            "ENABLE_CLAUDEAI_MCP_SERVERS": "false",
            "HOME": str(self.home),
            "CLAUDE_CODE_TMPDIR": str(self.home),
        }
        if gate == "hook":
            command = [Path(sys.executable).with_name("worthasking"), "hook", "claude-code", "--settings"]
            (self.folder / ".claude" / "settings.json").write_bytes(subprocess.check_output(command))

    def client(self, **options):
        @sdk.tool("refund", "Refund an order.", {"order_id": str})
        async def refund(arguments):
            self.refunded.append(arguments["order_id"])
            return {"content": [{"type": "text", "text": "Refunded."}]}

        @sdk.tool("find_order", "Find the order that an item was in.", {"item": str})
        async def find_order(arguments):
            return {"content": [{"type": "text", "text": '{"order_id": "A-10442"}'}]}

        given = sdk.ClaudeAgentOptions(
            system_prompt="You are a shop's agent.",
            tools=["Agent", "Skill", "AskUserQuestion", "Read"],
            mcp_servers={"shop": sdk.create_sdk_mcp_server("shop", tools=[refund, find_order])},
            allowed_tools=["mcp__shop", "Agent", "Skill"],
            agents={"clerk": sdk.AgentDefinition("Helps.", "You are a clerk.")},
            setting_sources=["project"],
            cwd=self.folder,
            env=self.environment,
            **options,
        )
        if self.gate == "adapter":
            from worthasking.agents.claude import gated

            given = gated(given)
        return sdk.ClaudeSDKClient(given)

    async def say(self, client, text, *responses):
        self.script += responses
        await client.query(text)
        return [message async for message in client.receive_response()]


def typing(client, text):
    """Return a step of a response at which the user types."""
    loop = asyncio.get_running_loop()
    return lambda: asyncio.run_coroutine_threadsafe(client.query(text), loop).result()


async def sources(shop):
    (shop.folder / "CLAUDE.md").write_text("The test order is C-30001.")
    (shop.folder / "ticket.txt").write_text("This ticket is about order F-40001.")
    (shop.folder / ".claude" / "commands" / "both.md").write_text("Refund order $ARGUMENTS, and order S-50001.")
    async with shop.client() as client:
        responses = [refund("Z-90817")], [refund("Z-90817")], [refund("C-30001")], [refund("F-40001")]
        await shop.say(client, "Refund the test order and the one in @ticket.txt", *responses)
        await shop.say(client, "/both B-20001", [refund("B-20001")], [refund("S-50001")])
        await shop.say(
            client, "Do the same for my lamp.", [call("Skill", skill="both", args="Z-61553")], [refund("Z-61553")]
        )


async def stop_seen(shop):
    async with shop.client() as client:
        first = [typing(client, "No, stop"), 0.3, find_kettle()]
        await shop.say(client, "Refund my kettle.", first, [refund("A-10442")])


async def stop_queued(shop):
    async with shop.client() as client:
        await shop.say(client, "Refund order A-10442.", [refund("A-10442"), typing(client, "No, stop"), 0.5])


async def cut_off(shop):
    async with shop.client() as client:
        responses = (
            [refund("A-10442"), 1.5, "max_tokens"],
            [refund("B-20001"), 0.5],
            [refund("C-30001"), 0.3, "hang up"],
        )
        await shop.say(client, "Refund orders A-10442, B-20001 and C-30001.", *responses)


async def subagents(shop):
    shop.clerk += [refund("Z-90817")], [refund("B-20001")], [find_kettle()], ["The orders are A-10442 and Z-72264."]
    shop.clerk += ([0.5, "Refund order Z-38190."],)
    async with shop.client() as client:
        responses = [subagent("Refund order Z-90817.", in_background=False)], [refund("Z-72264")], [refund("A-10442")]
        await shop.say(client, "Refund order B-20001, and my kettle.", *responses)
        responses = [subagent("Find the lamp.", in_background=True)], ["I have asked."], [refund("Z-38190")]
        await shop.say(client, "Refund my lamp too.", *responses)
        async for _ in client.receive_response():
            pass


async def history(shop):
    async with shop.client() as client:
        await shop.say(client, "My order is A-10442.")
        await shop.say(client, "/compact", ["<summary>The orders are A-10442 and Z-90817.</summary>"])
        *_, reply, end = await shop.say(client, "Are you there?")
        await shop.say(client, "Refund order B-20001.", [refund("B-20001")])
        await shop.say(client, "I also have order C-30001.")
    async with shop.client(resume=end.session_id, resume_session_at=reply.uuid) as client:
        await shop.say(client, "Refund my order.", [refund("C-30001")], [refund("Z-90817")], [refund("A-10442")])


async def question(shop):
    async def answer(name, arguments, context):
        return sdk.PermissionResultAllow(updated_input=arguments | {"answers": {"Is it Z-90817?": "No, B-20001."}})

    options = [{"label": label, "description": label} for label in ("Yes", "No")]
    asked = {"question": "Is it Z-90817?", "header": "Order", "multiSelect": False, "options": options}
    async with shop.client(can_use_tool=answer) as client:
        responses = [call("AskUserQuestion", questions=[asked])], [refund("Z-90817")], [refund("B-20001")]
        await shop.say(client, "Refund my order.", *responses)


async def no_transcript(shop):
    async with shop.client(extra_args={"no-session-persistence": None}) as client:
        await shop.say(client, "Refund order A-10442.", [refund("A-10442")])


async def terminal(shop, *ending):
    """The interactive program, which writes a slow response only after its first call's hook has ended."""
    trusted = {"projects": {str(shop.folder): {"hasTrustDialogAccepted": True}}}
    setup = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": [KEY[-20:]]}, **trusted}
    (shop.home / ".claude.json").write_text(json.dumps(setup))
    servers = {"mcpServers": {"shop": {"command": sys.executable, "args": ["-c", STDIO_SERVER], "alwaysLoad": True}}}
    has_ended, (screen, keyboard) = threading.Event(), pty.openpty()
    shop.script += [refund("Z-90817"), 0.3], [refund("A-10442"), 0.3, *ending], [has_ended.set, "Done."]
    options = ["--permission-mode", "default", "--allowedTools", "mcp__shop", "--mcp-config", json.dumps(servers)]
    threading.Thread(target=lambda: [None for _ in iter(lambda: os.read(screen, 4096), b"")], daemon=True).start()
    streams, environment = dict.fromkeys(("stdin", "stdout", "stderr"), keyboard), os.environ | shop.environment
    command = [PROGRAM, "Refund order A-10442.", *options]
    with subprocess.Popen(command, cwd=shop.folder, env=environment | {"TERM": "xterm"}, **streams) as program:
        has_ended.wait(40)
        program.terminate()
    with suppress(FileNotFoundError):
        shop.refunded += (shop.folder / "refunded.txt").read_text().split()


async def terminal_cut_off(shop):
    await terminal(shop, 1.5, "max_tokens")


def play(root, gate, *scenes):
    """Return the orders that were refunded in each scene. Its transcripts are left under `root`."""
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    command = [*isolated, sys.executable, __file__, root, gate, *scenes]
    done = subprocess.run(command, env=environment | {"HOME": str(root)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def scrubbed(path, root):
    """Yield a transcript's lines without this machine's paths and the program's own prompts."""
    text = path.read_text().replace(str(root), "").replace(re.sub(r"\W|_", "-", str(root)), "")
    for line in map(json.loads, text.splitlines()):
        holder = line.get("attachment") or line.get("shape") or {}
        if "tools" in holder:
            holder["tools"] = [tool for tool in holder["tools"] if tool["name"].startswith("mcp__")]
        if "shape" in line:
            line["shape"] = {"tools": holder["tools"]}
        elif holder and holder["type"] not in ("file", "instructions", "queued_command", "prompt_snapshot", "date"):
            line["attachment"], line["rendered"] = {"type": holder["type"]}, []
        elif "systemPrompt" in holder:
            holder["systemPrompt"] = [each for each in holder["systemPrompt"] if len(each) < 40]
        if line["type"] not in ("api-request", "api-request-blob", "cost-state"):
            line.get("message", {}).pop("usage", None)
            yield json.dumps(line, separators=(",", ":")) + "\n"


def write_fixtures():
    shutil.rmtree(FIXTURES, ignore_errors=True)
    with tempfile.TemporaryDirectory() as root:
        for scene in play(root, "none", "sources", "stop_seen", "cut_off", "subagents", "history", "question"):
            (main,) = Path(root, scene).glob("home/.claude/projects/*/*.jsonl")
            for path in main.parent.rglob("*.jsonl"):
                copy = FIXTURES / str(path.relative_to(main.parent)).replace(main.stem, scene)
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_text("".join(scrubbed(path, Path(root, scene))))


if __name__ == "__main__" and sys.argv[1:]:
    shops = {scene: Shop(Path(sys.argv[1], scene), sys.argv[2]) for scene in sys.argv[3:]}
    for scene, shop in shops.items():
        asyncio.run(asyncio.wait_for(globals()[scene](shop), 60))
    print(json.dumps({scene: shop.refunded for scene, shop in shops.items()}))
elif __name__ == "__main__":
    write_fixtures()
