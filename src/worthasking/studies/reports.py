"""Finds what `worthasking report` was given, and the module that draws it."""

import json
import re
from contextlib import closing
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from worthasking.errors import InputError, unknown_name
from worthasking.files import StrPath, read_text
from worthasking.reports.pages import csv_text
from worthasking.runs.run import RESULT_FORMAT, RESULT_VERSION
from worthasking.runs.store import DEFAULT_STORE, Store

if TYPE_CHECKING:
    from worthasking.monitoring import Learned
    from worthasking.monitoring.logs import Log, Saved, Subject

_MODULE_OF_KIND = {
    "health": "..reports.health",
    "inquiry": "..reports.inquiry",
    "oqa": "oqa_report",
    "select": "selecting.live_report",
    "select-replay": "selecting.replay_report",
    "style": "style.report",
}
"""Each module, in this package, has `page(document) -> str` and `rows(document) -> list[dict]` for the CSV."""

_SQLITE_START = b"SQLite format 3\0"
_MAX_JSON_BYTES = 200_000_000
_INQUIRY_FORMAT = re.compile(r'"format"\s*:\s*"worthasking\.inquiry"')


@dataclass(frozen=True)
class Report:
    kind: str
    document: dict[str, Any]

    def html(self) -> str:
        return str(self._draw("page"))

    def csv(self) -> str:
        return csv_text(self._draw("rows"))

    def json(self) -> str:
        return json.dumps(self.document, indent=2)

    def _draw(self, part: str) -> Any:
        module = import_module(name if (name := _MODULE_OF_KIND[self.kind])[0] == "." else f".{name}", __package__)
        from jinja2 import UndefinedError

        try:
            return getattr(module, part)(self.document)
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError, UndefinedError) as error:
            raise InputError(
                f"This {self.kind} result is incomplete or was edited ({error!r}). Save it again."
            ) from error


def report(saved: "Saved | Log", task: "Subject" = None, *, learned: "Learned | StrPath | None" = None) -> Report:
    """Return the report on one inquiry, or on the health of a log. `.html()` is the page.

    task: the `Task` or `Gate`, or where its table or task file is now. By default, the one that was saved.
    learned: the counts that the task had learned, or their file.
    """
    from worthasking.monitoring.trace import kind_and_document

    return Report(*kind_and_document(saved, task, learned))


def load_report(
    source: StrPath | None = None,
    store: StrPath = DEFAULT_STORE,
    task: str | None = None,
    learned: StrPath | None = None,
) -> Report:
    """Open a saved JSON file or log, the latest run of a store file, or the run in `store` that `source` names."""
    if source is not None and _holds_inquiries(Path(source)):
        return report(Path(source), task, learned=learned)
    if source is not None and Path(source).exists():
        document = _stored(source, None) if _is_store(Path(source)) else _saved_json(source)
    elif Path(store).exists():
        document = _stored(store, None if source is None else str(source))
    else:
        missing = f"There is no run store {store}" if source is None else f"There is no file {source} and no run store"
        raise InputError(f"{missing}. Give the path of a run store or a saved result, or run a benchmark first.")
    return Report(_kind(document, source or store), document)


def _kind(document: dict[str, Any], source: StrPath) -> str:
    if document.get("format") == RESULT_FORMAT:
        if document.get("version") != RESULT_VERSION:
            raise InputError(f"{source} is of version {document.get('version')!r:.20}. Upgrade worthasking to open it.")
        if (kind := str(document.get("kind"))) not in _MODULE_OF_KIND:
            raise unknown_name("kind of run", kind, _MODULE_OF_KIND)
        return kind
    raise InputError(f"{source} is neither a run nor a saved inquiry. Give a run store, or what --json printed.")


def _holds_inquiries(path: Path) -> bool:
    if not path.is_file() or _is_store(path):
        return path.is_dir()
    return path.suffix.lower() == ".jsonl" or bool(_INQUIRY_FORMAT.search(read_text(path, max_bytes=_MAX_JSON_BYTES)))


def _is_store(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return path.is_file() and file.read(len(_SQLITE_START)) == _SQLITE_START
    except OSError:
        return False  # reading it as JSON names the cause


def _stored(store: StrPath, run: str | None) -> dict[str, Any]:
    with closing(Store(store, create=False)) as opened:
        return opened.result(run)


def _saved_json(path: StrPath) -> dict[str, Any]:
    text = read_text(path, max_bytes=_MAX_JSON_BYTES)
    try:
        document = json.loads(text, parse_constant=lambda _: None)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({error}). Give a run store, or what --json printed.") from None
    return document if isinstance(document, dict) else {}
