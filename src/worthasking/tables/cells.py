"""The text of one cell, and the keys under which spellings count as the same."""

import json
import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime, time

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u2060\u00ad"))
_LOOKALIKES = str.maketrans("‘’“”–—−‑", "''\"\"----")
_NAME_GAPS = re.compile(r"[\s_]+|(?<=\w)-(?=\w)")


def cell_text(cell: object) -> str:
    """Return a cell of any type as text without stray spaces. A missing value is ""."""
    if isinstance(cell, str):
        return " ".join((cell if cell.isascii() else unicodedata.normalize("NFC", cell).translate(_INVISIBLE)).split())
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, float):
        return "" if cell != cell else repr(float(cell) + 0.0).removesuffix(".0")
    if isinstance(cell, list | tuple):
        return ", ".join(map(cell_text, cell))
    if isinstance(cell, dict):
        return json.dumps({str(key): cell[key] for key in cell}, ensure_ascii=False, sort_keys=True, default=str)
    if type(cell).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    if type(cell).__module__ == "numpy" and hasattr(cell, "tolist"):
        return cell_text(cell.tolist())
    return cell_text(str(cell))


def spelling_key(text: str) -> str:
    """Return what is left of tidy text without its letter case and typographic quotes and dashes."""
    return text.lower() if text.isascii() else text.translate(_LOOKALIKES).casefold()


def name_key(name: object) -> str:
    """Return the key under which "Leaf size", "leaf_size" and "LeafSize" are one column name."""
    return _NAME_GAPS.sub("", spelling_key(cell_text(name)))


def find_name(name: str, names: Iterable[str]) -> str | None:
    """Return the one of `names` that `name` spells, exactly if possible."""
    key = name_key(name)
    matches = [each for each in names if name_key(each) == key]
    return name if name in matches else next(iter(matches), None)
