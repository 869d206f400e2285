"""`worthasking select`, against a stub whose accuracy depends on the prompt."""

import base64
import json
import random
import re
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from model_stub import Text
from pytest import approx
from scipy.stats import binomtest

SKILL = {"Be brief.": 0.45, "Think.": 0.85, "Guess.": 0.3}


def answer(call):
    number = int(re.search(r"\d+", call.prompt)[0])
    right = random.Random(f"{call.system}{number}").random() < SKILL.get(call.system, 0.5)
    return f"Answer: {'AB'[(number + (not right)) % 2]}"


@pytest.fixture
def select(cli, stub):
    rows = "".join(f"Is {number} even?,yes|no,{'AB'[number % 2]}\n" for number in range(150))
    Path("questions.csv").write_text(f"question,choices,answer\n{rows}")
    Path("prompts.json").write_text(json.dumps(dict(zip(("brief", "<b>think", "=guess"), SKILL, strict=True))))
    stub.answer = answer
    given = ("--questions", "questions.csv", "--prompts", "prompts.json", "--model", "openai:m", "--base-url", stub.url)
    return lambda *more: cli("select", *given, "--max-trials", 90, *more)


def test_the_winner_is_scored_on_questions_that_the_search_never_saw(select, stub):
    result = select("--json").json
    held_out, searched = result["held_out"], stub.calls[: result["best"]["trials"]]
    last = stub.calls[len(searched) :]
    assert result["best"]["prompt"] == "<b>think"
    assert {call.system for call in last} == {"Think."}
    assert not {call.prompt for call in last} & {call.prompt for call in searched}
    right = sum(answer(call)[-1] == "AB"[int(call.prompt.split()[1]) % 2] for call in last)
    assert (held_out["trials"], held_out["right"]) == (30, right)
    assert held_out["interval"] == approx(tuple(binomtest(right, 30).proportion_ci()))


def test_a_rerun_is_free_whatever_the_order_in_which_replies_arrived(select, stub):
    stub.answer = lambda call: time.sleep(random.random() / 100) or answer(call)
    first, calls = select("--json").json, len(stub.calls)
    again = select("--json", "--concurrency", 1).json
    assert len(stub.calls) == calls
    assert (again["trials"], again["best"], again["held_out"]) == (first["trials"], first["best"], first["held_out"])


def test_a_run_stopped_by_the_spending_limit_resumes_to_the_same_result(select, stub):
    stopped = select("--max-tokens", 5_000)
    assert stopped.code == 1
    assert "Best prompt so far" in stopped.out
    resumed, calls = select("--json").json, len(stub.calls)
    straight = select("--json", "--store", "other.sqlite").json
    assert resumed["trials"] == straight["trials"]
    assert len(stub.calls) == 2 * calls


def test_unreadable_answers_are_counted_apart_and_a_cut_off_reply_is_no_trial(select, stub):
    replies = {"Be brief.": "Hard to say.", "Guess.": Text("Answer: A", "cut_off")}
    stub.answer = lambda call: replies.get(call.system) or answer(call)
    brief, guess = sorted(select("--json").json["standings"][1:], key=lambda each: each["prompt"] != "brief")
    assert brief["unreadable"] == brief["trials"] > 0 == brief["wrong"]
    assert guess["calls"]["outcomes"] == {"cut_off": guess["failed_calls"]}
    assert (guess["trials"], guess["wrong"]) == (0, 0)


def test_with_no_answer_at_all_there_is_no_winner(select, stub, cli):
    stub.answer = lambda call: Text(None, "refused")
    finished = select("--json")
    assert (finished.code, finished.json["best"]) == (1, None)
    assert cli("report").code == 0


def test_a_scorer_that_finds_nothing_right_is_pointed_out_with_an_example(select, cli):
    assert "No reply was scored as right" in select("--score", "exact").err
    assert cli("report", "-o", "page.html").code == 0
    assert "<pre>Answer: " in Path("page.html").read_text()


def test_a_dry_run_counts_the_whole_budget_and_sends_nothing(select, stub):
    assert select("--dry-run", "--json").json["calls"] == 90 + 30
    assert not stub.calls


