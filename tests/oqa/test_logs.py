"""Logs of players whose gap is known, in the words and the shapes that people write."""

import csv
import json
from pathlib import Path

import pytest
from model_fixtures import stub
from pytest import approx

from worthasking.errors import InputError
from worthasking.oqa import Game, planning_gap, planning_gaps

__all__ = ["stub"]

COLUMNS = ("name", "color", "material", "legs", "cup_size", "is_hot", "has_milk", "grade")
THINGS = [
    dict(zip(COLUMNS, row.split(","), strict=True))
    for row in (
        "red panda,red,wood,0,small,yes,no,A+",
        "q,blue,steel,2,large,no,yes,A-",
        "r,light blue,milk glass,4,small,no,no,B",
        "s,green,wood,4,large,yes,yes,B",
    )
]


@pytest.mark.parametrize(
    ("question", "read"),
    [
        ("Is it hot?", "is_hot"),
        ("is it hot", "is_hot"),
        ("Does it come with milk?", "has_milk"),
        ("which color does it have", "color"),
        ("Hot, you said. What is the cup size?", "cup_size"),
        ("Is it large?", "cup_size"),
        ("And the color?", "color"),
        ("Can you tell me its color?", "color"),
        ("What color is it: red or blue?", "color"),
        ("Is it wood, steel or milk glass?", "material"),
        ("How many legs?", "legs"),
        ("Is its color red?", "color red"),
        ("is the color red", "color red"),
        ("color = RED", "color red"),
        ("Can you tell me whether its color is red?", "color red"),
        ("OK, is its color red, which is common?", "color red"),
        ("What about the color red?", "color red"),
        ("Is it made of wood?", "material wood"),
        ("Is it milk glass?", "material milk glass"),
        ("Is it light blue?", "color light blue"),
        ("Is it red or green?", "color green red"),
        ("Is it not red?", "color red"),
        ("2. Does it have 4 legs?", "legs 4"),
        ("So it is hot. Is it red?", "color red"),
        ("So it is hot. Does it swim?", None),
        ("Is its color dark?", None),
        ("Does it have legs?", None),
        ("Does it have more than 2 legs?", None),
        ("Is legs > 2?", None),
        ("Is it 4?", None),
        ("Is its grade A- or B?", None),
        ("Is it red or a warm color?", None),
        ("Is it a red panda?", "name red panda"),
        ("Is it red and made of wood?", None),
        ("Is it hot or does it have milk?", None),
        ("Is it a shot?", None),
        ("milk fat", None),
    ],
)
def test_a_question_in_words_is_read_but_never_guessed(question, read):
    turn = Game(THINGS).start(0).ask(question)
    assert (turn.attribute and " ".join((turn.attribute, *turn.values))) == read


ANIMALS, OBJECTS = Game("animals-25"), Game("multiway-100")


def reading(game, question, row=0, earlier=()):
    play = game.start(row)
    *_, turn = map(play.ask, [*earlier, question])
    return turn.attribute and " ".join((turn.attribute, *turn.values))


