"""One agent in each framework, behind one interface, with a scripted model and all of its state in a folder.

A script has one list of `(tool, arguments)` for each model turn. After the last, the model replies with the tool
results that it was shown, as JSON.
"""

import asyncio
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Literal


def make_tools(folder):
    def log(*entry):
        with (folder / "runs.jsonl").open("a") as file:
            file.write(json.dumps(entry) + "\n")

    def book_flight(origin: str, destination: str) -> str:
        """Book a flight."""
        log("book_flight", origin, destination)
        return "Booked."

    def refund(order_id: str, method: Literal["card", "voucher"]) -> dict:
        """Refund an order."""
        log("refund", order_id, method)
        return {"refunded": True}

    def find_order(item: str) -> dict:
        """Find the order that an item was in."""
        log("find_order", item)
        return {"order_id": "A-10442"}

    return [book_flight, refund, find_order]


def scripted_calls(script, turn):
    calls = script[turn] if turn < len(script) else []
    return [(f"call_{turn}_{place}", name, arguments) for place, (name, arguments) in enumerate(calls)]


class Host:
    """`start` and `reply` return the open question, or `None` once the model has given `seen`."""

    def __init__(self, folder, mode, script, per_tool=None, **settings):
        self.folder, self.mode, self.script = Path(folder), mode, script
        self.tools, self.per_tool, self.settings = make_tools(self.folder), per_tool, settings
        self.seen = None

    @property
    def runs(self):
        path = self.folder / "runs.jsonl"
        return [tuple(json.loads(line)) for line in path.read_text().splitlines()] if path.exists() else []


class Loop(Host):
    def start(self, prompt):
        return asyncio.run(self._go([{"role": "user", "content": prompt}]))

    def reply(self, question_id, reply):
        return asyncio.run(self._go(*json.loads((self.folder / "state.json").read_text()), question_id, reply))

    async def _go(self, messages, saved=None, *answer):
        from worthasking.agents.loop import Toolbox

        settings, is_async = dict(self.settings), self.mode == "async"
        ask = settings.pop("ask", None)
        toolbox = Toolbox(self.tools, self.per_tool, **settings)
        batch = saved and toolbox.resume(saved)
        if batch:
            batch.answer(*answer)
        while batch or self._model(messages):
            if ask:
                messages += await toolbox.acall(messages, ask) if is_async else toolbox.call(messages, ask)
                continue
            batch = batch or (await toolbox.ainquire(messages) if is_async else toolbox.inquire(messages))
            if question := await batch.aadvance() if is_async else batch.advance():
                (self.folder / "state.json").write_text(json.dumps([messages, batch.to_json()]))
                return question
            messages += await toolbox.aexecute(batch) if is_async else toolbox.execute(batch)
            batch = None
        return None

    def _model(self, messages):
        calls = scripted_calls(self.script, sum(each.get("role") == "assistant" for each in messages))
        self.seen = self.results(messages)
        messages += self.turn(calls)
        return calls

    def turn(self, calls):
        functions = [(key, {"name": name, "arguments": json.dumps(given)}) for key, name, given in calls]
        tool_calls = [{"id": key, "type": "function", "function": function} for key, function in functions]
        return [{"role": "assistant", "content": None, "tool_calls": tool_calls}]

    def results(self, messages):
        return [each["content"] for each in messages if each["role"] == "tool"]


class AnthropicLoop(Loop):
    def turn(self, calls):
        blocks = [{"type": "tool_use", "id": key, "name": name, "input": given} for key, name, given in calls]
        return [{"role": "assistant", "content": [{"type": "text", "text": "One moment."}, *blocks]}]

    def results(self, messages):
        return [block["content"] for each in messages[1:] if each["role"] == "user" for block in each["content"]]


class ResponsesLoop(Loop):
    def turn(self, calls):
        items = [
            {"type": "function_call", "call_id": key, "name": name, "arguments": json.dumps(given)}
            for key, name, given in calls
        ]
        return [{"type": "reasoning", "summary": []}, {"type": "message", "role": "assistant", "content": []}, *items]

    def results(self, messages):
        return [each["output"] for each in messages if each.get("type") == "function_call_output"]


def function_model(script):
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, ToolReturnPart
    from pydantic_ai.models.function import DeltaToolCall, FunctionModel

    def respond(messages, info):
        calls = scripted_calls(script, sum(each.kind == "response" for each in messages))
        parts = [part for each in messages for part in each.parts if isinstance(part, ToolReturnPart)]
        seen = TextPart(json.dumps([part.model_response_str(wrap_if_error=False) for part in parts]))
        return ModelResponse([ToolCallPart(name, given, key) for key, name, given in calls] or [seen])

    async def stream(messages, info):
        for place, part in enumerate(respond(messages, info).parts):
            if isinstance(part, TextPart):
                yield part.content
                continue
            text = part.args_as_json_str()
            yield {place: DeltaToolCall(part.tool_name, text[:9], tool_call_id=part.tool_call_id)}
            yield {place: DeltaToolCall(json_args=text[9:])}

    return FunctionModel(respond, stream_function=stream)


