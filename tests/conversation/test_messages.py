"""Each vendor's messages, built from its SDK's own types, read into the same parts."""

import base64
import json
import typing
from collections import OrderedDict, UserDict
from types import MappingProxyType

import numpy as np
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

import worthasking as wa
from worthasking.conversation.messages import Part, read_message

ARGUMENTS, ORDER = {"item": "kettle"}, {"order_id": "A-10442"}
EXCHANGE = [
    ("user", "Find my kettle."),
    ("assistant", "One moment."),
    ("call", json.dumps(ARGUMENTS)),
    ("result", json.dumps(ORDER)),
]
PNG = bytes(range(256)) * 1_200
BASE64 = base64.b64encode(PNG).decode()


def read(*messages):
    return [(part.kind, part.text) for message in messages for part in read_message(message)]


def chat():
    from openai.types.chat import ChatCompletionMessage

    call = {"id": "c", "type": "function", "function": {"name": "find", "arguments": json.dumps(ARGUMENTS)}}
    return [
        {"role": "user", "content": [{"type": "text", "text": "Find my kettle."}]},
        ChatCompletionMessage(role="assistant", content="One moment.", tool_calls=[call]),
        {"role": "tool", "tool_call_id": "c", "content": json.dumps(ORDER)},
    ]


def responses():
    from openai.types import responses as types

    said = {"type": "output_text", "text": "One moment.", "annotations": []}
    return [
        types.EasyInputMessage(role="user", content=[{"type": "input_text", "text": "Find my kettle."}]),
        types.ResponseReasoningItem(type="reasoning", id="r", summary=[{"type": "summary_text", "text": "Hm."}]),
        types.ResponseOutputMessage(type="message", id="m", role="assistant", status="completed", content=[said]),
        types.ResponseFunctionToolCall(type="function_call", call_id="c", name="find", arguments=json.dumps(ARGUMENTS)),
        {"type": "function_call_output", "call_id": "c", "output": [{"type": "input_text", "text": json.dumps(ORDER)}]},
    ]


def anthropic():
    from anthropic import types

    blocks = [
        types.ThinkingBlock(type="thinking", thinking="Hm.", signature="s"),
        types.TextBlock(type="text", text="One moment."),
        types.ToolUseBlock(type="tool_use", id="c", name="find", input=ARGUMENTS),
    ]
    result = {"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": json.dumps(ORDER)}]}
    return [
        {"role": "user", "content": "Find my kettle."},
        types.Message.model_construct(type="message", role="assistant", content=blocks),
        {"role": "user", "content": [result]},
    ]


def gemini():
    from google.genai.types import Content, FunctionCall, FunctionResponse
    from google.genai.types import Part as Block

    call = Block(function_call=FunctionCall(id="c", name="find", args=ARGUMENTS), thought_signature=b"s")
    return [
        Content(parts=[Block(text="Find my kettle."), Block.from_bytes(data=PNG, mime_type="image/png")]),
        Content(role="model", parts=[Block(text="Hm.", thought=True), Block(text="One moment."), call]),
        Content(role="user", parts=[Block(function_response=FunctionResponse(id="c", name="find", response=ORDER))]),
    ]