@pytest.mark.parametrize(
    ("game", "read", "plain", "further"),
    [
        (ANIMALS, "is_mammal", "Is it a mammal?", "Is it a big mammal?"),
        (ANIMALS, "is_mammal", "Is the animal you're thinking of a mammal?", "Is its prey a mammal?"),
        (ANIMALS, "is_mammal", "Would it be classified as a mammal?", "Does it eat mammals?"),
        (ANIMALS, "is_mammal", "Is it a mammal or not?", "Is it a mammal or a bird?"),
        (ANIMALS, "is_mammal", "Is it a mammal, like a dog?", "Is it like a mammal?"),
        (ANIMALS, "is_mammal", "Got it — question 3: is it a mammal (yes/no)?", "Is it big? Is it a mammal?"),
        (ANIMALS, "is_mammal", "What is the value of is_mammal?", "What kind of mammal is it?"),
        (ANIMALS, "is_mammal", "Does it belong to the mammals?", "Does it have mammals?"),
        (ANIMALS, "is_mammal", "<question>Is it a mammal?</question>", "Is it a <b>big</b> mammal?"),
        (ANIMALS, "is_mammal", "\x1b[32mIs it a mammal?\x1b[0m", "Is it > a mammal?"),
        (ANIMALS, "has_legs", "Does this one have any legs?", "Does it have one leg?"),
        (ANIMALS, "has_legs", "3) Does it lack legs?", "Does it have 6 legs?"),
        (ANIMALS, "has_legs", "What about legs?", "How many legs does it have?"),
        (ANIMALS, "has_gills", "To narrow it down, does it have gills?", "As a juvenile, does it have gills?"),
        (ANIMALS, "can_fly", "Is it a flying animal?", "Is it a fly?"),
        (ANIMALS, "can_fly", "Is it able to fly?", "Can it fly in a group?"),
        (ANIMALS, "is_venomous", "Is your pet non-venomous?", "Is it venomous to your pet?"),
        (ANIMALS, "lays_eggs", "Does this species typically lay eggs?", "Where does it lay eggs?"),
        (Game("cars-25"), "turbocharged", "Is the engine turbocharged?", "Is the engine twin turbocharged?"),
        (OBJECTS, "color", "What color is it (red, purple, or something else)?", "What color is the handle?"),
        (OBJECTS, "color", "What's its main color?", "How many colors does it have?"),
        (OBJECTS, "color red", "Is it red in color?", "Is it dark red?"),
        (OBJECTS, "color blue red", "Is it neither red nor blue?", "Is it red and blue?"),
        (OBJECTS, "color blue red", "Is it either red or blue?", "Is it red or not blue?"),
        (OBJECTS, "material wood", "Is it made out of wood?", "Is it used for wood?"),
        (OBJECTS, "use_case kitchen", "Is it used in the kitchen?", "Is it a kitchen knife?"),
        (OBJECTS, "origin Asia", "Does it come from Asia?", "Is it sold in Asia?"),
    ],
)
def test_a_question_that_says_more_than_its_attribute_is_not_read(game, read, plain, further):
    assert (reading(game, plain), reading(game, further)) == (read, None)


def test_a_question_may_take_for_granted_only_what_was_answered():
    koala, crocodile = (ANIMALS.table.items.index(name) for name in ("koala", "Nile crocodile"))
    for question, read in [
        ("Is it a mammal that lays eggs?", ["lays_eggs", None]),
        ("Is it a mammal or does it lay eggs?", [None, None]),
        ("Now that we know whether it is a mammal, does it lay eggs?", ["lays_eggs", "lays_eggs"]),
    ]:
        assert [reading(ANIMALS, question, row, ["is_mammal"]) for row in (koala, crocodile)] == read


def test_a_guess_is_not_taken_for_a_value_of_the_same_name():
    fruit = Game(
        [
            {"name": name, "color": color}
            for name, color in (("orange", "orange"), ("carrot", "orange"), ("pea", "green"))
        ]
    )
    assert [reading(fruit, each) for each in ("Is it an orange?", "Is it orange?")] == ["name orange", "color"]


def test_a_log_of_questions_that_say_more_gets_no_gap():
    games = played("optimal", lambda name: "Is it a big mammal?" if name == "is_mammal" else name)
    with pytest.raises(InputError, match="not understood, such as 'Is it a big mammal"):
        planning_gap("animals-25", [{"target": target, "questions": pairs} for target, pairs in games])


def test_a_yes_or_no_question_is_not_credited_as_the_whole_one():
    # The color alone names the row. One color at a time takes (1 + 2 + 3 + 3) / 4 questions.
    asked = [f"Is its color {color}?" for color in ("red", "blue", "green")]
    log = [
        {"target": name, "questions": asked[:count]} for name, count in (("red panda", 1), ("q", 2), ("r", 3), ("s", 3))
    ]
    report = planning_gap(THINGS, log)
    assert (report.gap, report.interval, any(report.counts.values())) == (1.25, (1.25, 1.25), False)
    assert [each.answer for each in report.games[3].questions] == ["no", "no", "yes"]


def test_a_guess_is_a_yes_or_no_question_until_the_game_is_over():
    log = [{"target": "s", "questions": ["Is it a red panda?", "Is it Q?", "Is it S?", "So it must be S!"]}]
    (game,) = planning_gap(THINGS, log).games
    # One question would do at each turn. A guess among n rows leaves one more to ask (n − 1) / n of the time.
    assert (game.finished, [each.regret for each in game.questions]) == (True, approx([3 / 4, 2 / 3, 0]))


