from datetime import datetime
from itertools import product

import numpy as np
import pytest

import worthasking as wa

PETS = [
    {"name": "cat", "legs": "4", "sound": "meow", "flies": "no"},
    {"name": "dog", "legs": "4", "sound": "bark", "flies": "no"},
    {"name": "fox", "legs": "4", "sound": "bark", "flies": "no"},
    {"name": "hen", "legs": "2", "sound": "cluck", "flies": "yes"},
    {"name": "eel", "legs": "0", "sound": "", "flies": "no"},
]


def play(task, row, **settings):
    asked = []

    def answer(step):
        asked.extend(step.variables)
        return {name: row[name] for name in step.variables}

    return wa.run(wa.Inquiry(task, **settings), answer), asked


@pytest.mark.parametrize("count, noise", [(100, None), (500, 0)])
def test_a_long_run_of_rare_attributes_finds_the_row(count, noise):
    rows = [{"name": f"item {n}", **{f"mark{m}": m == n for m in range(count)}} for n in range(count)]
    end, _ = play(wa.Task.from_table(rows, noise=noise), rows[20])
    assert (type(end), end.values) == (wa.Commit, {"name": "item 20"})


@pytest.mark.parametrize("cases, distractors", [(None, 0), (None, 2), (400, 6)])
def test_a_target_that_is_the_xor_of_two_columns_takes_two_questions(cases, distractors):
    names = [*(f"other{n}" for n in range(distractors)), "left", "right"]
    rng = np.random.default_rng(0)
    bits = rng.integers(2, size=(cases, len(names))) if cases else product((0, 1), repeat=len(names))
    rows = [dict(zip(names, map(bool, each), strict=True)) for each in bits]
    rows = [{**row, "lamp": "on" if row["left"] != row["right"] else "off"} for row in rows]
    task = wa.Task.from_table(rows, target="lamp")
    for row in rows[:8]:
        end, asked = play(task, row)
        assert (sorted(asked), type(end), end.values) == (["left", "right"], wa.Commit, {"lamp": row["lamp"]})
    assert play(task, rows[0], lookahead=False)[1] == []


@pytest.mark.parametrize("settings", [{}, {"noise": 0}, {"if_wrong": 500}])
def test_identical_rows_abstain_and_are_both_named(settings):
    end, _ = play(wa.Task.from_table(PETS, **settings), PETS[1], min_confidence=0.1)
    assert isinstance(end, wa.Abstain)
    assert "dog, fox" in end.reason
    assert [value for value, _ in end.candidates["name"][:2]] == ["dog", "fox"]


def test_rows_that_differ_only_in_a_near_number_are_told_apart():
    prices = [*range(100, 4100, 100), 105, 2905]
    rows = [{"name": f"lamp {n}", "maker": f"m{price // 100 % 8}", "price": price} for n, price in enumerate(prices)]
    task = wa.Task.from_table(rows, noise=0)
    for row in rows:
        end, _ = play(task, row)
        assert (type(end), end.values) == (wa.Commit, {"name": row["name"]})


def test_a_row_listed_twice_is_not_its_own_twin():
    assert play(wa.Task.from_table([*PETS, PETS[0]]), PETS[0])[0].values == {"name": "cat"}


def test_an_answer_that_contradicts_every_row_abstains():
    end, _ = play(wa.Task.from_table(PETS, noise=0), {**PETS[0], "sound": "cluck"}, policy="ask_all")
    assert isinstance(end, wa.Abstain)
    assert "sound is 'cluck'" in end.reason


@pytest.mark.parametrize("blank", ["", "not applicable", float("nan")])
def test_a_blank_cell_is_evidence(blank):
    end, asked = play(wa.Task.from_table(PETS, noise=0), {"sound": blank})
    assert (asked, end.values) == (["sound"], {"name": "eel"})


def machines(count=300):
    """Overheating starts at 71.5 degrees; the ticket number and the weight say nothing."""
    rng = np.random.default_rng(1)
    heats = rng.uniform(40, 100, count).round(1).tolist()
    return [
        {
            "ticket": f"T-{1000 + n}",
            "heat": heat,
            "weight": int(rng.integers(99)),
            "fault": "hot" if heat > 71.5 else "ok",
        }
        for n, heat in enumerate(heats)
    ]


def test_a_number_is_cut_where_the_target_changes_and_an_id_is_never_asked():
    task = wa.Task.from_table(machines(), target="Fault")
    assert [action.name for action in task.actions] == ["heat", "weight"]
    assert task.prior.variable("heat").cuts == [pytest.approx(71.5, abs=0.5)]
    for typed, fault in (("88.25", "hot"), ("about 12", "ok")):
        end = wa.run(task, lambda step, typed=typed: typed)
        assert (type(end), end.values) == (wa.Commit, {"fault": fault})


def test_cases_with_no_outcome_yet_are_no_class():
    rows = [{**row, "fault": "" if n % 2 else row["fault"]} for n, row in enumerate(machines())]
    assert sorted(wa.Task.from_table(rows, target="fault").prior.variable("fault").values) == ["hot", "ok"]


