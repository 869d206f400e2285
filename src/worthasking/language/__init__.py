"""The one reader of English, for requests and replies alike. It uses rules and no model.

A `Text` splits a message into words, and works out once what every field needs: numbers, dates, times, clauses and
negation. A `Field` says what one argument or variable takes, and how people speak of it. `find_mentions` returns each
stretch of a text that could give a field a value, with the speaker's stance to it and the cue that ties it to that
field. It aims at recall, and leaves the verdict to its caller. `read_agreement` tells a yes from a no.

The files build on one another. `lexicon` and `words` split a text; `numbers`, `dates`, `times` and `negation` read it;
`options`, `places` and `fields` describe an argument; `choices`, `quantities`, `strings` and `agreement` each find one
kind of value; and `stance` and `mentions` weigh what they found.

In other languages it finds digits, dates, codes and exact text, and `Text.is_english` says that the rest went unread.
"""

from worthasking.language.agreement import read_agreement
from worthasking.language.fields import Field, Mention
from worthasking.language.lexicon import word_set
from worthasking.language.mentions import find_mentions
from worthasking.language.numbers import CURRENCIES, convert_unit, unit_named
from worthasking.language.text import Text
from worthasking.language.words import extend_vocabulary, name_words, split_words, stem

__all__ = [
    "CURRENCIES",
    "Field",
    "Mention",
    "Text",
    "convert_unit",
    "extend_vocabulary",
    "find_mentions",
    "name_words",
    "read_agreement",
    "split_words",
    "stem",
    "unit_named",
    "word_set",
]
