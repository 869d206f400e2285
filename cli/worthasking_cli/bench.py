"""`worthasking bench`: one subcommand for each study."""

import typer

from worthasking_cli.bench_clarify import command as clarify
from worthasking_cli.bench_oqa import command as oqa
from worthasking_cli.bench_style import command as style

command = typer.Typer(help="Benchmark models. Replies are stored, so the same command resumes.", no_args_is_help=True)
command.command("clarify")(clarify)
command.command("oqa")(oqa)
command.command("style")(style)
