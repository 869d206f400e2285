import json
from functools import cache, partial
from math import log2
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oqa.brute_force import Case, table_of
from pytest import approx

from worthasking.errors import InputError
from worthasking.oqa import PLAYERS, Game, gap_difference, planning_gap, planning_gaps, solve

# `a0` and `a1` halve the rows, so two questions are enough. `a2` picks out one row, and `a3` is constant.
SQUARE = table_of([[0, 0, 1, 0], [0, 1, 0, 0], [1, 0, 0, 0], [1, 1, 0, 0]])


def games(*questions):
    return [{"target": f"item {row}", "questions": asked.split()} for row, asked in enumerate(questions)]


def test_every_target_once_gives_the_mean_minus_the_optimum():
    report = planning_gap(SQUARE, games("a2", "a2 a0", "a2 a0 a1", "a2 a0 a1"))
    assert (report.gap, report.interval, report.method, report.notes) == (0.25, (0.25, 0.25), "every target", [])
    assert report.entropy_curve == approx([2, 0.75 * log2(3), 0.5, 0])
    assert report.oracle_entropy_curve == [2, 1, 0, 0]
    first, second, _ = report.games[3].questions
    assert (first.regret, first.oracle_question, first.candidates) == (approx(0.25), "a0", 4)
    assert [(each["question"], each["games"]) for each in report.costliest_questions()] == [("a2", 4)]
    assert (second.regret, second.oracle_question) == (0, "a0")


def test_a_player_that_varies_gets_an_interval_even_over_every_target():
    report = planning_gap(SQUARE, games("a2", "a0 a1", "a2 a0 a1", "a1 a0"))
    assert report.interval[0] == report.gap == 0 < report.interval[1]


def test_wasted_questions_and_unfinished_games_are_counted_and_charged():
    report = planning_gap(SQUARE, games("a0 A0 a1", "a3 wings a0 a1?", "a0 a1 a2", "a0"))
    assert report.counts == {"repeated": 1, "useless": 2, "unknown": 1, "unfinished": 1}
    assert [game.cost for game in report.games] == [3, 4, 3, 2]
    assert [game.regret for game in report.games] == [1, 2, 1, 0]
    assert (report.gap, report.mean_questions) == (1, 2.75)
    assert "Unfinished games: 1 of 4" in report.notes[0]


def test_giving_up_at_once_does_not_beat_the_oracle():
    report = planning_gap(SQUARE, lambda position, turns: None)
    assert (report.gap, report.counts["unfinished"]) == (0, 4)
    assert "at least" in report.notes[0]


def test_a_player_that_never_finishes_is_stopped():
    assert planning_gap(SQUARE, lambda position, turns: "a3").counts["unfinished"] == 4


def test_regrets_agree_with_brute_force_and_add_up_to_the_gap():
    for seed in range(96):
        case = Case(seed)
        game = Game(case.table, **case.options)
        assert planning_gap(game, "optimal").gap == approx(0, abs=1e-9)
        for player in ("greedy", "column-order"):
            report = planning_gap(game, player)
            mean_regret = sum(case.weights[each.row] * each.regret for each in report.games) / case.mass(case.rows)
            assert mean_regret == approx(report.gap, abs=1e-9)
        for played in planning_gap(game, "random", seed=seed).games:
            rows = case.rows
            for question in played.questions:
                asked, best = int(question.attribute[1:]), int(question.oracle_question[1:])
                assert question.regret == approx(case.question_value(rows, asked) - case.value(rows), abs=1e-9)
                assert case.question_value(rows, best) == approx(case.value(rows))
                rows = next(part for part in case.parts(rows, asked) if played.row in part)


def test_the_random_players_gap_is_exact_whatever_the_seed():
    def expected_cost(case):
        @cache
        def cost(rows):
            totals = [
                case.costs[each]
                + sum(case.mass(part) * cost(part) for part in case.parts(rows, each)) / case.mass(rows)
                for each in case.useful(rows)
            ]
            return np.mean(totals or [0])

        return cost(case.rows)

    for seed in range(32):
        case = Case(seed)
        report = planning_gap(Game(case.table, **case.options), "random", seed=seed)
        assert report.interval == approx([expected_cost(case) - case.value(case.rows)] * 2, abs=1e-9)
    assert {round(planning_gap("places-25", "random", seed=seed).gap, 3) for seed in range(3)} == {0.526}


def test_a_random_player_with_too_many_ways_to_sum_is_averaged(monkeypatch):
    monkeypatch.setattr("worthasking.oqa.players._MAX_RANDOM_STEPS", 1_000)
    report = planning_gap("places-25", "random")
    assert len(report.games) == 300 and 0.3 < report.interval[0] < 0.526 < report.interval[1] < 0.8


def test_yes_or_no_questions_agree_with_brute_force():
    def asks_about_values(draw, position, turns):
        column = position.game.table.columns[draw.choice(position.useful)]
        values = sorted({column.cell(row) for row in position.rows.tolist()})
        listed = "|".join(draw.sample(values, draw.randrange(1, len(values))))
        return draw.choice([f"{column.name}={listed}", column.name])

    yes_or_no = 0
    for seed in range(96):
        case = Case(seed, near_twins=seed % 3 == 0)
        report = planning_gap(Game(case.table, **case.options), partial(asks_about_values, Random(seed)))
        for played in report.games:
            rows = case.rows
            for question in played.questions:
                asked, column = int(question.attribute[1:]), case.table.columns[question.attribute]
                parts = case.parts(rows, asked)
                if question.values:
                    yes = tuple(row for row in rows if column.cell(row) in question.values)
                    parts, yes_or_no = [yes, tuple(row for row in rows if row not in yes)], yes_or_no + 1
                rest = sum(case.mass(part) * case.value(part) for part in parts) / case.mass(rows)
                assert question.regret == approx(case.costs[asked] + rest - case.value(rows), abs=1e-9)
                rows = next(part for part in parts if played.row in part)
    assert yes_or_no > 300


