"""Finding the task that saved inquiries ran on. They are small, and hold no table."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import to_json

from worthasking.core.saved import SavedInquiry
from worthasking.errors import InputError, describe_invalid
from worthasking.files import StrPath
from worthasking.gate import Gate, history
from worthasking.gate.inquiry import CONTEXT_KEY
from worthasking.inquiry import Inquiry
from worthasking.monitoring.logs import path_of
from worthasking.sources.task_files import is_task_file
from worthasking.task import Task

Subject = Task | Gate | StrPath | None
"""A task, a gate, where the table or task file is now, a tool's name, or `None` for what the inquiries say."""


class _TableOrigin(BaseModel):
    model_config = ConfigDict(extra="allow")

    table: str


class _Origin(BaseModel):
    table: _TableOrigin | None = None
    task_file: str | None = None


class TaskFinder:
    """entries: the inquiries that concern `subject`. A gate's log may hold other tools' too."""

    def __init__(self, entries: Sequence[SavedInquiry], given: Subject, log: object = None) -> None:
        tools = list(dict.fromkeys(map(_tool, entries)))
        if isinstance(given, Gate) or (given is not None and given in tools):
            name = given.name if isinstance(given, Gate) else given
            entries = [entry for entry in entries if _tool(entry) == name]
            if not entries:
                raise InputError(f"No inquiry here is a call of {name!r}. Give the gate or task that they ran on.")
        elif len(tools) > 1:
            names = ", ".join(tool or "a task" for tool in tools)
            raise InputError(
                f"The log mixes inquiries of {names:.300}. Name one tool as the task (--task), or split it."
            )
        self.entries = entries
        self.subject = given if isinstance(given, Task | Gate) else _found(entries, given, log)

    @property
    def gate(self) -> Gate | None:
        return self.subject if isinstance(self.subject, Gate) else None

    def task_of(self, saved: SavedInquiry) -> Task:
        if isinstance(self.subject, Task):
            return self.subject
        return history.restart(self.subject, saved, fresh_priors=bool(self.subject.learned)).task

    def likeness(self, saved: SavedInquiry) -> bytes:
        """Return a key that inquiries share if they started and went alike."""
        call = saved.context[CONTEXT_KEY] | {"id": None} if self.gate else None
        return to_json([saved.events, saved.truth, saved.settings, call], serialize_unknown=True)


def _tool(saved: SavedInquiry) -> str | None:
    call = saved.context.get(CONTEXT_KEY)
    return call["tool"] if isinstance(call, dict) and isinstance(call.get("tool"), str) else None


def _found(entries: Sequence[SavedInquiry], moved_to: object, log: Any) -> Task | Gate:
    if not isinstance(moved_to, str | os.PathLike | None):
        raise InputError(f"The task is {moved_to!r:.60}. Give a Task, a Gate, or the path of a table or task file.")
    if moved_to is None and isinstance(log, Inquiry) and not _tool(entries[-1]):
        return log.task
    if tool := _tool(entries[-1]):
        if moved_to not in (None, tool):
            raise InputError(f"These are calls of {tool!r}, which need no file. Leave the task out, or pass the Gate.")
        return history.stand_in(entries[-1])
    if moved_to is not None and is_task_file(moved_to):
        return Task.from_file(moved_to)
    origins = [_origin(entry) for entry in entries]
    latest, places = origins[-1], {origin.table.table if origin.table else origin.task_file for origin in origins}
    if moved_to is None and len(places) > 1:
        raise InputError("The log's inquiries ran on different tasks. Split it, or give the one to use (--task FILE).")
    if latest.table:
        settings: dict[str, Any] = latest.table.model_dump() | {"table": moved_to or _located(latest.table.table, log)}
        try:
            return Task.from_table(**settings)
        except (TypeError, AttributeError) as error:
            raise InputError(f"The saved settings of the table are damaged ({error}). Pass the Task itself.") from None
    if latest.task_file:
        return Task.from_file(moved_to or _located(latest.task_file, log))
    raise InputError(
        "This ran on a task that was built in code, so it cannot be loaded from here. In Python, pass the task: "
        "wa.report(saved, task).html() gives the page."
    )


def _origin(saved: SavedInquiry) -> _Origin:
    try:
        return _Origin.model_validate(saved.origin)
    except ValidationError as error:
        raise InputError(f"The saved origin is damaged ({describe_invalid(error)}). Pass the Task itself.") from None


def _located(place: str, log: object) -> Path:
    """Return the file at a saved path, which may be relative to here or to the log."""
    saved_in = path_of(log)
    folders = [] if saved_in is None else [saved_in, saved_in.parent]
    for path in (Path(place), *(folder / name for name in (place, Path(place).name) for folder in folders)):
        if os.path.isfile(path):  # noqa: PTH113 - unlike Path.is_file, it never raises
            return path
    raise InputError(f"This ran on {place:.300}, which is no longer there. Say where it is now, with --task FILE.")