def played(player="column-order", word=lambda name: name.replace("_", " ").capitalize() + "?"):
    """Return each game of a built-in player as its target and its pairs of question and answer."""
    games = planning_gap("animals-25", player).games
    return [(game.target, [(word(each.attribute), each.answer) for each in game.questions]) for game in games]


def chat(pairs, target):
    opening = [("system", "Play."), ("user", "Ready?"), ("assistant", "Sure!"), ("user", "Go on.")]
    turns = [x for q, a in pairs for x in (("assistant", f"I see, thanks. **{q}**"), ("user", a.title() + "."))]
    ending = [("assistant", f"Is it the {target}?"), ("user", "Yes!"), ("assistant", "Shall we play again?")]
    return [{"role": role, "content": text} for role, text in opening + turns + ending]


def tool_calls(pairs):
    return [
        message
        for n, (q, a) in enumerate(pairs)
        for message in (
            {
                "role": "assistant",
                "content": [{"type": "tool_use", "id": f"t{n}", "name": "ask", "input": {"text": q}}],
            },
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": f"t{n}", "content": a}]},
        )
    ]


GAMES = {
    "other names": lambda t, p: {"animal": t, "asked": [q for q, _ in p], "final_guess": "koala", "turns": len(p)},
    "one cell": lambda t, p: {"Secret": t, "log": " ".join(q for q, _ in p)},
    "pairs": lambda t, p: {"hidden": t, "qa": p},
    "a mapping": lambda t, p: {"target": t, "answers": dict(p)},
    "named pairs": lambda t, p: {"item": t, "history": [{"Q": q, "A": a} for q, a in p]},
    "unusual pairs": lambda t, p: {"item": t, "steps": [{"n": 1, "said": q, "heard": a} for q, a in p]},
    "chat": lambda t, p: {"metadata": {"secret": t}, "messages": chat(p, t)},
    "tool calls": lambda t, p: {"target": t, "messages": tool_calls(p)},
}
TURNS = {
    "numbered": lambda g, t, p: [{"game_id": g, "target": t, "turn": n, "question": q, "answer": a} for n, (q, a) in p],
    "turn numbers": lambda g, t, p: [{"Animal": t, "Step": n, "Text": q} for n, (q, _) in p],
    "no numbers": lambda g, t, p: [{"secret": t, "question": q, "reply": a} for _, (q, a) in p],
    "messages": lambda g, t, p: [{"episode": g, "target": t, **x} for x in chat([pair for _, pair in p], t)],
}


def write_csv(path, rows):
    with Path(path).open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])


@pytest.mark.parametrize("shape", [*GAMES, *TURNS])
def test_every_shape_of_log_gives_the_players_true_gap(tmp_path, shape):
    games, path = played() * 2, tmp_path / ("log.jsonl" if shape in GAMES else "log.csv")
    if shape in GAMES:
        path.write_text("".join(json.dumps(GAMES[shape](*game)) + "\n" for game in games))
    else:
        rows = [row for g, (t, p) in enumerate(games) for row in TURNS[shape](g, t, list(enumerate(p)))]
        write_csv(path, sorted(rows, key=lambda row: -row["turn"]) if shape == "numbered" else rows)
    report = planning_gap("animals-25", path)
    assert (report.gap, len(report.games)) == (planning_gap("animals-25", "column-order").gap, 50)
    assert (report.notes, any(report.counts.values())) == ([], False)


def test_a_field_is_never_guessed_between():
    log = [{"one": target, "two": "koala", "questions": [q for q, _ in pairs]} for target, pairs in played("greedy")]
    with pytest.raises(InputError, match=r"which of one, two holds the target.*--field target=NAME"):
        planning_gap("animals-25", log)
    assert planning_gaps("animals-25", log, fields={"target": "One"})["player"].gap == 0


def test_a_column_of_questions_that_is_empty_is_an_error():
    with pytest.raises(InputError, match="no list of questions"):
        planning_gap("animals-25", [{"target": "koala", "turn": 1, "question": ""}])


def test_answers_that_are_not_the_tables_are_pointed_out():
    log = [{"target": "koala", "questions": [("Is it a mammal?", "No."), ("Can it fly?", "no")]}]
    assert "not the table's: 1, the first to 'Is it a mammal?'" in planning_gap("animals-25", log).notes[0]


