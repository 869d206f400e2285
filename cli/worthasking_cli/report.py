"""`worthasking report`."""

from pathlib import Path
from typing import Annotated

import typer

from worthasking.errors import InputError
from worthasking.files import write_file
from worthasking_cli.console import JsonFlag, print_json, say
from worthasking_cli.model_runs import DEFAULT_STORE


def command(
    run: Annotated[
        str | None,
        typer.Argument(help="A run's name, a run store, or a saved result or inquiry. By default the latest run."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "--out", "-o", metavar="FILE", help="An .html, .csv or .json file to write."),
    ] = None,
    store: Annotated[Path, typer.Option(metavar="FILE", help="Where runs are kept.")] = DEFAULT_STORE,
    as_json: JsonFlag = False,
) -> None:
    """Write one self-contained HTML page for a run or a saved inquiry, or its figures as CSV or JSON."""
    from worthasking.studies.reports import load_report

    report = load_report(run, store)
    if output is None and not as_json:
        output = Path(f"{Path(str(report.document.get('run') or run)).stem}.html")
    if output is not None:
        writers = {".html": report.html, ".csv": report.csv, ".json": report.json}
        if output.suffix.lower() not in writers:
            raise InputError(f"Cannot tell what to write to {output}. End its name in .html, .csv or .json.")
        if output.resolve() in (store.resolve(), Path(run or store).resolve()):
            raise InputError(f"Writing {output} would replace what the report is made from. Choose another name.")
        write_file(output, writers[output.suffix.lower()]())
    if as_json:
        print_json(report.document)
    else:
        say(f"Wrote {output}")
