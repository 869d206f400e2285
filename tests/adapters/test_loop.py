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


@pytest.mark.parametrize("style", ["openai", "responses", "anthropic"])
def test_definitions_are_run_by_dispatch(style):
    async def dispatch(name, arguments):
        return f"{name} {arguments['origin']}"

    toolbox = Toolbox(Toolbox([book]).definitions(style), dispatch=dispatch)
    (result,) = asyncio.run(toolbox.acall([USER, calling(GUESS)], from_boston))
    assert result["content"].startswith("book Boston")


def test_a_reply_with_no_call_needs_no_result():
    assert Toolbox([book]).call([USER, {"role": "assistant", "content": "Where from?"}]) == []


def test_calls_with_one_id_or_broken_json_are_each_answered_in_order():
    replies = iter(["Boston", {"origin": "Austin", "destination": "Miami"}])
    results = Toolbox([book]).call([USER, calling(GUESS, '{"origin": "Da')], lambda _: next(replies))
    assert [each["content"].split()[0] for each in results] == ["Boston-Denver", "Austin-Miami"]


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
        (lambda: Toolbox([book]).definitions("gemini"), "Choose from 'openai'"),
        (lambda: Toolbox([book]).call([]), "Append that first"),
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
