"""Labelled question sets: ARC's JSONL, Hugging Face's form, or any table with a question and an answer column."""

import ast
import json
import math
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, count, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from worthasking.errors import InputError, unknown_name
from worthasking.files import StrPath
from worthasking.selection.answers import LETTERS, label_key
from worthasking.tables import Record, Records, cell_text, read_records
from worthasking.tables.cells import name_key, spelling_key

_QUESTION_NAMES = ("question", "question_stem", "stem", "input", "query", "problem", "prompt", "text")
_CONTEXT_NAMES = ("context", "passage", "article", "instruction")
_ANSWER_NAMES = (
    *("answerKey", "answer", "answers", "correct_answer", "expected", "target", "gold", "label", "output"),
    *("expected_output", "reference"),
)
_CLASS_NAMES = ("category", "class", "intent")  # as often a fact about the question as its answer
_PART_OF_PLACEHOLDER = {
    **dict.fromkeys(("context", "passage"), "context"),
    **dict.fromkeys(("question", "input", "query", "problem", "text"), "question"),
    **dict.fromkeys(("choices", "options"), "choices"),
}
_CHOICE_COLUMN = re.compile(r"(?:option|choice|answer|op)?([a-z])|(?:option|choice|answer)(\d\d?)")
_SEARCH_FILE = re.compile("train", re.IGNORECASE)
_HELD_OUT_FILE = re.compile("valid|dev|test|held", re.IGNORECASE)
_MAX_DEFAULT_HELD_OUT = 200
_MIN_QUESTIONS_OF_A_LABEL = 4
_DECODING_ERRORS = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


@dataclass(frozen=True)
class Question:
    """One input, and the answers that are right for it."""

    text: str
    choices: tuple[str, ...]  # shown as A, B, C…, whatever the file calls them; empty for an open question
    answers: tuple[str, ...]  # each answer that counts as right; with choices, its letter
    row: Record = field(compare=False, repr=False)
    context: str = ""  # a passage that the question is about
    columns: tuple[tuple[str, str], ...] = ()  # the name and text of each other column that a prompt places
    # What each placeholder stands for: "context", "question", "choices" or the name of one of `columns` in braces.
    part_of: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)

    @property
    def parts(self) -> dict[str, str]:
        """All that a model can be shown."""
        placed = {f"{{{name}}}": text for name, text in self.columns}
        return {**placed, "context": self.context, "question": self.text, "choices": self.listed_choices}

    @property
    def wording(self) -> str:
        """The whole input as one text, for a person or a judge."""
        placed = "\n".join(f"{name}: {text}" for name, text in self.columns)
        return "\n\n".join(filter(None, (placed, self.context, self.text, self.listed_choices)))

    @property
    def label(self) -> str:
        """The first right answer, under a key that its other spellings share."""
        return label_key(self.answers[0]) if self.answers else ""

    @property
    def listed_choices(self) -> str:
        return "\n".join(f"{letter}. {choice}" for letter, choice in zip(LETTERS, self.choices, strict=False))


class QuestionColumns(NamedTuple):
    """Which columns to read. The input and the answer are otherwise found by their names."""

    input: str | None = None
    answers: Sequence[str] = ()  # several make one JSON object
    placeholders: Sequence[str] = ()  # the names that the prompts hold in braces
    needs_answers: bool = True  # a judge or the user's function can do without


class QuestionSplit(NamedTuple):
    """Questions to search on, and others to score the result on."""

    search: list[Question]
    held_out: list[Question]


_BY_THEIR_NAMES = QuestionColumns()


