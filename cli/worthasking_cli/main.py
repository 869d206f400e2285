"""The `worthasking` program: finds the command and turns our errors into one message."""

import atexit
import errno
import gc
import io
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from worthasking.errors import InputError
from worthasking.extras import EXTRA_PACKAGES, MissingExtraError, require_extra

if TYPE_CHECKING:
    import typer

_GATE_COMMANDS = ("audit", "hook", "serve")
_OTHER_COMMANDS = ("demo", "ask", "evaluate", "oracle", "gap", "tables", "bench", "select", "runs", "report", "lab")
_COMMANDS = (*_GATE_COMMANDS, "mcp", *_OTHER_COMMANDS)
# What a command needs of an extra. It is checked before the command starts, so that nothing is spent first.
_PACKAGES_NEEDED = {
    "bench": ("matplotlib", "numba", "scipy"),
    "gap": ("numba", "scipy"),
    "lab": ("matplotlib", "scipy"),
    "mcp": ("mcp",),
    "oracle": ("numba",),
    "select": ("matplotlib", "scipy"),
    "serve": ("starlette", "uvicorn"),
}


def build_app(names: Sequence[str] = _COMMANDS) -> "typer.Typer":
    """Return the program. Each command's module holds `command`: a function, or a `Typer` of subcommands."""
    import typer

    app = typer.Typer(name="worthasking", add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

    @app.callback()
    def _program() -> None:
        """Decide when an agent should ask, look something up, call a tool or go ahead."""

    for name in names:
        command = import_module(f"worthasking_cli.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def _set_up_process() -> None:
    # Collecting garbage while libraries load, and again at exit, would add a third to the time of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # A terminal that lacks a character shows its escape, and bytes typed in another encoding are an unclear reply.
    for stream, errors in ((sys.stdin, "replace"), (sys.stdout, "backslashreplace")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=errors)


def _run(arguments: list[str]) -> None:
    # Loading only the command that was named keeps start-up short.
    named = [name for name in arguments[:1] if name in _COMMANDS]
    feature = f"`{' '.join(['worthasking', *named])}`"
    if named and "--help" not in arguments:
        require_extra(feature, *_PACKAGES_NEEDED.get(named[0], ()))
    try:
        build_app(named or _COMMANDS)(arguments, prog_name="worthasking")
    except ModuleNotFoundError as error:
        if str(error.name).partition(".")[0] not in EXTRA_PACKAGES:
            raise
        raise MissingExtraError(f"This use of {feature}") from None


def main(arguments: Sequence[str] | None = None) -> None:
    if is_a_program := arguments is None:
        _set_up_process()
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    match arguments:  # the hook starts for every tool call, so it does without typer
        case ["hook", "claude-code"] | ["hook", "claude-code", "--config", _]:
            import_module("worthasking.agents.claude_hook").main(*arguments[3:])
    from worthasking_cli.console import warn

    try:
        _run(arguments)
    except InputError as error:
        warn(f"Error: {error}")
        sys.exit(2)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        with suppress(OSError):  # standard error may go to the same disk
            warn("Error: The disk is full. Free some space, or write elsewhere.")
        with suppress(OSError):  # or what is left in its buffer fails again at exit, with another code
            if is_a_program:
                sys.stdout.close()
        sys.exit(2)
