"""The test behind an early stop. It assumes only that the questions come in a random order.

For a leader and a rival, bet on the leader question by question, at odds that are fair or worse if the rival is ahead
by more than the tolerance over the whole set. Then the bettor's wealth is a supermartingale, so by Ville's inequality
it ever reaches 1/α with probability at most α, however often it is looked at. A stop is wrong only if some prompt
wrongly wins its bet against the one best prompt, so α is the risk divided by the number of rivals.
"""

import numpy as np
from numpy.typing import NDArray

from worthasking.selection.ledger import FAILED, RIGHT, WRONG

RISK = 0.05

# One bettor for each share of wealth staked on a question. Their mean wealth is a supermartingale too.
_STAKES = np.array([0.04, 0.1, 0.2, 0.35, 0.55, 0.8])[:, None]


def unbeaten_rivals(states: NDArray[np.int8], leader: int, questions: int, tolerance: float) -> list[int]:
    """Return the prompts that may still be more than `tolerance` ahead of `leader` on all `questions`.

    `states` has a row for each of the first questions of the random order, and a column for each prompt.
    """
    rivals = [prompt for prompt in range(states.shape[1]) if prompt != leader]
    needed = np.log(len(rivals) / RISK)
    pairs = ((rival, states[:, [leader, rival]]) for rival in rivals)
    return [rival for rival, pair in pairs if _log_wealth(pair, questions, tolerance) < needed]


def _log_wealth(pair: NDArray[np.int8], questions: int, tolerance: float) -> float:
    """Return the log of the highest wealth reached, up to the first question that either has yet to answer."""
    pair = pair[np.logical_and.accumulate((pair >= FAILED).all(axis=1))]
    # A failed call might have gone either way, so it is never evidence for the leader.
    lead = (pair[:, 0] == RIGHT).astype(float) - (pair[:, 1] != WRONG)
    lead_so_far = np.concatenate(([0.0], lead.cumsum()))
    left = questions - np.arange(len(lead_so_far))
    # For the rival to finish ahead by the tolerance, 1 + lead must sum to less than this over the questions left.
    room = left - lead_so_far - tolerance * questions
    if room[-1] <= 1e-9:
        return np.inf
    returns = (1 + lead) * left[:-1] / room[:-1]
    log_wealth = np.log1p(_STAKES * (returns - 1)).cumsum(axis=1)
    return float(np.logaddexp.reduce(log_wealth, axis=0).max(initial=0) - np.log(len(_STAKES)))
