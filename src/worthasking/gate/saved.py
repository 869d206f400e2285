"""A call's state in a saved inquiry: how its secrets are kept out, and how earlier formats are read."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, Final

import numpy as np
import pydantic

from worthasking.caching import Recent
from worthasking.check.arguments import Argument, Unfit, flatten, read_proposal
from worthasking.check.findings import Finding, Status
from worthasking.check.kinds import shape_of
from worthasking.conversation.masking import mask_text, masked, scrubbed, secrets_in
from worthasking.core.evidence import Reading
from worthasking.core.machine import Event
from worthasking.core.saved import SavedInquiry
from worthasking.errors import InputError, describe_invalid
from worthasking.gate.profile import current_status
from worthasking.gate.state import CallState

CONTEXT_KEY = "gate"
VERSION: Final = 3
SECRETS_KEPT_SECONDS = 3_600

_MAX_TEXTS_WITH_SECRETS = 10_000
_RELEASED_STANDINGS = {
    "stated": ("said", 0.0001),
    "implied": ("derived", 0.005),
    "default": ("default", 0.02),
    "doubted": ("absent", 0.95),
    "missing": ("missing", 1.0),
}


def saved_call(saved: SavedInquiry, call: Argument | None = None) -> CallState:
    """Return the call of a saved inquiry. `call` is the tool's, without which version 1 gives no findings."""
    data = saved.context.get(CONTEXT_KEY)
    if isinstance(data, dict) and isinstance(data.get("version"), int) and data["version"] > VERSION:
        raise InputError("A later release saved this inquiry. Upgrade worthasking.")
    try:
        if isinstance(data, dict) and data.get("version") == 1:
            data = _from_version_1(data, call)
        elif isinstance(data, dict) and data.get("version") == 2:
            data = data | {key: list(map(_from_version_2, data.get(key, ()))) for key in ("findings", "hidden")}
        return CallState.model_validate(data)
    except (pydantic.ValidationError, LookupError, TypeError, ValueError) as error:
        cause = describe_invalid(error) if isinstance(error, pydantic.ValidationError) else "it is damaged"
        raise InputError(f"This inquiry was not saved by a gate of this release ({cause}). Start it again.") from None


def _from_version_2(finding: Mapping[str, Any]) -> dict[str, Any]:
    """A finding keeps its chance, and so its verdict. Only the name of its status may have changed."""
    return {**finding, "status": current_status(finding["status"])}


def _from_version_1(data: Mapping[str, Any], call: Argument | None) -> dict[str, Any]:
    """Its verdicts become findings, and what ordered a question's options becomes hints, so "2" means the same."""
    arguments = {each.name: each for each in flatten(call, data["proposed"])} if call else {}
    findings, hints = [], dict(data.get("hints", {}))
    for joint in data.get("joints", ()):
        if members := [arguments[name] for name in joint["names"] if name in arguments]:
            table = np.reshape(joint["weights"], [len(each.outcomes) for each in members])
            for axis, member in enumerate(members):
                margin = np.moveaxis(table, axis, 0).reshape(len(member.outcomes), -1).sum(axis=1)
                hints[member.name] = list(zip(member.outcomes, margin.tolist(), strict=True))
    for name, support in data["supports"].items():
        if argument := arguments.get(name):
            status, chance = _RELEASED_STANDINGS[support["standing"]]
            is_guessed_choice = status == "absent" and argument.choices  # it counted for no more than the others
            finding = Finding(
                shape=shape_of(argument, support.get("value")),
                status=Status(status),
                why=support["note"],
                offered=tuple(support.get("offered", ())),
                excluded=tuple(support.get("excluded", ())),
                argument=name,
                value=support.get("value"),
                chance=1 - 1 / len(argument.outcomes) if is_guessed_choice else chance,
            )
            findings.append(finding)
    known = {key: each for key, each in data["proposed"].items() if not call or call.takes(key)}
    return {**data, "proposed": known, "findings": findings, "hints": hints, "may_ask": not data.get("stopped_because")}


