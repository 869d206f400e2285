"""Reading which attribute a question in words asks about."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache

from worthasking.tables.cells import name_key

_READ_CHARACTERS = 4_000
_FILLER = frozenset(("a", "an", "the", "is", "are", "has", "have", "can", "does", "do", "it", "its"))
_UP_TO_LABEL = re.compile(r"\A.*\battribute\W{0,4}[:=]", re.DOTALL | re.IGNORECASE)
_MARKS = " \t\r\n.\"'`*{}[]“”‘’"
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+|\n")
_QUESTION = re.compile(r"(?s:.*)\?|(?:wh(?:at|ich|ere|en|o)|how|is|are|was|does|do|has|can) [^…\n]*", re.IGNORECASE)


class QuestionReader:
    """Maps a question to the one attribute that it asks about. It never guesses between several."""

    def __init__(self, attributes: Sequence[str]) -> None:
        self._attributes = frozenset(attributes)
        self._by_key = {name_key(name): name for name in reversed(attributes)}
        self._candidates = lru_cache(maxsize=4_096)(self._find_candidates)  # a log repeats its wordings

    def named(self, text: str) -> str | None:
        """Return the attribute that `text` names, in any letter case and spacing, with or without a question mark."""
        if text in self._attributes:
            return text
        key = name_key(text)
        return self._by_key.get(key) or self._by_key.get(key.removesuffix("?")) or self._by_key.get(f"{key}?")

    def read(self, text: str, asked: Collection[str | None] = (), *, prose: bool = False) -> str | None:
        """Return the attribute that `text` names or asks about, or None if that cannot be told.

        Args:
            asked: the attributes asked earlier in the game, which a question may recall before it makes its choice.
            prose: the text is a model's whole reply. Otherwise only a question is searched for names, because
                "wing color" alone is an attribute that the table lacks, and not a way to say "color".
        """
        found = self._candidates(text, prose)
        if len(found) > 1:
            found = found.difference(asked)
        if len(found) > 1:
            found &= self._mentioned(_SENTENCE_END.split(text.strip()[-_READ_CHARACTERS:])[-1])
        return min(found) if len(found) == 1 else None

    def _find_candidates(self, text: str, prose: bool) -> frozenset[str]:
        said = text.strip()[-_READ_CHARACTERS:]
        if attribute := self.named(text) or self.named(_UP_TO_LABEL.sub("", said).strip(_MARKS)):
            return frozenset([attribute])
        if len(alike := self._by_stems.get(_stems(said), ())) == 1:
            return frozenset(alike)
        return self._mentioned(said) if prose or _QUESTION.fullmatch(said) else frozenset()

    @cached_property
    def _by_stems(self) -> dict[str, list[str]]:
        """The attributes that share each run of stems, longest first."""
        names: dict[str, list[str]] = {}
        for name in sorted(self._attributes):
            names.setdefault(_stems(name), []).append(name)
        return {stems: names[stems] for stems in sorted(names, key=len, reverse=True) if stems.strip()}

    def _mentioned(self, said: str) -> frozenset[str]:
        """Return the attributes named in whole words, leaving out one that is only part of a longer name."""
        rest, found = _stems(said), set[str]()
        for stems, names in self._by_stems.items():
            if stems in rest:  # where "is_red" and "has_red" share stems, the spelling decides
                spelt = [name for name in names if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", said, re.IGNORECASE)]
                found.update(spelt or names)
                rest = rest.replace(stems, " | ")
        return frozenset(found)


def _stems(text: str) -> str:
    """Return the stems of the words that matter, between spaces: the same for "lays_eggs" and "Does it lay eggs?"."""
    from worthasking.language import split_words, stem  # loading the reader would slow every `oracle` command

    return f" {' '.join(stem(word) for word in split_words(text) if word not in _FILLER)} "
