"""The gate between a tool call that a model proposes and its execution."""

import inspect
import logging
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, Any, NoReturn

from worthasking.callbacks import awaited, reject_awaitable, run_sync
from worthasking.conversation.tools import read_tool
from worthasking.core.actions import checked_amount
from worthasking.core.saved import SavedInquiry
from worthasking.core.steps import Abstain, Ask, Commit
from worthasking.drivers import Asker, Reader, arun, run
from worthasking.errors import InputError, unknown_name
from worthasking.files import StrPath
from worthasking.gate import shadow as shadows
from worthasking.gate.arguments import Argument, flatten, whole_call
from worthasking.gate.call_priors import past_priors, sampled_hints
from worthasking.gate.execution import Check, Executor, Outcome, Pauses
from worthasking.gate.inquiry import CallInquiry, saved_call
from worthasking.gate.ledger import Ledger
from worthasking.gate.lookups import Lookup, Lookups, bind_lookups
from worthasking.gate.past_calls import PastCalls
from worthasking.gate.planning import Plan, Prices, SavedCall
from worthasking.gate.proposals import judge, read_proposal, read_samples, reason_not_to_ask
from worthasking.gate.records import RecordTable
from worthasking.gate.support import Support, read_conversation
from worthasking.gate.support.conversation import stated_today
from worthasking.inquiry import as_date

if TYPE_CHECKING:
    from worthasking.tables import TableSource

__all__ = ["CallInquiry", "Gate", "Lookup", "Outcome"]

WRONG_ARGUMENT_TOKENS = 500.0

_log = logging.getLogger("worthasking")

Messages = Iterable[Any] | str


class _Paused(Exception):
    """Leaves a driver at its first question."""


def _pause(step: Ask) -> NoReturn:
    raise _Paused


