"""What every adapter shares: the gates of an agent's tools, and the calls of one model response, settled together.

An adapter gives `Gates.decide` a response's calls and the conversation, and gets a `Batch`. It carries an open question
to the user, and runs each tool between `Batch.begin` and `Batch.finish`, which let a call with no gate pass.
Methods that take `wait` serve both a synchronous and an async caller: see `worthasking.callbacks`.
"""

import difflib
import inspect
import logging
import secrets
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, NamedTuple, Self

import pydantic

from worthasking.callbacks import Wait, awaited, reject_awaitable, run_sync
from worthasking.check.acts import is_asked_for_once
from worthasking.check.findings import Status
from worthasking.conversation.calls import Call, parse_arguments, unusable, without_idempotency_key
from worthasking.conversation.notes import Held
from worthasking.conversation.search import cell_key
from worthasking.conversation.tools import read_tool
from worthasking.core.steps import Ask, Commit
from worthasking.drivers import Asker
from worthasking.errors import InputError, describe_invalid, unknown_name
from worthasking.gate import CallInquiry, Gate, Outcome, shadow, wording
from worthasking.gate.config import Ending, Remedy
from worthasking.gate.rules import Rules
from worthasking.gate.settings import merged, read_settings, spellings_of

KEY = "worthasking"
"""What an adapter's data is stored under in a framework's metadata."""

PerTool = Mapping[str, Mapping[str, Any] | Gate | Literal[False]]
GateOf = Callable[[str], Gate | None]
"""Returns the gate of the tool with this name, or `None` if it has none."""

_log = logging.getLogger("worthasking")

_MAX_QUOTE_CHARACTERS = 40


class SavedBatch(pydantic.BaseModel):
    format: Literal["worthasking-batch"]
    version: Literal[1]
    id: str
    calls: dict[str, tuple[str, str]]
    """For each call's key, its tool's name and its saved inquiry."""
    context: dict[str, Any]
    held: dict[str, str] = {}

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            return cls.model_validate_json(text)
        except pydantic.ValidationError as error:
            cause = describe_invalid(error)
            raise InputError(f"This is not a batch that this release saved ({cause}). Start the calls again.") from None


class GatedCall(NamedTuple):
    gate: Gate
    inquiry: CallInquiry


