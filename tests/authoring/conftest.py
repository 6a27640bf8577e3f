import pytest


@pytest.fixture(autouse=True)
def _forget_new_games(own_registry):
    """Other tests expect just our own games."""
