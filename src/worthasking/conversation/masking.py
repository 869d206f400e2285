"""Secrets, and how they are kept out of whatever is shown or stored.

A field is secret by its schema or its name. In text, a secret gives itself away by its shape, by a label before it or
by its column's heading. One that was found is also hidden wherever it recurs, even mistyped. Every search is linear.
"""

import functools
import html
import json
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote_plus

import regex
from rapidfuzz import process
from rapidfuzz.distance import OSA

from worthasking.conversation.messages import Part
from worthasking.conversation.search import lowered
from worthasking.conversation.tools import branches, leaves

HIDDEN = "(hidden)"

_MAX_SECRETS_SEARCHED = 100  # any more are matched only as whole words
_MAX_REPLY_WORDS = 12
_MIN_NEAR_CHARACTERS, _MAX_NEAR_CHARACTERS, _MIN_SIMILARITY = 8, 200, 0.8

_NAMES = (
    r"pass ?(?:word|wd|code|phrase)s?|secrets?|credentials?|ssn|cvv|cvc|t?otp|mnemonic|social security"
    r"|(?:api|private|access|auth|encryption|signing|license|master|session|subscription|ssh) ?keys?"
    r"|(?:card|cc) ?(?:number|num|no|verification)|(?:security|verification|access|mfa|recovery|seed) (?:code|phrase)"
    r"|connection string|(?:tax|national) id"
)
_LAST_NAMES = r"token|pin|pwd?|pass|auth(?:orization)?|cookie|jwt|bearer"
_FOREIGN_NAMES = r"passwort|kennwort|contraseña|senha|mot de passe|пароль|密[码碼钥鑰]|api[鍵键]|パスワード|비밀번호"
_NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d{3,}$")
_SECRET_NAME = re.compile(
    rf"\b(?:{_NAMES})\b|pass ?(word|wd|code|phrase)s?\b"
    rf"|(token|\b({_LAST_NAMES}|credit card))( (code|number|value|header))?$"
)
# `secret_name` and `password_length` speak of a secret, `page_token` is a bookmark, and `credit_card_2198526` an id.
_PUBLIC_NAME = re.compile(
    r"\b((?<!tax )(?<!national )ids?|names?|arn|type|length|path|file|policy|count|expiry|at|\d+)$"
    r"|\b(page|next|pagination|continuation|sync|max|map) ?token$|\b(boarding|day|season) pass$"
)
_CUE = re.compile(
    f"({_FOREIGN_NAMES})|(?:{_NAMES}|{_LAST_NAMES})".replace(" ", "[ _-]")
    + r"[a-z0-9_-]{0,40}(?: (?:code|number|key)\b)?"
)
_NAME_START = regex.compile(r"(?r)(?:[A-Za-z]{1,20} )?([A-Za-z0-9_-]{0,40})")
# What joins a label to its value: a tag, a sign or a `value` field; a flag's space; or the words of a sentence.
_LINK = re.compile(
    r"""(?P<sign>(?:\ [^<>\n]{0,80}|["'])?>\s{0,40}(?:<!\[CDATA\[)?(?=(?P<element>[^<]{1,500}?)(?:\]\]>)?\s{0,40}</)
    |(?:\\{0,15}["'`]|\*\*)?\]?(?:,?\s{0,40}\\{0,15}["']?[Vv]alue\\{0,15}["']?)?
        [ \t]{0,40}(?:=>|:=|[:=：](?!:|//|=\ ))(?:\*\*(?=\ ))?[ \t]{0,40}(?![ \t\r\n]))
    |(?P<verb>(?:(?:,|\ (?:for|on|of|to|now|I))\ (?:(?!and\ )\S{1,40}(?<![.?!])\ ){0,6}?|\ )
        (?:is|was|ist|lautet|es|est|é)(?:\ (?:now|still|actually))?[:,]?\s|['’]s\ |\ ?[是為为は는은][:：]?\ ?)
    |(?:\ to\ use:|\ (?:to|of|as|[-–—])|,)?[ \t]{1,40}|:\s{1,40}|(?<=[^\x00-\x7f])""",
    re.VERBOSE,
)
_VALUE = re.compile(
    r"""(?P<quote>\\{0,15}["'`])(?P<quoted>(?s:.)*?)(?<!\\)(?P=quote)
    |[“‘「]\ ?(?P<typeset>[^”’」\n]{1,200})|\[(?P<list>[^\[\]{}]{1,500})\]
    |(?:\\{0,15}["'`]|\*\*)?(?:(?:Basic|Bearer|Token|Digest)\ )?
        (?P<bare>\d{3,6}(?:[ -]\d{2,6}){1,4}\b|[^\s"'`<>{}\[\],;&\u3000-\uffef]
            (?:[^\s"'`<\u3000-\uffef,;&]|[,;&](?![\w-]{1,40}[=:])(?=\w)|;\ (?=[\w-]{1,40}=))*+)""",
    re.VERBOSE,
)
_PHRASE = re.compile(r"(?P<bare>[a-z]+(?: [a-z]+)++)")
_SHAPES = regex.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(?:-(?!----END)[^-]*)*(?:-----END [A-Z ]*-----)?"
    r"|(?<![\w-])(?:(?:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|AIza)(?=[\w-]{0,64}[0-9A-Z])[\w-]{16,}"
    r"|(?:AKIA|ASIA)[0-9A-Z]{16}\b|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|Bearer \K[\w.~+/=-]{16,}|\d{3}-\d\d-\d{4}(?![\w-])"
    r"|(?<!\d\.)(?P<card>(?:4\d|5[1-5]|2[2-7]|6[0245]|35)(?:[ -]?\d){14}|3[47](?:[ -]?\d){13})(?!\w)"
    r"""|(?:curl\b.{0,200}? (?:-u|--user)[ =][^\s:]{1,80}:|(?:mysql|sshpass).{0,200}? -p["']?)\K[^\s"'\\]+)"""
    r"|://[^\s:/@]*:\K[^\s/]+(?=@)"
)
_HEADING = r'(?: {0,40}+(?:\\{0,15}"[^"\\\n]{0,60}+\\{0,15}"|[\w #/().\ufeff-]{0,60}+))'
_HEADINGS_BEFORE = regex.compile(
    rf"""(?rm)(?:^|["'])((?:{_HEADING}[,;\t|]){{0,500}})[ \ufeff]?(?:\\{{0,15}}")?[\w -]{{0,60}}"""
)
_HEADINGS_AFTER = re.compile(rf'\\{{0,15}}"? *+(?:[,;\t|]{_HEADING})*+(\r*+\n)?')
_CELL = (
    r' *+(?P<cell>(?P<q>\\{0,15}")(?:(?P=q){2}|(?!(?P=q))(?s:.)){0,4000}(?P=q)'
    r"""|(?:(?!\\{0,15}["'](?:[]}]|, ?\\{0,15}["']|$))[^SEPARATOR\r\n])*+)(?P<end>[SEPARATOR]|\r*+\n|)"""
)
# What stands after a label in code, or in "my password is wrong", and is no secret.
_NO_SECRET = re.compile(
    r"(?i)\W*+(?:hidden\W*|null|none|nil|true|false|undefined|str|string|int|bool|await|not?|yes|ok|okay|sure|thanks"
    r"|sorry|why|what|an?|and|the|my|your|this|that|it|in|on|at|to|for|too|also|very|set|wrong|(?:in)?(?:correct|valid)"
    r"|empty|weak|fine|right|safe|missing|required|expired|reset)?"
)
# Words, names in code, small numbers, prices and addresses.
_ORDINARY = re.compile(
    r"[(`]?(?:[^\W\d_][^\W\dA-Z_]*+(?:[A-Z][a-z]{2,}+|[ '’./-][^\W\d_][^\W\dA-Z_]*+)*+|[A-Z]++|\d{1,2}|[$€£][\d,.]++"
    r"|[\w.+-]++@[\w-]++\.[a-z.]++|https?:\S++|\$[{(]?[A-Z_]++)[)}`!]?"
)
_CODE = re.compile(r"[(@^:]?[A-Za-z_.]++(?:[\d_]*+[(\[].*)?")
_PASSWORD = re.compile(r"(?i)pass.?(?:word|wd|code)|phrase|mnemonic|[^\x00-\x7f]|^(?:passwort|kennwort|senha|mot de)")
_EVERYDAY_NAME = re.compile(r"(?i)pass|auth|authorization|cookie|credentials?")
_CARD_ID = re.compile(r"[a-z_]*card_\d{1,11}")
_REQUEST = re.compile(r"(?i)[?？]|\b(?:please|enter|provide|tell|give|send|share|paste|type|confirm|need)\b")
_ESCAPED_SPACE = re.compile(r"\\(?<!\\\\)\\*+([nrt])")
_WORDS = re.compile(r"""[^\s"'`“”‘’,;<>()\[\]{}\\\u3000-\uffef]+"""), re.compile(r"[A-Za-z0-9_-]+")

