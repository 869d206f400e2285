"""Whether the user's words bear out the row that a value picks, or fit another, or fit several."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import islice, takewhile
from typing import Any, NamedTuple

from worthasking.check.amounts import as_number
from worthasking.check.arguments import Argument
from worthasking.check.choices import Choice, choice_of, row_key
from worthasking.check.columns import Columns, amount_in, cells_of
from worthasking.check.context import Context, Leaf, Speech
from worthasking.check.descriptions import UNUSABLE, Fit, Subject, Utterance, fit_rows, outcomes, unknown_name_in
from worthasking.check.effects import UPDATES, WRITES, name_only_reads, nouns_of
from worthasking.check.findings import FAULT_OF, Candidate, Evidence, Pick, Status
from worthasking.check.kinds import is_money
from worthasking.check.plurality import Meant, words_after
from worthasking.check.rivals import gives
from worthasking.conversation.index import Passage
from worthasking.conversation.masking import is_secret
from worthasking.conversation.rows import Row
from worthasking.conversation.search import cell_key, find_whole
from worthasking.language import Text, split_words, stem, word_set
from worthasking.language.lexicon import FUNCTION_WORDS
from worthasking.language.words import vocabulary
from worthasking.lazy import once_per_text

MAX_PICKS = 6

_MAX_MESSAGE_WORDS = 200
_ON_A_SCREEN = word_set("browser click tap hover keyboard playwright puppeteer")
"""What a model clicks is a step on its way, and not the thing that the user spoke of."""
_THINGS = ("id", "email", "name", "place", "url", "path")
_CIRCUMSTANCE = re.compile(
    r"(?i)\b(?:user is|you are|speaker is)(?: currently| now| located)? (?:in|at) ([^.\n]{3,60})"
)
_CLOSED = ("done", "completed", "archived", "deleted", "cancelled", "canceled", "closed", "resolved")
_SORTS = word_set("type kind domain category")
_MAX_COLUMNS_KEPT = 60
_SEARCH_TERMS = word_set("name query q search term keyword")
_VAGUE = word_set("id name number key code new old value to from get by of")


class _Picking(NamedTuple):
    """The values of one argument, and the rows that they were picked from."""

    leaves: list[Leaf]
    choice: Choice


def check_picks(
    context: Context, traced: Mapping[Leaf, Evidence], values: Mapping[Argument, Any]
) -> dict[Leaf, Evidence]:
    """Return new evidence for each value of a write that picks the wrong row, or one of several that fit."""
    if context.call.only_reads or not context.speeches or not context.tool_stems.isdisjoint(_ON_A_SCREEN):
        return {}
    by_argument: dict[Argument, list[Leaf]] = {}
    for leaf in (each for each in context.leaves if _may_pick(context, each, traced[each])):
        by_argument.setdefault(leaf.argument, []).append(leaf)
    picks = [_Picking(it, each) for it in list(by_argument.values())[:MAX_PICKS] if (each := choice_of(context, it[0]))]
    keyed = [each for each in picks if _is_a_key(each.choice, each.leaves[0])]
    found: dict[Leaf, Evidence] = {}
    for leaves, choice in keyed or [each for each in picks if _is_named_for(each.choice, each.leaves[0])]:
        follows_from_its_item = any(it.is_inside(leaves[0].bare) for _, it in picks)
        if not follows_from_its_item or choice.is_inside(leaves[0].bare):
            has_a_question = any(each.status is Status.AMBIGUOUS for each in found.values())
            judged = _judged(context, leaves, choice, traced, values)
            found |= {leaf: it for leaf, it in judged if not (has_a_question and it.status is Status.AMBIGUOUS)}
    if len(keyed) == 1 and len(keyed[0].leaves) == 1 and not any(each.fault for each in found.values()):
        found |= _amounts_of_another_row(context, keyed[0].leaves[0], keyed[0].choice, traced)
    return found


def _amounts_of_another_row(
    context: Context, key: Leaf, choice: Choice, traced: Mapping[Leaf, Evidence]
) -> dict[Leaf, Evidence]:
    """Find one order's total in the refund of another: the amount stands once, and in a neighbour's row."""
    found, own = {}, choice.places_of(key.bare)
    for leaf in (it for it in context.leaves if is_money(it.argument) and traced[it].status is Status.FOUND):
        if any(amount_in(it) == as_number(leaf.value) for at in own for it in choice.rows[at].values()):
            continue
        cells = ((at, name, it) for at, row in enumerate(choice.rows) for name, it in row.items())
        places = [(at, name) for at, name, it in cells if amount_in(it) == as_number(leaf.value)]
        is_elsewhere = len(list(islice(context.places_of(traced[leaf].quote), 2))) > 1
        if own and len(places) == 1 and not is_elsewhere and leaf.argument is leaf.owner:
            why = f"it is the `{places[0][1]:.60}` of another row than the one that `{key.name}` picks"
            found[leaf] = Evidence(status=Status.OTHER_ROW, why=why, message=traced[leaf].message)
    return found


def _may_pick(context: Context, leaf: Leaf, source: Evidence) -> bool:
    if leaf.shape not in _THINGS or (leaf.shape == "path" and not context.destroys):
        return False
    is_in_records = leaf.argument is leaf.owner and leaf.name in context.record_columns
    if is_in_records and source.status in (Status.ABSENT, Status.MISSING):
        return leaf.shape in ("id", "email")
    # A list of objects that is sent back whole, such as a booking's passengers, is kept and not picked.
    is_a_field = len(leaf.argument.path) > len(leaf.owner.path)
    is_resent = (is_a_field or (leaf.argument is not leaf.owner and leaf.shape == "name")) and context.verbs & UPDATES
    return leaf.value is not None and not source.fault and not is_resent


def _is_a_key(choice: Choice, leaf: Leaf) -> bool:
    if leaf.shape in ("id", "path", "url", "place") or len(choice.rows) == 1:
        return leaf.shape != "place"
    is_nearly_unique = len(set(choice.keys)) > 0.8 * len(choice.keys)
    return is_nearly_unique and (leaf.shape == "email" or _is_named_for(choice, leaf) or choice.column == "name")


def _is_named_for(choice: Choice, leaf: Leaf) -> bool:
    return not set(nouns_of(choice.column.rpartition(".")[2])).isdisjoint(nouns_of(leaf.name))


def _judged(
    context: Context,
    leaves: list[Leaf],
    choice: Choice,
    traced: Mapping[Leaf, Evidence],
    values: Mapping[Argument, Any],
) -> Iterator[tuple[Leaf, Evidence]]:
    first = choice.row_of(leaves[0].bare)
    if first and (stray := _of_another_record(context, leaves[0], choice)):
        yield leaves[0], replace(stray, pick=Pick(choice.column, _kept(first)))
        return
    unvouched = [each for each in leaves if not _is_vouched_for(each, traced[each])]
    if not unvouched or _was_settled(context, leaves):
        return
    if len(leaves) == 1 and first and not choice.is_private:
        choice = _of_its_sort(context, leaves[0], choice, first)
        first = choice.row_of(leaves[0].bare)
    usable = {name for name in set().union(*choice.rows) if _is_usable(context, name, choice)}
    columns = Columns([{name: it for name, it in row.items() if name in usable} for row in choice.rows])
    subject = _subject(context, leaves[0], choice)
    fit = fit_rows(columns, _utterances(context, leaves, first), subject)
    for leaf in (each for each in unvouched if choice.is_private or choice.places_of(each.bare)):
        source, own = traced[leaf], [each for each in choice.places_of(leaf.bare) if each in fit.rows]
        status = Status.FITS if fit.has_conditions else Status.CHOSEN
        rows, words = choice.distinct(fit.rows), fit.words
        if choice.is_private and source.fault:
            if not (fit.has_conditions and fit.meant is Meant.ONE and (len(rows) > 1 or own)):
                continue
            status = Status.AMBIGUOUS if len(rows) > 1 else status
        elif not own:
            status = Status.OTHER_ROW
        elif stranger := _stranger(context, columns, fit, own[0], subject):
            status, rows, words = Status.OTHER_ROW, [], stranger
        elif len(leaves) == 1 and fit.meant not in (Meant.NOTHING, Meant.ANY) and context.is_english:
            rows = _rows_still_meant(context, leaf, choice, columns, fit)
            status = Status.AMBIGUOUS if len(rows) > 1 else status
        if status in FAULT_OF:
            pick = _pick(context, leaf, choice, {each: columns.rows[each] for each in sorted(rows)}, values[leaf.owner])
            yield leaf, _held(context, status, replace(pick, words=words), _said(words, fit))
        elif len(choice.rows) > 1:
            fits, stands = f"it is a row that fits {_said(words, fit)}", f"{source.why}, among other rows"
            yield leaf, replace(source, status=status, why=fits if status is Status.FITS else stands)


def _rows_still_meant(context: Context, leaf: Leaf, choice: Choice, columns: Columns, fit: Fit) -> list[int]:
    """Return the row that a value picks, and every other that the user may as well have meant."""
    own = max(set(choice.places_of(leaf.bare)) & set(fit.rows), key=lambda each: fit.marks[each].bit_count())
    wants_several = fit.meant is Meant.SEVERAL and _is_the_object(context, leaf)
    if wants_several or (fit.meant is not Meant.ONE and not fit.has_conditions):
        return [own]
    rivals = choice.distinct(_rivals(context, columns, fit, own, choice.keys))
    rivals = rivals if fit.meant is Meant.ONE else _twins(context, columns, rivals)
    return outcomes(columns, rivals) if _is_opaque(leaf) else rivals


def _twins(context: Context, columns: Columns, rows: list[int]) -> list[int]:
    """Return the first row, and those that differ from it only in a label or two that nobody has spoken of.

    Words that the reader did not understand may tell other rows apart, but hardly these.
    """
    own = columns.rows[rows[0]]
    spoken = {it for each in context.speeches for it in (*each.text.stems, *each.shown.stems)}

    def is_a_twin(row: Row) -> bool:
        shared = [each for each in row.keys() & own.keys() if columns.contents[each] != "id"]
        names = [each for each in shared if row[each] != own[each]]
        ours, theirs = ({stem(it) for name in names for it in split_words(str(each.get(name)))} for each in (own, row))
        is_alike = len(row) > 2 and len(names) <= min(2, len(shared) / 2)
        are_labels = all(columns.contents[name] == "words" for name in names)
        return is_alike and are_labels and spoken.isdisjoint(ours ^ theirs)

    return [each for each in rows if is_a_twin(columns.rows[each])]


def _is_the_object(context: Context, leaf: Leaf) -> bool:
    """Tell the thing that a call acts on from one that it acts with, such as a card. Only the first can be several."""
    return leaf is next(it for it in context.leaves if (it.value is not None and it.shape in _THINGS) or it is leaf)


def _is_opaque(leaf: Leaf) -> bool:
    """Tell an id that says nothing, such as "C-101", from one that names its thing, such as "light.kitchen"."""
    return leaf.shape == "id" and not any(
        len(it) > 3 and it.isalpha() for it in split_words(leaf.key.replace("_", " "))[1:]
    )


def _is_vouched_for(leaf: Leaf, source: Evidence) -> bool:
    """The user typed it or agreed to it. A name does not count, since "John" is typed and still picks none of three."""
    return source.status is Status.AGREED or (source.status is Status.SAID and leaf.shape != "name")


def _is_usable(context: Context, column: str, choice: Choice) -> bool:
    """A record's amount or postcode, which the call itself passes, does not pick it: anyone could give those."""
    is_passed = choice.is_private and column != choice.column and context.call.whole.takes(column)
    return not is_passed and not _holds_secrets(column)


