"""The SQLite file that holds every reply paid for. Replies are only ever added, and processes may share it."""

import json
import os
import secrets
import sqlite3
import stat
from collections import Counter
from collections.abc import Container, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from worthasking.errors import InputError, unknown_name
from worthasking.files import StrPath
from worthasking.models import Reply, Usage

DEFAULT_STORE = Path("worthasking-runs.sqlite")
FORMAT_VERSION = 1
RETRIED_OUTCOMES = ("empty", "unusable")
"""Mishaps, where a cut-off or a refusal would only happen again."""

_APPLICATION_ID = int.from_bytes(b"WAsk")
_BUSY_SECONDS = 60
_TABLES = (
    """replies (fingerprint TEXT, repeat INTEGER, url TEXT NOT NULL, model TEXT NOT NULL, api_version TEXT NOT NULL,
        arrived_at TEXT NOT NULL, reply TEXT NOT NULL, PRIMARY KEY (fingerprint, repeat))""",
    # A run's tokens and dollars count each call in flight, or lost in flight, at the most it can cost.
    """runs (id TEXT PRIMARY KEY, tokens INTEGER NOT NULL DEFAULT 0, dollars REAL NOT NULL DEFAULT 0)""",
    """results (run TEXT PRIMARY KEY, saved_at TEXT NOT NULL, document TEXT NOT NULL)""",
    """workers (id TEXT PRIMARY KEY)""",
    """claims (fingerprint TEXT, repeat INTEGER, worker TEXT NOT NULL, PRIMARY KEY (fingerprint, repeat))""",
)

CallKey = tuple[str, int]
"""A request's fingerprint, and its repeat index."""


