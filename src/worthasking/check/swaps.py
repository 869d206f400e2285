"""Find two values that the user gave, each in the other's place."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

from worthasking.check.amounts import as_number
from worthasking.check.context import Context, Leaf, Speech
from worthasking.check.effects import nouns_of
from worthasking.check.findings import KIND_OF, SOURCED, Evidence, Status
from worthasking.check.names import COMES_BACK
from worthasking.check.rivals import MAX_REQUEST_WORDS, against, gives
from worthasking.language import Mention, Text, split_words, stem, word_set
from worthasking.language.text import phrases

_ORIGINS, _TARGETS = word_set("old source src head"), word_set("new target base")
_SWAPPED = "two values are swapped: for this one the user said"
_OTHER_WAY = phrases("(?:other|wrong) way a?round")
_MAX_LEAVES = 8
_MAX_TURN_WORDS = 9


def swapped(context: Context, traced: Mapping[Leaf, Evidence]) -> dict[Leaf, Evidence]:
    """Return the evidence against two values of one message that changed places, or are from two requests in it."""
    if context.is_exploring or not context.speeches or not context.is_english:
        return {}
    last, given = context.speeches[0].message, SOURCED | {Status.ABSENT}
    own = {leaf: each for leaf, each in traced.items() if leaf.argument is leaf.owner and each.status in given}
    spoken = {leaf: last if each.message is None else each.message for leaf, each in own.items()}
    for one, other in combinations([it for it in spoken if KIND_OF[it.shape] != "own"][:_MAX_LEAVES], 2):
        speech = context.speech_at(spoken[one]) if spoken[one] == spoken[other] else None
        if speech and one.key != other.key and len(speech.text.words) <= MAX_REQUEST_WORDS:
            found = _misplaced(context, speech, one, other) or _crossed(context, speech, one, other)
            if found:
                return found
    return {}


def _misplaced(context: Context, speech: Speech, one: Leaf, other: Leaf) -> dict[Leaf, Evidence]:
    """ "The other way round" swaps the values as they last stood, which may be in the assistant's words."""
    turn = next((it for it in context.speeches if it.message >= speech.message and it.text.matches(_OTHER_WAY)), None)
    if not turn:
        return _mislabelled(speech, one, other) or _exchanged(context, speech, one, other)
    if turn is speech or context.earlier_calls or len(turn.text.words) > _MAX_TURN_WORDS or "not" in turn.text.words:
        return {}
    is_repeated = any(each.key in turn.shown_folded for each in (one, other))
    last = replace(turn, raw=turn.prompt, prompt="") if is_repeated else speech
    if not _exchanged(context, last, replace(one, value=other.value), replace(other, value=one.value)):
        return {}
    evidence = turn.quoting(*turn.text.matches(_OTHER_WAY)[0], Status.CONTRADICTED, "the user then said")
    return dict.fromkeys((one, other), evidence)


def _mislabelled(speech: Speech, one: Leaf, other: Leaf) -> dict[Leaf, Evidence]:
    """Find that each value stands next to the other's name, on the same side: "buy AAPL, sell TSLA", "2 adults"."""
    text, pair = speech.text, {one: other, other: one}
    labels = {it: {stem(word)[:5] for word in set(nouns_of(it.name)) - set(nouns_of(pair[it].name))} for it in pair}
    if any(text.stems and labels[it].isdisjoint(each[:5] for each in text.stems) for it in pair):
        return {}
    spans = {it: _spans(text, it) for it in pair}
    if any(len(each) != 1 for each in spans.values()):
        return {}
    before = {it: stem(text.before(spans[it][0][0]))[:5] for it in pair}
    after = {it: stem(text.joined(spans[it][0][1]))[:5] for it in pair}
    is_borne_out = any(side[it] in labels[it] for side in (before, after) for it in pair)
    if is_borne_out or not any(all(side[it] in labels[pair[it]] for it in pair) for side in (before, after)):
        return {}
    return {it: speech.quoting(*spans[pair[it]][0], Status.CONTRADICTED, _SWAPPED) for it in pair}


