"""Gates for an app of Google's Agent Development Kit. Needs `worthasking[adk]`."""

import asyncio
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

from google.adk.events import Event, get_active_events
from google.adk.plugins import BasePlugin
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.tools.tool_context import ToolContext
from google.genai import types

from worthasking.agents.delegation import Caller, Work, current_caller, parts_of, recast, with_work
from worthasking.caching import Recent
from worthasking.conversation.calls import Call, why_unfinished
from worthasking.conversation.messages import Part, read_message, reports_failure, text_of
from worthasking.core.steps import Ask
from worthasking.drivers import Asker
from worthasking.errors import InputError
from worthasking.gate import Gate
from worthasking.gate.batch import KEY, Batch, Gates, PerTool, SavedBatch, question_from
from worthasking.gate.config import Ending

__all__ = ["GatePlugin", "answer", "open_question"]

_REQUEST = "adk_request_confirmation"
_INSTRUCTION = "The text between <<<BEGIN_SYSTEM_INSTRUCTION>>>"
_FRAMEWORK_TOOLS = ("transfer_to_agent", "exit_loop", "set_model_response", "finish_task")


def open_question(events: Iterable[Event]) -> Ask | None:
    """Return the question that the events of one run ended on, or `None` if there is none."""
    return next((question_from(question) for _, question in _requests(events)), None)


def answer(events: Iterable[Event], question_id: str, reply: Any) -> types.Content:
    """Return the `new_message` for a person's words, `{argument: value}`, or `None` if nobody answered.

    events: those of the run that asked, or of its whole session.
    """
    response = {"confirmed": True, "payload": {"question_id": question_id, "reply": reply}}
    calls = [call for call, question in _requests(events) if question["id"] == question_id]
    if not calls:
        raise InputError(f"The question {question_id!r:.100} is not among these events. Answer the open one.")
    responses = [types.FunctionResponse(id=call.id, name=call.name, response=response) for call in calls]
    return types.Content(role="user", parts=[types.Part(function_response=each) for each in responses])


@dataclass
class _Run:
    """One agent's part in an invocation: what its model was last given, and the calls that it made."""

    system: str = ""
    added: dict[Part, None] = field(default_factory=dict)
    tools: dict[str, BaseTool] = field(default_factory=dict)
    definitions: dict[str, Any] = field(default_factory=dict)
    batches: dict[str, Batch] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


@dataclass
class _Invocation:
    """caller: the tool that it runs inside. An agent that shares its parent's session shares its invocation too.

    tools: the names of the tools of all the app's agents, or `None` if they cannot be told.
    """

    tools: set[str] | None = None
    caller: Caller = field(default_factory=current_caller)
    runs: dict[str, _Run] = field(default_factory=dict)
    running: dict[str, Caller] = field(default_factory=dict)


