import json
from dataclasses import replace

import pytest
from monitoring.simulated_logs import answered, random_task, simulated_log, triage_task

from worthasking import Action, Ask, Belief, Commit, InputError, Inquiry, Reading, Task
from worthasking.monitoring import replay

TONES, FORMATS = ["formal", "friendly"], ["bullets", "paragraph"]
ANSWERS = {"tone": "friendly", "format": "paragraph"}


def style(stakes, actions=None, **priors):
    return Task(
        Belief({"tone": TONES, "format": FORMATS, **priors}),
        actions or [Action(each) for each in ANSWERS],
        if_wrong=stakes,
    )


@pytest.mark.parametrize("seed", range(6))
def test_an_unchanged_task_changes_nothing(seed):
    task = random_task(seed)
    results = replay(simulated_log(task, task, 15, seed=seed), task)
    assert [(each.verdict, each.changed) for each in results] == [("same", ())] * 15
    assert [each.number for each in results] == list(range(1, 16))


@pytest.mark.parametrize("seed", range(6))
def test_with_every_answer_in_the_log_a_replay_is_what_a_fresh_run_does(seed):
    task = random_task(seed)
    changed = replace(task, actions=[replace(each, cost=5 * index + 1) for index, each in enumerate(task.actions)])
    answers = {each.name: 1 if each.kind == "tool" else "vw"[each.kind == "retrieve"] for each in task.actions}
    result = replay(answered(task, answers, policy="ask_all"), changed, policy="information")
    assert json.loads(result.inquiry.to_json())["events"] == json.loads(answered(changed, answers))["events"]


def test_a_lower_stake_alters_the_decision():
    saved = answered(style({"tone": 500, "format": 500}), ANSWERS, truth=ANSWERS)
    result = replay(saved, style({"tone": 1, "format": 500}))
    assert (result.verdict, result.changed) == ("altered", ("preferences",))
    assert (result.before.values["tone"], result.after.values["tone"]) == ("friendly", "formal")
    assert (result.spent_before, result.spent_after, result.was_right, result.is_right) == (48, 24, True, False)
    assert json.loads(json.dumps(result.to_dict()))["after"]["kind"] == "commit"


def test_another_order_is_only_a_rerouting():
    result = replay(answered(style({"tone": 900, "format": 500}), ANSWERS), style({"tone": 500, "format": 900}))
    assert (result.verdict, result.route_after) == ("rerouted", (("format",), ("tone",)))


def test_an_answer_that_the_log_lacks_is_not_invented_even_from_the_truth():
    saved = answered(style({"tone": 1, "format": 500}), ANSWERS, truth=ANSWERS)
    result = replay(saved, style({"tone": 100, "format": 500}))
    assert (result.verdict, result.after.variables, result.is_right) == ("unknown", ("tone",), None)
    result.inquiry.observe(result.after.id, {"tone": "friendly"})
    assert result.inquiry.next().values == ANSWERS


def test_a_changed_structure_keeps_the_answers_that_still_fit():
    stakes = {"tone": 900, "format": 500}
    saved = answered(style(stakes), ANSWERS)
    wider = replay(saved, style(stakes, tone=[*TONES, "curt"]))
    assert (wider.verdict, wider.changed[0]) == ("same", "structure")
    renamed_value = replay(saved, style(stakes, format=["bullets", "prose"]))
    assert (renamed_value.verdict, renamed_value.after.variables) == ("unknown", ("format",))


def test_one_sources_answer_is_never_credited_to_another():
    stakes = {"tone": 500, "format": 1}
    looked_up = answered(style(stakes, [Action("profile", "retrieve", variables=["tone"])]), {"profile": "friendly"})
    assert replay(looked_up, style(stakes)).verdict == "unknown"
    asked = answered(style(stakes), ANSWERS)
    assert replay(asked, style(stakes, [Action("profile", "retrieve", variables=["tone"])])).verdict == "unknown"


def test_corrections_and_volunteered_values_are_replayed():
    task = style({"tone": 900, "format": 500})
    inquiry = Inquiry(task)
    inquiry.observe(inquiry.next().id, {"tone": Reading("unclear")})
    inquiry.observe(inquiry.next().id, {"tone": "formal"})
    inquiry.tell(ANSWERS)
    assert isinstance(inquiry.next(), Commit)
    assert replay(inquiry, task).verdict == "same"
    assert replay(inquiry, style({"tone": 500, "format": 900})).after.values == ANSWERS


def test_silence_is_replayed_as_silence_and_never_as_an_answer():
    task = style({"tone": 900, "format": 500})
    inquiry = Inquiry(task)
    inquiry.cancel("Timed out.")
    inquiry.next()
    assert (replay(inquiry, task).verdict, replay(inquiry, task).after.reason) == ("same", "Timed out.")
    assert replay(inquiry, style({"tone": 500, "format": 900})).verdict == "unknown"


def test_an_inquiry_saved_midway_moves_to_a_changed_task():
    inquiry = Inquiry(style({"tone": 900, "format": 500}))
    inquiry.observe(inquiry.next().id, {"tone": "friendly"})
    inquiry.next()
    result = replay(inquiry.to_json(), style({"tone": 900, "format": 500}, format=[*FORMATS, "table"]))
    assert (result.verdict, result.before) == ("same", None)
    assert isinstance(result.inquiry.next(), Ask)
    assert result.inquiry.belief.probability("tone", "friendly") == 1


def test_a_log_is_summed_up_and_settings_can_be_changed():
    task = triage_task()
    log = simulated_log(task, task, 60)
    results = replay(log, task, budget=8)
    assert max(each.spent_after for each in results) <= 8 < max(each.spent_before for each in results)
    assert all(each.verdict != "same" for each in results if each.spent_before > 8)
    assert f"{len(results.altered)} altered" in str(results)
    assert "Changed: settings" in str(results)
    with pytest.raises(InputError, match="Did you mean 'budget'"):
        replay(log, task, budgets=8)


@pytest.mark.parametrize(
    ("change", "part"),
    [
        ({"if_wrong": {"cause": 501}}, "preferences"),
        ({"required": ["cause"]}, "permissions"),
        ({"prior": triage_task({"network": 6, "disk": 2, "memory": 2}).prior}, "beliefs"),
    ],
)
def test_beliefs_preferences_and_permissions_are_versioned_apart(change, part):
    task = triage_task()
    assert replay(simulated_log(task, task, 1)[0], replace(task, **change)).changed == (part,)
