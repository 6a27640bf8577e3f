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
