"""`worthasking select`, against a stub whose accuracy depends on the prompt."""

import base64
import csv
import json
import random
import re
import sys
import time
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from model_stub import Raw, Text
from pytest import approx
from scipy.stats import binom, binomtest, multinomial

from worthasking.studies.intervals import difference_interval, score_interval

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
    assert "Leader so far" in stopped.out
    resumed, calls = select("--json").json, len(stub.calls)
    straight = select("--json", "--store", "other.sqlite").json
    assert resumed["trials"] == straight["trials"]
    assert len(stub.calls) == 2 * calls


def test_unreadable_answers_are_counted_apart(select, stub):
    stub.answer = lambda call: "Hard to say." if call.system == "Be brief." else answer(call)
    brief = next(each for each in select("--json").json["standings"] if each["prompt"] == "brief")
    assert brief["unreadable"] == brief["trials"] > 0 == brief["wrong"]


@pytest.mark.parametrize(
    ("outcome", "reply"), [("cut_off", Text("So", "cut_off")), ("empty", Text("")), ("refused", Text(None, "refused"))]
)
def test_a_prompt_that_often_gives_no_answer_pays_for_it(select, stub, cli, outcome, reply):
    def flaky(call):
        number = int(call.prompt.split()[1])
        return reply if number % 4 < 2 else f"Answer: {'AB'[number % 2]}"

    stub.answer = lambda call: flaky(call) if call.system == "Guess." else answer(call)
    result, calls = select("--max-trials", 200, "--json").json, len(stub.calls)
    guess = next(each for each in result["standings"] if each["prompt"] == "=guess")
    assert result["best"]["prompt"] == "<b>think"
    assert (guess[outcome] + guess["right"], guess["failed_calls"]) == (guess["trials"], 0)
    again = select("--max-trials", 200)
    assert f"score 0: {guess[outcome]} of {guess['trials']} from '=guess'" in again.out
    assert ("--max-output-tokens" in again.out) == (outcome == "cut_off")
    assert (again.code, again.err, len(stub.calls)) == (0, "", calls)
    assert cli("runs", "--json").json["runs"][0]["state"] == "finished"


def test_with_no_answer_at_all_there_is_no_winner(select, stub, cli):
    stub.answer = lambda call: Text("So", "cut_off")
    finished = select()
    assert (finished.code, "No prompt was chosen" in finished.out) == (1, True)
    assert "raise --max-output-tokens" in finished.out
    assert cli("report").code == 0


def test_an_outage_counts_against_no_prompt_and_the_baselines_sentence_still_adds_up(select, stub):
    def is_down(call):
        return call.system == "Guess." and int(call.prompt.split()[1]) % 5 == 0

    stub.answer = lambda call: Raw(400, {"error": {"message": "Not now."}}) if is_down(call) else answer(call)
    result = select("--baseline", "=guess", "--json").json
    assert {each["correct"] for each in result["held_out_trials"] if each["outcome"] == "failed"} == {None}
    assert result["held_out"]["trials"] == result["baseline"]["trials"] < 30
    shown = select("--baseline", "=guess").out
    ours, theirs, gain = map(float, re.search(r"scores (\S+)%.*scores (\S+)%.*: (\S+) points", shown, re.S).groups())
    assert gain == approx(ours - theirs) == approx(100 * result["baseline"]["gain"], abs=0.1)


def test_on_uneven_labels_a_constant_is_shown_and_balanced_accuracy_sees_through_it(select, stub):
    def sorting(call):
        number = int(call.prompt)
        is_rare = call.system == "Read." and (number % 10 == 0) != (random.Random(number).random() < 0.15)
        return "fraud" if is_rare else "fine"

    Path("questions.csv").write_text(
        "text,label\n" + "".join(f"{n},{'fine' if n % 10 else 'fraud'}\n" for n in range(400))
    )
    Path("prompts.json").write_text('{"lazy": "Wave on.", "reads": "Read."}')
    stub.answer = sorting
    shown = select().out
    assert (
        re.search(r"\(always fine\) +90%", shown) and "not shown to beat that" in shown and "--score balanced" in shown
    )
    result = select("--score", "balanced", "--baseline", "lazy", "--json").json
    assert (result["best"]["prompt"], result["settings"]["questions"]) == ("reads", 64)
    assert result["baseline"]["accuracy"] == result["constant"]["accuracy"] == 0.5
    Path("questions.csv").write_text("text,label\n0,fraud\n" + "".join(f"{n},fine\n" for n in range(1, 20)))
    assert "only 1 with the answer 'fraud'" in select("--score", "balanced").err