class Gate:
    """Lets a tool run only on arguments that the user gave, a tool returned or a look-up found.

    tool: a function, a pydantic model, a JSON Schema, or a tool definition of OpenAI, Anthropic or MCP.
    if_wrong: what a wrong argument costs, in tokens: one number, or `{argument: cost}`. A question costs 24.
    lookups: `{argument: function}`, tried before asking. A `Lookup` gives one a cost and a reliability, a list gives
        several, and a tuple of names as the key takes a function that returns a mapping.
    past_calls: earlier calls, as a list or a file. The gate then also learns from each call that it executes.
    records: a table of real records, with columns named after the arguments.
    sample: `sample(messages)` returns several sets of arguments from a model. Only `ainquire` calls it.
    authorize: `authorize(arguments)` returns `True` to let a call run, or else the reason not to.
    read_back: `read_back(arguments, result)` returns `True`, `False`, or the values that are now in force.
    shadow: only watch, and record what would have happened: to the log if `True`, or to a file or a function.
    ledger: the SQLite file that remembers which paused calls have run; by default one in the user's state folder.
    """

    learned: str | None = None
    """The digest of what was learned into this gate, or `None` if it is as declared."""

    def __init__(
        self,
        tool: Any,
        *,
        if_wrong: float | Mapping[str, float] | None = None,
        lookups: Lookups | None = None,
        past_calls: "TableSource | None" = None,
        records: "TableSource | None" = None,
        sample: Callable[[Any], Any] | None = None,
        authorize: Check | None = None,
        read_back: Check | None = None,
        shadow: shadows.Shadow = False,
        ledger: StrPath | None = None,
        ask_user: bool = True,
    ) -> None:
        self.tool = read_tool(tool)
        self._call = whole_call(self.tool)
        paths = [argument.path for argument in flatten(self._call, {}, into_options=True)]
        names = dict.fromkeys(".".join(path[:length]) for path in paths for length in range(1, len(path) + 1))
        self._prices = _prices(if_wrong, names)
        self._lookups = bind_lookups(lookups or {}, names)
        self.past_calls = None if past_calls is None else PastCalls(self._call, past_calls)
        self._records = None if records is None else RecordTable(self._call, records)
        self._sample, self._shadow, self.ask_user = sample, shadow, ask_user
        self._executor = Executor(authorize, read_back, Ledger(ledger))

    @property
    def name(self) -> str:
        return self.tool.name

    def inquire(self, proposed: Any = None, messages: Messages = (), *, today: date | str | None = None) -> CallInquiry:
        """Start an inquiry into the arguments that a model proposed, as a mapping or as JSON text.

        messages: the conversation so far, in OpenAI's or Anthropic's form.
        today: the day that "tomorrow" counts from; by default the one the system prompt gives, or else the clock's.
        """
        day = as_date(today or stated_today(messages))
        return self._started(self._plan(proposed, messages, day), day)

    async def ainquire(
        self, proposed: Any = None, messages: Messages = (), *, today: date | str | None = None
    ) -> CallInquiry:
        """`inquire`, after asking `sample` for the likely values of any argument that lacks support."""
        messages = list(messages) if isinstance(messages, Iterator) else messages
        day = as_date(today or stated_today(messages))
        plan = self._plan(proposed, messages, day)
        if (
            self._sample
            and not self._shadow
            and any(each.standing in ("doubted", "missing") for each in plan.supports.values())
        ):
            try:
                hints = sampled_hints(plan.supports, read_samples(self._call, await awaited(self._sample(messages))))
                plan = replace(plan, call=plan.call.model_copy(update={"hints": hints | plan.call.hints}))
            except Exception as error:  # samples only order the options
                _log.warning("Sampling failed with %s, so the gate goes on without.", type(error).__name__)
        return self._started(plan, day)

    def resume(self, saved_json: str) -> CallInquiry:
        """Carry on from the text that `inquiry.to_json()` gave, in this process or another."""
        call = saved_call(SavedInquiry.parse(saved_json))
        arguments = {argument.name: argument for argument in flatten(self._call, call.proposed)}
        if (call.tool, call.schema_digest) != (self.name, self.tool.digest) or arguments.keys() != call.supports.keys():
            change = "whose schema has changed since" if call.tool == self.name else f"not for {self.name!r}"
            raise InputError(
                f"This inquiry was saved for {call.tool!r:.80}, {change}. Resume it with that gate, or start again."
            )
        supports = {argument: call.supports[name] for name, argument in arguments.items()}
        inquiry = CallInquiry.restore(
            self.tool, Plan(call, supports, self._prices, self._lookups, self._records), saved_json
        )
        inquiry.is_shadow = bool(self._shadow)
        return inquiry

    def advance(self, inquiry: CallInquiry) -> Ask | Commit | Abstain:
        """Run the look-ups that are worth it, and return the question or the decision that follows."""
        with suppress(_Paused):
            run(inquiry, _pause)
        return inquiry.next()  # type: ignore[return-value]

    async def aadvance(self, inquiry: CallInquiry) -> Ask | Commit | Abstain:
        """`advance`, with look-ups that may be async."""
        with suppress(_Paused):
            await arun(inquiry, _pause)
        return inquiry.next()  # type: ignore[return-value]

    def execute(
        self, inquiry: CallInquiry, function: Callable[..., Any] | None = None, *, pauses: Pauses = ()
    ) -> Outcome:
        """Run the tool if the inquiry ended in `Commit`, `authorize` agrees, and this call has never run before.

        function: runs in place of the gate's own, with the arguments as keywords. A gate made from a schema needs it.
        pauses: exceptions that mean the tool has not acted yet, such as a wait for approval. It may then run later.
        """
        if inspect.iscoroutinefunction(function or self.tool.function):
            raise InputError(f"{self.name!r} is async. Use `await gate.aexecute(...)` or `await gate.acall(...)`.")
        execution = self._executor.execute(inquiry, self._runner(inquiry, function), reject_awaitable, pauses)
        return self._learned(inquiry, run_sync(execution))

    async def aexecute(
        self, inquiry: CallInquiry, function: Callable[..., Any] | None = None, *, pauses: Pauses = ()
    ) -> Outcome:
        """`execute`, with a tool, `authorize` and `read_back` that may be async."""
        return self._learned(
            inquiry, await self._executor.execute(inquiry, self._runner(inquiry, function), awaited, pauses)
        )

    def call(
        self,
        proposed: Any,
        messages: Messages,
        ask: Asker | None = None,
        *,
        function: Callable[..., Any] | None = None,
        reader: Reader | None = None,
        today: date | str | None = None,
    ) -> Outcome:
        """Inquire, look up, ask and execute in one go. `ask` and `reader` are those of `wa.run`."""
        inquiry = self.inquire(proposed, messages, today=today)
        run(inquiry, ask, reader=reader)
        return self.execute(inquiry, function)

    async def acall(
        self,
        proposed: Any,
        messages: Messages,
        ask: Asker | None = None,
        *,
        function: Callable[..., Any] | None = None,
        reader: Reader | None = None,
        today: date | str | None = None,
    ) -> Outcome:
        """`call`, with callbacks that may be async."""
        inquiry = await self.ainquire(proposed, messages, today=today)
        await arun(inquiry, ask, reader=reader)
        return await self.aexecute(inquiry, function)

    def _plan(self, proposed: Any, messages: Messages, today: date) -> Plan:
        arguments = read_proposal(proposed)
        try:
            conversation = read_conversation(messages, today)
        except InputError as error:
            if not self._shadow:
                raise
            _log.warning("The gate only watches, so it goes on without the conversation. %s", error)
            conversation = read_conversation([], today)
        supports = judge(self._call, arguments, conversation, self._prices)
        stopped_because = reason_not_to_ask(self.name, conversation) if self.ask_user else "A value has no source."
        return self._planned(secrets.token_hex(16), arguments, supports, stopped_because)

    def _planned(
        self, call_id: str, proposed: dict[str, Any], supports: Mapping[Argument, Support], stopped_because: str
    ) -> Plan:
        joints, hints = past_priors(supports, self.past_calls) if self.past_calls else ([], {})
        call = SavedCall.model_construct(
            id=call_id,
            tool=self.name,
            schema_digest=self.tool.digest,
            proposed=proposed,
            supports={argument.name: support for argument, support in supports.items()},
            hints=hints,
            joints=joints,
            uses_records=self._records is not None,
            stopped_because=stopped_because,
        )
        return Plan(call, supports, self._prices, self._lookups, self._records)

    def _started(self, plan: Plan, today: date) -> CallInquiry:
        inquiry = CallInquiry.start(self.tool, plan, today)
        if self._shadow:
            inquiry.is_shadow = True
            shadows.record(inquiry, self._shadow)
        return inquiry

    def _runner(self, inquiry: CallInquiry, function: Callable[..., Any] | None) -> Callable[[dict[str, Any]], Any]:
        if not isinstance(inquiry, CallInquiry) or (inquiry.tool.name, inquiry.tool.digest) != (
            self.name,
            self.tool.digest,
        ):
            raise InputError(f"This inquiry is not about {self.name!r}. Execute it with the gate that started it.")
        if function is not None:
            return lambda arguments: function(**arguments)
        if self.tool.function is None and isinstance(inquiry.next(), Commit):
            raise InputError(f"{self.name!r} was given as a schema, so there is nothing to run. Pass `function`.")
        return self.tool.call

    def _learned(self, inquiry: CallInquiry, outcome: Outcome) -> Outcome:
        """Count what a finished call was told. Counting a default or a habit would only make it surer of itself."""
        if self.past_calls is not None and outcome.status == "ran" and outcome.verified is not False:
            unsaid = {each.name for each, support in inquiry.plan.supports.items() if not support.is_supported}
            unsaid -= inquiry.answers.keys()
            if any(each.choices and each.name not in unsaid for each in inquiry.plan.supports):
                self.past_calls.add(outcome.arguments, unknown=unsaid)
        return outcome


def _prices(if_wrong: float | Mapping[str, float] | None, names: Mapping[str, None]) -> Prices:
    if not isinstance(if_wrong, Mapping):
        return Prices(WRONG_ARGUMENT_TOKENS if if_wrong is None else checked_amount(if_wrong, "if_wrong"), {})
    for name in if_wrong:
        if name not in names:
            raise unknown_name("argument to price called", name, names)
    return Prices(
        WRONG_ARGUMENT_TOKENS, {name: checked_amount(cost, f"if_wrong[{name!r}]") for name, cost in if_wrong.items()}
    )