class PydanticAI(Host):
    def start(self, prompt):
        return self._go(user_prompt=prompt)

    def reply(self, question_id, reply):
        from worthasking.agents.pydantic_ai import answer

        history, requests = self._stored().validate_json((self.folder / "state.json").read_text())
        return self._go(message_history=history, deferred_tool_results=answer(requests, question_id, reply))

    def _stored(self):
        from pydantic import TypeAdapter
        from pydantic_ai import DeferredToolRequests, ModelMessage

        return TypeAdapter(tuple[list[ModelMessage], DeferredToolRequests])

    def _go(self, **given):
        from pydantic_ai import Agent, DeferredToolRequests

        from worthasking.agents.pydantic_ai import GateCapability, open_question

        gates = GateCapability(self.per_tool, **self.settings)
        model = function_model(self.script)
        agent = Agent(model, tools=self.tools, output_type=[str, DeferredToolRequests], capabilities=[gates])

        async def run():
            if self.mode == "stream":
                async with agent.run_stream(**given) as streamed:
                    return await streamed.get_output(), streamed.all_messages()
            if self.mode == "events":
                async with agent.run_stream_events(**given) as events:
                    result = [event async for event in events][-1].result
            else:
                result = await agent.run(**given)
            return result.output, result.all_messages()

        if self.mode == "sync":
            result = agent.run_sync(**given)
            output, history = result.output, result.all_messages()
        else:
            output, history = asyncio.run(run())
        if question := open_question(output):
            (self.folder / "state.json").write_bytes(self._stored().dump_json((history, output)))
            return question
        self.seen = json.loads(output)
        return None


def chat_model(script):
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.outputs import ChatGeneration, ChatResult

    class Scripted(BaseChatModel):
        _llm_type = "scripted"

        def bind_tools(self, tools, **options):
            return self

        def _generate(self, messages, stop=None, run_manager=None, **options):
            calls = scripted_calls(script, sum(each.type == "ai" for each in messages))
            seen = json.dumps([each.text for each in messages if each.type == "tool"])
            tool_calls = [{"id": key, "name": name, "args": given} for key, name, given in calls]
            message = AIMessage("" if calls else seen, tool_calls=tool_calls)
            return ChatResult(generations=[ChatGeneration(message=message)])

    return Scripted()


def hand_built(script, tool_node, saver):
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import tools_condition

    model, graph = chat_model(script), StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", tool_node)
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", tools_condition)
    graph.add_edge("tools", "model")
    return graph.compile(checkpointer=saver)


THREAD = {"configurable": {"thread_id": "1"}}


class LangGraph(Host):
    def start(self, prompt):
        return self._go({"messages": [{"role": "user", "content": prompt}]})

    def reply(self, question_id, reply):
        from worthasking.agents.langgraph import answer

        return self._go(answer(question_id, reply))

    def build(self, saver):
        from worthasking.agents.langgraph import gated_tool_node

        return hand_built(self.script, gated_tool_node(self.tools, self.per_tool, **self.settings), saver)

    def _go(self, given):
        from langgraph.checkpoint.sqlite import SqliteSaver
        from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

        from worthasking.agents.langgraph import open_question

        path = str(self.folder / "state.sqlite")

        async def run():
            async with AsyncSqliteSaver.from_conn_string(path) as saver:
                await saver.conn.execute("PRAGMA synchronous = OFF")
                graph = self.build(saver)
                if self.mode == "async":
                    return [await graph.ainvoke(given, THREAD)], await graph.aget_state(THREAD)
                chunks = [each async for each in graph.astream(given, THREAD, stream_mode=["updates", "messages"])]
                return [chunk for kind, chunk in chunks if kind == "updates"], await graph.aget_state(THREAD)

        if self.mode in ("async", "events"):
            results, state = asyncio.run(run())
        else:
            with SqliteSaver.from_conn_string(path) as saver:
                saver.conn.execute("PRAGMA synchronous = OFF")
                graph = self.build(saver)
                results = [graph.invoke(given, THREAD)] if self.mode == "sync" else list(graph.stream(given, THREAD))
                state = graph.get_state(THREAD)
        question = next(filter(None, map(open_question, results)), None)
        assert question == open_question(state)
        self.seen = None if question else json.loads(state.values["messages"][-1].content)
        return question


class LangChain(LangGraph):
    def build(self, saver):
        from langchain.agents import create_agent

        from worthasking.agents.langchain import GateMiddleware

        gates = GateMiddleware(self.tools, self.per_tool, **self.settings)
        return create_agent(chat_model(self.script), self.tools, middleware=[gates], checkpointer=saver)


HOSTS = {host.__name__: host for host in (Loop, AnthropicLoop, ResponsesLoop, PydanticAI, LangGraph, LangChain)}

if __name__ == "__main__":
    name, folder, script, *answer = json.loads(sys.argv[1])
    question = HOSTS[name](folder, "sync", script).reply(*answer)
    print(json.dumps(question and asdict(question)))
