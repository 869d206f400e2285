"""A loop of one's own: the providers' shapes, tools given as definitions, and the stored batch."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError

import worthasking as wa
from worthasking.agents.loop import Toolbox

USER = {"role": "user", "content": "Book a flight to Denver."}
GUESS = {"origin": "Chicago", "destination": "Denver"}
SAVED = Path(__file__).parents[1] / "fixtures" / "batch_v1.json"


def book(origin: str, destination: str):
    """Book a flight."""
    return f"{origin}-{destination}"


def calling(*proposals, name="book"):
    functions = [{"name": name, "arguments": it if isinstance(it, str) else json.dumps(it)} for it in proposals]
    return {"role": "assistant", "tool_calls": [{"id": "c", "type": "function", "function": it} for it in functions]}


def from_boston(question):
    return "Boston"


def check(kind, data):
    """The SDK's own type must accept the data, and know each of its keys."""
    assert TypeAdapter(kind).validate_python(data) == data


def test_chat_completions_objects_and_types():
    chat = pytest.importorskip("openai.types.chat")
    toolbox = Toolbox([book])
    (result,) = toolbox.call([USER, chat.ChatCompletionMessage(**calling(GUESS))], from_boston)
    assert result["tool_call_id"] == "c" and result["content"].startswith("Boston-Denver")
    check(chat.ChatCompletionToolMessageParam, result)
    check(chat.ChatCompletionFunctionToolParam, *toolbox.definitions())


def test_responses_objects_and_types():
    responses = pytest.importorskip("openai.types.responses")
    toolbox = Toolbox([book])
    call = responses.ResponseFunctionToolCall(
        type="function_call", id="fc", call_id="c", name="book", arguments=json.dumps(GUESS)
    )
    (result,) = toolbox.call([USER, call], from_boston)
    assert result["call_id"] == "c" and result["output"].startswith("Boston-Denver")
    assert toolbox.call([USER, call, result]) == []
    check(responses.response_input_param.FunctionCallOutput, result)
    check(responses.FunctionToolParam, *toolbox.definitions("responses"))


def test_anthropic_objects_and_types():
    types = pytest.importorskip("anthropic.types")
    toolbox = Toolbox([book])
    blocks = [types.ToolUseBlock(type="tool_use", id=key, name="book", input=GUESS) for key in "ab"]
    (result,) = toolbox.call([USER, {"role": "assistant", "content": blocks}])  # nobody to ask
    assert result["role"] == "user"
    assert [(block["tool_use_id"], block["is_error"]) for block in result["content"]] == [("a", True), ("b", True)]
    check(types.ToolResultBlockParam, result["content"][0])
    assert toolbox.definitions("anthropic")[0].keys() <= types.ToolParam.__annotations__.keys()


def test_gemini_objects_and_types():
    types = pytest.importorskip("google.genai.types")
    toolbox = Toolbox([book])
    reply = types.ModelContent([types.Part.from_function_call(name="book", args=GUESS)])
    (result,) = toolbox.call([types.UserContent(USER["content"]), reply], from_boston)
    assert types.Content(**result).parts[0].function_response.response["output"].startswith("Boston-Denver")
    (tool,) = types.GenerateContentConfig(tools=toolbox.definitions("gemini")).tools
    assert tool.function_declarations[0].parameters_json_schema["required"] == ["origin", "destination"]


def test_bedrocks_types():
    session, validate = pytest.importorskip("botocore.session"), pytest.importorskip("botocore.validate")
    toolbox = Toolbox([book])
    blocks = [{"toolUse": {"toolUseId": name, "name": name, "input": GUESS}} for name in ("book", "other")]
    messages = [{"role": "user", "content": [{"text": USER["content"]}]}, {"role": "assistant", "content": blocks}]
    messages += toolbox.call(messages, from_boston)
    request = {"modelId": "m", "messages": messages, "toolConfig": {"tools": toolbox.definitions("bedrock")}}
    converse = session.get_session().get_service_model("bedrock-runtime").operation_model("Converse")
    validate.validate_parameters(request, converse.input_shape)
    assert [block["toolResult"].get("status") for block in messages[-1]["content"]] == [None, "error"]


