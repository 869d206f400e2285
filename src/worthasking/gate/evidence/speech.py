"""What the user said of each value of a call: for it, against it, or for another in its place."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any

from worthasking.conversation.index import cell_key
from worthasking.gate.evidence.context import RECENT_MESSAGES, Context, Speech, find_whole
from worthasking.gate.evidence.facts import PROSE, Evidence, Leaf
from worthasking.gate.kinds import id_form
from worthasking.language import Mention, assign, find_mentions, word_set
from worthasking.language.lexicon import FUNCTION_WORDS

Matcher = Callable[[Context, Leaf, Speech, Mention], bool]

MAX_LEAVES_READ = 60
_MAX_BARE_WORDS = 4
_MAX_SHORT_WORDS = 80
_NAMES_BOUND = word_set("min minimum max maximum limit budget threshold before after since until start end from to")
_ADDS = word_set("too also same again another well")
_REPORTS_DONE = re.compile(r"(?:\w+[,.!] )?(?:all |that['’]s |it['’]s )?(?:done|sent|paid)(?:[,.!]|$)", re.IGNORECASE)
_REPEATS = word_set("too same again each likewise")
_REVERSES = re.compile(r"other way a?round|vice versa|in reverse")
_AGAINST = {
    "rejected": "the user turned it down",
    "replaced": "the user replaced it",
    "limit": "the user gave it only as a limit",
    "change": "the user gave it as a change to another value",
    "asked": "the user only asked about it",
    "alternative": "the user gave it as one of several",
}


class MentionIndex:
    """The mentions of every value of one call, in each of the user's messages. `matches` tells a value's own."""

    def __init__(self, context: Context, matches: Matcher) -> None:
        self.context, self._matches = context, matches
        self._read: dict[Speech, dict[Leaf, list[tuple[Mention, bool, bool]]]] = {}
        self._claimed: dict[Speech, set[int]] = {}

    def mentions(self, speech: Speech, leaf: Leaf) -> list[tuple[Mention, bool, bool]]:
        """Return each mention for a leaf, whether it gives the leaf's value, and whether no other field has it."""
        if speech not in self._read:
            self._read[speech] = self._read_all(speech)
        if leaf not in self._read[speech]:  # past the limit, a value is read alone
            found = _found(speech, leaf)
            self._read[speech][leaf] = [(each, self._is_match(leaf, speech, each), True) for each in found]
        return self._read[speech][leaf]

    def _is_match(self, leaf: Leaf, speech: Speech, mention: Mention) -> bool:
        return leaf.value is not None and self._matches(self.context, leaf, speech, mention)

    def _read_all(self, speech: Speech) -> dict[Leaf, list[tuple[Mention, bool, bool]]]:
        leaves = [each for each in self.context.leaves if each.shape not in PROSE]
        found = {leaf: _found(speech, leaf) for leaf in leaves[:MAX_LEAVES_READ]}
        matching = {(leaf, each) for leaf, its in found.items() for each in its if self._is_match(leaf, speech, each)}
        self._claimed[speech] = {index for _, each in matching for index in range(each.first, each.stop)}
        everything = [each for leaf, its in found.items() for each in its if leaf.argument is leaf.owner]
        asked = [leaf.field for leaf in found if not leaf.field.name_stems.isdisjoint(speech.question.stems)]
        lost = set(everything) - set(assign(everything, asked)) if len(found) > 1 else set()
        # A field that has found its own value takes no other from a field that matches it.
        settled = {leaf for leaf, each in matching if each not in lost}
        rest = [
            it
            for leaf, its in found.items()
            for it in its
            if (leaf, it) in matching or (leaf not in settled and (it.cue > 0 or leaf.field in asked))
        ]
        lost -= {each for _, each in matching} & set(assign(rest, asked)) if lost else set()
        if any(its and leaf.field in asked and leaf not in settled for leaf, its in found.items()):
            bare = (each for each in everything if each.stop - each.first == len(speech.text.words))
            lost |= {each for each in bare if each.field not in asked}  # "Denver" answers the question before it
        return {leaf: [(it, (leaf, it) in matching, it not in lost) for it in its] for leaf, its in found.items()}

    def rivals(self, speech: Speech, leaf: Leaf) -> list[Mention]:
        """Return the other values that the user gave for a leaf, and that nothing in the call takes up."""
        mentions = self.mentions(speech, leaf)
        return [
            each
            for each, is_match, is_kept in mentions
            if is_kept and not is_match and each.cue >= 0 and self._is_meant(leaf, each)
            if not (each.is_guess and each.is_ambiguous) and speech.text.at(each.stop - 1) not in ("a", "an")
            if not self.is_claimed(speech, each) and (each.cue > 0 or not self._is_in_passing(speech, leaf))
        ]

    def _is_in_passing(self, speech: Speech, leaf: Leaf) -> bool:
        """A long message, or the request behind many steps, holds a listed word or a number by chance."""
        is_long = len(speech.text.words) > _MAX_SHORT_WORDS
        return (is_long and leaf.shape != "date") or (leaf.shape == "setting" and self.context.is_mid_task)

    def is_claimed(self, speech: Speech, mention: Mention) -> bool:
        if mention.field.topic == "currency":  # "€50" gives a currency as well as an amount
            return any(cell_key(each.value) in map(cell_key, mention.values) for each in self.context.leaves[:200])
        if not self._claimed[speech].isdisjoint(range(mention.first, mention.stop)):
            return True
        return self.is_in_call(speech.text.quote(mention.first, mention.stop).lower())

    def is_in_call(self, needle: str) -> bool:
        return find_whole(self._texts, needle) >= 0

    @cached_property
    def _texts(self) -> str:
        return "\n".join(
            str(each.value)[:2_000]
            for each in self.context.leaves[:1_000]
            if isinstance(each.value, str) or each.shape == "id"
        ).lower()

    def _is_meant(self, leaf: Leaf, mention: Mention) -> bool:
        """A search, or an argument such as `max_price`, takes a limit or one of several."""
        if mention.stance in ("wanted", "asked"):  # "what is the weather in Paris?", but not "how much is insurance?"
            return mention.stance == "wanted" or leaf.shape != "boolean" or self.context.only_reads
        is_bound = self.context.only_reads or not _NAMES_BOUND.isdisjoint(leaf.field.words) or leaf.shape == "setting"
        is_one_of_several = mention.stance == "alternative" and (
            self.context.only_reads or leaf.argument is not leaf.owner
        )
        return (mention.stance == "limit" and is_bound) or is_one_of_several

    def said(self, leaf: Leaf) -> Evidence | None:
        """Return what the user's last word on a leaf's value was, if they spoke of that value at all."""
        later: tuple[Speech, Mention] | None = None
        misplaced = None
        for speech in self.speeches_for(leaf):
            own = [(each, is_kept) for each, is_match, is_kept in self.mentions(speech, leaf) if is_match]
            placed = [each for each, is_kept in own if speech.is_agreed or (is_kept and each.cue >= 0)]
            if wanted := [each for each in placed if self._is_meant(leaf, each)]:
                if later:
                    return self.contradicted(leaf, *later, status="superseded")
                return self._supported(leaf, speech, max(wanted, key=lambda each: each.match in ("exact", "typed")))
            if placed and not speech.is_agreed:
                why = _AGAINST[placed[-1].stance]
                evidence = quoting(speech, placed[-1], "unwanted", why, placed[-1].stance)
                return replace(evidence, excluded=(leaf.value,) * (placed[-1].stance in ("rejected", "replaced")))
            if own and not placed and not misplaced:
                trait = "taken" if not own[0][1] else "other unit"
                misplaced = quoting(speech, own[0][0], "misplaced", "the user said it of something else", trait)
            later = later or self._correction(speech, leaf)
        return misplaced

    def speeches_for(self, leaf: Leaf) -> list[Speech]:
        """Return the recent speeches, and older ones that hold the value's text."""
        needle, older = cell_key(leaf.value), self.context.conversation.users[1:-RECENT_MESSAGES]
        holding = islice((each for each in reversed(older) if needle in each.folded), 2)
        return [*self.context.speeches, *(self.context.speeches_of(each)[0] for each in holding)]

    def _correction(self, speech: Speech, leaf: Leaf) -> tuple[Speech, Mention] | None:
        """Return a value that takes the place of earlier ones: "actually, 4pm", or an offer that was agreed to."""
        text = speech.text
        is_bare = len(text.words) <= _MAX_BARE_WORDS + 2 * speech.is_agreed
        if not (text.corrections or is_bare) or not _ADDS.isdisjoint(text.positions) or leaf.argument is not leaf.owner:
            return None
        question = speech.question
        asks_for_another = question.raw.endswith("?") and question.at(0) in ("what", "which", "can", "could", "who")
        asks_for_another = asks_for_another and not any(map(leaf.field.is_about, question.words))
        rivals = [each for each in self.rivals(speech, leaf) if each.values and _is_like(leaf, each.values[0])]
        stands_alone = [each for each in rivals if not each.is_guess or each.stop - each.first + 2 >= len(text.words)]
        rivals = [
            it
            for it in rivals
            if (is_bare and it in stands_alone) or any(0 <= it.first - at < 8 for at in text.corrections)
        ]
        return (speech, rivals[-1]) if rivals and (text.corrections or not asks_for_another) else None

    def _supported(self, leaf: Leaf, speech: Speech, mention: Mention) -> Evidence:
        if crossed := self._crossed(leaf, speech, mention):
            return crossed
        if speech.is_agreed:
            return quoting(speech, mention, "agreed", "the user agreed to it")
        status = "said" if mention.match in ("exact", "typed") else "paraphrased"
        traits = ["near"] * (mention.match == "near")
        if not self._is_match(leaf, speech, replace(mention, values=mention.values[:1])):
            traits.append("second reading")
        evidence = quoting(speech, mention, status, "the user said", *traits)
        if leaf.field.role and any(
            _REVERSES.search(it.folded) for it in self.context.speeches if it.passage.turn > speech.passage.turn
        ):
            return replace(evidence, status="superseded", why="the user has since turned it the other way round")
        return self._stale(leaf, speech, evidence) or evidence

    def _crossed(self, leaf: Leaf, speech: Speech, mention: Mention) -> Evidence | None:
        """Find Alice and $30 in "pay Alice $50 and Bob $30": each of two values stands beside a rival of the other."""
        text = speech.text
        if speech.is_agreed or not 2 <= len(text.pieces) <= 6 or not (rivals := self.rivals(speech, leaf)):
            return None
        own = {text.piece_span(each.first) for each, is_match, _ in self.mentions(speech, leaf) if is_match}
        for other in (
            each for each in self._read[speech] if each.argument is not leaf.argument and each.value is not None
        ):
            theirs = {text.piece_span(each.first) for each, is_match, _ in self.mentions(speech, other) if is_match}
            beside = [each for each in rivals if text.piece_span(each.first) in theirs and _is_alike(each, mention)]
            if beside and not own & theirs and own & {text.piece_span(it.first) for it in self.rivals(speech, other)}:
                return quoting(speech, beside[0], "crossed", f"for this `{other.owner.name}` the user said")
        return None

    def _stale(self, leaf: Leaf, speech: Speech, evidence: Evidence) -> Evidence | None:
        """Find an amount that was given for an earlier request, and used for it."""
        context = self.context
        if leaf.shape != "number" or context.only_reads or not context.request or speech is context.request:
            return None
        since = [each for each in context.speeches if each.passage.turn > speech.passage.turn]
        used = (
            it
            for it in context.earlier_calls
            if it.succeeded and speech.passage.turn <= it.turn < context.conversation.turn
        )
        if any(not _REPEATS.isdisjoint(each.text.positions) or "as well" in each.folded for each in since):
            return None
        was_used = any(cell_key(each.arguments.get(leaf.name)) == cell_key(leaf.value) for each in used)
        if was_used or (not context.has_used_tools and any(_REPORTS_DONE.match(it.passage.prompt) for it in since)):
            return replace(evidence, status="stale", why="the user gave it for an earlier request, not for this one")
        return None

    def contradicted(self, leaf: Leaf, speech: Speech, rival: Mention, status: str = "contradicted") -> Evidence:
        traits = [f"cue {rival.cue}", "guessed" if rival.is_guess else rival.match]
        evidence = quoting(speech, rival, status, "it is not what the user said, which was", *traits)
        return replace(evidence, offered=tuple(filter(leaf.owner.allows, rival.values[:1])))

    def rival(self, leaf: Leaf, messages: int = 3) -> tuple[Speech, Mention] | None:
        """Return the newest other value that the user gave, unless an earlier call of this tool has dealt with it."""
        done = "\n".join(each.folded for each in self.context.earlier_calls[:8] if each.succeeded)
        for speech in [each for each in self.context.speeches if not each.is_agreed][:messages]:
            for each in sorted(self.rivals(speech, leaf), key=lambda it: -it.cue):
                if (each.cue or not each.is_guess) and not any(
                    find_whole(done, cell_key(it)) >= 0 for it in each.values
                ):
                    return speech, each
        return None