def test_the_page_shows_the_scored_answer_of_a_long_reply(select, stub, cli):
    stub.answer = lambda call: "Let me see. " * 600 + answer(call)
    trials = select("--held-out", 0, "--json").json["trials"]
    assert cli("report", "-o", "page.html").code == 0
    page = Path("page.html").read_text()
    assert sorted(re.findall(r'class="answer">(\w)<', page)) == sorted(each["reply"][-1] for each in trials)
    assert len(re.findall(r"Answer: \w</summary>", page)) == len(re.findall(r"Answer: \w</pre>", page)) == len(trials)


@pytest.mark.parametrize(
    ("arguments", "cause", "most_calls"),
    [(("--score", "exact"), "scored as wrong", 75), (("--pattern", "Total"), "No answer could be read", 35)],
)
def test_a_search_in_which_nothing_scores_stops_early_with_examples(select, stub, cli, arguments, cause, most_calls):
    stopped = select(*arguments, "--max-trials", 300)
    assert (stopped.code, cause in stopped.err) == (1, True)
    assert "No prompt was chosen" in stopped.out
    assert "    Answer: " in stopped.out
    assert len(stub.calls) <= most_calls
    assert cli("report", "-o", "page.html").code == 0
    assert "Answer: A" in Path("page.html").read_text()
    assert select(*arguments, "--keep-going", "--json").json["best"]["trials"] == 90


def test_one_readable_prompt_among_unreadable_ones_keeps_the_search_going(select, stub):
    stub.answer = lambda call: answer(call) if call.system == "Guess." else "Hard to say."
    assert select("--json").json["best"]["prompt"] == "=guess"
    Path("prompts.json").write_text(json.dumps({f"mute {n}": f"Hum {n}." for n in range(30)} | {"=guess": "Guess."}))
    assert select("--json", "--max-trials", 200, "--held-out", 0).json["best"]["prompt"] == "=guess"


def is_right(call):
    return answer(call)[-1] == "AB"[int(call.prompt.split()[1]) % 2]


def test_the_baseline_meets_the_leader_on_the_held_out_questions(select, stub):
    result = select("--baseline", "=guess", "--json").json
    last = stub.calls[-60:]
    leader, baseline = ({c.prompt: is_right(c) for c in last if c.system == text} for text in ("Think.", "Guess."))
    assert leader.keys() == baseline.keys()
    gains = [leader[each] - baseline[each] for each in leader]
    found = result["baseline"]
    assert (found["gain"], found["wins"], found["losses"]) == (approx(sum(gains) / 30), gains.count(1), gains.count(-1))
    assert "so '<b>think' is better: +" in select("--baseline", "=guess").out
    assert "That is the baseline" in select("--baseline", "<b>think").out
    assert "Did you mean 'brief'" in select("--baseline", "breif").err


def test_models_and_temperatures_are_crossed_and_the_cheaper_of_equals_is_advised(select, stub, monkeypatch):
    prices = "".join(
        f'[[models]]\nmatch = ["openai:{n}"]\nprice = {{input = {p}, output = {p}}}\n'
        for n, p in (("m", 10), ("small", 1))
    )
    Path("models.toml").write_text(prices)
    monkeypatch.setenv("WORTHASKING_MODELS", "models.toml")
    Path("prompts.json").write_text('{"think": "Think."}')
    arguments = (
        "--model",
        "openai:small",
        "--temperature",
        0,
        "--temperature",
        0.7,
        "--max-trials",
        480,
        "--tolerance",
        0.05,
    )
    result = select(*arguments, "--json").json
    assert set(result["prompts"]) == {f"think@openai:{model}@{t}" for model in ("m", "small") for t in (0, 0.7)}
    assert {(call.model, call.body["temperature"]) for call in stub.calls} == {
        (m, t) for m in ("m", "small") for t in (0, 0.7)
    }
    assert {round(each["dollars_each"] * 1e6) for each in result["standings"]} == {110, 1100}
    assert "No real difference: take the cheaper, think@openai:small" in select(*arguments).out
    assert result["held_out"]["prompt"] == result["best"]["cheapest"] != result["best"]["prompt"]


def judging(call):
    if call.model != "judge":
        return answer(call)
    material = json.loads(call.prompt)
    return json.dumps({"reason": "<i>So.", "grade": "4" if material["reply"][-1] == material["reference"] else "1"})


@pytest.fixture
def judged(select, stub):
    Path("rubric.txt").write_text("The letter must be {{ right }}.")
    stub.answer = judging
    return lambda *more: select("--judge", "openai:judge", "--rubric", "rubric.txt", *more)


def test_a_judges_calls_are_forecast_stored_and_blind_to_the_prompt(judged, stub):
    assert judged("--dry-run", "--json").json["calls"] == 2 * (90 + 30)
    result = judged("--json").json
    calls = [call for call in stub.calls if call.model == "judge"]
    assert result["best"]["prompt"] == "<b>think"
    assert {trial["correct"] for trial in result["trials"]} == {0, 0.75}
    assert all("{{ right }}" in call.system and "Think." not in call.system + call.prompt for call in calls)
    assert (result["scoring"]["calls"]["calls"], result["total"]["calls"]) == (len(calls), len(stub.calls))
    assert judged("--json").json["bought"]["calls"] == 0


