import asyncio
import contextlib
import json
import pickle
import subprocess
import sys
from math import log2
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import worthasking as wa

STYLE = {"tone": ["formal", "friendly"], "length": ["short", "medium"], "format": ["bullets", "paragraph"]}
TRUTH = {"tone": "friendly", "length": "medium", "format": "paragraph"}


def style_task(cost=24, noise=0.0, **settings):
    return wa.Task(wa.Belief(STYLE), [wa.Action(name, cost=cost, noise=noise) for name in STYLE], **settings)


def play(inquiry, truth=TRUTH):
    asked = []

    def answer(step):
        asked.append(step.variables)
        return {name: truth[name] for name in step.variables}

    return wa.run(inquiry, answer, answer), asked


def test_an_answer_wrong_one_time_in_four_yields_under_a_fifth_of_a_bit():
    inquiry = wa.Inquiry(style_task(noise=0.25))
    inquiry.next()
    assert inquiry.receipts[0].candidates[0].gain == pytest.approx(0.75 * log2(3) - 1)


def test_a_schedule_stops_the_question_whose_price_passes_its_bit():
    inquiry = wa.Inquiry(style_task(cost=(24, 48, 72)), min_bits_per_token=1 / 60)
    end, asked = play(inquiry)
    assert (len(asked), inquiry.spent, type(end), end.confidence) == (2, 72, wa.Abstain, 0.5)


def test_the_budget_is_never_passed():
    inquiry = wa.Inquiry(style_task(), budget=50)
    end, asked = play(inquiry)
    assert (len(asked), inquiry.spent) == (2, 48)
    assert "budget" in end.reason


def test_a_free_action_goes_first_and_a_cheap_lookup_beats_a_question():
    actions = [
        wa.Action("tone"),
        wa.Action("profile", "retrieve", variables=["tone"], cost=5),
        wa.Action("hint", "tool", variables=["length"], cost=0, noise=0.45),
    ]
    inquiry = wa.Inquiry(wa.Task(wa.Belief(STYLE), actions))
    play(inquiry)
    assert [receipt.actions for receipt in inquiry.receipts] == [("hint",), ("profile",), ()]


def test_a_sensor_is_read_again_where_only_three_readings_could_change_the_decision():
    # Odds of 19:1 against a likelihood ratio of 3 need three contrary readings, so one or two gain nothing.
    sensor = wa.Action("gauge", "tool", variables=["valve"], cost=1, noise=0.25, repeatable=True)
    task = wa.Task(wa.Belief({"valve": {"open": 19, "shut": 1}}), [sensor], if_wrong={"valve": 2000})
    assert play(wa.Inquiry(task, lookahead=False), {"valve": "shut"})[1] == []
    end, asked = play(wa.Inquiry(task), {"valve": "shut"})
    assert end.values == {"valve": "shut"}
    assert len(asked) >= 3


def test_questions_share_a_turn_that_none_would_pay_for_alone():
    # Each gains 15: less than a turn's 24, more than a further question's 4, and 45 together against 32.
    inquiry = wa.Inquiry(style_task(if_wrong=dict.fromkeys(STYLE, 30), extra_question_cost=4))
    end, asked = play(inquiry)
    assert (asked, inquiry.spent, end.values) == ([tuple(STYLE)], 32, TRUTH)


def test_a_question_that_another_settles_stays_out_of_the_turn():
    prior = wa.Belief.joint([{"city": "Oslo", "country": "NO"}, {"city": "Rome", "country": "IT"}])
    task = wa.Task(prior, [wa.Action("city"), wa.Action("country")], extra_question_cost=4)
    assert wa.Inquiry(task).next().variables == ("city",)


def test_dont_know_is_paid_for_changes_nothing_and_is_not_asked_again():
    inquiry = wa.Inquiry(style_task())
    end, asked = play(inquiry, dict.fromkeys(STYLE))
    assert (len(asked), inquiry.spent, type(end), end.confidence) == (3, 72, wa.Abstain, 0.125)


def test_an_unclear_reply_is_asked_once_more_and_no_more():
    inquiry, texts = wa.Inquiry(style_task(targets=["tone"])), []
    end = wa.run(inquiry, lambda step: texts.append(step.text) or "qwzx")
    assert isinstance(end, wa.Abstain)
    assert [text.startswith("Sorry") for text in texts] == [False, True]


