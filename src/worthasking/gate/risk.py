"""How likely an argument is to be wrong, and whether that is worth holding a call for.

The few chances that recordings can show are in `chances.json`, which `benchmarks/traffic.py --fit` writes. At the usual
stakes every fault holds a call and nothing else does, so they matter only to a price, a profile or a judge.
"""

import json
import math
from functools import cache
from importlib.resources import files
from typing import Any

from worthasking.check.arguments import Argument
from worthasking.check.findings import DEFAULTS, FAULT_OF, FROM_USER, Finding, Status
from worthasking.gate.config import MODEL_TURN_COST, READ_STAKE, Config

MIN_CHANCE = 0.0001
FIXED_CHANCES: dict[str, float] = {
    **dict.fromkeys((Status.MISSING, Status.INVALID, Status.PLACEHOLDER, Status.LOST), 1.0),
    **dict.fromkeys((Status.BANNED, Status.REFUSED, Status.UNCONFIRMED), 1.0),
    **dict.fromkeys((Status.CONTRADICTED, Status.LEFT_OUT, Status.FORBIDDEN, Status.DONE), 0.9),
    **dict.fromkeys((Status.CONFIRMED, Status.OWN), MIN_CHANCE),
    Status.AMBIGUOUS: 0.5,  # of two rows, where the finding does not say how many fit
    Status.DEFAULT: 0.02,
    Status.DEFAULT_WRITTEN: 0.09,  # how often people wanted another value, on the SGD episodes that were read
    Status.INSISTED: 0.0,
}
"""No fit and no profile moves these. The 0.9 of a contradiction is assumed."""

_LEAST_FAULT_CHANCE = 1.25 * MODEL_TURN_COST / READ_STAKE
_PRICED_DEFAULT_CHANCE = 0.1
"""Whoever puts a price on a default has reason to doubt it."""


@cache
def _fitted() -> dict[str, float]:
    chances: dict[str, float] = json.loads((files(__package__) / "chances.json").read_text(encoding="utf-8"))["chances"]
    return chances


def usual_chance(status: str) -> float:
    """Return the chance that a value is wrong, before any profile."""
    if status in FIXED_CHANCES:
        return FIXED_CHANCES[status]
    chance = _fitted().get(status) or _fitted()["from the user" if status in FROM_USER else "sourced"]
    return max(chance, _LEAST_FAULT_CHANCE) if status in FAULT_OF else chance


def chance_wrong(config: Config, finding: Finding) -> tuple[float, float]:
    """Return the chance that a finding's value is wrong, and the log-odds that the gate's profile added to it."""
    chance = usual_chance(finding.status)
    if finding.status is Status.AMBIGUOUS and finding.pick:
        chance = 1 - 1 / len(finding.pick.fitting)
    if finding.status in FIXED_CHANCES or not config.profile:
        return chance, 0.0
    shift = config.profile.shift(config.tool.name, finding.argument, finding.features)
    return max(1 / (1 + (1 / chance - 1) * math.exp(min(-shift, 50))), MIN_CHANCE), shift


def priced(config: Config, argument: Argument, finding: Finding, *, is_fresh: bool) -> Finding:
    """Return a finding with its stake and its verdict, and with its chance if it is fresh from the check."""
    chance, shift = chance_wrong(config, finding) if is_fresh else (finding.chance, finding.shift)
    verdict = holds(config, argument, finding.status, priced_chance(config, argument, finding.status, chance))
    prices: dict[str, Any] = {"chance": chance, "shift": shift, "stake": config.stake_of(argument), "holds": verdict}
    return Finding(**vars(finding) | prices)


def priced_chance(config: Config, argument: Argument, status: str, chance: float) -> float:
    return max(chance, _PRICED_DEFAULT_CHANCE) if status in DEFAULTS and config.is_priced(argument) else chance


def holds(config: Config, argument: Argument, status: str, chance: float) -> bool:
    """Return whether running on a value is expected to cost more than a model turn.

    A default, or a row that nothing speaks against, holds a call only if `if_wrong` names it: the model would be told
    nothing that it does not know. A required value with a fault holds it at any price but 0, and one that the tool
    would refuse holds it even then.
    """
    stake = config.stake_of(argument)
    if status in (*DEFAULTS, Status.FITS, Status.CHOSEN) and not config.is_priced(argument):
        return False
    if argument.is_needed and stake > 0 and (status in FAULT_OF or chance > 0.5):
        stake = max(stake, READ_STAKE)
    return chance == 1 or chance * stake > MODEL_TURN_COST
