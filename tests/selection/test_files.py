"""Question sets, prompts and recorded outcomes, in the forms people save them."""

import json

import pytest

from worthasking import InputError
from worthasking.selection.candidates import messages, multiple_choice_prompts, placeholders, read_prompts
from worthasking.selection.outcomes import read_outcomes
from worthasking.selection.questions import QuestionColumns, read_questions, split_questions

QUESTIONS = [("Which melts?", ["ice", "rock", "wood"], 0), ("Which flies?", ["cod", "elk", "owl"], 2)]


def lines(form):
    return "\n".join(json.dumps(form(*question)) for question in QUESTIONS)


def arc(labels):
    return lambda text, choices, right: {
        "question": {"stem": text, "choices": [{"text": c, "label": labels[i]} for i, c in enumerate(choices)]},
        "answerKey": labels[right],
    }


@pytest.fixture
def saved(tmp_path):
    def save(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("arc.jsonl", lines(arc("ABC"))),
        ("numbered.jsonl", lines(arc("123"))),
        (
            "hub.jsonl",
            lines(lambda q, c, r: {"question": q, "choices": {"text": c, "label": [*"ABC"]}, "answerKey": "ABC"[r]}),
        ),
        ("from_zero.jsonl", lines(lambda q, c, r: {"question": q, "choices": c, "answer": r})),
        ("from_one.jsonl", lines(lambda q, c, r: {"question": q, "choices": c, "answer": r + 1})),
        (
            "text.jsonl",
            lines(lambda q, c, r: {"input": q, "options": dict(zip("ABC", c, strict=True)), "target": c[r]}),
        ),
        (
            "pandas.csv",
            """,question,choices,answer\n0,Which melts?,"['ice', 'rock', 'wood']",0\n"""
            """1,Which flies?,"['cod', 'elk', 'owl']",2\n""",
        ),
        ("columns.csv", "question,A,B,C,D,answer\nWhich melts?,ice,rock,wood,,a\nWhich flies?,cod,elk,owl,,(C)\n"),
        (
            "bars.csv",
            "My quiz\n\nQuestion;Choices;Answer\nWhich melts?;ice|rock|wood;ICE\n\nWhich flies?;cod | elk | owl;owl\n",
        ),
        (
            "options.csv",
            "question,Option 1,Option 2,Option 3,answer\nWhich melts?,ice,rock,wood,1\nWhich flies?,cod,elk,owl,3\n",
        ),
    ],
)
def test_each_form_gives_the_same_questions(saved, name, text):
    found = [(each.text, list(each.choices), each.answers) for each in read_questions(saved(name, text))]
    assert found == [(text, choices, ("ABC"[right],)) for text, choices, right in QUESTIONS]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("question,choices,answer\nq,x|y|z,1\nr,x|y|z,2\n", "from 0 or from 1"),
        ("question,option 1,option 2,answer\nq,2,1,1\nr,4,2,2\n", "more than one way"),
        ("question,choices,answer\nWhich note?,C|A|B,A\n", "named answerKey"),
        ("question,choices,answer\nq,x|y,x\nr,x|y,F\n", "line 3: the answer 'F' is none"),
        ('question,choices,answer\nq,"[x, y]",x\n', "line 2: the choices cannot be read"),
        ("question,answer\nq,1\nr,\n", "line 3: 'answer' is empty"),
        ("question,answer\nq,1\n,2\n", "line 3: the question is empty"),
        ("question,answer\nq,1\nq,2\n", "with another answer"),
        ("id,topic,answer\n1,q,1\n", "no column 'question'"),
    ],
)
def test_a_doubtful_question_set_is_refused_with_its_cause(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_questions(saved("questions.csv", text))


def test_a_blank_choice_does_not_shift_the_answer(saved):
    rows = [{"question": "q", "choices": ["x", None, "z", "w"], "answer": 2}]
    rows.append({"question": "r", "choices": ["x", "y", ""], "answer": 0})
    first, second = read_questions(saved("q.json", json.dumps(rows)))
    assert (first.choices, first.answers, second.choices) == (("x", "", "z", "w"), ("C",), ("x", "y"))


@pytest.mark.parametrize(
    ("cell", "answers"),
    [
        (["Oslo", "Christiania"], ("Oslo", "Christiania")),
        ('["Oslo", "Christiania"]', ("Oslo", "Christiania")),
        ({"text": ["Oslo"], "answer_start": [4]}, ("Oslo",)),
        ("Two and two make 4.\n#### 4", ("4",)),
        ("[1, 2]", ("[1, 2]",)),
        ({"text": "Hi", "n": 1}, ('{"text": "Hi", "n": 1}',)),
        ("{'n': None}", ('{"n": null}',)),
    ],
)
def test_open_answers_are_read_in_their_common_forms(saved, cell, answers):
    (question,) = read_questions(saved("q.jsonl", json.dumps({"question": "q", "answer": cell})))
    assert question.answers == answers


def sent(prompt, path):
    return messages(prompt, read_questions(path, QuestionColumns(placeholders=placeholders([prompt])))[0])


def test_a_passage_reaches_the_model_once_and_tells_questions_apart(saved):
    path = saved("q.csv", "passage,question,answer\nIt is dry.,Rain?,no\nIt pours.,Rain?,yes\n")
    assert sent("Be brief.", path) == ("Be brief.", ["It is dry.\n\nRain?"])
    assert sent("Read: {context}", path) == ("Read: It is dry.", ["Rain?"])
    assert sent("{Input} {{passage}}", path) == ("", ["Rain? It is dry."])


def test_any_column_can_be_placed_and_tells_questions_apart(saved):
    path = saved("q.csv", "text,Audience,Size (words),answer\nTides,{text},9,x\nTides,sailors,9,y\n")
    assert sent("For {audience}, in {Size (words)}.", path) == ("For {text}, in 9.", ["Tides"])
    assert sent(r"\{x} \boxed{answer} {1} {a, b} {}", path.with_name(saved("r.csv", "text\nq\n").name))[0] == (
        r"{x} \boxed{answer} {1} {a, b} {}"
    )


def test_a_file_needs_no_column_named_question(saved):
    assert sent("Route it.", saved("one.csv", "ticket,category\nLate!,shipping\n")) == ("Route it.", ["Late!"])
    judged = read_questions(saved("topic.csv", "text,category\nTides,science\n"), QuestionColumns(needs_answers=False))
    assert judged[0].answers == ()
    path = saved("two.csv", "subject,body,team,urgent\nHelp,Late!,shipping,\n")
    assert sent("{subject}: {body}", path) == ("", ["Help: Late!"])
    (question,) = read_questions(path, QuestionColumns("body", ["team", "urgent"]))
    assert (question.text, json.loads(question.answers[0])) == ("Late!", {"team": "shipping", "urgent": None})
    with pytest.raises(InputError, match="would see no input"):
        messages("Route it.", read_questions(path, QuestionColumns(placeholders=["body"]))[0])


@pytest.mark.parametrize(
    ("prompt", "cause"),
    [("For {audiense}", "Did you mean 'audience'"), ("{{ context }}", "cannot fill"), ("{Answer}", "the right answer")],
)
def test_a_placeholder_that_is_unknown_or_gives_the_answer_away_is_refused(saved, prompt, cause):
    with pytest.raises(InputError, match=cause):
        sent(prompt, saved("q.csv", "question,audience,answer\nq,kids,x\n"))


SHOTS = [{"role": "user", "content": "One?"}, {"role": "assistant", "content": "1"}]


@pytest.mark.parametrize(
    ("name", "document"),
    [
        ("p/shots.json", SHOTS),
        ("p/shots.json", {"messages": SHOTS}),
        ("p.json", {"a": SHOTS}),
        ("p.json", [SHOTS, "Hi"]),
    ],
)
def test_a_list_of_messages_is_a_prompt_that_the_question_follows(saved, name, document):
    path = saved(name, json.dumps(document))
    prompt, *_ = read_prompts(path.parent if "/" in name else path).values()
    questions = saved("q.csv", "question,answer\nTwo?,2\n")
    assert sent(prompt, questions) == ("", ["One?", "1", "Two?"])
    assert sent(("Count.", *prompt[1:], "Now {question}"), questions) == ("Count.", ["One?", "1", "Now Two?"])


def test_no_held_out_question_is_searched_on_even_if_it_is_repeated(saved):
    text = "question,answer\n" + "".join(f"q{number % 50},yes\n" for number in range(100))
    saved("set/test.csv", text)
    for source, sizes in ((saved("set/train.csv", text), (40, 10)), (saved("set/train.csv", text).parent, (43, 7))):
        search, held_out = split_questions(source, held_out=7 if source.is_dir() else None)
        assert (len(search), len(held_out)) == sizes
        assert not set(search) & set(held_out)
    with pytest.raises(InputError, match="Lower --held-out"):
        split_questions(saved("all.csv", text), held_out=50)


def test_arc_reads_whole(outside_data):
    questions = read_questions(outside_data / "arc" / "arc_challenge_validation.jsonl")
    assert len(questions) == 299
    assert all(each.answers[0] in "ABCDE"[: len(each.choices)] for each in questions)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("lines.txt", "Be brief.\nThink, then answer.\n"),
        ("rules.md", "Be brief.\n\n---\n\nThink, then answer.\n---\n"),
        ("list.json", '["Be brief.", "Think, then answer."]'),
        ("named.json", '{"a": "Be brief.", "b": "Think, then answer."}'),
        ("records.json", '[{"name": "a", "prompt": "Be brief."}, {"name": "b", "prompt": "Think, then answer."}]'),
        ("table.csv", 'Name,Prompt\na,Be brief.\nb,"Think, then answer."\n'),
    ],
)
def test_each_form_gives_the_same_prompts(saved, name, text):
    assert list(read_prompts(saved(name, text)).values()) == ["Be brief.", "Think, then answer."]


