"""What a model is told in a game of OQA, and how its question is read."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from worthasking.errors import InputError
from worthasking.models import Request
from worthasking.models.messages import json_objects
from worthasking.oqa import Game, Play, Turn
from worthasking.prompts import render_prompt
from worthasking.replies.lexicon import stem
from worthasking.replies.text import split_words, word_set
from worthasking.tables import cell_text

MAX_PROMPT_CELLS = 250_000

_MAX_ENUM_VALUES = 250
_READ_CHARACTERS = 4_000
_QUOTED_CHARACTERS = 200
_FILLER = word_set("a an the is are has have can does do it its")
_UP_TO_LABEL = re.compile(r"\A.*\battribute\W{0,4}[:=]", re.DOTALL | re.IGNORECASE)
_MARKS = " \t\r\n.\"'`*{}[]“”‘’"
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+|\n")


class Dialogue:
    def __init__(self, game: Game) -> None:
        if len(game.table) * len(game.attributes) > MAX_PROMPT_CELLS:
            raise InputError(
                f"A model is sent the whole table in every call, and the limit is {MAX_PROMPT_CELLS:,} cells. "
                "Use fewer rows, or ignore some columns."
            )
        self._game = game
        self._names_of: dict[str, list[str]] = {}
        for name in game.attributes:
            if (roots := _roots(name)).strip():
                self._names_of.setdefault(roots, []).append(name)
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
        said = (cell_text(fields[-1]) if named else reply).strip()[-_READ_CHARACTERS:]
        bare = _UP_TO_LABEL.sub("", said).strip(_MARKS)
        if attribute := self._game.find_attribute(said) or self._game.find_attribute(bare):
            return attribute
        found = set(self._names_of.get(_roots(said), ()))
        # In the JSON field, "wing color" is an attribute that the table lacks, not a way to say "color".
        if len(found) != 1 and (not named or said.endswith("?")):
            found = self._mentioned(said)
            # Among several, earlier questions are being recalled, and the choice comes last.
            found = found if len(found) == 1 else found.difference(asked)
            if len(found) > 1:
                found &= self._mentioned(_SENTENCE_END.split(said)[-1])
        return found.pop() if len(found) == 1 else said[:_QUOTED_CHARACTERS]

    def _mentioned(self, said: str) -> set[str]:
        """Return the attributes named in whole words, leaving out one that is only part of a longer name."""
        rest, found = _roots(said), set[str]()
        for roots in sorted(self._names_of, key=len, reverse=True):
            if roots in rest:
                names = self._names_of[roots]  # where "is_red" and "has_red" share roots, the spelling decides
                spelt = [name for name in names if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", said, re.IGNORECASE)]
                found.update(spelt or names)
                rest = rest.replace(roots, " | ")
        return found

    def _csv(self, rows: Iterable[int]) -> str:
        table, buffer = self._game.table, io.StringIO()
        columns = [table.columns[name] for name in self._game.attributes]
        writer = csv.writer(buffer, lineterminator="\n")
        writer.writerow([table.item_column, *self._game.attributes])
        writer.writerows([table.items[row], *(column.cell(row) for column in columns)] for row in rows)
        return buffer.getvalue().rstrip("\n")


def _roots(text: str) -> str:
    """Return the roots of the words that matter, between spaces: the same for "lays_eggs" and "Does it lay eggs?"."""
    return f" {' '.join(stem(word) for word in split_words(text) if word not in _FILLER)} "


@lru_cache(maxsize=256)
def _message(turn: Turn | None, candidates: str = "") -> str:
    return render_prompt("oqa/turn", turn=turn, candidates=candidates)
