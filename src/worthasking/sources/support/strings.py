"""Find a name, an id or a piece of composed text in a conversation."""

import re
from collections.abc import Iterator, Sequence

from worthasking.replies.text import Text, split_words, word_set
from worthasking.sources.support import codes
from worthasking.sources.support.codes import Phrase
from worthasking.sources.support.conversation import UNSPACED_SCRIPT, Passage
from worthasking.sources.support.profile import FUNCTION_WORDS, Profile, stem
from worthasking.sources.support.spans import Span

_GLUE = re.compile(r"[-_./\\@:+]+")
_MEANINGFUL_SYMBOLS = re.compile(r"[@/\\*~$|<>=;%]|\w\.\w|(?:^|\s)-")
_UNSPACED_SCRIPT = re.compile(UNSPACED_SCRIPT)
_KEYS = re.compile(r"\b[A-Za-z_]+\"? ?[:=](?!//)")
_PLACEHOLDERS = word_set("unknown none null user current last latest recent same usual new thing something one")
_COMMON_IN_NAMES = word_set("new san santa los las saint st fort port north south east west city beach lake park")
_SHORT_FOR = {"st": "street", "ave": "avenue", "rd": "road", "blvd": "boulevard", "dr": "drive", "mt": "mount"}
_SHORT_FOR |= {"apt": "apartment", "ste": "suite", "ln": "lane", "inc": "incorporated", "vs": "versus"}
_SPELLINGS = _SHORT_FOR | {long: short for short, long in _SHORT_FOR.items()}
_SLACK_WORDS = 3


def find_string(value: str, profile: Profile, passages: Sequence[Passage]) -> list[Span]:
    """Return where `value` was said: as it stands if possible, else in one of the looser ways."""
    words = split_words(value)
    if not profile.is_prose and _names_nothing(value, words, profile):
        return []
    for search in (_verbatim, _in_parts, _shortened, _by_name, _covered):
        if spans := list(search(value, words, profile, passages)):
            return spans
    return []


def _names_nothing(value: str, words: Phrase, profile: Profile) -> bool:
    """Tell a stand-in, such as "my order" for `order_id`, from a value."""
    own = {*map(stem, profile.words), *profile.tool_stems}
    is_filler = [word in FUNCTION_WORDS or word in _PLACEHOLDERS or stem(word) in own for word in words]
    if not words or not all(is_filler) or value in profile.examples or len(value.split()) < len(words):
        return not value.strip()
    return not (value.isupper() or value.istitle()) or any(stem(word) in own for word in words) or len(value) > 40


def _verbatim(value: str, words: Phrase, profile: Profile, passages: Sequence[Passage]) -> Iterator[Span]:
    wanted = " ".join(value.casefold().split()).rstrip(".") or value
    has_symbols = bool(_MEANINGFUL_SYMBOLS.search(wanted))
    for passage in passages:
        text = passage.text
        if _UNSPACED_SCRIPT.search(value) or not words:
            yield from _unspaced(value, passage, is_whole=not words)
            continue
        for first in text.find(words):
            stop = first + len(words)
            around = text.gaps[first] + text.quote(first, stop) + text.gaps[stop]
            if has_symbols and wanted not in " ".join(around.casefold().split()):
                continue
            if len(words) == 1 and words[0] in FUNCTION_WORDS and text.typed[first] != value:  # IN is not "in"
                continue
            if _stands_alone(text, first, stop):
                yield Span(passage, first, stop)


def _unspaced(value: str, passage: Passage, is_whole: bool) -> Iterator[Span]:
    """Match by characters what has no words to match by, such as Chinese or "*"."""
    pattern = r"\s*".join(map(re.escape, "".join(value[:2_000].split())))
    match = re.search(rf"(?<![^\s'\"`]){pattern}(?![^\s'\"`])" if is_whole else pattern, passage.text.raw)
    if match and passage.text.words and len(value) <= 2_000:
        first = max(len(split_words(passage.text.raw[: match.start() + 1])) - 1, 0)
        yield Span(passage, first, first + 1)


