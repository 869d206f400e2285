"""A conversation in one form: who said what, which calls were made, and what they returned.

A `Conversation` never changes, and `extended` gives a longer one. Whoever holds one can pass it in place of messages.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from worthasking.conversation.calls import parse_arguments
from worthasking.conversation.masking import conversation_secrets
from worthasking.conversation.messages import Part, read_message
from worthasking.conversation.notes import Note, has_note, split_note, turn_digest
from worthasking.conversation.rows import Listing, read_listings
from worthasking.conversation.search import lowered, tokens_of, unescape, well_formed
from worthasking.errors import InputError
from worthasking.lazy import cached_property, once_per_text

MAX_CONVERSATION_CHARACTERS = 20_000_000

_MAX_PROMPT_CHARACTERS = 32_000
_MESSAGES_SEARCHED_FOR_SECRETS = 100
_FAILURE = re.compile(
    r'\s*\{\s*"(?:(?:ok|success|found)": ?false|(?:status|code|status_code)": ?(?:[45]\d\d\b|"(?:error|failed)"))'
)


@dataclass(frozen=True, eq=False)
class Exchange:
    """A call that the model made, and how it ended. `turn` counts the user's messages before it."""

    tool: str
    text: str
    turn: int
    result: str
    succeeded: bool
    note: Note

    @cached_property
    def arguments(self) -> Mapping[str, Any]:
        """As the model wrote them."""
        return parse_arguments(self.text) or {}

    @cached_property
    def folded(self) -> str:
        return lowered(unescape(self.text))


@dataclass(frozen=True, eq=False)
class Passage:
    """Text that can be the source of a value.

    source: "relayed" is the user's reply to a question of the gate's, which the model got inside a result.
    message: its place among the messages. turn: how many messages the user had sent, this one included.
    prompt: for the user's words, what the assistant had just said.
    exchange: the call that a result answers.
    """

    source: Literal["user", "relayed", "system", "result"]
    raw: str
    message: int
    turn: int
    prompt: str = ""
    exchange: Exchange | None = None
    memo: dict[Any, Any] = field(default_factory=dict, repr=False)

    @cached_property
    def plain(self) -> str:
        return unescape(self.raw)

    @cached_property
    def folded(self) -> str:
        return lowered(self.plain)

    @cached_property
    def tokens(self) -> frozenset[str]:
        return tokens_of(self.folded)

    @cached_property
    def listings(self) -> list[Listing]:
        return read_listings(self.raw)


@dataclass(frozen=True, eq=False)
class Conversation:
    """What was said and returned so far, oldest first.

    users: the user's messages, and their replies to the gate. results: those of failed calls too.
    exchanges: every call that has ended. turn: how many messages the user has sent.
    """

    users: tuple[Passage, ...] = ()
    systems: tuple[Passage, ...] = ()
    results: tuple[Passage, ...] = ()
    exchanges: tuple[Exchange, ...] = ()
    turn: int = 0
    message_count: int = 0
    characters: int = 0
    prompt: str = ""
    open_calls: tuple[Part, ...] = ()

    @property
    def turn_digest(self) -> str:
        return _turn_digest(self.users)

    def secrets(self) -> list[str]:
        """Return the passwords, keys and card numbers in the user's latest messages."""
        latest = self.users[-_MESSAGES_SEARCHED_FOR_SECRETS:]
        return [secret for each in latest for secret in _secrets_in(each)]

    def extended(self, messages: Iterable[Any]) -> "Conversation":
        reader, number = _Reader(self), self.message_count
        for message in messages:
            try:
                parts = read_message(message)
            except InputError as error:
                raise InputError(f"Message {number}: {error}") from None
            for part in parts:
                reader.add(part, number)
            number += 1
        return reader.finished(number)


@once_per_text
def _secrets_in(passage: Passage) -> list[str]:
    reply = Part("user", passage.raw[:_MAX_PROMPT_CHARACTERS])
    return conversation_secrets([Part("assistant", passage.prompt[-500:]), reply])


def _turn_digest(users: Sequence[Passage]) -> str:
    last = next((each for each in reversed(users) if each.source == "user"), None)
    return turn_digest(last.prompt, last.raw) if last else turn_digest("", "")


class _Reader:
    """Adds parts to a copy of a conversation."""

    def __init__(self, start: Conversation) -> None:
        self._start, self._open_calls = start, list(start.open_calls)
        self._turn, self._characters, self._prompt = start.turn, start.characters, start.prompt
        self._passages: dict[str, list[Passage]] = defaultdict(list)
        self._exchanges: list[Exchange] = []

    def add(self, part: Part, message: int) -> None:
        self._characters += len(part.text)
        if self._characters > MAX_CONVERSATION_CHARACTERS:
            limit = f"{MAX_CONVERSATION_CHARACTERS:,} characters"
            raise InputError(f"The conversation is longer than {limit}. Pass its most recent messages.")
        match part.kind:
            case "user":
                self._turn += 1
                self._passages["user"].append(
                    Passage("user", well_formed(part.text), message, self._turn, self._prompt)
                )
                self._prompt = ""
            case "system":
                self._passages["system"].append(Passage("system", part.text, message, self._turn))
            case "assistant":
                self._prompt = f"{self._prompt}\n{well_formed(part.text)}".lstrip()[-_MAX_PROMPT_CHARACTERS:]
            case "call":
                self._open_calls.append(part)
            case "result" | "error":
                self._add_result(part, message)

    def _add_result(self, part: Part, message: int) -> None:
        call = next((each for each in self._open_calls if each.call_id == part.call_id), None)
        if call is None:  # Gemini may give no ids, and a document answers no call
            call = next((each for each in self._open_calls if part.tool and each.tool == part.tool), None)
        text, note, exchange = part.text, Note(), None
        if has_note(text):
            tool, arguments = (call.tool, parse_arguments(call.text) or {}) if call else ("", {})
            turn = _turn_digest((*self._start.users, *self._passages["user"]))
            text, note = split_note(text, tool, arguments, turn)
        if call:
            self._open_calls.remove(call)
            succeeded = part.kind == "result" and not note.held and not _FAILURE.match(text)
            self._exchanges.append(exchange := Exchange(call.tool, call.text, self._turn, text, succeeded, note))
        if not note.held:
            self._passages["result"].append(Passage("result", text, message, self._turn, exchange=exchange))
        if note.settled:
            self._passages["result"].append(Passage("result", json.dumps(note.settled), message, self._turn))
        if note.user_said:  # with no prompt, so that it agrees to nothing
            self._passages["user"].append(Passage("relayed", "\n".join(note.user_said), message, self._turn))

    def finished(self, message_count: int) -> Conversation:
        start = self._start
        return Conversation(
            start.users + tuple(self._passages["user"]),
            start.systems + tuple(self._passages["system"]),
            start.results + tuple(self._passages["result"]),
            start.exchanges + tuple(self._exchanges),
            self._turn,
            message_count,
            self._characters,
            self._prompt,
            tuple(self._open_calls),
        )
