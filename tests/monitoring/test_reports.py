import base64
import csv
import json
import re
import shutil
from contextlib import suppress
from dataclasses import replace
from math import log2
from pathlib import Path
from random import Random
from xml.etree import ElementTree

import pytest
from monitoring.simulated_logs import answered, simulated_log, triage_task
from pytest import approx

from worthasking import Action, Belief, InputError, Inquiry, Task
from worthasking.monitoring import Learned, health, logs, replay
from worthasking.reports.report import report

EXAMPLES = Path(__file__).parents[2] / "examples"
PETS = "name,barks,flies\ndog,yes,no\ncat,no,no\nbird,no,yes\n"


def read_log(log):
    return logs.SavedLog.read(log).entries


@pytest.fixture
def saved_pet(cli):
    Path("pets.csv").write_text(PETS)
    Path("saved.json").write_text(answered(Task.from_table("pets.csv", noise=0), {"barks": "no", "flies": "yes"}))


@pytest.fixture
def printer(cli):
    shutil.copy(EXAMPLES / "printer_faults.toml", "printer.toml")
    task = Task.from_file("printer.toml")
    world = replace(task, prior=Belief({"fault": {"toner": 1, "paper jam": 1, "network": 8}}))
    Path("log.jsonl").write_text("\n".join(simulated_log(task, world, 150)) + "\n")
    return task, world


def test_an_inquiry_is_drawn_from_its_table(cli, saved_pet):
    data = cli("report", "saved.json", "--json").json
    assert data["beliefs"][0]["values"][0] == {"value": "bird", "probabilities": approx([1 / 3, 1 / 2, 1])}
    assert [each["complexity_bits"] for step in data["steps"] for each in step["observations"]] == approx(
        [log2(1.5), 1]
    )
    assert (data["least_gain_per_cost"], data["notices"], data["steps"][-1]["decision"]) == (0.001, [], "commit")
    assert cli("report", "saved.json").out == "Wrote saved.html\n"
    asked = Inquiry(Task.from_table("pets.csv", noise=0)).next().text.strip()
    assert asked in Path("saved.html").read_text().partition("<img")[0] and data["steps"][0]["question"] == asked
    cli("report", "saved.json", "-o", "saved.csv")
    assert float(next(csv.DictReader(Path("saved.csv").read_text().splitlines()))["gain"]) == approx(log2(3) - 2 / 3)


def test_a_table_that_has_moved_or_changed(cli, saved_pet):
    Path("pets.csv").rename("animals.csv")
    lost = cli("report", "saved.json")
    assert (lost.code, "--task FILE" in lost.err) == (2, True)
    assert cli("report", "saved.json", "--task", "animals.csv", "--json").json["notices"] == []
    assert cli("report", "saved.json", "--task", "animals.csv", "-o", "animals.csv").code == 2
    Path("pets.csv").write_text(PETS + "dog,yes,no\n")
    assert "beliefs have changed" in cli("report", "saved.json", "--json").json["notices"][0]
    Path("pets.csv").write_text(PETS + "bat,no,yes\n")
    assert "wa.replay" in cli("report", "saved.json").err


def test_a_table_is_found_beside_the_saved_inquiry(cli, saved_pet):
    Path("case").mkdir()
    for name in ("pets.csv", "saved.json"):
        shutil.move(name, "case")
    assert cli("report", "case/saved.json", "--json").json["ending"]["values"] == {"name": "bird"}


def test_a_task_built_in_code_is_passed_in_python(cli):
    task = triage_task()
    Path("saved.json").write_text(saved := simulated_log(task, task, 1)[0])
    refused = cli("report", "saved.json")
    assert (refused.code, "wa.report(saved, task)" in refused.err) == (2, True)
    assert report(saved, task).document == report(Inquiry.from_json(saved, task)).document


def test_a_log_is_reported_as_text_page_and_data(cli, printer):
    assert cli("report", "log.jsonl").out.startswith("ALARM: The prior over fault is wrong: it is network")
    assert "The prior over fault is wrong" in Path("log.html").read_text()
    assert cli("report", "log.jsonl", "--json").json == health("log.jsonl").to_dict()


def test_the_page_of_the_current_folder_is_named_after_it(cli, printer):
    assert cli("report", ".").code == 0
    assert Path(f"{Path.cwd().stem}.html").exists()


