"""Gates for a tool-calling loop of your own, on OpenAI's or Anthropic's messages."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from itertools import takewhile
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from worthasking.conversation.messages import field_of
from worthasking.conversation.tools import read_tool
from worthasking.drivers import Asker
from worthasking.errors import InputError, describe_invalid, unknown_name
from worthasking.gate import CallInquiry, Gate, Outcome
from worthasking.gate.batch import Batch, Call, Gates, PerTool

__all__ = ["Batch", "Toolbox"]

Style = Literal["openai", "responses", "anthropic"]
Message = dict[str, Any]


class _Addresses(BaseModel):
    """How to send the results: in which style, and under which id, for each call and its tool's name."""

    style: Style
    calls: list[tuple[Any, Any]]


class Toolbox:
    """Turns the tool calls in a model's last message into the messages that answer them, through a gate on each tool.

    tools: functions, tool definitions or ready `Gate`s.
    per_tool: `{name: settings}` for a tool's `Gate`, or `{name: False}` to trust the model with that tool.
    dispatch: `dispatch(name, arguments)` runs the tools that were given as definitions.
    settings: for every `Gate` that is made here, such as `shadow=True`.
    """

    def __init__(
        self,
        tools: Iterable[Any],
        per_tool: PerTool | None = None,
        *,
        dispatch: Callable[[str, dict[str, Any]], Any] | None = None,
        **settings: Any,
    ) -> None:
        gates, self._dispatch = Gates(per_tool, settings), dispatch
        self.gates: dict[str, Gate] = {}
        for tool in tools:
            name = tool.name if isinstance(tool, Gate) else read_tool(tool).name
            if name in self.gates:
                raise InputError(f"Two tools are called {name!r}. Rename one.")
            if isinstance(tool, Gate) and (settings or name in gates.per_tool):
                raise InputError(f"{name!r} is a ready Gate, which other settings cannot reach. Give it in `per_tool`.")
            gate = tool if isinstance(tool, Gate) else gates.of(name, tool) or _trusting(tool, settings)
            if gate.tool.function is None and dispatch is None:
                raise InputError(f"{name!r} has no function to run. Give the function, or pass `dispatch`.")
            self.gates[name] = gate
        gates.check_names(self.gates)

    def definitions(self, style: Style = "openai") -> list[dict[str, Any]]:
        """Return the `tools` of a request: to OpenAI's Chat Completions, to its Responses, or to Anthropic."""
        tools = [
            (gate.tool.schema, {"name": name, "description": gate.tool.description})
            for name, gate in self.gates.items()
        ]
        match style:
            case "openai":
                return [{"type": "function", "function": {**tool, "parameters": schema}} for schema, tool in tools]
            case "responses":  # strict by default, which would have the model fill in every option
                return [{"type": "function", **tool, "parameters": schema, "strict": False} for schema, tool in tools]
            case "anthropic":
                return [{**tool, "input_schema": schema} for schema, tool in tools]
        raise unknown_name("style of tool definition called", style, ["openai", "responses", "anthropic"])

    def call(
        self, messages: Sequence[Any], ask: Asker | None = None, *, today: date | str | None = None
    ) -> list[Message]:
        """Look up, ask and run in one go, and return the messages to append: none if the model called no tool."""
        batch = self.inquire(messages, today=today)
        batch.settle(ask)
        return self.execute(batch)

    async def acall(
        self, messages: Sequence[Any], ask: Asker | None = None, *, today: date | str | None = None
    ) -> list[Message]:
        """`call`, with tools and callbacks that may be async."""
        batch = await self.ainquire(messages, today=today)
        await batch.asettle(ask)
        return await self.aexecute(batch)

    def inquire(self, messages: Sequence[Any], *, today: date | str | None = None) -> Batch:
        """Start on the calls in the last message. The batch can be saved while a question is open."""
        calls, context = _last_calls(messages)
        batch = Batch.start(calls, self.gates.get, messages, today)
        batch.context.update(context)
        return batch

    async def ainquire(self, messages: Sequence[Any], *, today: date | str | None = None) -> Batch:
        """`inquire`, through `Gate.ainquire`."""
        calls, context = _last_calls(messages)
        batch = await Batch.astart(calls, self.gates.get, messages, today)
        batch.context.update(context)
        return batch

    def resume(self, saved_json: str) -> Batch:
        """Carry on from the text that `batch.to_json()` gave, in this process or another."""
        batch = Batch.from_json(saved_json, self.gates.get)
        try:
            _Addresses.model_validate(batch.context)
        except ValidationError as error:
            raise InputError(f"No toolbox saved this batch ({describe_invalid(error)}). Start it again.") from None
        return batch

    def execute(self, batch: Batch) -> list[Message]:
        """Run a settled batch's calls in order, each at most once, and return the messages to append."""
        _refuse_open(batch.advance() is not None)
        outcomes: dict[str, Outcome] = {}
        for place, (gate, inquiry) in batch.calls.items():
            try:
                outcomes[place] = gate.execute(inquiry, self._function(gate))
            except ValidationError as error:
                outcomes[place] = _sent_back(inquiry, error)
        return self._messages(batch, outcomes)

    async def aexecute(self, batch: Batch) -> list[Message]:
        """`execute`, with tools and callbacks that may be async."""
        _refuse_open(await batch.aadvance() is not None)
        outcomes: dict[str, Outcome] = {}
        for place, (gate, inquiry) in batch.calls.items():
            try:
                outcomes[place] = await gate.aexecute(inquiry, self._function(gate))
            except ValidationError as error:
                outcomes[place] = _sent_back(inquiry, error)
        return self._messages(batch, outcomes)

    def _function(self, gate: Gate) -> Callable[..., Any] | None:
        if gate.tool.function is not None or (dispatch := self._dispatch) is None:
            return None
        return lambda **arguments: dispatch(gate.name, arguments)

    def _messages(self, batch: Batch, outcomes: Mapping[str, Outcome]) -> list[Message]:
        results = []
        for place, (call_id, name) in enumerate(batch.context["calls"]):
            if outcome := outcomes.get(str(place)):
                results.append((call_id, outcome.message, outcome.status in ("abstained", "refused")))
            else:
                results.append((call_id, f"Error: {unknown_name('tool called', name, self.gates)}", True))
        if batch.context["style"] == "responses":
            return [{"type": "function_call_output", "call_id": key, "output": text} for key, text, _ in results]
        if batch.context["style"] == "openai":
            return [{"role": "tool", "tool_call_id": key, "content": text} for key, text, _ in results]
        blocks = [
            {"type": "tool_result", "tool_use_id": key, "content": text, "is_error": failed}
            for key, text, failed in results
        ]
        return [{"role": "user", "content": blocks}]


