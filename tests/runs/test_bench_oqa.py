"""`worthasking bench oqa`, against scripted models whose results can be worked out by hand."""

import json
import random
import sqlite3
from contextlib import closing
from statistics import fmean, stdev

import pytest
from hypothesis import given
from hypothesis import strategies as st
from model_players import first_useful, flaky, most_even, splits
from model_stub import DROP, Text, error
from scipy.stats import ttest_1samp, ttest_rel

from worthasking.oqa import Game
from worthasking.studies.oqa_dialogue import Dialogue

# Asking "big" and then one more takes 2 questions. In column order, it takes (1 + 2 + 3 + 3) / 4 = 2.25.
PETS = "name,barks,purrs,big,swims\ndog,yes,no,yes,no\ncat,no,yes,no,no\nhorse,no,no,yes,no\nfish,no,no,no,yes\n"


@pytest.fixture
def bench(cli, stub, tmp_path):
    (tmp_path / "pets.csv").write_text(PETS)
    stub.answer = first_useful

    def run(*options, table="pets.csv", model="openai:m"):
        return cli("bench", "oqa", "--table", table, "--model", model, "--base-url", stub.url, *options)

    return run


def player(finished, name="openai:m"):
    return next(each for each in finished.json["players"] if each["name"] == name)


@pytest.mark.parametrize("model", ["openai:m", "anthropic:m", "gemini:m", "xai:m"])
def test_the_gap_of_a_known_tree_takes_one_call_for_each_fork(bench, stub, model):
    finished = bench("--json", model=model)
    entry = player(finished, model)
    assert (finished.code, finished.json["optimum"], entry["gap"], entry["interval"]) == (0, 2, 0.25, [0.25, 0.25])
    assert (entry["calls"], entry["tokens"], entry["games_scored"], len(stub.calls)) == (3, 330, 4, 3)
    assert [len(call.turns) for call in stub.calls] == [1, 3, 5]
    assert [sent["schema"] for sent in entry["parameters_sent"]] == [True]
    assert not any("tools" in call.body for call in stub.calls)


def test_the_built_in_players_run_alone(cli):
    finished = cli("bench", "oqa", "--table", "places-25", "--json")
    gaps = {each["name"]: each["gap"] for each in finished.json["players"]}
    assert (finished.code, gaps.pop("optimal"), gaps.keys()) == (0, 0, {"greedy", "random", "column-order"})


def test_with_no_key_the_built_in_players_still_run_and_the_variable_is_named(cli, stub, monkeypatch):
    monkeypatch.setattr("worthasking.models.Model._post", None)
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    finished = cli("bench", "oqa", "--table", "places-25", "--model", "anthropic:m")
    assert (finished.code, "greedy" in finished.out, "Set ANTHROPIC_API_KEY" in finished.err) == (2, True, True)


def test_every_target_takes_under_half_the_calls_of_30_unshared_games(bench, stub):
    stub.answer = most_even
    entry = player(bench("--json", table="places-100"))
    assert (entry["games_scored"], len(stub.calls)) == (100, 99)
    assert len(stub.calls) <= 30 * entry["mean_questions"] / 2


def test_the_same_command_again_makes_no_call(bench, stub):
    first, second = bench("--json").json, bench("--json").json
    assert (first["players"], first["run"], len(stub.calls)) == (second["players"], second["run"], 3)
    assert (first["bought"]["calls"], second["bought"]["calls"]) == (3, 0)


def test_with_30_percent_of_calls_failing_the_results_equal_a_clean_runs(bench, stub):
    stub.answer = most_even
    clean = bench("--json", "--store", "clean.sqlite", table="places-25").json
    stub.answer = flaky(most_even, 0.3, hang_seconds=1.5)
    troubled = bench("--json", "--timeout", 1, table="places-25").json
    assert (troubled["players"], troubled["total"]) == (clean["players"], clean["total"])
    assert len(stub.calls) > 2 * clean["total"]["calls"] + 3


