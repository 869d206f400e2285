"""Gates for a LangGraph graph of your own. Needs `worthasking[langchain]`."""

import copy
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, NotRequired, TypedDict

import pydantic
from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langchain_core.runnables.config import patch_config
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.config import get_config
from langgraph.errors import GraphInterrupt
from langgraph.graph import END, START, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command, interrupt

from worthasking.agents.delegation import current_caller, with_work
from worthasking.caching import Recent
from worthasking.callbacks import Wait, awaited, reject_awaitable, run_sync
from worthasking.conversation.calls import Call, why_unfinished
from worthasking.conversation.messages import field_of
from worthasking.core.steps import Ask
from worthasking.drivers import Asker
from worthasking.errors import InputError
from worthasking.gate.batch import KEY, Batch, Gates, PerTool, question_from, with_note
from worthasking.gate.config import Ending

__all__ = ["answer", "gated_tool_node", "open_question"]

_log = logging.getLogger("worthasking")

Handler = Callable[[ToolCallRequest], Any]

_WORK_KEY = f"{KEY}_subagents"


def open_question(result: Any) -> Ask | None:
    """Return the question that a graph is waiting on, from its result, a streamed update or `get_state`."""
    interrupts = result.get("__interrupt__", ()) if isinstance(result, Mapping) else getattr(result, "interrupts", ())
    for each in interrupts:
        if isinstance(each.value, dict) and (question := each.value.get(KEY)):
            return question_from(question)
    return None


def answer(question_id: str, reply: Any) -> Command[Any]:
    """Return the graph's input for a person's words, `{argument: value}`, or `None` if nobody answered."""
    return Command(resume={"question_id": question_id, "reply": reply})


def gated_tool_node(
    tools: Iterable[Any], per_tool: PerTool | None = None, *, ask: Asker | None = None, **settings: Any
) -> Runnable[Any, Any]:
    """Return a node to use in place of `ToolNode(tools)`. It asks every question before it runs any tool.

    per_tool: `{name: settings}` for a tool's `Gate`, a ready `Gate`, or `False` for none.
    ask: puts questions to the user during the run, as in `wa.run`. Without it a question interrupts a graph that has a
        checkpointer: see `open_question` and `answer`. In any other graph, doubts go back to the model.
    settings: for every `Gate` that is made here, such as `ask_user=False`, and `ToolNode`'s `handle_tool_errors` and
        `messages_key`.
    """
    options = {name: settings.pop(name) for name in ("handle_tool_errors", "messages_key") if name in settings}
    gates, key = GraphGates(tools, per_tool, ask, settings), options.get("messages_key", "messages")

    async def run_one(request: ToolCallRequest, handler: Handler, wait: Wait = awaited) -> Any:
        (batch, finished, messages), call = request.runtime.config["configurable"][KEY], repr(request.tool_call)
        batch.results[call] = result = finished.get(call) or await execute(batch, request, handler, messages, wait)
        return result

    async def run_all(state: Any, config: RunnableConfig, wait: Wait = awaited) -> Any:
        messages = state if isinstance(state, list) else field_of(state, key)
        if not messages or not last_ai_message(messages)[1]:
            raise InputError(f"The gated node needs the whole conversation under {key!r}. Reach it by an edge.")
        # A node that is retried or resumed keeps its namespace, and so finds what had finished.
        task = (config["configurable"].get("checkpoint_ns") or object(), repr(_calls(messages)))
        batch = gates.unfinished.keep(task, gates.unfinished.get(task) or await gates.settle(messages, wait))
        invoke = node.ainvoke if wait is awaited else node.invoke
        shared = (batch, dict(batch.results), messages)
        result = await wait(invoke(state, patch_config(config, configurable={KEY: shared})))
        gates.unfinished.pop(task)
        return result

    node = ToolNode(gates.tools, wrap_tool_call=_synchronous(run_one), awrap_tool_call=run_one, **options)
    return RunnableLambda(lambda state, config: _synchronous(run_all)(state, config), run_all, name="tools")