def split_questions(
    source: StrPath,
    columns: QuestionColumns = _BY_THEIR_NAMES,
    *,
    held_out: int | None = None,
    seed: int = 0,
    balanced: bool = False,
) -> QuestionSplit:
    """Return questions to search on and `held_out` others: by default a fifth of them, up to 200.

    From a folder, the file with "train" in its name is searched on and its validation or test file is held out.
    balanced: keep equally many of each right answer in both parts, so that a mean score is a balanced accuracy.
    """
    is_folder = Path(source).is_dir()
    if is_folder:
        search, spare = (read_questions(path, columns) for path in _folder_files(Path(source)))
    else:
        search = spare = read_questions(source, columns)
    shuffled = [spare[index] for index in np.random.RandomState(seed).permutation(len(spare))]
    rounds = _balanced_rounds(shuffled, source) if balanced else [(each,) for each in shuffled]
    available = len(rounds) * len(rounds[0])
    size = min(available // (1 if is_folder else 5), _MAX_DEFAULT_HELD_OUT) if held_out is None else held_out
    kept = list(chain.from_iterable(rounds[: math.ceil(size / len(rounds[0]))]))
    seen = {question.wording for question in kept}
    search = [question for question in search if question.wording not in seen]
    if size > available or not search or (balanced and not is_folder and len(kept) == available):
        raise InputError(f"{source} has {available:,} questions to hold {size:,} out from. Lower --held-out.")
    if balanced:
        shuffled = [search[index] for index in np.random.RandomState(seed).permutation(len(search))]
        search = list(chain.from_iterable(_balanced_rounds(shuffled, source)))
    return QuestionSplit(search, kept)


def _balanced_rounds(questions: Sequence[Question], source: StrPath) -> list[tuple[Question, ...]]:
    """Return rounds of one question for each right answer, until the rarest runs out."""
    by_answer = defaultdict(list)
    for question in questions:
        by_answer[question.label].append(question)
    label, rarest = min(by_answer.items(), key=lambda pair: len(pair[1]))
    if len(rarest) < _MIN_QUESTIONS_OF_A_LABEL:
        raise InputError(
            f"{source} leaves only {len(rarest)} with the answer {label!r:.80}, and --score balanced needs "
            f"{_MIN_QUESTIONS_OF_A_LABEL} questions of each label. Add some, or merge or remove that label."
        )
    return list(zip(*by_answer.values(), strict=False))


def _folder_files(folder: Path) -> tuple[Path, Path]:
    files = sorted(path for path in folder.glob("[!.]*") if path.is_file())
    search = [path for path in files if _SEARCH_FILE.search(path.stem)]
    held_out = [path for path in files if _HELD_OUT_FILE.search(path.stem) and path not in search]
    if len(search) != 1 or not held_out:
        raise InputError(
            f"{folder} must hold one file with 'train' in its name, and one with 'validation', 'dev' or 'test'. "
            "Otherwise give the path of one file of questions."
        )
    return search[0], min(held_out, key=lambda path: "test" in path.stem.lower())


def read_questions(source: StrPath, columns: QuestionColumns = _BY_THEIR_NAMES) -> list[Question]:
    """Return a file's questions. One that is repeated is kept once."""
    named = [*filter(None, [columns.input]), *columns.answers, *columns.placeholders]
    records = read_records(source, expect=(*_QUESTION_NAMES, *_ANSWER_NAMES, *named))
    if not records.rows:
        raise InputError(f"{records.source} has no questions. Add a row for each.")
    answer_columns = _answer_columns(records, columns)
    inputs = replace(records, header=tuple(name for name in records.header if name not in answer_columns))
    question_column = _question_column(inputs, columns)
    context_column = name if (name := inputs.find(*_CONTEXT_NAMES)) != question_column else None
    choices_column, lettered = inputs.find("choices", "options"), _choice_columns(inputs)
    texts, choices = [], []
    for row in records:
        cell: Any = row.get(question_column) if question_column else ""
        listed = row.get(choices_column) if choices_column else {label: row.get(name) for label, name in lettered}
        if isinstance(cell, dict) and "stem" in cell:  # ARC's own form
            cell, listed = cell["stem"], cell.get("choices", listed)
        texts.append(_plain(cell))
        choices.append(_labelled_choices(listed, row))
    answers = _answers(records, answer_columns, choices)

    column_of = {"question": question_column, "context": context_column}
    column_of["choices"] = (choices_column or "choices") if any(choices) else None
    part_of = {name: part for name in columns.placeholders if (part := _part(name, records, column_of, answer_columns))}
    placed = sorted({part[1:-1] for part in part_of.values() if part not in column_of})
    questions: dict[str, Question] = {}
    for row, text, labelled, right in zip(records, texts, choices, answers, strict=True):
        context = _plain(row.get(context_column)) if context_column else ""
        others = tuple((name, _plain(row.get(name))) for name in placed)
        if not (text if question_column else any(value for _, value in others)):
            raise InputError(f"{row.place}: the question is empty. Fill it in, or remove the row.")
        question = Question(text, tuple(labelled.values()), right, row, context, others, part_of)
        first = questions.setdefault(question.wording, question)
        if first != question:
            raise InputError(f"{row.place} repeats the question of {first.row.place} with another answer. Keep one.")
    return list(questions.values())


def _answer_columns(records: Records, columns: QuestionColumns) -> list[str]:
    if columns.answers:
        return [records.require(name) for name in columns.answers]
    found = records.find(*_ANSWER_NAMES, *(_CLASS_NAMES if columns.needs_answers else ()))
    return [found] if found else []


def _question_column(inputs: Records, columns: QuestionColumns) -> str | None:
    """Return the column that holds the question, or None if the prompts build it from columns of other names."""
    if columns.input:
        return inputs.require(columns.input)
    if found := inputs.find(*_QUESTION_NAMES) or (inputs.header[0] if len(inputs.header) == 1 else None):
        return found
    if not inputs.find(*columns.placeholders):
        raise InputError(
            f"{inputs.source} has no column 'question'. Name the input's column with --input, and the answer's with "
            f"--answer. Its other columns: {', '.join(inputs.header) or 'none':.300}."
        )
    return None


def _part(name: str, records: Records, column_of: dict[str, str | None], answer_columns: list[str]) -> str | None:
    """Return what `{name}` stands for in a prompt, or None where the braces hold no name and are only text."""
    literally = f"To send the braces as they are, write \\{{{name}}}."
    if column := records.find(name):
        if column in answer_columns:
            raise InputError(f"A prompt holds {{{name}}}, which would show the model the right answer. {literally}")
        return next((part for part, each in column_of.items() if each == column), f"{{{column}}}")
    if column_of.get(part := _PART_OF_PLACEHOLDER.get(name.lower(), "")):
        return part
    if re.fullmatch(r"(?!\d)\w[\w .-]*", name):
        unknown = unknown_name("column", name, records.header)
        raise InputError(f"A prompt holds {{{name}}}, which {records.source} cannot fill. {unknown} {literally}")
    return None


def _plain(cell: object) -> str:
    """Return a cell's text with its line breaks, which are part of a question."""
    if isinstance(cell, dict | list):
        return _json_text(cell)
    return "\n".join(cell.strip().splitlines()) if isinstance(cell, str) else cell_text(cell)


def _json_text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=cell_text, skipkeys=True)