@dataclass(eq=False)
class Batch:
    """The tool calls of one model response. Questions come one at a time, and each answer is shared with later calls.

    No call should run until `advance` returns `None`, so that no pause falls between two of them.
    """

    id: str = field(default_factory=partial(secrets.token_hex, 8))
    calls: dict[str, GatedCall] = field(default_factory=dict)
    context: dict[str, Any] = field(default_factory=dict)
    """An adapter's own JSON data, saved with the batch."""
    held: dict[str, str] = field(default_factory=dict)
    """What the model is told of each call that is not to run, for a reason outside its inquiry."""
    results: dict[str, Any] = field(default_factory=dict)
    """What the finished calls gave, so that a retry after another's exception does not run them again."""
    _begun: dict[str, GatedCall] = field(default_factory=dict)
    _writes: dict[str, dict[str, Any]] = field(default_factory=dict)
    """What each distinct write that is settled asks for, by its tool and then its key."""
    _may_have_answers: bool = False
    _settled_count: int = 0

    def __contains__(self, key: object) -> bool:
        return key in self.calls or key in self.held

    @classmethod
    def from_json(cls, text: str, gate_of: GateOf, proposed: Iterable[Call] = ()) -> Self:
        """Read a saved batch. It holds no secret argument, so those come from the calls in `proposed`, by their ids."""
        saved, calls, arguments = SavedBatch.parse(text), {}, {call.id: call.arguments for call in proposed}
        for key, (name, inquiry) in saved.calls.items():
            if (gate := gate_of(name)) is None:
                raise InputError(f"The saved calls need a gate on {name!r:.80}. Resume with the tools they started on.")
            calls[key] = GatedCall(gate, gate.resume(inquiry, arguments.get(key)))
        return cls(saved.id, calls, saved.context, saved.held, _may_have_answers=True)

    def to_json(self, *, is_pause: bool = True) -> str:
        """Return the batch as text, from which it can go on in any process.

        is_pause: `False` for a spare copy, while this batch goes on at once and so needs no ledger.
        """
        calls = {}
        for key, (gate, inquiry) in self.calls.items():
            has_paused, calls[key] = inquiry.has_paused, (gate.name, inquiry.to_json())
            inquiry.has_paused = has_paused or is_pause
        fields: dict[str, Any] = {"id": self.id, "calls": calls, "context": self.context, "held": self.held}
        return SavedBatch(format="worthasking-batch", version=1, **fields).model_dump_json()

    def advance(self) -> Ask | None:
        """Run the look-ups that are worth it, and return the next question, or `None` once every call is settled."""
        return run_sync(self.aadvance(reject_awaitable))

    async def aadvance(self, wait: Wait = awaited) -> Ask | None:
        """`advance`, with look-ups that may be async."""
        calls = list(self.calls.items())
        while (number := self._settled_count) < len(calls):
            key, (gate, inquiry) = calls[number]
            if self._may_have_answers:
                inquiry.adopt(*(earlier.inquiry for _, earlier in calls[:number]))
            if isinstance(step := await wait((gate.aadvance if wait is awaited else gate.advance)(inquiry)), Ask):
                self._may_have_answers = True
                return replace(step, id=f"{self.id}/{number}/{step.id}", text=self._heading(inquiry, step) + step.text)
            self._may_have_answers |= inquiry.plan.rows is not None  # a look-up may have picked the row
            self._hold_if_twin(key)
            self._settled_count = number + 1
        return None

    async def put_questions(self, ask: Asker | None, wait: Wait = awaited) -> None:
        """Settle every call, with `ask` for its questions. As in `wa.run`, a time-out or no `ask` is no answer."""
        while question := await self.aadvance(wait):
            reply = None
            with suppress(TimeoutError):
                reply = await wait(ask(question)) if ask else None
            self.answer(question.id, reply)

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
            inquiry.cancel(f"Nobody answered the question about {', '.join(step.variables)}. Ask before going ahead.")
        elif isinstance(reply, str):
            inquiry.reply(step_id, reply)
        else:
            inquiry.observe(step_id, reply if isinstance(reply, Mapping) else {step.variables[0]: reply})

    def arguments(self, key: str) -> dict[str, Any] | None:
        """Return what a settled call is to run with, or `None` if it is not to run."""
        step = None if key in self.held else self.calls[key].inquiry.next()
        return step.values if isinstance(step, Commit) else None

    def corrected(self, key: str) -> dict[str, Any] | None:
        """Return what a call is to run with, if it has a gate and that is not what the model proposed."""
        arguments = self.arguments(key) if key in self else None
        return None if arguments is None or arguments == self.calls[key].inquiry.proposed else arguments

    def note(self, key: str) -> str:
        """Return what the model must be told beside the result of a call that runs."""
        return self.calls[key].inquiry.note if key in self.calls else ""

    def amend(self, key: str, edited: Mapping[str, Any]) -> None:
        """Take a reviewer's edit of a settled call as a person's last word, so that `authorize` sees what will run."""
        if (settled := self.arguments(key)) is not None and (own := self.own_arguments(key, edited)) != settled:
            self.calls[key].inquiry.amend(own)

    def own_arguments(self, key: str, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return a call's arguments without those that the framework injected."""
        gate, inquiry = self.calls[key]
        names = gate.tool.schema.get("properties", {}).keys() | inquiry.proposed
        return {name: value for name, value in given.items() if name in names}

    def send_back(self, key: str) -> None:
        """Have the model propose a corrected call itself, where it cannot be edited or needs approving as it runs."""
        self.held[key] = self.calls[key].inquiry.sent_back
        shadow.report(self.calls[key].inquiry, Ending.RETURNED)

    async def begin(self, key: str, wait: Wait = awaited) -> Outcome | None:
        """Take a settled call as far as its tool. Return `None` if that is to run now, and then call `finish`."""
        if key in self.held:
            return Outcome(Ending.RETURNED, {}, note=self.held[key])
        if (call := self.calls.get(key)) is None:
            return None
        if (outcome := await call.gate.executor.begin(call.inquiry, wait)) is None:
            self._begun[key] = call
        return outcome

    async def finish(self, key: str, result: Any, wait: Wait = awaited, *, has_failed: bool = False) -> str:
        """Give a begun call its tool's result, and return what the model must be told beside it."""
        if key not in self._begun:
            return ""
        gate, inquiry = self._begun.pop(key)
        return inquiry.note if has_failed else (await gate.executor.finish(inquiry, result, wait)).note

    async def withdraw(self, key: str, wait: Wait = awaited) -> None:
        """In place of `finish`, for a tool that has not acted and waits for something of its own. It may run later."""
        if call := self._begun.pop(key, None):
            await call.gate.executor.withdraw(call.inquiry, wait)

    def _hold_if_twin(self, key: str) -> None:
        """Two writes that the user's answers made the same are one, and so are two that nobody asked for twice.

        The check finds the repeat of a call that has succeeded. It cannot see these, of which neither has run.
        """
        inquiry, values = self.calls[key].inquiry, self.arguments(key)
        if values is None or inquiry.is_shadow or inquiry.plan.config.only_reads:
            return
        request, alike = without_idempotency_key(values), self._writes.setdefault(inquiry.tool.name, {})
        keys = (cell_key(values[name]) for name in values.keys() - request.keys())
        if any(each and (inquiry.seen.typed(each) or inquiry.seen.returned(each)) for each in keys):
            request = values  # a key that the model did not make up names a request
        first = next((each for each in alike if alike[each] == request and self.arguments(each) is not None), None)
        if first in (None, key):  # parallel tools may each advance the batch
            alike[key] = request
            return
        theirs, own = (without_idempotency_key(self.calls[each].inquiry.proposed) for each in (first, key))
        conversation = inquiry.plan.conversation
        if theirs != own or (conversation and is_asked_for_once(inquiry.tool, values, conversation)):
            self.held[key] = inquiry.held_note(wording.TWIN, Held.RETURNED)

    def _heading(self, asker: CallInquiry, step: Ask) -> str:
        """Tell calls of one tool apart, by their place and the user's own words, unless the answer is for them all."""
        twins = [inquiry for _, inquiry in self.calls.values() if inquiry.tool.name == asker.tool.name]
        if all(twin is asker or twin.shares(name, asker) for twin in twins for name in step.variables):
            return ""
        common = set.intersection(*(set(_quotes(twin)) for twin in twins))
        detail = ", ".join([quote for quote in _quotes(asker) if quote not in common][:3])
        return f"Request {twins.index(asker) + 1} of {len(twins)}{f' ({detail})' if detail else ''}:\n"


class Gates:
    """The gates of an agent's tools, each made from the settings for all tools and those for that one."""

    def __init__(self, per_tool: PerTool | None, settings: Mapping[str, Any], ask: Asker | None = None) -> None:
        if not isinstance(per_tool, Mapping | None):
            raise InputError("`per_tool` maps a tool's name to its settings, such as {'refund': {'if_wrong': 900}}.")
        self.file = read_settings(settings.get("config"))
        self._given, self.settings = {**settings, "config": self.file}, {**self.file.shared, **settings}
        self.per_tool, self.ask = {**{name: {} for name in self.file.tools}, **(per_tool or {})}, ask
        self.is_shadow = bool(self.settings.get("shadow"))
        self._made: dict[str, tuple[Any, Gate | None]] = {}
        self._names: frozenset[str] = frozenset()
        read_tool({"type": "object"})  # imports the validator now, and not on the event loop in the first call
        known = list(inspect.signature(Gate).parameters)[1:]
        for name, own in [("", settings), *self.per_tool.items()]:
            if not (own is False or isinstance(own, Mapping | Gate)):
                raise InputError(f"per_tool[{name!r}] is {own!r:.60}. Give a mapping of settings, a Gate or False.")
            is_out_of_reach = own is False or (isinstance(own, Gate) and own.settings is not self.file)
            if is_out_of_reach and Rules.among(self.file.tools.get(name, {})):
                raise InputError(f"The file's rules for {name!r} would not reach it. Take it out of `per_tool`.")
            for setting in own if isinstance(own, Mapping) else ():
                if setting not in known:
                    raise unknown_name("setting of a gate called", setting, known)

    @property
    def is_told_to_pause(self) -> bool:
        """Whether the host says that it takes questions to the user, where the framework cannot show it."""
        return self.settings.get("ask_user") is True

    def check_names(self, names: Collection[str], *, is_complete: bool = True, elsewhere: Collection[str] = ()) -> None:
        """Refuse settings for a misspelt tool, which would otherwise run without its `authorize`.

        is_complete: `False` where tools come and go, so that only a name that is like another is taken for a slip.
        elsewhere: the tools of other agents that share these settings.
        """
        self._names = frozenset(names)
        spelt = {each for name in names for each in spellings_of(name) if each == name or each in self.file.tools}
        for name in self.per_tool.keys() - spelt - set(elsewhere):
            others = sorted(set(names) - self.per_tool.keys())
            with only_watching(name, self.is_shadow and not is_complete):
                if is_complete or difflib.get_close_matches(name, others, cutoff=0.85):
                    raise unknown_name("tool called", name, names)

    def of(self, name: str, tool: Any) -> Gate | None:
        """Return a tool's gate: `None` if it is exempt, or if a gate that would only watch it cannot be made."""
        own = self.per_tool.get(name, {})
        if own is False or isinstance(own, Gate):
            return own or None
        if (made := self._made.get(name)) is None or made[0] != tool:
            settings, gate = merged(self._given, own), None
            with only_watching(name, merged(self.file.of(name), settings).get("shadow")):
                gate = Gate(tool, **settings)
            made = self._made[name] = (tool, gate)
        return made[1]

    async def start(
        self,
        batch: Batch,
        calls: Mapping[str, Call],
        gate_of: GateOf,
        messages: Any,
        *,
        can_pause: bool,
        unfinished: str = "",
        today: Any = None,
        wait: Wait = awaited,
    ) -> None:
        """Open an inquiry for each call that has a gate. `unfinished` is `why_unfinished` of the response."""
        for key, call in calls.items():
            if (gate := gate_of(call.name)) is None:
                continue
            if gate.name != call.name:
                raise InputError(f"The gate for {call.name!r} was made for {gate.name!r}. Give the two the same name.")
            arguments = parse_arguments(call.arguments)
            if gate.is_shadow and arguments is None:
                continue
            if not gate.is_shadow and (unfinished or arguments is None):
                batch.held[key] = unusable(unfinished)
                shadow.tell(call.name, call.id, Remedy.RETURN, Ending.RETURNED, ())
                continue
            inquire = gate.ainquire if wait is awaited else gate.inquire
            options = {"today": today, "ask_user": None if can_pause or self.ask else False, "call_id": call.id or None}
            with only_watching(call.name, gate.is_shadow):
                inquiry = await wait(inquire(arguments, messages, other_tools=self._names, **options))
                batch.calls[key] = GatedCall(gate, inquiry)

    async def decide(self, calls: Collection[Call], gate_of: GateOf, messages: Any, **options: Any) -> Batch:
        """`start` on calls by their ids, and settle them unless the agent is to pause for its questions."""
        batch, by_id, counts = Batch(), {}, Counter(call.id for call in calls)
        for call in calls:
            if counts[call.id] == 1:
                by_id[call.id] = call
            elif (gate := gate_of(call.name)) and not gate.is_shadow:
                raise InputError(f"Several tool calls have the id {call.id!r:.80}. Give each call an id of its own.")
        await self.start(batch, by_id, gate_of, messages, **options)
        if self.ask or not options["can_pause"]:
            await batch.put_questions(self.ask, options.get("wait", awaited))
        return batch

    async def add_resumed(self, batch: Batch, call: Call, gate_of: GateOf, messages: Any, is_approved: bool) -> None:
        """Settle a call from an earlier run. If it was approved, only the rules and `authorize` are left."""
        if (gate := gate_of(call.name)) and not gate.is_shadow:
            await self.start(batch, {call.id: call}, gate_of, messages, can_pause=False)
        if is_approved and call.id in batch.calls:
            batch.calls[call.id].inquiry.amend(parse_arguments(call.arguments) or {})
        await batch.put_questions(self.ask)


def with_note(text: str, note: str) -> str:
    return f"{text}\n\n{note}" if note else text


def question_from(data: Mapping[str, Any]) -> Ask:
    """Return a question that crossed a pause as plain data."""
    return Ask(**{**data, "variables": tuple(data["variables"])})


@contextmanager
def only_watching(name: str, is_shadow: Any) -> Iterator[None]:
    """In shadow mode, log whatever goes wrong and let the tool's call go on."""
    try:
        yield
    except Exception as error:
        if not is_shadow:
            raise
        cause = error if isinstance(error, InputError) else type(error).__name__
        _log.warning("The gate only watches, so %r goes on without it: %s", name, cause)


def _quotes(inquiry: CallInquiry) -> list[str]:
    """Return the short values of a call that the user gave."""
    said = [each for each in inquiry.findings if each.kind != "own" and each.status is Status.SAID]
    values = [str(each.value) for each in said if type(each.value) in (str, int, float)]
    return [value for value in values if len(value) <= _MAX_QUOTE_CHARACTERS and value not in inquiry.secrets]
