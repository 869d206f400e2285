"""Alarms and learning on simulated logs: false alarms, telling faults apart, repair, and time.

Run: python benchmarks/monitoring.py [--data FOLDER] [--seeds 40]
With --data, held-out rows of real tables also answer, with simulated mistakes.
"""

import argparse
import csv
import sys
import time
from collections import Counter
from pathlib import Path
from random import Random
from statistics import mean

from scipy.stats import beta

import worthasking as wa
from worthasking.monitoring import Learned, health, replay

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "monitoring"))
from simulated_logs import SHIFTED_PRIOR, random_task, simulated_log, triage_task

TASK = triage_task()
INQUIRIES = 400
WORLDS = {
    "wrong prior": (triage_task(SHIFTED_PRIOR), {("prior", "cause")}),
    "overconfident source": (triage_task(log_search=0.35), {("source", "log_search")}),
    "both": (triage_task(SHIFTED_PRIOR, log_search=0.35), {("prior", "cause"), ("source", "log_search")}),
}


def print_table(headers, rows):
    for line in (headers, ["---"] * len(headers)):
        print("| " + " | ".join(line) + " |")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()


def false_alarms(seeds):
    settings = [("triage", lambda seed: TASK, 12 * seeds), ("a random task each", random_task, 3 * seeds)]
    for name, make_task, logs in settings:
        alarmed = 0
        for seed in range(logs):
            task = make_task(seed)
            size = INQUIRIES if task is TASK else 100
            alarmed += bool(
                health(simulated_log(task, task, size, seed=seed, confirmed=(1, 0.2, 0)[seed % 3]), task).alarms
            )
        bound = beta.ppf(0.95, alarmed + 1, logs - alarmed)
        yield name, size, f"{alarmed} of {logs}", f"{bound:.1%}", "at most 1%"


def detection(seeds):
    for name, (world, faults) in WORLDS.items():
        for confirmed in (1, 0):
            tally = Counter()
            for seed in range(seeds):
                log = simulated_log(TASK, world, INQUIRIES, seed=seed, confirmed=confirmed)
                alarms = health(log, TASK).alarms
                blamed = {
                    (each.kind, about) for each in alarms if each.kind in ("prior", "source") for about in each.about
                }
                learned = Learned.from_log(log, TASK).apply(TASK)
                later = simulated_log(learned, world, INQUIRIES, seed=seeds + seed, confirmed=confirmed)
                tally.update(
                    any=bool(alarms),
                    exact=blamed == faults,
                    wrong=bool(blamed - faults),
                    after=bool(health(later, learned).alarms),
                )
            yield name, f"{confirmed:.0%}", *(f"{tally[key]} of {seeds}" for key in ("any", "exact", "wrong", "after"))


def expected_loss(task, world):
    """Return the cost of the actions plus that of a wrong best guess, exactly, over every answer that `world` gives."""
    inquiry, causes = wa.Inquiry(task), world.prior.variable("cause").values

    def loss(chances):
        step = inquiry.next()
        if not isinstance(step, wa.Ask | wa.Fetch):
            wrong = sum(chance for cause, chance in chances.items() if cause != step.values["cause"])
            return inquiry.spent * sum(chances.values()) + task.if_wrong["cause"] * wrong
        noise, total = world.actions[world.menu.index(inquiry.receipts[-1].actions[0])].noise, 0.0
        for answer in causes:
            inquiry.observe(step.id, {"cause": answer})
            total += loss(
                {cause: each * (1 - noise if cause == answer else noise / 2) for cause, each in chances.items()}
            )
            inquiry.undo()
        return total

    return loss({cause: world.prior.probability("cause", cause) for cause in causes})


