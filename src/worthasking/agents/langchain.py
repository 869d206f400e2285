"""Gates for an agent made by LangChain's `create_agent`. Needs `worthasking[langchain]`."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, AgentState, HumanInTheLoopMiddleware, ModelRequest, hook_config
from langchain.agents.middleware.types import ExtendedModelResponse, PrivateStateAttr
from langchain_core.tools import BaseTool
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from worthasking.agents.delegation import current_caller
from worthasking.agents.langgraph import GraphGates, Handler, answer, execute, last_ai_message, open_question
from worthasking.callbacks import Wait, awaited, reject_awaitable, run_sync
from worthasking.conversation.calls import Call
from worthasking.conversation.messages import Part
from worthasking.drivers import Asker
from worthasking.errors import InputError
from worthasking.gate.batch import KEY, Batch, PerTool

__all__ = ["GateMiddleware", "answer", "open_question"]

_REVIEW_KEYS = HumanInTheLoopMiddleware.state_schema.__annotations__.keys() - AgentState.__annotations__.keys()


class _State(AgentState[Any]):
    worthasking: NotRequired[Annotated[str, PrivateStateAttr]]
    """The batch of the last AI message: as JSON if anything was asked or looked up, and otherwise only its id."""
    worthasking_system: NotRequired[Annotated[str, PrivateStateAttr]]


class GateMiddleware(AgentMiddleware[_State, Any, Any]):
    """Puts a gate on each of `tools`: `create_agent(model, tools, middleware=[GateMiddleware(tools)])`.

    per_tool: `{name: settings}` for a tool's `Gate`, a ready `Gate`, or `False` for none.
    ask: puts questions to the user during the run, as in `wa.run`. Without it a question interrupts an agent that has a
        checkpointer: see `open_question` and `answer`. In any other agent, doubts go back to the model.
    settings: for every `Gate` that is made here, such as `ask_user=False` or `shadow=True`.
    """

    state_schema = _State

    def __init__(
        self, tools: Iterable[Any], per_tool: PerTool | None = None, *, ask: Asker | None = None, **settings: Any
    ) -> None:
        self._gates = GraphGates(tools, per_tool, ask, settings)

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[..., Any]) -> Any:
        return _with_context(request, handler(request))

    async def awrap_model_call(self, request: ModelRequest[Any], handler: Callable[..., Any]) -> Any:
        return _with_context(request, await handler(request))

    def after_model(self, state: _State, runtime: Any) -> dict[str, Any] | None:
        return run_sync(self._settle(state, reject_awaitable))

    async def aafter_model(self, state: _State, runtime: Any) -> dict[str, Any] | None:
        return await self._settle(state, awaited)

    @hook_config(can_jump_to=["model"])
    def after_agent(self, state: _State, runtime: Any) -> dict[str, Any] | None:
        """`return_direct` ends a run whatever became of the call. Take a note on to the model, once."""
        last = state["messages"][last_ai_message(state["messages"])[0] :]
        read = [it.model_copy(update={"response_metadata": {}}) for it in last if it.response_metadata.get(KEY)]
        return {"messages": read, "jump_to": "model"} if read else None

    def wrap_tool_call(self, request: ToolCallRequest, handler: Handler) -> Any:
        return run_sync(self._execute(request, handler, reject_awaitable))

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Handler) -> Any:
        return await self._execute(request, handler, awaited)

    async def _settle(self, state: _State, wait: Wait) -> dict[str, Any] | None:
        """Settle the calls together, before the agent runs each as a task of its own, and correct the history."""
        _, last = last_ai_message(state["messages"])
        current_caller().view([last] if last else [])  # a subagent may reply without having called any tool
        if not last or not any(self._gates.gate_of(call["name"]) for call in last.tool_calls):
            return None
        batch = await self._gates.settle(_conversation(state), wait)
        batch.context["message"] = last.id
        if any(state.get(key) is not None for key in _REVIEW_KEYS):  # a reviewer came first, and saw the model's own
            for call_id in (each for each in batch.calls if batch.corrected(each) is not None):
                batch.send_back(call_id)
        saved = batch.to_json(is_pause=False) if any(each.answers for _, each in batch.calls.values()) else batch.id
        self._gates.unfinished.keep(saved, batch)
        final = {call_id: new for call_id in batch.calls if (new := batch.corrected(call_id)) is not None}
        calls = [{**call, "args": final.get(str(call["id"]), call["args"])} for call in last.tool_calls]
        corrected = {"messages": [last.model_copy(update={"tool_calls": calls})]} if final else {}
        return {"worthasking": saved, **corrected}

    async def _execute(self, request: ToolCallRequest, handler: Handler, wait: Wait) -> Any:
        call = Call(str(request.tool_call["id"]), request.tool_call["name"], request.tool_call["args"])
        saved, messages = request.state.get("worthasking", ""), _conversation(request.state)
        if batch := self._settled(saved, call, request.state):
            batch.amend(call.id, call.arguments)
        else:  # it is exempt, or another process settled it with no answers, or middleware took it past `after_model`
            batch = await self._gates.decide_on([call], messages, wait, can_pause=False)
        direct, (_, last) = {it.name for it in request.runtime.tools if it.return_direct}, last_ai_message(messages)
        is_final = last is not None and all(it["name"] in direct for it in last.tool_calls)
        response = await execute(batch, request, lambda final: handler(self._guarded(final)), messages, wait, is_final)
        batch.results[call.id] = None
        if batch.results.keys() >= batch.calls.keys() and self._gates.unfinished.get(saved) is batch:
            self._gates.unfinished.pop(saved)
        return response

    def _settled(self, saved: str, call: Call, state: _State) -> Batch | None:
        batch, (_, last) = self._gates.unfinished.get(saved), last_ai_message(state["messages"])
        if not batch and saved.startswith("{") and self._gates.gate_of(call.name):
            batch = Batch.from_json(saved, self._gates.gate_of, [call])
        if not batch or not last or batch.context["message"] != last.id or call.id not in batch:
            return None
        return batch if call.id in batch.held or batch.calls[call.id].gate.name == call.name else None

    def _guarded(self, request: ToolCallRequest) -> ToolCallRequest:
        """Give the middleware further in only tools that refuse any call but the one that has passed its gate."""

        def check(tool: BaseTool, invoke: Callable[..., Any], given: Any, *rest: Any, **options: Any) -> Any:
            passed, gate = request.tool_call, self._gates.gate_of(tool.name)
            if gate and isinstance(given, dict) and given.get("id") == passed["id"]:
                names = gate.tool.schema.get("properties", ())
                if tool.name != passed["name"] or any(given["args"].get(it) != passed["args"].get(it) for it in names):
                    raise InputError(
                        f"The call to {tool.name!r} was changed after it had passed its gate, so it was not run. "
                        "List GateMiddleware after HumanInTheLoopMiddleware and any other that changes calls."
                    )
            return invoke(given, *rest, **options)

        def guard(tool: Any) -> Any:
            if not tool or not (gate := self._gates.gate_of(tool.name)) or gate.is_shadow:
                return tool
            checked = {name: partial(check, tool, getattr(tool, name)) for name in ("invoke", "ainvoke")}
            return tool.model_copy(update=checked)

        runtime = replace(request.runtime, tools=[guard(tool) for tool in request.runtime.tools])
        return replace(request, tool=guard(request.tool), runtime=runtime)


def _with_context(request: ModelRequest[Any], response: Any) -> Any:
    """Keep the system prompt, which is not among the messages, and clear the last review so that a new one shows."""
    update: dict[str, Any] = {key: None for key in _REVIEW_KEYS if request.state.get(key) is not None}
    if (system := request.system_prompt or "") != request.state.get("worthasking_system", ""):
        update["worthasking_system"] = str(system)
    return ExtendedModelResponse(response, Command(update=update)) if update else response


def _conversation(state: _State) -> list[Any]:
    return [Part("system", state.get("worthasking_system", "")), *state["messages"]]