def _was_settled(context: Context, leaves: list[Leaf]) -> bool:
    """Return whether the user's answers to the gate have already picked these values, in this turn."""
    recent = (each for each in context.conversation.exchanges[-20:] if each.turn == context.conversation.turn)
    settled = {cell_key(it) for each in recent for value in each.note.settled.values() for it in cells_of(value)}
    return all(each.key in settled for each in leaves)


def _of_another_record(context: Context, leaf: Leaf, choice: Choice) -> Evidence | None:
    """Find an item of one order in a call that takes it out of another."""
    is_an_item = not set(nouns_of(choice.path)).isdisjoint(nouns_of(leaf.name)) and "new" not in nouns_of(leaf.name)
    takes_it_out = context.destroys or context.verbs & {"return", "refund", "exchange"}
    for other in context.leaves if is_an_item and takes_it_out else ():
        holder = choice.holder.get(other.name) if other.shape == "id" and other.argument is other.owner else None
        if holder is not None and other is not leaf and row_key(holder) != other.bare:
            return Evidence(status=Status.OTHER_ROW, why=f"a result lists it under another `{other.name}`")
    return None


def _of_its_sort(context: Context, leaf: Leaf, choice: Choice, own: Row) -> Choice:
    """Leave out the rows of another type than the call asks for, such as a lock's battery sensor."""
    names = (name for name in own if not _SORTS.isdisjoint(nouns_of(name)))
    sorts = [(name, it.key) for name in names for it in context.leaves if nouns_of(name) == nouns_of(it.name)]
    rows = [row for row in choice.rows if all(cell_key(row.get(name)) == key for name, key in sorts)]
    narrowed = replace(choice, rows=rows)
    return narrowed if narrowed.places_of(leaf.bare) else choice


