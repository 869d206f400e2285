import pytest
from hypothesis import given
from hypothesis import strategies as st

from worthasking import InputError
from worthasking.selection.choices import read_choice
from worthasking.selection.questions import Question
from worthasking.selection.scoring import make_scorer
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


@pytest.mark.parametrize(
    ("pattern", "reply", "answer", "verdict"),
    [
        (None, ' "new  York".', "New York", True),
        (None, "1,000.0", "1000", True),
        (None, "<think>Perhaps 7.</think>\n8", "8", True),
        (r"\d", "<think>Perhaps 7.</think> No idea.", "7", None),
        (None, "-5", "5", False),
        (None, "It is 5", "5", False),
        (r"= (\d+)", "2 + 2 = 4, and 4 + 1 = 5", "5", True),
        (r"\d+", "5, or rather 6", "5", False),
        (r"\d+", "five", "5", None),
    ],
)
def test_exact_answers_and_patterns(pattern, reply, answer, verdict):
    question = Question("How many?", (), (answer,), ROW)
    assert make_scorer([question], pattern=pattern)(reply, question) is verdict


def test_the_users_function_sees_the_row_and_its_faults_are_named(tmp_path):
    (path := tmp_path / "judge.py").write_text(
        "def score(reply, row):\n    return int(reply) <= row['limit']\nhalf = lambda *_: 0.5\n"
    )
    question = Question("How many?", (), (), ROW)
    scorer = make_scorer([question], str(path))
    assert [scorer(reply, question) for reply in "34"] == [True, False]
    with pytest.raises(InputError, match="raised ValueError"):
        scorer("many", question)
    with pytest.raises(InputError, match="not True, False or None"):
        make_scorer([question], f"{path}:half")("3", question)
    for score, cause in ((f"{path}:nothing", "no function"), ("gone.py", "Cannot load"), (None, "has no answer")):
        with pytest.raises(InputError, match=cause):
            make_scorer([question], score)
