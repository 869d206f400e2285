"""The paper's five policies. Each prompt is a Bernoulli arm with its own Beta(1, 1) prior and order of questions.

A score between 0 and 1 counts as that share of a success, and the rest of a failure.
"""

import math

import numpy as np

from worthasking.core.information import Floats
from worthasking.selection.quadrature import beta_information_bits
from worthasking.selection.trials import PENDING, SCORED, UNTRIED, TrialCell, TrialLog

NAMES = ("round_robin", "thompson", "kg", "mi", "efe")

_MIN_INFORMATION_WEIGHT = 0.1
_RUN_LENGTHS = 2.0 ** np.arange(1, 15)[:, None]


class IndependentArms:
    """The policy that `name` gives, one of `NAMES`."""

    def __init__(self, name: str, log: TrialLog, seed: int) -> None:
        self._name, self._log, self._seed = name, log, seed
        # RandomState's streams never change between versions of numpy, so a saved selector keeps its order.
        shuffler = np.random.RandomState(seed)
        self._orders = [shuffler.permutation(log.questions).astype(np.int32) for _ in range(log.prompts)]

    def plan(self) -> list[TrialCell]:
        untried = self._log.questions_left()
        prompt = int(np.where(untried > 0, self._priorities(), -np.inf).argmax())
        return [TrialCell(prompt, int(self._orders[prompt][-untried[prompt]]))]

    def _priorities(self) -> Floats:
        log = self._log
        if self._name == "round_robin":
            return np.asarray(log.counts[UNTRIED], dtype=float)
        right, wrong = self._posterior()
        if self._name == "thompson":
            return np.random.default_rng((self._seed, len(log.tokens_of))).beta(right, wrong)
        if log.counts[PENDING].any():
            # A pending trial is taken to come out as expected, so that trials made together spread over the prompts.
            growth = 1 + log.counts[PENDING] / (right + wrong)
            right, wrong = right * growth, wrong * growth
        if self._name == "mi":
            gain = beta_information_bits(right, wrong)
        elif self._name == "kg":
            gain = knowledge_gradient(right, wrong)
        else:
            left = max(min(*log.trials_left(), log.counts[UNTRIED].sum()), 1)
            weight = max(left / (left + log.trials), _MIN_INFORMATION_WEIGHT)
            gain = weight * beta_information_bits(right, wrong) + (1 - weight) * knowledge_gradient(right, wrong)
        per_token: Floats = gain / log.expected_tokens()
        return per_token

    def _posterior(self) -> tuple[Floats, Floats]:
        return self._log.score_sums + 1, self._log.counts[SCORED] - self._log.score_sums + 1

    def could_have_made(self, cells: list[TrialCell]) -> bool:
        made = np.bincount([cell.prompt for cell in cells], minlength=self._log.prompts)
        firsts = (order[:count].tolist() for order, count in zip(self._orders, made, strict=True))
        return set(cells) == {(prompt, question) for prompt, first in enumerate(firsts) for question in first}

    def merits(self) -> Floats:
        right, wrong = self._posterior()
        return np.asarray(right / (right + wrong))


def knowledge_gradient(right: Floats, wrong: Floats) -> Floats:
    """Return the expected rise in the best posterior mean from one trial of each Beta(right, wrong) arm.

    Where no single trial can change the leader that is 0 for all, so return instead the rise per trial from each
    arm's best run of trials, taking the mean's move over a run as normal.
    """
    total = right + wrong
    mean = right / total
    second, first = np.partition(mean, -2)[-2:]
    to_beat = np.where(mean == first, second, first)
    overtakes = mean * np.maximum((right + 1) / (total + 1) - to_beat, 0)
    falls_behind = (1 - mean) * np.maximum(to_beat - right / (total + 1), 0)
    rise: Floats = np.where(mean == first, falls_behind, overtakes)
    if rise.max() > 1e-12:
        return rise

    from scipy.special import ndtr

    move = np.sqrt(mean * (1 - mean) / (total + 1) * _RUN_LENGTHS / (_RUN_LENGTHS + total))
    distance = np.minimum(np.abs(mean - to_beat) / move, 30)
    run_rise = move * (np.exp(-0.5 * distance**2) / math.sqrt(2 * math.pi) - distance * ndtr(-distance))
    return np.asarray((run_rise / _RUN_LENGTHS).max(axis=0))