@pytest.mark.parametrize("paired", [True, False])
def test_the_interval_of_a_difference_holds_the_true_one(paired):
    game = Game("places-25")
    true = planning_gap(game, "column-order").gap - planning_gap(game, "greedy").gap
    held = settled = 0
    for seed in range(60):
        first = planning_gap(game, "column-order", sample=15, seed=seed)
        low, high = gap_difference(first, planning_gap(game, "greedy", sample=15, seed=seed + 99 * (not paired)))[1]
        held, settled = held + (low <= true <= high), settled + (low > 0)
    assert held >= 55 and settled >= 50


def test_sampled_targets_use_regret_and_the_interval_covers_the_gap():
    game = Game("multiway-100")
    gap = planning_gap(game, "column-order").gap
    reports = [planning_gap(game, "column-order", sample=20, seed=seed) for seed in range(100)]
    assert {report.method for report in reports} == {"regret"}
    assert np.mean([report.gap for report in reports]) == approx(gap, abs=0.02)
    assert sum(report.interval[0] <= gap <= report.interval[1] for report in reports) >= 90
    assert not any("do not follow" in note for report in reports for note in report.notes)


def test_targets_that_do_not_follow_the_prior_are_pointed_out():
    game = Game("cars-100")
    oldest = [{"target": item, "questions": []} for item in game.table.items[:25]]
    assert "do not follow the prior" in planning_gap(game, oldest).notes[-1]
    assert "do not follow the prior" in planning_gap(game, oldest[:1] * 10).notes[-1]


def test_one_game_has_no_interval():
    assert planning_gap(SQUARE, games("a2")).interval is None


@pytest.mark.parametrize("player", PLAYERS)
def test_built_in_players_finish_and_leave_the_residual_entropy(player):
    report = planning_gap("animals-25", player)
    assert not any(report.counts.values())
    assert report.entropy_curve[-1] == approx(solve("animals-25").residual_bits)


def test_players_are_never_pooled_in_silence():
    log = [{"agent": "a", "model": "m", **each} for each in games(*["a0 a1"] * 4)]
    log += [{"agent": "A", "model": "n", **each} for each in games("a2", "a2 a0")]
    reports = planning_gaps(SQUARE, log)
    assert {name: (each.gap, each.method) for name, each in reports.items()} == {
        "a / m": (0, "every target"),
        "A / n": (0.25, "regret"),
    }
    assert list(planning_gaps(SQUARE, [*log, log[0] | {"agent": "ａ"}], by="agent")) == ["a"]
    with pytest.raises(InputError, match="2 players"):
        planning_gap(SQUARE, log)


@pytest.mark.parametrize(
    "cell", ["a0;a1", '"Well, is it a0? Is it a1?"', '"a0, a1"', '"[""a0"", ""a1""]"', "\"['a0', 'a1']\""]
)
def test_questions_in_a_spreadsheet_cell(tmp_path, cell):
    path = tmp_path / "games.csv"
    path.write_text("Target,Questions\n" + "".join(f"ITEM {row},{cell}\n" for row in range(4)))
    report = planning_gap(SQUARE, path)
    assert (report.mean_questions, report.gap, sum(report.counts.values())) == (2, 0, 0)


@pytest.mark.parametrize(
    "line",
    [
        '{"target": "item 9", "questions": []}',
        '{"target": "item 1"}',
        '{"questions": []}',
        '{"target": "item 1", "qu',
        '{"target": "item 1", "questions": [{"name": 3}]}',
        '{"target": "item 1", "questions": 2}',
        "[1]",
    ],
)
def test_a_line_that_cannot_be_read_is_named(tmp_path, line):
    good = json.dumps(games("a0 a1")[0])
    (path := tmp_path / "games.jsonl").write_text(f"{good}\n\n{line}\n{good}\n")
    with pytest.raises(InputError, match="line 3"):
        planning_gap(SQUARE, path)


def test_items_that_share_a_name_are_never_guessed_between():
    game = Game(SQUARE.take([0, 0, 1]))
    assert planning_gap(game, games("a1") * 2 + games("", "a1")[1:]).method == "every target"
    different = Game(type(SQUARE)(SQUARE.columns.values(), ["x", "x", "y", "z"]))
    with pytest.raises(InputError, match="2 different rows are named 'x'"):
        planning_gap(different, [{"target": "x", "questions": ["a2"]}])
    assert planning_gap(different, [{"target": "x", "row": 0, "questions": ["a2"]}]).games[0].finished


WORDS = st.sampled_from(["item 0", "item 3", "a0", "a1;a2", '["a0"', "[[[", "1", ""]) | st.text(max_size=5)
JSON = st.recursive(st.none() | st.floats() | st.integers() | WORDS, lambda inner: st.lists(inner, max_size=3))


@given(
    st.lists(st.fixed_dictionaries({"target": st.just("item 0") | JSON, "questions": JSON, "row": JSON}), max_size=2)
)
def test_any_transcript_is_scored_or_refused(entries):
    try:
        report = planning_gap(SQUARE, entries)
    except InputError as error:
        assert str(error).startswith(("Game ", "There are no games", "Cannot score"))
    else:
        assert len(json.loads(json.dumps(report.to_dict(), allow_nan=False))["games"]) == len(entries)
