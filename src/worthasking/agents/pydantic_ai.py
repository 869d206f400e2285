"""Gates for a Pydantic AI agent. Needs `worthasking[pydantic-ai]`."""

import copy
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any, Self, get_args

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
from pydantic_ai.messages import ModelRequest, ModelResponse, ToolCallPart, ToolReturnPart
from pydantic_ai.tool_manager import ValidatedToolCall

from worthasking.agents.delegation import Caller, Work, current_caller, with_work
from worthasking.conversation.calls import Call, why_unfinished
from worthasking.conversation.messages import Part
from worthasking.core.steps import Ask
from worthasking.drivers import Asker
from worthasking.errors import InputError
from worthasking.gate import Gate
from worthasking.gate.batch import KEY, Batch, Gates, PerTool, question_from, with_note
from worthasking.gate.config import Ending

__all__ = ["GateCapability", "answer", "open_question"]

Arguments = dict[str, Any]
Validator = Callable[[str | Arguments], Awaitable[Arguments]]

_WORK_KEY = f"{KEY}_subagents"


def open_question(output: Any) -> Ask | None:
    """Return the question that a run's output is waiting on, or `None` if there is none."""
    for paused in _paused(output).values():
        return question_from(paused["question"])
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
    ask: puts questions to the user during the run, as in `wa.arun`. Without it a question ends the run of an agent
        with `DeferredToolRequests` among its output types: see `open_question` and `answer`. In any other agent,
        doubts go back to the model, unless `ask_user=True` says that its runs handle deferred calls.
    settings: for every `Gate` that is made here, such as `ask_user=False` or `shadow=True`.
    """

    def __init__(self, per_tool: PerTool | None = None, *, ask: Asker | None = None, **settings: Any) -> None:
        self._gates = Gates(per_tool, settings, ask)
        self._caller = Caller()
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
        own._batches, own._unapproved, own._carriers, own._caller = {}, {}, {}, current_caller()
        return own

    async def after_run(self, ctx: RunContext[Any], *, result: Any) -> Any:
        if self._caller.conversation:
            self._caller.view(_conversation(replace(ctx, messages=result.all_messages())))
        return result

    async def wrap_tool_validate(
        self, ctx: RunContext[Any], *, call: ToolCallPart, args: str | Arguments, handler: Validator, **_: Any
    ) -> Arguments:
        call_id = call.tool_call_id
        if self._gate(ctx, call.tool_name) is None or call_id not in (batch := await self._batch(ctx, call)):
            return await handler(args)
        if paused := (ctx.tool_call_metadata or {}).get(KEY):
            if "answer" in paused:
                batch.answer(*paused["answer"])
            return await self._start_over(ctx, call)  # it was resumed as an approval, which an answer is not
        if await batch.aadvance():
            return await handler(args)  # a call may pause only once validated, so the next two hooks see to that
        written = self._written(call_id)
        if ctx.tool_call_approved and written and call.args != written.args:
            batch.amend(call_id, call.args_as_dict())
        if (arguments := batch.arguments(call_id)) is None:
            if (outcome := await batch.begin(call_id)) and outcome.status is not Ending.STARTED_BEFORE:
                raise ToolFailed(outcome.message)
            return {}  # an earlier resume ran it, and executing gives that result
        inquiry = batch.calls[call_id].inquiry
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
        self, ctx: RunContext[Any], *, call: ToolCallPart, error: ValidationError | ModelRetry, **_: Any
    ) -> Arguments:
        if not await self._question(ctx, call):
            raise error
        return self._batches[call.tool_call_id].calls[call.tool_call_id].inquiry.proposed

    async def after_tool_validate(
        self, ctx: RunContext[Any], *, call: ToolCallPart, args: Arguments, **_: Any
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
        call_id, batch = call.tool_call_id, self._settling(ctx, call)
        if again := self._unapproved.pop(call_id, None):
            if again.deferral is None and tool_def.kind == "unapproved":
                raise ApprovalRequired
            assert ctx.tool_manager is not None
            return await ctx.tool_manager.execute_tool_call(again)
        if outcome := await batch.begin(call_id):
            if outcome.status is not Ending.STARTED_BEFORE:
                raise ToolFailed(outcome.message)
            return outcome.message
        caller = self._caller.open(partial(_conversation, ctx), batch.note(call_id))
        try:
            result = await handler(args)
        except (ApprovalRequired, CallDeferred):
            await batch.withdraw(call_id)
            raise
        except (ToolRetryError, ToolFailedError) as error:
            part = error.tool_retry if isinstance(error, ToolRetryError) else error.tool_failed
            if note := await batch.finish(call_id, None, has_failed=True):
                part.content = with_note(str(error), note)  # or the next try would put the same question again
            raise
        finally:
            caller.close()
            _keep_work(ctx, call_id, caller.work)
        returned = result if isinstance(result, ToolReturn) else ToolReturn(result)
        note = await batch.finish(call_id, returned.return_value)
        return _noted(returned, note) if note else result

    async def handle_deferred_tool_calls(self, ctx: RunContext[Any], *, requests: DeferredToolRequests) -> None:
        """Keep settled calls in the history while they wait for an approval, whose result echoes no metadata."""
        waiting = [call.tool_call_id for call in requests.approvals if call.tool_call_id not in _paused(requests)]
        batch = next((self._batches[call_id] for call_id in waiting if call_id in self._batches.get(call_id, ())), None)
        if batch and self._response and not all(gate.is_shadow for gate, _ in batch.calls.values()):
            self._response.metadata = {**(self._response.metadata or {}), KEY: batch.to_json()}

    async def _start_over(self, ctx: RunContext[Any], call: ToolCallPart) -> Arguments:
        """Validate a call again as unapproved. `wrap_tool_execute` then runs that one in its place."""
        assert ctx.tool_manager is not None
        again = await ctx.tool_manager.validate_tool_call(call, wrap_validation_errors=False)
        self._unapproved[call.tool_call_id] = again
        return again.validated_args or {}

    async def _question(self, ctx: RunContext[Any], call: ToolCallPart) -> Ask | None:
        batch = self._settling(ctx, call)
        return await batch.aadvance() if call.tool_call_id in batch.calls else None

    def _settling(self, ctx: RunContext[Any], call: ToolCallPart) -> Batch:
        """Return the batch that a call's validation put it in, which is empty if the call has no gate."""
        return self._batches.get(call.tool_call_id, Batch()) if self._gate(ctx, call.tool_name) else Batch()

    def _gate(self, ctx: RunContext[Any], name: str) -> Gate | None:
        tool = ctx.tool_manager and ctx.tool_manager.get_tool_def(name)
        if not tool or tool.kind not in ("function", "unapproved") or tool.tool_kind:
            return None
        definition = {"name": name, "description": tool.description, "parameters": tool.parameters_json_schema}
        return self._gates.of(name, {**definition, "annotations": (tool.metadata or {}).get("annotations")})

    def _written(self, call_id: str) -> ToolCallPart | None:
        calls = self._response.tool_calls if self._response else []
        return next((call for call in calls if call.tool_call_id == call_id), None)

    async def _batch(self, ctx: RunContext[Any], call: ToolCallPart) -> Batch:
        if (response := _last_response(ctx)) is not self._response:
            self._response, self._batches = response, {}
        is_written = response is not None and self._written(call.tool_call_id) is not None
        if is_written and call.tool_call_id in self._batches:
            return self._batches[call.tool_call_id]
        self._gates.check_names(ctx.tools, is_complete=False)
        gate_of, parts = partial(self._gate, ctx), response.tool_calls if response and is_written else [call]
        calls = [Call(part.tool_call_id, part.tool_name, part.args) for part in parts]
        echoed = (ctx.tool_call_metadata or {}).get(KEY, {}).get("batch")
        if saved := echoed or ((response.metadata or {}).get(KEY) if response and is_written else None):
            batch = Batch.from_json(saved, gate_of, calls)
        else:  # a call that another tool made is not written in the response, and cannot be paused
            can_defer = self._gates.is_told_to_pause or _is_deferred(ctx.agent and ctx.agent.output_type)
            options = {"can_pause": is_written and can_defer, "unfinished": why_unfinished(response)}
            batch = await self._gates.decide(calls, gate_of, self._caller.view(_conversation(ctx)), **options)
        self._batches |= {each.id: batch for each in calls}
        return batch


