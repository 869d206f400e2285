"""Read yes and no, in the light of the question."""

from worthasking.language import word_set
from worthasking.replies.lexicon import FRAME, stem
from worthasking.replies.options import name_words
from worthasking.replies.reply import Reply, Span, phrases
from worthasking.replies.slot import Slot

_LEAD = "<(?:(?:oh|well|um|uh|hmm|ah|actually|and|but) )?"
_YES = phrases(f"""
    {_LEAD}(?:yes|yeah|yea|yep|yup|yah|ya|aye|affirmative|y>|true>|uh huh)
    <(?:just )?do it>|{_LEAD}(?:sure|absolutely|definitely|certainly|of course|indeed|exactly|correct|please do)(?! not)
    <(?:i|we|it|they|there|he|she) (?:do|does|did|am|is|are|was|have|has|would|will)(?: indeed| too)?>
    <(?:thats|that is|you're|you are) (?:right|correct|true)|<i (?:think|guess|believe|suppose) so>
""")
_NO = phrases(f"""
    {_LEAD}(?:no|nope|nah|negative|n>|false>|never>|wrong>|incorrect>)(?! (?:problem|problems|worries|doubt|objection))
    (?:absolutely|definitely|certainly|of course|rather|better|probably|afraid|guess|prefer) not>
    <not (?:really|at all|now|today|this time|for me|quite)>
    dont think so|do not think so|wait no>|<(?:please )?(?:dont|do not)(?: do (?:it|that))?>
    <(?:i|we|it|they|there|he|she) (?:(?:do|does|did|am|is|are|was|have|has|would|will) not|dont|doesnt|didnt)>
    <(?:i|we|it|they|there|he|she) (?:isnt|arent|wasnt|havent|hasnt|wouldnt|wont)>|<(?:im|i'm|its) not>
    <(?:thats|that is) (?:wrong|incorrect|not (?:right|correct|true))
""")
_APPROVES = phrases("""
    <right>
    fine|ok|okay|alright|all right|good|great|perfect|works?|acceptable|cool|happy|go ahead|go for it|do it|why not
    (?:no|not a) (?:problem|problems|worries|objection)|(?:dont|do not|wouldnt|would not) mind
    <please>|<please (?:add|include)|love to
""")
_DECLINES = phrases("<(?:im|i'm|i am|we're) (?:good|fine|ok|okay)>|<(?:ok|okay) (?:so|but|wait)")
_WAVERS = phrases("(?:yeah|yes) (?:(?:and|or) )?(?:no|nah)>|(?:no|nah) (?:yeah|yes)")
_CONDITIONS = phrases("""
    but only|only (?:if|when|after|the)|as long as|provided|unless|except|not yet
    <(?:but )?(?:after|once|when|later|tomorrow>|first)|<if (?:it|they|the|there|i)
""")
_WANTS = word_set("want like need with add include take prefer love has have is are its please do use enable on")
_HARMLESS = word_set(
    "add include them they mind problem problems worries cool happy acceptable ahead why doing totally sure either"
)
_SWITCHES_OFF = word_set("off disable disabled mute muted no skip hide")
_UNSETTLED = word_set("maybe perhaps might depends sometimes possibly")
_POLAR_OPENERS = word_set("do does did is are was were would will can could should shall have has may want any so")


