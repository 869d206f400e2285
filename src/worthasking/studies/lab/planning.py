"""Exact planning and exact scoring for worlds small enough to enumerate, on the ordinary engine."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

from worthasking.core.policies import Choice
from worthasking.core.situation import Situation, branch
from worthasking.core.steps import Abstain, Ask, Commit, Fetch
from worthasking.inquiry import Inquiry

_ROUNDING_ERROR = 1e-9


def bayes_optimal(situation: Situation) -> Choice | None:
    """A policy that tries every sequence of actions. The task has one factor, and each action one observation."""
    action = _least_loss(situation, {})[1]
    return None if action is None else Choice((action,), "it starts the plan with the least expected loss")


def _least_loss(situation: Situation, known: dict[bytes, tuple[float, int | None]]) -> tuple[float, int | None]:
    (factor,) = situation.belief.factors
    key = factor.weights.round(12).tobytes() + situation.uses_left.tobytes()
    if key not in known:
        best: tuple[float, int | None] = (situation.loss.risk(factor), None)
        for action in situation.available.tolist():
            cost, (probe,) = float(situation.costs[action]), situation.problem.menu.probes[action]
            paid, outcomes = situation.having_taken([action], cost), branch([(1.0, factor)], probe.likelihood)
            loss = cost + sum(share * _least_loss(paid.believing(0, after), known)[0] for share, after in outcomes)
            if loss < best[0] - _ROUNDING_ERROR:
                best = (loss, action)
        known[key] = best
    return known[key]


@dataclass(frozen=True)
class Trajectory:
    """One way that an inquiry can go.

    chances: for each true state, the probability of that state and of these readings.
    seconds: the time spent deciding on the way.
    """

    chances: Mapping[Any, float]
    step: Commit | Abstain | None = None
    actions: tuple[str, ...] = ()
    spent: float = 0.0
    seconds: float = 0.0

    @property
    def chance(self) -> float:
        return sum(self.chances.values())


Readings = Callable[[str, Any], Mapping[Any, float]]
"""The real world, which the inquiry's model may get wrong: from an action and a state to `{reading: probability}`."""


def trajectories(inquiry: Inquiry, states: Mapping[Any, float], readings: Readings) -> Iterator[Trajectory]:
    """Yield every way that `inquiry` can end, so that an expectation is a sum and carries no sampling error."""

    def follow(so_far: Trajectory) -> Iterator[Trajectory]:
        started = perf_counter()
        step = inquiry.next()
        so_far = replace(so_far, seconds=so_far.seconds + perf_counter() - started)
        assert not isinstance(step, Ask)
        if not isinstance(step, Fetch):
            yield replace(so_far, step=step, spent=inquiry.spent)
            return
        given = {state: readings(step.action, state) for state in states}
        for reading in {each: None for row in given.values() for each in row}:
            chances = {state: chance * given[state].get(reading, 0) for state, chance in so_far.chances.items()}
            if any(chances.values()):
                inquiry.observe(step.id, {step.variables[0]: reading})
                yield from follow(replace(so_far, chances=chances, actions=(*so_far.actions, step.action)))
                inquiry.undo()

    return follow(Trajectory(states))
