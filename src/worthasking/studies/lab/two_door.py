"""The two-door study: the worked case, a sweep, cues that must not be bought, and the falsification ladder."""

from collections.abc import Mapping
from dataclasses import replace

from worthasking.core.actions import checked_amount
from worthasking.errors import InputError
from worthasking.studies.lab.doors import (
    BITS_PER_POINT,
    CONTROLLERS,
    SAFE_POINTS,
    UNSAFE_POINTS,
    Controller,
    Doors,
    FreeEnergyController,
    score,
)
from worthasking.studies.lab.figures import Figures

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


def _ladder(world: Doors) -> list[Figures]:
    rungs = {
        "Scramble the cue": _scrambled,
        "Remove the epistemic term": _ablated,
        "Compare with value of information": _against_value_of_information,
        "Get the likelihood wrong": _mistaken,
        "Change the preferences": _other_preferences,
        "Account for compute": _timed,
    }
    return [{"rung": n, "title": title, "cases": rung(world)} for n, (title, rung) in enumerate(rungs.items(), 1)]


def _scrambled(world: Doors) -> list[Figures]:
    controllers, scrambled = _named("VOI", "EFE", "planning EFE"), replace(world, accuracy=0.5)
    return [
        _case("the model knows", controllers, scrambled),
        _case("the model does not know", controllers, scrambled, model=world),
    ]


def _both_free_energies(controller: FreeEnergyController) -> dict[str, Controller]:
    return {"EFE": controller, "planning EFE": replace(controller, plans=True)}


def _ablated(world: Doors) -> list[Figures]:
    return [
        _case("with the term", _both_free_energies(FreeEnergyController()), world),
        _case("without it", _both_free_energies(FreeEnergyController(epistemic=False)), world),
    ]


def _against_value_of_information(world: Doors) -> list[Figures]:
    controllers = _named("Bayes-optimal", "one-step VOI", "VOI", "EFE", "planning EFE")
    return [
        _case("one look", controllers, world),
        _case("one look, left 95% safe", controllers, replace(world, left_chance=0.95)),
        _case(f"up to {_MOST_LOOKS} looks", controllers, replace(world, most_looks=_MOST_LOOKS)),
    ]


def _mistaken(world: Doors) -> list[Figures]:
    """With one look, any accuracy above a coin's opens the same door. So the indicator may be read again here."""
    world, error_rate = replace(world, most_looks=_MOST_LOOKS), 1 - world.accuracy
    models = {
        "sound": world,
        "overconfident": replace(world, accuracy=1 - error_rate / 10),
        "underconfident": replace(world, accuracy=0.5 + (world.accuracy - 0.5) / 4),
        "shifted": replace(world, lean=0.9 * error_rate),
    }
    return [_case(name, _named("VOI", "EFE", "planning EFE"), world, model) for name, model in models.items()]


def _other_preferences(world: Doors) -> list[Figures]:
    wide, sharp = (FreeEnergyController(bits_per_point=BITS_PER_POINT * scale) for scale in (1 / 10, 10))
    coin, repeatable = replace(world, accuracy=0.5), replace(world, most_looks=_MOST_LOOKS)
    cases = {
        f"as set, up to {_MOST_LOOKS} looks": (FreeEnergyController(), repeatable),
        "10 times wider": (wide, repeatable),
        "10 times sharper": (sharp, repeatable),
        "conflict: dreads reading 'right'": (FreeEnergyController(preferences={"right": 1 / 16}), world),
        "conflict: likes 'left', scrambled cue": (FreeEnergyController(preferences={"left": 16}), coin),
    }
    return [_case(name, _both_free_energies(controller), each) for name, (controller, each) in cases.items()]


def _timed(world: Doors) -> list[Figures]:
    """`break_even_points_per_second` is the price of compute at which a controller does no better than the myopic."""
    world = replace(world, most_looks=_MOST_LOOKS)
    scores = {
        name: min((score(controller, world) for _ in range(_TIMINGS)), key=lambda each: each["seconds"])
        for name, controller in CONTROLLERS.items()
    }
    for each in scores.values():
        gain, seconds = (each[key] - scores["myopic"][key] for key in ("return", "seconds"))
        each["break_even_points_per_second"] = gain / seconds if gain > 0 and seconds > 0 else None
    return [{"case": f"up to {_MOST_LOOKS} looks", "controllers": scores}]
