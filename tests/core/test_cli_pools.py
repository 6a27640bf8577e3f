"""`--pool` on the commands that take it."""

import json
import warnings

import pytest

import kiddfly
from fly_envs import component_set, random_components
from fly_envs.game import FreshwaterFly
from fly_envs.loader import COMPONENTS_OPTION
from kidd_envs import deck_set, random_deck
from kiddfly.arena import ArenaResult
from kiddfly.cli.pools import pool_from
from tests.core.test_cli import command  # noqa: F401
from tests.helpers import DATA

# ruff: noqa: F811

CAPTAIN, FLY = "loyal_captain_v0", "freshwater_fly_v1"


def write_deck(file, seed, **more):
    file.parent.mkdir(exist_ok=True)
    data = {"paths": random_deck(seed).to_data()["paths"], **more}
    file.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in data.items()))


def names(source, *settings):
    return [game.options["deck"].name for game in pool_from(CAPTAIN, settings, str(source))]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(warnings, "showwarning", warnings.showwarning)


@pytest.mark.parametrize("source", ["8..10", "8-10", " 8 \u2013 10 ", "\uff18..\uff11\uff10"])
def test_a_range_has_both_its_ends(source):
    assert names(source) == ["random 8", "random 9", "random 10"]


def test_a_folder_gives_its_toml_files_by_name_and_no_others(tmp_path):
    for seed, name in enumerate(["b.toml", "a.toml", "C.TOML"]):
        write_deck(tmp_path / "decks" / name, seed)
    for name in ["._a.toml", ".#a.toml", "#a.toml#", "a.toml~", "~$a.toml", "README.md"]:
        (tmp_path / "decks" / name).write_bytes(b"\x00\x05\x16\x07\xff")
    write_deck(tmp_path / "decks" / "old.toml" / "d.toml", 3)
    assert names("decks") == ["C", "a", "b"]
    write_deck(tmp_path / "decks" / "e.toml.txt", 4)
    with pytest.warns(UserWarning, match=r"e\.toml\.txt is left out"):
        assert names("decks") == ["C", "a", "b"]


def test_a_folder_may_hold_components(tmp_path):
    for name in "ab":
        text = (DATA / "formats" / "components_1.toml").read_text("utf-8")
        (tmp_path / f"{name}.toml").write_text(text, "utf-8")
    assert [game.num_players for game in pool_from(FLY, ["players=3"], ".")] == [3, 3]


def test_a_set_comes_before_a_folder_of_its_name_and_says_so(tmp_path):
    write_deck(tmp_path / "test" / "mine.toml", 0)
    with pytest.warns(UserWarning, match=r"give \./test"):
        assert names("test") == [deck.name for deck in deck_set("test")]
    assert names("./test") == ["mine"]


def test_rollout_plays_the_librarys_games_and_applies_options_to_all(command):
    arguments = ["rollout", CAPTAIN, "--pool", "0..2", "--games", 50, "-o", "max_turns=30"]
    report = json.loads(command(*arguments, "--versus", "tokens=3", "--json"))
    pool = [kiddfly.load_game(CAPTAIN, deck=random_deck(seed), max_turns=30) for seed in range(3)]
    for found, options in [(report, {}), (report["versus"], {"tokens": 3})]:
        assert found["decisions"]["total"] == kiddfly.rollouts(pool, 50, **options).decisions.sum()
        assert found["options"] == {"players": 2, "max_turns": 30, **options}
        assert (found["pool"]["games"], found["pool"]["differ_in"]) == (3, ["deck"])
    assert report["pool"]["digest"] != report["versus"]["pool"]["digest"]
    title = "a pool of 3 games of loyal_captain_v0(players=2, max_turns=30"
    text = command(*arguments, "--versus", "tokens=3")
    assert text.startswith(f"{title})\n")
    assert f"On the same seeds, {title}, tokens=3)\n" in text


