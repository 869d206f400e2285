import csv
import io
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from worthasking.errors import unknown_name
from worthasking.files import read_text
from worthasking.tables.cells import find_name


@dataclass(frozen=True)
class Record(Mapping[str, Any]):
    cells: dict[str, Any]
    line: int
    place: str

    def __getitem__(self, name: str) -> Any:
        return self.cells[name if name in self.cells else find_name(name, self.cells) or name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.cells)

    def __len__(self) -> int:
        return len(self.cells)


@dataclass(frozen=True)
class Records:
    source: str
    header: tuple[str, ...]
    rows: list[Record]

    def __iter__(self) -> Iterator[Record]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def find(self, *names: str) -> str | None:
        return next(filter(None, (find_name(name, self.header) for name in names)), None)

    def require(self, *names: str) -> str:
        if found := self.find(*names):
            return found
        raise unknown_name("column", names[0], self.header)


def read_records(source: Any, *, expect: Sequence[str] = (), sheet: str | None = None) -> Records:
    label, first = "the table", 1
    if isinstance(source, str | os.PathLike):
        label, text = str(source), read_text(source)
        if label.endswith(".json"):
            source = json.loads(text)
        elif label.endswith(".jsonl"):
            source = [json.loads(line) for line in text.split("\n") if line.strip()]
        else:
            source, first = list(csv.DictReader(io.StringIO(text))), 2
    if hasattr(source, "columns"):
        source = {name: list(source[name]) for name in source.columns}
    if isinstance(source, Mapping):
        if all(isinstance(value, Mapping) for value in source.values()):
            source = [{"item": name, **cells} for name, cells in source.items()]
        else:
            source = [dict(zip(source, cells)) for cells in zip(*source.values())]
    rows = [Record(dict(row), line, f"{label}, line {line}") for line, row in enumerate(source, first)]
    return Records(label, tuple({name: None for row in rows for name in row}), rows)
