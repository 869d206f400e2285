"""A saved inquiry's answers laid over a task, which may have changed since."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from worthasking.check.arguments import dotted
from worthasking.core.evidence import Reading
from worthasking.core.machine import Event, Machine
from worthasking.core.policies import never_ask
from worthasking.core.problem import Problem
from worthasking.core.saved import SavedInquiry
from worthasking.core.variables import Variable, value_key
from worthasking.errors import InputError
from worthasking.gate import Gate, history
from worthasking.gate.plan import Plan
from worthasking.monitoring.logs import Measure, SavedLog


@dataclass(frozen=True, eq=False)
class Case:
    """One saved inquiry on a task.

    truth: the true values, under the task's names. unfit: how many answers the task has no place for.
    plan: the call that the task was made from, if a gate saved it.
    """

    saved: SavedInquiry
    machine: Machine
    truth: Mapping[str, Any]
    unfit: int
    plan: Plan | None

    @property
    def proposed(self) -> dict[str, Any]:
        """The values that a gate's call would have run with."""
        plan = self.plan
        return {name: it.outcome(plan.findings[name].value) for name, it in plan.arguments.items()} if plan else {}

    @property
    def listed_truth(self) -> dict[str, Any]:
        """The true values that the task can hold."""
        variable = self.machine.problem.prior.variable
        return {name: value for name, value in self.truth.items() if _can_take(variable(name), value)}

    @classmethod
    def of(cls, saved: SavedInquiry, subject: Problem | Gate | None) -> "Case":
        task, plan = subject, None
        if not isinstance(task, Problem):
            plan = history.plan_of(saved, task)
            task = plan.task
        machine, unfit = Machine(task, saved.settings, never_ask), 0
        for event in saved.events:
            fitting = fitting_part(event, task)
            unfit += len(event.readings) - len(fitting.readings)
            if fitting.turn or fitting.readings:
                machine.record(fitting.turn, fitting.readings)
        return cls(saved, machine, true_values(saved.truth, task), unfit, plan)


def measure_each(log: SavedLog, measure: Callable[[Case], Measure]) -> list[Measure]:
    def measured(saved: SavedInquiry) -> tuple[Measure, int]:
        case = Case.of(saved, log.subject)
        return measure(case), case.unfit

    measures, unfit = zip(*log.map(measured), strict=True)
    if 0 < sum(unfit) == sum(len(event.readings) for saved in log.entries for event in saved.events):
        raise InputError("None of the log's answers fits this task. Give the task that the inquiries ran on.")
    return list(measures)


def is_same_value(task: Problem, name: str, one: Any, other: Any) -> bool:
    variable = task.prior.variable(name)
    code = variable.code(one)
    return value_key(one) == value_key(other) if code is None else code == variable.code(other)


def fitting_part(event: Event, task: Problem) -> Event:
    """Return the actions and answers of an event that `task` still has. No answer is credited to another source."""
    menu, names = task.menu, event.turn.actions if event.turn else ()
    known = {action.name: index for index, action in enumerate(task.actions) if action.name in names}
    # Only questions share a turn, so an action of another kind that has taken over the name is not the same one.
    kept = tuple(name for name in names if name in known and (len(names) == 1 or menu.is_question[known[name]]))
    from_person = len(names) != 1 or bool(kept and menu.is_question[known[kept[0]]])
    probes = {probe.likelihood.answer_name: probe for name in kept for probe in menu.probes[known[name]]}
    readings = {}
    for name, reading in event.readings.items():
        if name not in probes and from_person and name in menu.question_about:
            probes[name] = menu.question_about[name][1]
        if probe := probes.get(name):
            answer = probe.likelihood.answer(menu.belief.factors[probe.factor].hypotheses)
            if fitting := _fitting(reading, answer):
                readings[name] = fitting
    return Event(replace(event.turn, actions=kept) if event.turn and kept else None, readings)


def _can_take(variable: Variable, value: Any) -> bool:
    return variable.is_open or variable.code(value) is not None


def _fitting(reading: Reading, variable: Variable) -> Reading | None:
    if reading.kind != "excludes":
        return reading if reading.kind != "value" or _can_take(variable, reading.value) else None
    excluded = reading.value if isinstance(reading.value, list) else [reading.value]
    listed = [value for value in excluded if _can_take(variable, value)]
    return Reading("excludes", listed) if listed else None


def true_values(given: Mapping[str, Any], task: Problem) -> dict[str, Any]:
    """A whole record may be given: what names no variable is passed over, and a blank is a value not yet known."""
    if not given:
        return {}
    names = task.prior.factor_index
    given = dotted(given, names)
    by_spelling = {} if given.keys() <= names.keys() else {name.casefold(): name for name in names}
    named = {
        name if name in names else by_spelling.get(str(name).strip().casefold()): each for name, each in given.items()
    }
    if named.keys() == {None}:
        raise InputError(
            f"The true values are given for {', '.join(map(str, given)):.200}, and the task has no such variable. "
            f"Name them as it does: {', '.join(task.target_names):.200}."
        )
    return {name: value for name, value in named.items() if name and not _is_blank(value, task.prior.variable(name))}


def _is_blank(value: Any, variable: Variable) -> bool:
    is_empty = value is None or value != value or (isinstance(value, str) and not value.strip())
    return is_empty and variable.code(value) is None
