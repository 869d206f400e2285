"""One agent in each framework, behind one interface, with a scripted model and all of its state in a folder.

A script has one list of `(tool, arguments)` for each model turn. After the last, the model replies with the tool
results that it was shown, as JSON.
"""

import asyncio
import json
import sys
from dataclasses import asdict
from functools import wraps
from pathlib import Path
from types import MappingProxyType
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

    def sign_in(city: str, password: str) -> None:
        """Sign in to a city's service."""
        log("sign_in", city, password)

    return [book_flight, refund, find_order, sign_in]


def scripted_calls(script, turn):
    calls = script[turn] if turn < len(script) else []
    return [(f"call_{turn}_{place}", name, arguments) for place, (name, arguments) in enumerate(calls)]


class Host:
    """`start` and `reply` return the open question, or `None` once the model has given `seen`.

    can_pause: whether the agent is set up for it, with a checkpointer or whatever else its framework needs.
    is_cut_off: whether the model's responses say that they ran out of tokens.
    """

    def __init__(self, folder, mode, script, per_tool=None, *, system="", can_pause=True, is_cut_off=False, **settings):
        self.folder, self.mode, self.script = Path(folder), mode, script
        self.tools, self.per_tool, self.settings = make_tools(self.folder), per_tool, settings
        self.system, self.can_pause, self.is_cut_off = system, can_pause, is_cut_off
        self.seen = None

    @property
    def told_to_pause(self):
        return {"ask_user": True, **self.settings} if self.can_pause else self.settings

    @property
    def runs(self):
        path = self.folder / "runs.jsonl"
        return [tuple(json.loads(line)) for line in path.read_text().splitlines()] if path.exists() else []


class Loop(Host):
    cut_off = MappingProxyType({"choices": [{"finish_reason": "length"}]})

    def start(self, prompt):
        return asyncio.run(self._go([{"role": "system", "content": self.system}, {"role": "user", "content": prompt}]))

    def reply(self, question_id, reply):
        return asyncio.run(self._go(*json.loads((self.folder / "state.json").read_text()), question_id, reply))

    async def _go(self, messages, saved=None, *answer):
        from worthasking.agents.loop import Toolbox

        settings, is_async = dict(self.settings), self.mode == "async"
        ask = settings.pop("ask", None)
        toolbox = Toolbox(self.tools, self.per_tool, **settings)
        batch = saved and toolbox.resume(saved, messages)
        given = {"response": self.cut_off if self.is_cut_off else None}
        if batch:
            batch.answer(*answer)
        while batch or self._model(messages):
            if ask or not self.can_pause:
                results = (toolbox.acall if is_async else toolbox.call)(messages, ask, **given)
                messages += await results if is_async else results
                continue
            batch = batch or (
                await toolbox.ainquire(messages, **given) if is_async else toolbox.inquire(messages, **given)
            )
            if question := await batch.aadvance() if is_async else batch.advance():
                (self.folder / "state.json").write_text(json.dumps([messages, batch.to_json()]))
                return question
            messages += await toolbox.aexecute(batch) if is_async else toolbox.execute(batch)
            batch = None
        return None

    def _model(self, messages):
        calls = scripted_calls(self.script, sum(each.get("role") in ("assistant", "model") for each in messages))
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
    cut_off = MappingProxyType({"stop_reason": "max_tokens"})

    def turn(self, calls):
        blocks = [{"type": "tool_use", "id": key, "name": name, "input": given} for key, name, given in calls]
        return [{"role": "assistant", "content": [{"type": "text", "text": "One moment."}, *blocks]}]

    def results(self, messages):
        return [block["content"] for each in messages[2:] if each["role"] == "user" for block in each["content"]]


class GeminiLoop(Loop):
    cut_off = MappingProxyType({"candidates": [{"finishReason": "MAX_TOKENS"}]})

    def turn(self, calls):
        return [{"role": "model", "parts": [{"functionCall": {"name": name, "args": it}} for _, name, it in calls]}]

    def results(self, messages):
        parts = [part for each in messages[2:] if each["role"] == "user" for part in each["parts"]]
        return [text for part in parts for text in part["function_response"]["response"].values()]


class BedrockLoop(Loop):
    cut_off = MappingProxyType({"stopReason": "max_tokens"})

    def turn(self, calls):
        blocks = [{"toolUse": {"toolUseId": key, "name": name, "input": given}} for key, name, given in calls]
        return [{"role": "assistant", "content": [{"text": "One moment."}, *blocks]}]

    def results(self, messages):
        blocks = [block for each in messages[2:] if each["role"] == "user" for block in each["content"]]
        return [block["toolResult"]["content"][0]["text"] for block in blocks]


