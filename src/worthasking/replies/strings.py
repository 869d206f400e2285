"""Find a string that has a shape or is marked off: a code, an email address, a quotation, a line of prose."""

import re
from collections.abc import Iterator

from worthasking.errors import InputError
from worthasking.replies.lexicon import CLOSERS, COMMON, INTRODUCERS
from worthasking.replies.reply import Reply
from worthasking.replies.slot import Hit, Slot, Strength

_SHAPES = {
    "email": re.compile(r"[\w.+'%-]+@[\w-]+(?:\.[\w-]+)+"),
    "uri": re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]{1,20}://\S+"),
    "code": re.compile(r"(?=\D*\d)[\w+][\w./:+()-]*"),
}
_PHONE = re.compile(r"\+?[\d() -]{7,}")
_QUOTED = re.compile(r"""(?<!\w)(?:"([^"\n]{1,500})"|“([^”\n]{1,500})”|'([^'\n]{1,500})'|`([^`\n]{1,500})`)(?!\w)""")
_DICTATION = re.compile(r"(?:just |please )?(?:say|call it|name it|title it|it should say|search for):? +", re.I)
_MOST_SHAPE_CHARACTERS = 2_048
_LONGEST_COUNT_DIGITS = 4


def quoted(reply: Reply) -> Iterator[Hit]:
    for match in _QUOTED.finditer(reply.raw):
        first, stop = reply.span_of(*match.span())
        if first < stop:
            yield Hit(first, stop, match[match.lastindex or 0], Strength.TYPED)


def prose(reply: Reply) -> str | None:
    """Return the reply as a piece of free text, unless it asks back, stalls or only acknowledges."""
    text = reply.raw.strip()
    if text.endswith("?") or reply.stalls or all(word in COMMON for word in reply.words):
        return None
    return text[match.end() :] if (match := _DICTATION.match(text)) else text


def fits_pattern(slot: Slot, text: str) -> bool:
    try:
        return bool(re.search(slot.schema.get("pattern", ""), text))
    except (re.error, TypeError) as error:
        raise InputError(f"The pattern of {slot.variable.name!r} is no regular expression: {error}. Fix it.") from error


def shaped(reply: Reply, slot: Slot) -> Iterator[Hit]:
    """Yield the longest runs of up to four space-parted pieces that have the shape asked for."""
    if "pattern" not in slot.schema and slot.kind not in _SHAPES:
        return
    is_guess = slot.kind == "code" and "pattern" not in slot.schema
    measures = [each for each in [*reply.moments, *reply.numbers] if each.unit or each.stop > each.first + 1]
    in_measures = {index for each in measures if is_guess for index in range(each.first, each.stop)}
    pieces, reached = [match.span() for match in re.finditer(r"[^\s,;=]+", reply.raw)], 0
    for index, (start, _) in enumerate(pieces):
        for _, end in reversed(pieces[index : index + 4] if start >= reached else ()):
            text = reply.raw[start:end].lstrip("\"'`“<[#").rstrip("\"'`”>].!?:")
            text = text.strip("()") if text.count("(") != text.count(")") or text.endswith(")") else text
            first, stop = reply.span_of(start, end)
            if first >= stop or not _has_shape(slot, text, reply.words[first:stop]):
                continue
            is_measure = first in in_measures and len(pieces) > 1
            if is_guess and (is_measure or (text.isdigit() and _may_be_a_count(reply, slot, first))):
                continue
            yield Hit(first, stop, text, Strength.NEAR if is_guess else Strength.TYPED)
            reached = end
            break


def _may_be_a_count(reply: Reply, slot: Slot, index: int) -> bool:
    """Tell "I ordered 2 shirts" and "it ends in 442" from "order 442"."""
    before, after = reply.before(index), reply.joined(index + 1)
    if before in ("in", "with", "at", "on"):
        return True
    is_introduced = not before or before in INTRODUCERS or slot.is_about(before)
    return len(reply.words[index]) <= _LONGEST_COUNT_DIGITS and not (is_introduced and (not after or after in CLOSERS))


def _has_shape(slot: Slot, text: str, words: list[str]) -> bool:
    if len(text) > _MOST_SHAPE_CHARACTERS:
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
