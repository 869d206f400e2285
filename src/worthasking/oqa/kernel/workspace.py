"""The arrays that a search works in."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

NO_ATTRIBUTE = -1
# No table has 2**32 rows, so no lower bound looks deeper than this many questions.
MAX_WIDTHS = 32
_NO_NEEDS = np.empty((0, 0), np.uint8)


def _record(**fields: type) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


STATE = _record(
    level=np.int64,  # the frame being worked on, or 0 between searches
    work=np.int64,  # roughly, cells read so far
    remembered=np.int64,  # entries in the memo
    lightest=np.float64,  # the least weight of a row
    uniform=np.bool_,  # every row weighs 1, and each is an answer of its own
)
# A set of rows, `rows[start:end]`, and what is known of its least total cost.
PART = _record(start=np.int64, end=np.int64, mass=np.float64, bound=np.float64, exact=np.bool_)
# One set on the path from the root of the search.
FRAME = _record(
    part=np.int64,  # the set, as an index into `parts`
    options=np.int64,  # how many attributes split it
    rows_end=np.int64,  # its children's rows end here, and the next frame's start
    parts_end=np.int64,  # likewise for `parts`
    trying=np.int64,  # the attribute whose children are being solved
    unsolved=np.int64,  # its children before this one are solved
    total=np.float64,  # a lower bound on the cost of asking that attribute
    best=np.int64,  # the best attribute so far
    best_cost=np.float64,
    budget=np.float64,  # only a cost below this is of use
    floor=np.float64,  # a lower bound on the set's cost
    refuted=np.float64,  # the least bound among the attributes that failed
)
# An attribute that splits a frame's set, into `width` parts.
OPTION = _record(
    attribute=np.int32, width=np.int32, signature=np.int64, bound=np.float64, promise=np.float64, tried=np.bool_
)
# The rows of a set that give one answer. A group is a row, or with a target column the rows of one label.
TALLY = _record(rows=np.int32, groups=np.int32, last=np.uint32, label=np.int32, mass=np.float64, label_mass=np.float64)
# `first` is the set's first row plus one, and 0 in an empty entry.
MEMO = _record(first=np.int32, attribute=np.int16, exact=np.bool_, bound=np.float64)
NODE = _record(
    start=np.int32, end=np.int32, attribute=np.int32, first_child=np.int32, children=np.int32, mass=np.float64
)


class Workspace(NamedTuple):
    state: Array
    answers: Array  # [attribute, row]: an index into `tallies`, which no two attributes share
    packed: Array  # [row, word]: the row's answers as bit fields
    weights: Array  # [row]: summed over the rows identical to it
    labels: Array  # [row], or empty with no target column
    costs: Array  # [attribute]
    needs: Array  # [attribute, row]: 1 where no other attribute parts the row from some rival; or empty
    rows: Array  # a stack of sets, each in order of label, or else of weight
    parts: Array
    part_keys: Array  # [part, word]
    frames: Array
    options: Array  # [level, option], cheapest first
    widths: Array  # [level, rank]: the options' widths, widest first
    tallies: Array
    seen: Array  # the answers whose tallies are in use
    masses: Array  # room for a Huffman code
    memo: Array
    memo_keys: Array  # [entry, word]


def allocate(answers: Array, packed: Array, weights: Array, labels: Array, costs: Array, values: int) -> Workspace:
    """Return room for any search over these rows. The stacks take memory only as far as they are used."""
    attributes, rows = answers.shape
    levels = min(attributes, rows) + 2
    entries, words = 1 << min(rows.bit_length() + 3, 16), packed.shape[1]
    return Workspace(
        np.zeros(1, STATE),
        answers,
        packed,
        weights,
        labels,
        costs,
        _NO_NEEDS,
        np.empty(rows * levels, np.uint32),
        np.empty(values + 1, PART),
        np.empty((values + 1, words), np.int64),
        np.empty(levels, FRAME),
        np.empty((levels, attributes), OPTION),
        np.empty((levels, MAX_WIDTHS), np.int64),
        np.zeros(values, TALLY),
        np.empty(values + 1, np.uint32),
        np.empty(2 * rows + attributes, np.float64),
        np.zeros(entries, MEMO),
        np.empty((entries, words), np.int64),
    )
