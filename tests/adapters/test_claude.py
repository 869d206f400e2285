"""The hooks on the Claude Agent SDK's own types and transcripts. test_claude_program.py starts its program."""

import asyncio
import json

import pytest
from pydantic import TypeAdapter

sdk = pytest.importorskip("claude_agent_sdk")

import worthasking as wa  # noqa: E402
from worthasking.agents import claude  # noqa: E402
from worthasking.agents.claude import gated  # noqa: E402
from worthasking.conversation import claude_transcript  # noqa: E402

NAME, ORDER = "mcp__shop__refund", {"order_id": "A-10442"}
CALL = {"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": NAME, "input": ORDER}]}


@sdk.tool("refund", "Refund an order.", {"order_id": str})
async def refund(arguments):
    raise AssertionError("only the SDK's program runs a tool")


def options(**settings):
    return gated(
        sdk.ClaudeAgentOptions(mcp_servers={"shop": sdk.create_sdk_mcp_server("shop", tools=[refund])}), **settings
    )


def line(message, **fields):
    message = {"role": "user", "content": message} if isinstance(message, str) else message
    return json.dumps({"type": message["role"], "message": message, **fields}) + "\n"


@pytest.fixture
def transcript(tmp_path):
    return tmp_path / "session.jsonl"


@pytest.fixture
def denial(transcript):
    def denial(given_options, name=NAME, **fields):
        given = {"session_id": "s", "transcript_path": str(transcript), "cwd": "/shop", "hook_event_name": "PreToolUse"}
        given |= {"tool_name": name, "tool_input": ORDER, "tool_use_id": "t", **fields}
        assert given.keys() <= sdk.PreToolUseHookInput.__annotations__.keys()
        output = asyncio.run(given_options.hooks["PreToolUse"][-1].hooks[0](given, "t", {"signal": None}))
        if not output:
            return None
        decision = output["hookSpecificOutput"]
        assert decision.keys() <= sdk.types.PreToolUseHookSpecificOutput.__annotations__.keys()
        return TypeAdapter(str).validate_python(
            decision["permissionDecision"] == "deny" and decision["permissionDecisionReason"]
        )

    return denial


def test_a_line_is_read_once_it_is_whole(transcript, denial):
    given, text = options(), '{"torn": \n[]\n' + line(CALL) + line("Refund order A-10442, café.")
    transcript.write_text(text[:-9])
    assert denial(given)
    transcript.write_text(text)
    assert denial(given) is None


def test_without_a_transcript_it_fails_closed_unless_it_only_watches(denial, monkeypatch):
    monkeypatch.setattr(claude_transcript, "_MAX_START_SECONDS", 0)
    assert "session persistence" in denial(options())
    assert denial(options(shadow=True)) is None
    assert denial(options(), "Read") is None
    assert [it.hooks["PreToolUse"][-1].on_failure for it in (options(), options(shadow=True))] == ["block", None]


def test_a_gate_that_only_watches_does_not_wait_for_the_response_to_end(transcript, denial):
    transcript.write_text(line("Refund my order.", entrypoint="sdk-py"))
    records = []
    assert denial(options(shadow=records.append)) is None
    assert len(records) == 1


def test_a_session_and_a_call_that_never_ran_are_forgotten(transcript, monkeypatch):
    monkeypatch.setattr(claude, "_IDLE_SESSION_SECONDS", 0.05)
    monkeypatch.setattr(claude, "_MAX_CALL_SECONDS", 0.05)
    transcript.write_text(line("Refund order A-10442.") + line(CALL))
    (before,) = options().hooks["PreToolUse"][-1].hooks
    given = {"session_id": "s", "transcript_path": str(transcript), "tool_name": NAME, "tool_input": ORDER}

    def kept():
        stores = before.__self__._sessions, before.__self__._begun
        for store in stores:
            store.sweep()
        return [len(store.items()) for store in stores]

    async def play():
        assert await before(given | {"tool_use_id": "t"}, "t", {}) == {}
        assert kept()[1]
        await asyncio.sleep(0.2)
        assert kept() == [0, 0]

    asyncio.run(play())


def test_other_hooks_stay_and_a_question_gets_time():
    own = sdk.HookMatcher(matcher="Bash")
    hooks = gated(sdk.ClaudeAgentOptions(hooks={"PreToolUse": [own], "Stop": [own]}), ask=input).hooks
    assert hooks["Stop"] == hooks["PreToolUse"][:1] == [own] and hooks["PreToolUse"][1].timeout > 60


def test_settings_for_a_tool_with_no_definition_are_refused():
    with pytest.raises(wa.InputError, match="no tool called 'Bash'"):
        options(per_tool={"Bash": {"authorize": lambda arguments: False}})
