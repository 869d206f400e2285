"""Gates for a tool-calling loop of your own, on the messages of OpenAI, Anthropic, Gemini or Bedrock."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from typing import Any

from pydantic import BaseModel, ValidationError

from worthasking.agents.delegation import current_caller
from worthasking.caching import Recent
from worthasking.callbacks import Wait, awaited, reject_awaitable, run_sync
from worthasking.conversation import calls as vendors
from worthasking.conversation.calls import Message, Result, Style
from worthasking.conversation.messages import field_of, is_mcp_result, reports_failure, text_of
from worthasking.conversation.tools import Tool, dumped, list_definitions, read_tool, without_schema
from worthasking.drivers import Asker
from worthasking.errors import InputError, describe_invalid, unknown_name
from worthasking.gate import Gate, Outcome
from worthasking.gate.batch import Batch, GatedCall, Gates, PerTool
from worthasking.gate.config import Ending

__all__ = ["Batch", "Toolbox"]

Today = date | str | None

_MAX_AWAITING_RETRY = 100


class _Addresses(BaseModel):
    """How to send the results: in which style, and under which id, for each call and its tool's name."""

    style: Style
    calls: list[tuple[Any, str]]


@dataclass(eq=False)
class _LoopBatch(Batch):
    """Calls go by their place, since some servers give every call the same id."""

    exempt: dict[str, tuple[Mapping[str, Any], Callable[[], Any]]] = field(default_factory=dict)

    def to_json(self, *, is_pause: bool = True) -> str:
        """Only now does an exempt call get an inquiry, which reads nothing and lets the ledger run it once."""
        while self.exempt:
            place, (arguments, make_gate) = self.exempt.popitem()
            inquiry = (gate := make_gate()).inquire(arguments)
            inquiry.plan.call.has_run = place in self.results
            self.calls[place] = GatedCall(gate, inquiry)
        return super().to_json(is_pause=is_pause)