def _trusting(tool: Any, settings: Mapping[str, Any]) -> Gate:
    """A gate that only watches, and tells nobody. It still runs each call at most once."""
    return Gate(tool, shadow=lambda record: None, ledger=settings.get("ledger"))


def _sent_back(inquiry: CallInquiry, error: ValidationError) -> Outcome:
    """A gate that only watches lets invalid arguments through. Any other such error is the tool's own."""
    if not (fault := inquiry.is_shadow and inquiry.tool.fault(inquiry.proposed)):
        raise error
    return Outcome("refused", inquiry.proposed, note=f"Error: {fault}. Correct the call.")


def _refuse_open(is_open: bool) -> None:
    if is_open:
        raise InputError("A question is still open. Answer each that `batch.advance()` returns before executing.")


def _last_calls(messages: Sequence[Any]) -> tuple[list[Call], dict[str, Any]]:
    """Return the calls that await a result, and how to address each result.

    The calls go by their place, since some servers give every call the same id.
    """
    if isinstance(messages, str) or not isinstance(messages, Sequence) or not messages:
        raise InputError("`messages` is the conversation as a list, ending in the model's reply. Append that first.")
    last = messages[-1]
    content = field_of(last, "content") if field_of(last, "role") == "assistant" else None
    blocks = (
        [each for each in content if field_of(each, "type") == "tool_use"] if isinstance(content, list | tuple) else []
    )
    style: Style
    if blocks:
        style, found = (
            "anthropic",
            [(field_of(each, "id"), field_of(each, "name"), field_of(each, "input")) for each in blocks],
        )
    elif tool_calls := field_of(last, "tool_calls"):
        functions = [
            (field_of(each, "id"), field_of(each, "function") or field_of(each, "custom")) for each in tool_calls
        ]
        style, found = "openai", [(key, field_of(each, "name"), field_of(each, "arguments")) for key, each in functions]
    else:
        items = [
            each for each in takewhile(_is_from_model, reversed(messages)) if field_of(each, "type") == "function_call"
        ]
        style = "responses"
        found = [
            (field_of(each, "call_id"), field_of(each, "name"), field_of(each, "arguments")) for each in reversed(items)
        ]
    calls = [Call(str(place), name, arguments) for place, (_, name, arguments) in enumerate(found)]
    return calls, {"style": style, "calls": [[key, name] for key, name, _ in found]}


def _is_from_model(item: Any) -> bool:
    return field_of(item, "role") in (None, "assistant") and not str(field_of(item, "type")).endswith("_call_output")
