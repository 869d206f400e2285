"""`worthasking oracle`, and the options that `gap` and `bench oqa` share with it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from worthasking.oqa import Solution, solve
from worthasking.oqa.limits import MEMORY_LIMIT_MB, TIME_LIMIT_SECONDS, Progress
from worthasking.oqa.problem import without_prior
from worthasking.reports.figures import picture_format, save_figure
from worthasking.reports.tree import summary
from worthasking_cli.console import JsonFlag, print_json, progress_bar, say, warn
from worthasking_cli.table_options import IgnoreOption, ItemOption, SheetOption, TableArgument, parse_costs, read_table

TargetOption = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Stop once this column is known, instead of the row.")
]
PriorOption = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="A column of weights: how likely each row is, in any scale.")
]
CostOption = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN=COST", help="The cost of asking a column; the others cost 1. Can be repeated."),
]
ExactNumbersFlag = Annotated[
    bool, typer.Option("--exact-numbers", help="Make each number an answer of its own, instead of asking for ranges.")
]
TimeLimitOption = Annotated[
    float, typer.Option(metavar="SECONDS", help="Stop searching after this long; inf for never.")
]
MemoryLimitOption = Annotated[
    float, typer.Option(metavar="MB", help="Stop before the search remembers more than this.")
]

_MAX_TREE_LINES = 250
_QUIET_SECONDS = 0.5


@contextmanager
def search_progress(time_limit: float = TIME_LIMIT_SECONDS) -> Iterator[Callable[[Progress], None]]:
    """Yield a callback that shows a long search as a bar, if standard error is a terminal."""
    with ExitStack() as stack:
        bar = cache(lambda: stack.enter_context(progress_bar("Searching")))
        announce = cache(warn)

        def show(progress: Progress) -> None:
            if progress.compiling:
                announce("Compiling the search. This takes about 15 seconds, the first time only.")
            if progress.seconds < _QUIET_SECONDS:
                return
            note = f"{progress.sets:,} sets"
            if progress.best is not None:
                note = f"best {progress.best:.4f}, lower bound {progress.lower_bound:.4f}, {note}"
            bar()(int(progress.seconds), int(time_limit) if time_limit < 1e9 else None, f"{note}; Ctrl-C stops")

        yield show


def command(
    table: TableArgument,
    target: TargetOption = None,
    ignore: IgnoreOption = None,
    item: ItemOption = None,
    sheet: SheetOption = None,
    prior: PriorOption = None,
    cost: CostOption = None,
    exact_numbers: ExactNumbersFlag = False,
    time_limit: TimeLimitOption = TIME_LIMIT_SECONDS,
    memory_limit: MemoryLimitOption = MEMORY_LIMIT_MB,
    depth: Annotated[
        int | None,
        typer.Option(
            min=0, metavar="N", help="Print the tree down to N questions. By default, what fits in 250 lines."
        ),
    ] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the tree: .png, .svg or .pdf.")] = None,
    json_output: JsonFlag = False,
) -> None:
    """Find the tree that needs the fewest questions on average, and prove that none needs fewer.

    At a limit, or on Ctrl-C, it gives the best tree so far and a proven lower bound.
    """
    if plot:
        picture_format(plot)
    with search_progress(time_limit) as progress:
        solution = solve(
            read_table(table, ignore=without_prior(ignore or (), prior), target=target, item=item, sheet=sheet),
            target=target,
            prior=prior,
            costs=parse_costs(cost),
            exact_numbers=exact_numbers,
            time_limit=time_limit,
            memory_limit_mb=memory_limit,
            progress=progress,
        )
    try:
        if plot:
            save_figure(solution.figure(), plot)
    finally:  # a picture that cannot be saved must not lose a long search
        if json_output:
            print_json(solution.to_dict())
        else:
            _print_solution(solution, depth)


def _print_solution(solution: Solution, depth: int | None) -> None:
    shown_depth = solution.depth_within(_MAX_TREE_LINES) if depth is None else depth
    say(solution.to_text(shown_depth))
    if depth is None and shown_depth is not None:
        say(f"The tree is cut at depth {shown_depth}. --depth prints more, and --json all of it.", dim=True)
    say()
    print_sentences(*summary(solution.summary()))


def print_sentences(heading: str, *sentences: str) -> None:
    say(heading, bold=True)
    for sentence in sentences:
        say(sentence)
