from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worthasking.tables.cells import cell_text, spelling_key


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    values: Sequence[str]
    codes: NDArray[np.unsignedinteger[Any]]
    numbers: NDArray[np.float64] | None = None

    @classmethod
    def from_cells(cls, name: str, cells: Iterable[object]) -> "Column":
        texts = [cell_text(cell) for cell in cells]
        shown = {spelling_key(text): text for text in reversed(texts)}
        try:
            keys = sorted(shown, key=lambda key: (not key, float(key or 0)))
            numbers = np.array([float(key or "nan") for key in keys])
        except ValueError:
            keys, numbers = sorted(shown, key=lambda key: (not key, key)), None
        index = {key: code for code, key in enumerate(keys)}
        codes = np.array([index[spelling_key(text)] for text in texts], np.min_scalar_type(max(len(keys) - 1, 0)))
        return cls(name, tuple(shown[key] for key in keys), codes, numbers)

    def cell(self, row: int) -> str:
        return self.values[self.codes[row]]
