"""What is to be written, in which styles, and how it is checked: the paper's products, or the user's own."""

import re
import tomllib
from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from keyword import iskeyword
from pathlib import Path
from random import Random
from typing import Annotated, Any, NamedTuple, cast

from pydantic import BaseModel, Field, JsonValue

from worthasking.errors import InputError, unknown_name
from worthasking.files import StrPath
from worthasking.models import Request
from worthasking.prompts import render_prompt
from worthasking.sources.task_files import read_task_file
from worthasking.tables import cell_text, read_records

MAX_TASKS = 2_000
MAX_ATTRIBUTES = 6
MAX_VALUES = 12

ATTRIBUTES: dict[str, tuple[str, ...]] = {
    "tone": ("formal", "friendly"),
    "length": ("medium", "short"),
    "format": ("paragraph", "bullets"),
}
"""An inquiry settles a tie on the first value, so the first values make up the default style."""

CHECKS = ("features", "length", "format")

_WORDS_OF_LENGTH = {"short": (0, 70), "medium": (70, 160)}
_TYPICAL_OUTPUT_TOKENS = {"short": 60, "medium": 150}
# The space keeps "**A title**" and "-5 degrees" from passing as bullets.
_BULLET = re.compile(r"\s*(•|[-*]\s)")
_PLACEHOLDER = re.compile(r"\{(\w[\w -]*)\}")

StyleVerifier = Callable[[str, Mapping[str, Any], Mapping[str, str]], bool | Sequence[str]]
"""`verify(text, task, wanted)` returns whether the text passes, or the names of the checks that it fails."""


class Style(NamedTuple):
    """A value for each attribute. A user's own attributes get a tuple like this, with their names."""

    tone: str
    length: str
    format: str


class Product(NamedTuple):
    """What one text is about. `fields` are a task's own, as its file gives them."""

    name: str
    features: tuple[str, ...]
    fields: Mapping[str, Any] | None = None


class Brief(NamedTuple):
    """One task. `wanted` is hidden from the policy, and `seed` is for a policy that draws at random."""

    product: Product
    wanted: Style
    seed: int


def faults(text: str, product: Product, wanted: Style) -> list[str]:
    """Return which of the paper's `CHECKS` a description fails. None is about tone."""
    bullet_lines = sum(bool(_BULLET.match(line)) for line in text.splitlines())
    fewest_words, most_words = _WORDS_OF_LENGTH[wanted.length]
    passed = {
        "features": all(feature.casefold() in text.casefold() for feature in product.features),
        "length": fewest_words <= len(text.split()) <= most_words,
        "format": bullet_lines >= 2 if wanted.format == "bullets" else bullet_lines == 0,
    }
    return [check for check in CHECKS if not passed[check]]


def template_description(product: Product, style: Style) -> str:
    """Return what a writer that never disobeys might write."""
    return render_prompt("style/simulated_description", product=product, style=style)