def test_a_learned_task_is_not_judged_as_declared(cli, printer):
    task, world = printer
    Learned.from_log("log.jsonl").save("counts.json")
    Path("later.jsonl").write_text(
        "\n".join(simulated_log(Learned.load("counts.json").apply(task), world, 150, seed=1))
    )
    assert "--learned FILE" in cli("report", "later.jsonl").err
    data = cli("report", "later.jsonl", "--learned", "counts.json", "--json").json
    assert (data["alarms"], data["notes"]) == ([], [])


def test_markup_and_escapes_stay_text():
    name, values = "<b>x</b>", ["<script>alert(1)</script>", "\x1b[31m$a$ -->", "_猫", "=1+1"]
    task = Task(
        Belief({name: values}), [Action(name, noise=0.01), Action("=free", "tool", variables=[name], cost=0, noise=0.4)]
    )
    log = simulated_log(task, task, 30)
    for each in (report(log[0], task), report(log, task)):
        page = each.html()
        assert "<script" not in page and "<b>x" not in page and "'=free" in each.csv()
        for picture in re.findall(r'base64,([^"]+)', page):
            assert not [
                node for node in ElementTree.fromstring(base64.b64decode(picture)).iter() if "script" in node.tag
            ]


def test_inquiries_with_nothing_to_show_are_drawn():
    bare = Task(Belief({"side": ["heads", "tails"]}), [])
    assert "before the end" in report(Inquiry(bare)).html()
    assert "No alarm" in report([answered(bare, {})], bare).html()
    exact = replace(bare, actions=[Action("side"), Action("look", "tool", variables=["side"])])
    clash = answered(exact, {"side": "heads", "look": "tails"}, policy="ask_all", min_bits_per_token=0)
    assert "holds this impossible" in report(clash, exact).html()


def test_a_log_reads_the_same_however_it_was_kept(tmp_path):
    lines = simulated_log(triage_task(), triage_task(), 4)
    entries = [json.loads(line) for line in lines]
    forms = [
        ("\r\n\r\n".join(lines), "utf-8-sig"),
        ("".join(lines), "utf-16"),
        (json.dumps(entries, indent=2, sort_keys=True), "utf-8"),
        ("\n".join(map(json.dumps, lines)), "utf-8"),
    ]
    for text, encoding in forms:
        (tmp_path / "log.txt").write_text(text, encoding=encoding)
        assert read_log(tmp_path / "log.txt") == read_log(lines)
    for number, line in enumerate(lines):
        (tmp_path / f"{number}.json").write_text(line)
    assert read_log(tmp_path) == read_log(entries) == read_log(lines)


def test_a_faulty_log_is_refused_with_its_line(cli, monkeypatch):
    lines = simulated_log(triage_task(), triage_task(), 3)
    Path("log.jsonl").write_text("\n".join([lines[0], "", lines[1][:80]]))
    assert "log.jsonl, line 3: this is cut short" in cli("report", "log.jsonl").err
    Path("log.jsonl").write_text(lines[0] + '\n{"tool": "book"}')
    assert "log.jsonl, line 2: This is not a saved inquiry" in cli("report", "log.jsonl").err
    monkeypatch.setattr(logs, "MAX_LOG_INQUIRIES", 2)
    with pytest.raises(InputError, match="at most 2 inquiries"):
        read_log(lines)


def test_an_edited_log_gives_a_result_or_our_own_error(printer):
    rng, lines, results = Random(0), Path("log.jsonl").read_text().splitlines(), 0
    junk = [None, "", "x", -1, 0, 1e300, True, [], ["x"], {}, {"x": 1}, "excludes", "cancel", "any", "ping", "toner"]
    for _ in range(250):
        entry = holder = json.loads(rng.choice(lines))
        while (
            isinstance(
                inner := holder[key := rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))],
                dict | list,
            )
            and inner
            and rng.random() < 0.85
        ):
            holder = inner
        holder[key] = rng.choice(junk)
        for use in (
            lambda log: health(log).to_dict(),
            Learned.from_log,
            lambda log: str(replay(log, None)),
            lambda log: report(log[0]),
        ):
            with suppress(InputError):
                use([entry])
                results += 1
    assert 100 < results < 900