@pytest.mark.parametrize(
    ("response", "outcome"),
    [
        (error(500), "failed"),
        (Text(None), "empty"),
        (Text("no", "refused"), "refused"),
        (Text('{"attribute": "big"}', "cut_off"), "cut_off"),
    ],
)
def test_failure_scored_as_wrong_or_right_or_hidden_its_games_are_shown_as_unscored(bench, stub, response, outcome):
    stub.answer = lambda call: response if len(call.turns) == 5 else first_useful(call)
    entry = player(bench("--json", "--retries", 0))
    assert ([game["target"] for game in entry["games"]], entry["games_unscored"]) == (["dog", "cat"], 2)
    assert (entry["outcomes"], entry["interval"], any(entry["counts"].values())) == (
        {"answered": 2, outcome: 1},
        None,
        False,
    )
    line = "".join(line for line in bench("--retries", 0).out.splitlines() if line.startswith("openai:m"))
    assert all(cell in line for cell in ("partial", "2/4", f"1 {outcome.replace('_', ' ')}"))


def test_a_model_that_never_answers_has_no_gap_and_is_listed_last(bench, stub):
    stub.answer = lambda call: Text(None, "cut_off")
    finished = bench("--json")
    assert (finished.json["players"][-1]["name"], player(finished)["gap"]) == ("openai:m", None)
    assert "More --retries" in bench().out


def test_an_invalid_or_repeated_question_costs_a_turn(bench, stub):
    stub.script = ["What is its favourite film?", "barks", "BARKS"]
    stub.answer = first_useful
    entry = player(bench("--json", "--concurrency", 1))
    # All four games pay for the first, and the three that go on after "barks" for the repeat.
    assert (entry["gap"], entry["counts"]["unknown"], entry["counts"]["repeated"]) == (0.25 + 1 + 0.75, 4, 3)


def test_a_game_ends_at_the_turn_cap_and_is_charged_what_the_oracle_still_needs(bench, stub):
    stub.answer = lambda call: "Hmm."
    entry = player(bench("--json", "--max-turns", 3))
    assert (entry["gap"], entry["counts"]["unfinished"], len(stub.calls)) == (3, 4, 3)
    assert "≥ 3.000" in bench("--max-turns", 3).out


def test_a_player_that_reaches_the_cap_ranks_below_all_that_finish(bench, stub):
    stub.answer = lambda call: "I give up."
    *others, last = bench("--json", "--max-turns", 1, table="animals-100").json["players"]
    assert (last["name"], last["gap"] < others[-1]["gap"]) == ("openai:m", True)


def test_attempts_that_may_be_billed_unseen_are_counted(bench, stub):
    stub.script = [DROP, error(500), DROP]
    assert "may be billed: 2." in bench().err


@pytest.mark.parametrize("damage", ["substr({}, 1, 40)", "'[1]'"])
def test_a_damaged_entry_in_the_store_is_one_error(bench, cli, stub, tmp_path, damage):
    bench()
    with closing(sqlite3.connect(tmp_path / "worthasking-runs.sqlite", isolation_level=None)) as store:
        store.execute(f"UPDATE replies SET reply = {damage.format('reply')}")
        store.execute(f"UPDATE results SET document = {damage.format('document')}")
    assert [(each.code, "damaged entry" in each.err) for each in (bench(), cli("report"))] == [(2, True)] * 2
    assert len(stub.calls) == 3


def test_repeats_give_a_t_interval_over_trees(bench, stub):
    draw = random.Random(1)
    stub.answer = lambda call: draw.choice(list(splits(call)))
    entry = player(bench("--json", "--repeats", 4, "--concurrency", 1, table="places-25"))
    gaps = entry["tree_gaps"]
    assert (len(stub.calls), len(set(gaps)) > 1) == (4 * 24, True)
    assert entry["interval"][1] == pytest.approx(fmean(gaps) + 3.1824 * stdev(gaps) / 2, abs=1e-4)
    assert entry["gap"] == pytest.approx(fmean(gaps))


def test_sampled_targets_are_scored_by_regret(bench, stub):
    entry = player(bench("--json", "--targets", 30, table="places-100"))
    assert (entry["games_scored"], entry["method"]) == (30, "regret")
    assert entry["interval"][0] < entry["gap"] < entry["interval"][1]
    assert len(stub.calls) < 99


def test_samples_that_agree_by_luck_still_leave_an_interval(bench, stub):
    stub.answer = most_even
    entry = player(bench("--json", "--targets", 1, "--repeats", 2))
    assert (entry["tree_gaps"], entry["interval"][0], entry["interval"][1] > 1) == ([0, 0], 0, True)


