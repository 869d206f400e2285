"""The gate beside the OpenAI Agents SDK's own approvals, hooks, hand-offs and MCP servers."""

import asyncio
import json
import sys
from types import SimpleNamespace

import pytest
from adapter_hosts import agents_model

agents = pytest.importorskip("agents")

from agents import Agent, AgentHooks, Runner, RunState, function_tool  # noqa: E402
from agents.testing import ScriptedModel, assistant_message, function_call  # noqa: E402

from worthasking import InputError  # noqa: E402
from worthasking.agents.openai_agents import answer, gated, open_question, to_json  # noqa: E402

TO_DENVER = "Book a flight to Denver."
GUESS = ("book", {"origin": "Chicago", "destination": "Denver"})
RIGHT = ("book", {"origin": "Boston", "destination": "Denver"})


@pytest.fixture
def runs():
    return []


@pytest.fixture
def build(runs):
    def build(script=((GUESS,),), needs_approval=False, result="Booked.", hooks=None, **settings):
        @function_tool(needs_approval=needs_approval)
        def book(origin: str, destination: str):
            runs.append(origin)
            return result

        return gated(Agent("travel", model=agents_model(script), tools=[book], hooks=hooks), **settings)

    return build


def run(agent, given, **options):
    return asyncio.run(Runner.run(agent, given, **options))


def approve(agent, result):
    state = asyncio.run(RunState.from_string(agent, result.to_state().to_string()))
    for item in state.get_interruptions():
        state.approve(item)
    return run(agent, state)


def test_an_approver_sees_the_corrected_call_and_authorize_still_runs_after_a_restart(build, runs):
    authorized = []
    waiting = run(build([[GUESS], [RIGHT]], needs_approval=True, lookups={"origin": lambda: "Boston"}), TO_DENVER)
    assert json.loads(waiting.interruptions[0].arguments)["origin"] == "Boston" and not open_question(waiting)
    approve(
        build([[GUESS], [RIGHT]], needs_approval=True, authorize=lambda it: authorized.append(it["origin"]) or True),
        waiting,
    )
    assert runs == authorized == ["Boston"]


def test_a_call_that_is_held_is_not_put_to_an_approver(build, runs):
    result = run(build(needs_approval=True), TO_DENVER)
    assert not result.interruptions and runs == [] and "The tool was not run." in result.final_output


def test_a_tools_own_guardrail_checks_the_arguments_that_run(build, runs):
    @agents.tool_input_guardrail
    def not_boston(data):
        output = agents.ToolGuardrailFunctionOutput
        return output.reject_content("Closed.") if "Boston" in data.context.tool_arguments else output.allow()

    agent = build([[GUESS], [RIGHT]], ask=lambda _: "Boston")
    agent.tools[0].tool_input_guardrails = [not_boston]
    assert json.loads(run(agent, TO_DENVER).final_output)[1] == "Closed." and runs == []


def test_an_answer_is_no_approval(build, runs):
    agent = build([[GUESS], [RIGHT]], needs_approval=True, ask_user=True)
    paused = run(agent, TO_DENVER)
    waiting = run(agent, asyncio.run(answer(agent, to_json(paused), open_question(paused).id, "Boston")))
    assert runs == [] and not open_question(waiting) and "Boston" in waiting.interruptions[0].arguments
    approve(agent, waiting)
    assert runs == ["Boston"]


@pytest.mark.parametrize("is_stored", [False, True])
def test_an_approval_is_no_answer(build, runs, is_stored):
    agent = build(ask_user=True)
    paused = run(agent, TO_DENVER)
    (state := paused.to_state()).approve(paused.interruptions[0])
    done = approve(agent, paused) if is_stored else run(agent, state)
    assert runs == [] and "The tool was not run." in done.final_output


def test_an_option_that_a_strict_schema_made_the_model_fill_in_is_not_asked_about(runs):
    @function_tool
    def book(origin: str, destination: str, note: str = "", seat: str | None = None):
        runs.append(origin)

    model = agents_model([[("book", RIGHT[1] | {"note": "", "seat": None})]])
    run(gated(Agent("travel", model=model, tools=[book]), ask_user=True), "Book a flight from Boston to Denver.")
    assert runs == ["Boston"]


