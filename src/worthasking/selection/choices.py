"""Which choice a model's reply picks. A reply that picks none, or more than one, is not guessed at."""

import re
from collections.abc import Sequence

from worthasking.selection.questions import LETTERS
from worthasking.tables.cells import cell_text, spelling_key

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
