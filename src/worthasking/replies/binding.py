"""Share the values in a reply among the variables that could take them."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from worthasking.replies.lexicon import FRAME, stem
from worthasking.replies.reply import Reply
from worthasking.replies.slot import Hit, Slot, Strength
from worthasking.replies.text import word_set

_WINDOW_WORDS = 5
_DIRECTIONS = word_set("from to")


def cue_score(reply: Reply, slot: Slot, hit: Hit, values: set[int]) -> int:
    """Return how plainly the words around `hit` tie it to `slot`. `values` holds the words that give values."""

    def weight(index: int) -> int:
        root = stem(reply.words[index])
        return 2 * (root in slot.name_cues) + (root in slot.cues)

    start, end = reply.piece_span(hit.first)
    score, index = 0, hit.first - 1
    is_labelled = reply.gaps[hit.first].strip() in (":", "=")
    if is_labelled and index >= 0:
        start = reply.piece_span(index)[0]
    while index >= max(start, hit.first - _WINDOW_WORDS) and index not in values:
        is_noun_of_a_number = index - 1 in values and reply.joined(index) and reply.words[index - 1].isdigit()
        score += weight(index) * (3 if is_labelled else 0 if is_noun_of_a_number else 1)
        index -= 1
    lead = hit.first - 1 - (reply.at(hit.first - 1) in ("the", "my", "on"))
    if lead >= start and reply.words[lead] in slot.prepositions:
        score += 4
    elif reply.at(hit.stop) == "to" and hit.stop + 1 in values and "from" in slot.prepositions:  # "Boston to Denver"
        score += 2
    if hit.is_number:
        score += 2 * weight(hit.stop - 1)
    for index in range(hit.stop, min(end, hit.stop + 3)):
        if index in values or reply.gaps[index + 1].strip() in (":", "="):
            break
        if reply.words[index] in FRAME and reply.words[index] not in ("for", "the", "is", "of", "my", "as"):
            break
        score += weight(index) * (2 if index == hit.stop else 1)
    return score


def bind(reply: Reply, found: Mapping[Slot, list[Hit]], asked: Sequence[Slot]) -> dict[Slot, list[Hit]]:
    """Give each stretch of words to the variable with the best claim. On a tie nobody gets it."""
    values = {index for hits in found.values() for hit in hits for index in range(hit.first, hit.stop)}
    claims = sorted(
        ((hit, slot) for slot, hits in found.items() for hit in hits if not _points_away(reply, slot, hit)),
        key=lambda claim: claim[0].first,
    )
    bound: dict[Slot, list[Hit]] = {slot: [] for slot in found}
    uncued: list[tuple[Slot, Hit]] = []
    for rivals in _overlapping(claims):
        ranks = [_rank(reply, slot, hit, values, slot in asked) for hit, slot in rivals]
        best = max(ranks)
        winners = [claim for claim, rank in zip(rivals, ranks, strict=True) if rank == best]
        slot = winners[0][1]
        if all(other is slot for _, other in winners):
            own = [hit for hit, other in rivals if other is slot]
            if slot in asked or best[0]:
                bound[slot] += own
            else:
                uncued += [(slot, hit) for hit in own]
    is_answered = any(bound[slot] for slot in asked)
    for slot, hit in uncued:
        if _is_volunteered(reply, hit, values, is_answered):
            bound[slot].append(hit)
    return bound


def _points_away(reply: Reply, slot: Slot, hit: Hit) -> bool:
    """Whether the words are "from X" where a destination is wanted, or the reverse."""
    lead = reply.before(hit.first)
    is_change = lead == "to" and not {"change", "switch", "set", "move"}.isdisjoint(reply.positions)
    return (
        lead in _DIRECTIONS
        and bool(_DIRECTIONS & slot.prepositions)
        and lead not in slot.prepositions
        and not is_change
    )


def _overlapping(claims: list[tuple[Hit, Slot]]) -> list[list[tuple[Hit, Slot]]]:
    edges, reach = [], 0
    for index, (hit, _) in enumerate(claims):
        if hit.first >= reach:
            edges.append(index)
        reach = max(reach, hit.stop)
    return [claims[first:stop] for first, stop in pairwise([*edges, len(claims)])]


def _rank(reply: Reply, slot: Slot, hit: Hit, values: set[int], is_asked: bool) -> tuple[int, bool, int, int]:
    # After "actually", a value that fits an earlier answer as well as this question may be meant for either.
    is_first_in_line = is_asked and not reply.revises and hit.strength > Strength.LOOSE
    return (
        cue_score(reply, slot, hit, values),
        is_first_in_line,
        hit.stop - hit.first,
        hit.strength * 2 + (is_asked and not reply.revises),
    )


def _is_volunteered(reply: Reply, hit: Hit, values: set[int], is_answered: bool) -> bool:
    """Whether words with no cue plainly give a variable that was not asked: "actually make it Tuesday"."""
    first, stop = reply.piece_span(hit.first)
    is_plain = all(
        index in values or reply.words[index] in FRAME
        for index in range(max(first, hit.first - 9), min(stop, hit.stop + 9))
    )
    if reply.revises:
        return is_plain and hit.strength > Strength.LOOSE
    return (
        is_plain
        and is_answered
        and hit.strength >= Strength.TYPED
        and not hit.is_number
        and reply.before(hit.first) not in ("the", "like")
    )
