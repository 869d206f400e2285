"""A table's rows as they were written, for readers of other things than categories."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from worthasking.errors import InputError, unknown_name
from worthasking.tables.cells import find_name
from worthasking.tables.layout import ABSENT
from worthasking.tables.readers import read_rows


@dataclass(frozen=True, eq=False, slots=True)
class Record(Mapping[str, Any]):
    """One row's cells, looked up by column name in any letter case or spacing.

    `line` is its line in a text file and its row in a sheet; otherwise it counts the records from 1.
    `place` begins an error message: "games.jsonl, line 7".
    """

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
        """Return the header's spelling of the first of `names` that it has."""
        return next(filter(None, (find_name(name, self.header) for name in names)), None)

    def require(self, *names: str) -> str:
        """Like `find`, but a header with none of the names is an error."""
        if found := self.find(*names):
            return found
        raise InputError(f"{self.source}: {unknown_name('column', names[0], self.header)}")


def read_records(source: object, *, expect: Sequence[str] = (), sheet: str | None = None) -> Records:
    """Read anything that `Table.read` reads, leaving text untouched and JSON values as they are.

    Column names in `expect` help to find the header under a title, and the sheet among several.
    """
    stream = read_rows(source, expect, sheet)
    rows = []
    for line, cells in stream.rows:
        named = {name: cell for name, cell in zip(stream.header, cells, strict=False) if cell is not ABSENT}
        rows.append(Record(named, line, f"{stream.source}, {stream.unit} {line}"))
    return Records(stream.source, tuple(stream.header), rows)