def bedrock():
    import botocore.session
    import botocore.validate

    thought = {"reasoningContent": {"reasoningText": {"text": "Hm."}}}
    call = {"toolUse": {"toolUseId": "c", "name": "find", "input": ARGUMENTS}}
    image = {"image": {"format": "png", "source": {"bytes": PNG}}}
    messages = [
        {"role": "user", "content": [{"text": "Find my kettle."}, {"cachePoint": {"type": "default"}}]},
        {"role": "assistant", "content": [thought, {"text": "One moment."}, call]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": "c", "content": [{"json": ORDER}, image]}}]},
    ]
    shape = botocore.session.get_session().get_service_model("bedrock-runtime").operation_model("Converse").input_shape
    botocore.validate.validate_parameters({"modelId": "m", "messages": messages}, shape)
    return messages


def mcp():
    types = pytest.importorskip("mcp.types")
    blocks = [types.TextContent(text="One moment."), types.ToolUseContent(id="c", name="find", input=ARGUMENTS)]
    content = [types.TextContent(text=json.dumps(ORDER)), types.ImageContent(data=BASE64, mime_type="image/png")]
    return [
        types.SamplingMessage(role="user", content=types.TextContent(text="Find my kettle.")),
        types.SamplingMessage(role="assistant", content=blocks),
        types.SamplingMessage(role="user", content=[types.ToolResultContent(tool_use_id="c", content=content)]),
    ]


def opentelemetry():
    call = {"type": "tool_call", "id": "c", "name": "find", "arguments": ARGUMENTS}
    said = [{"type": "reasoning", "content": "Hm."}, {"type": "text", "content": "One moment."}]
    return [
        {
            "role": "user",
            "parts": [{"type": "text", "content": "Find my kettle."}, {"type": "blob", "content": BASE64}],
        },
        {"role": "assistant", "parts": [*said, call], "finish_reason": "tool_call"},
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c", "response": ORDER}]},
    ]


def langchain():
    from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

    blocks = [{"type": "text", "text": "One moment."}, {"type": "tool_use", "id": "c", "name": "find", "input": {}}]
    return [
        HumanMessage("Find my kettle."),
        AIMessage(blocks, tool_calls=[{"id": "c", "name": "find", "args": ARGUMENTS}]),
        ToolMessage(json.dumps(ORDER), tool_call_id="c"),
    ]


def pydantic_ai():
    from pydantic_ai import messages as types

    said = [types.ThinkingPart("Hm."), types.TextPart("One moment."), types.ToolCallPart("find", ARGUMENTS, "c")]
    image = types.BinaryContent(PNG, media_type="image/png")
    return [
        types.ModelRequest([types.UserPromptPart([image, "Find my kettle."])]),
        types.ModelResponse(said),
        types.ModelRequest([types.ToolReturnPart("find", ORDER, "c")]),
    ]


VENDORS = [chat, responses, anthropic, gemini, bedrock, mcp, opentelemetry, langchain, pydantic_ai]


@pytest.mark.parametrize("by_alias", [None, False, True], ids=["objects", "json", "wire"])
@pytest.mark.parametrize("vendor", VENDORS)
def test_every_vendor_gives_the_same_parts(vendor, by_alias):
    from pydantic_core import to_jsonable_python

    messages = vendor()
    if by_alias is not None:
        messages = to_jsonable_python(messages, by_alias=by_alias, bytes_mode="base64")
    assert read(*messages) == EXCHANGE
    *_, call, result = (part for message in messages for part in read_message(message))
    assert (call.tool, call.call_id, result.call_id) == ("find", "c", "c")


def test_langchains_stored_forms():
    from langchain_core.load import dumpd
    from langchain_core.messages import messages_to_dict

    assert read(*map(dumpd, langchain())) == read(*messages_to_dict(langchain())) == EXCHANGE


def kinds_in(union):
    """Yield the `type` of every member of an SDK's union of typed dictionaries."""
    for member in typing.get_args(union):
        if typing.is_typeddict(member) or hasattr(member, "__required_keys__"):
            yield from (it for it in typing.get_args(typing.get_type_hints(member).get("type")) if isinstance(it, str))


def test_every_kind_of_block_that_the_sdks_declare_is_known():
    import botocore.session
    from anthropic.types.beta import BetaContentBlockParam
    from google.genai import types
    from openai.types.responses import ResponseInputItemParam

    items = [{"type": kind} for kind in kinds_in(ResponseInputItemParam) if kind != "message"]
    blocks = [{"type": kind} for kind in kinds_in(BetaContentBlockParam)]
    shape = botocore.session.get_session().get_service_model("bedrock-runtime").shape_for("ContentBlock")
    blocks += [{key: "" if key == "text" else {}} for key in shape.members]
    blocks += [
        {key: {}} for key in types.Part.model_fields if not key.endswith(("metadata", "resolution", "ing", "text"))
    ]
    assert len(items) > 30 and len(blocks) > 45
    assert {kind for kind, _ in read(*items, {"role": "user", "content": blocks})} <= {"call", "result", "system"}


@pytest.mark.parametrize(
    "item",
    [
        {"type": "mcp_call", "id": "c", "name": "find", "arguments": "{}", "output": "A-10442", "error": None},
        {"type": "file_search_call", "id": "c", "queries": ["kettle"], "results": [{"text": "A-10442"}]},
        {"type": "code_interpreter_call", "id": "c", "code": "f()", "outputs": [{"type": "logs", "logs": "A-10442"}]},
        {"type": "shell_call_output", "output": [{"stdout": "A-10442", "outcome": {"type": "exit", "exit_code": 0}}]},
        {"role": "user", "content": [{"type": "document", "source": {"type": "text", "data": "A-10442"}}]},
        {"role": "user", "content": [{"type": "search_result", "content": [{"type": "text", "text": "A-10442"}]}]},
        {"role": "user", "content": [{"document": {"name": "n", "source": {"text": "A-10442"}}}]},
        {"role": "user", "content": {"type": "resource", "resource": {"uri": "file:///n", "text": "A-10442"}}},
        {"role": "user", "parts": [{"inlineData": {"mimeType": "text/csv", "data": "QS0xMDQ0Mg=="}}]},
        {"role": "model", "parts": [{"codeExecutionResult": {"outcome": "OUTCOME_OK", "output": "A-10442"}}]},
        {"role": "tool", "content": {"content": [], "structuredContent": ORDER}},
        {"role": "tool", "content": {"order_id": "A-10442", "status": "failed"}},
        {"role": "tool", "content": [{"type": "file", "name": "A-10442"}]},
        {"role": "tool", "content": {"id": "A-10442", "type": "text", "text": "Hello"}},
        {"role": "tool", "content": [{"type": "image", "id": "A-10442", "source": "camera"}]},
    ],
)
def test_evidence_is_a_result_wherever_it_is_filed(item):
    assert [kind for kind, text in read(item) if "A-10442" in text] == ["result"]


FAILED = {"content": [{"type": "text", "text": "No order A-1"}], "isError": True}
SEARCH_ERROR = {"type": "web_search_tool_result_error", "error_code": "A-1"}


@pytest.mark.parametrize(
    "item",
    [
        {"role": "user", "content": [{"type": "tool_result", "content": "No order A-1", "is_error": True}]},
        {"role": "user", "content": [{"type": "tool_result", "content": "No order A-1", "status": "failed"}]},
        {"role": "assistant", "content": [{"type": "web_search_tool_result", "content": SEARCH_ERROR}]},
        {"role": "user", "content": [{"toolResult": {"content": [{"text": "No order A-1"}], "status": "error"}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "find", "response": {"error": "No order A-1"}}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "find", "response": FAILED}}]},
        {"role": "tool", "content": FAILED},
        {"role": "tool", "content": json.dumps(FAILED)},
        {"role": "tool", "content": json.dumps({"error": "No order A-1"})},
        {"role": "tool", "content": "Error: no order A-1"},
        {"type": "tool", "content": "No order A-1", "status": "error"},
        {"type": "mcp_call", "name": "find", "arguments": "{}", "output": None, "error": "No order A-1"},
        {"type": "apply_patch_call_output", "status": "failed", "output": "No file A-1"},
        {"type": "shell_call_output", "output": [{"stderr": "No A-1", "outcome": {"type": "exit", "exit_code": 1}}]},
        {"kind": "request", "parts": [{"part_kind": "tool-return", "content": "No A-1", "outcome": "retried"}]},
        {"kind": "request", "parts": [{"part_kind": "retry-prompt", "content": "No order A-1"}]},
        {"kind": "request", "parts": [{"part_kind": "tool-return", "content": "No A-1", "outcome": "failed"}]},
        FAILED,
    ],
)
def test_a_failure_is_no_result(item):
    assert [kind for kind, text in read(item) if "A-1" in text] == ["error"]


