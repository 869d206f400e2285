"""Gates for an agent of the OpenAI Agents SDK. Needs `worthasking[openai-agents]`."""

import copy
import json
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeGuard, TypeVar
from weakref import WeakKeyDictionary

import agents
from agents import Agent, AgentHooks, FunctionTool, RunContextWrapper, RunState, ToolGuardrailFunctionOutput
from agents.lifecycle import AgentHooksBase
from agents.result import RunResultBase
from agents.tool import get_function_tool_origin

from worthasking.conversation.calls import Call, why_unfinished
from worthasking.conversation.messages import Part, field_of, read_message
from worthasking.core.steps import Ask
from worthasking.drivers import Asker
from worthasking.errors import InputError
from worthasking.gate import Gate
from worthasking.gate.batch import KEY, Batch, Gates, PerTool, SavedBatch, with_note

__all__ = ["answer", "gated", "open_question", "to_json"]

AnyAgent = TypeVar("AnyAgent", bound=Agent[Any])


def gated(agent: AnyAgent, per_tool: PerTool | None = None, *, ask: Asker | None = None, **settings: Any) -> AnyAgent:
    """Return a copy of `agent` with a gate on each function tool, those of its MCP servers included.

    per_tool: `{name: settings}` for a tool's `Gate`, a ready `Gate`, or `False` for none.
    ask: puts questions to the user during the run, as in `wa.arun`. Without it doubts go back to the model, unless
        `ask_user=True` lets a question interrupt the run: see `open_question`, `to_json` and `answer`.
    settings: for every `Gate` that is made here, such as `shadow=True`.
    """
    hooks, kind = _Hooks(Gates(per_tool, settings, ask), agent.hooks), type(agent)

    async def get_all_tools(self: AnyAgent, run_context: RunContextWrapper[Any]) -> list[agents.Tool]:
        return hooks.run_of(run_context).guard(await kind.get_all_tools(self, run_context))

    own = copy.copy(agent)
    own.__class__, own.hooks = type(kind.__name__, (kind,), {"get_all_tools": get_all_tools}), hooks
    return own


def open_question(result: RunResultBase) -> Ask | None:
    """Return the question that a finished run is waiting on, or `None` if there is none."""
    hooks = result.last_agent.hooks
    return hooks.run_of(result.context_wrapper).question if isinstance(hooks, _Hooks) else None


def to_json(result: Any) -> str:
    """Return a run that is waiting on a question as text for `answer`. It holds the SDK's own `RunState`."""
    if not open_question(result):
        raise InputError("No question is open. Pass the result of the run that asked it.")
    batch: Batch = result.last_agent.hooks.run_of(result.context_wrapper).batch
    batch.context["state"] = result.to_state().to_json(context_serializer=lambda context: {})
    return batch.to_json()


async def answer(agent: Agent[Any], saved: str, question_id: str, reply: Any, *, context: Any = None) -> RunState[Any]:
    """Return the input for `Runner.run`, given a person's words, `{argument: value}`, or `None` if nobody answered.

    agent: the one that the run started with. context: the run's context, which is not saved.
    """
    if not (stored := SavedBatch.parse(saved).context.get("state")):
        raise InputError("This is not a paused run. Pass the text that `to_json(result)` gave.")
    wrapper = RunContextWrapper(context)
    state = await RunState.from_json(agent, stored, context_override=wrapper)
    waiting = state.get_interruptions()
    if not isinstance(hooks := waiting[0].agent.hooks, _Hooks):
        raise InputError("The paused agent has no gates. Resume with the one that `gated` returned.")
    run, calls = hooks.run_of(wrapper), [Call(each.call_id or "", each.name or "", each.arguments) for each in waiting]
    run.batch = Batch.from_json(saved, run.gate_of, calls)
    run.batch.answer(question_id, reply)
    await run.prepare(calls, is_answered=True)
    for item in waiting:
        if item.call_id in run.batch and not run.question:
            state.approve(item)
    return state


