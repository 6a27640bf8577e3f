"""What a pickle holds. tests/release checks that the release's own pickles still open."""

import io
import pickle

import pytest

import kiddfly
from kiddfly.arena import Played
from kiddfly.support.pickling import KINDS, PICKLE_VERSION, Pickled
from tests.helpers import DATA
from tests.release.stored import RELEASE_1, RELEASE_2, pickles

# The state of Gymnasium's and PettingZoo's base classes, which only they can rename.
# All else that a pickle names is on a path that the manual shows.
STABLE = {
    ("kiddfly.support.pickling", "new"),
    ("kiddfly.envs.registration", "make_aec"),  # only if the function itself was pickled
    ("kidd_envs.deck", "load_deck"),
    ("fly_envs.loader", "load_components"),
}


def our_names_in(stored):
    found = set()

    class Spy(pickle.Unpickler):
        def find_class(self, module, name):
            found.add((module, name))
            return super().find_class(module, name)

    Spy(io.BytesIO(stored)).load()
    return {(m, n) for m, n in found if m.startswith(("kidd", "fly_envs")) and n != "raw_env"}


@pytest.mark.parametrize("release", [RELEASE_1, RELEASE_2], ids=["1", "2"])
def test_a_pickle_names_no_class_of_ours(release):
    again = [pickle.dumps(pickle.loads(stored)) for stored in pickles(release).values()]
    names = set().union(*map(our_names_in, again))
    assert ("kiddfly.support.pickling", "new") in names
    assert names <= STABLE


def test_a_class_can_move(monkeypatch):
    state = kiddfly.load_game("loyal_captain_v0").new_initial_state()
    stored = pickle.dumps(state)
    monkeypatch.setitem(KINDS, "State", moved := type("State", (kiddfly.State,), {}))
    assert (type(loaded := pickle.loads(stored)), loaded) == (moved, state)


def test_no_two_kinds_share_a_name():
    def family(cls):
        return {cls}.union(*map(family, cls.__subclasses__()))

    ours = [cls for cls in family(Pickled) - {Pickled} if cls.__module__.startswith("kiddfly.")]
    assert [cls for cls in ours if KINDS.get(cls.__name__, cls) is not cls] == []


def test_a_kind_from_a_later_release_is_refused():
    stored = pickle.dumps(kiddfly.load_game("loyal_captain_v0")).replace(b"Game", b"Gome")
    with pytest.raises(kiddfly.InputError, match=r"holds a Gome, .* upgrade"):
        pickle.loads(stored)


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


def test_the_releases_pickles_of_an_old_protocol_open():
    stored = (DATA / "formats" / "protocol_1_2.pickle").read_bytes()
    result, pairing, collector, env, fly = pickle.loads(stored)
    assert (type(result.games[0]), result.games[0].fingerprint) == (Played, "169bccace77c6829")
    assert (pairing.share.value, pairing.games) == (1.0, 4)
    assert pickle.loads(pickle.dumps(pairing)) == result.pairing("greedy", "random")
    rollout = collector.collect(lambda _, mask: (mask.argmax(1), [0, 0], [0, 0]), 3)
    assert rollout.action.tolist() == [37, 37, 6, 6, 7, 7]
    assert (env.elapsed, env.dtype, fly.metadata["name"]) == (7, "mine", "mine")  # a user's own
    assert fly.last()[0] in fly.observation_space("player_0")
