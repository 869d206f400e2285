"""What to conclude once nothing more is worth doing."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from worthasking.core.belief import Factor
from worthasking.core.information import TINY, Floats
from worthasking.core.losses import Goal, Loss, guessable
from worthasking.core.problem import Problem
from worthasking.core.situation import Situation
from worthasking.core.steps import Abstain, Candidates, Commit

_CANDIDATES_SHOWN = 5
_TWINS_SHOWN = 50
_TIE = 1 - 1e-9


@dataclass(frozen=True)
class Guess:
    """values: the best listed value of each target that has one. chances: the probability that each is right."""

    values: dict[str, Any]
    chances: dict[str, float]
    confidence: float
    tied: list[str]


def percent(chance: float) -> str:
    """Return a probability for people to read, never rounded to certainty."""
    if 1e-12 < min(chance, 1 - chance) < 0.001:
        return ">99.9%" if chance > 0.5 else "<0.1%"
    return f"{100 * chance:.1f}".removesuffix(".0") + "%"


def tempered(posterior: Floats, prior: Floats, temperature: float) -> Floats:
    """Return prior·(posterior/prior)^(1/temperature), normalised: the evidence is tempered, and base rates are not."""
    evidence = posterior / np.maximum(prior, TINY)
    powers = prior * (evidence / evidence.max(axis=-1, keepdims=True)) ** (1 / temperature)
    shares: Floats = powers / powers.sum(axis=-1, keepdims=True)
    return shares


def reported_masses(situation: Situation, factor: Factor, goal: Goal) -> Floats:
    """Return the calibrated probability of each group of a goal's values."""
    problem = situation.problem
    if problem.temperature == 1:
        return factor.group_masses(goal)
    prior = problem.menu.belief.factor_of(goal[0]).group_masses(goal)
    return tempered(factor.group_masses(goal), prior, problem.temperature)


def best_guess(situation: Situation) -> Guess:
    """Return the values with the least expected loss, and how likely they are to be right."""
    loss, targets = situation.loss, situation.problem.target_names
    values: dict[str, Any] = {}
    chances = dict.fromkeys(targets, 0.0)
    confidence, tied = 1.0, []
    for factor in situation.belief.factors:
        hypotheses, codes = factor.hypotheses, {}
        matters = loss.goal(hypotheses)
        alone = [(name,) for name in hypotheses.variables if name in chances and not (loss.joint and name in matters)]
        for goal in [*alone, matters] if loss.joint and matters else alone:
            masses = reported_masses(situation, factor, goal) * guessable(hypotheses, goal)
            leaders = (masses >= masses.max() * _TIE).nonzero()[0]
            row = hypotheses.grouped_by(goal).sample_row[leaders[0]]
            for name in goal if masses[leaders[0]] > 0 else ():
                codes[name] = hypotheses.codes[name][row]
                values[name] = hypotheses.variables[name].values[codes[name]]
                chances[name] = float(masses[leaders[0]])
                if len(leaders) > 1 and name in matters:
                    tied.append(name)
        if len(matters) == 1 or not codes.keys() >= set(matters):
            confidence *= min(chances[name] for name in matters)
        elif matters:
            rows = hypotheses.grouped_by(matters).sample_row
            right = np.all([hypotheses.codes[name][rows] == codes[name] for name in matters], axis=0)
            confidence *= float(reported_masses(situation, factor, matters)[right].sum())
    return Guess({name: values[name] for name in targets if name in values}, chances, min(confidence, 1.0), tied)


def leading_candidates(situation: Situation, names: Iterable[str] | None = None) -> Candidates:
    """Return the likeliest few values of each target, and all that tie with the leader."""
    candidates = {}
    for name in situation.problem.target_names if names is None else names:
        factor = situation.belief.factor_of(name)
        masses = reported_masses(situation, factor, (name,))
        codes = factor.hypotheses.codes[name][factor.hypotheses.grouped_by((name,)).sample_row]
        plausible = (masses >= masses.max() / 1000).nonzero()[0]
        shown = min(max(_CANDIDATES_SHOWN, int((masses >= masses.max() * _TIE).sum())), _TWINS_SHOWN)
        order = plausible[np.argsort(-masses[plausible].round(12), kind="stable")[:shown]]
        variable = factor.hypotheses.variables[name]
        candidates[name] = [(variable.value(int(codes[group])), float(masses[group])) for group in order]
    return candidates


def unsupported(situation: Situation, waived: Collection[str]) -> list[str]:
    """Return the required variables that have no value to go ahead with."""
    lacking = []
    for name in situation.problem.required:
        factor = situation.belief.factor_of(name)
        chance = (reported_masses(situation, factor, (name,)) * guessable(factor.hypotheses, (name,))).max()
        if chance == 0 or (chance < situation.settings.min_confidence and name not in waived):
            lacking.append(name)
    return sorted(lacking)


def abstain(situation: Situation, reason: str) -> Abstain:
    guess = best_guess(situation)
    return Abstain(guess.values, guess.confidence, reason, leading_candidates(situation))


def conclude(situation: Situation, waived: Collection[str], stopped_because: str) -> Commit | Abstain:
    """Commit or abstain. `waived` are the variables for which a person said that any value will do."""
    guess = best_guess(situation)
    if objection := _objection(situation, guess, waived):
        reason = f"{objection}; {stopped_because}."
        return Abstain(guess.values, guess.confidence, reason, leading_candidates(situation))
    return Commit(guess.values, guess.confidence, f"{percent(guess.confidence)} sure, and {stopped_because}.")


def abstention_cost(problem: Problem, loss: Loss) -> float:
    """Return the expected cost of mistakes above which a task with `if_wrong` abstains."""
    if problem.abstain_cost is not None:
        return problem.abstain_cost
    return max(max(loss.weights.values(), default=0) / 2, problem.menu.dearest_cost * len(loss.matters))


def _objection(situation: Situation, guess: Guess, waived: Collection[str]) -> str | None:
    problem, loss, least = situation.problem, situation.loss, situation.settings.min_confidence
    if lacking := unsupported(situation, waived):
        return f"Nothing supports a value for {', '.join(lacking)}"
    losses = {name: loss.weights[name] * (1 - guess.chances[name]) for name in loss.matters}
    # A priced tie that costs less to get wrong than to ask about is a shrug, not a pair of twins.
    for name in guess.tied:
        if loss.in_bits or losses[name] > problem.menu.dearest_cost:
            leading = leading_candidates(situation, [name])[name]
            twins = [str(value) for value, chance in leading if chance >= leading[0][1] * _TIE]
            if len(twins) > 1:
                more = ", …" if len(twins) > _CANDIDATES_SHOWN else ""
                return f"Cannot tell {name} apart: {', '.join(twins[:_CANDIDATES_SHOWN])}{more} are equally likely"
    if loss.in_bits:
        is_unsure = guess.confidence < least
        return f"Only {percent(guess.confidence)} sure, below the {least:.0%} needed" if is_unsure else None
    bearable = abstention_cost(problem, loss)
    if (expected := sum(losses.values())) > bearable:
        return f"Mistakes are expected to cost {expected:.3g}, more than the {bearable:.3g} of abstaining"
    return None
