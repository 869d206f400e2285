"""The answer in a model's reply: a choice, a label, a number, a short phrase or JSON.

Models wrap an answer in sentences and markup. Each reader looks where an answer is most plainly given, then where it is
less so. A reply that gives none, or hedges between several, is not guessed at.
"""

import json
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from string import ascii_uppercase
from typing import Any

from worthasking.tables.cells import cell_text, spelling_key

LETTERS = ascii_uppercase

_DECORATION = re.compile(r"\\(?:text|textbf|mathrm|mathbf)\b|[*`$\"“”]|</\w{1,20}>")
_ANNOUNCEMENT = re.compile(
    r"(?:(?<!incorrect )(?<!wrong )\banswer(?: to (?:the|this) question)?"
    r"|\b(?:correct|right|best|final) (?:choice|option|one))"
    r"(?: ?[:=>]| (?:is|would be|must be)\b ?:?| -|\n)|\\boxed\b|\bI (?:choose|pick)\b",
    re.IGNORECASE,
)
_VERDICT = re.compile(
    r"\b(?:[Oo]ption|[Cc]hoice) \(?([A-Z])\)? is (?:the )?(?:correct|right|best)\b"
    r"|(?:[.,] |\b(?i:but|so) )\(?([A-Z])\)? is (?:correct|right)(?:[.!]|$)"
    r"|\b[Ii]t(?: is|'s) (?:option |choice )?\(?([A-Z])\)?\.?$",
    re.MULTILINE,
)
_LETTER = re.compile(r"(?:(?:option|choice|letter) )?[(\[{<]*([a-z])(?![\w'’])([)\]}>.:,;!]*) ?(.*)", re.IGNORECASE)
_ALTERNATIVE = re.compile(r"(?:(?:or|and|/|&) ?)?\(?[A-Z]\)?(?:[,.]|$| or | and )|(?:or|and|/|&) ?\(?[A-Z]\b")
_AFTER_A_LETTER = re.compile(r"(?:is|because|since|as)\b|[-–—(]")
_RULED_OUT = re.compile(r"(?:is (?:wrong|incorrect|not)|isn't|can ?not|can't)\b")
_LINE_CHARACTERS = 1_000

# What may stand before and after a label or a number.
_MARKUP = r"""[\s*_`"'“”‘’(\[{$€£#>]*"""
_DENIED = re.compile(
    rf"(?:\b(?:not|no|non|never|neither|nor|than|instead of)|n['’]t)[ -](?:(?:be|an?|the|about|very) )*{_MARKUP}$", re.I
)
_ANNOUNCED = re.compile(
    r"(?:(?<!incorrect )(?<!wrong )\b(?:answer|category|label|class|classification|intent|sentiment|verdict|result)"
    rf"""(?:[*_"' ]*[:=>\n]|(?: (?:of|for|to) [\w ]{{1,40}}?)? (?:is|(?:would|should|must) be)\b:?)"""
    rf"|\\boxed|####){_MARKUP}$",
    re.I,
)
_STRESSED = re.compile(r"""(?:\*\*|[`"“'>\[])[$€£]?$""")
_LINE_START = re.compile(rf"(?:^|\n){_MARKUP}$")
_LINE_END = re.compile(r"""[*_`"'”’)\]}.! ]*(?:$|\n)""")
_OPERATOR = re.compile(r" ?[-+*/×÷x=] ?[$(]?\d")
_STATED = re.compile(rf"(?:[:=]|(?:\b(?:is|are|was|be|as|to|under|say|about)|'s)\s){_MARKUP}$", re.I)
_AFTER_ARTICLE = re.compile(rf"\b(?:an?|the|is|as|to|under|about|(?:is|be) \w+ly)\s{_MARKUP}$", re.I)
_CLAUSE_END = re.compile(r"""[*_`"'”’)\]}%]*(?: *(?:$|\n|[.,;:!(<–—]|- )| (?:because|since|as)\b)""")
_JOINED = re.compile(r"""[*_`"'”’]*(?:,? (?:or|and)|,| ?[/|])(?: (?:maybe|perhaps|possibly))? ?[*_`"'“‘]*""", re.I)
_FUNCTION_WORDS = ("no", "none", "other", "a", "i")
_LOOK_BACK_CHARACTERS = 80
_MAX_WORDS_OF_A_BARE_LABEL = 4
_GAP_IN_LABEL = re.compile(r"\s+|(?<=\w)[_-](?=\w)")
_SPACED_SCRIPT = r"[^\W_\u2e80-\uffff]"  # Chinese and Japanese put no space around a word
NUMBER = r"[-+]?(?:(?:[0-9]{1,3}(?:,[0-9]{3})+|[0-9]+)(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?"
_LONE_NUMBER = re.compile(rf"(?<![\w./])(?<!\d[:-]){NUMBER}(?![\w/]|[.:-]\d)")

