"""Before stopping: is there a sequence of actions that pays, where no single one does?"""

import heapq
import math
from dataclasses import dataclass
from itertools import count, pairwise

import numpy as np

from worthasking.core.belief import Factor
from worthasking.core.gains import outcome_starts
from worthasking.core.information import TINY, Codes, Floats
from worthasking.core.situation import Situation, branch, thin

_MOST_NODES = 1_000
_MOST_CELLS_SCORED = 400_000_000
_PAIR_ROWS = 4_096
_PAIR_CELLS = 8_000_000
_PAIR_OUTCOMES = 1_200
_PAIR_OUTCOMES_EACH = 40
_ROUNDING_ERROR = 1e-9


def start_of_paying_plan(situation: Situation) -> int | None:
    """Return the first action of a plan that is proved to pay, or `None` if the search finds none.

    Factors are independent, so each is searched alone: from the action that opens its best pair, and then deeper
    from its most promising action.
    """
    for index, factor in enumerate(situation.belief.factors):
        actions = _usable(situation, index)
        if situation.uses_left[actions].sum() < 2:
            continue
        risk, least_price = situation.loss.risk(factor), _prices(situation, factor, actions).min()
        if risk <= least_price + _ROUNDING_ERROR:
            continue
        opener = _best_pair_opener(situation, index, actions)
        if opener is not None and _pays(situation, index, opener, 0):
            return opener
        # A plan that pays is on average shorter than risk / price, so the search grows with what is at stake.
        affordable = max(4, _MOST_CELLS_SCORED // (len(factor.weights) * len(actions)))
        nodes = int(min(2 * risk / max(least_price, TINY), _MOST_NODES, affordable))
        first, _ = _most_promising(situation, index)
        if first is not None and _pays(situation, index, first, nodes):
            return first
    return None


def _usable(situation: Situation, index: int) -> Codes:
    actions = situation.problem.menu.actions_of_factor[index]
    usable: Codes = actions[situation.is_available[actions]]
    return usable


def _prices(situation: Situation, factor: Factor, actions: Codes) -> Floats:
    """Return the gain that each of `actions` has to bring to a plan.

    Among past cases a search always finds some sequence that tells them apart by accident. So there each step also
    pays for being picked: log2(actions) bits, spread over the effective number of cases behind the belief.
    """
    prices: Floats = situation.exchange_rate * situation.costs[actions]
    if situation.problem.rows_are_cases:
        picking_bits = math.log2(len(actions)) * float(factor.weights @ factor.weights)
        return prices + picking_bits * max(situation.loss.weights.values())
    return prices


def _most_promising(situation: Situation, index: int) -> tuple[int | None, Floats]:
    """Return the action to try next in a factor, and by how much each action's gain passes its price."""
    menu, factor, actions = situation.problem.menu, situation.belief.factors[index], _usable(situation, index)
    surpluses = situation.gains([index])
    promise = surpluses[actions]
    surpluses[actions] -= _prices(situation, factor, actions)
    if surpluses[actions].max() > 0:
        return int(actions[surpluses[actions].argmax()]), surpluses
    # With no gain in sight, follow information about the targets, and failing that about anything.
    for goal in (situation.loss.goal(factor.hypotheses), None):
        if promise.max() <= 0:
            information = np.zeros(len(surpluses))
            information[menu.actions_of_factor[index]] = menu.scorers[index].goal_gains(factor, goal)
            promise = information[actions]
    best = (promise / np.maximum(situation.costs[actions], TINY)).argmax()
    return (int(actions[best]) if promise[best] > 0 else None), surpluses


@dataclass
class _Node:
    parent: "_Node | None"
    surplus: float = 0.0
    """Of acting here and then going on wherever that pays, weighted by the probability of getting here."""

    def add(self, change: float) -> None:
        node: _Node | None = self
        while node is not None and change:
            before = max(node.surplus, 0)
            node.surplus += change
            change, node = max(node.surplus, 0) - before, node.parent


def _pays(situation: Situation, index: int, first: int, nodes: int) -> bool:
    """Return whether some plan that starts with `first` pays.

    The plan grows where the most risk is still to be had. It looks at every outcome of `first`, or at `nodes` beliefs.
    """
    root, order = _Node(None), count()
    frontier: list[tuple[float, int, float, Situation, _Node]] = []

    def grow(node: _Node, here: Situation, reach: float, action: int) -> None:
        paid = here.having_taken([action], float(here.costs[action]))
        usable = _usable(paid, index)
        if not len(usable):
            return
        branches = [(reach, here.belief.factors[index])]
        for probe in here.problem.menu.probes[action]:
            if probe.factor == index:
                branches = branch(branches, probe.likelihood)
        for share, factor in branches:
            if (potential := share * (here.loss.risk(factor) - _prices(paid, factor, usable).min())) > 0:
                heapq.heappush(frontier, (-potential, next(order), share, paid.believing(index, factor), node))

    root.add(_most_promising(situation, index)[1][first])
    grow(root, situation, 1.0, first)
    for _ in range(max(nodes, len(frontier))):
        is_hopeless = root.surplus - sum(entry[0] for entry in frontier) <= 0
        if root.surplus > _ROUNDING_ERROR or is_hopeless or not frontier:
            break
        _, _, reach, here, parent = heapq.heappop(frontier)
        action, surpluses = _most_promising(here, index)
        if action is not None:
            node = _Node(parent)
            node.add(reach * float(surpluses[action]))
            if nodes:
                grow(node, here, reach, action)
    return bool(root.surplus > _ROUNDING_ERROR)


def _best_pair_opener(situation: Situation, index: int, actions: Codes) -> int | None:
    """Return the first action of the best two-step plan, trying all pairs at once on a sample of the hypotheses."""
    menu, factor, loss = situation.problem.menu, situation.belief.factors[index], situation.loss
    hypotheses = factor.hypotheses
    actions = actions[np.argsort(-situation.gains([index])[actions], kind="stable")]
    sizes = np.array([situation.answer(menu.probes[action][0]).size for action in actions])
    simple = (sizes <= _PAIR_OUTCOMES_EACH) & ~np.isin(actions, menu.compound)
    chosen = simple & ((sizes * simple).cumsum() <= _PAIR_OUTCOMES)
    actions, sizes, width = actions[chosen], sizes[chosen], int(sizes[chosen].sum())
    rows, weights = thin(np.where(factor.weights > 1e-4 / len(factor.weights), factor.weights, 0), _PAIR_ROWS)
    terms = [(hypotheses.grouped_by(goal).group_of_row[rows], weight) for goal, weight in loss.terms(hypotheses)]
    if not width or sum(len(np.unique(classes)) for classes, _ in terms) * width**2 > _PAIR_CELLS:
        return None
    outcomes = np.hstack([menu.probes[action][0].likelihood.of_rows(hypotheses, rows) for action in actions])
    scaled = (outcomes * np.sqrt(weights)[:, None]).astype(np.float32)

    risk_now, risk_after_one, risk_after_two = 0.0, np.zeros(width), np.zeros((width, width))
    for classes, weight in terms:
        by_class = np.argsort(classes, kind="stable")
        edges = [0, *(np.diff(classes[by_class]).nonzero()[0] + 1), len(rows)]
        blocks = (scaled[by_class[start:end]] for start, end in pairwise(edges))
        pairs: Floats = np.stack([block.T @ block for block in blocks])
        singles = pairs[:, :, : sizes[0]].sum(axis=2)
        risk_now += weight * float(loss.weighted_risks(singles[:, : sizes[0]].sum(axis=1)))
        risk_after_one += weight * loss.weighted_risks(singles)
        risk_after_two += weight * loss.weighted_risks(pairs)

    prices, starts = _prices(situation, factor, actions), outcome_starts(sizes.tolist())
    second = risk_after_one[:, None] - np.add.reduceat(risk_after_two, starts, axis=1)
    second -= np.outer(weights @ outcomes, prices)
    second[np.arange(width), np.arange(len(actions)).repeat(sizes)] *= (situation.uses_left[actions] > 1).repeat(sizes)
    surpluses = risk_now - prices + np.add.reduceat(second.max(axis=1, initial=0) - risk_after_one, starts)
    return int(actions[surpluses.argmax()]) if surpluses.max() > 0 else None
