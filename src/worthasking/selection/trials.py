"""What has been tried, what came of it and what is left of the budget. Policies read nothing else."""

import math
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from worthasking.core.information import Floats

# The states of one prompt on one question.
UNTRIED, PENDING, FAILED, SCORED = range(4)

_NEWEST_COST_WEIGHT = 0.1

# A failed call is no trial, so without this allowance a prompt whose calls keep failing could spend without end.
_FAILURES_ALLOWED = 10
_MORE_FAILURES_PER_ANSWER = 3


class TrialCell(NamedTuple):
    """A prompt and a question, each by its index."""

    prompt: int
    question: int


class TrialLog:
    """The state and the score of each cell, as tables of questions by prompts, and the budget that they have used."""

    def __init__(self, prompts: int, questions: int, max_trials: int | None, max_tokens: int | None) -> None:
        self.prompts, self.questions = prompts, questions
        self.max_trials, self.max_tokens = max_trials, max_tokens
        self.states = np.zeros((questions, prompts), dtype=np.int8)
        self.scores = np.zeros((questions, prompts))  # 0 wherever there is no score
        self.score_sums = np.zeros(prompts)
        self.counts = np.zeros((SCORED + 1, prompts), dtype=np.int64)  # by state, then by prompt
        self.counts[UNTRIED] = questions
        self.tokens_of: dict[TrialCell, int | None] = {}  # every cell handed out, in the order of its last change
        self.opened: set[int] = set()  # the questions that some prompt has been given
        self.trials = 0  # answered or pending; a failed call is no trial
        self.tokens = [0] * prompts
        self.abandoned = np.zeros(prompts, dtype=bool)
        self._moving_cost = np.zeros(prompts)
        self._highest_cost = np.zeros(prompts)

    def issue(self, cell: TrialCell) -> None:
        self._move(cell, UNTRIED, PENDING)
        self.tokens_of[cell] = None
        self.opened.add(cell.question)
        self.trials += 1

    def settle(self, cell: TrialCell, score: float | None, tokens: int | None) -> None:
        """Record a pending cell's score, which is None for a call that failed."""
        prompt = cell.prompt
        self._move(cell, PENDING, FAILED if score is None else SCORED)
        del self.tokens_of[cell]
        self.tokens_of[cell] = tokens
        self.trials -= score is None
        if score:
            self.scores[cell.question, prompt] = score
            self.score_sums[prompt] += score
        failed, scored = self.counts[FAILED:, prompt].tolist()
        self.abandoned[prompt] = failed >= _FAILURES_ALLOWED + _MORE_FAILURES_PER_ANSWER * scored
        if tokens:
            self.tokens[prompt] += tokens
            average = self._moving_cost[prompt] or tokens
            self._moving_cost[prompt] = average + _NEWEST_COST_WEIGHT * (tokens - average)
            self._highest_cost[prompt] = max(self._highest_cost[prompt], tokens)

    def _move(self, cell: TrialCell, before: int, after: int) -> None:
        self.states[cell.question, cell.prompt] = after
        self.counts[before, cell.prompt] -= 1
        self.counts[after, cell.prompt] += 1

    def outcome(self, cell: TrialCell) -> float | Literal["pending", "failed"]:
        """Return what came of a cell that was handed out."""
        state = self.states[cell.question, cell.prompt]
        if state == SCORED:
            return float(self.scores[cell.question, cell.prompt])
        return "pending" if state == PENDING else "failed"

    def questions_left(self) -> NDArray[np.int64]:
        """Return how many more questions each prompt can be given."""
        return np.where(self.abandoned, 0, self.counts[UNTRIED])

    def expected_tokens(self) -> Floats:
        """Return each prompt's moving average cost. One with no known cost is taken to cost what the others do."""
        costs = self._moving_cost
        known = np.count_nonzero(costs)
        if known == self.prompts:
            return costs
        return np.where(costs > 0, costs, costs.sum() / known) if known else np.ones(self.prompts)

    def can_pay_for(self, prompt: int) -> bool:
        """Return whether one more trial fits the tokens, if it and each pending one cost the most seen so far."""
        if self.max_tokens is None:
            return True
        pending, highest = self.counts[PENDING], self._highest_cost
        if not highest.any():
            return not pending[prompt]
        reserve = np.where(highest > 0, highest, highest.max())
        return bool(sum(self.tokens) + reserve @ pending + reserve[prompt] <= self.max_tokens)

    def trials_left(self) -> tuple[float, float]:
        """Return how many more trials `max_trials` allows, and how many `max_tokens` is expected to."""
        by_trials = math.inf if self.max_trials is None else self.max_trials - self.trials
        if self.max_tokens is None:
            return by_trials, math.inf
        costs = self.expected_tokens()
        return by_trials, float((self.max_tokens - sum(self.tokens) - costs @ self.counts[PENDING]) / costs.mean())
