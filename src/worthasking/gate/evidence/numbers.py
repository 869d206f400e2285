"""The source of an amount: said, read from the right row of a result, or worked out from such numbers."""

import math
import re
from collections import defaultdict
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from worthasking.conversation.index import Passage, cell_key
from worthasking.gate.evidence import neighbours, results
from worthasking.gate.evidence.context import Context, Speech
from worthasking.gate.evidence.facts import Evidence, Leaf
from worthasking.gate.evidence.references import ABSENT
from worthasking.gate.evidence.speech import MentionIndex
from worthasking.gate.kinds import nouns_of
from worthasking.language import CURRENCIES, Mention, name_words, word_set
from worthasking.language.lexicon import COMMON

_NUMBER = re.compile(r"(?<![\w.:/-])\d{1,12}(?:,\d{3})*(?:\.\d+)?(?![\w:/-]|\.\d)")
_FACTORS = {"half": 1 / 2, "halve": 1 / 2, "third": 1 / 3, "quarter": 1 / 4, "double": 2.0, "twice": 2.0, "triple": 3.0}
_OPERATOR = re.compile(
    r"(?:%|percent) (?:of|tip|off)\b|\b(?:split|divided?|minus|plus|deduct|(?:third|quarter)s of)\b"
    r"|\d ?/h|\d (?:an|per) hour|\d each"
)
_RATES = word_set("price rate unit limit budget")
_FEW_ROWS = 3
_FEW_NUMBERS = 30
_MAX_OPERANDS = 60
_MAX_COINCIDENCE = 0.15


def as_number(value: Any) -> float | None:
    try:
        return float(value) if not isinstance(value, bool) and abs(float(value)) < 1e300 else None
    except (TypeError, ValueError, OverflowError):
        return None


def matches(context: Context, leaf: Leaf, speech: Speech, mention: Mention) -> bool:
    number = as_number(leaf.value)
    readings = filter(lambda each: each is not None, map(as_number, mention.values))
    return number is not None and any(math.isclose(number, each or 0, rel_tol=1e-9) for each in readings)


def trace(index: MentionIndex, leaf: Leaf) -> Evidence:
    context, number = index.context, as_number(leaf.value) or 0.0
    spoken = index.said(leaf)
    if spoken and spoken.status not in ("misplaced", "unwanted"):
        return _operand(index, leaf, number, spoken) or spoken
    in_result = None if spoken and spoken.status == "unwanted" else _in_result(context, leaf)
    in_result = in_result or (
        _in_result(context, leaf, in_cents=True) if leaf.field.unit == "cents" and not spoken else None
    )
    rival = index.rival(leaf)
    if in_result and in_result.status == "found" and not (rival and rival[1].cue == 2):
        other = None if results.is_money(leaf.name) else neighbours.named_instead(index, leaf, in_result)
        return other or _operand(index, leaf, number, in_result) or in_result
    if derived := _derived(context, leaf, number):
        return derived
    traits = ("one",) * (number == 1) + ("zero",) * (number == 0) + ("money",) * results.is_money(leaf.name)
    if spoken or rival:
        evidence = spoken or index.contradicted(leaf, *rival)  # type: ignore[misc]
        return replace(
            evidence,
            traits=evidence.traits + traits + ("in a result",) * bool(in_result) + ("rival",) * bool(spoken and rival),
        )
    return in_result or replace(ABSENT, traits=traits)


def _factors(context: Context) -> list[tuple[str, float]]:
    """Return the shares that the user's last words ask for: "my half", but not "half an hour"."""
    factors = []
    for speech in context.speeches[:2]:
        text = speech.text
        in_measures = text.in_dates | {at for each in text.times for at in range(each.first, each.stop)}
        in_measures |= {
            at for each in text.numbers if each.stop - each.first > 1 for at in range(each.first, each.stop)
        }
        for word in _FACTORS.keys() & text.positions.keys():
            places = [at for at in text.positions[word] if at not in in_measures]
            stands_alone = any(text.joined(at + 1) in ("", "of") or text.joined(at + 1) in COMMON for at in places)
            factors += [(word, _FACTORS[word])] * (
                stands_alone and text.at(places[0] - 1) not in ("the", "first", "last")
            )
    return factors


