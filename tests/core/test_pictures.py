"""Pictures of positions, the render modes that show them, and animations."""

import copy
import io
import itertools
import pickle
import random
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

import kiddfly
from fly_envs.fuzzing import scrambled_components
from kidd_envs import layout
from kidd_envs.deck import load_deck
from kidd_envs.games import KiddGame
from kidd_envs.planar import random_deck
from kiddfly.cli import app
from kiddfly.core.definition import Definition
from kiddfly.core.records import GameRecord
from kiddfly.errors import InputError
from tests.fly.scenarios import THREE_MATCHES, position
from tests.helpers import play, random_game, run_python

Image = pytest.importorskip("PIL.Image")

from kiddfly.drawing import HEADER, fonts, gif  # noqa: E402

CAPTAIN = "loyal_captain_v0"


def body(state, *arguments, **settings):
    """The picture without its headings, which would tell most positions apart by themselves."""
    return np.asarray(state.picture(*arguments, **settings))[HEADER:].tobytes()


def opening(*texts, **options):
    return play(kiddfly.load_game(CAPTAIN, **options).new_initial_state(), *texts)


def edited(state, path, value):
    """A copy with one field changed, whether or not play could lead there."""
    state = state.clone()
    target = state.internal.records[0]
    for key in path[:-1]:
        target = target[key]
    target[path[-1]] = value
    return state


