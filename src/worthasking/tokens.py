"""Count the tokens of a text, with tiktoken where its vocabulary can be had."""

import math
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from worthasking.locks import fork_safe_lock

_ENCODING = "o200k_base"
_WAIT_SECONDS = 3.0
_BYTES_PER_TOKEN = 4
# tiktoken's time is quadratic in an unbroken run of one kind of character, and a very long run overflows its stack.
_CHUNK_CHARACTERS = 10_000

_Encode = Callable[[str], list[int]]
_loading = fork_safe_lock()


class TokenCount(NamedTuple):
    tokens: int
    is_estimate: bool


def count_tokens(text: str) -> TokenCount:
    """Return the number of `o200k_base` tokens in `text`, or an estimate if the vocabulary cannot be had.

    The first call waits up to three seconds for the vocabulary, which tiktoken downloads unless `TIKTOKEN_CACHE_DIR`
    holds it. That outcome stands for the whole process, so that one text always has one price.
    """
    with _loading:
        encode = _encoder()
    if encode is None:
        return TokenCount(estimate_tokens(text), is_estimate=True)
    tokens = start = 0
    while start < len(text):
        stop = start + _CHUNK_CHARACTERS
        if stop < len(text) and (space := text.rfind(" ", start + 1, stop)) > 0:
            stop = space
        tokens, start = tokens + len(encode(text[start:stop])), stop
    return TokenCount(tokens, is_estimate=False)


def estimate_tokens(text: str) -> int:
    """Return one token for every four bytes of UTF-8, rounded up. Needs no vocabulary."""
    return math.ceil(len(text.encode(errors="replace")) / _BYTES_PER_TOKEN)


@cache
def _encoder() -> _Encode | None:
    loaded: list[_Encode] = []

    def load() -> None:
        # A base install, no network, an unwritable cache or a damaged download.
        with suppress(ImportError, OSError, ValueError):
            import tiktoken

            loaded.append(tiktoken.get_encoding(_ENCODING).encode_ordinary)

    # The download has no time-out, so it runs on a thread that cannot keep the process alive.
    thread = threading.Thread(target=load, name="worthasking-vocabulary", daemon=True)
    thread.start()
    thread.join(_WAIT_SECONDS)
    return loaded[0] if loaded else None
