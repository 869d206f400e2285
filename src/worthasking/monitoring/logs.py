"""Reading saved inquiries, however they were kept, and finding the task that they ran on."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic_core import to_json

from worthasking.core.saved import SavedInquiry
from worthasking.errors import InputError
from worthasking.files import StrPath, read_text
from worthasking.gate import Gate
from worthasking.gate.saved import CONTEXT_KEY
from worthasking.inquiry import Inquiry
from worthasking.sources.task_files import is_task_file
from worthasking.task import Task

MAX_LOG_BYTES = 200_000_000
MAX_LOG_INQUIRIES = 100_000

Saved = str | bytes | Inquiry | Mapping[str, Any]
Log = StrPath | Iterable[Saved | tuple[Saved, Mapping[str, Any] | None]]
"""A file with a saved inquiry on each line, a folder of such files, or a list of inquiries or `(inquiry, truth)`."""

Subject = Task | Gate | StrPath | None
"""A task, a gate, where the table or task file is now, a tool's name, or `None` for what the inquiries say."""

Measure = TypeVar("Measure")

_BETWEEN_ENTRIES = re.compile(r"[\s\ufeff,\[\]]*")
_STARTS_AS_JSON = re.compile(r"[\s\ufeff\[]*\{")
_OTHER_LOGS = " For a log of conversations, traces or shadow records, use `worthasking audit`."
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".log")
_SINGLE = (str, bytes, Inquiry, Mapping)


@dataclass(frozen=True)
class SavedLog:
    """The inquiries of a log, in order.

    source: what they were read from, as the caller gave it.
    subject: what `on` found to judge them on. Calls need none, since they hold their gate's settings.
    """

    entries: list[SavedInquiry]
    source: object
    subject: Task | Gate | None = None

    @classmethod
    def read(cls, log: "Log | Saved | Self") -> Self:
        if isinstance(log, cls):
            return log
        entries = list(islice(_entries(log), MAX_LOG_INQUIRIES + 1))
        if len(entries) > MAX_LOG_INQUIRIES:
            raise InputError(f"A log has at most {MAX_LOG_INQUIRIES:,} inquiries. Pass the latest part of it.")
        if not entries:
            raise InputError("The log is empty. Write `inquiry.to_json()` on a line of its own when each inquiry ends.")
        return cls(entries, log)

    @property
    def path(self) -> Path | None:
        return _path_of(self.source)

    @property
    def is_single(self) -> bool:
        """Whether one inquiry or its text was given, and not a list or a path."""
        return len(self.entries) == 1 and isinstance(self.source, _SINGLE) and not self.path

    @property
    def tool(self) -> str | None:
        """The tool that the inquiries are calls of, if a gate saved them."""
        return _tool(self.entries[-1])

    @property
    def name(self) -> str:
        return ", ".join(self.subject.target_names) if isinstance(self.subject, Task) else str(self.tool)

    def ended(self) -> Self:
        """Return the inquiries that ended, oldest first. One that was also saved midway thus counts once."""
        entries = sorted((entry for entry in self.entries if entry.ending), key=lambda entry: entry.today)
        if not entries:
            raise InputError(
                "No inquiry of the log has ended. Save each after `next()` has returned a Commit or Abstain."
            )
        return replace(self, entries=entries)

    def on(self, task: Subject) -> Self:
        """Return the inquiries that concern a task or gate, with their `subject`. A gate's log may hold many tools."""
        if not isinstance(task, Task | Gate | str | os.PathLike | None):
            raise InputError(f"The task is {task!r:.60}. Give a Task, a Gate, or the path of a table or task file.")
        tools = list(dict.fromkeys(map(_tool, self.entries)))
        if isinstance(task, Gate) or (task is not None and task in tools):
            gate, name = (task, task.name) if isinstance(task, Gate) else (None, task)
            if name not in tools:
                raise InputError(f"No inquiry here is a call of {name!r}. Give the gate or task that they ran on.")
            return replace(self, entries=[entry for entry in self.entries if _tool(entry) == name], subject=gate)
        if len(tools) > 1:
            names = ", ".join(tool or "a task" for tool in tools)
            raise InputError(
                f"The log mixes inquiries of {names:.300}. Name one tool as the task (--task), or split it."
            )
        if self.tool and task is not None:
            raise InputError(f"These are calls of {self.tool!r}, which need no task. Leave it out, or pass the Gate.")
        return self if self.tool else replace(self, subject=task if isinstance(task, Task) else self._load_task(task))

    def map(self, measure: Callable[[SavedInquiry], Measure]) -> list[Measure]:
        """Return a measure of each inquiry. Those that started and went exactly alike are worked out once."""
        known: dict[bytes, Measure] = {}
        measures = []
        for saved in self.entries:
            call = saved.context[CONTEXT_KEY] | {"id": None, "call_id": None} if self.tool else None
            key = to_json(vars(saved) | {"today": None, "context": call}, serialize_unknown=True)
            if key not in known:
                known[key] = measure(saved)
            measures.append(known[key])
        return measures

    def _load_task(self, moved_to: StrPath | None) -> Task:
        if moved_to is None and isinstance(self.source, Inquiry):
            return self.source.task
        if moved_to is not None and is_task_file(moved_to):
            return Task.from_file(moved_to)
        place, settings = _origin(self.entries[-1])
        if moved_to is None and any(_origin(entry)[0] != place for entry in self.entries):
            raise InputError(
                "The log's inquiries ran on different tasks. Split it, or give the one to use (--task FILE)."
            )
        if place is None:
            raise InputError(
                "This ran on a task that was built in code, so it cannot be loaded from here. In Python, pass the "
                "task: wa.report(saved, task).html() gives the page."
            )
        file = moved_to or _located(place, self.path)
        if settings is None:
            return Task.from_file(file)
        try:
            return Task.from_table(file, **settings)
        except (TypeError, AttributeError) as error:
            raise InputError(f"The saved settings of the table are damaged ({error}). Pass the Task itself.") from None


