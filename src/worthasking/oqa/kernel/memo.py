"""What is known of each set of rows met so far, in a hash table.

A set that questions lead to holds every row that agrees with its answers. So its first row, and the bits in which
its other rows differ from that one, name it exactly: keys are short, and no collision can spoil a proof.
"""

import numpy as np

from worthasking.oqa.kernel.workspace import NO_ATTRIBUTE, Array, Workspace

_SCRAMBLE = 0x2545F4914F6CDD1D
_BITS_PER_WORD = 63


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


def find_entry(memo: Array, memo_keys: Array, first: int, keys: Array, index: int) -> int:
    """Return the entry that holds this key, or the empty one where it belongs."""
    last = len(memo) - 1
    entry = hash_words(first, keys, index) & last
    while memo[entry]["first"] and not (memo[entry]["first"] == first and same_words(memo_keys, entry, keys, index)):
        entry = (entry + 1) & last
    return entry


def write_key(space: Workspace, part: int) -> None:
    rows = space.rows[space.parts[part]["start"] : space.parts[part]["end"]]
    for word in range(space.packed.shape[1]):
        first, differing = space.packed[rows[0], word], 0
        for row in rows:
            differing |= space.packed[row, word] ^ first
        space.part_keys[part, word] = differing


def recall(space: Workspace, part: int) -> int:
    """Return the entry for a part whose key has been written."""
    first = int(space.rows[space.parts[part]["start"]]) + 1
    return find_entry(space.memo, space.memo_keys, first, space.part_keys, part)


def remember(space: Workspace, part: int, attribute: int) -> None:
    """Store a part's bound, and the best attribute known for it."""
    index = recall(space, part)
    entry, known = space.memo[index], space.parts[part]
    if not entry["first"]:
        space.state[0]["remembered"] += 1
        entry["first"] = space.rows[known["start"]] + 1
        for word in range(space.packed.shape[1]):
            space.memo_keys[index, word] = space.part_keys[part, word]
    elif attribute == NO_ATTRIBUTE:
        attribute = entry["attribute"]
    entry["attribute"], entry["exact"], entry["bound"] = attribute, known["exact"], known["bound"]


def move_memo(old: Array, old_keys: Array, new: Array, new_keys: Array) -> None:
    for index in range(len(old)):
        if old[index]["first"]:
            entry = find_entry(new, new_keys, int(old[index]["first"]), old_keys, index)
            new[entry] = old[index]
            for word in range(old_keys.shape[1]):
                new_keys[entry, word] = old_keys[index, word]


def count_words(value_counts: list[int]) -> int:
    """Return how many words `merge_rows` packs a row into."""
    return max(1, -(-sum([(count - 1).bit_length() for count in value_counts]) // _BITS_PER_WORD))


def merge_rows(answers: Array, value_counts: Array, packed: Array, twins: Array, buckets: Array) -> int:
    """Pack each row, set `twins` to the first row identical to it, and return the number of distinct rows.

    `answers` comes in as each column's own codes, and leaves numbered across all columns.
    """
    used_bits = offset = 0
    for attribute in range(len(answers)):
        bits = 0
        while 1 << bits < value_counts[attribute]:
            bits += 1
        word, shift = divmod(used_bits, _BITS_PER_WORD)
        room = _BITS_PER_WORD - shift
        for row in range(len(packed) if bits else 0):
            code = np.int64(answers[attribute, row])
            if bits > room:
                packed[row, word + 1] = code >> room
                code &= (1 << room) - 1
            packed[row, word] |= code << shift
        for row in range(len(packed)):
            answers[attribute, row] += offset
        used_bits += bits
        offset += int(value_counts[attribute])

    distinct, last = 0, len(buckets) - 1
    for row in range(len(packed)):
        bucket = hash_words(0, packed, row) & last
        while buckets[bucket] and not same_words(packed, int(buckets[bucket]) - 1, packed, row):
            bucket = (bucket + 1) & last
        if not buckets[bucket]:
            buckets[bucket] = row + 1
            distinct += 1
        twins[row] = buckets[bucket] - 1
    return distinct
