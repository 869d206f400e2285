"""The products to describe, each for a person with a style in mind."""

import tomllib
from importlib.resources import files
from random import Random
from typing import NamedTuple

from worthasking.errors import InputError

TASK_COUNT = 48

ATTRIBUTES = {"tone": ("formal", "friendly"), "length": ("medium", "short"), "format": ("paragraph", "bullets")}
"""An inquiry settles a tie on the first value, so the first values make up the default style."""


class Style(NamedTuple):
    tone: str
    length: str
    format: str


class Product(NamedTuple):
    name: str
    features: tuple[str, ...]


class Brief(NamedTuple):
    """One task. `wanted` is hidden from the policy, and `seed` is for a policy that draws at random."""

    product: Product
    wanted: Style
    seed: int


def draw_briefs(count: int, seed: int) -> tuple[list[Brief], list[Brief]]:
    """Return the tasks to search on and the tasks to test on, which share no product.

    A smaller count gives the start of the same two lists, so a larger run reuses its calls.
    """
    if not 2 <= count <= TASK_COUNT:
        raise InputError(
            f"Cannot run on {count} tasks. Give 2 to {TASK_COUNT}: half are to search on and half to test."
        )
    catalog = tomllib.loads(files(__package__).joinpath("products.toml").read_text(encoding="utf-8"))
    products = [Product(name, tuple(features)) for name, features in catalog.items()]
    rng = Random(f"style/{seed}")
    rng.shuffle(products)
    briefs = [
        Brief(product, Style(*map(rng.choice, ATTRIBUTES.values())), rng.getrandbits(32))
        for product in products[:count]
    ]
    return briefs[1::2], briefs[::2]
