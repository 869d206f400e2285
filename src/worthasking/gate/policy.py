"""The choice of remedy. Every way in which a call can end is decided here, and so is in its receipt.

| remedy | expected cost |
| --- | --- |
| run it | chance × stake, for each argument |
| look a value up | what the look-up declares |
| consult the judge | its call, and a model turn if it agrees with the doubt |
| return it to the model | a model turn, and a question too if only the user knows the value |
| ask the user | a question, about a value or about which row they meant |
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from worthasking.check.arguments import nest
from worthasking.check.findings import DEFAULTS, FROM_USER, LACKING, SOURCED, Candidate, Finding, Status
from worthasking.check.kinds import is_models_to_set
from worthasking.conversation.search import cell_key, find_whole
from worthasking.core.actions import QUESTION_TOKENS
from worthasking.core.decisions import percent
from worthasking.core.evidence import Reading
from worthasking.core.machine import Event
from worthasking.core.policies import Choice
from worthasking.core.situation import Situation
from worthasking.core.steps import Abstain, Commit
from worthasking.gate import risk, wording
from worthasking.gate.config import FURTHER_QUESTION_COST, JUDGE_COST, MODEL_TURN_COST, READ_STAKE, WRITE_STAKE
from worthasking.gate.lookups import BoundLookup
from worthasking.gate.plan import JUDGE, Plan
from worthasking.gate.which import MISREAD_CHANCE, RowBelief
from worthasking.lazy import cached_property

UNUSABLE = Reading("unclear", "The answer is not one that the tool takes.")

_LEAST_SAVING = 0.01
_MAX_GUESSED_OPTIONS = 2
"""Past this, the model had better take them out than the user go through them."""


@dataclass(frozen=True, eq=False)
class Standing:
    """Where a call stands after some events: the value that each argument would run with, and how sure that is."""

    plan: Plan
    events: Sequence[Event]
    _situation: Situation | None
    """`None` for a call that is clear, which needs no engine."""

    @property
    def situation(self) -> Situation:
        assert self._situation is not None
        return self._situation

    @property
    def has_asked(self) -> bool:
        return any(event.turn and self.plan.is_question(event.turn.actions[0]) for event in self.events)

    def has_taken(self, action: str) -> bool:
        return any(event.turn and action in event.turn.actions for event in self.events)

    @cached_property
    def heard(self) -> set[str]:
        """The arguments that some answer has been evidence about."""
        names = {name for name, _ in self.situation.evidence} if self.events else set()
        rows = self.plan.rows
        return names | ({rows.name} if rows and not names.isdisjoint(rows.questions) else set())

    @cached_property
    def picked(self) -> Candidate | None:
        """The row that the answers have singled out."""
        rows = self.plan.rows
        if rows is None or rows.name not in self.heard:
            return None
        row, chance = rows.leader(self.situation.belief)
        return row if len(rows.alive(self.situation.belief)) == 1 and chance > 0.5 else None

    @cached_property
    def from_user(self) -> dict[str, Reading]:
        """The user's last word on each argument. Silence does not replace an earlier one."""
        spoken = (event for event in self.events if not event.turn or self.plan.is_question(event.turn.actions[0]))
        return {name: it for event in spoken for name, it in event.readings.items() if it != Reading("unclear")}

    @cached_property
    def looked_up(self) -> dict[str, Any]:
        """What look-ups found, unless the user has since given one of the values that they were run with."""
        found: dict[str, tuple[Any, Sequence[str]]] = {}
        for event in self.events:
            given = {name: it.value for name, it in event.readings.items() if it.kind == "value"}
            if event.turn and (bound := self.plan.lookups.get(event.turn.actions[0])):
                found |= {name: (value, bound.needs) for name, value in given.items()}
            elif not (event.turn and event.turn.actions[0].startswith(JUDGE)):
                found = {name: it for name, it in found.items() if given.keys().isdisjoint(it[1])}
        return {name: value for name, (value, _) in found.items()}

    @cached_property
    def given(self) -> dict[str, Any]:
        """The values that the user gave."""
        given = {
            name: it.value for name, it in self.from_user.items() if it.kind == "value" and name in self.plan.arguments
        }
        if not (self.picked and (rows := self.plan.rows)):
            return given
        following = {name: self.picked.cells[column] for name, column in self.tied.items() if column}
        return following | given | {rows.name: self.picked.value}

    @cached_property
    def tied(self) -> dict[str, str]:
        """The other arguments that the model took from its own row, where the user meant another.

        Each comes with the column that can take its place, or "" if only the model can put it right.
        """
        rows, tied = self.plan.rows, dict[str, str]()
        if not (rows and self.picked and (pick := self.plan.findings[rows.name].pick)):
            return {}
        changed = {column: cell_key(cell) for column, cell in pick.row.items() if self.picked.cells.get(column) != cell}
        for name, finding in self.plan.findings.items():
            if name != rows.name and finding.value is not None and finding.status not in FROM_USER:
                key = cell_key(finding.value)
                for column, cell in changed.items():
                    is_plain = finding.kind != "own" and finding.shape != "number" and column in self.picked.cells
                    if cell == key or (
                        len(cell) > 2 and any(find_whole(key, it) >= 0 for it in {cell, *cell.split()[:1]})
                    ):
                        tied.setdefault(name, column if cell == key and is_plain else "")
        return tied

    @cached_property
    def answers(self) -> dict[str, Any]:
        return self.looked_up | self.given

    @cached_property
    def values(self) -> dict[str, Any]:
        """The model's values, with only the changes that the user or a look-up chose."""
        return {name: finding.value for name, finding in self.plan.findings.items()} | self.answers

    @cached_property
    def chances(self) -> dict[str, float]:
        return {name: self._chance_wrong(name) for name in self.plan.arguments}

    def _chance_wrong(self, name: str) -> float:
        argument, finding, said = self.plan.arguments[name], self.plan.findings[name], self.from_user.get(name)
        if (rows := self.plan.rows) and name == rows.name:
            return self._chance_of_another_row(rows)
        if said and said.kind == "value":
            return 0.0
        if said == UNUSABLE or (finding.chance == 1 and name not in self.answers):
            return 1.0
        if said and said.kind == "any" and (finding.status in DEFAULTS or _may_be_left_to_model(finding)):
            return 0.0
        if name not in self.heard:
            return risk.priced_chance(self.plan.config, argument, finding.status, finding.chance)
        return 1 - self.situation.belief.probability(name, argument.outcome(self.values[name]))

    def _chance_of_another_row(self, rows: RowBelief) -> float:
        """ "Either" makes one outcome of all the rows that are left, if the model's is among them."""
        belief, value = self.situation.belief, self.values[rows.name]
        is_indifferent = any(it.kind == "any" for name, it in self.from_user.items() if name in rows.questions)
        is_left = any(rows.candidates[each].value == value for each in rows.alive(belief))
        return MISREAD_CHANCE if is_indifferent and is_left else 1 - belief.probability(rows.name, value)

    @cached_property
    def doubted(self) -> list[str]:
        """The arguments that keep the call from running."""
        config, findings = self.plan.config, self.plan.findings
        heard = self.heard | {name for name, it in self.from_user.items() if it == UNUSABLE}
        return [
            name
            for name, argument in self.plan.arguments.items()
            if risk.holds(config, argument, "" if name in heard else findings[name].status, self.chances[name])
        ]

    @cached_property
    def settled(self) -> dict[str, Any]:
        """The values that a look-up may be run with, and each object whose fields all are."""
        arguments = self.plan.arguments
        values = {name: it.outcome(self.values[name]) for name, it in arguments.items() if name not in self.doubted}
        open_objects = {arguments[name].path[0] for name in self.doubted}
        return values | nest({it: values[name] for name, it in arguments.items() if it.path[0] not in open_objects}, {})

    def is_ready(self, bound: BoundLookup) -> bool:
        """Return whether a look-up has what it needs. Only a value with a source may select a record."""
        if bound.is_record:
            sourced = {name for name, each in self.plan.findings.items() if each.status in SOURCED}
            return set(bound.needs) <= (sourced | self.answers.keys()) - set(self.doubted)
        return all(name in self.settled for name in bound.needs)

    def call(self) -> dict[str, Any]:
        return nest({self.plan.arguments[name]: value for name, value in self.values.items()}, self.plan.call.proposed)

    def can_take(self, action: str) -> bool:
        return bool(self.situation.uses_left[self.plan.task.menu.index(action)])

    def choice(self, actions: Sequence[str], reason: str) -> Choice:
        return Choice(tuple(map(self.plan.task.menu.index, actions)), reason)


