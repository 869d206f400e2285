"""Logs in every form that an audit takes, read as a stream of transcripts.

`records` turns files into JSON objects, one at a time. `transcripts` tells each object's form by its fields. A trace
has a record for each model call and each tool run; only the model's are read, since one of those holds the history,
the definitions and the proposed call together. The others only show whether a call was missed.
"""

import csv
import gzip
import io
import json
import marshal
import os
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import lru_cache
from itertools import chain, groupby
from pathlib import Path
from typing import Any, TextIO

from worthasking.audit.dialects import as_call, calls_in, decoded, read_logged
from worthasking.audit.spans import attributes_of, span_exchange
from worthasking.audit.unread import Signs, temporary_database
from worthasking.conversation.claude_transcript import Session, is_bookkeeping, with_subagents
from worthasking.conversation.messages import Part, field_of, first_field
from worthasking.conversation.tools import list_definitions, name_of
from worthasking.errors import InputError

MAX_RECORD_CHARACTERS = 200_000_000
MAX_FAULTS_NAMED = 20

_CHUNK_CHARACTERS = 1 << 18
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".log", ".csv", ".parquet")
_BETWEEN_RECORDS = re.compile(r"[\s\ufeff,\[\]]*(?:(?=[^\n{]*shadow \{)[^\n{]*)?")  # a logger's prefix is passed over
_OTLP_LISTS = ("resourceSpans", "scopeSpans", "spans", "resourceLogs", "scopeLogs", "logRecords")
_LISTS = (*_OTLP_LISTS, "data", "observations", "runs", "conversations")
_CHILDREN = ("child_spans", "child_runs")
_OUR_OUTPUT = re.compile(rb'\W*(format": ?"worthasking\.(?!shadow|inquiry)(?P<kind>\w+)|held": |conversation,call_id,)')
_SPAN_KINDS = ("openinference.span.kind", "span_kind", "traceloop.span.kind")
_HISTORIES = ("messages", "input", "contents")
_KEPT_BY_VENDOR = ("previous_response_id", "previous_interaction_id", "cached_content", "cachedContent")
_START_TIMES = ("start_time", "startTime", "startTimeUnixNano", "timeUnixNano")
_TIMES = ("today", "timestamp", *_START_TIMES, "created_at", "createdAt", "created", "time", "date")
_PLACEHOLDER = re.compile(r"[\s<\[(*_]*(fully )?(redacted|masked|truncated|hidden)_*\b[^\n]{0,60}|\*+", re.IGNORECASE)

Record = tuple[str, Mapping[str, Any]]
"""Where an object was found, and the object."""


@dataclass
class Skipped:
    """What could not be audited: a count for each kind, and the first few faults by name."""

    counts: Counter[str] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)

    def add(self, kind: str, place: str, cause: object, count: int = 1) -> None:
        self.counts[kind] += count
        if len(self.faults) < MAX_FAULTS_NAMED:
            self.faults.append(f"{place}: {cause}")


@dataclass(slots=True)
class LoggedCall:
    """position: its index among a transcript's parts. seen: how many parts came before the response that holds it."""

    position: int
    seen: int
    time: datetime | None


