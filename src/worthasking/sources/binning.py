"""Cutting a numeric column into a few ranges."""

import math
import sys
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from worthasking.core.information import Codes, Floats, entropy_bits

_MAX_RANGES = 6
_RANGES_WITHOUT_SIGNAL = 4
_CUTS_TRIED = 128
_MAX_TIE_BREAKING_CUTS = 4


def clip_infinities(numbers: Floats) -> Floats:
    """Return `numbers` with each infinity moved to just past the others, where a cut can reach it."""
    if not np.isinf(numbers).any():
        return numbers
    reach = min(2 * float(np.abs(numbers[np.isfinite(numbers)]).max(initial=0)) + 1, sys.float_info.max)
    return numbers.clip(-reach, reach)


def quantile_cuts(numbers: Floats, counts: Codes, ranges: int) -> list[float]:
    """Return cuts that give each range about as many rows. `numbers` are distinct and ascending."""
    return _round_cuts(numbers, _quantile_boundaries(counts, ranges))


def mdl_cuts(numbers: Floats, number_of_row: Codes, class_of_row: Codes) -> list[float]:
    """Return the cuts that tell most about the class and pass Fayyad and Irani's description-length test."""
    counts = np.bincount(number_of_row, minlength=len(numbers))
    boundaries = _quantile_boundaries(counts, _CUTS_TRIED) if len(numbers) > _CUTS_TRIED else np.arange(1, len(numbers))
    slice_of_row = boundaries.searchsorted(np.arange(len(numbers)), "right")[number_of_row]
    classes = int(class_of_row.max()) + 1
    cells = np.bincount(slice_of_row * classes + class_of_row, minlength=(len(boundaries) + 1) * classes)
    below = np.vstack([np.zeros(classes), cells.reshape(-1, classes).cumsum(axis=0)])
    edges = [0, len(boundaries) + 1]
    while len(edges) <= _MAX_RANGES:
        saved_bits, edge = max(_best_split(below, start, stop) for start, stop in pairwise(edges))
        if saved_bits <= 0:
            break
        edges = sorted([*edges, edge])
    if len(edges) == 2:
        # A column that says nothing alone may still matter together with another.
        return quantile_cuts(numbers, counts, _RANGES_WITHOUT_SIGNAL)
    return _round_cuts(numbers, boundaries[np.array(edges[1:-1]) - 1])


def tie_breaking_cuts(numbers: Floats, number_of_row: Codes, group_of_row: Codes) -> list[float]:
    """Return the few cuts that part the most rows of one group whose numbers differ."""
    groups, positions = np.divmod(np.unique(group_of_row * len(numbers) + number_of_row), len(numbers))
    are_neighbours = groups[1:] == groups[:-1]
    lows, highs = positions[:-1][are_neighbours] + 1, positions[1:][are_neighbours] + 1
    boundaries: list[int] = []
    while len(lows) and len(boundaries) < _MAX_TIE_BREAKING_CUTS:
        opened, closed = (np.bincount(ends, minlength=len(numbers) + 1) for ends in (lows, highs))
        parted = (opened - closed).cumsum()
        boundaries.append(int(parted.argmax()))
        together = (boundaries[-1] < lows) | (highs <= boundaries[-1])
        lows, highs = lows[together], highs[together]
    return _round_cuts(numbers, np.array(boundaries, dtype=np.intp))


def range_labels(cuts: Sequence[float], numbers: Floats) -> list[str]:
    """Name the ranges that `cuts` make of a column's `numbers`."""
    texts = [np.format_float_positional(cut, trim="-") for cut in cuts]
    middle = [f"{low} to under {high}" for low, high in pairwise(texts)]
    if all(cut.is_integer() for cut in cuts) and not (numbers % 1 > 0).any():
        middle = [f"{low:.0f}" + f" to {high - 1:.0f}" * (high - low > 1) for low, high in pairwise(cuts)]
    return [f"under {texts[0]}", *middle, f"{texts[-1]} or more"]


def _quantile_boundaries(counts: Codes, ranges: int) -> Codes:
    """Return positions `i` for cuts between numbers `i − 1` and `i`."""
    running = counts.cumsum()
    wanted = running.searchsorted(np.arange(1, ranges) * running[-1] / ranges) + 1
    return np.unique(wanted.clip(1, len(counts) - 1))


def _best_split(below: Floats, start: int, stop: int) -> tuple[float, int]:
    """Return the bits saved by the best cut of slices `start` to `stop`, net of describing it, and that cut."""
    whole, left = below[stop] - below[start], below[start + 1 : stop] - below[start]
    if not len(left) or whole.sum() < 2:
        return 0.0, 0
    parts = np.stack([np.broadcast_to(whole, left.shape), left, whole - left])
    rows, classes = parts.sum(axis=2), (parts > 0).sum(axis=2)
    entropies = entropy_bits(parts / np.maximum(rows, 1)[..., None])
    signs = np.array([[1], [-1], [-1]])
    gains = (signs * rows * entropies).sum(axis=0)
    best = int(gains.argmax())
    class_bits = math.log2(3 ** int(classes[0, 0]) - 2) - (signs * classes * entropies).sum(axis=0)[best]
    return float(gains[best] - math.log2(whole.sum() - 1) - class_bits), start + 1 + best


def _round_cuts(numbers: Floats, boundaries: Codes) -> list[float]:
    """Return, for each boundary, a short decimal above the number before it and at most the number after it."""
    cuts = []
    for low, high in zip(numbers[boundaries - 1].tolist(), numbers[boundaries].tolist(), strict=True):
        middle, coarsest = low / 2 + high / 2, -math.floor(math.log10(high / 2 - low / 2 or 1e-300) + 0.3)
        rounded = (round(middle, digits) for digits in range(coarsest, coarsest + 3))
        is_whole = low.is_integer() and high == low + 1
        cuts.append(high if is_whole else next((cut for cut in rounded if low < cut <= high), high))
    return cuts
