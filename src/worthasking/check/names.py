"""The source of a name, a place or a choice, and the checks on text that is the model's own work."""

import re
from dataclasses import replace
from itertools import permutations

from worthasking.check.context import Context, Leaf
from worthasking.check.effects import CREATES, nouns_of
from worthasking.check.findings import ABSENT, OWN_WORK, Evidence, Status
from worthasking.check.kinds import EMAIL, URL, description_of
from worthasking.check.references import CONVENTIONS, has_source
from worthasking.conversation.search import cell_key, find_whole
from worthasking.language import Mention, places, split_words, stem, word_set
from worthasking.language.dictation import is_dictated
from worthasking.language.lexicon import COMMON, FUNCTION_WORDS, LOCATIVES, PLAIN_LOCATIVES

_BLANK_IN_TEXT = re.compile(
    r"\[(?:[Yy]our|[Ii]nsert|[Ee]nter) [\w' -]{2,30}\]"
    r"|\[(?:[A-Z][a-z']+ ){0,3}(?:Name|Date|Time|Address|Email|Number)\](?!\()"
    r"|<(?:[Yy]our|[Ii]nsert|\w+ (?=name))[\w -]{2,30}>|\$?\{\{? ?[A-Za-z][\w ]{2,30}\}?\}|\[[A-Z_ ]*(?:NAME|DATE|ID)\]"
)
_ID_IN_TEXT = re.compile(
    r"(?<![\w/.-])(?!(?:ISO|RFC|SHA|UTF|CVE|AES|RSA|PEP|IEEE|HTTP|FY)[\d-])"
    r"(?:#?[A-Z]{1,6}[-_]?\d{3,}[\w-]*|\d[A-Z0-9]{9,}|#\d{4,}|\+\d[\d ()-]{8,16}\d|\d{3}-\d{3}-\d{4}|\d{7,})(?![\w/])"
)
_PEOPLE = word_set(
    """user customer contact person member client employee passenger guest patient author owner first last recipient
    receiver payee assignee"""
)
COMES_BACK = word_set("return returning back round roundtrip both versa")
_SHORTENED = word_set("st ave rd blvd dr ln apt ste inc ltd co")
_MAX_WORDS_TRACED = 24
_MAX_CHECKED_CHARACTERS = 20_000
_MAX_REFERENCES_IN_TEXT = 50


def gives_word(leaf: Leaf, mention: Mention) -> bool:
    if leaf.field.options.values or leaf.shape == "boolean":
        return leaf.key in map(cell_key, mention.values)
    own = (split_words(leaf.key), split_words(leaf.key.partition(",")[0]))
    return any(split_words(str(each)) in own for each in mention.values)


def _mentioned(context: Context, leaf: Leaf) -> Evidence | None:
    for speech in context.speeches:
        if own := next(
            (each for each in speech.mentions(leaf) if gives_word(leaf, each) and _is_plain(leaf, each)), None
        ):
            return speech.quoting(own.first, own.stop, Status.SAID, "the user said")
        if speech.agrees and find_whole(speech.shown_folded.replace("_", " "), leaf.key.replace("_", " ")) >= 0:
            return Evidence(status=Status.AGREED, why="the user agreed to it", message=speech.message)
    return None


def _is_plain(leaf: Leaf, mention: Mention) -> bool:
    """Turn down the "on" of "the lamp on the desk", and a near match for a house number."""
    return mention.cue >= 0 and not (mention.match == "near" and any(map(str.isdigit, leaf.key)))


def trace_choice(context: Context, leaf: Leaf) -> Evidence:
    """A switch, a setting or an option is the model's own. So is a choice, once it has results to judge from."""
    if (leaf.shape != "setting" or leaf.argument.choices) and (spoken := _mentioned(context, leaf)):
        return spoken
    if leaf.shape != "choice" or not leaf.is_required or len(leaf.field.options.values) < 2:
        return OWN_WORK
    if found := context.returned(leaf.key):
        return found
    if sum(each.argument is leaf.argument for each in context.leaves) == len(leaf.field.options.values):
        return OWN_WORK  # "all of them"
    if not context.call.only_reads and nouns_of(leaf.name)[-1:] in (("kind",), ("reason",)):
        return OWN_WORK  # a judgement of what the user told, as "sick" is of a fever
    known, _ = _known_words(context, leaf)
    if known or context.is_mid_task or not context.is_english or leaf.key in ("dontcare", "any", "all"):
        return OWN_WORK
    return ABSENT