@dataclass(frozen=True)
class StyleTasks:
    """The tasks of a study. With no `prompt` or no `verifier`, the paper's serves."""

    products: Sequence[Product]
    attributes: Mapping[str, Sequence[str]]
    prompt: str | None
    verifier: StyleVerifier | None

    @cached_property
    def style(self) -> type[Style]:
        return cast(type[Style], namedtuple("Style", self.attributes))

    def draw(self, count: int, seed: int) -> tuple[list[Brief], list[Brief]]:
        """Return the tasks to search on and the tasks to test on, which share no product.

        A smaller count gives the start of the same two lists, so a larger run reuses its calls.
        """
        if not 2 <= count <= len(self.products):
            raise InputError(
                f"Cannot run on {count} tasks. Give 2 to {len(self.products)}: half are to search on and half to test."
            )
        rng, products = Random(f"style/{seed}"), list(self.products)
        rng.shuffle(products)
        briefs = [
            Brief(product, self.style(*map(rng.choice, self.attributes.values())), rng.getrandbits(32))
            for product in products[:count]
        ]
        return briefs[1::2], briefs[::2]

    def request(self, product: Product, style: Style) -> Request:
        if self.prompt is None:
            text = render_prompt("style/write", product=product, style=style, words=_WORDS_OF_LENGTH[style.length])
            return Request(text, typical_output_tokens=_TYPICAL_OUTPUT_TOKENS[style.length])
        fields = {**(product.fields or {}), **style._asdict()}
        if missing := [name for name in _PLACEHOLDER.findall(self.prompt) if name not in fields]:
            raise unknown_name(f"attribute, or field of the task {product.name!r}, called", missing[0], fields)
        return Request(_PLACEHOLDER.sub(lambda found: _as_text(fields[found[1]]), self.prompt))

    def faults(self, text: str, product: Product, wanted: Style) -> list[str]:
        if self.verifier is None:
            return faults(text, product, wanted)
        remedy = "Correct it and run the command again: the replies so far are stored."
        task = {**(product.fields or {}), "name": product.name, "features": list(product.features)}
        try:
            verdict = self.verifier(text, task, wanted._asdict())
        except Exception as error:
            raise InputError(f"The verifier raised {error!r:.300} on {product.name!r}. {remedy}") from error
        if isinstance(verdict, list | tuple):
            return list(map(str, verdict))
        if verdict not in (True, False):
            raise InputError(f"The verifier returned {verdict!r:.80}, not True, False or a list of faults. {remedy}")
        return [] if verdict else ["verifier"]


class _StyleFile(BaseModel, extra="forbid"):
    tasks: list[dict[str, JsonValue]] | str
    prompt: str | None = None
    attributes: dict[str, Annotated[tuple[str, ...], Field(min_length=2, max_length=MAX_VALUES)]] = Field(
        default=ATTRIBUTES, min_length=1, max_length=MAX_ATTRIBUTES
    )


def read_tasks(path: StrPath | None = None, verifier: StyleVerifier | None = None) -> StyleTasks:
    """Return the paper's products, those of a table, or the tasks, attributes and prompt of a TOML file."""
    if path is None:
        catalog = tomllib.loads(files(__package__).joinpath("products.toml").read_text(encoding="utf-8"))
        return StyleTasks([Product(name, tuple(each)) for name, each in catalog.items()], ATTRIBUTES, None, verifier)
    is_table = Path(path).suffix.lower() != ".toml"
    spec = _StyleFile(tasks=Path(path).name) if is_table else read_task_file(path, _StyleFile)
    if spec.attributes != ATTRIBUTES and not (spec.prompt and verifier):
        raise InputError(f"{path} has attributes of its own, so it needs a `prompt`, and a verifier with --verifier.")
    for name in spec.attributes if spec.prompt else ():
        if not name.isidentifier() or iskeyword(name) or name[0] == "_" or f"{{{name}}}" not in str(spec.prompt):
            raise InputError(f"{path}: name the attribute {name!r} with one word, and put it in the prompt in braces.")
    expected = _PLACEHOLDER.findall(spec.prompt) if spec.prompt else ["name", "features"]
    rows = read_records(Path(path).parent / spec.tasks, expect=expected) if isinstance(spec.tasks, str) else spec.tasks
    if not 2 <= len(rows) <= MAX_TASKS:
        raise InputError(f"{path} has {len(rows):,} tasks. Give 2 to {MAX_TASKS:,}.")
    products = [_product(row, number) for number, row in enumerate(rows, 1)]
    if not spec.prompt and not all(row.get("name") and each.features for row, each in zip(rows, products, strict=True)):
        raise InputError(f"Each task in {path} needs a name and features, parted by semicolons, or give a `prompt`.")
    return StyleTasks(products, spec.attributes, spec.prompt, verifier)


def _product(row: Mapping[str, Any], number: int) -> Product:
    listed = row.get("features")
    phrases = map(cell_text, listed) if isinstance(listed, list) else cell_text(listed).split(";")
    features = tuple(filter(None, map(str.strip, phrases)))
    return Product(cell_text(row.get("name")).strip() or f"task {number}", features, row)


def _as_text(value: Any) -> str:
    return "; ".join(map(cell_text, value)) if isinstance(value, list) else cell_text(value)
