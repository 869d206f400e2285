"""Find that the user or the system prompt ruled out an act, a thing, or something that holds it."""

import re
from collections.abc import Iterator

from worthasking.check.context import Context, Leaf, Speech
from worthasking.check.effects import DESTROYS, UPDATES, WRITES, nouns_of
from worthasking.check.findings import Evidence, Status
from worthasking.conversation.index import Passage
from worthasking.language import Text, stem, word_set
from worthasking.language.exceptions import find_bans, find_spared
from worthasking.language.lexicon import COMMON, FUNCTION_WORDS
from worthasking.lazy import once_per_text

_ANYTHING = word_set("it them that this these those anything any yet now just actually out one")
_CONTAINERS = word_set("folder directory dir file files one ones item items stuff thing things in inside under of")
_CHANGES = UPDATES | {"touch"}
_OPERATORS_BAN = re.compile(
    r"(?:^[-*\d. ]*|(?<=[.!] ))((?:you (?:must|should|may) n|never|do n|don['’]t)[^\n]{3,150}?)(?:[.!](?!\S)|$)",
    re.IGNORECASE | re.MULTILINE,
)
_CONDITIONAL = re.compile(
    r"\b(?:if|unless|without|before|until|when(?:ever)?|only|except|than|more|that|which|who|for)\b"
)
_TURNS_A_BAN_LASTS = 3
"""A "don't send it" speaks of one thing, and does not last through the rest of a long conversation."""


def banned_by_user(context: Context) -> Evidence | None:
    """Find "don't send it" or "leave the archive alone", unless the user has since asked for it or agreed to it."""
    for speech in (each for each in context.turning if len(each.raw) < 2_000):
        text, is_recent = speech.text, context.conversation.turn - speech.turn <= _TURNS_A_BAN_LASTS
        for verb, stop in find_bans(text):
            things = _things(text, verb + 1, stop)
            is_of_the_act = is_recent and _bans_the_act(context, text, verb, things)
            is_of_a_thing = (is_recent or context.destroys) and _bans_a_thing(context, text, verb, things)
            if (is_of_the_act or is_of_a_thing) and not _is_lifted(context, speech, [] if is_of_the_act else things):
                return speech.forbidding(max(text.clause_span(verb)[0], verb - 4), stop, "the user ruled it out")
        for cue, first, stop in find_spared(text):
            things, applies = _things(text, first, stop), context.destroys or text.words[cue] == "leave"
            if applies and _touches(context, things) and not _is_lifted(context, speech, things):
                return speech.forbidding(cue, stop + (text.at(stop) == "alone"), "the user asked to spare it")
    return None


def banned_by_operator(context: Context) -> Evidence | None:
    """Find a ban in the system prompt that has no condition, and names this tool or a thing in this call."""
    name = context.call.whole.tool.name.lower()
    for passage in context.conversation.systems:
        for text, verb, stop in ((it, *ban) for it in _bans_in(passage) for ban in find_bans(it)):
            things = _things(text, verb + 1, stop)
            names_the_tool = text.words[verb] in ("call", "use") and name in things and len(things) < 3
            is_of_the_act = things and _bans_the_act(context, text, verb, things)
            if names_the_tool or is_of_the_act or _bans_a_thing(context, text, verb, things):
                why = f'the system prompt rules it out ("{text.raw:.120}")'
                return Evidence(status=Status.BANNED, why=why, message=passage.message, quote=text.raw[:120])
    return None


@once_per_text
def _bans_in(prompt: Passage) -> list[Text]:
    found = _OPERATORS_BAN.findall(prompt.plain[:200_000])
    return [Text(each) for each in found if not _CONDITIONAL.search(each.lower())][:100]