def test_the_assisted_arm_sees_the_remaining_rows_and_the_plain_one_does_not(bench, stub):
    finished = bench("--json", "--assisted")
    assert player(finished, "openai:m (assisted)")["gap"] == player(finished)["gap"] == 0.25
    plain, assisted = sorted((call.prompt for call in stub.calls if len(call.turns) == 5), key=len)
    assert ("horse" in plain, "horse" in assisted, "fish" in assisted, "cat" in assisted) == (False, True, True, False)


def test_a_dry_run_forecasts_the_calls_and_warns_of_a_reroute_without_sending(bench, stub, tmp_path):
    finished = bench("--json", "--dry-run", "--repeats", 2, table="places-100", model="xai:grok-4")
    assert (finished.json["calls"], finished.json["dollars"] > 0, stub.calls) == (2 * 99, True, [])
    assert "rerouted to grok-4.3" in finished.err
    assert [path.name for path in tmp_path.iterdir()] == ["pets.csv"]
    assert "Nothing was sent" in bench("--dry-run").out


def test_the_model_that_answered_is_shown(bench, stub):
    stub.answer = lambda call: Text(first_useful(call), model="another")
    assert "The replies name another" in bench().out


@pytest.mark.parametrize(("failure", "code"), [(error(429, type="insufficient_quota"), 1), (error(401), 2)])
def test_a_stopped_run_says_why_and_resumes(bench, stub, failure, code):
    stub.script = ["barks", failure]
    stopped = bench("--json")
    assert (stopped.code, player(stopped)["games_scored"], "Stopped: openai:m" in stopped.err) == (code, 1, True)
    assert (player(bench("--json"))["gap"], len(stub.calls)) == (0.25, 4)


def test_the_key_that_is_named_is_sent_and_never_to_two_providers(bench, cli, stub, monkeypatch):
    monkeypatch.setenv("LAB_KEY", "lab-key")
    bench("--api-key-env", "LAB_KEY")
    assert stub.calls[0].headers["authorization"] == "Bearer lab-key"
    two = cli("bench", "oqa", "--dry-run", "--model", "openai:a", "--model", "xai:b", "--api-key-env", "LAB_KEY")
    assert (two.code, "several providers" in two.err) == (2, True)
    assert "sk-typed" not in bench("--api-key-env", "sk-typed").err


@pytest.mark.parametrize(
    "options",
    [
        ("--repeats", 0),
        ("--targets", 0),
        ("--max-turns", 0),
        ("--retries", -1),
        ("--cost", "wings=2"),
        ("--concurrency", 0),
        ("--max-cost", 1),
        ("--store", "."),
        ("--store", "pets.csv"),
    ],
)
def test_a_wrong_option_is_one_error_and_no_call(bench, stub, options):
    finished = bench(*options)
    assert (finished.code, finished.out, finished.err.count("Error: "), stub.calls) == (2, "", 1, [])


def test_a_suite_plays_every_table_and_pairs_the_models(bench, stub, cli):
    stub.answer = lambda call: first_useful(call) if call.model == "m" else most_even(call)
    names, both = ["pets.csv", "places-25", "cars-25"], ["--model", "openai:even"]
    alone = [bench(*both, "--json", table=name) for name in names]
    differences = [player(each, "openai:even")["gap"] - player(each)["gap"] for each in alone]
    suite = bench(*both, "--table", "places-25", "--table", "cars-25", "--json").json
    assert ([each["players"] for each in suite["tables"]], suite["bought"]["calls"]) == (
        [each.json["players"] for each in alone],
        0,
    )
    paired = next(
        each for each in suite["differences"] if (each["first"], each["second"]) == ("openai:even", "openai:m")
    )
    assert (paired["difference"], paired["better"]) == (pytest.approx(fmean(differences)), 3)
    assert paired["interval"] == pytest.approx(list(ttest_1samp(differences, 0).confidence_interval()))
    assert all(name in bench(*both, "--table", "places-25").out for name in names[:2])
    assert cli("report", "--export", "out").out.count("Wrote") == 13


def test_all_is_every_built_in_table_once(bench):
    settings = bench("--table", "places-25", "--dry-run", "--json", table="all").json["settings"]
    assert len(settings["tables"]) == 12


def output_cap(call):
    return call.body.get("max_completion_tokens") or call.body["max_tokens"]


