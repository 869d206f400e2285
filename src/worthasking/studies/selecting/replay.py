"""The selection policies compared on recorded outcomes, with no model."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from worthasking.core.information import Floats, entropy_bits
from worthasking.selection import POLICIES, Selection, Selector
from worthasking.selection.outcomes import Outcomes
from worthasking.selection.selector import DEFAULT_TOLERANCE

MEASURES = ("regret", "picked_best", "entropy_bits", "trials", "stopped_early", "wrong_claims")

# These plan for the end of the budget, so a short run of theirs is not the start of a long one.
_PLAN_FOR_THE_BUDGET = ("paired", "efe")
_SEEDS_PER_JOB = 10
_MIN_TRIALS_FOR_PROCESSES = 100_000


def doubling_budgets(outcomes: Outcomes, max_trials: int) -> list[int]:
    """Return up to five budgets that double up to `max_trials`, from no less than two trials a prompt."""
    most = min(max_trials, outcomes.right.size)
    return [budget for halvings in (4, 3, 2, 1) if (budget := most >> halvings) >= 2 * len(outcomes.prompts)] + [most]


def compare_policies(
    outcomes: Outcomes,
    budgets: Sequence[int],
    *,
    policies: Sequence[str] = POLICIES,
    seeds: range = range(100),
    tolerance: float = DEFAULT_TOLERANCE,
    on_progress: Callable[[int], None] = lambda runs: None,
) -> dict[str, Any]:
    """Return each policy's results at each of the ascending `budgets`, as means over `seeds` with standard errors.

    Regret is the best prompt's accuracy on all the questions minus the chosen one's.
    """
    from joblib import Parallel, delayed

    for policy in policies:  # a wrong setting is refused before any process starts
        Selector(outcomes.prompts, len(outcomes.right), policy=policy, tolerance=tolerance, seed=seeds[-1])
    starts = range(0, len(seeds), _SEEDS_PER_JOB)
    jobs = [(policy, seeds[start : start + _SEEDS_PER_JOB]) for policy in policies for start in starts]
    processes = -1 if budgets[-1] * len(seeds) * len(policies) >= _MIN_TRIALS_FOR_PROCESSES else 1
    finished = Parallel(processes, return_as="generator")(
        delayed(replay_seeds)(outcomes, budgets, policy, some, tolerance) for policy, some in jobs
    )
    runs: dict[str, list[Floats]] = {policy: [] for policy in policies}
    for measured, (policy, some) in zip(finished, jobs, strict=True):
        runs[policy].extend(measured)
        on_progress(len(some))
    return {
        "prompts": list(outcomes.prompts),
        "accuracy": outcomes.right.mean(axis=0).tolist(),
        "questions": len(outcomes.right),
        "other_columns": list(outcomes.other_columns),
        "seeds": len(seeds),
        "budgets": list(budgets),
        "policies": {policy: _summary(np.array(measured)) for policy, measured in runs.items()},
    }


def _summary(measured: Floats) -> dict[str, Any]:
    means = measured.mean(axis=0)
    errors = measured.std(axis=0) / np.sqrt(max(len(measured) - 1, 1))
    return {
        **{name: means[:, index].tolist() for index, name in enumerate(MEASURES)},
        **{f"{name}_error": errors[:, index].tolist() for index, name in enumerate(MEASURES[:3])},
        "trials_per_prompt": means[:, len(MEASURES) :].tolist(),
    }


def replay_seeds(
    outcomes: Outcomes, budgets: Sequence[int], policy: str, seeds: range, tolerance: float = DEFAULT_TOLERANCE
) -> Floats:
    """Return an array of seeds by budgets by figures: the `MEASURES`, then each prompt's trials."""
    accuracy = dict(zip(outcomes.prompts, outcomes.right.mean(axis=0).tolist(), strict=True))
    runs = [[budget] for budget in budgets] if policy in _PLAN_FOR_THE_BUDGET else [list(budgets)]
    return np.array(
        [
            [_measures(choice, accuracy) for run in runs for choice in _replay(outcomes, run, policy, seed, tolerance)]
            for seed in seeds
        ]
    )


def _replay(outcomes: Outcomes, budgets: Sequence[int], policy: str, seed: int, tolerance: float) -> list[Selection]:
    """Return the choice that one run has come to at each budget."""
    # Ties go to the prompt listed first, so each seed lists them in its own order.
    listed = np.random.default_rng(seed).permutation(len(outcomes.prompts))
    right = {outcomes.prompts[column]: outcomes.right[:, column] for column in listed}
    selector = Selector(
        list(right), len(outcomes.right), max_trials=budgets[-1], policy=policy, tolerance=tolerance, seed=seed
    )
    choices, trials = [], 0
    for budget in budgets:
        while trials < budget and (trial := selector.next()) is not None:
            selector.observe(trial, correct=bool(right[trial.prompt][trial.question]))
            trials += 1
        choices.append(selector.best())
    return choices


def _measures(choice: Selection, accuracy: dict[str, float]) -> list[float]:
    regret = max(accuracy.values()) - accuracy[choice.prompt]
    entropy = entropy_bits([standing.probability_best for standing in choice.standings])
    stopped = choice.ended == "confident"
    trials_of = {standing.prompt: standing.trials for standing in choice.standings}
    claims = [stopped, stopped and regret > choice.tolerance + 1e-12]
    return [regret, regret == 0, entropy, choice.trials, *claims, *(trials_of[prompt] for prompt in accuracy)]
