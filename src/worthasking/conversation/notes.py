"""The gate's note on a call, as it is written into a tool's result and read back from the messages of a later call.

A note ends in a line of JSON. A result can hold such a line too, from an old ticket or a hostile page. So the line
carries two digests. `call` ties it to one tool and its arguments, and `seal` ties what it relays to the user's turn in
which it was written. A line that fails them is cut out of the result, and is no evidence of anything.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import islice
from typing import Any

HELD_HEADING = "The tool was not run."
SETTLED_HEADING = "The user or a look-up settled some of this call."

_KEY = "worthasking"
_RECORD = re.compile(rf'\{{\\{{0,7}}"{_KEY}\\{{0,7}}": ?\{{')
_RECORD_END = re.compile(r"(?=\}\})")
_MAX_NOTE_CHARACTERS = 50_000
_MAX_NOTES_READ = 100


class Held(StrEnum):
    """Why a tool did not run. A doubted call is `RETURNED` to the model, or `ASKED` if the user was asked first."""

    RETURNED = "returned"
    ASKED = "asked"
    CORRECTED = "corrected"
    REFUSED = "refused"
    UNUSABLE = "unusable"


@dataclass(frozen=True)
class Note:
    """held: `None` if the tool ran. settled: values by argument. user_said: replies to the gate."""

    held: Held | None = None
    settled: Mapping[str, Any] = field(default_factory=dict)
    user_said: Sequence[str] = ()

    def written(self, opening: str, calls: Iterable[str], turn: str) -> str:
        """Return the paragraph for the model. `calls` are `call_digest`s, and `turn` is a `turn_digest`."""
        record = {key: value for key, value in vars(self).items() if value}
        if not record:
            return ""
        record |= {"call": digests} if (digests := " ".join(dict.fromkeys(calls))) else {}
        if self.settled or self.user_said:
            record["seal"] = _seal(record, turn)
        return f"{opening}\n{json.dumps({_KEY: record}, ensure_ascii=False)}"


def call_digest(tool: str, arguments: Mapping[str, Any], *, has_secrets: bool = False) -> str:
    """A short secret could be found from a digest by trying them all, so a call with one is known by its names."""
    given = {name: None if has_secrets else value for name, value in arguments.items() if value is not None}
    return _digest([tool, given])


def turn_digest(prompt: str, reply: str) -> str:
    """Return what the user's last message, and the assistant's words before it, are known by."""
    return _digest([prompt.strip(), reply.strip()])


def has_note(text: str) -> bool:
    return _KEY in text and bool(_RECORD.search(text))


def split_note(text: str, tool: str, arguments: Mapping[str, Any], turn: str) -> tuple[str, Note]:
    """Return a result without any note, and the note that is the gate's own on this call. It may be quoted as JSON."""
    digests = {call_digest(tool, arguments), call_digest(tool, arguments, has_secrets=True)}
    note = Note(Held.RETURNED if text.lstrip('" \n').startswith(HELD_HEADING) else None)
    kept, position = [], 0
    for match in islice(_RECORD.finditer(text), _MAX_NOTES_READ):
        if match.start() < position:
            continue
        record, end = _record_at(text, match.start())
        floor = max(position, match.start() - _MAX_NOTE_CHARACTERS)
        heading = max(text.rfind(each, floor, match.start()) for each in (HELD_HEADING, SETTLED_HEADING))
        kept.append(text[position : heading if heading >= 0 else match.start()])
        position = end
        if not digests.isdisjoint(str(record.get("call")).split()):
            relayed = record if record.get("seal") == _seal(record, turn) else {}
            settled, replies = relayed.get("settled"), relayed.get("user_said")
            note = Note(
                next((each for each in Held if each == record.get("held")), None),
                settled if isinstance(settled, dict) else {},
                [str(each) for each in replies] if isinstance(replies, list) else (),
            )
    rest = text[position:]
    return "".join(kept) + _RECORD.split(rest, maxsplit=1)[0], note


def _record_at(text: str, start: int) -> tuple[Mapping[str, Any], int]:
    """Return the record that starts here, and where it ends. One that cannot be read ends with its line."""
    line = text[start : start + _MAX_NOTE_CHARACTERS].partition("\n")[0]
    for end in islice(_RECORD_END.finditer(line), 8):
        candidate = line[: end.start() + 2].replace("\\'", "'")
        with suppress(ValueError, RecursionError):
            while candidate.startswith("{\\"):
                candidate = json.loads(f'"{candidate}"')
            if isinstance(record := json.loads(candidate)[_KEY], dict):
                return record, start + end.start() + 2
    return {}, start + len(line)


def _seal(record: Mapping[str, Any], turn: str) -> str:
    return _digest([turn, *(record.get(key) for key in ("call", "settled", "user_said"))])


def _digest(data: Any) -> str:
    text = json.dumps(data, sort_keys=True, default=str)
    return hashlib.sha256(re.sub(r"(?<=\d)\.0\b", "", text).encode()).hexdigest()[:8]  # a host may write 30 as 30.0
