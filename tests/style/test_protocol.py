from collections import Counter
from dataclasses import replace
from itertools import product

import pytest
from scipy.stats import binomtest, chisquare, multinomial

from worthasking.errors import InputError
from worthasking.studies.intervals import paired_interval, share_interval
from worthasking.studies.style import Product, Style, faults, template_description
from worthasking.studies.style.policies import StylePolicy, grid, papers_policies, style_task, text_weights
from worthasking.studies.style.tasks import ATTRIBUTES, Brief, read_tasks

GRID = grid(3)
draw_briefs = read_tasks().draw
LAMP = Product("Lamp", ("swing arm", "dimmer", "port"))
STYLES = [Style(*values) for values in product(*ATTRIBUTES.values())]
OPPOSITE_OF_DEFAULT = Style("friendly", "short", "bullets")


@pytest.fixture(scope="module")
def askers():
    weights = text_weights(read_tasks(), [(template_description(LAMP, style), LAMP, style) for style in STYLES])
    ours = StylePolicy(replace(style_task(), weights=weights), "information")
    return papers_policies() | {"information": ours}


def test_the_search_and_the_test_share_no_product():
    search, test = draw_briefs(48, seed=3)
    assert len(search) == len(test) == 24
    assert len({brief.product.name for brief in search + test}) == 48
    assert all(len(set(brief.product.features)) == 3 for brief in search + test)


def test_a_smaller_run_is_the_start_of_a_larger_one():
    search, test = draw_briefs(48, seed=1)
    assert draw_briefs(7, seed=1) == (search[:3], test[:4])
    assert draw_briefs(48, seed=-1) != (search, test)


def test_hidden_styles_are_uniform():
    counts = Counter(brief.wanted for seed in range(40) for half in draw_briefs(48, seed) for brief in half)
    assert chisquare([counts[style] for style in STYLES]).pvalue > 0.01


@pytest.mark.parametrize("count", [-2, 0, 1, 49])
def test_a_count_out_of_range_is_refused(count):
    with pytest.raises(InputError, match="2 to 48"):
        draw_briefs(count, 0)


@pytest.mark.parametrize(
    ("words", "fits"),
    [(4, {"short"}), (69, {"short"}), (70, {"short", "medium"}), (71, {"medium"}), (160, {"medium"}), (161, set())],
)
def test_length_bands(words, fits):
    text = "SWING Arm dimmer port" + " word" * (words - 4)
    assert {each for each in ("short", "medium") if not faults(text, LAMP, Style("formal", each, "paragraph"))} == fits


@pytest.mark.parametrize(
    ("text", "fits"),
    [
        ("swing arm, dimmer - port", {"paragraph"}),
        ("- swing arm\n- dimmer, port", {"bullets"}),
        ("Lamp\r\n  * swing arm\r\n•dimmer, port", {"bullets"}),
        ("- swing arm, dimmer, port", set()),
        ("**swing arm**\n**dimmer**\n-5 port", {"paragraph"}),
        ("1. swing arm\n2. dimmer, port", {"paragraph"}),
    ],
)
def test_formats(text, fits):
    assert {each for each in ATTRIBUTES["format"] if not faults(text, LAMP, Style("formal", "short", each))} == fits


def test_a_reworded_feature_is_missing():
    assert faults("swing-arm, dimmer, port", LAMP, Style("formal", "short", "paragraph")) == ["features"]


def test_the_template_passes_exactly_when_length_and_format_are_right():
    for brief in (brief for half in draw_briefs(48, 0) for brief in half):
        for written in STYLES:
            text = template_description(brief.product, written)
            for wanted in STYLES:
                wrong = [name for name in ("length", "format") if getattr(written, name) != getattr(wanted, name)]
                assert faults(text, brief.product, wanted) == wrong


def test_the_baseline_writes_in_the_default_style_and_ask_all_pays_for_everything(askers):
    brief = Brief(LAMP, OPPOSITE_OF_DEFAULT, 0)
    assert askers["baseline"].consult(brief) == ((), 0, ("formal", "medium", "paragraph"))
    assert askers["ask_all"].consult(brief) == (("tone", "length", "format"), 24 + 48 + 72, OPPOSITE_OF_DEFAULT)


@pytest.mark.parametrize(
    ("policy", "weights"),
    [
        ("active", {"tone": 1, "length": 1, "format": 1}),
        ("active_weighted", {"format": 1, "length": 0.6, "tone": 0.25}),
    ],
)
def test_the_papers_rule_over_the_whole_grid(askers, policy, weights):
    # An unasked attribute has one bit of entropy, so its score is its weight over the price of the next question.
    assert set(GRID) == set(product([0, 0.005, 0.01, 0.02, 0.04], [1, 2, 3]))
    for threshold, cap in GRID:
        worth = [name for name, price in zip(weights, (24, 48, 72), strict=True) if weights[name] / price > threshold]
        asker = replace(askers[policy], setting=(threshold, cap))
        assert asker.consult(Brief(LAMP, OPPOSITE_OF_DEFAULT, 0)).asked == tuple(worth[:cap])


def test_random_asks_every_number_of_questions_in_every_order(askers):
    plans = [askers["random"].consult(Brief(LAMP, OPPOSITE_OF_DEFAULT, seed)).asked for seed in range(200)]
    assert len(set(plans)) == 1 + 3 + 6 + 6
    assert chisquare(list(Counter(map(len, plans)).values())).pvalue > 0.01


def test_our_default_never_asks_about_tone_even_at_no_threshold(askers):
    ours = askers["information"]
    assert ours.task.weights == {"tone": 0, "length": 1, "format": 1}
    for asker, wanted in product([ours, replace(ours, setting=(0, 3))], STYLES):
        assert asker.consult(Brief(LAMP, wanted, 0)) == (("length", "format"), 72, wanted._replace(tone="formal"))


def test_the_paired_interval_covers_the_true_difference():
    outcomes = [(wins, losses, 24 - wins - losses) for wins in range(25) for losses in range(25 - wins)]
    intervals = [paired_interval(wins, losses, 24) for wins, losses, _ in outcomes]
    coverages = []
    for win, loss in product([0.01, 0.05, 0.12, 0.3, 0.5, 0.7], [0.01, 0.05, 0.1, 0.25]):
        chances = multinomial.pmf(outcomes, 24, [win, loss, 1 - win - loss])
        coverages.append(chances[[low <= win - loss <= high for low, high in intervals]].sum())
    assert min(coverages) > 0.92
    assert 0.95 < sum(coverages) / len(coverages) < 0.98


@pytest.mark.parametrize(("count", "trials"), [(0, 1), (1, 1), (0, 24), (1, 24), (9, 24), (24, 24)])
def test_the_interval_of_a_share_is_scipys_exact_one(count, trials):
    assert share_interval(count, trials) == pytest.approx(list(binomtest(count, trials).proportion_ci()))
