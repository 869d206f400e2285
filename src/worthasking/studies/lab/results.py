"""What the three studies share in taking settings and giving figures."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from worthasking.errors import InputError

Figures = dict[str, Any]
"""JSON data."""


def checked_count(count: Any, what: str, least: int, most: int) -> int:
    if isinstance(count, bool) or not isinstance(count, int | np.integer) or not least <= count <= most:
        raise InputError(f"{what} is {count!r:.60}. Give a whole number from {least:,} to {most:,}.")
    return int(count)


def checked_seed(seed: Any) -> int:
    return checked_count(seed, "The seed", 0, 2**32)


def estimate(samples: ArrayLike) -> Figures:
    """Return the mean of two or more samples, and its standard error."""
    values = np.asarray(samples, dtype=float)
    return {"mean": float(values.mean()), "standard_error": float(values.std(ddof=1) / math.sqrt(len(values)))}
