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
        typer.Argument(help="A run's name or store, a saved result, inquiry or log. By default the latest run."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "--out", "-o", metavar="FILE", help="An .html, .csv or .json file to write."),
    ] = None,
    store: Annotated[Path, typer.Option(metavar="FILE", help="Where runs are kept.")] = DEFAULT_STORE,
    task: Annotated[
        str | None,
        typer.Option(
            "--task",
            "--table",
            metavar="FILE",
            help="Where an inquiry's table or task file is now, or which tool of a gate's log to judge.",
        ),
    ] = None,
    learned: Annotated[Path | None, typer.Option(metavar="FILE", help="The counts that the task had learned.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write one self-contained HTML page for a run, a saved inquiry or a log, or its figures as CSV or JSON."""
    from worthasking.studies.reports import load_report

    report = load_report(run, store, task, learned)
    if output is None and not as_json:
        output = Path(f"{Path(str(report.document.get('run') or run)).resolve().stem}.html")
    if output is not None:
        writers = {".html": report.html, ".csv": report.csv, ".json": report.json}
        if output.suffix.lower() not in writers:
            raise InputError(f"Cannot tell what to write to {output}. End its name in .html, .csv or .json.")
        if output.resolve() in (Path(source).resolve() for source in (store, run, task, learned) if source):
            raise InputError(f"Writing {output} would replace what the report is made from. Choose another name.")
        write_file(output, writers[output.suffix.lower()]())
    if as_json:
        print_json(report.document)
    else:
        if report.kind == "health":
            from worthasking.monitoring.health import health_text

            say(health_text(report.document))
        say(f"Wrote {output}")
