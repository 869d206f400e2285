"""Which replies may be acted on, by every reason to stop that the SDKs declare."""

import typing

import botocore.session
import pytest
from anthropic.types import StopReason
from google.genai import types
from openai.types.chat.chat_completion import ChatCompletion, Choice
from openai.types.responses import ResponseStatus

from worthasking.conversation.calls import parse_arguments, why_unfinished


def finished(reasons, reply_with):
    return {reason for reason in reasons if not why_unfinished(reply_with(reason))}


def test_openai():
    def completion(reason):
        choice = {"index": 0, "finish_reason": reason, "message": {"role": "assistant"}}
        return ChatCompletion(id="c", created=0, model="m", object="chat.completion", choices=[choice])

    reasons = typing.get_args(Choice.model_fields["finish_reason"].annotation)
    assert finished(reasons, completion) == {"stop", "tool_calls", "function_call"}
    statuses = typing.get_args(ResponseStatus)
    assert finished(statuses, lambda status: {"status": status}) == {"completed"}


def test_anthropic():
    sound = finished(typing.get_args(StopReason), lambda reason: {"stop_reason": reason})
    assert sound == {"end_turn", "stop_sequence", "tool_use", "pause_turn"}


def test_gemini():
    sound = finished(types.FinishReason, lambda it: types.GenerateContentResponse(candidates=[{"finish_reason": it}]))
    assert sound == {"STOP", "FINISH_REASON_UNSPECIFIED"}


def test_bedrock():
    reasons = botocore.session.get_session().get_service_model("bedrock-runtime").shape_for("StopReason").enum
    assert finished(reasons, lambda reason: {"stopReason": reason}) == {"end_turn", "tool_use", "stop_sequence"}


@pytest.mark.parametrize("reply", [{"refusal": "No."}, {"content": [{"type": "refusal", "refusal": "No."}]}])
def test_a_refusal_in_the_message(reply):
    assert why_unfinished(reply) == "was refused or filtered"


@pytest.mark.parametrize(
    ("given", "parsed"),
    [("", {}), (None, {}), ('{"a": "1\n2"}', {"a": "1\n2"}), ('{"a": "De', None), ("[1]", None), ("[" * 10**5, None)],
    ids=range(6),
)
def test_arguments_are_an_object_or_nothing(given, parsed):
    assert parse_arguments(given) == parsed
