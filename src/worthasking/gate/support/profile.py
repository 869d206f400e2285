"""What an argument's name, description and schema say about how people would speak of it."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Literal

from worthasking.gate.arguments import Argument
from worthasking.language import split_words, unit_named, word_set
from worthasking.replies.lexicon import stem
from worthasking.replies.options import name_words
from worthasking.replies.roles import LEADS_TO_A_PLACE, NAMES_A_PLACE, NAMES_A_START, NAMES_AN_END

Kind = Literal["flag", "choice", "number", "date", "time", "text"]

FUNCTION_WORDS = word_set(
    """a an the this that these those my our your his her its their some any each all of to from in on at by for with
    into onto as about near around until till and or but if then than so is are was were be been am do does did has
    have had can could will would should may might must i we you he she it they me us them i'm i'd i'll we're there
    here please which who what when where how whether not no"""
)
DESTROYS = word_set("delete remove overwrite drop clear erase replace cancel kill terminate purge")
KEEPS = word_set("keep preserve")
_FOREIGN_LINKS = word_set("de del la el los en para le du des der die das")
START, END = "<start>", "<end>"

_NAME_WEIGHT, _DESCRIPTION_WEIGHT, _RELATED_SHARE, _TOOL_WORD_SHARE = 1.0, 0.5, 0.7, 0.5
_QUOTED = re.compile(r"(?<!\w)['\"`]([^'\"`\n]{1,80})['\"`](?!\w)")
_PARTICLES = re.compile(r"\b(check|pick|drop)(?:ing)? (in|out|up|off)\b")
_ROLE_OF = dict.fromkeys(NAMES_A_START, START) | dict.fromkeys(NAMES_AN_END, END)
_PEOPLE = """people person persons adults guests passengers travelers riders seats tickets party group attendees diners
    participants pax us"""
_RELATED = (
    *(_PEOPLE, "children child kids family", "departure leave outbound", "return back inbound", "beds bedrooms"),
    *("baths bathrooms", "bags luggage suitcases baggage", "days nights", "rating stars review", "cast actor starring"),
    *("price cost amount budget pay usd eur gbp dollars", "limit max maximum top first results count", "cabin class"),
    *("user customer client member", "booking reservation", "phone mobile telephone", "title titled subject"),
    *(
        "outdoors outside patio",
        "latitude lat",
        "longitude lon lng",
        "dropoff return",
        "pets dogs cats",
        "width wide",
        "height high tall",
        "length long",
        "age old",
        "weight weigh",
        "alcohol liquor beer wine",
        "date day",
        "wifi internet wi",
        "subtitles captions subs",
        "type kind",
    ),
)
_INTRODUCED_BY = {
    LEADS_TO_A_PLACE: NAMES_A_PLACE,
    word_set("by"): word_set("artist author creator"),
    word_set("their his her someones somebodys"): word_set("recipient receiver payee"),
}
_PLAIN_QUANTITY = word_set("quantity qty count amount n num number limit size max top k total value units")
_PROSE = word_set(
    """query q search keyword keywords text message body content command cmd description subject note notes summary
    prompt reason comment question statement sql expression instructions topic feedback"""
)
_ID_WORDS = word_set("id identifier number code ref reference")
_SECRETS = word_set("password passcode passphrase secret token pin cvv cvc otp")
_READING_VERBS = word_set("get find search list query lookup fetch show check filter recommend calculate compare")
_BOUNDS = word_set(
    "min max minimum maximum limit budget threshold deadline due since until before after earliest latest range cutoff"
)
_STEPS = word_set(
    """by delta change step offset increment decrement increase decrease adjust adjustment add extend extra raise shift
    amount quantity"""
)
_EXCLUSIONS = word_set(
    "exclude excluded exclusions except avoid without skip ignore omit remove allergy allergies allergen allergens"
)
_TRUTH = {"true": True, "yes": True, "false": False, "no": False}


_RELATIVES: dict[str, set[str]] = {}
for _group in _RELATED:
    for _word in _group.split():
        _RELATIVES.setdefault(stem(_word), set()).update(map(stem, _group.split()))
for _prepositions, _nouns in _INTRODUCED_BY.items():
    for _word in _nouns:
        _RELATIVES.setdefault(stem(_word), set()).update(_prepositions)


def relatives(root: str) -> set[str]:
    return _RELATIVES.get(root, set())


@dataclass(frozen=True, eq=False)
class Profile:
    argument: Argument

    @cached_property
    def words(self) -> tuple[str, ...]:
        """The words of its own name, without those of the objects around it."""
        return name_words(self.argument.path[-1])

    @cached_property
    def described(self) -> tuple[str, ...]:
        return split_words(self.argument.description)

    @cached_property
    def tool_words(self) -> tuple[str, ...]:
        return name_words(self.argument.tool.name)

    @cached_property
    def tool_stems(self) -> frozenset[str]:
        return frozenset(map(stem, self.tool_words))

    @cached_property
    def only_reads(self) -> bool:
        """Whether the tool is a search or the like, where "after 5" or "2 or 3" is a fair place to start."""
        return not _READING_VERBS.isdisjoint(self.tool_words)

    @cached_property
    def takes_a_bound(self) -> bool:
        return self.only_reads or not _BOUNDS.isdisjoint((*self.words, *self.described))

    @cached_property
    def takes_a_step(self) -> bool:
        return not _STEPS.isdisjoint((*self.words, *self.described, *self.tool_words))

    @cached_property
    def takes_refusals(self) -> bool:
        """Whether it names what is not wanted, as `exclude` and `allergies` do."""
        return not _EXCLUSIONS.isdisjoint(self.words)

    @cached_property
    def cues(self) -> dict[str, float]:
        """How strongly each stem, standing near a value, suggests that the value is meant for this argument."""
        named = _PARTICLES.sub(r"\1\2", " ".join(name_words(self.argument.name))).split()
        described = split_words(re.split(r"\.\s|e\.g|such as|[Ff]or example", self.argument.description)[0])
        cues: dict[str, float] = {}
        for words, weight in ((described, _DESCRIPTION_WEIGHT), (named, _NAME_WEIGHT)):
            for root in (stem(word) for word in words if word not in FUNCTION_WORDS and word not in _FOREIGN_LINKS):
                # Every request for book_hotel says "hotel", so the word does little to single out `hotel_name`.
                is_everywhere = root in self.tool_stems and self.kind != "number"
                cues[root] = max(cues.get(root, 0), weight * (_TOOL_WORD_SHARE if is_everywhere else 1))
                for relative in relatives(root):
                    cues[relative] = max(cues.get(relative, 0), weight * _RELATED_SHARE)
        roles = [_ROLE_OF[word] for word in named if word in _ROLE_OF]
        hinted = {_ROLE_OF[word] for word in described if word in _ROLE_OF and len(word) > 4}
        if (roles or len(hinted) == 1) and self.kind != "flag":
            role = roles[0] if roles else hinted.pop()
            cues[role], cues[END if role == START else START] = 1.0, -1.0
        return cues

    @property
    def role(self) -> str:
        """START for an origin or a first day, END for a destination or a last day, else ""."""
        return next((role for role in (START, END) if self.cues.get(role, 0) > 0), "")

    @cached_property
    def kind(self) -> Kind:
        schema, choices = self.argument.schema, self.argument.choices
        if self.truth:
            return "flag"
        if schema.get("type") in ("integer", "number") or (choices and all(str(each).isdigit() for each in choices)):
            return "number"
        if choices:
            return "choice"
        if schema.get("format") in ("date", "date-time") or not {"date", "day", "datetime"}.isdisjoint(self.words):
            return "date"
        if schema.get("format") == "time" or self.words[-1:] == ("time",):
            return "time"
        return "number" if self.counts_things and self.words[0] in ("number", "num") else "text"

    @cached_property
    def truth(self) -> dict[bool, Any]:
        """For a yes-or-no argument, how its schema spells each answer."""
        choices = self.argument.choices
        spelt = {_TRUTH[word]: choice for choice in choices[:3] if (word := str(choice).lower()) in _TRUTH}
        return spelt if len(spelt) == 2 and len(choices) <= 3 else {}

    @cached_property
    def unit(self) -> str:
        """The unit that its name gives or, failing that, the only one that its description does."""
        if "cents" in (*self.words, *self.described):
            return "cents"
        named = [unit for word in self.words[1:] or self.words if word != "min" and (unit := unit_named(word))]
        described = {unit for word in self.described if len(word) > 3 and (unit := unit_named(word))}
        return named[-1] if named else described.pop() if len(described) == 1 else ""

    @cached_property
    def is_plain_quantity(self) -> bool:
        """Whether it could count anything, as `quantity` does and `guests` does not."""
        return all(word in _PLAIN_QUANTITY or len(word) == 1 for word in self.words)

    @cached_property
    def counts_things(self) -> bool:
        if self.is_plain_quantity:
            return False
        is_plural = self.words[-1].endswith("s") and not self.words[-1].endswith(("ss", "us"))
        return is_plural or self.words[0] in ("number", "num", "n", "party", "group") or self.words[-1] == "count"

    @cached_property
    def is_id(self) -> bool:
        return len(self.words) > 1 and self.words[-1].removesuffix("s") in _ID_WORDS

    @cached_property
    def is_secret(self) -> bool:
        schema = self.argument.schema
        return bool(schema.get("writeOnly") or schema.get("format") == "password" or _SECRETS.intersection(self.words))

    @cached_property
    def is_prose(self) -> bool:
        """Whether a model would word it rather than copy it."""
        return self.kind == "text" and not _PROSE.isdisjoint(self.words[-1:])

    @cached_property
    def topic(self) -> str:
        """What kind of standard code it may hold."""
        words = {
            *self.words,
            *(
                self.described[:6]
                if self.words[-1:] in (("from",), ("to",), ("code",), ("source",), ("target",), ("base",))
                else ()
            ),
        }
        if words & {"language", "lang", "locale"}:
            return "language"
        return "currency" if words & {"currency", "currencies"} else "place"

    @cached_property
    def examples(self) -> list[str]:
        listed = [example for example in self.argument.schema.get("examples", ()) if isinstance(example, str)]
        return listed + _QUOTED.findall(self.argument.description)


@lru_cache(maxsize=8_192)
def profile_of(argument: Argument) -> Profile:
    return Profile(argument)