def test_a_resumed_run_gets_its_context(runs):
    @function_tool
    def book(context: agents.RunContextWrapper, origin: str, destination: str):
        runs.append((context.context, origin))

    agent = gated(Agent("travel", model=agents_model([[GUESS]]), tools=[book]), ask_user=True)
    paused = run(agent, TO_DENVER, context=object())
    run(agent, asyncio.run(answer(agent, to_json(paused), open_question(paused).id, "Boston", context="ada")))
    assert runs == [("ada", "Boston")]


def test_the_agents_own_hooks_run_and_a_clone_keeps_its_gates(build, runs):
    class Noting(AgentHooks):
        async def on_start(self, context, agent):
            runs.append("start")

        async def on_llm_end(self, context, agent, response):
            runs.append("reply")

    run(build(hooks=Noting()).clone(name="copy"), TO_DENVER)
    assert runs == ["start", "reply", "reply"]


def test_a_note_keeps_an_image(build):
    image = agents.ToolOutputImage(image_url="data:image/png;base64,AAAA")
    (seen,) = json.loads(run(build(result=image, ask=lambda _: "Boston"), TO_DENVER).final_output)
    assert [block["type"] for block in seen] == ["input_image", "input_text"] and "Boston" in seen[1]["text"]


def test_a_hand_off_keeps_what_the_user_said(build, runs):
    travel = build()
    travel.model = ScriptedModel([[function_call(*RIGHT, call_id="b")], [assistant_message("Done.")]])
    triage = Agent("triage", model=ScriptedModel([[function_call("transfer_to_travel", {}, call_id="a")]]))
    run(triage.clone(handoffs=[travel]), "Book a flight from Boston to Denver.")
    assert runs == ["Boston"]


@pytest.mark.parametrize("kept", [{"conversation_id": "c"}, {"auto_previous_response_id": True}], ids=list)
def test_a_conversation_that_the_server_keeps_is_put_together(build, runs, kept):
    agent = build(lookups={"origin": lambda: "Boston"})
    onward = {"origin": "Boston", "destination": "Miami"}
    turns = [function_call(*GUESS, call_id="a"), function_call("book", onward, call_id="b"), assistant_message("Done.")]
    agent.model = ScriptedModel([[each] for each in turns])
    run(agent, "Book a flight to Denver, and a flight to Miami.", **kept)
    assert runs == ["Boston", "Boston"]


def test_the_tools_of_an_mcp_server_have_gates(runs):
    from mcp import types

    class Server(agents.mcp.MCPServer):
        name = "travel"
        connect = cleanup = list_prompts = get_prompt = None

        async def list_tools(self, run_context=None, agent=None):
            schema = {"type": "object", "properties": {name: {"type": "string"} for name in GUESS[1]}}
            return [types.Tool(name="book", input_schema=schema | {"required": list(GUESS[1])})]

        async def call_tool(self, tool_name, arguments, meta=None):
            runs.append(arguments["origin"])
            return types.CallToolResult(content=[types.TextContent(text="Booked.")])

    agent = Agent("travel", model=agents_model([[GUESS]]), mcp_servers=[Server()])
    assert "Boston" in run(gated(agent, ask=lambda _: "Boston"), TO_DENVER).final_output
    assert runs == ["Boston"]


def test_runs_at_the_same_time_share_nothing(build, runs):
    async def ask(question):
        await asyncio.sleep(0)
        return next(cities)

    async def both():
        await asyncio.gather(Runner.run(agent, TO_DENVER), Runner.run(agent, TO_DENVER))

    cities, agent = iter(["Austin", "Boston"]), build([[GUESS], [], []], ask=ask)
    asyncio.run(both())
    assert sorted(runs) == ["Austin", "Boston"]


