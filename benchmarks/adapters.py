"""What a decision costs through each adapter, early and late in a long session, and how long it holds the event loop.

Run it from a clone with the `dev` extra: `python benchmarks/adapters.py [ADAPTER...]`. Each framework runs the test
suite's scripted agent for 510 turns. Every result is 5 kB of JSON, and each call takes an id from the one before.
Times are CPU times inside the adapter's deciding hook, so the framework's own work on the history is left out.
"""

import argparse
import gc
import importlib.util
import json
import logging
import os
import pkgutil
import random
import statistics
import sys
import tempfile
import time
import types
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

TURNS, WINDOW_TURNS, ROWS = 510, 16, 56
HOOKS = {
    "ResponsesLoop": "loop:Toolbox._inquire",
    "PydanticAI": "pydantic_ai:GateCapability._batch",
    "LangChain": "langchain:GateMiddleware._settle",
    "LangGraph": "langgraph:GraphGates.settle",
    "OpenAIAgents": "openai_agents:_Hooks.on_llm_end",
    "ADK": "adk:GatePlugin.before_tool_callback",
    "Claude": "claude:_Hooks.before",
    "MCP": "mcp:Gates.decide",
}


def id_at(turn: int) -> str:
    return f"A-{random.Random(turn).randrange(10**7, 10**8)}"


def timed(hook: Callable[..., Any], costs_ms: list[float], holds_ms: list[float]) -> Callable[..., Any]:
    """Record each call's CPU time in all threads, and each stretch that it runs on the loop without yielding."""

    @types.coroutine
    def stepped(coroutine: Any) -> Generator[Any, Any, Any]:
        while True:
            start = time.thread_time()
            try:
                signal = coroutine.send(None)
            except StopIteration as end:
                return end.value
            finally:
                holds_ms.append(1_000 * (time.thread_time() - start))
            yield signal

    async def measured(*arguments: Any, **options: Any) -> Any:
        gc.disable()  # a full collection is the framework's history, whoever happens to trigger it
        start = time.process_time()
        try:
            return await stepped(hook(*arguments, **options))
        finally:
            costs_ms.append(1_000 * (time.process_time() - start))
            gc.enable()

    return measured


def measure(name: str, host: Any) -> None:
    ran: list[str] = []

    def close_order(order_id: str) -> str:
        """Close an order, and list the open ones."""
        ran.append(order_id)
        rng = random.Random(f"{name}{len(ran)}")
        rows = [
            {"sku": f"S{rng.randrange(10**9)}", "price": rng.randrange(9_999), "note": "x" * 40} for _ in range(ROWS)
        ]
        return json.dumps({"next_order_id": id_at(len(ran)), "items": rows})

    path, _, method = HOOKS[name].rpartition(".")
    owner = pkgutil.resolve_name(f"worthasking.agents.{path}")
    costs_ms: list[float] = []
    holds_ms: list[float] = []
    hook = getattr(owner, method)
    setattr(owner, method, timed(hook, costs_ms, holds_ms))
    with tempfile.TemporaryDirectory() as folder:
        agent = host(
            folder, "async", [[("close_order", {"order_id": id_at(n)})] for n in range(TURNS)], can_pause=False
        )
        agent.tools, agent.system = [close_order], f"The first open order is {id_at(0)}."
        agent.start("Close all the open orders.")
    setattr(owner, method, hook)
    early, late = (statistics.median(costs_ms[turn - WINDOW_TURNS // 2 :][:WINDOW_TURNS]) for turn in (10, 500))
    assert len(ran) == TURNS, f"{name} ran {len(ran)} of {TURNS} calls"
    print(f"| {name} | {early:.1f} | {late:.1f} | {late / early:.1f} | {max(holds_ms):.1f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("adapters", nargs="*", default=list(HOOKS))
    parser.add_argument("--data", help="not used")
    os.environ |= {"PYDANTIC_AI_NO_VERSION_CHECK": "1", "PYDANTIC_AI_NO_BANNER": "1", "LANGSMITH_TRACING": "false"}
    logging.getLogger("google_adk").setLevel(logging.ERROR)
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    hosts = importlib.import_module("adapter_hosts")
    print(
        "| adapter | turn 10, ms | turn 500, ms | ratio | longest hold of the event loop, ms |\n" + "| --- " * 5 + "|"
    )
    for adapter in parser.parse_args().adapters:
        if importlib.util.find_spec(hosts.PACKAGES.get(adapter, "worthasking")):
            measure(adapter, hosts.HOSTS[adapter])
