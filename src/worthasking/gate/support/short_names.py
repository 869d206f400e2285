"""Find a place, language or currency under another of its names."""

import re
from collections.abc import Iterator, Sequence

from worthasking.gate.support import codes
from worthasking.gate.support.codes import Phrase
from worthasking.gate.support.conversation import Passage
from worthasking.gate.support.profile import FUNCTION_WORDS, Profile
from worthasking.gate.support.spans import Span
from worthasking.language import CURRENCIES, Text, split_words, unit_named, word_set
from worthasking.replies.typos import is_slip

_LEADS_TO_PLACE = word_set("in to from near around at visit visiting")
_COMMON_IN_NAMES = word_set("new san santa los las saint st fort port north south east west city beach lake park")


def is_in_longer_place(text: Text, first: int, words: Phrase) -> bool:
    longer = (text.before(first), *words)
    is_known = longer[0] in _COMMON_IN_NAMES and (codes.is_city(longer) or codes.is_region(longer))
    return is_known and not codes.may_lie_in(longer, words)  # York is not New York, but New Delhi is in Delhi


def near_spellings(word: str, text: Text) -> list[str]:
    """Return the words of a text that are `word` but for one slip inside it."""
    from rapidfuzz.distance import OSA

    alike = (each for each in text.positions if each[0] == word[0] and each[-1] == word[-1])
    near = (each for each in alike if OSA.distance(each, word, score_cutoff=1) == 1 and each.isalpha())
    return [each for each in near if is_slip(each, word, edits=1)]


def region_after(head: Span) -> Phrase:
    text = head.passage.text
    start = head.stop + (text.at(head.stop) == "in") + (text.words[head.stop : head.stop + 2] == ["in", "the"])
    if start >= len(text.words) or not (text.typed[start][0].isupper() or text.gaps[start].strip() == ","):
        return ()
    phrases = (tuple(text.words[start : start + length]) for length in (3, 2, 1))
    is_word = text.words[start] in FUNCTION_WORDS and not text.typed[start].isupper()
    return next((phrase for phrase in phrases if not is_word and codes.is_region(phrase)), ())


def shortened(value: str, words: Phrase, profile: Profile, passages: Sequence[Passage]) -> Iterator[Span]:
    """Match initials, and for a known city its short names, its airports' codes and a slip in its spelling."""
    if not 0 < len(words) <= 5 or not "".join(words).isalpha() or not value[0].isupper() or profile.is_prose:
        return
    initials = "".join(word[0] for word in words)
    for passage in passages:
        text = passage.text
        spans = [
            (first, first + len(words))
            for first in text.find(initials)
            if len(words) > 1 and text.gaps[first + 1] == "."
        ]
        for word in near_spellings(words[0], text) if len(words) == 1 and len(words[0]) > 5 else ():
            is_another_place = codes.is_city((word,)) or codes.is_region((word,))  # Colombia is not Columbia
            spans += [(first, first + 1) for first in text.positions[word] if not is_another_place]
        for word, indexes in text.positions.items():
            for first in indexes if word[0] == words[0][0] or word == words[-1] or 1 < len(word) < 5 else ():
                is_code = text.typed[first].isupper() or (
                    text.before(first) in _LEADS_TO_PLACE and word not in FUNCTION_WORDS
                )
                if len(word) > 2 and word == initials and text.typed[first].isupper():
                    yield Span(passage, first, first + 1, exact=False)
                elif is_code and 1 < len(word) < 5 and (word == initials or word.upper() in codes.airport_codes(words)):
                    spans.append((first, first + 1))
                elif (stop := _nickname_stop(text, first, words)) > first:
                    spans.append((first, stop))
        if spans and codes.is_city(words):
            yield from (Span(passage, first, stop, exact=False) for first, stop in spans)


def _nickname_stop(text: Text, first: int, city: Phrase) -> int:
    """Return where "San Fran", "Vegas", "Chi-town" or "Philly" ends, or `first` if no such name starts there."""
    word, following = text.words[first], text.joined(first + 1)
    if len(city) == 2 and word == city[0]:
        return first + 2 * (len(following) > 2 and city[1].startswith(following))
    if len(city) > 1:
        is_short = word == city[-1] and city[0] in _COMMON_IN_NAMES and word not in _COMMON_IN_NAMES
        is_place = text.before(first) in _LEADS_TO_PLACE or text.before(first) in ("is", "be") or len(text.words) == 1
        return first + (is_short and is_place and not codes.is_city((word,)))
    if following == "town" and len(word) > 2 and city[0].startswith(word):
        return first + 2
    root = word.removesuffix("y")
    return first + (
        root != word and len(root) > 3 and city[0].startswith(root.removesuffix("l")) and text.typed[first].istitle()
    )


def by_name(value: str, words: Phrase, profile: Profile, passages: Sequence[Passage]) -> Iterator[Span]:
    """Match a code by what it stands for, such as "CA" by "California" and "EUR" by "euros"."""
    names = list(codes.code_names(value, profile.topic))
    is_abbreviation = value.isupper() and len(value) <= 3
    if profile.topic == "place" and (is_abbreviation or (value.istitle() and len(words) <= 4)):
        names += codes.region_spellings(words)
    if re.fullmatch(r"[A-Z][a-z]+/[A-Za-z_]+", value):  # a time zone
        names.append(split_words(value.partition("/")[2]))
    for passage in passages:
        text = passage.text
        for name in names:
            for first in text.find(name):
                if len("".join(name)) > 3 or text.typed[first].isupper() or profile.topic != "place":
                    yield Span(passage, first, first + len(name), exact=False)
        yield from (span for code, span in codes_in(passage, profile) if code.lower() == value.lower())


def codes_in(passage: Passage, profile: Profile) -> Iterator[tuple[str, Span]]:
    """Yield the code of each currency or language that a passage names, if the argument takes one."""
    text = passage.text
    if profile.topic == "currency":
        signed = [(number.unit, number.first) for number in text.numbers if number.stop == number.first + 1]
        named = [(unit_named(word), index) for index, word in enumerate(text.words)]
        found = [(unit.upper(), index) for unit, index in signed + named if unit in CURRENCIES]
    elif profile.topic == "language":
        leading = (index for index in range(1, len(text.words)) if text.before(index) in ("in", "into", "to"))
        found = [(code, index) for index in leading if (code := codes.language_code(text.words[index]))]
    else:
        return
    for code, index in found:
        yield code, Span(passage, index, index + 1, exact=False, form="code")