_Span = tuple[int, int, bool]
"""Where a secret starts and ends, and whether it is sure enough to be hidden elsewhere too."""


def is_secret(name: str, schema: Mapping[str, Any] = {}) -> bool:
    """Return whether a field holds a secret. A switch or a choice from a list does not, whatever it is called."""
    parts = branches(schema, schema) if schema else ()
    is_listed = schema.get("type") == "boolean" or "enum" in schema
    return any(map(_is_marked_secret, parts)) or (not is_listed and _is_secret_name(name))


def _is_marked_secret(part: Mapping[str, Any]) -> bool:
    return part.get("writeOnly") is True or part.get("format") == "password"


def masked(value: Any, schema: Mapping[str, Any] = {}) -> Any:
    """Return a copy of JSON data with every secret field hidden, at any depth."""
    return _masked(value, "", [schema], schema, [])


def secrets_in(value: Any, schema: Mapping[str, Any] = {}) -> list[str]:
    """Return, as text, the values that `masked` hides."""
    found: list[str] = []
    _masked(value, "", [schema], schema, found)
    return [secret for secret in dict.fromkeys(found) if secret != HIDDEN]


def conversation_secrets(parts: Sequence[Part], schemas: Mapping[str, Mapping[str, Any]] = {}) -> list[str]:
    """Return every secret of a conversation, those of calls and of the user first. `schemas` are by tool name."""
    first: list[str] = []
    others: list[str] = []
    question = ""
    for part in parts:
        found = first if part.kind in ("call", "user") else others
        if part.kind == "call" or (part.kind in ("result", "error") and _CUE.search(part.text.lower())):
            with suppress(ValueError, RecursionError):
                found += secrets_in(json.loads(part.text), schemas.get(part.tool, {}))
        found += _values(part.text)
        if part.kind == "user":
            found += _replied(question, part.text)
        question = {"user": "", "assistant": part.text}.get(part.kind, question)
    return list(dict.fromkeys(first + others))


