"""Reading what a question in words asks: an attribute's value, or whether it is one of some values."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple

from worthasking.errors import InputError, unknown_name
from worthasking.oqa import wording
from worthasking.oqa.problem import TableProblem
from worthasking.tables.cells import find_name, name_key

YES_OR_NO = {"yes": True, "true": True, "no": False, "false": False}

_READ_CHARACTERS = 4_000
_FILLER = frozenset(("a", "an", "the", "is", "are", "has", "have", "can", "does", "do", "it", "its"))
_UP_TO_LABEL = re.compile(r"\A.*\battribute\W{0,4}[:=]", re.DOTALL | re.IGNORECASE)
_MARKS = " \t\r\n.\"'`*{}[]“”‘’"
_MARKUP = re.compile(r"</?\w+/?>|&nbsp;?|\x1b\[[\d;]*m")  # tags, and a terminal's colours
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+|\n")
_QUESTION = re.compile(r"(?s:.*)\?|(?:wh(?:at|ich|ere|en|o)|how|is|are|was|does|do|has|can) [^…\n]*", re.IGNORECASE)
_AUXILIARY = re.compile(rf"\b{wording.VERB}", re.IGNORECASE)
_NAMES_A_THING = re.compile(r"\b(?:is|be) (?:it |this )?an? (?:\w+ of )?(?:NAME ?|VALUE ?)+$")
_ASKS_STATUS = re.compile(r"_|\b(?:value|status|attribute)\b")
_PREPOSITIONS = frozenset(("in", "on", "at", "from", "for"))
_QUALITIES = frozenset(("color", "colour", "material", "shape", "size", "pattern"))
_SYNONYM_OF_ITEMS = {"car": "vehicle", "country": "nation"}


class Question(NamedTuple):
    """Asks for an attribute's value or, with `values`, whether it is one of them.

    A guess asks that of the items' column. With no attribute, it is known to ask what the table cannot tell.
    """

    attribute: str | None
    values: tuple[str, ...] = ()


class QuestionReader:
    """Maps a question to the one attribute that it asks about. One that says anything further is not read."""

    def __init__(self, problem: TableProblem) -> None:
        self._table, self._values = problem.table, {column.name: column.values for column in problem.attributes}
        self._by_key = {name_key(name): name for name in reversed(self._values)}
        self._aliases: dict[str, Question] = {}
        self._names = _by_stems((name, Question(name)) for name in self._values)
        self._alias_phrases: dict[str, list[Question]] = {}
        self._read_once = lru_cache(maxsize=4_096)(self._read)  # a log repeats its wordings

    def add_aliases(self, aliases: Mapping[str, str]) -> None:
        """Learn what each wording means. One without a question mark is also known inside a longer question."""
        for text, meaning in aliases.items():
            if question := self.spelt(meaning) or (meaning.casefold() == "none" and Question(None)):
                self._aliases[name_key(text)] = question
                if "?" not in text:
                    self._alias_phrases = _by_stems([(text, question)]) | self._alias_phrases
            elif meaning:
                fault = unknown_name("attribute or value", meaning, self._values)
                raise InputError(f'Alias {text!r:.80}: {fault} Or write ATTRIBUTE=VALUE, or "none".')
        self._read_once.cache_clear()

    def named(self, text: str) -> str | None:
        """Return the attribute that `text` names, in any letter case and spacing, with or without a question mark."""
        if text in self._values:
            return text
        key = name_key(text)
        return self._by_key.get(key) or self._by_key.get(key.removesuffix("?")) or self._by_key.get(f"{key}?")

    def spelt(self, text: str) -> Question | None:
        """Return the question that is written as `ATTRIBUTE`, `ATTRIBUTE=VALUE` or `ATTRIBUTE=VALUE|VALUE`."""
        if attribute := self.named(text):
            return Question(attribute)
        name, _, listed = text.removesuffix("?").replace("==", "=").partition("=")
        if not (attribute := self.named(name)):
            return None
        values = [find_name(value, self._values[attribute]) for value in listed.split("|")]
        return None if None in values else self._one_of(attribute, values)

    def attribute_in(self, reply: str, known: Mapping[str, str], *, prose: bool) -> str | None:
        """Return the attribute that a model's reply asks about, or None if that cannot be told.

        In `prose` the name may stand anywhere. Otherwise "wing color" is an attribute that the table lacks.
        """
        if attribute := self._named_loosely(reply):
            return attribute
        said = reply.strip()[-_READ_CHARACTERS:]
        found = self._attributes_in(said)
        if _QUESTION.fullmatch(said):
            question = self.read(said, known)
            return question.attribute if question and question.attribute in found else None
        if len(found) > 1:
            found = found.difference(known)
        if len(found) > 1:
            found &= self._attributes_in(_SENTENCE_END.split(said)[-1])
        return found.pop() if prose and len(found) == 1 else None

    def _named_loosely(self, text: str) -> str | None:
        """Return the attribute that `text` names after a label or between marks, or in other forms of its words."""
        said = text.strip()[-_READ_CHARACTERS:]
        if attribute := self.named(text) or self.named(_UP_TO_LABEL.sub("", said).strip(_MARKS)):
            return attribute
        alike = [] if _QUESTION.fullmatch(said) else self._names.get(_stems(said), [])
        return alike[0].attribute if len(alike) == 1 else None

    def read(self, text: str, known: Mapping[str, str] | None = None) -> Question | None:
        """Return what `text` asks, or None if that cannot be told. It may recall the answers that are `known`."""
        return self._read_once(text, ()) or self._read_once(text, tuple((known or {}).items()))

    def _read(self, text: str, known: tuple[tuple[str, str], ...]) -> Question | None:
        plain = _MARKUP.sub(" ", text.strip()[-_READ_CHARACTERS:]).strip()
        said = " ".join(each.strip(_MARKS) for each in _SENTENCE_END.split(plain) if "?" in each) or plain
        for each in (text, said):
            if question := self._aliases.get(name_key(each)) or self.spelt(each):
                return question
        if _QUESTION.fullmatch(said):
            return self._read_sentence(*wording.split_remarks(said), dict(known))
        if alias := self._alias_phrases.get(_stems(said)):
            return alias[0]
        return Question(attribute) if (attribute := self._named_loosely(said)) else None

    def _read_sentence(self, said: str, remarks: str, known: Mapping[str | None, str]) -> Question | None:
        stems, is_open = _stems(said), wording.is_open(said)
        phrases = ({} if is_open else self._value_names) | self._alias_phrases | self._names
        mentions, outline = _mentioned(phrases, said)
        if (stems not in phrases or _NAMES_A_THING.search(outline)) and stems in self._guesses:
            return self._guesses[stems][0] if len(set(self._guesses[stems])) == 1 else None
        found = {each.attribute for each in mentions + _mentioned(phrases, remarks)[0]}
        found = found - known.keys() if len(found) > 1 else found
        asked = [each for each in mentions if each.attribute in found]
        if len(found) != 1 or not asked or not all(each in asked or _holds(each, known) for each in mentions):
            return None
        if (attribute := found.pop()) is None:
            return Question(None)

        values = {value for each in asked for value in each.values}
        is_aliased = any(each in stems for each in self._alias_phrases) and " and " not in outline
        if not is_aliased and self._says_more(said, outline, attribute, bool(values)):
            return None
        if is_open:
            return Question(attribute)
        if set(said) & set("<>≤≥") or not wording.is_one_choice(outline, len(values)):
            return None
        if values:
            return self._one_of(attribute, values)
        is_whole = len(self._values[attribute]) <= 2 or self._is_yes_or_no(attribute) or not _AUXILIARY.search(said)
        return Question(attribute) if is_whole else None

    def _says_more(self, said: str, outline: str, attribute: str, has_value: bool) -> bool:
        """Return whether a question has a word that is not the attribute's own, the items' or a frame."""
        answers, items = self._values[attribute], self._table.item_column.lower()
        first, *others = _words(attribute) or [""]
        own, frames = [attribute, items.removesuffix("name"), _SYNONYM_OF_ITEMS.get(items, "")], []
        if (first in ("can", "has") and _NAMES_A_THING.search(outline)) or (first == "is" and "have NAME" in outline):
            return True  # "Is it a fly?" is not `can_fly`, nor "Does it have predators?" `is_predator`
        if wording.is_open(said):
            if self._is_yes_or_no(attribute) and not _ASKS_STATUS.search(said):
                return True  # "How does it fly?" asks for more than a yes or no
            own += answers if " or " in outline else ()
            frames.append(wording.OPEN_QUESTION)
            if re.search(r"\d", "".join(answers)):
                frames.append(wording.COUNTING)
        elif first in _PREPOSITIONS or (has_value and _QUALITIES.isdisjoint([first, *others])):
            frames.append(wording.PLACE_OR_USE)  # "Is it used for travel?" gives a value, and "for wood" does not
        own_stems = set(_stems(" ".join(own + self._shared_parts)).split())
        return not own_stems.issuperset(_stems(" ".join(wording.further_words(outline, *frames))).split())

    @cached_property
    def _shared_parts(self) -> list[str]:
        """The last words of several attributes' names, as "engine" is."""
        heads = Counter(word for name in self._values for word in _words(name)[1:][-1:])
        return [word for word, count in heads.items() if count > 1]

    def _is_yes_or_no(self, attribute: str) -> bool:
        answers = {answer.casefold() for answer in self._values[attribute] if answer}
        return any(map(YES_OR_NO.get, answers)) or answers in ({"0", "1"}, {"n", "y"})

    def _one_of(self, attribute: str, values: Collection[str | None]) -> Question:
        """To list every value is to ask which it is, and so is to ask about one value of two."""
        answers = self._values[attribute]
        is_whole = len(answers) <= 2 or all(answer in values for answer in answers if answer)
        return Question(attribute, () if is_whole else tuple(answer for answer in answers if answer in values))

    def _attributes_in(self, said: str) -> set[str | None]:
        return {each.attribute for each in _mentioned(self._names, said)[0]}

    @cached_property
    def _value_names(self) -> dict[str, list[Question]]:
        """Values of one attribute that read alike, as "A+" and "A-" do, are left out."""
        pairs = ((name, value) for name, values in self._values.items() for value in values)
        found = _by_stems((value, Question(name, (value,))) for name, value in pairs if value.lower() not in YES_OR_NO)
        return {stems: each for stems, each in found.items() if len({x.attribute for x in each}) == len(each)}

    @cached_property
    def _guesses(self) -> dict[str, list[Question]]:
        return _by_stems((item, Question(self._table.item_column, (item,))) for item in self._table.items)