def _choice_columns(records: Records) -> list[tuple[str, str]]:
    """Return the label and name of each column such as "A", "option_b" or "choice 3", in order, if they make a run."""
    matches = ((_CHOICE_COLUMN.fullmatch(name_key(name)), name) for name in records.header)
    name_of = {match[1] or match[2]: name for match, name in matches if match}
    for labels in (LETTERS.lower(), map(str, count(0)), map(str, count(1))):
        if len(run := list(takewhile(name_of.__contains__, labels))) >= 2:
            return [(label, name_of[label]) for label in run]
    return []


def _label(cell: object) -> str:
    return spelling_key(cell_text(cell)).strip("(). ")


def _decoded(cell: object) -> Any:
    """Return the list or mapping that a text spells as JSON or, as pandas writes one, as Python. Else the cell."""
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")):
        for decode in (json.loads, ast.literal_eval):
            with suppress(*_DECODING_ERRORS), warnings.catch_warnings(action="ignore"):
                return value if isinstance(value := decode(cell.strip()), list | dict) else cell
    return cell


def _labelled_choices(cell: Any, row: Record) -> dict[str, str]:
    """Return each choice's text by its label in the file, which is its letter if the file gives none."""
    try:
        if isinstance(cell := _decoded(cell), str):
            cell = re.split(r"[|\n]+", cell.strip().strip("|"))
        if isinstance(cell, Mapping) and isinstance(cell.get("text"), list):  # Hugging Face's form
            pairs = list(zip(cell["label"], cell["text"], strict=True))
        elif isinstance(cell, Mapping):
            pairs = list(cell.items())
        else:
            pairs = [
                (each["label"], each["text"]) if isinstance(each, Mapping) else (LETTERS[place], each)
                for place, each in enumerate(cell or ())
            ]
        given = [(_label(label), _plain(text)) for label, text in pairs]
        while given and not given[-1][1]:  # a blank before the last choice stays, so that positions keep their meaning
            given.pop()
    except (ValueError, LookupError, TypeError, RecursionError):
        given = [("", "")]
    if len(given) == 1 or len(given) > len(LETTERS) or len(dict(given)) < len(given):
        raise InputError(
            f"{row.place}: the choices cannot be read. Give 2 to {len(LETTERS)} of them as a JSON list, with | between "
            "them, or in columns named A, B, C…"
        )
    return dict(given)


