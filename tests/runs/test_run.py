"""Nothing paid for is lost or bought twice, and limits hold with calls in flight."""

import asyncio
import shutil
import sqlite3
import threading
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from model_stub import DROP, Raw, Text, error

from worthasking.errors import InputError
from worthasking.models import Model, Request, Usage
from worthasking.runs import Limits, Run
from worthasking.runs.store import Store

PROMPTS = [f"question {number}" for number in range(30)]


@pytest.fixture
def store(tmp_path):
    return tmp_path / "runs.sqlite"


@pytest.fixture
def run_once(stub, store):
    """Return a coroutine function that asks `prompts` all at once, and gives the run and its replies."""

    async def sit(prompts=PROMPTS, name="openai:m", repeat=0, dry_run=False, cap=20, **limits):
        model = Model(name, base_url=stub.url, max_output_tokens=cap, attempts=2)
        async with Run("test", {}, [model], store=store, limits=Limits(**limits), dry_run=dry_run) as run:
            replies = await asyncio.gather(*(run.call(model, Request(prompt), repeat) for prompt in prompts))
            run.document = run.finish({})
        return run, replies

    stub.answer = lambda call: f"{call.model} on {call.prompt}"
    return sit


@pytest.fixture
def ask(run_once):
    return lambda *arguments, **options: asyncio.run(run_once(*arguments, **options))


def stored_count(store):
    with closing(sqlite3.connect(store)) as database:
        return database.execute("SELECT count(*) FROM replies").fetchone()[0]


def test_a_finished_run_costs_nothing_again_and_needs_no_key(stub, ask, monkeypatch):
    first, replies = ask()
    monkeypatch.delenv("OPENAI_API_KEY")
    second, again = ask()
    assert again == replies
    assert (len(stub.calls), first.bought.calls, second.bought.calls, second.total.tokens) == (30, 30, 0, 30 * 110)


def test_lost_results_each_reply_is_on_disk_before_the_next_call(stub, ask, store):
    stub.answer = lambda call: str(stored_count(store))
    assert [int(reply.text) for reply in ask(PROMPTS[:5], concurrency=1)[1]] == [0, 1, 2, 3, 4]


def test_lost_results_each_reply_is_synced_to_the_disk_at_once(stub, ask, monkeypatch):
    synced = threading.Semaphore(0)
    monkeypatch.setattr("os.fsync", lambda file: synced.release())
    stub.script, stub.answer = ["True"], lambda call: str(synced.acquire(timeout=30))
    assert [reply.text for reply in ask(PROMPTS[:5], concurrency=1)[1]] == ["True"] * 5


def test_lost_results_a_resume_that_is_itself_interrupted_loses_nothing(stub, ask):
    for allowed in (7, 0, 9):
        stub.script = ["ok"] * allowed + [error(429, type="insufficient_quota")]
        assert ask(concurrency=1)[0].stopped.cause == "quota"
    run, replies = ask()
    assert (run.stopped, run.bought.calls, len(stub.calls)) == (None, 14, 33)
    assert all(reply.answered for reply in replies)


def test_lost_run_null_text_is_stored_and_not_bought_again(stub, ask):
    stub.script = [Text(None, "cut_off")]
    assert [ask(["hi"])[1][0].outcome for _ in range(2)] == ["cut_off", "cut_off"]
    assert len(stub.calls) == 1


def test_an_empty_reply_is_bought_once_a_run_until_it_is_answered_and_none_is_thrown_away(stub, ask, store):
    stub.script = [Text(None), Text(None)]
    outcomes = [[reply.outcome for reply in ask(["hi", "hi"])[1]] for _ in range(4)]
    assert outcomes == [["empty"] * 2] * 2 + [["answered"] * 2] * 2
    assert len(stub.calls) == stored_count(store) == 3


