"""The selector, on simulated outcomes."""

import json
from collections import Counter, deque
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import worthasking as wa
from worthasking.selection import POLICIES, Trial
from worthasking.selection.difficulty import fit_difficulty

FIXTURE = Path(__file__).parents[1] / "fixtures" / "selector_v1.json"
each_policy = pytest.mark.parametrize("policy", POLICIES)


def simulated(skills, questions=300, seed=0):
    generator = np.random.default_rng(seed)
    return 1.3 * generator.normal(size=(questions, 1)) + generator.normal(skills, size=(questions, len(skills))) > 0


def start(table, **options):
    return wa.Selector([str(column) for column in range(table.shape[1])], questions=len(table), **options)


def play(selector, table, *, pending=1, steps=10**9, tokens=lambda trial: 100, fails=lambda trial: False):
    made, waiting = [], deque(selector.pending)
    for _ in range(steps):
        while len(waiting) < pending and (trial := selector.next()) is not None:
            waiting.append(trial)
        if not waiting:
            break
        made.append(trial := waiting.popleft())
        correct = None if fails(trial) else table[trial.question, int(trial.prompt)]
        selector.observe(trial, correct=correct, tokens=tokens(trial))
    return made


@each_policy
@pytest.mark.parametrize("pending", [1, 8])
def test_it_finds_a_clear_winner_within_the_budget_and_repeats_no_trial(policy, pending):
    table = simulated([0, 0.1, 1.2, -0.5])
    selector = start(table, max_trials=250, policy=policy)
    made = play(selector, table, pending=pending)
    best = selector.best()
    assert best.prompt == "2"
    assert len(set(made)) == len(made) == best.trials <= 250
    assert sum(each.probability_best for each in best.standings) == approx(1)
    assert selector.next() is None


@each_policy
@settings(max_examples=15)
@given(questions=st.integers(1, 12), prompts=st.integers(2, 5), seed=st.integers(0, 999), pending=st.integers(1, 70))
def test_with_no_budget_and_no_tolerance_a_small_table_gives_its_true_best(policy, questions, prompts, seed, pending):
    table = simulated([0] * prompts, questions, seed)
    selector = start(table, policy=policy, tolerance=0, seed=seed)
    made = play(selector, table, pending=pending)
    best = selector.best()
    assert len(set(made)) == len(made)
    assert table[:, int(best.prompt)].sum() == table.sum(axis=0).max()


def test_sharing_questions_beats_round_robin_at_twice_the_trials():
    regret = Counter()
    for seed in range(60):
        table = simulated(np.linspace(0, 0.5, 8), questions=150, seed=seed)
        for policy, budget in (("paired", 300), ("round_robin", 600)):
            play(selector := start(table, policy=policy, max_trials=budget, seed=seed), table)
            regret[policy] += table.sum(axis=0).max() - table[:, int(selector.best().prompt)].sum()
    assert regret["paired"] < regret["round_robin"]


def test_a_prompt_that_met_only_hard_questions_is_not_blamed_for_them():
    table = simulated([0, 0, 0, 0, 0, 0.4], questions=2000)
    known = np.ones_like(table)
    known[:, 5] = table[:, :5].sum(axis=1) <= 3
    assert table[known[:, 5], 5].mean() < table[:, :5].mean() - 0.05
    assert fit_difficulty(known, 1.0 * (table & known), 2000).on_new_inputs.mean == approx(table.mean(axis=0), abs=0.02)


def test_it_stops_early_on_a_clear_winner_and_says_so():
    table = simulated([0, 1.2, 0.1, -0.3], questions=2000)
    play(selector := start(table, max_trials=5000), table)
    best = selector.best()
    assert (best.prompt, best.ended, best.confident, best.tied) == ("1", "confident", True, ())
    assert best.trials < 600
    assert "95% confidence" in best.reason


