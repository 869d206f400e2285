"""A conversation that can be searched, and the cache that reads each of its messages once.

A `Conversation` never changes. When the caller comes back with the same messages and some more, the cache finds the
earlier one by comparing the messages themselves, and only the new ones are read. So two users can share nothing but
what is the same in both of their conversations.
"""

import json
import re
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from worthasking.conversation.messages import Part, read_message
from worthasking.errors import InputError

MAX_CONVERSATION_CHARACTERS = 20_000_000
RECORD_KEY = "worthasking"
"""The key of the JSON line that the gate adds to a result, to say what became of the call."""

_MAX_CACHED_CONVERSATIONS = 256
_MAX_CACHED_CHARACTERS = 50_000_000
_CHECKPOINTS_KEPT = 4
_BLOCK_CHARACTERS = 32_000
_MAX_STRUCTURED_CHARACTERS = 1_000_000
_MAX_CELL_CHARACTERS = 300
_FAILURE = re.compile(r'\s*\{\s*"(?:(?:ok|success|found)": ?false|(?:status|code|status_code)": ?[45]\d\d\b)')
_ONLY_ALPHANUMERIC = bytes(code if chr(code).isalnum() and code < 128 else 32 for code in range(256))
_ESCAPED_SPACE, _ESCAPED_MARK = re.compile(r"\\+[nrt]"), re.compile(r"""\\+(?=["'/\\])""")
_ESCAPED_LETTER = re.compile(r"\\u([0-9a-f]{4})", re.IGNORECASE)


def unescape(text: str) -> str:
    """Return text without JSON's escapes, however many times it was quoted."""
    if "\\" not in text:
        return text
    text = _ESCAPED_MARK.sub("", _ESCAPED_SPACE.sub("\n", text))
    return _ESCAPED_LETTER.sub(lambda escape: chr(int(escape[1], 16)), text)


def lowered(text: str) -> str:
    """Return text in lower case, with every character in its place."""
    return text.replace("İ", "I").lower()  # the one capital whose small form is longer


def cell_key(value: Any) -> str:
    """Return a key under which 30, 30.0 and "30" meet, as do two letter cases."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip().lower()


class Cell(NamedTuple):
    """A place in a JSON result: its field, the field around that, and the object and the list that hold it."""

    key: str
    outer_key: str
    row: Mapping[str, Any]
    rows: Sequence[Any]


@dataclass(frozen=True, eq=False)
class Exchange:
    """A call that the model made, and how it ended. `turn` counts the user's messages before it."""

    tool: str
    text: str
    turn: int
    succeeded: bool
    record: Mapping[str, Any]

    @cached_property
    def arguments(self) -> dict[str, Any]:
        parsed = _parsed(self.text)
        return parsed if isinstance(parsed, dict) else {}

    @cached_property
    def folded(self) -> str:
        return unescape(self.text).lower()


@dataclass(frozen=True, eq=False)
class Passage:
    """Text that can be the source of a value.

    message: its place among the messages. turn: how many messages the user had sent, this one included.
    prompt: for the user's words, what the assistant had just said.
    exchange: for a result, the call that it answers.
    """

    source: Literal["user", "system", "result"]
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
    def cells(self) -> Mapping[str, list[Cell]]:
        """Where each value stands, by `cell_key`, if the text is JSON."""
        cells: dict[str, list[Cell]] = defaultdict(list)
        if len(self.raw) <= _MAX_STRUCTURED_CHARACTERS and isinstance(data := _parsed(self.raw), dict | list):
            _index_cells(data, cells)
        return dict(cells)


