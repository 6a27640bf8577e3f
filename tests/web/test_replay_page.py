"""The data of the replay page, and the analysis behind it."""

import dataclasses
import json
import re
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import kiddfly
from kiddfly import GameRecord
from kiddfly.cli import app
from kiddfly.play import analysis, replay_page
from kiddfly.play.analysis import Opinion, consult
from kiddfly.play.session import in_words
from kiddfly.policies import Decisions, load_policy
from tests.core.test_guided import random_network as with_values
from tests.exact.solved import endgame
from tests.helpers import play, random_game, variant
from tests.web.hosting import CAPTAIN, MARKUP, deck_with_markup


def record_of(start, choose, limit):
    state, actions = start, []
    while not state.is_terminal() and len(actions) < limit:
        actions.append(choose(state))
        state = state.child(actions[-1])
    return GameRecord.from_actions(start, actions)


def opening(limit=4, **options):
    start = kiddfly.load_game(CAPTAIN, **options).new_initial_state()
    return record_of(start, lambda state: state.legal_actions()[-1], limit)


def replay(record, *flags):
    record.save("game.json")
    return CliRunner().invoke(app, ["replay", "game.json", *flags])


def data_of(record, *flags):
    done = replay(record, "--html", "game.html", *flags)
    assert done.exit_code == 0, done.exception
    page = Path("game.html").read_text("utf-8")
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])


def unpacked(data, runs):
    return "\n".join(line for start, stop in runs for line in data["lines"][start:stop])


def test_each_frame_is_the_positions_own_svg_and_names_stay_data():
    record = opening(deck=deck_with_markup()).with_note(MARKUP)
    data, states = data_of(record), list(record.states())
    expected = [now.svg(previous=then) for then, now in zip([None, *states], states, strict=False)]
    assert [unpacked(data, frame["svg"]) for frame in data["frames"]] == expected
    assert (data["about"][1], data["frames"][0]["played"]) == (MARKUP, "place a token on F")
    page = Path("game.html").read_text("utf-8")
    assert "<img" not in page
    assert not re.search(r'\b(src|href)="(?!data:)', page)


def test_a_solution_gives_exact_values_and_finds_each_mistake():
    solution = endgame()
    solution.save("endgame.npz")
    won = next(
        state
        for seed in range(50)
        for state in record_of(solution.start, randomly(seed), 300).states()
        if len(set(solution.action_values(state).values())) > 1
    )
    record = record_of(won, lambda s: min((v := solution.action_values(s)), key=v.get), 12)
    data, states = data_of(record, "--analyse", "endgame.npz"), list(record.states())
    assert "exact" in data["analyst"]["method"]
    assert [frame["values"] for frame in data["frames"]] == list(map(solution.returns, states))
    for frame, state in zip(data["frames"][:-1], states, strict=False):
        values = solution.action_values(state)
        best, worst = max(values.values()), min(values.values())
        assert (frame["mistake"] or {"loss": 0})["loss"] == best - worst
        good = {in_words(state, action) for action in values if values[action] == best}
        assert {words for words, _ in frame["favourites"]} <= good
    losses = [data["frames"][n]["mistake"]["loss"] for n in data["mistakes"]]
    assert losses == sorted(losses, reverse=True) != []
    refused = replay(opening(tokens=2, limit=1), "--html", "no.html", "--analyse", "endgame.npz")
    assert "has none of this game's positions" in str(refused.exception)


def randomly(seed):
    rng = np.random.default_rng(seed)
    return lambda state: int(rng.choice(state.legal_actions()))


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
    states = random_game(kiddfly.load_game("freshwater_fly_v1", players=4, reward="score"), 0)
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


def test_the_fuzzers_last_position_is_shown_but_never_searched(monkeypatch):
    record = dataclasses.replace(opening(1), end=None)
    data = data_of(record, "--analyse", "mcts:10")
    assert [frame["values"] is None for frame in data["frames"]] == [False, True]
    monkeypatch.setattr(replay_page, "board_of", lambda *_: [][0])
    data = data_of(record)
    assert "too broken to show" in unpacked(data, data["frames"][-1]["text"])