@dataclass
class _Run:
    """One agent's part in a run: its tools, what its model has seen, and the calls of its last response."""

    gates: Gates
    tools: dict[str, FunctionTool] = field(default_factory=dict)
    messages: list[Any] = field(default_factory=list)
    batch: Batch = field(default_factory=Batch)
    question: Ask | None = None
    _copies: list[FunctionTool] = field(default_factory=list)

    def gate_of(self, name: str) -> Gate | None:
        if (tool := self.tools.get(name)) is None:
            return None
        definition = {"name": name, "description": tool.description, "parameters": tool.params_json_schema}
        annotations = tool.mcp_annotations and tool.mcp_annotations.model_dump(by_alias=True, exclude_none=True)
        return self.gates.of(name, {**definition, "strict": tool.strict_json_schema, "annotations": annotations})

    def guard(self, tools: list[agents.Tool]) -> list[agents.Tool]:
        self.tools, self._copies = {it.qualified_name: it for it in tools if _takes_a_gate(it)}, []
        self.gates.check_names(self.tools, is_complete=False)
        return [self._guarded(it) if _takes_a_gate(it) else it for it in tools]

    async def prepare(self, calls: list[Call], *, is_answered: bool = False) -> None:
        """Have the tools pause if a question is open, and keep from an approver what will not run as they see it."""
        self.question, batch = await self.batch.aadvance(), self.batch
        for call in () if self.question else (call for call in calls if call.id in batch.calls):
            tool, is_corrected = self.tools[call.name], batch.corrected(call.id) is not None
            would_skip_approval = is_answered and tool.needs_approval and batch.arguments(call.id) is not None
            if would_skip_approval or (is_corrected and _has_own_checks(tool)):
                batch.send_back(call.id)
        may_run = {call.name for call in calls if call.id not in batch or batch.arguments(call.id) is not None}
        for tool in self._copies:
            tool.needs_approval = bool(self.question) or (tool.qualified_name in may_run and tool.needs_approval)

    def _guarded(self, tool: FunctionTool) -> FunctionTool:
        if self.gates.per_tool.get(tool.qualified_name) is False:
            return tool
        self._copies.append(own := copy.copy(tool))
        own.needs_approval = bool(self.question) or tool.needs_approval
        own.tool_input_guardrails = [*(tool.tool_input_guardrails or ()), agents.ToolInputGuardrail(self._before, KEY)]
        own.tool_output_guardrails = [
            *(tool.tool_output_guardrails or ()),
            agents.ToolOutputGuardrail(self._after, KEY),
        ]
        if not _has_own_checks(tool):
            own.on_invoke_tool = partial(self._invoke, tool)
        return own

    async def _invoke(self, tool: FunctionTool, context: Any, text: str) -> Any:
        corrected = self.batch.corrected(context.tool_call_id)
        return await tool.on_invoke_tool(context, text if corrected is None else json.dumps(corrected))

    async def _before(self, data: agents.ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        call = Call(data.context.tool_call_id, data.context.qualified_tool_name, data.context.tool_arguments)
        tool = self.tools.get(call.name) or self.tools[data.context.tool_name]
        if call.id not in self.batch:  # the run was resumed after an approval, and its conversation is gone
            is_approved = bool(tool.needs_approval and data.context.is_tool_approved(call.name, call.id))
            call = call._replace(name=tool.qualified_name)
            await self.gates.add_resumed(self.batch, call, self.gate_of, data.context.turn_input, is_approved)
        if call.id not in self.batch:
            return ToolGuardrailFunctionOutput.allow()
        await self.batch.put_questions(None)  # an approval is no answer
        if self.batch.corrected(call.id) is not None and _has_own_checks(tool):
            self.batch.send_back(call.id)
        outcome = await self.batch.begin(call.id)
        return _replaced(outcome and outcome.message)

    async def _after(self, data: agents.ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
        output, call_id = data.output, data.context.tool_call_id
        has_failed = isinstance(output, str) and read_message({"role": "tool", "content": output})[0].kind == "error"
        if not (note := await self.batch.finish(call_id, output, has_failed=has_failed)):
            return ToolGuardrailFunctionOutput.allow()
        blocks = output if isinstance(output, list) else [output]
        if blocks and all(field_of(block, "type") in ("text", "image", "file") for block in blocks):
            return _replaced([*blocks, agents.ToolOutputText(text=f"\n{note}")])
        return _replaced(with_note(str(output), note))


def _takes_a_gate(tool: agents.Tool) -> TypeGuard[FunctionTool]:
    """An agent that serves as a tool is only handed words, and can pause half-way. Its own tools take the gates."""
    origin = isinstance(tool, FunctionTool) and get_function_tool_origin(tool)
    return bool(origin and origin.type != agents.ToolOriginType.AGENT_AS_TOOL)


def _has_own_checks(tool: FunctionTool) -> bool:
    """The SDK lets nobody edit a call, so these would check the model's arguments and not the corrected ones."""
    return bool(tool.needs_approval or tool.tool_input_guardrails)


def _replaced(output: Any) -> ToolGuardrailFunctionOutput:
    return ToolGuardrailFunctionOutput.reject_content(output) if output else ToolGuardrailFunctionOutput.allow()


class _Hooks(AgentHooks[Any]):
    """Records what the model sees, and settles the calls that it makes. The agent's own hooks still run."""

    def __init__(self, gates: Gates, own: AgentHooks[Any] | None) -> None:
        self._gates, self._own = gates, own or AgentHooks()
        self._runs = WeakKeyDictionary[RunContextWrapper[Any], _Run]()
        for name in vars(AgentHooksBase):
            if name.startswith("on_") and name not in vars(_Hooks):
                setattr(self, name, getattr(self._own, name))

    def run_of(self, context: RunContextWrapper[Any]) -> _Run:
        return self._runs.setdefault(context, _Run(self._gates))

    async def on_llm_start(self, context: Any, agent: Any, system_prompt: str | None, input_items: list[Any]) -> None:
        run = self.run_of(context)
        # Where the server keeps the conversation, a request holds only what is new.
        is_rest = bool(input_items) and str(field_of(input_items[0], "type")).endswith("_call_output")
        run.messages = [*(run.messages if is_rest else [Part("system", system_prompt or "")]), *input_items]
        await self._own.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(self, context: Any, agent: Any, response: agents.ModelResponse) -> None:
        run, items = self.run_of(context), [item for item in response.output if item.type == "function_call"]
        calls = [Call(it.call_id, ".".join(filter(None, (it.namespace, it.name))), it.arguments) for it in items]
        run.messages += response.to_input_items()
        options = {"can_pause": self._gates.is_told_to_pause, "unfinished": why_unfinished(*items)}
        run.batch = await self._gates.decide(calls, run.gate_of, run.messages, **options)
        await run.prepare(calls)
        await self._own.on_llm_end(context, agent, response)
