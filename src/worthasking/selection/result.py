"""What a selector has found: the best prompt, how sure that is, and each prompt's standing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from worthasking.core.information import Floats
from worthasking.errors import InputError
from worthasking.selection.ledger import FAILED, RIGHT, WRONG, Estimate, Ledger, Policy
from worthasking.selection.saved import Settings

Ending = Literal["confident", "max_trials", "max_tokens", "exhausted"]

_DEVIATIONS_95 = np.array([[-1.96], [1.96]])
_NAMES_SHOWN = 5


@dataclass(frozen=True)
class Standing:
    """One prompt's record. Compare by `behind_interval`: `right / trials` depends on the questions it met."""

    prompt: str
    accuracy: float  # estimated over the whole set; after few trials it leans towards the other prompts
    behind: float  # the chosen prompt's accuracy minus this one's
    behind_interval: tuple[float, float]  # a 95% credible interval
    probability_best: float
    trials: int
    right: int
    failed_calls: int
    abandoned: bool  # given no more trials, because most of its calls failed
    tokens: int


@dataclass(frozen=True)
class Choice:
    """The best prompt so far, and how sure that is."""

    prompt: str
    accuracy: float
    probability_best: float
    confident: bool  # with 95% confidence, no prompt is more than `tolerance` better over the whole question set
    tolerance: float
    tied: tuple[str, ...]  # the other prompts that cannot be told apart from it
    ended: Ending | None  # None while trials remain or are pending
    reason: str
    trials: int
    tokens: int
    standings: tuple[Standing, ...]  # best first


def choose(settings: Settings, ledger: Ledger, policy: Policy, proven: int | None, ended: Ending | None) -> Choice:
    counts = ledger.counts
    answered = counts[RIGHT] + counts[WRONG]
    if not answered.any():
        raise InputError("No trial has an outcome yet, so no prompt is best. Observe some trials first.")
    complete = bool(answered.sum() == ledger.states.size)
    if complete:  # counting needs no prior, whatever the policy
        estimates = [Estimate(counts[RIGHT] / ledger.questions, np.zeros((ledger.prompts, ledger.prompts)))]
        winners = counts[RIGHT] == counts[RIGHT].max()
        probability = winners / winners.sum()
    else:
        estimates = policy.estimates()
        probability = policy.probability_best(estimates[0])
    accuracy = estimates[0].accuracy
    # The last key counts most. The sort is stable, so the prompt listed first wins a tie.
    ranking = np.lexsort((-accuracy, ledger.abandoned, answered == 0, np.arange(ledger.prompts) != proven)).tolist()
    bounds = np.vstack([_gap_bounds(estimate, ranking[0]) for estimate in estimates])
    standings = tuple(
        Standing(
            prompt=settings.prompts[index],
            accuracy=float(np.clip(accuracy[index], 0, 1)),
            behind=float(accuracy[ranking[0]] - accuracy[index]),
            behind_interval=(float(bounds[:, index].min()), float(bounds[:, index].max())),
            probability_best=float(probability[index]),
            trials=int(answered[index]),
            right=int(counts[RIGHT, index]),
            failed_calls=int(counts[FAILED, index]),
            abandoned=bool(ledger.abandoned[index]),
            tokens=ledger.tokens[index],
        )
        for index in ranking
    )
    tied = tuple(other.prompt for other in standings[1:] if other.behind_interval[0] <= 0 or not other.trials)
    return Choice(
        prompt=standings[0].prompt,
        accuracy=standings[0].accuracy,
        probability_best=standings[0].probability_best,
        confident=complete or ended == "confident",
        tolerance=settings.tolerance,
        tied=tied,
        ended=ended,
        reason=_reason(standings, tied, ended, settings.tolerance),
        trials=int(answered.sum()),
        tokens=sum(ledger.tokens),
        standings=standings,
    )


def _gap_bounds(estimate: Estimate, leader: int) -> Floats:
    """Return two rows: the low and the high end of the interval of the leader's accuracy minus each prompt's."""
    gap = estimate.accuracy[leader] - estimate.accuracy
    bounds = gap + _DEVIATIONS_95 * np.sqrt(estimate.gap_variance(leader))
    return np.asarray(bounds.clip(-1, 1).round(6) + 0.0)  # adding 0 turns −0 into 0


def _reason(standings: Sequence[Standing], tied: Sequence[str], ended: Ending | None, tolerance: float) -> str:
    prompt = standings[0].prompt
    if ended == "confident":
        return f"Stopped early: with 95% confidence, the accuracy of {prompt!r} is within {tolerance:g} of the best."
    opening = {
        None: "The search is not finished.",
        "max_trials": "The budget of trials ran out.",
        "max_tokens": "The budget of tokens ran out.",
        "exhausted": "No question is left to try.",
    }[ended]
    verdict = f"cannot be told apart from {_listed(tied)}" if tied else "is ahead of every other prompt"
    abandoned = [each.prompt for each in standings if each.abandoned]
    closing = f" Gave up on {_listed(abandoned)}, for which most calls brought no answer." if abandoned else ""
    return f"{opening} {prompt!r} {verdict}.{closing}"


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(map(repr, names[:_NAMES_SHOWN])) + (f" and {more} more" if more > 0 else "")
