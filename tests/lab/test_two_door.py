import math
from itertools import product

import pytest
from pytest import approx

from worthasking.studies.lab.two_door import CONTROLLERS, Doors, score, two_door


@pytest.fixture(scope="module")
def figures():
    return two_door()


def bits(accuracy):
    return 1 + sum(p * math.log2(p) for p in (accuracy, 1 - accuracy) if p)


def column(cases, controller, key="return"):
    return [case["controllers"][controller][key] for case in cases]


def rung(figures, number):
    return figures["ladder"][number - 1]["cases"]


def best_return(accuracy, cost, looks, lead=0):
    """Backward induction over the lead of one side's readings, sharing nothing with the engine."""
    left = accuracy**lead / (accuracy**lead + (1 - accuracy) ** lead)
    stop = -14 + 24 * max(left, 1 - left)
    if not looks:
        return stop
    says_left = left * accuracy + (1 - left) * (1 - accuracy)
    up, down = (best_return(accuracy, cost, looks - 1, lead + step) for step in (1, -1))
    return max(stop, says_left * up + (1 - says_left) * down - cost)


def test_the_worked_case(figures):
    assert figures["commit_return"] == approx(0.5 * 10 - 0.5 * 14)
    assert figures["inspect_return"] == approx(0.9 * 10 - 0.1 * 14 - 1)
    assert figures["information_bits"] == approx(bits(0.9)) == approx(0.531, abs=1e-4)


def test_each_controller_looks_where_its_own_inequality_says(figures):
    sweep = figures["sweep"]
    for (row, accuracy), (place, cost) in product(enumerate(sweep["accuracies"]), enumerate(sweep["costs"])):
        value = 24 * (accuracy - 0.5)
        worth = {"myopic": 0, "Bayes-optimal": value, "VOI": value, "EFE": 12 * bits(accuracy)}
        worth["planning EFE"] = value + worth["EFE"]
        for name, each in sweep["controllers"].items():
            looks = worth[name] > cost
            assert each["inspects"][row][place] == looks
            assert each["regret"][row][place] == approx(max(value - cost, 0) - looks * (value - cost), abs=1e-7)


@pytest.mark.parametrize("controller", ["Bayes-optimal", "VOI", "EFE", "planning EFE"])
def test_only_the_useful_cue_is_bought(figures, controller):
    assert [case["case"] for case in figures["cues"]][1:] == ["scrambled", "already visible", "too late", "irrelevant"]
    assert column(figures["cues"], controller, "looks") == [1, 0, 0, 0, 0]
    assert column(figures["cues"], controller) == approx([6.6, -2, 7.6, -2, -2])


def test_counting_all_information_buys_the_late_and_the_irrelevant_cue_for_nothing(figures):
    assert column(figures["cues"], "indiscriminate EFE") == approx([6.6, -2, 7.6, -3, -3])


@pytest.mark.parametrize(("accuracy", "cost", "looks"), list(product([0.6, 0.75, 0.9], [0.1, 1, 3], [1, 4])))
def test_the_bayes_optimal_controller_matches_backward_induction(accuracy, cost, looks):
    world = Doors(accuracy, cost, most_looks=looks)
    assert score(CONTROLLERS["Bayes-optimal"], world)["return"] == approx(best_return(accuracy, cost, looks))


def test_a_scrambled_cue_is_bought_only_by_a_model_that_does_not_know(figures):
    assert column(rung(figures, 1), "EFE") == approx([-2, -3])


def test_only_a_controller_that_cannot_plan_needs_the_epistemic_term(figures):
    assert column(rung(figures, 2), "EFE") == approx([6.6, -2])
    assert column(rung(figures, 2), "planning EFE") == approx([6.6, 6.6])


def test_value_of_information_does_at_least_as_well_as_free_energy(figures):
    # At 95% no reading changes the door, and after one reading no second one alone does.
    settled, repeated = 0.95 * 10 - 0.05 * 14, best_return(0.9, 1, 5)
    assert column(rung(figures, 3), "VOI") == approx([6.6, settled, repeated])
    assert column(rung(figures, 3), "EFE") == approx([6.6, settled - 1, repeated])
    assert column(rung(figures, 3), "one-step VOI") == approx([6.6, settled, 6.6])


def test_a_wrong_likelihood_costs_points_and_shows_in_the_confidence(figures):
    sound, over, under, shifted = (case["controllers"]["VOI"] for case in rung(figures, 4))
    assert sound["confidence"] == approx(sound["right"])
    assert (over["confidence"], over["right"]) == approx((0.99, 0.9))
    assert (under["confidence"], under["right"]) == approx((0.6, 0.9))
    assert max(each["return"] for each in (over, under, shifted)) < sound["return"]


def test_preferences_move_how_much_is_looked_at(figures):
    as_set, wide, sharp, dreading, wishful = column(rung(figures, 5), "EFE", "looks")
    assert wide > as_set > sharp == 0
    assert (dreading, wishful) == (0, 1)


def test_compute_is_priced_against_the_myopic_controller(figures):
    scores = rung(figures, 6)[0]["controllers"]
    assert scores.keys() == CONTROLLERS.keys()
    assert scores["myopic"]["break_even_points_per_second"] is None
    best, myopic = scores["Bayes-optimal"], scores["myopic"]
    price = best["break_even_points_per_second"]
    assert best["return"] - price * best["seconds"] == approx(myopic["return"] - price * myopic["seconds"])


@pytest.mark.parametrize(("accuracy", "cost"), [(0.5, 0), (1, 0), (1, 20)])
def test_the_ends_of_the_ranges_work(accuracy, cost):
    figures = two_door(accuracy, cost)
    assert figures["inspect_return"] == approx(-14 + 24 * accuracy - cost)
    assert figures["information_bits"] == approx(bits(accuracy))
    assert column(figures["cues"], "VOI", "looks")[1:] == column(figures["cues"], "EFE", "looks")[1:] == [0] * 4