def test_the_search_keeps_to_its_tokens(select):
    best = select("--search-tokens", 2_300, "--json").json["best"]
    assert (best["ended"], best["tokens"]) == ("max_tokens", 2_200)


def test_the_papers_preset_uses_our_six_prompts(cli, stub):
    Path("q.csv").write_text("question,choices,answer\n" + "".join(f"Is {n} odd?,yes|no,A\n" for n in range(300)))
    arguments = ("--questions", "q.csv", "--preset", "paper", "--model", "openai:m", "--base-url", stub.url)
    settings = cli("select", *arguments, "--dry-run", "--json").json["settings"]
    assert [settings[name] for name in ("max_trials", "max_tokens", "held_out")] == [400, 120_000, 200]
    assert len(settings["prompts"]) == 6


def test_names_stay_text_in_the_report(select, cli):
    assert "held-out questions" in select().out
    assert cli("report", "-o", "page.html").code == cli("report", "-o", "rows.csv").code == 0
    assert "Best prompt: &lt;b&gt;think" in Path("page.html").read_text()
    assert "<b>" not in Path("page.html").read_text()
    assert "'=guess" in Path("rows.csv").read_text()


@pytest.mark.filterwarnings("error:Glyph")
def test_pictures_survive_control_characters_and_other_scripts_in_names(select, cli):
    Path("prompts.json").write_text(json.dumps({"\x1b[31m": "Think.", "日本語": "Guess."}))
    Path("outcomes.csv").write_text("\x1b[31m,日本語\n1,0\n1,1\n", encoding="utf-8")
    for command in (select, lambda: cli("select", "--replay", "outcomes.csv", "--seeds", 1)):
        assert command().code == cli("report", "-o", "page.html").code == 0
        svg = base64.b64decode(re.search(r'base64,([^"]+)', Path("page.html").read_text(encoding="utf-8"))[1])
        assert "日本語" in "".join(ElementTree.fromstring(svg).itertext())


def test_a_replay_compares_every_policy_and_draws_them(cli):
    Path("outcomes.csv").write_text("a,b,c\n" + "1,1,0\n0,1,0\n0,0,0\n1,1,1\n" * 5)
    result = cli("select", "--replay", "outcomes.csv", "--seeds", 4, "--plot", "plot.svg", "--json").json
    assert result["budgets"] == [7, 15, 30, 60]
    assert len(result["policies"]) == 6
    for curves in result["policies"].values():  # the last budget covers the whole table
        assert (curves["regret"][-1], curves["picked_best"][-1]) == (0, 1)
        assert sum(curves["trials_per_prompt"][0]) == 7
    assert "<svg" in Path("plot.svg").read_text()
    assert cli("report", "-o", "page.html").code == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "Give --questions"),
        (("--questions", "open.csv"), "one model"),
        (("--questions", "open.csv", "--model", "openai:m"), "--prompts"),
        (("--questions", "open.csv", "--model", "openai:m", "--pattern", "("), "not a regular expression"),
        (("--questions", "open.csv", "--model", "openai:m", "--score", "choice"), "has no choices"),
        (("--replay", "open.csv", "--model", "openai:m"), "--model has no effect"),
        (("--replay", "open.csv", "--plot", "x.bmp"), ".png"),
    ],
)
def test_wrong_input_exits_2_with_its_cause(cli, arguments, cause):
    Path("open.csv").write_text("question,answer\nTwo and two?,4\n")
    finished = cli("select", *arguments)
    assert (finished.code, finished.out) == (2, "")
    assert cause in finished.err


def test_against_a_real_model(cli, local_model):
    rows = "".join(f"What is {number} + 1?,{number + 1}|{number + 5},A\n" for number in range(12))
    Path("q.csv").write_text(f"question,choices,answer\n{rows}")
    Path("p.txt").write_text("Reply with the letter alone.\nReply with the number alone.\n")
    arguments = ("--questions", "q.csv", "--prompts", "p.txt", "--max-trials", 8, "--max-output-tokens", 48)
    result = cli("select", *arguments, *local_model, "--json").json
    assert result["best"]["trials"] > 0
    assert cli("select", *arguments, *local_model, "--json").json["bought"]["calls"] == 0
