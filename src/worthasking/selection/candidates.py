"""The prompts to choose among, and the messages that each makes of a question."""

import json
import re
from pathlib import Path

from worthasking.errors import InputError
from worthasking.files import StrPath, read_text
from worthasking.prompts import prompt_folder
from worthasking.selection.questions import Question
from worthasking.selection.selector import MAX_PROMPTS
from worthasking.tables import cell_text, read_records

MAX_PROMPT_FILE_BYTES = 20_000_000

_TEXT_ENDINGS = (".txt", ".md", ".prompt")
_TEXT_NAMES = ("prompt", "text", "system", "system_prompt", "template")
_PART_OF_FIELD = {
    **dict.fromkeys(("context", "passage"), "context"),
    **dict.fromkeys(("question", "input", "query", "problem", "text"), "question"),
    **dict.fromkeys(("choices", "options"), "choices"),
}
_FIELD = re.compile(r"\{(\{)? ?(" + "|".join(_PART_OF_FIELD) + r") ?\}(?(1)\})", re.IGNORECASE | re.ASCII)
_RULE = re.compile(r"^-{3,}[ \t]*$", re.MULTILINE)


def multiple_choice_prompts() -> dict[str, str]:
    """Return our own six prompts, by name."""
    files = sorted((prompt_folder() / "multiple_choice").iterdir(), key=lambda file: file.name)
    return {Path(file.name).stem: file.read_text(encoding="utf-8").strip() for file in files}


def read_prompts(source: StrPath) -> dict[str, str]:
    """Return prompts by name, from a folder of text files, one text file, a JSON object or a table."""
    path = Path(source)
    if path.is_dir():
        files = sorted(file for file in path.glob("[!.]*") if file.suffix.lower() in _TEXT_ENDINGS)
        named = [(file.stem, _text(file)) for file in files[: MAX_PROMPTS + 2] if file.stem.lower() != "readme"]
    elif path.suffix.lower() in _TEXT_ENDINGS:
        named = _numbered(_split(_text(path), path))
    else:
        named = (path.suffix.lower() == ".json" and _from_json(path)) or _from_table(path)
    if not 2 <= len(named) <= MAX_PROMPTS:
        raise InputError(
            f"{source} holds {'too many prompts' if len(named) > 1 else 'fewer than two prompts'}. Give 2 to "
            f"{MAX_PROMPTS:,}: a folder of .txt or .md files, or one file with a line of --- between prompts."
        )
    prompts: dict[str, str] = {}
    name_of: dict[str, str] = {}
    for name, text in named:
        if name in prompts:
            raise InputError(f"{source} has two prompts named {name!r:.200}. Give each its own name.")
        if name_of.setdefault(text, name) != name:
            raise InputError(f"{source}: {name_of[text]!r:.200} and {name!r:.200} are the same prompt. Remove one.")
        prompts[name] = text
    return prompts


def messages(prompt: str, question: Question) -> tuple[str, str]:
    """Return the system message and the user's. The prompt is the user's if it holds `{question}`."""
    parts = {"context": question.context, "question": question.text, "choices": question.listed_choices}
    placed = {_PART_OF_FIELD[name.lower()] for _, name in _FIELD.findall(prompt)}
    parts["question"] = "\n\n".join(text for part, text in parts.items() if text and part not in placed - {"question"})
    filled = _FIELD.sub(lambda match: parts[_PART_OF_FIELD[match[2].lower()]], prompt)
    return ("", filled) if "question" in placed else (filled, parts["question"])


def _text(path: Path) -> str:
    return "\n".join(read_text(path, max_bytes=MAX_PROMPT_FILE_BYTES).strip().splitlines())


def _split(text: str, path: Path) -> list[str]:
    if _RULE.search(text):
        return _RULE.split(text)
    paragraphs = re.split(r"\n\s*\n", text)
    if len(paragraphs) > 1 and any("\n" in paragraph for paragraph in paragraphs):
        raise InputError(f"Cannot tell where each prompt in {path} ends. Put a line of --- between prompts.")
    return text.splitlines()


def _numbered(texts: list[str]) -> list[tuple[str, str]]:
    return [(f"prompt {number}", text) for number, text in enumerate(filter(None, map(str.strip, texts)), start=1)]


def _from_json(path: Path) -> list[tuple[str, str]]:
    """Return the prompts of a list of texts, or of an object of texts by name. Other JSON gives none."""
    try:
        document = json.loads(_text(path), object_pairs_hook=tuple)
    except (ValueError, RecursionError):
        return []
    if isinstance(document, list) and all(isinstance(text, str) for text in document):
        return _numbered(document)
    if isinstance(document, tuple) and all(isinstance(text, str) for _, text in document):
        return [(name, text.strip()) for name, text in document]
    return []


def _from_table(path: Path) -> list[tuple[str, str]]:
    records = read_records(path, expect=("name", *_TEXT_NAMES))
    text_column, name_column = records.require(*_TEXT_NAMES), records.find("name", "id", "label")
    named = []
    for number, row in enumerate(records, start=1):
        text = row.get(text_column)
        if not isinstance(text, str):
            raise InputError(f"{row.place}: {text_column!r} is not text. Give the prompt's wording there.")
        name = cell_text(row.get(name_column)) if name_column else ""
        named.append((name or f"prompt {number}", "\n".join(text.strip().splitlines())))
    return named
