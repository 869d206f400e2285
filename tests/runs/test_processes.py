"""Whole processes: killed, interrupted, and sharing a store."""

import json
import signal
import subprocess
import sys
import threading
import time
from collections import Counter

import pytest
from model_players import most_even

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

CALLS = 24  # the forks of a tree over 25 distinct rows


@pytest.fixture
def start(stub, tmp_path):
    processes = []

    def started(*options):
        arguments = ["bench", "oqa", "--table", "places-25", "--model", "openai:m", "--base-url", stub.url, "--json"]
        command = [sys.executable, "-c", "from worthasking_cli.main import main; main()", *arguments, *options]
        processes.append(
            subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        )
        return processes[-1]

    stub.answer = most_even
    yield started
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def held(stub):
    """Once 7 calls are answered, hold 2 in flight. Returns a function that waits for that, and gives the release."""
    release = threading.Event()

    def answer(call):
        if stub.calls.index(call) >= 7:
            release.wait(120)
        return most_even(call)

    def wait():
        deadline = time.monotonic() + 120
        while len(stub.calls) < 9 and time.monotonic() < deadline:
            time.sleep(0.01)
        return release.set

    stub.answer = answer
    return wait


def finish(process):
    return json.loads(process.communicate(timeout=120)[0])


def test_lost_results_after_a_kill_only_the_calls_in_flight_are_repeated(start, held, stub, tmp_path):
    process = start("--concurrency", "2")
    release = held()
    process.kill()
    process.wait()
    release()
    assert finish(start())["bought"]["calls"] == CALLS - 7
    repeated = [turns for turns, count in Counter(str(call.turns) for call in stub.calls).items() if count > 1]
    assert repeated == [str(call.turns) for call in stub.calls[7:9]]
    assert [path.name for path in tmp_path.iterdir()] == ["worthasking-runs.sqlite"]


def test_ctrl_c_keeps_the_calls_in_flight_and_sends_no_more(start, held, stub):
    process = start("--concurrency", "2")
    release = held()
    process.send_signal(signal.SIGINT)
    assert "Waiting for the calls in flight" in next(line for line in process.stderr if "Compiling" not in line)
    release()
    document = finish(process)
    assert (process.returncode, document["stopped"]["cause"]) == (130, "interrupted")
    assert document["bought"]["calls"] == len(stub.calls) == 9


def test_a_second_ctrl_c_does_not_wait(start, held):
    process = start("--concurrency", "2")
    release = held()
    process.send_signal(signal.SIGINT)
    next(line for line in process.stderr if "Waiting" in line)
    process.send_signal(signal.SIGINT)
    assert (finish(process)["bought"]["calls"], process.returncode) == (7, 130)
    release()


def test_two_processes_share_a_store_and_buy_each_call_once(start, stub):
    stub.latency_seconds = 0.1
    first, second = map(finish, [start(), start()])
    assert (first["players"], len(stub.calls)) == (second["players"], CALLS)
