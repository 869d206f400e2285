"""Find that a value with a source is not the one that the user meant: they named another of its sort."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from rapidfuzz.distance import OSA

from worthasking.conversation.index import Cell, cell_key
from worthasking.gate.evidence import results
from worthasking.gate.evidence.context import Context, Speech, find_whole
from worthasking.gate.evidence.facts import Evidence, Leaf
from worthasking.gate.evidence.speech import MentionIndex
from worthasking.gate.kinds import UPDATES, destroys, id_form, is_postcode, name_only_reads, nouns_of
from worthasking.language import name_words, stem
from worthasking.language.lexicon import COMMON, FUNCTION_WORDS

_TOKEN = re.compile(r"[#/]?[A-Za-z0-9][\w.@+/-]*[A-Za-z0-9]", re.ASCII)
_MAX_ROWS = 200


def named_instead(index: MentionIndex, leaf: Leaf, source: Evidence | None, since: int = -1) -> Evidence | None:
    """Find another id of the same form, or another value of the same column, that nothing has dealt with yet.

    source: what the value has going for it. since: the message in which the user agreed to it.
    """
    context, form = index.context, id_form(str(leaf.value)) if leaf.shape in ("id", "email") else ""
    is_strict = not context.only_reads and (leaf.shape != "path" or destroys(context.tool.name))
    may_drop_one = leaf.argument is not leaf.owner and not UPDATES.isdisjoint(name_words(context.tool.name))
    column = _column(context, leaf) if source and is_strict and since < 0 and not may_drop_one else set()
    if is_postcode(leaf.name) or not (form or column):
        return None
    for speech in (each for each in context.speeches if each.passage.message > since or not each.is_agreed):
        for token, start in _tokens(speech):
            is_listed = token.lower().lstrip("#") in column and not speech.is_agreed
            if (is_listed or (form and id_form(token) == form)) and _is_open(index, leaf, speech, token.lower(), start):
                why = source.why if source else "nothing in the conversation gives it"
                signs = {"agreed": speech.is_agreed, "before a yes": speech.passage.message <= since}
                signs["earlier"] = speech not in context.speeches[:4]
                return Evidence(
                    status="neighbour" if source else "contradicted",
                    why=f"{why}, and the user {'agreed to' if speech.is_agreed else 'named'} {token:.80}",
                    traits=tuple(name for name, is_so in signs.items() if is_so),
                    message=speech.passage.message,
                    quote=token[:120],
                )
    return None


def _tokens(speech: Speech) -> list[tuple[str, int]]:
    raw, memo = speech.text.raw, speech.text.memo
    if _tokens not in memo:
        found = ((it[0], it.start()) for it in _TOKEN.finditer(raw) if raw[it.start() - 1 : it.start()] != "$")
        memo[_tokens] = [it for it in found if it[0].lower() not in COMMON and it[0].lower() not in FUNCTION_WORDS]
    tokens: list[tuple[str, int]] = memo[_tokens]
    return tokens


def _cells(context: Context, value: Any) -> Iterator[Cell]:
    key = cell_key(value)
    for passage in islice(context.conversation.results_with(key), results.MAX_RESULTS_READ):
        yield from (*passage.cells.get(key, ()), *passage.cells.get(f"#{key}", ()))


def _column(context: Context, leaf: Leaf) -> set[str]:
    """Return the values that a result lists beside this one: in its column, or on lines of their own as it is."""
    key, column = cell_key(leaf.value), set[str]()
    for cell in islice(_cells(context, leaf.value), 4):
        column |= {cell_key(row.get(cell.key) if isinstance(row, dict) else row) for row in cell.rows[:_MAX_ROWS]}
    for passage, _ in islice(context.results_with(key), 2):
        lines = [line.strip(" -*\t") for line in passage.folded[:20_000].splitlines()]
        column |= set(lines) if key in lines else set()
    return {each.lstrip("#") for each in column - {key}}


def _is_open(index: MentionIndex, leaf: Leaf, speech: Speech, token: str, start: int) -> bool:
    """Return whether a token is meant for this argument, and neither this call nor an earlier one has used it."""
    context, bare = index.context, token.lstrip("#")
    word = speech.text.span_of(start, start + 2)[0]
    mentions = (each for each, _, _ in index.mentions(speech, leaf) if each.first <= word < each.stop)
    if index.is_in_call(bare) or any(each.cue < 0 or each.stance in ("rejected", "replaced") for each in mentions):
        return False
    keys = {cell.key for cell in _cells(context, leaf.value)}
    fitting = [cell.key in keys or results.fits(leaf, cell) for cell in _cells(context, bare)]
    return (not fitting or any(fitting)) and not _was_used(context, bare)


def _was_used(context: Context, needle: str) -> bool:
    acting = (
        its
        for tool, its in context.conversation.exchanges.items()
        if tool == context.tool.name or not name_only_reads(tool)
    )
    return any(each.succeeded and needle in each.folded for its in acting for each in its)


def other_row_named(context: Context, leaf: Leaf) -> Evidence | None:
    """Find the board meeting's id for "cancel the dentist": the user's words pick one row, and nothing of this one."""
    cell = next((each for each in _cells(context, leaf.value) if 1 < len(each.rows) <= _MAX_ROWS), None)
    if not cell or context.only_reads or not context.request or len(context.request.text.words) > 40:
        return None
    ignored = {*map(stem, (*name_words(context.tool.name), *nouns_of(leaf.name)))}
    texts = [each.text for each in context.speeches[:2]]
    said = {text.stems[at] for text in texts for at in text.content_words if not text.negated[at]} - ignored
    rows = {cell_key(it.get(cell.key) if isinstance(it, dict) else it): _stems(it) & said for it in cell.rows}
    picked = [(key, roots) for key, roots in rows.items() if roots]
    if len(picked) != 1 or picked[0][0] == cell_key(leaf.value) or _was_used(context, picked[0][0]):
        return None
    if any(cell_key(each.value) == picked[0][0] for each in context.leaves[:_MAX_ROWS]):
        return None
    return Evidence(
        status="other row", why="a tool returned it, but the user's words fit another row", traits=("by label",)
    )


def _stems(row: Any) -> set[str]:
    texts = row.values() if isinstance(row, dict) else [row]
    return {
        stem(word)
        for each in texts
        if isinstance(each, str) and len(each) < 80
        for word in name_words(each)
        if len(word) > 2
    }


def miscopied(index: MentionIndex, text: str) -> Evidence | None:
    """Find 5021 in a statement or a command, where the user said 5012 and the call has that nowhere."""
    context = index.context
    own = [it for it in _TOKEN.findall(text) if len(it) > 3 and re.search(r"[\d/]", it)]
    for token, _ in _tokens(context.request) if own and context.request and not context.is_mid_task else ():
        slips = (
            it for it in own if abs(len(it) - len(token)) < 2 and 0 < OSA.distance(it, token) <= 1 + len(token) // 12
        )
        slip = None if index.is_in_call(token.lower()) else next(slips, None)
        if slip and not any(find_whole(each.folded, slip.lower()) >= 0 for each in context.speeches):
            why = f"it holds {slip:.80}, and the user said {token:.80}"
            return Evidence(status="contradicted", why=why, traits=("slip",))
    return None
