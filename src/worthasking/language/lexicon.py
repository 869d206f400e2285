"""The small words of English, folded as `split_words` folds them, and enough of other languages to tell them apart."""

import re
from collections.abc import Sequence

from worthasking.caching import word_cache


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


FUNCTION_WORDS = word_set(
    """a an the this that these those my our your his her its their some any each all of to from in on at by for with
    into onto as about near around until till and or but if then than so is are was were be been am do does did has
    have had can could will would should may might must i we you he she it they me us them i'm i'd i'll we're there
    here please which who what when where how whether not no"""
)

DETERMINERS = word_set("the my our that this his her their your")

INTRODUCERS = word_set(
    """is its it thats was be are am im i'm to from in into at on near around for with of by via under as the a an my
    our some use using want wants like prefer need take choose pick select try say do have has get book about called
    named yes yeah yep ok okay sure um uh umm hmm oh well maybe probably perhaps just only actually definitely please
    and or but not no think guess mean meant than visit visiting leave leaving depart watch play hear reserve rent buy
    then so sorry go"""
) | {""}
"""Words that may stand right before a value. "" is the edge of a phrase, as `Words.before` gives it."""

CLOSERS = word_set(
    """please pls plz thanks thank thx is was would will should works sounds seems looks one ones then instead again now
    too i i'd i'm it and or but if on at in to for from with by as area wont isnt doesnt not rather"""
) | {""}
"""Words that may stand right after a value, and the edge of a phrase."""

FRAME = ((INTRODUCERS | CLOSERS) - {""}) | word_set(
    """i'll i've we we'd we'll we're we've were me us you your that this there theres here lets let make made could
    can may might must going gonna wanna would've been being had got looking look search find searching put set send
    transfer listen ship deliver change switch give fly flying travel traveling travelling leave depart departing
    arrive arriving heading headed coming staying stay live located start starting return returning went wish hoping
    planning plan thinking interested love fine good great perfect best nice better work really very pretty much
    also all right alright something somewhere anything anywhere how what possible out up dont never except without
    other nope nah believe suppose hi hey hello wait correction oops does be specifically preferably ideally"""
)
"""Words that carry a value in a sentence without being part of it."""

CHAT = word_set(
    """he she they them him her his their these those who whom whose why when where which whether because although
    though while did didnt cant cannot wouldnt couldnt shouldnt havent hasnt arent wasnt you're youre they're whats hows
    know knew tell told said ask asked asking answer question help see saw hear understand explain repeat pardon
    remember forget forgot check checking hold hang moment minute second sec later soon yet still already ever back
    thing things stuff someone somebody anyone everyone nobody nothing everything whatever any either neither both none
    same different another else usual previous earlier before after above more less most many few lot bit little lol
    haha hahaha hehe huh eh ah aha er erm hm hmmm ugh wow meh yikes omg wtf brb idk bye goodbye cheers welcome morning
    afternoon evening night day today tomorrow yesterday week weekend month year weather joke funny cool awesome amazing
    lovely interesting stupid dumb useless bad wrong terrible sure unsure true false depends care mind matter idea clue
    doing done feel feeling tired busy hungry happy sad confused kidding seriously hate talk speak human agent bot robot
    person test testing blah asdf whatever decide decided ready next last first skip stop ignore gave come came keep
    continue proceed ahead mine yours myself yourself gotta needs tried trying lost k kk noted understood gotcha damn
    nevermind unknown eat time way should've kind sort type"""
)
"""Words of small talk, stalling and pointing elsewhere. In lower case, they are never part of a new value."""

COMMON = FRAME | CHAT

