"""The standard protocol on a game's test set."""

import json
import pickle
from dataclasses import replace

import pytest

import kiddfly
from kidd_envs import deck_set
from kiddfly.arena import ArenaResult, arena, compare, standard
from kiddfly.cli.pools import pool_from
from kiddfly.core.game import Pool
from tests.arena.made_up import CAPTAIN
from tests.core.test_arena import first, untimed
from tests.core.test_cli import command  # noqa: F401
from tests.helpers import variant

# ruff: noqa: F811

NAME = "unseen-1/loyal_captain_v0/2p"
OPTIONS = type(CAPTAIN.definition).valid_options


@pytest.fixture
def pool(monkeypatch):
    """A test set of four decks, with few deals and quick yardsticks."""
    decks = deck_set("test")[:4]
    monkeypatch.setitem(OPTIONS, "deck", replace(OPTIONS["deck"], sets={"test": lambda: decks}))
    monkeypatch.setattr(standard, "deals", lambda game: 2)
    monkeypatch.setattr(standard, "_BOTS", ("random", "mcts:100"))
    return [variant(CAPTAIN, deck=deck) for deck in decks]


@pytest.mark.parametrize(
    ("game_id", "players"),
    [("madagascar_v0", 3), ("freshwater_fly_v1", 2), ("freshwater_fly_solo_v0", 1)],
)
def test_a_games_test_set_has_a_protocol_of_its_own(game_id, players):
    pool = pool_from(game_id, [f"players={players}"], "test")
    assert standard.protocol_for(pool) == f"unseen-1/{game_id}/{players}p"


def test_the_command_and_the_function_share_a_league(pool, command, tmp_path):
    out = tmp_path / "unseen.jsonl"
    shown = command("arena", CAPTAIN.id, "greedy", "--standard", "--pool", "test", "--out", out)
    assert f"Elo above mcts:100 under {NAME}." in " ".join(shown.split())
    alone = arena(pool, [first], standard=True)
    together = arena(pool, [first], standard=True, out=out)
    assert (alone.protocol, alone.anchor, alone.settings()["seed"]) == (NAME, "mcts:100", 1_000_003)
    assert together.ratings().items() > alone.ratings().items()
    for copy in (ArenaResult.load(out), pickle.loads(pickle.dumps(together))):
        assert (copy.protocol, untimed(copy)) == (NAME, untimed(together))


def test_a_file_keeps_to_its_protocol(pool, tmp_path):
    unseen, usual = tmp_path / "unseen.jsonl", tmp_path / "usual.jsonl"
    arena(pool, [], standard=True, out=unseen)
    arena(CAPTAIN, [], standard=True, out=usual)
    with pytest.raises(kiddfly.DataFileError, match=f"protocol {NAME}, not standard-1/"):
        arena(CAPTAIN, [], standard=True, out=unseen)
    with pytest.raises(kiddfly.DataFileError, match=f"protocol standard-1/.*, not {NAME}"):
        arena(pool, [], standard=True, out=usual)
    with pytest.raises(kiddfly.DataFileError, match="other protocol"):
        compare(pool, "mcts:100", "random", seed=standard.SEED, out=unseen)
    for file, old, new in [(unseen, "unseen-1", "standard-1"), (usual, "standard-1", "unseen-1")]:
        file.write_text(file.read_text().replace(f'"{old}/', f'"{new}/'))
        with pytest.raises(kiddfly.DataFileError, match=f"not the settings of the protocol {old}"):
            ArenaResult.load(file)


def test_a_file_opens_where_its_decks_would_be_drawn_a_little_differently(pool, tmp_path):
    arena(pool, [], standard=True, out=(out := tmp_path / "unseen.jsonl"))
    header, games = out.read_text().split("\n", 1)
    data = json.loads(header)
    data["pool"][0]["deck"]["positions"]["A"][0] += 1e-4
    out.write_text(f"{json.dumps(data)}\n{games}")
    assert ArenaResult.load(out).protocol == NAME


def test_any_other_pool_is_refused(pool):
    renamed = {**pool[1].plain_options["deck"], "name": pool[0].options["deck"].name}
    for other in (pool[:3], pool[::-1], pool * 2, [variant(CAPTAIN, deck=renamed), *pool[1:]]):
        with pytest.raises(kiddfly.InputError, match="whole set test in its order, not a pool of"):
            arena(other, [first], standard=True)
    with pytest.raises(kiddfly.InputError, match="has the default max_turns"):
        arena([*pool[:3], variant(pool[3], max_turns=50)], [first], standard=True)


def test_a_game_with_no_test_set_has_no_pool(pool, monkeypatch):
    monkeypatch.setitem(OPTIONS, "deck", replace(OPTIONS["deck"], sets=None))
    with pytest.raises(kiddfly.InputError, match="its default options, not a pool of 4"):
        arena(pool, [first], standard=True)


def test_the_name_says_which_of_two_test_sets_was_played(pool, monkeypatch):
    monkeypatch.setitem(OPTIONS, "spare", OPTIONS["deck"])
    for name in ("deck", "spare"):
        games = [kiddfly.load_game(CAPTAIN.id, **{name: game.options["deck"]}) for game in pool]
        assert standard.protocol_for(Pool(games)) == f"{NAME}/{name}"