@dataclass
class Transcript:
    """A conversation as far as one record has it.

    session, trace: the log's own names for the conversation and for the trace, if it has them.
    reply_at: where the model's reply starts, if the record keeps it apart. Calls before that are older than the record.
    missed: what looks like a call in its messages, and could not be read as one.
    ids_vary: whether its logger gives one call different ids in different records.
    expect: what the log says should happen to its calls, by their ids.
    """

    place: str
    model: str = ""
    session: str = ""
    tools: dict[str, Any] = field(default_factory=dict)
    parts: list[Part] = field(default_factory=list)
    calls: list[LoggedCall] = field(default_factory=list)
    reply_at: int = 0
    trace: str = ""
    missed: list[Part] = field(default_factory=list)
    ids_vary: bool = False
    expect: Any = None

    def extend(self, messages: Iterable[Any], time: datetime | None) -> None:
        for message in messages:
            seen = len(self.parts)
            if self.calls and self.calls[-1].position == seen - 1:  # parallel calls, logged one to a message
                seen = self.calls[-1].seen
            parts, missed = _read_message(message)
            self.missed += missed
            for part in parts:
                if part.kind == "call":
                    self.calls.append(LoggedCall(len(self.parts), seen, time))
                self.parts.append(part)

    def for_judging(self) -> "Transcript":
        """Return a copy with `None` for each definition that no call needs, which is costly to send to a process."""
        called = {part.tool for part in self.parts if part.kind == "call"}
        tools = {name: each if name in called else None for name, each in self.tools.items()}
        return replace(self, tools=tools, parts=self.parts if self.calls else [])

    @property
    def has_content(self) -> bool:
        """Whether the log kept what was said. Where it did not, every value would look invented."""
        opening = next((part for part in self.parts if part.kind != "system"), None)
        if opening and opening.kind in ("result", "error") and (opening.call_id or opening.tool):
            return False  # it answers a call that is in a history kept elsewhere
        said = [part.text for part in self.parts if part.kind in ("user", "generated")]
        said = said or [part.text for part in self.parts if part.kind == "system"]
        return not all(map(_PLACEHOLDER.fullmatch, said))


def _read_message(message: Any) -> tuple[list[Part], list[Part]]:
    """Most logs repeat the history in each record, so a message that was read lately is not read again.

    The gate's cache cannot serve: it keeps whole conversations, and not what was missed in a message.
    """
    try:
        packed = marshal.dumps(message, 2)  # the last version whose bytes depend on the value alone
    except ValueError:  # it holds an SDK's object
        return read_logged(message)
    return _read_packed(packed)


@lru_cache(maxsize=1024)
def _read_packed(packed: bytes) -> tuple[list[Part], list[Part]]:
    return read_logged(marshal.loads(packed))


def records(log: Any, skipped: Skipped, read_bytes: dict[Path, int] | None = None) -> Iterator[Record]:
    """Yield the objects of a file, a folder or a list of those, or of objects that are already in memory.

    read_bytes: is kept up to date with how much of each file has been read.
    """
    is_one = isinstance(log, str | os.PathLike | Mapping) or not isinstance(log, Iterable)
    for number, source in enumerate([log] if is_one else log, 1):
        if isinstance(source, Mapping):
            yield from _unwrapped(f"record {number}", source)
        elif isinstance(source, list):
            yield f"record {number}", {"messages": source}
        else:
            for path in files_in(source):
                name = str(path.relative_to(Path(source).parent))
                try:
                    for place, record in _in_file(path, name, skipped, {} if read_bytes is None else read_bytes):
                        yield from _unwrapped(place, record)
                except (OSError, EOFError, ValueError, zlib.error, csv.Error) as error:
                    skipped.add("broken", name, f"the rest cannot be read ({error}).")
                if not path.match("agent-*.jsonl") or "subagents" not in path.parts:
                    yield name, {}  # no other conversation runs on into the next file


def files_in(source: Any) -> list[Path]:
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"{source!r:.60} is not a log. Give a file, a folder, or dictionaries with `messages`.")
    if not os.path.exists(source):  # noqa: PTH110 - unlike Path.exists, it never raises
        raise InputError(f"There is no file or folder {source!s:.200}. Check the path.")
    if not (path := Path(source)).is_dir():
        return with_subagents([path])
    return with_subagents(sorted(each for each in path.rglob("*") if _suffix(each) in _SUFFIXES and _may_be_log(each)))


def _may_be_log(path: Path) -> bool:
    return path.is_file() and not output_kind(path)


def output_kind(path: Path) -> str | None:
    """Return what a file is, as "marks" or "profile", if worthasking wrote it and it is no log."""
    try:
        with path.open("rb") as file:
            found = _OUR_OUTPUT.match(file.read(200).replace(b"\0", b""))  # PowerShell redirects as UTF-16
    except OSError:
        return None  # reading it as a log names the cause
    return found and (found["kind"] or b"result").decode()