class _Answer(pydantic.BaseModel):
    """The answer to a question, which names it so that a late or doubled one cannot land on the next."""

    question_id: str
    reply: Any

    @pydantic.model_validator(mode="before")
    @classmethod
    def _has_id(cls, given: Any) -> Any:
        if not isinstance(given, dict) or "question_id" not in given:
            raise ValueError("This does not say which question it answers. Resume with `answer(question.id, words)`")
        return given


class _Settling(TypedDict):
    batch: NotRequired[str | None]
    question: NotRequired[dict[str, Any] | None]
    answer: NotRequired[dict[str, Any] | None]


@dataclass
class _Live:
    """What the subgraph shares with its caller outside the checkpoints."""

    messages: Sequence[Any]
    batch: Batch | None = None


class GraphGates(Gates):
    """The gates on some tools, and the subgraph that asks their questions.

    A node replays from its top when it is resumed. The subgraph's checkpoints keep that from starting the calls
    afresh, repeating a look-up or choosing another question than the one that was answered.
    """

    def __init__(self, tools: Iterable[Any], per_tool: PerTool | None, ask: Asker | None, settings: dict[str, Any]):
        super().__init__(per_tool, settings, ask)
        by_name = ToolNode([tool for tool in tools if not isinstance(tool, dict)]).tools_by_name
        self.check_names(by_name)
        self.tools, self.unfinished = list(by_name.values()), Recent[Batch]()
        gated = {name: tool for name, tool in by_name.items() if self.per_tool.get(name) is not False}
        self.gate_of = {name: self.of(name, _definition(tool)) for name, tool in gated.items()}.get
        graph = StateGraph(_Settling)
        graph.add_node("advance", RunnableLambda(lambda state: _synchronous(self._advance)(state), self._advance))
        graph.add_node(
            "ask", lambda state: {"answer": dict(interrupt({KEY: state["question"]}, response_schema=_Answer))}
        )
        graph.add_edge(START, "advance")
        graph.add_conditional_edges("advance", lambda state: "ask" if state["question"] else END)
        graph.add_edge("ask", "advance")
        self._graph = graph.compile(name=KEY)

    async def settle(self, messages: Sequence[Any], wait: Wait) -> Batch:
        """Return the last AI message's calls once they are settled, interrupting the graph for each question."""
        live, config = _Live(messages), get_config()
        has_checkpointer = any(isinstance(each, BaseCheckpointSaver) for each in config["configurable"].values())
        gates = filter(None, (self.gate_of(call.name) for call in _calls(messages)))
        if has_checkpointer and not self.ask and any(gate.ask_user and not gate.is_shadow for gate in gates):
            invoke = self._graph.ainvoke if wait is awaited else self._graph.invoke
            state = await wait(invoke({"question": None}, patch_config(config, configurable={KEY: live})))
            if not live.batch and state.get("batch"):
                return Batch.from_json(state["batch"], self.gate_of, _calls(messages))
        return live.batch or await self.decide_on(_calls(messages), messages, wait, can_pause=False)

    async def decide_on(self, calls: list[Call], messages: Sequence[Any], wait: Wait, *, can_pause: bool) -> Batch:
        unfinished, seen = why_unfinished(last_ai_message(messages)[1]), current_caller().view(_with_work(messages))
        return await self.decide(calls, self.gate_of, seen, can_pause=can_pause, unfinished=unfinished, wait=wait)

    async def _advance(self, state: _Settling, wait: Wait = awaited) -> _Settling:
        live: _Live = get_config()["configurable"][KEY]
        if saved := state.get("batch"):
            live.batch = Batch.from_json(saved, self.gate_of, _calls(live.messages))
            try:
                live.batch.answer(**state["answer"] or {})
            except InputError as error:  # the answer is checkpointed by now, so raising would fail every later resume
                _log.warning("The answer was not used, so the question is put again. %s", error)
        else:
            live.batch = await self.decide_on(_calls(live.messages), live.messages, wait, can_pause=True)
        question = await live.batch.aadvance(wait)
        saved = live.batch.to_json() if question or saved else None
        return {"batch": saved, "question": asdict(question) if question else None}