FOREIGN_NEGATIONS = word_set(
    """nicht kein keine keinen keinem keiner nein nie niemals ausser ohne statt anstatt pas ne sauf sans jamais aucun
    aucune ni nunca sin excepto salvo menos tampoco ningun ninguno ninguna nada nao sem exceto nem nenhum tranne senza
    eccetto niente nessun nessuno invece niet geen nee behalve zonder nooit inte ikke ej utom uden uten unntatt nej nei
    ei bez oprocz krome nechci fara degil yok haric hayir istemiyorum olmasin tidak bukan jangan kecuali tanpa khong
    hindi ayaw nahi nahin sio siyo hapana sitaki nemui nechcem nema ikkje ekki nyet ez lieu vez lugar"""
)
FOREIGN_FRAME = word_set(
    """por favor gracias quiero quisiera prefiero el la los las un una en de si bitte danke ich mochte will nehme gern
    gerne der die das den ja sil vous te plait merci je veux voudrais prefere le les oui per favore grazie voglio vorrei
    il lo quero obrigado obrigada o sim graag ik wil alstublieft het"""
)

FOREIGN = ((FOREIGN_NEGATIONS | FOREIGN_FRAME) - {"will"}) | word_set(
    """que para con del al mi su es esta este hay puedes necesito hola cual como donde cuando y hoy manana
    und ist ein eine einen fur mit von nach zu auf dem mir mich mein meine wie wo kannst sie du heute morgen
    et est une des pour avec dans sur au aux mon mes moi ce cette qui quel quelle bonjour demain
    di che sono mio della ciao domani um uma com meu minha voce preciso ola hoje amanha da os em
    een van naar voor mijn och att jag og jeg det av jest sie na prosze chce dla bir icin ve bu lutfen
    saya yang dan untuk ke dari tolong ini toi cho cua va ang ng mga sa
    ayuda aide hilfe aiuto ajuda espera attends warte aspetta parar basta arrete"""
)

CALLS_OFF = re.compile(
    r"cancel(?:a|ar|e)$|an+ul|abbr[eu]ch|avbr|stornie|stopp$|iptal|batal|отмен|キャンセル|取消|취소", re.I
)
"""How the words for "cancel" begin in other languages."""

LOCATIVES = re.compile(
    r"(?<![現现正])在|(?<![找看得收])到|去(?![看做])|往(?!返)|[從从於于市州縣县省でにへ]|から|에|까지|으로|[\u0590-\u0eff]"
)
"""What a place is named with, in the scripts that have no capital letter to mark it."""
PLAIN_LOCATIVES = re.compile(r"(?<![現现正])在(?![這这那哪])|[從从市州縣县]|에서|까지")
"""Those of them that seldom go with anything but a place."""

_ENGLISH = (COMMON | FUNCTION_WORDS) - word_set("a in an me no so do am as on was will be also um er i by we ok ha")
_GLUE = word_set(". / _ @ \\ = :")
_FOREIGN_ENDING = re.compile(r"\w{3}(?:cion|ciones|zione|cao|coes|ung|ungen|keit|lich|ieren|iere|mente|ami)$")


def is_english(words: Sequence[str], typed: Sequence[str], gaps: Sequence[str]) -> bool:
    """Weigh the words that only English has against signs of another language. Names and paths count for neither."""
    if "".join(typed).isascii() and not any(map(_is_foreign, words)):
        return True
    english = foreign = 0.0
    for index, (word, spelling) in enumerate(zip(words, typed, strict=True)):
        is_a_name = not spelling.islower() and (index > 0 or len(words) == 1) and spelling != spelling.lower()
        is_in_a_path = gaps[index][-1:] in _GLUE or (gaps[index + 1] in _GLUE and index + 1 < len(words))
        if word in _ENGLISH:
            english += not is_in_a_path
        elif is_a_name or is_in_a_path or not word.isalnum():
            continue
        elif not spelling.isascii():
            foreign += 1 if len(spelling) > 1 or word.isascii() else 0.5  # one character of an unspaced script
        elif _is_foreign(word):
            foreign += 1
        elif word in COMMON:
            english += 0.4
    return english >= foreign


@word_cache(8_192)
def _is_foreign(word: str) -> bool:
    return word in FOREIGN or bool(_FOREIGN_ENDING.search(word) or CALLS_OFF.match(word))
