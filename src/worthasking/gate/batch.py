"""The tool calls of one model response, settled together. Every adapter is a thin front over this."""

import inspect
import json
import secrets
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import Any, Literal, NamedTuple, Self

import pydantic

from worthasking.core.steps import Ask, Commit
from worthasking.drivers import Asker, arun, run
from worthasking.errors import InputError, describe_invalid, unknown_name
from worthasking.gate import CallInquiry, Gate

KEY = "worthasking"
"""What an adapter's data is stored under in a framework's metadata."""

PerTool = Mapping[str, Mapping[str, Any] | Gate | Literal[False]]
GateOf = Callable[[str], Gate | None]
"""Returns the gate of the tool with this name, or `None` if it has none."""

_LONGEST_HEADING_CHARACTERS = 120


class Call(NamedTuple):
    id: str
    name: str
    arguments: Any


class Gates:
    """Makes each tool's gate from the settings for all tools and those for that one."""

    def __init__(self, per_tool: PerTool | None, settings: Mapping[str, Any]) -> None:
        if not isinstance(per_tool, Mapping | None):
            raise InputError("`per_tool` maps a tool's name to its settings, such as {'refund': {'if_wrong': 900}}.")
        self.per_tool, self._settings = dict(per_tool or {}), dict(settings)
        self._made: dict[str, tuple[Any, Gate]] = {}
        known = list(inspect.signature(Gate).parameters)[1:]
        for name, own in [("", settings), *self.per_tool.items()]:
            if not (own is False or isinstance(own, Mapping | Gate)):
                raise InputError(f"per_tool[{name!r}] is {own!r:.60}. Give a mapping of settings, a Gate or False.")
            for setting in own if isinstance(own, Mapping) else ():
                if setting not in known:
                    raise unknown_name("setting of a gate called", setting, known)

    def check_names(self, names: Collection[str]) -> None:
        """Refuse settings for a misspelt tool, which would otherwise run without its `authorize`."""
        for name in self.per_tool:
            if name not in names:
                raise unknown_name("tool called", name, names)

    def of(self, name: str, tool: Any) -> Gate | None:
        own = self.per_tool.get(name, {})
        if own is False or isinstance(own, Gate):
            return own or None
        made = self._made.get(name)
        if made is None or made[0] != tool:
            made = self._made[name] = (tool, Gate(tool, **{**self._settings, **own}))
        return made[1]


class _SavedBatch(pydantic.BaseModel):
    format: Literal["worthasking-batch"]
    version: Literal[1]
    id: str
    calls: dict[str, tuple[str, str]]
    """For each call's id, its tool's name and its saved inquiry."""
    context: dict[str, Any]


