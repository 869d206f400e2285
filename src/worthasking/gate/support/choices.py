"""Find which of an argument's listed values a passage names, and what it says about a yes-or-no argument."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from worthasking.gate.support import codes
from worthasking.gate.support.codes import Phrase
from worthasking.gate.support.conversation import Passage
from worthasking.gate.support.profile import DESTROYS, FUNCTION_WORDS, KEEPS, Profile, relatives
from worthasking.gate.support.short_names import near_spellings
from worthasking.gate.support.spans import Span, words_before
from worthasking.language import Text, split_words, word_set
from worthasking.language.shifts import names_an_occasion
from worthasking.replies.lexicon import stem
from worthasking.replies.options import name_words

_MOST_LABELLED = 300
_LABEL_AFTER = re.compile(
    r"""['"`]?\s*(?:[=:(]|-\s|(?:is\s+)?for\b|to\b|(?:represents?|means?|indicates?|denotes?|stands\s+for)\b)\s*
    ['"`]?([^,;.()\n'"`=:]{2,80})""",
    re.VERBOSE,
)
_LOCALE = re.compile(r"[a-z]{2}[-_][A-Z]{2}")
_SAME = (
    *("asc ascending", "desc descending", "min minimum", "max maximum", "avg average mean", "mid medium middle"),
    *("add create", "delete remove erase", "update change edit modify", "complete completed done finished"),
    *(
        "cheap inexpensive budget affordable economical",
        "expensive pricey costly",
        "moderate moderately reasonably average intermediate affordable",
        "standard regular normal ordinary medium intermediate",
        "luxury luxurious",
        "all every everything",
        "high urgent",
        "production prod",
        "development dev",
        "compact small",
        "large big spacious fullsize",
    ),
    *(
        "celsius centigrade metric c",
        "fahrenheit imperial f",
        "male man m",
        "female woman f",
        "s small",
        "m medium",
        "l large",
        "tv television",
        "stop halt",
    ),
    *("open unresolved", "start begin", "user me my", "economy coach", "daily day", "weekly week", "monthly month"),
)
_SYNONYMS: dict[str, list[str]] = defaultdict(list)
for _group in _SAME:
    for _word in _group.split():
        _SYNONYMS[_word] += [other for other in _group.split() if other != _word]
_OPPOSITE = {
    "inactive": ("active",),
    "private": ("public",),
    "public": ("private",),
    "round": ("one", "way"),
    "roundtrip": ("one", "way"),
}
_IDIOMS = {("feel", "free"), ("be", "back"), ("all", "right"), ("your", "business")}
_SWITCHES = word_set("turn turned switch switched set power")
_GENERIC_IN_FLAGS = word_set(
    """is has have include includes including enable enabled allow allowed use with flag should need needs required
    require mode option options service services offers serves welcome good want wants add show apply do auto
    available friendly seating entry only"""
)
_SWITCH_NAMES = word_set("enable enabled flag mode")
_REVERSING = word_set("no not disable disabled skip exclude without hide ignore non")
_TURNS_OFF = word_set("disable disabled deactivate off stop false hide ignore omit")


@dataclass(frozen=True)
class _Name:
    """One way to speak of a choice. `others` are words that must stand near its first."""

    choice: Any
    phrase: Phrase
    exact: bool
    others: Phrase = ()


def choices_in(passage: Passage, profile: Profile) -> list[tuple[Any, Span]]:
    """Return each choice that a passage names. "Premium economy" does not name "economy" too."""
    text, names = passage.text, _names_by_first_word(profile)
    found = []
    for word in names.keys() & text.positions.keys():
        for name in names[word]:
            for first in text.positions[word]:
                stop = first + len(name.phrase)
                near = text.words[max(first - 4, 0) : stop + 4]
                if tuple(text.words[first:stop]) == name.phrase and all(other in near for other in name.others):
                    needs_cue = len(name.phrase) == 1 and (_is_everyday(text, first) or names_an_occasion(text, stop))
                    found.append((name, Span(passage, first, stop, name.exact, needs_cue, form="label")))
    found += _misspelt(passage, profile) if not found and passage.speaker == "user" else []
    found.sort(key=lambda each: (each[1].first - each[1].stop - len(each[0].others), not each[0].exact, each[1].first))
    kept, taken = [], set[int]()
    for name, span in found:
        if taken.isdisjoint(range(span.first, span.stop)):
            taken.update(range(span.first, span.stop))
            kept.append((name.choice, span))
    return sorted(kept, key=lambda each: each[1].first)


def _is_everyday(text: Text, index: int) -> bool:
    """Return whether a word may be there for other reasons, as "on" is in "the lamp on the desk"."""
    word, typed = text.words[index], text.typed[index]
    if word in ("on", "off"):
        before = text.words[max(index - 5, 0) : index]
        is_switched = not _SWITCHES.isdisjoint(before) or text.joined(index + 1) in ("", "please", "in", "now")
        return not typed.isupper() and not (is_switched and {"on", "off"}.isdisjoint(before))
    if word in ("first", "second", "third", "last"):
        return bool(text.joined(index + 1)) and text.words[index + 1] != "please"
    if (text.before(index), word) in _IDIOMS:
        return True
    if len(word) == 1:
        return typed in ("I", "A") or not (typed.isupper() or "°" in text.gaps[index])
    return word in FUNCTION_WORDS and not typed.isupper() and word not in ("all", "me", "my")


def _misspelt(passage: Passage, profile: Profile) -> list[tuple[_Name, Span]]:
    text, found = passage.text, []
    for name in _long_names(profile):
        for word in near_spellings(name.phrase[0], text):
            found += [
                (name, Span(passage, first, first + 1, exact=False, form="label")) for first in text.positions[word]
            ]
    return found


@lru_cache(maxsize=8_192)
def _long_names(profile: Profile) -> list[_Name]:
    names = (name for group in _names_by_first_word(profile).values() for name in group)
    return [name for name in names if name.exact and len(name.phrase) == 1 and len(name.phrase[0]) > 6][:_MOST_LABELLED]


@lru_cache(maxsize=8_192)
def _names_by_first_word(profile: Profile) -> dict[str, list[_Name]]:
    choices = profile.argument.choices
    spelt = [name_words(choice) if isinstance(choice, str) else () for choice in choices]
    names = [_Name(choice, words, exact=True) for choice, words in zip(choices, spelt, strict=True)]
    own = {*map(stem, profile.words), *profile.tool_stems}
    for phrases in (spelt, _labels(profile)):
        shared = Counter(word for phrase in phrases for word in set(phrase))
        for choice, phrase in zip(choices, phrases, strict=True):
            telling = [word for word in phrase if stem(word) not in own and word not in FUNCTION_WORDS]
            unique = [word for word in telling if shared[word] == 1]
            names += _looser_names(choice, phrase, telling, unique)
    for choice, words in zip(choices, spelt, strict=True):
        if isinstance(choice, str):
            names.append(_Name(choice, split_words(choice), exact=True))
            if words[-1:] in (("on",), ("off",)):
                names.append(_Name(choice, words[-1:], exact=False))
            standing_for = [
                *codes.code_names(choice, "language" if _LOCALE.fullmatch(choice) else profile.topic),
                split_words(choice.partition("/")[2]),
            ]
            if profile.topic == "place" and choice.isupper() and {"country", "state", "region"} & {*profile.words}:
                standing_for += [name for name in codes.region_spellings(words) if len("".join(name)) > 3]
            names += [_Name(choice, phrase, exact=False) for phrase in standing_for]
    by_first_word = defaultdict(list)
    for name in names:
        if name.phrase:
            by_first_word[name.phrase[0]].append(name)
    return dict(by_first_word)


def _looser_names(choice: Any, phrase: Phrase, telling: list[str], unique: list[str]) -> Iterator[_Name]:
    """Yield "Delta" for "Delta Airlines", "the speaker in the kitchen", a plural, and everyday synonyms."""
    phrases = [phrase, tuple(telling)] if telling else [phrase]
    if len(unique) == 1 and len(unique[0]) > 2 and unique[0] not in ("first", "second", "new", "one", "full", "air"):
        is_borrowed = len(phrase) > 1 and str(choice).istitle() and codes.is_country((unique[0],))  # Air France
        phrases += [] if is_borrowed else [(unique[0],)]
    if len(phrase) > 1:
        phrases.append(("".join(phrase),))
    for each in dict.fromkeys(filter(None, phrases)):
        yield _Name(choice, each, exact=False)
        if len(each[-1]) > 3:
            yield _Name(choice, (*each[:-1], each[-1] + "s"), exact=False)
        if len(each) > 1:
            yield _Name(choice, each[:1], exact=False, others=each[1:])
    for synonym in _SYNONYMS.get("".join(phrase), ()):
        yield _Name(choice, (synonym,), exact=False)


def _labels(profile: Profile) -> list[Phrase]:
    """Return what the schema calls each choice, as in "1 for Bangkok", "Bangkok (1)" or a list of `enumNames`."""
    schema, choices, description = profile.argument.schema, profile.argument.choices, profile.argument.description
    titles = schema.get("enumNames") or schema.get("x-enum-varnames") or ()
    if len(titles) == len(choices) and any(titles):
        return [name_words(str(title)) for title in titles]
    labels: list[Phrase] = [()] * len(choices)
    for index, choice in enumerate(choices[:_MOST_LABELLED]):
        for match in (
            re.finditer(rf"(?<![\w.-]){re.escape(str(choice))}(?!\w)", description)
            if str(choice) in description
            else ()
        ):
            if label := _LABEL_AFTER.match(description, match.end()):
                labels[index] = split_words(re.split(r" (?:and|or) ", label[1] + " ")[0])
            elif label := re.search(r"(?:^|[,;:.]|\bor|\band) *([\w ]{2,40}) \(['\"]?$", description[: match.start()]):
                labels[index] = split_words(label[1])
    return labels


def flags_in(passage: Passage, profile: Profile) -> Iterator[tuple[Any, Span]]:
    """Yield the answer that each mention of a yes-or-no argument's name gives: "no pets", "with subtitles"."""
    text = passage.text
    topics, is_reversed = _topics(profile)
    answers = {each: profile.truth.get(each, each) for each in (True, False)}
    for opposite in filter(None, map(_OPPOSITE.get, profile.words)):
        for first in text.find(opposite):
            yield answers[text.negated[first] != is_reversed], Span(passage, first, first + len(opposite), exact=False)
    if not topics:  # the name says only that it is a switch
        for word in text.positions.keys() & {"on", "off", "enable", "disable", "activate", "deactivate"}:
            for index in (each for each in text.positions[word] if not _is_everyday(text, each)):
                yield (
                    answers[(word in _TURNS_OFF) == (is_reversed != text.negated[index])],
                    Span(passage, index, index + 1, exact=False),
                )
        return
    for word in [word for word in text.positions if word[:2] in topics[-1][1] and stem(word) in topics[-1][0]]:
        for index in text.positions[word]:
            window = range(max(index - 4, 0), min(index + 5, len(text.words)))
            near = [[each for each in window if stem(text.words[each]) in roots] for roots, _ in topics[:-1]]
            if not all(near) or (passage.speaker == "user" and passage.verdict is None and _is_asking(passage, index)):
                continue
            span = Span(passage, min([index, *(each[0] for each in near)]), index + 1, exact=False)
            after = [each for each in text.words[index + 1 : index + 4] if each not in ("is", "to", "mode", "be")][:1]
            before = words_before(span)[:3]
            is_off = (
                passage.verdict is False
                or (passage.speaker != "tool" and text.negated[index])
                or not _TURNS_OFF.isdisjoint(before + after)
                or (after == ["no"] and text.gaps[index + 1].strip() in (":", "=", "?"))
                or (after == ["free"] and text.gaps[index + 1] == "-")
                or (not DESTROYS.isdisjoint(profile.words) and not {*KEEPS, "leave"}.isdisjoint(before))
            )
            yield answers[is_off == is_reversed], span


def _is_asking(passage: Passage, index: int) -> bool:
    """Tell "how much is insurance?" and "what does express mean?" from a request."""
    text, start = passage.text, index
    while start > max(index - 8, 0) and text.clauses[start - 1] == text.clauses[index]:
        start -= 1
    return text.words[start : start + 2] in (["how", "much"], ["what", "does"], ["why", "is"], ["do", "i"])


@lru_cache(maxsize=8_192)
def _topics(profile: Profile) -> tuple[list[tuple[set[str], set[str]]], bool]:
    """Return, for each telling word of a flag's name, the stems that mean it; and whether the name is a negative."""
    words = [word for word in profile.words if word not in FUNCTION_WORDS and word not in _REVERSING]
    words = [word for word in words if word not in _GENERIC_IN_FLAGS] or [w for w in words if w not in _SWITCH_NAMES]
    words = [word for word in words if stem(word) not in profile.tool_stems] or words
    roots = [{stem(word), *relatives(stem(word))} - FUNCTION_WORDS for word in words]
    return [(each, {root[:2] for root in each}) for each in roots], not _REVERSING.isdisjoint(profile.words)
