import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from worthasking import InputError
from worthasking.selection.answers import read_choice, read_label, read_number
from worthasking.selection.questions import Question
from worthasking.selection.scoring import answer_finder, scoring_rule
from worthasking.tables import read_records

CHOICES = ("copper wire", "the rubber band", "A magnet", "glass")
ROW = read_records([{"question": "How many?", "limit": 3}]).rows[0]


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("B", "B"),
        ("(b).", "B"),
        ("**D. glass**", "D"),
        ("A", "A"),
        ("A magnet", "C"),
        ("Rubber band.", "B"),
        ("B\n\nRubber stretches.", "B"),
        ("Copper bends, so not that.\n\n**Answer:** D", "D"),
        ("### Answer\nD", "D"),
        ("Answer: <B>", "B"),
        ("<answer>B</answer>", "B"),
        ('{"why": "it bends", "answer": "A"}', "A"),
        ("So $\\boxed{\\text{C}}$", "C"),
        ("The answer is A. No, wait: the answer is D.", "D"),
        ("The correct answer is:\nB) the rubber band", "B"),
        ("The answer is a magnet.", "C"),
        ("The answer is A because it conducts.", "A"),
        ("Answer: D\nThis answer is based on optics.", "D"),
        ("A. No.\nB. No.\nC. Yes.\nD. No.\nAnswer: C", "C"),
        ("A. No.\nB. No.\nC. Yes.\nD. No.\nC", "C"),
        ("Option B is correct, as it stretches.", "B"),
        ("C is tempting but B is right.", "B"),
        ("B) rubber will not do. The right one is C.", "C"),
        ("I think it is B.", "B"),
        ("D. Vitamin A is best kept in it.", "D"),
        ("D\nIt is clear. A is right only for metals.", "D"),
        ("The answer is a hard one to give.", None),
        ("A metal would do.", None),
        ("A. copper wire\nB. the rubber band", None),
        ("Answer: A or B", None),
        ("Answer: B, C", None),
        ("Answer: B. glass", None),
        ("The answer is not B.", None),
        ("Incorrect answer: B", None),
        ("B is wrong.", None),
        ("Answer: E", None),
        ("Answer: <letter>", None),
        ("I cannot tell.", None),
        ("", None),
    ],
)
def test_a_choice_is_read_only_where_the_reply_makes_one(reply, letter):
    assert read_choice(reply, CHOICES) == letter


pieces = st.sampled_from(["Answer", " is ", ":", "\n", "A", "b", "(", ")", " ", "\\boxed{", "glass", " or ", "İ", "ß"])


@given(st.lists(pieces | st.text(max_size=3), max_size=12).map("".join))
def test_any_reply_gives_a_listed_letter_or_none(reply):
    assert read_choice(reply, CHOICES) in (None, *"ABCD")


LABELS = ("billing", "shipping", "card_arrival", "card", "other", "账单")


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("billing", "billing"),
        ("The category is **billing**.", "billing"),
        ("Category: Billing\nThe shipping was fine.", "billing"),
        ("**Category:** `shipping`", "shipping"),
        ("Billing. They mention shipping only in passing.", "billing"),
        ("The customer mentions shipping, but this is a billing issue.", "billing"),
        ("This is billing, not shipping.", "billing"),
        ("It isn't about shipping; I would file it under billing.", "billing"),
        ("Route it to the shipping team.", "shipping"),
        ("Billing department", "billing"),
        ("Card arrival", "card_arrival"),
        ("CARD-ARRIVAL", "card_arrival"),
        ("card", "card"),
        ('{"reason": "the shipping fee was doubled", "category": "billing"}', "billing"),
        ('```json\n{"team": "billing"}\n```', "billing"),
        ("<label>shipping</label>", "shipping"),
        ("Options: billing, shipping, other.\nI pick **other**", "other"),
        ("Category: shipping. No, wait. Final answer: billing", "billing"),
        ("The card was charged twice, among other things.\n\nbilling", "billing"),
        ("类别是账单。", "账单"),
        ("billing or shipping", None),
        ('The team is "Billing and Shipping".', None),
        ("billing\nshipping", None),
        ("Billing: charges\nShipping: parcels", None),
        ("It is not billing.", None),
        ("I am sorry that your card was lost in the post.", None),
        ("Is there any other way that I can help?", None),
        ("Rebilling", None),
    ],
)
def test_a_label_is_read_only_where_the_reply_gives_one(reply, label):
    assert read_label(reply, LABELS) == label


