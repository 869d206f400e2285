"""Measure `read_reply` on people's replies, beside two matchers that an engineer might write instead.

SGD is split by a checksum of the service's name, and WOZ by one of the dialogue's id. Read no held-out reply.
"""

import argparse
import json
import re
import time
import zlib
from datetime import date
from pathlib import Path

from rapidfuzz import fuzz, process, utils

from worthasking import Reading, Variable, read_reply
from worthasking.language import Field, Text, find_mentions
from worthasking.replies import read_answers

SGD_TODAY = date(2019, 3, 1)


def ours(text, options, question):
    return read_reply(text, options, question=question)


def whole_words(text, options, question):
    found = [option for option in options if re.search(rf"\b{re.escape(option)}\b", text, re.IGNORECASE)]
    return Reading("value", found[0]) if len(found) == 1 else Reading("unclear")


def nearest(text, options, question):
    best = process.extractOne(text, options, scorer=fuzz.WRatio, processor=utils.default_process, score_cutoff=80)
    return Reading("value", best[0]) if best else Reading("unclear")


READERS = {"read_reply": ours, "whole-word matcher": whole_words, "rapidfuzz extractOne": nearest}


def read_rows(folder, name):
    return list(map(json.loads, (folder / "dialogue" / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()))


def is_held_out(row):
    if "service" in row:
        return zlib.crc32(row["service"].encode()) % 2 == 0
    return zlib.crc32(row["id"].rsplit("/", 1)[0].encode()) % 2 == 1


def answer(reading):
    """Return a reading in the data's terms: a value, "dontcare", or None for no answer."""
    return reading.value if reading.kind == "value" else "dontcare" if reading.kind == "any" else None


def measure(reader, rows):
    """Return the shares right, read as a wrong value and wrongly read as "any", and microseconds a reply."""
    started = time.process_time()
    answers = [answer(reader(row["user_reply"], row["allowed_values"], row["system_question"])) for row in rows]
    microseconds = (time.process_time() - started) / len(rows) * 1e6
    misses = [said for said, row in zip(answers, rows, strict=True) if said != row["gold_value"]]
    wrong_any = misses.count("dontcare")
    wrong_value = len(misses) - misses.count(None) - wrong_any
    return 1 - len(misses) / len(rows), wrong_value / len(rows), wrong_any / len(rows), microseconds


def answers_in(episodes):
    """Yield each value that a question asked for and the reply gave, with how `read_answers` read it.

    SGD records "NYC" as New York. A name that the reply does not spell cannot be judged, and is left out.
    """
    for episode in episodes:
        variables = {
            slot["name"]: Variable(
                slot["name"], slot["allowed_values"] or [], open_bits=8 * (not slot["allowed_values"])
            )
            for slot in episode["slots"]
        }
        for turn in episode["questions"]:
            asked, reply = [variables[name] for name in turn["slots"] if name in variables], turn["reply"]
            readings = read_answers(
                reply, asked, others=[*variables.values()], question=turn["question"], today=SGD_TODAY
            )
            for variable in (each for each in asked if each.name in turn["informed"]):
                gold, said = turn["informed"][variable.name], answer(readings[variable.name])
                if not variable.is_open or gold == "dontcare" or re.fullmatch(r"[\d:-]+", gold):
                    yield turn, gold, said, said == gold
                elif gold.lower() in reply.lower():  # "Seattle, WA" and "the Seattle" both give Seattle
                    is_right = re.fullmatch(rf"(the )?{re.escape(gold)}(, [\w .]+)?", str(said), re.IGNORECASE)
                    yield turn, gold, said, bool(is_right)


def microseconds_to_find_mentions(episodes):
    """Return the mean time for one argument of a call in its request: on a new text, and on one already read."""
    jobs = []
    for episode in episodes:
        for slot in (each for each in episode["slots"] if each["name"] in episode["call_arguments"]):
            field = Field(slot["name"], {"enum": slot["allowed_values"]} if slot["allowed_values"] else {})
            jobs.append((episode["first_utterance"], field.knowing([episode["call_arguments"][slot["name"]]])))
    for raw, field in jobs:  # the indexes of a field are built once, and are not timed
        find_mentions(Text(raw, SGD_TODAY), field)
    started = time.process_time()
    jobs = [(Text(raw, SGD_TODAY), field) for raw, field in jobs]
    for _ in range(2):
        for text, field in jobs:
            find_mentions(text, field)
        yield (time.process_time() - started) / len(jobs) * 1e6
        started = time.process_time()


def milliseconds(text, options):
    started = time.process_time()
    read_reply(text, options)
    return (time.process_time() - started) * 1e3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds dialogue/")
    folder = parser.parse_args().data
    read_reply("the secnod of 2", ["first", "second"])  # imports are not timed

    print('| replies | reader | right | wrong value | wrong "any" | µs a reply |\n' + "| --- " * 6 + "|")
    for name in ("sgd", "woz"):
        for held_out, part in enumerate(("development", "held out")):
            rows = [row for row in read_rows(folder, f"{name}_replies") if is_held_out(row) == held_out]
            for reader_name, reader in READERS.items():
                right, wrong, wrong_any, microseconds = measure(reader, rows)
                cells = f"{reader_name} | {right:.1%} | {wrong:.1%} | {wrong_any:.1%} | {microseconds:.0f}"
                print(f"| {name.upper()}, {part} ({len(rows)}) | {cells} |")

    print("\n| SGD answers of every kind, by `read_answers` | right | wrong | no value |\n" + "| --- " * 4 + "|")
    for held_out, part in enumerate(("development", "held out")):
        answers = list(answers_in(row for row in read_rows(folder, "sgd_episodes") if is_held_out(row) == held_out))
        right = sum(is_right for *_, is_right in answers) / len(answers)
        unread = sum(said is None for _, _, said, _ in answers) / len(answers)
        print(f"| {part} ({len(answers)}) | {right:.1%} | {1 - right - unread:.1%} | {unread:.1%} |")

    new, known = microseconds_to_find_mentions(read_rows(folder, "sgd_episodes"))
    print(
        f"\n`find_mentions` takes {known:.0f} µs an argument in a request already read, and {new:.0f} µs in a new one."
    )

    print("\n| options | reply, characters | first reply, ms | next reply, ms |\n| --- | --- | --- | --- |")
    sentence = "Well, not the plain one, I would take modle bcd for 2 days please. "
    for count, repeats in ((100, 1), (1_000, 1), (10_000, 1), (101, 29), (102, 290)):
        options = ["model " + "".join(chr(97 + int(digit)) for digit in str(number)) for number in range(count)]
        text = sentence * repeats
        print(f"| {count:,} | {len(text):,} | {milliseconds(text, options):.1f} | {milliseconds(text, options):.1f} |")


if __name__ == "__main__":
    main()
