import itertools
import json
from math import log2

import numpy as np
import pytest
from oqa.brute_force import Case, table_of
from pytest import approx

import worthasking as wa
from worthasking.errors import InputError
from worthasking.oqa import oracle, solve

CATALOGUE = [
    {"name": "mug", "size": "small", "colour": "red", "kind": "cup", "sold": 6},
    {"name": "cup", "size": "small", "colour": "blue", "kind": "cup", "sold": 1},
    {"name": "jug", "size": "large", "colour": "green", "kind": "jug", "sold": 1},
    {"name": "pitcher", "size": "large", "colour": "green", "kind": "jug", "sold": 0},
]


def walked_cost(case, node):
    """Follow the tree through the table itself, checking each node's rows on the way."""
    rows = tuple(node.rows.tolist())
    if node.attribute is None:
        assert not case.useful(rows)
        return 0.0
    attribute = int(node.attribute[1:])
    assert attribute in case.useful(rows)
    expected = {f"v{case.cells[part[0], attribute]}": part for part in case.parts(rows, attribute)}
    assert {answer: tuple(child.rows.tolist()) for answer, child in node.children.items()} == expected
    assert node.probability == approx(case.mass(rows) / case.mass(case.rows))
    return case.costs[attribute] * node.probability + sum(walked_cost(case, each) for each in node.children.values())


@pytest.mark.parametrize("slice_work", [1, 10**6], ids=["paused after every step", "in one go"])
def test_agrees_with_brute_force_with_priors_costs_and_targets(slice_work, monkeypatch):
    monkeypatch.setattr(oracle, "_SLICE_WORK", slice_work)
    for seed in range(400):
        case = Case(seed)
        solution = solve(case.table, **case.options)
        assert solution.optimal and solution.stopped_by is None
        assert solution.expected_cost == solution.lower_bound == approx(case.value(case.rows), abs=1e-9), seed
        assert walked_cost(case, solution.tree) == approx(solution.expected_cost, abs=1e-9)


def test_agrees_with_brute_force_where_most_rows_have_a_near_twin():
    for seed in range(128):
        case = Case(seed, most_rows=80, near_twins=True)
        assert solve(case.table, **case.options).expected_cost == approx(case.value(case.rows), abs=1e-9), seed


@pytest.mark.parametrize("target", [None, "ill", "weight"])
def test_numbers_are_cut_into_the_ranges_that_an_inquiry_offers(target):
    random = np.random.default_rng(0)
    cells = zip(random.integers(20, 90, 200), random.integers(4, size=200), random.random(200), strict=True)
    cases = [
        {"age": age if row else "", "pain": pain, "weight": round(50 + 40 * share, 1), "ill": "yn"[age + 9 * pain < 60]}
        for row, (age, pain, share) in enumerate(tuple(map(np.generic.item, each)) for each in cells)
    ]
    offered = wa.Task.from_table(cases, target).prior.factors[0].hypotheses.variables
    ranges = solve(cases, target=target).scope["ranges"]
    assert ranges == {"age": [*offered["age"].values[:-1], ""], "weight": list(offered["weight"].values)}


def test_a_catalogue_of_all_variants_needs_every_question():
    solution = solve(table_of(list(itertools.product(range(3), *[range(2)] * 11))), time_limit=None)
    assert (solution.expected_questions, solution.optimal) == (12, True)


def test_a_tree_hundreds_of_levels_deep():
    rows = 400
    solution = solve(table_of(np.eye(rows, dtype=int)))
    assert solution.optimal
    assert solution.expected_questions == approx((sum(range(1, rows)) + rows - 1) / rows)
    assert (
        len(solution.to_text().splitlines()) == len(json.loads(json.dumps(solution.to_dict()))["tree"]) == 2 * rows - 1
    )


