"""The prompts to choose among, and the messages that each makes of a question."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from worthasking.errors import InputError, unknown_name
from worthasking.files import StrPath, read_text
from worthasking.prompts import prompt_folder
from worthasking.selection.questions import Question
from worthasking.selection.selector import MAX_PROMPTS
from worthasking.tables import cell_text, read_records

MAX_PROMPT_FILE_BYTES = 20_000_000

_TEXT_ENDINGS = (".txt", ".md", ".prompt")
_TEXT_NAMES = ("prompt", "text", "system", "system_prompt", "template", "messages")
# {name} or {{name}}. A backslash keeps the braces as text, and so does a LaTeX command such as \boxed{answer}.
_PLACEHOLDER = re.compile(r"(\\[a-zA-Z]*)?(\{(\{)? ?([^{}\n\"]{1,80}?) ?\}(?(3)\}))")
_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant", "model": "assistant"}
_RULE = re.compile(r"^-{3,}[ \t]*$", re.MULTILINE)

PromptText = str | tuple[str, ...]
"""One text, or a conversation: the system message, which may be empty, then turns of the user and the model."""


def multiple_choice_prompts() -> dict[str, PromptText]:
    """Return our own six prompts, by name."""
    return read_prompts(str(prompt_folder() / "multiple_choice"))


def read_prompts(source: StrPath) -> dict[str, PromptText]:
    """Return prompts by name, from a folder of files, one text file, a JSON file or a table."""
    path = Path(source)
    if path.is_dir():
        named = _from_folder(path)
    elif path.suffix.lower() in _TEXT_ENDINGS:
        named = _numbered(_split(_text(path), path))
    else:
        named = (path.suffix.lower() == ".json" and _from_json(path)) or _from_table(path)
    if not 1 <= len(named) <= MAX_PROMPTS:
        raise InputError(
            f"{source} holds {'too many prompts' if named else 'no prompt'}. Give up to {MAX_PROMPTS:,}: a folder of "
            ".txt or .md files, or one file with a line of --- between prompts."
        )
    prompts: dict[str, PromptText] = {}
    name_of: dict[PromptText, str] = {}
    for name, text in named:
        if name in prompts:
            raise InputError(f"{source} has two prompts named {name!r:.200}. Give each its own name.")
        if name_of.setdefault(text, name) != name:
            raise InputError(f"{source}: {name_of[text]!r:.200} and {name!r:.200} are the same prompt. Remove one.")
        prompts[name] = text
    return prompts


def placeholders(prompts: Iterable[PromptText]) -> list[str]:
    """Return each name that the prompts hold in braces."""
    texts = (text for prompt in prompts for text in ([prompt] if isinstance(prompt, str) else prompt))
    return list({match[4]: None for text in texts for match in _PLACEHOLDER.finditer(text) if not match[1]})


def messages(prompt: PromptText, question: Question) -> tuple[str, list[str]]:
    """Return the system message and the turns. What the prompt does not place of the question comes last."""
    parts = question.parts
    placed = {question.part_of.get(name) for name in placeholders([prompt])}
    unplaced = [part for part in ("context", "question", "choices") if part not in placed - {"question"}]
    parts["question"] = "\n\n".join(filter(None, (parts[part] for part in unplaced)))

    def filled(match: re.Match[str]) -> str:
        if match[1] == "\\":
            return match[2]
        return match[0] if match[1] or match[4] not in question.part_of else parts[question.part_of[match[4]]]

    if not question.text and not placed - {None}:
        raise InputError(
            f"The prompt {prompt!r:.80} places no column, so the model would see no input. Add a placeholder such as "
            f"{{{question.columns[0][0]}}}, or name the input's column with --input."
        )
    if isinstance(prompt, str):
        prompt = ("", prompt) if "question" in placed or not question.text else (prompt,)
    system, *turns = (_PLACEHOLDER.sub(filled, text) for text in prompt)
    last = [turns.pop()] if len(turns) % 2 else []
    if "question" not in placed:
        last.append(parts["question"])
    if not any(last):  # the input is all in earlier messages
        raise InputError(f"The prompt {prompt!r:.80} leaves the user nothing to say. End it with a user's message.")
    return system, [*turns, "\n\n".join(filter(None, last))]


def shown_text(prompt: PromptText) -> str:
    if isinstance(prompt, str):
        return prompt
    roles = ["system", *["user", "assistant"] * len(prompt)]
    return "\n\n".join(f"{role}: {text}" for role, text in zip(roles, prompt, strict=False) if text)


def _is_conversation(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(each, dict) and "role" in each for each in value)


def _prompt(value: Any, place: str) -> PromptText:
    """Return a text or a list of messages as a prompt."""
    if isinstance(value, str):
        return "\n".join(value.strip().splitlines())
    if not _is_conversation(value) or not all(isinstance(each.get("content"), str) for each in value):
        raise InputError(
            f"{place} is no prompt. Give a text, or a list of messages with a 'role' and text as 'content'."
        )
    roles, texts = [_ROLES.get(cell_text(each["role"]).lower()) for each in value], [each["content"] for each in value]
    if None in roles:
        raise InputError(f"{place}: {unknown_name('role', value[roles.index(None)]['role'], _ROLES)}")
    if roles[0] != "system":
        roles, texts = ["system", *roles], ["", *texts]
    if roles[1:] != (["user", "assistant"] * len(roles))[: len(roles) - 1]:
        raise InputError(f"{place}: the roles are out of order. After any 'system', alternate 'user' and 'assistant'.")
    return tuple(texts)


def _from_folder(folder: Path) -> list[tuple[str, PromptText]]:
    named: list[tuple[str, PromptText]] = []
    for file in sorted(folder.glob("[!.]*")):
        if file.suffix.lower() in _TEXT_ENDINGS and file.stem.lower() != "readme":
            named.append((file.stem, _text(file)))
        elif file.suffix.lower() == ".json" and _is_conversation(document := _json(file)):
            named.append((file.stem, _prompt(document, str(file))))
        if len(named) > MAX_PROMPTS:
            break
    return named


def _text(path: Path) -> str:
    return "\n".join(read_text(path, max_bytes=MAX_PROMPT_FILE_BYTES).strip().splitlines())


def _split(text: str, path: Path) -> list[str]:
    if _RULE.search(text):
        return _RULE.split(text)
    paragraphs = re.split(r"\n\s*\n", text)
    if len(paragraphs) > 1 and any("\n" in paragraph for paragraph in paragraphs):
        raise InputError(f"Cannot tell where each prompt in {path} ends. Put a line of --- between prompts.")
    return text.splitlines()


def _numbered(prompts: Iterable[PromptText]) -> list[tuple[str, PromptText]]:
    kept = filter(None, (each.strip() if isinstance(each, str) else each for each in prompts))
    return [(f"prompt {number}", prompt) for number, prompt in enumerate(kept, start=1)]


def _json(path: Path) -> Any:
    """Return a file's JSON, or None for JSON Lines. An object whose one key is "messages" stands for that list."""

    def unique(pairs: list[tuple[str, Any]]) -> Any:
        for name, count in Counter(name for name, _ in pairs).most_common(1):
            if count > 1:
                raise InputError(f"{path} has two prompts named {name!r:.200}. Give each its own name.")
        return pairs[0][1] if len(pairs) == 1 and pairs[0][0] == "messages" else dict(pairs)

    text = _text(path)
    try:
        return json.loads(text, object_pairs_hook=unique)
    except (json.JSONDecodeError, RecursionError) as error:
        if str(error).startswith("Extra data"):
            return None
        raise InputError(f"{path} is not JSON ({error}). Correct it.") from None


def _from_json(path: Path) -> list[tuple[str, PromptText]]:
    """Return a list or an object of prompts, or the one prompt that is a list of messages. A table gives none."""
    document = _json(path)
    if _is_conversation(document):
        return [(path.stem, _prompt(document, str(path)))]
    values = document.values() if isinstance(document, dict) else document
    if not isinstance(document, dict | list) or not all(
        isinstance(each, str) or _is_conversation(each) for each in values
    ):
        return []
    if isinstance(document, list):
        return _numbered(_prompt(each, f"{path}, prompt {place}") for place, each in enumerate(document, start=1))
    return [(name, _prompt(each, f"{path}, {name!r:.80}")) for name, each in document.items()]


def _from_table(path: Path) -> list[tuple[str, PromptText]]:
    records = read_records(path, expect=("name", *_TEXT_NAMES))
    text_column, name_column = records.require(*_TEXT_NAMES), records.find("name", "id", "label")
    named = []
    for number, row in enumerate(records, start=1):
        name = cell_text(row.get(name_column)) if name_column else ""
        named.append((name or f"prompt {number}", _prompt(row.get(text_column), f"{row.place}: {text_column!r}")))
    return named
