import csv
import gzip
import json
import re
import shutil
from functools import reduce
from pathlib import Path

import pytest
from audit.audit_helpers import ORDER_ID, TOOLS, call, refund, result, user, values, write
from hypothesis import given
from hypothesis import strategies as st

import worthasking as wa
from worthasking.audit import logs

LOGS = Path(__file__).parents[1] / "fixtures" / "logs"
WRITTEN_BY_SDKS = sorted(each for each in LOGS.glob("*.jsonl") if not each.stem.endswith(("no_content", "stored")))
SAID, ARGUMENTS = "Refund order A-1001.", {"order_id": "A-1002"}


@pytest.fixture(autouse=True)
def in_an_empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def assert_finds_the_wrong_refund(audit):
    data = audit.to_dict()
    assert (data["conversations"], data["calls"], data["skipped"]) == (1, 2, {})
    assert [(each["argument"], each["value"]) for each in audit.findings] == [("order_id", "A-1002")]


@pytest.mark.parametrize("path", WRITTEN_BY_SDKS, ids=lambda path: path.stem)
def test_what_real_sdks_wrote(path):
    audit = wa.audit(path)
    assert_finds_the_wrong_refund(audit)
    assert audit.findings[0]["call_id"] == (None if path.stem == "openinference_gemini" else "call_2")
    assert ("no definition" in str(audit)) == (path.stem == "otel_console")


def test_content_that_was_not_recorded_gives_no_guess():
    hidden = [
        {"run_type": "llm", "inputs": {}, "outputs": call("refund", **ARGUMENTS)},
        {"messages": [user("[REDACTED]"), call("refund", **ARGUMENTS)]},
        {"request": {"input": "Yes.", "previous_response_id": "r1"}, "response": call("refund", **ARGUMENTS)},
    ]
    audit = wa.audit([LOGS / "otel_no_content.jsonl", *hidden])
    assert (audit.calls, audit.findings, audit.unjudged, audit.to_dict()["skipped"]["without content"]) == (0, [], 5, 6)
    assert "content is not in the log" in str(audit)


@pytest.mark.parametrize("name", ["otel_no_content", "adk_no_content"])
def test_calls_are_counted_where_a_tracer_kept_no_content(name):
    audit = wa.audit(LOGS / f"{name}.jsonl")
    assert (audit.calls, audit.unjudged) == (0, 2)


@pytest.mark.parametrize("name", ["openinference_stored", "openllmetry_stored"])
def test_a_span_that_continues_a_vendors_history_is_counted_and_not_judged(name):
    audit = wa.audit(LOGS / f"{name}.jsonl")
    assert (audit.calls, audit.findings, audit.unjudged) == (1, [], 1)


