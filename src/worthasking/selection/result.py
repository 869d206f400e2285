"""What the trials show about new inputs: the best prompt, how sure that is, and each prompt's standing.

The questions are a sample, so doubt remains when every prompt has met every one of them. Each interval spans two
estimates. One lets the prompt's own trials speak. The other draws the prompts together, which undoes the luck that
puts one of many equal prompts first.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from worthasking.core.information import Floats
from worthasking.errors import InputError
from worthasking.selection.difficulty import corrected_means, fit_difficulty, sandwich_gap_variance
from worthasking.selection.quadrature import normal_probability_best
from worthasking.selection.trials import FAILED, SCORED, TrialLog

EndCause = Literal["confident", "max_trials", "max_tokens", "exhausted"]

_MIN_TRIALS_TO_FORECAST = 20  # with fewer, the number of questions needed is mostly the prior's

# Wider than 1.96, because the search looks at the gaps as it goes, and leaves a prompt or stops when one seems large.
_DEVIATIONS_95 = 2.24
_DEVIATIONS_FOR_POWER = 0.84  # 80% power
_MIN_SAVING = 0.1  # a smaller difference in cost may come from the questions that each prompt met
_MAX_UNREMARKED_FAILURES = 0.1  # as a share of the leader's trials
_NAMES_SHOWN = 5
_ENDINGS = {
    None: "The search is not finished.",
    "max_trials": "The budget of trials ran out.",
    "max_tokens": "The budget of tokens ran out.",
    "exhausted": "No question is left to try.",
}


@dataclass(frozen=True)
class PromptStanding:
    """One prompt's record. Compare by `behind_interval`: `right / trials` depends on the questions it met."""

    prompt: str
    accuracy: float  # its mean score, corrected for the difficulty of the questions that it met
    accuracy_interval: tuple[float, float]  # a 95% interval for that on new inputs
    behind: float  # the chosen prompt's accuracy minus this one's
    behind_interval: tuple[float, float]  # a 95% interval for that gap on new inputs
    probability_best: float
    trials: int
    right: int  # trials with the full score
    failed_calls: int
    abandoned: bool  # given no more trials, because most of its calls failed
    tokens: int


@dataclass(frozen=True)
class Selection:
    """The best prompt so far, and how sure it is to be the best on new inputs."""

    prompt: str
    accuracy: float
    probability_best: float
    confident: bool  # with 95% confidence, no prompt is more than `tolerance` better
    tolerance: float
    tied: tuple[str, ...]  # the other prompts that cannot be told apart from it; a winner has none
    close: tuple[str, ...]  # those of `tied` whose whole interval lies within `tolerance` of it
    cheapest: str  # of it and `close`
    questions_to_settle: int  # about how many more would make it `confident`, if the gaps are as they seem
    ended: EndCause | None  # None while trials remain or are pending
    reason: str
    trials: int
    tokens: int
    standings: tuple[PromptStanding, ...]  # best first


def choose(
    prompts: Sequence[str],
    log: TrialLog,
    merits_of_policy: Callable[[], Floats],
    tolerance: float,
    proven: int | None,
    ended: EndCause | None,
    costs: Mapping[str, float] | None,
) -> Selection:
    """Return the selection that the log supports. `proven` is the prompt at which the search stopped early."""
    trials = log.counts[SCORED]
    if not trials.any():
        raise InputError("No trial has an outcome yet, so no prompt is best. Observe some trials first.")
    merits = log.score_sums if trials.sum() == log.states.size else merits_of_policy()
    # The last key counts most. The sort is stable, so the prompt listed first wins a tie.
    ranking = np.lexsort((-merits, log.abandoned, trials == 0, np.arange(log.prompts) != proven)).tolist()
    (leader, *rivals), lacking = _standings(prompts, log, ranking, tolerance)
    tied = [each for each in rivals if each.behind_interval[0] <= 0 or not each.trials]
    well_tried = (each for each in tied if each.trials and not each.abandoned)
    close = [each for each in well_tried if max(map(abs, each.behind_interval)) <= tolerance]
    unsettled = [lacking[each.prompt] for each in tied if each.behind_interval[0] < -tolerance or not each.trials]
    selection = Selection(
        prompt=leader.prompt,
        accuracy=leader.accuracy,
        probability_best=leader.probability_best,
        confident=proven is not None or (ended is not None and not unsettled),
        tolerance=tolerance,
        tied=tuple(each.prompt for each in tied),
        close=tuple(each.prompt for each in close),
        cheapest=_cheapest(leader, close, costs),
        questions_to_settle=int(float(f"{max(10, *unsettled):.2g}")) if unsettled and proven is None else 0,
        ended=ended,
        reason="",
        trials=int(trials.sum()),
        tokens=sum(log.tokens),
        standings=(leader, *rivals),
    )
    return replace(selection, reason=_reason(selection))


