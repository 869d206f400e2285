"""The English that frames a question and adds nothing to it. Any other word may change what is asked.

An outline is a question's words in lower case, with `NAME` and `VALUE` in the place of what the table has.
"""

import re

VERB = r"(?:is|are|was|do|does|did|has|have|can|could|would|will)(?:n.?t)?\b"
_ASKS = rf"\s*(?:(?:and|so|then|but|now) )*(?:{VERB}|wh(?:at|ich|ere|en|o|y)|how|tell|give)"
_PAUSE = r"[,:;()—–]| - "
# "Got it, ..." and "Question 3: ..." lead up to a question, but "In winter, ..." is a part of it.
_SETTING = r"\s*(?:in(?! that)|if(?! it|.* (?:so|not))|as an?|at|during|after|before|for an?|compared|apart|except)\b"
_LEAD = re.compile(rf"(?:(?!{_ASKS}|{_SETTING})(?>[^?]*?(?:{_PAUSE})))+?(?={_ASKS})", re.IGNORECASE)
_EXAMPLE = r"like|such as|e\.?g\b|i\.?e\b|for (?:example|instance)|meaning|which (?:is|would)"
_ASIDE = re.compile(rf"(?:{_PAUSE}) *(?:(?:{_EXAMPLE})[^?)]*|(?:right|correct|yes\W+(?:or )?no)\W*$)", re.IGNORECASE)
_CHOICES = re.compile(rf"(?:{_PAUSE})(?!{_ASKS})(?=.*\b(?:or|etc)\b)[^?]*", re.IGNORECASE)
_OPEN = re.compile(r"\b(?:(?:whats?|how)(?! about)|which|where|when|who|(?:tell|give)(?! me (?:if|whether)))\b", re.I)
_CLOSED = re.compile(r"(?:^|[,:]) *(?:is|are|was|does|has)\b", re.IGNORECASE)

# After "is the" these are the hidden row. Another noun may be a part of it: "Is the handle red?"
_CATEGORY = """(?:animal|bird|book|car|character|city|country|device|dish|drink|film|food|fruit|hotel|model|movie
    |mushroom|nation|patient|person|place|plant|product|restaurant|vehicle|one)s?"""
_FRAME = rf"""
    # the hidden row
    (?:{VERB}|of|if|whether)\ (?:(?:the|this|that|your)\ )?(?:(?:hidden|secret|mystery|target|chosen)\ [a-z]+|people)
    | (?:{VERB}|of|if|whether)\ (?:(?:the|this|that|these)\ {_CATEGORY}|your\ [a-z]+) | on\ (?:it|its\ body)
    | (?:the\ [a-z]+\ )?(?:that\ )?(?:you|i|we)(?:'re|'m|'ve|\ are|\ am|\ have)?
      \ (?:thinking\ of|in\ mind|chosen?|picked|looking\ for|guessing|trying\ to\ (?:guess|find))
    | (?:thing|object|item|creature|target|answer)s? | species | something | s?he | his | her | they | their | there
    # asking
    | {VERB} | may | might | should | be | being | been | an? | the | its? | this | that | i(?:'d)? | me | we | your?
    | you'd | please | tell | give | known? | say | ask | assume | wonder | (?:like|want)\ to | whether | if | which
    | (?:what|how)\ about | (?:next\ )?question(?:\ \d+)? | ^q?\d+(?=\ [a-z]) | ok(?:ay)? | so | then | now | and | to
    | true | false | yes | attribute | value | status | equals? | by\ any\ chance | perhaps | maybe | possibly | indeed
    | also | too$ | as\ well | even(?=\ have) | at\ all | correct | actually | really | definitely | technically
    # being, having and being able
    | (?:shade|member|one)\ of | one(?=\ that|\ which|\ with|$) | kind | type | sort | form | category | class
    | (?<=NAME\ )(?:family|group) | part(?=\ of\ the\ NAME\ [a-z]) | belongs? | falls?\ (?:into|under)
    | of | in | from | by | with | as | any | some | either | average | today | physically | biologically
    | considered | classified | categori[sz]ed | described | made | out | built | composed | constructed | consists?
    | got | contains? | possess(?:es)? | includes? | features? | comes? | covered | equipped | able | capable | ability
    | lay | (?:re)?produce | serve | offer | main | primary | overall | typical | typically | usually | generally
    | normally | commonly | mainly | mostly | primarily | predominantly | currently | naturally | originally
    # the opposite, which parts the rows in the same way
    | not | no | non | neither | nor | cannot | unable | lacks? | without | or(?:\ something\ else|\ otherwise)?
"""
# The frames of one kind of question each.
PLACE_OR_USE = """found | find | located | situated | based | (?:live|lie|originate|run|need|require)s? | use[ds]?
    | meant | intended | designed | power(?:ed)? | operated | for | on | (?:place|country|region)\\ of"""
OPEN_QUESTION = "whats? | how | where | when | who | source | place | country | region | use[ds]?"
COUNTING = "many | much | number | count"

_EITHER_SIDE = re.compile(r" or (?:not|no|false|otherwise|something else)\b")


def split_remarks(said: str) -> tuple[str, str]:
    """Return the question itself, and the remarks around it: what leads up to it, examples and offered answers."""
    lead = found[0] if (found := _LEAD.match(said)) else ""
    question = said.removeprefix(lead)
    asides = _CHOICES if is_open(question) and _CHOICES.search(question) else _ASIDE
    return asides.sub("", question), " ".join([lead, *asides.findall(question)])


def is_open(question: str) -> bool:
    """Return whether a question asks for a value: it has a word such as "what" before any clause that starts "is"."""
    return bool(_OPEN.search(_CLOSED.split(question)[0]))


def further_words(outline: str, *frames: str) -> list[str]:
    """Return the words of an outline that are in neither the frame of every question nor `frames`."""
    return re.sub(rf"(?x)(?<!\S)(?:{'|'.join([*frames, _FRAME])}|NAME|VALUE)(?!\S)", "", outline).split()


def is_one_choice(outline: str, values: int) -> bool:
    """Return whether a question with this many values is one yes or no, as "red or blue" is and "red and blue" not."""
    if values > 1:
        return not re.search(r"VALUE .*\b(?:and|not) .*VALUE", outline)
    return " or " not in _EITHER_SIDE.sub("", outline)
