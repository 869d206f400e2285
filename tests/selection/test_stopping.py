from itertools import combinations

import numpy as np
import pytest

from worthasking.selection.ledger import FAILED, PENDING, RIGHT, WRONG
from worthasking.selection.stopping import RISK, unbeaten_rivals

WIN, LOSS, TIE = (RIGHT, WRONG), (WRONG, RIGHT), (RIGHT, RIGHT)


def test_over_every_order_of_the_questions_a_worse_prompt_is_rarely_cleared_at_any_look():
    size, orders, cleared = 15, 0, 0
    for wins in combinations(range(size), 7):  # the leader wins 7 and loses 8
        states = np.array([WIN if place in wins else LOSS for place in range(size)])
        orders += 1
        cleared += not unbeaten_rivals(states, 0, size, tolerance=0.06)
    assert 0 < cleared / orders <= RISK


def test_looking_after_every_question_does_not_add_up_the_risk():
    generator = np.random.default_rng(0)
    states = np.array([WIN] * 100 + [LOSS] * 121 + [TIE] * 779)
    # The test keeps its highest wealth, so the last look stands for all the earlier ones.
    cleared = [not unbeaten_rivals(generator.permutation(states), 0, 1000, tolerance=0.02) for _ in range(600)]
    assert np.mean(cleared) <= RISK


def test_a_clear_lead_is_proven_against_that_rival_only():
    states = np.array([(RIGHT, WRONG, RIGHT), (RIGHT, WRONG, RIGHT), (WRONG, WRONG, WRONG)] * 10)
    assert unbeaten_rivals(states, 0, 1000, tolerance=0.01) == [2]


@pytest.mark.parametrize("rows", [[(RIGHT, FAILED)] * 40, [(FAILED, WRONG)] * 40, [(PENDING, WRONG)] + [WIN] * 40])
def test_failed_calls_and_replies_that_jumped_the_queue_prove_nothing(rows):
    assert unbeaten_rivals(np.array(rows), 0, 1000, tolerance=0.01) == [1]


def test_a_rival_that_could_not_catch_up_on_the_questions_left_is_beaten():
    assert unbeaten_rivals(np.array([WIN, TIE, TIE]), 0, 4, tolerance=0) == []
    assert unbeaten_rivals(np.array([WIN, TIE, TIE]), 0, 5, tolerance=0) == [1]
