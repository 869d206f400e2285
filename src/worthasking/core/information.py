"""Information, in bits. Every entropy in the package is a sum of `entropy_terms`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

# The element types are left open, since numpy's stubs take every `bincount` for whole numbers.
Floats = NDArray[Any]
Codes = NDArray[Any]

# Small enough to change no sum, and still above zero in single precision.
TINY = 1e-37


def entropy_terms(probabilities: Floats) -> Floats:
    """Return −p·log2(p) for each entry, and 0 where p is 0."""
    terms: Floats = -probabilities * np.log2(np.maximum(probabilities, TINY))
    return terms


def entropy_bits(probabilities: ArrayLike) -> Any:
    """Return the entropy of each distribution along the last axis."""
    return entropy_terms(np.asarray(probabilities, dtype=float)).sum(axis=-1)


def mutual_information_bits(joint: ArrayLike) -> Any:
    """Return I(x; y) = H(x) + H(y) − H(x, y) for each joint distribution over the last two axes."""
    cells = np.asarray(joint, dtype=float)
    return entropy_bits(cells.sum(axis=-1)) + entropy_bits(cells.sum(axis=-2)) - entropy_bits(cells).sum(axis=-1)


def divergence_bits(probabilities: ArrayLike, reference: ArrayLike) -> Any:
    """Return KL(probabilities ‖ reference) along the last axis."""
    shares = np.asarray(probabilities, dtype=float)
    return -(shares * np.log2(np.maximum(reference, TINY))).sum(axis=-1) - entropy_bits(shares)
