"""Programs written for the release still work, play the same, and open what they stored."""

import json
import pickle
import zipfile

import pytest
from kiddfly.internal import CompiledGame

from kiddfly import GymEnv, GymVectorEnv
from tests.helpers import DATA
from tests.release import interface, objects, play

RELEASE = DATA / "release_1"


# Defaults that now mean "choose for me". Each old value may still be given, and means what it did.
NOW_NONE = [
    ('["random_opening", "KEYWORD_ONLY", ', '"0"'),
    ('"arena --random-opening": [false, 1, false, ', '"0"'),
    ('"rollout --games": [false, 1, false, ', '"1000000"'),
    ('["checked", "KEYWORD_ONLY", ', '"False"'),
    ('["num_envs", "POSITIONAL_OR_KEYWORD", "4096"], ["seed", "POSITIONAL_OR_KEYWORD", ', '"0"'),
]


@pytest.fixture
def announced_changes_undone(monkeypatch):
    """Those in CHANGELOG.md, which have tests of their own. All else must be as it was."""
    shown, info = GymEnv._shown, GymVectorEnv._info

    def scores_at_the_end(env, action):
        observation, found = shown(env, action)
        return observation, {k: v for k, v in found.items() if k != "scores" or env._versus.over[0]}

    def scores_at_each_end(envs, rows):
        found, ended = info(envs, rows), info(envs, rows & envs._versus.over)
        rest = {key: value for key, value in found.items() if "scores" not in key}
        return rest | {key: value for key, value in ended.items() if "scores" in key}

    def one_point(game, offender, so_far):
        seats = game.definition.num_players
        return [-1.0 if seat == offender else 1 / (seats - 1) for seat in range(seats)]

    monkeypatch.setattr(GymEnv, "_shown", scores_at_the_end)
    monkeypatch.setattr(GymVectorEnv, "_info", scores_at_each_end)
    monkeypatch.setattr(CompiledGame, "forfeit_rewards", one_point)
    for kind in (GymEnv, GymVectorEnv):
        monkeypatch.setitem(kind.__init__.__kwdefaults__, "dtype", "int8")


def frozen(name):
    text = (RELEASE / f"{name}.json").read_text()
    for argument, default in NOW_NONE:
        text = text.replace(argument + default, argument + '"None"')
    return json.loads(text)


def faults_in(released, current):
    return [
        f"{name}: {fault}"
        for name, old in released.items()
        for fault in (interface.breaks(old, current[name]) if name in current else ["it is gone"])
    ]


def test_every_public_name_takes_the_calls_that_it_took():
    assert faults_in(frozen("names"), interface.names()) == []


@pytest.mark.parametrize(
    "changed",
    [
        lambda a, *, c=1: 0,
        lambda b, a, *, c=1: 0,
        lambda a, b, *, c=2: 0,
        lambda a, b, *, c=1, d: 0,
        lambda a, *, b, c=1: 0,
    ],
)
def test_a_changed_signature_is_noticed(changed):
    def described(function):
        function.__module__ = "kiddfly"
        return {"parameters": interface.parameters(function)}

    old = described(lambda a, b, *, c=1: 0)
    assert not list(interface.breaks(old, described(lambda a, b, e=0, *, d=2, c=1, **more: 0)))
    assert list(interface.breaks(old, described(changed)))


def test_every_command_keeps_its_flags():
    released, current = frozen("commands"), interface.commands()
    assert {flag: current.get(flag) for flag in released} == released
    old_commands = {flag.split()[0] for flag in released}
    new = [flag for flag in current.keys() - released.keys() if flag.split()[0] in old_commands]
    assert [flag for flag in new if current[flag][0]] == [], "a new flag is required"


@pytest.mark.parametrize("setup", frozen("play"))
def test_seeded_play_is_as_it_was(setup, announced_changes_undone):
    game, released = play.load(setup), frozen("play")[setup]
    assert {way: play.digest(play.WAYS[way](game)) for way in released} == released


@pytest.mark.parametrize("name", frozen("pickles"))
def test_a_pickle_of_the_release_goes_on_as_its_object_did(name, announced_changes_undone):
    (attributes, expected), (make, use) = frozen("pickles")[name], objects.SAMPLES[name]
    with zipfile.ZipFile(RELEASE / "pickles.zip") as archive:
        stored = archive.read(name)
    for age, pickled in {
        "released": stored,
        "released, then saved again": pickle.dumps(pickle.loads(stored)),
        "new": pickle.dumps(make()),
    }.items():
        value = pickle.loads(pickled)
        assert [name for name in attributes if not hasattr(value, name)] == [], age
        assert play.digest(use(value)) == expected, age
