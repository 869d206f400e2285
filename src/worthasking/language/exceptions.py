"""What a text rules out: an act ("don't send it"), or a thing ("all but the lamp", "leave the archive alone")."""

from bisect import bisect_left

from worthasking.language.lexicon import DETERMINERS, word_set
from worthasking.language.text import Text, phrases

_BAN = phrases("""
    (?:<|(?:and|but|please|just|you) )(?:dont|do not|never|(?:must|should|may) (?:not|never))
    (?:dont|do not) want (?:you )?to|not (?:ready|going|looking) to|no need to|without(?= [a-z]+ing)
    hold off(?: on)?(?= [a-z]+ing)|wait(?: [^ ¦]+){0,6} before(?= [a-z]+ing)
""")
_FILLERS = word_set("ever actually yet even go ahead and")
_PRONOUNS = word_set("it them this that anything yet")
_CONDITIONS = word_set("if unless until before without when while because than")
_EXCEPTION = phrases("""
    except(?: for)?|excluding|other than|apart from|aside from|but not|<not(?= the | my )|keep(?:ing)?|spare|still need
    (?:all(?: [a-z]+){0,5}|(?:every|any)thing|every ?[a-z]+)(?: ¦)? but(?! (?:i|we|dont|do|keep|leave|not|please) )
    leave(?=(?: [^ ¦]+){1,60} (?:alone|untouched|intact|be|as (?:it )?is|as they are))
""")
_ENDS_A_THING = word_set("alone untouched intact be as please though for because since which that so to on or nor")


def find_bans(text: Text) -> list[tuple[int, int]]:
    """Return the verb of each act that is ruled out with no condition, and where its object stops."""
    bans = []
    for _, verb in text.matches(_BAN):
        while text.joined(verb) in _FILLERS:
            verb += 1
        if text.joined(verb) and _CONDITIONS.isdisjoint(text.words[verb : text.clause_span(verb)[1]]):
            stop = text.piece_span(verb)[1]
            if text.at(verb + 1) == "or" and verb + 2 < stop:  # "do not delete or move it"
                has_an_object = not _PRONOUNS.issuperset(text.words[verb + 3 : stop])
                bans.append((verb, stop if has_an_object else verb + 1))
                verb += 2
            bans.append((verb, stop))
    return bans


def find_spared(text: Text) -> list[tuple[int, int, int]]:
    """Return each thing that is to be left out of a request: where its cue starts, and its own span."""
    spared = []
    ends = [*(at for at, word in enumerate(text.words) if word in _ENDS_A_THING), len(text.words)]
    for cue, first in text.matches(_EXCEPTION):
        if not text.joined(first) and "/" not in text.gaps[min(first, len(text.words))] and "#" not in text.gaps[first]:
            continue
        if text.stems[cue] == "keep" and (text.negated[cue] or first >= len(text.words)):
            continue
        if text.words[cue] == "keeping" and text.before(cue) not in ("", "im", "i'm", "am", "we're", "are"):
            continue  # "while keeping the cost down"
        while first < len(text.words):
            stop = min(ends[bisect_left(ends, first)], text.piece_span(first)[1])
            spared += [(cue, first, stop)] * (first < stop)
            if not first < stop or not (first := _next_in_list(text, stop)):
                break
    return spared


def _next_in_list(text: Text, stop: int) -> int:
    """Return where the "the mug" of "the lamp and the mug" starts, or 0 if a new request follows."""
    first = stop + (text.at(stop) in ("and", "or", "nor"))
    if first >= len(text.words) or text.gaps[stop].strip() not in ((",",) if first == stop else ("", ",")):
        return 0
    end = text.piece_span(first)[1]
    is_a_thing = text.words[first] in DETERMINERS or first in text.capitalised or end - first == 1
    return first if is_a_thing and end - first <= 4 and (first > stop or text.at(end) in ("and", "or")) else 0