class ResponsesLoop(Loop):
    cut_off = MappingProxyType({"status": "incomplete"})

    def turn(self, calls):
        items = [
            {"type": "function_call", "call_id": key, "name": name, "arguments": json.dumps(given)}
            for key, name, given in calls
        ]
        return [{"type": "reasoning", "summary": []}, {"type": "message", "role": "assistant", "content": []}, *items]

    def results(self, messages):
        return [each["output"] for each in messages if each.get("type") == "function_call_output"]


def function_model(script, is_cut_off=False):
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, ToolReturnPart
    from pydantic_ai.models.function import DeltaToolCall, FunctionModel

    def respond(messages, info):
        calls = scripted_calls(script, sum(each.kind == "response" for each in messages))
        parts = [part for each in messages for part in each.parts if isinstance(part, ToolReturnPart)]
        seen = TextPart("" if calls else json.dumps([it.model_response_str(wrap_if_error=False) for it in parts]))
        parts = [ToolCallPart(name, given, key) for key, name, given in calls]
        return ModelResponse(parts or [seen], finish_reason="length" if parts and is_cut_off else None)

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
        from pydantic_ai import Agent, DeferredToolRequests, UsageLimits

        from worthasking.agents.pydantic_ai import GateCapability, open_question

        gates = GateCapability(self.per_tool, **self.settings)
        model, output_type = (
            function_model(self.script, self.is_cut_off),
            [str, DeferredToolRequests][: 1 + self.can_pause],
        )
        agent = Agent(model, tools=self.tools, output_type=output_type, instructions=self.system, capabilities=[gates])

        async def run():
            if self.mode == "stream":
                async with agent.run_stream(**given) as streamed:
                    return await streamed.get_output(), streamed.all_messages()
            if self.mode == "events":
                async with agent.run_stream_events(**given) as events:
                    result = [event async for event in events][-1].result
            else:
                result = await agent.run(**given, usage_limits=UsageLimits(request_limit=None))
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


def chat_model(script, is_cut_off=False):
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.outputs import ChatGeneration, ChatResult

    class Scripted(BaseChatModel):
        _llm_type = "scripted"

        def bind_tools(self, tools, **options):
            return self

        def _generate(self, messages, stop=None, run_manager=None, **options):
            calls = scripted_calls(script, sum(each.type == "ai" for each in messages))
            seen = "" if calls else json.dumps([each.text for each in messages if each.type == "tool"])
            tool_calls = [{"id": key, "name": name, "args": given} for key, name, given in calls]
            metadata = {"finish_reason": "length"} if is_cut_off else {}
            message = AIMessage(seen, tool_calls=tool_calls, response_metadata=metadata)
            return ChatResult(generations=[ChatGeneration(message=message)])

    return Scripted()


def hand_built(script, tool_node, saver, is_cut_off=False):
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import tools_condition

    model, graph = chat_model(script, is_cut_off), StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", tool_node)
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", tools_condition)
    graph.add_edge("tools", "model")
    return graph.compile(checkpointer=saver)


THREAD = {"configurable": {"thread_id": "1"}}


class LangGraph(Host):
    def start(self, prompt):
        return self._go({"messages": [("system", self.system), ("user", prompt)]})

    def reply(self, question_id, reply):
        from worthasking.agents.langgraph import answer

        return self._go(answer(question_id, reply))

    def build(self, saver):
        from worthasking.agents.langgraph import gated_tool_node

        node = gated_tool_node(self.tools, self.per_tool, **self.settings)
        return hand_built(self.script, node, saver, self.is_cut_off)

    def _go(self, given):
        from langgraph.checkpoint.sqlite import SqliteSaver
        from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

        from worthasking.agents.langgraph import open_question

        path = str(self.folder / "state.sqlite")
        if not self.can_pause:
            graph = self.build(None)
            result = graph.invoke(given, THREAD) if self.mode == "sync" else asyncio.run(graph.ainvoke(given, THREAD))
            self.seen = json.loads(result["messages"][-1].content)
            return open_question(result)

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
    def start(self, prompt):
        return self._go({"messages": [("user", prompt)]})

    def build(self, saver):
        from langchain.agents import create_agent

        from worthasking.agents.langchain import GateMiddleware

        gates = GateMiddleware(self.tools, self.per_tool, **self.settings)
        model = chat_model(self.script, self.is_cut_off)
        return create_agent(model, self.tools, system_prompt=self.system, middleware=[gates], checkpointer=saver)


