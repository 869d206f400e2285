"""Fixtures for tests that call a model. A folder's conftest.py imports the ones it uses."""

import os

import pytest
import stamina
from model_stub import KEY_VARIABLES, Stub

_UNSET = (
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_BASE_URL",
    "GOOGLE_API_KEY",
    "GOOGLE_GEMINI_BASE_URL",
    "OPENAI_BASE_URL",
    "OPENROUTER_API_KEY",
    "WORTHASKING_MODELS",
)


@pytest.fixture
def stub(monkeypatch):
    """A running `Stub`, with a made-up key for each provider and no wait between retries."""
    for provider, variable in KEY_VARIABLES.items():
        monkeypatch.setenv(variable, f"sk-{provider}-0123456789abcdef")
    for variable in _UNSET:
        monkeypatch.delenv(variable, raising=False)
    with Stub() as server, stamina.set_testing(True, attempts=100, cap=True):
        yield server


@pytest.fixture
def local_model(monkeypatch):
    """The options that reach the real model served at WORTHASKING_LOCAL_MODEL. Tests skip without it."""
    if not (base_url := os.environ.get("WORTHASKING_LOCAL_MODEL")):
        pytest.skip("WORTHASKING_LOCAL_MODEL is not set")
    monkeypatch.setenv("OPENAI_API_KEY", "test")
    return ["--model", "openai:smol", "--base-url", base_url]
