"""The test behind an early stop. It assumes only that the questions are a random sample of the inputs to come.

For a leader and a rival, bet on the leader question by question, at odds that are fair or worse if the rival's expected
score is higher by the tolerance. Then the bettor's wealth is a supermartingale, so by Ville's inequality it ever
reaches 1/α with probability at most α, however often it is looked at. A stop is wrong only if some prompt wrongly wins
its bet against the best prompt, so α is the risk divided by the number of rivals, and at most a quarter of it: either
of two equal prompts may win, and the intervals at the end of the budget take the other half.

Luck helps one of two equal prompts to win that bet, and a stop just then would freeze the luck into a lead. So a lead
that looks real must also win the bet with no tolerance, or fade, before the search stops.
"""

import numpy as np
from numpy.typing import NDArray

from worthasking.core.information import Floats
from worthasking.selection.trials import FAILED

RISK = 0.05
_DEVIATIONS_TO_LOOK_REAL = 1.5

# One bettor for each share of wealth staked on a question. Their mean wealth is a supermartingale too.
_STAKES = np.array([0.04, 0.1, 0.2, 0.35, 0.55, 0.8])[:, None]


def unbeaten_rivals(states: NDArray[np.int8], scores: Floats, leader: int, tolerance: float) -> list[int]:
    """Return the prompts that may still be more than `tolerance` ahead of `leader` on new inputs.

    The tables have a row for each of the first questions of the random order, and a column for each prompt.
    """
    prompts = states.shape[1]
    # Each bet runs up to the first question that either prompt has yet to answer.
    settled = np.logical_and.accumulate(states >= FAILED).sum(axis=0)
    # A failed call might have gone either way, so it is never evidence for the leader.
    leads = scores[:, [leader]] - np.where(states == FAILED, 1.0, scores)
    needed = float(np.log(max(prompts - 1, 4) / RISK))

    def is_beaten(rival: int) -> bool:
        lead = leads[: min(settled[leader], settled[rival]), rival]
        looks_real = lead.sum() > _DEVIATIONS_TO_LOOK_REAL * np.sqrt(lead @ lead)
        return _log_wealth(lead, 0.0 if looks_real else tolerance) >= needed

    return [rival for rival in range(prompts) if rival != leader and not is_beaten(rival)]


def _log_wealth(leads: Floats, tolerance: float) -> float:
    """Return the log of the highest wealth that the bets on these leads reached."""
    returns = (1 + leads) / (1 - tolerance)
    log_wealth = np.log1p(_STAKES * (returns - 1)).cumsum(axis=1)
    return float(np.logaddexp.reduce(log_wealth, axis=0).max(initial=0) - np.log(len(_STAKES)))