def _may_be_left_to_model(finding: Finding) -> bool:
    """ "Up to you" can leave a day or an option to the model, but not whose order it is or how much to pay."""
    return finding.status in LACKING and finding.shape in ("date", "choice", "boolean")


def decide(standing: Standing) -> Choice | Commit | Abstain:
    """Return the remedy that is expected to cost least."""
    plan, doubted = standing.plan, standing.doubted
    if plan.call.fault:
        return _returned(standing, plan.call.fault)
    if plan.call.amendment is not None:
        return committed(standing, plan.call.amendment)
    if names := for_the_model(standing):
        return _returned(standing, wording.for_the_model(names))
    if stale := [name for name, column in standing.tied.items() if not column]:
        return _returned(standing, wording.another_row(stale))
    return_cost = MODEL_TURN_COST + QUESTION_TOKENS * max(
        (_chance_only_user_knows(standing, it) for it in doubted), default=0
    )
    is_asking_cheaper = bool(doubted) and return_cost > QUESTION_TOKENS
    questions = _questions(standing) if is_asking_cheaper else []
    hold_cost = QUESTION_TOKENS if questions else return_cost
    if choice := _lookup(standing, hold_cost) or _judge(standing, hold_cost):
        return choice
    if questions and plan.rows and plan.rows.name in questions:
        stake = plan.findings[plan.rows.name].stake
        if choice := plan.rows.best_question(standing.situation, max(stake, READ_STAKE)):
            return choice
    elif questions:
        return standing.choice(questions, f"a question costs {hold_cost:.0f}, and going by the model {return_cost:.0f}")
    if doubted:
        return _returned(standing, " ".join(_doubt(standing, name) for name in doubted))
    return committed(standing, standing.call())