class GatePlugin(BasePlugin):
    """Puts a gate on every agent's function tools: `App(..., plugins=[GatePlugin()])`.

    per_tool: `{name: settings}` for a tool's `Gate`, a ready `Gate`, or `False` for none.
    ask: puts questions to the user during the run, as in `wa.arun`. Without it doubts go back to the model, unless
        `ask_user=True` lets a question end the run as a request for confirmation: see `open_question` and `answer`.
    settings: for every `Gate` that is made here, such as `shadow=True`.
    """

    def __init__(self, per_tool: PerTool | None = None, *, ask: Asker | None = None, **settings: Any) -> None:
        super().__init__(KEY)
        self._gates, self._invocations = Gates(per_tool, settings, ask), Recent[_Invocation]()

    async def before_run_callback(self, *, invocation_context: Any) -> None:
        if not (invocation := self._invocation(invocation_context.invocation_id)).caller.conversation:
            invocation.tools = _tool_names(getattr(invocation_context.agent, "root_agent", None))

    async def before_model_callback(self, *, callback_context: Any, llm_request: Any) -> None:
        run = self._run(callback_context.invocation_id, callback_context.agent_name)
        run.system, run.tools = text_of(llm_request.config.system_instruction), dict(llm_request.tools_dict)
        run.batches, invocation = {}, self._invocation(callback_context.invocation_id)
        for part in _added(llm_request.contents, callback_context.session.events):
            if part.kind == "system":
                run.system += f"\n\n{part.text}"
            else:  # an artifact is in one request only
                run.added[part] = None
        elsewhere = self._gates.per_tool if invocation.tools is None else invocation.tools
        self._gates.check_names(llm_request.tools_dict, is_complete=False, elsewhere=elsewhere)

    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext
    ) -> dict[str, Any] | None:
        run = self._run(tool_context.invocation_id, tool_context.agent_name)
        call = Call(tool_context.function_call_id or "", tool.name, dict(tool_args))
        run.tools[tool.name] = tool
        if self._gate(run, tool.name) and (held := await self._settle(run, call, tool_args, tool_context)):
            return held
        invocation = self._invocation(tool_context.invocation_id)
        note = run.batches[call.id].note(call.id) if call.id in run.batches else ""
        invocation.running[call.id] = invocation.caller.open_for_task(partial(_conversation, run, tool_context), note)
        return None

    async def _settle(
        self, run: _Run, call: Call, tool_args: dict[str, Any], tool_context: ToolContext
    ) -> dict[str, Any] | None:
        async with run.lock:  # parallel calls are settled once, unless an earlier plugin edits one
            batch = run.batches.get(call.id)
            if not batch or (call.id in batch.calls and batch.calls[call.id].inquiry.proposed != tool_args):
                batch = await self._batch(run, call, tool_context)
            question = await batch.aadvance()
        if call.id not in batch:
            return None
        if question:
            batch.context["tools"] = {gate.name: run.definitions[gate.name] for gate, _ in batch.calls.values()}
            tool_context.state[f"{KEY}_{call.id}"] = batch.to_json()
            tool_context.request_confirmation(hint=question.text, payload={KEY: asdict(question)})
            tool_context.actions.skip_summarization = True
            return {"error": "The call is waiting for the user's answer."}
        if was_paused := bool(tool_context.state.get(f"{KEY}_{call.id}")):  # an answer is no confirmation
            tool_context.state[f"{KEY}_{call.id}"] = tool_context.tool_confirmation = None
        if (arguments := batch.arguments(call.id) if was_paused else batch.corrected(call.id)) is not None:
            if await run.tools[call.name].check_require_confirmation(arguments, tool_context):
                batch.send_back(call.id)  # a confirmation shows the arguments in the history
            tool_args.clear()
            tool_args.update(arguments)
        outcome = await batch.begin(call.id)
        return {"result" if outcome.status is Ending.STARTED_BEFORE else "error": outcome.message} if outcome else None

    async def after_tool_callback(self, *, tool_context: ToolContext, result: Any, **_: Any) -> None:
        run = self._run(tool_context.invocation_id, tool_context.agent_name)
        if batch := run.batches.get(call_id := tool_context.function_call_id or ""):
            if tool_context.actions.requested_tool_confirmations or tool_context.actions.requested_auth_configs:
                await batch.withdraw(call_id)
            run.notes[call_id] = await batch.finish(call_id, result, has_failed=reports_failure(result))

    async def on_event_callback(self, *, invocation_context: Any, event: Event) -> None:
        """Add the notes here, since a result that a plugin replaces would skip the agent's own callbacks."""
        invocation = self._invocation(event.invocation_id)
        for each in event.get_function_responses():
            run, caller = self._run(event.invocation_id, event.author), invocation.running.pop(each.id or "", None)
            if note := run.notes.pop(each.id or "", ""):
                each.response = {**(each.response or {}), KEY: note}
            if caller and (caller.has_subagent or isinstance(run.tools.get(each.name or ""), AgentTool)):
                kept = event.custom_metadata or {}
                event.custom_metadata = {**kept, KEY: {**kept.get(KEY, {}), each.id: caller.work or []}}

    async def after_run_callback(self, *, invocation_context: Any) -> None:
        if (invocation := self._invocations.pop(invocation_context.invocation_id)) and invocation.caller.conversation:
            invocation.caller.view(_conversation(_Run(), invocation_context))

    def _invocation(self, invocation_id: str) -> _Invocation:
        return self._invocations.keep(invocation_id, self._invocations.get(invocation_id) or _Invocation())

    def _run(self, invocation_id: str, agent_name: str) -> _Run:
        return self._invocation(invocation_id).runs.setdefault(agent_name, _Run())

    def _gate(self, run: _Run, name: str) -> Gate | None:
        is_only_words = name in _FRAMEWORK_TOOLS or isinstance(run.tools.get(name), AgentTool)
        if self._gates.per_tool.get(name, not is_only_words) is False:
            return None
        if name not in run.definitions and (tool := run.tools.get(name)):
            given = getattr(tool, "raw_mcp_tool", None) or tool._get_declaration()  # how every ADK tool declares itself
            dumped = given and given.model_dump(mode="json", by_alias=True, exclude_none=True)
            run.definitions[name] = dumped and {**dumped, "name": name}
        return self._gates.of(name, run.definitions[name]) if run.definitions.get(name) else None

    async def _batch(self, run: _Run, call: Call, context: ToolContext) -> Batch:
        events, gate_of, batch = context.session.events, partial(self._gate, run), Batch()
        made = next((it for it in reversed(events) if any(each.id == call.id for each in _calls(it))), None)
        is_first = call.id not in run.batches
        calls = [call if each.id == call.id else each for each in _calls(made)] if made and is_first else [call]
        messages = self._invocation(context.invocation_id).caller.view(_conversation(run, context))
        confirmation = context.tool_confirmation
        if saved := context.state.get(f"{KEY}_{call.id}"):
            run.definitions = SavedBatch.parse(saved).context["tools"] | run.definitions
            batch = Batch.from_json(saved, gate_of, calls)
            if confirmation and confirmation.confirmed and "question_id" in (payload := confirmation.payload or {}):
                batch.answer(payload["question_id"], payload.get("reply"))
            await batch.put_questions(None)  # ADK lets a call pause once, so the model puts any further question
        elif confirmation:
            await self._gates.add_resumed(batch, call, gate_of, messages, is_approved=True)
        else:
            options = {"can_pause": self._gates.is_told_to_pause, "unfinished": why_unfinished(made)}
            batch = await self._gates.decide(calls, gate_of, messages, **options)
        run.batches |= dict.fromkeys([call.id, *batch.calls, *batch.held], batch)
        return batch


