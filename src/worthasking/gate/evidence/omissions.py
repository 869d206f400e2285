"""Arguments that the model left out, or filled with a default or a blank: does the call still do what was asked?"""

import re
from dataclasses import replace

from worthasking.gate.evidence.context import Context, Speech
from worthasking.gate.evidence.facts import OWN_WORK, PROSE, Evidence, Leaf
from worthasking.gate.evidence.speech import MentionIndex, quoting
from worthasking.gate.kinds import KIND_OF, UPDATES, nouns_of
from worthasking.language import Mention, name_words, stem, word_set

MISSING = Evidence(status="missing", why="it is required, and the call has no value for it")
FILLER = Evidence(status="filler", why="nobody gave it, and as a blank it would change the result")
DEFAULT = Evidence(status="default", why="nobody mentioned it, so the default stands")

_UPPER_BOUNDS = word_set("max maximum limit budget to end before until under")
_CLEARS = frozenset(map(stem, ("clear", "remove", "delete", "empty", "blank", "reset")))
_QUALIFIES = re.compile(
    r"\b(?:where|whose|that (?:are|have|start|end)|(?:older|newer|more|less) than|starting with|only)\b"
)
_RESTRICTS = word_set("in from by for on at")


def check_blank(index: MentionIndex, leaf: Leaf) -> Evidence:
    """Check an argument that is left out, null, "" or empty."""
    argument, context = leaf.argument, index.context
    written = context.arguments.get(leaf.name) if len(argument.path) == 1 else leaf.value
    if argument is not leaf.owner or (written is not None and argument.is_needed and not isinstance(written, str)):
        return OWN_WORK
    if written is not None and argument.is_needed and KIND_OF[leaf.shape] != "reference":
        blank = Evidence(
            status="blank", why="it is required, and was left blank", traits=("second",) * leaf.name[-1].isdigit()
        )
        return OWN_WORK if KIND_OF[leaf.shape] == "own" else blank
    wipes = (
        argument.default is None and not UPDATES.isdisjoint(name_words(context.tool.name)) and not context.only_reads
    )
    wipes = wipes and _CLEARS.isdisjoint(context.user_stems)
    if written in ("", []) and not argument.is_needed and (wipes or not argument.is_default(written)):
        return FILLER
    return check(index, leaf)


def check(index: MentionIndex, leaf: Leaf) -> Evidence:
    """Return whether the user asked for something that the default, or the lack of a value, does not give."""
    argument = leaf.argument
    plain = MISSING if argument.is_needed else DEFAULT
    if unfiltered := _unfiltered(index.context, leaf):
        return unfiltered
    if leaf.shape in PROSE or (leaf.shape == "setting" and index.context.is_mid_task):
        return plain
    for speech in [each for each in index.context.speeches if not each.is_agreed][:2]:
        mentions = [
            each for each, _, is_kept in index.mentions(speech, leaf) if is_kept and each.values and each.cue >= 0
        ]
        refused = tuple(
            each.values[0] for each in mentions if each.stance == "rejected" and argument.allows(each.values[0])
        )
        if any(each.stance == "wanted" and argument.is_default(each.values[0]) for each in mentions):
            return plain
        if argument.is_needed and refused:
            plain = replace(plain, excluded=refused)
        if against := next(
            (it for it in mentions if it.stance == "rejected" and argument.is_default(it.values[0])), None
        ):
            return replace(
                quoting(speech, against, "left out", "the user turned its default down", "refused"), excluded=refused
            )
        if wanted := _wanted(index, speech, leaf):
            traits = (f"cue {wanted.cue}", wanted.match, *("guessed",) * wanted.is_guess)
            evidence = quoting(speech, wanted, "left out", "the call leaves it out, though the user said", *traits)
            evidence = replace(evidence, offered=tuple(filter(argument.allows, wanted.values[:1])), excluded=refused)
            return replace(evidence, status="missing", traits=()) if argument.is_needed else evidence
    return plain


def _wanted(index: MentionIndex, speech: Speech, leaf: Leaf) -> Mention | None:
    context = index.context
    if any(each.succeeded and each.turn >= speech.passage.turn for each in context.earlier_calls[:1]):
        return None  # an earlier call may have dealt with that part of the request
    rivals = [each for each in index.rivals(speech, leaf) if each.values and each.stance != "asked"]
    is_typed = leaf.shape in ("choice", "boolean", "date", "email", "url") or bool(leaf.argument.choices)
    sure = [each for each in rivals if each.cue == 2 or (not each.is_guess and (is_typed or leaf.shape != "number"))]
    sure += [each for each in rivals if each.cue == 1 and leaf.shape == "place"]
    if sure or leaf.argument.is_needed or KIND_OF[leaf.shape] != "decision" or leaf.shape == "number":
        return max(sure, key=lambda each: each.cue, default=None)
    return _restriction(index, speech, leaf)


def _unfiltered(context: Context, leaf: Leaf) -> Evidence | None:
    """Find a write that leaves its filter out, for a request such as "delete the rows older than a year"."""
    argument, request = leaf.argument, context.request
    is_a_filter = (
        not argument.is_needed and argument.default in (None, "") and leaf.shape in ("query", "name", "number")
    )
    if not is_a_filter or not request or context.only_reads or not _is_unnarrowed(context):
        return None
    if qualifier := _QUALIFIES.search(request.folded):
        limit = request.text.raw[qualifier.start() :][:60]
        why = f'the call leaves it out, and nothing in it narrows it to "{limit}"'
        return Evidence(status="left out", why=why, traits=("qualified",), message=request.passage.message)
    return None


def _is_unnarrowed(context: Context) -> bool:
    """Return whether the call sets none of its options, and names no particular thing."""
    given = [each for each in context.leaves if each.value not in (None, "")]
    return all(
        each.shape in ("boolean", "choice", "setting") or (each.owner.is_needed and each.shape == "name")
        for each in given
    )


def _restriction(index: MentionIndex, speech: Speech, leaf: Leaf) -> Mention | None:
    """Find the "in the kitchen" of a request whose call names nothing at all to act on."""
    context, text = index.context, speech.text
    if speech is not context.request or any(
        it.shape not in ("boolean", "choice", "number", "setting")
        for it in context.leaves
        if it.value not in (None, "")
    ):
        return None
    about_the_tool = {
        stem(word) for word in (*name_words(context.tool.name), *name_words(context.tool.description[:200]))
    }
    for mention, _, _ in index.mentions(speech, leaf):
        lead = mention.first - (text.before(mention.first) in ("the", "my", "our"))
        qualifies = (
            text.joined(mention.first + 1) and text.stems[mention.stop - 1] in about_the_tool
        )  # "kitchen lights"
        is_new = not about_the_tool.issuperset(text.stems[mention.first : mention.stop])
        restricts = text.before(lead) in _RESTRICTS or (qualifies and lead < mention.first)
        if mention.stance == "wanted" and is_new and restricts and not index.is_claimed(speech, mention):
            return mention
    return None


def is_narrowing_zero(leaf: Leaf) -> bool:
    """Return whether 0 stands for "no limit" where the tool will take it for a limit, as in `max_price=0`."""
    is_option = not leaf.argument.is_needed and leaf.argument is leaf.owner and not leaf.argument.is_default(leaf.value)
    return (
        is_option and leaf.value == 0 and leaf.shape != "boolean" and not _UPPER_BOUNDS.isdisjoint(nouns_of(leaf.name))
    )