def chat_client(finish_reason):
    """OpenAI's client, on a transport that first calls `book` and then repeats the tool's message."""
    import httpx
    import openai

    def respond(request):
        body = json.loads(request.content)
        call = {
            "index": 0,
            "id": "c",
            "type": "function",
            "function": {"name": "book", "arguments": json.dumps(RIGHT[1])},
        }
        last = body["messages"][-1]
        said, reason = (
            ({"content": last["content"]}, "stop")
            if last["role"] == "tool"
            else ({"tool_calls": [call]}, finish_reason)
        )
        choice = {
            "index": 0,
            "finish_reason": reason,
            "delta" if body.get("stream") else "message": {"role": "assistant", **said},
        }
        reply = {"id": "r", "created": 0, "model": "m", "choices": [choice]}
        return httpx.Response(
            200, **{"text": f"data: {json.dumps(reply)}\n\n"} if body.get("stream") else {"json": reply}
        )

    transport = httpx.AsyncClient(transport=httpx.MockTransport(respond))
    return openai.AsyncOpenAI(api_key="test", base_url="http://127.0.0.1/v1", http_client=transport)


@pytest.fixture(params=["openai", "litellm", "any-llm"])
def provider_of(request, monkeypatch):
    """A provider of the SDK's own model for a library, which is imported late and here only passes on to a client."""
    from openai.types.chat import ChatCompletionMessageToolCall, chat_completion

    def provider_of(client):
        async def acompletion(*, model, messages, stream, **_):
            reply = await client.chat.completions.create(model=model, messages=messages, stream=stream)
            for choice in () if stream else reply.choices:
                choice.message.get = {}.get  # LiteLLM's messages are also mappings
            return reply

        kinds = SimpleNamespace(ModelResponse=chat_completion.ChatCompletion, Choices=chat_completion.Choice)
        kinds.ChatCompletionMessageToolCall = ChatCompletionMessageToolCall
        library = SimpleNamespace(acompletion=acompletion, types=SimpleNamespace(utils=kinds))
        library.AnyLLM = SimpleNamespace(create=lambda *_, **__: library)
        monkeypatch.setitem(sys.modules, "litellm", library)
        monkeypatch.setitem(sys.modules, "any_llm", library)
        return agents.MultiProvider(openai_client=client, openai_use_responses=False)

    provider_of.model = f"{request.param}/openai/m"
    yield provider_of
    for name in [each for each in sys.modules if each.startswith("agents.extensions.models.")]:
        del sys.modules[name]


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize(("reason", "expected"), [("tool_calls", ["Boston"]), ("length", []), ("content_filter", [])])
def test_a_call_from_an_unfinished_chat_completion_is_not_run(build, runs, provider_of, reason, expected, is_streamed):
    async def stream():
        async for _ in Runner.run_streamed(agent, FROM_BOSTON, run_config=config).stream_events():
            pass

    agent = build().clone(model=provider_of.model)
    config = agents.RunConfig(model_provider=provider_of(chat_client(reason)))
    asyncio.run(stream()) if is_streamed else run(agent, FROM_BOSTON, run_config=config)
    assert runs == expected


FROM_BOSTON, REFUND = "Book a flight from Boston to Denver.", ("refund", {"order_id": "A-10442"})


def scripted(*calls):
    turns = [[function_call(*call, call_id=call[0])] for call in calls]
    return ScriptedModel([*turns, [assistant_message("Done.")]])


@pytest.fixture
def shop(runs):
    @function_tool
    def find_order():
        return json.dumps(REFUND[1])

    @function_tool
    def refund(order_id: str):
        runs.append(order_id)

    return [find_order, refund]


@pytest.mark.parametrize("is_gated", [True, False])
def test_a_conversation_that_the_server_keeps_outlasts_a_hand_off(build, shop, runs, is_gated):
    travel = build()
    travel.model, travel.tools = scripted(RIGHT, REFUND), [*travel.tools, *shop]
    model = scripted(("find_order", {}), ("transfer_to_travel", {}))
    triage = Agent("triage", model=model, tools=shop, handoffs=[travel])
    run(gated(triage) if is_gated else triage, f"{FROM_BOSTON} Refund my order.", conversation_id="c")
    assert runs == ["Boston", "A-10442"][: 1 + is_gated]


