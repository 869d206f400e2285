"""Finds what `worthasking report` was given, and the module that draws it."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from html import escape
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from worthasking.errors import InputError, unknown_name
from worthasking.files import StrPath, read_text, write_file
from worthasking.printable import printable
from worthasking.reports.figures import inline_figure, save_figure
from worthasking.reports.pages import csv_text, flat_row, render_page
from worthasking.runs.run import RESULT_FORMAT
from worthasking.runs.store import DEFAULT_STORE, Store

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from worthasking.monitoring import Learned
    from worthasking.monitoring.logs import Log, Saved, Subject


class _ResultKind(NamedTuple):
    """One kind of result, whose latest `version` can be drawn. One that names no kind is known by all of `keys`."""

    module: str
    keys: str = ""
    title: str = ""
    version: int = 1


_KINDS = {
    "audit": _ResultKind("audit", version=2),
    "clarify": _ResultKind("bench_clarify"),
    "oqa": _ResultKind("bench_oqa"),
    "oqa-suite": _ResultKind("bench_oqa"),
    "style": _ResultKind("bench_style"),
    "select": _ResultKind("select", version=2),
    "select-replay": _ResultKind("select_replay"),
    "health": _ResultKind("health", "subject alarms totals"),
    "inquiry": _ResultKind("inquiry", "subject beliefs steps"),
    "planning-gap": _ResultKind("gap"),
    "tree": _ResultKind("tree"),
    "evaluation": _ResultKind("evaluation", version=2),
    # What 0.1.0 printed for the three above names no kind.
    "gap": _ResultKind("", "gap entropy_curve", "Planning gap"),
    "evaluate": _ResultKind("", "folds scores", "Evaluation"),
    "oracle": _ResultKind("", "expected_questions tree", "The oracle's tree"),
    "two-door": _ResultKind("lab", "sweep ladder", "Two doors (simulated)"),
    "rover": _ResultKind("lab", "controllers authority", "The cold-store rover (simulated)"),
    "noisy-tv": _ResultKind("lab", "controllers first_grid", "The noisy TV (simulated)"),
    "ending": _ResultKind("", "decision values answers", "How an inquiry ended"),
    "dry-run": _ResultKind("", "dry_run", "Forecast of a run"),
    "runs": _ResultKind("", "store runs", "Stored runs"),
    "tables": _ResultKind("", "tables", "Built-in tables"),
    "table": _ResultKind("", "rows attributes", "A table"),
}

_SQLITE_START = b"SQLite format 3\0"
_MAX_JSON_BYTES = 200_000_000
_INQUIRY_FORMAT = re.compile(r'"format"\s*:\s*"worthasking\.inquiry"')


@dataclass(frozen=True)
class Report:
    """A result, which can be written as a page, as tables and as figures. `source` is the file that held it."""

    kind: str
    document: dict[str, Any]
    source: StrPath | None = None

    def html(self) -> str:
        with self._drawing("page", self._plain_page) as page:
            html: str = page(self.document)
        if not self.source:
            return html
        name = escape(printable(Path(self.source).resolve().name))
        return html.replace("</h1>", f'</h1>\n<p class="faint" id="source">From {name}</p>', 1)

    def csv(self) -> str:
        with self._drawing("rows", _first_records) as rows:
            return csv_text(rows(self.document))

    def json(self) -> str:
        return json.dumps(self.document, indent=2)

    def figures(self) -> dict[str, "Figure"]:
        """Return the figures by name, the main one first."""
        with self._drawing("figures") as figures:
            return dict(figures(self.document))

    def main_figure(self) -> "Figure":
        if not (figures := self.figures()):
            raise InputError(f"A result of the kind {self.kind!r} has no figure to save. Write it as .html instead.")
        return next(iter(figures.values()))

    def save(self, path: Path) -> None:
        """Write the page, the main table, the data or the main figure, as the file's ending says."""
        texts = {".html": self.html, ".csv": self.csv, ".json": self.json}
        if (ending := path.suffix.lower()) in texts:
            write_file(path, texts[ending]())
        elif ending in (".svg", ".png", ".pdf"):
            save_figure(self.main_figure(), path)
        else:
            raise InputError(
                f"Cannot tell what to write to {path}. End its name in .html, .csv or .json, or for a figure in .svg, "
                ".png or .pdf."
            )

    def export(self, folder: StrPath) -> list[Path]:
        """Write the page, each table as CSV and each figure as SVG and PNG, and return their paths."""
        with self._drawing("tables") as tables:
            texts = {f"{name}.csv": csv_text(rows) for name, rows in tables(self.document).items() if rows}
        texts = {"report.html": self.html(), "results.csv": self.csv(), **texts}
        figures = {f"{name}.{ending}": each for name, each in self.figures().items() for ending in ("svg", "png")}
        try:
            Path(folder).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the folder {folder}: {error.strerror}. Choose another place.") from None
        for name, text in texts.items():
            write_file(Path(folder, name), text)
        for name, figure in figures.items():
            save_figure(figure, Path(folder, name))
        return [Path(folder, name) for name in (*texts, *figures)]

    def _plain_page(self, document: dict[str, Any]) -> str:
        pictures = map(inline_figure, self.figures().values())
        return render_page("plain.html", document=document, title=_KINDS[self.kind].title, pictures=pictures)

    @contextmanager
    def _drawing(self, part: str, default: Callable[[Any], Any] = lambda _: {}) -> Iterator[Any]:
        """Yield the function that draws `part`: that of the kind's module, if it has one."""
        from jinja2 import UndefinedError

        module = _KINDS[self.kind].module
        try:
            yield getattr(import_module(f"worthasking.reports.{module}"), part, default) if module else default
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError, UndefinedError) as error:
            raise InputError(
                f"This {self.kind} result is incomplete or was edited ({error!r}). Save it again."
            ) from error


