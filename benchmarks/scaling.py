"""Time and memory of each entry point, at a usual size and at ten times that size.

Run: python benchmarks/scaling.py
"""

import argparse
import contextlib
import io
import itertools
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import worthasking as wa
from worthasking_cli.main import main as worthasking

NUMBERS = itertools.count()


def cases(rows=2_000, columns=20):
    """Write a table in which each of ten faults has its usual signs, and return its path."""
    rng, path = np.random.default_rng(0), f"cases{next(NUMBERS)}.csv"
    faults, usual = rng.integers(10, size=rows), rng.integers(4, size=(columns, 10))
    signs = np.where(rng.random((columns, rows)) < 0.7, usual[:, faults], rng.integers(4, size=(columns, rows)))
    words = np.array(["none", "low", "high", "odd"])
    frame = pd.DataFrame({f"sign{n}": words[each] for n, each in enumerate(signs)})
    frame.assign(fault=[f"f{n}" for n in faults]).to_csv(path, index=False)
    return path


def objects(rows):
    path = f"objects{next(NUMBERS)}.csv"
    command("tables", "generate", "--rows", rows, "--out", path)
    return path


def command(*arguments):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        try:
            worthasking([str(each) for each in arguments])
        except SystemExit as stop:
            assert not stop.code, arguments


def finished(task, seed=0):
    """Return an inquiry that one stored row has answered to its end."""
    rows, inquiry = task.prior.factors[0].hypotheses, wa.Inquiry(task)
    wa.run(inquiry, lambda step: {name: rows.variables[name].values[rows.codes[name][seed]] for name in step.variables})
    return inquiry


def ask(**size):
    path = cases(**size)
    return lambda: wa.Inquiry.from_json(finished(task := wa.Task.from_table(path, "fault")).to_json(), task).next()


def gate(arguments=10, choices=10, messages=10):
    values = [f"kind{n}x" for n in range(choices)]
    fields = {f"part_{n}": {"type": "string", **({"enum": values} if n % 2 else {})} for n in range(arguments)}
    schema = {"name": "build", "parameters": {"type": "object", "properties": fields, "required": list(fields)}}
    chat = [
        {"role": "user", "content": f"Note {n}: the shelf should hold two boxes by Friday."} for n in range(messages)
    ]
    return lambda: wa.Gate(schema).inquire(dict.fromkeys(fields, values[1]), chat, today="2027-03-01").next()


def reply(options):
    return lambda: wa.read_reply("the kind7x one, please", [f"kind{n}x" for n in range(options)] + [next(NUMBERS)])


def select(prompts=6, trials=400):
    def run():
        rng, names = np.random.default_rng(0), [f"p{n}" for n in range(prompts)]
        selector = wa.Selector(names, questions=10_000, max_trials=trials, seed=0)
        while (trial := selector.next()) is not None:
            selector.observe(trial, correct=bool(rng.random() < 0.7), tokens=100)
        wa.Selector.from_json(selector.to_json()).best()

    return run


def over_a_log(function, inquiries):
    task = wa.Task.from_table(cases(columns=8), "fault")
    return partial(function, [finished(task, row).to_json() for row in range(inquiries)], task)


def bench_and_report(rows):
    path = objects(rows)

    def run():
        store = f"runs{next(NUMBERS)}.sqlite"
        command("bench", "oqa", "--table", path, "--store", store)
        command("report", store)

    return run


JOBS = [
    ("`Table.read`", "rows", 20_000, lambda n: partial(wa.Table.read, cases(rows=n))),
    ("`Table.read`", "columns", 30, lambda n: partial(wa.Table.read, cases(columns=n))),
    ("`Task.from_table`, an inquiry, save and resume", "rows", 2_000, lambda n: ask(rows=n)),
    ("`Task.from_table`, an inquiry, save and resume", "columns", 30, lambda n: ask(columns=n)),
    ("`evaluate`", "rows", 500, lambda n: partial(command, "evaluate", cases(n, 10), "--target", "fault")),
    ("`Gate`, built and deciding", "arguments", 10, lambda n: gate(arguments=n)),
    ("`Gate`, built and deciding", "enum values", 100, lambda n: gate(choices=n)),
    ("`Gate`, built and deciding", "messages", 100, lambda n: gate(messages=n)),
    ("`read_reply`", "options", 100, reply),
    ("`oracle`", "rows", 300, lambda n: partial(command, "oracle", objects(n), "--json")),
    (
        "`gap`, the greedy player on every row",
        "games",
        300,
        lambda n: partial(command, "gap", objects(n), "--player", "greedy"),
    ),
    ("`bench oqa` with the built-in players, and `report`", "rows", 100, bench_and_report),
    ("`Selector`, save and resume", "prompts", 10, lambda n: select(prompts=n)),
    ("`Selector`, save and resume", "trials", 400, lambda n: select(trials=n)),
    ("`health`", "inquiries", 100, partial(over_a_log, lambda log, task: wa.health(log, task).to_dict())),
    ("`Learned.from_log`", "inquiries", 100, partial(over_a_log, wa.Learned.from_log)),
    ("`replay`", "inquiries", 100, partial(over_a_log, wa.replay)),
]


def measure(job):
    """Return seconds, and the peak of the megabytes that Python and numpy allocate."""
    started = time.perf_counter()
    job()
    seconds = time.perf_counter() - started
    tracemalloc.start()
    job()
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak_bytes / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not used: the inputs are generated")
    parser.parse_args()
    print("| entry point | size | time | at ten times the size | memory, MB |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(Path(folder)):
        for name, what, size, prepare in JOBS:
            prepare(size // 2)()  # loads the modules
            (seconds, megabytes), (more_seconds, more_megabytes) = measure(prepare(size)), measure(prepare(10 * size))
            times = f"{1e3 * seconds:,.1f} ms | {1e3 * more_seconds:,.1f} ms ({more_seconds / seconds:.1f}x)"
            print(f"| {name} | {size:,} {what} | {times} | {megabytes:.1f}, then {more_megabytes:.1f} |", flush=True)


if __name__ == "__main__":
    main()