async def execute(
    batch: Batch,
    request: ToolCallRequest,
    handler: Handler,
    messages: Sequence[Any],
    wait: Wait,
    is_final: bool = False,
) -> Any:
    """Run one call of a settled batch through its gate, and return the message or command that answers it.

    is_final: whether the result is the agent's answer, where a note to the model has no place.
    """
    call_id, above = str(request.tool_call["id"]), current_caller()
    with closing(above.open(partial(_with_work, messages), batch.note(call_id))) as caller:
        response = await _through_gate(batch, request, handler, wait, is_final)

    def finished(message: ToolMessage) -> ToolMessage:
        if (work := caller.work) is not None:
            message = message.model_copy(update={"response_metadata": {**message.response_metadata, _WORK_KEY: work}})
        above.view(_with_work([*messages, message]))
        return message

    return _changed(response, call_id, finished) if caller.has_subagent or above.conversation else response


async def _through_gate(batch: Batch, request: ToolCallRequest, handler: Handler, wait: Wait, is_final: bool) -> Any:
    call, call_id = request.tool_call, str(request.tool_call["id"])
    if outcome := await batch.begin(call_id, wait):
        status = "success" if outcome.status is Ending.STARTED_BEFORE else "error"
        marks = {KEY: "unread"} if is_final else {}
        return ToolMessage(
            outcome.message, tool_call_id=call_id, name=call["name"], status=status, response_metadata=marks
        )
    if call_id in batch and not batch.calls[call_id].gate.is_shadow:
        own = batch.own_arguments(call_id, call["args"])
        injected = {name: value for name, value in call["args"].items() if name not in own}
        request = request.override(tool_call={**call, "args": injected | copy.deepcopy(batch.arguments(call_id) or {})})
    try:
        response = await wait(handler(request))
    except GraphInterrupt:
        await batch.withdraw(call_id, wait)
        raise
    result, status = (response.content, response.status) if isinstance(response, ToolMessage) else (None, "success")
    note = await batch.finish(call_id, result, wait, has_failed=status == "error")
    return response if is_final or not note else _changed(response, call_id, partial(_noted, note))


def last_ai_message(messages: Sequence[AnyMessage]) -> tuple[int, AIMessage | None]:
    for place in reversed(range(len(messages))):
        if isinstance(message := messages[place], AIMessage):
            return place, message
    return len(messages), None


def _calls(messages: Sequence[AnyMessage]) -> list[Call]:
    place, last = last_ai_message(messages)
    answered = {each.tool_call_id for each in messages[place:] if isinstance(each, ToolMessage)}
    calls = [Call(str(each["id"]), each["name"], each["args"]) for each in last.tool_calls] if last else []
    return [call for call in calls if call.id not in answered]


def _definition(tool: BaseTool) -> dict[str, Any]:
    """LangChain keeps the annotations of an MCP tool under `mcp` in its metadata, and its older adapters at the top."""
    metadata = tool.metadata or {}
    given = field_of(field_of(metadata.get("mcp"), "tool"), "annotations") or metadata
    hints = {key: each for key, each in given.items() if key.lower().endswith("hint")}
    return {**convert_to_openai_tool(tool)["function"], "annotations": hints}


def _with_work(messages: Sequence[Any]) -> list[Any]:
    shown = []
    for each in messages:
        work = each.response_metadata.get(_WORK_KEY) if isinstance(each, ToolMessage) else None
        shown += [each] if work is None else with_work(each, {each.tool_call_id: work})
    return shown


def _noted(note: str, message: ToolMessage) -> ToolMessage:
    text = message.content
    content = with_note(text, note) if isinstance(text, str) else [*text, {"type": "text", "text": f"\n{note}"}]
    return message.model_copy(update={"content": content})


def _changed(given: Any, call_id: str, change: Callable[[ToolMessage], ToolMessage]) -> Any:
    """Change this call's message, wherever in the tool's response that is."""
    if isinstance(given, ToolMessage) and given.tool_call_id == call_id:
        return change(given)
    if isinstance(given, Command):
        return replace(given, update=_changed(given.update, call_id, change))
    if type(given) is dict:
        return {key: _changed(each, call_id, change) for key, each in given.items()}
    return [_changed(each, call_id, change) for each in given] if type(given) is list else given


def _synchronous(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments: run_sync(function(*arguments, wait=reject_awaitable))
