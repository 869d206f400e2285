"""Hash tables: of the rows, to find those that are alike, and of what is known about each set of rows.

A set that questions lead to holds every row that agrees with its answers. So its last row, and the bits in which
its rows differ, name it exactly: keys are short, and no collision can spoil a proof.
"""

import numpy as np

from worthasking.oqa.kernel.workspace import BITS_PER_WORD, NO_ATTRIBUTE, Array, Workspace, borrow

_SCRAMBLE = 0x2545F4914F6CDD1D


def hash_words(seed: int, words: Array, index: int) -> int:
    mixed = np.int64(seed) * _SCRAMBLE
    for word in range(words.shape[1]):
        mixed = (mixed ^ (mixed >> 32) ^ words[index, word]) * _SCRAMBLE
    return int(mixed ^ (mixed >> 32))


def same_words(left: Array, left_index: int, right: Array, right_index: int) -> bool:
    differing = 0
    for word in range(left.shape[1]):
        differing |= left[left_index, word] ^ right[right_index, word]
    return differing == 0


def find_entry(memo: Array, memo_keys: Array, last: int, keys: Array, index: int) -> int:
    """Return the entry that holds this key, or the empty one where it belongs."""
    mask = len(memo) - 1
    entry = hash_words(last, keys, index) & mask
    while memo[entry]["last"] and not (memo[entry]["last"] == last and same_words(memo_keys, entry, keys, index)):
        entry = (entry + 1) & mask
    return entry


def write_key(space: Workspace, part: int, rows: Array) -> None:
    for word in range(space.packed.shape[1]):
        last, differing = space.packed[rows[-1], word], 0
        for row in rows:
            differing |= space.packed[row, word] ^ last
        space.part_keys[part, word] = differing


def recall(space: Workspace, part: int) -> int:
    return find_entry(space.memo, space.memo_keys, space.rows[space.parts[part]["last"]] + 1, space.part_keys, part)


def remember(space: Workspace, part: int, attribute: int) -> None:
    """Store a part's bound, and the best attribute known for it."""
    index = recall(space, part)
    entry, known = space.memo[index], space.parts[part]
    if not entry["last"]:
        space.state[0]["remembered"] += 1
        entry["last"], entry["attribute"] = space.rows[known["last"]] + 1, NO_ATTRIBUTE
        for word in range(space.packed.shape[1]):
            space.memo_keys[index, word] = space.part_keys[part, word]
    entry["bound"], entry["solved"] = known["bound"], space.state[0]["round"] * known["solved"]
    if attribute != NO_ATTRIBUTE:
        entry["attribute"] = attribute


def move_memo(old: Array, old_keys: Array, new: Array, new_keys: Array) -> None:
    for index in range(len(old)):
        if old[index]["last"]:
            entry = find_entry(new, new_keys, old[index]["last"], old_keys, index)
            new[entry] = old[index]
            for word in range(old_keys.shape[1]):
                new_keys[entry, word] = old_keys[index, word]


def toggle_field(space: Workspace, rows: Array, index: int) -> None:
    """Write an attribute into the packed rows, or take it out again."""
    attribute = space.attributes[index]
    word, shift = divmod(attribute["first_bit"], BITS_PER_WORD)
    for row in rows:
        space.packed[row, word] ^= (space.answers[row, index] - attribute["first_answer"]) << shift


def find_twins(space: Workspace, rows: Array, twins: Array, buckets: Array) -> None:
    """Set `twins` to the first row that is packed like each."""
    buckets[:], mask = -1, len(buckets) - 1
    for row in rows:
        bucket = hash_words(0, space.packed, row) & mask
        while buckets[bucket] >= 0 and not same_words(space.packed, buckets[bucket], space.packed, row):
            bucket = (bucket + 1) & mask
        twins[row] = buckets[bucket] = row if buckets[bucket] < 0 else buckets[bucket]


def merge_rows(space: Workspace, rows: Array, value_counts: Array, twins: Array, buckets: Array) -> None:
    """Number the answers across all attributes, pack the rows, and set `twins` to the first row identical to each."""
    space, first_answer, first_bit = borrow(space), 0, 0
    for index, values in enumerate(value_counts):
        bits, room = 0, BITS_PER_WORD - first_bit % BITS_PER_WORD
        while 1 << bits < values:
            bits += 1
        first_bit += room if bits > room else 0
        space.attributes[index]["first_answer"] = first_answer
        space.attributes[index]["first_bit"] = first_bit if bits else 0
        for answer in range(first_answer, first_answer + values):
            space.tallies[answer]["attribute"] = index
        for row in rows:
            space.answers[row, index] += first_answer
        toggle_field(space, rows, index)
        first_answer, first_bit = first_answer + values, first_bit + bits
    find_twins(space, rows, twins, buckets)


def find_needs(space: Workspace, rows: Array, twins: Array, buckets: Array) -> None:
    """Mark the attributes that alone part a row from a rival. Any tree must ask them about that row."""
    space, bit = borrow(space), 1
    for index in range(len(space.attributes) - 1):
        attribute = space.attributes[index]
        toggle_field(space, rows, index)
        find_twins(space, rows, twins, buckets)
        toggle_field(space, rows, index)
        for row in rows:
            if space.labels[row] != space.labels[twins[row]]:
                space.needs[twins[row]] |= bit
                attribute["need_bit"] = bit
        for row in rows:
            space.needs[row] |= space.needs[twins[row]] & bit
        if attribute["need_bit"]:
            for others in range(bit if bit < len(space.need_costs) else 0):
                space.need_costs[bit + others] = space.need_costs[others] + attribute["cost"]
            bit = 2 * bit if bit < 1 << (BITS_PER_WORD - 1) else 0