def truth(reply: Reply, slot: Slot) -> bool | None:
    """Return what the reply says of the question's subject, or `None` if it says nothing or both."""
    if reply.doubts or reply.stalls or reply.matches(_WAVERS) or not _UNSETTLED.isdisjoint(reply.words):
        return None
    if reply.words in (["on"], ["off"]):
        is_reversed = not _SWITCHES_OFF.isdisjoint((*slot.last_question.words, *name_words(slot.variable.name)))
        return None if is_reversed else reply.words == ["on"]
    said = {
        answer
        for answer, words in ((True, _YES), (False, _NO))
        if any(_plain(reply, slot, s) for s in reply.matches(words))
    }
    meant = _stances(reply, slot)
    if not {"mind", "object", "opposed"}.isdisjoint(slot.last_question.words):
        # To "do you mind?", "no" agrees, and a bare "yes" is as often agreement as refusal.
        if "mind" in reply.positions and reply.before(reply.positions["mind"][0]) in ("i", "do", "would"):
            return False
        sure = {True} if "sure" in reply.positions else set()
        answers = meant or sure or ({True} if said == {False} and "thanks" not in reply.positions else set())
    else:
        # "No, that's fine" declines, while "yes, but not shared" is at odds with itself.
        answers = said | (meant - {True} if said == {False} and not _names_subject(reply, slot) else meant)
    if answers == {True} and slot.is_alone and (reply.matches(_CONDITIONS) or (not said and _goes_on(reply, slot))):
        return None
    return next(iter(answers)) if len(answers) == 1 else None


def _goes_on(reply: Reply, slot: Slot) -> bool:
    """Whether an opening "ok" or "fine" may only lead into the real answer, as in "ok, keep them"."""
    rest = range(reply.clause_span(0)[1], len(reply.words))
    if rest.start > 2 or _names_subject(reply, slot):
        return False
    words = [reply.words[index] for index in rest]
    return any(reply.idle) or "leave" in words or not (FRAME | _HARMLESS).issuperset(words)


def _plain(reply: Reply, slot: Slot, span: Span) -> bool:
    """Turn down "no" before an unrelated noun ("no rush"), and a yes inside a question."""
    following = reply.joined(span[1])
    is_determiner = reply.words[span[1] - 1] == "no" and following and following not in FRAME
    is_stock = following in ("way", "need", "they", "he", "she", "thank")
    return not (is_determiner and not is_stock and not slot.is_about(following)) and not reply.asks(span[0])


def _names_subject(reply: Reply, slot: Slot) -> bool:
    return any(stem(word) in slot.cues for word in reply.words)


def _stances(reply: Reply, slot: Slot) -> set[bool]:
    """Return the stance of each clause that speaks of nothing but the question's subject."""
    approvals = {reply.clauses[first]: first for first, _ in reply.matches(_APPROVES)}
    declines = {reply.clauses[first] for first, _ in reply.matches(_DECLINES)}
    stances = set()
    for first, stop in reply.pieces:
        words, clause = reply.words[first:stop], reply.clauses[first]
        subject = [index for index in range(first, stop) if stem(reply.words[index]) in slot.cues]
        strange = [word for word in words if word not in FRAME and word not in _HARMLESS and not slot.is_about(word)]
        strange += filter(slot.names_a_rival, words) if not subject else ()
        if reply.idle[first] or clause in declines or (reply.asks(first) and not subject):
            continue
        is_negated = any(reply.negated[first:stop])
        if subject and is_negated and set(strange) <= {"non", "no", "skip", "wouldnt", "cant"}:
            if reply.negated[subject[0]]:
                stances.add(False)
        elif strange or {"other", "off", "else", "instead", "rather"} & {*words}:
            continue
        elif first <= approvals.get(clause, -1) < stop:
            stances.add(not is_negated)
        elif subject and (not _WANTS.isdisjoint(words) or len(subject) == len(words)):
            stances.add(True)
        elif is_negated and not {"want", "need", "like"}.isdisjoint(words):
            stances.add(False)
    return stances


def is_polar(question: Reply) -> bool:
    """Whether a yes or a no answers `question`."""
    has_wh = not {"what", "which", "where", "when", "who", "many", "much"}.isdisjoint(question.words)
    is_suggestion = question.words[:2] in (["how", "about"], ["what", "about"])
    is_asked = "?" in question.raw or question.at(0) in _POLAR_OPENERS
    return is_asked and "or" not in question.positions and (is_suggestion or not has_wh)