def _subject(context: Context, leaf: Leaf, choice: Choice) -> Subject:
    verbs = frozenset(map(stem, context.verbs))
    names = (leaf.name, choice.column.rpartition(".")[2], choice.path.rpartition(".")[2])
    own = {stem(word) for name in names for word in nouns_of(name) if word not in _VAGUE}
    nouns = own | (context.tool_stems - verbs if _is_the_object(context, leaf) or not own else set())
    related = {each for noun in nouns - FUNCTION_WORDS for each in vocabulary().relatives(noun)}
    return Subject(frozenset(related), context.now, bool(context.stated_today), verbs, context.destroys)


def _utterances(context: Context, leaves: list[Leaf], own: Row) -> list[Utterance]:
    """A message is open until a write has answered it and the user has spoken again."""
    turn, exchanges = context.conversation.turn, context.conversation.exchanges[-100:]
    written = max(
        (it.turn for it in exchanges if it.succeeded and it.turn < turn and not name_only_reads(it.tool)), default=0
    )
    is_done = any(it.succeeded and leaves[0].key in it.folded for it in context.earlier_calls)
    cells = {cell_key(it) for cell in own.values() for it in cells_of(cell)}
    others = [it for it in context.leaves[:40] if it.value is not None and it.argument is not leaves[0].argument]
    others, utterances = [each for each in others if each.key not in cells], []
    for speech in (each for each in context.speeches[:8] if len(each.text.words) <= _MAX_MESSAGE_WORDS):
        is_open, agrees = speech.turn > written, speech.agrees or (False if speech.answer is False else None)
        if is_open or not ((is_done and context.destroys) or speech.turn < written - 2):
            shown = speech.shown if speech.prompt else None
            taken = _taken(context, speech, others) | _at_the_other_end(speech.text, leaves[0], others)
            utterances.append(Utterance(speech.text, shown, agrees, is_open, taken))
    circumstances = (it for each in context.conversation.systems for it in _circumstances(each))
    return [*utterances, *(Utterance(each, is_open=False) for each in circumstances)]