class Toolbox:
    """Turns the tool calls in a model's last message into the messages that answer them, through a gate on each tool.

    tools: functions, tool definitions or ready `Gate`s. Those that a provider defines are passed on as they are.
    per_tool: `{name: settings}` for a tool's `Gate`, or `{name: False}` to trust the model with that tool.
    dispatch: `dispatch(name, arguments)` runs the tools that were given as definitions.
    settings: for every `Gate` that is made here, such as `ask_user=False` or `shadow=True`.
    """

    def __init__(
        self,
        tools: Iterable[Any],
        per_tool: PerTool | None = None,
        *,
        dispatch: Callable[[str, dict[str, Any]], Any] | None = None,
        **settings: Any,
    ) -> None:
        self._gates, self._dispatch = Gates(per_tool, settings), dispatch
        self._awaiting_retry = Recent[tuple[list[Any], Batch]](_MAX_AWAITING_RETRY)
        self._tools: dict[str, Tool] = {}
        self.gates: dict[str, Gate] = {}
        self._given = list(tools) if isinstance(tools, list | tuple) else [tools]
        for given in list_definitions(self._given):
            tool = given.tool if isinstance(given, Gate) else read_tool(given, check=False)
            if self._tools.setdefault(name := tool.name, tool) is not tool:
                raise InputError(f"Two tools are called {name!r}. Rename one.")
            if isinstance(given, Gate) and (settings or name in self._gates.per_tool):
                raise InputError(f"{name!r} is a ready Gate, which other settings cannot reach. Give it in `per_tool`.")
            if gate := given if isinstance(given, Gate) else self._gates.of(name, tool):
                self.gates[name], self._tools[name] = gate, gate.tool
            if self._tools[name].function is None and dispatch is None:
                raise InputError(f"{name!r} has no function to run. Give the function, or pass `dispatch`.")
        self._listed = dict(self._tools)
        for each in map(dumped, self._given if dispatch else ()):  # Anthropic defines some tools that the caller runs
            if not list_definitions(each) and (name := field_of(each, "name")):
                self._tools[name] = read_tool(without_schema(name))
                self.gates |= {name: gate} if (gate := self._gates.of(name, self._tools[name])) else {}
        self._gates.check_names(self._tools)

    def definitions(self, style: Style = "openai") -> list[Message]:
        """Return a request's `tools`: "responses", "openai" (Chat Completions), "anthropic", "gemini" or "bedrock"."""
        return vendors.write_definitions(style, self._given, self._listed)

    def call(
        self, messages: Sequence[Any], ask: Asker | None = None, *, response: Any = None, today: Today = None
    ) -> list[Message]:
        """Look up, ask and run in one go, and return the messages to append: none if the model called no tool.

        ask: puts a question to the user. Without it, every doubt goes back to the model.
        response: the provider's whole response. If it was cut off or refused, none of its calls runs.

        A tool's exception is raised, with `tool_results`: messages that answer every call, the finished ones included.
        Append those, or call again with the same messages, which runs only the calls that had not finished. If they
        have no ids, as Gemini's may not, only the same last message object counts as a retry, and not a copy of it.
        """
        return run_sync(self._call(messages, ask, response, today, reject_awaitable))

    async def acall(
        self, messages: Sequence[Any], ask: Asker | None = None, *, response: Any = None, today: Today = None
    ) -> list[Message]:
        """`call`, with tools and callbacks that may be async."""
        return await self._call(messages, ask, response, today, awaited)

    def inquire(self, messages: Sequence[Any], *, response: Any = None, today: Today = None) -> Batch:
        """Start on the calls in the last message. The batch can be saved while a question is open."""
        return run_sync(self._inquire(messages, response, today, reject_awaitable, can_ask=True))

    async def ainquire(self, messages: Sequence[Any], *, response: Any = None, today: Today = None) -> Batch:
        """`inquire`, through `Gate.ainquire`."""
        return await self._inquire(messages, response, today, awaited, can_ask=True)

    def resume(self, saved_json: str, messages: Sequence[Any] = ()) -> Batch:
        """Carry on from the text that `batch.to_json()` gave, in this process or another.

        messages: as for `inquire`. The text holds no secret, so another process needs them to run a call with one.
        """
        calls = vendors.pending_calls(messages, self._tools)[1] if messages else []
        placed = [call._replace(id=str(place)) for place, call in enumerate(calls)]
        batch = Batch.from_json(saved_json, lambda name: self.gates.get(name) or self._trusting(name), placed)
        try:
            _Addresses.model_validate(batch.context)
        except ValidationError as error:
            raise InputError(f"No toolbox saved this batch ({describe_invalid(error)}). Start it again.") from None
        return batch

    def execute(self, batch: Batch) -> list[Message]:
        """Run a settled batch's calls in order, each at most once, and return the messages to append."""
        return run_sync(self._execute(batch, reject_awaitable))

    async def aexecute(self, batch: Batch) -> list[Message]:
        """`execute`, with tools and callbacks that may be async."""
        return await self._execute(batch, awaited)

    async def _call(
        self, messages: Sequence[Any], ask: Asker | None, response: Any, today: Today, wait: Wait
    ) -> list[Message]:
        calls = vendors.pending_calls(messages, self._tools)[1]
        # Without ids, only the very same message shows that this is a retry and not another user's equal request.
        key = tuple(call.id or id(messages[-1]) for call in calls)
        batch = await self._inquire(messages, response, today, wait, can_ask=ask is not None)
        if (earlier := self._awaiting_retry.get(key)) and earlier[0] == list(messages):
            batch.results = earlier[1].results
            batch.calls = {place: call for place, call in batch.calls.items() if place not in batch.results}
        await batch.put_questions(ask, wait)
        try:
            with closing(current_caller().open(lambda: messages)):
                results = await self._execute(batch, wait)
        except BaseException:
            if batch.results:
                self._awaiting_retry.keep(key, (list(messages), batch))
            raise
        if earlier and earlier[1].results is batch.results:
            self._awaiting_retry.pop(key)
        current_caller().view(results)
        return results

    async def _inquire(self, messages: Sequence[Any], response: Any, today: Today, wait: Wait, can_ask: bool) -> Batch:
        style, calls, unfinished = vendors.pending_calls(messages, self._tools)
        unfinished = unfinished or vendors.why_unfinished(response)
        batch = _LoopBatch(context={"style": style, "calls": [[call.id, call.name] for call in calls]})
        placed = {str(place): call for place, call in enumerate(calls)}
        seen = current_caller().view(messages)
        await self._gates.start(
            batch, placed, self.gates.get, seen, can_pause=can_ask, unfinished=unfinished, today=today, wait=wait
        )
        unfinished = "" if self._gates.is_shadow else unfinished
        for place, call in placed.items():
            if place not in batch and call.name in self._tools:
                if unfinished or (arguments := vendors.parse_arguments(call.arguments)) is None:
                    batch.held[place] = vendors.unusable(unfinished)
                else:
                    batch.exempt[place] = (arguments, partial(self._trusting, call.name))
        return batch

    async def _execute(self, batch: Batch, wait: Wait) -> list[Message]:
        if await batch.aadvance(wait):
            raise InputError("A question is still open. Answer each that `batch.advance()` returns before executing.")
        for place, (call_id, name) in enumerate(batch.context["calls"]):
            if str(place) in batch.results:
                continue
            try:
                batch.results[str(place)] = self._result(call_id, name, await self._run(batch, str(place), name, wait))
            except Exception as error:
                vars(error)["tool_results"] = self._messages(batch, failed=(place, type(error).__name__))
                raise
        return self._messages(batch)

    async def _run(self, batch: Batch, place: str, name: str, wait: Wait) -> Outcome:
        exempt = batch.exempt if isinstance(batch, _LoopBatch) else {}
        if (tool := self._tools.get(name)) is None or (place not in batch and place not in exempt):
            return Outcome(Ending.REFUSED, {}, note=f"Error: {unknown_name('tool called', name, self._tools)}")
        if outcome := await batch.begin(place, wait):
            return outcome
        arguments = copy.deepcopy(batch.arguments(place) or {}) if place in batch else dict(exempt[place][0])
        try:
            result = await wait(self._invoke(tool, arguments))
        except ValidationError:  # only a call that no gate checked can be invalid; any other such error is the tool's
            is_unchecked = name not in self.gates or self.gates[name].is_shadow
            if not (fault := is_unchecked and tool.model and tool.fault(arguments)):
                raise
            return Outcome(Ending.REFUSED, arguments, note=f"Error: {fault}. Correct the call.")
        return Outcome(Ending.RAN, arguments, result, await batch.finish(place, result, wait))

    def _invoke(self, tool: Tool, arguments: dict[str, Any]) -> Any:
        return tool.call(arguments) if tool.function or not self._dispatch else self._dispatch(tool.name, arguments)

    def _result(self, call_id: str, name: str, outcome: Outcome) -> Result:
        has_failed = outcome.status in (Ending.RETURNED, Ending.REFUSED)
        if is_mcp_result(outcome.result) and reports_failure(outcome.result):  # OpenAI's results have no flag for it
            has_failed, outcome = True, replace(outcome, result=f"Error: {text_of(outcome.result)}")
        is_free_form = name in self._tools and self._tools[name].input_format is not None
        return Result(call_id, name, outcome.message, has_failed, is_free_form)

    def _messages(self, batch: Batch, failed: tuple[int, str] = (-1, "")) -> list[Message]:
        results = []
        for place, (call_id, name) in enumerate(batch.context["calls"]):
            raised = f"Error: the tool raised {failed[1]}. Check whether it took effect before calling it again."
            note = raised if place == failed[0] else "Error: the tool was not run, because an earlier call failed."
            results.append(
                batch.results.get(str(place)) or self._result(call_id, name, Outcome(Ending.REFUSED, {}, note=note))
            )
        return vendors.result_messages(batch.context["style"], results)

    def _trusting(self, name: str) -> Gate | None:
        """Return a gate that only watches and tells nobody, for an exempt tool whose call is saved."""
        if name not in self._tools:
            return None
        make = partial(Gate, shadow=lambda record: None, ledger=self._gates.settings.get("ledger"))
        try:
            return make(self._tools[name])
        except InputError:
            return make(without_schema(name))
