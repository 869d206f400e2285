"""Find a string that nobody listed: a name, a code, an address, a line of prose."""

import re
from collections.abc import Iterator
from typing import Any

from worthasking.errors import InputError
from worthasking.replies.lexicon import CHAT, CLOSERS, COMMON, FOREIGN_FRAME, FOREIGN_NEGATIONS, FRAME, INTRODUCERS
from worthasking.replies.reply import Reply, Span, phrases
from worthasking.replies.slot import Hit, Slot, Strength
from worthasking.replies.text import word_set

_SHAPES = {
    "email": re.compile(r"[\w.+'%-]+@[\w-]+(?:\.[\w-]+)+"),
    "uri": re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]{1,20}://\S+"),
    "code": re.compile(r"(?=\D*\d)[\w+(][\w./:+() -]*"),
}
_PHONE = re.compile(r"\+?[\d() -]{7,}")
_QUOTED = re.compile(r"""(?<!\w)(?:"([^"\n]{1,500})"|“([^”\n]{1,500})”|'([^'\n]{1,500})'|`([^`\n]{1,500})`)(?!\w)""")
_DICTATION = re.compile(r"(?:just |please )?(?:say|write|call it|name it|title it|it should say|search for):? +", re.I)
_STALLS = phrases("""
    <(?:hold on|hang on|wait|(?:one|just a|give me a|wait a) (?:sec|second|moment|minute))>
    let me (?:think|check|see|look)|<(?:what|why|how) (?:do|did|are) you
""")
_INSIDE_NAMES = word_set("of the and on in at for a")
_ABBREVIATIONS = word_set("st mt ft dr mr mrs ms jr")
_MOST_NAME_WORDS = 10
_MOST_SHAPE_CHARACTERS = 320


def new_strings(reply: Reply, slot: Slot, taken: set[int]) -> Iterator[Hit]:
    """`taken` holds the words that give other values."""
    if "pattern" in slot.schema or slot.kind in _SHAPES:
        if hits := list(_shaped(reply, slot)):
            yield from hits
        elif "pattern" in slot.schema and slot.kind in ("name", "prose"):
            yield from _names(reply, slot, taken)
    elif slot.kind in ("name", "prose") and (quoted := list(_quoted(reply))):
        yield from quoted
    elif slot.kind == "name":
        yield from _names(reply, slot, taken)


def prose(reply: Reply) -> str | None:
    """Return the reply as a piece of free text, unless it asks back, stalls or only acknowledges."""
    text = reply.raw.strip()
    if text.endswith("?") or reply.matches(_STALLS) or all(word in COMMON for word in reply.words):
        return None
    return text[match.end() :] if (match := _DICTATION.match(text)) else text


def fits_pattern(slot: Slot, text: str) -> bool:
    try:
        return bool(re.search(slot.schema.get("pattern", ""), text))
    except (re.error, TypeError) as error:
        raise InputError(
            f"The pattern of {slot.variable.name!r} is no regular expression ({error}). Fix it."
        ) from error


def _quoted(reply: Reply) -> Iterator[Hit]:
    for match in _QUOTED.finditer(reply.raw):
        first, stop = reply.span_of(*match.span())
        if first < stop:
            yield Hit(first, stop, match[match.lastindex or 0], Strength.TYPED)


def _shaped(reply: Reply, slot: Slot) -> Iterator[Hit]:
    """Yield the longest runs of up to four space-parted pieces that have the shape asked for."""
    pieces, reached = [match.span() for match in re.finditer(r"[^\s,;=]+", reply.raw)], 0
    moments = {each.first for each in (*reply.dates, *reply.times) if not each.weak and each.stop - each.first > 1}
    for index, (start, _) in enumerate(pieces):
        for _, end in reversed(pieces[index : index + 4] if start >= reached else ()):
            typed = reply.raw[start:end]
            text = typed.lstrip("\"'`“<[#").rstrip("\"'`”>].!?:")
            text = text.strip("()") if text.count("(") != text.count(")") or text.endswith(")") else text
            first, stop = reply.span_of(start, end)
            if first < stop and first not in moments and _has_shape(slot, text, reply.words[first:stop]):
                is_sure = slot.kind in ("email", "uri") or "pattern" in slot.schema
                yield Hit(first, stop, text, Strength.TYPED if is_sure else Strength.NEAR)
                reached = end
                break


def _has_shape(slot: Slot, text: str, words: list[str]) -> bool:
    if len(text) > _MOST_SHAPE_CHARACTERS * (8 if slot.kind == "uri" else 1):
        return False
    is_code_like = all(piece.isupper() or any(map(str.isdigit, piece)) for piece in text.split())
    if "pattern" in slot.schema:
        is_word = all(word in COMMON for word in words) or (slot.kind in ("name", "prose") and not is_code_like)
        return not is_word and (is_code_like or " " not in text) and fits_pattern(slot, text)
    if " " in text:
        return slot.kind == "code" and (bool(_PHONE.fullmatch(text)) or (is_code_like and COMMON.isdisjoint(words)))
    if slot.kind == "code" and text.isalpha():
        return text.isupper() and len(text) > 2 and words[0] not in COMMON
    return bool(_SHAPES[slot.kind].fullmatch(text))


