"""Expected free energy, against its plain definitions worked out cell by cell."""

import math
from collections import defaultdict
from itertools import product

import numpy as np
import pytest
from pytest import approx

import worthasking as wa

SEEDS = range(12)
OUTCOMES = ["red", "green", "blue"]
STATES = list(product(range(3), range(2)))  # (goal, nuisance)


def random_model(seed):
    """Return P(state), P(outcome | state) for four actions, and a weight for each outcome."""
    random = np.random.default_rng(seed)
    prior = random.dirichlet(np.ones(len(STATES)))
    likelihoods = {f"look {number}": random.dirichlet(np.full(3, 0.5), (3, 2)) for number in range(4)}
    return prior, likelihoods, dict(zip(OUTCOMES, random.uniform(0.1, 5, 3).tolist(), strict=True))


def first_receipt(task, **settings):
    inquiry = wa.Inquiry(task, **settings)
    inquiry.next()
    return inquiry.receipts[0]


def receipt_for(prior, likelihoods, preferences, targets=("goal",)):
    belief = wa.Belief.joint([{"goal": goal, "nuisance": nuisance} for goal, nuisance in STATES], prior)
    actions = [
        wa.Action(name, "tool", variables=("goal", "nuisance"), likelihood=table, outcomes=OUTCOMES)
        for name, table in likelihoods.items()
    ]
    return first_receipt(wa.Task(belief, actions, targets=targets, preferences=preferences))


def by_definition(joint, preferred):
    """Return risk, ambiguity, pragmatic and epistemic value from {(target, outcome): p} and C(outcome)."""
    targets, outcomes = defaultdict(float), defaultdict(float)
    cells = [(target, outcome, p) for (target, outcome), p in joint.items() if p > 0]
    for target, outcome, p in cells:
        targets[target] += p
        outcomes[outcome] += p
    return (
        sum(p * math.log2(p / preferred(outcome)) for outcome, p in outcomes.items()),
        -sum(p * math.log2(p / targets[target]) for target, _, p in cells),
        sum(p * math.log2(preferred(outcome)) for outcome, p in outcomes.items()),
        sum(p * math.log2(p / (targets[target] * outcomes[outcome])) for target, outcome, p in cells),
    )


def joint_of(prior, table, target_of=lambda state: state[0]):
    joint = defaultdict(float)
    for state, chance in zip(STATES, prior, strict=True):
        for outcome, likelihood in zip(OUTCOMES, table[state], strict=True):
            joint[target_of(state), outcome] += chance * likelihood
    return joint


def terms(energy):
    return energy.risk_bits, energy.ambiguity_bits, energy.pragmatic_bits, energy.epistemic_bits


def normalised(weights):
    return {name: weight / sum(weights.values()) for name, weight in weights.items()}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("targets", [("goal",), ("goal", "nuisance")])
def test_both_splits_match_their_definitions_and_each_other(seed, targets):
    prior, likelihoods, weights = random_model(seed)
    candidates = receipt_for(prior, likelihoods, weights, targets).candidates
    assert len(candidates) == len(likelihoods)
    for each in candidates:
        joint = joint_of(prior, likelihoods[each.action], lambda state: state[: len(targets)])
        energy = each.free_energy
        assert terms(energy) == approx(by_definition(joint, normalised(weights).get))
        assert energy.risk_bits + energy.ambiguity_bits == approx(energy.total_bits)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_gain_is_the_drop_in_free_energy_against_doing_nothing(seed):
    prior, likelihoods, weights = random_model(seed)
    receipt = receipt_for(prior, likelihoods, weights)
    idle_bits = math.log2(3)  # every outcome is named, so doing nothing has the mean weight
    for each in receipt.candidates:
        assert each.gain == approx(idle_bits - each.free_energy.total_bits)
    least = min(receipt.candidates, key=lambda each: each.free_energy.total_bits)
    assert least.chosen or not least.worth_doing


def test_doing_nothing_has_the_weight_of_an_outcome_that_is_left_out():
    task = wa.Task(wa.Belief({"light": ["red", "green"]}), [wa.Action("light")], preferences={"red": 1 / 8})
    # One bit is learnt, and half the time the outcome is 3 bits less welcome than nothing.
    receipt = first_receipt(task)
    assert receipt.candidates[0].gain == approx(1 - 3 / 2)
    assert receipt.decision == "abstain"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("flat", [None, dict.fromkeys(OUTCOMES, 7), dict.fromkeys(OUTCOMES, 1 / 3), {"red": 1}])
def test_flat_preferences_rank_as_mutual_information_does(seed, flat):
    prior, likelihoods, _ = random_model(seed)
    bits = {name: by_definition(joint_of(prior, table), lambda _: 1)[3] for name, table in likelihoods.items()}
    candidates = receipt_for(prior, likelihoods, flat).candidates
    ranked = sorted(candidates, key=lambda each: each.free_energy.total_bits)
    assert [each.action for each in ranked] == sorted(bits, key=bits.get, reverse=True)
    assert {each.action: each.gain for each in candidates} == approx(bits)


