import threading

import pytest
import tiktoken

from worthasking import tokens
from worthasking.tokens import count_tokens


@pytest.fixture(autouse=True)
def fresh_process():
    tokens._encoder.cache_clear()
    yield
    tokens._encoder.cache_clear()


def test_counts_come_from_the_vocabulary(monkeypatch):
    ranks = {bytes([byte]): byte for byte in range(256)} | {b"ab": 256, b" ab": 257}
    encoding = tiktoken.Encoding("tiny", pat_str=r" ?\S+|\s", mergeable_ranks=ranks, special_tokens={"<|end|>": 258})
    monkeypatch.setattr(tiktoken, "get_encoding", lambda name: encoding)
    assert count_tokens("ab ab c") == (4, False)  # "ab", " ab", " ", "c"
    assert count_tokens("<|end|>") == (7, False)  # a special token in a reply stays text
    assert count_tokens("ab" + " ab" * 20_000) == (20_001, False)


def test_a_failed_download_gives_an_estimate(monkeypatch):
    def refuse(name):
        raise ConnectionError

    monkeypatch.setattr(tiktoken, "get_encoding", refuse)
    assert count_tokens("nine byte") == (3, True)
    assert count_tokens("") == (0, True)


def test_a_download_that_hangs_is_tried_once_and_left_behind(monkeypatch):
    released, attempts = threading.Event(), []

    def hang(name):
        attempts.append(name)
        released.wait()
        raise TimeoutError

    monkeypatch.setattr(tiktoken, "get_encoding", hang)
    monkeypatch.setattr(tokens, "_WAIT_SECONDS", 0.2)
    try:
        assert [count_tokens("four"), count_tokens("four")] == [(1, True)] * 2
    finally:
        released.set()
    assert len(attempts) == 1
