"""Gates for a Pydantic AI agent. Needs `worthasking[pydantic-ai]`."""

import copy
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from dataclasses import asdict, replace
from difflib import get_close_matches
from functools import partial
from typing import Any, Self

from pydantic import ValidationError
from pydantic_ai import (
    ApprovalRequired,
    CallDeferred,
    DeferredToolRequests,
    DeferredToolResults,
    ModelRetry,
    RunContext,
    ToolDefinition,
    ToolFailed,
    ToolReturn,
)
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.exceptions import ToolFailedError, ToolRetryError
from pydantic_ai.messages import (
    BaseToolCallPart,
    BaseToolReturnPart,
    ModelMessage,
    ModelResponse,
    SystemPromptPart,
    TextContent,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.tool_manager import ValidatedToolCall

from worthasking.core.steps import Ask
from worthasking.drivers import Asker
from worthasking.errors import InputError, unknown_name
from worthasking.gate import Gate
from worthasking.gate.batch import KEY, Batch, Call, Gates, PerTool, with_note

__all__ = ["GateCapability", "answer", "open_question"]

Arguments = dict[str, Any]


def open_question(output: Any) -> Ask | None:
    """Return the question that a run's output is waiting on, or `None` if there is none."""
    for paused in _paused(output).values():
        return Ask(**{**paused["question"], "variables": tuple(paused["question"]["variables"])})
    return None


def answer(requests: DeferredToolRequests, question_id: str, reply: Any) -> DeferredToolResults:
    """Return the `deferred_tool_results` for a person's words, `{argument: value}`, or `None` if nobody answered."""
    if not (paused := _paused(requests)):
        raise InputError("No question is open. Pass the `output` of the run that asked it.")
    batch = next((each["batch"] for each in paused.values() if "batch" in each), None)
    metadata = {call_id: {KEY: {"batch": batch, "answer": [question_id, reply]}} for call_id in paused}
    return requests.build_results(approvals=dict.fromkeys(paused, True), metadata=metadata)


class GateCapability(AbstractCapability[Any]):
    """Puts a gate on each of an agent's function tools: `Agent(..., capabilities=[GateCapability()])`.

    per_tool: `{name: settings}` for a tool's `Gate`, a ready `Gate`, or `False` for none.
    ask: puts questions to the user during the run, as in `wa.arun`. Without it a question ends the run with
        `DeferredToolRequests`: see `open_question` and `answer`.
    settings: for every `Gate` that is made here, such as `shadow=True`.
    """

    def __init__(self, per_tool: PerTool | None = None, *, ask: Asker | None = None, **settings: Any) -> None:
        self._gates, self._ask = Gates(per_tool, settings), ask
        self._response: ModelResponse | None = None
        self._batches: dict[str, Batch] = {}
        self._unapproved: dict[str, ValidatedToolCall[Any]] = {}
        self._carriers: dict[str, str] = {}  # for each question, the one call whose metadata holds the saved batch

    @classmethod
    def get_serialization_name(cls) -> None:
        return None  # its settings hold functions

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="outermost")

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        own = copy.copy(self)
        own._batches, own._unapproved, own._carriers = {}, {}, {}
        return own

    async def wrap_tool_validate(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: str | Arguments,
        handler: Callable[[str | Arguments], Awaitable[Arguments]],
    ) -> Arguments:
        if self._gate(ctx, call.tool_name) is None:
            return await handler(args)
        call_id, batch = call.tool_call_id, await self._batch(ctx, call)
        if paused := (ctx.tool_call_metadata or {}).get(KEY):
            if "answer" in paused:
                batch.answer(*paused["answer"])
            return await self._start_over(ctx, call)  # it was resumed as an approval, which an answer is not
        if self._ask:
            await batch.asettle(self._ask)
        if await batch.aadvance():
            return await handler(args)  # a call may pause only once validated, so the next two hooks see to that
        written = self._written(call_id)
        if ctx.tool_call_approved and written and call.args != written.args:
            batch.amend(call_id, call.args_as_dict())
        (gate, inquiry), arguments = batch.calls[call_id], batch.arguments(call_id)
        if arguments is None:
            if (outcome := await gate.aexecute(inquiry)).status != "repeated":
                raise ToolFailed(outcome.message)
            return {}  # an earlier resume ran it, and executing gives that result
        if inquiry.is_shadow or (arguments == inquiry.proposed and not inquiry.note):
            return await handler(args)
        approved = call.args_as_dict() if ctx.tool_call_approved else arguments
        if written and arguments != inquiry.proposed:
            written.args, written.id = arguments, None  # OpenAI replays its own copy of a call that keeps its id
        if arguments != approved:
            return await self._start_over(ctx, call)  # what was approved is not what would run
        try:
            return await handler(arguments)
        except (ModelRetry, ValidationError) as error:
            raise ModelRetry(with_note(str(error), inquiry.note)) from error

    async def on_tool_validate_error(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: str | Arguments,
        error: ValidationError | ModelRetry,
    ) -> Arguments:
        if not await self._question(ctx, call):
            raise error
        return self._batches[call.tool_call_id].calls[call.tool_call_id][1].proposed

    async def after_tool_validate(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: Arguments
    ) -> Arguments:
        if not (question := await self._question(ctx, call)):
            return args
        pause: dict[str, Any] = {"question": asdict(question)}
        if self._carriers.setdefault(question.id, call.tool_call_id) == call.tool_call_id:
            pause["batch"] = self._batches[call.tool_call_id].to_json()
        raise ApprovalRequired({KEY: pause})

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: Arguments,
        handler: Callable[[Arguments], Awaitable[Any]],
    ) -> Any:
        if self._gate(ctx, call.tool_name) is None:
            return await handler(args)
        if again := self._unapproved.pop(call.tool_call_id, None):
            if again.deferral is None and tool_def.kind == "unapproved":
                raise ApprovalRequired
            assert ctx.tool_manager is not None
            return await ctx.tool_manager.execute_tool_call(again)
        gate, inquiry = self._batches[call.tool_call_id].calls[call.tool_call_id]
        returned = ToolReturn[Any](None)

        async def run_tool(**_: Any) -> Any:  # `args` holds the same arguments, in the tool's own types
            nonlocal returned
            result = await handler(args)
            returned = result if isinstance(result, ToolReturn) else ToolReturn(result)
            return returned.return_value

        try:
            outcome = await gate.aexecute(inquiry, run_tool, pauses=(ApprovalRequired, CallDeferred))
        except (ToolRetryError, ToolFailedError) as error:
            part = error.tool_retry if isinstance(error, ToolRetryError) else error.tool_failed
            if inquiry.note:  # or the model's next try would put the same question again
                part.content = with_note(str(error), inquiry.note)
            raise
        if outcome.status == "repeated":
            return outcome.message
        if outcome.status != "ran":
            raise ToolFailed(outcome.message)
        return _noted(returned, outcome.note)

    async def handle_deferred_tool_calls(self, ctx: RunContext[Any], *, requests: DeferredToolRequests) -> None:
        """Keep settled calls in the history while they wait for an approval, whose result echoes no metadata."""
        waiting = [call.tool_call_id for call in requests.approvals if call.tool_call_id not in _paused(requests)]
        batch = next((self._batches[call_id] for call_id in waiting if call_id in self._batches), None)
        if batch and self._response:
            self._response.metadata = {**(self._response.metadata or {}), KEY: batch.to_json()}

    async def _start_over(self, ctx: RunContext[Any], call: ToolCallPart) -> Arguments:
        """Validate a call again as unapproved. `wrap_tool_execute` then runs that one in its place."""
        assert ctx.tool_manager is not None
        again = await ctx.tool_manager.validate_tool_call(call, wrap_validation_errors=False)
        self._unapproved[call.tool_call_id] = again
        return again.validated_args or {}

    async def _question(self, ctx: RunContext[Any], call: ToolCallPart) -> Ask | None:
        batch = self._batches.get(call.tool_call_id) if self._gate(ctx, call.tool_name) else None
        return await batch.aadvance() if batch else None

    def _gate(self, ctx: RunContext[Any], name: str) -> Gate | None:
        tool = ctx.tool_manager and ctx.tool_manager.get_tool_def(name)
        if not tool or tool.kind not in ("function", "unapproved") or tool.tool_kind:
            return None
        definition = {"name": name, "description": tool.description, "parameters": tool.parameters_json_schema}
        return self._gates.of(name, definition)

    def _check_names(self, offered: Collection[str]) -> None:
        """A tool can be hidden for a step, so only a name that looks like another tool's is taken for a slip."""
        named = set(self._gates.per_tool)
        for name in named.difference(offered):
            if get_close_matches(name, others := sorted(set(offered) - named), cutoff=0.85):
                raise unknown_name("tool called", name, others)

    def _written(self, call_id: str) -> ToolCallPart | None:
        calls = self._response.tool_calls if self._response else []
        return next((call for call in calls if call.tool_call_id == call_id), None)

    async def _batch(self, ctx: RunContext[Any], call: ToolCallPart) -> Batch:
        response = next((each for each in reversed(ctx.messages) if isinstance(each, ModelResponse)), None)
        if response is not self._response:
            self._response, self._batches = response, {}
        is_written = response is not None and self._written(call.tool_call_id) is not None
        if is_written and call.tool_call_id in self._batches:
            return self._batches[call.tool_call_id]
        self._check_names(ctx.tools)
        gate_of = partial(self._gate, ctx)
        echoed = (ctx.tool_call_metadata or {}).get(KEY, {}).get("batch")
        saved = echoed or (response.metadata or {}).get(KEY) if response and is_written else None
        if saved:
            batch = Batch.from_json(saved, gate_of)
        else:
            parts = response.tool_calls if response and is_written else [call]
            calls = [Call(part.tool_call_id, part.tool_name, part.args) for part in parts]
            batch = await Batch.astart(calls, gate_of, list(_conversation(ctx.messages)))
        if not is_written:  # made by another tool, which cannot be paused
            await batch.asettle(self._ask)
        self._batches |= dict.fromkeys(batch.calls, batch)
        return batch


