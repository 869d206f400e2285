"""The cache reads each message once, and gives what a fresh reading would."""

import json
from types import SimpleNamespace

from gate_helpers import system, tool_exchange, user
from hypothesis import given, settings
from hypothesis import strategies as st

from worthasking.conversation import index
from worthasking.conversation.index import Conversation, read_conversation

STEPS = [
    [user("hi")],
    [user("A-1")],
    [system("Be brief")],
    tool_exchange({}, "A-2"),
    tool_exchange({"a": 1}, {"id": "A-3"}),
]


def texts(conversation):
    return [
        [(each.raw, each.message) for each in its]
        for its in (conversation.users, conversation.systems, conversation.results)
    ]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.sampled_from(STEPS), max_size=6), max_size=8))
def test_conversations_that_branch_from_each_other_never_mix(histories):
    for steps in histories:
        for count in range(len(steps) + 1):
            messages = [message for step in steps[:count] for message in step]
            assert texts(read_conversation(messages)) == texts(Conversation().extended(messages))


def test_a_message_that_is_changed_in_place_is_read_again():
    messages = [SimpleNamespace(role="system", content="The user is Ada"), user("hi"), user("there")]
    read_conversation(messages)
    messages[0].content, messages[1]["content"] = "The user is Bo", "bye"
    assert texts(read_conversation(messages))[:2] == [[("bye", 1), ("there", 2)], [("The user is Bo", 0)]]


def test_each_message_is_read_once_even_if_the_history_is_loaded_anew(monkeypatch):
    read, read_message = [], index.read_message
    monkeypatch.setattr(index, "read_message", lambda message: read.append(message) or read_message(message))
    messages = []
    for turn in range(30):
        messages += [user(f"once only {turn}"), *tool_exchange({}, f"result {turn}")]
        read_conversation(json.loads(json.dumps(messages)))
    assert read == messages


def test_the_cache_is_bounded(monkeypatch):
    monkeypatch.setattr(index, "_MAX_CACHED_CHARACTERS", 1_000)
    for number in range(50):
        read_conversation([user(f"{number:0100}")])
    assert len(index._entries) == 10


def test_a_search_finds_what_a_plain_scan_does():
    results = [" ".join(f"id-{turn * 997 + n}" for n in range(900)) for turn in range(40)]
    conversation = read_conversation([message for each in results for message in tool_exchange({}, each)])
    for needle in (f"id-{number}" for number in range(10_000, 41_000, 487)):
        assert [each.raw for each in conversation.results_with(needle)] == [it for it in results[::-1] if needle in it]