_SEARCHED_CHARACTERS = 100_000
_MAX_JSON_STARTS = 200
_JSON_START = re.compile(r"[\[{]")


def read_choice(reply: str, choices: Sequence[str]) -> str | None:
    """Return the letter that `reply` picks, or None. Where it announces an answer several times, the last stands."""
    lines = [line for raw in _DECORATION.sub("", reply).splitlines() if (line := cell_text(raw).lstrip("# "))]
    text = "\n".join(lines)
    wordings = [_wording(choice) for choice in choices]
    for announcement in reversed(list(_ANNOUNCEMENT.finditer(text))):
        after = text[announcement.end() : announcement.end() + _LINE_CHARACTERS].lstrip().partition("\n")[0]
        if picked := _picked_by(after, wordings):
            return picked[0] if len(picked) == 1 else None
    if verdicts := set(map("".join, _VERDICT.findall(text))) & set(LETTERS[: len(choices)]):
        return verdicts.pop() if len(verdicts) == 1 else None
    picks = [_picked_by(line[:_LINE_CHARACTERS], wordings) for line in lines]
    if len({letter for picked in picks for letter in picked}) == 1 and (picks[0] or picks[-1]):
        return (picks[0] or picks[-1])[0]
    # A reply that goes through the choices picks one only by a letter on a line of its own, at its end or start.
    bare = (picks[end] for end in (-1, 0) if lines and len(lines[end].strip("().")) == 1)
    return next((picked[0] for picked in bare if picked), None)


def _picked_by(line: str, wordings: list[str]) -> list[str]:
    """Return the letters of the choices that a line starts by naming: several if it hedges or contradicts itself."""
    letters = LETTERS[: len(wordings)]

    def worded(text: str) -> list[str]:
        said = _wording(text)
        same = [letter for letter, wording in zip(letters, wordings, strict=True) if wording == said]
        alike = [letter for letter, wording in zip(letters, wordings, strict=True) if _key(wording) == _key(said)]
        return (same or alike) if said else []

    match = _LETTER.fullmatch(line)
    if not match or match[1].upper() not in letters:
        return worded(line)
    letter, mark, rest = match[1].upper(), match[2], match[3]
    if rest and (whole := worded(line)):  # such as "A magnet"
        return whole
    if rest and (named := worded(rest)):
        return [letter] if letter in named else [letter, *named]
    if _ALTERNATIVE.match(rest):
        return [letter, "?"]
    if not mark and _RULED_OUT.match(rest):
        return []
    may_be_a_word = letter in "AI" or match[1].islower()
    return [letter] if mark or not rest or not may_be_a_word or _AFTER_A_LETTER.match(rest) else []


def _wording(text: str) -> str:
    return cell_text(_DECORATION.sub("", text)).strip("{}").rstrip(".!")


def _key(wording: str) -> str:
    return spelling_key(wording).removeprefix("the ")


def label_key(label: str) -> str:
    """Return the key under which "Card arrival" and "card_arrival" are one label."""
    return _GAP_IN_LABEL.sub(" ", spelling_key(cell_text(label)).rstrip(".") or label)


def read_label(reply: str, labels: tuple[str, ...]) -> str | None:
    """Return the one of `labels` that `reply` gives, or None."""
    pattern, label_of = _label_pattern(labels)
    text = spelling_key(reply[-_SEARCHED_CHARACTERS:])
    mentions = [
        each for each in pattern.finditer(text) if each[0] not in _FUNCTION_WORDS or _CLAUSE_END.match(text, each.end())
    ]
    offered = _offered(mentions)
    closing = [each for each in offered if _CLAUSE_END.match(text, each.end())]
    places = [*_plain_places(offered), _preceded_by(_LINE_START, closing), _preceded_by(_STATED, closing)]
    in_passing = offered if len(text.split()) <= _MAX_WORDS_OF_A_BARE_LABEL else _preceded_by(_AFTER_ARTICLE, offered)
    return label_of.get(_first_sole([*places, in_passing]) or "")