def repair(seeds):
    worlds = {
        "sound": TASK,
        **{name: world for name, (world, _) in WORLDS.items()},
        "two sources overconfident": triage_task(log_search=0.35, probe=0.35),
    }
    # A prior matters most where it is sure enough that nothing is asked.
    cases = [(name, TASK, world) for name, world in worlds.items()]
    cases.insert(2, ("wrong prior, declared 99.8% sure", triage_task({"network": 998, "disk": 1, "memory": 1}), TASK))
    for name, task, world in cases:
        learned = []
        for share in (1, 0):
            logs = (simulated_log(task, world, INQUIRIES, seed=seed, confirmed=share) for seed in range(seeds))
            learned.append(mean(expected_loss(Learned.from_log(log, task).apply(task), world) for log in logs))
        yield name, *(f"{each:.1f}" for each in (expected_loss(task, world), *learned, expected_loss(world, world)))


def played(task, cases, target, noise, rng):
    """Return the log of inquiries that `cases` answer, the share right, and the mean number of questions."""
    log, right, questions = [], [], []
    for case in cases:
        inquiry = wa.Inquiry(task)
        while isinstance(step := inquiry.next(), wa.Ask):
            variable = inquiry.variable(step.variables[0])
            code = variable.code(case[variable.name])
            if code is not None and rng.random() < noise:
                code = (code + rng.randrange(1, variable.size)) % variable.size
            inquiry.observe(step.id, {variable.name: None if code is None else variable.values[code]})
        inquiry.confirm({target: case[target]})
        log.append(inquiry.to_json())
        right.append(step.values[target] == case[target])
        questions.append(len(inquiry.receipts) - 1)
    return log, f"{mean(right):.1%}, {mean(questions):.1f}"


def real_tables(folder):
    for name, size in (("soybean", 227), ("mushroom", 400)):
        rng = Random(0)
        with (folder / "tables" / f"{name}.csv").open() as file:
            rows = list(csv.DictReader(file))
        rng.shuffle(rows)
        task = wa.Task.from_table(rows[:size], target="class")
        favoured = rows[0]["class"]
        for world, noise in (("as the table", 0), ("one class 8 times as common", 0), ("20% of answers wrong", 0.2)):
            parts = rows[size : 2 * size], rows[2 * size : 3 * size]
            if "class" in world:
                parts = [
                    rng.choices(part, [1 + 7 * (row["class"] == favoured) for row in part], k=size) for part in parts
                ]
            log, _ = played(task, parts[0], "class", noise, rng)
            learned = Learned.from_log(log, task).apply(task)
            alarms = ", ".join(dict.fromkeys(alarm.kind for alarm in health(log, task).alarms)) or "none"
            yield (
                name,
                world,
                alarms,
                *(played(each, parts[1], "class", noise, Random(1))[1] for each in (task, learned)),
            )


def seconds():
    task = random_task(4)
    for count in (200, 2_000):
        log = simulated_log(task, task, count, confirmed=0.3)
        jobs = (
            lambda log: health(log, task).to_dict(),
            lambda log: Learned.from_log(log, task),
            lambda log: replay(log, task),
        )
        times = []
        for job in jobs:
            start = time.process_time()
            job(log)
            times.append(f"{time.process_time() - start:.2f}")
        yield f"{count:,} ({len(set(log)):,} distinct)", *times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--seeds", type=int, default=40)
    options = parser.parse_args()
    print_table(
        ["sound task (simulated)", "inquiries a log", "logs with an alarm", "95% upper bound", "stated rate"],
        false_alarms(options.seeds),
    )
    print_table(
        [
            "fault (simulated)",
            "truth confirmed",
            "alarm",
            "blamed exactly",
            "a sound part blamed",
            "alarm after learning",
        ],
        detection(options.seeds),
    )
    print_table(
        [
            "expected loss (simulated)",
            "as declared",
            "learned, truth confirmed",
            "learned, none confirmed",
            "the true task",
        ],
        repair(max(options.seeds // 4, 1)),
    )
    if options.data:
        print_table(
            ["table", "new cases", "alarms", "as declared: right, questions", "learned: right, questions"],
            real_tables(options.data),
        )
    print_table(["CPU seconds for a log of", "health report", "learning", "replay"], seconds())


if __name__ == "__main__":
    main()
