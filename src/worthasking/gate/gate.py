"""`Gate`: examine a proposed call, drive it to a decision, and run the tool."""

import asyncio
import inspect
import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from typing import TYPE_CHECKING, Any, NoReturn

from worthasking.callbacks import awaited, reject_awaitable, run_sync
from worthasking.check import Call, Context
from worthasking.check.arguments import flatten, whole_call
from worthasking.check.findings import Kind
from worthasking.conversation.index import Conversation
from worthasking.conversation.tools import Tool, read_tool
from worthasking.core.saved import SavedInquiry
from worthasking.core.steps import Abstain, Ask, Commit
from worthasking.drivers import Asker, Reader, arun, run
from worthasking.errors import InputError
from worthasking.files import StrPath
from worthasking.gate import shadow as shadows
from worthasking.gate.config import Config, Wording
from worthasking.gate.confirmation import RuledInquiry
from worthasking.gate.execution import Check, Executor, Outcome, Pauses
from worthasking.gate.inquiry import CallInquiry
from worthasking.gate.judge import ModelJudge
from worthasking.gate.ledger import Ledger
from worthasking.gate.lookups import Lookups, bind_lookups
from worthasking.gate.past_calls import PastCalls
from worthasking.gate.plan import Plan
from worthasking.gate.profile import Profile
from worthasking.gate.proposal import examine, unexamined, with_samples
from worthasking.gate.records import RecordTable
from worthasking.gate.rules import Rule, Rules
from worthasking.gate.saved import saved_call, with_proposal, with_secrets
from worthasking.gate.settings import Settings, as_declared, merged, read_settings

if TYPE_CHECKING:
    from worthasking.tables import TableSource

_log = logging.getLogger("worthasking")

Messages = Iterable[Any] | str | Conversation


class _Paused(Exception):
    """Leaves a driver at its first question."""


def _pause(step: Ask) -> NoReturn:
    raise _Paused


def _without_conversation(plan: Plan) -> Context:
    call = Call(plan.config.call, plan.call.proposed, plan.config.only_reads, datetime.now().astimezone())
    return Context(call, Conversation())


