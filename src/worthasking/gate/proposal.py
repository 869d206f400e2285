"""From a proposed call and its conversation to a plan: the check's findings, priced, and what may be done next."""

import re
import secrets
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from typing import Any

from worthasking.check import Call, Context, findings_in
from worthasking.check.arguments import Argument, Unfit, flatten, read_proposal
from worthasking.check.findings import LACKING, SOURCED, Finding, Pick, Status
from worthasking.check.kinds import can_find
from worthasking.conversation.cache import read_conversation
from worthasking.conversation.masking import Masker, is_secret, secrets_in
from worthasking.conversation.notes import Held
from worthasking.core.variables import value_key
from worthasking.gate import risk, wording
from worthasking.gate.config import Config
from worthasking.gate.plan import Plan
from worthasking.gate.state import CallState
from worthasking.inquiry import as_date

_UTC_OFFSET = re.compile(r"\d{4}-\d\d-\d\d[T ][\d:.]+(Z|[+-]\d\d:?\d\d)")
_NOT_JSON = Finding(status=Status.INVALID, why="the arguments are not a JSON object")


def _new_call(config: Config, written: dict[str, Any], call_id: Any, **fields: Any) -> CallState:
    fields |= {"tool": config.tool.name, "schema_digest": config.tool.digest, "proposed": written}
    return CallState(id=secrets.token_hex(16), call_id=None if call_id is None else str(call_id), **fields)


def examine(
    config: Config,
    proposed: Any,
    messages: Any,
    today: date | str | None,
    may_ask: bool,
    call_id: str | None,
    other_tools: Collection[str],
) -> tuple[Plan, Context]:
    """Return the plan for a call, and what the check saw."""
    parsed = read_proposal(proposed)
    written = parsed or {}
    config = config.for_call(written)
    clock = datetime.now().astimezone().replace(second=0, microsecond=0)
    records = config.records.rows if config.records else ()
    checked = Call(config.call, written, config.only_reads, clock, _moment(today), config.kinds, records)
    context = Context(checked, read_conversation(messages))
    findings = _without_secret_quotes(findings_in(context), context) + [_NOT_JSON] * (parsed is None)
    arguments = {each.name: each for each in checked.flat}
    objections = [replace(it, chance=risk.usual_chance(it.status), holds=True) for it in findings[len(checked.flat) :]]
    call = _new_call(
        config,
        written,
        call_id,
        findings=[risk.priced(config, *each, is_fresh=True) for each in zip(checked.flat, findings, strict=False)],
        objections=objections,
        fault=wording.objection(objections[-1], len(context.holds)) if objections else "",
        may_ask=bool(may_ask),
        turn=context.conversation.turn_digest,
        uses_records=config.records is not None,
        uses_judge=config.judge is not None,
    )
    plan = Plan(config, call, arguments, context.conversation)
    if config.past_calls:
        plan = Plan.of(config, with_habits(config, call, arguments), context.conversation)
    if not plan.is_clear or config.rules:
        _note_circumstances(plan, context, other_tools)
    return plan, context


def _note_circumstances(plan: Plan, context: Context, other_tools: Collection[str]) -> None:
    """The user is asked only in English, and not again while the model has yet to hear from them."""
    call = plan.call
    sent_back = (it for it in context.earlier_calls if it.note.held is Held.CORRECTED and it.arguments == call.proposed)
    has_heard = all(each.turn < context.conversation.turn for each in (*context.doubted_calls, *sent_back))
    lacking = [plan.arguments[it.argument] for it in call.findings if it.kind == "reference" and it.status in LACKING]
    offsets = {datetime(context.day.year, month, 1, tzinfo=context.zone).isoformat()[19:] for month in (1, 7)}
    call.may_ask &= context.is_english and not call.objections and has_heard
    call.can_look_up, call.times_held = context.is_mid_task, len(context.holds)
    call.findable = [each.name for each in lacking if any(can_find(tool, each) for tool in other_tools)]
    call.utc_offset = _utc_offset(each.value for each in call.findings) or (offsets.pop() if len(offsets) == 1 else "")


def unexamined(config: Config, proposed: Any, call_id: str | None) -> Plan:
    """Return a plan that finds nothing, for a call that the gate only watches and could not read."""
    given = proposed if isinstance(proposed, Mapping) else read_proposal(proposed) or {}
    written = {str(name): value for name, value in given.items()}
    fault = "The gate could not read this call or its conversation."
    return Plan(config, _new_call(config, written, call_id, findings=[], fault=fault), {})


