"""The record of which calls have run, shared between processes so that none runs twice."""

import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from worthasking.errors import InputError
from worthasking.files import StrPath

VERSION = 1
RESULT_KEPT_SECONDS = 7 * 86_400

_TABLES = f"""
CREATE TABLE IF NOT EXISTS calls (id TEXT PRIMARY KEY, started REAL NOT NULL, outcome TEXT) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS kept ON calls (started) WHERE outcome IS NOT NULL;
PRAGMA user_version = {VERSION};
"""


def default_path() -> Path:
    folder = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    return Path(os.environ.get("WORTHASKING_LEDGER") or folder / "worthasking" / "calls.sqlite")


class Ledger:
    """A call is claimed before it runs, so a crash in the middle also leaves it claimed."""

    def __init__(self, path: StrPath | None) -> None:
        self._path = path

    def claim(self, call_id: str) -> bool:
        """Return whether the caller is the first, and so the one to run the call."""
        with self._connect() as database:
            now = time.time()
            stale = "UPDATE calls SET outcome = NULL WHERE outcome IS NOT NULL AND started < ?"
            database.execute(stale, [now - RESULT_KEPT_SECONDS])
            return database.execute("INSERT OR IGNORE INTO calls VALUES (?, ?, NULL)", [call_id, now]).rowcount == 1

    def release(self, call_id: str) -> None:
        with self._connect() as database:
            database.execute("DELETE FROM calls WHERE id = ?", [call_id])

    def finish(self, call_id: str, outcome: Any) -> None:
        with self._connect() as database:
            database.execute("UPDATE calls SET outcome = ? WHERE id = ?", [json.dumps(outcome), call_id])

    def outcome(self, call_id: str) -> Any:
        """Return what `finish` stored, or `None` if the call is running, failed or ran long ago."""
        with self._connect() as database:
            row = database.execute("SELECT outcome FROM calls WHERE id = ?", [call_id]).fetchone()
        return json.loads(row[0]) if row and row[0] else None

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        path = default_path() if self._path is None else Path(self._path)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)
            with closing(sqlite3.connect(path, timeout=30)) as database, database:
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version > VERSION:
                    raise InputError(f"The ledger {path} is from a newer release. Upgrade worthasking.")
                if not version:
                    database.executescript(_TABLES)
                yield database
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"Cannot use the ledger {path}: {error}. Give `ledger=` a file that can be written."
            ) from None