@pytest.mark.parametrize(
    ("reason", "outcome", "calls"), [("model_length", "cut_off", 1), ("insufficient_system_resource", "answered", 2)]
)
def test_a_stored_reply_that_was_taken_for_an_answer_is_read_again(stub, ask, store, reason, outcome, calls):
    ask(["hi"])
    with closing(sqlite3.connect(store, isolation_level=None)) as database:
        database.execute(
            "UPDATE replies SET reply = json_set(reply, '$.received.choices[0].finish_reason', ?)", [reason]
        )
    assert (ask(["hi"])[1][0].outcome, len(stub.calls)) == (outcome, calls)


def test_a_moderated_call_is_kept_and_leaves_the_totals_known(stub, ask):
    stub.script = [error(400, code="content_filter")]
    ask(name="openai:gpt-4.1")
    total = ask(name="openai:gpt-4.1")[0].document["total"]
    assert (total["outcomes"], total["tokens"], len(stub.calls)) == ({"answered": 29, "refused": 1}, 29 * 110, 30)


def test_a_cost_limit_holds_when_replies_cost_more_than_the_list_price(stub, ask):
    # At the list price each would cost $0.008.
    usage = {"prompt_tokens": 10, "completion_tokens": 1000, "cost": 0.03}
    stub.answer, stub.latency_seconds = lambda call: Raw(200, {**Text("ok").body(call), "usage": usage}), 0.02
    run, _ = ask(name="openai:gpt-4.1", cap=1000, max_dollars=0.1)
    assert (run.stopped.cause, run.total.dollars) == ("budget", pytest.approx(0.09))


@pytest.mark.parametrize(("before", "after"), [(None, 0o600), (0o644, 0o600), (0o640, 0o640), (0o664, 0o660)])
def test_a_store_is_not_readable_by_everyone(store, before, after):
    if before:
        Store(store).close()
        store.chmod(before)
    with closing(Store(store)) as opened:
        opened.save_result("run", {})
        assert {path.stat().st_mode & 0o777 for path in store.parent.iterdir()} == {after}


def test_a_failed_call_is_tried_again_by_the_next_run(stub, ask):
    stub.script = [error(500)] * 2
    assert ask(["hi"])[0].document["errors"] == ["openai:m: HTTP 500: Something went wrong."]
    assert ask(["hi"])[1][0].answered


def test_cache_collision_each_model_has_its_own_replies(ask):
    texts = [ask(["hi"], name)[1][0].text for name in ("openai:a", "openai:b", "gemini:c", "gemini:d")]
    assert texts == ["a on hi", "b on hi", "c on hi", "d on hi"]


def test_cache_collision_the_key_holds_the_endpoint_the_version_and_every_parameter():
    name, request = "anthropic:claude-haiku-4-5", Request("hi")
    model, newer = Model(name), Model(name)
    newer.rules = newer.rules.model_copy(update={"api_version": "2026-10-21"})
    models = [model, newer, Model(name, base_url="http://127.0.0.1:1"), Model(name, max_output_tokens=5)]
    requests = [Request("ho"), Request("hi", "system"), Request("hi", temperature=1), Request("hi", schema={"a": 1})]
    assert len({each.fingerprint(request) for each in models} | set(map(model.fingerprint, requests))) == 8
    assert Model(name, api_key="another").fingerprint(request) == model.fingerprint(request)


def test_cache_collision_each_repeat_is_its_own_sample(stub, ask):
    stub.script = ["first", "second"]
    assert [ask(["hi"], repeat=repeat)[1][0].text for repeat in (0, 1, 0, 1)] == ["first", "second"] * 2


def test_equal_calls_at_once_are_bought_once(stub, ask):
    assert (ask(["hi"] * 9)[0].total.calls, len(stub.calls)) == (1, 1)


def test_two_runs_on_one_store_buy_each_call_once(stub, run_once, store):
    async def both():
        return await asyncio.gather(run_once(), run_once())

    stub.latency_seconds = 0.02
    (_, first), (_, second) = asyncio.run(both())
    assert (first, len(stub.calls)) == (second, 30)
    assert [path.name for path in store.parent.iterdir()] == [store.name]