def trace_name(context: Context, leaf: Leaf) -> Evidence:
    head = leaf.key.partition(",")[0]
    is_wordy = all(
        each in COMMON or each in FUNCTION_WORDS or each in nouns_of(leaf.name) for each in split_words(head)
    )
    found = context.typed(leaf.key) or context.returned(leaf.key) or (None if is_wordy else context.typed(head))
    if found:
        return _at_the_other_end(context, leaf) or found
    if _is_own(context, leaf):
        return OWN_WORK
    if context.destroys and _is_only_a_part(context, leaf):
        return replace(ABSENT, why="it is only a part of a name that the user gave")
    if spoken := _mentioned(context, leaf):
        return spoken
    known, unknown = _known_words(context, leaf)
    is_mostly_known = len(known) > len(unknown) or (context.call.only_reads and leaf.key.isascii())
    if known and is_mostly_known and not any(map(str.isdigit, unknown)):
        return Evidence(status=Status.DERIVED, why="it is made of words in the conversation")
    if _is_known_to_stand_for(context, leaf):
        return Evidence(status=Status.DERIVED, why="it stands for something that the user named")
    if not context.is_english:
        return _untranslated(context, leaf)
    return replace(ABSENT, why=f'nothing in the conversation gives "{" ".join(unknown):.60}"') if known else ABSENT


def _is_only_a_part(context: Context, leaf: Leaf) -> bool:
    """Find "api" for "api-old". An owner and a repository may be the two halves of one name."""
    said, key = URL.sub("", "\n".join(each.folded for each in context.speeches)), re.escape(leaf.key)
    is_joined_up = any(f"{one.key}/{other.key}" in said for one, other in permutations(context.leaves[:6], 2))
    return not is_joined_up and bool(re.search(rf"\w[/_-]{key}|{key}[/_-]\w", said))


def _at_the_other_end(context: Context, leaf: Leaf) -> Evidence | None:
    """Find the origin Denver for "a flight to Denver". Later in a talk it may be that of the way back."""
    if leaf.shape != "place" or not leaf.field.role or context.is_mid_task or len(context.speeches) != 1:
        return None
    text, wrong_way = context.speeches[0].text, {"start": "to", "end": "from"}.get(leaf.field.role)
    leads = {text.before(each) for each in text.find(split_words(leaf.key))}
    if leads == {wrong_way} and COMES_BACK.isdisjoint(text.positions) and len(text.words) < 30:
        return replace(ABSENT, why=f'the user said "{wrong_way} {leaf.value}", which is the other end')
    return None


def _is_own(context: Context, leaf: Leaf) -> bool:
    """An option or a new thing's name is the model's own. With results to work from, so is all but who and where."""
    nouns, tool_nouns = nouns_of(leaf.name), nouns_of(context.call.whole.tool.name)
    is_a_person = not _PEOPLE.isdisjoint(nouns) or (nouns == ("name",) and not _PEOPLE.isdisjoint(tool_nouns))
    if leaf.key in CONVENTIONS or (context.call.only_reads and (context.is_mid_task or not leaf.is_required)):
        return True
    if is_a_person or leaf.shape == "place" or context.destroys:
        return False
    names_the_thing = set(nouns) <= {"name", "new", "key", "type", *tool_nouns} and not CREATES.isdisjoint(
        context.verbs
    )
    return names_the_thing or context.is_mid_task or not leaf.is_required


