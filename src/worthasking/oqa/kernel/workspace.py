"""The arrays that a search works in."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

NO_ATTRIBUTE = -1
BITS_PER_WORD = 63
WIDTHS_KEPT = 4
PRICED_NEEDS = 16
# The round of a search with no horizon. What it solves is exact, and so counts as solved in every other round.
EXACT = 127


def _record(**fields: type) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


STATE = _record(
    level=np.int64,  # the frame being worked on, or 0 between searches
    work=np.int64,  # roughly, cells read so far
    remembered=np.int64,  # entries in the memo
    lightest=np.float64,  # the least weight of a row
    round=np.int8,
    whole=np.bool_,  # there are no prior and no costs, so every total is a whole number
    weighted=np.bool_,  # each row is a group, and some weigh more than others
    labelled=np.bool_,  # there is a target column
)
# One set on the path from the root of the search.
FRAME = _record(
    part=np.int64,  # the set, as an index into `parts`
    rows_end=np.int64,  # its rows end here, and start where its parent's end
    parts_end=np.int64,  # likewise for its children in `parts`
    options=np.int64,  # how many attributes split it
    need_bits=np.int64,  # the bits of those attributes
    trying=np.int64,  # the option whose children are being solved
    unsolved=np.int64,  # its children before this one are solved
    total=np.float64,  # a lower bound on the cost of that option
    best=np.int64,  # the best attribute so far
    budget=np.float64,  # only a cost below this is of use
    floor=np.float64,  # a lower bound on the set's cost
)
# A child of a frame. `last` is the place of its last row in `rows`, and `links` leads back from there to the others.
PART = _record(rows=np.int64, last=np.int64, mass=np.float64, bound=np.float64, solved=np.bool_)
# An attribute that splits a frame's set.
OPTION = _record(attribute=np.uint32, width=np.int32, cost=np.float64, bound=np.float64, promise=np.float64)
ATTRIBUTE = _record(
    cost=np.float64,
    need_bit=np.int64,  # its bit in `needs`, or 0
    first_answer=np.int64,
    first_bit=np.int64,  # where its field starts in `packed`
    # The rest are sums over its answers in the set that is being surveyed.
    width=np.int32,
    commonest=np.int32,
    signature=np.int64,  # equal for attributes that split the set alike
    left_bits=np.float64,
    left_cost=np.float64,
)
# The rows of a set that give one answer.
TALLY = _record(
    rows=np.int32,
    groups=np.int32,
    last=np.uint32,
    attribute=np.uint32,
    mass=np.float64,
    needed=np.float64,  # what the questions that its rows need will cost, past the first
    needed_mass=np.float64,  # the same, by weight
    ones=np.int64,  # the bits of the first packed word that some row has
    zeros=np.int64,  # and that some row lacks
)
# `last` is the set's last row plus one, and 0 in an empty entry. `solved` is the latest round that solved it.
MEMO = _record(last=np.int32, attribute=np.int16, solved=np.int8, bound=np.float64)
NODE = _record(
    start=np.int32, end=np.int32, attribute=np.int32, first_child=np.int32, children=np.int32, mass=np.float64
)


class Workspace(NamedTuple):
    state: Array
    attributes: Array  # the last is a constant, which makes any set the only child of frame 0
    answers: Array  # [row, attribute]: an index into `tallies`, which no two attributes share
    packed: Array  # [row, word]: the row's answers as bit fields
    weights: Array  # [row]: summed over the rows identical to it
    labels: Array  # [row]: its group
    needs: Array  # [row]: a bit for each attribute that alone parts the row from some rival
    need_costs: Array  # [the first `PRICED_NEEDS` of those bits]: what these attributes cost together
    horizon: Array  # [level]: a lighter set is surveyed but not searched
    rows: Array  # a stack of sets, each in order of label, or else of weight
    links: Array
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


def allocate(answers: Array, value_counts: list[int]) -> Workspace:
    """Return room for any search over these rows. The stacks take memory only as far as they are used."""
    (rows, attributes), values = answers.shape, sum(value_counts)
    field_bits = [(count - 1).bit_length() for count in value_counts]
    words = 1 + max(0, sum(field_bits) - max(field_bits)) // (BITS_PER_WORD + 1 - max(field_bits))
    levels, entries = min(attributes, rows) + 2, 1 << min(rows.bit_length() + 4, 16)
    return Workspace(
        np.zeros(1, STATE),
        np.zeros(attributes, ATTRIBUTE),
        answers,
        np.zeros((rows, words), np.int64),
        np.zeros(rows),
        np.arange(rows),
        np.zeros(rows, np.int64),
        np.zeros(1 << min(attributes, PRICED_NEEDS)),
        np.zeros(levels),
        np.empty(rows * levels, np.uint32),
        np.empty(rows * levels, np.uint32),
        np.empty(values, PART),
        np.empty((values, words), np.int64),
        np.zeros(levels, FRAME),
        np.empty((levels, attributes), OPTION),
        np.full((levels, WIDTHS_KEPT), rows + 1),
        np.zeros(values, TALLY),
        np.empty(values + 1, np.uint32),
        np.empty(2 * rows),
        np.zeros(entries, MEMO),
        np.empty((entries, words), np.int64),
    )


def borrow(space: Workspace) -> Workspace:
    """Return `space`. Compiled, it comes back without reference counts, which would take most of a search's time."""
    return space