@lru_cache(maxsize=4)
def _label_pattern(labels: tuple[str, ...]) -> tuple[re.Pattern[str], dict[str, str]]:
    label_of = {label_key(label): label for label in labels}
    spellings = (r"[\s_-]+".join(map(re.escape, key.split())) for key in sorted(label_of, key=len, reverse=True))
    return re.compile(rf"(?<!{_SPACED_SCRIPT})(?:{'|'.join(spellings)})(?!{_SPACED_SCRIPT})"), label_of


def read_number(reply: str) -> str | None:
    """Return the number that `reply` gives as its answer, or None. Working may come before it."""
    text = reply[-_SEARCHED_CHARACTERS:].replace("−", "-").replace("-$", "-").rstrip()
    offered = [each for each in _offered(list(_LONE_NUMBER.finditer(text))) if not _OPERATOR.match(text, each.end())]
    conclusion = max((each.end() for each in re.finditer(r"[.!?] |\n|=", text)), default=0)
    last = [each for each in offered if each.start() >= conclusion]
    places = _plain_places(offered)
    return _first_sole([*places, last if len(last) == 1 else [], _preceded_by(_STATED, last), offered])


def _offered(mentions: list[re.Match[str]]) -> list[re.Match[str]]:
    """Return the mentions that are neither denied nor part of a list, such as "billing or shipping"."""
    kept = [each for each in mentions if not _preceded_by(_DENIED, [each])]
    pairs = (pair for pair in pairwise(kept) if _JOINED.fullmatch(pair[0].string, pair[0].end(), pair[1].start()))
    listed = {each for pair in pairs for each in pair}
    return [each for each in kept if each not in listed]


def _plain_places(mentions: list[re.Match[str]]) -> list[list[re.Match[str]]]:
    """Return the last mention that is announced, those that have a line to themselves, and those that are stressed."""
    alone = [each for each in _preceded_by(_LINE_START, mentions) if _LINE_END.match(each.string, each.end())]
    return [_preceded_by(_ANNOUNCED, mentions)[-1:], alone, _preceded_by(_STRESSED, mentions)]


def _preceded_by(pattern: re.Pattern[str], mentions: list[re.Match[str]]) -> list[re.Match[str]]:
    return [
        each for each in mentions if pattern.search(each.string, each.start() - _LOOK_BACK_CHARACTERS, each.start())
    ]


def _first_sole(places: list[list[re.Match[str]]]) -> str | None:
    """Return what is said in the first of these places that says anything, unless it says several things."""
    said = {label_key(each[0]) for each in next(filter(None, places), [])}
    return said.pop() if len(said) == 1 else None


def read_phrases(reply: str) -> list[str]:
    """Return the parts of `reply` that could be its short answer, the plainest first."""
    text = reply[-_SEARCHED_CHARACTERS:].strip()
    if announcements := list(_ANNOUNCEMENT.finditer(text)):
        return [text[announcements[-1].end() :].lstrip("* \n").partition("\n")[0].removesuffix("</answer>"), text]
    first_line, stressed = text.partition("\n")[0][:_LINE_CHARACTERS], re.findall(r"\*\*(.+?)\*\*", text)
    sentence = re.split(r"(?<=[a-z]{3})\. ", first_line)[0]
    stated = [sentence[each.end() :] for each in re.finditer(r"(?:\b(?:is|are|was|were)|'s|:) ", sentence)]
    return [*(stressed if len(stressed) == 1 else ()), *stated, sentence, first_line, text]


def read_json(reply: str, kind: type) -> Any:
    """Return the last outermost JSON value of this kind, dict or list, whatever surrounds it. Else None."""
    text, decoder, position, found = reply[-_SEARCHED_CHARACTERS:], json.JSONDecoder(strict=False), 0, None
    for _ in range(_MAX_JSON_STARTS):
        if not (start := _JSON_START.search(text, position)):
            break
        try:
            value, position = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            position = max(error.pos, start.end())  # a part of a broken value is not the answer
        except (ValueError, RecursionError):
            break
        else:
            if kind is dict and isinstance(value, list) and len(value) == 1:
                value = value[0]
            found = value if isinstance(value, kind) else found
    return found