def test_a_judge_works_concurrently_and_inside_both_budgets(judged, stub):
    stub.answer = lambda call: time.sleep(0.02) or judging(call)
    assert judged("--search-tokens", 4_400, "--held-out", 0, "--json").json["best"]["trials"] == 20
    calls = [call for call in stub.calls if call.model == "judge"]
    assert any(later.started < earlier.ended for earlier, later in pairwise(calls))
    before = len(stub.calls)
    assert judged("--max-tokens", 6_000, "--store", "other.sqlite").code == 1
    assert 0 < 110 * (len(stub.calls) - before) <= 6_000


def test_a_judge_that_gives_no_grade_scores_nothing_as_wrong(judged, stub):
    stub.answer = lambda call: "Lovely." if call.model == "judge" else answer(call)
    finished = judged("--json")
    assert "The judge gave no grade" in finished.err
    assert {(trial["correct"], trial["outcome"]) for trial in finished.json["trials"]} == {(None, "not_judged")}


SCORER = """
import asyncio
from scorer_helper import CREDIT

async def score(reply, row):
    await asyncio.sleep(0)
    with open("scored.log", "a") as log:
        log.write(".")
    return CREDIT * (reply[-1] == row["answer"])

broken = lambda reply, row: int(reply)
large = lambda reply, row: 7
"""


def test_the_users_async_scorer_runs_once_for_a_reply_in_each_run_and_never_in_a_dry_one(select, stub, monkeypatch):
    monkeypatch.setattr("sys.path", list(sys.path))
    Path("mine.py").write_text(SCORER)
    Path("scorer_helper.py").write_text("CREDIT = 0.5")
    assert select("--score", "mine.py", "--dry-run").code == 0
    assert not Path("scored.log").exists()
    first = select("--score", "mine.py", "--json").json
    assert {trial["correct"] for trial in first["trials"]} == {0, 0.5}
    replies = {(each["question"], each["reply"]) for each in first["trials"] + first["held_out_trials"]}
    assert select("--score", "mine.py", "--dry-run").code == 0
    assert len(Path("scored.log").read_text()) == first["scoring"]["calls_now"] == len(replies) < len(stub.calls)
    again = select("--score", "mine.py", "--json").json
    assert (again["trials"], again["bought"]["calls"]) == (first["trials"], 0)
    Path("scorer_helper.py").write_text("CREDIT = 0.75")
    del sys.modules["scorer_helper"]
    assert {trial["correct"] for trial in select("--score", "mine.py", "--json").json["trials"]} == {0, 0.75}
    for name, cause in (("broken", "raised ValueError"), ("large", "returned 7"), ("gone", "no function")):
        assert cause in select("--score", f"mine.py:{name}").err
    assert "Cannot load" in select("--score", "gone.py").err


@pytest.mark.parametrize("credit", ["AT_IMPORT", "float(open_credit())", "float(os.environ['CREDIT'])"])
def test_a_change_in_what_a_scorer_reads_changes_the_scores_and_buys_no_reply(select, stub, cli, monkeypatch, credit):
    monkeypatch.setattr("sys.path", list(sys.path))
    Path("mine.py").write_text(
        "import os, pathlib\n"
        "open_credit = pathlib.Path('credit.txt').read_text\n"
        "AT_IMPORT = float(open_credit())\n"
        f"score = lambda reply, row: {credit}\n"
    )
    for value in (0.25, 0.75):
        Path("credit.txt").write_text(str(value))
        monkeypatch.setenv("CREDIT", str(value))
        result = select("--score", "mine.py", "--policy", "round_robin", "--json").json
        assert {each["correct"] for each in result["trials"] + result["held_out_trials"]} == {value}
        assert len(stub.calls) == 90 + 30
    assert cli("report", "-o", "page.html").code == 0
    assert "scores 75.0%" in Path("page.html").read_text()


def test_every_outcome_can_be_saved_and_replayed(select, stub, cli):
    given = ("--questions", "questions.csv", "--prompts", "prompts.json", "--model", "openai:m", "--base-url", stub.url)
    assert cli("select", *given, "--held-out", 100, "--save-outcomes", "all.csv").code == 0
    replayed = cli("select", "--replay", "all.csv", "--seeds", 1, "--json").json
    searched = stub.calls[:150]
    assert replayed["questions"] == 50
    assert replayed["accuracy"] == approx(
        [sum(is_right(c) for c in searched if c.system == text) / 50 for text in SKILL]
    )
    assert "would replace" in cli("select", *given, "--save-outcomes", "questions.csv").err