def _operand(index: MentionIndex, leaf: Leaf, number: float, source: Evidence) -> Evidence | None:
    """Find the $84 of "dinner was $84, send my half", or the $35 of "4 hours at $35 each": a sum to be worked on."""
    context, request = index.context, index.context.request
    if context.only_reads or source.status == "agreed" or not request or leaf.argument is not leaf.owner:
        return None
    sums = {
        each.values[0] for speech in context.speeches[:2] for each in speech.text.numbers if each.unit in CURRENCIES
    }
    shares = [word for word, factor in _factors(context) if number != factor and sums <= {number}]
    used = {as_number(each.value) for each in context.leaves[:50]}
    spare = [it for it in request.text.numbers if not it.weak and not used & {it.values[0], it.values[0] / 100}]
    is_a_rate = not _RATES.isdisjoint(nouns_of(leaf.name))
    operator = _OPERATOR.search(request.folded) if spare and number in sums and not is_a_rate else None
    if word := next(iter(shares), operator and operator[0]):
        return replace(
            source, status="unwanted", why=f'the user asked for a sum from it ("{word}")', traits=("operand",)
        )
    return None


def _in_result(context: Context, leaf: Leaf, in_cents: bool = False) -> Evidence | None:
    key, weaker = cell_key((as_number(leaf.value) or 0) / (100 if in_cents else 1)), None
    is_distinctive = len(key.replace(".", "").strip("-0")) > 2
    whole = key.lstrip("-").partition(".")[0]
    holding = islice(context.conversation.results_with(whole), results.MAX_RESULTS_READ)
    for passage in (*holding, *context.conversation.results[-2:], *context.conversation.systems):
        if passage.exchange and key in map(cell_key, passage.exchange.arguments.values()):
            continue
        evidence = _in_cells(context, leaf, passage, key, is_distinctive) or _in_text(
            context, leaf, passage, is_distinctive
        )
        if evidence and evidence.status in ("found", "given"):
            return evidence
        weaker = weaker or evidence
    return weaker


def _in_cells(context: Context, leaf: Leaf, passage: Passage, key: str, is_distinctive: bool) -> Evidence | None:
    cells = [
        cell
        for each in dict.fromkeys((key, f"{float(key):.2f}", f"{float(key):.1f}"))
        for cell in passage.cells.get(each, ())
    ]
    fitting = [cell for cell in cells if results.fits(leaf, cell)]
    is_whole_answer = len(passage.cells) <= _FEW_ROWS
    cells = (fitting or (cells if is_distinctive or is_whole_answer else []))[:20]
    if not cells:
        return None
    start, traits = max(passage.folded.find(key), 0), ("other field",) * (not fitting)
    if other := results.other_row(context, leaf, cells):
        return results.found(passage, start, key, "other row", why=f", but in another row than this `{other.name}`")
    for cell in cells:
        is_few = len(cell.rows) <= _FEW_ROWS and (len(cell.row) <= _FEW_NUMBERS or bool(fitting))
        is_alone = is_few and (not cell.rows or len(passage.cells) <= 5 * _FEW_NUMBERS)
        if is_alone or results.is_chosen(context, leaf, cell):
            return results.found(passage, start, key, "found", *traits)
    return results.found(passage, start, key, "one of many", why=", but among many others, and nothing picks its row")


def _in_text(context: Context, leaf: Leaf, passage: Passage, is_distinctive: bool) -> Evidence | None:
    numbers = _numbers_in(passage)
    starts = numbers.get(abs(as_number(leaf.value) or 0), ())
    if not starts or cell_key(as_number(leaf.value)) in passage.cells:
        return None
    for start in starts[:8]:
        line = name_words(passage.folded[max(start - 60, 0) : start + 30])
        typed = _NUMBER.match(passage.folded, start)
        is_labelled = not set(nouns_of(leaf.name)).isdisjoint(nouns_of(" ".join(line)))
        is_labelled = is_labelled or (
            results.is_money(leaf.name) and passage.folded[start - 1 : start] in ("$", "€", "£")
        )
        if passage.source == "system":
            if typed and is_labelled and context.system_with(typed[0]):
                return results.found(passage, start, typed[0], "given")
        elif typed and (is_labelled or is_distinctive or len(typed[0]) > 1 or len(numbers) <= _FEW_ROWS):
            row = passage.folded[passage.folded.rfind("\n", 0, start) + 1 : start][-80:].replace(",", " ").split()
            is_chosen = any(
                passage.folded.count(it) < _FEW_ROWS and results.is_named(context, leaf, it.strip(":"))
                for it in row
                if it not in COMMON
            )
            if len(numbers) <= _FEW_NUMBERS or is_chosen:
                return results.found(passage, start, typed[0], "found", "in text")
            return results.found(
                passage, start, typed[0], "one of many", "in text", why=", but among many other numbers"
            )
    return None