@once_per_text
def _circumstances(prompt: Passage) -> list[Text]:
    """Return what a system prompt says of where the user is. It can break a tie, and speaks against no row."""
    return [Text(each) for each in _CIRCUMSTANCE.findall(prompt.plain, 0, 100_000)[:3]]


def _at_the_other_end(text: Text, leaf: Leaf, others: list[Leaf]) -> set[int]:
    """Return the words of "to checking" for the account that money comes from, if another value is where it goes."""
    role = leaf.field.role
    if not role or not any(each.shape == leaf.shape and each.field.role not in ("", role) for each in others):
        return set()
    cues = [at for word in (("to", "into") if role == "start" else ("from",)) for at in text.positions.get(word, ())]
    phrases = (takewhile(lambda at: text.words[at] not in ("from", "into"), words_after(text, it + 1)) for it in cues)
    return {at for cue, phrase in zip(cues, phrases, strict=True) if text.at(cue + 1) not in WRITES for at in phrase}


def _taken(context: Context, speech: Speech, others: list[Leaf]) -> set[int]:
    """Return the words that give the call's other values, as "Friday" does in "move it to Friday"."""
    text, taken = speech.text, set[int]()
    for leaf in others:
        if leaf.moment_format or leaf.shape == "number":
            spans = [(it.first, it.stop) for it in speech.mentions(leaf) if gives(context, leaf, it)]
        else:
            words = split_words(leaf.key[:300].replace("_", " "))
            spans = [(at, at + len(words)) for at in text.find(words)]
            is_short = leaf.shape == "email" or (not spans and leaf.shape == "name")
            parts = split_words(leaf.key.partition("@")[0]) if is_short else ()
            spans += [(at, at + 1) for word in parts for at in text.positions.get(word, ())]
            fellows = [(first - 2, first) for first, _ in spans if text.before(first) == "and"]  # "to Olga and Kofi"
            fellows += [
                (stop, stop + 2) for _, stop in spans if text.joined(stop) == "and" and not text.joined(stop + 2)
            ]
            spans += fellows if leaf.shape == "email" else []
        taken |= {at for span in spans for at in range(*span)}
    return taken