def agents_model(script, is_cut_off=False):
    from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

    def respond(request):
        turns = {each["call_id"].split("_")[1] for each in request.input if each.get("type") == "function_call"}
        seen = [each["output"] for each in request.input if each.get("type") == "function_call_output"]
        calls = [function_call(name, given, call_id=key) for key, name, given in scripted_calls(script, len(turns))]
        for call in calls:
            call.status = "incomplete" if is_cut_off else "completed"
        return calls or [assistant_message(json.dumps(seen))]

    return ScriptedModel([ModelStep.respond(respond)] * (len(script) + 1))


def as_json(tool):
    """The SDK would show the model a mapping as Python writes it."""
    return wraps(tool)(lambda *arguments: it if isinstance(it := tool(*arguments), str) else json.dumps(it))


class OpenAIAgents(Host):
    def start(self, prompt):
        return asyncio.run(self._go(prompt))

    def reply(self, question_id, reply):
        return asyncio.run(self._go(None, question_id, reply))

    async def _go(self, given, *reply):
        import agents

        from worthasking.agents.openai_agents import answer, gated, open_question, to_json

        agents.set_tracing_disabled(True)
        tools, model = (
            [agents.function_tool(as_json(it)) for it in self.tools],
            agents_model(self.script, self.is_cut_off),
        )
        agent = agents.Agent("travel", instructions=self.system, model=model, tools=tools)
        agent, state = gated(agent, self.per_tool, **self.told_to_pause), self.folder / "state.json"
        given = given or await answer(agent, state.read_text(), *reply)
        config = agents.RunConfig(tool_not_found_behavior="return_error_to_model")
        if self.mode == "stream":
            result = agents.Runner.run_streamed(agent, given, run_config=config)
            async for _ in result.stream_events():
                pass
        else:
            result = await agents.Runner.run(agent, given, run_config=config, max_turns=None)
        if question := open_question(result):
            state.write_text(to_json(result))
            return question
        self.seen = json.loads(result.final_output)
        return None


def adk_model(script, is_cut_off=False):
    from google.adk.models import BaseLlm, LlmResponse
    from google.genai import types

    def shown(response):
        own = {key: each for key, each in response.items() if key != "worthasking"}
        text = str(own.get("result") or own.get("error") or json.dumps(own))
        return f"{text}\n\n{response['worthasking']}" if "worthasking" in response else text

    class Scripted(BaseLlm):
        async def generate_content_async(self, llm_request, stream=False):
            parts = [part for each in llm_request.contents for part in each.parts]
            turn = sum(any(part.function_call for part in each.parts) for each in llm_request.contents)
            calls = [types.Part.from_function_call(name=name, args=it) for _, name, it in scripted_calls(script, turn)]
            seen = [shown(part.function_response.response) for part in parts if part.function_response]
            content = types.Content(role="model", parts=calls or [types.Part(text=json.dumps(seen))])
            if stream:
                yield LlmResponse(content=content.model_copy(deep=True), partial=True)
            yield LlmResponse(content=content, finish_reason="MAX_TOKENS" if is_cut_off and calls else "STOP")

    return Scripted(model="scripted")


class ADK(Host):
    def start(self, prompt):
        from google.genai import types

        return asyncio.run(self.send([], types.UserContent(prompt)))

    def reply(self, question_id, reply):
        from worthasking.agents.adk import answer

        return asyncio.run(self.send(self.events, answer(self.events, question_id, reply)))

    @property
    def events(self):
        from google.adk.events import Event

        return [Event.model_validate_json(each) for each in json.loads((self.folder / "state.json").read_text())]

    async def send(self, earlier, message, **options):
        from google.adk import Agent
        from google.adk.agents import RunConfig
        from google.adk.agents.run_config import StreamingMode
        from google.adk.apps import App
        from google.adk.runners import InMemoryRunner

        from worthasking.agents.adk import GatePlugin, open_question

        model = adk_model(self.script, self.is_cut_off)
        agent = Agent(name="travel", model=model, instruction=self.system, tools=self.tools, **options)
        plugin = GatePlugin(self.per_tool, **self.told_to_pause)
        runner = InMemoryRunner(app=App(name="app", root_agent=agent, plugins=[plugin]))
        key = {"user_id": "ada", "session_id": "1"}
        session = await runner.session_service.create_session(app_name="app", **key)
        for event in earlier:
            await runner.session_service.append_event(session, event)
        mode = StreamingMode.SSE if self.mode == "stream" else StreamingMode.NONE
        config = RunConfig(streaming_mode=mode, max_llm_calls=len(self.script) + 1)
        events = [event async for event in runner.run_async(new_message=message, run_config=config, **key)]
        session = await runner.session_service.get_session(app_name="app", **key)
        (self.folder / "state.json").write_text(json.dumps([event.model_dump_json() for event in session.events]))
        text = events[-1].content.parts[0].text if events else None
        self.seen = text and json.loads(text)
        return open_question(events)


