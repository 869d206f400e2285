"""Read a reply to one question or to several."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from itertools import groupby
from typing import Any

from worthasking.core.evidence import Reading
from worthasking.core.variables import Variable
from worthasking.errors import InputError
from worthasking.language import split_words, word_set
from worthasking.replies.binding import bind
from worthasking.replies.decide import UNCLEAR, from_hits, typed_exactly, without_hits
from worthasking.replies.hits import covered, known_hits, merged, new_hits
from worthasking.replies.lexicon import stem
from worthasking.replies.lists import from_items, item_slot
from worthasking.replies.options import label, name_words
from worthasking.replies.reply import Reply
from worthasking.replies.slot import Fit, Hit, Slot, Strength, name_stems

MAX_REPLY_CHARACTERS = 20_000

_MOST_PIECES = 100
_MOST_LISTED_WORDS = 6
_LABEL = re.compile(r"(?:^|(?<=[\s,;]))([^\W\d][\w.]{0,60}(?: [^\W\d]\w{0,30}){0,3}?) ?[:=](?!//)")
_COURTESY = word_set("please thanks thank you")
_FREE_TEXT = word_set("prose title")
_THE_REST = word_set("rest else others otherwise")

_Readings = dict[Slot, Reading]


def read_answers(
    text: str,
    asked: Sequence[Variable],
    *,
    others: Sequence[Variable] = (),
    question: str = "",
    shown: Mapping[str, Sequence[Any]] | None = None,
    numbered: bool = False,
    today: date | None = None,
) -> dict[str, Reading]:
    """Return a reading for each `asked` variable, and for those `others` that the reply plainly corrects or gives.

    shown: for each variable, its options in the order in which the person saw them.
    numbered: the options were shown as 1 to n, so a bare number picks one, unless it is itself an option.
    today: the day that "tomorrow" counts from. Without it, such dates are `unclear`.
    """
    if not isinstance(text, str):
        raise InputError(f"A reply must be text, not {type(text).__name__}. Pass what the person typed.")
    if len(text) > MAX_REPLY_CHARACTERS:
        limit = f"{MAX_REPLY_CHARACTERS:,}"
        raise InputError(f"The reply has {len(text):,} characters, over the limit of {limit}. Shorten it.")
    if today is not None and not isinstance(today, date):
        raise InputError(f"`today` must be a datetime.date, not {type(today).__name__}. Use date.fromisoformat.")
    reply = Reply(text, today.date() if isinstance(today, datetime) else today)
    names = {variable.name for variable in asked}
    unasked = [variable for variable in others if variable.name not in names]
    all_names = frozenset(root for variable in (*asked, *unasked) for root in name_stems(variable.name))
    offered = {
        word
        for variable in asked
        for each in (shown or {}).get(variable.name, ())[:_MOST_PIECES]
        for word in split_words(label(each))
    }
    context, is_alone = frozenset(stem(word) for word in split_words(question) if word not in offered), len(asked) == 1
    slots = [
        Slot(each, all_names, question * is_alone, context, (shown or {}).get(each.name), numbered, is_alone)
        for each in asked
    ]
    rest = [Slot(each, all_names) for each in unasked]
    readings = _read_labelled(reply, slots, rest) or _read(reply, slots, rest)
    return {slot.variable.name: reading for slot, reading in readings.items()}


def _read_labelled(reply: Reply, asked: list[Slot], others: list[Slot]) -> _Readings:
    """Read "name: Jo, size: 3", or return nothing if the reply has no such label."""
    if (":" not in reply.raw and "=" not in reply.raw) or any(typed_exactly(reply, slot) for slot in asked):
        return {}
    labels: list[tuple[int, int, Slot]] = []
    for match in _LABEL.finditer(reply.raw):
        words = match[1].split(" ")
        for count in range(len(words), 0, -1):
            name = " ".join(words[-count:])
            if len(owners := _owners(name_words(name), [*asked, *others])) == 1:
                labels.append((match.end(1) - len(name), match.end(), owners[0]))
                break
    if not labels or len(labels) > _MOST_PIECES:
        return {}
    readings = {}
    for (_, start, slot), end in zip(labels, [*(each[0] for each in labels[1:]), len(reply.raw)], strict=True):
        reading = _read_alone(Reply(reply.raw[start:end].strip(" ,;\n").removesuffix(" and"), reply.today), slot)
        if slot in asked or reading != UNCLEAR:
            readings[slot] = reading
    unlabelled = [slot for slot in asked if slot not in readings]
    return _read(Reply(reply.raw[: labels[0][0]].strip(" ,;\n"), reply.today), unlabelled, []) | readings


def _owners(words: tuple[str, ...], slots: list[Slot]) -> list[Slot]:
    """Return the variables that `words` are the name of, or else a part of the name of."""
    names = [name_words(slot.variable.name) for slot in slots]
    whole = [slot for slot, name in zip(slots, names, strict=True) if name == words]
    return whole or [slot for slot, name in zip(slots, names, strict=True) if {*words} <= {*name}]


def _read_alone(reply: Reply, slot: Slot) -> Reading:
    alone = replace(slot, is_alone=True)
    return _read(reply, [alone], [])[alone]


def _read(reply: Reply, asked: list[Slot], others: list[Slot]) -> _Readings:
    unclear = dict.fromkeys(asked, UNCLEAR)
    exact = {slot: reading for slot in asked if (reading := typed_exactly(reply, slot))}
    if exact and (len(asked) == 1 or not reply.doubts):
        return unclear | exact if len(exact) == 1 else unclear
    if not reply.words:
        return dict.fromkeys(asked, Reading("unknown")) if reply.raw.strip() == "?" else unclear
    items = {slot: item_slot(slot) for slot in (*asked, *others)}
    found = _find(reply, [items[slot] for slot in asked], [items[slot] for slot in others])
    bound = bind(reply, found, [items[slot] for slot in asked])
    if reply.cancels and not any(h.strength and h.stop > reply.cancels[-1][0] for hits in bound.values() for h in hits):
        return dict.fromkeys(asked, Reading("cancel")) if reply.ends_with_cancel else unclear
    values = covered(hit for hits in found.values() for hit in hits)
    if values and reply.is_foreign(values | _on_topic(reply, asked)):
        return unclear
    readings = {}
    for slot, item in items.items():
        if item is slot:
            reading = from_hits(reply, slot, bound[slot])
        else:
            reading = from_items(reply, slot, item, bound[item], values) if bound[item] or slot in asked else None
        if reading is not None and (slot in asked or reading != UNCLEAR):
            readings[slot] = reading
    taken = covered(hit for hits in bound.values() for hit in hits)
    if len(asked) == 1 and asked[0] not in readings:
        readings[asked[0]] = without_hits(reply, asked[0])
    readings |= _by_name(reply, [*asked, *others], readings, taken)
    if waiting := [slot for slot in asked if slot not in readings]:
        readings |= _by_order(reply, asked, waiting, taken)
    return unclear | {slot: reading for slot, reading in readings.items() if slot in asked or reading != UNCLEAR}


def _on_topic(reply: Reply, slots: list[Slot]) -> set[int]:
    words = [word for word in reply.positions if any(s.is_about(word) or s.names_a_rival(word) for s in slots[:1])]
    return {index for word in words for index in reply.positions[word]}


def _find(reply: Reply, asked: list[Slot], others: list[Slot]) -> dict[Slot, list[Hit]]:
    found = {slot: known_hits(reply, slot, slot in asked) for slot in (*asked, *others)}
    # A bare number, a typo, or a name that one open variable lists may still be a new value of another.
    sure = covered(
        hit
        for slot, hits in found.items()
        for hit in hits
        if hit.fit is Fit.ASKED
        or (hit.fit is Fit.BARE and slot.counted and reply.joined(hit.stop).endswith(("s", "people")))
        or (hit.fit is None and hit.strength >= Strength.TYPED and not (slot.variable.is_open and slot.kind == "name"))
    )
    return {slot: merged(hits, new_hits(reply, slot, sure | covered(hits))) for slot, hits in found.items()}


def _free_parts(reply: Reply, taken: set[int], whole_pieces: bool) -> Iterator[Reply]:
    """Yield the parts of the reply, between commas and "and"s, that gave no value."""
    for piece in reply.pieces[:_MOST_PIECES]:
        for is_taken, group in groupby(range(*piece), taken.__contains__):
            indexes = list(group)
            first, stop = indexes[0], indexes[-1] + 1
            if not is_taken and not reply.negated[first] and ((first, stop) == piece or not whole_pieces):
                lead, tail = reply.gaps[first][-1:].strip(",;"), reply.gaps[stop][:1].strip(",;")
                yield Reply(lead + reply.quote(first, stop) + tail, reply.today)


def _named_in(part: Reply, slots: Sequence[Slot]) -> list[Slot]:
    """Return the variables whose names `part` uses most."""
    stems = set(map(stem, part.words))
    scores = [len(stems & slot.name_cues) for slot in slots]
    best = max(scores, default=0)
    return [slot for slot, score in zip(slots, scores, strict=True) if score == best > 0]


def _by_name(reply: Reply, slots: list[Slot], done: _Readings, taken: set[int]) -> _Readings:
    """Read the parts that name their variable but no value: "no insurance", "any cabin will do"."""
    readings = {}
    for part in _free_parts(reply, taken, whole_pieces=False) if len(slots) > len(done) else ():
        named = _named_in(part, slots)
        is_free = len(named) == 1 and named[0] not in done and named[0].kind not in _FREE_TEXT
        if is_free and (reading := without_hits(part, named[0])) != UNCLEAR:
            readings[named[0]] = reading
    return readings


def _by_order(reply: Reply, asked: list[Slot], waiting: list[Slot], taken: set[int]) -> _Readings:
    """Answer the variables still open in the order asked, or all alike if the reply is one shrug."""
    parts = [part for part in _free_parts(reply, taken, whole_pieces=True) if not _COURTESY.issuperset(part.words)]
    parts = [part for part in parts if not _named_in(part, asked)]
    is_untouched = len(waiting) == len(asked)
    if is_untouched and len(parts) == 1 and all(map(str.isdigit, reply.raw.split())):  # "2 1 3"
        parts = [Reply(number) for number in reply.raw.split()]
    if len(parts) > 1 and any(slot.type == "array" for slot in waiting):
        whole = _read_alone(reply, waiting[0]) if is_untouched else UNCLEAR
        if whole.kind == "value" and isinstance(whole.value, list) and all("@" in str(each) for each in whole.value):
            return {waiting[0]: whole}  # addresses in a row are one list, not a `to` and a `cc`
        if "and" in reply.positions:
            return {}
    is_terse = len(parts) == 1 or all(len(part.words) <= _MOST_LISTED_WORDS for part in parts)
    if len(parts) == len(waiting) and is_terse:
        readings = {slot: _read_alone(part, slot) for slot, part in zip(waiting, parts, strict=True)}
        # A "yes" ahead of the first answer may only be politeness.
        is_out_of_turn = reply.words[: len(parts[0].words)] == parts[0].words and waiting[0] is not asked[0]
        is_courtesy = is_out_of_turn and waiting[0].takes_yes_or_no
        if UNCLEAR not in readings.values() and not is_courtesy:
            return readings
    if len(parts) != 1 or not (is_untouched or _THE_REST & {*parts[0].words}):
        return {}
    is_for_all = not {"both", "all"}.isdisjoint(parts[0].words)
    readings = {slot: without_hits(parts[0], slot) for slot in waiting}
    return {
        slot: reading
        for slot, reading in readings.items()
        if reading.kind in ("any", "unknown") or (is_for_all and slot.kind not in _FREE_TEXT)
    }
