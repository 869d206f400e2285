"""Gates for an agent made by LangChain's `create_agent`. Needs `worthasking[langchain]`."""

import inspect
import traceback
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, AgentState, HumanInTheLoopMiddleware
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import AnyMessage
from langgraph.prebuilt.tool_node import ToolCallRequest

from worthasking.agents.langgraph import GraphGates, answer, last_ai_message, open_question
from worthasking.agents.tool_messages import Response, aexecute, execute
from worthasking.drivers import Asker
from worthasking.errors import InputError
from worthasking.gate.batch import Batch, Call, PerTool

__all__ = ["GateMiddleware", "answer", "open_question"]


class _State(AgentState[Any]):
    worthasking: NotRequired[Annotated[str, PrivateStateAttr]]


class GateMiddleware(AgentMiddleware[_State, Any, Any]):
    """Puts a gate on each of `tools`: `create_agent(model, tools, middleware=[GateMiddleware(tools)])`.

    per_tool: `{name: settings}` for a tool's `Gate`, a ready `Gate`, or `False` for none.
    ask: puts questions to the user during the run, as in `wa.run`. Without it a question interrupts the agent: see
        `open_question` and `answer`.
    settings: for every `Gate` that is made here, such as `shadow=True`.
    """

    state_schema = _State

    def __init__(
        self, tools: Iterable[Any], per_tool: PerTool | None = None, *, ask: Asker | None = None, **settings: Any
    ) -> None:
        self._gates = GraphGates(tools, per_tool, ask, settings)

    @property
    def name(self) -> str:
        """`create_agent` reads this while it builds. LangChain has no other way to show a middleware its neighbours."""
        for frame, _ in traceback.walk_stack(inspect.currentframe()):
            if frame.f_code.co_name == "create_agent" and self in (listed := [*frame.f_locals.get("middleware", ())]):
                self._refuse_reviewers(listed[listed.index(self) + 1 :])
        return super().name

    def _refuse_reviewers(self, later: Iterable[Any]) -> None:
        """A reviewer listed later would approve arguments that the gate then changes, or edit past `authorize`."""
        reviewers = (each for each in later if isinstance(each, HumanInTheLoopMiddleware))
        if both := [name for each in reviewers for name in each.interrupt_on if self._gates.gate_of(name)]:
            raise InputError(
                f"The reviewer of {both[0]!r} would not see the arguments that it runs with. "
                "List GateMiddleware after HumanInTheLoopMiddleware."
            )

    # The agent runs each call as a task of its own, so they are settled together before that.
    def after_model(self, state: _State, runtime: Any) -> dict[str, Any] | None:
        return _update(self._gates.settle(state["messages"]), state["messages"])

    async def aafter_model(self, state: _State, runtime: Any) -> dict[str, Any] | None:
        return _update(await self._gates.asettle(state["messages"]), state["messages"])

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Response]) -> Response:
        if (batch := self._settled(request)) is None:
            batch = Batch.start([_call(request)], self._gates.gate_of, request.state["messages"])
            batch.settle(self._gates.ask)
        return execute(batch, request, handler)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Response]]
    ) -> Response:
        if (batch := self._settled(request)) is None:
            batch = await Batch.astart([_call(request)], self._gates.gate_of, request.state["messages"])
            await batch.asettle(self._gates.ask)
        return await aexecute(batch, request, handler)

    def _settled(self, request: ToolCallRequest) -> Batch | None:
        """Return the batch of a call, or `None` if it has no gate or other middleware took it past `after_model`."""
        call, saved = _call(request), request.state.get("worthasking")
        if not saved or not self._gates.gate_of(call.name):
            return None
        batch = Batch.from_json(saved, self._gates.gate_of, only=call.id)
        is_current = batch.context["message"] == last_ai_message(request.state["messages"])[1].id
        if not is_current or call.id not in batch.calls or batch.calls[call.id][0].name != call.name:
            return None
        batch.amend(call.id, call.arguments)
        return batch


def _call(request: ToolCallRequest) -> Call:
    return Call(str(request.tool_call["id"]), request.tool_call["name"], request.tool_call["args"])


def _update(batch: Batch, messages: Sequence[AnyMessage]) -> dict[str, Any] | None:
    """Store the batch, and correct the calls in the history, where the model and any reviewer read them."""
    if not batch.calls:
        return None
    _, last = last_ai_message(messages)
    batch.context["message"] = last.id
    final = {call_id: arguments for call_id in batch.calls if (arguments := batch.arguments(call_id)) is not None}
    calls = [{**call, "args": final.get(str(call["id"]), call["args"])} for call in last.tool_calls]
    corrected = {"messages": [last.model_copy(update={"tool_calls": calls})]} if calls != last.tool_calls else {}
    return {"worthasking": batch.to_json(), **corrected}
