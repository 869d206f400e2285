"""The parts of a conversation that can support an argument."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any, Literal

from worthasking.errors import InputError
from worthasking.language import Text, split_words, word_set
from worthasking.replies.lexicon import FOREIGN_FRAME, FRAME

MAX_CONVERSATION_CHARACTERS = 20_000_000

ANSWERS_HEADING = "Settled with the user or by a look-up:"
"""Opens the gate's note in a tool result. What follows it came from the user or a lookup, not from the model."""
REFUSAL_HEADING = "The tool was not run."
DO_NOT_RETRY = "Do not call {tool} again until the user has said more."

UNSPACED_SCRIPT = r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"

Speaker = Literal["user", "system", "tool"]

_SHORT_PASSAGE_WORDS = 40
_ROLES = {"human": "user", "developer": "system", "function": "tool", "ai": "assistant", "model": "assistant"}
_BLOCK_KINDS = ("text", "input_text", "output_text", "image", "image_url", "input_image", "document")
_AGREES = word_set("yes yeah yep yup sure ok okay correct right exactly confirm confirmed absolutely definitely")
_DECLINES = word_set("no nope nah")
_COURTESY = word_set("please thanks thank you do it go ahead that thats is its one fine good great sounds perfect book")
_RESERVATIONS = word_set("but not except instead actually wait though rather")
_PLAINLY_ENGLISH = word_set("the for to and of with my i is at on please from need want book it you we this")
_TELLS_THE_DATE = re.compile(
    r"\b(?:today(?:['’]s date)?|(?:current|the) (?:date|time)(?: and time)?|now)(?: is|:) ?(.{6,40})", re.IGNORECASE
)
_NOT_A_PROPOSAL = word_set("or else other more what which where when who how")
_SCRIPT_CHANGE = re.compile(rf"(?<={UNSPACED_SCRIPT})(?=[0-9A-Za-z])|(?<=[0-9A-Za-z])(?={UNSPACED_SCRIPT})")
_DIMENSIONS = re.compile(r"x(?<=\d\dx)(?=\d{2,5}\b)")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_ERROR = re.compile(r"\s*(?:error|traceback)\b", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Passage:
    """Something the user or the system prompt said, or a tool returned.

    question: what the assistant had just asked. It hints at what a bare "Boston" means, and supports nothing.
    verdict: set when the text is the assistant's proposal, to the user's plain yes or no to it.
    call: the arguments that the model gave the tool. A result that only repeats them supports nothing.
    is_settled: the text is the gate's own note of what the user answered or a look-up found.
    """

    speaker: Speaker
    text: Text
    turn: int
    question: str = ""
    verdict: bool | None = None
    call: str = ""
    is_settled: bool = False
    memo: dict[object, Any] = field(default_factory=dict, repr=False)

    def keep(self, key: object, found: Any) -> None:
        """Remember what was found in a long passage. Doing so for every short one would burden the collector."""
        if len(self.text.words) > _SHORT_PASSAGE_WORDS:
            self.memo[key] = found

    @cached_property
    def is_english(self) -> bool:
        words = self.text.positions.keys()
        is_likely = len(words) < 5 or (len(words & FRAME) > 1 and words.isdisjoint(FOREIGN_FRAME))
        return not words.isdisjoint(_PLAINLY_ENGLISH) or (is_likely and self.text.raw.isascii())

    @cached_property
    def question_text(self) -> Text:
        return Text(self.question)

    @cached_property
    def call_text(self) -> Text:
        return Text(self.call)


@dataclass(frozen=True)
class Conversation:
    """refusals: what the gate has told the model, in place of a result, since the user last spoke."""

    passages: list[Passage]
    refusals: list[str]


def stated_today(messages: Iterable[Any] | str) -> date | None:
    """Return the date that the system prompt gives as today's, if it spells one out."""
    opening = messages[:3] if isinstance(messages, list | tuple) else ()
    for turn, message in enumerate(
        each
        for each in opening
        if field_of(each, "role") in ("system", "developer") or field_of(each, "type") == "system"
    ):
        for role, content, _ in _parts(message, turn):
            for match in _TELLS_THE_DATE.finditer(content) if role == "system" else ():
                if (days := Text(match[1]).dates) and days[0].first < 3 and len(days[0].values) == 1:
                    return days[0].values[0]
    return None


def read_conversation(messages: Iterable[Any] | str, today: date) -> Conversation:
    """Read messages in the form of OpenAI's Chat Completions or Responses, or of Anthropic's Messages."""
    if isinstance(messages, Mapping) or not isinstance(messages, Iterable):
        raise InputError(f"`messages` is a {type(messages).__name__}. Give a list of messages.")
    if isinstance(messages, str):
        messages = [{"role": "user", "content": messages}]
    passages: list[Passage] = []
    refusals: list[str] = []
    calls: dict[Any, str] = {}
    proposal, characters = "", 0
    for turn, message in enumerate(messages):
        for role, content, call_id in _parts(message, turn):
            characters += len(content)
            if characters > MAX_CONVERSATION_CHARACTERS:
                limit = f"{MAX_CONVERSATION_CHARACTERS:,} characters"
                raise InputError(f"The conversation is longer than {limit}. Pass its most recent messages.")
            content = _DIMENSIONS.sub(" x ", content if content.isascii() else _SCRIPT_CHANGE.sub(" ", content))
            if role == "call":
                calls[call_id] = _readable(content)
            elif role == "assistant":
                proposal = content
            elif role in ("tool", "error"):
                result, _, answers = content.partition(ANSWERS_HEADING)
                if result.startswith(REFUSAL_HEADING):
                    refusals.append(result)
                elif role == "tool" and not _ERROR.match(result):
                    passages.append(Passage("tool", Text(_readable(result), today), turn, call=calls.get(call_id, "")))
                passages.append(Passage("tool", Text(answers, today), turn, is_settled=True))
            elif role == "system":
                # Being told today's date is no reason to think that the user means today.
                passages.append(Passage("system", Text(_TELLS_THE_DATE.sub(_without_moments, content), today), turn))
            else:
                passages += _from_user(Text(content, today), proposal, turn)
                proposal, refusals = "", []
    return Conversation([passage for passage in passages if passage.text.raw], refusals)


def _without_moments(match: re.Match[str]) -> str:
    text = Text(match[1])
    stop = max((each.stop for found in (text.dates, text.times) for each in found if each.first < 6), default=0)
    return match[1][text.offsets(0, stop)[1] :] if stop else match[0]


def plain_verdict(text: Text) -> bool | None:
    """Return whether a text is a yes or a no, if it is that and nothing more."""
    words = {word for word in text.words if word not in _COURTESY}
    return None if not words else True if words <= _AGREES else False if words <= _DECLINES else None


def _from_user(text: Text, proposal: str, turn: int) -> Iterator[Passage]:
    asked, mark, _ = proposal.rpartition("?")
    question = _SENTENCE_END.split(asked[-400:])[-1]
    is_led = mark and text.at(0) in ("yes", "yeah", "yep") and text.at(1) in ("and", "also")  # "Yes, and a window seat"
    opening = Text("yes") if is_led and _RESERVATIONS.isdisjoint(text.words) else text
    if mark and (agreed := plain_verdict(opening)) is not None:
        words = split_words(question)
        suggests = words[:2] in (("how", "about"), ("what", "about"))  # what came before it is what cannot be had
        if _NOT_A_PROPOSAL.isdisjoint(words[2 * suggests :]):
            proposed = asked if agreed and not suggests else question
            yield Passage("user", Text(proposed, text.today), turn, verdict=agreed)
    yield Passage("user", text, turn, question=question)


def _parts(message: Any, turn: int) -> Iterator[tuple[str, str, Any]]:
    """Yield the role, text and call id of each part of a message. Two more roles are "call" and "error"."""
    kind = str(field_of(message, "type") or "")
    role = str(field_of(message, "role") or kind).lower()
    role = _ROLES.get(role, role)
    if kind.endswith("_call_output"):
        yield "tool", _text_of(field_of(message, "output")), field_of(message, "call_id")
    elif kind.endswith("_call"):
        yield "call", _text_of(field_of(message, "arguments")), field_of(message, "call_id")
    elif role == "tool":
        role = "error" if field_of(message, "status") == "error" else role
        yield role, _text_of(field_of(message, "content")), field_of(message, "tool_call_id")
    elif role in ("user", "system", "assistant"):
        content = field_of(message, "content")
        said = []
        for block in content if isinstance(content, list | tuple) else [content]:
            block_kind = str(field_of(block, "type") or "")
            if block_kind.endswith("tool_use"):
                yield "call", _text_of(field_of(block, "input")), field_of(block, "id")
            elif block_kind.endswith("tool_result"):
                outcome = "error" if field_of(block, "is_error") else "tool"
                yield outcome, _text_of(field_of(block, "content")), field_of(block, "tool_use_id")
            elif isinstance(words := block if isinstance(block, str) else field_of(block, "text"), str):
                said.append(words)
        if said:
            yield role, "\n".join(said), None
        for call in field_of(message, "tool_calls") or ():
            yield (
                "call",
                _text_of(field_of(field_of(call, "function"), "arguments") or field_of(call, "args")),
                field_of(call, "id"),
            )
    elif not kind or field_of(message, "role"):  # other typed items, such as reasoning, are the model's own
        raise InputError(
            f"Message {turn} has the role {role!r:.40}. Give messages such as {{'role': 'user', 'content': '...'}}, "
            "with the role user, assistant, system, developer or tool."
        )


def field_of(holder: Any, key: str) -> Any:
    """Return a field of a dictionary or of an SDK's object, or `None`."""
    return holder.get(key) if isinstance(holder, Mapping) else getattr(holder, key, None)


def _text_of(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list) and all(field_of(block, "type") in _BLOCK_KINDS for block in content):
        return "\n".join(field_of(block, "text") or "" for block in content)
    return json.dumps(content, default=str)


def _readable(content: str) -> str:
    """Return JSON as lines of `outer key: value`, so that keys are cues and escapes are undone."""
    try:
        data = json.loads(content, parse_float=str, parse_int=str)
        return "\n".join(_lines(data, "", ""))
    except (ValueError, RecursionError):
        return content


def _lines(data: Any, outer: str, key: str) -> Iterator[str]:
    if isinstance(data, dict):
        for inner, value in data.items():
            if not inner.isidentifier():
                yield f"{key}: {inner}"  # a key that is itself a value
            if inner != "error":
                yield from _lines(value, key, re.sub(r"(?<=[a-z])(?=[A-Z])", " ", inner))
    elif isinstance(data, list):
        for item in data:
            yield from _lines(item, outer, key)
    elif data is not None:
        yield f"{outer} {key}: {data}".lstrip(" :")
