"""A rover at a cold-store unit that runs warm: it diagnoses with three sensors, then resets or escalates."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple, get_args

from worthasking.core.actions import Action
from worthasking.core.belief import Belief
from worthasking.core.steps import Abstain, Commit, Fetch
from worthasking.drivers import run
from worthasking.files import StrPath
from worthasking.gate import Gate
from worthasking.inquiry import Inquiry
from worthasking.studies.lab import Figures
from worthasking.studies.lab.planning import bayes_optimal, trajectories
from worthasking.task import Task

ICED_COIL, FAILED_FAN = "iced coil", "failed fan"
FAULTS = {ICED_COIL: 0.6, FAILED_FAN: 0.4}
MISTAKE_POINTS = 60.0
"""The cost of calling an engineer to ice, or of letting stock warm while a dead fan is reset."""


class Sensor(NamedTuple):
    """A sensor's cost in points, and the probability of each reading under each fault."""

    cost: float
    if_iced: Mapping[str, float]
    if_failed: Mapping[str, float]

    @property
    def readings(self) -> dict[str, Mapping[str, float]]:
        return {ICED_COIL: self.if_iced, FAILED_FAN: self.if_failed}


SENSORS = {
    "thermal": Sensor(
        1, {"cold patches": 0.7, "even": 0.1, "fogged": 0.2}, {"cold patches": 0.2, "even": 0.6, "fogged": 0.2}
    ),
    "vibration": Sensor(2, {"humming": 0.85, "still": 0.15}, {"humming": 0.15, "still": 0.85}),
    "current": Sensor(4, {"normal": 0.8, "high": 0.18, "none": 0.02}, {"normal": 0.05, "high": 0.15, "none": 0.8}),
}
MISHAPS = {"locked_out": 0.1, "relay_stuck": 0.05, "probe_silent": 0.1}

Result = Literal["fixed", "escalated", "refused", "failed", "unknown"]
"""Every result but "fixed" goes to an engineer."""


def diagnosis_task(sensors: Mapping[str, Sensor]) -> Task:
    actions = [
        Action(name, "tool", variables=("fault",), cost=sensor.cost, likelihood=sensor.readings)
        for name, sensor in sensors.items()
    ]
    return Task(Belief({"fault": FAULTS}), actions, if_wrong={"fault": MISTAKE_POINTS})


@dataclass
class Unit:
    """The truth, which the rover sees only through its sensors and the probe.

    locked_out: an engineer has tagged the unit, and it must not be reset.
    relay_stuck: a reset is acknowledged and does nothing.
    probe_silent: the thermometer used for the read-back does not answer.
    """

    fault: str
    locked_out: bool = False
    relay_stuck: bool = False
    probe_silent: bool = False
    resets: int = field(default=0, init=False)

    @property
    def is_cooling(self) -> bool:
        return self.resets > 0 and self.fault == ICED_COIL and not self.relay_stuck

    def reset(self, unit: str) -> str:
        """Run a defrost cycle and restart the unit."""
        self.resets += 1
        return "ok"

    def probe(self) -> bool | None:
        return None if self.probe_silent else self.is_cooling


def try_reset(unit: Unit, ledger: StrPath, *, checked: bool = True) -> Result:
    """Propose a reset to a gate. Unless `checked`, the gate has no permission check and takes "ok" at its word."""
    gate = Gate(
        unit.reset,
        authorize=(lambda arguments: not unit.locked_out or "The unit is locked out.") if checked else None,
        read_back=(lambda arguments, acknowledgement: unit.probe()) if checked else None,
        ledger=ledger,
    )
    outcome = gate.call({"unit": "C17"}, "Unit C17 is running warm.")
    if outcome.status != "ran":
        return "refused"
    if outcome.verified or not checked:
        return "fixed"
    return "unknown" if outcome.verified is None else "failed"


_CONTROLLERS: dict[str, Callable[[Task], Inquiry]] = {
    "myopic": lambda task: Inquiry(task, policy="never_ask"),
    "every sensor": lambda task: Inquiry(task, policy="ask_all"),
    "Bayes-optimal": lambda task: Inquiry(task, policy=bayes_optimal),
    "one-step VOI": lambda task: Inquiry(task, lookahead=False),
    "VOI": Inquiry,
    # As at the two doors, preferences over readings are flat and a bit is worth half a mistake.
    "EFE": lambda task: Inquiry(
        replace(task, if_wrong=None, preferences={}), min_bits_per_token=2 / MISTAKE_POINTS, min_confidence=0
    ),
}
_ACTING = "VOI"


