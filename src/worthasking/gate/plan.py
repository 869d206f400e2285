"""One call's findings as a task for the engine: a belief about each argument, and the ways to find out more."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from worthasking.core.actions import Action
from worthasking.core.belief import Belief, Factor
from worthasking.core.decisions import percent
from worthasking.core.hypotheses import Hypotheses
from worthasking.core.variables import Variable, value_key
from worthasking.gate import risk
from worthasking.gate.arguments import Argument, flatten
from worthasking.gate.config import FURTHER_QUESTION_COST, JUDGE_COST, Config
from worthasking.gate.evidence.facts import SOURCED
from worthasking.gate.kinds import shape_of
from worthasking.gate.lookups import BoundLookup
from worthasking.gate.risk import Finding
from worthasking.gate.saved import SavedCall, SavedLookup, SavedSetup
from worthasking.task import Task

JUDGE = "judge:"

_OPEN_BITS = 16.0
_JUDGE_ERROR_RATE = 0.1
_LEAST_SHARE = 1e-9
"""No value is ruled out, so that the user can always correct one."""


@dataclass(frozen=True, eq=False)
class Plan:
    config: Config
    call: SavedCall
    arguments: Mapping[str, Argument]

    @classmethod
    def of(cls, config: Config, call: SavedCall, arguments: Sequence[Argument] | None = None) -> Self:
        """Price a call's findings under a gate, whose schema and stakes need not be those that they were found with."""
        config, is_fresh = config.for_call(call.proposed), arguments is not None
        arguments = list(flatten(config.call, call.proposed)) if arguments is None else arguments
        known = {finding.argument: finding for finding in call.findings}
        findings = []
        for argument in arguments:
            finding = known.get(argument.name)
            if finding is None or not (finding.value is None or is_fresh or argument.allows(finding.value)):
                status = "missing" if argument.is_needed else "default"
                finding = Finding(
                    shape=shape_of(argument, None),
                    status=status,
                    why="the schema has changed",
                    argument=argument.name,
                    chance=risk.FIXED_CHANCES[status],
                )
            holds = risk.holds(config, argument, finding.status, risk.priced_chance(config, argument, finding))
            findings.append(replace(finding, stake=config.stake_of(argument), holds=holds))
        return cls(config, call.model_copy(update={"findings": findings}), {each.name: each for each in arguments})

    @cached_property
    def findings(self) -> dict[str, Finding]:
        return {finding.argument: finding for finding in self.call.findings}

    @cached_property
    def lookups(self) -> dict[str, BoundLookup]:
        """The look-ups that can find something here. None overrules a value that has a source."""
        open_names = [name for name, finding in self.findings.items() if finding.status not in SOURCED]
        found = {name: [it for it in open_names if each.reports(it)] for name, each in self.config.all_lookups.items()}
        return {name: replace(self.config.all_lookups[name], wanted=tuple(it)) for name, it in found.items() if it}

    @cached_property
    def task(self) -> Task:
        belief = Belief([self._factor(argument) for argument in self.arguments.values()])
        actions = [Action(name) for name in self.arguments]
        for name, bound in self.lookups.items():
            # Even a sure look-up leaves room for the user to correct it, and none is worse than a guess.
            sizes = [belief.variable(each).size for each in bound.wanted if self.arguments[each].choices]
            noise = min(max(1 - bound.lookup.reliability, 1e-6), 1 - 1 / max(min(sizes, default=10**6), 2))
            actions.append(Action(name, bound.lookup.kind, variables=bound.wanted, cost=bound.lookup.cost, noise=noise))
        for name, finding in self.findings.items() if self.call.uses_judge else ():
            if finding.value is not None and belief.variable(name).size > 1:
                actions.append(Action(JUDGE + name, "tool", variables=[name], cost=JUDGE_COST, noise=_JUDGE_ERROR_RATE))
        return Task(
            belief,
            actions,
            if_wrong={name: finding.stake for name, finding in self.findings.items()},
            required=[name for name, each in self.findings.items() if each.holds and self.arguments[name].is_needed],
            abstain_cost=math.inf,
            extra_question_cost=FURTHER_QUESTION_COST,
            notes={name: f"{it.why}; {percent(it.chance)} likely wrong" for name, it in self.findings.items()},
        )

    def _factor(self, argument: Argument) -> Factor:
        """The model's value gets what its chance leaves. The rest goes first to what the user or a habit suggests."""
        finding, name = self.findings[argument.name], argument.name
        chance = risk.priced_chance(self.config, argument, finding)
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

    def with_setup(self) -> SavedCall:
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