def test_the_page_and_the_export_show_each_reply_and_which_labels_are_confused(select, stub, cli):
    Path("questions.csv").write_text(
        "ticket,category\n" + "".join(f"<i>{n},{'odd' if n % 2 else 'even'}\n" for n in range(20))
    )
    Path("prompts.json").write_text('{"knows": "Know.", "stuck": "Stick."}')
    stub.answer = lambda call: f"=It is **{'odd' if call.system == 'Stick.' or int(call.prompt[3:]) % 2 else 'even'}**."
    assert select("--held-out", 0).code == cli("report", "--export", "out").code == 0
    page = Path("out/report.html").read_text()
    matrices = re.findall(r'<table class="confusion">(.*?)</table>', page, re.S)
    assert [re.findall(r"<td[^>]*>(\d*)<", each) for each in matrices] == [
        ["10", "", "", "", "10", ""],
        ["", "10", "", "", "10", ""],
    ]
    assert re.findall(r"Right answer: <b>(\w+)", page) == ["even"] * 10 + ["odd"] * 10
    assert "<i>" not in page
    trials = list(csv.DictReader(Path("out/trials.csv").read_text().splitlines()))
    assert len(trials) == 40
    assert {(each["prompt"], each["expected"], each["reply"]) for each in trials if each["score"] == "0.0"} == {
        ("stuck", "even", "'=It is **odd**.")
    }


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("select_result_v1", "An earlier release"),
        ("select_tickets_v1", "An earlier release"),
        ("select_orders_v1", "Which fields are wrong"),
        ("select_replay_result_v1", "thompson"),
    ],
)
def test_results_of_earlier_releases_open(cli, name, shown):
    assert cli("report", Path(__file__).parents[1] / "fixtures" / f"{name}.json", "--export", "out").code == 0
    assert shown in Path("out/report.html").read_text()


@pytest.mark.parametrize(
    ("questions", "win", "loss"), [(10, 0.3, 0.3), (30, 0.1, 0.1), (30, 0.3, 0.05), (60, 0.25, 0.25), (40, 0.03, 0)]
)
def test_the_interval_against_the_baseline_covers_the_true_gain(questions, win, loss):
    counts = [(w, b, questions - w - b) for w in range(questions + 1) for b in range(questions + 1 - w)]
    intervals = np.array([difference_interval([1] * w + [-1] * b + [0] * t) for w, b, t in counts])
    chances = multinomial.pmf(counts, questions, [win, loss, 1 - win - loss])
    assert chances @ ((intervals[:, 0] <= win - loss) & (win - loss <= intervals[:, 1])) >= 0.95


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
    assert "&lt;b&gt;think" in Path("page.html").read_text()
    assert "<b>think" not in Path("page.html").read_text()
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
    assert len(result["policies"]) == 7
    for curves in result["policies"].values():  # the last budget covers the whole table
        assert (curves["regret"][-1], curves["picked_best"][-1]) == (0, 1)
        assert 5 <= sum(curves["trials_per_prompt"][0]) <= 7  # successive rejects rounds its share down
    assert "<svg" in Path("plot.svg").read_text()
    assert cli("report", "-o", "page.html").code == 0


@pytest.mark.parametrize("questions", [5, 20, 60, 200])
@pytest.mark.parametrize(("usual", "rare", "chance"), [(0.8, 0, 0.02), (0.8, 0, 0.1), (1, 0.75, 0.3), (0.25, 1, 0.5)])
def test_the_interval_of_a_graded_score_covers_its_mean_even_with_rare_failures(questions, usual, rare, chance):
    counts, mean = np.arange(questions + 1), usual + chance * (rare - usual)
    intervals = np.array([score_interval([rare] * count + [usual] * (questions - count)) for count in counts])
    assert binom.pmf(counts, questions, chance) @ ((intervals[:, 0] <= mean) & (mean <= intervals[:, 1])) >= 0.95


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "Give --questions"),
        (("--questions", "open.csv"), "one model"),
        (("--questions", "open.csv", "--model", "openai:m"), "--prompts"),
        (
            ("--questions", "open.csv", "--model", "openai:m", "--prompts", "two.txt", "--pattern", "("),
            "not a regular expression",
        ),
        (("--questions", "open.csv", "--model", "openai:m", "--score", "choice"), "has no choices"),
        (("--questions", "open.csv", "--model", "openai:m", "--judge", "openai:j"), "go together"),
        (("--replay", "open.csv", "--model", "openai:m"), "--model has no effect"),
        (("--replay", "outcomes.csv", "--plot", "x.bmp"), ".png"),
    ],
)
def test_wrong_input_exits_2_with_its_cause(cli, arguments, cause):
    Path("open.csv").write_text("question,answer\nTwo and two?,4\n")
    Path("two.txt").write_text("Add.\nSum.\n")
    Path("outcomes.csv").write_text("a,b\n1,0\n")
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