def test_arena_and_compare_share_a_file_on_a_pool(command):
    arguments = [CAPTAIN, "greedy", "random", "--pool", "0..2", "--out", "out.jsonl"]
    for text in [
        command("arena", *arguments, "--games", 4),
        command("compare", *arguments, "--elo", 0, 200),
    ]:
        assert text.startswith("a pool of 3 games of loyal_captain_v0(players=2, max_turns=400)\n")
    assert len(ArenaResult.load("out.jsonl").games) > 4
    assert "not a pool of 4" in command("arena", *arguments, "--pool", "0..3", status=2)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (f"rollout {CAPTAIN} --pool 9..0", "runs backward; give 0..9"),
        (f"rollout {CAPTAIN} --pool 0..100000", "has 100,001 games; a pool has at most 100,000"),
        (f"rollout {CAPTAIN} --pool 0..{10**25}", "a pool has at most"),
        (f"rollout {CAPTAIN} --pool 1000", "no such folder; a pool of loyal_captain_v0 is"),
        (f"rollout {CAPTAIN} --pool=", "0..999, or the set train or test"),
        (f"rollout {CAPTAIN} --pool \x1b[2J", "--pool \\x1b[2J: there is no such folder"),
        (f"rollout {CAPTAIN} --pool bad/a.toml", "it is a file, not a folder"),
        (f"rollout {CAPTAIN} --pool empty", "empty: the folder has no .toml file"),
        (f"rollout {CAPTAIN} --pool bad", "b.toml: it has 1 path"),
        (f"rollout {CAPTAIN} --pool 0..1 -o deck=wheel", "leave out -o deck="),
        (f"rollout {CAPTAIN} --pool 0..1 -o players=5", "kiddfly: players must be"),
        (f"rollout {CAPTAIN} --pool 0..1 --versus deck=wheel", "--versus cannot change that"),
        (f"rollout {CAPTAIN} --pool 0..1 --position x", "give --position or --pool"),
        (f"rollout {CAPTAIN} --pool 0..1 --final-states x", "give --final-states or --pool"),
        (f"rollout {FLY} --pool tests", "components files, or a range of seeds such as 0..999"),
        (f"arena {CAPTAIN} greedy --standard --pool train", "leave out --pool or give --pool test"),
        (f"arena {CAPTAIN} greedy --standard --pool test -o max_turns=9", "default max_turns"),
        (f"compare {CAPTAIN} greedy random --pool 0..1 --openings x", "a pool takes none"),
    ],
)
def test_a_wrong_pool_is_explained(arguments, complaint, command, tmp_path):
    (tmp_path / "empty").mkdir()
    write_deck(tmp_path / "bad" / "a.toml", 0)
    write_deck(tmp_path / "bad" / "b.toml", 0, paths=["A-B"])
    assert complaint in command(*arguments.split(), status=2)


@pytest.mark.parametrize("game_id", [FLY, "freshwater_fly_solo_v0"])
def test_fly_has_ranges_and_sets(game_id):
    def boxes(source):
        return [game.options["components"] for game in pool_from(game_id, [], source)]

    assert boxes("3..4") == [random_components(3), random_components(4)]
    assert boxes("test") == component_set("test")


@pytest.mark.parametrize(
    ("source", "cause"),
    [("0..1", "freshwater_fly_v1 cannot generate its components"), ("test", "no such folder")],
)
def test_a_game_with_no_generator_takes_only_a_folder(source, cause, monkeypatch):
    monkeypatch.setitem(FreshwaterFly.valid_options, "components", COMPONENTS_OPTION)
    with pytest.raises(kiddfly.InputError, match=f"{cause}; .* is a folder of components files$"):
        pool_from(FLY, [], source)


def test_a_game_that_reads_no_file_takes_no_pool(monkeypatch):
    monkeypatch.setattr("kidd_envs.games.LoyalCaptain.valid_options", {})
    with pytest.raises(kiddfly.InputError, match="loyal_captain_v0 reads no deck or other file"):
        pool_from(CAPTAIN, [], "0..1")
