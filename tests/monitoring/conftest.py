import pytest


@pytest.fixture(autouse=True)
def own_ledger(monkeypatch, tmp_path):
    monkeypatch.setenv("WORTHASKING_LEDGER", str(tmp_path / "calls.sqlite"))
