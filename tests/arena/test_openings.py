import hashlib
import itertools
import shutil

import numpy as np
import pytest

import kiddfly
from kidd_envs import random_deck
from kiddfly.arena import ArenaResult, arena
from kiddfly.arena.openings import book, checked_openings
from kiddfly.policies import alphabeta_search, load_policy
from tests.core.test_arena import first, last, untimed
from tests.helpers import CAPTAIN_MLP, DATA, play, variant

CAPTAIN = kiddfly.load_game("loyal_captain_v0")
START = CAPTAIN.new_initial_state()


def openings(game, count, seed=0):
    return list(itertools.islice(book(game, seed), count))


def starts_in(folder):
    return [kiddfly.GameRecord.load(file).start for file in sorted(folder.glob("*.json"))]


@pytest.mark.parametrize(
    "deck", ["galley", "wheel", random_deck(5)], ids=["galley", "wheel", "random"]
)
def test_openings_differ_follow_the_seed_and_are_not_decided(deck):
    game = variant(CAPTAIN, deck=deck)
    found = openings(game, 300)
    assert len(set(found)) == 300
    assert found[:70] == openings(game, 70) != openings(game, 70, seed=1)
    assert not any(alphabeta_search(state, 6).proved for state in found)


def test_the_search_turns_away_openings_that_are_decided(monkeypatch):
    monkeypatch.setattr("kiddfly.arena.openings._length_and_depth", lambda game: (50, 6))
    assert not any(alphabeta_search(state, 6).proved for state in openings(CAPTAIN, 100))
    monkeypatch.setattr("kiddfly.arena.openings._length_and_depth", lambda game: (50, 1))
    assert any(alphabeta_search(state, 6).proved for state in openings(CAPTAIN, 100))


@pytest.mark.parametrize(
    ("game_id", "players", "digest"),
    [
        ("loyal_captain_v0", 2, "aa533aa89d9d"),
        ("madagascar_v0", 2, "29d14736360d"),
        ("madagascar_v0", 3, "4faca75ecb62"),
    ],
)
def test_the_book_that_stored_results_and_the_protocol_name_stays_as_it_is(
    game_id, players, digest
):
    texts = map(str, openings(kiddfly.load_game(game_id, players=players), 200))
    assert hashlib.sha256("\n".join(texts).encode()).hexdigest()[:12] == digest


def test_each_deal_has_its_own_opening_in_every_seating_unless_the_bare_start_is_asked_for(
    tmp_path,
):
    arena(CAPTAIN, [first, last], 8, seed=3, records=tmp_path / "book")
    assert starts_in(tmp_path / "book") == [str(s) for s in openings(CAPTAIN, 4, 3) for _ in "ab"]
    arena(CAPTAIN, [first, last], 8, random_opening=0, records=tmp_path / "bare")
    assert starts_in(tmp_path / "bare") == [None] * 8


def test_a_game_with_dice_starts_as_it_always_does(tmp_path):
    arena("quedah_merchant_v0", [first, last], 4, records=tmp_path)
    assert starts_in(tmp_path) == [None] * 4


def test_in_a_small_game_the_openings_come_round_again_and_count_once():
    tiny = variant(CAPTAIN, max_turns=2)
    assert len(openings(tiny, 100)) == 6
    assert arena(tiny, [first, last], 120).pairing("first", "last").distinct_games == 12
    assert arena(variant(CAPTAIN, max_turns=1), [first, last], 8).summary()["distinct_games"] == 2