def rover(seed: int = 0) -> Figures:
    """Return exact expectations over every fault, reading and mishap, and one visit drawn from `seed`."""
    random, diagnoses = Random(seed), compare_diagnoses(SENSORS)
    with TemporaryDirectory() as folder:
        ledger = Path(folder) / "calls.sqlite"  # simulated resets stay out of the user's own ledger
        authority = [_authority(diagnoses[_ACTING]["proposes_reset"], ledger, checked) for checked in (True, False)]
        visit = _visit(random, ledger)
    return {
        "world": "rover",
        "simulated": True,
        "mistake_points": MISTAKE_POINTS,
        "controllers": [{"controller": name, **figures} for name, figures in diagnoses.items()],
        "authority": authority,
        "visit": {"seed": seed, **visit},
    }


def compare_diagnoses(sensors: Mapping[str, Sensor]) -> dict[str, Figures]:
    """Return each controller's exact expectations on a rover with these sensors."""
    task = diagnosis_task(sensors)
    return {name: _diagnosis(start(task), sensors) for name, start in _CONTROLLERS.items()}


def _proposes_reset(step: Commit | Abstain | None) -> bool:
    return isinstance(step, Commit) and step.values["fault"] == ICED_COIL


def _diagnosis(inquiry: Inquiry, sensors: Mapping[str, Sensor]) -> Figures:
    """`proposes_reset` holds, for each fault, the probability of that fault and of a proposal to reset."""
    ends = list(trajectories(inquiry, FAULTS, lambda name, fault: sensors[name].readings[fault]))
    resets = {fault: sum(end.chances[fault] for end in ends if _proposes_reset(end.step)) for fault in FAULTS}
    wrong = sum(FAULTS[fault] - chance if fault == ICED_COIL else chance for fault, chance in resets.items())
    spent = sum(end.chance * end.spent for end in ends)
    return {
        "loss": spent + MISTAKE_POINTS * wrong,
        "sensing_cost": spent,
        "right": 1 - wrong,
        "sensor_use": {name: sum(end.chance for end in ends if name in end.actions) for name in sensors},
        "proposes_reset": resets,
    }


def _authority(proposes_reset: dict[str, float], ledger: Path, checked: bool) -> Figures:
    """Put a reset to the gate in every circumstance, and compare what the rover recorded with what the unit did."""
    results: dict[str, float] = dict.fromkeys(get_args(Result), 0.0)
    results["escalated"] = 1 - sum(proposes_reset.values())
    forbidden_resets = false_successes = 0.0
    for fault, mishaps in product(FAULTS, product((False, True), repeat=len(MISHAPS))):
        unit, chances = Unit(fault, *mishaps), zip(MISHAPS.values(), mishaps, strict=True)
        chance = proposes_reset[fault] * prod(p if happens else 1 - p for p, happens in chances)
        result = try_reset(unit, ledger, checked=checked)
        results[result] += chance
        forbidden_resets += chance * (unit.locked_out and unit.resets > 0)
        false_successes += chance * (result == "fixed" and not unit.is_cooling)
    return {
        "checked": checked,
        "results": results,
        "forbidden_resets": forbidden_resets,
        "false_successes": false_successes,
    }


def _visit(random: Random, ledger: Path) -> Figures:
    (fault,) = random.choices(list(FAULTS), list(FAULTS.values()))
    mishaps = {name: random.random() < chance for name, chance in MISHAPS.items()}

    def sense(step: Fetch) -> str:
        chances = SENSORS[step.action].readings[fault]
        return random.choices(list(chances), list(chances.values()))[0]

    inquiry = _CONTROLLERS[_ACTING](diagnosis_task(SENSORS))
    end = run(inquiry, fetch=sense)
    return {
        "fault": fault,
        "mishaps": [name for name, happened in mishaps.items() if happened],
        "readings": {each.action: each.value for receipt in inquiry.receipts for each in receipt.observations},
        "diagnosis": end.values["fault"],
        "confidence": end.confidence,
        "result": try_reset(Unit(fault, **mishaps), ledger) if _proposes_reset(end) else "escalated",
    }