@pytest.mark.parametrize(
    ("labels", "reply", "label"),
    [
        (("yes", "no"), "No, it has no wings.", "no"),
        (("yes", "no"), "Yes. There is no doubt.", "yes"),
        (("yes", "no"), "There is no way to tell.", None),
        (("spam", "not spam"), "This is not spam.", "not spam"),
        (("C", "C++", "C#"), "It is C++.", "C++"),
        (("positive", "negative"), "The review expresses a negative sentiment overall.", "negative"),
    ],
)
def test_labels_that_are_common_words_or_parts_of_each_other(labels, reply, label):
    assert read_label(reply, labels) == label


@pytest.mark.parametrize(
    ("reply", "number"),
    [
        ("It is 5", "5"),
        ("-5.", "-5"),
        ("She pays $1,250.50 in all.", "1,250.50"),
        ("3 boxes hold 4 each. So there are 12 eggs.", "12"),
        ("The answer is 3 + 4 = 7", "7"),
        ("With 2 left over, the total is **18** for 3 people.", "18"),
        ("Answer: 9\nCheck: 9 * 2 = 18", "9"),
        ("2 + 2 = 4\n#### 4", "4"),
        ("5 or 6", None),
        ("3-5", None),
        ("1/2", None),
        ("It is not 5.", None),
    ],
)
def test_a_number_is_read_after_its_working(reply, number):
    assert read_number(reply) == number


@given(st.lists(pieces | st.sampled_from([*LABELS, "{", "[", '"', "1", ","]) | st.text(max_size=3)).map("".join))
def test_any_reply_is_unreadable_or_scores_from_0_to_1_under_every_rule(reply):
    for name in ("label", "number", "json", "phrase", "overlap", "exact"):
        assert 0 <= (graded(reply, "billing", name).score or 0) <= 1


def asking(*answers):
    return [Question("How many?", (), (answer,), ROW) for answer in answers]


def graded(reply, answer, name=None):
    (question,) = asking(answer)
    return scoring_rule([question], name).grade(reply, question)


@pytest.mark.parametrize(
    ("answers", "name"),
    [
        (["billing", "Billing", "shipping", "shipping"], "label"),
        (["Paris", "Oslo", "Lima", "Paris"], "phrase"),
        (["4", "1,000", "-2.5"], "number"),
        (["02139", "10001"], "phrase"),
        (['{"a": 1}', "{}"], "json"),
        (["The board met on Monday and agreed to close the northern plant."], "overlap"),
    ],
)
def test_the_answers_form_chooses_the_rule(answers, name):
    assert scoring_rule(asking(*answers)).name == name


@pytest.mark.parametrize(
    ("name", "reply", "answer", "score"),
    [
        (None, ' "new  York".', "New York", 1),
        (None, "The capital is **Paris**.", "Paris", 1),
        (None, "The capital of France is Paris. It lies on the Seine.", "Paris", 1),
        (None, "Lyon is large.\nAnswer: St. Louis", "St. Louis", 1),
        (None, "The capital is not Paris.", "Paris", 0),
        (None, "It is Lyon. A common mistake is Paris.", "Paris", 0),
        (None, "Paris or Lyon", "Paris", 0),
        (None, "2139", "02139", 0),
        (None, "1,000.0", "1000", 1),
        (None, "-5", "5", 0),
        ("exact", "It is 5", "5", 0),
        ("overlap", "The cat sat.", "the cat ran far away", 2 * 2 / (3 + 5)),
    ],
)
def test_short_and_long_answers(name, reply, answer, score):
    assert graded(reply, answer, name).score == score


