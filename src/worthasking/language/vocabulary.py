"""Synonyms and related words. They are data, in vocabulary.toml, and a user can add more."""

import tomllib
from collections.abc import Mapping
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

from worthasking.errors import InputError
from worthasking.files import read_text
from worthasking.language.words import Phrase, split_words, stem

_TABLES = ("synonyms", "related", "opposites")


class Vocabulary:
    """For each table, the other phrases in the groups of a phrase. Phrases are tuples of stems."""

    def __init__(self) -> None:
        self.tables: dict[str, dict[Phrase, set[Phrase]]] = {name: {} for name in _TABLES}
        self.version = 0

    def extend(self, tables: Mapping[str, Any]) -> None:
        groups = []
        for name, table in tables.items():
            if name not in _TABLES or not isinstance(table, Mapping):
                raise InputError(
                    f"A vocabulary has no table {name!r}. Put each entry under one of {', '.join(_TABLES)}."
                )
            for word, others in table.items():
                if not isinstance(others, list | tuple) or not all(isinstance(each, str) for each in (word, *others)):
                    raise InputError(f'{word!r} in {name} needs a list of words. Write it as economy = ["coach"].')
                groups.append((name, {stems_of(each) for each in (word, *others)} - {()}))
        for name, group in groups:
            for phrase in group:
                self.tables[name][phrase] = self.others(name, phrase) | group - {phrase}
        self.version += 1

    def others(self, table: str, phrase: Phrase) -> set[Phrase]:
        return self.tables[table].get(phrase, set())

    def relatives(self, root: str) -> set[str]:
        """Return a stem and the stems that are related to it."""
        return {root, *(phrase[-1] for phrase in self.others("related", (root,)))}


def stems_of(words: str) -> Phrase:
    return tuple(map(stem, split_words(words)))


@cache
def vocabulary() -> Vocabulary:
    shipped = Vocabulary()
    shipped.extend(tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")))
    return shipped


def extend_vocabulary(source: str | PathLike[str] | Mapping[str, Any]) -> None:
    """Teach the reader more words, for the rest of the process. Call it before you build a gate.

    source: a TOML file or a mapping, with any of the tables `synonyms`, `related` and `opposites`, such as
        `{"synonyms": {"economy": ["main cabin"]}}`.
    """
    if isinstance(source, Mapping):
        return vocabulary().extend(source)
    try:
        return vocabulary().extend(tomllib.loads(read_text(Path(source))))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{source} is not valid TOML: {error}. Correct that line.") from error