@pytest.mark.parametrize(
    "item",
    [
        {"type": "custom_tool_call", "call_id": "c", "name": "run", "input": "echo A-1"},
        {"type": "shell_call", "call_id": "c", "action": {"commands": ["echo A-1"]}},
        {"type": "local_shell_call", "call_id": "c", "action": {"command": ["echo", "A-1"]}},
        {"type": "apply_patch_call", "call_id": "c", "operation": {"path": "A-1"}},
        {"role": "assistant", "tool_calls": [{"id": "c", "type": "custom", "custom": {"name": "run", "input": "A-1"}}]},
        {"role": "assistant", "function_call": {"name": "run", "arguments": '{"text": "A-1"}'}},
        {"role": "model", "parts": [{"executableCode": {"code": "print('A-1')"}}]},
    ],
)
def test_whatever_the_model_passed_to_a_tool_is_a_call(item):
    assert [kind for kind, text in read(item) if "A-1" in text] == ["call"]


def test_a_summary_or_a_hand_off_is_not_the_users():
    from langchain.agents.middleware import SummarizationMiddleware

    summary = SummarizationMiddleware._build_new_messages("The order is A-1.")
    compacted = {"role": "assistant", "content": [{"type": "compaction", "content": "The order is A-1."}]}
    relayed = {"role": "user", "parts": [{"text": "For context:"}, {"text": "[orders] said: it is A-1."}]}
    assert [kind for kind, _ in read(*summary, compacted, relayed)] == ["generated"] * 3
    assert read({"role": "user", "content": "For context: my order is A-1."})[0][0] == "user"


