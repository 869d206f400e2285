"""Retries, stops, keys and the catalog."""

import asyncio
import inspect
import logging
import re
import socket
import time
from datetime import date
from email.utils import formatdate

import httpx
import pytest
import stamina
from model_stub import BROKEN_JSON, DROP, KEY_VARIABLES, Raw, Text, error

from worthasking.errors import InputError
from worthasking.models import Model, ModelError, Request, Usage
from worthasking.models.catalog import rules_for
from worthasking.models.client import MAX_REPLY_BYTES, MAX_TIMEOUTS
from worthasking.models.failures import server_delay_seconds


def quota_failure(quota_id, **more):
    violation = {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota_id, **more}]}
    retry = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "3s"}
    return error(429, "You exceeded your current quota.", status="RESOURCE_EXHAUSTED", details=[violation, retry])


@pytest.mark.parametrize(
    "failure",
    [
        *(error(status) for status in (408, 409, 429, 500, 502, 503, 529)),
        error(
            429, "Your spend limit ramps up.", type="rate_limit_error", details={"error_code": "ramp_limit_exceeded"}
        ),
        quota_failure("GenerateRequestsPerMinutePerProjectPerModel"),
        error(400, headers={"x-should-retry": "true"}),
        error(200, code=502),
        Raw(502, b"<html>Bad gateway</html>"),
        Raw(200, []),
        Raw(200, {"choices": [{"message": {"content": "half an ans"}, "finish_reason": "error"}]}),
        Raw(200, {"choices": [{"message": {"content": "ha"}, "finish_reason": "insufficient_system_resource"}]}),
        BROKEN_JSON,
        DROP,
    ],
)
def test_a_passing_failure_is_retried(stub, failure):
    stub.script = [failure, failure]
    assert Model("openai:m", base_url=stub.url).complete("hi").text == "ok"
    assert len(stub.calls) == 3


@pytest.mark.parametrize(
    "failure", [error(400), error(413), error(422), error(500, headers={"x-should-retry": "false"})]
)
def test_a_rejected_request_fails_without_a_retry(stub, failure):
    stub.answer = lambda call: failure
    reply = Model("openai:m", base_url=stub.url).complete("hi")
    assert (reply.outcome, reply.detail, len(stub.calls)) == (
        "failed",
        f"HTTP {failure.status}: Something went wrong.",
        1,
    )


def test_repeated_work_one_retry_layer_counted_at_the_server(stub):
    stub.answer = lambda call: error(500)
    assert Model("openai:m", base_url=stub.url, attempts=4).complete("hi").outcome == "failed"
    assert len(stub.calls) == 4


def test_repeated_work_the_timeout_is_a_setting_and_is_retried_sparingly(stub):
    stub.latency_seconds = 0.6
    assert Model("openai:m", base_url=stub.url, timeout_seconds=30).complete("hi").text == "ok"
    stub.calls.clear()
    stub.latency_seconds = 30
    reply = Model("openai:m", base_url=stub.url, timeout_seconds=0.15, attempts=10).complete("hi")
    assert (reply.outcome, reply.detail) == ("failed", "no reply within the time-out of 0.15 s")
    assert 1 < len(stub.calls) <= MAX_TIMEOUTS


@pytest.mark.parametrize(
    ("failure", "kind"),
    [
        (error(429, type="insufficient_quota"), "quota"),
        (error(429, code="project_spend_limit_exceeded"), "quota"),
        (error(429, type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}), "quota"),
        (error(402, type="billing_error"), "quota"),
        (error(400, "Your credit balance is too low to access the Anthropic API."), "quota"),
        (error(400, "You have reached your specified API usage limits."), "quota"),
        (quota_failure("GenerateRequestsPerDayPerProjectPerModel"), "quota"),
        (quota_failure("GenerateRequestsPerMinutePerProjectPerModel", quotaValue="0"), "quota"),
        (
            Raw(429, {"error": "Your team has used all available credits or reached its monthly spending limit."}),
            "quota",
        ),
        (error(429, headers={"retry-after": "86400"}), "quota"),
        (error(401), "key"),
        (error(403), "key"),
        (error(400, "API key not valid. Please pass a valid API key."), "key"),
        (Raw(400, {"error": "Incorrect API key provided."}), "key"),
        (error(404), "not_found"),
        (error(404, "This model is only supported in v1/responses and not in v1/chat/completions."), "wrong_api"),
        (error(400, "Model not found: grok-9"), "not_found"),
        (error(400, "acme/m is not a valid model ID"), "not_found"),
        (Raw(307, {}, {"location": "/elsewhere"}), "not_found"),
    ],
)
def test_stalled_run_a_quota_a_bad_key_or_a_wrong_name_stops_at_the_first_request(stub, failure, kind):
    stub.answer = lambda call: failure
    with pytest.raises(ModelError) as stop:
        Model("openai:m", base_url=stub.url).complete("hi")
    assert (stop.value.kind, len(stub.calls)) == (kind, 1)


