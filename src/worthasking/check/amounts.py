"""The source of a number: said, shown, returned, or worked out from such numbers."""

import math
import re
from collections.abc import Collection, Iterable
from itertools import islice, permutations
from typing import Any

from text_to_num import alpha2digit

from worthasking.check.context import Context, Leaf, found_in
from worthasking.check.effects import nouns_of
from worthasking.check.findings import ABSENT, OWN_WORK, Evidence, Status
from worthasking.check.kinds import is_money
from worthasking.conversation.index import Passage
from worthasking.conversation.search import cell_key, find_whole
from worthasking.language import Mention, Text, word_set
from worthasking.language.text import phrases
from worthasking.lazy import once_per_text

_NUMBER = re.compile(r"(?<![\w.:/-])\d{1,12}(?:,\d{3})*(?:\.\d+)?(?![\w:/-]|\.\d)")
_PERCENT = re.compile(r"(\d{1,3}(?:\.\d+)?) ?(?:%|percent)")
_IN_THOUSANDS = re.compile(r"\dk\b", re.IGNORECASE)
SHARES = {"half": (1 / 2,), "halve": (1 / 2,), "third": (1 / 3,), "quarter": (1 / 4,), "thirds": (2 / 3,)}
SHARES |= {"quarters": (3 / 4,), "double": (2.0,), "twice": (2.0,), "triple": (3.0,)}
HALVES = phrases("50.50|fifty fifty|halves|halfsies")
_QUANTITIES = word_set("quantity qty")
_MAKES = word_set("create make generate add start write save insert")
_DEGREE = phrases("a (?:bit|little|lot|touch)|slightly|full|max|maximum|minimum|all the way|turn [^¦]*(?:up|down)")
_ONESELF = phrases("(?:me|myself) (?:and|plus)|and (?:me|myself|i)>")
_NUMBER_LANGUAGES = ("de", "es", "fr", "it", "nl", "pt")
_GIFTS = word_set("goodwill credit compensation voucher coupon discount")
_LEEWAY = re.compile(
    r"\b(?:may|can)\b[^.\n]{0,80}?(?:up to|at most|no more than) [$€£]?(\d{1,6})(?![\d,%])[^.\n]{0,40}"
)
_MAX_OPERANDS = 400
_MAX_TRIPLE_OPERANDS = 80
_DERIVED = Evidence(status=Status.DERIVED, why="it follows from numbers in the conversation")


def as_number(value: Any) -> float | None:
    try:
        return float(value) if not isinstance(value, bool) and abs(float(value)) < 1e300 else None
    except (TypeError, ValueError, OverflowError):
        return None


def gives_number(mention: Mention, number: float) -> bool:
    return any(math.isclose(number, as_number(each) or 0, rel_tol=1e-9) for each in mention.values)


def trace_amount(context: Context, leaf: Leaf) -> Evidence:
    number = as_number(leaf.value) or 0.0
    for speech in context.speeches:
        if own := next((it for it in speech.mentions(leaf) if gives_number(it, number) and it.cue >= 0), None):
            return speech.quoting(own.first, own.stop, Status.SAID, "the user said")
        if speech.prompt and speech.answer is not False and _shows(speech.shown, number):
            return speech.letting_stand()
    if not number:
        return OWN_WORK
    for amount in (abs(number), *[abs(number) / 100] * (leaf.field.unit == "cents")):
        if found := _returned(context, amount) or _typed(context, leaf, amount):
            return found
    if not context.is_english and _is_in_foreign_words(context, number):
        return Evidence(status=Status.DERIVED, why="the user's words have it")
    if leeway := _within_leeway(context, leaf, number):
        return leeway
    if follows(context, number) or (leaf.field.unit == "cents" and follows(context, number / 100)):
        return _DERIVED
    return ABSENT if _is_the_users(context, leaf, number) else OWN_WORK


def _is_in_foreign_words(context: Context, number: float) -> bool:
    said = " ".join(each.raw[:1_000] for each in context.speeches[:3])
    spelt = (alpha2digit(said, language, threshold=0) for language in _NUMBER_LANGUAGES)
    return any(find_whole(each, cell_key(number)) >= 0 for each in spelt)


def _within_leeway(context: Context, leaf: Leaf, number: float) -> Evidence | None:
    """Find "you may give a goodwill credit of up to $15", which leaves the amount to the model."""
    is_a_gift = is_money(leaf.argument) and not _GIFTS.isdisjoint(nouns_of(context.call.whole.tool.name))
    for passage in context.conversation.systems if is_a_gift else ():
        for match in islice(_LEEWAY.finditer(passage.folded, 0, 200_000), 20):
            if 0 < number <= float(match[1]) and not _GIFTS.isdisjoint(nouns_of(match[0])):
                why = f"the system prompt leaves it to the model, up to {match[1]}"
                return Evidence(status=Status.GIVEN, why=why, message=passage.message)
    return None


def _is_the_users(context: Context, leaf: Leaf, number: float) -> bool:
    """Money and quantities always are. Another number is only if a first call needs it to look up, book or change."""
    is_a_quantity = not _QUANTITIES.isdisjoint(nouns_of(leaf.name))
    if not context.call.only_reads and (is_money(leaf.argument) or is_a_quantity):
        return not (is_a_quantity and number == 1)
    if not leaf.is_required or context.is_mid_task:
        return False
    is_by_degree = any(each.text.matches(_DEGREE) for each in context.speeches[:1])
    return context.call.only_reads or not (is_by_degree or context.verbs & _MAKES)


def _shows(text: Text, number: float) -> bool:
    return any(math.isclose(abs(number), abs(value)) for each in text.numbers if not each.weak for value in each.values)


