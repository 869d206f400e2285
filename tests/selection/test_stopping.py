from itertools import product

import numpy as np
import pytest

from worthasking.selection.stopping import RISK, unbeaten_rivals
from worthasking.selection.trials import FAILED, PENDING, SCORED

WIN, LOSS = (1, 0), (0, 1)


def unbeaten(rows, tolerance=0.01):
    states = np.array([[{None: FAILED, ...: PENDING}.get(cell, SCORED) for cell in row] for row in rows])
    scores = np.array([[0.0 if cell in (None, ...) else cell for cell in row] for row in rows])
    return unbeaten_rivals(states, scores, 0, tolerance)


def test_over_every_run_of_a_fair_coin_an_equal_prompt_is_rarely_beaten():
    beaten = [not unbeaten(rows, tolerance=0) for rows in product((WIN, LOSS), repeat=12)]
    assert 0 < np.mean(beaten) <= RISK / 4


def test_looking_after_every_question_does_not_add_up_the_risk():
    generator = np.random.default_rng(0)
    kinds, states = np.array([WIN, LOSS, (1, 1)], dtype=float), np.full((2000, 2), SCORED)
    samples = (kinds[generator.choice(3, size=2000, p=[0.1, 0.121, 0.779])] for _ in range(600))
    # The test keeps its highest wealth, so the last look stands for all the earlier ones.
    assert np.mean([not unbeaten_rivals(states, scores, 0, tolerance=0.02) for scores in samples]) <= RISK


def test_a_clear_lead_is_proven_against_that_rival_only():
    assert unbeaten([(1, 0, 1), (1, 0, 1), (0, 0, 0)] * 10) == [2]


@pytest.mark.parametrize("rows", [[(1, None)] * 40, [(None, 0)] * 40, [(..., 0)] + [WIN] * 40])
def test_failed_calls_and_replies_that_jumped_the_queue_prove_nothing(rows):
    assert unbeaten(rows) == [1]


def test_prompts_that_always_agree_are_shown_to_be_within_the_tolerance_only_by_many_questions():
    # A rival that is better on 5% of inputs shows none of them in 50 questions with chance 0.95⁵⁰ = 8%.
    assert unbeaten([(1, 1)] * 50, tolerance=0.05) == [1]
    assert unbeaten([(1, 1)] * 200, tolerance=0.05) == []