class Masker:
    """A function from a text to that text without these secrets, their near copies, or any that it gives away."""

    def __init__(self, secrets: Iterable[Any] = ()) -> None:
        known = [each for each in dict.fromkeys(map(str, secrets)) if each.strip()]
        self._known, searched = set(known), known[:_MAX_SECRETS_SEARCHED]
        self._spellings = {lowered(each) for secret in searched for each in _spellings(secret)}
        self._long = [lowered(each) for each in searched if _MIN_NEAR_CHARACTERS <= len(each) <= _MAX_NEAR_CHARACTERS]

    def __call__(self, text: str) -> str:
        pieces, position = [], 0
        for start, end, _ in sorted([*_spans(text), *self._copies(text)]):
            if start >= position:
                pieces += [text[position:start], HIDDEN]
            position = max(position, end)
        return "".join(pieces) + text[position:]

    def _copies(self, text: str) -> Iterator[_Span]:
        lower, plain = lowered(text), _unescaped(text)
        for spelling in self._spellings:
            end = 0
            while (start := lower.find(spelling, end)) >= 0:
                end = start + len(spelling)
                is_whole_word = not re.search("[A-Za-z0-9]", plain[start - 1 : start] + plain[end : end + 1])
                if (len(spelling) > 6 or is_whole_word) and not text.startswith(HIDDEN, start - 1):
                    yield start, end, False
        for pattern in _WORDS if self._long or len(self._known) > _MAX_SECRETS_SEARCHED else ():
            if copies := {word for word in set(pattern.findall(plain)) if self._is_copy(word.rstrip(".:?"))}:
                words = (word for word in pattern.finditer(plain) if word[0] in copies)
                yield from ((word.start(), word.start() + len(word[0].rstrip(".:?")), False) for word in words)

    def _is_copy(self, word: str) -> bool:
        """Whether a word is a secret, mistyped or cut short. `client_secret` is no copy of "my_client_secret"."""
        if word in self._known or len(word) < _MIN_NEAR_CHARACTERS:
            return word in self._known
        lower, scorer = word.lower(), OSA.normalized_similarity
        is_near = process.extractOne(lower, self._long, scorer=scorer, score_cutoff=_MIN_SIMILARITY)
        is_cut = len(word) >= 2 * _MIN_NEAR_CHARACTERS and any(each.startswith(lower) for each in self._long)
        return bool(is_near or is_cut) and (bool(re.search(r"\d", word)) or not _is_secret_name(word))