@pytest.mark.parametrize("style", ["openai", "responses", "anthropic", "bedrock"])
def test_a_strict_definition_stays_strict(style):
    nullable = {"type": ["string", "null"]}
    schema = {"type": "object", "properties": {"to": nullable}, "required": ["to"], "additionalProperties": False}
    given = {"type": "function", "function": {"name": "f", "description": "F.", "parameters": schema, "strict": True}}
    written = Toolbox([given], dispatch=print).definitions(style)
    assert Toolbox(written, dispatch=print).definitions() == [given]


def test_a_custom_tool_gets_its_text_and_other_kinds_of_call_are_left_to_the_caller():
    responses = pytest.importorskip("openai.types.responses")
    grammar = {"type": "grammar", "syntax": "regex", "definition": ".*"}
    given = {"type": "custom", "name": "sql", "description": "Query.", "format": grammar}
    toolbox = Toolbox([given], dispatch=lambda name, arguments: arguments["input"])
    calls = [
        {"type": "custom_tool_call", "call_id": name, "name": name, "input": "SELECT 1"} for name in ("sql", "own")
    ]
    assert toolbox.call([USER, *calls]) == [{"type": "custom_tool_call_output", "call_id": "sql", "output": "SELECT 1"}]
    assert toolbox.definitions("responses") == [given]
    check(responses.CustomToolParam, given)
    check(pytest.importorskip("openai.types.chat").ChatCompletionCustomToolParam, *toolbox.definitions())


@pytest.mark.parametrize("per_tool", [None, {"book": False}])
@pytest.mark.parametrize(
    "reply",
    [
        {
            "type": "function_call",
            "call_id": "c",
            "name": "book",
            "arguments": json.dumps(GUESS),
            "status": "incomplete",
        },
        {**calling(GUESS), "refusal": "I cannot help with that."},
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "name": "book", "input": GUESS}],
            "stop_reason": "schema_enforcement_failed",
        },
        calling('{"origin": "Chicago", "destination": "Den'),
    ],
)
def test_a_reply_that_shows_itself_unfinished_runs_nothing(reply, per_tool):
    (result,) = Toolbox([book], per_tool).call([{"role": "user", "content": "Fly me from Chicago to Denver."}, reply])
    assert "The tool was not run." in str(result)


@pytest.mark.parametrize("settings", [{"per_tool": {"odd": False}}, {"shadow": True}], ids=list)
def test_a_schema_that_no_gate_checks_is_never_refused(settings):
    odd = {"name": "odd", "parameters": {"type": "object", "properties": {"a": {"$ref": "#/nowhere", "type": 7}}}}
    toolbox = Toolbox([book, odd], dispatch=lambda name, arguments: runs.append(arguments) or "Done.", **settings)
    runs, messages = [], [{"role": "boss"}, calling({"a": 1}, name="odd")]
    assert toolbox.definitions()[1]["function"]["parameters"] == odd["parameters"]
    assert toolbox.call(messages)[0]["content"] == "Done."
    saved = toolbox.inquire(messages).to_json()
    assert [toolbox.execute(toolbox.resume(saved))[0]["content"] for _ in range(2)] == ["Done."] * 2
    assert runs == [{"a": 1}] * 2


@pytest.fixture
def payments():
    def pay(name: str):
        if name == "Bob" and "Bob failed" not in paid:
            paid.append("Bob failed")
            raise ConnectionError("The key sk-1 was refused.")
        paid.append(name)
        return f"Paid {name}."

    paid, reply = [], calling(*({"name": name} for name in ("Alice", "Bob", "Carol")), name="pay")
    return Toolbox([pay]), [{"role": "user", "content": "Pay Alice, Bob and Carol."}, reply], paid


