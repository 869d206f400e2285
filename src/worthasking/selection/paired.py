"""The default policy: prompts meet the same questions in one random order, and are compared on those."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from worthasking.core.information import Floats
from worthasking.selection.difficulty import Fit, Mask, fit_difficulty
from worthasking.selection.ledger import RIGHT, UNTRIED, WRONG, Cell, Estimate, Ledger
from worthasking.selection.quadrature import normal_probability_best
from worthasking.selection.stopping import unbeaten_rivals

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
    def __init__(self, ledger: Ledger, seed: int, tolerance: float) -> None:
        self._ledger, self._tolerance = ledger, tolerance
        # RandomState's streams never change between versions of numpy, so a saved selector keeps its order.
        self._order = np.random.RandomState(seed).permutation(ledger.questions)

    def plan(self) -> list[Cell] | int:
        ledger = self._ledger
        if not ledger.opened:
            # Only a few prompts to begin with: the first question may turn out to tell none apart.
            return [Cell(prompt, int(self._order[0])) for prompt in range(min(ledger.prompts, _MIN_ANSWERS_TO_PUT_OFF))]
        states = self._states()
        fit = self._fit(states)
        size = max(2, int(ledger.trials * _ROUND_SHARE))
        accuracy = fit.estimate.accuracy
        leader = int(np.where(ledger.abandoned, -np.inf, accuracy).argmax())
        clear = (accuracy[leader] - accuracy + self._tolerance) / np.sqrt(fit.estimate.gap_variance(leader))
        clear[leader] = np.inf
        places: list[tuple[int, int]] = []
        if clear.min() >= _CLEAR_TO_TEST:
            rivals = unbeaten_rivals(states, leader, ledger.questions, self._tolerance)
            if not rivals:
                return leader
            if clear.min() >= _CLEAR_TO_PROVE and not ledger.abandoned[rivals].any():
                places = self._first_untried([leader, *rivals], size)
        places = places or self._most_telling(states, fit, leader, size)
        return [Cell(prompt, int(self._order[place])) for place, prompt in places]

    def _states(self, more_rows: int = 0) -> NDArray[np.int8]:
        """Return the state of each prompt on the questions opened so far, in the shared order."""
        return self._ledger.states[self._order[: len(self._ledger.opened) + more_rows]]

    def _fit(self, states: NDArray[np.int8], *, cautious: bool = False) -> Fit:
        return fit_difficulty(states >= WRONG, states == RIGHT, self._ledger.questions, cautious=cautious)

    def _first_untried(self, prompts: list[int], size: int) -> list[tuple[int, int]]:
        """Return the earliest cells that these prompts lack, as (place in the order, prompt)."""
        places, columns = np.nonzero(self._states(more_rows=size)[:, prompts] == UNTRIED)
        return [(place, prompts[column]) for place, column in zip(places[:size], columns[:size], strict=True)]

    def _most_telling(self, states: NDArray[np.int8], fit: Fit, leader: int, size: int) -> list[tuple[int, int]]:
        """Return the cells that most lower the expected regret, as (place in the order, prompt)."""
        ledger = self._ledger
        untried = states == UNTRIED
        information = fit.openness @ ~untried + fit.skill_prior_trials
        missing = fit.openness @ untried + (ledger.questions - len(states))
        # A prompt's variance is missing + missing²/information, which one trial lowers by (their sum/information)².
        worth = self._regret_slopes(fit.estimate, leader, information, missing) * (information + missing) ** 2
        by_trials, by_tokens = ledger.trials_left()
        if by_tokens < by_trials:
            worth /= ledger.expected_tokens()

        put_off = (fit.openness < _MAX_OPENNESS_TO_PUT_OFF) & ((states >= WRONG).sum(axis=1) >= _MIN_ANSWERS_TO_PUT_OFF)
        queues: dict[int, Iterator[int]] = {}
        left = ledger.questions_left()
        scores = np.where(left > 0, worth / information**2, -1.0)
        newest, on_newest = len(states) - 1, np.flatnonzero(~untried[-1]).tolist()
        places = []
        for _ in range(min(size, left.sum())):
            prompt = int(scores.argmax())
            if on_newest == [prompt] and newest + 1 < ledger.questions:
                # An answer that no other prompt shares says little, so no prompt runs ahead alone.
                scores[prompt] = -0.5
                alone, prompt = prompt, int(scores.argmax())
                scores[alone] = worth[alone] / information[alone] ** 2
            if prompt not in queues:
                queues[prompt] = self._queue(untried[:, prompt], put_off, fit.openness)
            place = next(queues[prompt])
            places.append((place, prompt))
            if place >= newest:
                newest, on_newest = place, [prompt, *(on_newest if place == newest else ())]
            left[prompt] -= 1
            information[prompt] += 1
            scores[prompt] = worth[prompt] / information[prompt] ** 2 if left[prompt] else -1.0
        return places

    def _regret_slopes(self, estimate: Estimate, leader: int, information: Floats, missing: Floats) -> Floats:
        """Return how fast the expected regret falls with each prompt's variance, up to a common factor.

        A rival's slope is the density at 0 of where its gap to the leader will stand when the budget ends. So one
        that the trials left could not bring level gets none of them. The leader is in every comparison.
        """
        more = np.minimum(missing, max(min(self._ledger.trials_left()), 1) / _FINALISTS)
        now = missing + missing**2 / information
        fall = now - (missing - more) * (1 + (missing - more) / (information + more))
        scale = estimate.gap_variance(leader) / (now + now[leader] + 1e-9)
        swing = scale * (fall + fall[leader] + 1e-9)
        log_slopes = -0.5 * ((estimate.accuracy[leader] - estimate.accuracy) ** 2 / swing + np.log(swing / scale**2))
        log_slopes[self._ledger.abandoned] = log_slopes.min()
        log_slopes[leader] = -np.inf
        slopes: Floats = np.exp(np.maximum(log_slopes - log_slopes.max(), -300))
        slopes[leader] = slopes.sum()
        return slopes

    def _queue(self, untried: Mask, put_off: Mask, openness: Floats) -> Iterator[int]:
        """Return one prompt's untried places: those in play, then new ones, then those put off; most open first."""
        places = np.flatnonzero(untried)
        places = places[np.argsort(-openness[places], kind="stable")]
        new = range(len(untried), self._ledger.questions)
        return chain(places[~put_off[places]].tolist(), new, places[put_off[places]].tolist())

    def could_have_made(self, cells: list[Cell]) -> bool:
        questions = list(dict.fromkeys(cell.question for cell in cells))
        opened = len(self._ledger.opened)
        order = self._order[: len(questions)].tolist()
        return set(order[:opened]) == self._ledger.opened and order[opened:] == questions[opened:]

    def estimates(self) -> list[Estimate]:
        states = self._states()
        return [self._fit(states).estimate, self._fit(states, cautious=True).estimate]

    def probability_best(self, estimate: Estimate) -> Floats:
        """Return P(best), taking accuracies as independent with variances that keep each gap to the leader right."""
        leader = int(estimate.accuracy.argmax())
        variance = estimate.gap_variance(leader)
        variance[leader] = np.delete(variance, leader).min()
        return normal_probability_best(estimate.accuracy, np.sqrt(variance - variance[leader] / 2))
