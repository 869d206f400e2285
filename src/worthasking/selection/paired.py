"""The default policy: prompts meet the same questions in one random order, and are compared on those."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from worthasking.core.information import Floats
from worthasking.selection.difficulty import Accuracies, DifficultyFit, Mask, fit_difficulty
from worthasking.selection.stopping import unbeaten_rivals
from worthasking.selection.trials import SCORED, UNTRIED, TrialCell, TrialLog

_ROUND_SHARE = 0.07  # of the trials so far, planned from one fit; so the number of fits grows as their logarithm
_FINALISTS = 6  # the prompts that are expected to share what is left of the budget

# A question waits until last once this many prompts have answered it and it is this unlikely to tell others apart.
_MIN_ANSWERS_TO_PUT_OFF = 3
_MAX_OPENNESS_TO_PUT_OFF = 0.8

# How many standard deviations clear of every rival the model must put the leader before the stopping test is
# consulted, and before trials go to the cells that the test lacks.
_CLEAR_TO_TEST = 2.0
_CLEAR_TO_PROVE = 3.0


class Paired:
    """The policy that spends each trial where it most lowers the expected regret under the model of difficulty."""

    def __init__(self, log: TrialLog, seed: int, tolerance: float) -> None:
        self._log, self._tolerance = log, tolerance
        # RandomState's streams never change between versions of numpy, so a saved selector keeps its order.
        self._order = np.random.RandomState(seed).permutation(log.questions)

    def plan(self) -> list[TrialCell] | int:
        """Return the cells to try next, in order, or the prompt that is proven good enough to stop at."""
        log = self._log
        if not log.opened:
            # Only a few prompts to begin with: the first question may turn out to tell none apart.
            first = range(min(log.prompts, _MIN_ANSWERS_TO_PUT_OFF))
            return [TrialCell(prompt, int(self._order[0])) for prompt in first]
        fit = self._fit()
        size = max(2, int(log.trials * _ROUND_SHARE))
        leader = int(np.where(log.abandoned, -np.inf, fit.on_the_set.mean).argmax())
        expected = fit.on_new_inputs
        clear = (expected.mean[leader] - expected.mean + self._tolerance) / np.sqrt(expected.gap_variance(leader))
        clear[leader] = np.inf
        places: list[tuple[int, int]] = []
        if clear.min() >= _CLEAR_TO_TEST:
            rivals = self.unbeaten_rivals(leader)
            if not rivals:
                return leader
            if clear.min() >= _CLEAR_TO_PROVE and not log.abandoned[rivals].any():
                places = self._first_untried([leader, *rivals], size)
        places = places or self._most_telling(fit, leader, size)
        return [TrialCell(prompt, int(self._order[place])) for place, prompt in places]

    def unbeaten_rivals(self, leader: int) -> list[int]:
        """Return the prompts that the stopping test has yet to rule out."""
        return unbeaten_rivals(self._states(), self._scores(), leader, self._tolerance)

    def _states(self, more_rows: int = 0) -> NDArray[np.int8]:
        """Return the state of each prompt on the questions opened so far, in the shared order."""
        return self._log.states[self._order[: len(self._log.opened) + more_rows]]

    def _scores(self) -> Floats:
        return self._log.scores[self._order[: len(self._log.opened)]]

    def _fit(self) -> DifficultyFit:
        return fit_difficulty(self._states() == SCORED, self._scores(), self._log.questions)

    def _first_untried(self, prompts: list[int], size: int) -> list[tuple[int, int]]:
        """Return the earliest cells that these prompts lack, as (place in the order, prompt)."""
        places, columns = np.nonzero(self._states(more_rows=size)[:, prompts] == UNTRIED)
        return [(place, prompts[column]) for place, column in zip(places[:size], columns[:size], strict=True)]

    def _most_telling(self, fit: DifficultyFit, leader: int, size: int) -> list[tuple[int, int]]:
        """Return the cells that most lower the expected regret, as (place in the order, prompt)."""
        log, states = self._log, self._states()
        untried = states == UNTRIED
        information = fit.openness @ ~untried + fit.skill_prior_trials
        missing = fit.openness @ untried + (log.questions - len(states))
        # A prompt's variance is missing + missing²/information, which one trial lowers by (their sum/information)².
        worth = self._regret_slopes(fit.on_the_set, leader, information, missing) * (information + missing) ** 2
        by_trials, by_tokens = log.trials_left()
        if by_tokens < by_trials:
            worth /= log.expected_tokens()

        answers = (states == SCORED).sum(axis=1)
        put_off = (fit.openness < _MAX_OPENNESS_TO_PUT_OFF) & (answers >= _MIN_ANSWERS_TO_PUT_OFF)
        queues: dict[int, Iterator[int]] = {}
        left = log.questions_left()
        priority = np.where(left > 0, worth / information**2, -1.0)
        newest, on_newest = len(states) - 1, np.flatnonzero(~untried[-1]).tolist()
        places = []
        for _ in range(min(size, left.sum())):
            prompt = int(priority.argmax())
            if on_newest == [prompt] and newest + 1 < log.questions:
                # An answer that no other prompt shares says little, so no prompt runs ahead alone.
                priority[prompt] = -0.5
                alone, prompt = prompt, int(priority.argmax())
                priority[alone] = worth[alone] / information[alone] ** 2
            if prompt not in queues:
                queues[prompt] = self._queue(untried[:, prompt], put_off, fit.openness)
            place = next(queues[prompt])
            places.append((place, prompt))
            if place >= newest:
                newest, on_newest = place, [prompt, *(on_newest if place == newest else ())]
            left[prompt] -= 1
            information[prompt] += 1
            priority[prompt] = worth[prompt] / information[prompt] ** 2 if left[prompt] else -1.0
        return places

    def _regret_slopes(self, estimate: Accuracies, leader: int, information: Floats, missing: Floats) -> Floats:
        """Return how fast the expected regret falls with each prompt's variance, up to a common factor.

        A rival's slope is the density at 0 of where its gap to the leader will stand when the budget ends. So one
        that the trials left could not bring level gets none of them. The leader is in every comparison.
        """
        more = np.minimum(missing, max(min(self._log.trials_left()), 1) / _FINALISTS)
        now = missing + missing**2 / information
        fall = now - (missing - more) * (1 + (missing - more) / (information + more))
        scale = estimate.gap_variance(leader) / (now + now[leader] + 1e-9)
        swing = scale * (fall + fall[leader] + 1e-9)
        log_slopes = -0.5 * ((estimate.mean[leader] - estimate.mean) ** 2 / swing + np.log(swing / scale**2))
        log_slopes[self._log.abandoned] = log_slopes.min()
        log_slopes[leader] = -np.inf
        slopes: Floats = np.exp(np.maximum(log_slopes - log_slopes.max(), -300))
        slopes[leader] = slopes.sum()
        return slopes

    def _queue(self, untried: Mask, put_off: Mask, openness: Floats) -> Iterator[int]:
        """Return one prompt's untried places: those in play, then new ones, then those put off; most open first."""
        places = np.flatnonzero(untried)
        places = places[np.argsort(-openness[places], kind="stable")]
        new = range(len(untried), self._log.questions)
        return chain(places[~put_off[places]].tolist(), new, places[put_off[places]].tolist())

    def could_have_made(self, cells: list[TrialCell]) -> bool:
        """Return whether these cells follow the order of questions, on which `plan` relies."""
        questions = list(dict.fromkeys(cell.question for cell in cells))
        opened = len(self._log.opened)
        order = self._order[: len(questions)].tolist()
        return set(order[:opened]) == self._log.opened and order[opened:] == questions[opened:]

    def merits(self) -> Floats:
        return self._fit().on_the_set.mean
