"""Ways to choose the next action: ours, and the baselines that it is measured against."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

import numpy as np

from worthasking.core.decisions import best_guess
from worthasking.core.information import Codes, Floats
from worthasking.core.lookahead import start_of_paying_plan
from worthasking.core.situation import Foresight, Situation
from worthasking.core.steps import Abstain, Commit


@dataclass(frozen=True)
class Choice:
    """What to do in one turn: positions in `task.actions`. Only questions can share a turn."""

    actions: tuple[int, ...]
    reason: str = ""


Policy = Callable[[Situation], Choice | Commit | Abstain | None]
"""Picks among `situation.available`, or stops: with an ending of its own, or with `None` for the belief's."""


def turn_cost(situation: Situation, actions: tuple[int, ...]) -> float:
    """Return the cost of a turn: its first action's, and the price of each further question."""
    extra = situation.problem.extra_question_cost
    further = situation.costs[list(actions[1:])].sum() if extra is None else extra * (len(actions) - 1)
    return float(situation.costs[actions[0]] + further)


def most_gain_per_cost(situation: Situation) -> Choice | None:
    """Take the action worth doing with the best gain per cost; failing that, start a sequence that pays."""
    choice = best_single_turn(situation)
    if choice is None and situation.settings.lookahead and (first := start_of_paying_plan(situation)) is not None:
        return Choice((first,), "it does not pay alone, but starts a sequence that does")
    return choice


def best_single_turn(situation: Situation) -> Choice | None:
    """The paper's one-step rule, with questions sharing a turn where the task allows it."""
    available, costs, menu = situation.available, situation.costs, situation.problem.menu
    if not len(available):
        return None
    gains = situation.gains(_factors_at_stake(situation))
    worthwhile = available[situation.pays(gains, costs)[available]]
    best = _best_per_cost(gains, costs, worthwhile) if len(worthwhile) else None
    if situation.problem.extra_question_cost is not None:
        questions = available[menu.is_question[available] & (gains[available] > 0)]
        # A look-up that beats the questions on its subject goes first, so that the turn is asked once and is not stale.
        ahead = [fetch for fetch in worthwhile[~menu.is_question[worthwhile]] if _leads(situation, gains, fetch)]
        if ahead:
            best = _best_per_cost(gains, costs, np.array(ahead))
        elif len(questions) > 1 and (turn := _shared_turn(situation, gains, questions)):
            return Choice(turn, "each question adds more than its price to the turn")
    return None if best is None else Choice((best,), "it has the best gain per cost among the actions worth doing")


def _factors_at_stake(situation: Situation) -> list[int] | None:
    """Return the factors worth scoring: a gain is at most the risk that is left."""
    problem, factors = situation.problem, situation.belief.factors
    if len(factors) == 1 or problem.preferred:
        return None
    costs = situation.costs.tolist()
    cheapest_extra = np.inf if problem.extra_question_cost is None else problem.extra_question_cost
    at_stake = []
    for index, actions in enumerate(problem.menu.actions_of_factor):
        left = [costs[action] for action in actions.tolist() if situation.uses_left[action]]
        if left and situation.pays(situation.loss.risk(factors[index]), min(cheapest_extra, *left)):
            at_stake.append(index)
    return at_stake


def _best_per_cost(gains: Floats, costs: Floats, among: Codes) -> int:
    """Free actions go first. Rounding lets the earliest of equal actions win on every machine."""
    free = among[costs[among] == 0]
    among, rates = (free, gains[free]) if len(free) else (among, gains[among] / costs[among])
    return int(among[(rates >= rates.max() - 1e-9 * abs(rates.max())).argmax()])


def _leads(situation: Situation, gains: Floats, fetch: int) -> bool:
    """Return whether `fetch` has at least the gain per cost of each question on what it reads."""
    problem, costs = situation.problem, situation.costs
    reads = set(problem.actions[fetch].reads)
    rivals = [each for each in situation.available if reads.intersection(problem.actions[each].reads)]
    return all(gains[fetch] * costs[each] >= gains[each] * costs[fetch] for each in rivals)


def _shared_turn(situation: Situation, gains: Floats, questions: Codes) -> tuple[int, ...] | None:
    """Return several questions that together pay for one turn, each adding more than the price of a further one."""
    probes, extra = situation.problem.menu.probes, situation.problem.extra_question_cost or 0.0
    turn = [_best_per_cost(gains, situation.costs, questions)]
    foresight = Foresight(situation)
    total, cost = foresight.gain(probes[turn[0]]), situation.costs[turn[0]]
    named = {probe.likelihood.answer_name for probe in probes[turn[0]]}
    for question in sorted(questions.tolist(), key=lambda each: -gains[each]):
        names = {probe.likelihood.answer_name for probe in probes[question]}
        if names & named or turn_cost(situation, (*turn, question)) > situation.budget_left:
            continue
        if situation.pays(max(foresight.further_gain(probe) for probe in probes[question]), extra):
            total, cost = total + foresight.gain(probes[question]), cost + extra
            turn.append(question)
            named |= names
    return (turn[0], *sorted(turn[1:])) if len(turn) > 1 and situation.pays(total, cost) else None


def _unused(situation: Situation) -> list[int]:
    available = situation.available
    unused: list[int] = available[situation.uses_left[available] == situation.problem.menu.uses[available]].tolist()
    return unused


def _is_confident(situation: Situation) -> bool:
    return best_guess(situation).confidence >= situation.settings.min_confidence


def never_ask(situation: Situation) -> Choice | None:
    return None


def ask_all(situation: Situation) -> Choice | None:
    """Take every action once, in the order given."""
    unused = _unused(situation)
    return Choice((unused[0],), "every action is taken") if unused else None


def fixed_order(situation: Situation) -> Choice | None:
    """Take the actions in the order given, until confident."""
    unused = _unused(situation)
    return Choice((unused[0],), "it is next in order") if unused and not _is_confident(situation) else None


def random_order(situation: Situation) -> Choice | None:
    """Take the actions in an order drawn from the seed, until confident."""
    unused = _unused(situation)
    if not unused or _is_confident(situation):
        return None
    return Choice((Random(f"{situation.settings.seed}/{len(unused)}").choice(unused),), "it was drawn at random")


def most_entropy_per_cost(situation: Situation) -> Choice | None:
    """The paper's rule: observe the unobserved variable with the most (weighted) entropy per token, above λ."""
    problem, weights = situation.problem, situation.problem.weights or {}
    weighted = {}
    for scorer, factor in zip(problem.menu.exact_scorers, situation.belief.factors, strict=True):
        for likelihood, bits in zip(scorer.likelihoods, scorer.goal_gains(factor, None).tolist(), strict=True):
            weighted[likelihood.answer_name] = weights.get(likelihood.answer_name, 1.0) * bits
    entropies = np.array([sum(map(weighted.__getitem__, action.reads)) for action in problem.actions])
    unused = np.array(_unused(situation), dtype=np.intp)
    floors = situation.settings.min_bits_per_token * situation.costs[unused] + 1e-11
    worthwhile = unused[entropies[unused] > floors]
    if not len(worthwhile):
        return None
    return Choice((_best_per_cost(entropies, situation.costs, worthwhile),), "it has the most entropy per cost")


POLICIES: dict[str, Policy] = {
    "information": most_gain_per_cost,
    "never_ask": never_ask,
    "ask_all": ask_all,
    "fixed_order": fixed_order,
    "random": random_order,
    "entropy": most_entropy_per_cost,
}
