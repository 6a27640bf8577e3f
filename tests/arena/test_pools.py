import json
import pickle
import shutil
from collections import Counter, defaultdict

import pytest

import kiddfly
from kidd_envs import random_deck
from kiddfly.arena import ArenaResult, PolicyError, arena, compare
from kiddfly.arena.match import Match
from kiddfly.arena.results import ranks_by_rating
from kiddfly.policies import alphabeta_search
from tests.arena.made_up import CAPTAIN, made_up
from tests.core.test_arena import first, last, untimed
from tests.helpers import DATA, variant

POOL = [variant(CAPTAIN, deck=random_deck(seed)) for seed in range(4)]
BOTS = ["random", "greedy"]
SAMPLE = DATA / "formats" / "arena_4.jsonl"


def records_in(folder):
    return [kiddfly.GameRecord.load(file) for file in sorted(folder.glob("*.json"))]


def played(result):
    return untimed(result), [game.fingerprint for game in result.games], result.pool_index.tolist()


@pytest.mark.parametrize("start", [{}, {"random_opening": 2}], ids=["book", "random"])
def test_a_deal_is_one_game_of_the_pool_for_every_pair_and_seating(start, tmp_path):
    result = arena(POOL, [*BOTS, first], 16, seed=5, records=tmp_path, **start)
    assert result.pool == tuple(POOL)
    drawn = kiddfly.rollouts(POOL, 8, seed=5).pool_index
    assert len(set(drawn)) > 2
    assert result.pool_index.tolist() == drawn.repeat(6).tolist()
    games = sorted(result.games, key=lambda game: result._setup.game_index(game.fixture))
    for game, record in zip(games, records_in(tmp_path), strict=True):
        assert record.game == POOL[drawn[game.deal]]
        assert tuple(record.final_state().returns()) == game.returns


def test_each_deal_has_a_new_and_undecided_opening_of_its_own_game(tmp_path):
    pool = [*POOL[:2], POOL[0], variant(POOL[0], max_turns=399)]
    arena(pool, [first, last], 40, records=tmp_path)
    records = records_in(tmp_path)
    assert [r.start for r in records[::2]] == [r.start for r in records[1::2]]
    assert len({record.start for record in records}) == 20
    starts = [record.game.state_from_text(record.start) for record in records[::2]]
    assert not any(alphabeta_search(start, 6).proved for start in starts)


def test_a_game_too_short_for_openings_starts_bare_beside_the_others(tmp_path):
    arena([POOL[0], variant(POOL[1], max_turns=1)], [first, last], 16, records=tmp_path)
    is_bare = defaultdict(set)
    for record in records_in(tmp_path):
        is_bare[record.game.options["max_turns"]].add(record.start is None)
    assert is_bare == {400: {False}, 1: {True}}


def test_the_games_depend_on_the_seed_alone_and_a_file_resumes(tmp_path):
    whole = played(arena(POOL, BOTS, 24))
    assert played(arena(POOL, BOTS, 24, workers=2, batch_size=2)) == whole
    kept = {"out": tmp_path / "out.jsonl", "records": tmp_path / "records"}
    arena(POOL, BOTS, 10, **kept)
    assert played(arena(POOL, BOTS, 24, **kept)) == whole
    assert played(pickle.loads(pickle.dumps(ArenaResult.load(kept["out"])))) == whole
    assert arena(POOL, BOTS, 24, seed=1).pool_index.tolist() != whole[2]


def test_a_pool_of_one_is_that_game(tmp_path):
    result = arena([CAPTAIN], BOTS, 8, out=(out := tmp_path / "out.jsonl"))
    assert played(result) == played(arena(CAPTAIN, BOTS, 8))
    assert json.loads(out.read_text().splitlines()[0])["pool"] is None
    assert "pool_index" not in out.read_text()
    assert "pool" not in result.summary()


def test_a_policy_is_asked_about_one_game_at_a_time_unless_it_plays_pools():
    sizes = Counter()

    def plain(batch):
        sizes["plain"] = max(sizes["plain"], len(set(batch.pool_index)))
        assert batch.game == POOL[batch.pool_index[0]]
        return first(batch)

    def pooled(batch):
        sizes["pooled"] = max(sizes["pooled"], len(set(batch.pool_index)))
        assert batch.pool == tuple(POOL)
        return first(batch)

    pooled.plays_pools = True
    arena(POOL, [plain, pooled, "baseline"], 32)
    assert sizes == {"plain": 1, "pooled": 4}


def test_a_match_carries_no_game(monkeypatch):
    sent = []

    def packed(*fields):
        sent.append(pickle.dumps(Match(*fields)))
        return pickle.loads(sent[-1])

    monkeypatch.setattr("kiddfly.arena.league.Match", packed)
    arena(POOL, BOTS, 8, batch_size=4)
    assert [b"loyal_captain" in match for match in sent] == [False, False]


@pytest.mark.slow
def test_a_worker_process_loads_the_pool_once_and_plays_the_same(tmp_path):
    def noting(batch):
        batch.pool[1].times_asked = getattr(batch.pool[1], "times_asked", 0) + 1
        with open(tmp_path / "asked", "a") as file:
            file.write(f"{batch.pool[1].times_asked}\n")
        return batch.action_mask.argmax(axis=1)

    result = arena(POOL, {"first": noting, "greedy": "greedy"}, 16, batch_size=2, processes=True)
    assert played(result) == played(arena(POOL, [first, "greedy"], 16))
    counts = (tmp_path / "asked").read_text().split()
    assert counts == [str(n + 1) for n in range(len(counts))]


