"""The analysis behind the replay page: which turns are mistakes, and what they lose."""

import itertools
import random
import re

import numpy as np
import pytest

import kiddfly
from kiddfly.exact import solve
from kiddfly.play import analysis
from kiddfly.play.advice import Opinion, consult
from kiddfly.play.analysis import Analyst
from kiddfly.play.moves import Move, ply_from, turns_of
from kiddfly.policies import Decisions, load_policy
from tests.core.test_fuzz import pig
from tests.core.test_guided import random_network as with_values
from tests.exact.solved import CAPTAIN, MADAGASCAR, MERCHANT, endgame, small
from tests.helpers import play, random_game, variant
from tests.web.hosting import plies_from

FLY, SOLO = "freshwater_fly_v1", "freshwater_fly_solo_v0"
# The last turn of a game. Player 0 ties by landing the fish on the line, and loses without it.
LAST_FISH = (
    "freshwater_fly_v1 phase=turn player=0 rounds=7 discards=orange*3,grey*2,yellow*4,blue*2,"
    "green*2,brown*5 flipped=3 finisher=1 die=3 tile1=orange,grey,brown tile2=blue,green "
    "tile3=yellow*3 tile4=orange,grey*2,blue,green tile5=orange,brown tile6=orange,grey*2,"
    "yellow tile7=grey,yellow,brown*2 p0.board=4 p0.fly=orange p0.finesse=4 p0.total=15 "
    "p0.line=brook/black/1/4 p0.laps=1 p0.handle=4 p0.rocks=C,E,F,M p0.tokens=orange*2,blue*3,"
    "green*2 p1.fly=grey p1.finesse=3 p1.total=12 p1.line=rainbow/black/1/4 p1.laps=2 p1.handle=3 "
    "p1.drag=1 p1.momentum=2 p1.rocks=D,G,I,P p1.tokens=grey*2,yellow,blue*2,green*3 "
    "p0.landed=cutthroat/green/1/2,cutthroat/green/2/3,dolly_varden/green/2/3,rainbow/black/2/5,"
    "salmon/yellow/3/9,salmon/yellow/4/11 "
    "p1.landed=brown/black/2/5,brown/black/3/6,brown/yellow/2/8,cutthroat/green/1/2,"
    "grayling/green/1/2,rainbow/green/2/3,salmon/yellow/3/9 piles=0,0,1 "
    "river=1.1:grayling/black,1.2:rainbow/green,1.3:brook/green,2.2:cutthroat/yellow,"
    "2.3:brown/black,3.1:dolly_varden/yellow,3.2:grayling/black,3.3:brook/green,4.1:grayling/green,4.3:brook/black,"
    "5.1:grayling/green,5.2:dolly_varden/black,5.3:brook/green,6.1:salmon/yellow,6.2:brook/black"
)


def turns_from(state, seed, choose=None, steps=200):
    """The whole turns of a game. Play is random, unless `choose` is given."""
    rng, plies = random.Random(seed), []
    while not state.is_terminal() and len(plies) < steps:
        if state.is_chance_node():
            (action,) = rng.choices(*zip(*state.chance_outcomes(), strict=True))
        else:
            action = choose(state) if choose else rng.choice(state.legal_actions())
        plies.append(ply_from(state, action))
        state = plies[-1].after
    turns = [[plies[place] for place in turn] for turn in turns_of(plies)]
    return turns if state.is_terminal() else turns[:-1]


def solved_pig():
    kiddfly.register_game(pig.Pig)
    return solve("pig_v0", target=20)


def analyst_of(solution):
    solution.save("solution.npz")
    return Analyst("solution.npz", solution.game)


@pytest.fixture
def invented_judge(monkeypatch):
    """Gives an analyst whose judge has the last seat's `worth(state, seed)` as its values."""

    def make(game, worth, choose=lambda state: state.legal_actions()[0]):
        def opinion(policy, state, seed):
            values = worth(state, seed) * np.array([-1, 1])[-game.num_players :]
            return Opinion(choose(state), state.legal_actions_mask(), values)

        monkeypatch.setattr(analysis, "consult", opinion)
        return Analyst("mcts:10", game)

    return make


def test_landing_a_fly_fish_is_no_mistake_if_the_judge_would_land_it_too():
    """The network's values after `reel` and after its own first step are 0.6 apart."""
    state = kiddfly.load_game(FLY).state_from_text(LAST_FISH)
    analyst, landing = Analyst("baseline", state.game), plies_from(state, "reel", "end")
    assert analyst.advice(state).best.text != "reel"
    assert analyst.values(landing[-1].after).tolist() == [0, 0]
    assert analyst.mistake(landing) is None
    loss, decision, better = analyst.mistake(plies_from(state, "rest", "end"))
    assert (loss, decision) == (1, 0)
    assert "reel" in Move(better).text
    assert better[-1].after.scores() == landing[-1].after.scores()


