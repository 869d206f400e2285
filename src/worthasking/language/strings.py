"""Find strings that nobody listed: a code, an address, a quotation, or words that look like a name."""

import re
from collections.abc import Iterator, Set

import regex

from worthasking.errors import InputError
from worthasking.language.fields import ID_WORDS, Field, Mention
from worthasking.language.lexicon import CHAT, CLOSERS, COMMON, FRAME, INTRODUCERS, word_set
from worthasking.language.text import Text
from worthasking.language.words import UNSPACED, Span, covered
from worthasking.lazy import once_per_text

_SHAPES = {
    "email": re.compile(r"[\w.+'%-]+@[\w-]+(?:\.[\w-]+)+"),
    "uri": re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]{1,20}://\S+"),
    "code": re.compile(r"(?=\D*\d)[\w+][\w./:+()-]*"),
}
_PIECE = re.compile(rf"[^\s,;=\"，。、；：？！（）{UNSPACED}]+")
_PHONE = re.compile(r"\+?[\d() -]{7,}")
_QUOTED = re.compile(
    r"""(?<!\w)(?:"([^"\n]{1,500})"|“([^”\n]{1,500})”|'([^'\n]{1,500})'|`([^`\n]{1,500})`)(?!\w)|「([^」\n]{1,500})」"""
)
_LEADING_SIGNS = re.compile(r"(?:\.{0,2}/|~/|[@#$.])?$")
_PLAIN_WORDS = re.compile(r"[a-z ,'’]+")
_HAS_GLUE = re.compile(r"\S*\w[_/.@]\w")
_OPENS_NAMES = word_set("the will may great best good nice love")
_ABBREVIATIONS = word_set("st mt ft dr mr mrs ms jr")
_GLUE = word_set("- _ / . @")
_MAX_CODE_CHARACTERS = 2_048
_MAX_COUNT_DIGITS = 4
_MAX_TERSE_WORDS = 8
_MAX_LOWER_CASE_WORDS = 3


def find_strings(text: Text, field: Field, taken: Set[int]) -> list[Mention]:
    """Return the strings of the field's shape. `taken` holds the words that give other values."""
    if "pattern" in field.schema or field.shape in _SHAPES:
        found = [each for each in _shaped(text, field) if not (each.is_guess and each.first in taken)]
        if found or field.shape in _SHAPES:
            return found
    quoted = [
        Mention(field, *span, (match[match.lastindex or 0],), "exact", is_guess=True)
        for match in _QUOTED.finditer(text.raw)
        if (span := text.span_of(*match.span()))[0] < span[1]
    ]
    return quoted + list(_names(text, field, taken | covered(quoted))) if field.shape == "name" else quoted


def fits_pattern(field: Field, value: str) -> bool:
    try:
        return bool(regex.search(field.schema.get("pattern", ""), value))
    except (regex.error, TypeError) as error:
        raise InputError(f"The pattern of {field.name!r} is no regular expression: {error}. Fix it.") from error


@once_per_text
def _pieces(text: Text) -> list[tuple[int, int, str, bool]]:
    """Return each run of up to four space-parted pieces that could be one code, and whether it is a plain word."""
    edges, runs = [match.span() for match in _PIECE.finditer(text.raw)], []
    is_code = [any(map(str.isdigit, piece)) or piece.isupper() for piece in _PIECE.findall(text.raw)]
    for index, (start, _) in enumerate(edges):
        count = next((n for n in (1, 2, 3) if not is_code[index] or not any(is_code[index + n : index + n + 1])), 4)
        for _, end in reversed(edges[index : index + count]):
            typed = text.raw[start:end].lstrip("\"'`“<[#").rstrip("\"'`”>].!?:")
            typed = typed.strip("()") if typed.count("(") != typed.count(")") or typed.endswith(")") else typed
            first, stop = text.span_of(start, end)
            if first < stop and len(typed) <= _MAX_CODE_CHARACTERS:
                runs.append((first, stop, typed, not is_code[index] and stop - first == 1))
    return runs


def _shaped(text: Text, field: Field) -> Iterator[Mention]:
    has_pattern, reached = "pattern" in field.schema, 0
    for first, stop, typed, is_word in _pieces(text):
        if first < reached or (is_word and (not has_pattern or field.shape in ("name", "prose"))):
            continue
        if not _has_shape(field, typed, text.words[first:stop]):
            continue
        is_guess = field.shape == "code" and not has_pattern
        if is_guess and len(text.words) > stop - first and _is_a_measure(text, field, first, typed):
            continue
        reached = stop
        is_faint = is_guess and (" " in typed or (typed.isalpha() and len(typed) < 5))  # "NY 10093", "DOB"
        yield Mention(field, first, stop, (typed,), "exact", is_ambiguous=is_faint, is_guess=is_guess)


def _has_shape(field: Field, typed: str, words: list[str]) -> bool:
    if "pattern" in field.schema:
        return not COMMON.issuperset(words) and fits_pattern(field, typed)
    if " " in typed:
        is_code = bool(_PHONE.fullmatch(typed)) or (COMMON.isdisjoint(words) and "id" not in words)
        return field.shape == "code" and is_code and not any(mark in typed for mark in ",;.:")
    if field.shape == "code" and typed.isalpha():
        return typed.isupper() and len(typed) > 2 and words[0] not in COMMON and not field.is_about(words[0])
    return bool(_SHAPES[field.shape].fullmatch(typed))


