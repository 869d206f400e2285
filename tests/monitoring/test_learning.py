import json
from dataclasses import replace
from itertools import product
from math import log2
from pathlib import Path

import numpy as np
import pytest
from monitoring.simulated_logs import SHIFTED_PRIOR, answered, random_task, simulated_log, triage_task
from pytest import approx

from worthasking import Action, Belief, InputError, Reading, Task, Variable
from worthasking.core.saved import versions_of
from worthasking.monitoring import Learned
from worthasking.monitoring.cases import Case
from worthasking.monitoring.dirichlet import Blocks, DirichletFit
from worthasking.monitoring.logs import SavedLog

FIXTURE = Path(__file__).parents[1] / "fixtures" / "learned_v1.json"


def coin(heads=0.5, **action):
    return Task(Belief({"side": {"heads": heads, "tails": 1 - heads}}), [Action("side", **action)])


def flips(task, counts, reported="side"):
    """`counts` says how often each (answer, truth) comes."""
    return [
        answered(task, {reported: answer}, truth and {"side": truth}, policy="ask_all")
        for (answer, truth), count in counts.items()
        for _ in range(count)
    ]


def test_confirmed_cases_give_the_dirichlet_mean():
    task = coin(noise=0.1)
    log = flips(task, {("heads", "heads"): 48, ("tails", "heads"): 12, ("tails", "tails"): 20})
    learned = Learned.from_log(log, task).apply(task)
    assert learned.prior.probability("side", "heads") == approx((10 + 60) / (20 + 80))
    assert learned.actions[0].noise == approx((2 + 12) / (20 + 80))


def test_a_likelihood_is_learned_row_by_row():
    task = coin(likelihood={"heads": {"up": 0.9, "down": 0.1}, "tails": {"up": 0.2, "down": 0.8}})
    task = replace(task, actions=[replace(task.actions[0], name="look", variables=["side"])])
    learned = Learned.from_log(flips(task, {("up", "heads"): 12, ("down", "heads"): 8}, "look"), task).apply(task)
    assert learned.actions[0].likelihood.matrix == approx(np.array([[30 / 40, 10 / 40], [0.2, 0.8]]))
    assert learned.fingerprint == task.fingerprint


def test_unconfirmed_guesses_teach_nothing():
    task = coin(0.9, noise=0.1)
    guesses = [answered(task, {}, policy="never_ask")] * 500 + flips(task, {(None, None): 100})
    assert json.loads(guesses[0])["ending"] == {"kind": "commit", "values": {"side": "heads"}, "confidence": 0.9}
    assert versions_of(Learned.from_log(guesses, task).apply(task)) == versions_of(task)
    few = flips(task, {("tails", "tails"): 10})
    assert Learned.from_log(guesses + few, task).priors == Learned.from_log(few, task).priors


def test_answers_too_weak_to_move_the_guess_do_not_entrench_it():
    task = coin(0.9, noise=0.3)
    # 0.9·0.7 + 0.1·0.3 of the answers are heads, as declared, and every guess is heads.
    learned = Learned.from_log(flips(task, {("heads", None): 66, ("tails", None): 34}), task).apply(task)
    assert learned.prior.probability("side", "heads") == approx(0.9, abs=1e-3)


def test_a_source_that_nothing_checks_keeps_its_reliability():
    task = coin(0.7, noise=0.2)
    assert Learned.from_log(flips(task, {("heads", None): 200}), task).apply(task).actions[0].noise == 0.2


def test_confirming_only_the_doubtful_cases_biases_nothing():
    task, world = triage_task(), triage_task(SHIFTED_PRIOR, log_search=0.3)
    entries = [json.loads(line) for line in simulated_log(task, world, 3000)]
    log = [entry if len(entry["events"]) == 3 else entry | {"truth": {}} for entry in entries]
    learned = Learned.from_log(log, task).apply(task)
    assert learned.prior.factors[0].weights == approx(world.prior.factors[0].weights, abs=0.03)
    assert [each.noise for each in learned.actions] == approx([0.3, 0.1, 0.05], abs=0.03)


def test_bounds_hold_however_long_the_log():
    task = coin(noise=0.2)
    always_right = Learned.from_log(flips(task, {("heads", "heads"): 1}) * 5000, task).apply(task)
    assert always_right.actions[0].noise == approx(0.02)
    assert always_right.prior.probability("side", "tails") == approx(0.05)
    always_wrong = Learned.from_log(flips(task, {("heads", "tails"): 1}) * 5000, task).apply(task)
    assert always_wrong.actions[0].noise == 0.5
    ruled_out = coin(1.0, noise=0.2)
    learned = Learned.from_log(flips(ruled_out, {("tails", "tails"): 50}), ruled_out).apply(ruled_out)
    assert learned.prior.probability("side", "tails") == 0


