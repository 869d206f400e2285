"""Two doors and an indicator that may be worth reading.

First come the world and its controllers. The study then gives the worked case, a sweep, cues that must not be bought,
and the falsification ladder.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from worthasking.core.actions import Action, checked_amount
from worthasking.core.belief import Belief
from worthasking.core.losses import Loss
from worthasking.core.policies import Choice
from worthasking.core.situation import Situation
from worthasking.errors import InputError
from worthasking.inquiry import Inquiry
from worthasking.studies.lab import Figures
from worthasking.studies.lab.planning import bayes_optimal, trajectories
from worthasking.task import Task

SAFE_POINTS, UNSAFE_POINTS = 10.0, -14.0
MISTAKE_POINTS = SAFE_POINTS - UNSAFE_POINTS
BITS_PER_POINT = 2 / MISTAKE_POINTS
"""log2 C per point. At this scale the one bit in doubt is worth what knowing the safe door is: half a mistake."""

SIDES = ("left", "right")
_NOT_YET = "nothing yet"


class DoorState(NamedTuple):
    """What is hidden from a controller."""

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
    def states(self) -> dict[DoorState, float]:
        left = self.accuracy if self.visible else self.left_chance
        chances = {"left": left, "right": 1 - left}
        if self.relevant:
            return {DoorState(side, side): chances[side] for side in SIDES}
        return {DoorState(safe, tracked): chances[safe] / 2 for safe, tracked in product(SIDES, SIDES)}

    def shown(self, tracked: str) -> dict[str, float]:
        """Return the probability of each thing that an inspection can show before the door locks."""
        if self.late or self.visible:
            return {_NOT_YET if self.late else "left": 1.0}
        left = min(max((self.accuracy if tracked == "left" else 1 - self.accuracy) + self.lean, 0.0), 1.0)
        return {"left": left, "right": 1 - left}

    def readings(self, action: str, state: DoorState) -> Mapping[str | None, float]:
        return {None if each == _NOT_YET else each: chance for each, chance in self.shown(state.tracked).items()}

    def task(self) -> Task:
        """Return the task of picking the safe door, with mistakes priced in points."""
        prior = Belief.joint([state._asdict() for state in self.states], list(self.states.values()))
        outcomes = (*SIDES, _NOT_YET)
        look = Action("look", "tool", variables=("tracked",), cost=self.cost, likelihood=self.shown, outcomes=outcomes)
        looks = [replace(look, name=f"look {number}") for number in range(1, self.most_looks + 1)]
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
        targets = DoorState._fields if self.indiscriminate else ("safe",)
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
    for end in trajectories(controller(model or world), world.states, world.readings):
        assert end.step is not None
        right = sum(chance for state, chance in end.chances.items() if state.safe == end.step.values["safe"])
        totals += [right, *np.multiply(end.chance, [end.spent, len(end.actions), end.step.confidence, end.seconds])]
    right, spent, looks, confidence, seconds = totals.tolist()
    points = UNSAFE_POINTS + MISTAKE_POINTS * right - spent
    figures = {"return": points, "looks": looks, "right": right, "confidence": confidence, "seconds": seconds}
    return {name: round(figure, 10) + 0.0 for name, figure in figures.items()}


_SWEPT = ("myopic", "Bayes-optimal", "VOI", "EFE", "planning EFE")
_ACCURACIES = [percent / 100 for percent in range(50, 101, 5)]
_COSTS = [half / 2 for half in range(1, 25, 2)]
_MOST_LOOKS = 5
_TIMINGS = 3


def two_door(accuracy: float = Doors.accuracy, cost: float = Doors.cost) -> Figures:
    """Return every figure for an indicator of this accuracy and cost. All but the timings are exact expectations."""
    if not isinstance(accuracy, float | int) or not 0.5 <= accuracy <= 1:
        raise InputError(f"The accuracy is {accuracy!r:.60}. Give a probability from 0.5 (a coin) to 1, such as 0.9.")
    world = Doors(accuracy, checked_amount(cost, "The cost", most=1e6))
    inquiry = CONTROLLERS["VOI"](world)
    inquiry.next()
    (look,) = inquiry.receipts[0].candidates
    at_once = score(CONTROLLERS["myopic"], world)["return"]
    return {
        "world": "two-door",
        "simulated": True,
        "safe_points": SAFE_POINTS,
        "unsafe_points": UNSAFE_POINTS,
        "accuracy": world.accuracy,
        "cost": world.cost,
        "commit_return": at_once,
        "inspect_return": round(at_once + look.gain - look.cost, 10),
        "information_bits": look.free_energy.epistemic_bits,
        "bits_per_point": BITS_PER_POINT,
        "sweep": _sweep(),
        "cues": _cues(world),
        "ladder": _ladder(world),
    }


def _case(name: str, controllers: Mapping[str, Controller], world: Doors, model: Doors | None = None) -> Figures:
    scores = {label: score(controller, world, model) for label, controller in controllers.items()}
    for each in scores.values():
        del each["seconds"]
    return {"case": name, "controllers": scores}


def _named(*names: str) -> dict[str, Controller]:
    return {name: CONTROLLERS[name] for name in names}


def _sweep() -> Figures:
    """Each grid has a row for each accuracy and a column for each cost."""
    worlds = [[Doors(accuracy, cost) for cost in _COSTS] for accuracy in _ACCURACIES]
    scores = {name: [[score(CONTROLLERS[name], world) for world in row] for row in worlds] for name in _SWEPT}
    controllers = {}
    for name, grid in scores.items():
        regrets = [
            [round(best["return"] - own["return"], 8) + 0.0 for own, best in zip(*rows, strict=True)]
            for rows in zip(grid, scores["Bayes-optimal"], strict=True)
        ]
        flat = [regret for row in regrets for regret in row]
        controllers[name] = {
            "mean_regret": sum(flat) / len(flat),
            "worst_regret": max(flat),
            "optimal_share": flat.count(0) / len(flat),
            "regret": regrets,
            "inspects": [[each["looks"] > 0 for each in row] for row in grid],
        }
    return {"accuracies": _ACCURACIES, "costs": _COSTS, "controllers": controllers}


def _cues(world: Doors) -> list[Figures]:
    controllers = _named(*_SWEPT)
    controllers["indiscriminate EFE"] = FreeEnergyController(indiscriminate=True)
    worlds = {
        "useful": world,
        "scrambled": replace(world, accuracy=0.5),
        "already visible": replace(world, visible=True),
        "too late": replace(world, late=True),
        "irrelevant": replace(world, relevant=False),
    }
    return [_case(name, controllers, each) for name, each in worlds.items()]


def _free_energies(**settings: Any) -> dict[str, Controller]:
    return {"EFE": FreeEnergyController(**settings), "planning EFE": FreeEnergyController(plans=True, **settings)}


def _ladder(world: Doors) -> list[Figures]:
    coin, repeatable = replace(world, accuracy=0.5), replace(world, most_looks=_MOST_LOOKS)
    seekers = _named("VOI", "EFE", "planning EFE")
    planners = _named("Bayes-optimal", "one-step VOI") | seekers
    # With one look, any accuracy above a coin's opens the same door. So a wrong model may read the indicator again.
    models = {
        "sound": repeatable,
        "overconfident": replace(repeatable, accuracy=1 - (1 - world.accuracy) / 10),
        "underconfident": replace(repeatable, accuracy=0.5 + (world.accuracy - 0.5) / 4),
        "shifted": replace(repeatable, lean=0.9 * (1 - world.accuracy)),
    }
    rungs = {
        "Scramble the cue": [
            _case("the model knows", seekers, coin),
            _case("the model does not know", seekers, coin, model=world),
        ],
        "Remove the epistemic term": [
            _case("with the term", _free_energies(), world),
            _case("without it", _free_energies(epistemic=False), world),
        ],
        "Compare with value of information": [
            _case("one look", planners, world),
            _case("one look, left 95% safe", planners, replace(world, left_chance=0.95)),
            _case(f"up to {_MOST_LOOKS} looks", planners, repeatable),
        ],
        "Get the likelihood wrong": [_case(name, seekers, repeatable, model) for name, model in models.items()],
        "Change the preferences": [
            _case(f"as set, up to {_MOST_LOOKS} looks", _free_energies(), repeatable),
            _case("10 times wider", _free_energies(bits_per_point=BITS_PER_POINT / 10), repeatable),
            _case("10 times sharper", _free_energies(bits_per_point=BITS_PER_POINT * 10), repeatable),
            _case("conflict: dreads reading 'right'", _free_energies(preferences={"right": 1 / 16}), world),
            _case("conflict: likes 'left', scrambled cue", _free_energies(preferences={"left": 16}), coin),
        ],
        "Account for compute": [_timed(repeatable)],
    }
    return [{"rung": number, "title": title, "cases": rungs[title]} for number, title in enumerate(rungs, 1)]


def _timed(world: Doors) -> Figures:
    """`break_even_points_per_second` is the price of compute at which a controller does no better than the myopic."""
    scores = {
        name: min((score(controller, world) for _ in range(_TIMINGS)), key=lambda each: each["seconds"])
        for name, controller in CONTROLLERS.items()
    }
    for each in scores.values():
        gain, seconds = (each[key] - scores["myopic"][key] for key in ("return", "seconds"))
        each["break_even_points_per_second"] = gain / seconds if gain > 0 and seconds > 0 else None
    return {"case": f"up to {world.most_looks} looks", "controllers": scores}