def test_only_the_calls_that_were_cut_off_are_made_again_with_more_room(bench, stub):
    def needs_room_at_the_third_turn(call):
        return Text(None, "cut_off") if len(call.turns) == 5 and output_cap(call) < 800 else first_useful(call)

    stub.answer = needs_room_at_the_third_turn
    first = bench("--json", "--max-output-tokens", 100)
    assert ([output_cap(call) for call in stub.calls], player(first)["games_unscored"]) == ([100] * 3 + [200, 400], 2)
    assert bench("--json", "--max-output-tokens", 100, "--retries", 3, "--dry-run").json["calls"] == 1
    second = bench("--json", "--max-output-tokens", 100, "--retries", 3)
    assert (player(second)["gap"], second.json["bought"]["calls"], second.json["run"]) == (0.25, 1, first.json["run"])
    assert second.err == ""


def test_a_retry_is_held_to_the_budget_at_its_larger_cap(bench, stub):
    stub.answer = lambda call: Text(None, "cut_off", output_tokens=output_cap(call))
    finished = bench("--json", "--max-output-tokens", 10_000, "--max-tokens", 25_000)
    assert (len(stub.calls), finished.json["stopped"]["cause"]) == (1, "budget")


def test_a_few_cut_off_replies_change_no_figure_of_a_suite(bench, stub):
    tables = ["--table", "places-25", "--table", "cars-25", "--json", "--concurrency", 1]
    stub.answer = most_even
    clean = bench(*tables, "--store", "clean.sqlite").json
    stub.answer = lambda call: Text(None, "cut_off") if len(stub.calls) % 10 == 0 else most_even(call)
    troubled = bench(*tables).json
    assert (troubled["overall"], troubled["left_out"]) == (clean["overall"], [])
    assert troubled["total"]["calls"] - clean["total"]["calls"] == troubled["total"]["outcomes"]["cut_off"] >= 5


def test_every_ranked_player_has_its_mean_over_the_same_tables(bench, stub):
    def refuses(call):
        return Text("no", "refused") if call.model == "never" or "open_top" in call.system else most_even(call)

    stub.answer = refuses
    command = ["--model", "openai:never", "--table", "places-25", "--table", "cars-25"]
    suite = bench(*command, "--json").json
    *ranked, last = suite["overall"]
    assert (suite["left_out"], last["name"], last["gap"]) == (["cars-25"], "openai:never", None)
    for each in ranked:
        gaps = [x["gap"] for table in suite["tables"][:2] for x in table["players"] if x["name"] == each["name"]]
        assert each["gap"] == pytest.approx(fmean(gaps))
    assert [each["name"] for each in ranked].index("openai:m") < [each["name"] for each in ranked].index("random")
    assert all(text in bench(*command).out for text in ("not ranked", "unscored games there: cars-25"))


def test_a_lookahead_table_tells_a_greedy_model_from_the_oracle(bench, stub):
    stub.answer = most_even
    assert player(bench("--json", table="lookahead-60"))["gap"] > 0.39
    assert ["not test planning" in bench(table=name).out for name in ("lookahead-60", "places-25")] == [False, True]


@pytest.mark.parametrize(
    ("options", "optimum", "gap", "told"),
    [
        # The model asks barks, purrs, big. The oracle can do without "barks": big, then purrs or barks.
        (["--ignore", "seen", "--ignore", "kind", "--cost", "barks=5"], 4, 2.25, '"barks": 5.0'),
        # Fish are 7 in 10. The oracle asks swims: 0.7 + 0.1 * 2 + 0.2 * 3. The model: 0.1 + 0.1 * 2 + 0.8 * 3.
        (["--prior", "seen", "--ignore", "kind"], 1.5, 1.2, "fish,no,no,no,yes,1\n"),
        # Only fish are not mammals, so one question is enough. The model takes 1, 2, 3 and 3.
        (["--target", "kind", "--ignore", "seen"], 1, 1.25, "find out its kind"),
    ],
)
def test_the_model_is_told_the_costs_prior_and_target_that_it_is_scored_by(
    bench, stub, tmp_path, options, optimum, gap, told
):
    more = ["seen,kind", "1,mammal", "1,mammal", "1,mammal", "7,fish"]
    (tmp_path / "more.csv").write_text("".join(f"{a},{b}\n" for a, b in zip(PETS.split(), more, strict=True)))
    finished = bench("--json", *options, table="more.csv")
    assert (finished.json["optimum"], player(finished)["gap"]) == pytest.approx((optimum, gap))
    assert told in stub.calls[0].system and finished.json["run"] != bench("--json").json["run"]