@pytest.mark.parametrize(
    "declined",
    [
        error(403, code=403, metadata={"reasons": ["violence"], "flagged_input": "hi"}),
        error(403, "Request blocked: prompt injection patterns detected", code=403),
        error(200, code=403, metadata={"error_type": "content_policy_violation"}),
        error(400, code="content_filter", param="prompt", innererror={"code": "ResponsibleAIPolicyViolation"}),
        error(400, "Invalid prompt: your prompt was flagged.", code="invalid_prompt"),
        Raw(200, {"status": "failed", "output": [], "error": {"code": "bio_policy", "message": "No."}}),
    ],
)
@pytest.mark.parametrize("name", ["openai:m", "openai:o3-pro"])
def test_moderation_refuses_one_call_and_no_other(stub, name, declined):
    stub.script = [declined]
    model = Model(name, base_url=stub.url)
    assert [model.complete("hi").outcome for _ in range(2)] == ["refused", "answered"]


@pytest.mark.parametrize(
    ("cap_factor", "tokens", "outcome"), [(1, 50, "cut_off"), (2, 100, "cut_off"), (2, 50, "answered")]
)
def test_a_response_that_filled_its_cap_is_cut_off_whatever_its_status(stub, cap_factor, tokens, outcome):
    stub.script = [Text("half a", output_tokens=tokens)]
    model = Model("openai:m", base_url=f"{stub.url}/responses", max_output_tokens=50)
    assert model.complete(Request("hi", cap_factor=cap_factor)).outcome == outcome


def test_a_temperature_that_would_be_ignored_is_not_sent_and_stored_calls_keep_their_keys(stub):
    model, earlier = (Model("gemini:gemini-3.8-flash", base_url=stub.url) for _ in range(2))
    earlier.rules = earlier.rules.model_copy(update={"ignores_temperature": False})
    assert "temperature" not in model.complete("hi").sent["generationConfig"]
    assert "ignores the temperature" in model.notices()[0]
    assert model.fingerprint(Request("hi")) == earlier.fingerprint(Request("hi"))


def test_the_catalog_has_each_end_date_that_the_sdks_announced_by_its_own_date():
    source = " ".join(inspect.getsource(pytest.importorskip("openai.types.shared.chat_model")).split())
    announced = {
        name: date.fromisoformat(day)
        for names, day in re.findall(r'- ("[^:]*): Announced shutdown date: ([\d-]{10})', source)
        for name in re.findall('"(.*?)"', names)
        if day <= "2027-04-01"
    }
    assert len(announced) > 60
    assert {name: rules_for("openai", name).ends for name in announced} == announced
    assert rules_for("anthropic", "claude-opus-4-5-20251101").ends == date(2027, 1, 22)


def test_a_server_that_is_not_running_is_named(stub):
    with socket.socket() as unused, pytest.raises(ModelError, match="Check that a server is running"):
        unused.bind(("127.0.0.1", 0))
        Model("openai:m", base_url=f"http://127.0.0.1:{unused.getsockname()[1]}/v1").complete("hi")


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ({"retry-after-ms": "1500", "retry-after": "9"}, None, 1.5),
        ({"retry-after": "0.25"}, None, 0.25),
        ({}, {"error": {"details": [{"retryDelay": "45.8s"}]}}, 45.8),
        ({"retry-after-ms": "nan", "retry-after": "2"}, None, 2),
        *(
            ({"retry-after": unusable}, None, None)
            for unusable in ("-1", "inf", "soon", "Mon, 01 Jan 2001 00:00:00 GMT")
        ),
    ],
)
def test_the_servers_delay_is_read(headers, body, seconds):
    assert server_delay_seconds(headers, body) == seconds