def _is_a_measure(text: Text, field: Field, index: int, typed: str) -> bool:
    """Tell "$40", "March 3rd", "I ordered 2 shirts" and "it ends in 442" from "order 442"."""
    if index in text.in_measures or not typed.isdigit():
        return index in text.in_measures
    before, after = text.before(index), text.joined(index + 1)
    is_introduced = before in INTRODUCERS or field.is_about(before)
    is_a_count = len(typed) <= _MAX_COUNT_DIGITS and not (is_introduced and after in CLOSERS)
    return before in ("in", "with", "at", "on") or (is_a_count and before not in (*field.words, *ID_WORDS))


def _names(text: Text, field: Field, taken: Set[int]) -> Iterator[Mention]:
    """Yield each run of words that are not the frame of a sentence, less the field's own words around it."""
    for run in _runs(text, frozenset(taken), bool(field.prepositions)):
        first, stop = _trimmed(text, field, run)
        if first < stop and (first in text.capitalised or _may_be_a_name(text, first, stop)):
            name = quote_name(text, first, stop)
            is_a_correction = first and stop == len(text.words) < 5 and text.corrections  # "actually, main"
            is_marked = first in text.capitalised or is_a_correction or _HAS_GLUE.match(name)
            yield Mention(field, first, stop, (name,), "exact", is_ambiguous=not is_marked, is_guess=True)


def _may_be_a_name(text: Text, first: int, stop: int) -> bool:
    """Whether words that no capital marks are few enough to be a name, and no small talk."""
    plain = [text.words[at] for at in range(first, stop) if text.typed[at].isalpha() and text.typed[at].islower()]
    is_one_piece = " " not in text.gaps[first + 1 : stop]
    is_short = len(plain) <= _MAX_LOWER_CASE_WORDS and CHAT.isdisjoint(plain)
    return not COMMON.issuperset(text.words[first:stop]) and (is_one_piece or is_short)


def quote_name(text: Text, first: int, stop: int) -> str:
    """Return a span with the signs that belong to it, as in "~/files/" and "D.C."."""
    gap = text.gaps[first]
    signs = _LEADING_SIGNS.search(gap[-3:]) if gap != " " and not gap.endswith("..") else None
    name = (signs[0] if signs else "") + text.quote(first, stop) + "/" * text.gaps[stop].startswith("/")
    return name + "." * (text.gaps[stop - 1] == "." == text.gaps[stop][:1] and len(text.words[stop - 1]) == 1)


@once_per_text
def _runs(text: Text, taken: Set[int], is_a_place: bool) -> list[Span]:
    taken = {*taken, *text.in_moments, *covered(text.periods)} if is_a_place else taken
    runs: list[Span] = []
    for index in range(len(text.words)):
        if index not in taken and _is_content(text, index):
            first = runs.pop()[0] if runs and _goes_on(text, *runs[-1], index) else index
            runs.append((first, index + 1))
    # Someone who writes whole sentences and capitalises some names capitalises them all.
    is_terse = len(text.words) <= _MAX_TERSE_WORDS or not text.capitalised
    return [run for run in runs if is_terse or not _PLAIN_WORDS.fullmatch(text.quote(*run))]


def _is_content(text: Text, index: int) -> bool:
    word, is_last = text.words[index], index + 1 == len(text.words)
    if word not in FRAME or index in text.capitalised:
        return True
    if (index and text.gaps[index] in _GLUE) or (not is_last and text.gaps[index + 1] in _GLUE):
        return True
    is_title = word in _OPENS_NAMES and text.typed[index].istitle()
    return is_title and bool(text.joined(index + 1)) and index + 1 in text.capitalised


def _goes_on(text: Text, first: int, stop: int, index: int) -> bool:
    """Whether word `index` belongs to the name that so far is `first` up to `stop`."""
    if index > stop:  # "Bank of the West"
        is_linked = index <= stop + 2 and all(text.joined(at) in ("of", "the") for at in range(stop, index))
        return is_linked and index in text.capitalised and text.typed[stop - 1][0].isupper()
    gap = text.gaps[index]
    if gap.strip() == ",":  # "in Paris, France"
        is_marked = index in text.capitalised and not (text.typed[index - 1].islower() or text.negated[index - 1])
        return text.is_state(index) or (is_marked and text.before(first) in ("in", "from", "to", "near"))
    if gap == ". ":
        return text.words[index - 1] in _ABBREVIATIONS or len(text.words[index - 1]) == 1
    return gap in (" ", " & ", "' ") or not any(map(str.isspace, gap))


def _trimmed(text: Text, field: Field, run: Span) -> Span:
    """Drop the field's own words from around a name: "city Boston", but not the "city" of "kansas city"."""
    first, stop = run
    while first < stop and first not in text.capitalised and field.is_about(text.words[first]):
        first += 1
    while first < stop and stop - 1 not in text.capitalised and field.is_about(text.words[stop - 1]):
        stop -= 1
    opens_with_a_capital = run[0] == 0 and text.typed[0].istitle() and text.words[0] not in COMMON
    if first == stop:
        return run if opens_with_a_capital and run[1] == len(text.words) else (first, stop)
    if text.typed[first].islower():
        return run
    is_parted = text.gaps[first] == " " and not opens_with_a_capital
    return first if is_parted else run[0], stop if text.gaps[stop] == " " else run[1]