def _answers(records: Records, columns: list[str], choices: Sequence[dict[str, str]]) -> list[tuple[str, ...]]:
    """Return each row's right answers. Whether "2" is a label, a text or a position is settled over the whole file."""
    if not columns:
        return [()] * len(records)
    if len(columns) > 1:
        cells = (
            {name: _decoded(row[name]) if cell_text(row.get(name)) else None for name in columns} for row in records
        )
        return [(_json_text(each),) for each in cells]
    column, given = columns[0], []
    for row in records:
        given.append(_answer_texts(row.get(column)))
        if not given[-1]:
            raise InputError(f"{row.place}: {column!r} is empty. Give the right answer, or remove the row.")

    def read(place_of: Callable[[str, dict[str, str]], int]) -> list[tuple[str, ...] | None]:
        rows: list[tuple[str, ...] | None] = []
        for texts, listed in zip(given, choices, strict=True):
            places = [place_of(text, listed) for text in texts] if listed else []
            fits = all(0 <= place < len(listed) for place in places)
            rows.append((tuple(LETTERS[place] for place in places) or tuple(texts)) if fits else None)
        return rows

    by_label = read(_by_label)
    if all(by_label):
        readings = [by_label] if name_key(column) == "answerkey" else [by_label, read(_by_text)]
    elif all(text.isdecimal() for texts, listed in zip(given, choices, strict=True) if listed for text in texts):
        readings = [read(_by_text), read(partial(_by_position, 0)), read(partial(_by_position, 1))]
    else:
        readings = [read(_by_label_or_text)]
    fitting = [[row for row in reading if row] for reading in readings if all(reading)]
    if fitting and all(reading == fitting[0] for reading in fitting):
        return fitting[0]
    if fitting:
        raise InputError(
            f"{records.source}: {column!r} could be read in more than one way: as a choice's text or label, or "
            "counting from 0 or from 1. Give each right answer as a letter, in a column named answerKey."
        )
    wrong = min(readings, key=lambda reading: reading.count(None)).index(None)
    raise InputError(
        f"{records.rows[wrong].place}: the answer {given[wrong][0]!r:.80} is none of that question's choices. "
        "Give the right choice's letter or its text."
    )


def _answer_texts(cell: object) -> list[str]:
    """Return each answer that a cell allows. A list of texts allows each; any other list or object is one answer."""
    value = _decoded(cell)
    if isinstance(value, Mapping) and isinstance(value.get("text"), list) and set(value) <= {"text", "answer_start"}:
        cell = value["text"]  # SQuAD's form
    elif isinstance(value, list) and value and all(isinstance(each, str) for each in value):
        cell = value
    elif isinstance(value, dict | list):
        return [_json_text(value)]
    elif isinstance(cell, str):
        cell = cell.rpartition("\n#### ")[2]  # GSM8K's form: the working, then the answer
    return [text for each in (cell if isinstance(cell, list) else [cell]) if (text := cell_text(each))]


def _by_label(answer: str, choices: dict[str, str]) -> int:
    label = _label(answer)
    for labels in (list(choices), list(LETTERS.lower()) if all(map(str.isdecimal, choices)) else []):
        if label in labels:
            return labels.index(label)
    return -1


def _by_text(answer: str, choices: dict[str, str]) -> int:
    for key in (cell_text, lambda text: spelling_key(cell_text(text))):  # "Bb" and "bb" may be two choices
        texts = [key(text) for text in choices.values()]
        if key(answer) in texts:
            return texts.index(key(answer))
    return -1


def _by_label_or_text(answer: str, choices: dict[str, str]) -> int:
    return place if (place := _by_text(answer, choices)) >= 0 else _by_label(answer, choices)


def _by_position(first: int, answer: str, choices: dict[str, str]) -> int:
    return int(answer) - first if answer.isdecimal() and len(answer) <= 2 else -1
