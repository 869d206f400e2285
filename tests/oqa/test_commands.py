import csv
import json
from pathlib import Path

import pytest

from worthasking.oqa import solve

SHOP = "name,size,colour,sold\nmug,small,red,6\ncup,small,blue,1\njug,large,green,1\npitcher,large,green,2\n"


@pytest.fixture
def shop(cli):
    Path("shop.csv").write_text(SHOP)
    return "shop.csv"


def test_oracle_json_holds_the_figures_and_the_tree(cli, shop):
    result = cli("oracle", shop, "--ignore", "sold", "--json").json
    assert [result[key] for key in ("expected_questions", "lower_bound", "optimal", "residual_bits")] == [
        1,
        1,
        True,
        0.5,
    ]
    root = result["tree"][0]
    assert root["attribute"] == "colour"
    assert result["tree"][root["children"]["green"]]["items"] == ["jug", "pitcher"]


def test_oracle_takes_a_prior_and_costs(cli, shop):
    assert "Expected cost: 8.0000 (optimal)" in cli("oracle", shop, "--prior", "sold", "--cost", "colour=10").out


def test_oracle_says_when_it_was_cut_short(cli):
    cli("tables", "generate", "--rows", 400, "--attributes", 40, "--values", 2, "--skew", 2.5, "--out", "hard.csv")
    out = cli("oracle", "hard.csv", "--time-limit", 0).out
    assert "not proved optimal" in out and "Raise --time-limit" in out and "The tree is cut" in out


def test_gap_scores_a_file(cli, shop):
    played = {"mug": ["size", "colour"], "cup": ["size", "colour"], "jug": ["size"], "pitcher": ["size"]}
    Path("games.jsonl").write_text("\n".join(json.dumps({"target": k, "questions": v}) for k, v in played.items()))
    assert cli("gap", shop, "games.jsonl", "--ignore", "sold", "--json").json["gap"] == 0.5
    assert "Planning gap: 0.500" in cli("gap", shop, "games.jsonl", "--ignore", "sold").out


@pytest.mark.parametrize("command", [("oracle",), ("gap", "--player", "random")])
def test_text_from_a_table_stays_text_in_pictures_and_the_terminal(cli, command):
    Path("odd.csv").write_text("name,$\\bad{$,[red]\x1b[2J\n<script>,a,x\n$x^$,b,x\nc,b,y\n")
    result = cli(command[0], "odd.csv", *command[1:], "--plot", "out.svg")
    assert result.code == 0 and "\x1b" not in result.out
    assert "<svg" in Path("out.svg").read_text()


def test_tables_lists_shows_and_saves(cli):
    assert len(cli("tables", "--json").json["tables"]) == 9
    assert "Japan: no, no, no, no, yes, yes" in cli("tables", "show", "places-25").out
    for name in ("copy.csv", "copy.json"):
        cli("tables", "show", "cars-100", "--out", name)
        assert solve(name).to_dict() == solve("cars-100").to_dict()


def test_a_saved_formula_stays_text(cli):
    Path("in.csv").write_text("name,a\n=1+1,-3\nb,@x\n")
    cli("tables", "show", "in.csv", "--out", "out.csv")
    assert list(csv.reader(Path("out.csv").read_text().splitlines()))[1:] == [["'=1+1", "-3"], ["b", "'@x"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("oracle", "cars-25", "--cost", "open_top"), "COLUMN=NUMBER"),
        (("oracle", "cars-25", "--plot", "tree.gif"), ".png"),
        (("oracle", "missing.csv"), "missing.csv"),
        (("gap", "cars-25"), "--player"),
        (("gap", "cars-25", "--player", "gredy"), "Did you mean 'greedy'"),
        (("gap", "cars-25", "--player", "greedy", "--sample", 0), "Ask for 1 to"),
        (("tables", "generate", "--values", 1), "2 to 1,000 values"),
    ],
)
def test_wrong_input_exits_with_one_message(cli, arguments, message):
    result = cli(*arguments)
    assert (result.code, result.out) == (2, "")
    assert message in result.err
