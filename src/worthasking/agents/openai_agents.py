"""Gates for an agent of the OpenAI Agents SDK. Needs `worthasking[openai-agents]`."""

import copy
import json
from collections import Counter
from contextlib import closing
from dataclasses import astuple, dataclass, field, replace
from functools import partial
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import agents
from agents import Agent, AgentHooks, CustomTool, FunctionTool, RunContextWrapper, RunState, ToolGuardrailFunctionOutput
from agents.lifecycle import AgentHooksBase
from agents.result import RunResultBase
from agents.tool import get_function_tool_origin

from worthasking.agents.delegation import Caller, Work, current_caller, parts_of, recast, with_work
from worthasking.agents.openai_chat import watch_finish_reasons
from worthasking.caching import Recent
from worthasking.callbacks import awaited
from worthasking.conversation.calls import Call, read_call, why_unfinished
from worthasking.conversation.messages import Part, field_of, read_message
from worthasking.core.steps import Ask
from worthasking.drivers import Asker
from worthasking.errors import InputError
from worthasking.gate import Gate
from worthasking.gate.batch import KEY, Batch, Gates, PerTool, SavedBatch, only_watching, with_note

__all__ = ["answer", "gated", "open_question", "to_json"]

AnyAgent = TypeVar("AnyAgent", bound=Agent[Any])
Gateable = FunctionTool | CustomTool

_works = Recent[Work]()
"""Subagents' work, for later runs: the SDK's items have no place for it. See `_Run.work_of`."""


def gated(agent: AnyAgent, per_tool: PerTool | None = None, *, ask: Asker | None = None, **settings: Any) -> AnyAgent:
    """Return a copy of `agent` with a gate on each function tool, those of its MCP servers included.

    per_tool: `{name: settings}` for a tool's `Gate`, a ready `Gate`, or `False` for none. A custom tool or an agent
        that serves as a tool gets a gate only if it is named here.
    ask: puts questions to the user during the run, as in `wa.arun`. Without it doubts go back to the model, unless
        `ask_user=True` lets a question interrupt the run: see `open_question`, `to_json` and `answer`.
    settings: for every `Gate` that is made here, such as `shadow=True`.
    """
    hooks, kind = _Hooks(Gates(per_tool, settings, ask), agent.hooks), type(agent)

    async def get_all_tools(self: AnyAgent, run_context: RunContextWrapper[Any]) -> list[agents.Tool]:
        tools, team = await kind.get_all_tools(self, run_context), _team(self)
        _check_names(hooks.gates, tools, team)
        return hooks.run_of(run_context).guard(tools, team)

    def as_tool(self: AnyAgent, *arguments: Any, **options: Any) -> FunctionTool:
        tool = kind.as_tool(self, *arguments, **options)
        tool.on_invoke_tool = partial(_show_input, tool.on_invoke_tool)
        return tool

    own, methods = copy.copy(agent), {"get_all_tools": get_all_tools, "as_tool": as_tool}
    own.__class__, own.hooks = type(kind.__name__, (kind,), methods), hooks
    if agent.tool_use_behavior != "run_llm_again":
        own.tool_use_behavior = partial(hooks.final_output, agent.tool_use_behavior)
    return own


def open_question(result: RunResultBase) -> Ask | None:
    """Return the question that a finished run is waiting on, or `None` if there is none."""
    hooks = result.last_agent.hooks
    return hooks.run_of(result.context_wrapper).question if isinstance(hooks, _Hooks) else None


