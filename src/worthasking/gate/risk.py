"""How likely an argument is to be wrong, and whether that is worth holding a call for.

    chance = 1 / (1 + exp(-(bias + Σ weight of each feature + the profile's shift)))

The weights are in `weights.json`, and `benchmarks/traffic.py --fit` writes them. A few statuses need no fit, such as a
value that the schema refuses.
"""

import json
import math
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from worthasking.gate.arguments import Argument
from worthasking.gate.config import MODEL_TURN_COST, Config
from worthasking.gate.evidence import Evidence
from worthasking.gate.evidence.facts import DEFAULTS
from worthasking.gate.kinds import KIND_OF, Kind

MIN_CHANCE = 0.0001
FIXED_CHANCES = {
    "missing": 1.0,
    "invalid": 1.0,
    "lost": 1.0,
    "default": 0.02,
    "default written": 0.09,  # how often people wanted another value, on the SGD episodes that were read
    "confirmed": MIN_CHANCE,
    "repeated": 0.0,
    "own": MIN_CHANCE,
}

_PRICED_DEFAULT_CHANCE = 0.1
"""Whoever puts a price on a default has reason to doubt it."""


@dataclass(frozen=True, kw_only=True)
class Finding(Evidence):
    """The evidence for one argument, and the risk that follows from it.

    value: the model's, as the schema spells it, or `None` if there is none to use.
    chance: that the value is wrong. shift: the log-odds that a profile added to it.
    stake: what a wrong value costs. holds: this argument alone keeps the call from running as it is.
    """

    argument: str
    value: Any = None
    chance: float
    shift: float = 0.0
    stake: float = 0.0
    holds: bool = False

    @property
    def kind(self) -> Kind:
        return KIND_OF[self.shape]


@cache
def weights() -> dict[str, float]:
    fitted: dict[str, float] = json.loads((files(__package__) / "weights.json").read_text(encoding="utf-8"))["weights"]
    return fitted


def chance_wrong(evidence: Evidence, shift: float = 0.0) -> float:
    if evidence.status in FIXED_CHANCES:
        return FIXED_CHANCES[evidence.status]
    fitted = weights()
    log_odds = fitted["bias"] + shift + sum(fitted.get(name, 0.0) for name in evidence.features)
    return max(1 / (1 + math.exp(min(-log_odds, 50))), MIN_CHANCE)


def weigh(config: Config, argument: Argument, value: Any, items: list[Evidence]) -> Finding:
    """Return the finding for an argument. A list is as doubtful as its worst item."""
    name, profile = argument.name, config.profile
    shifts = [profile.shift(config.tool.name, name, each.features) if profile else 0.0 for each in items]
    chances = [chance_wrong(each, shift) for each, shift in zip(items, shifts, strict=True)]
    worst = chances.index(max(chances))
    return Finding(**vars(items[worst]), argument=name, value=value, chance=chances[worst], shift=shifts[worst])


def priced_chance(config: Config, argument: Argument, finding: Finding) -> float:
    is_priced_default = finding.status in DEFAULTS and config.is_priced(argument)
    return max(finding.chance, _PRICED_DEFAULT_CHANCE) if is_priced_default else finding.chance


def holds(config: Config, argument: Argument, status: str, chance: float) -> bool:
    """Return whether running on a value is expected to cost more than a model turn.

    A default holds a call only if `if_wrong` names it. A required value that is more likely wrong than right holds it
    at any price but 0, and one that the tool would refuse holds it even then.
    """
    stake = config.stake_of(argument)
    if status in DEFAULTS and not config.is_priced(argument):
        return False
    return chance == 1 or chance * stake > MODEL_TURN_COST or (argument.is_needed and stake > 0 and chance > 0.5)
