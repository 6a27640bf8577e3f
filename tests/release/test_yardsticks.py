"""The yardsticks give what they gave, so published figures stand and stored results resume."""

import pytest

from tests.release.stored import RELEASE_2, assert_as_released, expected
from tests.release.yardsticks import SLOW, YARDSTICKS


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW)) for name in YARDSTICKS]
)
def test_seeded_play_is_as_it_was(name):
    assert_as_released(expected(RELEASE_2, "yardsticks")[name], YARDSTICKS[name]())