def test_a_retry_after_an_exception_runs_only_what_had_not_finished(payments):
    toolbox, messages, paid = payments
    with pytest.raises(ConnectionError):
        toolbox.call(messages)
    results = toolbox.call(json.loads(json.dumps(messages)))
    assert [each["content"] for each in results] == ["Paid Alice.", "Paid Bob.", "Paid Carol."]
    assert paid == ["Alice", "Bob failed", "Bob", "Carol"]


def test_an_exception_carries_the_finished_results_and_another_conversation_gets_none_of_them(payments):
    toolbox, messages, paid = payments
    with pytest.raises(ConnectionError) as raised:
        asyncio.run(toolbox.acall(messages))
    alice, bob, carol = (each["content"] for each in raised.value.tool_results)
    assert alice == "Paid Alice." and "ConnectionError" in bob and "sk-1" not in bob and "not run" in carol
    toolbox.call([{"role": "user", "content": "Please pay Alice, Bob and Carol."}, messages[1]])
    assert paid.count("Alice") == 2


def test_a_heading_shows_only_what_the_user_said():
    def refund(order_id: str, amount: int, password: str, summary: str): ...

    user = {"role": "user", "content": "Refund two orders, of $30 and $45. The passwords are hunter22 and hunter33."}
    own = [
        {"amount": 30, "password": "hunter22", "summary": "abusive"},
        {"amount": 45, "password": "hunter33", "summary": "fraud"},
    ]
    batch = Toolbox([refund], if_wrong={"summary": 1}).inquire([user, calling(*own, name="refund")])
    assert batch.advance().text.splitlines()[0] == "Request 1 of 2 (30):"


@pytest.mark.parametrize("style", ["openai", "responses", "anthropic", "gemini", "bedrock"])
def test_definitions_are_run_by_dispatch(style):
    async def dispatch(name, arguments):
        return f"{name} {arguments['origin']}"

    toolbox = Toolbox(Toolbox([book]).definitions(style), dispatch=dispatch)
    (result,) = asyncio.run(toolbox.acall([USER, calling(GUESS)], from_boston))
    assert result["content"].startswith("book Boston")


def test_a_reply_with_no_call_needs_no_result():
    assert Toolbox([book]).call([USER, {"role": "assistant", "content": "Where from?"}]) == []


def test_calls_with_one_id_or_broken_json_are_each_answered_in_order():
    broken, booked = Toolbox([book]).call([USER, calling('{"origin": "Da', GUESS)], from_boston)
    assert "not a JSON object" in broken["content"] and booked["content"].startswith("Boston-Denver")


def test_nothing_runs_while_a_question_is_open_and_nothing_runs_twice_after_a_failure():
    runs = []

    def book(origin: str, destination: str):
        runs.append(destination)
        if destination == "Miami":
            TypeAdapter(int).validate_python("the tool's own fault")

    toolbox = Toolbox([book])
    user = {"role": "user", "content": "Book a flight to Denver, and a flight to Miami."}
    batch = toolbox.inquire([user, calling(GUESS, GUESS | {"destination": "Miami"})])
    with pytest.raises(wa.InputError, match="still open"):
        toolbox.execute(batch)
    batch.answer(batch.advance().id, "Boston")
    with pytest.raises(ValidationError):
        toolbox.execute(batch)
    assert "not run again" in toolbox.execute(batch)[1]["content"]
    assert runs == ["Denver", "Miami"]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Toolbox([book, book]), "Two tools"),
        (lambda: Toolbox([wa.Gate(book)], authorize=lambda arguments: False), "ready Gate"),
        (lambda: Toolbox(Toolbox([book]).definitions()), "pass `dispatch`"),
        (lambda: Toolbox([book]).definitions("cohere"), "Choose from 'openai'"),
        (lambda: Toolbox([book]).call([]), "Append that first"),
        (lambda: Toolbox([book]).call([USER, {"choices": [{"message": calling(GUESS)}]}]), "has no role"),
        (lambda: Toolbox([book]).call([{"role": "assistant", "parts": [{"type": "tool_call"}]}]), "cannot be written"),
        (lambda: Toolbox([]).resume(SAVED.read_text()), "need a gate on 'book'"),
        (lambda: Toolbox([book]).resume(SAVED.read_text().replace('"version":1', '"version":2', 1)), "this release"),
    ],
)
def test_misuse_names_its_remedy(make, message):
    with pytest.raises(wa.InputError, match=message):
        make()