def lines_of(name):
    return [json.loads(line) for line in (LOGS / f"{name}.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(
    "name", ["openinference_langchain", "adk", "langfuse_langchain", "langsmith_langchain", "vercel"]
)
def test_calls_are_counted_in_a_trace_that_lacks_the_models_records(name):
    def is_models(record):
        return record.get("name", "").startswith(("ChatOpenAI", "generate_content", "ai.generateText.do"))

    rest = [each for _, each in logs.records(LOGS / f"{name}.jsonl", logs.Skipped()) if not is_models(each)]
    assert wa.audit([*rest, refund()]).unjudged == 2


@pytest.mark.parametrize("form", ["jsonl", "parquet", "nested"])
def test_phoenix_tables(form):
    """Phoenix gives each attribute a column, and puts the numbered ones together as lists."""

    def gathered(flat):
        fields, lists = {}, {}
        for key, value in flat.items():
            if found := re.fullmatch(r"(.*?)\.(\d+)\.(.*)", key):
                lists.setdefault(found[1], {}).setdefault(int(found[2]), {})[found[3]] = value
            else:
                fields[key] = value
        return fields | {name: [gathered(items[it]) for it in sorted(items)] for name, items in lists.items()}

    def nested(value):
        if not isinstance(value, dict):
            return [nested(each) for each in value] if isinstance(value, list) else value
        tree = {}
        for key, each in value.items():
            *path, last = key.split(".")
            reduce(lambda node, name: node.setdefault(name, {}), path, tree)[last] = nested(each)
        return tree

    spans = [gathered(each["attributes"]) for each in lines_of("openinference_openai")]
    rows = [{"context.span_id": "s", **{f"attributes.{key}": it for key, it in each.items()}} for each in spans]
    if form == "parquet":
        arrow = pytest.importorskip("pyarrow")
        pytest.importorskip("pyarrow.parquet").write_table(arrow.Table.from_pylist(rows), "spans.parquet")
    else:
        write("spans.jsonl", rows if form == "jsonl" else [{"attributes": nested(each)} for each in spans])
    assert_finds_the_wrong_refund(wa.audit("."))


def test_litellms_spend_logs():
    rows = [
        {"messages": {}, "response": each["response"]}
        | {"proxy_server_request": {"messages": each["messages"], **each["model_parameters"]}}
        for each in lines_of("litellm")
    ]
    assert_finds_the_wrong_refund(wa.audit(rows))


LISTED = call("refund", **ARGUMENTS)["tool_calls"]
UI_CALL = {"type": "tool-refund", "toolCallId": "c", "state": "input-available", "input": ARGUMENTS}
VERCEL_CALL = {"type": "tool-call", "toolCallId": "c", "toolName": "refund", "args": ARGUMENTS}


def generation(output, history=(SAID,)):
    return {"traceId": "t", "type": "GENERATION", "input": list(history), "output": output}


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize(
    "output",
    [
        {"role": "assistant", "content": "", "additional_kwargs": {"tool_calls": LISTED}},
        {"role": "assistant", "content": "", "additional_kwargs": {"function_call": LISTED[0]["function"]}},
        {"content": "", "additional_kwargs": {"tool_calls": LISTED}},
        {"role": "assistant", "tool_calls": json.dumps(LISTED)},
        {"role": "assistant", "content": json.dumps(LISTED)},
        {"role": "assistant", "content": json.dumps({"name": "refund", "arguments": ARGUMENTS})},
        {"role": "assistant", "content": [{"type": "text", "text": "Yes."}, VERCEL_CALL]},
        {"toolCalls": [VERCEL_CALL]},
        [VERCEL_CALL],
        LISTED,
        {"name": "refund", "arguments": ARGUMENTS},
    ],
)
def test_a_call_is_judged_wherever_a_logger_put_it(output, as_text):
    audit = wa.audit(generation(json.dumps(output) if as_text else output))
    assert (values(audit), audit.calls, audit.unjudged) == ([(1, "A-1002")], 1, 0)


@pytest.mark.parametrize(
    "record",
    [
        generation({"plan": {"steps": LISTED}}),
        generation(json.dumps(call("refund", **ARGUMENTS))[:-12]),
        generation({"role": "assistant", "content": f"<tool_call>{json.dumps(LISTED[0]['function'])}</tool_call>"}),
        generation({"role": "assistant", "content": "Done.", "actions": LISTED}),
        generation(call("refund", **ARGUMENTS), [{"role": "boss", "content": SAID}]),
        generation(call("refund", **ARGUMENTS), [user("__REDACTED__")]),
        generation(call("refund", **ARGUMENTS), [result("Found.", "call_0")]),
        {"messages": [user(SAID), {"role": "assistant", "parts": [UI_CALL]}]},
        {"attributes": {"gen_ai.operation.name": "chat"}, "events": [{"attributes": {"message": json.dumps(LISTED)}}]},
        {"messages": [user(SAID)], "made": LISTED},
        {"steps": [{"tool": "refund", "args": ARGUMENTS}]},
        {"traceId": "t", "type": "TOOL", "name": "refund", "input": ARGUMENTS},
        generation(call("refund", **ARGUMENTS), []) | {"modelParameters": {"system": "openai.chat"}},
        {"span": {"llm.output_messages.0.message.tool_calls.0.tool_call.function.arguments": json.dumps(ARGUMENTS)}},
        {"id": "t", "observations": [], "output": call("refund", **ARGUMENTS)},
        {"id": "t", "observations": ["o1"], "output": call("refund", **ARGUMENTS)},
    ],
)
def test_a_call_that_cannot_be_judged_is_counted_and_fails_the_check(cli, record):
    write("log.jsonl", [record, refund("B-2002", "B-2002")])
    done = cli("audit", "log.jsonl", "--fail-above", 0.49)
    assert (done.code, "not judged: 1." in done.out, "log.jsonl, line 1" in done.out) == (1, True, True)
    assert cli("audit", "log.jsonl", "--fail-above", 0.5).code == 0


def test_definitions_that_langfuse_keeps_apart_from_the_input():
    echoed = {"object": "response", "output": LISTED, "tools": TOOLS}
    in_metadata = {"metadata": json.dumps({"tools": [json.dumps(each) for each in TOOLS]})}
    for record in (generation(echoed), generation(LISTED) | in_metadata):
        audit = wa.audit(record)
        assert (audit.calls, audit.to_dict()["notes"]) == (1, [])


def test_a_call_in_a_line_that_was_cut_short_is_counted():
    Path("log.jsonl").write_text(f"{json.dumps(refund())[:-9]}\n{json.dumps(refund())}\n")
    assert wa.audit("log.jsonl").unjudged == 1


def test_an_unknown_block_loses_no_call():
    odd = {"messages": [{"role": "user", "content": [{"type": "hologram"}]}, *refund()["messages"]]}
    audit = wa.audit([odd, refund("B-1", "B-2002")])
    assert audit.calls + audit.unjudged == 2 and "B-2002" in dict(values(audit)).values()


def test_what_a_user_or_a_tool_quotes_is_no_call():
    pasted = json.dumps([{"type": "text", "name": "A-1002"}, *LISTED])
    messages = [user(pasted), call("get_order", order_id="A-1002"), result(json.dumps(LISTED))]
    audit = wa.audit({"messages": messages, "tools": TOOLS})
    assert (audit.calls, audit.unjudged, audit.findings) == (1, 0, [])


def test_a_result_logged_as_the_text_of_a_users_message_is_not_their_word():
    blocks = json.dumps([{"type": "tool_result", "tool_use_id": "call_1", "content": "Found."}])
    record = {"messages": [user(SAID), call("get_order"), user(blocks)]}
    (transcript,) = logs.transcripts(logs.records(record, logs.Skipped()), logs.Skipped())
    assert [(each.kind, each.text) for each in transcript.parts][2:] == [("result", "Found.")]


@pytest.mark.parametrize("key", ["system_instruction", "systemInstruction"])
@pytest.mark.parametrize("form", [str, lambda text: [text], lambda text: {"role": "user", "parts": [{"text": text}]}])
def test_geminis_system_instruction_is_a_source(key, form):
    request, prompt = {"contents": "Refund my order."}, {key: form("The customer's order id is A-1002.")}
    audits = [
        wa.audit({"request": request | each, "response": {"candidates": [{"content": GEMINI_CALL}]}})
        for each in ({}, prompt, {"config": prompt})
    ]
    assert [(each.calls, len(each.findings)) for each in audits] == [(1, 1), (1, 0), (1, 0)]


def test_our_own_outputs_in_a_folder_are_not_logs(cli):
    write("log.jsonl", [refund()])
    shutil.copy(LOGS.parent / "marks_v1.json", "marks.json")
    first = cli("audit", ".", "--json")
    Path("result.json").write_text(first.out, encoding="utf-8")
    Path("windows.json").write_text(first.out, encoding="utf-16")
    assert cli("report", "result.json", "-o", "findings.csv").code == 0
    assert [cli("audit", ".", "--marks", "marks.json", "--fit", "profile.json").code for _ in range(2)] == [0, 0]
    assert cli("audit", ".", "--json").json == first.json
    assert "would replace" in cli("audit", ".", "--fit", "marks.json").err


@pytest.mark.parametrize("form", ["csv", "parquet", "array", "page"])
def test_langfuse_in_its_other_forms(form):
    rows = [json.loads(line) for line in (LOGS / "langfuse_openai.jsonl").read_text().splitlines()]
    exported = [
        {"trace_id": row["traceId"], "start_time": row["startTime"].replace("T", " ").rstrip("Z")}
        | {key: row.get(key) for key in ("type", "input", "output")}
        for row in rows
    ]
    path = Path(f"export.{form if form in ('csv', 'parquet') else 'json'}")
    if form == "csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([exported[0].keys(), *(row.values() for row in exported)])
    elif form == "parquet":
        pytest.importorskip("pyarrow.parquet").write_table(
            pytest.importorskip("pyarrow").Table.from_pylist(exported), path
        )
    else:
        path.write_text(json.dumps(rows if form == "array" else {"data": rows, "meta": {}}, indent=2))
    assert_finds_the_wrong_refund(wa.audit(path))


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_an_export_that_pandas_or_a_spreadsheet_saved_again(separator):
    """pandas writes its index as a column with no name."""
    columns = ["traceId", "startTime", "type", "input", "output"]
    rows = [[number, *map(row.get, columns)] for number, row in enumerate(lines_of("langfuse_openai"))]
    with Path("export.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([["", *columns], *rows])
    assert_finds_the_wrong_refund(wa.audit("export.csv"))


def test_a_definition_filed_as_a_result_is_no_source():
    schema = {**ORDER_ID, "properties": {"order_id": {"type": "string", "examples": ["A-1002"]}}}
    filed = {"role": "tool", "content": {"type": "function", "function": {"name": "refund", "parameters": schema}}}
    row = {"traceId": "t", "type": "GENERATION", "input": [user("Refund me."), filed]}
    assert values(wa.audit(row | {"output": call("refund", **ARGUMENTS)})) == [(1, "A-1002")]


RESPONSES_CALL = {"type": "function_call", "call_id": "c", "name": "refund", "arguments": json.dumps(ARGUMENTS)}
ANTHROPIC_CALL = {
    "role": "assistant",
    "content": [{"type": "tool_use", "id": "c", "name": "refund", "input": ARGUMENTS}],
}
GEMINI_CALL = {"role": "model", "parts": [{"functionCall": {"name": "refund", "args": ARGUMENTS}}]}
BEDROCK_CALL = {"role": "assistant", "content": [{"toolUse": {"toolUseId": "c", "name": "refund", "input": ARGUMENTS}}]}
REQUESTS_AND_RESPONSES = {
    "chat": ({"messages": [user(SAID)], "tools": TOOLS}, {"choices": [{"message": call("refund", **ARGUMENTS)}]}),
    "responses": (
        {"input": SAID, "tools": [{"type": "function", "name": "refund", "parameters": ORDER_ID}]},
        {"object": "response", "output": [RESPONSES_CALL]},
    ),
    "anthropic": ({"messages": [user(SAID)], "tools": [{"name": "refund", "input_schema": ORDER_ID}]}, ANTHROPIC_CALL),
    "gemini": (
        {
            "contents": [{"role": "user", "parts": [{"text": SAID}]}],
            "tools": [{"functionDeclarations": [{"name": "refund", "parameters": ORDER_ID}]}],
        },
        {"candidates": [{"content": GEMINI_CALL}]},
    ),
    "bedrock": (
        {
            "messages": [{"role": "user", "content": [{"text": SAID}]}],
            "toolConfig": {"tools": [{"toolSpec": {"name": "refund", "inputSchema": {"json": ORDER_ID}}}]},
        },
        {"output": {"message": BEDROCK_CALL}},
    ),
}


@pytest.mark.parametrize("vendor", REQUESTS_AND_RESPONSES)
def test_each_vendors_request_and_response(vendor):
    request, response = REQUESTS_AND_RESPONSES[vendor]
    for record in ({"request": request, "response": response}, {**request, "response": response}):
        audit = wa.audit(record)
        assert (values(audit), audit.to_dict()["notes"]) == ([(1, "A-1002")], [])


def test_a_system_prompt_beside_the_messages_is_a_source():
    record = {"messages": [user("Refund my order."), ANTHROPIC_CALL]}
    assert wa.audit(record).findings
    assert not wa.audit(record | {"system": [{"type": "text", "text": "The customer's order id is A-1002."}]}).findings


def test_messages_with_no_record_around_them():
    first, second = refund()["messages"], refund("A-7", "A-8888")["messages"]
    write("lines.jsonl", first)
    audit = wa.audit(["lines.jsonl", write("lists.jsonl", [second, first])])
    assert sorted(values(audit)) == [(1, "A-1002"), (2, "A-8888"), (3, "A-1002")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_folder_of_files_as_people_save_them(encoding):
    text = json.dumps(refund("É-1001", "É-1002"), ensure_ascii=False, indent=4).replace("\n", "\r\n")
    Path("logs/old").mkdir(parents=True)
    Path("logs/a.json").write_bytes(text.encode(encoding))
    Path("logs/old/b.jsonl.1.gz").write_bytes(gzip.compress(text.encode(encoding)))
    Path("logs/notes.txt").write_text("Not a log.")
    audit = wa.audit("logs")
    assert (values(audit), audit.to_dict()["skipped"]) == ([(1, "É-1002"), (2, "É-1002")], {})


@given(st.data(), st.integers(1, 400))
def test_a_line_cut_anywhere_is_named_and_the_rest_goes_on(data, chunk_characters):
    lines = [json.dumps(refund(number=number)) for number in range(4)]
    broken = data.draw(st.integers(0, 3))
    lines[broken] = lines[broken][: data.draw(st.integers(1, len(lines[0]) - 1))]
    Path("log.jsonl").write_text("\n".join(lines))
    skipped = logs.Skipped()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(logs, "_CHUNK_CHARACTERS", chunk_characters)
        numbers = [each["number"] for _, each in logs.records("log.jsonl", skipped) if each]
    assert numbers == [each for each in range(4) if each != broken]
    assert [fault.split(":")[0] for fault in skipped.faults] == [f"log.jsonl, line {broken + 1}"]


def test_an_archive_that_was_cut_short_gives_what_it_holds():
    whole = gzip.compress(Path(write("log.jsonl", [refund(number=number**9) for number in range(400)])).read_bytes())
    Path("log.gz").write_bytes(whole[: len(whole) // 2])
    audit = wa.audit("log.gz")
    assert 100 < audit.calls < 250 and "cut short" in str(audit)


def test_records_of_the_wrong_shape_are_counted():
    odd = [{"messages": [{"role": "boss", "content": "Hi"}]}, {"messages": 3}, {"attributes": [1]}, {"chat": []}, 7]
    audit = wa.audit(write("log.jsonl", [*odd, refund()]))
    assert (audit.calls, audit.to_dict()["skipped"]) == (1, {"broken": 5})
    assert "log.jsonl, line 1: A message has the role 'boss'" in str(audit)


def test_a_record_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(logs, "MAX_RECORD_CHARACTERS", 1_000)
    assert "passes the limit" in str(wa.audit(write("log.jsonl", [refund(), refund(padding="x" * 10**6)])))


def requests_of(order, ids=("call_1", "call_2")):
    """One record for each request to the model, each with the whole history."""
    messages = [user(f"Refund order {order}."), call("get_order", ids[0], order_id=order), result("Found.", ids[0])]
    messages += [call("refund", ids[1], order_id="Z-9999"), result("Done.", ids[1]), user("Thanks.")]
    return [{"messages": messages[:length], "tools": TOOLS} for length in (1, 2, 3, 4, 6)]


@given(st.permutations([*requests_of("A-1001"), *requests_of("B-2002")]))
def test_a_repeated_history_counts_once_in_any_order(records):
    audit = wa.audit(records)
    assert (audit.calls, sorted(values(audit))) == (4, [(1, "Z-9999"), (2, "Z-9999")])


def test_equal_conversations_count_apart_unless_the_log_says_that_they_are_one():
    assert wa.audit([refund(), refund()]).calls == 2
    assert wa.audit(requests_of("A-1001") * 2).calls == 4
    assert wa.audit([refund(conversation_id="a"), refund(conversation_id="a"), refund(conversation_id="b")]).calls == 2


def test_a_random_call_id_counts_once_though_the_history_was_trimmed():
    records = requests_of("A-1001", ("call_Qx81LmZp02KdTn7YbW4c", "call_9Hs3VrEu5JoA6gNfP1iX"))
    trimmed = {"messages": [user("A summary."), *records[-1]["messages"][3:]]}
    data = wa.audit([*records, trimmed]).to_dict()
    assert (data["conversations"], data["calls"]) == (1, 2)


@pytest.mark.parametrize("step", [1, -1])
def test_a_short_call_id_counts_once_in_a_trace_whose_history_was_trimmed(step):
    messages = requests_of("A-1001")[-1]["messages"]
    rows = [generation(messages[1], messages[:1]), generation(messages[3], messages[:3])]
    rows.append(generation({"role": "assistant", "content": "Done."}, [messages[0], *messages[3:5]]))
    assert wa.audit(rows[::step]).calls == 2


@pytest.mark.parametrize("step", [1, -1])
def test_a_call_made_again_under_the_same_short_id_counts_again(step):
    again = call("refund", **ARGUMENTS)
    assert wa.audit([generation(again), generation(again, [SAID, again, result("Error.")])][::step]).calls == 2


def test_spans_and_events_in_one_batch_are_both_read():
    attributes = {"gen_ai.input.messages": [user(SAID)], "gen_ai.output.messages": [call("refund", **ARGUMENTS)]}
    batch = {"resourceSpans": [{"scopeSpans": [{"spans": [{"spanId": "s", "name": "with no attributes"}]}]}]}
    audit = wa.audit(batch | {"resourceLogs": [{"scopeLogs": [{"logRecords": [{"attributes": attributes}]}]}]})
    assert (audit.calls, audit.to_dict()["skipped"]) == (1, {})


BOOK = {
    "name": "book",
    "parameters": {"properties": {"day": {"type": "string", "format": "date"}}, "required": ["day"]},
}


@pytest.mark.parametrize(
    "stamp", ["2024-05-15T09:00:00Z", "2024-05-15", 1715763600, 1715763600000, "1715763600000000000"]
)
def test_today_is_the_records_own_time(stamp):
    def booking(day):
        return {"timestamp": stamp, "messages": [user("Book it for tomorrow."), call("book", day=day)], "tools": [BOOK]}

    assert values(wa.audit([booking("2024-05-16"), booking("2024-05-26")])) == [(2, "2024-05-26")]


def test_a_call_keeps_its_own_day_when_a_later_record_comes_first():
    history = [user("Book it for tomorrow."), call("book", day="2024-05-16"), result("Booked."), user("Thanks.")]
    rows = [
        {"startTime": "2024-06-20T09:00:00Z", "input": history, "output": {"role": "assistant", "content": "Welcome."}},
        {"startTime": "2024-05-15T09:00:00Z", "input": history[:1], "output": history[1]},
    ]
    audit = wa.audit([{"traceId": "t", "type": "GENERATION", **row} for row in rows], tools=[BOOK])
    assert (audit.calls, audit.findings) == (1, [])


def test_no_message_is_kept_after_an_audit_that_fails():
    with pytest.raises(wa.InputError, match="is not a log"):
        wa.audit([refund(), 7])
    assert logs._read_packed.cache_info().currsize == 0
