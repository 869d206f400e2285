"""`worthasking serve`, as a real process on loopback. The conversations are made up."""

import json
import os
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jsonschema
import pytest
from adapter_hosts import AnthropicLoop, BedrockLoop, GeminiLoop, Loop, ResponsesLoop
from gate_helpers import FLIGHT, assistant, book_flight, tool_exchange, user
from hypothesis import given
from hypothesis import strategies as st
from model_stub import Stub, Text

from worthasking.agents.loop import Toolbox
from worthasking.conversation.calls import Result, result_messages

TOKEN = "a-made-up-token-for-tests"
JSON = {"Content-Type": "application/json"}
VENDORS = {
    "openai": Loop,
    "responses": ResponsesLoop,
    "anthropic": AnthropicLoop,
    "gemini": GeminiLoop,
    "bedrock": BedrockLoop,
}
SMITHS = [
    {"id": "C-101", "name": "Jane Smith", "city": "Leeds"},
    {"id": "C-102", "name": "Robert Smith", "city": "Leeds"},
    {"id": "C-103", "name": "Omar Smith", "city": "York"},
    {"id": "C-104", "name": "Ines Smith", "city": "Bath"},
    {"id": "C-105", "name": "Wei Smith", "city": "Hull"},
]
FIVE_FIT = [user("Close the account of Smith."), *tool_exchange({"name": "Smith"}, SMITHS, "find_customers")]


def refund(order_id: str):
    return f"Refunded {order_id}."


def close_account(customer_id: str):
    return f"Closed {customer_id}."


TOOLBOX = Toolbox([refund, close_account, book_flight])


def calling(name, *each_arguments, style="openai"):
    return VENDORS[style].turn(None, [(f"c{place}", name, it) for place, it in enumerate(each_arguments)])


def answering(verdict, name, style="openai"):
    return result_messages(style, [Result(verdict["id"], name, verdict["message"], has_failed=False)])


def body(messages, style="openai", **fields):
    return {"tools": TOOLBOX.definitions(style), "messages": messages, **fields}


def check(server, messages, style="openai", **fields):
    response = server.post("/v1/check", content=json.dumps(body(messages, style, **fields)), headers=JSON)
    assert response.status_code == 200, response.text
    return response.json()["calls"]


def remedies(*arguments, **fields):
    return [each["remedy"] for each in check(*arguments, **fields)]


GOOD = body([user("Refund A-10442."), *calling("refund", {"order_id": "A-10442"})])


def test_a_call_with_a_source_runs(server):
    (verdict,) = server.post("/v1/check", json=GOOD).json()["calls"]
    (finding,) = verdict.pop("findings")
    assert verdict == {"id": "c0", "remedy": "run", "message": ""}
    assert (finding["argument"], finding["status"], finding["holds"]) == ("order_id", "said", False)


@pytest.mark.parametrize("style", VENDORS)
def test_a_held_call_runs_once_the_user_has_agreed_and_not_before(server, style):
    call = calling("refund", {"order_id": "A-10442"}, style=style)
    messages = [user("Please refund my last order."), *call]
    (verdict,) = check(server, messages, style)
    assert verdict["remedy"] == "ask" and verdict["findings"][0]["fault"] == "unsourced"
    assert "The tool was not run" in verdict["message"]
    messages += answering(verdict, "refund", style)
    (again,) = check(server, messages + call, style)
    assert again["remedy"] == "return" and "held before" in again["message"]
    messages += [assistant("Shall I refund order A-10442?")]
    assert remedies(server, [*messages, user("No."), *call], style) != ["run"]
    assert remedies(server, [*messages, user("Yes."), *call], style) == ["run"]


@pytest.mark.parametrize("messages", [[user("Refund my order.")], FIVE_FIT], ids=["no source", "five fit"])
def test_the_message_is_the_one_that_a_python_loop_gives(server, messages):
    messages = messages + calling("close_account", {"customer_id": "C-101"})
    assert check(server, messages)[0]["message"] == TOOLBOX.call(messages)[0]["content"]


