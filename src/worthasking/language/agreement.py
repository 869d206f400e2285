"""Read yes and no: to what was just proposed, and to a yes-or-no field by the words of its name."""

import re

from worthasking.language.fields import Field, Mention
from worthasking.language.lexicon import FUNCTION_WORDS, word_set
from worthasking.language.text import Text, phrases
from worthasking.language.words import Span, split_words, stem, vocabulary


def _any_of(words: str) -> str:
    return "|".join(" ".join(split_words(each)) for each in words.split(","))


_FOREIGN_YES = _any_of(
    """sí, claro, vale, de acuerdo, oui, d'accord, ja, jawohl, genau, sim, certo, va bene, tak, ano, evet, tamam, да,
    так, хорошо, ναι, igen, kyllä, iya, vâng, نعم, כן, हाँ, हां,
    是, 是的, 好, 好的, 对, 对的, 對, 可以, 确认, 没问题, はい, ええ, お願いします, 네, 예, 응, 좋아요, ใช่, ตกลง"""
)
_FOREIGN_NO = _any_of(
    """non, nein, não, nee, nej, nei, nie, hayır, нет, ні, όχι, tidak, không, لا, לא, नहीं,
    不, 不是, 不要, 不用, 不行, いいえ, いや, 아니, 아니요, 아니오, ไม่, ไม่ใช่"""
)
_FOREIGN_THANKS = _any_of(
    """por favor, gracias, bitte, danke, merci, s'il vous plaît, s'il te plaît, per favore, grazie, obrigado, obrigada,
    graag, пожалуйста, спасибо, 谢谢, お願いします, ครับ, ค่ะ"""
)
_LEAD = "<(?:(?:oh|well|um|uh|hmm|ah|actually|and|but) )?"
_NOT = "(?:not|no|never|dont|cant|cannot|wont|wouldnt|shouldnt)(?! (?:a )?problem| worr| doubt| mind| need| rush)"
_UNDENIED = f"(?!(?: please| you| it| do)* {_NOT}\\b)"  # "absolutely don't"
YES = phrases(f"""
    {_LEAD}(?:yes|yeah|yea|yep|yup|yah|ya|aye|affirmative|y>|true>|uh huh|lgtm|sgtm|agreed|approved?>){_UNDENIED}
    {_LEAD}(?:sure|absolutely|definitely|certainly|of course|indeed|please do|confirm(?:ed)?>){_UNDENIED}
    {_LEAD}(?:exactly|correct)(?! the | my | it>| that>| which| what| how| when| where| who){_UNDENIED}
    <(?:i|we|it|they|there|he|she) (?:do|does|did|am|is|are|was|have|has|would|will)(?: indeed| too)?>
    <(?:thats|that is|you're|you are) (?:right|correct|true)|<i (?:think|guess|believe|suppose) so>
    <i (?:confirm|agree|approve|accept)|<(?:just )?do it>
""")
NO = phrases(f"""
    {_LEAD}(?:no|nope|nah|negative|n>|false>|never>|wrong>|incorrect>)(?! (?:problem|problems|worries|doubt|objection))
    (?:absolutely|definitely|certainly|of course|probably) (?:do not|not|no|never|dont)>
    (?:rather|better|afraid|guess|prefer) not>|<not (?:really|at all|now|today|this time|for me|quite)>
    dont think so|do not think so|wait no>|<(?:please )?(?:dont|do not)(?: (?:do (?:it|that)|proceed|go ahead))?>
    <(?:i|we|it|they|there|he|she) (?:(?:do|does|did|am|is|are|was|have|has|would|will) not|dont|doesnt|didnt)>
    <(?:i|we|it|they|there|he|she) (?:isnt|arent|wasnt|havent|hasnt|wouldnt|wont)>|<(?:im|i'm|its) not>
    <(?:thats|that is|its) (?:wrong|incorrect|not (?:right|correct|true|ok|okay|fine|acceptable))
    ^(?:i|we) (?:dont|do not) (?:want|need|like)(?: (?:it|that|this|to|one|them))?>|<(?:that|it) (?:wont|doesnt) work
""")
STALLS = phrases("""
    <(?:hold on|hang on|hold off|wait|(?:one|just a|give me a|wait a) (?:sec|second|moment|minute))>
    let me (?:think|check|see|look|ask)|(?:need|have) to (?:think|check|ask)|get back to you
""")
CONDITIONS = phrases("""
    but only|only (?:if|when|after|the)|as long as|provided|unless|except|not yet|(?:but|and) (?:first|before)
    <(?:but )?(?:after|once|when|later|tomorrow>|first|before (?:you|we|that|i))|<if (?:it|they|the|there|i)
    (?:yeah|yes) (?:(?:and|or) )?(?:no|nah)>|(?:no|nah) (?:yeah|yes)|<(?:maybe|perhaps|possibly)>
""")
_GOOD = "(?:fine|ok|okay|alright|all right|good|great|perfect|right|correct|excellent|acceptable|cool)"
_APPROVES = phrases(f"""
    <(?:{_GOOD}|k|kk|deal|why not|no problem)(?: (?:then|thanks|thank you|please|by me|with me))?>
    <(?:ok |okay )?(?:(?:that|this|it|everything|all) )?(?:all )?(?:is|sounds|looks|seems|would be|will be) {_GOOD}
    <(?:thats|its|all) {_GOOD}|<(?:that|this|it) (?:works|will do)|works for me
    <(?:(?:ok|okay|please|lets|you can|i'd like to|i would like to|i want to) )*(?:go ahead|proceed|go for it)
    <(?:ok |okay |please |lets )(?:do (?:it|that|so)|confirm|add|include)|<please>$|love to>
    <(?:i|we) (?:dont|do not|wouldnt|would not) mind(?: (?:it|that|at all))?>|<(?:thats |its )?(?:not a|no) problem
    <(?:im|i'm|i am|we're|we are|i'd be|i would be) (?:fine|ok|okay|good|happy|cool) with (?:it|that|this)
""")
_RETRACTS = phrases(f"""
    <(?:but|however|actually|although|though)(?! (?:¦ )?(?:i |can you )?also)
    instead|changed my mind|never ?mind|on second thoughts?
    ^{_GOOD} ¦ (?:just |then )?(?:keep|leave|skip|forget|what|why|how)
""")
_FOREIGN = {  # a yes must stand alone, since the rest may be a "but" that cannot be read
    True: phrases(f"^(?:{_FOREIGN_YES})(?:(?: ¦)? (?:{_FOREIGN_YES}|{_FOREIGN_THANKS}))*$"),
    False: phrases(f"^(?:{_FOREIGN_NO})(?: (?:{_FOREIGN_THANKS}))?>"),
}
_MAX_FOREIGN_WORDS = 16
_THUMBS = {True: re.compile("[👍👌✅✔☑🆗]|^\\s*\\+1\\s*$"), False: re.compile("[👎❌🚫✖]")}

