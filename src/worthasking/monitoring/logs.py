"""Reading saved inquiries, however they were kept."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from worthasking.core.saved import SavedInquiry
from worthasking.errors import InputError
from worthasking.files import StrPath, read_text
from worthasking.inquiry import Inquiry

MAX_LOG_BYTES = 200_000_000
MAX_LOG_INQUIRIES = 100_000

Saved = str | bytes | Inquiry | Mapping[str, Any]
Log = StrPath | Iterable[Saved | tuple[Saved, Mapping[str, Any] | None]]
"""A file with a saved inquiry on each line, a folder of such files, or a list of inquiries or `(inquiry, truth)`."""

_BETWEEN_ENTRIES = re.compile(r"[\s\ufeff,\[\]]*")
_STARTS_AS_JSON = re.compile(r"[\s\ufeff\[]*\{")
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".log")


def read_log(log: Log | Saved) -> list[SavedInquiry]:
    """Return every inquiry of a log, in order."""
    entries: list[SavedInquiry] = []
    for entry in _entries(log):
        entries.append(entry)
        if len(entries) > MAX_LOG_INQUIRIES:
            raise InputError(f"A log has at most {MAX_LOG_INQUIRIES:,} inquiries. Pass the latest part of it.")
    if not entries:
        raise InputError("The log is empty. Write `inquiry.to_json()` on a line of its own when each inquiry ends.")
    return entries


def finished(entries: list[SavedInquiry]) -> list[SavedInquiry]:
    """Return the inquiries that ended, oldest first. One that was also saved midway thus counts once."""
    ended = sorted((entry for entry in entries if entry.ending), key=lambda entry: entry.today)
    if not ended:
        raise InputError("No inquiry of the log has ended. Save each after `next()` has returned a Commit or Abstain.")
    return ended


def path_of(log: object) -> Path | None:
    """Return the file or folder that `log` names, if it names one."""
    is_path = isinstance(log, PathLike) or (isinstance(log, str) and log.strip() and not _STARTS_AS_JSON.match(log))
    return Path(log) if is_path else None  # type: ignore[arg-type]


def _entries(log: Any) -> Iterator[SavedInquiry]:
    if path := path_of(log):
        for file in _files(path):
            yield from _in_text(read_text(file, max_bytes=MAX_LOG_BYTES), str(file))
    elif isinstance(log, str):
        yield from _in_text(log, "The log")
    elif isinstance(log, bytes | Inquiry | Mapping) or not isinstance(log, Iterable):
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
        raise InputError(f"{place}{error}") from None