class MCP(AnthropicLoop):
    """The official client, on a server in this process."""

    async def _go(self, messages):
        from mcp import Client
        from mcp.server import MCPServer

        from worthasking.agents.mcp import GatedSession

        server = MCPServer("travel", log_level="CRITICAL")
        for tool in self.tools:
            server.add_tool(tool)
        session = GatedSession(client := Client(server), messages, self.per_tool, **self.settings)
        async with client:
            while calls := self._model(messages):
                messages[-1]["stop_reason"], blocks = "max_tokens" if self.is_cut_off else "tool_use", []
                for key, name, given in calls:
                    result = await session.call_tool(name, given)
                    text = "\n".join(block.text for block in result.content)
                    blocks.append(
                        {"type": "tool_result", "tool_use_id": key, "content": text, "is_error": result.is_error}
                    )
                messages.append({"role": "user", "content": blocks})


class Claude(Host):
    """Stands in for the SDK's program, which is not started: it writes the transcript and calls the hooks.

    Its model makes a call again when it is told to, with the values that it was given.
    """

    def start(self, prompt):
        return asyncio.run(self._go(prompt))

    def write(self, role, content, **fields):
        message = {"role": role, "content": content, "stop_reason": "max_tokens" if self.is_cut_off else None}
        with (self.folder / "session.jsonl").open("a") as file:
            file.write(json.dumps({"type": role, "message": message, **fields}) + "\n")

    async def hook(self, event, **given):
        given |= {"session_id": "1", "transcript_path": str(self.folder / "session.jsonl"), "cwd": str(self.folder)}
        (hook,) = self.options.hooks[event][-1].hooks
        output = await hook({"hook_event_name": event, **given}, given["tool_use_id"], {"signal": None})
        return output.get("hookSpecificOutput", {})

    async def _go(self, prompt):
        from claude_agent_sdk import ClaudeAgentOptions

        from worthasking.agents.claude import gated

        options = ClaudeAgentOptions(system_prompt=self.system)
        self.options, self.seen = gated(options, self.tools, self.per_tool, **self.settings), []
        self.write("user", prompt)
        for turn in range(len(self.script)):
            for key, name, given in scripted_calls(self.script, turn):
                text = await self._call(key, name, given)
                if "with the settled values" in text:
                    settled = json.loads(text.splitlines()[-1])["worthasking"]["settled"]
                    text = await self._call(f"{key}_again", name, given | settled)
                self.seen.append(text)

    async def _call(self, key, name, given):
        self.write("assistant", [{"type": "tool_use", "id": key, "name": name, "input": given}])
        call = {"tool_name": name, "tool_input": given, "tool_use_id": key}
        denial = (await self.hook("PreToolUse", **call)).get("permissionDecisionReason")
        try:
            result = denial or next(tool for tool in self.tools if tool.__name__ == name)(**given)
        except (TypeError, StopIteration) as error:
            result = denial = f"Error: {name}: {error}"
            await self.hook("PostToolUseFailure", error=denial, **call)
        text = result if isinstance(result, str) else json.dumps(result)
        self.write("user", [{"type": "tool_result", "tool_use_id": key, "content": text, "is_error": bool(denial)}])
        note = not denial and (await self.hook("PostToolUse", tool_response=result, **call)).get("additionalContext")
        return f"{text}\n\n{note}" if note else text


LOOPS = (Loop, ResponsesLoop, AnthropicLoop, GeminiLoop, BedrockLoop)
HOSTS = {host.__name__: host for host in (*LOOPS, PydanticAI, LangGraph, LangChain, OpenAIAgents, ADK, MCP, Claude)}
PACKAGES = {"OpenAIAgents": "agents", "ADK": "google.adk", "MCP": "mcp", "Claude": "claude_agent_sdk"}

if __name__ == "__main__":
    name, folder, script, *answer = json.loads(sys.argv[1])
    question = HOSTS[name](folder, "sync", script).reply(*answer)
    print(json.dumps(question and asdict(question)))
