"""The option `tokens`. The known games and the reference check how it plays."""

import pickle
import random

import pytest

import kiddfly
from kiddfly.arena import arena
from kiddfly.core.registry import find_definition
from kiddfly.fuzz import fuzz
from kiddfly.fuzz.run import varied_game
from kiddfly.policies import load_policy
from tests.helpers import CAPTAIN_MLP, play, variant
from tests.kidd.scenarios import field, merchant
from tests.reference import new_reference

CAPTAIN, MERCHANT, MADAGASCAR = "loyal_captain_v0", "quedah_merchant_v0", "madagascar_v0"


@pytest.mark.parametrize(
    ("game_id", "options", "complaint"),
    [
        (CAPTAIN, {"tokens": 0}, "tokens must be a whole number from 1 to 7, not 0"),
        (CAPTAIN, {"tokens": 8}, "tokens must be a whole number from 1 to 7, not 8"),
        (CAPTAIN, {"tokens": True}, "tokens must be a whole number"),
        (MERCHANT, {"tokens": 1, "opening": 2}, "tokens must be at least opening, which is 2"),
        (MADAGASCAR, {"tokens": 7, "players": 3}, "tokens must be at most 6 with 3 players"),
    ],
)
def test_an_impossible_number_is_refused(game_id, options, complaint):
    with pytest.raises(kiddfly.InputError, match=complaint):
        kiddfly.load_game(game_id, **options)


@pytest.mark.parametrize(("players", "usual"), [(2, 7), (3, 6)])
def test_in_madagascar_the_usual_number_makes_the_default_game(players, usual):
    game = kiddfly.load_game(MADAGASCAR, players=players)
    assert list(game.options) == ["players", "deck", "max_turns", "opening"]
    assert variant(game, tokens=usual) == variant(game, tokens=None) == game
    assert variant(game, tokens=usual).options["tokens"] == usual
    assert variant(game, tokens=usual - 1) != game
    assert "tokens" not in repr(game) + str(kiddfly.GameRecord(game, ()).to_data())
    assert field(variant(game, players=5 - players).new_initial_state(), "reserve")[0] != str(usual)


def test_it_travels_with_the_game():
    game = kiddfly.load_game(CAPTAIN, **kiddfly.parse_options(CAPTAIN, ["tokens=2"]))
    record = kiddfly.GameRecord.from_data(kiddfly.GameRecord(game, ()).to_data())
    assert pickle.loads(pickle.dumps(game)) == record.game == game
    assert field(record.final_state(), "reserve") == "2,2"
    with pytest.raises(kiddfly.InputError, match="reserve must be a whole number from 0 to 2"):
        game.state_from_text(f"{CAPTAIN} reserve=3,2")
    with pytest.raises(kiddfly.InputError, match="standard protocol has the default tokens"):
        arena(game, ["random"], standard=True)
    with pytest.warns(UserWarning, match="trained with tokens=7"):
        load_policy(CAPTAIN_MLP, game)


def test_the_fuzzer_draws_it_and_keeps_one_that_is_given():
    games = [varied_game(find_definition(CAPTAIN), {}, random.Random(seed)) for seed in range(60)]
    assert {game.options.get("tokens") for game in games} == {None, *range(1, 8)}
    seen = set()
    game = kiddfly.load_game(CAPTAIN, tokens=2)
    report = fuzz(
        game, 20, vary=True, reference=lambda g: seen.add(g.options["tokens"]) or new_reference(g)
    )
    assert (report.failure, seen) == (None, {2})


@pytest.mark.parametrize("seat", [0, 1])
def test_in_quedah_merchant_an_equal_majority_goes_to_the_last_captor(seat):
    text = f"p{seat}=4>5 p{1 - seat}=5>6,3>8*2 reserve=0,0 player={seat} phase=pick roll=1"
    end = play(merchant(text, tokens=2, all_laden="majority"), "@5", "5>6")
    assert (end.ending(), end.scores(), end.returns()[seat]) == ("majority of prisoners", [1, 1], 1)
    assert end.game.state_from_text(end.to_text()) == end
    assert "by making the last capture" in end.render()
