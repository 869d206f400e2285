"""The arguments and options of every command that reads a table."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from worthasking.errors import InputError
from worthasking_cli.console import warn

if TYPE_CHECKING:
    from worthasking.tables import Table

_NOTES_SHOWN = 10

TableArgument = Annotated[
    str, typer.Argument(metavar="TABLE", help="A table file, or a name from `worthasking tables`.")
]
IgnoreOption = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="A column that cannot be asked. Can be repeated.")
]
ItemOption = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="The column that names the rows. By default it is found.")
]
SheetOption = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet to read from a workbook.")]


def read_table(source: str, **options: Any) -> "Table":
    """Return the table that a command was given, and say which of its spellings were merged."""
    from worthasking.oqa import load_table

    table = load_table(source, **options)
    warn_of_spellings(table.notes)
    return table


def warn_of_spellings(notes: Mapping[str, str]) -> None:
    for column, note in list(notes.items())[:_NOTES_SHOWN]:
        warn(f"Column {column}: {note}.")
    if len(notes) > _NOTES_SHOWN:
        warn(f"{len(notes) - _NOTES_SHOWN:,} more columns have such spellings.")


def parse_costs(entries: list[str] | None) -> dict[str, float]:
    costs = {}
    for entry in entries or ():
        name, _, cost = entry.rpartition("=")
        try:
            costs[name] = float(cost if name else "")
        except ValueError:
            raise InputError(f"Cannot read --cost {entry!r}. Write it as COLUMN=NUMBER, such as colour=2.5.") from None
    return costs