def _moment(today: date | str | None) -> date | None:
    if isinstance(today, str) and ":" in today:
        with suppress(ValueError):
            return datetime.fromisoformat(today)
    return today if today is None or isinstance(today, date) else as_date(today)


def _without_secret_quotes(findings: list[Finding], context: Context) -> list[Finding]:
    hidden = secrets_in(context.call.arguments, context.call.whole.tool.schema)
    if not hidden and not any(each.fault for each in findings):
        return findings
    hidden += context.conversation.secrets()
    takes_a_secret = any(is_secret(each.path[-1], each.schema) for each in context.call.flat)
    return [_unquoted(each, hidden, is_beside_a_secret=takes_a_secret) for each in findings]


def _unquoted(finding: Finding, hidden: list[str], is_beside_a_secret: bool) -> Finding:
    """What speaks against a value may be the user's real password or card number, so it is not kept."""
    if is_beside_a_secret and finding.fault and finding.quote and finding.argument:
        return replace(finding, why="it is not what the user said", quote="", offered=(), pick=None)
    hide = Masker(hidden)
    offered = tuple(each for each in finding.offered if hide(str(each)) == str(each))
    pick = finding.pick and _without_secrets(finding.pick, hide)
    return replace(finding, why=hide(finding.why), quote=hide(finding.quote), offered=offered, pick=pick)


def _without_secrets(pick: Pick, hide: Masker) -> Pick:
    cells = {str(cell) for row in (pick.row, *(each.cells for each in pick.fitting)) for cell in row.values()}
    if hide(everything := "\n".join([pick.words, *cells])) == everything:
        return pick

    def kept(row: Mapping[str, Any]) -> dict[str, Any]:
        return {name: cell for name, cell in row.items() if hide(str(cell)) == str(cell)}

    fitting = tuple(replace(each, cells=kept(each.cells)) for each in pick.fitting)
    return replace(pick, row=kept(pick.row), fitting=fitting, words=hide(pick.words))


def _utc_offset(values: Iterable[Any]) -> str:
    matches = (_UTC_OFFSET.fullmatch(each) for each in values if isinstance(each, str))
    return next((match[1] for match in matches if match), "")


def with_habits(config: Config, call: CallState, arguments: Mapping[str, Argument]) -> CallState:
    """Let past calls order the options of what nobody spoke of. They are everyone's, so they settle only a read."""
    if not config.past_calls:
        return call
    given = {each.argument: each.value for each in call.findings if each.status in SOURCED}
    findings, hints = [], dict(call.hints)
    for finding in call.findings:
        argument, is_unspoken = arguments[finding.argument], not (finding.offered or finding.excluded)
        if argument.choices and is_unspoken and finding.status in (Status.ABSENT, Status.MISSING):
            hints[argument.name] = shares = config.past_calls.habit(argument.name, given)
            value, share = max(shares, key=lambda each: each[1], default=(None, 0.0))
            is_safe = config.only_reads and not risk.holds(config, argument, Status.HABIT, 1 - share)
            if is_safe and finding.value in (None, value) and 1 - share < finding.chance:
                why = "it is what past calls nearly always had"
                finding = replace(finding, status=Status.HABIT, why=why, value=value, chance=1 - share)
        elif finding.pick and finding.status is Status.AMBIGUOUS:
            times = config.past_calls.times_picked
            hints[argument.name] = [(it.value, times(argument.name, it.value)) for it in finding.pick.fitting]
        findings.append(finding)
    return call.model_copy(update={"findings": findings, "hints": hints})


def with_samples(plan: Plan, samples: Iterable[Any]) -> Plan:
    """Let the listed values, or the rows, that samples of a model agree on count for more."""
    listed = {name: each.choices for name, each in plan.arguments.items() if each.choices}
    listed |= {plan.rows.name: tuple(each.value for each in plan.rows.candidates)} if plan.rows else {}
    counts: dict[str, Counter[Any]] = {name: Counter() for name in listed}
    for sample in samples:
        for argument, value in flatten(plan.config.call, read_proposal(sample) or {}).items():
            with suppress(Unfit, KeyError):
                counts[argument.name][value_key(argument.fit(value))] += 1
    hints = {
        name: [(each, float(count[value_key(each)])) for each in listed[name] if value_key(each) in count]
        for name, count in counts.items()
    }
    return replace(plan, call=plan.call.model_copy(update={"hints": hints | plan.call.hints}))