def test_the_epistemic_term_covers_the_named_targets_alone():
    belief = wa.Belief({"door": ["left", "right"], "channel": range(8)})
    actions = [wa.Action("channel", "tool", cost=1), wa.Action("door", "tool", cost=1, noise=0.1)]
    focused = first_receipt(wa.Task(belief, actions, targets=["door"], preferences={"left": 1}))
    energies = {each.action: each.free_energy for each in focused.candidates}
    assert (energies["channel"].epistemic_bits, energies["channel"].ambiguity_bits) == approx((0, 3))
    assert energies["door"].epistemic_bits == approx(1 + 0.9 * math.log2(0.9) + 0.1 * math.log2(0.1))
    assert focused.actions == ("door",)
    assert first_receipt(wa.Task(belief, actions, preferences={"left": 1})).actions == ("channel",)


@pytest.mark.parametrize("seed", SEEDS)
def test_an_action_that_reports_related_variables_is_split_over_their_joint_outcome(seed):
    random = np.random.default_rng(seed)
    rows = [dict(zip("gab", values, strict=True)) for values in product("xyz", "01", "01")]
    prior, weights = random.dirichlet(np.full(len(rows), 0.4)), {"0": 3.0, "1": 0.5}
    action = wa.Action("both", "tool", variables=("a", "b"), noise=0.1)
    receipt = first_receipt(wa.Task(wa.Belief.joint(rows, prior), [action], targets=["g"], preferences=weights))
    joint = defaultdict(float)
    for (row, chance), (a, b) in product(zip(rows, prior, strict=True), product("01", "01")):
        joint[row["g"], (a, b)] += chance * (0.9 if a == row["a"] else 0.1) * (0.9 if b == row["b"] else 0.1)
    expected = by_definition(joint, lambda pair: math.prod(map(normalised(weights).get, pair)))
    assert terms(receipt.candidates[0].free_energy) == approx(expected)


def test_an_open_variable_is_split_as_if_its_unlisted_values_were_listed():
    def energy(belief):
        task = wa.Task(belief, [wa.Action("city")], preferences={"Oslo": 4})
        return terms(first_receipt(task).candidates[0].free_energy)

    is_open = wa.Belief.over(wa.Variable("city", ["Oslo"], open_bits=3), [1, 1])
    listed = wa.Belief({"city": {"Oslo": 8, **dict.fromkeys("abcdefgh", 1)}})
    assert energy(is_open) == approx(energy(listed))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("precision", [0, 1, 16])
def test_the_policy_posterior_is_the_softmax_of_habit_and_free_energy(seed, precision):
    prior, likelihoods, weights = random_model(seed)
    habit = {"look 0": 5, "look 1": 0, None: 0.25}
    nats = {None: math.log(3)}
    for name, table in likelihoods.items():
        risk, ambiguity, *_ = by_definition(joint_of(prior, table), normalised(weights).get)
        nats[name] = (risk + ambiguity) * math.log(2)
    expected = normalised({name: habit.get(name, 1) * math.exp(-precision * each) for name, each in nats.items()})
    assert receipt_for(prior, likelihoods, weights).policy_posterior(precision, habit) == approx(expected)


def test_the_policy_posterior_does_not_hold_more_observations_against_an_action():
    actions = [wa.Action("a", "tool"), wa.Action("both", "tool", variables=("a", "b"))]
    receipt = first_receipt(wa.Task(wa.Belief({"a": [0, 1], "b": [0, 1]}), actions))
    assert receipt.policy_posterior() == approx({"both": 4 / 7, "a": 2 / 7, None: 1 / 7})
    assert receipt.policy_posterior(1e6) == {"both": 1, "a": 0, None: 0}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"precision": -1}, "precision is -1"),
        ({"precision": math.nan}, "precision is nan"),
        ({"habit": {"lihgt": 2}}, "Did you mean 'light'"),
        ({"habit": {"light": -2}}, "habit of 'light' is -2"),
        ({"habit": {"light": 0, None: 0}}, "Every habit is 0"),
    ],
)
def test_a_faulty_habit_or_precision_is_refused(settings, message):
    receipt = first_receipt(wa.Task(wa.Belief({"light": ["red", "green"]}), [wa.Action("light")]))
    with pytest.raises(wa.InputError, match=message):
        receipt.policy_posterior(**settings)


@pytest.mark.parametrize(
    ("preferences", "message"),
    [({"gren": 2}, "Did you mean 'green'"), ({"red": 0}, "above 0"), ({"red": -3}, "0 or more"), (["red"], "mapping")],
)
def test_faulty_preferences_are_refused(preferences, message):
    with pytest.raises(wa.InputError, match=message):
        wa.Task(wa.Belief({"light": ["red", "green"]}), [wa.Action("light")], preferences=preferences)
