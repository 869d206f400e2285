"""Running a settled call once, and telling the model what happened."""

import copy
import inspect
import json
import logging
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic_core import to_jsonable_python

from worthasking.agents.gate.inquiry import CallInquiry
from worthasking.agents.gate.ledger import Ledger
from worthasking.core.steps import Abstain, Commit
from worthasking.core.variables import value_key
from worthasking.errors import InputError
from worthasking.sources.support.conversation import ANSWERS_HEADING, DO_NOT_RETRY, REFUSAL_HEADING

_log = logging.getLogger("worthasking")

Status = Literal["ran", "repeated", "abstained", "refused"]
Check = Callable[..., Any]
Settle = Callable[[Any], Awaitable[Any]]
"""Turns what a callback returned into its value."""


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

    async def execute(self, inquiry: CallInquiry, call: Callable[[dict[str, Any]], Any], settle: Settle) -> Outcome:
        step, call_id = inquiry.next(), inquiry.plan.call.id
        if isinstance(step, Abstain):
            return Outcome("abstained", step.values, note=_refusal(inquiry, step.reason))
        if not isinstance(step, Commit):
            raise InputError(
                f"The inquiry is waiting for step {step.id!r}. Answer it, or `cancel()`, before executing."
            )
        if self.authorize and (verdict := await settle(self.authorize(copy.deepcopy(step.values)))) is not True:
            reason = verdict if isinstance(verdict, str) and verdict else "It is not authorized."
            return Outcome("refused", step.values, note=_refusal(inquiry, reason))
        if not self.ledger.claim(call_id):
            return self._repeated(call_id, step)
        outcome = Outcome("ran", step.values, await settle(call(copy.deepcopy(step.values))), _changes(inquiry, step))
        if self.read_back:
            outcome = await _read_back(self.read_back, outcome, settle)
        if inquiry.has_paused:  # only then can anyone come back for the result
            try:
                self.ledger.finish(
                    call_id, [outcome.arguments, _storable(outcome.result), outcome.note, outcome.verified]
                )
            except InputError as error:
                _log.warning("The call ran, but its result was not stored. %s", error)
        return outcome

    def _repeated(self, call_id: str, step: Commit) -> Outcome:
        if stored := self.ledger.outcome(call_id):
            return Outcome("repeated", *stored)
        note = "This call was started before and was not run again. Its result is not known: check before retrying."
        return Outcome("repeated", step.values, note=note)


async def _read_back(read_back: Check, outcome: Outcome, settle: Settle) -> Outcome:
    try:
        found = await settle(read_back(outcome.arguments, outcome.result))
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


async def awaited(result: Any) -> Any:
    return await result if inspect.isawaitable(result) else result


async def as_is(result: Any) -> Any:
    if inspect.iscoroutine(result):
        result.close()
        raise InputError("A callback is async. Use `await gate.aexecute(...)` or `await gate.acall(...)`.")
    return result


def _refusal(inquiry: CallInquiry, reason: str) -> str:
    advice = DO_NOT_RETRY.format(tool=inquiry.tool.name)
    note = f"{REFUSAL_HEADING} {reason}\n{advice} Do not guess: tell the user what is missing or why it stopped."
    return f"{note}\n{_listed(inquiry.answers)}".strip()


def _changes(inquiry: CallInquiry, step: Commit) -> str:
    """The model goes on seeing the arguments that it wrote, so it is told of each that was changed or confirmed."""
    if inquiry.is_shadow:
        return ""
    changed, answers = {}, inquiry.answers
    for name, argument in inquiry.plan.arguments.items():
        before, after = (_at(values, argument.path) for values in (inquiry.plan.call.proposed, step.values))
        if name in answers or value_key(argument.outcome(before)) != value_key(argument.outcome(after)):
            changed[name] = after
    return _listed(changed)


def _at(values: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        values = values.get(key) if isinstance(values, dict) else None
    return values


def _listed(values: Mapping[str, Any]) -> str:
    lines = [
        f"{name}: {'left out' if value is None else json.dumps(value, ensure_ascii=False)}"
        for name, value in values.items()
    ]
    return "\n".join([ANSWERS_HEADING, *lines]) if lines else ""


def _storable(result: Any) -> Any:
    try:
        return to_jsonable_python(result, serialize_unknown=True, bytes_mode="base64")
    except ValueError:
        return str(result)
