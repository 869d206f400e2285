"""One call's findings as a task for the engine: a belief about each argument, and the ways to find out more."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from worthasking.check.arguments import Argument, flatten
from worthasking.check.findings import SOURCED, Finding, Status
from worthasking.check.kinds import shape_of
from worthasking.conversation.index import Conversation
from worthasking.core.actions import Action
from worthasking.core.belief import Belief, Factor
from worthasking.core.decisions import percent
from worthasking.core.hypotheses import Hypotheses
from worthasking.core.machine import Event, Turn
from worthasking.core.variables import Variable, value_key
from worthasking.gate import risk
from worthasking.gate.config import FURTHER_QUESTION_COST, JUDGE_COST, Config
from worthasking.gate.lookups import BoundLookup
from worthasking.gate.state import CallState, SavedLookup, SavedSetup
from worthasking.gate.which import RowBelief
from worthasking.lazy import cached_property
from worthasking.task import Task

JUDGE = "judge:"

_OPEN_BITS = 16.0
_MAX_TILT = 3
_JUDGE_ERROR_RATE = 0.01
_LEAST_SHARE = 1e-9
"""No value is ruled out, so that the user can always correct one."""


@dataclass(frozen=True, eq=False)
class Plan:
    """`conversation` is there while the call is in the process that examined it."""

    config: Config
    call: CallState
    arguments: Mapping[str, Argument]
    conversation: Conversation | None = None

    @classmethod
    def of(cls, config: Config, call: CallState, conversation: Conversation | None = None) -> Self:
        """Price a call's findings again under a gate, whose schema and stakes need not be those that they had."""
        config, known = config.for_call(call.proposed), {finding.argument: finding for finding in call.findings}
        arguments, findings = {each.name: each for each in flatten(config.call, call.proposed)}, []
        for name, argument in arguments.items():
            found = known.get(name)
            if found is None or not (found.value is None or argument.allows(found.value)):
                status, why = Status.MISSING if argument.is_needed else Status.DEFAULT, "the schema has changed"
                found = Finding(shape=shape_of(argument, None), status=status, why=why, argument=name)
            findings.append(risk.priced(config, argument, found, is_fresh=found is not known.get(name)))
        return cls(config, call.model_copy(update={"findings": findings}), arguments, conversation)

    @property
    def is_clear(self) -> bool:
        """Whether the call can run as it is, with nothing to ask or to look up."""
        call = self.call
        return not (
            call.fault or call.amendment is not None or any(each.holds for each in call.findings) or self.lookups
        )

    @cached_property
    def rows(self) -> RowBelief | None:
        """The rows of the first argument that is held because several fit. A habit or a sample can only tilt them."""
        found = next((it for it in self.call.findings if it.holds and it.status is Status.AMBIGUOUS and it.pick), None)
        if found is None or found.pick is None:
            return None
        counts = {value_key(value): count for value, count in self.call.hints.get(found.argument, ())}
        most = max(counts.values(), default=0) + 1
        weights = [1 + _MAX_TILT * counts.get(value_key(each.value), 0) / most for each in found.pick.fitting]
        return RowBelief(found.argument, found.pick.fitting, weights, tuple(self.arguments))

    def is_question(self, action: str) -> bool:
        return action in self.arguments or (self.rows is not None and action in self.rows.questions)

    def offers(self, turn: Turn) -> bool:
        return {action.name for action in self.task.actions}.issuperset(turn.actions)

    def still_of_use(self, events: Sequence[Event]) -> list[Event]:
        """Return saved events without what this gate, whose look-ups may have changed, would not have found out."""
        kept = []
        for event in (each for each in events if each.turn is None or self.offers(each.turn)):
            if event.turn and (bound := self.lookups.get(event.turn.actions[0])):
                event = Event(event.turn, {name: it for name, it in event.readings.items() if name in bound.wanted})
            kept.append(event)
        return kept

    @cached_property
    def findings(self) -> dict[str, Finding]:
        return {finding.argument: finding for finding in self.call.findings}

    @cached_property
    def lookups(self) -> dict[str, BoundLookup]:
        """The look-ups that can find something here. None overrules a value that has a source, or the user's words."""
        settled = SOURCED | {Status.CONTRADICTED, Status.OTHER_ROW, Status.LEFT_OUT}
        open_names = [name for name, finding in self.findings.items() if finding.status not in settled]
        found = {name: [it for it in open_names if each.reports(it)] for name, each in self.config.all_lookups.items()}
        return {name: replace(self.config.all_lookups[name], wanted=tuple(it)) for name, it in found.items() if it}

    @cached_property
    def task(self) -> Task:
        rows = self.rows
        others = [each for name, each in self.arguments.items() if not rows or name != rows.name]
        belief = Belief([*map(self._factor, others), *([rows.factor] if rows else ())])
        actions = [*(Action(each.name) for each in others), *(rows.actions if rows else ())]
        for name, bound in self.lookups.items():
            # Even a sure look-up leaves room for the user to correct it, and none is worse than a guess.
            sizes = [belief.variable(each).size for each in bound.wanted if self.arguments[each].choices]
            noise = min(max(1 - bound.lookup.reliability, 1e-6), 1 - 1 / max(min(sizes, default=10**6), 2))
            actions.append(Action(name, bound.lookup.kind, variables=bound.wanted, cost=bound.lookup.cost, noise=noise))
        for name, finding in self.findings.items() if self.call.uses_judge else ():
            if finding.value is not None and finding.status is not Status.AMBIGUOUS and belief.variable(name).size > 1:
                actions.append(Action(JUDGE + name, "tool", variables=[name], cost=JUDGE_COST, noise=_JUDGE_ERROR_RATE))
        return Task(
            belief,
            actions,
            targets=list(self.arguments),
            weights={rows.name: 1.0} if rows else None,  # so that receipts show each column's bits
            if_wrong=None if rows else {name: finding.stake for name, finding in self.findings.items()},
            required=[name for name, each in self.findings.items() if each.holds and self.arguments[name].is_needed],
            abstain_cost=math.inf,
            extra_question_cost=FURTHER_QUESTION_COST,
            notes={name: f"{it.why}; {percent(it.chance)} likely wrong" for name, it in self.findings.items()},
        )

    def _factor(self, argument: Argument) -> Factor:
        """The model's value gets what its chance leaves. The rest goes first to what the user or a habit suggests."""
        finding, name = self.findings[argument.name], argument.name
        chance = risk.priced_chance(self.config, argument, finding.status, finding.chance)
        own = [argument.outcome(finding.value)] if chance < 1 else []
        hints = [(value, 0.5**rank) for rank, value in enumerate(finding.offered)] or self.call.hints.get(name, [])
        values = argument.outcomes or tuple({value_key(it): it for it in (*own, *finding.offered)}.values())
        variable = Variable(
            name, values, argument.description, 0 if argument.choices else _OPEN_BITS, schema=argument.form
        )
        weights = [0.01] * len(values) + [1.0] * variable.is_open
        for value, weight in [*hints, *((value, 0.0) for value in finding.excluded)]:
            if (code := variable.code(value)) is not None:
                weights[code] = max(weight, _LEAST_SHARE)
        own_code = variable.code(own[0]) if own else None
        rest = sum(weight for code, weight in enumerate(weights) if code != own_code)
        shares = [
            1 - chance if code == own_code else max(chance, _LEAST_SHARE) * weight / rest
            for code, weight in enumerate(weights)
        ]
        return Factor(Hypotheses({name: variable}, {name: np.arange(variable.size)}), np.array(shares) / sum(shares))

    def with_setup(self) -> CallState:
        config = self.config
        lookups = {
            name: SavedLookup(
                finds=it.finds,
                needs=it.needs,
                cost=it.lookup.cost,
                reliability=it.lookup.reliability,
                kind=it.lookup.kind,
            )
            for name, it in config.lookups.items()
        }
        prices: Any = config.if_wrong if isinstance(config.if_wrong, Mapping) else {}
        usual = None if prices else config.if_wrong
        setup = SavedSetup(
            parameters=config.tool.bare_schema,
            only_reads=config.only_reads,
            usual_price=usual if isinstance(usual, int | float) else None,
            prices=dict(prices),
            lookups=lookups,
        )
        return self.call.model_copy(update={"setup": setup})