def test_when_the_budget_ends_first_it_names_the_prompts_that_cannot_be_told_apart():
    table = simulated([0.5, 0.5, -2], questions=1000)
    play(selector := start(table, max_trials=300), table)
    best = selector.best()
    assert (best.ended, best.confident) == ("max_trials", False)
    assert {best.prompt, *best.tied} == {"0", "1"}


@each_policy
@pytest.mark.parametrize("pending", [1, 16])
def test_the_budget_of_tokens_holds_with_trials_pending(policy, pending):
    table = simulated([0, 0, 0])
    selector = start(table, max_tokens=9_000, policy=policy)
    play(selector, table, pending=pending, tokens=lambda trial: 50 + 100 * int(trial.prompt))
    assert selector.best().ended == "max_tokens"
    assert 9_000 - 250 < selector.best().tokens <= 9_000


@pytest.mark.parametrize("policy", ["paired", "kg", "mi", "efe"])
def test_of_equal_prompts_the_cheap_one_gets_more_trials(policy):
    made = Counter()
    for seed in range(8):
        table = simulated([0, 0, 0], seed=seed)
        selector = start(table, max_tokens=20_000, policy=policy, seed=seed)
        made.update(each.prompt for each in play(selector, table, tokens=lambda t: 1000 if t.prompt == "0" else 100))
    assert 1.5 * made["0"] < min(made["1"], made["2"])


@each_policy
def test_a_failed_call_is_no_trial_and_a_prompt_that_only_fails_is_given_up(policy):
    table = simulated([3, 0, 1])
    selector = start(table, max_trials=150, policy=policy)
    play(selector, table, fails=lambda trial: trial.prompt == "0" or trial.question % 5 == 0)
    best = selector.best()
    last = best.standings[-1]
    assert (best.prompt, best.trials) == ("2", 150)
    assert (last.prompt, last.trials, best.confident) == ("0", 0, False)
    assert last.failed_calls < 20


@each_policy
def test_when_every_call_fails_it_ends_with_no_winner(policy):
    table = simulated([0, 0])
    selector = start(table, max_trials=100, policy=policy)
    assert len(play(selector, table, fails=lambda trial: True)) < 30
    with pytest.raises(wa.InputError, match="No trial has an outcome"):
        selector.best()


@each_policy
def test_saving_at_every_step_changes_nothing(policy):
    table = simulated([0, 0.3, 0.1])
    options = {"pending": 3, "tokens": lambda trial: 50 + trial.question, "fails": lambda t: t.question % 9 == 0}
    straight, resumed = (start(table, max_trials=70, max_tokens=10**5, policy=policy, seed=3) for _ in range(2))
    expected, made = play(straight, table, **options), []
    while step := play(resumed, table, steps=1, **options):
        made += step
        resumed = wa.Selector.from_json(resumed.to_json())
    assert made == expected
    assert resumed.best() == straight.best()


def test_the_first_saved_format_opens():
    selector = wa.Selector.from_json(FIXTURE.read_text())
    assert len(selector.pending) == 2
    assert (selector.best().prompt, selector.best().trials) == ("stepwise", 9)
    assert selector.next() is not None


def test_a_stop_saved_by_the_first_format_stands_only_if_it_holds_for_new_inputs():
    selector = wa.Selector.from_json(FIXTURE.with_name("selector_stopped_v1.json").read_text())
    best = selector.best()
    assert (best.prompt, best.confident, best.tied) == ("stepwise", False, ("terse",))


def test_the_second_saved_format_opens():
    selector = wa.Selector.from_json(FIXTURE.with_name("selector_v2.json").read_text())
    assert [(each.prompt, each.accuracy) for each in selector.best().standings] == [("b", 0.75), ("a", 0.25)]
    assert len(selector.pending) == 1


def test_an_early_stop_survives_saving():
    table = simulated([0, 2], questions=500)
    play(selector := start(table), table)
    assert wa.Selector.from_json(selector.to_json()).best().ended == "confident"


