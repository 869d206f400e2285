"""Running one of LangChain's tool calls through its gate, and wording the message that answers it."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from langchain_core.messages import ToolMessage
from langgraph.errors import GraphInterrupt
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from worthasking.gate import Outcome
from worthasking.gate.batch import Batch, with_note

Response = ToolMessage | Command[Any]


def execute(batch: Batch, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Response]) -> Response:
    """Run one call of a settled batch through its gate."""
    if str(request.tool_call["id"]) not in batch.calls:
        return handler(request)
    run = _ToolRun(batch, request)
    try:
        outcome = run.gate.execute(
            run.inquiry, lambda **final: run.result_of(handler(run.request_for(final))), pauses=(GraphInterrupt,)
        )
    except _ToolFailed:
        outcome = None
    return run.response_to(outcome)


async def aexecute(
    batch: Batch, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Response]]
) -> Response:
    if str(request.tool_call["id"]) not in batch.calls:
        return await handler(request)
    run = _ToolRun(batch, request)

    async def run_tool(**final: Any) -> Any:
        return run.result_of(await handler(run.request_for(final)))

    try:
        outcome = await run.gate.aexecute(run.inquiry, run_tool, pauses=(GraphInterrupt,))
    except _ToolFailed:
        outcome = None
    return run.response_to(outcome)


class _ToolFailed(Exception):
    """Keeps the gate from reading back, or learning from, a call whose error was turned into a message."""


class _ToolRun:
    """Carries one call between LangChain's messages and the gate's plain arguments and result."""

    def __init__(self, batch: Batch, request: ToolCallRequest) -> None:
        self._request, self._id = request, str(request.tool_call["id"])
        self.gate, self.inquiry = batch.calls[self._id]
        self._response: Any = None

    def request_for(self, final: dict[str, Any]) -> ToolCallRequest:
        call, own = self._request.tool_call, self.gate.tool.schema.get("properties", {}).keys() | self.inquiry.proposed
        injected = {name: value for name, value in call["args"].items() if name not in own}
        return self._request.override(tool_call={**call, "args": {**injected, **final}})

    def result_of(self, response: Response) -> Any:
        self._response = response
        if isinstance(response, ToolMessage) and response.status == "error":
            raise _ToolFailed
        return response.content if isinstance(response, ToolMessage) else None

    def response_to(self, outcome: Outcome | None) -> Response:
        if outcome is None or outcome.status == "ran":
            note = outcome.note if outcome else self.inquiry.note
            response: Response = self._noted(self._response, note) if note else self._response
            return response
        status = "success" if outcome.status == "repeated" else "error"
        return ToolMessage(outcome.message, tool_call_id=self._id, name=self.gate.name, status=status)

    def _noted(self, given: Any, note: str) -> Any:
        """Add the note to this call's message, wherever in the tool's response that is."""
        if isinstance(given, ToolMessage) and given.tool_call_id == self._id:
            text = given.content
            content = with_note(text, note) if isinstance(text, str) else [*text, {"type": "text", "text": note}]
            return given.model_copy(update={"content": content})
        if isinstance(given, Command):
            return replace(given, update=self._noted(given.update, note))
        if type(given) is dict:
            return {key: self._noted(each, note) for key, each in given.items()}
        return [self._noted(each, note) for each in given] if type(given) is list else given
