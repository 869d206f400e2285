"""The rover study: diagnose with three sensors, then reset or escalate."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import get_args

from worthasking.core.steps import Abstain, Commit, Fetch
from worthasking.drivers import run
from worthasking.inquiry import Inquiry
from worthasking.studies.lab.cold_store import (
    FAULTS,
    ICED_COIL,
    MISHAPS,
    MISTAKE_POINTS,
    SENSORS,
    Result,
    Sensor,
    Unit,
    diagnosis_task,
    every_unit,
    try_reset,
)
from worthasking.studies.lab.figures import Figures, checked_seed
from worthasking.studies.lab.planning import bayes_optimal, endings
from worthasking.task import Task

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
    random, diagnoses = Random(checked_seed(seed)), compare_diagnoses(SENSORS)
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
    ends = list(endings(inquiry, FAULTS, lambda name, fault: sensors[name].readings[fault]))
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
    for fault, proposed in proposes_reset.items():
        for chance, unit in every_unit(fault):
            result = try_reset(unit, ledger, checked=checked)
            results[result] += proposed * chance
            forbidden_resets += proposed * chance * (unit.locked_out and unit.resets > 0)
            false_successes += proposed * chance * (result == "fixed" and not unit.is_cooling)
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
