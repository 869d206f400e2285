"""The prompts and question templates that ship as text in `prompts/`."""

from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from importlib.resources.abc import Traversable

    from jinja2 import Template


def prompt_folder() -> "Traversable":
    return files("worthasking_data") / "prompts"


def render_prompt(name: str, /, **fields: object) -> str:
    """Return `prompts/<name>.txt` with its fields filled in. The fields are never read as templates."""
    return _template(name).render(fields).strip()


@cache
def _template(name: str) -> "Template":
    from jinja2 import StrictUndefined, Template

    text = prompt_folder().joinpath(f"{name}.txt").read_text(encoding="utf-8")
    template: Template = Template(text, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return template