def _suffix(path: Path) -> str:
    """Return the ending that says what a file holds, which `.gz` or a rotation's number may follow."""
    return Path(re.sub(r"([.-]\d+)*(\.gz)?$", "", path.name.lower())).suffix


def _in_file(path: Path, name: str, skipped: Skipped, read_bytes: dict[Path, int]) -> Iterator[Record]:
    if _suffix(path) == ".parquet":
        yield from ((f"{name}, row {number}", row) for number, row in enumerate(_parquet_rows(path), 1))
        return
    with path.open("rb") as file:
        stream: Any = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        text = io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)), errors="replace")
        if _suffix(path) == ".csv":
            header = text.readline()
            rows = csv.DictReader(chain([header], text), delimiter=max(",;\t", key=header.count), skipinitialspace=True)
            earlier_limit = csv.field_size_limit(MAX_RECORD_CHARACTERS)  # it holds for the whole process
            try:
                yield from ((f"{name}, row {number}", row) for number, row in enumerate(rows, 2))
            finally:
                csv.field_size_limit(earlier_limit)
        else:
            for record in _json_objects(text, name, skipped):
                read_bytes[path] = file.tell() if file.seekable() else 0
                yield record


def _parquet_rows(path: Path) -> Iterator[dict[str, Any]]:
    try:
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise ValueError('Parquet needs pyarrow: pip install "worthasking[all]"') from None
    for batch in ParquetFile(path).iter_batches(batch_size=256):
        yield from batch.to_pylist()


def _json_objects(file: TextIO, name: str, skipped: Skipped) -> Iterator[Record]:
    """Yield objects one at a time, whether each has a line, is spread over many, or is part of an array."""
    decoder, text, position, line, is_whole, end = json.JSONDecoder(), "", 0, 1, False, 0
    while True:
        start = _BETWEEN_RECORDS.match(text, position).end()  # type: ignore[union-attr]
        try:
            record, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            # JSON has no line break inside a token, so a fault on the last line may be only the end of what was read.
            if not is_whole and text.find("\n", getattr(error, "pos", start)) < 0:
                if len(text) - position > MAX_RECORD_CHARACTERS:
                    raise ValueError(f"line {line} passes the limit of {MAX_RECORD_CHARACTERS:,} characters") from None
                more = _read(file, max(_CHUNK_CHARACTERS, len(text) - position), name, skipped)
                text, position, is_whole = text[position:] + more, 0, not more
                continue
            if start == len(text):
                return
            record = None
        place = f"{name}, line {line + text.count(chr(10), position, start)}"
        if "]" in text[position:start]:
            yield place, {}  # a list of messages ends here
        if isinstance(record, dict):
            yield place, record
        else:
            skipped.add("broken", place, "this is cut short, or is not a JSON object.")
            end = _next_record(text, start)
            skipped.counts["unread calls"] += sum(1 for _ in calls_in(text[start:end]))
            skipped.counts["unread expectations"] += '"expect"' in text[start:end]
        line, position = line + text.count("\n", position, end), end


def _read(file: TextIO, characters: int, name: str, skipped: Skipped) -> str:
    """Return some more text. Of an archive that was cut short, that is all that can still be unpacked."""
    pieces = []
    try:
        while characters > 0 and (piece := file.read(4096)):
            pieces.append(piece)
            characters -= len(piece)
    except EOFError:
        if not pieces:
            skipped.add("broken", name, "the archive is cut short.")
    return "".join(pieces)


def _next_record(text: str, start: int) -> int:
    """Return where the next line starts that is indented no deeper than the broken record, and is not its end."""
    before = text[text.rfind("\n", 0, start) + 1 : start]
    found = re.compile(rf"\n(?=[ \t]{{0,{len(before) - len(before.lstrip())}}}[^\s}}\]])").search(text, start)
    return found.start() if found else max(text.rfind("\n"), start + 1) if "\n" in text[start:] else len(text)