class _Block:
    """Consecutive results behind a Bloom filter of their words, so that a search passes over most of a long history."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        self.passages = passages
        self._size = sum(len(passage.folded) for passage in passages) | 1
        marks = np.zeros(self._size, bool)
        for passage in passages:
            for start in range(0, len(passage.folded), _BLOCK_CHARACTERS):  # in pieces, to let other threads run
                words = _words(passage.folded[start : start + _BLOCK_CHARACTERS + _MAX_CELL_CHARACTERS])
                hashes = np.fromiter(map(hash, words), np.int64, len(words))
                marks[hashes % self._size] = marks[(hashes >> 24) % self._size] = True
        self._marks = marks.tobytes()

    def may_hold(self, hashes: Sequence[int]) -> bool:
        marks, size = self._marks, self._size
        return all(marks[each % size] and marks[(each >> 24) % size] for each in hashes)


@dataclass(frozen=True, eq=False)
class Conversation:
    """What was said and returned so far, oldest first.

    relayed: the user's replies to the gate's questions, which the model got inside a result.
    results: the results that did not fail. exchanges: every call that has ended, by its tool's name.
    """

    users: tuple[Passage, ...] = ()
    systems: tuple[Passage, ...] = ()
    results: tuple[Passage, ...] = ()
    relayed: tuple[Passage, ...] = ()
    exchanges: Mapping[str, tuple[Exchange, ...]] = field(default_factory=dict)
    turn: int = 0
    message_count: int = 0
    characters: int = 0
    _prompt: str = ""
    _open_calls: tuple[Part, ...] = ()
    _blocks: tuple[_Block, ...] = ()
    _sealed_count: int = 0

    def results_with(self, needle: str) -> Iterator[Passage]:
        """Yield the results that hold `needle`, newest first. It is in lower case, and made of whole words."""
        yield from (each for each in reversed(self.results[self._sealed_count :]) if needle in each.folded)
        hashes = [hash(word) for word in _words(needle) if len(word) < _MAX_CELL_CHARACTERS] if self._blocks else []
        for block in reversed(self._blocks):
            if block.may_hold(hashes):
                yield from (each for each in reversed(block.passages) if needle in each.folded)

    def extended(self, messages: Sequence[Any]) -> "Conversation":
        reader = _Reader(self)
        for number, message in enumerate(messages, self.message_count):
            try:
                parts = read_message(message)
            except InputError as error:
                raise InputError(f"Message {number}: {error}") from None
            for part in parts:
                reader.add(part, number)
        return reader.finished(self.message_count + len(messages))


class _Reader:
    """Adds parts to a copy of a conversation."""

    def __init__(self, start: Conversation) -> None:
        self._start, self._exchanges = start, dict(start.exchanges)
        self._passages: dict[str, list[Passage]] = defaultdict(list)
        self._turn, self._characters, self._prompt = start.turn, start.characters, start._prompt
        self._open_calls = list(start._open_calls)

    def add(self, part: Part, message: int) -> None:
        self._characters += len(part.text)
        if self._characters > MAX_CONVERSATION_CHARACTERS:
            limit = f"{MAX_CONVERSATION_CHARACTERS:,} characters"
            raise InputError(f"The conversation is longer than {limit}. Pass its most recent messages.")
        match part.kind:
            case "user":
                self._turn += 1
                self._passages["user"].append(Passage("user", part.text, message, self._turn, self._prompt))
                self._prompt = ""
            case "system":
                self._passages["system"].append(Passage("system", part.text, message, self._turn))
            case "assistant":
                self._prompt = f"{self._prompt}\n{part.text}".lstrip()[-_BLOCK_CHARACTERS:]
            case "call":
                self._open_calls.append(part)
            case "result" | "error":
                self._add_result(part, message)

    def _add_result(self, part: Part, message: int) -> None:
        text, record = _split_record(part.text)
        call = next((each for each in self._open_calls if each.call_id == part.call_id), None)
        if call is None:  # Gemini may give no ids, and a document answers no call
            call = next((each for each in self._open_calls if part.tool and each.tool == part.tool), None)
        succeeded = part.kind == "result" and "held" not in record and not _FAILURE.match(text)
        exchange = Exchange(call.tool, call.text, self._turn, succeeded, record) if call else None
        if call and exchange:
            self._open_calls.remove(call)
            self._exchanges[call.tool] = (*self._exchanges.get(call.tool, ()), exchange)
        if succeeded:
            self._passages["result"].append(Passage("result", text, message, self._turn, exchange=exchange))
        if "settled" in record:
            self._passages["result"].append(Passage("result", json.dumps(record["settled"]), message, self._turn))
        if isinstance(replies := record.get("user_said"), list):  # with no prompt, so that it agrees to nothing
            self._passages["relayed"].append(Passage("user", "\n".join(map(str, replies)), message, self._turn))

    def finished(self, message_count: int) -> Conversation:
        start = self._start
        results, blocks, sealed = (
            start.results + tuple(self._passages["result"]),
            list(start._blocks),
            start._sealed_count,
        )
        characters = 0
        for position in range(sealed, len(results)):
            characters += len(results[position].raw)
            if characters > _BLOCK_CHARACTERS:
                blocks.append(_Block(results[sealed : position + 1]))
                sealed, characters = position + 1, 0
        return replace(
            start,
            users=start.users + tuple(self._passages["user"]),
            systems=start.systems + tuple(self._passages["system"]),
            results=results,
            relayed=start.relayed + tuple(self._passages["relayed"]),
            exchanges=self._exchanges,
            turn=self._turn,
            message_count=message_count,
            characters=self._characters,
            _prompt=self._prompt,
            _open_calls=tuple(self._open_calls),
            _blocks=tuple(blocks),
            _sealed_count=sealed,
        )


class _Entry(NamedTuple):
    """A copy of some messages, and the conversation as it stood at its last few lengths, longest first."""

    snapshot: list[Any]
    checkpoints: list[Conversation]
    first: Any = None


_entries: list[_Entry] = []
_entries_lock = threading.Lock()


def read_conversation(messages: Iterable[Any] | str) -> Conversation:
    """Return the conversation that these messages make, reading only those that have not been read before."""
    if isinstance(messages, Mapping) or not isinstance(messages, Iterable):
        raise InputError(f"`messages` is a {type(messages).__name__}. Give a list of messages.")
    listed = [Part("user", messages)] if isinstance(messages, str) else list(messages)
    fields = [each if type(each) is dict else getattr(each, "__dict__", each) for each in listed]
    entry, known = _longest_known(fields)
    if known.message_count == len(listed):
        return known
    conversation = known.extended(listed[known.message_count :])
    # A history that was loaded again is equal, but slow to compare, until its own objects are in the snapshot.
    is_reloaded = listed[0] is not entry.first and type(listed[0]) is not dict and not isinstance(listed[0], Part)
    kept = 0 if is_reloaded else known.message_count
    snapshot = entry.snapshot[:kept] + _copied(fields[kept:])
    earlier = [each for each in entry.checkpoints if each.message_count <= known.message_count]
    with _entries_lock:
        if known.message_count == len(entry.snapshot):
            _entries[:] = [each for each in _entries if each is not entry]
        _entries.append(_Entry(snapshot, [conversation, *earlier][:_CHECKPOINTS_KEPT], listed[0]))
        del _entries[:-_MAX_CACHED_CONVERSATIONS]
        characters = sum(each.checkpoints[0].characters for each in _entries)
        while characters > _MAX_CACHED_CHARACTERS:
            characters -= _entries.pop(0).checkpoints[0].characters
    return conversation


def forget_conversation(messages: Sequence[Any]) -> None:
    """Drop what was kept of a conversation that has ended."""
    with _entries_lock:
        _entries[:] = [each for each in _entries if not messages or each.first is not messages[0]]


def _longest_known(fields: list[Any]) -> tuple[_Entry, Conversation]:
    """Return the latest entry that these messages continue or, failing that, the one that they share most with."""
    best = _Entry([], []), Conversation()
    for entry in _entries[::-1]:
        if not fields or fields[min(1, len(fields) - 1)] != entry.snapshot[min(1, len(entry.snapshot) - 1)]:
            continue
        for checkpoint in entry.checkpoints:
            count = checkpoint.message_count
            could_match = (
                best[1].message_count < count <= len(fields) and fields[count - 1] == entry.snapshot[count - 1]
            )
            if could_match and fields[:count] == entry.snapshot[:count]:
                best = entry, checkpoint
        if best[1] is entry.checkpoints[0] and best[1].message_count > 2:
            break
    return best


def _copied(value: Any) -> Any:
    """Copy the containers, so that a message changed in place is noticed. The texts are shared."""
    if type(value) is dict:
        return {key: _copied(item) for key, item in value.items()}
    return [_copied(item) for item in value] if type(value) is list else value


def _words(folded: str) -> list[bytes]:
    return folded.encode(errors="replace").translate(_ONLY_ALPHANUMERIC).split()


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _split_record(text: str) -> tuple[str, Mapping[str, Any]]:
    """Return a result without the gate's note, and the record that the note ends in."""
    if RECORD_KEY not in text[-_BLOCK_CHARACTERS:]:
        return text, {}
    if isinstance(wrapper := _parsed(text), dict):  # some vendors take a result only as an object
        inner = (_split_record(each)[1] for each in wrapper.values() if isinstance(each, str))
        return text, next(filter(None, inner), {})
    rest, _, line = text.rstrip().rpartition("\n")
    record = parsed.get(RECORD_KEY) if isinstance(parsed := _parsed(line), dict) else None
    return (rest.rpartition("\n\n")[0], record) if isinstance(record, dict) else (text, {})


def _index_cells(data: Any, cells: dict[str, list[Cell]]) -> None:
    waiting: list[tuple[Any, Cell]] = [(data, Cell("", "", {}, ()))]
    while waiting:
        node, place = waiting.pop()
        if type(node) is list:
            place = place._replace(rows=node)
            waiting += [(item, place) for item in node]
        elif type(node) is dict:
            for key, item in node.items():
                if key.isidentifier():
                    waiting.append((item, Cell(key, place.key, node, place.rows)))
                else:  # a key that is itself a value, as in a mapping from id to order
                    row = item if type(item) is dict else node
                    cells[key.lower()].append(Cell(place.key, place.outer_key, row, ()))
                    waiting.append((item, Cell(key, place.key, node, ())))
        elif node is not None and (type(node) is not str or len(node) <= _MAX_CELL_CHARACTERS):
            cells[cell_key(node)].append(place)
