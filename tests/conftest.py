import re
import signal

import pytest
from hypothesis import HealthCheck, settings

import kiddfly
from tests.helpers import SETUPS, setup_id

# Seeded, and with no deadline because a first example may wait for the compiler.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=SETUPS, ids=setup_id)
def game(request):
    """Each game at each player count."""
    game_id, options = request.param
    return kiddfly.load_game(game_id, **options)


@pytest.fixture
def own_registry(monkeypatch):
    """Games that the test registers are forgotten after it."""
    kiddfly.list_games()
    monkeypatch.setattr(kiddfly.registry, "_definitions", dict(kiddfly.registry._definitions))


@pytest.fixture
def heeds_ctrl_c():
    """A process that was started in the background ignores Ctrl-C, and so do its children."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep a game's tests on one worker, so that two do not compile the same kernels at once."""
    for item in items:
        name = item.nodeid.replace("kiddfly", "").lower()
        if found := re.search("solo", name) or re.search("fly|quedah|madagascar", name):
            item.add_marker(pytest.mark.xdist_group(found[0]))
