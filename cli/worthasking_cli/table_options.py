"""The arguments and options of every command that reads a table."""

from typing import Annotated

import typer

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