@pytest.mark.parametrize(
    ("game_id", "in_mid_turn"),
    [
        pytest.param(MADAGASCAR, "picked=", id="madagascar"),
        pytest.param(MERCHANT, "picked=|phase=rescue", id="quedah"),
        pytest.param(FLY, " die=|phase=(?!turn|fly)", id="fly"),
        pytest.param(SOLO, " die=|phase=(?!turn|fly)", id="solo", marks=pytest.mark.slow),
        pytest.param("pig_v0", "at_stake=[1-9]", id="pig", marks=pytest.mark.slow),
    ],
)
def test_a_value_in_mid_turn_is_never_compared(game_id, in_mid_turn, invented_judge):
    game = kiddfly.Game(pig.Pig, {}) if game_id == "pig_v0" else kiddfly.load_game(game_id)
    asked = set()

    def worth(state, seed):
        if not re.search(in_mid_turn, state.to_text()):
            return 0
        asked.add(state)
        return len(asked) ** 2 % 101

    analyst = invented_judge(game, worth, lambda state: state.legal_actions()[-1])
    turns = turns_from(game.new_initial_state(), 0, steps=250)[:24]
    assert [analyst.mistake(turn) for turn in turns] == [None] * len(turns)
    assert len(asked) > 5


@pytest.mark.parametrize(
    "solved",
    [
        pytest.param(lambda: small(CAPTAIN), id="captain"),
        pytest.param(lambda: small(MERCHANT), id="quedah"),
        pytest.param(solved_pig, id="pig", marks=pytest.mark.slow),
    ],
)
def test_a_solution_gives_each_turn_its_exact_loss(solved, own_registry):
    solution, sound, lossy = solved(), 0, 0
    analyst = analyst_of(solution)
    games = [turns_from(solution.start, seed, steps=40) for seed in range(30)]
    for turn in itertools.chain(*games):
        values = [solution.action_values(ply.before) for ply in turn]
        losses = [max(v.values()) - v[ply.action] for v, ply in zip(values, turn, strict=True)]
        found = analyst.mistake(turn)
        assert (found.loss if found else 0) == pytest.approx(sum(losses), abs=1e-5)
        sound, lossy = sound + (not found), lossy + bool(found)
        if found:
            assert losses[found.decision] == pytest.approx(max(losses), abs=1e-5)
            assert found.better[0].before == turn[found.decision].before
            for ply in found.better:
                worth = solution.action_values(ply.before)
                assert worth[ply.action] == pytest.approx(max(worth.values()), abs=1e-5)
    assert min(sound, lossy) > 5


def test_bad_luck_in_perfect_quedah_play_is_no_mistake():
    solution = small(MERCHANT)
    analyst = analyst_of(solution)

    def best(state):
        return max(values := solution.action_values(state), key=values.get)

    games = [turns_from(solution.start, seed, best) for seed in range(5)]
    assert not any(analyst.mistake(turn) for turns in games for turn in turns)
    values = [[analyst.values(turn[0].before)[0] for turn in turns] for turns in games]
    assert max(np.abs(np.diff(each)).max() for each in values) > 0.5


def test_a_quedah_move_is_judged_over_every_roll_and_not_by_the_one_that_came(invented_judge):
    state = play(kiddfly.load_game(MERCHANT).new_initial_state(), "+A")
    good, bad = plies_from(state, "+B"), plies_from(state, "+C")

    def by_the_roll(asked, seed):
        sign = 1 if "+B" in asked.to_text() else -1
        return sign * int(asked.internal.records[0].roll) ** 2

    def choose(asked):
        return good[0].action if asked == state else asked.legal_actions()[0]

    analyst = invented_judge(state.game, by_the_roll, choose)
    mean_square = sum(p * (roll + 1) ** 2 for roll, p in bad[0].after.chance_outcomes())
    assert analyst.mistake(bad) == (pytest.approx(2 * mean_square), 0, good)
    assert analyst.mistake(good) is None


