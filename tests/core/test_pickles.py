"""What a pickle holds. tests/release checks that the release's own pickles still open."""

import enum
import io
import pickle
import zipfile

import pytest

import kiddfly
from fly_envs import Components
from kidd_envs import Deck
from kiddfly.support.pickling import PICKLE_VERSION, Pickled
from tests.helpers import DATA
from tests.release import objects
from tests.release.interface import is_ours

# The state of Gymnasium's and PettingZoo's base classes, which only they can rename.
INHERITED = {
    *("_np_random", "_np_random_seed", "_saved_kwargs", "_cached_spec"),
    *("_action_space", "_observation_space", "_metadata"),
    *("_cumulative_rewards", "_skip_agent_selection"),
}


def our_objects_in(value):
    found = []

    class Spy(pickle.Pickler):
        def reducer_override(self, part):
            if is_ours(type(part)) and not isinstance(part, tuple | Exception | enum.Enum):
                found.append(part)
            return NotImplemented

    Spy(io.BytesIO()).dump(value)
    return found


def test_every_object_pickles_a_versioned_state_with_no_private_name():
    with zipfile.ZipFile(DATA / "release_1" / "pickles.zip") as archive:
        parts = our_objects_in([pickle.loads(archive.read(name)) for name in objects.SAMPLES])
    assert len({type(part) for part in parts}) > 25
    for part in parts:
        if isinstance(part, Deck | Components):  # they go as their files do
            assert part.__reduce__()[1] == (part.to_data(),)
            assert "format" in part.to_data()
            continue
        state = part.__getstate__()
        assert state.get("pickle_version") == PICKLE_VERSION, type(part)
        assert {key for key in state if key.startswith("_")} <= INHERITED, type(part)


def test_a_private_attribute_can_be_renamed():
    class Before(Pickled):
        _pickle_keys = {"_count": "count"}  # noqa: RUF012

    class After(Pickled):
        _pickle_keys = {"_tally": "count"}  # noqa: RUF012

    old, new = Before(), After()
    old._count = 3
    new.__setstate__(old.__getstate__())
    assert vars(new) == {"_tally": 3}


def test_a_pickle_from_a_later_release_is_refused(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr("kiddfly.support.pickling.PICKLE_VERSION", PICKLE_VERSION + 1)
        stored = pickle.dumps(kiddfly.AECEnv("loyal_captain_v0"))
    with pytest.raises(kiddfly.InputError, match=r"newer than this kiddfly reads .* upgrade"):
        pickle.loads(stored)


class CountingEnv(kiddfly.AECEnv):
    def reset(self, seed=None, options=None):
        self._resets = getattr(self, "_resets", 0) + 1
        super().reset(seed, options)


class CountingBatch(kiddfly.BatchEnv):
    def reset(self):
        self._resets = getattr(self, "_resets", 0) + 1
        return super().reset()


@pytest.mark.parametrize("kind", [CountingEnv, CountingBatch])
def test_a_subclass_keeps_what_it_added(kind):
    env = kind("loyal_captain_v0", **({"num_envs": 2} if kind is CountingBatch else {}))
    env.reset()
    loaded = pickle.loads(pickle.dumps(env))
    loaded.reset()
    assert (type(loaded), loaded._resets) == (kind, 2)
