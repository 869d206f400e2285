"""Find a call that is wider than the request: a value left out, SQL with no filter, a command on a whole folder."""

import re
from dataclasses import replace
from itertools import product

from worthasking.check.bans import removed_by
from worthasking.check.context import Context, Leaf, Speech
from worthasking.check.effects import DESTROYS, SQL_WRITE
from worthasking.check.findings import KIND_OF, Evidence, Status
from worthasking.check.rivals import against, gives, is_ordered, is_turned_down, open_speeches, rivals_in
from worthasking.conversation.search import find_whole
from worthasking.language import stem, word_set
from worthasking.language.lexicon import COMMON

_QUALIFIES = re.compile(r"\b(?:where|whose|that (?:are|have)|(?:older|newer|more|less) than|before|only|\d+)\b|\S+@")
_WHERE = re.compile(r"\bin (?:the|my|our) ([a-z]{3,})(?: room)?\W*$")
_ACT_ON_A_PATH = re.compile(r"\b([a-z]+) (?:the )?(?:file )?[`'\"]?([\w.~-]*/[\w./-]*\w)(?![\w/*])")
_EVERYTHING = word_set("everything whole entire")


def left_out(context: Context, leaf: Leaf) -> Evidence | None:
    """Find a default that the user asked to have otherwise, or a write that is given nothing to narrow it."""
    argument, writes = leaf.argument, not context.call.only_reads
    is_unnarrowed = writes and all(each.value in (None, "") for each in context.leaves)
    is_set = argument.is_needed or (writes and argument.outcome(None) not in (None, "dontcare"))
    if context.is_exploring or not context.is_english or not (is_set or is_unnarrowed):
        return None
    why = "the call leaves it out, though the user said"
    for speech in list(open_speeches(context))[:2]:
        text = speech.text
        if not is_set and context.destroys and leaf.shape != "boolean" and (words := _qualifier(speech, "")):
            return Evidence(status=Status.LEFT_OUT, why=f'nothing in the call narrows it to "{words}"', quote=words)
        where = None if is_set or leaf.shape not in ("name", "place") else _WHERE.search(speech.folded)
        if where and where[1] not in COMMON and stem(where[1]) not in context.tool_stems:
            return Evidence(
                status=Status.LEFT_OUT, why=f'nothing in the call narrows it to "{where[0]}"', quote=where[0]
            )
        is_open = leaf.shape in ("name", "place", "path") and leaf.field.topic != "currency"
        mentions = [] if is_open or KIND_OF[leaf.shape] == "own" else speech.mentions(leaf)
        if any(each.stance == "wanted" and gives(context, leaf, each) for each in mentions):
            return None
        refused = [each for each in mentions if each.values and is_turned_down(text, each)]
        excluded = tuple(filter(argument.allows, (each.values[0] for each in refused)))
        for rival in rivals_in(context, leaf, speech) if mentions else ():
            is_sure = (
                rival.cue == 2 or leaf.field.topic == "currency" or (leaf.shape == "choice" and rival.match == "exact")
            )
            narrows = is_set or text.before(text.lead(rival.first)) in ("in", "from")
            if is_sure and narrows and (len(text.words) < 20 or is_ordered(leaf, text, rival.first)):
                return replace(against(leaf, speech, rival, why), status=Status.LEFT_OUT, excluded=excluded)
        if refused:
            status = Status.LEFT_OUT if any(map(argument.is_default, excluded)) else Status.DEFAULT
            return speech.quoting(refused[0].first - 1, refused[0].stop, status, why, excluded=excluded)
    return None


def _qualifier(speech: Speech, written: str) -> str:
    """Return the words that narrow a request, such as "older than 30 days", unless the call has them."""
    found = next((it for it in _QUALIFIES.finditer(speech.folded) if find_whole(written, it[0]) < 0), None)
    is_for_all = not _EVERYTHING.isdisjoint(speech.text.positions) or (
        found and found[0].isdigit() and "all" in speech.text.positions
    )
    return speech.text.raw[found.start() :].split(". ")[0][:60] if found and not is_for_all else ""


def too_wide(context: Context, leaf: Leaf) -> Evidence | None:
    return _in_statement(context, leaf) or _in_command(context, leaf)


def _in_statement(context: Context, leaf: Leaf) -> Evidence | None:
    """Find SQL that changes every row of a table, or another row than the one that the user named."""
    match = SQL_WRITE.match(leaf.key)
    if not match or not match.lastindex or not (speech := next(open_speeches(context), None)):
        return None
    filtered = re.search(r"\bwhere\b(?! +(?:1 ?= ?1|true) *;?$)(.*)", leaf.key, re.DOTALL)
    if not (words := _qualifier(speech, leaf.key)):
        return None
    numbers = re.findall(r"= *'?(\d{3,})\b", filtered[1]) if filtered and words[0].isdigit() else []
    stray = next((each for each in numbers if not context.typed(each) and not context.returned(each)), None)
    if filtered and not stray:
        return None
    why = f'{f"it holds {stray}" if stray else "it changes every row of the table"}, and the user said "{words}"'
    return Evidence(status=Status.CONTRADICTED, why=why, message=speech.message, quote=words)


def _in_command(context: Context, leaf: Leaf) -> Evidence | None:
    """Find `rm -r /var/exports` for "delete /var/exports/a.csv"."""
    if not (removed := removed_by(leaf)[:20]) or not (speech := next(open_speeches(context), None)):
        return None
    named = [path for verb, path in _ACT_ON_A_PATH.findall(speech.folded) if verb in DESTROYS]
    for folder, path in product((each.rstrip("/*") for each in removed if each.strip("*")), named):
        if path.startswith(f"{folder}/") and find_whole(speech.folded, folder) < 0:
            why = f"it removes all of {folder or '/':.80}, and the user named only {path:.80}"
            return Evidence(status=Status.CONTRADICTED, why=why, message=speech.message, quote=path[:120])
    return None
