"""Scripted models for the stub. They know only what the prompt tells them, as a real model does."""

import csv
import json
import random
import threading
import time
from collections import Counter
from functools import cache

from model_stub import BROKEN_JSON, DROP, error


@cache
def _table(system):
    return list(csv.DictReader(system.split("\n\n")[3].splitlines()))


def splits(call):
    """Return, for each attribute that still tells something, how many rows give each answer."""
    rows = _table(call.system)
    for message in call.turns[2::2]:
        attribute, _, answer = message.splitlines()[0].partition(": ")
        if attribute in rows[0]:
            rows = [row for row in rows if (row[attribute] or "(blank)") == answer]
    counts = {attribute: Counter(row[attribute] for row in rows) for attribute in list(rows[0])[1:]}
    return {attribute: list(count.values()) for attribute, count in counts.items() if len(count) > 1}


def first_useful(call):
    return json.dumps({"attribute": next(iter(splits(call)))})


def most_even(call):
    counts = splits(call)
    return json.dumps({"attribute": min(counts, key=lambda attribute: sum(n * n for n in counts[attribute]))})


def flaky(player, share, hang_seconds, seed=0):
    """Return `player` behind a service that fails `share` of its calls. Which ones depends only on the seed."""
    attempts, lock = Counter(), threading.Lock()
    failures = [error(429, headers={"retry-after-ms": "20"}), error(500), error(529), "hang", BROKEN_JSON, DROP]

    def answer(call):
        with lock:
            attempts[history := json.dumps([call.model, call.turns])] += 1
            draw = random.Random(f"{seed} {attempts[history]} {history}")
        if draw.random() >= share:
            return player(call)
        if (failure := draw.choice(failures)) == "hang":
            time.sleep(hang_seconds)
            return DROP
        return failure

    return answer