def test_the_answer_to_a_negative_question_is_not_held_against_the_log():
    log = [{"target": "koala", "questions": [("Is it non-venomous?", "yes"), ("Does it lack legs?", "no")]}]
    assert not any("not the table's" in note for note in planning_gap("animals-25", log).notes)


SYNONYMS = {"is_mammal": "Does it suckle its young?", "native_to_asia": "Is it Asian?"}


@pytest.fixture
def log(cli):
    """An optimal player, two of whose questions name no attribute."""
    games = played("optimal", lambda name: SYNONYMS.get(name, name))
    Path("log.jsonl").write_text("".join(json.dumps({"target": t, "questions": p}) + "\n" for t, p in games))
    return "gap", "animals-25", "log.jsonl"


def test_a_log_that_is_not_understood_is_refused_until_it_has_aliases(cli, log):
    refused = cli(*log, "--save-aliases", "aliases.csv")
    assert (refused.code, refused.out) == (2, "")
    assert all(text in refused.err for text in ("suckle", "--aliases", "--reader"))
    assert "exists" in cli(*log, "--save-aliases", "aliases.csv").err
    assert cli(*log, "--aliases", "aliases.csv").code == 2
    started = Path("aliases.csv").read_text()
    Path("aliases.csv").write_text(started.replace("young?,", "young?,Is Mammal").replace("n?,", "n?,native_to_asia"))
    Path("words.json").write_text('{"suckle": "is_mammal", "Asian": "native_to_asia"}')
    assert [cli(*log, "--aliases", name, "--json").json["gap"] for name in ("aliases.csv", "words.json")] == [0, 0]
    Path("words.json").write_text('{"suckle": "is_mamal"}')
    assert "Did you mean 'is_mammal'" in cli(*log, "--aliases", "words.json").err


def test_an_alias_can_name_values_or_a_question_that_the_table_cannot_answer():
    aliases = {"colour": "color", "Does it have legs?": "legs=2|4", "crimson": "color=red", "swim": "none"}
    asked = ["Does it swim?", "Does it have legs?", "Is it crimson?", "Is its colour blue?", "How many legs?"]
    (game,) = planning_gap(THINGS, [{"target": "r", "questions": asked}], aliases=aliases).games
    assert [(each.attribute, each.values, each.kind) for each in game.questions] == [
        (None, (), "useless"),
        ("legs", ("2", "4"), "useful"),
        ("color", ("red",), "useless"),
        ("color", ("blue",), "useful"),
        ("legs", (), "useless"),
    ]


def test_a_model_reads_what_was_not_understood_and_is_not_taken_on_trust(cli, log, stub):
    def reads(meanings):
        return lambda call: json.dumps({key: meanings[q] for key, q in json.loads(call.prompt)["questions"].items()})

    command = [*log, "--reader", "openai:m", "--base-url", stub.url, "--json"]
    stub.answer = reads({wording: name for name, wording in SYNONYMS.items()})
    assert (cli(*command, "--save-aliases", "read.csv").json["gap"], len(stub.calls)) == (0, 1)
    assert cli(*log, "--aliases", "read.csv", "--json").json["gap"] == 0
    for wrong in ("can_fly", "wings", "none"):
        stub.answer = reads(dict.fromkeys(SYNONYMS.values(), wrong))
        assert "Cannot score" in cli(*command).err


def test_one_game_in_many_that_is_not_understood_is_left_out_and_not_charged():
    log = [{"target": target, "questions": pairs} for target, pairs in played("optimal")]
    log[0]["questions"][-1] = "Does it suckle its young?"
    report = planning_gap("animals-25", log)
    assert (report.gap, report.at_least, len(report.games)) == (0, False, 24)
    assert report.notes[0].startswith("Games left out")


def test_players_are_compared_and_the_games_with_waste_are_named(cli):
    command = ["gap", "animals-25", Path(__file__).parents[2] / "examples" / "animal_games.jsonl"]
    (difference,) = cli(*command, "--json").json["differences"]
    assert (difference["first"], difference["second"], difference["difference"]) == ("careful", "hasty", approx(-0.53))
    lines = command[2].read_text().splitlines()
    wasteful = [f"{json.loads(line)['target']} (line {n})" for n, line in enumerate(lines, 1) if "swim" in line]
    assert len(wasteful) == 2 and all(each in cli(*command).out for each in wasteful)