def _paused(output: Any) -> dict[str, dict[str, Any]]:
    metadata = output.metadata if isinstance(output, DeferredToolRequests) else {}
    return {call_id: each[KEY] for call_id, each in metadata.items() if KEY in each}


def _noted(returned: ToolReturn[Any], note: str) -> Any:
    if note:
        part = ToolReturnPart("", returned.return_value)
        text = with_note(part.model_response_str(), note)
        returned = replace(returned, return_value=[text, *part.files] if part.files else text)
    return returned


def _conversation(messages: Sequence[ModelMessage]) -> Iterator[dict[str, Any]]:
    """Yield the history as OpenAI's messages. Thinking and summaries are the model's own, and are left out."""
    instructions = [text for message in messages if (text := getattr(message, "instructions", None))]
    yield from ({"role": "system", "content": text} for text in instructions[-1:])
    for part in (part for message in messages for part in message.parts):
        if isinstance(part, UserPromptPart):
            items = [part.content] if isinstance(part.content, str) else part.content
            yield {"role": "user", "content": [it.content if isinstance(it, TextContent) else it for it in items]}
        elif isinstance(part, SystemPromptPart | TextPart):
            yield {"role": "assistant" if isinstance(part, TextPart) else "system", "content": part.content}
        elif isinstance(part, BaseToolCallPart):
            function = {"name": part.tool_name, "arguments": part.args_as_json_str()}
            yield {"role": "assistant", "tool_calls": [{"id": part.tool_call_id, "function": function}]}
        elif isinstance(part, BaseToolReturnPart):
            text, status = (
                part.model_response_str(wrap_if_error=False),
                "success" if part.outcome == "success" else "error",
            )
            yield {"role": "tool", "tool_call_id": part.tool_call_id, "content": text, "status": status}