def report(saved: "Saved | Log", task: "Subject" = None, *, learned: "Learned | StrPath | None" = None) -> Report:
    """Return the report on one inquiry, or on the health of a log. `.html()` is the page.

    task: the `Task` or `Gate`, or where its table or task file is now. By default, the one that was saved.
    learned: the counts that the task had learned, or their file.
    """
    from worthasking.monitoring.health import health
    from worthasking.monitoring.learning import as_run
    from worthasking.monitoring.logs import SavedLog
    from worthasking.monitoring.trace import trace

    log = SavedLog.read(saved)
    # A list, a folder or a JSON Lines file is a log even if it holds one inquiry.
    if log.is_single or (len(log.entries) == 1 and log.path and not _is_log(log.path)):
        return Report("inquiry", trace(as_run(log, task, learned)), log.path)
    return Report("health", health(log, task, learned=learned).to_dict(), log.path)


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
    return Report(_kind(document, source or store), document, source if source and Path(source).exists() else store)


def _kind(document: dict[str, Any], source: StrPath) -> str:
    is_run = document.get("format") == RESULT_FORMAT
    kind = str(document.get("kind")) if is_run else str(document.get("format")).removeprefix("worthasking.")
    if kind in _KINDS and (is_run or not _KINDS[kind].keys):
        if document.get("version") not in range(1, _KINDS[kind].version + 1):
            raise InputError(f"{source} is of version {document.get('version')!r:.20}. Upgrade worthasking to open it.")
        return kind
    if is_run:
        raise unknown_name("kind of run", kind, _KINDS)
    for name, each in _KINDS.items():
        if each.keys and document.keys() >= set(each.keys.split()):
            return name
    raise InputError(f"{source} is neither a run nor any other result of worthasking's. Check the file's name.")


def _first_records(document: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the first list of records in a result or, if it has none, its own figures as one row."""
    lists = (each for each in document.values() if isinstance(each, list) and each and isinstance(each[0], dict))
    return list(map(flat_row, next(lists, [document])))


def _is_log(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".jsonl"


def _holds_inquiries(path: Path) -> bool:
    if not path.is_file() or _is_store(path):
        return path.is_dir()
    return _is_log(path) or bool(_INQUIRY_FORMAT.search(read_text(path, max_bytes=_MAX_JSON_BYTES)))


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