def without_secrets(
    saved: SavedInquiry, call: CallState, arguments: Mapping[str, Argument], secrets: list[str]
) -> None:
    """Take every secret out of a saved inquiry. An argument that held one is marked as lost."""

    def hidden(name: str, value: Any) -> Any:
        return scrubbed(arguments[name].masked(value) if name in arguments else value, secrets)

    events = [
        Event(event.turn, {name: replace(it, value=hidden(name, it.value)) for name, it in event.readings.items()})
        for event in saved.events
    ]
    lost = {each.argument for each in call.findings if hidden(each.argument, each.value) != each.value}
    pairs = zip(saved.events, events, strict=True)
    answered = {name for before, after in pairs for name, it in before.readings.items() if it != after.readings[name]}
    blank: dict[str, Any] = {"quote": "", "value": None, "offered": (), "excluded": (), "pick": None}
    unanswered = [replace(each, **blank) for each in call.findings if each.argument in lost - answered]
    lost |= answered
    saved.events = [
        Event(event.turn, {name: Reading("unknown") if name in lost else it for name, it in event.readings.items()})
        for event in events
    ]
    schema = next(iter(arguments.values())).tool.schema
    saved.truth = masked(saved.truth, schema)
    if saved.ending:
        saved.ending = replace(saved.ending, values=scrubbed(masked(saved.ending.values, schema), secrets))
    why = "it is a secret, which is not saved while a call waits"
    findings = [
        replace(each, status=Status.LOST, why=why, chance=1.0, **blank) if each.argument in lost else each
        for each in call.findings
    ]
    replies = [mask_text(reply, secrets) for reply in call.replies]
    update = {
        "proposed": without_its_secrets(call.proposed, schema),
        "findings": findings,
        "replies": replies,
        "hidden": unanswered,
    }
    if call.amendment != (amendment := without_its_secrets(call.amendment, schema)):
        update |= {"amendment": amendment, "fault": "Its secrets were not saved while it waited. Make the call again."}
    saved.context[CONTEXT_KEY] = dumped(call.model_copy(update=update))


def without_its_secrets(arguments: Any, schema: Mapping[str, Any]) -> Any:
    """Return a call with its secrets hidden, also where another of its arguments repeats one."""
    return scrubbed(masked(arguments, schema), secrets_in(arguments, schema))


def with_proposal(call: CallState, whole: Argument, proposed: Any) -> CallState:
    """Put back the secrets that the model proposed, from a copy of its call that the caller kept."""
    written = read_proposal(proposed) or {}
    if not call.hidden or without_its_secrets(written, whole.tool.schema) != call.proposed:
        return call
    hidden, findings = {each.argument: each for each in call.hidden}, {each.argument: each for each in call.findings}
    for argument, value in flatten(whole, written).items():
        with suppress(Unfit, KeyError):
            findings[argument.name] = replace(hidden[argument.name], value=argument.fit(value))
    return call.model_copy(update={"proposed": written, "findings": list(findings.values()), "hidden": []})


def dumped(call: CallState) -> dict[str, Any]:
    return call.model_dump(mode="json", exclude_defaults=True) | {"version": VERSION}


_texts_with_secrets: Recent[tuple[str, str]] = Recent(_MAX_TEXTS_WITH_SECRETS, SECRETS_KEPT_SECONDS)


def keep_in_memory(call_id: str, stored_text: str, whole_text: str) -> None:
    """Let this process, and no other, resume a call with the secrets that its stored text lacks."""
    _texts_with_secrets.keep(_text_key(stored_text), (call_id, whole_text))


def with_secrets(stored_text: str) -> str:
    kept = _texts_with_secrets.get(_text_key(stored_text)) if isinstance(stored_text, str) else None
    return kept[1] if kept else stored_text


def forget_secrets(call_id: str) -> None:
    for key, (owner, _) in _texts_with_secrets.items():
        if owner == call_id:
            _texts_with_secrets.pop(key)


def _text_key(text: str) -> bytes:
    return hashlib.sha256(text.strip().encode(errors="replace")).digest()
