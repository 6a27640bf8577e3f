"""The map in the terminal, read back as a person would read it."""

import random
import re

import pytest

import kiddfly
from kidd_envs import load_deck
from kidd_envs.fuzzing import scrambled_deck
from kidd_envs.planar import random_deck
from tests.helpers import random_game

SPACE = re.compile(r"(\w{1,2})([(\[])(  |P\d(?:\+|x\d+)?)[)\]]")
ARROWS = {">": 1, "<": -1, "v": 1j, "^": -1j}
DECKS = {"galley": "galley", "wheel": "wheel", "planar": random_deck(1)}
DECKS["tangled"] = scrambled_deck(random.Random(1))


def read(text):
    """Each space's bracket, token and neighbours, and the neighbour that an arrow comes from."""
    lines = text.split("\n\n")[1].splitlines()
    marks = {complex(x, y): mark for y, line in enumerate(lines) for x, mark in enumerate(line)}
    found = [(y, label) for y, line in enumerate(lines) for label in SPACE.finditer(line)]
    names = {complex(x, y): label[1] for y, label in found for x in range(*label.span())}

    def follow(cell, step):
        while cell not in names:
            if marks[cell] in ".'" and step.real:
                step = 1j if marks[cell] == "." else -1j
            elif marks[cell] in ".'":
                step = 1 if marks.get(cell + 1, " ") in "->.'|" else -1
            cell += step
        return names[cell]

    spaces = {}
    for y, label in found:
        left, right = label.start(), label.end() - 1
        middle = complex(left + len(label[0]) // 2, y)
        exits = {left - 1 + y * 1j: -1, right + 1 + y * 1j: 1, middle - 1j: -1j, middle + 1j: 1j}
        leading_out = {1: "-<.'", -1: "->.'", 1j: "|^'", -1j: "|v."}
        exits = {c: step for c, step in exits.items() if marks.get(c, " ") in leading_out[step]}
        backs = [follow(c, step) for c, step in exits.items() if ARROWS.get(marks[c]) == -step]
        neighbours = sorted(follow(cell, step) for cell, step in exits.items())
        spaces[label[1]] = (label[2], label[3].strip(), neighbours, backs)
    return spaces


def in_the_table(text):
    spaces = {}
    for row in text.splitlines()[2:20]:
        name, paths, token = re.split(r"\s\s+", row)
        owner, height = re.search(r"player (\d)", token), re.search(r"height (\d+)", token)
        load = f"x{height[1]}" if height else "+" * ("prisoner" in token)
        spaces[name] = (
            "[" if "hatch" in paths else "(",
            f"P{owner[1]}{load}" if owner else "",
            sorted(paths.removesuffix(" hatch").split()),
            re.findall(r"back to (\w+)", token),
        )
    return spaces


@pytest.mark.parametrize("deck", DECKS)
@pytest.mark.parametrize("game_id", ["quedah_merchant_v0", "madagascar_v0"])
def test_the_map_says_all_that_the_table_says(game_id, deck):
    states = list(random_game(kiddfly.load_game(game_id, deck=DECKS[deck], max_turns=60), 0))
    for state in states[::5]:
        text, table = state.render(diagram=True), state.render()
        assert read(text) == in_the_table(table)
        assert text.splitlines()[-2:] == table.splitlines()[-2:]
        assert text.isascii()
        assert max(map(len, text.splitlines())) < 80


def test_a_name_that_does_not_fit_gets_a_letter_and_a_key():
    data = load_deck().to_data()
    for old, new in {"E": "FORECASTLE", "D": "船"}.items():
        data["paths"] = [path.replace(old, new) for path in data["paths"]]
        data["positions"][new] = data["positions"].pop(old)
    text = kiddfly.load_game("loyal_captain_v0", deck=data).new_initial_state().render(diagram=True)
    letters = dict(map(reversed, re.findall(r"([a-r])=(\S+)", text)))
    assert read(text)[letters["FORECASTLE"]][2] == ["11", "12"]
    assert read(text)[letters["船"]][2] == ["12", "3"]


def test_a_deck_whose_paths_do_not_fit_is_a_table(monkeypatch):
    monkeypatch.setattr("kidd_envs.text.view.map_of", lambda deck: None)
    state = kiddfly.load_game("loyal_captain_v0").new_initial_state()
    assert state.render(diagram=True) == state.render()
