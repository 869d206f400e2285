"""What a model is told in a game of OQA, and how its question is read. A model can also read a log's questions."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from worthasking.errors import InputError
from worthasking.models import Model, Request
from worthasking.models.messages import closed_object, json_objects
from worthasking.oqa.game import Game, GameTurn, Play
from worthasking.prompts import render_prompt
from worthasking.tables import cell_text

MAX_PROMPT_CELLS = 250_000

_MAX_ENUM_VALUES = 250
_MAX_WORDINGS = 2_000
_WORDINGS_PER_CALL = 25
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
        problem, costs = game.problem, {name: game.cost_of(name) for name in game.attributes}
        self._weight = "prior weight" if "weight" in game.index_of else "weight"
        self._rules = render_prompt(
            "oqa/rules",
            attributes=json.dumps(game.attributes, ensure_ascii=False),
            table=self._csv(game.opening.rows.tolist()),
            target=problem.target and problem.target.name,
            weight=problem.weights is not None and self._weight,
            costs=problem.costs is not None and json.dumps(costs, ensure_ascii=False),
        )
        choices = {"enum": list(game.attributes)} if len(game.attributes) <= _MAX_ENUM_VALUES else {}
        self._schema = closed_object(attribute={"type": "string", **choices})

    def request(self, play: Play, replies: Sequence[str], *, assisted: bool) -> Request:
        """Return the call for the next question of `play`, in which the model has said `replies` so far."""
        turns = [_message(None)]
        for reply, turn in zip(replies, play.turns, strict=True):
            turns += [reply, _message(turn)]
        if assisted and play.turns:
            turns[-1] = _message(play.turns[-1], self._csv(play.position.rows.tolist()))
        return Request(turns, self._rules, self._schema, typical_output_tokens=10)

    def question_in(self, reply: str, known: Mapping[str, str] | None = None) -> str:
        """Return the attribute that a reply asks about or, if that cannot be told, the start of what it said."""
        fields = [value for each in json_objects(reply) for key, value in each.items() if key.lower() == "attribute"]
        named = bool(fields) and not isinstance(fields[-1], list | dict)
        said = (cell_text(fields[-1]) if named else reply).strip()
        quoted = said if len(said) <= _QUOTED_CHARACTERS else said[:_QUOTED_CHARACTERS] + "…"
        return self._game.reader.attribute_in(said, known or {}, prose=not named) or quoted

    def _csv(self, rows: Iterable[int]) -> str:
        table, problem, buffer = self._game.table, self._game.problem, io.StringIO()
        cells = {column.name: column.cell for column in filter(None, (*problem.attributes, problem.target))}
        if (weights := problem.weights) is not None:
            cells[self._weight] = lambda row: f"{weights[row]:.4g}"
        writer = csv.writer(buffer, lineterminator="\n")
        writer.writerow([table.item_column, *cells])
        writer.writerows([table.items[row], *(cell(row) for cell in cells.values())] for row in rows)
        return buffer.getvalue().rstrip("\n")


def read_with_model(model: Model, game: Game, wordings: Sequence[str]) -> dict[str, str]:
    """Return an alias for each wording, which is "" unless the model names what the table has."""
    if len(wordings) > _MAX_WORDINGS:
        raise InputError(f"A model reads up to {_MAX_WORDINGS:,} wordings, not {len(wordings):,}. Give some aliases.")
    attributes = {column.name: list(column.values[:_MAX_ENUM_VALUES]) for column in game.problem.attributes}
    aliases: dict[str, str] = {}
    for start in range(0, len(wordings), _WORDINGS_PER_CALL):
        batch = {f"q{n}": each for n, each in enumerate(wordings[start : start + _WORDINGS_PER_CALL], 1)}
        text = json.dumps({"attributes": attributes, "questions": batch}, ensure_ascii=False)
        schema = closed_object(**{key: {"type": "string"} for key in batch})
        if not (reply := model.complete(Request(text, render_prompt("oqa/read_questions"), schema))).answered:
            raise InputError(f"{model.label} gave no reading ({reply.outcome}: {reply.detail}). Try again, or another.")
        found = [{}, *json_objects(reply.text)][-1]
        meanings = {wording: cell_text(found.get(key)) for key, wording in batch.items()}
        aliases |= {wording: meaning if game.reader.spelt(meaning) else "" for wording, meaning in meanings.items()}
    return aliases


@lru_cache(maxsize=256)
def _message(turn: GameTurn | None, candidates: str = "") -> str:
    return render_prompt("oqa/turn", turn=turn, candidates=candidates)
