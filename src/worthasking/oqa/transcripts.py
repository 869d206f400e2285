"""Games played elsewhere, read and replayed against the table."""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from worthasking.errors import InputError
from worthasking.files import StrPath
from worthasking.oqa.game import MAX_GAMES, Game, GameTranscript, Play
from worthasking.oqa.problem import ItemIndex
from worthasking.tables import cell_text, read_records

Transcripts = StrPath | Iterable[GameTranscript | Mapping[str, Any]]

MAX_QUESTIONS = 100_000
MAX_PLAYERS = 1_000
PLAYER_FIELDS = ("player", "agent", "model")
_FORM = 'Write each game as {"target": ITEM, "questions": [QUESTION, …]}.'
_SEPARATORS = (";", r"\|", "\n", r"(?<=\?)['\"]?[\s,]+", ",")


def replay(game: Game, transcripts: Transcripts, by: Sequence[str] | None) -> dict[str, list[Play]]:
    """Return each player's games as they went, with "" for no name. One that cannot be read is an error."""
    items, plays = ItemIndex(game.table), defaultdict[str, list[Play]](list)
    turns_taken, spellings = defaultdict[str, Counter[int]](Counter), dict[str, str]()
    for number, (place, entry) in enumerate(_entries(transcripts)):
        try:
            transcript = entry if isinstance(entry, GameTranscript) else _read_game(game, entry)
            player = _player_name(entry, by) if isinstance(entry, Mapping) else ""
            player = spellings.setdefault(player.casefold(), player)
            plays[player].append(play := game.start(_find_row(game, items, transcript, turns_taken[player])))
            if number == MAX_GAMES or len(plays) > MAX_PLAYERS:
                raise InputError(f"The limit is {MAX_GAMES:,} games and {MAX_PLAYERS:,} players. Score them in parts.")
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        for question in transcript.questions:
            play.ask(question)
    if not plays:
        raise InputError(f"There are no games to score. {_FORM}")
    return plays


def _player_name(entry: Mapping[str, Any], by: Sequence[str] | None) -> str:
    if missing := [name for name in by or () if name not in entry]:
        raise InputError(f"The game has no field {missing[0]!r} to tell players apart by. Add it, or name another.")
    return " / ".join(filter(None, (cell_text(entry.get(name)) for name in (PLAYER_FIELDS if by is None else by))))


def _entries(transcripts: Transcripts) -> Iterator[tuple[str, object]]:
    if isinstance(transcripts, str | os.PathLike) or hasattr(transcripts, "columns"):
        return ((record.place, record) for record in read_records(transcripts, expect=("target", "questions")))
    entries = [transcripts] if isinstance(transcripts, GameTranscript | Mapping) else transcripts
    return ((f"Game {number}", entry) for number, entry in enumerate(entries, 1))


def _read_game(game: Game, entry: object) -> GameTranscript:
    if not isinstance(entry, Mapping):
        raise InputError(f"This is not a game. {_FORM}")
    target, questions, row = entry.get("target"), entry.get("questions"), cell_text(entry.get("row"))
    if isinstance(target, list | dict) or not cell_text(target):
        raise InputError(f"The game has no target. {_FORM}")
    if isinstance(questions, str):
        questions = _split_cell(game, questions.strip())
    if not isinstance(questions, list | tuple) or any(isinstance(each, list | tuple | dict) for each in questions):
        raise InputError(f"The game has no list of questions. {_FORM}")
    if len(questions) > MAX_QUESTIONS:
        raise InputError(f"The game has {len(questions):,} questions, and the limit is {MAX_QUESTIONS:,}. Shorten it.")
    number = int(row) if row.isdecimal() and len(row) < 10 else None
    return GameTranscript(cell_text(target), tuple(map(cell_text, questions)), number)


def _split_cell(game: Game, cell: str) -> Any:
    """Return the questions in a spreadsheet's cell: a JSON list, or parts between the first of `_SEPARATORS` in it."""
    if game.reader.named(cell):
        return [cell]
    if cell.startswith("["):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
        cell = cell.removeprefix("[").removesuffix("]")
    separator = next((each for each in _SEPARATORS if re.search(each, cell)), ";")
    return [name for part in re.split(separator, cell) if (name := part.strip().strip("'\""))]


def _find_row(game: Game, items: ItemIndex, transcript: GameTranscript, turns_taken: Counter[int]) -> int:
    rows = items.rows(transcript.target)
    if len(rows) == 1:
        return rows[0]
    if transcript.row in rows:
        return transcript.row
    target = game.problem.target
    if np.ptp(game.codes[:, rows], axis=1).any() or (target is not None and np.ptp(target.codes[rows])):
        raise InputError(
            f"{len(rows)} different rows are named {transcript.target!r}. Rename them, or add "
            f'"row" to the game, with one of the indices {", ".join(map(str, rows[:10]))}.'
        )
    # Nothing tells these rows apart, so games take them in turn and can cover them all.
    turns_taken[rows[0]] += 1
    return rows[(turns_taken[rows[0]] - 1) % len(rows)]