_REVERSING = word_set("no not disable disabled skip exclude without hide ignore non")
_UNTELLING = (FUNCTION_WORDS | _REVERSING) | word_set(
    """include includes including enable enabled allow allowed use flag need needs required require mode option options
    want wants add show apply auto available only"""
)
_TURNS_OFF = word_set("disable disabled deactivate off stop false hide ignore omit remove")
_DESTROYS = word_set("delete remove overwrite drop clear erase replace")
_SWITCHES = word_set("on off enable disable activate deactivate")


def read_agreement(text: Text | str) -> bool | None:
    """Return whether a message agrees to what was just proposed, declines it, or, as `None`, does neither.

    A yes may go on to ask for more. It does not count if it waits on something, or is followed by a "but".
    """
    text = Text(text) if isinstance(text, str) else text
    answers = {answer for answer, signs in _THUMBS.items() if signs.search(text.raw)}
    if len(text.words) <= _MAX_FOREIGN_WORDS:
        answers |= {answer for answer, pattern in _FOREIGN.items() if text.matches(pattern) and not text.asks(0)}
    for answer, pattern in ((True, YES), (True, _APPROVES), (False, NO)):
        if any(_is_an_answer(text, span) for span in text.matches(pattern)):
            answers.add(answer)
    if answers == {True, False} and text.at(0) in ("no", "nope", "nah"):
        return None if text.matches(YES) else False  # "no, that's fine"
    if answers == {True} and any(map(text.matches, (STALLS, CONDITIONS, _RETRACTS))):
        return None
    return answers.pop() if len(answers) == 1 else None