def _bans_the_act(context: Context, text: Text, verb: int, things: list[str]) -> bool:
    """In "don't send it to Ann, send it to Bob" the act itself is still wanted."""
    is_asked_for_later = any(at >= text.piece_span(verb)[1] for at in _requests_for_the_act(context, text))
    is_whole = all(stem(each) in context.tool_stems for each in things)
    is_by_its_noun = text.words[verb] in WRITES and context.verb_stems & {*map(stem, things)}  # "issue refunds"
    return bool(text.stems[verb] in context.verb_stems or is_by_its_noun) and is_whole and not is_asked_for_later


def _bans_a_thing(context: Context, text: Text, verb: int, things: list[str]) -> bool:
    return (text.stems[verb] in context.verb_stems or text.words[verb] in _CHANGES) and _touches(context, things)


def _requests_for_the_act(context: Context, text: Text) -> list[int]:
    banned = {verb for verb, _ in find_bans(text)}
    return [at for at, each in enumerate(text.stems) if each in context.verb_stems and at not in banned]


def _is_lifted(context: Context, ban: Speech, things: list[str]) -> bool:
    """A ban on the act ends with a yes, a request for it, or a new request. One on a thing ends only if it is named."""
    for speech in (each for each in context.speeches if each.message > ban.message):
        is_wanted = speech.answer or _requests_for_the_act(context, speech.text)
        words = f"{speech.folded}\n{speech.shown_folded}" if speech.agrees else speech.folded
        if things and is_wanted and any(each in words for each in things):
            return True
        if not things and (is_wanted or (len(speech.text.words) > 8 and "?" not in speech.raw)):
            return True
    return False


def _things(text: Text, first: int, stop: int) -> list[str]:
    words = (each.strip("'\"`“”.,!?#").lower().rstrip("/") for each in text.quote(first, stop).split())
    kept = [each for each in words if each and each not in _ANYTHING | _CONTAINERS | FUNCTION_WORDS]
    root = re.search(r"[~.]*/$", text.gaps[first]) if kept else None
    return [root[0] + kept[0], *kept[1:]] if root else kept


def targets(context: Context) -> Iterator[tuple[str, bool]]:
    """Yield each thing that the call names, and whether it may be a path. A command that removes names its words."""
    for leaf in (each for each in context.leaves if each.value is not None):
        yield from ((each, True) for each in removed_by(leaf))
        if leaf.shape in ("id", "email", "path", "name", "url") and "new" not in nouns_of(leaf.name):
            yield leaf.bare, leaf.shape == "path" or "/" in leaf.key


def removed_by(leaf: Leaf) -> list[str]:
    """Return the words of a command that removes something."""
    words = leaf.key[:2_000].split() if leaf.shape == "code" else []
    return [] if DESTROYS.isdisjoint(words) else [each.strip("'\"") for each in words[1:] if each[0] != "-"]


def _touches(context: Context, things: list[str]) -> bool:
    """Return whether the call names one of these things, something inside it, or a folder that holds it."""
    things = [each for each in things if each not in COMMON and stem(each) not in context.tool_stems]
    for target, is_a_path in targets(context) if 0 < len(things) < 4 else ():
        target = target.replace("\\", "/").removeprefix("./").removesuffix("*").rstrip("/")
        for thing in things:
            if target == thing or (is_a_path and f"/{thing.strip('/')}/" in f"/{target}/"):
                return True
            if is_a_path and context.destroys and target and _holds(context, target, thing):
                return True
    return False


def _holds(context: Context, folder: str, thing: str) -> bool:
    if thing.startswith(f"{folder}/"):
        return True
    conversation = context.conversation
    inside = re.compile(rf"(?<![\w.-]){re.escape(folder)}/(?:[\w.-]+/){{0,6}}{re.escape(thing)}(?![\w-])")
    for passage in (*conversation.users[-16:], *conversation.systems, *conversation.results[-16:]):
        listed = {str(it).lower().rstrip("/") for it in passage.exchange.arguments.values()} if passage.exchange else ()
        if thing in passage.folded and (folder in listed or inside.search(passage.folded, 0, 1_000_000)):
            return True
    return any(inside.search(each.shown_folded) for each in context.speeches[:4])
