"""The one state machine: events go in, the next move comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from worthasking.core.actions import KINDS
from worthasking.core.belief import Contradiction, Factor
from worthasking.core.decisions import abstain, conclude, unsupported
from worthasking.core.evidence import Reading
from worthasking.core.information import Floats
from worthasking.core.policies import Choice, Policy, turn_cost
from worthasking.core.problem import Probe, Problem
from worthasking.core.situation import Settings, Situation
from worthasking.core.steps import Abstain, Commit
from worthasking.core.variables import NOT_APPLICABLE, Variable
from worthasking.errors import InputError, unknown_name

_MOST_TIMES_ASKED = 2
_UNSUPPORTED_STAKE_IN_ACTIONS = 20


@dataclass(frozen=True)
class Turn:
    """Actions to take together."""

    id: str
    actions: tuple[str, ...]
    cost: float
    reason: str = ""

    def __post_init__(self) -> None:
        if not self.actions or self.cost < 0:
            raise InputError("a turn has at least one action, and a cost of 0 or more")


@dataclass(frozen=True)
class Event:
    """What was learned in a turn or, with no turn, volunteered."""

    turn: Turn | None
    readings: Mapping[str, Reading]


@dataclass(frozen=True)
class Update:
    """A `reading` that action number `action` reported. If it is evidence, it is one application of Bayes' rule."""

    action: int
    probe: Probe
    reading: Reading

    @property
    def name(self) -> str:
        return self.probe.likelihood.answer_name

    @property
    def is_evidence(self) -> bool:
        return self.reading.kind in ("value", "excludes")


@dataclass(frozen=True)
class State:
    """All that follows from a list of events."""

    situation: Situation
    updates: tuple[Update, ...] = ()
    waived: frozenset[str] = frozenset()
    times_asked: Mapping[int, int] = field(default_factory=dict)
    halted_because: str | None = None


class Machine:
    """Keeps the events of one inquiry, and the state before each."""

    def __init__(self, problem: Problem, settings: Settings, policy: Policy) -> None:
        self.problem, self._policy = problem, policy
        menu = problem.menu
        situation = Situation(problem, settings, menu.belief, problem.loss, menu.uses, np.zeros(len(KINDS), np.intp))
        self.events: list[Event] = []
        self.states = [self._with_loss(State(situation))]
        self.pending: Turn | Commit | Abstain | None = None

    @property
    def situation(self) -> Situation:
        return self.states[-1].situation

    def next(self) -> Turn | Commit | Abstain:
        """Return the next move, the same one until an event is recorded."""
        if self.pending is None:
            self.pending = self._decide(self.states[-1])
        return self.pending

    def probes(self, turn: Turn) -> dict[str, tuple[int, Probe]]:
        """Return the action and the probe behind each name that a turn reports."""
        menu = self.problem.menu
        actions = [menu.index(name) for name in turn.actions]
        return {probe.likelihood.answer_name: (action, probe) for action in actions for probe in menu.probes[action]}

    def record(self, turn: Turn | None, answers: Mapping[str, Any]) -> None:
        """Record the answers to a turn. A faulty one is refused, and then nothing has changed."""
        asked = self.probes(turn) if turn else {}
        from_person = not turn or self.problem.menu.is_question[self.problem.menu.index(turn.actions[0])]
        sources = {**self.problem.menu.question_about, **asked} if from_person and answers.keys() - asked else asked
        readings = {name: Reading("unclear" if from_person else "unknown") for name in asked}
        for name, answer in answers.items():
            if name not in sources:
                raise unknown_name("variable to answer called", name, sources)
            readings[name] = _as_reading(answer, self.situation.answer(sources[name][1]))
        state = self._after(self.states[-1], turn, [Update(*sources[name], each) for name, each in readings.items()])
        self.events.append(Event(turn, readings))
        self.states.append(state)
        self.pending = None

    def undo(self) -> None:
        """Forget the last event."""
        self.pending = self.events.pop().turn
        self.states.pop()

    def _decide(self, state: State) -> Turn | Commit | Abstain:
        situation = state.situation
        if state.halted_because:
            return abstain(situation, state.halted_because)
        choice = self._policy(situation)
        if isinstance(choice, Choice):
            return self._turn(choice)
        return choice or conclude(situation, state.waived, _why_stopped(situation))

    def _turn(self, choice: Choice) -> Turn:
        situation = self.situation
        if not choice.actions or not all(situation.uses_left[action] > 0 for action in choice.actions):
            raise InputError(f"The policy chose {choice.actions}. Let it choose among `situation.available`.")
        names = tuple(self.problem.actions[action].name for action in choice.actions)
        number = int(situation.taken_by_kind.sum()) + 1
        return Turn(f"{number}:{'+'.join(names)}", names, turn_cost(situation, choice.actions), choice.reason)

    def _after(self, state: State, turn: Turn | None, reports: Sequence[Update]) -> State:
        """Return the state that follows from paying for a turn, if there is one, and hearing `reports`."""
        state = self._updated(self._paid(state, turn, reports), reports)
        waived, halted = set(state.waived), state.halted_because
        for report in reports:
            if report.reading.kind == "cancel":
                halted = str(report.reading.value or "The person cancelled.")
            elif report.reading.kind == "any":
                waived.add(report.name)
            elif report.is_evidence:
                waived.discard(report.name)
        return self._with_loss(replace(state, waived=frozenset(waived), halted_because=halted))

    def _paid(self, state: State, turn: Turn | None, reports: Sequence[Update]) -> State:
        """Use up the actions taken and the questions answered unasked. One that is still open may be put once more."""
        menu, times_asked = self.problem.menu, dict(state.times_asked)
        taken = dict.fromkeys(map(menu.index, turn.actions if turn else ()))
        situation = state.situation.having_taken(list(taken), turn.cost) if turn else state.situation
        times_asked |= {action: times_asked.get(action, 0) + 1 for action in taken}
        uses_left = situation.uses_left.copy()
        if all(report.reading.kind == "unknown" for report in reports):
            uses_left[list(taken)] = 0  # a sensor that fails is not read again
        for report in reports:
            action, is_open = report.action, report.reading.kind in ("unclear", "excludes")
            if is_open and action in taken and menu.is_question[action]:
                uses_left[action] = times_asked[action] < _MOST_TIMES_ASKED
            elif not is_open and action not in taken:
                uses_left[action] = 0
        return replace(state, situation=replace(situation, uses_left=uses_left), times_asked=times_asked)

    def _updated(self, state: State, reports: Sequence[Update]) -> State:
        """Apply Bayes' rule. A correction takes an earlier answer out, so then all are applied to the prior again."""
        situation, kept, halted = state.situation, state.updates, state.halted_because
        fresh = [report for report in reports if report.is_evidence]
        again = {id(new.probe): new for new in fresh if self.problem.menu.is_question[new.action]}
        standing = [old for old in kept if id(old.probe) not in again or not _corrects(again[id(old.probe)], old)]
        if len(standing) < len(kept):
            situation = replace(situation, belief=self.states[0].situation.belief, evidence=())
            fresh, kept, halted = [*standing, *fresh], (), None
        for update in fresh:
            try:
                factor, likelihood = explain(situation, update)
                situation = situation.believing(update.probe.factor, factor.updated(likelihood))
            except Contradiction:
                halted = halted or _contradiction(update)
        evidence = situation.evidence + tuple((update.name, update.reading) for update in fresh)
        situation = replace(situation, evidence=evidence)
        return replace(state, situation=situation, updates=(*kept, *fresh), halted_because=halted)

    def _with_loss(self, state: State) -> State:
        """Waived variables stop counting. An unsupported required one would force an abstention, so it counts more."""
        if not (state.waived or self.problem.required) and state.situation.loss is self.problem.loss:
            return state
        loss = self.problem.loss.without(state.waived)
        floor = _UNSUPPORTED_STAKE_IN_ACTIONS * max(self.problem.menu.dearest_cost, 1e-6)
        least = 1.0 if loss.in_bits else floor
        raised = {name: max(loss.weights.get(name, 0), least) for name in unsupported(state.situation, state.waived)}
        return replace(state, situation=replace(state.situation, loss=loss.reweighted(raised)))


