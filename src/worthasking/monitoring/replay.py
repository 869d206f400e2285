"""Trying old answers on a changed task."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Literal, overload

from pydantic_core import to_jsonable_python

from worthasking.check.arguments import dotted
from worthasking.core.evidence import Reading
from worthasking.core.machine import Event
from worthasking.core.saved import Ending, SavedInquiry, changed_parts
from worthasking.core.situation import Settings
from worthasking.core.steps import Abstain, Ask, Commit, Fetch, Step
from worthasking.core.variables import value_key
from worthasking.errors import InputError, unknown_name
from worthasking.gate import CallInquiry, Gate, history
from worthasking.inquiry import Inquiry
from worthasking.monitoring.cases import fitting_part, is_same_value, true_values
from worthasking.monitoring.logs import Log, Saved, SavedLog, Subject
from worthasking.task import Task

Verdict = Literal["same", "rerouted", "altered", "unknown"]
Route = tuple[tuple[str, ...], ...]

_MEANING: dict[Verdict, str] = {
    "same": "the same steps and decision",
    "rerouted": "the same decision by other steps",
    "altered": "another decision",
    "unknown": "needs an answer that the log lacks",
}
_LINES_PRINTED = 10


@dataclass(frozen=True, repr=False)
class Replay:
    """What one saved inquiry would have done on a changed task.

    verdict: "same", "rerouted" (the same decision by other steps), "altered" (another decision), or "unknown" (the
        changed task wants an answer that the log lacks, and `after` is that step).
    before: how it ended, or `None` if it was saved before the end.
    changed: which of the task's "structure", "beliefs", "preferences" and "permissions", and the "settings", differ.
    was_right, is_right: whether the old and the new commit match the confirmed truth; `None` without either.
    """

    number: int
    verdict: Verdict
    before: Ending | None
    after: Step
    route_before: Route
    route_after: Route
    spent_before: float
    spent_after: float
    changed: tuple[str, ...]
    was_right: bool | None
    is_right: bool | None
    _rerun: Callable[[], Inquiry] = field(compare=False)

    @cached_property
    def inquiry(self) -> Inquiry:
        """An inquiry on the changed task, standing at `after`. Read its receipts, or carry on with it."""
        return self._rerun()

    def to_dict(self) -> dict[str, Any]:
        shown = {name: value for name, value in vars(self).items() if name not in ("_rerun", "inquiry")}
        after = {"kind": type(self.after).__name__.lower(), **asdict(self.after)}
        return dict(to_jsonable_python(shown | {"after": after}, serialize_unknown=True))

    def __repr__(self) -> str:
        before, after = _stop_text(self.before, self.route_before), _stop_text(self.after, self.route_after)
        return f"{self.verdict}: {before} → {after}"


class Replays(list[Replay]):
    """A replay of each inquiry of a log, in its order. Printing it gives a summary."""

    @property
    def altered(self) -> list[Replay]:
        return [each for each in self if each.verdict == "altered"]

    def __repr__(self) -> str:
        changed = ", ".join(dict.fromkeys(part for each in self for part in each.changed))
        lines = [f"{len(self)} inquiries replayed. Changed: {changed or 'nothing'}."]
        verdicts = Counter(each.verdict for each in self)
        lines += [f"  {verdicts[name]} {name}: {meaning}" for name, meaning in _MEANING.items() if verdicts[name]]
        lacking = Counter(name for each in self if each.verdict == "unknown" for name in each.after.variables)  # type: ignore[union-attr]
        if lacking:
            lines[-1] += f" ({', '.join(name for name, _ in lacking.most_common(_LINES_PRINTED))})"
        if ended := [each for each in self if each.verdict != "unknown"]:
            before, after = (sum(each.spent_before for each in ended), sum(each.spent_after for each in ended))
            costs = f"from {before / len(ended):.3g} to {after / len(ended):.3g}"
            lines.append(f"Where the log suffices, the mean cost goes {costs}.")
        if any(each.was_right is not None or each.is_right is not None for each in ended):
            before = sum(each.was_right is False for each in ended)
            after = sum(each.is_right is False for each in ended)
            lines.append(f"Commits known to be wrong go from {before} to {after}.")
        lines += [f"  #{each.number} {each}" for each in self.altered[:_LINES_PRINTED]]
        if more := self.altered[_LINES_PRINTED:]:
            lines.append(f"  and {len(more)} more in `.altered`")
        return "\n".join(lines)


@overload
def replay(saved: Inquiry | bytes | Mapping[str, Any], task: Subject, **settings: Any) -> Replay: ...
@overload
def replay(saved: str, task: Subject, **settings: Any) -> Any: ...
@overload
def replay(saved: Log, task: Subject, **settings: Any) -> Replays: ...
def replay(saved: Saved | Log, task: Subject, **settings: Any) -> Replay | Replays:
    """Run a changed task or gate on saved answers, and say whether the decision would have been another.

    One inquiry, or its text, gives a `Replay`; a list or the path of a log gives `Replays`. No answer is invented: a
    step that the log cannot answer ends the replay. `settings` replace the saved `policy`, `min_bits_per_token`,
    `min_confidence`, `budget`, `lookahead` or `seed`.
    """
    known = [*asdict(Settings()), "policy"]
    if unknown := settings.keys() - known:
        raise unknown_name("setting", min(unknown), known)
    whole = SavedLog.read(saved)
    log = whole.on(task)
    if (subject := log.subject) is None or (log.tool and settings):
        raise InputError("These are a gate's inquiries. Make the change in a `Gate`, and pass that with no settings.")
    numbers = {id(entry): number for number, entry in enumerate(whole.entries, 1)}
    results = log.map(lambda entry: _replay(entry, subject, settings))
    replays = Replays(
        replace(result, number=numbers[id(entry)], _rerun=partial(_rerun, entry, subject, settings))
        for entry, result in zip(log.entries, results, strict=True)
    )
    return replays[0] if whole.is_single else replays


def _replay(saved: SavedInquiry, subject: Task | Gate, settings: Mapping[str, Any]) -> Replay:
    inquiry = _rerun(saved, subject, settings)
    step = inquiry.next()
    after = Ending.of(step) if isinstance(step, Commit | Abstain) else None
    route_before = tuple(event.turn.actions for event in saved.events if event.turn)
    route_after = tuple(receipt.actions for receipt in inquiry.receipts if receipt.actions and receipt.answers)
    verdict: Verdict = "same" if list(map(set, route_before)) == list(map(set, route_after)) else "rerouted"
    if after is None:
        waits_alike = not saved.pending or set(saved.pending.actions) == set(inquiry.receipts[-1].actions)
        verdict = "same" if verdict == "same" and waits_alike and not saved.ending else "unknown"
    elif saved.pending or (saved.ending and _decision(saved.ending, inquiry) != _decision(after, inquiry)):
        verdict = "altered"
    is_reset = any(value != getattr(saved.settings, name, saved.policy) for name, value in settings.items())
    return Replay(
        number=1,
        verdict=verdict,
        before=saved.ending,
        after=step,
        route_before=route_before,
        route_after=route_after,
        spent_before=sum(event.turn.cost for event in saved.events if event.turn),
        spent_after=inquiry.spent,
        changed=(*changed_parts(saved, inquiry.task), *["settings"] * is_reset),
        was_right=_is_right(saved.ending, saved.truth, inquiry.task),
        is_right=_is_right(after, saved.truth, inquiry.task),
        _rerun=partial(_rerun, saved, subject, settings),
    )


def _rerun(saved: SavedInquiry, subject: Task | Gate, settings: Mapping[str, Any]) -> Inquiry:
    if isinstance(subject, Gate):
        call = CallInquiry(history.plan_of(saved, subject), saved.today)
        call.has_paused = True  # it keeps its id, so that it runs only once
        inquiry: Inquiry = call
    else:
        chosen = {"policy": saved.policy, **asdict(saved.settings), **settings}
        if chosen["policy"] == "custom":
            raise InputError("This inquiry ran on a policy of your own. Pass one as `policy=`.")
        inquiry = Inquiry(subject, today=saved.today, context=saved.context, **chosen)
    with suppress(InputError):  # the changed task may have none of those variables
        inquiry.confirm(saved.truth)
    _answer_from(inquiry, _follow(inquiry, saved.events))
    return inquiry


def _follow(inquiry: Inquiry, events: Sequence[Event]) -> Sequence[Event]:
    """Repeat the events for as long as the same steps are taken, and return the rest."""
    for position, event in enumerate(events):
        answers = fitting_part(event, inquiry.task).readings
        if event.turn is None:
            if answers:
                inquiry.tell(answers)
            continue
        step = inquiry.next()
        is_same = isinstance(step, Ask | Fetch) and set(inquiry.receipts[-1].actions) == set(event.turn.actions)
        if not (isinstance(step, Ask | Fetch) and is_same and answers.keys() >= set(step.variables)):
            return events[position:]
        inquiry.observe(step.id, answers)
    return ()


def _answer_from(inquiry: Inquiry, events: Sequence[Event]) -> None:
    """Answer each step with what the same source said at any time, until one is met that no event answers."""
    held: dict[tuple[str | None, str], deque[Reading]] = defaultdict(deque)
    menu = inquiry.task.menu
    for event in (fitting_part(each, inquiry.task) for each in events):
        action = event.turn.actions[0] if event.turn else None
        # The person is one source, `None`, whichever question drew the answer.
        source = action if action and not menu.is_question[menu.index(action)] else None
        for name, reading in event.readings.items():
            if source is None and reading.kind in ("value", "any"):
                held[source, name].clear()  # a person's last word stands
            if reading.kind not in ("cancel", "unclear"):
                held[source, name].append(reading)
    while isinstance(step := inquiry.next(), Ask | Fetch):
        source = step.action if isinstance(step, Fetch) else None
        if not all(held[source, name] for name in step.variables):
            return
        inquiry.observe(step.id, {name: held[source, name].popleft() for name in step.variables})


def _decision(ending: Ending, inquiry: Inquiry) -> Any:
    """Return what was decided. An abstention's best guess is no part of that, nor whether a default is spelt out."""
    values = ending.values
    if isinstance(inquiry, CallInquiry):
        arguments = inquiry.plan.arguments
        given = dotted(values, arguments).items()
        values = {name: each for name, each in given if not (name in arguments and arguments[name].is_default(each))}
    return value_key(to_jsonable_python(values, serialize_unknown=True)) if ending.kind == "commit" else None


def _is_right(ending: Ending | None, truth: Mapping[str, Any], task: Task) -> bool | None:
    if not ending or ending.kind != "commit":
        return None
    values = dotted(ending.values, task.prior.factor_index)
    try:
        known = {name: value for name, value in true_values(truth, task).items() if name in values}
    except InputError:  # the changed task has none of those variables
        return None
    return all(is_same_value(task, name, values[name], known[name]) for name in known) if known else None


def _stop_text(stop: Ending | Step | None, route: Route) -> str:
    """Say where an inquiry stopped, and by which steps it got there."""
    way = "after " + ", ".join("+".join(turn) for turn in route) if route else "at once"
    match Ending.of(stop) if isinstance(stop, Commit | Abstain) else stop:
        case Ask(variables=names) | Fetch(variables=names):
            return f"would need {', '.join(names)} ({way})"
        case Ending(kind="commit", values=values):
            return f"commit {', '.join(f'{name}={value}' for name, value in values.items())} ({way})"
    return f"{'abstain' if stop else 'unfinished'} ({way})"