ORDER = {"name": "Ana", "total": 12.5, "items": ["lamp", "rug"], "to": {"city": "Cork", "zip": "T12"}, "note": None}


@pytest.mark.parametrize(
    ("change", "score", "wrong_fields"),
    [
        ({}, 1, ()),
        ({"name": " ana", "total": "12.50", "items": ["rug", "lamp"], "note": "", "reasoning": "Easy."}, 1, ()),
        ({"total": 13}, 3 / 4, ("total",)),
        ({"items": ["lamp"], "to": {"city": "Cork"}}, 3 / 4, ("items", "to")),
        ({"items": ["lamp", "lamp", "rug", "vase"]}, 3.5 / 4, ("items",)),
        ({"note": "made up"}, 4 / 5, ("note",)),
        (dict.fromkeys(ORDER), 0, ("name", "total", "items", "to")),
    ],
)
def test_json_earns_credit_by_field_whatever_its_order_and_wrapping(change, score, wrong_fields):
    text = json.dumps(dict(reversed((ORDER | change).items())), indent=2)
    for reply in (text, f"Here it is [1]:\n```json\n{text}\n```\nAnything {{else}}?", f"[{text}]"):
        grade = graded(reply, json.dumps(ORDER))
        assert (grade.score, grade.wrong_fields) == (score, wrong_fields)


@pytest.mark.parametrize("reply", ["name: Ana", '{"to": {"name": "Ana"}, "total": }', "[" * 5000])
def test_a_reply_with_no_whole_object_is_unreadable(reply):
    assert graded(reply, json.dumps(ORDER)).score is None


def test_lists_of_objects_are_matched_in_the_way_that_earns_most():
    expected = json.dumps([{"a": 1, "b": 1}, {"a": 1, "b": 2}])
    assert graded('[{"a": 1, "b": 2}, {"a": 1, "b": 3}]', expected).score == (1 + 0.5) / 2


@pytest.mark.parametrize(
    ("pattern", "reply", "found"),
    [
        (None, "<think>Perhaps 7.</think>\n8", "8"),
        (r"\d", "<think>Perhaps 7.</think> No idea.", None),
        (r"= (\d+)", "2 + 2 = 4, and 4 + 1 = 5", "5"),
        (r"\d+", "5, or rather 6", "6"),
    ],
)
def test_only_the_last_match_after_the_thinking_is_scored(pattern, reply, found):
    assert answer_finder(pattern)(reply) == found


def test_a_missing_or_broken_answer_is_named():
    with pytest.raises(InputError, match="has no answer"):
        scoring_rule([Question("How many?", (), (), ROW)])
    with pytest.raises(InputError, match="not JSON, as the others are"):
        scoring_rule(asking("{}", "{}", '{"a": }'))


@pytest.mark.parametrize(
    ("answer", "reply"), [("−7", "3 - 10 = -7"), ("２５", "So 25."), ("1e-05", "0.00001"), ("1500", "It is 1.5E+3.")]
)
def test_the_spelling_of_a_number_changes_neither_the_rule_nor_the_score(answer, reply):
    questions = asking(answer, "4")
    rule = scoring_rule(questions)
    assert (rule.name, rule.grade(reply, questions[0]).score) == ("number", 1)


@pytest.mark.parametrize("answer", ["2,5", "1.234,5", "1 234,5"])
def test_a_decimal_comma_among_numbers_is_not_guessed_at(answer):
    with pytest.raises(InputError, match=f"'{answer}' may have a decimal comma"):
        scoring_rule(asking("7", "1 500", answer))
    assert scoring_rule(asking("7", answer), "phrase").name == scoring_rule(asking("Oslo", answer)).name == "phrase"