def explain(situation: Situation, update: Update) -> tuple[Factor, Floats]:
    """Return the factor that a reading bears on, and the reading's probability under each of its hypotheses."""
    likelihood, reading = update.probe.likelihood, update.reading
    factor, answer = situation.belief.factors[update.probe.factor], situation.answer(update.probe)
    if reading.kind == "value":
        code = answer.code(reading.value)
        return likelihood.explain(factor, len(answer.values) if code is None else code, reading.value)
    included = np.ones(answer.size)
    included[[code for code in map(answer.code, reading.value) if code is not None]] = 0
    return factor, likelihood.of_outcomes(factor.hypotheses, included)


def _corrects(new: Update, old: Update) -> bool:
    """A person's later word on a variable replaces their earlier one, except that exclusions add up."""
    return "value" in (new.reading.kind, old.reading.kind)


def _as_reading(answer: Any, variable: Variable) -> Reading:
    """Return an answer as a reading whose values are spelt as the variable lists them."""
    reading = answer if isinstance(answer, Reading) else Reading("unknown" if answer is None else "value", answer)
    if reading.kind == "excludes":
        values = reading.value if isinstance(reading.value, list | tuple | set) else [reading.value]
        return Reading("excludes", [_listed(value, variable) for value in values])
    if reading.kind != "value":
        return reading
    if variable.code(reading.value) is None and (variable.is_sample or _is_blank(reading.value, variable)):
        return Reading("unknown")  # no hypothesis has this value, so it favours none
    value = _listed(reading.value, variable)
    return Reading("unknown") if value in variable.unrecorded else Reading("value", value)


def _is_blank(value: Any, variable: Variable) -> bool:
    value = variable.tidy(value) if variable.tidy else value
    if isinstance(value, str):
        return value.strip().casefold() in ("", NOT_APPLICABLE)
    return value is None or (isinstance(value, float | np.floating) and bool(np.isnan(value)))


def _listed(value: Any, variable: Variable) -> Any:
    if variable.is_open and variable.code(value) is None:
        return value.item() if isinstance(value, np.generic) else value
    return variable.values[variable.known_code(value)]


def _contradiction(update: Update) -> str:
    verb = "is" if update.reading.kind == "value" else "is none of"
    return (
        f"Nothing fits the answer that {update.name} {verb} {update.reading.value!r}. "
        "Check the answers, or allow for wrong ones with `noise`."
    )


def _why_stopped(situation: Situation) -> str:
    left: Sequence[int] = situation.uses_left.nonzero()[0].tolist()
    if not left:
        return "there is nothing left to try"
    if len(situation.available) < len(left):
        return "nothing that the budget allows is worth its cost" if len(situation.available) else "the budget is spent"
    return "nothing left is worth its cost"