def test_the_studied_search_is_the_bots_own():
    state = opening().final_state()
    bot = load_policy("mcts:200", state.game)
    found, opinion = bot.analyse(Decisions(state, 5)), consult(bot, state, 5)
    assert opinion.odds == pytest.approx(found.action_weights[0])
    assert opinion.action == found.action[0] == bot(Decisions(state, 5))[0]
    assert opinion.values[0] == pytest.approx(found.values[0, 0])


def test_a_policy_with_no_values_gives_only_its_preferences():
    Path("first_one.py").write_text("def policy(b):\n    return b.action_mask.argmax(1)")
    data = data_of(opening(1), "--analyse", "first_one:policy")
    assert data["frames"][0]["favourites"] == [["place a token on A", 1]]
    assert "estimates by mcts:1000, as first_one:policy has none" in data["analyst"]["method"]


def test_a_quedah_move_is_judged_over_every_roll_and_not_by_the_one_that_came(monkeypatch):
    state = play(kiddfly.load_game("quedah_merchant_v0").new_initial_state(), "+A")
    good, bad = map(state.string_to_action, ["+B", "+C"])

    def by_the_roll(policy, asked, seed):
        worth = int(asked.internal.records[0].roll) ** 2 * (1 if "+B" in asked.to_text() else -1)
        return Opinion(good, np.eye(72)[good], np.array([-worth, worth]))

    monkeypatch.setattr(analysis, "consult", by_the_roll)
    analyst = analysis.Analyst("mcts:10", state.game)
    mean_square = sum(p * (roll + 1) ** 2 for roll, p in state.child(bad).chance_outcomes())
    assert analyst.judge(state, bad).mistake == (pytest.approx(2 * mean_square), good)
    assert analyst.judge(state, good).mistake is None


def test_a_fly_network_says_in_which_rewards_it_counts(tmp_path):
    game = kiddfly.load_game("freshwater_fly_v1", max_rounds=2)
    with_values(variant(game, reward="score")).save(file := tmp_path / "mine.npz")
    analyst, (*_, last) = analysis.Analyst(str(file), game), random_game(game, 3)
    assert "reward=score" in analyst.method
    assert analyst.judge(last, None).values[0] == last.scores()[0] - last.scores()[1] != 0
    analyst = analysis.Analyst("baseline", game)
    assert "reward=" not in analyst.method
    assert analyst.judge(last, None).values[0] == last.returns()[0]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--analyse", "greedy"], "give --html OUT too"),
        (["--html", "game.json"], "would replace the record"),
        (["--html", "weights.npz"], "must end in .html"),
        (["--html", "game.html", "--analyse", "clever"], "unknown policy"),
        (["--html", "game.html"], "holds 3 steps at most, not 4"),
    ],
)
def test_a_refusal_writes_nothing(flags, complaint, tmp_path, monkeypatch):
    monkeypatch.setattr(replay_page, "MAX_STEPS", 3 if "steps" in complaint else 4)
    assert complaint in str(replay(opening(), *flags).exception)
    assert [path.name for path in tmp_path.iterdir()] == ["game.json"]


def test_a_users_own_analysis_is_shown():
    Path("sure.py").write_text(
        "import numpy as np\n"
        "from kiddfly.policies import BasePolicy\n"
        "class Sure(BasePolicy):\n"
        "    has_values = True\n"
        "    def choose(self, b):\n"
        "        return b.action_mask.argmax(1)\n"
        "    def analyse(self, b):\n"
        "        return super().analyse(b)._replace(values=np.array([[0.25, -0.25]]))\n"
        "policy = Sure()\n"
    )
    data = data_of(opening(1), "--analyse", "sure:policy")
    assert [frame["values"] for frame in data["frames"]] == [[0.25, -0.25], [-0.25, 0.25]]
    assert data["analyst"]["method"] == "Values and mistakes are estimates by sure:policy."
