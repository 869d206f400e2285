"""The task that a proposed call poses, and the order in which to work on it."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import pydantic

from worthasking.conversation.tools import Tool
from worthasking.core.actions import QUESTION_TOKENS, Action
from worthasking.core.policies import Choice, best_single_turn
from worthasking.core.situation import Situation
from worthasking.gate.arguments import Argument, nest
from worthasking.gate.call_priors import CHANCE_WRONG, Joint, call_belief
from worthasking.gate.lookups import BoundLookup
from worthasking.gate.records import RecordTable
from worthasking.gate.support import Support
from worthasking.gate.support.profile import profile_of
from worthasking.language import word_set
from worthasking.task import Task

FURTHER_QUESTION_TOKENS = 4.0

_MOST_DEFAULTS_JOINING = 6
_PLUMBING = word_set("token cursor offset page timeout retries verbose debug key secret password headers metadata url")


class SavedLookup(pydantic.BaseModel):
    finds: tuple[str, ...]
    needs: tuple[str, ...]
    cost: float
    reliability: float
    kind: Literal["retrieve", "tool"]


class SavedSetup(pydantic.BaseModel):
    """The gate's settings, so that a report needs no gate. Resuming takes them from the gate itself."""

    parameters: dict[str, Any]
    usual_price: float
    prices: dict[str, float]
    lookups: dict[str, SavedLookup]


class SavedCall(pydantic.BaseModel):
    """All that is particular to one call. With the gate's own settings, it gives the same task in any process."""

    version: Literal[1] = 1
    id: str
    tool: str
    schema_digest: str
    proposed: dict[str, Any]
    supports: dict[str, Support]
    hints: dict[str, list[tuple[Any, float]]] = {}
    joints: list[Joint] = []
    uses_records: bool = False
    has_run: bool = False
    setup: SavedSetup | None = None
    stopped_because: str = ""
    """Why no question may be put, such as that the user has just said to stop."""


@dataclass(frozen=True)
class Prices:
    """by_name: what `if_wrong` gave for an argument, or for an object around it."""

    usual: float
    by_name: Mapping[str, float]

    def of(self, argument: Argument) -> float:
        names = (".".join(argument.path[:length]) for length in range(len(argument.path), 0, -1))
        return next((self.by_name[name] for name in names if name in self.by_name), self.usual)


@dataclass(frozen=True, eq=False)
class Plan:
    call: SavedCall
    supports: Mapping[Argument, Support]
    prices: Prices
    lookups: Mapping[str, BoundLookup]
    records: RecordTable | None

    @cached_property
    def arguments(self) -> dict[str, Argument]:
        return {argument.name: argument for argument in self.supports}

    @cached_property
    def task(self) -> Task:
        records = self.records if self.call.uses_records else None
        belief = call_belief(self.supports, self.call.hints, self.call.joints, records, self.prices.by_name)
        actions = [
            Action(each.name, opens_turn=support.standing != "default" or each.name in self.prices.by_name)
            for each, support in self.supports.items()
        ]
        for name, bound in self.lookups.items():
            known = (each for each in self.supports if bound.reports(each.name))
            if finds := [each.name for each in known if not self.supports[each].is_supported]:
                # Even a sure look-up leaves room for the user to correct it, and none is worse than a guess.
                sizes = [belief.variable(each).size for each in finds if self.arguments[each].choices]
                noise = min(max(1 - bound.lookup.reliability, 1e-6), 1 - 1 / max(min(sizes, default=10**6), 2))
                actions.append(Action(name, bound.lookup.kind, variables=finds, cost=bound.lookup.cost, noise=noise))
        stakes = {name: self.prices.of(argument) for name, argument in self.arguments.items()}
        # A guess at an option that costs little to get wrong is dropped for the default. Others must be settled.
        required = [
            each.name
            for each, support in self.supports.items()
            if each.is_needed or (support.standing == "doubted" and stakes[each.name] > 3 * QUESTION_TOKENS)
        ]
        return Task(
            belief,
            actions,
            if_wrong=stakes,
            required=required,
            abstain_cost=math.inf,
            extra_question_cost=FURTHER_QUESTION_TOKENS,
            notes={argument.name: support.note for argument, support in self.supports.items()},
        )

    @cached_property
    def _never_asked(self) -> list[int]:
        """What was said is not asked again unless that alone pays for a turn, and only a few defaults tag along."""
        quiet, joining = [], 0
        for index, (argument, support) in enumerate(self.supports.items()):
            if support.is_supported and CHANCE_WRONG[support.standing] * self.prices.of(argument) <= QUESTION_TOKENS:
                quiet.append(index)
            elif support.standing == "default" and argument.name not in self.prices.by_name:
                is_for_people = argument.schema.get("type") != "object" and _PLUMBING.isdisjoint(
                    profile_of(argument).words
                )
                joining += is_for_people
                if not is_for_people or joining > _MOST_DEFAULTS_JOINING:
                    quiet.append(index)
        return quiet

    def saved(self, tool: Tool) -> dict[str, Any]:
        lookups = {
            name: SavedLookup(
                finds=it.finds,
                needs=it.needs,
                cost=it.lookup.cost,
                reliability=it.lookup.reliability,
                kind=it.lookup.kind,
            )
            for name, it in self.lookups.items()
        }
        setup = SavedSetup(
            parameters=tool.bare_schema,
            usual_price=self.prices.usual,
            prices=dict(self.prices.by_name),
            lookups=lookups,
        )
        call = self.call.model_copy(update={"setup": setup})
        return {"version": call.version} | call.model_dump(mode="json", exclude_defaults=True)

    def settled(self, situation: Situation) -> dict[str, Any]:
        """Return the arguments whose values are sure enough to act on, and each object whose fields all are."""
        values = {}
        for name in self.arguments:
            chances = situation.belief.factor_of(name).marginal(name)
            listed, code = situation.belief.variable(name).values, int(chances.argmax())
            if code < len(listed) and chances[code] >= situation.settings.min_confidence:
                values[name] = listed[code]
        unsettled = {argument.path[0] for name, argument in self.arguments.items() if name not in values}
        whole = {each: values[name] for name, each in self.arguments.items() if each.path[0] not in unsettled}
        return values | nest(whole, {})

    def choose(self, situation: Situation, unreadable: Collection[str]) -> Choice | None:
        """Take the best turn, holding back each look-up, and the question it would save, until it has what it needs.

        unreadable: arguments that got an answer which could not be used.
        """
        menu, uses_left = self.task.menu, situation.uses_left.copy()
        uses_left[self._never_asked] = 0
        held = []
        waiting = [(index, action) for index, action in enumerate(self.task.actions) if action.name in self.lookups]
        settled = self.settled(situation) if any(self.lookups[action.name].needs for _, action in waiting) else {}
        for index, action in waiting:
            if uses_left[index] and any(name not in settled for name in self.lookups[action.name].needs):
                uses_left[index] = 0
                held += [menu.index(name) for name in action.reads]
        choice = None
        if held:
            fewer = uses_left.copy()
            fewer[held] = 0
            choice = best_single_turn(replace(situation, uses_left=fewer))
        choice = choice or best_single_turn(replace(situation, uses_left=uses_left))
        again = tuple(index for index in map(menu.index, unreadable) if situation.uses_left[index])
        return choice or (Choice(again, "the answer could not be used") if again else None)