def _names(reply: Reply, slot: Slot, taken: set[int]) -> Iterator[Hit]:
    """Yield each run of unknown words that stands where a value would, in a clause that holds no small talk."""
    taken = taken | reply.in_set_phrase
    moments = [each for each in (*reply.dates, *reply.times) if not each.weak]
    if slot.prepositions or len(moments) > 1 or taken:
        taken |= {index for each in moments for index in range(each.first, each.stop)}
    runs = [run for run in (_trimmed(reply, slot, run) for run in _runs(reply, taken)) if run[0] < run[1]]
    spoiled = {reply.clauses[first] for first, stop in runs if not _is_a_name(reply, slot, first, stop, taken)}
    for first, stop in runs:
        if reply.clauses[first] not in spoiled and not reply.asks(stop - 1, unless_suggesting=True):
            yield Hit(first, stop, _listed_or_typed(reply, slot, first, stop), Strength.LOOSE)


def _runs(reply: Reply, taken: set[int]) -> Iterator[Span]:
    def is_content(index: int) -> bool:
        if index >= len(reply.words) or index in taken:
            return False
        is_glued = any(
            gap in ("-", "_", "/", ".", "@") for gap in reply.gaps[max(index, 1) : min(index + 2, len(reply.words))]
        )
        opens_name = reply.words[index] in ("the", "will", "may", "great", "best", "good", "nice", "love") and (
            reply.typed[index].istitle()
            and (len(reply.words) == 1 or (reply.joined(index + 1) and reply.is_capitalised(index + 1)))
            and (len(reply.words) > 1 or reply.words[index] in ("will", "may"))
        )
        return bool(reply.words[index] not in FRAME or reply.is_capitalised(index) or is_glued or opens_name)

    def goes_on(index: int) -> bool:
        gap = reply.gaps[index]
        if gap.strip() == ",":  # "Berkeley, CA"
            return len(reply.words[index]) == 2 and reply.typed[index].isupper() and reply.is_capitalised(index)
        if gap == ". ":
            return reply.words[index - 1] in _ABBREVIATIONS or len(reply.words[index - 1]) == 1
        return gap in (" ", " & ", "' ") or not any(map(str.isspace, gap))

    first = 0
    while first < len(reply.words):
        stop = first + 1
        if is_content(first):
            while True:
                after = stop
                while after < stop + 2 and reply.joined(after) in ("of", "the") and not is_content(after):
                    after += 1
                if not (is_content(after) and goes_on(after)) or (after > stop and not reply.is_capitalised(after)):
                    break
                stop = after + 1
            yield first, stop
        first = stop


def _trimmed(reply: Reply, slot: Slot, run: Span) -> Span:
    """Drop the question's own words from around a name: "city Boston", but not the "city" of "kansas city"."""
    first, stop = run

    def is_label(index: int) -> bool:
        return slot.is_about(reply.words[index]) and not reply.is_capitalised(index)

    while first < stop and is_label(first):
        first += 1
    while first < stop and is_label(stop - 1):
        stop -= 1
    if first == stop:
        is_everything = run == (0, len(reply.words)) and reply.typed[0].istitle() and reply.words[0] not in COMMON
        return run if is_everything else (first, stop)
    is_marked = reply.is_capitalised(first) or reply.typed[first].istitle() or not reply.words[first].isalpha()
    keeps_start = not is_marked or reply.gaps[first] != " " or (run[0] == 0 and reply.typed[0].istitle())
    return run[0] if keeps_start else first, stop if is_marked and reply.gaps[stop] == " " else run[1]


def _is_a_name(reply: Reply, slot: Slot, first: int, stop: int, taken: set[int]) -> bool:
    before, after = reply.before(first), reply.joined(stop)
    if before and before not in INTRODUCERS and not slot.is_about(before) and first - 1 not in taken:
        return False
    if after and after not in CLOSERS and not slot.is_about(after) and stop not in taken:
        return False
    if before in ("im", "i'm", "am", "so", "thats") and not reply.is_capitalised(first):  # "I'm starving"
        return False
    is_titled = stop - first > 1 and reply.is_capitalised(first + 1)
    plain = [i for i in range(first, stop) if not reply.is_capitalised(i) and not (i == first and is_titled)]
    spaced = [reply.words[i] for i in plain if i == 0 or reply.gaps[i].isspace() or reply.gaps[i].endswith(" ")]
    if stop - first > 1 and " " not in reply.quote(first, stop):
        return True
    is_foreign = len(reply.words) > 1 and any(word in FOREIGN_NEGATIONS for word in spaced)
    is_sentence = len(plain) > 3 or (len(plain) > 1 and sum(word in FOREIGN_FRAME for word in spaced) > 1)
    is_mixed = (
        stop - first > 1
        and any(
            reply.typed[i].islower() and reply.words[i].isalpha() and reply.words[i] not in _INSIDE_NAMES for i in plain
        )
        and len(plain) < stop - first
    )
    return stop - first <= _MOST_NAME_WORDS and CHAT.isdisjoint(spaced) and not (is_foreign or is_sentence or is_mixed)


def _listed_or_typed(reply: Reply, slot: Slot, first: int, stop: int) -> Any:
    typed = re.search(r"[/~.@#$-]*$", reply.gaps[first][-4:] if first else reply.gaps[0][-4:])
    text = (typed[0] if typed and reply.gaps[first] != "." * len(reply.gaps[first]) else "") + reply.quote(first, stop)
    code = slot.options.typed_exactly(text, keep_case=any(map(str.isdigit, text)))
    return text if code is None else slot.options.values[code]