def _by_stems(phrases: Iterable[tuple[str, Question]]) -> dict[str, list[Question]]:
    found = defaultdict[str, list[Question]](list)
    for phrase, question in phrases:
        found[_stems(phrase)].append(question)
    return {stems: questions for stems, questions in found.items() if stems.strip()}


def _holds(recalled: Question, known: Mapping[str | None, str]) -> bool:
    """Return whether the answers so far bear out what a question takes for granted."""
    answer = known[recalled.attribute]
    return answer in recalled.values if recalled.values else YES_OR_NO.get(answer.casefold(), True)


def _mentioned(phrases: Mapping[str, list[Question]], said: str) -> tuple[list[Question], str]:
    """Return what is mentioned in whole words, but not as part of a longer phrase, and the outline of `said`."""
    rest, found = _stems(said), list[Question]()
    present = sorted((each for each in phrases if each in rest), key=len, reverse=True)
    named = {each.attribute for stems in present for each in phrases[stems] if not each.values}
    for stems in present:
        alike = phrases[stems]
        # Where "is_red" and "has_red" share stems, the spelling decides.
        spelt = [x for x in alike if re.search(rf"(?<!\w){re.escape(str(x.attribute))}(?!\w)", said, re.IGNORECASE)]
        # A value belongs to an attribute that is named, if it can. A number means nothing without one.
        meant = spelt or [x for x in alike if x.attribute in named] or alike * stems[1].isalpha()
        if meant and stems in rest:
            found += meant
            rest = rest.replace(stems, (" VALUE" if meant[0].values else " NAME") * len(stems.split()) + " ")
    outline, marks = [], iter(rest.split())
    for word in _words(said):
        mark = word if word in _FILLER else next(marks)
        outline.append(mark if mark in ("NAME", "VALUE") else word)
    return found, " ".join(outline)


def _words(text: str) -> tuple[str, ...]:
    from worthasking.language import split_words  # loading the reader would slow every `oracle` command

    return split_words(text)


def _stems(text: str) -> str:
    """Return the stems of the words that matter, between spaces: the same for "lays_eggs" and "Does it lay eggs?"."""
    from worthasking.language import stem

    return f" {' '.join(stem(word) for word in _words(text) if word not in _FILLER)} "
