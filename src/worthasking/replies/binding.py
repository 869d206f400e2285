"""Share the values in a reply among the variables that could take them."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from worthasking.language import word_set
from worthasking.replies.hits import covered
from worthasking.replies.lexicon import FRAME, stem
from worthasking.replies.reply import Reply
from worthasking.replies.slot import Fit, Hit, Slot, Strength

_WINDOW_WORDS = 5
_DIRECTIONS = word_set("from to")
_LINKS_TO_A_NOUN = word_set("for the is of my as")

_Claim = tuple[Hit, Slot]


def bind(reply: Reply, found: Mapping[Slot, list[Hit]], asked: Sequence[Slot]) -> dict[Slot, list[Hit]]:
    """Give each stretch of words to the variable with the best claim. On a tie nobody gets it."""
    values = covered(hit for hits in found.values() for hit in hits)
    claims = [(hit, slot) for slot, hits in found.items() for hit in hits if not _points_away(reply, slot, hit)]
    bound: dict[Slot, list[Hit]] = {slot: [] for slot in found}
    offers: list[tuple[Hit, Slot, bool]] = []
    for rivals in _overlapping(sorted(claims, key=lambda claim: claim[0].first)):
        ranks = [_rank(reply, slot, hit, values, slot in asked) for hit, slot in rivals]
        best = max(ranks)
        winners = {slot for (_, slot), rank in zip(rivals, ranks, strict=True) if rank == best}
        for hit, slot in rivals:
            if winners == {slot} and slot in asked:
                bound[slot].append(hit)
            elif winners == {slot}:
                offers.append((hit, slot, best[0] > 0))
    is_answered = any(bound.values())
    for hit, slot, is_cued in offers:
        if _is_volunteered(reply, slot, hit, values, is_cued, is_answered):
            bound[slot].append(hit)
    return bound


def _lead(reply: Reply, hit: Hit) -> str:
    """Return the preposition before a value. The "to" of "change it to" gives no direction."""
    first = hit.first - (reply.before(hit.first) in ("the", "my"))
    lead = reply.before(first - (reply.before(first) in ("on", "by")))
    return "" if lead == "to" and not {"change", "switch", "set"}.isdisjoint(reply.positions) else lead


def _points_away(reply: Reply, slot: Slot, hit: Hit) -> bool:
    """Whether the words are "from X" where a destination is wanted, or the reverse."""
    lead = _lead(reply, hit)
    return lead in _DIRECTIONS and bool(_DIRECTIONS & slot.prepositions) and lead not in slot.prepositions


def _overlapping(claims: list[_Claim]) -> list[list[_Claim]]:
    edges, reach = [], 0
    for index, (hit, _) in enumerate(claims):
        if hit.first >= reach:
            edges.append(index)
        reach = max(reach, hit.stop)
    return [claims[first:stop] for first, stop in pairwise([*edges, len(claims)])]


def _rank(reply: Reply, slot: Slot, hit: Hit, values: set[int], is_asked: bool) -> tuple[int, ...]:
    # After "actually", a value that fits an earlier answer as well as this question may be meant for either.
    is_first_in_line = is_asked and not reply.opens_with_a_revision
    # That a city is among the likely origins does not make it less of a destination.
    strength = Strength.LOOSE if slot.kind == "name" and slot.variable.is_open and slot.prepositions else hit.strength
    return _cue_score(reply, slot, hit, values), is_first_in_line, hit.stop - hit.first, strength


def _cue_score(reply: Reply, slot: Slot, hit: Hit, values: set[int]) -> int:
    """Return how plainly the words around `hit` tie it to `slot`. `values` holds the words that give values."""

    def weight(index: int) -> int:
        root = stem(reply.words[index])
        return 3 if root in slot.name_cues else root in slot.cues and index == hit.stop

    start, end = reply.piece_span(hit.first)
    score = 6 * (hit.fit is Fit.ASKED) - (hit.fit is Fit.OTHER) + 4 * (_lead(reply, hit) in slot.prepositions)
    if reply.at(hit.stop) == "to" and hit.stop + 1 in values and "from" in slot.prepositions:  # "Boston to Denver"
        score += 2
    for index in range(hit.first - 1, max(start, hit.first - _WINDOW_WORDS) - 1, -1):
        is_noun_of_a_number = index - 1 in values and reply.before(index).isdigit()
        is_where_it_is = reply.words[index] in ("in", "near") and hit.strength is Strength.LOOSE  # "a hotel in Rome"
        if index in values or is_noun_of_a_number or is_where_it_is:
            break
        score += weight(index)
    for index in range(hit.stop, min(end, hit.stop + 3)):
        if index in values or (reply.words[index] in FRAME and reply.words[index] not in _LINKS_TO_A_NOUN):
            break
        score += weight(index) * (2 if index == hit.stop else 1)
    return score


def _is_volunteered(reply: Reply, slot: Slot, hit: Hit, values: set[int], is_cued: bool, is_answered: bool) -> bool:
    """Whether the words plainly give a variable that was not asked: "actually make it Tuesday"."""
    first, stop = reply.piece_span(hit.first)
    around = range(max(first, hit.first - 9), min(stop, hit.stop + 9))
    if not all(index in values or reply.words[index] in FRAME or slot.is_about(reply.words[index]) for index in around):
        return False
    if hit.strength is Strength.LOOSE:
        has_a_direction = _lead(reply, hit) in _DIRECTIONS & slot.prepositions and reply.is_capitalised(hit.first)
        return has_a_direction or (is_cued and reply.revises)
    if is_cued or reply.revises:
        return True
    is_bare = hit.fit is None and reply.before(hit.first) not in ("the", "like")
    return is_answered and is_bare and hit.strength >= Strength.TYPED