def mask_text(text: str, secrets: Iterable[Any] = ()) -> str:
    """Return the text without these secrets and its own, wherever they recur."""
    return Masker([*secrets, *_values(text)])(text)


def scrubbed(value: Any, secrets: Iterable[Any]) -> Any:
    """Return a copy of JSON data without these secrets and its own, in any key, string or number."""
    own = [secret for leaf in dict.fromkeys(leaves(value)) for secret in _values(leaf)]
    return _scrubbed(value, functools.cache(Masker([*secrets, *own])))


def _scrubbed(value: Any, hide: Callable[[str], str]) -> Any:
    if isinstance(value, Mapping):
        return {_scrubbed(key, hide): _scrubbed(item, hide) for key, item in value.items()}
    if isinstance(value, list):
        return [_scrubbed(item, hide) for item in value]
    shown = hide(text := str(value))
    return value if shown == text or value is None or isinstance(value, bool) else shown


def _values(text: str) -> list[str]:
    """Return the secrets that a text gives away, and that are sure enough to be hidden elsewhere too."""
    return [text[start:end] for start, end, is_sure in _spans(text) if is_sure and end - start > 2]


def _spans(text: str) -> Iterator[_Span]:
    text = _unescaped(text)
    # A long search lets go of the GIL, or it would hold an event loop from a thread.
    for shape in _SHAPES.finditer(text, concurrent=len(text) > 10_000):
        if not shape["card"] or _passes_luhn(shape[0]):
            yield *shape.span(), not (_ORDINARY.fullmatch(shape[0]) or _NO_SECRET.fullmatch(shape[0]))
    value_end = table_end = 0
    for start, end, name in _labels(text):
        if start >= table_end:
            table_end = yield from _in_columns(text, table_end, start, end)
        if start >= value_end and (link := _LINK.match(text, end)):
            value_end = yield from _after_label(text, link, name)