def _typed(context: Context, leaf: Leaf, amount: float) -> Evidence | None:
    """Find a number that the reader did not tie to this argument. Part of a date or a time does not count."""
    for speech in context.speeches:
        is_of_another = any(
            it.cue < 0 and gives_number(it, amount) and len(speech.text.words) < 20 for it in speech.mentions(leaf)
        )
        if _shows(speech.text, amount) and not is_of_another:
            return Evidence(status=Status.DERIVED, why="the user's words have it", message=speech.message)
    read = {each.message for each in context.speeches if len(each.raw) == len(each.text.raw) and context.is_english}
    typed = context.typed(cell_key(amount))
    return typed if typed and typed.message not in read else None


def _returned(context: Context, amount: float) -> Evidence | None:
    spellings = dict.fromkeys((cell_key(amount), f"{amount:.2f}", f"{amount:.1f}", f"{amount:,.2f}", f"{amount:,.0f}"))
    for spelling in spellings:
        if float(spelling.replace(",", "")) == amount:
            for passage, _ in context.places_of(spelling):
                if not (passage.exchange and cell_key(amount) in map(cell_key, passage.exchange.arguments.values())):
                    return found_in(passage, spelling)
    return None


def follows(context: Context, number: float, using: Collection[float] = ()) -> bool:
    """Return whether a sum, a difference, a product or a share of the conversation's numbers gives this one.

    using: if given, one of these must be among the numbers that it is worked out from.
    """
    if not number:
        return True
    texts = [each.text for each in context.speeches[:4]]
    spoken = [
        abs(each.values[0]) for text in texts for each in text.numbers if not each.weak and each.unit != "percent"
    ]
    if number / 1_000 in spoken and not using and any(_IN_THOUSANDS.search(each.raw) for each in texts):
        return True  # "they refused 60k, so we said 52"
    results = context.conversation.results[:-9:-1]
    spoken += [1] * any(each.matches(_ONESELF) for each in texts)
    returned = list(islice((each for passage in results for each in _numbers_in(passage)), _MAX_OPERANDS))
    shares = {share for text in texts for word in SHARES.keys() & text.positions.keys() for share in SHARES[word]}
    shares |= {1 / 2 for text in texts if text.matches(HALVES)}
    percents = [each.values[0] for text in texts for each in text.numbers if each.unit == "percent"]
    for passage in (*results[:3], *context.conversation.systems) if not using else ():
        percents += map(float, _PERCENT.findall(passage.folded, 0, 50_000)[:10])
    shares |= {share for each in percents[:20] for share in (each / 100, 1 + each / 100, 1 - each / 100) if share > 0}
    totals = [each for passage in results[:2] for each in _totals(passage)]
    operands = {round(each, 2) for each in (*spoken[:60], *returned, *totals, sum(spoken))} - {0}
    firsts = using or operands
    if not using and round(abs(number), 2) in {
        round(each, 2) for each in (*totals, *[sum(spoken)] * (len(spoken) > 1))
    }:
        return True
    if percents and not using and any(math.isclose(share, number) for share in shares):
        return True
    if any(math.isclose(first * share, abs(number), abs_tol=0.011) for first in firsts for share in shares):
        return True
    if _is_a_pair(abs(number), firsts, operands) or any(_is_a_sum(abs(number) / it, firsts, operands) for it in shares):
        return True
    if 2 < len(spoken) < 6 and any(math.isclose(a * b + c, abs(number)) for a, b, c in permutations(spoken, 3)):
        return True  # "3 hours at $22, plus $5"
    counts = [each for each in operands if each in range(2, 10)] if len(returned) > 30 and not using else []
    thirds = list(operands)[:_MAX_TRIPLE_OPERANDS] if counts else []
    targets = [*(abs(number) / each for each in counts), *(abs(number) - each for each in thirds if each < abs(number))]
    return any(_is_a_sum(each, firsts, operands) for each in targets)


def _is_a_sum(target: float, firsts: Iterable[float], operands: Collection[float]) -> bool:
    return any(
        other in operands and other != first
        for first in firsts
        for other in (round(abs(target - first), 2), round(target + first, 2))
    )


def _is_a_pair(target: float, firsts: Collection[float], operands: Collection[float]) -> bool:
    factors = ((first, it) for first in firsts if first for it in (target / first, first / target, target * first))
    is_a_product = any(
        abs(it - round(it, 2)) < 2e-3 and round(it, 2) in operands and len({1, first, round(it, 2)}) == 3
        for first, it in factors
    )
    return is_a_product or _is_a_sum(target, firsts, operands)


@once_per_text
def _numbers_in(passage: Passage) -> list[float]:
    found = islice(_NUMBER.finditer(passage.folded, 0, 50_000), _MAX_OPERANDS)
    given = {as_number(each) for each in passage.exchange.arguments.values()} if passage.exchange else set()
    numbers = dict.fromkeys(float(each[0].replace(",", "")) for each in found)
    return [each for each in numbers if each not in given]


@once_per_text
def _totals(passage: Passage) -> list[float]:
    """Return how many rows each listing has, and the sum of each of its columns of numbers."""
    totals: list[float] = []
    for listing in (each for each in passage.listings[:20] if len(each.rows) > 1) if len(passage.raw) < 200_000 else ():
        numeric = (name for name, cell in listing.rows[0].items() if as_number(cell) is not None)
        sums = (sum(as_number(row.get(name)) or 0 for row in listing.rows) for name in islice(numeric, 10))
        totals += [len(listing.rows), *sums]
    return totals