def _stands_alone(text: Text, first: int, stop: int) -> bool:
    """Return whether a span is the whole of what was typed, unlike "/tmp" in "/tmp/cache" or "12" in "A-12"."""
    left, right = text.gaps[first], text.gaps[stop]
    if first and _GLUE.fullmatch(left) and left != ":" and not _joins_names(text, first):
        return False
    is_sentence_end = right == "." and text.typed[stop:][:1] != [] and text.typed[stop].istitle()
    return not (stop < len(text.words) and _GLUE.fullmatch(right) and right != ":") or (
        is_sentence_end or _joins_names(text, stop)
    )


def _joins_names(text: Text, index: int) -> bool:
    """Tell "Boston-Denver" and "Paris-based" from "my-bot-id"."""
    left, right = text.typed[index - 1], text.typed[index]
    is_pair = text.gaps[index - 1] not in ("-", "/") and text.gaps[index + 1] not in ("-", "/")
    return text.gaps[index] == "-" and is_pair and left.isalpha() and right.isalpha() and left[0].isupper()


def _in_parts(value: str, words: Phrase, profile: Profile, passages: Sequence[Passage]) -> Iterator[Span]:
    """Match the head of "Berkeley, CA", and check that the tail was said or is where the head lies."""
    parts = [part.strip() for part in value.split(",")]
    if not 1 < len(parts) <= 50 or not all(parts) or profile.is_prose or value[0] in "[{":
        return
    heads = find_string(parts[0], profile, passages)
    names = [split_words(part) for part in parts]
    unsaid = [index for index in range(1, len(parts)) if not find_string(parts[index], profile, passages)] * bool(heads)
    if all(codes.may_lie_in(names[index - 1], names[index]) for index in unsaid):
        for head in heads:
            said = _region_after(head)
            if not said or all(codes.overlaps(said, names[index]) for index in unsaid):
                yield Span(head.passage, head.first, head.stop, exact=False)


def _region_after(head: Span) -> Phrase:
    text = head.passage.text
    start = head.stop + (text.at(head.stop) == "in") + (text.words[head.stop : head.stop + 2] == ["in", "the"])
    if start >= len(text.words) or not (text.typed[start][0].isupper() or text.gaps[start].strip() == ","):
        return ()
    phrases = (tuple(text.words[start : start + length]) for length in (3, 2, 1))
    is_word = text.words[start] in FUNCTION_WORDS and not text.typed[start].isupper()
    return next((phrase for phrase in phrases if not is_word and codes.is_region(phrase)), ())


def _shortened(value: str, words: Phrase, profile: Profile, passages: Sequence[Passage]) -> Iterator[Span]:
    """Match the short forms of a name: "ORD123" for "ORD-123", and "NYC", "San Fran" or "Vegas" for a known city."""
    if not 0 < len(words) <= 5:
        return
    squashed, initials = "".join(words), "".join(word[0] for word in words)
    is_name = squashed.isalpha() and value[0].isupper() and not profile.is_prose
    for passage in passages:
        text = passage.text
        if not squashed.isalpha() and not _MEANINGFUL_SYMBOLS.search(value):
            yield from _respaced(passage, squashed)
        for word in text.positions if is_name else ():
            for first in text.positions[word] if word[0] == words[0][0] or word == words[-1] or len(word) == 3 else ():
                typed = text.typed[first]
                if typed.isupper() and len(word) > 1 and (word == initials or len(word) == 3):
                    is_initials = word == initials and (len(word) > 2 or codes.is_city(words))
                    stop = first + (is_initials or typed in codes.airport_codes(words))
                else:
                    stop = _nickname_stop(text, first, words)
                    stop = stop if stop > first and codes.is_city(words) else first
                if stop > first:
                    yield Span(passage, first, stop, exact=False)


def _respaced(passage: Passage, squashed: str) -> Iterator[Span]:
    text = passage.text
    for length in range(1, min(len(squashed), 40) + 1):
        for first in text.positions.get(squashed[:length], ()):
            stop, rest = first + 1, squashed[length:]
            while rest and text.at(stop) and rest.startswith(text.words[stop]) and len(text.gaps[stop]) < 3:
                stop, rest = stop + 1, rest[len(text.words[stop]) :]
            if not rest and len(squashed) > 3 and _stands_alone(text, first, stop):
                yield Span(passage, first, stop, exact=False)


