"""Logged games played again on the table, unless too little of them is understood to give a true score."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from worthasking.errors import InputError
from worthasking.files import StrPath
from worthasking.oqa.game import MAX_GAMES, Game, GameTurn, Play
from worthasking.oqa.questions import YES_OR_NO, QuestionReader
from worthasking.oqa.transcripts import LoggedGame, errors_at
from worthasking.tables import cell_text, read_records
from worthasking.tables.cells import spelling_key

MAX_PLAYERS = 1_000
_MAX_SHARE_LEFT_OUT = 0.05
_MAX_SHARE_UNKNOWN = 0.25
_NEGATIVE = re.compile(r"\b(?:not?|non|neither|cannot|unable|lacks?|without)\b(?!\W*$)", re.IGNORECASE)


def read_aliases(source: StrPath | Mapping[str, str]) -> dict[str, str]:
    """Read the columns `question` and `attribute` of a file, or a mapping from one to the other."""
    if not isinstance(source, Mapping):
        records = read_records(source, expect=("question", "attribute"))
        if len(records) == 1 and str(source).lower().endswith(".json") and not records.find("question"):
            source = records.rows[0]
        else:
            wording, meaning = records.require("question"), records.require("attribute")
            source = {cell_text(record.get(wording)): record.get(meaning, "") for record in records}
    return {cell_text(wording): cell_text(meaning) for wording, meaning in source.items()}


def replay(game: Game, reader: QuestionReader, log: Sequence[LoggedGame]) -> dict[str, list[Play]]:
    """Return each player's games as they went. To name the item once the game is over is no question."""
    plays = defaultdict[str, list[Play]](list)
    turns_taken, spellings = defaultdict[str, Counter[int]](Counter), dict[str, str]()
    for logged in log:
        player = spellings.setdefault(spelling_key(logged.player), logged.player)
        with errors_at(logged.place):
            plays[player].append(play := game.start(_find_row(game, logged, turns_taken[player])))
            if len(log) > MAX_GAMES or len(plays) > MAX_PLAYERS:
                raise InputError(f"The limit is {MAX_GAMES:,} games and {MAX_PLAYERS:,} players. Score them in parts.")
        play.place = logged.place
        for wording, answer in logged.turns:
            question = reader.read(wording, play.known)
            is_guess = question.attribute == game.table.item_column if question else _names(wording, play)
            if not (is_guess and play.finished) and _contradicts(answer, play.answer(wording, question)):
                play.contradicted.append(wording)
    return plays


def understood(name: str, plays: list[Play], read_by_model: Collection[str]) -> tuple[list[Play], list[str]]:
    """Return the games that can be scored and what to say of them, or refuse.

    A game that reaches its end has a known length, whatever was not understood in it. One that does not may have ended
    through that very question, so to charge the player for the rest would be to invent a gap.
    """
    turns = [turn for play in plays for turn in play.turns]
    unknown = [turn.question for turn in turns if turn.kind == "unknown"]
    unsure = {*unknown, *read_by_model}
    kept = [play for play in plays if play.finished or not any(turn.question in unsure for turn in play.turns)]
    left_out = len(plays) - len(kept)
    if left_out > _MAX_SHARE_LEFT_OUT * len(plays) or len(unknown) > _MAX_SHARE_UNKNOWN * len(turns):
        counts = Counter(turn.question for turn in turns if turn.question in unsure)
        shown = ", ".join(f"{text!r:.60}" for text, _ in counts.most_common(3))
        raise InputError(
            f"Cannot score {name:.80}: {counts.total():,} of {len(turns):,} questions were not understood"
            f"{' or were read by the model' * bool(read_by_model)}, such as {shown}, and {left_out:,} of the "
            f"{len(plays):,} games do not end as they are read. Say what they mean in a file of --aliases, which "
            "--save-aliases FILE starts for you, or have a model read them with --reader PROVIDER:NAME."
        )
    notes = [f"Games left out, as their end may lie in a question that was not understood: {left_out:,}."][:left_out]
    if differing := [(play.place, wording) for play in kept for wording in play.contradicted]:
        notes.append(
            f"Logged answers that are not the table's: {len(differing):,}, the first to {differing[0][1]!r:.60} "
            f"({differing[0][0]}). The score uses the table's, so check the table and how the question was read."
        )
    return kept, notes


def _names(wording: str, play: Play) -> bool:
    """Return whether `wording` holds what was to be found."""
    target = play.game.problem.target
    found = target.cell(play.row) if target else play.game.table.items[play.row]
    return bool(re.search(rf"(?<!\w){re.escape(found)}(?!\w)", wording, re.IGNORECASE))


def _contradicts(logged: str, turn: GameTurn) -> bool:
    """A yes or no is compared, unless the question is negative."""
    said, true = (YES_OR_NO.get(each.split(" ")[0].strip(".,!").lower()) for each in (logged, turn.answer or ""))
    return None not in (said, true) and said != true and not _NEGATIVE.search(turn.question)


def _find_row(game: Game, logged: LoggedGame, turns_taken: Counter[int]) -> int:
    rows = game.items.rows(logged.target)
    if len(named := [row for row in rows if len(rows) == 1 or str(row) == logged.row]) == 1:
        return named[0]
    target = game.problem.target
    if np.ptp(game.codes[:, rows], axis=1).any() or (target is not None and np.ptp(target.codes[rows])):
        raise InputError(
            f"{len(rows)} different rows are named {logged.target!r}. Rename them, or add "
            f'"row" to the game, with one of the indices {", ".join(map(str, rows[:10]))}.'
        )
    # Nothing tells these rows apart, so games take them in turn and can cover them all.
    turns_taken[rows[0]] += 1
    return rows[(turns_taken[rows[0]] - 1) % len(rows)]
