"""Whatever the readers are fed, they give a value that plays properly, or a clear error."""

import copy
import json
import random
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kiddfly
from kiddfly.arena import ArenaResult
from kiddfly.storage.migrations.fly_v0 import current_id
from tests.helpers import DATA, ROOT

SCALARS = st.one_of(
    st.sampled_from(
        [None, True, -1, 0, 1, 2, 7, 65, 128, 2**63, 10**400, "", "-", "A-1", "a", "each"]
    ),
    st.floats(),
    st.text(max_size=4),
)
VALUES = (
    SCALARS
    | st.lists(SCALARS, max_size=3)
    | st.dictionaries(st.text(max_size=3), SCALARS, max_size=2)
)
SCRAPS = st.sampled_from([*'0123456789-,.:*=>+[]{}"\n\0 ', "", "99", "\ud800", "e9999"]) | st.text(
    max_size=2
)


@st.composite
def damaged_text(draw, text):
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.randoms()).randrange(len(text) + 1)
        stop = start + draw(st.sampled_from([0, 1, 1, 1, 5, 40, len(text)]))
        text = text[:start] + draw(SCRAPS) + text[stop:]
    return text


@st.composite
def damaged_data(draw, data):
    holder = data = copy.deepcopy(data)
    while True:
        key = draw(
            st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder)))
        )
        if not (isinstance(holder[key], dict | list) and holder[key] and draw(st.integers(0, 4))):
            break
        holder = holder[key]
    if draw(st.integers(0, 4)):
        holder[key] = draw(VALUES)
    else:
        del holder[key]
    return data


def plays_properly(state):
    """Loading a position's own text checks all of the game's invariants."""
    rng = random.Random(0)
    for step in range(70):
        if step % 5 == 0:
            assert state.game.state_from_text(state.to_text()) == state
            assert state.observation(0).min() >= 0
        if not state.is_terminal():
            state = state.child(rng.choice(state.legal_actions()))
    assert state.render()


def write(folder, text):
    (file := folder / "damaged").write_bytes(text.encode("utf-8", "surrogatepass"))
    return file


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged")


@pytest.mark.parametrize(
    ("game_id", "option", "file"),
    [
        ("madagascar_v0", "deck", "kidd_envs/decks/galley.toml"),
        ("freshwater_fly_v1", "components", "fly_envs/boxes/standin.toml"),
    ],
)
@settings(max_examples=120)
@given(data=st.data())
def test_decks_and_components(game_id, option, file, folder, data):
    text, contents = (ROOT / file).read_text(), kiddfly.load_game(game_id).options[option].to_data()
    as_file = damaged_text(text).map(lambda text: write(folder, text))
    source, game = data.draw(as_file | damaged_data(contents)), None
    with suppress(kiddfly.DataFileError):
        game = kiddfly.load_game(game_id, **{option: source})
    if game is not None:
        plays_properly(game.new_initial_state())


POSITIONS = [
    line.split(" | ")[1]
    for name in ("kidd_positions_1.txt", "fly_positions_1.txt")
    for line in (DATA / "formats" / name).read_text().splitlines()
    if line.startswith("{} | ")
]
GAMES = {
    game_id: kiddfly.load_game(current_id(game_id)) for game_id in {p.split()[0] for p in POSITIONS}
}


@settings(max_examples=400)
@given(line=st.sampled_from(POSITIONS), data=st.data())
def test_positions(line, data):
    state = None
    with suppress(kiddfly.InputError):
        state = GAMES[line.split()[0]].state_from_text(data.draw(damaged_text(line)))
    if state is not None:
        plays_properly(state)


@pytest.mark.parametrize("name", ["kidd_record_1.json", "fly_record_1.json"])
@settings(max_examples=100)
@given(data=st.data())
def test_records(name, folder, data):
    text, record = (DATA / "formats" / name).read_text(), None
    damaged = data.draw(damaged_text(text) | damaged_data(json.loads(text)).map(json.dumps))
    with suppress(kiddfly.DataFileError):
        record = kiddfly.GameRecord.load(write(folder, damaged))
    if record is not None:
        plays_properly(record.final_state())


@settings(max_examples=100)
@given(data=st.data())
def test_arena_results(folder, data):
    text = (DATA / "formats" / "arena_1.jsonl").read_text()
    lines = damaged_data([json.loads(line) for line in text.splitlines()])
    damaged = data.draw(
        damaged_text(text) | lines.map(lambda rows: "\n".join(map(json.dumps, rows)))
    )
    with suppress(kiddfly.InputError):
        assert ArenaResult.load(write(folder, damaged)).summary()["deals"] >= 2