def test_any_value_will_do_excludes_and_corrections():
    inquiry = wa.Inquiry(style_task())
    inquiry.observe(inquiry.next().id, {"tone": "formal"})
    inquiry.observe(inquiry.next().id, {"length": wa.Reading("any"), "tone": "Friendly "})
    inquiry.observe(inquiry.next().id, {"format": wa.Reading("excludes", ["bullets"])})
    end = inquiry.next()
    assert (type(end), end.confidence) == (wa.Commit, 1)
    assert end.values == {"tone": "friendly", "length": "short", "format": "paragraph"}


def test_a_step_stays_until_answered_counts_once_and_can_be_undone():
    inquiry = wa.Inquiry(style_task(noise=0.1))
    step = inquiry.next()
    assert inquiry.next() == step
    for _ in range(2):
        inquiry.observe(step.id, {"tone": "formal"})
    assert (inquiry.belief.probability("tone", "formal"), inquiry.spent) == (pytest.approx(0.9), 24)
    inquiry.undo()
    assert (inquiry.next(), inquiry.spent) == (step, 0)


@pytest.mark.parametrize(
    "step_id, answers, words",
    [
        ("1:tone", {"tone": "frendly"}, "Did you mean 'friendly'"),
        ("1:tone", {"mood": "formal"}, "'mood'"),
        ("1:tone", "formal", "use `reply`"),
        ("7:tone", {"tone": "formal"}, "The open one is '1:tone'"),
    ],
)
def test_a_faulty_answer_is_refused_and_nothing_is_lost(step_id, answers, words):
    inquiry = wa.Inquiry(style_task())
    step = inquiry.next()
    with pytest.raises(wa.InputError, match=words):
        inquiry.observe(step_id, answers)
    assert (inquiry.next(), inquiry.spent) == (step, 0)


def test_something_else_is_never_committed_and_a_new_value_joins_the_candidates():
    order = wa.Belief.over(wa.Variable("order", [], open_bits=20))
    lookup = wa.Action("history", "retrieve", variables=["order"], cost=5, noise=0.1)
    inquiry = wa.Inquiry(wa.Task(order, [lookup], if_wrong={"order": 500}))
    step = inquiry.next()
    assert inquiry.receipts[0].candidates[0].gain == pytest.approx(0.9 * 500)
    inquiry.observe(step.id, {"order": "A-17"})
    assert (inquiry.next().values, inquiry.next().confidence) == ({"order": "A-17"}, pytest.approx(0.9))
    inquiry.undo()
    inquiry.observe(step.id, {"order": None})
    assert (type(inquiry.next()), inquiry.next().values) == (wa.Abstain, {})


def test_a_required_value_is_asked_however_little_it_is_priced():
    task = style_task(if_wrong={"tone": 1}, required=["tone"])
    assert play(wa.Inquiry(task))[0].values == {"tone": "friendly"}
    assert "Nothing supports" in play(wa.Inquiry(task), {"tone": None})[0].reason


def test_a_verifier_weights_what_it_checks_and_not_what_it_ignores():
    def verify(output, truth):
        return 0.75 * (output["format"] == truth["format"]) + 0.25 * (output["length"] == truth["length"])

    task = style_task().with_verifier(verify)
    assert task.weights == pytest.approx({"tone": 0, "length": 1 / 3, "format": 1})
    end, asked = play(wa.Inquiry(task))
    assert (asked, type(end)) == ([("format",), ("length",)], wa.Commit)


def test_twenty_variables_stay_twenty_factors_until_a_likelihood_joins_them():
    prior = wa.Belief({f"v{n}": range(5) for n in range(20)})
    same = wa.Action("same", "tool", variables=["v0", "v1"], likelihood=lambda a, b: {a == b: 1})
    assert len(wa.Inquiry(wa.Task(prior, [same])).belief.factors) == 19
    with pytest.raises(wa.InputError, match="at most 2,000,000"):
        wa.Task(prior, [wa.Action("all", "tool", variables=list(prior.factor_index), likelihood=lambda *_: {0: 1})])


