"""Two doors, an indicator that may be worth reading, and the controllers that decide."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from worthasking.core.actions import Action
from worthasking.core.belief import Belief
from worthasking.core.losses import Loss
from worthasking.core.policies import Choice
from worthasking.core.situation import Situation
from worthasking.inquiry import Inquiry
from worthasking.studies.lab.figures import Figures
from worthasking.studies.lab.planning import bayes_optimal, endings
from worthasking.task import Task

SAFE_POINTS, UNSAFE_POINTS = 10.0, -14.0
MISTAKE_POINTS = SAFE_POINTS - UNSAFE_POINTS
BITS_PER_POINT = 2 / MISTAKE_POINTS
"""log2 C per point. At this scale the one bit in doubt is worth what knowing the safe door is: half a mistake."""

SIDES = ("left", "right")
_NOT_YET = "nothing yet"


class State(NamedTuple):
    safe: str
    tracked: str
    """The side that the indicator is wired to show."""


@dataclass(frozen=True)
class Doors:
    """A world, or a controller's model of one.

    lean: how much more often the indicator says "left", whatever the truth.
    left_chance: the probability that the left door is safe, before any reading that is paid for.
    relevant: whether the indicator tracks the safe door, rather than a coin.
    visible: the indicator is in plain view and says "left". Inspecting it shows the same again.
    late: the reading arrives after the choice of door is locked.
    most_looks: how often it can be read, each reading erring independently.
    """

    accuracy: float = 0.9
    cost: float = 1.0
    lean: float = 0.0
    left_chance: float = 0.5
    relevant: bool = True
    visible: bool = False
    late: bool = False
    most_looks: int = 1

    @property
    def states(self) -> dict[State, float]:
        left = self.accuracy if self.visible else self.left_chance
        chances = {"left": left, "right": 1 - left}
        if self.relevant:
            return {State(side, side): chances[side] for side in SIDES}
        return {State(safe, tracked): chances[safe] / 2 for safe, tracked in product(SIDES, SIDES)}

    def shown(self, tracked: str) -> dict[str, float]:
        """Return the probability of each thing that an inspection can show before the door locks."""
        if self.late or self.visible:
            return {_NOT_YET if self.late else "left": 1.0}
        left = min(max((self.accuracy if tracked == "left" else 1 - self.accuracy) + self.lean, 0.0), 1.0)
        return {"left": left, "right": 1 - left}

    def readings(self, action: str, state: State) -> Mapping[str | None, float]:
        return {None if each == _NOT_YET else each: chance for each, chance in self.shown(state.tracked).items()}

    def task(self) -> Task:
        """Return the task of picking the safe door, with mistakes priced in points."""
        prior = Belief.joint([state._asdict() for state in self.states], list(self.states.values()))
        outcomes = (*SIDES, _NOT_YET)
        looks = [
            Action(
                f"look {number}",
                "tool",
                variables=("tracked",),
                cost=self.cost,
                likelihood=self.shown,
                outcomes=outcomes,
            )
            for number in range(1, self.most_looks + 1)
        ]
        return Task(prior, looks, if_wrong={"safe": MISTAKE_POINTS}, abstain_cost=np.inf)


Controller = Callable[[Doors], Inquiry]


@dataclass(frozen=True)
class FreeEnergyController:
    """Looks when that lowers expected free energy, with log2 C = `bits_per_point` × points.

    plans: whether the pragmatic term counts the better choice of door that a reading leads to. Without it, looking is
        worth its information alone, and this is the engine's own rule under `preferences`.
    epistemic: whether the information counts at all.
    indiscriminate: count information about anything, whenever it arrives, and not only about the door in time.
    preferences: weights on what the indicator says, beside the points.
    """

    plans: bool = False
    epistemic: bool = True
    indiscriminate: bool = False
    bits_per_point: float = BITS_PER_POINT
    preferences: Mapping[str, float] = field(default_factory=lambda: {"left": 1, "right": 1})

    def __call__(self, model: Doors) -> Inquiry:
        priced = (replace(model, late=False) if self.indiscriminate else model).task()
        targets = State._fields if self.indiscriminate else ("safe",)
        task = replace(priced, if_wrong=None, targets=targets, preferences=self.preferences)
        policy = self._choose if self.plans or not self.epistemic else "information"
        return Inquiry(task, policy=policy, min_bits_per_token=self.bits_per_point, lookahead=False)

    def _choose(self, situation: Situation) -> Choice | None:
        gains = situation.gains()
        if not self.epistemic:
            gains -= situation.gains(loss=Loss({"safe": 1.0}))
        if self.plans:
            gains += self.bits_per_point * situation.gains(loss=Loss({"safe": MISTAKE_POINTS}, in_bits=False))
        worthwhile = (situation.pays(gains, situation.costs) & situation.is_available).nonzero()[0]
        return Choice((int(worthwhile[0]),), "it lowers expected free energy") if len(worthwhile) else None


CONTROLLERS: dict[str, Controller] = {
    "myopic": lambda model: Inquiry(model.task(), policy="never_ask"),
    "Bayes-optimal": lambda model: Inquiry(model.task(), policy=bayes_optimal),
    "one-step VOI": lambda model: Inquiry(model.task(), lookahead=False),
    "VOI": lambda model: Inquiry(model.task()),
    "EFE": FreeEnergyController(),
    "planning EFE": FreeEnergyController(plans=True),
}


def score(controller: Controller, world: Doors, model: Doors | None = None) -> Figures:
    """Return exact expectations for a controller that believes `model`, which by default is the truth.

    There is no walking away: an inquiry that abstains opens the door of its best guess.
    """
    totals = np.zeros(5)
    for end in endings(controller(model or world), world.states, world.readings):
        assert end.step is not None
        right = sum(chance for state, chance in end.chances.items() if state.safe == end.step.values["safe"])
        totals += [right, *np.multiply(end.chance, [end.spent, len(end.actions), end.step.confidence, end.seconds])]
    right, spent, looks, confidence, seconds = totals.tolist()
    points = UNSAFE_POINTS + MISTAKE_POINTS * right - spent
    figures = {"return": points, "looks": looks, "right": right, "confidence": confidence, "seconds": seconds}
    return {name: round(figure, 10) + 0.0 for name, figure in figures.items()}