def test_a_target_that_no_column_tells_is_not_committed():
    rng = np.random.default_rng(0)
    table = {name: rng.choice(["x", "y", "z"], 150).tolist() for name in "abcdefgh"}
    score = wa.evaluate(table, "h", folds=2, baselines=False).scores[0]
    assert score.abstentions > 0.95
    assert score.calibration_error < 0.15


def test_a_sharp_table_claims_only_its_base_rate_when_nothing_is_known():
    rows = [{"sign": sign, "fault": f"{sign} fault"} for sign in ["smoke"] * 130 + ["noise"] * 70]
    end, _ = play(wa.Task.from_table(rows, target="fault"), {"sign": None})
    assert (type(end), end.confidence) == (wa.Abstain, pytest.approx(0.65))


def test_a_rare_class_with_a_sign_of_its_own_is_not_overruled_by_the_base_rate():
    rows = [{"sign": "noise", "fault": "belt"}] * 300 + [{"sign": "smoke", "fault": "motor"}] * 2
    assert play(wa.Task.from_table(rows, target="fault"), {"sign": "smoke"})[0].values == {"fault": "motor"}


def tickets(count=600):
    """The error code gives the queue four times in five. The town has no bearing on it."""
    rng = np.random.default_rng(2)
    codes = rng.integers(30, size=count)
    queues = np.where(rng.random(count) < 0.8, codes % 3, rng.integers(3, size=count))
    towns = [f"town {town}" for town in rng.integers(120, size=count)]
    return {"town": towns, "error": [f"fault {code}" for code in codes], "queue": [f"q{queue}" for queue in queues]}


def test_a_column_of_many_values_is_asked_only_if_it_predicts_rows_left_out():
    task = wa.Task.from_table(tickets(), target="queue")
    end, asked = play(task, {"town": "town 7", "error": "fault 4"})
    assert (asked, end.values) == (["error"], {"queue": "q1"})
    as_rules = wa.Task.from_table(tickets(), target="queue", rows_are_cases=False)
    assert (as_rules.temperature, "town" in play(as_rules, {"town": None, "error": None})[1]) == (1, True)


@pytest.mark.parametrize("sizes", [(2, 3, 4), (15, 4)])
def test_a_decision_table_is_followed_to_the_letter(sizes):
    rng = np.random.default_rng(0)
    cases = [{f"test {n}": f"v{code}" for n, code in enumerate(codes)} for codes in product(*map(range, sizes))]
    rows = [{**case, "ruling": str(rng.choice(["pay", "deny", "refer"]))} for case in cases]
    task = wa.Task.from_table(rows, target="ruling")
    for row in rows:
        end, _ = play(task, row)
        assert (type(end), end.values) == (wa.Commit, {"ruling": row["ruling"]})


def test_a_new_value_in_a_column_of_many_tells_nothing():
    inquiry = wa.Inquiry(wa.Task.from_table(tickets(), target="queue"))
    before = inquiry.candidates
    inquiry.observe(inquiry.next().id, {"error": "fault 99"})
    assert inquiry.candidates == before


def test_weak_independent_signs_are_added_up():
    rng = np.random.default_rng(0)
    usual, classes = rng.integers(4, size=(10, 24)), rng.integers(10, size=1500)
    signs = np.where(rng.random((1500, 24)) < 0.6, rng.integers(4, size=(1500, 24)), usual[classes])
    # The signs are drawn so that the class whose usual signs match most is the best guess that there can be.
    best = ((signs[:, None] == usual).sum(axis=2).argmax(axis=1) == classes).mean()
    table = {"class": classes, **{f"sign {n}": signs[:, n] for n in range(24)}}
    score = wa.evaluate(table, "class", folds=2, cases=400, baselines=False).scores[0]
    assert score.accuracy > best - 0.08
    assert score.accuracy_when_committed > 0.85


@pytest.mark.parametrize("target", ["kind", None])
def test_an_answer_may_be_spelt_in_any_way_that_a_cell_may(tmp_path, target):
    lines = [
        f"{n},5 €;1.{200 + n},25;{n % 3 + 1} kg;2024-01-{n % 2 + 20};{'yn'[n % 2]};{'ab'[n > 14]}" for n in range(30)
    ]
    (tmp_path / "t.csv").write_text("\n".join(["price;length;mass;day;sold;kind", *lines]), encoding="utf-8")
    task = wa.Task.from_table(tmp_path / "t.csv", target)
    alike = {
        "price": [20.5, "20,5 €", "20,50", "20.5"],
        "length": [1225, "1.225", "1.225,0"],
        "mass": ["2 kg", 2, "2,0kg"],
        "day": ["2024-01-21", "21 Jan 2024", datetime(2024, 1, 21)],
        "sold": ["y", True, np.True_, "Yes.", 1],
    }
    for name, spellings in alike.items():
        assert len({task.prior.variable(name).known_code(each) for each in spellings}) == 1, name
    assert task.prior.variable("mass").code("2 g") is None
    assert task.prior.variable("price").code("$20") is None