def _known_words(context: Context, leaf: Leaf) -> tuple[list[str], list[str]]:
    """Return the telling words of a value that the conversation has, and those that it lacks."""
    ignored = {*nouns_of(leaf.name), *_SHORTENED, *FUNCTION_WORDS}
    head = leaf.key[:400].partition(",")[0] if leaf.shape == "place" else leaf.key[:400]
    words = [each for each in split_words(head.replace("_", " ")) if each not in ignored][:_MAX_WORDS_TRACED]
    texts = [*(each.text for each in context.speeches), *(each.shown for each in context.speeches if each.agrees)]
    recent = [each.folded for each in context.conversation.results[-4:] if len(each.raw) < 50_000]

    def is_known(word: str) -> bool:
        if any(stem(word) in text.stems or (len(word) > 3 and word in text.raw.lower()) for text in texts):
            return True
        is_spelt = (len(word) > 2 or word.isdigit()) and any(is_dictated(word, text) for text in texts)
        is_counted = word.isdigit() and any(int(word[:9]) in each.values for text in texts for each in text.numbers)
        return is_spelt or is_counted or (len(word) > 2 and any(find_whole(each, word) >= 0 for each in recent))

    marks = {word: is_known(word) for word in words}
    return [word for word in marks if marks[word]], [word for word in marks if not marks[word]]


def _is_known_to_stand_for(context: Context, leaf: Leaf) -> bool:
    """The model knows that Apple is AAPL and that New York has JFK, so a name that no other value takes up will do."""
    if leaf.shape == "place" and not word_set("country state region province").isdisjoint(nouns_of(leaf.name)):
        has_a_place = any(each.shape == "place" and each is not leaf for each in context.leaves)
        return has_a_place and places.is_region(split_words(leaf.key))
    if not re.fullmatch(r"[A-Z][A-Z.]{1,5}", str(leaf.value)):
        return False
    for speech in context.speeches[:4]:
        text = speech.text
        for index in text.capitalised - text.in_moments:
            phrases = (tuple(text.words[index : index + count]) for count in (1, 2, 3))
            if text.words[index] not in context.written and text.words[index][0] == leaf.key[0]:
                return True
            if any(
                (leaf.key,) in places.other_names(" ".join(each), "place") for each in phrases if len(leaf.key) == 3
            ):
                return True
    return False


def _untranslated(context: Context, leaf: Leaf) -> Evidence:
    """A value may be a translation, unless it is the schema's own example or the user's words have no room for it."""
    texts = [each.text for each in context.speeches[:4]]
    said = " ".join(each.raw for each in texts)
    is_latin = said.lower() != said.upper() and sum(map(str.isascii, said)) > len(said) / 2
    if is_latin or any(each.isupper() and not each.isascii() for each in said):
        has_room = any(text.words[at] not in context.written for text in texts for at in text.capitalised)
    else:
        has_room = str(leaf.value).isascii() and (
            bool(LOCATIVES.search(said)) if leaf.shape == "place" else len(said) > 15
        )
    is_the_example = leaf.key in description_of(leaf.argument).lower() and not any(each.dates for each in texts)
    is_the_one_doubt = not any(each.shape == "choice" and each.is_required for each in context.leaves)
    if has_room and (
        not is_the_example or (leaf.shape == "place" and is_the_one_doubt and PLAIN_LOCATIVES.search(said))
    ):
        return OWN_WORK
    why = "it stands nowhere in the conversation as it is written, and the gate reads only English"
    return Evidence(status=Status.UNREAD, why=why)


def check_own_work(context: Context, leaf: Leaf) -> Evidence:
    """In a message that goes out, check only what the model cannot have worked out: references, and unfilled blanks."""
    if leaf.shape != "message" or not isinstance(leaf.value, str):
        return OWN_WORK
    text = leaf.value[:_MAX_CHECKED_CHARACTERS]
    for blank in _BLANK_IN_TEXT.findall(text)[:_MAX_REFERENCES_IN_TEXT]:
        if not has_source(context, blank):
            return Evidence(status=Status.PLACEHOLDER, why=f"it still holds the placeholder {blank}", quote=blank)
    patterns = [EMAIL] * ("@" in text) + [_ID_IN_TEXT, URL]
    for token in list(dict.fromkeys(it for each in patterns for it in each.findall(text)))[:_MAX_REFERENCES_IN_TEXT]:
        if not has_source(context, token):
            why = f"it holds {token:.80}, which nothing that the user said or a tool returned gives"
            return Evidence(status=Status.ABSENT, why=why, quote=token[:120])
    return OWN_WORK
