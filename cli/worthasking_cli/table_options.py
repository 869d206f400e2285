"""The arguments and options of every command that reads a table."""

from typing import Annotated

import typer

from worthasking.errors import InputError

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


def parse_costs(entries: list[str] | None) -> dict[str, float]:
    costs = {}
    for entry in entries or ():
        name, _, cost = entry.rpartition("=")
        try:
            costs[name] = float(cost if name else "")
        except ValueError:
            raise InputError(f"Cannot read --cost {entry!r}. Write it as COLUMN=NUMBER, such as colour=2.5.") from None
    return costs
