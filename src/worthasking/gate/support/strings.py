"""Find a name, an id or a piece of composed text in a conversation."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from worthasking.gate.support import codes
from worthasking.gate.support.codes import Phrase
from worthasking.gate.support.composed import covered, worked_out
from worthasking.gate.support.conversation import UNSPACED_SCRIPT, Passage
from worthasking.gate.support.edges import MEANINGFUL_SYMBOLS, holds_whole, stands_alone
from worthasking.gate.support.profile import FUNCTION_WORDS, Profile
from worthasking.gate.support.short_names import by_name, is_in_longer_place, region_after, shortened
from worthasking.gate.support.spans import Span
from worthasking.language import Text, split_words, word_set
from worthasking.replies.lexicon import stem

_UNSPACED_SCRIPT = re.compile(UNSPACED_SCRIPT)
_SCHEME = re.compile(r"^https?://(?:www\.)?|/$|^v(?=\d+\.\d)")
_PATH_PARTS = word_set("owner repo repos repository org organization user username namespace project id bucket")
_FILES = word_set("path file filename filepath")
_FILE_IN_FOLDER = re.compile(r"(.+)/([^/]+\.\w+)")
_ARITHMETIC = re.compile(r"[\d.()\s]+(?:[-+*/^%][\d.()\s]+)+")
_PLACEHOLDERS = word_set("unknown none null user current last latest recent same usual new thing something one")


def find_string(value: str, profile: Profile, passages: Sequence[Passage]) -> list[Span]:
    """Return where `value` was said: as it stands if possible, else in one of the looser ways."""
    words = split_words(value)
    if not profile.is_prose and (_names_nothing(value, words, profile) or _is_malformed(value, profile)):
        return []
    if profile.is_prose and _ARITHMETIC.fullmatch(value):
        return list(worked_out(value, words, passages))
    searches = _verbatim, _without_scheme, _in_folder, _inflected, _in_parts, _respelt, shortened, by_name, covered
    for search in searches:
        if spans := list(search(value, words, profile, passages)):
            return spans
    return []


def _names_nothing(value: str, words: Phrase, profile: Profile) -> bool:
    """Tell a stand-in, such as "my order" for `order_id`, from a value."""
    own = {*map(stem, profile.words), *profile.tool_stems}
    is_filler = [word in FUNCTION_WORDS or word in _PLACEHOLDERS or stem(word) in own for word in words]
    if not words or not all(is_filler) or value in profile.examples or len(value.split()) < len(words):
        return not value.strip()
    could_be_a_name = (value.isupper() or value.istitle()) and words not in (("user",), ("unknown",), ("none",))
    return not could_be_a_name or any(stem(word) in own for word in words)


def _is_malformed(value: str, profile: Profile) -> bool:
    """A name is not an email address, however plainly it was said."""
    return profile.words[-1:] in (("email",), ("emails",)) and "@" not in value


def _verbatim(value: str, words: Phrase, profile: Profile, passages: Sequence[Passage]) -> Iterator[Span]:
    wanted = " ".join(value.casefold().split()).rstrip(".") or value
    has_symbols = bool(MEANINGFUL_SYMBOLS.search(wanted))
    is_part = not _PATH_PARTS.isdisjoint(profile.words) or value.isupper()
    in_path = is_part and not value.startswith("/")  # "octo" in "octo/widgets", "EUR" in "EUR/USD"
    keeps_case = profile.is_secret or (has_symbols and not _FILES.isdisjoint(profile.words))
    for passage in passages:
        text = passage.text
        if _UNSPACED_SCRIPT.search(value) or not words:
            yield from _unspaced(value, passage, is_whole=not words)
            continue
        for first in text.find(words):
            stop = first + len(words)
            around = text.gaps[first] + text.quote(first, stop) + text.gaps[stop]
            if has_symbols and not holds_whole(around + text.at(stop) * (value[-1] in "/\\"), wanted):
                continue
            if len(words) == 1 and words[0] in FUNCTION_WORDS and text.typed[first] != value:  # IN is not "in"
                continue
            if (keeps_case and value not in around) or (
                stop - first == 1 and _is_common_noun(text, first, value, profile)
            ):
                continue
            if stands_alone(text, first, stop, in_path) and not is_in_longer_place(text, first, words):
                yield Span(passage, first, stop)


def _is_common_noun(text: Text, index: int, value: str, profile: Profile) -> bool:
    """Tell "a nice hotel" from Nice, and "mark it as done" from Mark."""
    if not value.istitle() or profile.words[-1:] not in (("name",), ("city",), ("recipient",)):
        return False
    is_adjective = text.before(index) in ("a", "an") and text.typed[index].islower() and bool(text.joined(index + 1))
    return is_adjective or (
        not text.before(index) and text.joined(index + 1) in ("it", "this", "the", "my", "i", "you")
    )


def _without_scheme(value: str, words: Phrase, profile: Profile, passages: Sequence[Passage]) -> Iterator[Span]:
    """Match "example.com" for "https://example.com/", and "2.4" for "v2.4"."""
    if value.startswith(("http", "v")) and (bare := _SCHEME.sub("", value)) != value:
        yield from (replace(span, exact=False) for span in _verbatim(bare, split_words(bare), profile, passages))


def _in_folder(value: str, words: Phrase, profile: Profile, passages: Sequence[Passage]) -> Iterator[Span]:
    """Match "backup/a.txt" by "move a.txt to backup/"."""
    if "://" not in value and (parts := _FILE_IN_FOLDER.fullmatch(value)):
        folders, files = (_verbatim(part, split_words(part), profile, passages) for part in parts.groups())
        named_in = {span.passage for span in files if not span.is_refused}
        yield from (replace(span, exact=False) for span in folders if span.passage in named_in)


def _inflected(value: str, words: Phrase, profile: Profile, passages: Sequence[Passage]) -> Iterator[Span]:
    """Match "burgers" and "Ada's" for "burger" and "Ada"."""
    for ending in ("s", "es") if words and len(words[-1]) > 2 and "".join(words).isalpha() else ():
        for passage in passages if not MEANINGFUL_SYMBOLS.search(value) else ():
            for first in passage.text.find((*words[:-1], words[-1] + ending)):
                is_other_name = passage.text.typed[first + len(words) - 1].istitle() and first > 0  # James is no Jame
                if stands_alone(passage.text, first, first + len(words)) and not is_other_name:
                    yield Span(passage, first, first + len(words), exact=False)


def _unspaced(value: str, passage: Passage, is_whole: bool) -> Iterator[Span]:
    """Match by characters what has no words to match by, such as Chinese or "*"."""
    pattern = r"\s*".join(map(re.escape, "".join(value[:2_000].split())))
    match = re.search(rf"(?<![^\s'\"`]){pattern}(?![^\s'\"`])" if is_whole else pattern, passage.text.raw)
    if match and passage.text.words and len(value) <= 2_000:
        first = max(len(split_words(passage.text.raw[: match.start() + 1])) - 1, 0)
        yield Span(passage, first, first + 1)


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


def _respelt(value: str, words: Phrase, profile: Profile, passages: Sequence[Passage]) -> Iterator[Span]:
    """Match the same letters and digits spaced otherwise: "ORD123" for "ORD-123", or a phone number in groups."""
    squashed = "".join(words)
    if not 3 < len(squashed) <= 40 or MEANINGFUL_SYMBOLS.search(value):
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
            if not rest and tuple(text.words[first:stop]) != words and stands_alone(text, first, stop):
                yield Span(passage, first, stop, exact=False)
