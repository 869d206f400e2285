"""The source of a name, a place, a choice or a switch, and the checks on text that is the model's own work."""

import re
from dataclasses import replace
from itertools import islice

from worthasking.conversation.index import cell_key
from worthasking.gate.evidence import neighbours, references, results
from worthasking.gate.evidence.context import Context, Speech, find_whole
from worthasking.gate.evidence.facts import OWN_WORK, SOURCED, Evidence, Leaf
from worthasking.gate.evidence.references import ABSENT
from worthasking.gate.evidence.speech import MentionIndex, quoting
from worthasking.gate.kinds import EMAIL, URL, nouns_of
from worthasking.language import Mention, places, split_words, stem, word_set
from worthasking.language.lexicon import FUNCTION_WORDS

_PLACEHOLDER = re.compile(
    r"\[(?:[Yy]our|[Ii]nsert|[Ee]nter) [\w' -]{2,30}\]"
    r"|\[(?:[A-Z][a-z']+ ){0,3}(?:Name|Date|Time|Address|Email|Number)\](?!\()"
    r"|<(?:[Yy]our|[Ii]nsert|\w+ (?=name))[\w -]{2,30}>|\$?\{\{? ?[A-Za-z][\w ]{2,30}\}?\}|\[[A-Z_ ]*(?:NAME|DATE|ID)\]"
)
_ID_IN_TEXT = re.compile(
    r"(?<![\w/.-])(?!(?:ISO|RFC|SHA|UTF|CVE|AES|RSA|PEP|IEEE|HTTP|FY)[\d-])"
    r"(?:#?[A-Z]{1,6}[-_]?\d{3,}[\w-]*|\d[A-Z0-9]{9,}|#\d{4,}|\+\d[\d ()-]{8,16}\d|\d{3}-\d{3}-\d{4}|\d{7,})(?![\w/])"
)
_QUOTED = re.compile(r"""(?<!\w)(?:"([^"\n]{3,300})"|“([^”\n]{3,300})”|'([^\n]{3,300}?)')(?!\w)""")
_SUBJECTS = word_set("topic content prompt question text input")
_SHORTENED = word_set("st ave rd blvd dr ln apt ste inc ltd co")
_REGIONS = word_set("country state region province")
_MAX_REQUEST_WORDS = 150
"""Past this a request is a brief for many calls, and says nothing of any one call's settings."""
_MAX_WORDS_TRACED = 24
_MAX_CHECKED_CHARACTERS = 200_000


def matches(context: Context, leaf: Leaf, speech: Speech, mention: Mention) -> bool:
    if leaf.shape in ("choice", "boolean") or leaf.argument.choices:
        return cell_key(leaf.value) in map(cell_key, mention.values)
    return any(split_words(str(each)) in map(split_words, spellings(leaf.value)) for each in mention.values)


def spellings(value: object) -> list[str]:
    """Return a name, and the head of one such as "Berkeley, CA"."""
    return list(dict.fromkeys([str(value), str(value).partition(",")[0]]))


def trace_choice(index: MentionIndex, leaf: Leaf) -> Evidence:
    """Trace a listed value, a switch, or a setting that the user may have spoken of."""
    context = index.context
    is_a_step = leaf.shape == "setting" and context.request and len(context.request.text.words) > _MAX_REQUEST_WORDS
    if (spoken := index.said(leaf)) and (spoken.status in SOURCED or not is_a_step):
        return spoken
    if is_a_step:
        return OWN_WORK
    rival = index.rival(leaf)
    needs_a_cue = leaf.shape == "setting" and isinstance(leaf.value, int | float) and context.is_english
    if rival and (rival[1].cue or not needs_a_cue):
        return index.contradicted(leaf, *rival)
    if leaf.shape == "setting":
        return OWN_WORK
    needle, choices = cell_key(leaf.value), leaf.field.options.values
    for passage, start in islice(context.results_with(needle), results.MAX_RESULTS_READ):
        listed = sum(find_whole(passage.folded, cell_key(each)) >= 0 for each in choices[:20])
        is_in_field = any(results.fits(leaf, cell) for cell in passage.cells.get(needle, ()))
        if is_in_field or (leaf.shape == "choice" and len(needle) > 3):
            return results.found(passage, start, needle, "found" if listed == 1 else "one of many")
    in_system = context.system_with(needle) if leaf.shape == "choice" and len(needle) > 2 else None
    if in_system and sum(bool(context.system_with(cell_key(each))) for each in choices[:20]) == 1:
        return results.found(*in_system, needle, "given")
    if len(choices) == 1:
        return Evidence(status="given", why="the tool takes no other value")
    is_every = len(choices) > 2 and sum(each.argument is leaf.argument for each in context.leaves) == len(choices)
    evidence = _by_words(context, leaf) if leaf.shape == "choice" and not is_every else ABSENT
    is_named = not leaf.field.name_stems.isdisjoint(context.user_stems)
    traits = ("off",) * (needle == "false") + ("topic raised",) * is_named + ("all listed",) * is_every
    return replace(evidence, traits=evidence.traits + traits)