def _keep_work(ctx: RunContext[Any], call_id: str, work: Work | None) -> None:
    """Keep the work of any agent that a tool called with the response that called the tool."""
    if work is not None and (response := _last_response(ctx)):
        kept = response.metadata or {}
        response.metadata = {**kept, _WORK_KEY: {**kept.get(_WORK_KEY, {}), call_id: work}}


def _conversation(ctx: RunContext[Any]) -> list[Any]:
    """Return the latest instructions and the history."""
    instructions, messages, works = "", [], None
    for each in ctx.messages:
        # After a tool's return, the run's own prompt would be taken for that tool's content.
        has_prompt = ctx.prompt and each.parts and getattr(each.parts[-1], "content", None) is ctx.prompt
        for parts in (each.parts[:-1], each.parts[-1:]) if has_prompt else (each.parts,):
            messages += with_work({"kind": each.kind, "parts": parts}, works)
        if isinstance(each, ModelRequest):
            instructions = each.instructions or instructions
        else:
            works = (each.metadata or {}).get(_WORK_KEY)
    return [Part("system", instructions), *messages]


def _last_response(ctx: RunContext[Any]) -> ModelResponse | None:
    return next((each for each in reversed(ctx.messages) if isinstance(each, ModelResponse)), None)


def _paused(output: Any) -> dict[str, dict[str, Any]]:
    metadata = output.metadata if isinstance(output, DeferredToolRequests) else {}
    return {call_id: each[KEY] for call_id, each in metadata.items() if KEY in each}


def _noted(returned: ToolReturn[Any], note: str) -> Any:
    part = ToolReturnPart("", returned.return_value)
    text = with_note(part.model_response_str(), note)
    return replace(returned, return_value=[text, *part.files] if part.files else text)


def _is_deferred(output_type: Any) -> bool:
    inner = output_type if isinstance(output_type, Sequence) else get_args(output_type)
    return output_type is DeferredToolRequests or (not isinstance(output_type, str) and any(map(_is_deferred, inner)))
