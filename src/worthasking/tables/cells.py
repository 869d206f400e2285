"""The text of one cell, and the keys under which spellings count as the same."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime, time
from functools import lru_cache

_INVISIBLE = dict.fromkeys(map(ord, "\0\ufeff\u200b\u2060\u00ad"))
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_LOOKALIKES = _FULL_WIDTH | dict(zip(map(ord, "‘’“”–—−‑"), b"''\"\"----", strict=True))
_LETTERS = re.compile(r"[^\W\d_]+")
# One or two letters, or letters that all come in runs, as in the rating "aaa" and the genotype "aabb".
_SYMBOL = re.compile(r"(?!no$|ok$|on$|up$)..?|(?:(.)\1++)+")
_MAX_SYMBOL_LETTERS = 4
_NAME_GAPS = re.compile(r"[\s_]+|(?<=\w)-(?=\w)")


def cell_text(cell: object) -> str:
    """Return a cell of any type as text without stray spaces. A missing value is ""."""
    if isinstance(cell, str):
        if not cell.isascii() or "\0" in cell:
            cell = unicodedata.normalize("NFC", cell).translate(_INVISIBLE)
        return " ".join(cell.split())
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, float):
        return "" if cell != cell else repr(float(cell) + 0.0).removesuffix(".0")
    if isinstance(cell, list | tuple):
        return ", ".join(map(cell_text, cell))
    if isinstance(cell, dict):
        return "; ".join(sorted(f"{cell_text(key)}: {cell_text(value)}" for key, value in cell.items()))
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    if type(cell).__module__ == "numpy" and hasattr(cell, "dtype") and hasattr(cell, "tolist"):
        # A float32 0.1 widens to 0.10000000149, and a fine datetime64 to a count of nanoseconds.
        if cell.dtype.kind in "fM" and not isinstance(cell.tolist(), list):
            return cell_text(float(str(cell)) if cell.dtype.kind == "f" else str(cell).replace("NaT", ""))
        return cell_text(cell.tolist())
    return cell_text(str(cell))


def spelling_key(text: str) -> str:
    """Return what is left of tidy text without its letter case and typographic forms."""
    return text.lower() if text.isascii() else text.translate(_LOOKALIKES).casefold()


def differ_only_in_style(spellings: Iterable[str]) -> bool:
    """Tell whether spellings of one key differ as "Red" and "RED" do, and not as "Aa" and "AA" or "mPa" and "MPa"."""
    varied = [set(word) for word in zip(*map(_LETTERS.findall, spellings), strict=False) if len(set(word)) > 1]
    return not varied or any(all(map(_is_ordinary_word, word)) for word in varied)


def _is_ordinary_word(word: str) -> bool:
    has_usual_case = word in (word.lower(), word.upper(), word.title())
    return not _SYMBOL.fullmatch(word.lower()) and (has_usual_case or len(word) > _MAX_SYMBOL_LETTERS)


@lru_cache(maxsize=32_768)
def name_key(name: str) -> str:
    """Return the key under which "Leaf size", "leaf_size" and "LeafSize" are one column name."""
    return _NAME_GAPS.sub("", spelling_key(cell_text(name)))


def find_name(name: str, names: Iterable[str]) -> str | None:
    """Return the one of `names` that `name` spells, the closest spelling first."""
    name = str(name)
    key, spelling = name_key(name), spelling_key(cell_text(name))
    matches = [each for each in names if name_key(each) == key]
    return min(matches, key=lambda each: (each != name, spelling_key(each) != spelling), default=None)