def _unwrapped(place: str, record: Mapping[str, Any]) -> Iterator[Record]:
    """Yield the records inside a page of an API or a batch of spans, or else the record itself."""
    lists = [record[key] for key in _LISTS if _holds_records(record.get(key))]
    inner = [each for own in lists for each in own]
    if not lists or "messages" in record or (not inner and "output" in record):
        yield place, {key: each for key, each in record.items() if key not in _CHILDREN}
        inner = [each for key in _CHILDREN if _holds_records(record.get(key)) for each in record[key]]
    for each in inner:
        if isinstance(each, Mapping):
            yield from _unwrapped(place, each)


def _holds_records(value: Any) -> bool:
    return isinstance(value, list) and not (value and isinstance(value[0], str))  # Langfuse also lists bare ids


def transcripts(found: Iterable[Record], skipped: Skipped) -> Iterator[Transcript | Record]:
    """Yield a transcript for each record that has one. The gate's own records pass through as they are."""
    with temporary_database() as database, ExitStack() as at_the_end:
        at_the_end.callback(_read_packed.cache_clear)  # however the audit ends, since messages hold users' secrets
        signs = Signs(database)
        for number, each in enumerate(_transcripts(found, skipped, signs)):
            if isinstance(each, Transcript):
                trace = each.trace or f"record {number}"
                signs.add("missed", trace, each.place, each.missed)
                signs.add("read", trace, each.place, (each.parts[call.position] for call in each.calls))
            yield each
        for place, calls in signs.unread():
            skipped.add("unread calls", place, f"calls here or in this trace that were not judged: {calls:,}.", calls)


def _transcripts(found: Iterable[Record], skipped: Skipped, signs: Signs) -> Iterator[Transcript | Record]:
    for session, group in groupby((it for it in found if not is_bookkeeping(it[1])), lambda it: _session_of(it[1])):
        if session is not None:
            lines = list(group)
            yield from (_joined if any(_is_message(line) for _, line in lines) else _of_claude)(lines, skipped)
            continue
        for place, record in group:
            if str(record.get("format")).startswith("worthasking.") or "would" in record:
                yield place, record
                continue
            transcript = _of_record(place, record, skipped, signs)
            if expect := decoded(record.get("expect")):
                transcript = replace(transcript or Transcript(place), expect=expect)
            if transcript:
                yield transcript


def _of_record(place: str, record: Mapping[str, Any], skipped: Skipped, signs: Signs) -> Transcript | None:
    """Return a record's transcript. If it has none, keep what signs of calls it shows."""
    named = first_field(record, "traceId", "traceID", "TraceId", "trace_id", "context.trace_id")
    trace, exchange = str(named or field_of(record.get("context"), "trace_id") or ""), None
    fields = record
    try:
        attributes = None if "messages" in record else attributes_of(record)
        fields = record if attributes is None else attributes
        name = first_field(record, "name", "operationName")
        exchange = _request_and_reply(record) if attributes is None else span_exchange(name, attributes)
        if exchange and (transcript := _transcript(place, record, exchange, skipped)):
            return replace(transcript, trace=trace)
    except InputError as error:
        skipped.add("broken", place, error)
    except (TypeError, ValueError, AttributeError, LookupError, RecursionError):
        skipped.add("broken", place, "its messages or tools do not have the shape of any known log.")
    trace = trace or place
    kind = first_field(fields, "gen_ai.operation.name", *_SPAN_KINDS, "ai.operationId", "run_type", "type")
    with suppress(RecursionError):
        if str(kind).lower() in ("tool", "execute_tool", "ai.toolcall"):
            call_id = str(first_field(fields, "gen_ai.tool.call.id", "ai.toolCall.id") or "")
            signs.add("run", trace, place, [Part("call", "", call_id or repr(record), call_id)])
        elif exchange:
            signs.add("missed", trace, place, calls_in(list(exchange)))
            if "tool" in str(fields.get("gen_ai.response.finish_reasons")):
                signs.add("announced", trace, place, [Part("call", "", repr(record))])
        if not signs.has_read(trace):
            signs.add("quoted", trace, place, calls_in([dict(fields), record.get("events")]))
    return None