def _rivals(context: Context, columns: Columns, fit: Fit, own: int, keys: list[str]) -> list[int]:
    """Return the rows that fit as well as the pick. One that is closed, dealt with or of another type is no rival."""
    row, said = columns.rows[own], context.tool_stems.union(*(each.text.stems for each in context.speeches[:2]))
    if any(cell is True and {"default", "primary", "current"} & {*nouns_of(name)} for name, cell in row.items()):
        return [own]
    sorts = [each for each in row if not _SORTS.isdisjoint(nouns_of(each))]
    sorts = [it for it in sorts if not fit.has_conditions or said.intersection(map(stem, nouns_of(str(row[it]))))]
    states = [it for it in row if nouns_of(it)[-1:] in (("status",), ("state",), ("available",), ("active",))]
    is_named_whole = " " in keys[own] and find_whole(context.speeches[0].folded, keys[own]) >= 0

    def is_a_rival(other: int) -> bool:
        cells = columns.rows[other]
        is_closed = any(cell_key(cells.get(it)) in UNUSABLE and cells.get(it) != row[it] for it in states)
        is_closed = is_closed or any(cells.get(it) is True and row[it] is False for it in row if it.endswith(_CLOSED))
        differs = any(cells.get(it) != row[it] for it in (*sorts, *(() if fit.has_conditions else states)))
        return not (is_closed or differs or is_named_whole or context.is_dealt_with(keys[other]))

    return [own, *(each for each in fit.ties_with(own) if keys[each] != keys[own] and is_a_rival(each))]


def _stranger(context: Context, columns: Columns, fit: Fit, own: int, subject: Subject) -> str:
    speech = context.speeches[0]
    name = "" if speech.answer or not context.is_english else unknown_name_in(speech.text, columns, fit, own, subject)
    return "" if not name or name.lower() in context.written or _was_resolved(context, name.lower()) else name


def _was_resolved(context: Context, word: str) -> bool:
    """Return whether a result or the system prompt has the word, or a search took it as something other than a name."""
    if context.returned(word) or any(word in each.shown_folded for each in context.speeches[:4]):
        return True
    given = (item for each in context.conversation.exchanges[-20:] for item in each.arguments.items())
    return any(word in cell_key(value) and _SEARCH_TERMS.isdisjoint(nouns_of(name)) for name, value in given)


def _kept(row: Row) -> Row:
    """Return as much of a row as may be saved and shown."""
    cells = islice(row.items(), _MAX_COLUMNS_KEPT)
    return {name: it for name, it in cells if not _holds_secrets(name) and len(str(it)) < 200}


@lru_cache(maxsize=1_024)
def _holds_secrets(column: str) -> bool:
    return is_secret(column.rpartition(".")[2])


def _pick(context: Context, leaf: Leaf, choice: Choice, fitting: dict[int, Row], whole: Any) -> Pick:
    seen = "\n".join(f"{each.folded}\n{each.shown_folded}" for each in context.speeches)

    def was_seen(cell: Any) -> bool:
        return all(find_whole(seen, cell_key(each)) >= 0 for each in cells_of(cell))

    candidates, may_be_offered = [], len(fitting) <= 50
    for place, row in fitting.items():
        cells, value = _kept(row), _with_pick(whole, leaf, choice.rows[place][choice.column])
        candidates.append(
            Candidate(value, cells, tuple(name for name in cells if may_be_offered and was_seen(cells[name])))
        )
    own = {} if choice.is_private else _kept(choice.row_of(leaf.bare))
    return Pick(choice.column, own, tuple(candidates), is_private=choice.is_private)


def _said(words: str, fit: Fit) -> str:
    if words:
        return f"what the user said ({words})"
    return "what the user agreed to" if fit.has_conditions else "what the user said"


def _held(context: Context, status: Status, pick: Pick, said: str) -> Evidence:
    if status is Status.AMBIGUOUS:
        why = f"{len(pick.fitting)} rows fit {said}, and they meant one"
    else:
        why = f"{said} fits {'another row, and not this one' if pick.fitting else 'no row that was found'}"
    quote = pick.words.partition(", ")[0]
    return Evidence(status=status, why=why, message=context.speeches[0].message, quote=quote, pick=pick)


def _with_pick(whole: Any, leaf: Leaf, cell: Any) -> Any:
    """Return an argument's value with another row's in the place of this leaf's."""
    if isinstance(whole, list):
        return [_with_pick(each, leaf, cell) for each in whole]
    if isinstance(whole, dict):
        return {
            key: _with_pick(each, leaf, cell) if key == leaf.name or isinstance(each, list | dict) else each
            for key, each in whole.items()
        }
    if whole != leaf.value and whole is not None:
        return whole
    try:
        return leaf.argument.fit(cell)
    except ValueError:
        return cell