def _numbers_in(passage: Passage) -> dict[float, list[int]]:
    if _numbers_in not in passage.memo:
        numbers = defaultdict(list)
        for match in islice(_NUMBER.finditer(passage.folded, 0, 200_000), 20_000):
            numbers[float(match[0].replace(",", ""))].append(match.start())
        passage.memo[_numbers_in] = dict(numbers)
    found: dict[float, list[int]] = passage.memo[_numbers_in]
    return found


def _derived(context: Context, leaf: Leaf, number: float) -> Evidence | None:
    """Find a sum, difference, product or share, from the user's numbers alone and then with those of results.

    A search that would as readily find the amounts next to this one shows nothing.
    """
    spoken = [each for speech in context.speeches[:4] for each in speech.text.numbers if not each.weak]
    own = [float(each.values[0]) for each in spoken if each.values[0] != 1 and each.unit != "percent"][:_MAX_OPERANDS]
    factors = [factor for _, factor in _factors(context)]
    for share in (each.values[0] / 100 for each in spoken if each.unit == "percent"):
        factors += [share, 1 + share, 1 - share]
    factors += [2 / 3, 3 / 4] * any(
        re.search("(?:third|quarter)s of", each.folded) is not None for each in context.speeches[:2]
    )
    small = [each for each in context.conversation.results[-4:] if len(_numbers_in(each)) <= _FEW_NUMBERS]
    returned = [each for passage in small[::-1] for each in _numbers_in(passage)][:_MAX_OPERANDS]
    totals = [each for passage in context.conversation.results[-2:] for each in _totals(passage)]
    decimals = min(len(cell_key(number).partition(".")[2]), 4)
    for operands, traits in ((own, ()), (own + returned + totals, ("from results",))):
        if not operands or not number:
            continue
        reachable = _reachable(np.array(operands), factors, totals if traits else [], sum(own))
        tolerance = 0.51 * 10.0**-decimals if decimals or abs(number) >= 100 else 1e-9
        distances = np.abs(reachable - abs(number))
        neighbours = np.unique(np.round(reachable[distances <= 20.5 * 10.0**-decimals], decimals))
        if (distances <= tolerance).any() and (len(neighbours) - 1) / 40 <= _MAX_COINCIDENCE:
            small_trait = ("small",) * (abs(number) < 10 and not decimals)
            return Evidence(
                status="derived", why="it follows from numbers in the conversation", traits=traits + small_trait
            )
    return None


def _reachable(operands: np.ndarray, factors: list[float], totals: list[float], own_total: float) -> np.ndarray:
    left, right = np.triu_indices(len(operands), 1)
    one, other = operands[left], operands[right]
    with np.errstate(all="ignore"):
        pairs = [one + other, one - other, one * other, one / other, other / one]
        shares = [np.concatenate([operands, one + other]) * factor for factor in factors[:9]]
        values = np.abs(
            np.concatenate([*pairs, *shares, totals, [own_total] * (len(operands) > 2 and own_total not in operands)])
        )
    return np.asarray(values[np.isfinite(values)])


def _totals(passage: Passage) -> list[float]:
    """Return the sum of each column of numbers in a result, and how many rows it has."""
    if _totals not in passage.memo:
        columns: dict[tuple[int, str], list[float]] = defaultdict(list)
        for key, cells in islice(passage.cells.items(), 2_000):
            for cell in cells if (number := as_number(key)) is not None else ():
                columns[id(cell.rows), cell.key] += [number or 0] * (len(cell.rows) > 1)
        passage.memo[_totals] = [each for column in columns.values() if column for each in (sum(column), len(column))][
            :20
        ]
    return list(passage.memo[_totals])
