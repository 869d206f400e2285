import pytest
from model_fixtures import local_model, stub

from worthasking import tokens

__all__ = ["local_model", "stub"]


@pytest.fixture(autouse=True)
def no_vocabulary(monkeypatch):
    """Count tokens by bytes, so that nothing is downloaded and every machine gets the same figures."""
    monkeypatch.setattr(tokens, "_encoder", lambda: None)