class Gate:
    """Checks where each argument of a tool call came from, and holds the call when one is likely to be wrong.

    tool: a function, a pydantic model, a JSON Schema, or any vendor's tool definition.
    config: a TOML file of these settings. A keyword wins over it, but rules add up.
    rules: functions of a `RuleCall`. Each returns `None` to let it go on, a reason to refuse it, or a `Confirm`.
    confirm, confirm_above: the user must confirm each call, or each with an argument above `{argument: number}`.
    at_most: `{argument: number}`, above which a call is refused.
    only_reads: whether the tool changes nothing, where its name misleads.
    ask_user: if false, the gate never pauses, and every doubt goes back to the model.
    if_wrong: what a wrong argument costs: one number, or `{argument: cost}`. By default 500 for a tool that may change
        something and 250 for one that only reads, on the scale where a model turn costs 20 and a question 24.
    kinds: `{argument: "reference" | "decision" | "own"}`, where the gate takes an argument for the wrong kind.
    lookups: `{argument: function}`, tried before a call is held. A `Lookup` gives one a cost and a reliability, a list
        gives several, and a tuple of names as the key takes a function that returns a mapping.
    judge: a function of a `Doubt`, or a model, consulted on a write whose chance of being wrong is middling.
    profile: the file that `worthasking audit --fit` wrote, which adapts the chances to your traffic.
    wording: `{argument: question}`, or a function from an `Ask` to the text that replaces its own.
    past_calls: earlier calls, as a list or a file. The gate then also learns from each call that it executes.
    records: a table of real records, with columns named after the arguments.
    sample: `sample(messages)` returns several sets of arguments from a model. Only `ainquire` calls it.
    authorize: `authorize(arguments)` returns `True` to let a call run, or else the reason not to.
    read_back: `read_back(arguments, result)` returns `True`, `False`, or the values that are now in force.
    shadow: only watch, and record what would have happened: to the log if `True`, or to a file or a function.
    ledger: the SQLite file or PostgreSQL URL that remembers which calls have run.
    """

    learned: str | None = None
    """The digest of what was learned into this gate, or `None` if it is as declared."""

    def __init__(
        self,
        tool: Any,
        *,
        config: StrPath | Settings | None = None,
        rules: Sequence[Rule] | None = None,
        confirm: bool | None = None,
        confirm_above: Mapping[str, float] | None = None,
        at_most: Mapping[str, float] | None = None,
        only_reads: bool | None = None,
        ask_user: bool | None = None,
        if_wrong: float | Mapping[str, float] | None = None,
        kinds: Mapping[str, Kind] | None = None,
        lookups: Lookups | None = None,
        judge: Any = None,
        profile: StrPath | Profile | None = None,
        wording: Wording | None = None,
        past_calls: "TableSource | None" = None,
        records: "TableSource | None" = None,
        sample: Callable[[Any], Any] | None = None,
        authorize: Check | None = None,
        read_back: Check | None = None,
        shadow: shadows.Shadow | None = None,
        ledger: StrPath | None = None,
    ) -> None:
        keywords = {name: value for name, value in locals().items() if value is not None}
        tool, self.settings = read_tool(tool), read_settings(config)
        given = merged(self.settings.of(tool.name), keywords)
        self.tool: Tool = as_declared(tool, given)
        call = whole_call(self.tool)
        paths = [argument.path for argument in flatten(call, {}, into_options=True)]
        names = dict.fromkeys(".".join(path[:length]) for path in paths for length in range(1, len(path) + 1))
        self.config = Config(
            call,
            if_wrong=given.get("if_wrong"),
            kinds=given.get("kinds") or {},
            wording=given.get("wording"),
            lookups=bind_lookups(lookups or {}, names),
            records=RecordTable(call, given["records"]) if "records" in given else None,
            past_calls=PastCalls(call, given["past_calls"]) if "past_calls" in given else None,
            judge=judge if judge is None or callable(judge) else ModelJudge(judge),
            profile=Profile.load(given["profile"]) if "profile" in given else None,
            rules=Rules.among(given),
        )
        self.config.check(names)
        self.ask_user: bool = given.get("ask_user", True)
        self._sample, self._shadow = sample, given.get("shadow", False)
        self.executor = Executor(authorize, read_back, Ledger(given.get("ledger")))

    @property
    def name(self) -> str:
        return self.tool.name

    @property
    def is_shadow(self) -> bool:
        return bool(self._shadow)

    @property
    def past_calls(self) -> PastCalls | None:
        return self.config.past_calls

    def inquire(
        self,
        proposed: Any = None,
        messages: Messages = (),
        *,
        today: date | str | None = None,
        ask_user: bool | None = None,
        call_id: str | None = None,
        other_tools: Collection[str] = (),
    ) -> CallInquiry:
        """Start an inquiry into the arguments that a model proposed, as a mapping or as JSON text.

        messages: the conversation so far, in any vendor's form.
        today: the day or the moment that "tomorrow" counts from; by default the system prompt's, or else the clock's.
        ask_user: false from a caller that cannot put a question this time.
        call_id: the vendor's id for the call.
        other_tools: the names of the agent's tools. The user is not asked for an id that one of them can find.
        """
        messages = list(messages) if isinstance(messages, Iterator) else messages
        return self._started(*self._examined(proposed, messages, today, ask_user, call_id, other_tools), messages)

    async def ainquire(
        self,
        proposed: Any = None,
        messages: Messages = (),
        *,
        today: date | str | None = None,
        ask_user: bool | None = None,
        call_id: str | None = None,
        other_tools: Collection[str] = (),
    ) -> CallInquiry:
        """`inquire`, in a thread so that a long history does not hold the event loop, and with `sample` consulted."""
        messages = list(messages) if isinstance(messages, Iterator) else messages
        plan, seen = await asyncio.to_thread(self._examined, proposed, messages, today, ask_user, call_id, other_tools)
        if self._sample and not self._shadow and plan.call.may_ask and any(it.holds for it in plan.call.findings):
            try:
                plan = with_samples(plan, await awaited(self._sample(messages)))
            except Exception as error:  # samples only order the options
                _log.warning("Sampling failed with %s, so the gate goes on without.", type(error).__name__)
        inquiry = self._started(plan, seen, messages)
        inquiry.is_async = True
        return inquiry

    def resume(self, saved_json: str, proposed: Any = None) -> CallInquiry:
        """Carry on from the text that `inquiry.to_json()` gave, in this process or another.

        proposed: the model's arguments. The text holds no secret, so another process needs them to run a call with one.
        """
        saved = SavedInquiry.parse(with_secrets(saved_json))
        call = saved_call(saved, self.config.call)
        if (call.tool, call.schema_digest) != (self.name, self.tool.digest):
            change = "whose schema has changed since" if call.tool == self.name else f"not for {self.name!r}"
            raise InputError(
                f"This inquiry was saved for {call.tool!r:.80}, {change}. Resume it with that gate, or start again."
            )
        plan = Plan.of(self.config, with_proposal(call, self.config.call, proposed))
        inquiry = (RuledInquiry if self.config.rules or call.ruling else CallInquiry).restore(plan, saved)
        inquiry.is_shadow, inquiry.seen = self.is_shadow, _without_conversation(plan)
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
        execution = self.executor.execute(inquiry, self._runner(inquiry, function), reject_awaitable, pauses)
        return run_sync(execution)

    async def aexecute(
        self, inquiry: CallInquiry, function: Callable[..., Any] | None = None, *, pauses: Pauses = ()
    ) -> Outcome:
        """`execute`, with a tool, `authorize` and `read_back` that may be async."""
        return await self.executor.execute(inquiry, self._runner(inquiry, function), awaited, pauses)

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
        """Inquire, look up, ask and execute in one go. With no `ask`, every doubt goes to the model."""
        inquiry = self.inquire(proposed, messages, today=today, ask_user=ask is not None)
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
        inquiry = await self.ainquire(proposed, messages, today=today, ask_user=ask is not None)
        await arun(inquiry, ask, reader=reader)
        return await self.aexecute(inquiry, function)

    def _examined(
        self, proposed: Any, messages: Messages, today: Any, ask_user: bool | None, call_id: str | None, tools: Any
    ) -> tuple[Plan, Context]:
        may_ask = self.ask_user and (ask_user is not False or self.is_shadow)  # a shadow records what it would ask
        try:
            return examine(self.config, proposed, messages, today, may_ask, call_id, tools)
        except Exception as error:
            if not self._shadow:
                raise
            cause = error if isinstance(error, InputError) else type(error).__name__
            _log.warning("The gate only watches, so it lets through a call that it could not read: %s", cause)
            return (plan := unexamined(self.config, proposed, call_id)), _without_conversation(plan)

    def _started(self, plan: Plan, seen: Context, messages: Messages) -> CallInquiry:
        inquiry = (RuledInquiry if self.config.rules else CallInquiry)(plan, seen.day)
        inquiry.is_shadow, inquiry.seen = self.is_shadow, seen
        if self.config.judge and not isinstance(messages, Conversation):
            inquiry.messages = [{"role": "user", "content": messages}] if isinstance(messages, str) else list(messages)
        if self._shadow:
            shadows.record(inquiry, self._shadow)
        if self._shadow or not any(each.is_record for each in plan.lookups.values()):  # deciding would use them up
            shadows.report(inquiry, is_final=not self.executor.authorize)
        return inquiry

    def _runner(self, inquiry: CallInquiry, function: Callable[..., Any] | None) -> Callable[[dict[str, Any]], Any]:
        tool = inquiry.tool if isinstance(inquiry, CallInquiry) else None
        if tool is None or (tool.name, tool.digest) != (self.name, self.tool.digest):
            raise InputError(f"This inquiry is not about {self.name!r}. Execute it with the gate that started it.")
        if self.config.rules and not isinstance(inquiry, RuledInquiry):
            raise InputError("This inquiry has not been through this gate's rules. Start or resume it with this gate.")
        if function is not None:
            return lambda arguments: function(**arguments)
        if self.tool.function is None and isinstance(inquiry.next(), Commit):
            raise InputError(f"{self.name!r} was given as a schema, so there is nothing to run. Pass `function`.")
        return self.tool.call
