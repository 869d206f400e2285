"""A fixture for the folders whose tests start an agent's framework."""

import pytest


@pytest.fixture(autouse=True)
def nothing_leaves_the_machine(monkeypatch, tmp_path):
    monkeypatch.setenv("WORTHASKING_LEDGER", str(tmp_path / "ledger.sqlite"))
    monkeypatch.setenv("PYDANTIC_AI_NO_VERSION_CHECK", "1")
    monkeypatch.setenv("PYDANTIC_AI_NO_BANNER", "1")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
