"""Running a settled call once, and telling the model what happened.

A call goes through the ledger when another process may hold it too: when it has been saved, or when a ledger was named
and the vendor's id tells it from every other call. Any other call only needs a flag on its inquiry.
"""

import asyncio
import copy
import hashlib
import json
import logging
import re
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from pydantic_core import to_jsonable_python

from worthasking.callbacks import Wait, reject_awaitable
from worthasking.check.findings import SOURCED
from worthasking.conversation.masking import mask_text, masked, scrubbed, secrets_in
from worthasking.conversation.messages import reports_failure, text_of
from worthasking.core.steps import Abstain, Commit
from worthasking.errors import InputError
from worthasking.gate import shadow
from worthasking.gate.config import Ending
from worthasking.gate.inquiry import CallInquiry
from worthasking.gate.ledger import Ledger
from worthasking.gate.saved import forget_secrets, without_its_secrets
from worthasking.locks import fork_safe_lock

_log = logging.getLogger("worthasking")

_SETTING_FLAG = fork_safe_lock()  # never held while the ledger is in use
_MIN_ID_CHARACTERS = 16

Result = TypeVar("Result")
Pauses = tuple[type[BaseException], ...]
Check = Callable[..., Any]


@dataclass(frozen=True)
class Outcome:
    """What became of a call.

    status: "ran"; "repeated", when it had been started before and was not run again; "abstained"; or "refused" by a
        rule or by `authorize`.
    note: what the model must be told beside the result: why there is none, or which arguments were changed.
    verified: whether the read-back agreed; `None` if there was none, or it failed or found nothing.
    """

    status: Ending
    arguments: dict[str, Any]
    result: Any = None
    note: str = ""
    verified: bool | None = None

    @property
    def message(self) -> str:
        """The text to give the model as the tool's result."""
        if self.result is None and self.status != Ending.RAN and self.note:
            return self.note
        result = _storable(self.result)
        if isinstance(result, dict) and "content" in result and result.keys() & {"isError", "is_error"}:
            shown = text_of(result)  # MCP's images are not text
        else:
            shown = self.result if isinstance(self.result, str) else json.dumps(result, ensure_ascii=False)
        return f"{shown}\n\n{self.note}" if self.note else shown


@dataclass(frozen=True)
class Executor:
    authorize: Check | None
    read_back: Check | None
    ledger: Ledger
    _endings: WeakKeyDictionary[CallInquiry, Outcome] = field(default_factory=WeakKeyDictionary)

    async def execute(
        self, inquiry: CallInquiry, call: Callable[[dict[str, Any]], Any], wait: Wait, pauses: Pauses
    ) -> Outcome:
        if outcome := await self.begin(inquiry, wait):
            return outcome
        try:
            result = await wait(call(copy.deepcopy(_settled(inquiry).values)))
        except pauses:
            await self.withdraw(inquiry, wait)
            raise
        return await self.finish(inquiry, result, wait)

    async def begin(self, inquiry: CallInquiry, wait: Wait) -> Outcome | None:
        """Claim a call and return `None` if its tool is to run now. Otherwise return how it ends."""
        step = _settled(inquiry)
        outcome, key = await self._held_back(inquiry, step, wait), self._key(inquiry)
        # The first ending of a call stands: the model has been told of it, whether the tool ran or not.
        is_tentative = outcome and not (inquiry.has_paused or inquiry.plan.call.has_run)
        if is_tentative or not await self._claim(inquiry, key, wait):
            stored = vars(self._endings[inquiry]) if inquiry in self._endings else None
            if key and stored is None:
                stored = await _off_loop(wait, partial(self.ledger.outcome, key))
            if stored or not is_tentative:
                outcome = _earlier(stored, step, may_see=not outcome or outcome.status != Ending.REFUSED)
        elif outcome:
            await self._end(inquiry, outcome, wait)
        shadow.report(inquiry, outcome.status if outcome else None)
        return outcome

    async def finish(self, inquiry: CallInquiry, result: Any, wait: Wait) -> Outcome:
        outcome = Outcome(Ending.RAN, _settled(inquiry).values, result, inquiry.note)
        if self.read_back and not reports_failure(result):
            outcome = await _read_back(self.read_back, inquiry, outcome, wait)
        await self._end(inquiry, outcome, wait)
        _learn(inquiry, outcome)
        return outcome

    async def withdraw(self, inquiry: CallInquiry, wait: Wait) -> None:
        """In place of `finish`, for a tool that has not acted. It may run later."""
        inquiry.plan.call.has_run = False
        if key := self._key(inquiry):
            await _off_loop(wait, partial(self.ledger.release, key))

    async def _end(self, inquiry: CallInquiry, outcome: Outcome, wait: Wait) -> None:
        self._endings[inquiry] = outcome
        if inquiry.has_paused and inquiry.secrets:
            forget_secrets(inquiry.plan.call.id)
        if key := self._key(inquiry):
            await _off_loop(wait, partial(self._store, key, inquiry, outcome))
        elif not inquiry.is_shadow and time.time() > self.ledger.sweep_due:
            await _off_loop(wait, self.ledger.sweep)

    async def _held_back(self, inquiry: CallInquiry, step: Commit | Abstain, wait: Wait) -> Outcome | None:
        if isinstance(step, Abstain):
            return Outcome(inquiry.held_as, step.values, note=inquiry.note)
        if self.authorize and (verdict := await wait(self.authorize(copy.deepcopy(step.values)))) is not True:
            reason = verdict if isinstance(verdict, str) and verdict else "It is not authorized."
            reason = mask_text(reason, _secrets(inquiry, step.values))
            return Outcome(Ending.REFUSED, step.values, note=inquiry.held_note(reason))
        return None

    def _key(self, inquiry: CallInquiry) -> str | None:
        """Return what the call is known by in the ledger, or `None` if it does not need one."""
        tool, call_id = inquiry.tool, inquiry.call_id or ""
        is_harmless = tool.annotations.get("readOnlyHint") is True or tool.annotations.get("idempotentHint") is True
        # Some servers count their calls ("call_0", "refund:1"), and such an id would match another user's call.
        drawn = re.sub(r"^[a-z_.-]*[_-]|[\W_]", "", call_id.replace(tool.name, ""))
        is_unique = len(drawn) >= _MIN_ID_CHARACTERS and len(set(drawn)) > 5
        if inquiry.is_shadow or is_harmless or not (is_unique and self.ledger.is_named):
            return inquiry.plan.call.id if inquiry.has_paused else None
        proposed = without_its_secrets(
            inquiry.proposed, tool.schema
        )  # as a saved call holds it, so that both get one key
        return hashlib.sha256(json.dumps([tool.name, call_id, proposed], sort_keys=True).encode()).hexdigest()[:32]

    async def _claim(self, inquiry: CallInquiry, key: str | None, wait: Wait) -> bool:
        if key and not inquiry.plan.call.has_run:
            try:
                if not await _off_loop(wait, partial(self.ledger.claim, key), undo=partial(self.ledger.release, key)):
                    return False
            except InputError as error:
                if not inquiry.is_shadow:
                    raise
                _log.warning("The gate only watches, so the call runs without a claim. %s", error)
        with _SETTING_FLAG:
            has_run, inquiry.plan.call.has_run = inquiry.plan.call.has_run, True
        return not has_run

    def _store(self, key: str, inquiry: CallInquiry, outcome: Outcome) -> None:
        result, secrets = _storable(outcome.result), _secrets(inquiry, outcome.arguments)
        parts = {
            "arguments": masked(outcome.arguments, inquiry.tool.schema),
            "result": masked(result),
            "note": outcome.note,
        }
        try:
            self.ledger.finish(key, vars(outcome) | {name: scrubbed(part, secrets) for name, part in parts.items()})
        except InputError as error:
            _log.warning("The call has ended, but how was not stored. %s", error)