def test_a_version_1_batch_resumes():
    toolbox = Toolbox([book])
    batch = toolbox.resume(SAVED.read_text())
    batch.answer(batch.advance().id, "Boston")
    assert toolbox.execute(batch)[0]["content"].startswith("Boston-Denver")


JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["calls", "style", "0"]), inner),
)


@given(key=st.sampled_from(["format", "id", "calls", "context"]), value=JSON, question_id=st.text() | st.none())
def test_a_damaged_batch_or_answer_gives_a_result_or_our_error(key, value, question_id, tmp_path_factory):
    toolbox = Toolbox([book], ledger=tmp_path_factory.getbasetemp() / "fuzz.sqlite")
    try:
        batch = toolbox.resume(json.dumps(json.loads(SAVED.read_text()) | {key: value}))
        if question := batch.advance():
            batch.answer(question_id or question.id, "Boston")
        assert isinstance(toolbox.execute(batch), list)
    except wa.InputError as error:
        assert str(error)


def test_the_loop_needs_no_framework():
    code = "import sys, worthasking.agents.loop; print({'pydantic_ai', 'langchain_core'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


CITY = {"type": "object", "properties": {"city": {"type": "string"}}}
WEATHER = {"name": "weather", "description": "Tell the weather."}
DEFERRED = {"type": "function", **WEATHER, "parameters": CITY, "strict": False, "defer_loading": True}
CACHED = {"cache_control": {"type": "ephemeral"}}


@pytest.mark.parametrize(
    ("style", "tools"),
    [
        (
            "anthropic",
            [
                {"type": "web_search_20250305", "name": "web_search"},
                {**WEATHER, "input_schema": CITY, "defer_loading": True, **CACHED},
            ],
        ),
        ("responses", [DEFERRED, {"type": "tool_search"}, {"type": "mcp", "server_label": "shop"}]),
        ("responses", [{"type": "namespace", "name": "sky", "description": "The sky.", "tools": [DEFERRED]}]),
        ("openai", [{"type": "function", "function": {**WEATHER, "parameters": CITY}, **CACHED}]),
        ("gemini", [{"function_declarations": [{**WEATHER, "parameters_json_schema": CITY}]}, {"google_search": {}}]),
        ("bedrock", [{"toolSpec": {**WEATHER, "inputSchema": {"json": CITY}}}, {"cachePoint": {"type": "default"}}]),
    ],
)
def test_definitions_come_back_whole_in_the_style_that_they_were_given_in(style, tools):
    assert Toolbox(tools, dispatch=print).definitions(style) == tools


def test_another_style_gets_a_namespaces_tools_without_fields_that_it_does_not_know():
    toolbox = Toolbox([{"type": "namespace", "name": "sky", "tools": [DEFERRED]}, book], dispatch=print)
    weather, booking = toolbox.definitions("anthropic")
    assert weather == {**WEATHER, "input_schema": CITY, "strict": False} and booking["name"] == "book"