def test_stalled_run_a_quota_error_sends_nothing_more_and_keeps_what_was_in_flight(stub, ask, store, monkeypatch):
    stopped, stop = threading.Event(), Run.stop
    monkeypatch.setattr(Run, "stop", lambda *arguments: stop(*arguments) or stopped.set())
    stub.script, stub.answer = [error(429, type="insufficient_quota")], lambda call: stopped.wait(60) and "ok"
    run, replies = ask()
    assert run.stopped.cause == "quota"
    assert len(stub.calls) <= 8
    assert stored_count(store) == sum(reply.answered for reply in replies) == len(stub.calls) - 1


def test_a_run_whose_calls_all_fail_stops(stub, ask):
    stub.answer = lambda call: error(400)
    assert (ask(concurrency=1)[0].stopped.cause, len(stub.calls)) == ("failures", 10)


def test_nothing_is_spent_on_one_model_while_another_has_no_key(stub, store, monkeypatch):
    async def sit(models):
        async with Run("test", {}, models, store=store) as run:
            return (await run.call(models[0], Request("hi"))).outcome, run.stopped.cause

    monkeypatch.delenv("XAI_API_KEY")
    assert asyncio.run(sit([Model("openai:m", base_url=stub.url), Model("xai:m")])) == ("not_sent", "setup")
    assert not stub.calls


def test_a_reply_is_stored_even_if_its_caller_is_cancelled(stub, store):
    async def sit(model):
        async with Run("test", {}, [model], store=store) as run:
            caller = asyncio.create_task(run.call(model, Request("hi")))
            while not stub.calls:
                await asyncio.sleep(0.01)
            caller.cancel()

    stub.latency_seconds = 0.2
    asyncio.run(sit(Model("openai:m", base_url=stub.url)))
    assert stored_count(store) == 1


@pytest.mark.parametrize("concurrency", [1, 3])
def test_concurrency_is_never_passed(stub, ask, concurrency):
    stub.latency_seconds = 0.01
    ask(concurrency=concurrency)
    assert stub.most_in_flight <= concurrency


def test_the_most_urgent_call_takes_the_next_free_slot(stub, store):
    async def sit(model):
        async with Run("test", {}, [model], store=store, limits=Limits(concurrency=1)) as run:

            async def chain():
                for prompt in ("first", "its urgent sequel"):
                    await run.call(model, Request(prompt), priority=9)

            await asyncio.gather(chain(), run.call(model, Request("low")), run.call(model, Request("high"), priority=1))

    asyncio.run(sit(Model("openai:m", base_url=stub.url)))
    assert [call.prompt for call in stub.calls] == ["first", "its urgent sequel", "high", "low"]


def test_the_rate_limit_spaces_every_attempt(stub, ask, monkeypatch):
    slept, sleep = [], asyncio.sleep
    monkeypatch.setattr("worthasking.runs.budget.time", SimpleNamespace(monotonic=lambda: 0.0))
    monkeypatch.setattr("asyncio.sleep", lambda seconds: slept.append(seconds) or sleep(0 if seconds == 6 else seconds))
    stub.script = [error(500)]
    ask(PROMPTS[:3], calls_per_minute=10)
    assert (len(stub.calls), slept.count(6)) == (4, 3)


@pytest.mark.parametrize("limit", [{"max_tokens": 5000}, {"max_dollars": 5000 * 8e-6}])
def test_a_budget_holds_with_calls_in_flight_and_over_resumes(stub, ask, limit):
    # Every reply reaches its cap, and costs 10 * $2 + 1,000 * $8 a million.
    stub.answer, stub.latency_seconds = lambda call: Text("ok", input_tokens=10, output_tokens=1000), 0.02
    for _ in range(2):
        run, _ = ask(name="openai:gpt-4.1", cap=1000, **limit)
        assert (run.stopped.cause, len(stub.calls)) == ("budget", 4)
    assert (ask(name="openai:gpt-4.1", cap=1000)[0].stopped, len(stub.calls)) == (None, 30)


def test_a_budget_is_used_up_although_few_holds_fit_at_once(stub, ask):
    assert ask(cap=2000, max_tokens=30 * 110 + 2600)[0].stopped is None