def _settled(inquiry: CallInquiry) -> Commit | Abstain:
    if not isinstance(step := inquiry.next(), Commit | Abstain):
        raise InputError(f"The inquiry is waiting for step {step.id!r}. Answer it, or `cancel()`, before executing.")
    return step


def _learn(inquiry: CallInquiry, outcome: Outcome) -> None:
    """Count what a finished call was told. Counting a default or a habit would only make it surer of itself."""
    plan, past_calls = inquiry.plan, inquiry.plan.config.past_calls
    if past_calls is not None and outcome.verified is not False and not reports_failure(outcome.result):
        unsaid = {it.argument for it in plan.call.findings if it.status not in SOURCED} - inquiry.answers.keys()
        if any(each.choices and name not in unsaid for name, each in plan.arguments.items()):
            past_calls.add(outcome.arguments, unknown=unsaid)


async def _off_loop(wait: Wait, work: Callable[[], Result], undo: Callable[[], None] | None = None) -> Result:
    """Do blocking work; for an async caller in a thread of its own, so that a locked ledger fills no shared pool.

    undo: runs if the work returns true after the caller was cancelled.
    """
    if wait is reject_awaitable or asyncio._get_running_loop() is None:  # the second under trio
        return work()
    thread = ThreadPoolExecutor(1, "worthasking-ledger")
    done = thread.submit(work)
    try:
        return await asyncio.shield(asyncio.wrap_future(done))
    except asyncio.CancelledError:
        thread.submit(lambda: undo and done.result() and undo())
        raise
    finally:
        thread.shutdown(wait=False)


def _secrets(inquiry: CallInquiry, arguments: Mapping[str, Any]) -> list[str]:
    spoken = inquiry.plan.conversation.secrets() if inquiry.plan.conversation else []
    return [*inquiry.secrets, *secrets_in(arguments, inquiry.tool.schema), *spoken]


def _earlier(stored: Any, step: Commit | Abstain, may_see: bool) -> Outcome:
    if stored and stored["status"] != Ending.RAN:
        return replace(Outcome(**stored), status=Ending(stored["status"]))
    if stored and may_see:
        return replace(Outcome(**stored), status=Ending.STARTED_BEFORE)
    note = "This call was started before and was not run again. Its result is not known: check before retrying."
    return Outcome(Ending.STARTED_BEFORE, step.values, note=note)


async def _read_back(read_back: Check, inquiry: CallInquiry, outcome: Outcome, wait: Wait) -> Outcome:
    try:
        found = await wait(read_back(outcome.arguments, outcome.result))
    except Exception as error:  # the tool has run, and its result must not be lost
        _log.warning("The read-back failed with %s.", type(error).__name__)
        found = None
    if isinstance(found, Mapping):
        actual = {name: value for name, value in _storable(found).items() if name in outcome.arguments}
        shown = masked(actual, inquiry.tool.schema)
        wrong = [f"{name} is {shown[name]!r}" for name, value in actual.items() if value != outcome.arguments[name]]
        found = ("; ".join(wrong) or True) if actual else None
    if found is True:
        return replace(outcome, verified=True)
    verdict = "could not confirm it" if found is None else f"contradicts it{f' ({found})' if found else ''}"
    verdict = mask_text(verdict, _secrets(inquiry, outcome.arguments))
    warning = f"The tool ran, but reading back {verdict}. Tell the user, and do not run it again."
    return replace(outcome, verified=None if found is None else False, note=f"{warning}\n{outcome.note}".strip())


def _storable(result: Any) -> Any:
    try:
        return to_jsonable_python(result, serialize_unknown=True, bytes_mode="base64")
    except ValueError:
        return str(result)