@dataclass(eq=False)
class Batch:
    """An inquiry for each gated call. Questions come one at a time, and each answer is shared with the later calls.

    No call should run until `advance` returns `None`. They then run in the model's order, and no pause falls between
    two of them.
    """

    id: str
    calls: dict[str, tuple[Gate, CallInquiry]]
    context: dict[str, Any]
    """An adapter's own JSON data, saved with the batch."""
    _settled_count: int = 0

    @classmethod
    def start(cls, calls: Iterable[Call], gate_of: GateOf, messages: Any, today: date | str | None = None) -> Self:
        gated = _gated(calls, gate_of)
        inquiries = {call.id: (gate, gate.inquire(call.arguments, messages, today=today)) for call, gate in gated}
        return cls(secrets.token_hex(4), inquiries, {})

    @classmethod
    async def astart(
        cls, calls: Iterable[Call], gate_of: GateOf, messages: Any, today: date | str | None = None
    ) -> Self:
        gated = _gated(calls, gate_of)
        inquiries = {
            call.id: (gate, await gate.ainquire(call.arguments, messages, today=today)) for call, gate in gated
        }
        return cls(secrets.token_hex(4), inquiries, {})

    @classmethod
    def from_json(cls, text: str, gate_of: GateOf, only: str | None = None) -> Self:
        """only: the id of the one call to read, when that is all that the caller will run."""
        try:
            saved = _SavedBatch.model_validate_json(text)
        except pydantic.ValidationError as error:
            cause = describe_invalid(error)
            raise InputError(f"This is not a batch that this release saved ({cause}). Start the calls again.") from None
        calls = {}
        for call_id, (name, inquiry) in saved.calls.items():
            if only not in (None, call_id):
                continue
            if (gate := gate_of(name)) is None:
                raise InputError(f"The saved calls need a gate on {name!r:.80}. Resume with the tools they started on.")
            calls[call_id] = (gate, gate.resume(inquiry))
        return cls(saved.id, calls, saved.context)

    def to_json(self) -> str:
        calls = {call_id: (gate.name, inquiry.to_json()) for call_id, (gate, inquiry) in self.calls.items()}
        saved = _SavedBatch(format="worthasking-batch", version=1, id=self.id, calls=calls, context=self.context)
        return saved.model_dump_json()

    def advance(self) -> Ask | None:
        """Run the look-ups that are worth it, and return the next question, or `None` once every call is settled."""
        for number, gate, inquiry in self._in_order():
            if isinstance(step := gate.advance(inquiry), Ask):
                return self._question(number, step)
        return None

    async def aadvance(self) -> Ask | None:
        """`advance`, with look-ups that may be async."""
        for number, gate, inquiry in self._in_order():
            if isinstance(step := await gate.aadvance(inquiry), Ask):
                return self._question(number, step)
        return None

    def settle(self, ask: Asker | None) -> None:
        """Put every question to `ask`, as `wa.run` does."""
        for number, _, inquiry in self._in_order():
            run(inquiry, ask and partial(self._put, ask, number))

    async def asettle(self, ask: Asker | None) -> None:
        """`settle`, with callbacks that may be async."""
        for number, _, inquiry in self._in_order():
            await arun(inquiry, ask and partial(self._put, ask, number))

    def answer(self, question_id: str, reply: Any) -> None:
        """Answer with a person's words, `{argument: value}`, or `None` if nobody did. A second answer is ignored."""
        number, _, step_id = str(question_id).removeprefix(f"{self.id}/").partition("/")
        inquiries = {str(number): inquiry for number, (_, inquiry) in enumerate(self.calls.values())}
        if not str(question_id).startswith(f"{self.id}/") or number not in inquiries:
            raise InputError(f"The question {question_id!r:.100} is not about these calls. Answer the open one.")
        inquiry = inquiries[number]
        step = inquiry.next()
        if not isinstance(step, Ask) or step.id != step_id:
            inquiry.observe(step_id, {})  # passes over a step that has been answered, and refuses an unknown one
        elif reply is None:
            inquiry.cancel(f"Nobody answered the question about {', '.join(step.variables)}.")
        elif isinstance(reply, str):
            inquiry.reply(step_id, reply)
        else:
            inquiry.observe(step_id, reply if isinstance(reply, Mapping) else {step.variables[0]: reply})

    def arguments(self, call_id: str) -> dict[str, Any] | None:
        """Return what a settled call is to run with, or `None` if it is not to run."""
        step = self.calls[call_id][1].next()
        return step.values if isinstance(step, Commit) else None

    def amend(self, call_id: str, edited: Mapping[str, Any]) -> None:
        """Take a reviewer's edit of a settled call as a person's last word, so that `authorize` sees what will run."""
        (gate, inquiry), settled = self.calls[call_id], self.arguments(call_id)
        if settled is not None:
            names = gate.tool.schema.get("properties", ())
            if changed := {name: edited.get(name) for name in names if edited.get(name) != settled.get(name)}:
                inquiry.tell(changed)
                inquiry.cancel("The reviewer's edit is not a call that the tool takes.")  # only if it opened a step

    def _in_order(self) -> Iterator[tuple[int, Gate, CallInquiry]]:
        """Yield each call that is not yet settled. Asking for the next one marks the last as settled."""
        calls = list(self.calls.values())
        while (number := self._settled_count) < len(calls):
            gate, inquiry = calls[number]
            inquiry.adopt(*(earlier for _, earlier in calls[:number]))
            yield number, gate, inquiry
            self._settled_count = number + 1

    def _put(self, ask: Asker, number: int, step: Ask) -> Any:
        return ask(self._question(number, step))

    def _question(self, number: int, step: Ask) -> Ask:
        return replace(step, id=f"{self.id}/{number}/{step.id}", text=self._heading(number, step) + step.text)

    def _heading(self, number: int, step: Ask) -> str:
        """Say which call a question is about, unless its answer is for them all."""
        inquiries = [inquiry for _, inquiry in self.calls.values()]
        asker = inquiries[number]
        if all(other is asker or other.shares(each, asker) for other in inquiries for each in step.variables):
            return ""
        name, own = asker.tool.name, asker.proposed
        twins = [inquiry.proposed for inquiry in inquiries if inquiry.tool.name == name]
        differing = [key for key in own if any(twin.get(key) != own[key] for twin in twins)]
        asked = {variable.partition(".")[0] for variable in step.variables}
        place = sum(inquiry.tool.name == name for inquiry in inquiries[: number + 1])
        details = [f"{place} of {len(twins)}"] if len(twins) > 1 else []
        details += [f"{key} {json.dumps(own[key], ensure_ascii=False)}" for key in differing if key not in asked]
        detail = f" ({', '.join(details):.{_LONGEST_HEADING_CHARACTERS}})" if details else ""
        return f"For {name.replace('_', ' ')}{detail}:\n"


def with_note(text: str, note: str) -> str:
    return f"{text}\n\n{note}" if note else text


def _gated(calls: Iterable[Call], gate_of: GateOf) -> list[tuple[Call, Gate]]:
    gated = [(call, gate) for call in calls if (gate := gate_of(call.name))]
    for call_id, count in Counter(call.id for call, _ in gated).items():
        if count > 1:
            raise InputError(f"{count} tool calls have the id {call_id!r:.80}. Give each call an id of its own.")
    for call, gate in gated:
        if gate.name != call.name:
            raise InputError(f"The gate for {call.name!r} was made for {gate.name!r}. Give the two the same name.")
    return gated