def test_baselines():
    def asked(policy, seed=0):
        return [names[0] for names in play(wa.Inquiry(task, policy=policy, seed=seed))[1]]

    prior = wa.Belief({"tone": {"formal": 1, "friendly": 9}, "length": STYLE["length"], "format": STYLE["format"]})
    task = wa.Task(prior, [wa.Action(name) for name in STYLE], targets=["length"])
    assert asked("never_ask") == []
    assert asked("ask_all") == ["tone", "length", "format"]
    assert asked("fixed_order") == ["tone", "length"]
    assert asked("entropy") == ["length", "format", "tone"]
    assert asked("information") == ["length"]
    assert asked("random", 3) == asked("random", 3)
    assert {asked("random", seed)[0] for seed in range(30)} == set(STYLE)


def test_saving_after_every_step_changes_nothing():
    task = style_task(noise=0.05, cost=(24, 48))
    inquiry = wa.Inquiry(task, policy="random", seed=5, today="2020-02-29")
    expected, _ = play(wa.Inquiry.from_json(inquiry.to_json(), task))
    while isinstance(step := inquiry.next(), wa.Ask):
        inquiry = wa.Inquiry.from_json(inquiry.to_json(), pickle.loads(pickle.dumps(task)))
        assert inquiry.next() == step
        inquiry.reply(step.id, TRUTH[step.variables[0]])
    assert (step, str(inquiry.today)) == (expected, "2020-02-29")


def test_a_changed_task_and_a_later_format_are_refused():
    saved = wa.Inquiry(style_task()).to_json()
    with pytest.raises(wa.InputError, match=r"changed.*replay"):
        wa.Inquiry.from_json(saved, wa.Task(wa.Belief(STYLE), [wa.Action("tone")]))
    with pytest.raises(wa.InputError, match="Upgrade"):
        wa.Inquiry.from_json(json.dumps({**json.loads(saved), "version": 99}), style_task())


SAVED = Path(__file__).parents[1] / "fixtures" / "inquiry_v1.json"


def test_an_inquiry_stored_in_format_1_opens():
    inquiry = wa.Inquiry.from_json(SAVED.read_text(), style_task(noise=0.05))
    assert (inquiry.next().id, inquiry.spent) == ("3:format", 48)
    assert inquiry.belief.probability("tone", "friendly") == pytest.approx(0.95)


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "tone", "value", "cancel", "x"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["kind", "tone"]), inner, max_size=2),
    max_leaves=4,
)


def places(data):
    for key in data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ():
        yield data, key
        yield from places(data[key])


@pytest.mark.parametrize("place", range(len(list(places(json.loads(SAVED.read_text()))))))
@given(value=json_values)
def test_a_damaged_saved_inquiry_opens_or_is_refused_clearly(place, value):
    data = json.loads(SAVED.read_text())
    holder, key = list(places(data))[place]
    holder[key] = value
    with contextlib.suppress(wa.InputError):
        inquiry = wa.Inquiry.from_json(json.dumps(data), style_task(noise=0.05))
        assert isinstance(wa.run(inquiry, lambda step: "no idea").reason, str)
        assert inquiry.spent >= 0


def lookup_task():
    actions = [wa.Action("tone"), wa.Action("profile", "retrieve", variables=["tone"], cost=5)]
    return wa.Task(wa.Belief({"tone": STYLE["tone"]}), actions)


@pytest.mark.parametrize("lookup", [lambda: None, lambda: 1 / 0, lambda: "rude", dict])
def test_a_failed_lookup_falls_through_to_the_question(lookup):
    assert wa.run(lookup_task(), lambda step: "friendly please", {"profile": lookup}).values == {"tone": "friendly"}


def test_silence_and_time_outs_abstain():
    def too_slow(step):
        raise TimeoutError

    for ask in (None, lambda step: None, too_slow):
        assert "Nobody answered" in wa.run(style_task(), ask).reason


