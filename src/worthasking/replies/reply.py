"""What a reply does apart from naming values: cancelling, shrugging, asking back, correcting."""

import re
from bisect import bisect_left
from functools import cached_property
from itertools import accumulate, groupby, pairwise

from worthasking.language import Text, word_set
from worthasking.replies.lexicon import COMMON, FOREIGN_FRAME, FOREIGN_NEGATIONS, FRAME

Span = tuple[int, int]


def phrases(pattern: str) -> re.Pattern[str]:
    """Compile alternatives over folded words, one space apart, with "¦" between clauses. A line is an alternative."""
    alternatives = "|".join(line.strip() for line in pattern.strip().splitlines())
    alternatives = alternatives.replace("<", "(?:^|(?<=¦ ))")
    return re.compile(rf"(?<!\S)(?:{alternatives.replace('>', '(?= ¦|$)')})(?!\S)")


# "<" and ">" are the edges of a clause.
_NOT = "(?:dont|do not|doesnt|does not|didnt|wont|wouldnt|would not)(?: really| much| even| particularly)?"
_POLITE = "(?:(?:oh|ok|okay|no|just|please|actually|lets|can you|you can|i want to|i'd like to|sorry|ah|well) ){0,3}"
_THIS = "(?: (?:it|that|this|about it|everything|all|the whole thing|please|now|then|asking|here|thanks)){0,3}"
_FINE = "(?:is|are|would be|will be|should be|sounds?) (?:just |totally )?(?:fine|ok|okay|good|great|alright)"
_UNQUALIFIED = "(?! (?:else|other|chance)|(?: one)? (?:is|thats|has|costs) (?:the )?(?:\\w{3,}est|most|least|less))"
_CANCEL = phrases(f"""
    <{_POLITE}(?:never ?mind|nvm|cancel|stop|quit|abort|exit|forget|drop it|call it off|{_NOT} bother){_THIS}>
    <{_POLITE}(?:cancel|abort|stop|forget) (?:the|this|my) (?:request|search|whole thing)>
    <i (?:give up|(?:have )?changed my mind)>|<i've changed my mind>|<leave me alone>
    {_NOT} (?:want|need) (?:it|this|that|to do this) any ?more>|{_NOT} want to (?:continue|proceed|go on)>
""")
_ANY = phrases(f"""
    {_NOT} (?:care(?! for)|matter)|{_NOT} mind(?=>| (?:which|what|where|when|either|any|about|at all|really|much))
    (?:no|{_NOT} have (?:a|any)|without a) (?:(?:real|particular|specific|strong) )?(?:\\w+ )?preferences?
    (?:not|isnt|arent) (?:really |too |that |very )?(?:picky|fussy|fussed|bothered|important|particular)
    (?:makes? no|{_NOT} make (?:a|any)) difference|all the same(?: to me)?>|no matter>|(?:couldnt|could) care less
    (?:not|isnt) (?:an issue|a concern|a factor)|is (?:no (?:object|issue|concern)|unimportant|irrelevant)
    up to you|surprise me|your (?:choice|call|pick)
    <{_POLITE}you (?:can )?(?:choose|pick|decide)|dontcare|idc
    (?:nothing|none|nowhere|not) in particular|no (?:particular|specific)|nothing (?:specific|special|particular)
    <{_POLITE}(?:whatever|whichever|wherever|whenever|anything|anywhere|anytime|any|either){_UNQUALIFIED}
    (?:any|either|anything|anywhere|whatever|whichever|both|all)(?: \\S+){{0,4}} (?:{_FINE}|works?|(?:will|would) do)
    (?:anythings|eithers|whatevers) (?:fine|ok|okay|good)
    (?:open to|(?:fine|ok|okay|happy|good) with|take|go with|try) (?:any|anything|anywhere|either|whatever|whichever)
    <i'm (?:easy|flexible|indifferent)>|<im (?:easy|flexible|indifferent)>
""")
_UNKNOWN = phrases(f"""
    {_NOT} (?:know|remember|recall)|(?:cant|cannot|can not|couldnt) (?:really )?(?:tell|say|remember|recall|see|find)
    (?:no|havent a|{_NOT} have (?:a|any)|not a) (?:idea|clue)|not (?:really |quite |too |so )?(?:sure|certain)
    dunno|idk|tbd|unsure|uncertain|who knows|beats me|hard to (?:say|tell)|i (?:forgot|forget)|i've forgotten
    <(?:its |it is )?(?:unknown|not known)>|<{_POLITE}(?:skip|pass){_THIS}>|(?:rather|prefer) not (?:to )?say
    {_NOT} have (?:it|that|one)(?: (?:handy|here|with me|on me|on hand|right now))?>|havent decided|undecided
""")
_NOT_APPLICABLE = phrases(f"<(?:n a|na)>|not applicable|inapplicable|{_NOT} apply")
_CORRECTION = phrases("""
    actually|instead(?! of)|correction|oops|i mean|i meant|make (?:it|that)|scratch that|wait|on second thoughts?
    change|changed|switch|should (?:be|have been)|my (?:mistake|bad)|<sorry(?! about| for)|<no>|or rather|never ?mind
""")
_ASKS_BACK = phrases("""
    <(?:(?:and|but|so|sorry|ok|wait|um) )?(?:whats?|why|which|hows?|who|wheres?|when)(?! about| i | we | not)
    <(?:(?:and|but|so) )?(?:is|isnt|are|does|doesnt|did|was|should|shall)(?! there| for| fine| ok)
    <(?:do|will|would) (?:i|we|it|that|they)(?! be possible)|<do you (?:mean|think|know|need|want|recommend)
    explain|difference|tell me (?:more|about|what|why|how|if|whether)|wonder|wondering|depends|<unless|<if
    (?:know|sure|certain|tell|say|remember|idea|care|matter|mind) (?:if|whether|what|about|between)
    let me (?:think|check|see|look|ask)|(?:i'll|will) (?:tell you|let you know|get back)
    <ask|(?:im|i'm|am) (?:busy|away)
    used to|last time|already (?:got|had|have|tried|used)|(?:see|know|understand) why
    (?:he|she|they|someone|you) (?:said|says|suggested|mentioned)
""")
_WITHDRAWS = phrases("""
    <(?:(?:actually|wait|oh|hmm) )?(?:nope|not|wait|no way|no thanks|not really|scratch that|just kidding)$|no$
    <(?:no wait|wait no|or not|maybe not|or maybe not|(?:no )?not that(?: one)?)$
    (?:i|we) (?:dont|do not)(?: want| like)?(?: it| that)?$
""")
_STALLS = phrases("""
    <(?:hold on|hang on|wait|(?:one|just a|give me a|wait a) (?:sec|second|moment|minute))>
    let me (?:think|check|see|look|ask)|(?:need|have) to (?:think|check|ask)|get back to you
""")
_OPENS_A_FRAME = word_set("i i'd i'll i'm im we we'd lets its it please can could yes ok okay um maybe put play use")
_ENGLISH = COMMON - word_set("a in an me no so do to am as on was will die by i we be had also um er")