def test_ranges_of_whole_numbers_name_their_first_and_last():
    table = {"name": list("abcdefghijklmnop"), "released": range(2010, 2026), "sequel": ["yes", "no"] * 8}
    year = wa.Task.from_table(table).prior.variable("released")
    assert [year.value(year.code(each)) for each in (2011, 2012, 2013)] == [
        "under 2012",
        "2012 to 2013",
        "2012 to 2013",
    ]


def test_a_reply_in_another_unit_is_not_taken_as_it_stands():
    rows = [{"mass": f"{100 * n} g", "kind": "heavy" if n > 10 else "light"} for n in range(20)]
    inquiry = wa.Inquiry(wa.Task.from_table(rows, target="kind"))
    read = [inquiry.read(inquiry.next().id, words)["mass"].value for words in ("1.5 kg", "1500 g", "3 lb")]
    assert read == [1500, 1500, pytest.approx(3 * 453.59237)]


@pytest.mark.parametrize("count", [4, 40])
def test_infinite_numbers_fall_in_the_outer_ranges(count):
    numbers = [-np.inf, *np.arange(count) / 3, np.inf]
    task = wa.Task.from_table({"level": numbers, "kind": ["low", *["mid"] * count, "high"]}, target="kind")
    level = task.prior.variable("level")
    assert [level.code(each) for each in (-np.inf, np.inf)] == [0, level.size - 1]


def test_the_optimal_policy_asks_the_oracles_mean():
    rng = np.random.default_rng(4)
    rows = [{"name": f"r{n}", **{f"c{m}": bool(rng.random() < 0.3) for m in range(9)}} for n in range(40)]
    task = wa.Task.from_table(rows, noise=0)
    questions = [len(play(task, row, policy="optimal")[1]) for row in rows]
    assert np.mean(questions) == pytest.approx(wa.solve(rows).expected_questions)
    with pytest.raises(wa.InputError, match="noise=0"):
        wa.Inquiry(wa.Task.from_table(rows), policy="optimal")


def surveys(gap):
    """Rash and fever both point to measles, and mostly the flu cases have their rash left unrecorded."""
    measles = [{"rash": "yes", "fever": 39 + n % 20 / 10, "illness": "measles"} for n in range(40)]
    flu = [{"rash": "no" if n < 10 else gap, "fever": gap if n % 2 else 37.5, "illness": "flu"} for n in range(30)]
    return measles + flu


@pytest.mark.parametrize("gap", ["?", "Unknown", "don't know"])
def test_a_cell_that_says_dont_know_is_no_answer_and_is_not_offered(gap):
    rows = [{**row, "fever": "?"} if row["fever"] == gap else row for row in surveys(gap)]
    for column in ("rash", "fever"):
        task = wa.Task.from_table(rows, "illness", ignore={"rash", "fever"} - {column})
        for answer in (gap, "?"):
            told, typed = wa.Inquiry(task), wa.Inquiry(task)
            step = told.next()
            assert not {gap, "not applicable"} & set(step.options[column])
            told.observe(step.id, {column: answer})
            typed.reply(step.id, answer)
            assert dict(told.candidates["illness"]) == pytest.approx({"measles": 4 / 7, "flu": 3 / 7})
            assert typed.candidates == told.candidates


def test_a_column_that_tells_only_by_its_gaps_is_not_asked():
    rows = [{"scan": "?" if n % 2 else "ab"[n // 2 % 2], "ward": "xy"[n % 2]} for n in range(80)]
    assert play(wa.Task.from_table(rows, "ward"), rows[0])[1] == []


def test_a_row_with_a_gap_answers_as_the_recorded_rows_do():
    rows = [{"name": name, "colour": colour} for name, colour in zip("abcd", ["red", "red", "blue", "?"], strict=True)]
    inquiry = wa.Inquiry(wa.Task.from_table(rows, noise=1e-9))
    inquiry.observe(inquiry.next().id, {"colour": "blue"})
    # One recorded row in three is blue, so d is a third as likely to say so as c is.
    assert dict(inquiry.candidates["name"]) == pytest.approx({"c": 0.75, "d": 0.25})


@pytest.mark.parametrize("values", [("AA", "Aa", "aa"), ("3.1", "3.10", "3.9"), ("5 mW", "5 MW", "7 mW")])
def test_values_that_differ_only_slightly_lead_to_their_own_class(values):
    task = wa.Task.from_table([{"x": value, "kind": f"k{n}"} for n, value in enumerate(values)] * 12, "kind")
    for n, value in enumerate(values):
        assert play(task, {"x": value})[0].values == wa.run(task, lambda step, v=value: v).values == {"kind": f"k{n}"}


def test_an_answer_in_megawatts_is_not_taken_for_milliwatts():
    rows = [{"power": f"{n} mW", "kind": "high" if n > 10 else "low"} for n in range(20)]
    power = wa.Task.from_table(rows, "kind").prior.variable("power")
    assert (power.description, power.code("15 mW"), power.code("15 MW")) == ("In mW.", 1, None)


def test_soybean(outside_data):
    score = wa.evaluate(outside_data / "tables" / "soybean.csv", "class", baselines=False).scores[0]
    assert score.questions <= 6.5
    assert score.accuracy + 2 * score.accuracy_standard_error >= 0.935
    assert score.calibration_error <= 0.04