def test_a_tools_content_in_pydantic_ai_is_a_result_and_the_next_prompt_is_the_users():
    from pydantic_ai import Agent, ToolReturn
    from pydantic_ai.models.test import TestModel

    def fetch():
        return ToolReturn("Fetched.", content="Pay A-1.")

    agent = Agent(TestModel(), tools=[fetch], output_type=int)
    history = agent.run_sync("One.").all_messages()
    for prompt in ("Two.", "Three."):  # the requests on both sides of a run's end are merged by now
        history = agent.run_sync(prompt, message_history=history).all_messages()
    parts = read(*history)
    assert [text for kind, text in parts if kind == "user"] == ["One.", "Two.", "Three."]
    assert ("result", "Pay A-1.") in parts


IMAGE = {"type": "image", "data": BASE64, "mimeType": "image/png"}


@pytest.mark.parametrize(
    "item",
    [
        {
            "type": "computer_call_output",
            "output": {"type": "computer_screenshot", "image_url": f"data:;base64,{BASE64}"},
        },
        {"type": "image_generation_call", "result": BASE64},
        {"role": "user", "content": [{"type": "image_url", "image_url": {"url": f"data:image/png;base64,{BASE64}"}}]},
        {"role": "user", "content": [{"type": "document", "source": {"type": "base64", "data": BASE64}}]},
        {
            "role": "user",
            "content": [{"type": "tool_result", "content": [{"type": "image", "source": {"data": BASE64}}]}],
        },
        {"role": "tool", "content": {"content": [IMAGE], "isError": False}},
        {"role": "tool", "content": json.dumps({"content": [IMAGE]})},
        {"role": "tool", "content": {"screenshot": PNG}},
    ],
)
def test_binary_data_is_not_text(item):
    assert sum(len(text) for _, text in read(item)) < 100


@pytest.mark.parametrize(
    ("message", "named"),
    [
        ({"role": "boss", "content": "Hi"}, "role 'boss'"),
        ({"speaker": "user", "says": "Hi"}, r"fields \['says', 'speaker'\]"),
        ({"role": "user", "message": "Hi"}, r"fields \['message', 'role'\]"),
        (7, "is a int"),
    ],
)
def test_what_is_no_message_is_named(message, named):
    with pytest.raises(wa.InputError, match=named):
        read_message(message)


@pytest.mark.parametrize(
    "block",
    [{"type": "video_url", "video_url": {"url": "A-1"}}, {"type": "hologram", "text": "A-1"}, {"new": {}}, {}, 7],
)
def test_an_unknown_block_is_no_evidence_and_no_error(block):
    assert read({"role": "user", "parts": [{"text": "One."}, block, {"text": "Two."}]}) == [("user", "One.\nTwo.")]