def is_foreign_yes(text: Text) -> bool:
    return len(text.words) <= _MAX_FOREIGN_WORDS and bool(text.matches(_FOREIGN[True]))


def _is_an_answer(text: Text, span: Span) -> bool:
    """Turn down a yes inside a question, and the "no" of "no rush"."""
    is_determiner = text.words[span[1] - 1] == "no" and text.joined(span[1]) not in ("", "thanks", "thank", "way")
    is_determiner = is_determiner and text.joined(span[1]) not in FUNCTION_WORDS and text.joined(span[1]) != "dont"
    return not is_determiner and not text.asks(span[0])


def find_flags(text: Text, field: Field, labels: list[Mention]) -> list[Mention]:
    """Return the answer that each use of a yes-or-no field's name gives: "no pets", "with subtitles".

    labels: the mentions of the field's own words for yes and no, such as "present".
    """
    is_asked = bool(field.question.words)  # then the question says what is meant, and which way round
    topics = [set(field.cues)] if is_asked else _topics(field)
    is_reversed = not is_asked and not _REVERSING.isdisjoint(field.words)
    found: list[tuple[int, int, bool]] = []
    for root in field.name_stems:
        for opposite in vocabulary().others("opposites", (root,)):
            starts = (at for at in range(len(text.stems)) if tuple(text.stems[at : at + len(opposite)]) == opposite)
            found += [(at, at + len(opposite), text.negated[at]) for at in starts]
    if not topics:  # the name says only that it is a switch
        for index in (index for word in _SWITCHES.intersection(text.positions) for index in text.positions[word]):
            is_turned = not {"turn", "switch"}.isdisjoint(text.words_before(index, 4))
            if text.words[index] != "on" or is_turned or not text.joined(index + 1):
                found.append((index, index + 1, (text.words[index] in _TURNS_OFF) == text.negated[index]))
    for index in [index for index, root in enumerate(text.stems) if root in topics[-1]] if topics else ():
        window = range(max(index - 4, 0), min(index + 5, len(text.words)))
        near = [next((at for at in window if text.stems[at] in roots), -1) for roots in topics[:-1]]
        if -1 not in near:
            first = min([index, *near])
            found.append((first, index + 1, not _is_off(text, field, first, index)))
    found = [(first, stop, is_on != is_reversed) for first, stop, is_on in found]
    for answer, value in field.options.by_truth.items():
        said = (each for each in labels if each.match == "exact" and each.values == (value,))
        found += [(each.first, each.stop, answer != text.negated[each.first]) for each in said]
    return [_flag(text, field, *each) for each in sorted(found)]


def _flag(text: Text, field: Field, first: int, stop: int, answer: bool) -> Mention:
    value = field.options.by_truth.get(answer, answer)
    return Mention(field, first, stop, (value,), "synonym", "asked" if text.talked_about[first] else "wanted", cue=2)


def _topics(field: Field) -> list[set[str]]:
    """Return, for each telling word of a flag's name, the stems that mean it."""
    words = [word for word in field.words if word not in _UNTELLING]
    tool = {*map(stem, field.tool_words)}
    roots = [stem(word) for word in words if stem(word) not in tool] or list(map(stem, words))
    return [vocabulary().relatives(root) for root in roots]


def _is_off(text: Text, field: Field, first: int, index: int) -> bool:
    before = text.words[max(text.piece_span(first)[0], first - 3) : first]
    after = [word for word in text.words[index + 1 : index + 4] if word not in ("is", "to", "mode", "be")][:1]
    gap = text.gaps[index + 1].strip()
    is_kept = not {"keep", "preserve", "leave"}.isdisjoint(before) and bool(_DESTROYS.intersection(field.words))
    is_switched_off = bool(_TURNS_OFF.intersection(before + after).difference(field.words))
    is_answered_no = (after == ["no"] and gap in (":", "=", "?")) or (after == ["free"] and gap == "-")
    return (text.negated[index] != is_switched_off) or is_answered_no or is_kept