def test_a_delay_given_as_a_date_is_read():
    headers = {"retry-after": formatdate(time.time() + 1000, usegmt=True)}
    assert server_delay_seconds(headers, None) == pytest.approx(1000, abs=60)


def test_the_servers_delay_is_what_is_slept(stub, monkeypatch):
    slept, sleep = [], asyncio.sleep
    monkeypatch.setattr("asyncio.sleep", lambda seconds: slept.append(seconds) or sleep(0))
    stub.script = [error(429, headers={"retry-after": "77"})]
    with stamina.set_testing(False):
        assert Model("openai:m", base_url=stub.url).complete("hi").text == "ok"
    assert max(slept) == 77


def test_ignored_setting_the_reply_records_the_body_that_was_really_sent(stub):
    def picky(call):
        if "max_tokens" in call.body:
            return error(400, "Unsupported parameter. Use 'max_completion_tokens' instead.", param="max_tokens")
        if "temperature" in call.body:
            return error(400, "Only the default is supported.", code="unsupported_value", param="temperature")
        return error(400, "response_format is not supported.") if "response_format" in call.body else "ok"

    stub.answer = picky
    model, request = (
        Model("openai:new", base_url=stub.url, max_output_tokens=77),
        Request("hi", schema={"type": "object"}),
    )
    fingerprint, reply = model.fingerprint(request), model.complete(request)
    assert (
        reply.sent
        == stub.calls[-1].body
        == {"model": "new", "messages": [{"role": "user", "content": "hi"}], "max_completion_tokens": 77}
    )
    model.complete(request)
    assert (len(stub.calls), model.fingerprint(request)) == (5, fingerprint)


@pytest.mark.parametrize("status", [400, 422, 500])
def test_refused_parameters_use_up_no_attempts(stub, status):
    def picky(call):
        if "response_format" in call.body:
            return error(status, "response_format must be text or json_object")
        refused = next((name for name in ("max_completion_tokens", "temperature") if name in call.body), None)
        return error(400, f"Unrecognized request argument supplied: {refused}") if refused else "ok"

    stub.answer = picky
    reply = Model("openai:gpt-4.5", base_url=stub.url, attempts=1).complete(Request("hi", schema={"type": "object"}))
    assert (reply.text, reply.sent.keys(), len(stub.calls)) == ("ok", {"model", "messages", "max_tokens"}, 4)


def test_a_cap_refused_under_both_names_fails_with_both_reasons(stub):
    stub.script = [error(400, "max_completion_tokens is too large"), error(400, "Use max_completion_tokens")]
    reply = Model("openai:gpt-5.5", base_url=stub.url).complete("hi")
    assert (reply.outcome, "too large" in reply.detail, len(stub.calls)) == ("failed", True, 2)


@pytest.mark.parametrize("provider", KEY_VARIABLES)
def test_a_base_url_with_or_without_v1_is_the_same_call(stub, provider):
    urls = (stub.url, f"{stub.url}/", stub.url.removesuffix("/v1"), stub.url.removesuffix("v1"))
    assert len({Model(f"{provider}:m", base_url=url).fingerprint(Request("hi")) for url in urls}) == 1


def test_a_whole_address_is_used_as_it_is(stub):
    url = stub.url.replace("/v1", "/chat/completions")
    assert Model("openai:m", base_url=url).url_for(Request("")) == url


@pytest.mark.parametrize(
    ("text", "outcome", "answer"),
    [("<think>B? No.</think>\n\nA", "answered", "A"), ("B? No.</think>A", "answered", "A"), ("B</think>", "empty", "")],
)
def test_reasoning_in_the_text_is_no_part_of_the_answer(stub, text, outcome, answer):
    stub.script = [text]
    reply = Model("ollama:m", base_url=stub.url).complete("hi")
    assert (reply.outcome, reply.text) == (outcome, answer)


def test_reasoning_beside_the_completion_is_billed_without_a_total(stub):
    usage = {"prompt_tokens": 5, "completion_tokens": 10, "completion_tokens_details": {"reasoning_tokens": 90}}
    stub.script = [Raw(200, {"choices": [{"message": {"content": "ok"}}], "usage": usage})]
    assert Model("xai:m", base_url=stub.url).complete("hi").usage.output_tokens == 100