@pytest.mark.parametrize("unknown", [DROP, Raw(200, {"choices": [{"message": {"content": "ok"}}]})])
def test_a_charge_that_is_unknown_counts_at_its_most(stub, ask, unknown):
    stub.answer = lambda call: unknown
    assert (ask(cap=1000, max_tokens=3500)[0].stopped.cause, len(stub.calls)) == ("budget", 2)


def test_a_cost_limit_on_a_model_with_no_price_is_refused(stub, ask):
    with pytest.raises(InputError, match="No price is known for openai:m"):
        ask(max_dollars=1)


def test_a_total_with_an_unknown_part_is_unknown(stub, ask):
    stub.script = [Raw(200, {"choices": [{"message": {"content": "ok"}}]})]
    total = ask(name="openai:gpt-5.5")[0].document["total"]
    assert (total["calls"], total["tokens"], total["dollars"]) == (30, None, None)


def test_a_dry_run_sends_and_writes_nothing_and_leaves_out_what_is_stored(stub, ask, store):
    forecast = ask(name="openai:gpt-4.1", dry_run=True)[0].document
    assert (forecast["calls"], stub.calls, store.exists()) == (30, [], False)
    assert forecast["dollars"] == pytest.approx((forecast["tokens"] - 600) * 2e-6 + 600 * 8e-6)
    ask(PROMPTS[:12], name="openai:gpt-4.1")
    forecast = ask(name="openai:gpt-4.1", dry_run=True)[0].document
    assert (forecast["calls"], forecast["stored_calls"]) == (18, 12)
    assert forecast["most_tokens"] - forecast["tokens"] == 18 * (20 - 10)  # the stored replies took 10 of their 20


def test_leaked_key_none_reaches_the_store(stub, ask, store):
    stub.script = [error(400, "sk-openai-0123456789abcdef"), "sk-openai-0123456789abcdef"]
    ask()
    assert b"0123456789abcdef" not in store.read_bytes()


@pytest.mark.parametrize(
    "limits", [{"concurrency": 0}, {"max_dollars": float("nan")}, {"max_tokens": -1}, {"calls_per_minute": 0}]
)
def test_a_senseless_limit_is_refused(limits):
    with pytest.raises(InputError):
        Limits(**limits)


@pytest.mark.parametrize(
    ("statement", "message"),
    [("PRAGMA user_version = 2", "version 2. Upgrade"), ("PRAGMA application_id = 7", "another program's database")],
)
def test_a_database_that_is_not_ours_is_refused_untouched(store, statement, message):
    Store(store).close()
    with closing(sqlite3.connect(store)) as database:
        database.execute(statement)
    before = store.read_bytes()
    with pytest.raises(InputError, match=message):
        Store(store)
    assert store.read_bytes() == before


def test_a_file_that_is_no_database_is_refused_untouched(store):
    store.write_text("name,legs\n" * 50)
    with pytest.raises(InputError, match="not a database"):
        Store(store)
    assert store.read_text() == "name,legs\n" * 50


def test_a_version_1_store_opens_and_its_keys_still_match(store):
    shutil.copy(Path(__file__).parents[1] / "fixtures" / "run_store_v1.sqlite", store)
    key = (Model("openai:m", base_url="http://127.0.0.1:1/v1").fingerprint(Request("hi")), 0)
    with closing(Store(store)) as opened:
        assert (opened.reply(key).text, opened.reply(key).usage) == ("hello", Usage(9, 2))
        assert opened.result()["kind"] == "oqa"


def test_a_store_in_a_read_only_folder_is_read_without_writing_there(tmp_path, monkeypatch):
    with closing(Store(path := tmp_path / "50% #1?.sqlite")) as written:
        written.save_result("run", {"kind": "oqa"})
    monkeypatch.setattr("os.access", lambda *_: False)  # permissions do not bind the superuser
    with closing(Store(path, create=False)) as opened:
        assert (opened.result(), list(tmp_path.iterdir())) == ({"kind": "oqa"}, [path])
