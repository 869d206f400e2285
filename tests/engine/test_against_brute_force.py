"""The compact scoring agrees with sums over every hypothesis and outcome, written out plainly."""

from collections import defaultdict
from itertools import product
from math import log2

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import worthasking as wa

NAMES = "abc"
seeds = st.integers(0, 2**32)


class World:
    """Random joint rows, and actions of each kind of likelihood with that likelihood as a plain function."""

    def __init__(self, seed, rows=None):
        self.rng = rng = np.random.default_rng(seed)
        sizes = rng.integers(2, 5, 3)
        self.rows = [dict(zip(NAMES, map(int, rng.integers(sizes)), strict=True)) for _ in range(rows or 12)]
        self.weights = rng.dirichlet(np.ones(len(self.rows)))
        values = {name: sorted({row[name] for row in self.rows}) for name in NAMES}
        self.actions, self.likelihoods = [], {}
        for name in NAMES:
            noise, count = float(rng.choice([0, 0.1, 0.3])) * (len(values[name]) > 1), len(values[name])
            self.add(
                wa.Action(name, noise=noise, cost=float(rng.integers(1, 60))),
                lambda row, n=name, e=noise, k=count: {v: 1 - e if v == row[n] else e / (k - 1) for v in values[n]},
            )
        confusion = {truth: self.distribution(values["a"]) for truth in values["a"]}
        self.add(wa.Action("scan", "tool", variables=["a"], noise=confusion), lambda row: confusion[row["a"]])
        table = {pair: self.distribution("xyz") for pair in product(values["b"], values["c"])}
        supplied = wa.Action("probe", "retrieve", variables=["b", "c"], likelihood=lambda b, c: table[b, c])
        self.add(supplied, lambda row: table[row["b"], row["c"]])

    def add(self, action, likelihood):
        self.actions.append(action)
        self.likelihoods[action.name] = likelihood

    def distribution(self, outcomes):
        return dict(zip(outcomes, self.rng.dirichlet(np.full(len(outcomes), 0.5)), strict=True))

    def task(self, **loss):
        return wa.Task(wa.Belief.joint(self.rows, self.weights), self.actions, **loss)

    def outcomes(self, action, weights):
        """Return the unnormalised posterior under each outcome."""
        joint = defaultdict(lambda: np.zeros(len(self.rows)))
        for index, row in enumerate(self.rows):
            for outcome, chance in self.likelihoods[action](row).items():
                joint[outcome][index] += weights[index] * chance
        return {outcome: each for outcome, each in joint.items() if each.sum() > 0}

    def marginal(self, names, weights):
        masses = defaultdict(float)
        for row, weight in zip(self.rows, weights / weights.sum(), strict=True):
            masses[tuple(row[name] for name in names)] += weight
        return masses

    def risk(self, weights, targets=None, if_wrong=None, **loss):
        def entropy(names):
            return -sum(p * log2(p) for p in self.marginal(names, weights).values() if p > 0)

        if if_wrong:
            return sum(cost * (1 - max(self.marginal(name, weights).values())) for name, cost in if_wrong.items())
        return entropy(targets) if targets else sum(w * entropy(name) for name, w in loss["by"].items())

    def gain(self, action, weights, loss):
        after = sum(each.sum() * self.risk(each, **loss) for each in self.outcomes(action, weights).values())
        return self.risk(weights, **loss) - after


LOSSES = [
    ({"targets": ["a"]}, {"targets": "a"}),
    ({"targets": ["a", "c"]}, {"targets": "ac"}),
    ({}, {"targets": "abc"}),
    ({"weights": {"a": 1, "b": 0.25, "c": 0}}, {"by": {"a": 1, "b": 0.25}}),
    ({"if_wrong": {"a": 300, "c": 40}}, {"if_wrong": {"a": 300, "c": 40}}),
]


