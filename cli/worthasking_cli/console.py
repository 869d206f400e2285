"""Printing. Text from tables and models stays text: no markup is read in it and no escape reaches the terminal."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer

from worthasking.printable import printable

JsonFlag = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]


def say(text: object = "", *, bold: bool = False, dim: bool = False) -> None:
    typer.secho(_fitted(printable(text)), bold=bold or None, dim=dim or None)


def _fitted(text: str) -> str:
    """In a terminal, break long lines between words."""
    if not sys.stdout.isatty():
        return text
    from shutil import get_terminal_size
    from textwrap import TextWrapper

    wrapper = TextWrapper(get_terminal_size().columns, break_long_words=False, break_on_hyphens=False)
    return "\n".join(wrapper.fill(line) if len(line) > wrapper.width else line for line in text.split("\n"))


def warn(text: object) -> None:
    typer.echo(printable(text), err=True)


def print_json(data: object) -> None:
    typer.echo(json.dumps(data, indent=2, allow_nan=False))


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], *, text_columns: Sequence[int] = (0,)
) -> None:
    """Print rows under their headers, `text_columns` aligned left and the figures right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [[printable(cell) for cell in row] for row in rows]
    console = Console(width=None if sys.stdout.isatty() else 160)
    words = ([word for cell in column for word in str(cell).split()] for column in zip(headers, *cells, strict=False))
    if sys.stdout.isatty() and sum(max(map(len, each), default=0) + 3 for each in words) - 3 > console.width:
        for row in cells:  # columns this narrow would break figures apart
            say("; ".join(f"{header}: {cell}" if header else cell for header, cell in zip(headers, row, strict=False)))
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, header in enumerate(headers):
        table.add_column(Text(printable(header)), justify="left" if index in text_columns else "right", overflow="fold")
    for row in cells:
        table.add_row(*map(Text, row))
    console.print(table)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[..., None]]:
    """Yield `update(done, total=None, note="")`, which draws a bar on standard error if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total=None, note="": None
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    label, note = TextColumn("{task.description}", markup=False), TextColumn("{task.fields[note]}", markup=False)
    columns = (label, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), note)
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task(printable(title), total=None, note="")
        yield lambda done, total=None, note="": progress.update(bar, completed=done, total=total, note=printable(note))
