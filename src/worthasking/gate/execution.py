"""Running a settled call once, and telling the model what happened."""

import copy
import json
import logging
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic_core import to_jsonable_python

from worthasking.callbacks import Wait
from worthasking.core.steps import Abstain, Commit
from worthasking.errors import InputError
from worthasking.gate import notes
from worthasking.gate.inquiry import CallInquiry
from worthasking.gate.ledger import Ledger

_log = logging.getLogger("worthasking")

_CLAIMING = threading.Lock()

Status = Literal["ran", "repeated", "abstained", "refused"]
Pauses = tuple[type[BaseException], ...]
Check = Callable[..., Any]


@dataclass(frozen=True)
class Outcome:
    """What became of a call.

    status: "ran"; "repeated", when it had been started before and was not run again; "abstained"; or "refused" by
        `authorize`.
    note: what the model must be told beside the result: why there is none, or which arguments were changed.
    verified: whether the read-back agreed; `None` if there was none, or it failed or found nothing.
    """

    status: Status
    arguments: dict[str, Any]
    result: Any = None
    note: str = ""
    verified: bool | None = None

    @property
    def message(self) -> str:
        """The text to give the model as the tool's result."""
        if self.result is None and self.status != "ran" and self.note:
            return self.note
        shown = self.result if isinstance(self.result, str) else json.dumps(_storable(self.result), ensure_ascii=False)
        return f"{shown}\n\n{self.note}" if self.note else shown


@dataclass(frozen=True)
class Executor:
    authorize: Check | None
    read_back: Check | None
    ledger: Ledger

    async def execute(
        self, inquiry: CallInquiry, call: Callable[[dict[str, Any]], Any], wait: Wait, pauses: Pauses
    ) -> Outcome:
        step = inquiry.next()
        if not isinstance(step, Commit | Abstain):
            raise InputError(
                f"The inquiry is waiting for step {step.id!r}. Answer it, or `cancel()`, before executing."
            )
        held_back = await self._held_back(inquiry, step, wait)
        if held_back and not (inquiry.has_paused or inquiry.plan.call.has_run):
            return held_back
        # The first ending of a call stands: the model has been told of it, whether the tool ran or not.
        if not self._claim(inquiry):
            return self._earlier(inquiry, step, may_see=not held_back or held_back.status != "refused")
        outcome = held_back or await self._run(inquiry, step, call, wait, pauses)
        if inquiry.has_paused:
            try:
                self.ledger.finish(inquiry.plan.call.id, vars(outcome) | {"result": _storable(outcome.result)})
            except InputError as error:
                _log.warning("The call has ended, but how was not stored. %s", error)
        return outcome

    async def _held_back(self, inquiry: CallInquiry, step: Commit | Abstain, wait: Wait) -> Outcome | None:
        if isinstance(step, Abstain):
            return Outcome("abstained", step.values, note=inquiry.note)
        if self.authorize and (verdict := await wait(self.authorize(copy.deepcopy(step.values)))) is not True:
            reason = verdict if isinstance(verdict, str) and verdict else "It is not authorized."
            return Outcome("refused", step.values, note=notes.refusal(inquiry.plan, inquiry.answers, reason))
        return None

    async def _run(
        self,
        inquiry: CallInquiry,
        step: Commit | Abstain,
        call: Callable[[dict[str, Any]], Any],
        wait: Wait,
        pauses: Pauses,
    ) -> Outcome:
        try:
            outcome = Outcome("ran", step.values, await wait(call(copy.deepcopy(step.values))), inquiry.note)
        except pauses:
            inquiry.plan.call.has_run = False
            if inquiry.has_paused:
                self.ledger.release(inquiry.plan.call.id)
            raise
        return await _read_back(self.read_back, outcome, wait) if self.read_back else outcome

    def _claim(self, inquiry: CallInquiry) -> bool:
        """Only a call that has paused can be in another process's hands too, so only that needs the ledger."""
        with _CLAIMING:
            if inquiry.plan.call.has_run or (inquiry.has_paused and not self.ledger.claim(inquiry.plan.call.id)):
                return False
            inquiry.plan.call.has_run = True
            return True

    def _earlier(self, inquiry: CallInquiry, step: Commit | Abstain, may_see: bool) -> Outcome:
        stored = self.ledger.outcome(inquiry.plan.call.id) if inquiry.has_paused else None
        if stored and stored["status"] != "ran":
            return Outcome(**stored)
        if stored and may_see:
            return replace(Outcome(**stored), status="repeated")
        note = "This call was started before and was not run again. Its result is not known: check before retrying."
        return Outcome("repeated", step.values, note=note)


async def _read_back(read_back: Check, outcome: Outcome, wait: Wait) -> Outcome:
    try:
        found = await wait(read_back(outcome.arguments, outcome.result))
    except Exception as error:  # the tool has run, and its result must not be lost
        _log.warning("The read-back failed with %s.", type(error).__name__)
        found = None
    if isinstance(found, Mapping):
        actual = {name: value for name, value in _storable(found).items() if name in outcome.arguments}
        wrong = [f"{name} is {value!r}" for name, value in actual.items() if value != outcome.arguments[name]]
        found = ("; ".join(wrong) or True) if actual else None
    if found is True:
        return replace(outcome, verified=True)
    verdict = "could not confirm it" if found is None else f"contradicts it{f' ({found})' if found else ''}"
    warning = f"The tool ran, but reading back {verdict}. Tell the user, and do not run it again."
    return replace(outcome, verified=None if found is None else False, note=f"{warning}\n{outcome.note}".strip())


def _storable(result: Any) -> Any:
    try:
        return to_jsonable_python(result, serialize_unknown=True, bytes_mode="base64")
    except ValueError:
        return str(result)
