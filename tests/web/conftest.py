import pytest


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    """A game is saved in the current folder."""
    monkeypatch.chdir(tmp_path)