def _conversation(run: _Run, context: Any) -> list[Any]:
    events = [it for it in get_active_events(context.session.events) if not _is_pause(it)]
    # A subagent in this session has its call's id in its branch, and as its scope too if it can talk with the user.
    tasks = {it.isolation_scope for it in events} - {None}
    has_branches = any(it.branch for it in events)
    asides = {call.id for it in events for call in it.get_function_calls()} - tasks if has_branches else set()
    messages: list[Any] = [Part("system", run.system), *run.added]
    for event in events:
        is_handed = event.author == "user" and event.node_info.path
        responses = event.get_function_responses() if tasks else ()
        works: dict[str, Work] = {it.id: [] for it in responses if it.id and it.id in tasks}
        if not event.content:
            shown = [] if event.output is None else [Part("result", text_of(event.output))]  # of a workflow's function
        else:
            shown = with_work(event.content, works | (event.custom_metadata or {}).get(KEY, {}))
        is_aside = is_handed or (event.branch or "").rpartition("@")[2] in asides
        messages += recast(parts_of(shown), "generated", "user", "assistant") if is_aside else shown
    return messages


def _added(contents: list[types.Content], events: list[Event]) -> list[Part]:
    """Return what ADK put in a request in the user's name: instructions, memories, artifacts and the like."""
    known = {part.text for part in parts_of(it.content for it in events if it.content)}
    added = []
    for content in (it for it in contents if it.role == "user" and it.parts):
        parts = [part for part in read_message(content) if part.kind in ("user", "result") and not part.tool]
        first = (content.parts or [])[0].text  # a task is a call's text
        if parts and known.isdisjoint((parts[0].text, first)):
            kind = "system" if parts[0].text.startswith(_INSTRUCTION) else "result"
            added += recast(parts, kind, "user")
    return added


def _tool_names(agent: Any) -> set[str] | None:
    """A toolset has to be asked for its tools, and a workflow may make its agents as it goes."""
    tools, names = getattr(agent, "tools", []), set[str]()
    if agent is None or any(isinstance(it, BaseToolset) for it in tools):
        return None
    for member in (*agent.sub_agents, *(it.agent for it in tools if isinstance(it, AgentTool))):
        if (more := _tool_names(member)) is None:
            return None
        names |= more
    return names | {getattr(it, "name", None) or getattr(it, "__name__", "") for it in tools}


def _calls(event: Event) -> list[Call]:
    return [Call(each.id or "", each.name or "", each.args) for each in event.get_function_calls()]


def _is_pause(event: Event) -> bool:
    """A request for confirmation repeats the call, and its answer would look like a result that bears it out."""
    is_request = event.long_running_tool_ids and any(each.name == _REQUEST for each in _calls(event))
    return bool(is_request or event.actions.requested_tool_confirmations)


def _requests(events: Iterable[Event]) -> list[tuple[types.FunctionCall, dict[str, Any]]]:
    """Return the gate's requests for confirmation, each with its question."""
    calls = [call for event in events for call in event.get_function_calls() if call.name == _REQUEST]
    payloads = [(call, (call.args or {}).get("toolConfirmation", {}).get("payload")) for call in calls]
    return [(call, payload[KEY]) for call, payload in payloads if isinstance(payload, dict) and KEY in payload]