def _standings(
    prompts: Sequence[str], log: TrialLog, ranking: list[int], tolerance: float
) -> tuple[list[PromptStanding], dict[str, float]]:
    """Return the standings, and by name how many more questions would rule a rival out with 80% power."""
    leader, rows = ranking[0], sorted(log.opened)
    known, scores, trials = log.states[rows] == SCORED, log.scores[rows], log.counts[SCORED]
    learned = fit_difficulty(known, scores, log.questions)
    cautious = fit_difficulty(known, scores, log.questions, cautious=True)
    accuracy, expected = corrected_means(cautious, known, scores), learned.on_new_inputs.mean
    intervals = _accuracy_intervals(np.array([accuracy, expected]), scores, trials)

    # As in Bonett and Price's interval, one win and one loss are added: few trials may have missed a rare difference.
    met = np.minimum(trials, trials[leader])
    variance = sandwich_gap_variance(cautious, known, scores, leader) + 2 / (met + 2) ** 2
    # The learned model's variance is corrected likewise, as far as it rests on the trials and not on its prior.
    modelled = learned.on_new_inputs.gap_variance(leader)
    unshrunk = cautious.on_new_inputs.gap_variance(leader) * learned.noise / cautious.noise
    learned_variance = modelled * (variance / unshrunk) ** np.minimum(modelled / unshrunk, 1)
    gaps = np.array([accuracy[leader] - accuracy, expected[leader] - expected])
    margins = _DEVIATIONS_95 * np.sqrt([variance, learned_variance])
    margins[:, leader] = 0
    behind = np.column_stack([(gaps - margins).min(axis=0), (gaps + margins).max(axis=0)]).clip(-1, 1).round(6) + 0.0

    # Take the accuracies as independent, with variances that keep each gap to the leader right.
    learned_variance[leader] = np.delete(learned_variance, leader).min()
    probability = normal_probability_best(expected, np.sqrt(learned_variance - learned_variance[leader] / 2))

    distance = np.maximum(gaps[1].clip(0) + tolerance, 0.005)
    lacking = met.clip(1) * (variance * ((_DEVIATIONS_95 + _DEVIATIONS_FOR_POWER) / distance) ** 2 - 1)
    standings = [
        PromptStanding(
            prompt=prompts[index],
            accuracy=float(accuracy[index]),
            accuracy_interval=tuple(intervals[index].tolist()),
            behind=float(gaps[0, index]),
            behind_interval=tuple(behind[index].tolist()),
            probability_best=float(probability[index]),
            trials=int(trials[index]),
            right=int(np.count_nonzero(scores[:, index] == 1)),
            failed_calls=int(log.counts[FAILED, index]),
            abandoned=bool(log.abandoned[index]),
            tokens=log.tokens[index],
        )
        for index in ranking
    ]
    return standings, dict(zip(prompts, lacking.tolist(), strict=True))


def _accuracy_intervals(estimates: Floats, scores: Floats, trials: NDArray[np.int64]) -> Floats:
    """Return intervals that span each estimate ± Agresti and Coull's margin, which adds two ones and two zeros."""
    padded = trials + 4
    variance = ((scores**2).sum(axis=0) + 2) / padded - ((scores.sum(axis=0) + 2) / padded) ** 2
    margin = _DEVIATIONS_95 * np.sqrt(variance / padded)
    return np.column_stack([estimates.min(axis=0) - margin, estimates.max(axis=0) + margin]).clip(0, 1)


def _cheapest(leader: PromptStanding, close: Sequence[PromptStanding], costs: Mapping[str, float] | None) -> str:
    def cost(standing: PromptStanding) -> float:
        if costs is None:
            return standing.tokens / (standing.trials + standing.failed_calls)
        if standing.prompt not in costs:
            raise InputError(f"costs has no entry for {standing.prompt!r:.200}. Give one for each prompt.")
        return costs[standing.prompt]

    cheapest = min([leader, *close], key=cost)
    return (cheapest if cost(cheapest) < (1 - _MIN_SAVING) * cost(leader) else leader).prompt


def _reason(selection: Selection) -> str:
    prompt, tolerance, leader = selection.prompt, selection.tolerance, selection.standings[0]
    claim = f"95% confidence, the accuracy of {prompt!r} is within {tolerance:g} of the best."
    sentences = [f"Stopped early: with {claim}" if selection.ended == "confident" else _ENDINGS[selection.ended]]
    if selection.close:
        sentences.append(
            f"There is no real difference between {prompt!r} and {_listed(selection.close)}: with 95% confidence, "
            f"the gap is within {tolerance:g}."
        )
    if selection.cheapest != prompt:
        sentences.append(f"Take the cheaper, {selection.cheapest!r}.")
    if not selection.tied and selection.ended != "confident":
        sentences.append(f"{prompt!r} is ahead of every other prompt, with 95% confidence.")
    elif selection.confident and selection.ended != "confident":
        sentences.append(f"With {claim}")
    if open_cases := [name for name in selection.tied if name not in selection.close]:
        sentences.append(f"The gap to {_listed(open_cases)} is not settled.")
    if selection.questions_to_settle:
        about = f"about {selection.questions_to_settle:,} " * (leader.trials >= _MIN_TRIALS_TO_FORECAST)
        sentences.append(f"Trials on {about}more questions would settle it.")
    if leader.failed_calls > _MAX_UNREMARKED_FAILURES * leader.trials:
        sentences.append(f"{leader.failed_calls} calls of {prompt!r} have no score, and this holds only for the rest.")
    if abandoned := [each.prompt for each in selection.standings if each.abandoned]:
        sentences.append(f"Gave up on {_listed(abandoned)}, for which most calls brought no answer.")
    return " ".join(sentences)


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(map(repr, names[:_NAMES_SHOWN])) + (f" and {more} more" if more > 0 else "")