def test_a_client_can_settle_which_row_is_meant_without_the_model(server):
    messages = FIVE_FIT + calling("close_account", {"customer_id": "C-101"})
    (verdict,) = check(server, messages)
    assert verdict["remedy"] == "ask" and "full name" in verdict["question"]
    assert not any(row["name"] in verdict["question"] for row in SMITHS)
    (verdict,) = check(server, messages, replies=["I don't know"])
    assert verdict["remedy"] == "ask" and "city" in verdict["question"]
    (verdict,) = check(server, messages, replies=["I don't know", "York"])
    assert (verdict["remedy"], verdict["arguments"]) == ("run", {"customer_id": "C-103"})
    assert "C-103" in verdict["message"]
    assert remedies(server, messages, replies=["Never mind, cancel that."]) == ["return"]
    assert remedies(server, messages) == ["ask"]


def test_a_client_can_leave_the_asking_to_the_model(server):
    messages = FIVE_FIT + calling("close_account", {"customer_id": "C-101"})
    messages += answering(check(server, messages)[0], "close_account")
    messages += [assistant("Which Smith do you mean?"), user("The one in York.")]
    assert remedies(server, messages + calling("close_account", {"customer_id": "C-103"})) == ["run"]
    assert remedies(server, messages + calling("close_account", {"customer_id": "C-101"})) != ["run"]


def test_parallel_calls_share_one_question(server):
    flights = [FLIGHT | {"origin": "Chicago", "destination": city} for city in ("Denver", "Miami")]
    words = "Book a flight to Denver, and also a flight to Miami, both on March 5th 2027."
    messages = [user(words), *calling("book_flight", *flights)]
    assert [(each["remedy"], "question" in each) for each in check(server, messages)] == [("ask", True), ("ask", False)]
    settled = check(server, messages, replies=["From Boston."])
    assert [each["arguments"] for each in settled] == [each | {"origin": "Boston"} for each in flights]


def test_today_and_a_separate_system_prompt_are_heeded(server):
    messages = [user("Book a flight from Boston to Denver tomorrow."), *calling("book_flight", FLIGHT)]
    assert remedies(server, messages, today="2027-03-04") == ["run"]
    assert remedies(server, messages, today="2027-03-11T09:30:00.000Z") != ["run"]
    text = "Today is 2027-03-04."
    for system in (text, [{"type": "text", "text": text}], [{"text": text}], {"parts": [{"text": text}]}):
        assert remedies(server, messages, system=system) == ["run"]


@pytest.mark.parametrize(
    "reply",
    [
        {
            "role": "assistant",
            "content": [{"type": "tool-call", "toolCallId": "c", "toolName": "refund", "input": "ID"}],
        },
        {
            "kind": "response",
            "parts": [{"part_kind": "tool-call", "tool_call_id": "c", "tool_name": "refund", "args": "ID"}],
        },
        {"type": "constructor", "kwargs": {"type": "ai", "tool_calls": [{"id": "c", "name": "refund", "args": "ID"}]}},
        {"role": "assistant", "parts": [{"type": "tool_call", "id": "c", "name": "refund", "arguments": "ID"}]},
    ],
    ids=["Vercel", "Pydantic AI", "LangChain", "OpenTelemetry"],
)
def test_a_frameworks_form_is_read_too(server, reply):
    for order, remedy in (("A-10442", "run"), ("A-99871", "not run")):
        last = json.loads(json.dumps(reply).replace('"ID"', json.dumps({"order_id": order})))
        (verdict,) = check(server, [user("Refund A-10442."), last])
        assert (verdict["id"], verdict["remedy"] == "run") == ("c", remedy == "run")


def test_calls_that_cannot_run_go_back_to_the_model(server):
    asked, (call,) = user("Refund A-10442."), calling("refund", {"order_id": "A-10442"})
    broken = {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "refund", "arguments": '{"ord'}}]}
    for reply, cause in [
        (call | {"finish_reason": "length"}, "was cut off"),
        (broken, "not a JSON object"),
        ({"role": "assistant", "content": [{"type": "tool-call", "toolCallId": "c", "toolName": "refnd"}]}, "no tool"),
        (calling("refnud", {})[0], "Did you mean 'refund'"),
    ]:
        (verdict,) = check(server, [asked, reply])
        assert verdict["remedy"] == "return" and cause in verdict["message"]
    assert check(server, [asked, assistant("Done.")]) == []