@each_policy
def test_graded_scores_find_a_lead_that_passing_or_failing_would_hide(policy):
    generator = np.random.default_rng(0)
    table = generator.uniform(0.2, 0.5, size=(200, 1)) + generator.uniform(0, 0.1, size=(200, 3)) + [0, 0.3, 0.1]
    play(selector := start(table, policy=policy, max_trials=200), table)
    best = wa.Selector.from_json(selector.to_json()).best()
    assert (best.prompt, best.standings[0].right) == ("1", 0)
    assert best.accuracy == approx(0.7, abs=0.04)


json_values = st.recursive(
    st.none() | st.integers(-1, 60) | st.text(max_size=3), lambda inner: st.lists(inner, max_size=4)
)


@given(st.data())
def test_a_damaged_save_is_refused_or_still_works(data):
    saved = json.loads(FIXTURE.read_text())
    part = data.draw(st.sampled_from([saved, saved["settings"], saved["trials"], saved["trials"][2]]))
    key = data.draw(st.sampled_from(list(part) if isinstance(part, dict) else range(len(part))))
    part[key] = data.draw(json_values)
    try:
        selector = wa.Selector.from_json(json.dumps(saved))
    except wa.InputError:
        return
    made = [*selector.pending, *(trial for _ in range(30) if (trial := selector.next()))]
    assert len(set(made)) == len(made)


@pytest.mark.parametrize(
    ("prompts", "options", "cause"),
    [
        (["a"], {}, "2 to 1,000 prompts"),
        ("ab", {}, "prompts"),
        (["a", "a"], {}, "named 'a'"),
        (map(str, range(1001)), {}, "2 to 1,000 prompts"),
        (["a", "b"], {"questions": ["Why?"]}, r"len\(questions\)"),
        (["a", "b"], {"questions": 0}, "questions"),
        (["a", "b"], {"questions": 10**9}, "limit of 50,000,000"),
        (["a", "b"], {"max_trials": -1}, "max_trials"),
        (["a", "b"], {"tolerance": 2}, "tolerance"),
        (["a", "b"], {"policy": "thomson"}, "Did you mean 'thompson'"),
    ],
)
def test_wrong_settings_are_named(prompts, options, cause):
    with pytest.raises(wa.InputError, match=cause):
        wa.Selector(prompts, **{"questions": 10, **options})


def test_numpy_integers_serve_as_settings():
    selector = wa.Selector(np.array(["a", "b"]), np.int64(9), max_trials=np.int64(5), seed=np.int64(2))
    assert selector.next().prompt == "a"


def test_prompts_may_be_a_mapping_and_a_trial_may_come_back_as_a_list():
    selector = wa.Selector({"a": "Be brief.", "b": "Think."}, questions=9)
    selector.observe(list(selector.next()), correct=True)
    assert (selector.best().prompt, selector.pending) == ("a", [])
    with pytest.raises(wa.InputError, match="did not come from"):
        selector.observe(None, correct=True)


def test_an_outcome_counts_once_and_a_wrong_one_is_refused():
    selector = wa.Selector(["a", "b"], questions=10, max_tokens=1000)
    trial = selector.next()
    for correct, tokens, cause in (
        (1.5, 1, "correct is"),
        (np.nan, 1, "correct is"),
        ("no", 1, "correct is"),
        (True, -1, "tokens is"),
    ):
        with pytest.raises(wa.InputError, match=cause):
            selector.observe(trial, correct=correct, tokens=tokens)
    with pytest.raises(wa.InputError, match="Pass tokens="):
        selector.observe(trial, correct=True)
    with pytest.raises(wa.InputError, match="did not come from"):
        selector.observe(Trial("c", 0), correct=True, tokens=1)
    for _ in range(2):
        selector.observe(trial, correct=True, tokens=7)
    with pytest.raises(wa.InputError, match="already recorded as 1"):
        selector.observe(trial, correct=False, tokens=7)
    assert (selector.best().trials, selector.best().tokens, selector.best().ended) == (1, 7, None)