def _session_of(record: Mapping[str, Any]) -> str | None:
    """Return a name for the conversation of a record that is one message or event, and `None` for any other record."""
    if record.keys() & {"messages", "attributes", "run_type", "traceId", "trace_id", "request", "format"}:
        return None
    session = first_field(record, "sessionId", "session_id", "conversation_id")
    return str(session or "") if _is_message(record) or (session and "type" in record) else None


def _is_message(record: Mapping[str, Any]) -> bool:
    return "role" in record or str(record.get("type")).startswith("function_call")


def _joined(lines: list[Record], skipped: Skipped) -> list[Transcript]:
    """Return the transcript of a log with a message on each line."""
    transcript = Transcript(lines[0][0], expect={})
    for place, line in lines:
        try:
            transcript.expect |= line.get("expect") or {}
            transcript.extend([line] if _is_message(line) else [], _time(line))
        except (InputError, TypeError, ValueError, AttributeError) as error:
            skipped.add("broken", place, error)
            skipped.counts["unread expectations"] += "expect" in line
    return [transcript] if transcript.parts or transcript.expect else []


def _of_claude(lines: list[Record], skipped: Skipped) -> Iterator[Transcript]:
    """Yield a transcript for each branch of a session of Claude Code. Their shared calls are told by their ids."""
    session = Session()
    for place, error in session.add(lines):
        skipped.add("broken", place, error)
    if "" not in session.open_calls:  # a subagent's file, without the user's words
        skipped.counts["without content"] += 1
        if calls := len(session.unfinished):
            skipped.add("unread calls", lines[0][0], f"a subagent's calls, without their session: {calls:,}.", calls)
        return
    place = next(place for place, line in lines if not line.get("isSidechain"))
    for branch in session.branches:
        transcript = Transcript(place, tools=session.tools)
        for part, timestamp in chain(*branch):
            transcript.extend([part], _time({"timestamp": timestamp}) if part.kind == "call" else None)
        if transcript.calls or branch is session.branches[-1]:
            yield transcript


def _transcript(
    place: str, record: Mapping[str, Any], exchange: tuple[Any, Any], skipped: Skipped
) -> Transcript | None:
    request, reply = map(decoded, exchange)
    request = request if isinstance(request, Mapping) else {"messages": request}
    history = decoded(first_field(request, *_HISTORIES)) or []
    history = [history] if isinstance(history, str | Mapping) else _flat(history)
    # Langfuse's LangChain handler files definitions as results, where their examples would count as sources.
    filed = [each for each in history if _is_filed_definition(each)]
    history = [Part("user", it) if isinstance(it, str) else it for it in history if not (filed and it in filed)]
    settings = [request, reply, first_field(request, "config", "model_parameters")]  # a reply may echo them
    settings.append(field_of(decoded(record.get("extra")), "invocation_params"))
    listed = [decoded(first_field(each, "tools", "functions", "toolConfig")) for each in settings]
    if not any(listed):
        metadata = decoded(record.get("metadata"))
        apart = field_of(metadata, "tools") or field_of(field_of(metadata, "attributes"), "gen_ai.tool.definitions")
        listed = [decoded(each) for each in (apart if isinstance(apart, list) else [apart])]
    session = first_field(record, "conversation_id", "thread_id", "session_id") if request is record else ""
    transcript = Transcript(place, str(request.get("model") or ""), str(session or ""))
    transcript.ids_vary, time = bool(request.get("ids_vary")), _time(record) or _time(reply)
    prompts = (first_field(it, "system", "instructions", "system_instruction", "systemInstruction") for it in settings)
    if system := next(filter(None, prompts), None):
        transcript.extend([{"role": "system", "content": field_of(system, "parts") or system}], time)
    transcript.extend(history, time)
    is_partial = not history or any(first_field(each, *_KEPT_BY_VENDOR) for each in settings)
    if is_partial or ("input" in request and request.get("conversation")) or not transcript.has_content:
        skipped.counts["without content"] += 1
        return None
    if reply:
        transcript.reply_at = len(transcript.parts)
        transcript.extend(_reply_messages(reply), time)
    if not (reply and transcript.calls and transcript.calls[-1].position >= transcript.reply_at):
        beside = {key: each for key, each in request.items() if key not in _HISTORIES}
        transcript.missed += calls_in(reply or beside)
    if transcript.calls:
        transcript.tools = definitions([*listed, *(each["content"] for each in filed)])
    return transcript