@pytest.mark.parametrize(
    ("game_id", "at_first", "after_the_reply", "listed"),
    [
        (CAPTAIN, 0.9, 0.3, 0.6),
        (CAPTAIN, 0.1, 0.3, 0.2),
        (CAPTAIN, 0.9, 0, None),
        (CAPTAIN, 0, 0.9, None),
        (CAPTAIN, 0.1, 0.1, None),
        (MERCHANT, 0.1, 0.1, 0.1),
        (MERCHANT, 0.04, 0.04, None),
    ],
)
def test_an_estimated_loss_must_be_large_enough_after_the_reply_too(
    game_id, at_first, after_the_reply, listed, invented_judge
):
    state = kiddfly.load_game(game_id).new_initial_state()

    def worth(asked, seed):
        harm = at_first if asked.current_player() == 1 else after_the_reply
        return harm * ("p0=+F" in asked.to_text())

    found = invented_judge(state.game, worth).mistake(plies_from(state, "+F"))
    assert (found and found.loss) == pytest.approx(listed)


def test_a_madagascar_turn_loses_what_its_steps_do_together(invented_judge):
    game = kiddfly.load_game(MADAGASCAR, tokens=2)
    state = game.state_from_text(f"{MADAGASCAR} p0=+A,+B p1=+E,+F reserve=0,0 turns=20")
    pick = ply_from(state, state.legal_actions()[-1])
    first, *_, last = (ply_from(pick.after, way) for way in pick.after.legal_actions())

    def towers(position):
        return re.search(r"p0=\S+", position.to_text())[0]

    harms = {towers(first.after): 0.2, towers(last.after): 0.5}
    analyst = invented_judge(game, lambda asked, seed: harms.get(towers(asked), 0))
    assert analyst.mistake([pick, first])[:2] == (pytest.approx(0.2), 0)
    assert analyst.mistake([pick, last]) == (pytest.approx(0.5), 1, [first])


def test_an_endgames_solution_judges_nothing_before_it():
    solution = endgame()
    analyst, start = analyst_of(solution), solution.game.new_initial_state()
    assert (analyst.values(start), analyst.advice(start)) == (None, None)
    assert analyst.mistake(plies_from(start, "+F")) is None
    assert analyst.values(solution.start).tolist() == solution.returns(solution.start)


@pytest.mark.parametrize("name", ["mcts:500", "alphabeta:3", "baseline", "guided:32"])
@pytest.mark.parametrize("seat", [0, 1])
def test_a_policy_sees_which_seat_is_about_to_win(name, seat):
    game = kiddfly.load_game(CAPTAIN)
    games = (list(random_game(game, seed)) for seed in range(100))
    state = next(
        s[-2] for s in games if s[-2].current_player() == seat and s[-1].returns()[seat] > 0
    )
    opinion = consult(load_policy(name, game), state, 0)
    assert opinion.values[seat] > 0.2 > -0.2 > opinion.values[1 - seat]
    assert opinion.odds @ state.legal_actions_mask() == pytest.approx(1)


def late_in_fly_for_four():
    states = random_game(kiddfly.load_game(FLY, players=4, reward="score"), 0)
    return [state for state in states if state.current_player() == 1][-1]


def test_a_fly_networks_values_go_to_the_right_seats():
    state = late_in_fly_for_four()
    network = load_policy("baseline", state.game)
    to_come = consult(network, state, 0).values - state.returns()
    assert to_come[[1, 2, 3, 0]] == pytest.approx(network.analyse(Decisions(state)).values[0])


@pytest.mark.slow
def test_a_fly_search_ranks_four_seats_as_the_scores_do_at_the_end():
    state = late_in_fly_for_four()
    values = consult(load_policy("mcts:300", state.game), state, 0).values
    assert np.corrcoef(values, state.scores())[0, 1] > 0.9


def test_the_studied_search_is_the_bots_own():
    state = list(random_game(kiddfly.load_game(CAPTAIN), 0))[4]
    bot = load_policy("mcts:200", state.game)
    found, opinion = bot.analyse(Decisions(state, 5)), consult(bot, state, 5)
    assert opinion.odds == pytest.approx(found.action_weights[0])
    assert opinion.action == found.action[0] == bot(Decisions(state, 5))[0]
    assert opinion.values[0] == pytest.approx(found.values[0, 0])


def test_a_fly_network_says_in_which_rewards_it_counts(tmp_path):
    game = kiddfly.load_game(FLY, max_rounds=2)
    with_values(variant(game, reward="score")).save(file := tmp_path / "mine.npz")
    analyst, (*_, last) = Analyst(str(file), game), random_game(game, 3)
    assert "reward=score" in analyst.method
    assert analyst.values(last)[0] == last.scores()[0] - last.scores()[1] != 0
    analyst = Analyst("baseline", game)
    assert "reward=" not in analyst.method
    assert analyst.values(last)[0] == last.returns()[0]