class Reply(Text):
    """A text that answers a question."""

    @cached_property
    def _line(self) -> tuple[str, list[int]]:
        """The words on one line, and the character at which each starts."""
        ends_clause = [a != b for a, b in pairwise(self.clauses)] + [False]
        parts = [word + (" ¦ " if ends else " ") for word, ends in zip(self.words, ends_clause, strict=False)]
        return "".join(parts).rstrip(), [0, *accumulate(map(len, parts))]

    @cached_property
    def _matches(self) -> dict[re.Pattern[str], list[Span]]:
        return {}

    def matches(self, pattern: re.Pattern[str]) -> list[Span]:
        """Return where a pattern made by `phrases` occurs."""
        if pattern not in self._matches:
            line, starts = self._line
            edges = (match.span() for match in pattern.finditer(line))
            self._matches[pattern] = [(bisect_left(starts, start), bisect_left(starts, end)) for start, end in edges]
        return self._matches[pattern]

    def span_of(self, start: int, end: int) -> Span:
        """Return the words that begin within `raw[start:end]`."""
        return bisect_left(self._starts, start), bisect_left(self._starts, end)

    @cached_property
    def _starts(self) -> list[int]:
        return self._edges[::2]

    @cached_property
    def cancels(self) -> list[Span]:
        return [span for span in self.matches(_CANCEL) if not self.negated[span[0]]]

    @cached_property
    def indifferences(self) -> list[Span]:
        spans = self.matches(_ANY)
        asks = [
            span for span in spans if self.words[span[0]] == "any" and span[1] - span[0] == 1 and self.asks(span[0])
        ]
        return [
            span
            for span in spans
            if span not in asks and not (self.negated[span[0]] and self.words[span[0]] not in ("not", "dont", "no"))
        ]

    @cached_property
    def doubts(self) -> list[Span]:
        return self.matches(_UNKNOWN)

    @cached_property
    def not_applicable(self) -> list[Span]:
        return self.matches(_NOT_APPLICABLE)

    @cached_property
    def stalls(self) -> list[Span]:
        return self.matches(_STALLS)

    @cached_property
    def corrections(self) -> list[Span]:
        return self.matches(_CORRECTION)

    @cached_property
    def in_set_phrase(self) -> set[int]:
        """The words that belong to "no idea", "never mind" and the like."""
        return {index for span in (*self.cancels, *self.doubts, *self.not_applicable) for index in range(*span)}

    @cached_property
    def idle(self) -> list[bool]:
        """For each word, whether it is only talked about: "what is economy?", "not sure if it's blue"."""
        idle = [False] * len(self.words)
        for first, _ in self.matches(_ASKS_BACK):
            if not idle[first]:
                stop = self.clause_span(first)[1]
                if self.joined(stop) in ("i", "we") and self.words[stop - 1] in (
                    "time",
                    "why",
                ):  # "last time I had blue"
                    stop = self.clause_span(stop)[1]
                idle[first:stop] = [True] * (stop - first)
        return idle

    @cached_property
    def clause_spans(self) -> list[Span]:
        edges = [0, *accumulate(len(list(group)) for _, group in groupby(self.clauses))]
        return list(pairwise(edges))

    def clause_span(self, index: int) -> Span:
        return self.clause_spans[self.clauses[index]]

    @cached_property
    def pieces(self) -> list[Span]:
        """The clauses, split further at "and": the parts that may each hold an answer."""
        pieces: list[Span] = []
        for index, word in enumerate(self.words):
            if word == "and":
                continue
            goes_on = pieces and pieces[-1][1] == index
            if goes_on and (self.clauses[index] == self.clauses[index - 1] or self.is_state(index)):
                pieces[-1] = (pieces[-1][0], index + 1)
            else:
                pieces.append((index, index + 1))
        return pieces

    def piece_span(self, index: int) -> Span:
        position = bisect_left(self.pieces, (index + 1,)) - 1
        return self.pieces[position] if position >= 0 else (index, index + 1)

    def asks(self, index: int, unless_suggesting: bool = False) -> bool:
        """Whether the clause of word `index` ends in a question mark. "How about X?" and "can you use X?" suggest."""
        first, stop = self.clause_span(index)
        suggests = self.at(first + 1) == "about" or not {"can", "could"}.isdisjoint(self.words[first : first + 2])
        return "?" in self.gaps[stop] and not (unless_suggesting and suggests)

    @cached_property
    def revises(self) -> bool:
        """Whether the reply says that it changes something said before."""
        return any(self.words[first] not in ("no", "sorry", "wait") for first, _ in self.corrections)

    @cached_property
    def opens_with_a_revision(self) -> bool:
        return self.revises and self.words[self.corrections[0][0]] != "make" and self.corrections[0][0] < 3

    @cached_property
    def opens_with_a_frame(self) -> bool:
        """Whether the reply starts as "I'd like…" and "it's called…" do, so that only a part of it is the value."""
        return self.at(0) in _OPENS_A_FRAME

    @cached_property
    def ends_with_cancel(self) -> bool:
        """Whether a cancel stands, unlike in "never mind, make it Boston"."""
        rest = range(self.cancels[-1][1], len(self.words))
        return not any(self.is_capitalised(index) or self.words[index] in ("make", "use", "instead") for index in rest)

    def withdraws_after(self, index: int) -> bool:
        """Whether the reply ends by taking back what stands before word `index`: "blue. No, wait"."""
        return any(
            first >= index and FRAME.issuperset(self.words[index:first]) for first, _ in self.matches(_WITHDRAWS)
        )

    def starts_sentence(self, index: int) -> bool:
        return index == 0 or any(mark in self.gaps[index] for mark in ".!?\n")

    def is_capitalised(self, index: int) -> bool:
        """Whether a capital marks word `index` as a name, and not just as the start of a sentence."""
        if not self.typed[index][0].isupper() or self.words[index].split("'")[0] in ("i", "im", "ok"):
            return False
        return not self._shouts and not self.starts_sentence(index)

    def is_state(self, index: int) -> bool:
        """Whether word `index` is the "CA" of "Berkeley, CA"."""
        typed = self.typed[index]
        return self.gaps[index].strip() == "," and len(typed) == 2 and typed.isupper() and self.is_capitalised(index)

    @cached_property
    def in_dates(self) -> set[int]:
        return {index for day in self.dates for index in range(day.first, day.stop)}

    @cached_property
    def loose_numbers(self) -> set[int]:
        """Where the numbers that are in no date or time start."""
        return {number.first for number in self.numbers if not number.weak}

    @cached_property
    def _shouts(self) -> bool:
        return self.raw.isupper()

    def is_foreign(self, known: set[int]) -> bool:
        """Whether the words outside `known` may be another language, whose "not" would go unseen."""
        rest = [index for index in range(len(self.words)) if index not in known]
        is_english = sum(self.words[index] in _ENGLISH for index in rest)
        if is_english < 2 and any(self.words[index] in FOREIGN_NEGATIONS for index in rest):
            return True
        if any(self.negated) and not is_english and any(self.words[index] in FOREIGN_FRAME for index in rest):
            return True
        strange = [
            index
            for index in rest
            if self.words[index].isalpha() and self.words[index] not in FRAME and self.words[index] not in FOREIGN_FRAME
        ]
        if any(not self.words[index].isascii() for index in strange):
            return True
        return not is_english and (len(strange) > 1 or any(not self.typed[index].isascii() for index in strange))
