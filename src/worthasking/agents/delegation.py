"""Agents that a tool calls. What a parent or a subagent made up is nobody's word, and no source for the other.

A subagent takes its parent's request for the user's message, and the parent takes its reply for a tool's result. So an
adapter opens a `Caller` while a tool runs. Any gate that starts inside it is shown the outer conversation, and leaves
what its own tools returned. The adapter keeps that *work* with the history, and `with_work` reads it back.
"""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

from worthasking.conversation.masking import mask_text
from worthasking.conversation.messages import Part, read_message
from worthasking.errors import InputError

Work = list[list[str]]
"""A subagent's calls and results as JSON data: the fields of each `Part`."""

_RESULTS = ("result", "error")


@dataclass(eq=False)
class Caller:
    """A tool that is running, as the agents inside it see it. With no `conversation`, there is none or it has ended."""

    conversation: Callable[[], Sequence[Any]] | None = None
    above: "Caller | None" = None
    note: str = ""
    has_subagent: bool = False
    parts: dict[Part, None] = field(default_factory=dict)
    _outer: list[Part] = field(default_factory=list)

    def open(self, conversation: Callable[[], Sequence[Any]], note: str = "") -> "Caller":
        """Start a tool of an agent that runs inside this one. Its conversation is read only if a subagent starts."""
        _current.set(caller := Caller(lambda: self.view(conversation()), self, note))
        return caller

    def open_for_task(self, conversation: Callable[[], Sequence[Any]], note: str) -> "Caller":
        """`open`, from a hook that runs before the tool, in a task that the framework made for this one call."""
        caller, task = self.open(conversation, note), asyncio.current_task()
        assert task is not None
        task.add_done_callback(lambda _: caller.close())
        return caller

    def close(self) -> None:
        """A task that the tool left behind may go on to serve somebody else, so it is shown nothing."""
        self.conversation, self._outer = None, []
        _current.set(self.above)

    def view(self, messages: Sequence[Any]) -> Sequence[Any]:
        """Return what the gate of an agent with these messages is to see, and take note of that agent's work."""
        if self.conversation is None:
            return messages
        if not self.has_subagent:
            # The parent's instructions can give a value, but do not bind an agent that has its own.
            outer = recast(parts_of(self.conversation()), "result", "system")
            while outer and outer[-1].kind == "call":
                outer.pop()
            self._outer, self.has_subagent = outer, True
            self.parts |= {Part("result", self.note): None} if self.note else {}
        known = set(self._outer)  # a subagent may have been given the history
        own = [it for it in recast(parts_of(messages), "generated", "user", "assistant") if it not in known]
        done = dict.fromkeys(it for it in own if it.kind in ("call", *_RESULTS))
        earlier = [it for it in self.parts if it not in done]
        self.parts |= done
        return [*self._outer, *earlier, *own]

    @property
    def work(self) -> Work | None:
        """What to keep with the tool's result, or `None` if no subagent ran."""
        work = [
            [it.kind, mask_text(it.text) if it.kind == "call" else it.text, it.tool, it.call_id] for it in self.parts
        ]
        return work if self.has_subagent else None


_current = ContextVar[Caller | None]("worthasking_caller", default=None)


def current_caller() -> Caller:
    return _current.get() or Caller()


def with_work(message: Any, works: Mapping[str, Any] | None) -> list[Any]:
    """Return a message in which each subagent's reply is generated text, after its work. `works` goes by call id."""
    if not works:
        return [message]
    shown = []
    for part in read_message(message):
        if part.kind in _RESULTS and (part.call_id in works or not part.call_id):
            shown += [Part(*fields) for fields in works.get(part.call_id, ())]
            shown += [replace(part, kind="generated"), replace(part, text="")]
        else:
            shown.append(part)
    return shown


def parts_of(messages: Iterable[Any]) -> list[Part]:
    """What cannot be read is left out, since an agent that only watches, or an exempt tool, must not fail on it."""
    parts = []
    for message in messages:
        with suppress(InputError):
            parts += read_message(message)
    return parts


def recast(parts: Iterable[Part], kind: Any, *old_kinds: str) -> list[Part]:
    return [replace(part, kind=kind) if part.kind in old_kinds else part for part in parts]