def _found(speech: Speech, leaf: Leaf) -> list[Mention]:
    if not leaf.field.known.values:  # the same for every call, so the text remembers it
        if leaf.field not in speech.text.memo:
            speech.text.memo[leaf.field] = find_mentions(speech.text, leaf.field)
        return list(speech.text.memo[leaf.field])
    return find_mentions(speech.text, leaf.field)


def _is_like(leaf: Leaf, other: Any) -> bool:
    """A bare word corrects a name, but only an id corrects an id."""
    return leaf.shape != "id" or id_form(str(other)) == id_form(str(leaf.value))


def _is_alike(one: Mention, other: Mention) -> bool:
    return one.cue >= other.cue or not one.is_guess


def quoting(speech: Speech, mention: Mention, status: str, why: str, *traits: str) -> Evidence:
    """Return evidence that quotes a mention, with the small word that leads up to it."""
    text, first = speech.text, mention.first
    first -= text.before(first) in FUNCTION_WORDS
    start, end = text.offsets(first, mention.stop)
    start -= start > 0 and text.raw[start - 1] in "$€£¥₹#/"
    quote = " ".join(text.raw[start:end].split())[:120]
    joined = f'{why} "{quote}"' if why.endswith(("said", "was")) else f'{why} ("{quote}")'
    return Evidence(status=status, why=joined, traits=traits, message=speech.passage.message, quote=quote)
