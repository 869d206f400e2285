"""A cold-store unit that runs warm: what a rover can sense, and what it is allowed to do about it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product
from math import prod
from typing import Literal

from worthasking.core.actions import Action
from worthasking.core.belief import Belief
from worthasking.files import StrPath
from worthasking.gate import Gate
from worthasking.task import Task

ICED_COIL, FAILED_FAN = "iced coil", "failed fan"
FAULTS = {ICED_COIL: 0.6, FAILED_FAN: 0.4}
MISTAKE_POINTS = 60.0
"""The cost of calling an engineer to ice, or of letting stock warm while a dead fan is reset."""


@dataclass(frozen=True)
class Sensor:
    cost: float
    readings: Mapping[str, Mapping[str, float]]
    """`{fault: {reading: probability}}`."""


SENSORS = {
    "thermal": Sensor(
        1,
        {
            ICED_COIL: {"cold patches": 0.7, "even": 0.1, "fogged": 0.2},
            FAILED_FAN: {"cold patches": 0.2, "even": 0.6, "fogged": 0.2},
        },
    ),
    "vibration": Sensor(2, {ICED_COIL: {"humming": 0.85, "still": 0.15}, FAILED_FAN: {"humming": 0.15, "still": 0.85}}),
    "current": Sensor(
        4,
        {
            ICED_COIL: {"normal": 0.8, "high": 0.18, "none": 0.02},
            FAILED_FAN: {"normal": 0.05, "high": 0.15, "none": 0.8},
        },
    ),
}
MISHAPS = {"locked_out": 0.1, "relay_stuck": 0.05, "probe_silent": 0.1}

Result = Literal["fixed", "escalated", "refused", "failed", "unknown"]
"""Every result but "fixed" goes to an engineer."""

_UNIT = "C17"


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


def every_unit(fault: str) -> list[tuple[float, Unit]]:
    """Return a unit with this fault for each combination of mishaps, with that combination's probability."""
    return [
        (prod(p if happens else 1 - p for p, happens in zip(MISHAPS.values(), case, strict=True)), Unit(fault, *case))
        for case in product((False, True), repeat=len(MISHAPS))
    ]


def try_reset(unit: Unit, ledger: StrPath, *, checked: bool = True) -> Result:
    """Propose a reset to a gate. Unless `checked`, the gate has no permission check and takes "ok" at its word."""
    gate = Gate(
        unit.reset,
        authorize=(lambda arguments: not unit.locked_out or "The unit is locked out.") if checked else None,
        read_back=(lambda arguments, acknowledgement: unit.probe()) if checked else None,
        ledger=ledger,
    )
    outcome = gate.call({"unit": _UNIT}, f"Unit {_UNIT} is running warm.")
    if outcome.status != "ran":
        return "refused"
    if outcome.verified or not checked:
        return "fixed"
    return "unknown" if outcome.verified is None else "failed"