def test_the_same_moves_in_different_games_are_distinct_but_not_in_one_listed_twice():
    def distinct(pool):
        return arena(pool, [first, last], 20, random_opening=0).summary()["distinct_games"]

    assert distinct([CAPTAIN, CAPTAIN]) == 2
    assert distinct([CAPTAIN, variant(CAPTAIN, max_turns=399)]) == 4


def test_the_record_of_a_failure_is_of_the_game_that_failed():
    def fussy(batch):
        return first(batch) if batch.game != POOL[2] else 1 / 0

    with pytest.raises(PolicyError, match="fussy raised ZeroDivisionError") as caught:
        arena(POOL, [fussy, "random"], 32)
    assert caught.value.record.game == POOL[2]


def test_compare_plays_the_arenas_games():
    test = compare(POOL, "greedy", "random", elo=(0, 200))
    assert test.verdict == "stronger"
    assert played(test.result) == played(arena(POOL, BOTS, test.games))


def test_intervals_keep_to_the_widest_bounds_of_the_pool():
    def interval(*specs):
        rest = tuple(variant(CAPTAIN) for _ in specs)
        for game, spec in zip(rest, specs, strict=True):
            game.return_spec = spec
        result = made_up("ab", {(0, 1): [1, 1, 1, 0.5]}, rest_of_pool=rest)
        return result.mean_return("a"), ranks_by_rating(result.pool)

    usual, wide = CAPTAIN.return_spec, CAPTAIN.return_spec._replace(low=-9, high=9)
    assert interval(usual) == interval()
    assert interval(usual)[0].high <= 1 < interval(usual, wide)[0].high <= 9
    assert not interval(usual._replace(zero_sum=False))[1]


def test_the_stored_sample_loads_and_resumes(tmp_path):
    result = ArenaResult.load(out := shutil.copy(SAMPLE, tmp_path))
    assert [game.options["deck"].name for game in result.pool] == ["wheel", "random 0", "random 1"]
    assert result.pool_index.tolist() == [2, 2, 1, 1, 0, 0, 1, 1]
    assert played(arena(result.pool, BOTS, 12, out=out)) == played(arena(result.pool, BOTS, 12))
    summary = result.summary()
    assert (summary["options"], summary["files"]) == ({"players": 2, "max_turns": 400}, {})
    assert (summary["pool"]["games"], summary["pool"]["differ_in"]) == (3, ["deck"])


def test_an_option_that_only_some_games_have_is_stored(tmp_path):
    pool = [variant(CAPTAIN, tokens=3), CAPTAIN]
    arena(pool, BOTS, 4, out=tmp_path / "out.jsonl")
    assert ArenaResult.load(tmp_path / "out.jsonl").pool == tuple(pool)


RENAMED = variant(CAPTAIN, deck={**random_deck(9).to_data(), "name": "random 1"})


@pytest.mark.parametrize(
    ("before", "after", "complaint"),
    [
        (POOL, POOL[:3], "a pool of 4 games of loyal_captain_v0, not a pool of 3"),
        (POOL, POOL[0], "a pool of 4 games .*, not loyal_captain_v0"),
        (POOL[0], POOL, r"on loyal_captain_v0\(.*, not a pool of 4"),
        (POOL, POOL[::-1], "game 0 is .*random 0.*, not .*random 3"),
        (POOL[:2], [POOL[0], RENAMED], "game 1 is .*random 1.*, whose file has changed"),
    ],
)
def test_a_file_resumes_only_on_its_own_pool(before, after, complaint, tmp_path):
    arena(before, BOTS, 4, out=(out := tmp_path / "out.jsonl"))
    stored = out.read_bytes()
    with pytest.raises(kiddfly.DataFileError, match=complaint):
        arena(after, BOTS, 8, out=out)
    assert out.read_bytes() == stored


@pytest.mark.parametrize(
    ("line", "changes", "complaint"),
    [
        (0, {"pool": []}, "pool must list"),
        (0, {"pool": [{"deck": "wheel"}] * 2}, "game 0 of the pool: .*the file's contents"),
        (0, {"pool": [5, 5]}, "game 0 of the pool: must be a table"),
        (0, {"options": None}, "options: must be a table"),
        (0, {"format": 3}, "unknown key 'pool'"),
        (0, {"openings": ["loyal_captain_v0"]}, "a pool takes none"),
        (0, {"protocol": "standard-1/loyal_captain_v0/2p"}, "not a pool of 3"),
        (1, {"pool_index": 7}, "line 2: pool_index must be [012] in deal"),
    ],
)
def test_a_damaged_file_is_explained(line, changes, complaint, tmp_path):
    lines = [json.loads(text) for text in SAMPLE.read_text().splitlines()]
    lines[line] |= changes
    (file := tmp_path / "out.jsonl").write_text("\n".join(map(json.dumps, lines)))
    with pytest.raises(kiddfly.DataFileError, match=complaint):
        ArenaResult.load(file)


@pytest.mark.parametrize(
    ("pool", "settings", "complaint"),
    [
        (POOL, {"standard": True}, "the standard protocol .* not a pool of 4"),
        (POOL, {"openings": [POOL[0].new_initial_state()]}, "a pool takes none"),
        ([CAPTAIN, "madagascar_v0"], {}, "game 1 of the pool.*their ids"),
        ([], {}, "at least one game"),
    ],
)
def test_what_a_pool_cannot_do_is_refused_before_anything_is_written(
    pool, settings, complaint, tmp_path
):
    with pytest.raises(kiddfly.InputError, match=complaint):
        arena(pool, BOTS, out=tmp_path / "out.jsonl", **settings)
    assert list(tmp_path.iterdir()) == []
