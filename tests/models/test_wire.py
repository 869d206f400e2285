"""Requests against the official SDKs' own, and replies and usage by each provider's convention."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from model_stub import Raw, Text

from worthasking.models import FunctionResult, Model, Request, Usage
from worthasking.models.failures import failure_kind, server_delay_seconds
from worthasking.models.messages import json_objects
from worthasking.models.wire import DIALECTS

SCHEMA = {"type": "object", "properties": {"a": {"type": "string"}}, "required": ["a"], "additionalProperties": False}
REQUEST = Request(["one", "two", "three"], system="Be brief.", schema=SCHEMA)
TURNS = [
    {"role": role, "content": text} for role, text in zip(("user", "assistant", "user"), REQUEST.turns, strict=True)
]
CHAT = {
    "messages": [{"role": "system", "content": "Be brief."}, *TURNS],
    "response_format": {"type": "json_schema", "json_schema": {"name": "reply", "strict": True, "schema": SCHEMA}},
}
MODELS = [
    "openai:gpt-5.5",
    "anthropic:claude-haiku-5-5",
    "gemini:gemini-3.8-flash",
    "xai:grok-4.3",
    "openai:gpt-5.5-pro",
]


def assert_same_as_sdk(stub, name, *headers):
    assert Model(name, base_url=stub.url, max_output_tokens=50).complete(REQUEST).text == "ok"
    theirs, ours = stub.calls
    assert (ours.path, ours.body) == (theirs.path, theirs.body)
    assert all(ours.headers[header] == theirs.headers[header] for header in ("content-type", *headers))


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("openai:gpt-5.5", {"max_completion_tokens": 50}),
        ("openai:gpt-4.1", {"max_completion_tokens": 50, "temperature": 0}),
        ("xai:grok-4.3", {"max_tokens": 50, "temperature": 0}),
    ],
)
def test_chat_request_equals_the_openai_sdks(stub, name, parameters):
    provider, model = name.split(":")
    sdk = pytest.importorskip("openai").OpenAI(base_url=stub.url, api_key=f"sk-{provider}-0123456789abcdef")
    assert sdk.chat.completions.create(model=model, **CHAT, **parameters).choices[0].message.content == "ok"
    assert_same_as_sdk(stub, name, "authorization")


def test_request_equals_the_anthropic_sdks(stub):
    message = (
        pytest.importorskip("anthropic")
        .Anthropic(base_url=stub.url.removesuffix("/v1"))
        .messages.create(
            model="claude-haiku-5-5",
            system="Be brief.",
            messages=TURNS,
            max_tokens=50,
            output_config={"format": {"type": "json_schema", "schema": SCHEMA}},
        )
    )
    assert message.content[0].text == "ok"
    assert_same_as_sdk(stub, "anthropic:claude-haiku-5-5", "authorization", "anthropic-version")


def test_request_equals_the_google_sdks(stub):
    sdk = pytest.importorskip("google.genai").Client(http_options={"base_url": stub.url.removesuffix("/v1")})
    roles = ("user", "model", "user")
    response = sdk.models.generate_content(
        model="gemini-3.1-pro",
        contents=[{"role": role, "parts": [{"text": text}]} for role, text in zip(roles, REQUEST.turns, strict=True)],
        config={
            "system_instruction": "Be brief.",
            "temperature": 0,
            "max_output_tokens": 50,
            "response_mime_type": "application/json",
            "response_json_schema": SCHEMA,
        },
    )
    assert response.text == "ok"
    assert_same_as_sdk(stub, "gemini:gemini-3.1-pro", "x-goog-api-key")


def test_request_equals_the_openai_sdks_in_the_responses_api(stub):
    response = (
        pytest.importorskip("openai")
        .OpenAI(base_url=stub.url)
        .responses.create(
            model="gpt-5.5-pro",
            instructions="Be brief.",
            input=TURNS,
            max_output_tokens=50,
            text={"format": {"type": "json_schema", "name": "reply", "strict": True, "schema": SCHEMA}},
            store=False,
        )
    )
    assert response.output_text == "ok"
    assert_same_as_sdk(stub, "openai:gpt-5.5-pro", "authorization")


def assert_same_call(stub, *headers):
    theirs, ours = stub.calls[0], stub.calls[-1]
    assert ours.path == theirs.path
    assert all(ours.headers.get(header) == theirs.headers.get(header) for header in ("authorization", *headers))


@pytest.mark.parametrize("path", ["", "/openai", "/openai/deployments/d", "/openai/deployments/d/chat/completions"])
@pytest.mark.parametrize("key", [{"api_key": "0123456789abcdef"}, {"azure_ad_token": "eyJhead.claims.signature"}])
def test_azure_is_called_as_its_sdk_calls_it(stub, path, key):
    root = stub.url.removesuffix("/v1")
    sdk = pytest.importorskip("openai").AzureOpenAI(azure_endpoint=root, api_version="2024-10-21", **key)
    sdk.chat.completions.create(model="d", messages=TURNS)
    model = Model("openai:d", base_url=f"{root}{path}?api-version=2024-10-21", api_key=next(iter(key.values())))
    assert model.complete("hi").text == "ok"
    assert_same_call(stub, "api-key")


@pytest.mark.parametrize("path", ["", "/openai/deployments/x"])
def test_a_version_of_azures_api_that_has_no_responses_gives_way_to_v1(stub, path):
    # Azure answers: "Responses API is enabled only for api-version 2025-03-01-preview and later".
    root = stub.url.removesuffix("/v1")
    for version, called in [
        ("2024-10-21", "v1/responses"),
        ("2025-03-01-preview", "responses?api-version=2025-03-01-preview"),
    ]:
        model = Model("openai:o3-pro", base_url=f"{root}{path}?api-version={version}", api_key="k")
        assert model.complete("hi").text == "ok" and model.url_for(REQUEST) == f"{root}/openai/{called}"


def test_azures_responses_api_is_called_as_its_sdk_calls_it(stub):
    root = stub.url.removesuffix("/v1")
    sdk = pytest.importorskip("openai").AzureOpenAI(azure_endpoint=root, api_version="preview", api_key="k")
    sdk.responses.create(model="o3-pro", input="hi")
    Model("openai:o3-pro", base_url=f"{root}/openai/deployments/x?api-version=preview", api_key="k").complete("hi")
    assert_same_call(stub, "api-key")


@pytest.mark.parametrize("path", ["", "/publishers/google", "/publishers/google/models/gemini-2.5-pro:generateContent"])
def test_gemini_on_vertex_is_called_as_googles_sdk_calls_it(stub, path):
    sdk = pytest.importorskip("google.genai").Client(
        vertexai=True,
        project="p",
        location="us-east5",
        credentials=pytest.importorskip("google.oauth2.credentials").Credentials("ya29.token"),
        http_options={"base_url": stub.url.removesuffix("/v1"), "api_version": "v1"},
    )
    sdk.models.generate_content(model="gemini-2.5-pro", contents="hi")
    url = f"{stub.url}/projects/p/locations/us-east5{path}"
    model = Model("gemini:gemini-2.5-pro", base_url=url, api_key="ya29.token")
    assert (model.complete("hi").text, model.notices()) == ("ok", [])  # only the Gemini API reroutes it
    assert_same_call(stub, "x-goog-api-key")


def test_claude_on_vertex_is_called_as_anthropics_sdk_calls_it(stub):
    sdk = pytest.importorskip("anthropic").AnthropicVertex(
        region="us-east5", project_id="p", access_token="ya29.token", base_url=stub.url
    )
    sdk.messages.create(model="claude-haiku-5-5", messages=TURNS, max_tokens=50)
    url = f"{stub.url}/projects/p/locations/us-east5"
    model = Model("anthropic:claude-haiku-5-5", base_url=url, api_key="ya29.token", max_output_tokens=50)
    assert model.complete(Request(REQUEST.turns)).text == "ok"
    assert_same_call(stub)
    assert stub.calls[0].body == stub.calls[1].body


TOOL = {"name": "find", "description": "Find it.", "parameters": SCHEMA}
ASKED = {"role": "user", "content": "one"}


def chat_tool_round(stub):
    create = pytest.importorskip("openai").OpenAI(base_url=stub.url).chat.completions.create
    fixed = {"model": "m", "tools": [{"type": "function", "function": TOOL}], "max_tokens": 50, "temperature": 0}
    message = create(messages=[ASKED], **fixed).choices[0].message
    results = [{"role": "tool", "tool_call_id": call.id, "content": "found"} for call in message.tool_calls]
    create(messages=[ASKED, message.model_dump(exclude_none=True), *results], **fixed)


def responses_tool_round(stub):
    create = pytest.importorskip("openai").OpenAI(base_url=stub.url).responses.create
    tools = [{"type": "function", **TOOL, "strict": False}]
    fixed = {"model": "gpt-6-luna", "tools": tools, "max_output_tokens": 50, "store": False}
    output = create(input=[ASKED], **fixed).output
    results = [{"type": "function_call_output", "call_id": call.call_id, "output": "found"} for call in output[1:]]
    create(input=[ASKED, *output, *results], **fixed)


def anthropic_tool_round(stub):
    create = pytest.importorskip("anthropic").Anthropic(base_url=stub.url.removesuffix("/v1")).messages.create
    tools = [{"name": "find", "description": "Find it.", "input_schema": SCHEMA}]
    fixed = {"model": "m", "tools": tools, "max_tokens": 50}
    blocks = create(messages=[ASKED], **fixed).content
    results = [{"type": "tool_result", "tool_use_id": block.id, "content": "found"} for block in blocks]
    create(messages=[ASKED, {"role": "assistant", "content": blocks}, {"role": "user", "content": results}], **fixed)


def gemini_tool_round(stub):
    sdk = pytest.importorskip("google.genai").Client(http_options={"base_url": stub.url.removesuffix("/v1")})
    tools = [{"function_declarations": [{"name": "find", "description": "Find it.", "parameters_json_schema": SCHEMA}]}]
    fixed = {"model": "m", "config": {"tools": tools, "max_output_tokens": 50, "temperature": 0}}
    asked = {"role": "user", "parts": [{"text": "one"}]}
    content = sdk.models.generate_content(contents=[asked], **fixed).candidates[0].content
    results = [{"function_response": {"name": "find", "response": {"output": "found"}}}] * 2
    sdk.models.generate_content(contents=[asked, content, {"role": "user", "parts": results}], **fixed)


@pytest.mark.parametrize(
    ("name", "sdk_round"),
    [
        ("openai:m", chat_tool_round),
        ("openai:gpt-6-luna", responses_tool_round),
        ("anthropic:m", anthropic_tool_round),
        ("gemini:m", gemini_tool_round),
    ],
)
def test_tool_calls_their_reasoning_and_their_results_cross_the_wire_as_with_the_sdk(stub, name, sdk_round):
    stub.answer = lambda call: Text(None, calls=[("find", {"a": "x"}), ("find", {"a": "y"})])
    model = Model(name, base_url=stub.url, max_output_tokens=50)
    reply = model.complete(Request("one", tools=[TOOL]))
    assert [(call.name, call.arguments) for call in reply.tool_calls] == [("find", {"a": "x"}), ("find", {"a": "y"})]
    model.complete(Request(["one", reply, [FunctionResult(call, "found") for call in reply.tool_calls]], tools=[TOOL]))
    sdk_round(stub)
    # Google's SDK leaves this one key in snake case, and the API takes both spellings.
    sent = [
        (call.path, json.loads(json.dumps(call.body).replace("s_json_schema", "sJsonSchema"))) for call in stub.calls
    ]
    assert sent[:2] == sent[2:]


@pytest.mark.parametrize("name", MODELS)
def test_a_reply_that_was_cut_off_has_no_tool_calls(stub, name):
    stub.script = [Text(None, "cut_off", calls=[("find", {"a": "x"})])]
    assert Model(name, base_url=stub.url).complete(Request("one", tools=[TOOL])).tool_calls == ()


@pytest.mark.parametrize("name", MODELS)
def test_a_tool_needs_no_description(stub, name):
    stub.script = [Text(None, calls=[("find", {})])]
    request = Request("one", tools=[{"name": "find", "parameters": {"type": "object"}}])
    assert Model(name, base_url=stub.url).complete(request).tool_calls[0].name == "find"


def test_haiku_4_5_gets_temperature_0_under_the_version_that_takes_it(stub):
    Model("anthropic:claude-haiku-4-5", base_url=stub.url).complete("hi")
    assert (stub.calls[0].body["temperature"], stub.calls[0].headers["anthropic-version"]) == (0, "2023-06-01")


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    ("response", "outcome"),
    [
        (Text("half a", "cut_off"), "cut_off"),
        (Text(None, "cut_off"), "cut_off"),
        (Text("I cannot", "refused"), "refused"),
        (Text(None), "empty"),
        (Text(" \n"), "empty"),
    ],
)
def test_a_200_that_is_no_answer_has_its_own_outcome_its_usage_and_no_text(stub, name, response, outcome):
    stub.script = [response]
    reply = Model(name, base_url=stub.url).complete("hi")
    assert (reply.outcome, reply.text, reply.usage, len(stub.calls)) == (outcome, "", Usage(100, 10), 1)


@pytest.mark.parametrize(
    ("api", "received", "outcome", "text"),
    [
        (
            "chat",
            {"choices": [{"message": {"content": None, "refusal": "No."}, "finish_reason": "stop"}]},
            "refused",
            "",
        ),
        ("chat", {"choices": [{"message": {"content": "hi"}, "finish_reason": ""}]}, "answered", "hi"),
        *(
            ("chat", {"choices": [{"message": {"content": "hi"}, "finish_reason": reason}]}, outcome, text)
            for reason, outcome, text in [
                ("model_length", "cut_off", ""),
                ("new", "unusable", ""),
                ("eos", "answered", "hi"),
            ]
        ),
        *(
            ("gemini", {"candidates": [{"content": {"parts": [{"text": "h"}]}, "finishReason": reason}]}, outcome, "")
            for reason, outcome in [("CONTINUATION", "cut_off"), ("MODEL_ARMOR", "refused"), ("NEW", "unusable")]
        ),
        ("responses", {"output": [{"type": "message", "content": [{"refusal": "No."}]}]}, "refused", ""),
        *(
            ("responses", {"output": [{"type": "message", "content": [{"text": "h"}]}], **ending}, "unusable", "")
            for ending in ({"status": "incomplete"}, {"status": "queued"}, {"incomplete_details": {"reason": "new"}})
        ),
        ("gemini", {"promptFeedback": {"blockReason": "OTHER"}}, "refused", ""),
        ("gemini", {"candidates": [{"finishReason": "MALFORMED_RESPONSE"}]}, "unusable", ""),
        (
            "gemini",
            {"candidates": [{"content": {"parts": [{"text": "hm", "thought": True}, {"text": "hi"}]}}]},
            "answered",
            "hi",
        ),
        (
            "anthropic",
            {"content": [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "hi"}]},
            "answered",
            "hi",
        ),
        (
            "anthropic",
            {"content": [{"type": "text", "text": "{"}], "stop_reason": "schema_enforcement_failed"},
            "unusable",
            "",
        ),
        ("anthropic", {"content": [], "stop_reason": "model_context_window_exceeded"}, "cut_off", ""),
    ],
)
def test_endings_particular_to_one_provider(api, received, outcome, text):
    reply = DIALECTS[api].read(received)
    assert (reply.outcome, reply.text) == (outcome, text)


def chat_reply(usage):
    return {"choices": [{"message": {"content": "ok"}, "finish_reason": "stop"}], "usage": usage}


def chat_usage(completion_tokens):
    return {
        "prompt_tokens": 1000,
        "prompt_tokens_details": {"cached_tokens": 600},
        "completion_tokens": completion_tokens,
        "completion_tokens_details": {"reasoning_tokens": 480},
        "total_tokens": 1500,
    }


ANTHROPIC_REPLY = {
    "content": [{"type": "text", "text": "ok"}],
    "usage": {
        "input_tokens": 300,
        "cache_read_input_tokens": 600,
        "cache_creation_input_tokens": 100,
        "output_tokens": 500,
        "output_tokens_details": {"thinking_tokens": 480},
    },
}
GPT_5_5_MILLIONTHS = 400 * 5 + 600 * 0.5 + 500 * 30
OWN_KEY_COST = {"cost": 0.001, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.02}}
RESPONSES_REPLY = {
    "output": [{"type": "message", "content": [{"type": "output_text", "text": "ok"}]}],
    "usage": {
        "input_tokens": 1000,
        "input_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 0},
        "output_tokens": 500,
        "output_tokens_details": {"reasoning_tokens": 480},
        "total_tokens": 1500,
    },
}
GEMINI_REPLY = {
    "candidates": [{"content": {"parts": [{"text": "ok"}]}}],
    "usageMetadata": {
        "promptTokenCount": 900,
        "toolUsePromptTokenCount": 100,
        "cachedContentTokenCount": 600,
        "candidatesTokenCount": 20,
        "thoughtsTokenCount": 480,
        "totalTokenCount": 1500,
    },
}


@pytest.mark.parametrize(
    ("name", "received", "millionths"),
    [
        ("openai:gpt-4.1", chat_reply(chat_usage(500)), 400 * 2 + 600 * 0.5 + 500 * 8),
        ("xai:grok-4.3", chat_reply(chat_usage(20)), 400 * 1.25 + 600 * 0.2 + 500 * 2.5),
        ("xai:grok-4", chat_reply(chat_usage(20)), 400 * 1.25 + 600 * 0.2 + 500 * 2.5),  # rerouted to grok-4.3
        ("xai:grok-4.3", chat_reply(chat_usage(20) | {"cost_in_usd_ticks": 12_340_000}), 1234),
        ("openrouter:a/b", chat_reply(chat_usage(500) | {"cost": 0.02}), 20_000),
        ("openrouter:a/b", chat_reply(chat_usage(500) | OWN_KEY_COST), 21_000),
        ("openai:gpt-5.5", chat_reply(chat_usage(500)) | {"service_tier": "priority"}, 2.5 * GPT_5_5_MILLIONTHS),
        ("openai:gpt-5.5", chat_reply(chat_usage(500)) | {"service_tier": "flex"}, 0.5 * GPT_5_5_MILLIONTHS),
        ("openai:o3-pro", RESPONSES_REPLY, 1000 * 20 + 500 * 80),
        ("anthropic:claude-haiku-4-5", ANTHROPIC_REPLY, 300 * 1 + 600 * 0.1 + 100 * 1.25 + 500 * 5),
        ("gemini:gemini-2.0-flash", GEMINI_REPLY, 400 * 0.1 + 600 * 0.025 + 500 * 0.4),
    ],
)
def test_wrong_cost_the_parts_add_up_to_the_total_under_each_convention(stub, name, received, millionths):
    stub.script = [Raw(200, received)]
    reply = Model(name, base_url=stub.url).complete("hi")
    usage = reply.usage
    assert (usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, usage.reasoning_tokens) == (
        1000,
        500,
        600,
        480,
    )
    assert reply.dollars == pytest.approx(millionths / 1e6)
    assert reply.received == received


@pytest.mark.parametrize(
    ("api", "received", "module", "type_name"),
    [
        ("chat", chat_usage(500), "openai.types", "CompletionUsage"),
        ("responses", RESPONSES_REPLY["usage"], "openai.types.responses", "ResponseUsage"),
        ("anthropic", ANTHROPIC_REPLY["usage"], "anthropic.types", "Usage"),
        ("gemini", GEMINI_REPLY["usageMetadata"], "google.genai.types", "GenerateContentResponseUsageMetadata"),
    ],
)
def test_wrong_cost_the_usage_fixtures_hold_only_fields_that_the_sdks_declare(api, received, module, type_name):
    parsed = getattr(pytest.importorskip(module), type_name).model_validate(received)
    assert not any(getattr(part, "model_extra", None) for part in (parsed, *vars(parsed).values()))


def test_wrong_cost_xai_usage_agrees_with_an_independent_extractor():
    import genai_prices

    received = chat_reply(chat_usage(20)) | {"model": "grok-4.3"}
    theirs = genai_prices.extract_usage(received, provider_id="x-ai", api_flavor="chat").usage
    assert DIALECTS["chat"].read(received).usage.output_tokens == theirs.output_tokens == 500


@pytest.mark.parametrize("usage", [None, {}, {"prompt_tokens": 0, "completion_tokens": 0}, {"prompt_tokens": "9"}])
def test_absent_usage_is_unknown_not_zero(stub, usage):
    stub.script = [Raw(200, chat_reply(usage))]
    reply = Model("openai:gpt-5.5", base_url=stub.url).complete("hi")
    assert (reply.text, reply.usage, reply.dollars) == ("ok", None, None)


FIELDS = (
    "choices message content text type usage prompt_tokens completion_tokens total_tokens input_tokens output_tokens "
    "candidates parts usageMetadata promptTokenCount finish_reason stop_reason error details violations code "
    "retryDelay output status tool_calls function arguments functionCall args input cost metadata"
)
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS.split()), inner, max_size=6),
)


@given(st.dictionaries(st.sampled_from(FIELDS.split()), ANY_JSON), st.integers(200, 599), st.text(max_size=30))
def test_a_body_of_any_shape_is_read_or_refused_without_a_crash(body, status, header):
    for dialect in DIALECTS.values():
        assert (reply := dialect.read(body)) is None or reply.answered == bool(reply.text or reply.tool_calls)
    assert failure_kind(status, {}, body)
    assert (server_delay_seconds({"retry-after": header}, body) or 0) >= 0


def test_json_is_found_inside_fences_and_sentences_and_deep_nesting_is_passed_over():
    assert list(json_objects('Not {"this}, but\n```json\n{"a": {"b": 1}}\n``` or { "c": 2}.')) == [
        {"a": {"b": 1}},
        {"c": 2},
    ]
    assert list(json_objects('{"a":' * 100_000)) == []