class Store:
    """A run store, which only its owner can read. With `create=False`, a missing file reads as an empty store."""

    def __init__(self, path: StrPath, *, create: bool = True) -> None:
        self.path = Path(path).resolve()
        self._opened_at = _now()
        self._worker = secrets.token_hex(8)
        self._presence: sqlite3.Connection | None = None
        self._log_path, place = Path(f"{self.path}-wal"), self.path.as_uri()
        if not (create or self.path.exists()):
            place = ":memory:"
        elif not (create or os.access(self.path.parent, os.W_OK) or self._log_path.exists()):
            place += "?immutable=1"  # otherwise even reading needs a new file beside the store
        if create:
            with suppress(OSError):  # it exists, or SQLite will name the cause
                self.path.touch(0o600, exist_ok=False)
        with self._errors():
            self._db = sqlite3.connect(place, timeout=_BUSY_SECONDS, isolation_level=None, uri=True)
        try:
            self._prepare()
        except InputError:
            self._db.close()
            raise
        if create:
            self._hide_from_others()

    def close(self) -> None:
        try:
            if self._presence:
                self._presence.close()
                self._forget(self._worker)
        finally:
            self._db.close()

    def reply(self, key: CallKey, retried: Container[str] = ()) -> Reply | None:
        """Return the stored reply, unless its outcome is `retried` and it was here before the store was opened."""
        rows = self._execute("SELECT reply, arrived_at FROM replies WHERE fingerprint = ? AND repeat = ?", *key)
        if not rows:
            return None
        with self._errors():
            fields = json.loads(rows[0][0])
            reply = Reply(**fields | {"usage": fields["usage"] and Usage(**fields["usage"])})
        return None if reply.outcome in retried and rows[0][1] < self._opened_at else reply

    def add_reply(self, key: CallKey, url: str, model: str, api_version: str, reply: Reply) -> None:
        """Store a reply. One that it supersedes stays, under its fingerprint and time of arrival."""
        fields = vars(reply) | {"usage": reply.usage and asdict(reply.usage)}
        del fields["tool_calls"]  # `Model.reread` finds them in the body
        self._execute(
            "UPDATE replies SET fingerprint = fingerprint || '@' || arrived_at WHERE fingerprint = ? AND repeat = ?",
            *key,
        )
        row = (*key, url, model, api_version, _now(), json.dumps(fields))
        self._execute("INSERT OR IGNORE INTO replies VALUES (?, ?, ?, ?, ?, ?, ?)", *row)

    def flush(self) -> None:
        """Make what is stored outlast a power cut, as it already outlasts a kill. Any thread may call this."""
        with suppress(OSError), self._log_path.open("r+b") as log:
            os.fsync(log.fileno())

    def claim(self, key: CallKey) -> bool:
        """Take the right to make a call, unless a living process has it."""
        self._join()
        holders = self._execute(
            "INSERT INTO claims VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET worker = worker RETURNING worker",
            *key,
            self._worker,
        )
        if (holder := holders[0][0]) == self._worker:
            return True
        return not self._is_alive(holder) and self.claim(key)

    def release(self, key: CallKey) -> None:
        self._execute("DELETE FROM claims WHERE fingerprint = ? AND repeat = ? AND worker = ?", *key, self._worker)

    def charge(
        self, run: str, tokens: int, dollars: float, max_tokens: int | None = None, max_dollars: float | None = None
    ) -> bool:
        """Add to what a run has spent, unless that would pass a limit. Return whether it was added."""
        self._execute("INSERT OR IGNORE INTO runs (id) VALUES (?)", run)
        statement = """UPDATE runs SET tokens = tokens + ?, dollars = dollars + ?
            WHERE id = ? AND coalesce(tokens + ? <= ?, TRUE) AND coalesce(dollars + ? <= ?, TRUE) RETURNING id"""
        return bool(self._execute(statement, tokens, dollars, run, tokens, max_tokens, dollars, max_dollars))

    def charged(self, run: str) -> tuple[int, float]:
        """Return the tokens and dollars that count against a run's limits."""
        rows = self._execute("SELECT tokens, dollars FROM runs WHERE id = ?", run)
        return rows[0] if rows else (0, 0.0)

    def save_result(self, run: str, document: Mapping[str, Any]) -> None:
        self._execute("REPLACE INTO results VALUES (?, ?, ?)", run, _now(), json.dumps(document, allow_nan=False))

    def result(self, run: str | None = None) -> dict[str, Any]:
        """Return the result of a run, by default of the latest."""
        runs = [row[0] for row in self._execute("SELECT run FROM results ORDER BY saved_at DESC")]
        if not runs:
            raise InputError(f"{self.path} holds no result yet. Run the benchmark again: it resumes where it stopped.")
        if run is not None and run not in runs:
            raise unknown_name("run", run, runs)
        ((text,),) = self._execute("SELECT document FROM results WHERE run = ?", run or runs[0])
        with self._errors():
            return dict(json.loads(text))

    def runs(self) -> list[dict[str, Any]]:
        """Return a summary of each run. Those that are under way or were killed come first, then the latest."""
        saved = self._execute(
            """SELECT run, saved_at, json_extract(document, '$.total', '$.stopped', '$.subject', '$.table',
            '$.model_names', '$.scored_as_zero') FROM results ORDER BY saved_at DESC"""
        )
        unsaved = self._execute("SELECT id FROM runs WHERE id NOT IN (SELECT run FROM results)")
        with self._errors():
            return [
                *(_summary(run, None, *[None] * 6) | {"state": "no result yet"} for (run,) in unsaved),
                *(_summary(run, saved_at, *json.loads(parts)) for run, saved_at, parts in saved),
            ]

    def _hide_from_others(self) -> None:
        """Close a store that everyone can read. A group that was given the right to write keeps its rights."""
        for path in (self.path, self._log_path, Path(f"{self.path}-shm")):
            with suppress(OSError):
                if (mode := path.stat().st_mode) & stat.S_IROTH:
                    path.chmod(mode & (0o770 if mode & stat.S_IWGRP else 0o700))

    def _prepare(self) -> None:
        if not self._execute("SELECT name FROM sqlite_master"):
            self._execute("BEGIN IMMEDIATE")
            for table in _TABLES:
                self._execute(f"CREATE TABLE IF NOT EXISTS {table}")
            self._execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            self._execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            self._execute("COMMIT")
        if self._execute("PRAGMA application_id") != [(_APPLICATION_ID,)]:
            raise InputError(f"{self.path} is another program's database, not a run store. Choose another file.")
        if (version := self._execute("PRAGMA user_version")[0][0]) != FORMAT_VERSION:
            raise InputError(f"{self.path} is a run store of version {version}. Upgrade worthasking to open it.")
        # The switch does not wait for a busy file. A store works in either mode, and the next opening tries again.
        with suppress(sqlite3.OperationalError):
            self._db.execute("PRAGMA journal_mode = WAL")
        self._execute("PRAGMA synchronous = NORMAL")

    def _join(self) -> None:
        """Hold a lock on a file of our own. The system lets go of it when we die, which frees our claims at once."""
        if self._presence:
            return
        with self._errors():
            self._presence = _lock(self._presence_path(self._worker))
        for (worker,) in self._execute("SELECT id FROM workers"):
            self._is_alive(worker)
        self._execute("INSERT INTO workers VALUES (?)", self._worker)

    def _is_alive(self, worker: str) -> bool:
        """Also clears away what a dead worker left."""
        try:
            _lock(self._presence_path(worker)).close()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                return True
        self._forget(worker)
        return False

    def _forget(self, worker: str) -> None:
        self._presence_path(worker).unlink(missing_ok=True)
        self._execute("DELETE FROM claims WHERE worker = ?", worker)
        self._execute("DELETE FROM workers WHERE id = ?", worker)

    def _presence_path(self, worker: str) -> Path:
        return self.path.with_name(f".{self.path.name}.{worker}.lock")

    def _execute(self, statement: str, *values: object) -> list[Any]:
        with self._errors(), closing(self._db.execute(statement, values)) as cursor:
            return cursor.fetchall()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"Cannot use {self.path} as a run store: {error}. Check the path, the permissions and the free space, "
                "or choose another file with --store."
            ) from None
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(
                f"{self.path} holds a damaged entry ({error}). Restore a copy, or choose another file with --store."
            ) from None


def _summary(
    run: str, saved_at: str | None, total: Any, stop: Any, subject: Any, table: Any, models: Any, zeros: Any
) -> dict[str, Any]:
    total = total or {}
    unscored = Counter(total.get("outcomes")) - Counter(zeros)
    to_retry = sum(unscored[outcome] for outcome in ("failed", *RETRIED_OUTCOMES))
    return {
        "run": run,
        "saved_at": saved_at,
        "subject": subject or (table and table["name"]),
        "models": models or total.get("answered_by", []),
        **{name: total.get(name) for name in ("calls", "tokens", "dollars")},
        "state": f"stopped: {stop['cause']}" if stop else f"{to_retry:,} to try again" if to_retry else "finished",
    }


def _lock(path: Path) -> sqlite3.Connection:
    lock = sqlite3.connect(path, timeout=0, isolation_level=None)
    try:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.Error:
        lock.close()
        raise
    return lock


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")