def for_the_model(standing: Standing) -> list[str]:
    """Return the amounts, quantities and permissions of a write that the user's answers would set.

    The operator's policy bounds those, and only the model holds it.
    """
    plan = standing.plan
    return [
        name
        for name, reading in standing.from_user.items()
        if reading.kind == "value" and name in plan.arguments and not plan.config.only_reads
        if is_models_to_set(argument := plan.arguments[name], plan.findings[name].shape)
        if plan.findings[name].chance == 1
        or argument.outcome(plan.findings[name].value) != argument.outcome(reading.value)
    ]


def committed(standing: Standing, values: dict[str, Any]) -> Commit | Abstain:
    confidence = 1.0 if standing.plan.call.amendment is not None else _confidence(standing)
    if fault := standing.plan.config.tool.fault(values):
        return _returned(standing, f"The arguments are not valid together ({fault}). Correct them.")
    return Commit(values, confidence, f"{percent(confidence)} sure, and no doubt is worth a model turn.")


def _confidence(standing: Standing) -> float:
    return math.prod(1 - standing.chances[name] for name, each in standing.plan.findings.items() if each.stake)


def _returned(standing: Standing, reason: str) -> Abstain:
    return Abstain({}, 0.0 if standing.plan.call.fault else _confidence(standing), reason, {})


def _doubt(standing: Standing, name: str) -> str:
    plan = standing.plan
    reading = standing.from_user.get(name, Reading("unclear") if standing.has_taken(name) else None)
    if plan.rows and name == plan.rows.name:
        question = plan.rows.best_question(standing.situation, math.inf)
        best = plan.task.actions[question.actions[0]].name if question else ""
        alive = plan.rows.alive(standing.situation.belief)
        return wording.several_fit(plan.findings[name], plan.rows, alive, best, plan.call.times_held)
    return wording.doubt(
        plan.findings[name], reading, name in standing.looked_up, plan.config.only_reads, plan.call.times_held
    )