def _labels(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield each name of a secret, after its place."""
    for cue in _CUE.finditer(lowered(text)):
        before = _NAME_START.match(text, 0, cue.start())
        assert before  # it can be empty
        name = text[before.start(1) : cue.end()]
        if cue[1] or (name != "PASS" and _is_secret_name(name) and _is_secret_name(text[before.start() : cue.end()])):
            yield before.start(1), cue.end(), name


def _after_label(text: str, link: re.Match[str], name: str) -> Generator[_Span, None, int]:
    """Yield a label's value, and return how far it was read. In a sentence, an ordinary word is seldom the secret."""
    phrase = name.lower().endswith(("phrase", "mnemonic")) and _PHRASE.match(text, link.end())
    if not (value := link if link["element"] else phrase or _VALUE.match(text, link.end())):
        return link.end()
    kind = "element" if link["element"] else str(value.lastgroup)
    start, secret = value.start(kind), value[kind].rstrip("\\.:?)]}*" if kind == "bare" else "\\")
    is_code = kind == "bare" and not (link["verb"] or " of " in link[0]) and _CODE.fullmatch(secret)
    is_odd, is_password = not (is_code or _ORDINARY.fullmatch(secret)), bool(_PASSWORD.search(name))
    if link["sign"] or name.startswith("-"):
        is_secret, is_sure = not secret.startswith("--"), is_odd or (is_password and kind != "bare")
    elif kind == "bare":
        is_stated = bool(link["verb"]) and is_password and not secret.endswith(("ed", "ing", "ly"))
        is_secret = is_sure = is_stated or (is_odd and not _EVERYDAY_NAME.fullmatch(name))
    else:
        is_secret = is_sure = bool(is_odd or is_password or link["verb"]) and not _EVERYDAY_NAME.fullmatch(name)
    if is_secret and not _NO_SECRET.fullmatch(secret):
        yield start, start + len(secret), is_sure
        return value.end(kind)
    return value.end() if kind == "bare" and len(secret) > _MAX_NEAR_CHARACTERS else link.end()


def _in_columns(text: str, earliest: int, start: int, end: int) -> Generator[_Span, None, int]:
    """If a label heads a column of CSV or Markdown, yield the table's secret cells. Return how far it was read."""
    after = _HEADINGS_AFTER.match(text, end)
    assert after  # it can be empty
    before, position = after[1] and _HEADINGS_BEFORE.match(text, earliest, start), after.end()
    headings = text[before.start(1) : position].rstrip() if before else ""
    separator = max(",;\t|", key=headings.count)
    names = [name.strip('\\" ') for name in headings.split(separator)]
    if sum(bool(name.strip(",;")) for name in names) < 2:  # one argument on a line of code
        return position
    secret = {at: name.lower() for at, name in enumerate(names) if len(name.split()) <= 3 and _is_secret_name(name)}
    cells, column = re.compile(_CELL.replace("SEPARATOR", separator)), 0
    while secret and (cell := cells.match(text, position)) and (column or cell["end"] == separator):
        if column in secret and not _NO_SECRET.fullmatch(value := cell["cell"].strip('\\"` ')):
            is_odd = not (_ORDINARY.fullmatch(value) or _CODE.fullmatch(value))
            if is_odd or secret[column] != "token":
                yield (at := text.index(value, position)), at + len(value), is_odd
        position, column = cell.end(), column + 1 if cell["end"] == separator else 0
    return position


def _replied(question: str, reply: str) -> list[str]:
    """Return what may be the secret in a short reply, if the assistant has just asked for one."""
    if len(reply.split()) > _MAX_REPLY_WORDS:
        return []
    sentences = re.split(r"(?<=\D[.?!])\s", re.sub(r"\b(your|the) key\b", "API key", question))
    if not any(_REQUEST.search(sentence) and any(_labels(sentence)) for sentence in sentences):
        return []
    whole, words = reply.strip().strip("\"'`."), [word.rstrip(".:?") for word in _WORDS[0].findall(reply)]
    is_bare = len(reply.split()) == 1 or whole.replace(" ", "").isdigit()
    found = [whole] if is_bare else [word for word in words if not _ORDINARY.fullmatch(word)]
    return [each for each in found if not _NO_SECRET.fullmatch(each.rstrip("!?"))]


def _spellings(secret: str) -> set[str]:
    escaped = [json.dumps(secret, ensure_ascii=is_ascii)[1:-1] for is_ascii in (True, False)]
    spellings = {secret, repr(secret)[1:-1], quote_plus(secret, errors="replace"), html.escape(secret), *escaped}
    if (digits := secret.replace(" ", "").replace("-", "")).isdigit():
        spellings |= {gap.join(re.findall(r"\d{1,4}", digits)) or secret for gap in ("", " ", "-")}
    return spellings | {json.dumps(each)[1:-1] for each in escaped}


def _unescaped(text: str) -> str:
    """Return the text with each escaped line break or tab made real. Like `lowered`, it moves no character."""
    spaces = {"n": "\r\n", "r": "\r\r", "t": " \t"}
    return _ESCAPED_SPACE.sub(lambda it: spaces[it[1]].rjust(len(it[0]), spaces[it[1]][0]), text)


@functools.lru_cache(maxsize=4096)
def _is_secret_name(name: str) -> bool:
    words = " ".join(_NAME_WORD.findall(name)).lower()
    return bool(_SECRET_NAME.search(words)) and not _PUBLIC_NAME.search(words)


def _masked(value: Any, name: str, schemas: list[Any], root: Mapping[str, Any], found: list[str]) -> Any:
    if value is None or isinstance(value, bool):
        return value
    parts = list(branches(schemas, root))
    is_public = any("enum" in part for part in parts) or (isinstance(value, str) and _CARD_ID.fullmatch(value))
    if any(map(_is_marked_secret, parts)) or (_is_secret_name(name) and not is_public):
        found += leaves(value)
        return HIDDEN
    if isinstance(value, Mapping):
        return {
            key: _masked(item, str(key), [_schema_of(str(key), part) for part in parts], root, found)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        items = [part.get(key) for part in parts for key in ("items", "prefixItems")]
        return [_masked(item, "", items, root, found) for item in value]
    return value


def _schema_of(name: str, parent: Mapping[str, Any]) -> Any:
    others = [parent.get("additionalProperties"), *parent.get("patternProperties", {}).values()]
    return parent.get("properties", {}).get(name, others)


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
