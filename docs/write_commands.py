"""Write docs/commands.md from the program's own help."""

from pathlib import Path

from typer.main import get_command

from worthasking_cli.main import build_app

INTRODUCTION = """# Commands

Written from `--help` by `python docs/write_commands.py`.

Each command prints for a person, and with `--json` prints only JSON on standard output. A wrong input exits 2 with one
message on standard error that names the cause and the remedy.
"""


def cell(text):
    return " ".join(str(text).split()).replace("|", "\\|")


def sections(command, name):
    subcommands = getattr(command, "commands", {})
    if command.params or not subcommands:
        yield f"## `{name}`\n\n{command.help}\n"
        yield "\n".join(["| argument or option | meaning | default |", "| --- | --- | --- |", *rows(command), ""])
    for word, subcommand in subcommands.items():
        yield from sections(subcommand, f"{name} {word}")


def rows(command):
    for each in command.params:
        names = ", ".join(each.opts) if each.param_type_name == "option" else ""
        usage = f"{names} {each.metavar or ('' if names else each.name.upper())}".strip()
        has_default = each.default is not None and each.default is not False and each.default != ""
        default = "required" if each.required else f"`{getattr(each.default, 'value', each.default)}`" * has_default
        yield f"| `{cell(usage)}` | {cell(each.help or '')} | {default} |"


def reference():
    return "\n".join([INTRODUCTION, *sections(get_command(build_app()), "worthasking")])


if __name__ == "__main__":
    Path(__file__).with_name("commands.md").write_text(reference(), encoding="utf-8")
