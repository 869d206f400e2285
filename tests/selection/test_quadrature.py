from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from worthasking.selection.independent import knowledge_gradient
from worthasking.selection.quadrature import beta_information_bits, normal_probability_best

counts = st.one_of(st.integers(1, 6), st.integers(1, 2_000))
arms = st.lists(st.tuples(counts, counts), min_size=2, max_size=4).map(lambda pairs: np.array(pairs, dtype=float).T)


def best_on_a_fine_grid(right, wrong):
    below = stats.beta.cdf(np.linspace(0, 1, 8_001) ** 2 * np.linspace(3, 1, 8_001), right[:, None], wrong[:, None])
    middle = (below[:, 1:] + below[:, :-1]) / 2
    return np.array([np.diff(below[arm]) @ np.delete(middle, arm, axis=0).prod(axis=0) for arm in range(len(right))])


def test_the_first_trial_of_two_arms_carries_a_twelfth_of_a_bit():
    # One success makes an arm best with chance ∫ 2x · x dx = 2/3, so the trial carries 1 − H(1/3) bits.
    assert beta_information_bits(np.ones(2), np.ones(2)) == approx([1 - stats.entropy([1, 2], base=2)] * 2)


@given(arms)
def test_information_matches_its_definition(pairs):
    right, wrong = pairs
    now = best_on_a_fine_grid(right, wrong)
    one, chance = np.eye(len(right))[0], right[0] / (right[0] + wrong[0])
    doubts = [
        stats.entropy(best_on_a_fine_grid(*after), base=2) for after in ((right + one, wrong), (right, wrong + one))
    ]
    expected = stats.entropy(now, base=2) - chance * doubts[0] - (1 - chance) * doubts[1]
    assert beta_information_bits(right, wrong)[0] == approx(expected, abs=2e-5)


def test_a_hundred_equal_arms_are_equally_informative():
    right, wrong = np.full(100, 7.0), np.full(100, 4.0)
    assert np.ptp(beta_information_bits(right, wrong)) < 1e-12


@pytest.mark.parametrize(("gap", "narrow"), list(product([0, 0.01, -0.08], [1e-7, 1e-3, 0.05])))
def test_two_normals_follow_the_distribution_of_their_difference(gap, narrow):
    found = normal_probability_best(np.array([0.5 + gap, 0.5]), np.array([narrow, 0.1]))
    assert found[0] == approx(stats.norm.cdf(gap / np.hypot(narrow, 0.1)), abs=1e-5)


@given(st.lists(st.tuples(st.integers(1, 5), st.integers(1, 5)), min_size=2, max_size=4))
def test_knowledge_gradient_is_the_expected_rise_and_never_all_zero(pairs):
    right, wrong = np.array(pairs, dtype=float).T
    means, rises = right / (right + wrong), []
    for chance, one in zip(means, np.eye(len(right)), strict=True):
        total = right + wrong + one
        rises.append(chance * max((right + one) / total) + (1 - chance) * max(right / total) - max(means))
    found = knowledge_gradient(right, wrong)
    assert found.max() > 0
    if max(rises) > 1e-9:
        assert found == approx(rises, abs=1e-12)


def test_when_no_single_trial_can_change_the_leader_the_doubtful_rival_is_worth_most():
    hopeless, leader, doubtful = (20, 80), (280, 120), (12, 9)
    assert knowledge_gradient(*np.array([hopeless, leader, doubtful], dtype=float).T).argmax() == 2