@pytest.mark.parametrize(("key", "text"), [("sk-test-123", "[key]"), ("anything", "anything")])
def test_a_short_key_is_taken_out_of_a_reply_and_a_placeholder_word_is_not(stub, key, text):
    stub.script = [key]
    assert Model("openai:m", base_url=stub.url, api_key=key).complete("hi").text == text


def test_a_server_that_wants_a_key_is_told_from_one_that_refuses_it(stub):
    stub.script = [error(401)]
    with pytest.raises(ModelError, match="No key was sent"):
        Model("ollama:m", base_url=stub.url).complete("hi")


def test_a_parameter_that_was_named_but_not_to_blame_is_still_sent(stub):
    stub.script = [error(400, "Too long: 'what is the temperature'")] * 2
    model = Model("openai:m", base_url=stub.url)
    assert (model.complete("hi").outcome, model.complete("hi").sent["temperature"]) == ("failed", 0)


def test_an_oversized_reply_is_refused(stub):
    stub.script = ["x" * MAX_REPLY_BYTES]
    assert "larger than the limit" in Model("openai:m", base_url=stub.url).complete("hi").detail


def test_sync_and_async_calls_work_inside_a_running_loop(stub):
    async def both(model):
        return [model.complete("hi").text, (await model.acomplete("hi")).text]

    assert asyncio.run(both(Model("gemini:m", base_url=stub.url))) == ["ok", "ok"]


def test_the_name_in_the_reply_is_kept_and_priced(stub):
    stub.script = [Text("ok", model="gpt-4.1")]
    reply = Model("openai:some-alias", base_url=stub.url).complete("hi")
    assert (reply.model, reply.dollars) == ("gpt-4.1", pytest.approx((100 * 2 + 10 * 8) / 1e6))


@pytest.mark.parametrize("provider", KEY_VARIABLES)
def test_leaked_key_it_travels_in_one_header_and_reaches_no_error_or_log(stub, provider, caplog):
    key = f"sk-{provider}-0123456789abcdef"
    stub.script = [error(500, f"echo {key}"), error(400, f"echo {key}"), f"echo {key}", error(401, f"echo {key}")]
    model = Model(f"{provider}:m", base_url=stub.url)
    with caplog.at_level(logging.DEBUG), pytest.raises(ModelError) as stop:
        replies = [model.complete("hi"), model.complete("hi")]
        model.complete("hi")
    seen = [
        stop.getrepr(showlocals=False, style="native"),
        model,
        model.endpoint,
        *map(vars, [*replies, *caplog.records]),
    ]
    assert "0123456789abcdef" not in "".join(map(str, seen))
    call = stub.calls[0]
    assert [value.removeprefix("Bearer ") for value in call.headers.values() if "sk-" in value] == [key]
    assert "sk-" not in f"{call.path}{call.body}"


def headers_sent(model):
    """The headers of a call, caught by a mock transport before it reaches any network."""
    requests = []

    async def send():
        transport = httpx.MockTransport(lambda request: requests.append(request) or httpx.Response(400))
        async with httpx.AsyncClient(transport=transport) as http:
            await model.send(http, Request("hi"))

    asyncio.run(send())
    return requests[0].headers


@pytest.mark.parametrize(
    ("base_url", "gets_key"),
    [
        (None, True),
        ("https://api.openai.com/v1/", True),
        ("http://localhost:8000/v1", True),
        ("http://[::1]:8000/v1", True),
        ("http://api.openai.com/v1", False),
        ("https://api.x.ai/v1", False),
        ("https://api.openai.com.example/v1", False),
        ("https://localhost.example/v1", False),
    ],
)
def test_a_providers_key_goes_only_to_its_own_host_and_to_loopback(stub, base_url, gets_key):
    assert ("authorization" in headers_sent(Model("openai:m", base_url=base_url))) == gets_key


def test_a_key_follows_the_sdks_variable_for_the_address_and_stays_away_from_the_provider(stub, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "https://a.example/v1")
    assert Model("openai:m").url_for(Request("")) == "https://a.example/v1/chat/completions"
    assert "authorization" in headers_sent(Model("openai:m"))
    assert "authorization" not in headers_sent(Model("openai:m", base_url="https://api.openai.com/v1"))