@pytest.mark.parametrize("seed", range(6))
def test_learning_moves_only_beliefs(seed):
    task = replace(random_task(seed), required=["a"], abstain_cost=90, extra_question_cost=4)
    learned = Learned.from_log(simulated_log(task, task, 40, confirmed=0.5), task).apply(task)
    before, after = versions_of(task), versions_of(learned)
    assert (after.preferences, after.permissions) == (before.preferences, before.permissions)
    assert after.beliefs != before.beliefs
    assert learned.fingerprint == task.fingerprint


@pytest.mark.parametrize("seed", range(6))
def test_the_probability_of_a_log_agrees_with_enumeration(seed):
    task = random_task(seed)
    (saved,) = SavedLog.read(simulated_log(task, task, 1, seed=seed, confirmed=seed % 3 == 0)).entries
    variables = {name: task.prior.variable(name) for name in task.target_names}
    total = 0.0
    for values in product(*(each.values for each in variables.values())):
        world = dict(zip(variables, values, strict=True))
        chance = np.prod([task.prior.probability(*each) for each in world.items()]) * (
            saved.truth.items() <= world.items()
        )
        for event in saved.events:
            action, (reading,) = task.actions[task.menu.index(event.turn.actions[0])], event.readings.values()
            true, variable = world[action.reads[0]], variables[action.reads[0]]
            if action.likelihood is not None:
                chance *= action.likelihood[variable.code(true), reading.value]
            else:
                chance *= 1 - action.noise if reading.value == true else action.noise / (variable.size - 1)
        total += chance
    fits = [DirichletFit(each.block, [each]) for each in Blocks().episodes(Case.of(saved, task))]
    assert sum(fit.bits(fit.declared) for fit in fits) == approx(-log2(total), abs=0.01)


def test_ruling_a_value_out_teaches_the_prior_of_the_others():
    task = Task(Belief({"side": ["heads", "tails", "edge"]}), [Action("side")])
    log = [answered(task, {"side": Reading("excludes", ["edge"])})] * 40
    learned = Learned.from_log(log, task).apply(task)
    assert learned.prior.factors[0].weights == approx([(20 / 3 + 20) / 60] * 2 + [20 / 3 / 60], abs=1e-3)


def test_a_look_up_of_an_open_value_is_judged_by_how_often_it_is_wrong():
    task = Task(
        Belief.over(Variable("id", [], open_bits=20)), [Action("find", "retrieve", variables=["id"], noise=0.05)]
    )
    log = [answered(task, {"find": f"id{n}"}, {"id": f"id{n}" if n % 4 else "other"}) for n in range(80)]
    learned = Learned.from_log(log, task)
    assert learned.apply(task).actions[0].noise == approx((1 + 20) / 100)
    assert "id7" not in learned.model_dump_json()


def test_a_large_table_with_nothing_confirmed_learns_its_popular_row_and_its_noise():
    rng = np.random.default_rng(0)
    rows = [{"name": f"item {n}", **{f"q{k}": "abc"[rng.integers(3)] for k in range(14)}} for n in range(300)]
    task = Task.from_table(rows)
    popular = Belief([type(task.prior.factors[0]).normalised(task.prior.factors[0].hypotheses, [200] + [1] * 299)])
    world = replace(Task.from_table(rows, noise=0.1), prior=popular)
    learned = Learned.from_log(simulated_log(task, world, 200, confirmed=0), task).apply(task)
    assert learned.prior.probability("name", "item 0") == approx((1 + 200 * 0.4) / 500, abs=0.04)
    assert np.median([each.noise for each in learned.actions]) > 0.04


def test_counts_are_stored_and_follow_names_into_a_changed_task(tmp_path):
    learned = Learned.load(FIXTURE)
    learned.save(tmp_path / "counts.json")
    assert Learned.load(tmp_path / "counts.json") == learned
    changed = learned.apply(triage_task({"power": 0.1, "memory": 0.4, "network": 0.5}))
    assert changed.prior.probability("cause", "memory") == approx((8 + 50) / (20 + 75))
    assert changed.actions[0].noise == approx((2 + 30) / 120, abs=1e-6)


def test_faults_are_named(tmp_path):
    task, learned = triage_task(), Learned.load(FIXTURE)
    with pytest.raises(InputError, match="learned already"):
        learned.apply(learned.apply(task))
    with pytest.raises(InputError, match="name none of this task's"):
        learned.apply(coin())
    with pytest.raises(InputError, match="None of the log's answers fits"):
        Learned.from_log(simulated_log(task, task, 5, confirmed=0), coin())
    (tmp_path / "new.json").write_text(FIXTURE.read_text().replace('"version":1', '"version":3'))
    with pytest.raises(InputError, match="not learned counts of this release"):
        Learned.load(tmp_path / "new.json")