def trace_name(index: MentionIndex, leaf: Leaf) -> Evidence:
    context, needle = index.context, cell_key(leaf.value)
    spoken = index.said(leaf)
    is_near = spoken and "near" in spoken.traits and "," not in needle
    if is_near and (by_words := _by_words(context, leaf)).status == "partial":
        return replace(by_words, traits=(*by_words.traits, "near"))
    if spoken and spoken.status != "misplaced":
        return (_unfit_region(index, leaf, spoken) if spoken.status in SOURCED else None) or spoken
    if len(needle) > 1 and not spoken:
        for passage in (each for each in context.conversation.users[::-1] if needle in each.folded):
            if find_whole(passage.folded, needle) >= 0:
                return Evidence(
                    status="said",
                    why="the user gave it",
                    traits=("in passing",),
                    message=passage.message,
                    quote=needle[:120],
                )
    for passage, start in islice(context.results_with(needle), 1) if len(needle) > 1 else ():
        in_result = results.found(passage, start, needle)
        return neighbours.named_instead(index, leaf, in_result) or in_result
    if len(needle) > 2 and (in_system := context.system_with(needle)):
        return results.found(*in_system, needle, "given")
    if known := spoken or references.reused(context, leaf, needle):
        return known
    cities = (
        split_words(spellings(each.value)[-1])
        for each in context.leaves[:20]
        if each.shape == "place" and each is not leaf
    )
    if not _REGIONS.isdisjoint(nouns_of(leaf.name)) and any(
        places.is_city(it) and places.may_lie_in(it, split_words(needle)) for it in cities
    ):
        return Evidence(status="derived", why="it is where the place in the call lies")
    evidence = _by_words(context, leaf)
    if evidence.status == "absent" and (rival := index.rival(leaf)):
        return index.contradicted(leaf, *rival)
    return evidence


def _unfit_region(index: MentionIndex, leaf: Leaf, spoken: Evidence) -> Evidence | None:
    """Check the rest of "Portland, OR" when only its head was said: it must be a region that fits."""
    head, *tails = (split_words(part) for part in str(leaf.value).split(",")[:6])
    context = index.context
    unsaid = [tail for tail in tails if not context.user_stems.issuperset(map(stem, tail))]
    if not unsaid:
        return None
    for speech in context.speeches:
        for mention in (each for each, is_match, _ in index.mentions(speech, leaf) if is_match):
            text, after = speech.text, mention.stop + (speech.text.at(mention.stop) == "in")
            phrases = (tuple(text.words[after : after + length]) for length in (3, 2, 1))
            region = next(filter(places.is_region, phrases), None) if after in text.capitalised else None
            if region and not any(places.may_lie_in(region, tail) for tail in tails):
                return quoting(speech, replace(mention, stop=after + len(region)), "contradicted", "the user said")
    # The lists know only towns with airports, so they cannot say that a state has no Fremont.
    is_fit = all(places.is_region(it) and (places.may_lie_in(head, it) or len("".join(it)) <= 3) for it in unsaid)
    is_fit = is_fit or (places.is_city(unsaid[0]) and not places.is_city(head))
    status, trait = ("paraphrased", "region added") if is_fit else ("partial", "head said")
    return replace(spoken, status=status, traits=(trait,), why=spoken.why + ("" if is_fit else ", but not the rest"))


def _by_words(context: Context, leaf: Leaf) -> Evidence:
    """Trace a name word by word, for one that the model spelt out, shortened or put together."""
    known, unknown = _known_words(context, str(leaf.value), set(nouns_of(leaf.name)) | _SHORTENED)
    if not known:
        return ABSENT
    if not unknown and len(known) > 1 and not leaf.field.name_stems.isdisjoint(map(stem, split_words(str(leaf.value)))):
        return replace(ABSENT, traits=("names the field",))  # "the company's stock symbol"
    if not unknown:
        is_a_name = len(known) > 1 and all(_is_capitalised(context, word) for word in known)
        traits = ("one word",) * (len(known) == 1) + ("proper name",) * is_a_name
        return Evidence(
            status="scattered", why="its words are in the conversation, but not as this value", traits=traits
        )
    traits = ("number unknown",) if any(map(str.isdigit, unknown)) else ("mostly",) * (len(known) > len(unknown))
    traits += ("head unknown",) * (split_words(str(leaf.value))[0] in unknown)
    return Evidence(status="partial", why=f'nothing in the conversation gives "{" ".join(unknown):.60}"', traits=traits)