def _request_and_reply(record: Mapping[str, Any]) -> tuple[Any, Any] | None:
    """Return what a model was sent and what it answered, or `None` for a record of anything else."""
    if request := decoded(record.get("proxy_server_request")):  # a row of LiteLLM's spend logs
        return request.get("body") or request, record.get("response")
    if "messages" in record or "contents" in record:
        return record, first_field(record, "response", "output")
    if "run_type" in record:
        return (record.get("inputs"), record.get("outputs")) if record["run_type"] == "llm" else None
    if "type" in record and record.keys() & {"traceId", "trace_id"}:
        return (record.get("input"), record.get("output")) if str(record["type"]).lower() == "generation" else None
    if "request" in record:
        return record["request"], record.get("response")
    if "input" in record and record.keys() & {"model", "tools"}:
        return record, first_field(record, "response", "output")
    if record:
        raise InputError(f"this has no `messages`, but {', '.join(map(str, record)):.80}.")
    return None


def _reply_messages(reply: Any) -> list[Any]:
    """Return the messages inside a response of any vendor. Of several choices, that is the first."""
    if isinstance(reply, list):
        return [message for each in reply for message in _reply_messages(each)]
    if not isinstance(reply, Mapping):
        return []
    if (
        "role" in reply
        or as_call(reply)
        or reply.get("type") not in (None, "LLMResult", "ChatGeneration", "ChatGenerationChunk")
    ):
        return [reply]
    if choices := first_field(reply, "choices", "candidates", "generations"):
        return _reply_messages(_flat(choices)[0])
    if reply.keys() & {"tool_calls", "toolCalls", "additional_kwargs"}:
        return [{"role": "assistant", **reply}]
    return _reply_messages(decoded(first_field(reply, "message", "messages", "output", "content")))


def _is_filed_definition(message: Any) -> bool:
    content = field_of(message, "content")
    is_definition = isinstance(content, dict) and content.keys() & {"function", "parameters", "input_schema"}
    return bool(is_definition) and message.get("role") == "tool" and not message.get("tool_call_id")


def definitions(tools: Any) -> dict[str, Any]:
    """Return tool definitions by name. They are checked only when a call needs one."""
    listed = (each for each in list_definitions(decoded(tools)) if isinstance(each, Mapping))
    return {str(name): each for each in listed if (name := name_of(each)) is not None}


def _flat(messages: Any) -> list[Any]:
    """LangChain wraps a conversation in a batch of one."""
    return list(messages[0] if messages and isinstance(messages[0], list) else messages)


def _time(record: Any) -> datetime | None:
    """Return when a record was made. It is in ISO's form, or counts seconds or their thousandths since 1970."""
    for stamp in (str(each) for key in _TIMES if (each := field_of(record, key))):
        with suppress(ValueError, OverflowError, OSError):
            if not stamp[:9].isdigit():
                return datetime.fromisoformat(stamp)
            return datetime.fromtimestamp(float(stamp) / 1000 ** ((len(str(int(float(stamp)))) - 9) // 3), UTC)
    return None
