"""What a model is told in a game of OQA, and how its question is read."""

import csv
import io
import json
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from worthasking.errors import InputError
from worthasking.models import Request
from worthasking.models.messages import json_objects
from worthasking.oqa import Game, GameTurn, Play
from worthasking.prompts import render_prompt
from worthasking.tables import cell_text

MAX_PROMPT_CELLS = 250_000

_MAX_ENUM_VALUES = 250
_QUOTED_CHARACTERS = 200


class Dialogue:
    """The requests to a model for one table, and the reading of its replies."""

    def __init__(self, game: Game) -> None:
        if len(game.table) * len(game.attributes) > MAX_PROMPT_CELLS:
            raise InputError(
                f"A model is sent the whole table in every call, and the limit is {MAX_PROMPT_CELLS:,} cells. "
                "Use fewer rows, or ignore some columns."
            )
        self._game = game
        attributes = json.dumps(game.attributes, ensure_ascii=False)
        self._rules = render_prompt("oqa/rules", attributes=attributes, table=self._csv(range(len(game.table))))
        choices = {"enum": list(game.attributes)} if len(game.attributes) <= _MAX_ENUM_VALUES else {}
        self._schema = {
            "type": "object",
            "properties": {"attribute": {"type": "string", **choices}},
            "required": ["attribute"],
            "additionalProperties": False,
        }

    def request(self, play: Play, replies: Sequence[str], *, assisted: bool) -> Request:
        """Return the call for the next question of `play`, in which the model has said `replies` so far."""
        turns = [_message(None)]
        for reply, turn in zip(replies, play.turns, strict=True):
            turns += [reply, _message(turn)]
        if assisted and play.turns:
            turns[-1] = _message(play.turns[-1], self._csv(play.position.rows.tolist()))
        return Request(turns, self._rules, self._schema, typical_output_tokens=10)

    def question_in(self, reply: str, asked: Collection[str | None] = ()) -> str:
        """Return the attribute that a reply asks about or, if that cannot be told, the start of what it said."""
        fields = [value for each in json_objects(reply) for key, value in each.items() if key.lower() == "attribute"]
        named = bool(fields) and not isinstance(fields[-1], list | dict)
        said = (cell_text(fields[-1]) if named else reply).strip()
        quoted = said if len(said) <= _QUOTED_CHARACTERS else said[:_QUOTED_CHARACTERS] + "…"
        return self._game.reader.read(said, asked, prose=not named) or quoted

    def _csv(self, rows: Iterable[int]) -> str:
        table, buffer = self._game.table, io.StringIO()
        columns = [table.columns[name] for name in self._game.attributes]
        writer = csv.writer(buffer, lineterminator="\n")
        writer.writerow([table.item_column, *self._game.attributes])
        writer.writerows([table.items[row], *(column.cell(row) for column in columns)] for row in rows)
        return buffer.getvalue().rstrip("\n")


@lru_cache(maxsize=256)
def _message(turn: GameTurn | None, candidates: str = "") -> str:
    return render_prompt("oqa/turn", turn=turn, candidates=candidates)