@pytest.mark.parametrize("setting, loss", LOSSES)
@given(seed=seeds, rows=st.sampled_from([3, 12, 400]))
def test_gains_choices_and_posteriors(setting, loss, seed, rows):
    world = World(seed, rows)
    inquiry, weights = wa.Inquiry(world.task(**setting), lookahead=False), world.weights
    rate = 1 if "if_wrong" in setting else 0.001
    left = {action.name: action.cost for action in world.actions}
    while True:
        step = inquiry.next()
        gains = {name: world.gain(name, weights, loss) for name in left}
        assert {each.action: each.gain for each in inquiry.receipts[-1].candidates} == pytest.approx(gains, abs=1e-8)
        worthwhile = {name: gain / left[name] for name, gain in gains.items() if gain > rate * left[name]}
        if not isinstance(step, wa.Ask | wa.Fetch):
            assert not worthwhile
            return
        (name,) = inquiry.receipts[-1].actions
        assert worthwhile[name] == pytest.approx(max(worthwhile.values()))
        outcome, weights = max(world.outcomes(name, weights).items(), key=lambda _: world.rng.random())
        weights = weights / weights.sum()
        del left[name]
        inquiry.observe(step.id, {step.variables[0]: outcome})
        for (value,), chance in world.marginal("b", weights).items():
            assert inquiry.belief.probability("b", value) == pytest.approx(chance)


@pytest.mark.parametrize("setting, loss", [LOSSES[0], LOSSES[4]])
@given(seed=seeds, scale=st.floats(0.5, 12))
def test_lookahead_goes_on_if_two_steps_pay_and_only_if_some_plan_does(setting, loss, seed, scale):
    world = World(seed)
    rate = 1 if "if_wrong" in setting else 0.001
    world.actions = [wa.Action(**{**vars(each), "cost": scale * each.cost}) for each in world.actions]
    costs = {action.name: rate * action.cost for action in world.actions}

    def best_surplus(weights, left, depth):
        def starting_with(name):
            later = world.outcomes(name, weights).values() if depth > 1 else []
            going_on = sum(each.sum() * best_surplus(each / each.sum(), left - {name}, depth - 1) for each in later)
            return world.gain(name, weights, loss) - costs[name] + going_on

        return max([0, *map(starting_with, left)])

    goes_on = isinstance(wa.Inquiry(world.task(**setting)).next(), wa.Ask | wa.Fetch)
    if best_surplus(world.weights, set(costs), 2) > 1e-4:
        assert goes_on
    elif goes_on:
        assert best_surplus(world.weights, set(costs), 5) > 0


@given(seed=seeds)
def test_an_action_that_reports_two_variables_gains_their_joint_information(seed):
    world = World(seed)
    world.actions = [wa.Action("record", "retrieve", variables=["b", "c"])]
    world.likelihoods["record"] = lambda row: {(row["b"], row["c"]): 1}
    inquiry = wa.Inquiry(world.task(targets=["a"]))
    inquiry.next()
    expected = world.gain("record", world.weights, {"targets": "a"})
    assert inquiry.receipts[0].candidates[0].gain == pytest.approx(expected, abs=1e-8)


@given(seed=seeds, noise=st.sampled_from([0, 0.1]))
def test_a_table_with_a_target_follows_its_stated_likelihood(seed, noise):
    world = World(seed, 25)
    world.weights = np.full(25, 1 / 25)

    def stated(row, name):
        values = {each[name] for each in world.rows}
        kin = [each[name] for each in world.rows if each["a"] == row["a"]]
        case = {v: 0.99 * (0.8 * (v == row[name]) + 0.2 * kin.count(v) / len(kin)) + 0.01 / len(values) for v in values}
        return {v: (1 - noise) * p + noise * (1 - p) / (len(values) - 1) for v, p in case.items()}

    world.likelihoods = {name: lambda row, name=name: stated(row, name) for name in "bc"}
    cells = [{name: f"v{value}" for name, value in row.items()} for row in world.rows]
    inquiry = wa.Inquiry(wa.Task.from_table(cells, target="a", noise=noise), policy="ask_all")
    inquiry.observe(inquiry.next().id, {"b": cells[0]["b"]})
    inquiry.next()
    after = world.outcomes("b", world.weights)[world.rows[0]["b"]]
    assert inquiry.belief.probability("a", cells[0]["a"]) == pytest.approx(
        world.marginal("a", after)[world.rows[0]["a"],]
    )
    expected = world.gain("c", after / after.sum(), {"targets": "a"})
    assert inquiry.receipts[-1].candidates[0].gain == pytest.approx(expected, abs=1e-8)