@pytest.mark.parametrize("is_allowed", [True, False])
def test_a_tool_that_anthropic_defines_and_the_caller_runs_goes_through_its_gate(is_allowed):
    per_tool, runs = {"bash": {"authorize": lambda arguments: is_allowed}}, []
    toolbox = Toolbox([{"type": "bash_20250124", "name": "bash"}], per_tool, dispatch=lambda *call: runs.append(call))
    call = {"type": "tool_use", "id": "t", "name": "bash", "input": {"command": "ls"}}
    toolbox.call([{"role": "user", "content": "List the files."}, {"role": "assistant", "content": [call]}])
    assert runs == [("bash", {"command": "ls"})] * is_allowed


def charges(words, *proposals):
    def charge(customer_id: str, amount: float, idempotency_key: str = ""):
        runs.append(customer_id)

    runs = []
    Toolbox([charge]).call([{"role": "user", "content": words}, calling(*proposals, name="charge")])
    return runs


@pytest.mark.parametrize(("words", "count"), [("Charge C-1041 $30.", 1), ("Charge C-1041 $30 twice.", 2)])
@pytest.mark.parametrize("other", [{}, {"amount": 30.0}, {"idempotency_key": "4f9c2d7e"}])
def test_twin_writes_run_as_often_as_they_were_asked_for(words, count, other):
    first = {"customer_id": "C-1041", "amount": 30, "idempotency_key": "a81b03c6"}
    assert charges(words, first, first | other) == ["C-1041"] * count


def test_writes_with_keys_that_the_user_gave_are_no_twins():
    proposals = [{"customer_id": "C-1041", "amount": 30, "idempotency_key": each} for each in ("pay_81", "pay_99")]
    assert charges("Charge C-1041 $30 for the queued pay_81, pay_99.", *proposals) == ["C-1041"] * 2


def test_a_row_that_a_lookup_picked_settles_a_parallel_call_too():
    def cancel_order(order_id: str):
        return order_id

    def refund_order(order_id: str):
        return order_id

    rows = [{"order_id": "A1001", "item": "red lamp"}, {"order_id": "A1002", "item": "blue lamp"}]
    reply, other = (calling({"order_id": "A1001"}, name=each) for each in ("cancel_order", "refund_order"))
    reply["tool_calls"].append(other["tool_calls"][0] | {"id": "other"})
    asked = {"role": "user", "content": "Cancel my lamp order. Refund my lamp order."}
    per_tool = {"cancel_order": {"lookups": {"order_id": lambda: "A1002"}}}
    toolbox = Toolbox([cancel_order, refund_order], per_tool=per_tool)
    results = toolbox.call([asked, {"role": "tool", "content": json.dumps(rows)}, reply])
    assert [each["content"][:5] for each in results] == ["A1002", "A1002"]


def test_parallel_calls_are_not_each_compared_with_all_the_others(monkeypatch):
    steps, next_step = [], wa.gate.CallInquiry.next
    monkeypatch.setattr(wa.gate.CallInquiry, "next", lambda inquiry: steps.append(1) or next_step(inquiry))
    monkeypatch.setattr(wa.gate.CallInquiry, "adopt", lambda *_: pytest.fail("nobody was asked anything"))
    customers = [f"C-{number}" for number in range(1000, 1200)]
    proposals = [{"customer_id": each, "amount": 30} for each in customers]
    assert charges(f"Charge $30 to each of {', '.join(customers)}.", *proposals) == customers
    assert len(steps) < 20 * len(customers)


def test_a_write_is_not_its_own_twin_when_two_tasks_settle_it_at_once():
    def charge(customer_id: str, amount: float):
        return "Charged."

    async def find_customer():
        await asyncio.sleep(0.01)
        return "C-1041"

    async def play():
        toolbox = Toolbox([charge], lookups={"customer_id": find_customer})
        batch = await toolbox.ainquire(
            [{"role": "user", "content": "Charge me $30."}, calling({"amount": 30}, name="charge")]
        )
        await asyncio.gather(batch.aadvance(), batch.aadvance())
        return await toolbox.aexecute(batch)

    assert asyncio.run(play())[0]["content"].startswith("Charged.")