def to_json(result: Any) -> str:
    """Return a run that is waiting on a question as text for `answer`. It holds the SDK's own `RunState`."""
    if not open_question(result):
        raise InputError("No question is open. Pass the result of the run that asked it.")
    run: _Run = result.last_agent.hooks.run_of(result.context_wrapper)
    run.batch.context["state"] = result.to_state().to_json(context_serializer=lambda context: {})
    run.batch.context["seen"] = [astuple(part) for part in parts_of(run.messages)]
    return run.batch.to_json()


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
    run, calls = hooks.run_of(wrapper), [_call(each.raw_item) for each in waiting]
    run.batch = Batch.from_json(saved, run.gate_of, calls)
    run.batch.answer(question_id, reply)
    run.messages = [Part(*fields) for fields in run.batch.context.get("seen", ())]
    run.is_waiting = bool(run.messages)
    await run.prepare(calls, is_answered=True)
    for item in waiting:
        if item.call_id in run.batch and not run.question:
            state.approve(item)
    return state


@dataclass
class _Run:
    """One agent's part in a run: its tools, the conversation so far, and the calls of its last response.

    is_waiting: whether that response made calls, so that the next request goes on from it.
    held, unnoted: the calls that did not run, and the own outputs of those that got a note.
    """

    gates: Gates
    system: str = ""
    messages: list[Any] = field(default_factory=list)
    is_waiting: bool = False
    is_handed_over: bool = False
    caller: Caller = field(default_factory=Caller)
    works: dict[str, Work] = field(default_factory=dict)
    tools: dict[str, Gateable] = field(default_factory=dict)
    agent_tools: set[str] = field(default_factory=set)
    batch: Batch = field(default_factory=Batch)
    question: Ask | None = None
    finish_reason: str | None = None
    held: set[str] = field(default_factory=set)
    unnoted: dict[str, Any] = field(default_factory=dict)
    _copies: list[Gateable] = field(default_factory=list)
    _running: dict[str, Caller] = field(default_factory=dict)

    def conversation(self, context: Any) -> list[Any]:
        if not self.messages:  # the run was read from text after an approval
            self.read(context.turn_input, [])
        return [Part("system", self.system), *self.messages]

    def read(self, items: list[Any], turn_input: list[Any]) -> None:
        """Add what is new in a request. A hand-off may filter the conversation, and a server may keep it."""
        is_rest = bool(items) and str(field_of(items[0], "type")).endswith("_call_output")
        if not self.is_waiting:
            self.messages, items = [], [*turn_input, *items] if is_rest else items
        known = Counter((part.text, part.call_id) for part in parts_of(() if is_rest else self.messages))
        names, added, said = dict[str, str](), [], ""
        for part in parts_of([*self.messages, *items]):
            names[part.call_id] = part.tool or names.get(part.call_id, "")
        for item in items:
            parts = parts_of([item])
            known.subtract(keys := [(part.text, part.call_id) for part in parts])
            said = next((part.text for part in parts if part.kind == "user"), said)
            if all(known[key] >= 0 for key in keys):
                continue
            if parts[0].kind in ("result", "error"):
                added += with_work(item, self.work_of(parts[0], names[parts[0].call_id], said))
            else:  # what a hand-off adds in the user's name comes from an agent
                added += recast(parts, "generated", "user") if self.is_handed_over else [item]
        self.messages, self.is_handed_over = [*self.messages, *added], False

    def work_of(self, result: Part, tool: str, said: str) -> dict[str, Work]:
        """Runs that agree in the user's words, the call's id and the reply, but not in the work, get none of it."""
        key = hash((said, result.call_id, result.text))
        if (work := self.works.get(result.call_id)) is not None:
            _works.keep(key, work if _works.get(key) in (None, work) else [])
        elif (work := _works.get(key)) is None and tool not in self.agent_tools:
            return {}
        return {result.call_id: work or []}

    def gate_of(self, name: str) -> Gate | None:
        if (tool := self.tools.get(name)) is None:
            return None
        if isinstance(tool, CustomTool):
            return self.gates.of(name, {"type": "custom", "name": name, "description": tool.description})
        definition = {"name": name, "description": tool.description, "parameters": tool.params_json_schema}
        annotations = tool.mcp_annotations and tool.mcp_annotations.model_dump(by_alias=True, exclude_none=True)
        return self.gates.of(name, {**definition, "strict": tool.strict_json_schema, "annotations": annotations})

    def guard(self, tools: list[agents.Tool], team: list[Agent[Any]]) -> list[agents.Tool]:
        own = {_name(it): it for it in tools if isinstance(it, Gateable)}
        self.tools = {name: it for name, it in own.items() if self.gates.per_tool.get(name, _is_plain(it)) is not False}
        self.agent_tools |= {it.name for member in team for it in member.tools if _is_agent(it)}
        self._copies, self.caller = [], current_caller()  # a stored run is read before its parent's tool starts
        return [self._guarded(it) if isinstance(it, Gateable) else it for it in tools]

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
            tool.needs_approval = bool(self.question) or (_name(tool) in may_run and tool.needs_approval)

    def _guarded(self, tool: Gateable) -> Gateable:
        """A function tool that has no gate is still watched, since it may call an agent."""
        own = copy.copy(tool)
        vars(own)[KEY] = self
        if isinstance(own, FunctionTool):
            before, after = agents.ToolInputGuardrail[Any], agents.ToolOutputGuardrail[Any]
            own.tool_input_guardrails = [*(own.tool_input_guardrails or ()), before(self._before, KEY)]
            own.tool_output_guardrails = [*(own.tool_output_guardrails or ()), after(self._after, KEY)]
        if _name(tool) in self.tools:
            self._copies.append(own)
            own.needs_approval = bool(self.question) or tool.needs_approval
            if isinstance(tool, CustomTool):
                own.on_invoke_tool = partial(self._invoke_custom, tool)
            elif not _has_own_checks(tool):
                own.on_invoke_tool = partial(self._invoke, tool)
        if _is_agent(tool):
            own.on_invoke_tool = partial(self._invoke_agent, own.on_invoke_tool)
        return own

    async def _invoke_agent(self, invoke: Any, context: Any, text: str) -> Any:
        """An agent that goes on after an approval of its own passes no guardrail."""
        caller = self._open(context)
        if config := context.run_config:
            report = partial(_report, caller, config.call_model_input_filter)
            context.run_config = replace(config, call_model_input_filter=report)
        return await invoke(context, text)

    def _open(self, context: Any) -> Caller:
        caller = self.caller.open_for_task(partial(self.conversation, context), self.batch.note(context.tool_call_id))
        self._running[context.tool_call_id] = caller
        return caller

    async def _invoke_custom(self, tool: CustomTool, context: Any, text: str) -> Any:
        if note := await self._begin(context):
            return note
        output = tool.on_invoke_tool(context, (self.batch.corrected(context.tool_call_id) or {}).get("input", text))
        note = await self.batch.finish(context.tool_call_id, output := await awaited(output))
        return with_note(str(output), note) if note else output

    async def _invoke(self, tool: FunctionTool, context: Any, text: str) -> Any:
        corrected = self.batch.corrected(context.tool_call_id)
        return await tool.on_invoke_tool(context, text if corrected is None else json.dumps(corrected))

    async def _before(self, data: agents.ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        if note := await self._begin(data.context):
            self.held.add(data.context.tool_call_id)
        else:
            self._open(data.context)
        return _replaced(note)

    async def _begin(self, context: Any) -> str:
        """Return what the model is told in place of a result, or "" if the tool is to run."""
        if not (tool := self.tools.get(context.qualified_tool_name) or self.tools.get(context.tool_name)):
            return ""
        arguments = {"input": context.tool_arguments} if isinstance(tool, CustomTool) else context.tool_arguments
        call = Call(context.tool_call_id, _name(tool), arguments)
        if call.id not in self.batch:  # the run was resumed after an approval
            is_approved = bool(tool.needs_approval and context.is_tool_approved(context.qualified_tool_name, call.id))
            seen = self.caller.view(self.conversation(context))
            await self.gates.add_resumed(self.batch, call, self.gate_of, seen, is_approved)
        if call.id not in self.batch:
            return ""
        await self.batch.put_questions(None)  # an approval is no answer
        if self.batch.corrected(call.id) is not None and _has_own_checks(tool):
            self.batch.send_back(call.id)
        outcome = await self.batch.begin(call.id)
        return outcome.message if outcome else ""

    async def _after(self, data: agents.ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
        output, call_id = data.output, data.context.tool_call_id
        if (work := self._running.pop(call_id, Caller()).work) is not None:
            self.works[call_id] = work
        has_failed = isinstance(output, str) and read_message({"role": "tool", "content": output})[0].kind == "error"
        if not (note := await self.batch.finish(call_id, output, has_failed=has_failed)):
            return ToolGuardrailFunctionOutput.allow()
        self.unnoted[call_id] = output
        blocks = output if isinstance(output, list) else [output]
        if blocks and all(field_of(block, "type") in ("text", "image", "file") for block in blocks):
            return _replaced([*blocks, agents.ToolOutputText(text=f"\n{note}")])
        return _replaced(with_note(str(output), note))


def _team(agent: Agent[Any]) -> list[Agent[Any]]:
    """Return an agent, and every other that it can hand off to or call. The SDK has no public way to tell."""
    team = [agent]
    for member in team:
        reached = [it if isinstance(it, Agent) else it._agent_ref and it._agent_ref() for it in member.handoffs]
        reached += [getattr(it, "_agent_instance", None) for it in member.tools]
        team += [it for it in reached if isinstance(it, Agent) and all(it is not known for known in team)]
    return team


def _check_names(gates: Gates, tools: list[agents.Tool], team: list[Agent[Any]]) -> None:
    """Refuse settings that would not reach the tool that they name, which would run without its `authorize`."""
    own, elsewhere = {_name(it) for it in tools if isinstance(it, Gateable)}, set[str]()
    unreached = {it.name for it in tools if not isinstance(it, Gateable)}
    unreached |= {
        agents.Handoff.default_tool_name(it) if isinstance(it, Agent) else it.tool_name for it in team[0].handoffs
    }
    for member in team[1:]:
        elsewhere |= (names := set(map(_name, member.tools)))
        unreached |= names - own - member.hooks.gates.per_tool.keys() if isinstance(member.hooks, _Hooks) else names
    for name in (it for it in sorted(unreached) if gates.per_tool.get(it, False) is not False):
        with only_watching(name, gates.is_shadow):
            raise InputError(
                f"The settings for {name!r} would not reach it. If it is another agent's tool, give them to `gated` "
                "for that agent too. A hand-off or a hosted tool takes no gate."
            )
    gates.check_names(own, is_complete=False, elsewhere=elsewhere)


def _name(tool: agents.Tool) -> str:
    return tool.qualified_name if isinstance(tool, FunctionTool) else tool.name


def _call(item: Any) -> Call:
    call = read_call(item)
    return call._replace(name=".".join(filter(None, (field_of(item, "namespace"), call.name))))


def _is_plain(tool: agents.Tool) -> bool:
    """A custom tool or an agent is only handed the model's own words, and so has no gate unless it is given one."""
    return isinstance(tool, FunctionTool) and bool(get_function_tool_origin(tool)) and not _is_agent(tool)


def _is_agent(tool: agents.Tool) -> bool:
    origin = isinstance(tool, FunctionTool) and get_function_tool_origin(tool)
    return bool(origin and origin.type == agents.ToolOriginType.AGENT_AS_TOOL)


def _report(caller: Caller, own_filter: Any, data: Any) -> Any:
    """Take note of the work of a subagent that has no gates, unless that may hold the replies of its own subagents."""
    if not isinstance(data.agent.hooks, _Hooks) and not any(map(_is_agent, data.agent.tools)):
        caller.view(data.model_data.input)
    return own_filter(data) if own_filter else data.model_data


async def _show_input(invoke: Any, context: Any, text: str) -> Any:
    """Of a parent that has no gates, a subagent can be shown only the input of its run."""
    if current_caller().conversation:
        return await invoke(context, text)
    with closing(Caller().open(lambda: context.turn_input)):
        return await invoke(context, text)


def _has_own_checks(tool: Gateable) -> bool:
    """The SDK lets nobody edit a call, so these would check the model's arguments and not the corrected ones."""
    return bool(tool.needs_approval or (isinstance(tool, FunctionTool) and tool.tool_input_guardrails))


def _replaced(output: Any) -> ToolGuardrailFunctionOutput:
    return ToolGuardrailFunctionOutput.reject_content(output) if output else ToolGuardrailFunctionOutput.allow()


class _Hooks(AgentHooks[Any]):
    """Records what the model sees, and settles the calls that it makes. The agent's own hooks still run."""

    def __init__(self, gates: Gates, own: AgentHooks[Any] | None) -> None:
        self.gates, self._own = gates, own or AgentHooks()
        self._runs = WeakKeyDictionary[RunContextWrapper[Any], _Run]()
        for name in vars(AgentHooksBase):
            if name.startswith("on_") and name not in vars(_Hooks):
                setattr(self, name, getattr(self._own, name))

    def run_of(self, context: RunContextWrapper[Any]) -> _Run:
        """A run's context goes with it through hand-offs and approvals, and so carries the conversation."""
        if (run := self._runs.get(context)) is None:
            run = self._runs[context] = _Run(self.gates)
        if (last := vars(context).get(KEY)) and last is not run:
            run.system, run.messages, run.is_waiting = last.system, last.messages, last.is_waiting
            run.works, run.agent_tools = dict(last.works), run.agent_tools | last.agent_tools
            run.held, run.unnoted = set(last.held), dict(last.unnoted)
            run.is_handed_over = last.is_waiting and last.gates is not run.gates
        vars(context)[KEY] = run
        return run

    async def on_llm_start(self, context: Any, agent: Any, system_prompt: str | None, input_items: list[Any]) -> None:
        run = self.run_of(context)
        run.system, run.finish_reason, run.held, run.unnoted = system_prompt or "", None, set(), {}
        run.read(input_items, context.turn_input)
        watch_finish_reasons()
        await self._own.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(self, context: Any, agent: Any, response: agents.ModelResponse) -> None:
        run = self.run_of(context)
        items = [item for item in response.output if item.type in ("function_call", "custom_tool_call")]
        calls = list(map(_call, items))
        run.messages = [*run.messages, *response.to_input_items()]
        run.is_waiting = any(item.type.endswith("_call") for item in response.output)
        options = {"can_pause": self.gates.is_told_to_pause, "unfinished": why_unfinished(run, *items)}
        run.batch = await self.gates.decide(calls, run.gate_of, run.caller.view(run.conversation(context)), **options)
        await run.prepare(calls)
        await self._own.on_llm_end(context, agent, response)

    async def final_output(self, behavior: Any, context: Any, results: list[agents.FunctionToolResult]) -> Any:
        """Apply the agent's `tool_use_behavior` to what its tools gave. A note is for the model, and ends no run."""
        run, given = self.run_of(context), results[:1] if behavior == "stop_on_first_tool" else results
        by_id = {field_of(it.run_item and it.run_item.raw_item, "call_id"): it for it in given}
        ran = [replace(it, output=run.unnoted.get(key, it.output)) for key, it in by_id.items() if key not in run.held]
        if ran and callable(behavior):
            return await awaited(behavior(context, ran))
        if isinstance(behavior, dict):
            ran = [it for it in ran if {it.tool.name, _name(it.tool)} & set(behavior.get("stop_at_tool_names", ()))]
        return agents.ToolsToFinalOutputResult(bool(ran), ran[0].output if ran else None)
