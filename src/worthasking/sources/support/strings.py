"""Find a name, an id or a piece of composed text in a conversation."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from worthasking.replies.text import Text, split_words, unit_named, word_set
from worthasking.sources.support import codes
from worthasking.sources.support.codes import Phrase
from worthasking.sources.support.conversation import UNSPACED_SCRIPT, Passage
from worthasking.sources.support.profile import FUNCTION_WORDS, Profile, stem
from worthasking.sources.support.spans import Span

_GLUE = re.compile(r"[-_./\\@:+]+")
_MEANINGFUL_SYMBOLS = re.compile(r"[@/\\*~$|<>=;%]|\w\.\w|(?:^|\s)-")
_UNSPACED_SCRIPT = re.compile(UNSPACED_SCRIPT)
_SCHEME = re.compile(r"^https?://(?:www\.)?|/$")
_PATH_WORDS = word_set("path paths file files filename dir directory folder url uri source destination src dst")
_LEADS_TO_PLACE = word_set("in to from near around at visit visiting")
_KINDS_OF_PLACE = word_set(
    """restaurant cafe bistro kitchen grill grille cuisine bar hotel inn suite suites international
    cinema cinemas theater theatre inc ltd llc company"""
)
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
    if not profile.is_prose and (_names_nothing(value, words, profile) or _is_malformed(value, profile)):
        return []
    for search in (_verbatim, _without_scheme, _inflected, _in_parts, _respelt, _shortened, _by_name, _covered):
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


def _is_malformed(value: str, profile: Profile) -> bool:
    """A name is not an email address, however plainly it was said."""
    return profile.words[-1:] in (("email",), ("emails",)) and "@" not in value


def _verbatim(value: str, words: Phrase, profile: Profile, passages: Sequence[Passage]) -> Iterator[Span]:
    wanted = " ".join(value.casefold().split()).rstrip(".") or value
    has_symbols = bool(_MEANINGFUL_SYMBOLS.search(wanted))
    in_path = not value.startswith(("/", "\\")) and _PATH_WORDS.isdisjoint(profile.words)  # "octo" in "octo/widgets"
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
            if _stands_alone(text, first, stop, in_path) and not _is_in_longer_place(text, first, words):
                yield Span(passage, first, stop)


def _is_in_longer_place(text: Text, first: int, words: Phrase) -> bool:
    longer = (text.before(first), *words)
    is_known = longer[0] in _COMMON_IN_NAMES and (codes.is_city(longer) or codes.is_region(longer))
    return is_known and not codes.may_lie_in(longer, words)  # York is not New York, but New Delhi is in Delhi


def _without_scheme(value: str, words: Phrase, profile: Profile, passages: Sequence[Passage]) -> Iterator[Span]:
    if value.startswith("http") and (bare := _SCHEME.sub("", value)) != value:
        yield from (replace(span, exact=False) for span in _verbatim(bare, split_words(bare), profile, passages))


def _inflected(value: str, words: Phrase, profile: Profile, passages: Sequence[Passage]) -> Iterator[Span]:
    """Match "burgers" and "Ada's" for "burger" and "Ada"."""
    for ending in ("s", "es") if words and len(words[-1]) > 2 and "".join(words).isalpha() else ():
        for passage in passages if not _MEANINGFUL_SYMBOLS.search(value) else ():
            for first in passage.text.find((*words[:-1], words[-1] + ending)):
                is_other_name = passage.text.typed[first + len(words) - 1].istitle() and first > 0  # James is no Jame
                if _stands_alone(passage.text, first, first + len(words)) and not is_other_name:
                    yield Span(passage, first, first + len(words), exact=False)


def near_spellings(word: str, text: Text) -> list[str]:
    """Return the words of a text that are `word` with a letter dropped, doubled or changed round."""
    from rapidfuzz.distance import OSA

    alike = (each for each in text.positions if each[0] == word[0] and each[-1] == word[-1])
    near = (each for each in alike if OSA.distance(each, word, score_cutoff=1) == 1 and each.isalpha())
    return [each for each in near if len(each) != len(word) or sorted(each) == sorted(word)]


def _unspaced(value: str, passage: Passage, is_whole: bool) -> Iterator[Span]:
    """Match by characters what has no words to match by, such as Chinese or "*"."""
    pattern = r"\s*".join(map(re.escape, "".join(value[:2_000].split())))
    match = re.search(rf"(?<![^\s'\"`]){pattern}(?![^\s'\"`])" if is_whole else pattern, passage.text.raw)
    if match and passage.text.words and len(value) <= 2_000:
        first = max(len(split_words(passage.text.raw[: match.start() + 1])) - 1, 0)
        yield Span(passage, first, first + 1)


def _stands_alone(text: Text, first: int, stop: int, in_path: bool = False) -> bool:
    """Return whether a span is the whole of what was typed, unlike "/tmp" in "/tmp/cache" or "12" in "A-12"."""
    left, right = text.gaps[first], text.gaps[stop]
    parting = (":", "/") if in_path else (":",)
    if first and _GLUE.fullmatch(left) and left not in parting and not _joins_names(text, first):
        return False
    is_sentence_end = right == "." and stop < len(text.words) and text.typed[stop].istitle()
    return not (stop < len(text.words) and _GLUE.fullmatch(right) and right not in parting) or (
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
            said = region_after(head)
            if not said or all(codes.overlaps(said, names[index]) for index in unsaid):
                yield Span(head.passage, head.first, head.stop, exact=False)


def region_after(head: Span) -> Phrase:
    text = head.passage.text
    start = head.stop + (text.at(head.stop) == "in") + (text.words[head.stop : head.stop + 2] == ["in", "the"])
    if start >= len(text.words) or not (text.typed[start][0].isupper() or text.gaps[start].strip() == ","):
        return ()
    phrases = (tuple(text.words[start : start + length]) for length in (3, 2, 1))
    is_word = text.words[start] in FUNCTION_WORDS and not text.typed[start].isupper()
    return next((phrase for phrase in phrases if not is_word and codes.is_region(phrase)), ())


def _respelt(value: str, words: Phrase, profile: Profile, passages: Sequence[Passage]) -> Iterator[Span]:
    """Match the same letters and digits spaced otherwise: "ORD123" for "ORD-123", or a phone number in groups."""
    squashed = "".join(words)
    if not 3 < len(squashed) <= 40 or _MEANINGFUL_SYMBOLS.search(value):
        return
    beginnings = {squashed[:length] for length in range(1, len(squashed) + 1)}
    for passage in passages:
        text = passage.text
        for first in (index for word in beginnings & text.positions.keys() for index in text.positions[word]):
            stop, rest = first + 1, squashed[len(text.words[first]) :]
            while (
                rest
                and text.at(stop)
                and rest.startswith(text.words[stop])
                and text.gaps[stop].strip(" ()") in ("", "-", "_")
            ):
                stop, rest = stop + 1, rest[len(text.words[stop]) :]
            if not rest and tuple(text.words[first:stop]) != words and _stands_alone(text, first, stop):
                yield Span(passage, first, stop, exact=False)


def _shortened(value: str, words: Phrase, profile: Profile, passages: Sequence[Passage]) -> Iterator[Span]:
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
            spans += [(first, first + 1) for first in text.positions[word]]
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
                if len("".join(name)) > 3 or text.typed[first].isupper() or profile.topic != "place":
                    yield Span(passage, first, first + len(name), exact=False)
        for word in text.positions if profile.topic == "currency" else ():
            if unit_named(word) == value.lower():
                yield from (Span(passage, first, first + 1, exact=False) for first in text.positions[word])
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
        word
        for word in dict.fromkeys(words)
        if word not in given
        and (word not in FUNCTION_WORDS or _negates(word) or (len(word) > 1 and word.upper() in value.split()))
    ]
    is_prose = profile.is_prose or len(words) > 5
    if not is_prose and value.istitle() and not _KINDS_OF_PLACE.issuperset(needed):
        needed = [word for word in needed if word not in _KINDS_OF_PLACE]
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
        nearest = sorted(window, key=lambda index: abs(index - anchor))
        found = [next((at for at in nearest if text.words[at] in (word, _SPELLINGS.get(word))), -1) for word in needed]
        first, stop = min(found), max(found) + 1
        if first < 0 or not _stands_alone(text, first, stop):
            continue
        # "John Doe and Mary Smith" holds no John Smith, and the Park Inn is not the Park Cafe.
        strangers = [index for index in range(first, stop) if index not in found and text.words[index] not in words]
        is_two_names = any(text.typed[index].istitle() or text.words[index] == "and" for index in strangers)
        is_another_kind = text.joined(stop) in _KINDS_OF_PLACE and text.words[stop] not in words
        is_telling = len(needed) > 1 or not text.typed[first].islower() or words[0] == "the"
        if is_telling and not is_two_names and not is_another_kind:
            yield Span(passage, first, stop, exact=False)
