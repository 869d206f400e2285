"""What kind of value an argument holds, and whether its tool only reads.

A *reference* points at something that exists, so it needs a source. A *decision* is the user's to make. The rest is the
model's *own* work. Each kind has several shapes, which say how a value is looked for. The kind comes from the schema,
the names and the value; the words below are those of programming interfaces in general.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal

from worthasking.conversation.tools import Tool
from worthasking.gate.arguments import Argument
from worthasking.language import name_words, word_set

Kind = Literal["reference", "decision", "own"]

SHAPES: dict[Kind, tuple[str, ...]] = {
    "reference": ("id", "email", "url", "path"),
    "decision": ("name", "place", "number", "date", "choice", "boolean"),
    "own": ("text", "message", "query", "code", "setting"),
}
KIND_OF: dict[str, Kind] = {shape: kind for kind, shapes in SHAPES.items() for shape in shapes}

EMAIL = re.compile(r"[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+", re.ASCII)
URL = re.compile(r"(?:[a-z][a-z0-9+]{1,12}://|www\.)[^\s<>\"'`)\]]*[^\s<>\"'`)\].,;:!?]", re.IGNORECASE)
_PATH = re.compile(r"(?:~|\.{1,2}|[A-Za-z]:)?[/\\][^\n]*|[\w.-]+(?:/[\w.-]+)*\.[a-z][a-z0-9]{0,4}")
_DATE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?(?:[T ].{1,32})?|\d\d?[-/.]\d\d?[-/.]\d{4}.{0,12}|\d\d?:\d\d.{0,12}")
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?")
_CODE = re.compile(r"(?=.*\d.*\d)(?=.*[A-Za-z#])[#\w.:-]{4,}|0\d{3,}", re.ASCII)
_LISTING = re.compile(
    r"""\[(['"][^\]]{1,600})\]|\((\w+(?:/\w+)+)\)|(['"][\w -]{1,30}['"](?:,? (?:or |and )?['"][\w -]{1,30}['"])+)"""
    r"|(?:[Oo]ptions|[Vv]alues|[Oo]ne of)(?: are)?:? (\w+(?:, (?:or )?\w+)+)"
)
GIVES_EXAMPLES = re.compile(r"e\.g|such as|example|like|format", re.IGNORECASE)
_SAFE_SWITCH = re.compile(r"dry|preview|draft|verbose|complete|done|success", re.IGNORECASE)
_MAX_NAME_WORDS = 8

# By the last word of an argument's name that says anything.
_SHAPE_BY_NOUN = {
    noun: shape
    for shape, nouns in {
        "id": """id uuid guid sku isbn iban zip zipcode postcode phone mobile tel account username login handle token
            password passwd secret pin ssn cvv arn sha hash ref reference ip host hostname recipient receiver payee
            assignee""",
        "email": "email mail cc bcc",
        "url": "url uri link href website endpoint webhook",
        "path": "path file filename filepath dir directory folder cwd workdir",
        "place": "city location loc address destination origin place country state region town airport station venue",
        "date": "date day time datetime timestamp deadline birthday dob when since until",
        "message": "message msg body subject comment reply note memo tweet caption greeting",
        "query": "query q search keyword term sql filter where condition jql",
        "code": "command cmd script regex pattern glob selector xpath expression function formula diff patch str arg",
        "text": """thought reasoning reason summary description content text prompt question answer explanation title
            heading headline label tag instruction plan context topic feedback detail rationale statement input""",
        "setting": """limit offset page cursor timeout radius depth retry sort format verbose debug encoding
            latitude longitude lat lon lng
            precision field column attribute header range line seed indent style risk x y coordinate threshold schema
            remote projection pipeline wait delay interval""",
    }.items()
    for noun in nouns.split()
}
_MODEL_CHOICES = word_set(
    """action command operation op mode format sort order by direction level priority severity sentiment intent label
    reason risk field verbosity encoding strategy engine model output style"""
)
_LIMITS = word_set("max maximum top num n number page per batch")
_LIMITED = word_set("result row item record entry line length char token size k n count page depth hit byte view")
_SHARED_CODES = word_set("pin password passwd cvv recipient receiver payee assignee")
_SENDS = word_set(
    "send post reply mail email tweet sms notify publish message comment dm whatsapp to recipient recipients channel"
)
_PEOPLE = word_set("contact people person directory user colleague")
_USES = word_set("play watch buy rent purchase borrow delete remove open")
_DESTROYS = word_set("delete remove rm drop destroy terminate kill purge wipe erase cancel stop")
_CONVENTIONS = word_set("primary default me self main master origin head latest")
_SLUG = re.compile(r"[a-z0-9]+(?:[-_/][a-z0-9]+)+")
_ACTIONS = ("command", "action", "operation", "op")
_OWN_LISTS = word_set("todo todos plan steps task_list")
_EMPTY_NOUNS = word_set("name number no num code value list string new old from to m sec second px")
READS = word_set(
    """get list search find read fetch query look lookup retrieve view show display describe check count calculate
    compute convert estimate compare analyze analyse summarize summarise extract browse inspect validate verify think
    ls cat grep glob tail head diff status log info stat translate geocode predict recommend suggest explore
    preview select"""
)
UPDATES = word_set("update edit modify patch set")
_CREATES = word_set("create write save make mkdir touch new add generate export download copy cp move mv rename output")
WRITES = _CREATES | word_set(
    """set update edit modify change delete remove rm drop cancel send post put submit pay transfer refund book reserve
    buy sell purchase place order schedule reschedule execute run start stop restart deploy install upload share invite
    assign close open apply insert replace commit push merge reset clear mark forward reply return exchange play turn
    register enable disable lock unlock approve reject archive publish notify call charge grant revoke checkout"""
)


def singular(word: str) -> str:
    if word.endswith("ies"):
        return f"{word[:-3]}y"
    return word[:-1] if word.endswith("s") and not word.endswith(("ss", "us")) else word


@lru_cache(maxsize=4_096)
def nouns_of(name: str) -> tuple[str, ...]:
    """Return the words of a name in the singular, without digits."""
    return tuple(singular(word) for word in name_words(re.sub(r"\d+", " ", name)))


@lru_cache(maxsize=4_096)
def only_reads(tool: Tool) -> bool:
    """Return whether a tool changes nothing, by MCP's annotation, its name or its description. Unknown is no."""
    if isinstance(hint := tool.annotations.get("readOnlyHint"), bool):
        return hint
    opening = tool.description.lower().rpartition("description:")[2].partition(". ")[0]
    by_name = name_only_reads(tool.name)
    return bool(_only_reads([singular(word) for word in name_words(opening)[:5]]) if by_name is None else by_name)


@lru_cache(maxsize=4_096)
def name_only_reads(name: str) -> bool | None:
    return _only_reads(name_words(name))


def _only_reads(words: Sequence[str]) -> bool | None:
    """Go by the first verb, and any that is joined to it: `get_order` reads, and `get_or_create` does not."""
    verbs = [(place, verb) for place, word in enumerate(words) if (verb := _verb(word))]
    joined = [verb for place, verb in verbs[1:] if words[place - 1] in ("and", "or", "then")]
    return all(verb in READS for verb in (verbs[0][1], *joined)) if verbs else None


def _verb(word: str) -> str:
    return next((each for each in (word, word.removesuffix("e")) if each in READS or each in WRITES), "")


def destroys(name: str) -> bool:
    return not _DESTROYS.isdisjoint(name_words(name))


def call_only_reads(tool: Tool, arguments: Mapping[str, Any]) -> bool:
    """Return whether a call changes nothing, by its tool or by a listed action such as `command="view"`."""
    listed = tool.schema.get("properties", {})
    actions = [str(arguments[name]) for name in _ACTIONS if name in arguments and "enum" in str(listed.get(name))]
    return bool(name_only_reads(actions[0])) if actions else only_reads(tool)


def can_find(tool_name: str, argument: Argument) -> bool:
    """Return whether a tool's name says that it finds this argument's values, as `list_payees` does for `payee_id`."""
    words, wanted = set(nouns_of(tool_name)), set(nouns_of(argument.path[-1])) - _EMPTY_NOUNS - {"id"}
    is_a_person = shape_of(argument, None) == "email" or not wanted.isdisjoint(("to", "recipient", "assignee"))
    wanted |= _PEOPLE if is_a_person else set()
    return not words.isdisjoint(("list", "search", "find", "lookup", "look")) and not words.isdisjoint(wanted)


def creates(tool: Tool, arguments: dict[str, Any]) -> bool:
    """Return whether a call makes something new, by its tool's name or by an argument such as `command="create"`."""
    actions = [value for name, value in arguments.items() if name in _MODEL_CHOICES and isinstance(value, str)]
    return not _CREATES.isdisjoint([*name_words(tool.name), *actions]) and not only_reads(tool)


@lru_cache(maxsize=4_096)
def description_of(argument: Argument) -> str:
    """Return an argument's description, or its entry in a docstring that the tool has for a description."""
    entry = rf"(?m)^([ \t]*){re.escape(argument.path[-1])}(?: ?\([^)\n]*\))? ?:(.*(?:\n\1[ \t]+.*)*)"
    match = None if argument.description else re.search(entry, argument.tool.description)
    return match[2] if match else argument.description


@lru_cache(maxsize=4_096)
def listed_in_words(argument: Argument) -> tuple[str, ...]:
    """Return the values that only a description lists, as in "one of 'buy', 'sell'" or "(buy/sell)"."""
    description = description_of(argument)[:2_000]
    if not (match := _LISTING.search(description)) or GIVES_EXAMPLES.search(description[: match.end()]):
        return ()
    return tuple(
        each.strip() for each in re.findall(r"\w[\w -]*", re.sub(r"\b(?:or|and) ", ",", match[match.lastindex or 0]))
    )


def id_form(token: str) -> str:
    """Return what ids of one sort have in common, or "" for a plain word."""
    token = token.lstrip("#")
    if "@" in token:
        return "@"
    if len(token) < 3 or not (any(map(str.isdigit, token)) or (token.isupper() and len(token) > 4)):
        return ""
    if token.isalnum():
        return f"{'9' if token.isdigit() else 'A'}{len(token)}"
    return re.sub(r"\d", "9", re.sub(r"[A-Za-z]+(?:_[A-Za-z]+)*", "A", token))


def is_postcode(name: str) -> bool:
    return not word_set("zip zipcode postcode postal").isdisjoint(nouns_of(name))


def identifies(argument: Argument, value: Any) -> bool:
    """Return whether a value stands for one thing or person, as an order's id does and a postcode does not."""
    is_shared = is_postcode(argument.path[-1]) or not _SHARED_CODES.isdisjoint(nouns_of(argument.path[-1]))
    return shape_of(argument, value) in ("id", "email") and not is_shared


def shape_of(argument: Argument, value: Any, kind: Kind | None = None) -> str:
    """Return the shape of one value, or of an argument that has none. `kind` is the user's own word on it."""
    shape = _shape(argument, value)
    if kind is None or KIND_OF[shape] == kind:
        return shape
    return "number" if kind == "decision" and isinstance(value, int | float) else SHAPES[kind][0]


def _only_thinks(tool: Tool) -> bool:
    return "think" in tool.name.lower() and "thought" in tool.schema.get("properties", ())


def _shape(argument: Argument, value: Any) -> str:
    nouns = nouns_of(argument.path[-1])
    is_in_own_list = argument.path[0] in _OWN_LISTS and len(argument.path) > 1
    if is_in_own_list or _only_thinks(argument.tool):
        return "text"  # the model's notes to itself
    if isinstance(value, bool) or argument.schema.get("type") == "boolean":
        return "setting" if value is True and _SAFE_SWITCH.search(argument.path[-1]) else "boolean"
    if argument.choices or (isinstance(value, str) and value.lower() in map(str.lower, listed_in_words(argument))):
        is_classifying = nouns[-1:] == ("category",) and not only_reads(argument.tool)
        is_own = is_classifying or not _MODEL_CHOICES.isdisjoint(nouns[-1:]) or "sort" in nouns
        return "setting" if is_own and not destroys(str(value)) else "choice"
    named = _named_shape(argument.path[-1], str(argument.schema.get("format")))
    if nouns[-1:] == ("title",) and (only_reads(argument.tool) or not _USES.isdisjoint(name_words(argument.tool.name))):
        named = "name"  # of something that exists
    if isinstance(value, str):
        return _text_shape(value.strip(), named, argument)
    if value is None and argument.schema.get("type") not in ("integer", "number"):
        return named or "name"
    is_position = nouns in (("start",), ("end",), ("index",))
    return named if named in ("id", "setting") else "setting" if is_position else "number"


@lru_cache(maxsize=4_096)
def _named_shape(name: str, declared_format: str) -> str:
    if declared := {"uri": "url", "uuid": "id", "email": "email"}.get(declared_format):
        return declared
    if declared_format in ("date", "time", "date-time"):
        return "date"
    nouns = nouns_of(name)
    if "sort" in nouns or (nouns and nouns[0] in _LIMITS and nouns[-1] in _LIMITED):
        return "setting"
    if nouns[-1:] in (("number",), ("no",), ("key",)) and len(nouns) > 1 and nouns[-2] not in ("line", "page"):
        return "id"
    if nouns[-1:] in (("limit",), ("range",)) and len(nouns) > 1 and nouns[-2] not in _LIMITED | _LIMITS:
        return ""  # a budget's limit is the user's
    if nouns in (("where", "to"), ("where", "from")):
        return "place"
    if nouns in (("code",), ("old", "string"), ("new", "string")):
        return "code"
    telling = [noun for noun in nouns if noun not in _EMPTY_NOUNS]
    if "email" in telling and telling[-1] == "address":
        return "email"
    return _SHAPE_BY_NOUN.get(telling[-1], "") if telling else ""


def _text_shape(text: str, named: str, argument: Argument) -> str:
    if len(text) < 2_000 and named != "code":
        if EMAIL.fullmatch(text):
            return "email"
        if URL.fullmatch(text):
            return "url"
    if re.fullmatch(r"[@#]\w+", text) and named in ("", "text"):
        return "id" if text[0] == "@" or _CODE.fullmatch(text) else "name"
    if named in ("text", "message"):
        return "message" if _sends(argument.tool) else "text"
    if named and KIND_OF[named] == "own":
        return named
    is_new_name = not named and _SLUG.fullmatch(text) and "create" in name_words(argument.tool.name)
    if is_new_name or (named in ("", "id") and text.lower() in _CONVENTIONS):
        return "text"
    if not named and re.search(r"[={};<>|]|\w\(", text):
        return "code"
    if named and named != "date" and KIND_OF[named] == "reference":
        return named
    if _DATE.fullmatch(text):
        return "date"
    if _NUMBER.fullmatch(text):
        return "number"
    if text.count(" ") >= _MAX_NAME_WORDS + 4 * (named == "place") or "\n" in text:
        return "text"
    if _PATH.fullmatch(text):
        return "path"
    return named or ("id" if _CODE.fullmatch(text) else "name")


@lru_cache(maxsize=4_096)
def _sends(tool: Tool) -> bool:
    """Return whether a tool's text goes out to someone."""
    names = {*name_words(tool.name), *tool.schema.get("properties", {}).keys() - {"message", "comment"}}
    return not only_reads(tool) and not _SENDS.isdisjoint(names)