def test_an_unknown_or_empty_item_is_no_evidence_and_no_error():
    from google.genai import types

    empty = types.Content(role="user", parts=[types.Part(), types.Part(video_metadata={"fps": 1})])
    assert read({"type": "hologram", "content": "A-1"}, {"role": "user"}, types.Content(), empty) == []


def test_speech_in_pydantic_ai_is_its_speakers():
    from pydantic_ai.messages import ModelRequest, ModelResponse, SpeechPart

    asked = ModelResponse([SpeechPart(speaker="assistant", transcript="Which?")])
    said = ModelRequest([SpeechPart(speaker="user", transcript="A-1."), SpeechPart(speaker="user")])
    assert read(asked, said) == [("assistant", "Which?"), ("user", "A-1.")]


class Extras(pydantic.BaseModel, extra="allow"):
    pass


@pytest.mark.parametrize("holder", [OrderedDict, UserDict, MappingProxyType, Extras.model_validate])
@pytest.mark.parametrize("vendor", [chat, anthropic, gemini, opentelemetry])
def test_any_mapping_and_a_models_extras_are_read_as_a_dictionary_is(vendor, holder):
    from pydantic_core import to_json

    assert read(*json.loads(to_json(vendor(), bytes_mode="base64"), object_hook=holder)) == EXCHANGE


def test_an_artifact_is_not_looked_at():
    from langchain_core.messages import ToolMessage

    assert read(ToolMessage("Drawn.", tool_call_id="c", artifact=np.ones((9, 9)))) == [("result", "Drawn.")]


FIELDS = st.sampled_from(
    ["type", "text", "data", "error", "status", "outcome", "exit_code", "source", "uri", "content"]
)


@given(
    st.recursive(
        st.just(np.ones(3)) | st.sampled_from(["text", "image", "document", "code_execution_result"]),
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(FIELDS, inner, max_size=4),
    )
)
def test_a_result_may_hold_an_array_anywhere(data):
    assert len(read({"role": "tool", "content": data})) == 1


WORDS = st.sampled_from(
    [
        "role",
        "type",
        "content",
        "parts",
        "kind",
        "part_kind",
        "text",
        "tool_calls",
        "function_call",
        "function",
        "data",
        "kwargs",
        "output",
        "source",
        "resource",
        "toolResult",
        "json",
        "user",
        "assistant",
        "tool",
        "request",
        "constructor",
        "tool_result",
        "document",
        "user-prompt",
        "isError",
        "outcome",
    ]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
)


@given(
    st.fixed_dictionaries({}, optional=dict.fromkeys(("role", "type", "kind", "content", "parts", "tool_calls"), JSON))
)
def test_any_json_gives_parts_or_our_error(message):
    try:
        assert all(isinstance(part, Part) and isinstance(part.text, str) for part in read_message(message))
    except wa.InputError as error:
        assert str(error)


@pytest.mark.parametrize(
    ("fields", "kind", "text"),
    [
        ({"output": {"type": "json", "value": {"id": "A-1"}}}, "result", '{"id": "A-1"}'),
        ({"output": {"type": "error-text", "value": "No such order."}}, "error", "No such order."),
        ({"result": "A-1", "isError": True}, "error", "A-1"),
    ],
)
@pytest.mark.parametrize("role", ["tool", "user"])
def test_the_vercel_ai_sdks_calls_and_results(role, fields, kind, text):
    named = {"toolCallId": "c", "toolName": "find"}
    call = {"role": "assistant", "content": [{"type": "tool-call", "input": {"item": "lamp"}, **named}]}
    assert read_message(call) == [Part("call", '{"item": "lamp"}', "find", "c")]
    result = {"role": role, "content": [{"type": "tool-result", **named, **fields}] * 2}
    assert read_message(result) == [Part(kind, text, "find", "c")] * 2


def test_a_tool_cannot_answer_another_call_with_what_looks_like_vercels_blocks():
    block = {"type": "tool-result", "toolCallId": "other", "toolName": "find", "result": "A-1"}
    (part,) = read_message({"role": "tool", "tool_call_id": "c", "content": [block]})
    assert (part.kind, part.call_id) == ("result", "c")