def _chance_only_user_knows(standing: Standing, name: str) -> float:
    """Return the chance that the model, given this doubt, could only pass it on to the user."""
    plan, finding = standing.plan, standing.plan.findings[name]
    if name in standing.looked_up or standing.from_user.get(name) == UNUSABLE or finding.status in DEFAULTS:
        return 1.0
    if finding.status is Status.AMBIGUOUS:
        return 1.0
    if finding.status in SOURCED:  # only a high price has it confirmed
        return float(finding.chance * WRITE_STAKE <= MODEL_TURN_COST)
    is_findable = plan.call.can_look_up and (finding.kind == "reference" or finding.status is not Status.MISSING)
    is_findable = is_findable or name in plan.call.findable
    is_lacking = finding.status in LACKING and not finding.offered and plan.arguments[name].is_needed
    if not is_lacking or is_findable:
        return 0.0
    # The model may repeat a read that it is sure of. A write waits for the user even if it is right.
    return standing.chances[name] if plan.config.only_reads or finding.status is not Status.ABSENT else 1.0


def _questions(standing: Standing) -> list[str]:
    """Return what to ask in one turn: every doubt, and whatever else is worth a further line. Or nothing."""
    plan = standing.plan

    def can_ask(name: str) -> bool:
        if plan.findings[name].status is Status.AMBIGUOUS:
            is_misread = any(
                each.kind == "unclear" for event in standing.events[-1:] for each in event.readings.values()
            )
            return plan.rows is not None and name == plan.rows.name and not is_misread
        return standing.can_take(name) and wording.can_ask(
            plan.config, plan.call, plan.findings[name], plan.arguments[name]
        )

    waiting: set[str] = set()
    needed: set[str] = set()
    for action, bound in plan.lookups.items():
        if standing.can_take(action) and not standing.is_ready(bound) and waiting.isdisjoint(bound.needs):
            needed |= set(bound.needs)
            waiting |= set(bound.wanted) - needed
    doubted = [name for name in standing.doubted if name not in waiting] or standing.doubted
    guessed_options = [it for it in doubted if plan.findings[it].status in LACKING and not plan.arguments[it].is_needed]
    if not plan.call.may_ask or not all(map(can_ask, doubted)) or len(guessed_options) > _MAX_GUESSED_OPTIONS:
        return []
    joining = {
        name
        for name, finding in plan.findings.items()
        if not standing.has_asked
        and (finding.status in LACKING or finding.status is Status.DEFAULT_WRITTEN)
        and standing.chances[name] * finding.stake > FURTHER_QUESTION_COST
        and name not in waiting
        and (plan.config.only_reads or not is_models_to_set(plan.arguments[name], finding.shape))
        and can_ask(name)
    }
    return [name for name in plan.arguments if name in doubted or name in joining]


def _lookup(standing: Standing, hold_cost: float) -> Choice | None:
    """Return the look-up with the best gain per cost, among those that are ready and cheaper than what they save."""
    plan = standing.plan
    ready = [name for name, bound in plan.lookups.items() if standing.can_take(name) and standing.is_ready(bound)]
    if not ready:
        return None
    gains = standing.situation.gains()
    coverable = {each for name, bound in plan.lookups.items() if standing.can_take(name) for each in bound.wanted}
    rates = {}
    for name in ready:
        bound, gain = plan.lookups[name], gains[plan.task.menu.index(name)]
        saving = min(gain, hold_cost) if set(bound.wanted).isdisjoint(standing.doubted) else hold_cost
        if not plan.call.may_ask and not coverable.issuperset(standing.doubted):
            saving = 0.0  # the call goes back to the model whatever is found
        if bound.lookup.cost + _LEAST_SAVING < saving:
            rates[name] = gain / max(bound.lookup.cost, 1e-9)
    best = max(rates, key=rates.__getitem__, default=None)
    return standing.choice([best], "it has the best gain per cost, and costs less than it saves") if best else None


def _judge(standing: Standing, hold_cost: float) -> Choice | None:
    """A judge pays where it is likely enough to clear every doubt, and so save the hold."""
    plan, doubted = standing.plan, standing.doubted
    if not plan.call.uses_judge or not doubted or plan.config.only_reads:
        return None
    actions = {action.name for action in plan.task.actions}
    if not all(
        JUDGE + it in actions and standing.can_take(JUDGE + it) and it not in standing.from_user for it in doubted
    ):
        return None
    if any(name in standing.looked_up or plan.findings[name].status in DEFAULTS for name in doubted):
        return None
    saving = hold_cost * math.prod(1 - standing.chances[name] for name in doubted)
    if saving <= JUDGE_COST * len(doubted):
        return None
    return standing.choice([JUDGE + doubted[0]], f"it costs {JUDGE_COST:.0f}, and is expected to save {saving:.0f}")