def test_no_user_sees_another_users_words_or_tools(server):
    def remedy_of(number):
        messages = [user("Hello."), assistant("Hello."), user(f"Refund A-1044{number % 2}.")]
        return remedies(server, messages + calling("refund", {"order_id": "A-10440"})) == ["run"]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(remedy_of, range(40))) == [True, False] * 20
    other = {"name": "refund", "parameters": {"type": "object", "properties": {"order_id": {"type": "integer"}}}}
    assert remedies(server, GOOD["messages"], tools=[other]) != ["run"]
    assert remedies(server, GOOD["messages"]) == ["run"]


def test_half_an_emoji_is_no_error(server):
    assert remedies(server, [user("Refund \ud83d A-10442."), *calling("refund\ud83d", {"order_id": "\ud83d"})])


def test_a_schema_is_never_fetched(server):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        field = {"$ref": f"http://127.0.0.1:{listener.getsockname()[1]}/id.json"}
        tool = {"name": "refund", "parameters": {"type": "object", "properties": {"order_id": field}}}
        assert "points at nothing" in server.post("/v1/check", json=GOOD | {"tools": [tool]}).json()["error"]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not JSON"),
        (b"\xff{", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        ([], "valid dictionary"),
        ({"messages": GOOD["messages"]}, "tools: Field required"),
        (GOOD | {"messages": []}, "messages: List should have at least 1"),
        (GOOD | {"messages": [{"role": "robot", "content": "Hi"}]}, "Message 0: A message has the role 'robot'"),
        (GOOD | {"today": "Monday"}, "today is 'Monday'"),
        (GOOD | {"config": "rules.toml"}, "config: Extra inputs"),
        (GOOD | {"tools": GOOD["tools"] * 2}, "a name of its own"),
        (GOOD | {"replies": ["Yes"]}, "more `replies` than questions"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_bad_input_gets_one_error_that_names_the_cause(server, content, cause):
    response = server.post(
        "/v1/check", content=content if isinstance(content, bytes) else json.dumps(content), headers=JSON
    )
    assert response.status_code == 400 and list(response.json()) == ["error"]
    assert cause in response.json()["error"]


def places_in(value, path=()):
    yield path
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield from places_in(item, (*path, key))


@given(
    st.sampled_from(list(VENDORS)),
    st.sampled_from([None, 3, True, "", "x", [], [None], [{}], {}, {"x": []}]),
    st.data(),
)
def test_no_wrong_value_anywhere_is_a_server_error(server, style, wrong, data):
    messages = [user("Refund A-10442."), *calling("refund", {"order_id": "A-10442"}, style=style)]
    sent = holder = json.loads(json.dumps(body(messages, style, system="Be brief.")))
    *path, last = data.draw(st.sampled_from(list(places_in(sent))[1:]))
    for key in path:
        holder = holder[key]
    holder[last] = wrong
    assert server.post("/v1/check", json=sent).status_code in (200, 400)


@pytest.mark.parametrize("is_chunked", [False, True])
def test_the_body_has_a_limit(server, is_chunked):
    for size, status in ((10**6, 200), (10**6 + 1, 413)):
        text = json.dumps(GOOD).encode().ljust(size)
        response = server.post("/v1/check", content=iter([text[:9], text[9:]]) if is_chunked else text, headers=JSON)
        assert response.status_code == status and ("error" in response.json()) == (status == 413)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://page.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "page.example:8377"}, 403),
        ({"Host": "127.0.0.1.page.example"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Host": "localhost:8377", "Content-Type": "application/json; charset=utf-8"}, 200),
        ({"Host": "[::1]:8377"}, 200),
    ],
    ids=str,
)
def test_what_a_web_page_would_send_is_refused(server, headers, status):
    response = server.post("/v1/check", json=GOOD, headers=headers)
    assert response.status_code == status and "access-control-allow-origin" not in response.headers


def test_a_token_is_required_once_set_and_never_printed(start_server):
    server = start_server(token=TOKEN)
    for sent, status in [
        (b"", 401),
        (b"Bearer", 401),
        (b"Bearer \xe9", 401),
        (f"Bearer {TOKEN}x", 401),
        (f"bearer {TOKEN}", 200),
    ]:
        response = server.post(
            f"/v1/check?token={TOKEN}", json=GOOD, headers={"Authorization": sent, "Host": "gate.example"}
        )
        assert response.status_code == status and TOKEN not in response.text
    assert server.get("/health").json() == {"status": "ok"}
    held = body([user("Refund my order."), *calling("refund", {"order_id": "A-10442"})])
    server.post("/v1/check", json=held, headers={"Authorization": f"Bearer {TOKEN}"})
    server.process.terminate()
    log = server.log.result()
    assert '"tool": "refund"' in log and TOKEN not in log and "A-10442" not in log


@pytest.mark.parametrize(
    ("host", "token"), [("0.0.0.0", ""), ("", ""), ("::", " "), ("gate.example", ""), ("127.0.0.1", "short")]
)
def test_it_does_not_start_beyond_loopback_without_a_good_token(cli, monkeypatch, host, token):
    monkeypatch.setenv("WORTHASKING_TOKEN", token)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("It began to listen."))
    done = cli("serve", "--host", host)
    assert done.code == 2 and "Set WORTHASKING_TOKEN" in done.err and "short" not in done.err


def test_a_port_in_use_is_one_error(cli, server):
    done = cli("serve", "--port", server.base_url.port)
    assert done.code == 2 and "another --host or --port" in done.err


def test_the_description_is_valid_and_true(server):
    from fastapi.openapi.models import OpenAPI

    OpenAPI.model_validate(api := server.get("/openapi.json").json())
    operation, messages = (
        api["paths"]["/v1/check"]["post"],
        FIVE_FIT + calling("close_account", {"customer_id": "C-101"}),
    )
    for sent in (GOOD, body(messages), body(messages, replies=["Omar"]), GOOD | {"today": "Monday"}):
        response = server.post("/v1/check", json=sent)
        for part, data in (
            (operation["requestBody"], sent),
            (operation["responses"][str(response.status_code)], response.json()),
        ):
            jsonschema.validate(data, part["content"]["application/json"]["schema"] | {"components": api["components"]})
    page = server.get("/docs").text
    assert "POST /v1/check" in page and "replies" in page and "//" not in page
    assert "/v1/check" in server.get("/").json()["error"]


@pytest.fixture
def node():
    """WORTHASKING_NODE names a Node that runs TypeScript, and then the test cannot be skipped."""
    if named := os.environ.get("WORTHASKING_NODE"):
        return named
    found = shutil.which("node")
    if not found or b"true" not in subprocess.check_output([found, "-p", "Boolean(process.features.typescript)"]):
        pytest.skip("Node 22.18 or later is not installed")
    return found


def test_the_typescript_loop_closes_only_the_account_that_was_meant(node, start_server):
    server = start_server(token=TOKEN)
    with Stub() as model:
        model.script = [
            Text(None, calls=[("close_account", {"customer_id": "C-999"})]),
            "Whose account is it?",
            Text(None, "cut_off", calls=[("find_customers", {"name": "Smith"})]),
            Text(None, calls=[("find_customers", {"name": "Smith"})]),
            Text(None, calls=[("close_account", {"customer_id": "C-101"})]),
            "It is closed.",
        ]
        settings = {"OPENAI_BASE_URL": model.url, "MODEL": "stub", "WORTHASKING_TOKEN": TOKEN}
        settings["WORTHASKING_URL"] = str(server.base_url).rstrip("/")
        command = [node, Path(__file__).parents[2] / "examples" / "tool_loop.mts"]
        typed = "Close an account.\nClose the account of Smith.\nOmar Smith\n"
        done = subprocess.run(command, env=settings, input=typed, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-2:] == ["What is the full name?", "It is closed."]
    invented, cut_off, found, closed = (
        it["content"] for it in model.calls[-1].body["messages"] if it["role"] == "tool"
    )
    assert invented.startswith("The tool was not run.") and "was cut off" in cut_off and "Jane Smith" in found
    assert closed.startswith("Closed C-103.\n\n")