def test_two_argmax_networks_get_no_verdict_from_two_games_and_a_true_one_from_openings():
    baseline = load_policy(CAPTAIN_MLP, CAPTAIN).replace(temperature=0)
    # With this noise the weaker wins from the start.
    rng = np.random.default_rng(12)
    noisy = [(weight + rng.normal(0, 0.02, weight.shape), bias) for weight, bias in baseline.layers]
    networks = {"noisy": baseline.replace(layers=noisy), "baseline": baseline}

    bare = arena(CAPTAIN, networks, random_opening=0, batch_size=200)
    pairing = bare.pairing("noisy", "baseline")
    assert (pairing.games, pairing.distinct_games, pairing.verdict) == (200, 2, "withheld")
    assert pairing.share.low < 0.5 < pairing.share.value == 1
    assert "too few games differ: the 200 are repeats of 2" in pairing.reason
    assert bare.ratings()["baseline"].high > 0

    pairing = arena(CAPTAIN, networks, batch_size=200).pairing("noisy", "baseline")
    assert (pairing.verdict, pairing.reason) == ("weaker", None)
    assert pairing.distinct_games > 190


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_of_openings_is_played_in_turn_and_stored(encoding, tmp_path):
    texts = [str(play(START, "+A")), str(play(START, "+B", "+C"))]
    file, out = tmp_path / "openings.txt", tmp_path / "out.jsonl"
    file.write_text(f"# mine\n\n {texts[0]}\t\n{texts[1]}", encoding, newline="\r\n")
    result = arena(CAPTAIN, [first, last], 6, openings=file, records=tmp_path / "records", out=out)
    assert starts_in(tmp_path / "records")[::2] == [*texts, texts[0]]
    assert result.pairing("first", "last").distinct_games == 4
    assert ArenaResult.load(out).summary()["openings"] == texts
    given = [CAPTAIN.state_from_text(texts[0]), texts[1]]
    assert untimed(arena(CAPTAIN, [first, last], 10, openings=file, out=out)) == untimed(
        arena(CAPTAIN, [first, last], 10, openings=given)
    )
    for others in (texts[:1], None):
        with pytest.raises(kiddfly.DataFileError, match="other openings;"):
            arena(CAPTAIN, [first, last], openings=others, out=out)


@pytest.mark.parametrize(
    "typed",
    [
        "{0}  # a remark, with {1} in it\n{1}\t#another",
        "{0}\r\n\ufeff{1}\r\n",
        "{0}\ufeff# the second file\r\n{1}\x1a",
        "{0}{1}",
        "Loyal_Captain_V0 p0=+A, +B p1 = +C ,+D reserve=5, 5 turns= 4\n{1}",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_openings_read_the_same_as_people_type_and_join_them(typed, encoding, tmp_path):
    texts = str(play(START, "+A", "+C", "+B", "+D")), str(play(START, "+B"))
    (file := tmp_path / "openings.txt").write_bytes(typed.format(*texts).encode(encoding))
    assert checked_openings([CAPTAIN], file) == texts


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("loyal_captain_v0 p0=+Z", "line 3: not a valid loyal_captain_v0 position"),
        ("madagascar_v0", "line 3: .* must begin with loyal_captain_v0"),
        (f"{START} forfeit=0", "line 3: the game is already over"),
    ],
)
def test_a_wrong_line_is_named_and_nothing_is_written(line, complaint, tmp_path):
    (file := tmp_path / "openings.txt").write_text(f"{START}\n\n{line}\n")
    with pytest.raises(kiddfly.DataFileError, match=f"openings.txt: {complaint}"):
        arena(CAPTAIN, [first, last], openings=file, out=tmp_path / "out.jsonl")
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize(
    ("given", "complaint"), [([], "no position"), (5, "a file's path"), ([5], "item 0")]
)
def test_other_wrong_openings_are_explained(given, complaint):
    with pytest.raises(kiddfly.InputError, match=complaint):
        arena(CAPTAIN, [first, last], openings=given)


def test_a_file_of_the_release_resumes_from_the_bare_start(tmp_path):
    out = shutil.copy(DATA / "formats" / "arena_1.jsonl", tmp_path)
    resumed = arena(CAPTAIN, ["random", "greedy"], 20, out=out)
    assert untimed(resumed) == untimed(arena(CAPTAIN, ["random", "greedy"], 20, random_opening=0))
    assert ArenaResult.load(out).summary()["openings"] is None