def test_a_key_that_is_given_goes_to_the_server_that_is_given(stub):
    assert headers_sent(Model("openai:m", base_url="https://a.example/v1", api_key="k"))["authorization"] == "Bearer k"


def test_a_missing_key_is_named_and_a_local_server_needs_none(stub, monkeypatch):
    monkeypatch.delenv("XAI_API_KEY")
    with pytest.raises(ModelError, match="Set XAI_API_KEY"):
        Model("xai:m").check_key()
    assert Model("xai:m", base_url=stub.url).complete("hi").text == "ok"


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("gpt-5.5", {}, "Write PROVIDER:NAME"),
        ("antropic:m", {}, "Did you mean 'anthropic'"),
        ("openai:m", {"base_url": "localhost:8000"}, "not a web address"),
        ("openai:m", {"base_url": "http://a.example:port"}, "not a web address"),
        ("openai:m", {"base_url": "https://a.example/v1?key=secret"}, "a login or a query"),
        ("openai:m", {"base_url": "https://me:secret@a.example"}, "a login or a query"),
        ("openai:m", {"api_key": "sec\nret secret"}, "a line break"),
        ("openai:m", {"timeout_seconds": float("nan")}, "above 0"),
    ],
)
def test_bad_input_is_named_without_showing_a_key(name, options, message):
    with pytest.raises(InputError, match=message) as refusal:
        Model(name, **options)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("openai:gpt-5", "retired on 2026-12-11"),
        ("openai:gpt-4.1", "shuts down on 2027-01-14"),
        ("anthropic:claude-sonnet-4-5", "retired on 2026-11-30"),
        ("gemini:gemini-2.5-pro", "rerouted to gemini-3.8-flash"),
        ("gemini:gemini-2.0-flash", "was retired"),
        ("xai:grok-4", "rerouted to grok-4.3"),
        ("anthropic:claude-haiku-4-5", None),
        ("openai:gpt-5.5", None),
        ("xai:grok-4.3", None),
    ],
)
def test_the_papers_models_are_known_to_have_ended(name, words):
    notice = rules_for(*name.split(":")).end_notice(name, date(2027, 1, 2))
    assert words in notice if words else notice is None


@pytest.fixture
def own_catalog(stub, tmp_path, monkeypatch):
    monkeypatch.setenv("WORTHASKING_MODELS", str(tmp_path / "models.toml"))
    return (tmp_path / "models.toml").write_text


def test_a_users_file_adds_providers_prices_and_parameters(stub, own_catalog):
    own_catalog(f"""
        [[models]]
        match = ["lab:*"]
        base_url = "{stub.url}"
        api = "gemini"
        api_version = "v1"
        price = {{ input = 2, output = 3 }}
        extra_body = {{ generationConfig = {{ thinkingConfig = {{ thinkingBudget = 0 }} }} }}
    """)
    reply = Model("lab:m").complete("hi")
    assert reply.dollars == pytest.approx(230e-6)
    assert reply.sent["generationConfig"].keys() == {"maxOutputTokens", "temperature", "thinkingConfig"}


def test_a_tier_that_is_asked_for_is_priced_before_any_reply_and_effort_serves_both_apis(stub, own_catalog):
    own_catalog('[[models]]\nmatch = ["*"]\nextra_body = { service_tier = "priority", reasoning_effort = "low" }')
    model = Model("openai:gpt-5.5", base_url=f"{stub.url}/responses")
    assert model.dollars(Usage(1000, 100)) == pytest.approx(0.020)
    assert model.complete("hi").sent["reasoning"] == {"effort": "low"}


def test_an_entry_that_moves_a_model_leaves_the_key_and_the_price_behind(own_catalog):
    own_catalog('[[models]]\nmatch = ["openai:gpt-5.5"]\nbase_url = "https://a.example/v1"')
    model = Model("openai:gpt-5.5")
    assert "authorization" not in headers_sent(model)
    assert model.dollars(Usage(1, 1)) is None


@pytest.mark.parametrize(
    ("text", "message"), [("[[models", "not valid TOML"), ('[[models]]\nmatch = ["a"]\nprize = 1', "models 1 prize")]
)
def test_a_fault_in_a_users_file_is_named(own_catalog, text, message):
    own_catalog(text)
    with pytest.raises(InputError, match=message):
        Model("openai:m")