def test_a_folder_names_prompts_by_file_and_may_hold_an_empty_one(saved):
    saved("p/README.md", "About these.")
    saved("p/none.txt", "")
    assert read_prompts(saved("p/brief.md", "Be brief.\n").parent) == {"brief": "Be brief.", "none": ""}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("p.txt", "Be brief.\nVery.\n\nThink.", "Put a line of ---"),
        ("p.txt", "", "no prompt"),
        ("p.json", json.dumps({"a": SHOTS[::-1]}), "out of order"),
        ("p.json", '{"a": [{"role": "usr", "content": "Hi"}]}', "no role 'usr'. Did you mean 'user'"),
        ("p.json", '{"a": "x",}', "not JSON"),
        ("p.txt", "Be brief.\nBe brief.", "the same prompt"),
        ("p.json", '{"a": "x", "a": "y"}', "two prompts named 'a'"),
    ],
)
def test_doubtful_prompts_are_refused(saved, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read_prompts(saved(name, text))


def test_a_prompt_is_the_system_message_unless_it_places_the_question(saved):
    path = saved("q.csv", "question,choices,answer\nIs {choices} \\1?,yes|no,A\n")
    assert sent("Be brief.", path) == ("Be brief.", ["Is {choices} \\1?\n\nA. yes\nB. no"])
    assert sent('{choices}\n{{ question }} {"a": 1}', path) == ("", ['A. yes\nB. no\nIs {choices} \\1? {"a": 1}'])
    assert len(set(multiple_choice_prompts().values())) == 6


@pytest.mark.parametrize(
    "text", ["a,b\n1,0\n1,1\n0,0\n0,1\n1,1\n", "id;a;b\n0;TRUE;no\n1;1.0e+00;Yes\n\n2;false;0\n3;0;1\n4;1;1\n"]
)
def test_outcomes_are_read_in_any_spelling_without_the_questions_numbers(saved, text):
    outcomes = read_outcomes(saved("outcomes.csv", text))
    assert outcomes.prompts == ("a", "b")
    assert outcomes.scores.T.tolist() == [[1, 1, 0, 0, 1], [0, 1, 0, 1, 1]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,0\n1,\n0,1\n", "line 3: 'b' is empty"),
        ("a,b\n1,0\n1,1.5\n0,1\n", "'1.5'"),
        ("id,a\nx,1\n", "fewer than"),
    ],
)
def test_a_missing_or_impossible_outcome_is_never_counted_as_wrong(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_outcomes(saved("outcomes.csv", text))
