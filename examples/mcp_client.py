"""An MCP client whose calls go through a gate. The model makes up an order id, and then looks it up.

Run it: `pip install '.[mcp]'`, then `python examples/mcp_client.py`. The model is scripted.
"""

import asyncio
import json

from mcp import Client
from mcp.server import MCPServer

from worthasking.agents.mcp import GatedSession

CALLS = [("refund", {"order_id": "Z-90817"}), ("find_order", {"item": "kettle"}), ("refund", {"order_id": "A-10442"})]

server = MCPServer("shop", log_level="WARNING")


@server.tool()
def find_order(item: str) -> str:
    """Find the order that an item was in."""
    return f"The {item} was in order A-10442."


@server.tool()
def refund(order_id: str) -> str:
    """Refund an order."""
    return f"Refunded {order_id}."


async def main() -> None:
    messages = [{"role": "user", "content": "Refund my kettle."}]
    async with Client(server) as client:
        session = GatedSession(client, messages)
        for number, (name, arguments) in enumerate(CALLS):
            call = {"call_id": f"call_{number}", "name": name, "arguments": json.dumps(arguments)}
            messages.append({"type": "function_call", **call})
            result = await session.call_tool(name, arguments)
            text = "\n".join(block.text for block in result.content)
            messages.append({"type": "function_call_output", "call_id": call["call_id"], "output": text})
            print(name, "->", text.splitlines()[0])


asyncio.run(main())