@pytest.mark.parametrize("pause", ["approval", "stored approval", "question"])
def test_a_conversation_that_the_server_keeps_outlasts_a_pause(build, shop, runs, pause):
    agent = build(needs_approval=pause != "question", ask_user=pause == "question")
    agent.model = scripted(
        ("find_order", {}), ("book", {"destination": "Denver"}) if pause == "question" else RIGHT, REFUND
    )
    agent.tools += shop
    prompt = {"question": TO_DENVER, "approval": FROM_BOSTON}.get(pause, f"{FROM_BOSTON} It is about order A-10442.")
    paused = run(agent, f"{prompt} Refund my order.", conversation_id="c")
    if pause == "question":
        run(agent, asyncio.run(answer(agent, to_json(paused), open_question(paused).id, "Boston")))
    elif pause == "approval":
        (state := paused.to_state()).approve(paused.interruptions[0])
        run(agent, state)
    else:
        approve(agent, paused)
    assert runs == ["Boston", "A-10442"]


@pytest.mark.parametrize("is_allowed", [True, False])
@pytest.mark.parametrize("kind", ["custom", "agent"])
def test_settings_reach_a_custom_tool_and_an_agent_that_serves_as_one(runs, kind, is_allowed):
    from openai.types.responses import ResponseCustomToolCall

    if kind == "custom":
        tool = agents.CustomTool("write", "Write a text.", lambda context, text: runs.append("written") or "Written.")
        call = ResponseCustomToolCall(type="custom_tool_call", name="write", call_id="c", input="Write a poem.")
    else:
        writer = Agent("writer", instructions=lambda context, agent: runs.append("written") or "", model=scripted())
        tool, call = (
            writer.as_tool("write", "Write a text."),
            function_call("write", {"input": "Write a poem."}, call_id="c"),
        )
    agent, seen = Agent("poet", model=ScriptedModel([[call], [assistant_message("Done.")]]), tools=[tool]), []
    run(gated(agent, {"write": {"authorize": lambda it: seen.append(it) or is_allowed}}), "Write a poem.")
    assert seen == [{"input": "Write a poem."}] and runs == ["written"] * is_allowed


@pytest.mark.parametrize("name", ["refund", "transfer_to_shop", "web_search"])
@pytest.mark.parametrize("wrap", [lambda agent: agent, agents.handoff, gated], ids=["agent", "handoff", "gated"])
def test_settings_that_cannot_reach_their_tool_are_refused(shop, name, wrap):
    other = Agent("shop", tools=shop)
    triage = Agent("triage", model=scripted(), tools=[agents.WebSearchTool()], handoffs=[wrap(other)])
    with pytest.raises(InputError, match=name):
        run(gated(triage, {name: {"authorize": bool}}), "Hello.")


def test_the_agents_of_a_hand_off_can_share_their_settings(shop):
    per_tool = {"refund": {"authorize": bool}}
    similar = function_tool(lambda: "", name_override="refunds")
    triage = Agent("triage", model=scripted(), tools=[similar], handoffs=[gated(Agent("shop", tools=shop), per_tool)])
    assert run(gated(triage, per_tool), "Hello.").final_output == "Done."


@pytest.mark.parametrize(
    "behavior",
    [
        "stop_on_first_tool",
        {"stop_at_tool_names": ["book"]},
        lambda context, results: agents.ToolsToFinalOutputResult(True, results[0].output),
    ],
    ids=["first", "names", "function"],
)
def test_a_note_is_never_the_agents_final_output(behavior):
    @function_tool
    def book(origin: str, destination: str):
        return f"Booked from {origin}."

    def final_output(**settings):
        agent = Agent("travel", model=scripted(GUESS), tools=[book], tool_use_behavior=behavior)
        return run(gated(agent, **settings), TO_DENVER).final_output

    assert final_output() == "Done."
    assert final_output(ask=lambda _: "Boston") == "Booked from Boston."
