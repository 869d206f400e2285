"""Measure `read_reply` on people's replies, beside two matchers that an engineer might write instead.

Half of the dialogues, chosen by a checksum of their ids, were read while the rules were written. The rest are held out.
"""

import argparse
import json
import re
import time
import zlib
from pathlib import Path

from rapidfuzz import fuzz, process, utils

from worthasking import Reading, read_reply

TARGETS = {"sgd": (0.85, 0.01), "woz": (0.85, 0.03)}  # least share right, most share read as a wrong value


def ours(text, options, question):
    return read_reply(text, options, question=question)


def whole_words(text, options, question):
    found = [option for option in options if re.search(rf"\b{re.escape(option)}\b", text, re.IGNORECASE)]
    return Reading("value", found[0]) if len(found) == 1 else Reading("unclear")


def nearest(text, options, question):
    best = process.extractOne(text, options, scorer=fuzz.WRatio, processor=utils.default_process, score_cutoff=80)
    return Reading("value", best[0]) if best else Reading("unclear")


READERS = {"read_reply": ours, "whole-word matcher": whole_words, "rapidfuzz extractOne": nearest}


def load(folder, name, held_out):
    rows = map(json.loads, (folder / "dialogue" / f"{name}_replies.jsonl").read_text(encoding="utf-8").splitlines())
    return [row for row in rows if zlib.crc32(row["id"].rsplit("/", 1)[0].encode()) % 2 == held_out]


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


def milliseconds(text, options):
    started = time.process_time()
    read_reply(text, options)
    return (time.process_time() - started) * 1e3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds dialogue/")
    folder = parser.parse_args().data
    read_reply("the secnod of 2", ["first", "second"])  # imports are not timed

    print('| replies | reader | right | wrong value | wrong "any" | target | µs a reply |\n' + "| --- " * 7 + "|")
    for name, (least_right, most_wrong) in TARGETS.items():
        for held_out, half in enumerate(("development", "held out")):
            rows = load(folder, name, held_out)
            for reader_name, reader in READERS.items():
                right, wrong, wrong_any, microseconds = measure(reader, rows)
                met = "met" if right >= least_right and wrong <= most_wrong else "missed"
                target = f"≥ {least_right:.0%}, ≤ {most_wrong:.0%}: {met}" if reader is ours else ""
                cells = f"{reader_name} | {right:.1%} | {wrong:.1%} | {wrong_any:.1%} | {target} | {microseconds:.0f}"
                print(f"| {name.upper()}, {half} ({len(rows)}) | {cells} |")

    print("\n| options | reply, characters | first reply, ms | next reply, ms |\n| --- | --- | --- | --- |")
    sentence = "Well, not the plain one, I would take modle bcd for 2 days please. "
    for count, repeats in ((100, 1), (1_000, 1), (10_000, 1), (101, 29), (102, 290)):
        options = ["model " + "".join(chr(97 + int(digit)) for digit in str(number)) for number in range(count)]
        text = sentence * repeats
        print(f"| {count:,} | {len(text):,} | {milliseconds(text, options):.1f} | {milliseconds(text, options):.1f} |")


if __name__ == "__main__":
    main()