def _is_capitalised(context: Context, word: str) -> bool:
    texts = (each.text for each in context.speeches)
    return any(not text.capitalised.isdisjoint(text.positions.get(word, ())) for text in texts)


def _known_words(context: Context, text: str, ignored: set[str]) -> tuple[list[str], list[str]]:
    words = [
        word for word in split_words(text[:400].replace("_", " ")) if word not in FUNCTION_WORDS and word not in ignored
    ]
    stems, recent = (
        context.user_stems,
        [each.folded for each in context.conversation.results[-4:] if len(each.raw) < 50_000],
    )

    def is_known(word: str) -> bool:
        if stem(word) in stems or any(len(word) > 3 and word in each.folded for each in context.speeches[:4]):
            return True
        return len(word) > 2 and any(find_whole(each, word) >= 0 for each in recent)

    marks = {word: is_known(word) for word in words[:_MAX_WORDS_TRACED]}
    return [word for word in marks if marks[word]], [word for word in marks if not marks[word]]


def check_own_work(index: MentionIndex, leaf: Leaf) -> Evidence:
    """Check only what the model cannot have worked out: references and blanks in it, and words that were dictated."""
    context, text = index.context, str(leaf.value)[:_MAX_CHECKED_CHARACTERS]
    if leaf.shape == "message":
        blanks = (each[0] for each in _PLACEHOLDER.finditer(text))
        if blank := next(
            (it for it in blanks if not any(it in each.raw for each in context.conversation.users[-4:])), None
        ):
            return Evidence(status="placeholder", why=f"it still holds the placeholder {blank}", quote=blank)
    if leaf.shape in ("message", "query"):
        patterns = (EMAIL, _ID_IN_TEXT, URL) if leaf.shape == "message" else (EMAIL, _ID_IN_TEXT)
        tokens = dict.fromkeys(each[0] for pattern in patterns for each in pattern.finditer(text))
        if token := next((each for each in tokens if not references.has_source(context, each)), None):
            why = f"it holds {token:.80}, which nothing that the user said or a tool returned gives"
            return Evidence(status="holds a guess", why=why, quote=token[:120])
    is_a_statement = leaf.shape in ("query", "code") and not context.only_reads and len(text) <= 300
    if is_a_statement and (slip := neighbours.miscopied(index, text)):
        return slip
    if len(text) > 300 or not context.request or not text.strip() or (context.is_mid_task and context.only_reads):
        return OWN_WORK
    return _dictated(context, context.request, leaf, text) or OWN_WORK


def _dictated(context: Context, request: Speech, leaf: Leaf, text: str) -> Evidence | None:
    """Compare a short text with the user's words: the same, a quotation miscopied, or about something else."""
    words = split_words(text)
    if words and request.text.find(words):
        return replace(OWN_WORK, why="it is the user's own words", message=request.passage.message, quote=text[:120])
    known, unknown = _known_words(context, text, set())
    in_call = " ".join(str(each.value)[:2_000] for each in context.leaves[:50]).lower()
    for quoted in (match[match.lastindex or 0] for match in islice(_QUOTED.finditer(request.text.raw), 20)):
        wanted = split_words(quoted)
        is_begun = len(wanted) == len(words) > 1 and sum(map(str.__eq__, wanted, words)) == len(words) - 1
        if unknown and quoted.lower().strip(".,!? ") not in in_call and (is_begun or (not known and len(words) <= 3)):
            why = f'it is not what the user said, which was "{quoted:.120}"'
            return Evidence(
                status="contradicted",
                why=why,
                traits=("miscopied",) * is_begun,
                message=request.passage.message,
                quote=quoted[:120],
            )
    starts = request.text.find(words[:-1]) if len(words) > 3 and words[-1] in unknown else ()
    if any(request.text.joined(start + len(words) - 1) for start in starts):
        why = "it follows the user's words, and then departs from them"
        return Evidence(status="contradicted", why=why, traits=("last word",), message=request.passage.message)
    is_a_subject = leaf.shape == "query" or (
        leaf.argument is leaf.owner and not _SUBJECTS.isdisjoint(nouns_of(leaf.name))
    )
    if is_a_subject and len(words) <= 3 and not known and text.replace(" ", "").isalpha() and not context.is_mid_task:
        return Evidence(
            status="unrelated", why="none of its words is in the conversation", traits=("one word",) * (len(words) == 1)
        )
    return None
