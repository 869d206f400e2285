"""`bench oqa` against a loopback stub: failures, kills, shared calls and throughput, beside the official SDK.

Run: python benchmarks/models.py
The models are scripted, so this measures the harness alone. Calls are counted and timed at the server.
"""

import argparse
import asyncio
import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from model_players import first_useful, flaky, most_even
from model_stub import Stub

LATENCY_SECONDS = 0.2
CONCURRENCY = 8
KILLS = 20
ENVIRONMENT = os.environ | {"OPENAI_API_KEY": "test"}


def start(stub, store, *options, table="places-100"):
    program = [sys.executable, "-c", "from worthasking_cli.main import main; main()", "bench", "oqa", "--json"]
    arguments = ["--table", table, "--model", "openai:m", "--base-url", stub.url, "--store", store, *options]
    return subprocess.Popen([*program, *map(str, arguments)], stdout=subprocess.PIPE, env=ENVIRONMENT)


def bench(*arguments, **options):
    return json.loads(start(*arguments, **options).communicate()[0])


def busy_seconds(calls):
    return max(call.ended for call in calls) - min(call.started for call in calls)


def fewest_rounds(calls):
    """Schedule the tree's calls by longest chain first, which is optimal for equal tasks on a tree (Hu, 1961)."""
    children, height = defaultdict(list), Counter()
    for turns in sorted((tuple(call.turns) for call in calls), key=len, reverse=True):
        height[turns[:-2]] = max(height[turns[:-2]], height[turns] + 1)
        children[turns[:-2]].append(turns)
    ready, rounds = children[()], 0
    while ready:
        ready.sort(key=height.__getitem__, reverse=True)
        ready = ready[CONCURRENCY:] + [child for turns in ready[:CONCURRENCY] for child in children[turns]]
        rounds += 1
    return rounds


def failures(folder):
    with Stub(most_even) as stub:
        clean = bench(stub, folder / "clean.sqlite")
    with Stub(flaky(most_even, 0.3, hang_seconds=2)) as stub:
        troubled = bench(stub, folder / "troubled.sqlite", "--timeout", 1)
    failed = len(stub.calls) - troubled["total"]["calls"]
    same = (troubled["players"], troubled["total"]) == (clean["players"], clean["total"])
    figure = f"{'equal' if same else 'DIFFERENT'}, with {failed} of {len(stub.calls)} attempts failing"
    yield "Results with 30% of calls failing, against a clean run's", figure


def stored_requests(store):
    with closing(sqlite3.connect(store)) as database:
        return {json.dumps(json.loads(row[0])["sent"]) for row in database.execute("SELECT reply FROM replies")}


def kills(folder):
    store, draw, stored = folder / "killed.sqlite", random.Random(0), set()
    lost = bought_again = most_repeated = 0
    with Stub(most_even, latency_seconds=0.03) as stub:
        for start_number in range(KILLS + 1):
            before, process = len(stub.calls), start(stub, store, table="multiway-300")
            while len(stub.calls) == before and process.poll() is None:
                time.sleep(0.001)
            if start_number < KILLS:
                time.sleep(draw.uniform(0, 0.06))
                assert process.poll() is None, "the run ended before its last kill"
                process.kill()
            output = process.communicate()[0]
            time.sleep(0.1)
            sent, now = {json.dumps(call.body) for call in stub.calls[before:]}, stored_requests(store)
            lost, bought_again = lost + len(stored - now), bought_again + len(sent & stored)
            most_repeated, stored = max(most_repeated, len(sent - now)), now
    calls = json.loads(output)["total"]["calls"]
    yield f"After {KILLS} kills: stored replies lost, or bought again", f"{lost} and {bought_again}"
    figure = f"at most {most_repeated} a kill ({len(stub.calls) - calls} in all, for {calls} replies)"
    yield f"After {KILLS} kills: calls repeated", figure


async def sdk_games(stub, table, count):
    """Play unshared games, as the paper does, through the official SDK."""
    from openai import AsyncOpenAI

    from worthasking.oqa import Game
    from worthasking.studies.oqa_dialogue import Dialogue

    game, slots = Game(table), asyncio.Semaphore(CONCURRENCY)
    dialogue = Dialogue(game)

    async def play_one(client, play):
        replies = []
        while not play.finished:
            request = dialogue.request(play, replies, assisted=False)
            roles = ["system", *["user", "assistant"] * len(replies), "user"]
            texts = [request.system, *request.turns]
            messages = [{"role": role, "content": text} for role, text in zip(roles, texts, strict=True)]
            async with slots:
                completion = await client.chat.completions.create(model="m", messages=messages, temperature=0)
            replies.append(completion.choices[0].message.content)
            play.ask(dialogue.question_in(replies[-1]))

    async with AsyncOpenAI(base_url=stub.url, api_key="test") as client:
        await asyncio.gather(*(play_one(client, game.start(row)) for row in game.draw_targets(count)))


def sharing_and_throughput(folder):
    for table, player in (("places-100", most_even), ("animals-100", first_useful), ("multiway-300", most_even)):
        with Stub(player, LATENCY_SECONDS) as stub:
            bench(stub, folder / f"{table}.sqlite", table=table)
        ours, name = stub.calls, f"{table}, {player.__name__.replace('_', ' ')}"
        best_seconds, seconds = fewest_rounds(ours) * LATENCY_SECONDS, busy_seconds(ours)
        figure = f"{best_seconds / seconds:.1%} ({seconds:.2f} s against {best_seconds:.1f} s)"
        yield f"Throughput at 200 ms ({name})", figure
        if table.endswith("100"):
            with Stub(player, LATENCY_SECONDS) as stub:
                asyncio.run(sdk_games(stub, table, 30))
            theirs = stub.calls
            figure = f"{len(ours) / len(theirs):.2f} ({len(ours)} against {len(theirs)})"
            yield f"Calls for all 100 targets, over 30 unshared games ({name})", figure
            figure = f"{busy_seconds(theirs) / seconds * 100 / 30:.1f}x ({busy_seconds(theirs):.2f} s for its 30)"
            yield f"Games a second, over the OpenAI SDK's ({name})", figure


def resuming(folder):
    for repeats in (1, 10):
        with Stub(most_even) as stub:
            arguments = (stub, folder / "resumed.sqlite", "--repeats", repeats)
            bench(*arguments)
            before, started = len(stub.calls), time.perf_counter()
            calls = bench(*arguments)["total"]["calls"]
            figure = f"{len(stub.calls) - before} calls, {time.perf_counter() - started:.1f} s"
        yield f"Rerunning a finished run of {calls} calls, whole process", figure


def main():
    measures = {each.__name__: each for each in (failures, kills, sharing_and_throughput, resuming)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not used: the tables are built in")
    parser.add_argument("--only", choices=measures)
    only = parser.parse_args().only
    print("| measure | figure |\n| --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        for name in [only] if only else measures:
            for row in measures[name](Path(folder)):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
