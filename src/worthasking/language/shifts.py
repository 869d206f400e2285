"""Tell a value that is meant as it stands from one that only points at another."""

from worthasking.language.lexicon import word_set
from worthasking.language.words import Words

_BOUNDS = word_set("than under over above below before after beyond")
_MULTIPLES = word_set("half double twice triple quarter")
_STEPS = word_set(
    """more less fewer extra higher lower warmer cooler colder hotter louder quieter brighter dimmer
    longer shorter bigger smaller"""
)
_MOVES = word_set("up down back forward increase decrease raise lower reduce extend shorten delay bump cut")
_CHANGES = word_set(
    "change changed switch update upgrade downgrade promote demote reschedule postpone push move bump rename scale"
)
_OCCASIONS = word_set("trip trips travel meeting meetings conference purposes reasons partner hours days load traffic")
_REACH_WORDS = 10


def is_bound(text: Words, first: int) -> bool:
    """Whether a span is a limit or a base: "under 5", "after the 3rd", "half of 100"."""
    lead = first - (text.before(first) in ("the", "a", "an", "my", "that"))
    if text.before(lead) == "over" and text.before(lead - 1) in ("send", "move", "transfer", "wire"):
        return False
    return text.before(lead) in _BOUNDS or text.before(lead - (text.before(lead) == "of")) in _MULTIPLES


def is_step(text: Words, first: int, stop: int) -> bool:
    """Whether a number changes another: "up by 2", "2 degrees warmer"."""
    is_moved = text.before(first) == "by" and not _MOVES.isdisjoint(_leading(text, first))
    return is_moved or text.joined(stop) in _STEPS


def follows_a_change(text: Words, first: int) -> bool:
    """Whether a verb such as "reschedule" or "upgrade" comes shortly before a span."""
    return not _CHANGES.isdisjoint(_leading(text, first))


def names_an_occasion(text: Words, stop: int) -> bool:
    """Whether the word before `stop` says why something is wanted, and not what: "a business trip"."""
    return text.joined(stop) in _OCCASIONS


def _leading(text: Words, first: int) -> list[str]:
    return text.words[max(first - _REACH_WORDS, 0) : first]