def _path_of(log: object) -> Path | None:
    if isinstance(log, os.PathLike) or (isinstance(log, str) and log.strip() and not _STARTS_AS_JSON.match(log)):
        return Path(log)
    return None


def _entries(log: Any) -> Iterator[SavedInquiry]:
    if path := _path_of(log):
        for file in _files(path):
            if file.suffix.lower() == ".gz":
                raise InputError(f"{file} is compressed. Unpack it if it holds saved inquiries.{_OTHER_LOGS}")
            yield from _in_text(read_text(file, max_bytes=MAX_LOG_BYTES), str(file))
    elif isinstance(log, str):
        yield from _in_text(log, "The log")
    elif isinstance(log, _SINGLE) or not isinstance(log, Iterable):
        yield _parsed(log, "")
    else:
        for number, entry in enumerate(log, 1):
            if not (isinstance(entry, str) and not entry.strip()):
                yield _parsed(entry, f"Entry {number} of the log: ")


def _files(path: Path) -> list[Path]:
    try:
        return sorted(each for each in path.iterdir() if each.suffix.lower() in _SUFFIXES)
    except (OSError, ValueError):
        return [path]  # reading it names the cause, if it is no file either


def _in_text(text: str, name: str) -> Iterator[SavedInquiry]:
    """Yield the objects of a text, whether each has a line, is spread over many, or is part of an array."""
    decoder, position, line = json.JSONDecoder(), 0, 1
    while (start := _BETWEEN_ENTRIES.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", position, start)
        try:
            entry, position = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            raise InputError(f"{name}, line {line}: this is cut short or is not JSON. Correct or remove it.") from None
        yield _parsed(entry if isinstance(entry, str) else text[start:position], f"{name}, line {line}: ")
        line += text.count("\n", start, position)


def _parsed(entry: Any, place: str) -> SavedInquiry:
    if isinstance(entry, tuple | list) and len(entry) == 2 and isinstance(entry[1], Mapping | None):
        saved = _parsed(entry[0], place)
        return saved.model_copy(update={"truth": {**saved.truth, **(entry[1] or {})}})
    if isinstance(entry, Inquiry):
        entry = entry.to_json()
    elif isinstance(entry, Mapping):
        entry = json.dumps(dict(entry), default=str)
    if not isinstance(entry, str | bytes):
        raise InputError(f"{place}{entry!r:.60} is not a saved inquiry. Pass the text that `to_json()` returned.")
    try:
        return SavedInquiry.parse(entry)
    except InputError as error:
        raise InputError(f"{place}{error}{'' if 'worthasking.inquiry' in str(entry) else _OTHER_LOGS}") from None


def _tool(saved: SavedInquiry) -> str | None:
    call = saved.context.get(CONTEXT_KEY)
    return call["tool"] if isinstance(call, dict) and isinstance(call.get("tool"), str) else None


def _origin(saved: SavedInquiry) -> tuple[str | None, dict[Any, Any] | None]:
    """Return the file that an inquiry's task came from, if any, and the settings to read it with if it is a table."""
    match saved.origin:
        case {"table": {"table": str(place), **settings}}:
            return place, settings
        case {"task_file": str(place)}:
            return place, None
        case {"table": _} | {"task_file": _}:
            raise InputError(f"The saved origin is damaged ({saved.origin!r:.200}). Pass the Task itself.")
    return None, None


def _located(place: str, log: Path | None) -> Path:
    """Return the file at a saved path, which may be relative to here or to the log."""
    folders = [log, log.parent] if log else []
    for path in (Path(place), *(folder / name for name in (place, Path(place).name) for folder in folders)):
        if os.path.isfile(path):  # noqa: PTH113 - unlike Path.is_file, it never raises
            return path
    raise InputError(f"This ran on {place:.300}, which is no longer there. Say where it is now, with --task FILE.")