def test_arun_awaits_and_a_reader_gets_only_what_the_rules_could_not_read():
    async def nothing(step):
        return None

    async def reader(question, reply, variables):
        assert reply == "as if to a judge"
        return {variables[0].name: wa.Reading("value", "formal")}

    end = asyncio.run(wa.arun(lookup_task(), lambda step: "as if to a judge", nothing, reader=reader))
    assert end.values == {"tone": "formal"}
    with pytest.raises(wa.InputError, match="arun"):
        wa.run(lookup_task(), fetch=nothing)


def test_a_receipt_tells_a_change_of_decision_from_a_sharper_belief():
    def first_receipt(noise):
        task = wa.Task(wa.Belief({"tone": {"formal": 99, "friendly": 1}}), [wa.Action("tone", noise=noise)])
        inquiry = wa.Inquiry(task, policy="ask_all")
        play(inquiry)
        return inquiry.receipts[0]

    assert first_receipt(0).could_change_decision
    weak = first_receipt(0.3)
    assert not weak.could_change_decision
    (seen,) = weak.observations
    assert seen.probability == pytest.approx(0.99 * 0.3 + 0.01 * 0.7)
    assert seen.complexity_bits - seen.accuracy_bits == pytest.approx(-log2(seen.probability))
    assert json.loads(json.dumps(weak.to_dict()))["actions"] == ["tone"]


@pytest.mark.parametrize(
    "build, words",
    [
        (lambda: wa.Belief({"a": {"x": -1, "y": 2}}), "none negative"),
        (lambda: wa.Belief({"a": "xy"}), "must be a list"),
        (lambda: style_task(cost=-1), "0 or more"),
        (lambda: style_task(noise=0.9), "worse than a guess"),
        (lambda: style_task(weights={"tonne": 1}), "Did you mean 'tone'"),
        (lambda: style_task(weights={"tone": 1}, if_wrong={"tone": 1}), "Drop"),
        (lambda: style_task(if_wrong=500), "mapping"),
        (lambda: wa.Task(wa.Belief(STYLE), [wa.Action("tone", noise={"formal": {"formal": 1}})]), "add up to 1"),
        (lambda: wa.Action("tone", repeatable=True), "not asked twice"),
        (lambda: wa.Inquiry(style_task(), policy="best"), "Choose from"),
        (lambda: wa.Inquiry(style_task(), min_confidence=80), "from 0 to 1"),
    ],
)
def test_faulty_settings_are_named(build, words):
    with pytest.raises(wa.InputError, match=words):
        build()


def test_importing_loads_nothing_heavy():
    code = "import sys; from worthasking import Inquiry, Task; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"scipy", "numba", "matplotlib", "httpx", "jinja2", "rich", "tiktoken", "pandas"}


def test_a_sensor_that_fails_is_not_read_again():
    sensor = wa.Action("probe", "tool", variables="door", noise=0.1, cost=5, repeatable=True)
    inquiry = wa.Inquiry(wa.Task(wa.Belief({"door": ["open", "shut"]}), [sensor]))
    assert (type(wa.run(inquiry, fetch=lambda step: None)), inquiry.spent) == (wa.Abstain, 5)


def test_a_likelihood_too_large_to_hold_is_refused():
    with pytest.raises(wa.InputError, match="past the limit"):
        wa.Task(wa.Belief({"part": range(5_000)}), [wa.Action("part", noise={0: {0: 1}})])


def test_a_context_that_is_not_json_is_named():
    with pytest.raises(wa.InputError, match="context"):
        wa.Inquiry(wa.Task(wa.Belief({"door": ["open"]}), []), context={"lock": object()}).to_json()


@pytest.mark.parametrize(
    "variables, cause",
    [
        ('{"a": {"values": [1, 2]}, "a": {"values": [3]}}', "'a' is repeated"),
        ('{"a": {"values": [1, 2], "Values": [3]}}', "given twice"),
        ('{"a": [1, 2]}', "variables.a: write this as a section"),
        ('{"a": {"values": [1, 2], "prior": [0.5, 0.5], "open": true}}', "leaves nothing"),
    ],
)
def test_a_task_file_loses_nothing_unseen(tmp_path, variables, cause):
    (tmp_path / "task.json").write_text(f'{{"variables": {variables}}}')
    with pytest.raises(wa.InputError, match=cause):
        wa.Task.from_file(tmp_path / "task.json")