def test_two_models_are_paired_on_the_same_sampled_games(bench, stub):
    stub.answer = lambda call: first_useful(call) if call.model == "m" else most_even(call)
    finished = bench("--model", "openai:even", "--targets", 20, "--json", table="places-25")
    (paired,) = finished.json["differences"]
    regrets = ([game["regret"] for game in player(finished, paired[side])["games"]] for side in ("first", "second"))
    assert paired["interval"] == pytest.approx(list(ttest_rel(*regrets).confidence_interval()), abs=0.05)


def test_a_rerun_tries_an_empty_reply_again_and_completes_the_tree(bench, stub):
    stub.script = ["barks", Text(None)]
    first = bench("--json")
    assert (player(first)["games_unscored"], "tries them again" in first.err) == (3, True)
    assert (player(bench("--json"))["gap"], len(stub.calls)) == (0.25, 4)


NAMES = ["color", "wing_color", "Has Wings", "size"]
DIALOGUE = Dialogue(
    Game([{"name": name, **dict.fromkeys(NAMES, value)} for name, value in zip("abcd", "xxyy", strict=True)])
)


@pytest.mark.parametrize(
    ("reply", "attribute"),
    [
        ('{"attribute": "size"}', "size"),
        ('```json\n{"Attribute": "SIZE"}\n```', "size"),
        ('Not color. {"attribute": "has_wings"} splits best.', "Has Wings"),
        ("{'attribute': 'size'}", "size"),
        ('{"question": "size"}', "size"),
        ('{"attribute": "What size is it?"}', "size"),
        ('{"attribute": "wings"}', "Has Wings"),
        ("Does it have wings?", "Has Wings"),
        ("**Wing color**", "wing_color"),
        ("What is its wing color?", "wing_color"),
        ("I could ask color or size.\nI choose size.", "size"),
        pytest.param('{"attribute": "size"}' + " It splits well." * 500, "size", id="a long afterword"),
        pytest.param('{"attribute": ' + "[" * 600 + "]" * 600 + "}", None, id="deep lists"),
        ('{"attribute": ["size"]}', "size"),
        ("Color or size?", None),
        ("Does it have long wings?", None),
        ('{"attribute": "What size is its beak?"}', None),
        ('{"attribute": "tail color"}', None),
        ('{"attribute": ["color", "size"]}', None),
        ("It is oversized.", None),
    ],
)
def test_a_question_is_read_tolerantly_but_never_guessed(reply, attribute):
    question = DIALOGUE.question_in(reply)
    assert (question if question in NAMES else None) == attribute


@pytest.mark.parametrize("form", ["**{}**", "Next attribute: {}.", "{{'attribute': '{}'}}", '{{"attribute": "{}"'])
def test_names_that_are_common_words_or_share_their_roots_are_read(form):
    names = ["a", "attribute", "is_red", "has_red", "legs", "has_legs"]
    dialogue = Dialogue(Game([{"item": item, **dict.fromkeys(names, each)} for item, each in ("px", "qx", "ry")]))
    assert [dialogue.question_in(form.format(name)) for name in names] == names
    assert [dialogue.question_in(f"Is it {name}?") for name in names[2:]] == names[2:]
    assert dialogue.question_in("Red, please.") not in names


def test_an_attribute_already_asked_is_taken_as_recalled():
    assert DIALOGUE.question_in("Size next, since color is known.", {"color": "x"}) == "size"


@given(
    st.lists(st.sampled_from([*NAMES, '{"attribute":', "}", "[", '"', "\ud800", "</think>", "9" * 5000]) | st.text())
)
def test_any_reply_is_read_without_a_crash(pieces):
    assert len(json.dumps(DIALOGUE.question_in("".join(pieces)))) < 3000


def test_a_real_model_plays_and_the_run_resumes_for_nothing(cli, local_model, tmp_path):
    (tmp_path / "pets.csv").write_text(PETS)
    command = ["bench", "oqa", "--table", "pets.csv", *local_model, "--max-turns", 2, "--json"]
    first, second = cli(*command), cli(*command)
    entry = player(first, "openai:smol")
    assert (first.code, entry["games_scored"], entry["answered_by"], entry["counts"]["unknown"]) == (0, 4, ["smol"], 0)
    assert entry["gap"] >= 0 and entry["input_tokens"] > 100 * entry["calls"]
    assert (second.json["bought"]["calls"], second.json["players"]) == (0, first.json["players"])
    assert cli("report").code == 0