def test_a_frame_keeps_one_even_size_from_setup_to_the_end(game):
    states = list(random_game(game, 0))
    (size,) = {state.picture().size for state in (states[0], states[len(states) // 2], states[-1])}
    assert size[0] % 2 == size[1] % 2 == 0


def test_each_feature_of_a_kidd_position_shows():
    game = kiddfly.load_game("madagascar_v0")
    tower = game.state_from_text(f"{game.id} p0=5>6*3 p1=+A reserve=5,5 turns=20")
    turned = game.state_from_text(f"{game.id} p0=7>6*3 p1=+A reserve=5,5 turns=20")
    swapped = game.state_from_text(f"{game.id} p1=5>6*3 p0=+A reserve=5,5 turns=20")
    space = game.options["deck"].spaces.index("6")
    states = [tower, turned, swapped, play(tower, "@6"), edited(tower, ["reserve", 1], 3)]
    states += [edited(tower, ["heights", space], 4), edited(tower, ["player"], 1)]
    assert len({body(state) for state in states}) == len(states)


def test_prisoners_and_the_die_show():
    game = kiddfly.load_game("quedah_merchant_v0")
    laden = game.state_from_text(f"{game.id} p0=5>6*2 p1=+A reserve=6,5 turns=20")
    states = [laden, edited(laden, ["laden"], 0), play(laden, "roll 1"), play(laden, "roll 2")]
    assert len({body(state) for state in states}) == len(states)


def test_each_feature_of_a_fly_position_shows():
    casting = play(position(THREE_MATCHES), "cast 3", "strike miss")
    base = edited(casting, ["anglers", 1, "line"], 0)
    angler = {"handle": 2, "drag": 1, "laps_left": 2, "finesse": 3, "score": 9, "rocks": 1}
    angler |= {"landed_count": 1, "momentum": 0, "line": 20}
    changes = [(["anglers", 1, name], value) for name, value in angler.items()]
    changes += [(["river", 0], 17), (["piles", 0], 0), (["tiles", 6, 0], 7), (["dice", 0], 3)]
    changes += [(["cast", "space"], 0), (["cast", "misses"], 2), (["flipped"], 2)]
    plain = body(base)
    assert [path for path, value in changes if body(edited(base, path, value)) == plain] == []


def test_the_last_move_and_probabilities_show():
    before, state = opening("+A"), opening("+A", "+B")
    mask, first = state.legal_actions_mask(), np.eye(54)[state.legal_actions()[0]]
    pictures = [body(state), body(state, previous=before), body(state, first)]
    assert len({*pictures, body(state, mask / mask.sum())}) == 4
    assert body(state, 1 - mask) == body(state, previous=state) == pictures[0]


@pytest.mark.parametrize("wrong", [[0.5, 0.5], [np.nan] * 54, [-1] * 54, [2] * 54, "many"])
def test_wrong_probabilities_are_refused(wrong):
    with pytest.raises(InputError, match="54 numbers from 0 to 1"):
        opening().picture(wrong)


def test_a_notebook_gets_the_picture():
    assert Image.open(io.BytesIO(opening()._repr_png_())).tobytes() == opening().picture().tobytes()


@pytest.mark.parametrize("positions", [None, "Tutte's", "all in one place"])
def test_any_deck_is_laid_out_with_room(positions):
    data = random_deck(3).to_data()
    if positions is None:
        del data["positions"]
    elif positions == "all in one place":
        data["positions"] = {name: [1, 1] for name in data["positions"]}
    deck = load_deck(data)
    points = np.array(layout.lay_out(deck).points)
    assert min(abs(a - b) for a, b in itertools.combinations(points, 2)) > 55
    paths = np.array([[deck.spaces.index(name) for name in path] for path in deck.paths])
    assert layout.count_crossings(points, paths) == 0


def test_names_that_no_font_has_are_numbered(monkeypatch):
    def renamed(name):
        data = load_deck().to_data()
        data["paths"] = [path.replace("F", name) for path in data["paths"]]
        data["positions"][name] = data["positions"].pop("F")
        return opening(deck=data)

    written = []
    monkeypatch.setattr(fonts, "_installed", list)
    monkeypatch.setattr(
        "kiddfly.drawing.shapes.lettering",
        lambda text, *style: written.append(text) or Image.new("L", (1, 1)),
    )
    renamed("船尾").picture()
    assert "#6" in written
    assert all(text.isascii() for text in written)
    assert any("numbered" in text for text in written)
    assert ">船尾<" in (svg := renamed("船尾").svg())
    assert "numbered" not in svg


@pytest.mark.parametrize("seed", range(3))
def test_extreme_components_are_drawn(seed):
    components = scrambled_components(random.Random(seed))
    game = kiddfly.load_game("freshwater_fly_v1", players=4, components=components, max_rounds=20)
    *_, last = random_game(game, seed)
    assert last.picture().size == (1200, 1068)


def test_each_environment_marks_the_last_move():
    aec = kiddfly.AECEnv(CAPTAIN, render_mode="rgb_array")
    single = kiddfly.GymEnv(CAPTAIN, seat=0, render_mode="rgb_array")
    vector = kiddfly.GymVectorEnv(CAPTAIN, 1, seat=0, render_mode="rgb_array")
    start, action = opening(), opening().string_to_action("+A")
    for env in (aec, single, vector):
        env.reset(seed=0)
        env.step([action] if env is vector else action)
        state = env.game_states[0] if env is vector else env.game_state
        expected = state.picture(previous=start, caption="after player 0: +A")
        assert np.array_equal(np.squeeze(copy.deepcopy(env).render()), expected)
        env.reset(seed=0)
        assert np.array_equal(np.squeeze(env.render()), start.picture())


def test_the_window_shows_the_picture_and_is_not_pickled(monkeypatch, capsys):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    pygame = pytest.importorskip("pygame")
    env = kiddfly.AECEnv(CAPTAIN, render_mode="human")
    env.metadata["render_fps"] = 1000
    capsys.readouterr()
    env.reset(seed=0)
    window = env._viewer._window
    surface = window._window.get_surface()
    expected = opening().picture().resize(surface.get_size(), Image.Resampling.LANCZOS)
    assert pygame.image.tobytes(surface, "RGB") == expected.tobytes()
    assert pickle.loads(pickle.dumps(env))._viewer._window is None
    env.close()
    assert not window.is_open

    env.render()
    pygame.event.post(pygame.Event(pygame.WINDOWCLOSE, window=env._viewer._window._window))
    env.step(36)
    env.step(37)
    assert not env._viewer._window.is_open
    assert not capsys.readouterr().out
    pygame.display.quit()


@pytest.mark.parametrize("lacking", ['the extra "draw"', "no drawing"])
def test_with_nothing_to_draw_with_there_is_only_text(lacking, monkeypatch, capsys):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    if lacking == "no drawing":
        monkeypatch.setattr(KiddGame, "draw_canvas", Definition.draw_canvas)
    else:
        monkeypatch.setitem(sys.modules, "PIL", None)
        monkeypatch.delitem(sys.modules, "kiddfly.drawing.window", raising=False)
    env = kiddfly.AECEnv(CAPTAIN, render_mode="human")
    env.reset()
    assert capsys.readouterr().out == opening().render(diagram=True) + "\n\n"
    assert env.metadata["render_modes"] == ["ansi", "human"]
    assert opening()._repr_png_() is opening()._repr_svg_() is None
    for draw in (opening().picture, opening().svg):
        with pytest.raises(InputError, match=lacking):
            draw()
    with pytest.raises(InputError, match=r"needs the extra|one of ansi, human, not"):
        kiddfly.AECEnv(CAPTAIN, render_mode="rgb_array")


def test_no_drawing_library_loads_until_it_is_used():
    script = (
        "import sys, kiddfly.cli, kidd_envs, fly_envs;"
        f"kiddfly.AECEnv('{CAPTAIN}', render_mode='rgb_array');"
        "print([name for name in ('PIL', 'pygame', 'matplotlib', 'flask') if name in sys.modules])"
    )
    assert run_python("-c", script).stdout == "[]\n"


def test_a_gif_has_a_frame_for_each_decision(tmp_path):
    start = kiddfly.load_game("quedah_merchant_v0").new_initial_state()
    texts, record, out = ["+A", "+B", "roll 1"], tmp_path / "game.json", tmp_path / "game.gif"
    actions = [play(start, *texts[:n]).string_to_action(text) for n, text in enumerate(texts)]
    GameRecord.from_actions(start, actions).save(record)
    assert CliRunner().invoke(app, ["replay", str(record), "--gif", str(out)]).exit_code == 0
    caption = "after player 1: +B; chance: roll 1"
    expected = play(start, *texts).picture(previous=play(start, "+A"), caption=caption)
    with Image.open(out) as animation:
        assert animation.n_frames == 3
        animation.seek(2)
        assert abs(np.asarray(animation.convert("RGB"), int) - expected).max() < 80


def test_an_interrupted_gif_leaves_the_old_file(tmp_path):
    def frames():
        yield Image.new("RGB", (2, 2)), 100
        raise KeyboardInterrupt

    out = tmp_path / "game.gif"
    out.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        gif.write_gif(out, frames(), "stamp")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