def _spans(text: Text, leaf: Leaf) -> list[tuple[int, int]]:
    if leaf.shape == "number":
        return [(each.first, each.stop) for each in text.numbers if as_number(leaf.value) in each.values]
    words = split_words(leaf.key)
    return [(at, at + len(words)) for at in text.find(words)]


def _exchanged(context: Context, speech: Speech, one: Leaf, other: Leaf) -> dict[Leaf, Evidence]:
    """Each value must fit the other's place better than its own. A journey may also be made the other way."""
    text = speech.text
    if (one.shape == "number") != (other.shape == "number") or bool(one.moment_format) != bool(other.moment_format):
        return {}
    has_gone_one_way = any(each.succeeded for each in context.earlier_calls)
    if not has_gone_one_way and (replaced := _replaced_backwards(speech, one, other)):
        return replaced
    if {one.field.role, other.field.role} == {"start", "end"}:
        if not COMES_BACK.isdisjoint(text.positions) or has_gone_one_way:
            return {}
    elif one.shape != other.shape or any(each.field.related_stems.isdisjoint(text.stems) for each in (one, other)):
        return {}

    def best(leaf: Leaf, value: object) -> Mention | None:
        tried = leaf if value is leaf.value else replace(leaf, value=value)
        mentions = (each for each in speech.mentions(tried) if gives(context, tried, each))
        return max(mentions, key=lambda each: each.affinity, default=None)

    found, gains = {}, []
    for leaf, partner in ((one, other), (other, one)):
        own, theirs = best(leaf, leaf.value), best(leaf, partner.value)
        if not own or not theirs or theirs.affinity <= own.affinity:
            return {}
        found[leaf] = against(leaf, speech, theirs, _SWAPPED)
        gains.append(theirs.affinity)
    return found if max(gains) > 1 else {}


def _replaced_backwards(speech: Speech, *pair: Leaf) -> dict[Leaf, Evidence]:
    """Find "A into B" or "replace A with B", where the call's source or old value is B."""
    text = speech.text
    start = [each for each in pair if each.field.role == "start" or _ORIGINS.intersection(nouns_of(each.name))]
    end = [each for each in pair if each.field.role == "end" or _TARGETS.intersection(nouns_of(each.name))]
    if len(start) != 1 or len(end) != 1 or start == end or not COMES_BACK.isdisjoint(text.positions):
        return {}
    origins, targets = _spans(text, end[0]), _spans(text, start[0])
    links = (["to"], ["into"], ["onto"], *([["with"], ["for"]] if "old" in nouns_of(start[0].name) else ()))
    if len(origins) != 1 or len(targets) != 1 or text.words[origins[0][1] : targets[0][0]] not in links:
        return {}
    spans = {start[0]: origins[0], end[0]: targets[0]}
    return {leaf: speech.quoting(*span, Status.CONTRADICTED, _SWAPPED) for leaf, span in spans.items()}


def _crossed(context: Context, speech: Speech, *pair: Leaf) -> dict[Leaf, Evidence]:
    """Find Alice and $30 in "pay Alice $50 and Bob $30": beside the name stands another amount, and not this one."""
    text = speech.text
    leaf, other = sorted(pair, key=lambda each: each.shape not in ("number", "choice"))
    if "and" not in text.positions or text.corrections or leaf.shape not in ("number", "choice"):
        return {}
    pieces = {text.piece_span(each) for each in text.find(split_words(other.key))}
    if len(pieces) != 1 or other.shape in ("number", "choice", "boolean", "date"):
        return {}
    piece = pieces.pop()
    own = {text.piece_span(each.first) for each in speech.mentions(leaf) if gives(context, leaf, each)}
    neighbours = ((each, piece) if each < piece else (piece, each) for each in own)
    if piece in own or not any(text.at(left[1]) == "and" and left[1] + 1 == right[0] for left, right in neighbours):
        return {}
    wanted = (it for it in speech.mentions(leaf) if it.stance == "wanted" and it.values)
    rivals = (it for it in wanted if it.cue == 2 or it.match == "exact")
    rival = next((each for each in rivals if text.piece_span(each.first) == piece), None)
    why = f"for this `{other.name}` the user said"
    return {leaf: replace(against(leaf, speech, rival, why), offered=())} if rival else {}
