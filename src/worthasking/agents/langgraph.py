"""Gates for a LangGraph graph of your own. Needs `worthasking[langchain]`."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, NotRequired, TypedDict

import pydantic
from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langchain_core.runnables.config import patch_config
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.config import get_config
from langgraph.graph import END, START, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, interrupt

from worthasking.agents.tool_messages import aexecute, execute
from worthasking.core.steps import Ask
from worthasking.drivers import Asker
from worthasking.errors import InputError
from worthasking.gate.batch import KEY, Batch, Call, Gates, PerTool

__all__ = ["answer", "gated_tool_node", "open_question"]

_log = logging.getLogger("worthasking")


def open_question(result: Any) -> Ask | None:
    """Return the question that a graph is waiting on, from its result, a streamed update or `get_state`."""
    interrupts = result.get("__interrupt__", ()) if isinstance(result, Mapping) else getattr(result, "interrupts", ())
    for each in interrupts:
        if isinstance(each.value, dict) and (question := each.value.get(KEY)):
            return Ask(**{**question, "variables": tuple(question["variables"])})
    return None


def answer(question_id: str, reply: Any) -> Command[Any]:
    """Return the graph's input for a person's words, `{argument: value}`, or `None` if nobody answered."""
    return Command(resume={"question_id": question_id, "reply": reply})


def gated_tool_node(
    tools: Iterable[Any], per_tool: PerTool | None = None, *, ask: Asker | None = None, **settings: Any
) -> Runnable[Any, Any]:
    """Return a node to use in place of `ToolNode(tools)`. It asks every question before it runs any tool.

    per_tool: `{name: settings}` for a tool's `Gate`, a ready `Gate`, or `False` for none.
    ask: puts questions to the user during the run, as in `wa.run`. Without it a question interrupts the graph: see
        `open_question` and `answer`.
    settings: for every `Gate` that is made here, such as `shadow=True`, and `ToolNode`'s `handle_tool_errors` and
        `messages_key`.
    """
    options = {name: settings.pop(name) for name in ("handle_tool_errors", "messages_key") if name in settings}
    gates = GraphGates(tools, per_tool, ask, settings)
    node = ToolNode(
        gates.tools,
        wrap_tool_call=lambda request, handler: execute(request.runtime.config["configurable"][KEY], request, handler),
        awrap_tool_call=lambda request, handler: aexecute(
            request.runtime.config["configurable"][KEY], request, handler
        ),
        **options,
    )

    def messages_of(state: Any) -> Sequence[AnyMessage]:
        key = options.get("messages_key", "messages")
        found = (
            state
            if isinstance(state, list)
            else state.get(key)
            if isinstance(state, dict)
            else getattr(state, key, None)
        )
        if not found or not any(isinstance(message, AIMessage) for message in found):
            raise InputError(f"The gated node needs the whole conversation under {key!r}. Reach it by an edge.")
        return found

    def run(state: Any, config: RunnableConfig) -> Any:
        return node.invoke(state, patch_config(config, configurable={KEY: gates.settle(messages_of(state))}))

    async def arun(state: Any, config: RunnableConfig) -> Any:
        return await node.ainvoke(
            state, patch_config(config, configurable={KEY: await gates.asettle(messages_of(state))})
        )

    return RunnableLambda(run, arun, name="tools")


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
    batch: NotRequired[str]
    question: NotRequired[dict[str, Any] | None]
    answer: NotRequired[dict[str, Any] | None]


class GraphGates:
    """The gates on some tools, and the subgraph that settles their calls.

    A node replays from its top when it is resumed. The subgraph's checkpoints keep that from starting the calls
    afresh, repeating a look-up or choosing another question than the one that was answered.
    """

    def __init__(self, tools: Iterable[Any], per_tool: PerTool | None, ask: Asker | None, settings: dict[str, Any]):
        gates, by_name = (
            Gates(per_tool, settings),
            ToolNode([it for it in tools if not isinstance(it, dict)]).tools_by_name,
        )
        gates.check_names(by_name)
        self.tools, self.ask = list(by_name.values()), ask
        self.gate_of = {name: gates.of(name, convert_to_openai_tool(tool)) for name, tool in by_name.items()}.get
        graph = StateGraph(_Settling)
        graph.add_node("advance", RunnableLambda(self._advance, self._aadvance))
        graph.add_node("ask", _ask_user)
        graph.add_edge(START, "advance")
        graph.add_conditional_edges("advance", lambda state: "ask" if state["question"] else END)
        graph.add_edge("ask", "advance")
        self._graph = graph.compile(name=KEY)

    def settle(self, messages: Sequence[AnyMessage]) -> Batch:
        """Return the last AI message's calls once they are settled, interrupting the graph for each question."""
        if not self._calls(messages):
            return Batch.start([], self.gate_of, messages)
        state = self._graph.invoke({"question": None}, patch_config(get_config(), configurable={KEY: messages}))
        return Batch.from_json(state["batch"], self.gate_of)

    async def asettle(self, messages: Sequence[AnyMessage]) -> Batch:
        if not self._calls(messages):
            return Batch.start([], self.gate_of, messages)
        state = await self._graph.ainvoke({"question": None}, patch_config(get_config(), configurable={KEY: messages}))
        return Batch.from_json(state["batch"], self.gate_of)

    def _advance(self, state: _Settling, config: RunnableConfig) -> _Settling:
        messages = config["configurable"][KEY]
        batch = self._resumed(state) or Batch.start(self._calls(messages), self.gate_of, messages)
        if self.ask:
            batch.settle(self.ask)
        return _waiting_on(batch.advance(), batch)

    async def _aadvance(self, state: _Settling, config: RunnableConfig) -> _Settling:
        messages = config["configurable"][KEY]
        batch = self._resumed(state) or await Batch.astart(self._calls(messages), self.gate_of, messages)
        if self.ask:
            await batch.asettle(self.ask)
        return _waiting_on(await batch.aadvance(), batch)

    def _resumed(self, state: _Settling) -> Batch | None:
        if "batch" not in state:
            return None
        batch = Batch.from_json(state["batch"], self.gate_of)
        try:
            batch.answer(**state["answer"] or {})
        except InputError as error:  # the answer is checkpointed by now, so raising would fail every later resume
            _log.warning("The answer was not used, so the question is put again. %s", error)
        return batch

    def _calls(self, messages: Sequence[AnyMessage]) -> list[Call]:
        place, last = last_ai_message(messages)
        answered = {each.tool_call_id for each in messages[place:] if isinstance(each, ToolMessage)}
        calls = [Call(str(each["id"]), each["name"], each["args"]) for each in last.tool_calls]
        return [call for call in calls if call.id not in answered and self.gate_of(call.name)]


def last_ai_message(messages: Sequence[AnyMessage]) -> tuple[int, AIMessage]:
    found = (
        (place, each) for place in reversed(range(len(messages))) if isinstance(each := messages[place], AIMessage)
    )
    return next(found, (len(messages), AIMessage("")))


def _waiting_on(question: Ask | None, batch: Batch) -> _Settling:
    return {"batch": batch.to_json(), "question": asdict(question) if question else None}


def _ask_user(state: _Settling) -> _Settling:
    return {"answer": dict(interrupt({KEY: state["question"]}, response_schema=_Answer))}