def _nickname_stop(text: Text, first: int, city: Phrase) -> int:
    word, following = text.words[first], text.joined(first + 1)
    if len(city) == 2 and word == city[0]:
        return first + 2 * (len(following) > 2 and city[1].startswith(following))
    if len(city) > 1:
        is_alone = not (text.before(first) and text.typed[first - 1].istitle() and first > 1)
        is_short = word == city[-1] and city[0] in _COMMON_IN_NAMES and word not in _COMMON_IN_NAMES
        return first + (is_short and is_alone and text.typed[first].istitle() and not codes.is_city((word,)))
    root = word.removesuffix("y")
    if following == "town" and len(word) > 2 and city[0].startswith(word):
        return first + 2
    is_pet_name = root != word and len(root) > 3 and city[0].startswith(root.removesuffix("l"))  # Philly, Indy
    return first + (is_pet_name and text.typed[first].istitle())


def _by_name(value: str, words: Phrase, profile: Profile, passages: Sequence[Passage]) -> Iterator[Span]:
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
                if len("".join(name)) > 3 or text.typed[first].isupper():
                    yield Span(passage, first, first + len(name), exact=False)
        for number in text.numbers if profile.topic == "currency" else ():
            if number.unit == value.lower():
                yield Span(passage, number.first, number.stop, exact=False)


def _covered(value: str, words: Phrase, profile: Profile, passages: Sequence[Passage]) -> Iterator[Span]:
    """Match text that the model put together, if every word that carries meaning was said.

    Words of the format that the description prescribes, such as the "artist:" of a query, need not have been.
    """
    pattern = split_words(str(profile.argument.schema.get("pattern", "")))
    keys = {word for key in _KEYS.findall(value) for word in split_words(key)} & {*profile.described}
    given = (
        keys
        | {*pattern, *profile.words}
        | ({example[0] for example in map(split_words, profile.examples) if example[1:] and example[1].isdigit()})
    )
    needed = [
        word for word in dict.fromkeys(words) if word not in given and (word not in FUNCTION_WORDS or _negates(word))
    ]
    is_prose = profile.is_prose or len(words) > 5
    if not needed or (not is_prose and _MEANINGFUL_SYMBOLS.search(value)):
        return
    if is_prose:
        yield from _anywhere(value, needed, passages)
    elif len(words) > 1:
        for passage in passages:
            yield from _close_together(passage, needed, words)


def _negates(word: str) -> bool:
    return word in ("no", "not")


def _anywhere(value: str, needed: list[str], passages: Sequence[Passage]) -> Iterator[Span]:
    # Addresses, paths and switches must be whole: the same words in another order are another thing.
    tokens = [token.strip(".,'\"()").casefold() for token in value.split()]
    whole = {token for token in tokens if re.search(r"[@/\\*~]|^-", token)}
    if any(all(token not in passage.text.raw.casefold() for passage in passages) for token in whole):
        return
    missing, found = {stem(word) if word.isalpha() else word for word in needed}, []
    keeps_negation = any(map(_negates, needed)) or "without" in needed
    for passage in reversed(passages):
        for word, indexes in passage.text.positions.items():
            span = Span(passage, indexes[-1], indexes[-1] + 1, exact=False)
            root = stem(word) if word.isalpha() else word
            if root in missing and (keeps_negation or not span.is_negated) and word not in passage.call_text.positions:
                missing.remove(root)
                found.append(span)
    if not missing:
        yield found[0]


def _close_together(passage: Passage, needed: list[str], words: Phrase) -> Iterator[Span]:
    text, reach = passage.text, len(words) + _SLACK_WORDS
    for anchor in text.positions.get(needed[0], ()):
        window = range(max(anchor - reach + 1, 0), min(anchor + reach, len(text.words)))
        found = [
            next((index for index in window if text.words[index] in (word, _SPELLINGS.get(word))), None)
            for word in needed
        ]
        indexes = [index for index in found if index is not None]
        if len(indexes) == len(needed):
            first, stop = min(indexes), max(indexes) + 1
            # "John Doe and Mary Smith" holds no John Smith.
            between = (index for index in range(first, stop) if index not in indexes and text.words[index] not in words)
            is_one_name = not any(text.typed[index].istitle() or text.words[index] == "and" for index in between)
            if (
                is_one_name
                and _stands_alone(text, first, stop)
                and (len(needed) > 1 or not needed[0].islower() or text.typed[first].istitle())
            ):
                yield Span(passage, first, stop, exact=False)