def test_rare_attributes_are_asked_likeliest_first():
    weights = np.random.default_rng(0).random(60)
    depths = [*range(1, 60), 59]
    solution = solve(table_of(np.eye(60, dtype=int)), prior=weights)
    assert solution.expected_questions == approx(np.sort(weights)[::-1] @ depths / weights.sum())


def test_rows_that_differ_only_past_the_first_word_of_a_key_stay_apart():
    for seed in range(40):
        case = Case(seed * 32)
        wide = np.hstack([np.tile(case.cells[:, :1], 29 + seed), case.cells])
        assert solve(table_of(wide)).expected_questions == approx(case.value(case.rows))


def test_identical_rows_are_left_as_residual_bits():
    solution = wa.solve(CATALOGUE, ignore=["sold"])
    assert (solution.expected_questions, solution.residual_bits) == (1, approx(0.5))
    assert solution.to_text() == "colour?\n  blue: cup\n  green: jug or pitcher\n  red: mug"


def test_identical_rows_that_disagree_on_the_target_leave_its_entropy():
    solution = solve(table_of([[0], [0], [0], [1]], labels=[0, 0, 1, 1]), target="label")
    assert solution.residual_bits == approx(0.75 * (log2(3) - 2 / 3))
    assert solution.tree.children["v0"].values == ["class 0", "class 1"]


def test_costs_change_the_tree_and_questions_are_still_counted():
    solution = solve(CATALOGUE, ignore=["sold", "kind"], costs={"Colour": 10, "kind": 3})
    assert solution.tree.attribute == "size"
    assert (solution.expected_cost, solution.expected_questions) == (approx(1 + 10 / 2), approx(1.5))


@pytest.mark.parametrize("prior", ["sold", [6, 1, 1, 0], {"MUG": 0.6, "cup": 0.1, "jug": 0.1, "pitcher": 0}])
def test_a_prior_is_a_column_a_list_or_a_mapping(prior):
    solution = solve(CATALOGUE, prior=prior, ignore=["sold"], costs={"colour": 10})
    assert solution.expected_cost == approx(1 + 10 * 7 / 8)
    assert solution.residual_bits == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": [1, 2]}, "4 numbers"),
        ({"prior": [1, -1, 1, 1]}, "weight of 'cup' is -1"),
        ({"prior": [1, float("nan"), 1, 1]}, "weight of 'cup' is nan"),
        ({"prior": [0, 0, 0, 0]}, "Every weight"),
        ({"prior": {"mug": 1}}, "no weight for 'cup'"),
        ({"prior": {"mugg": 1}}, "Did you mean 'mug'"),
        ({"prior": "size"}, "column 'size'"),
        ({"costs": {"size": -1}}, "cost of 'size' is -1"),
        ({"costs": {"color": 1}}, "Did you mean 'colour'"),
        ({"target": "kinds"}, "Did you mean 'kind'"),
        ({"time_limit": float("nan")}, "time limit"),
        ({"memory_limit_mb": 0}, "memory limit"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        solve(CATALOGUE, **options)


def test_with_nothing_to_ask_everything_is_residual():
    solution = solve(table_of([[0], [1]]), ignore=["a0"])
    assert (solution.expected_questions, solution.residual_bits, solution.optimal) == (0, 1, True)


@pytest.mark.parametrize(
    ("name", "ignore", "optimum"),
    [
        ("oqa_paper/100_Animals.json", [], 5.75),
        ("oqa_paper/100_Cars.json", [], 6.73),
        ("oqa_paper/oqa_kary300_dataset.json", [], 4.04),
        ("tables/zoo.csv", [], 4.306931),
        ("tables/soybean.csv", ["class"], 4.920937),
        ("tables/mushroom.csv", ["class"], 8.024865),
        ("tables/multiwoz_restaurant.csv", [], 2.581818),
    ],
)
def test_published_optima(outside_data, name, ignore, optimum):
    solution = solve(outside_data / name, ignore=ignore)
    assert (solution.expected_questions, solution.optimal) == (approx(optimum, abs=1e-6), True)
