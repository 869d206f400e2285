"""Replay recorded agent traffic through `wa.Gate(tool)`: `python benchmarks/traffic.py --data FOLDER`.

It scores the held-out third of the tasks, beside the released gate and three plain rules, and then each source with
that whole source left out of the fit. `--fit` first writes the gate's weights anew.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import jsonschema
import numpy as np
import traffic_fit
from traffic_data import FOREIGN, Call, gate_of, read_calls, scalars, verdict, with_changed_id

from worthasking.gate import risk
from worthasking.gate.kinds import only_reads

RELEASE = "5ad880b"
COLUMNS = {
    "right calls held": ("right", ("hold", "ask")),
    "put to a person": ("right", ("ask",)),
    "invented calls caught": ("invented", ("hold", "ask")),
    "wrong calls caught": ("wrong", ("hold", "ask")),
}


def by_schema(call: Call) -> str:
    is_valid = jsonschema.Draft202012Validator(gate_of(call.tool).tool.schema).is_valid(call.arguments)
    return "run" if is_valid else "hold"


def by_string_match(call: Call) -> str:
    """Every required value appears in the conversation."""
    said = "\n".join(str(each.get("content")) for each in call.messages if each["role"] != "assistant").lower()
    given = call.arguments if isinstance(call.arguments, dict) else {}
    required = [given.get(name) for name in gate_of(call.tool).tool.schema.get("required", ())]
    return "run" if all(str(each).lower().removesuffix(".0") in said for _, each in scalars(required)) else "ask"


def by_confirming_writes(call: Call) -> str:
    writes = not only_reads(gate_of(call.tool).tool) if call.writes is None else call.writes
    return "ask" if writes else "run"


def released_verdicts(folder: Path) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        archive = subprocess.run(
            ["git", "archive", RELEASE, "src"], cwd=traffic_fit.ROOT, capture_output=True, check=True
        )
        subprocess.run(["tar", "-x", "-C", scratch], input=archive.stdout, check=True)
        command = [sys.executable, str(Path(__file__).with_name("traffic_data.py")), str(folder)]
        return json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": f"{scratch}/src"}))


def shares(judged: list[tuple[Call, str]]) -> dict[str, dict[str, tuple[int, int]]]:
    """For each source and column, how many calls it counts, and of how many."""
    table: dict[str, dict[str, tuple[int, int]]] = {}
    for source in dict.fromkeys(call.source for call, _ in judged):
        for column, (label, counted) in COLUMNS.items():
            verdicts = [each for call, each in judged if (call.source, call.label) == (source, label)]
            table.setdefault(source, {})[column] = sum(each in counted for each in verdicts), len(verdicts)
    return table


def english_means(table: dict) -> list[str]:
    rows = [row for source, row in table.items() if source not in FOREIGN]
    return [f"{statistics.mean(row[it][0] / row[it][1] for row in rows if row[it][1]):.1%}" for it in COLUMNS]


def print_table(heading: str, rows: dict[str, list[str]], columns=COLUMNS) -> None:
    print(f"\n| {heading} | {' | '.join(columns)} |\n" + "| --- " * (len(columns) + 1) + "|")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")


def print_sources(heading: str, judged: list[tuple[Call, str]]) -> None:
    table = shares(judged)
    rows = {name: [f"{a / b:.1%} ({a}/{b})" if b else "" for a, b in row.values()] for name, row in table.items()}
    print_table(heading, rows | {"mean of the English sources": english_means(table)})


def print_changed_ids(calls: list[Call]) -> None:
    rng = random.Random(0)
    spoilt = [each for call in calls for each in with_changed_id(call, rng)]
    rows = {}
    for label in ("new id", "neighbour id"):
        held = [verdict(each) != "run" for each in spoilt if each.label == label]
        rows[label] = [f"{statistics.mean(held):.1%} ({sum(held)}/{len(held)})"]
    print_table("a right write with one id changed", rows, ["held"])


def print_calibration(calls: list[Call], shift: float) -> None:
    """The chances are for traffic with few inventions, so they are moved back to this data's share to be compared."""
    points = []
    for call in (each for each in calls if each.label in ("right", "invented") and each.source not in FOREIGN):
        for finding in gate_of(call.tool).inquire(call.arguments, call.messages).findings:
            is_wrong = finding.argument.partition(".")[0] in call.bad_arguments
            if finding.status not in risk.FIXED_CHANCES and (is_wrong or call.label == "right"):
                points.append((1 / (1 + (1 / finding.chance - 1) * np.exp(shift)), is_wrong))
    chances, labels = np.array(points).T
    rows = {}
    for low, high in ((0, 0.02), (0.02, 0.2), (0.2, 0.6), (0.6, 0.9), (0.9, 1.0)):
        inside = (low < chances) & (chances <= high)
        rows[f"{low:.0%} to {high:.0%}"] = [
            f"{inside.sum()}",
            f"{chances[inside].mean():.1%}",
            f"{labels[inside].mean():.1%}",
        ]
    print_table("chance, at this data's share of inventions", rows, ["arguments", "mean chance", "invented"])


def timed(judge: Callable[[Call], str], calls: list[Call]) -> tuple[list[str], list[float]]:
    verdicts, milliseconds = [], []
    for call in calls:
        gate_of(call.tool)
        started = time.process_time()
        verdicts.append(judge(call))
        milliseconds.append((time.process_time() - started) * 1_000)
    return verdicts, milliseconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds traffic/ and dialogue/")
    parser.add_argument("--fit", action="store_true", help="write the gate's weights, and stop")
    options = parser.parse_args()
    calls = read_calls(options.data / "traffic")
    if options.fit:
        traffic_fit.save(traffic_fit.fit(traffic_fit.collect(calls, options.data), calls))
        return
    verdicts, milliseconds = timed(verdict, calls)
    held_out = [each for each in calls if each.is_held_out]
    rivals = {
        "this gate": verdicts,
        "the released gate": released_verdicts(options.data / "traffic"),
        "schema validation alone": list(map(by_schema, calls)),
        "every required value appears in the conversation": list(map(by_string_match, calls)),
        "confirm every write": list(map(by_confirming_writes, calls)),
    }
    judged = {name: [it for it in zip(calls, each, strict=True) if it[0].is_held_out] for name, each in rivals.items()}
    print_table(
        "held-out tasks, mean of the English sources", {name: english_means(shares(it)) for name, it in judged.items()}
    )
    for name, each in judged.items():
        print_sources(f"{name}, held-out tasks", each)
    examples, unseen = traffic_fit.collect(calls, options.data), []
    for source in dict.fromkeys(each.source for each in held_out):
        with traffic_fit.using(traffic_fit.fit(examples, calls, without=source)):
            unseen += [(each, verdict(each)) for each in held_out if each.source == source]
    print_sources("held-out tasks, the source left out of the fit", unseen)
    print_changed_ids(held_out)
    print_calibration(held_out, traffic_fit.base_rate_shift(calls))
    median, slowest = np.percentile(milliseconds, [50, 99])
    print(f"\n{len(calls):,} decisions, in CPU time: median {median:.2f} ms, 99th percentile {slowest:.1f} ms.")


if __name__ == "__main__":
    main()
