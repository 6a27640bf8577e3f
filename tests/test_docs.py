"""The manual's code runs, its tables match the code, and its links lead somewhere."""

import io
import re
import shlex
import shutil
import sys

import pytest

import kiddfly
from kiddfly.cli import main
from tests.doc_tables import refreshed
from tests.helpers import DATA, ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# Their code compiles a game of its own.
OWN_GAMES = ("README", "index", "freshwater_fly_solo", "new_game", "variants")
GALLEY = ROOT / "kidd_envs" / "decks" / "galley.toml"


def pages_with(pattern):
    pages = [page for page in PAGES if pattern in page.read_text("utf-8")]
    if pattern == "```":
        pages = [pytest.param(p, marks=[pytest.mark.slow] * (p.stem in OWN_GAMES)) for p in pages]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pages_with("<!-- end -->")
def test_tables_are_current(page):
    text = page.read_text("utf-8")
    assert text == refreshed(text), "run: python -m tests.doc_tables"


def test_each_game_has_a_page():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    for game_id in kiddfly.list_games():
        if kiddfly.core.registry.find_definition(game_id).__module__.startswith(("kidd_", "fly_")):
            assert f"<!-- observation of {game_id} -->" in text


def test_the_readmes_table_of_games_is_true():
    readme = (ROOT / "README.md").read_text("utf-8")
    rows = re.findall(r"\| `(\w+)` \| (\d)(?: \w+ (\d))? \| (.+) \| (\d+) \| (\d+) \|", readme)
    assert len(rows) == 5
    for game_id, fewest, most, chance, actions, size in rows:
        game = kiddfly.load_game(game_id)
        players = game.definition.valid_options["players"]
        assert (int(fewest), int(most or fewest)) == (players.low, players.high)
        assert (chance != "none") == bool(game.max_chance_outcomes())
        assert (int(actions), int(size)) == (game.num_distinct_actions(), *game.observation_shape)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def test_the_readme_and_the_index_begin_with_the_same_four_paths():
    paths = blocks(ROOT / "README.md", "sh")[1:]
    assert len(paths) == 4
    assert paths == blocks(ROOT / "docs/index.md", "sh")[:4]


def commands(page, training=False):
    """The page's own commands, cut down to a few games.

    The standard protocol cannot be cut down and a server never ends, so both have tests of their
    own, as have the examples. tests/extras runs the `training` commands, which need torch, and
    those that play their networks.
    """
    if page.stem == "own_model":  # each needs the one before, and test_own_model.py runs them
        return
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        command = line.rpartition("&& ")[2]
        if (
            command.startswith("kiddfly ")
            and not re.search(r"--standard|--web|fuzz examples\.|network\.onnx", command)
            and command.startswith("kiddfly train") == training
        ):
            words = shlex.split(command, comments=True)
            yield words + ["--games", "4"] * (words[1] in ("arena", "compare", "fuzz", "rollout"))


@pages_with("```")
def test_code_and_commands_run(page, tmp_path, monkeypatch, own_registry):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    (tmp_path / "my_board.toml").write_text("".join(blocks(page, "toml")) or GALLEY.read_text())
    (tmp_path / "my_module.py").write_text("def policy(b):\n    return b.action_mask.argmax(1)")
    shutil.copy(DATA / "formats" / "kidd_record_1.json", "game.json")
    script = ""
    for block in blocks(page, "python"):
        if file := re.match(r"# (\w+\.py)\n", block):
            (tmp_path / file[1]).write_text(block)
        else:
            script += f"{block}\n"
    exec(compile(script, page.name, "exec"), {"__name__": "manual"})
    for command in commands(page):
        monkeypatch.setattr(sys, "argv", command)
        with pytest.raises(SystemExit) as finished:
            main()
        assert finished.value.code == (3 if command[1] == "compare" else 0), command


def test_the_kidd_action_table_is_true():
    page = (ROOT / "docs/games/kidd.md").read_text("utf-8")
    rows = re.findall(r"^\| (?:the rest of )?(\d+) to (\d+) \| `.*?([+>@])", page, re.MULTILINE)
    signs = {n: sign for low, high, sign in rows[::-1] for n in range(int(low), int(high) + 1)}
    texts = kiddfly.load_game("madagascar_v0").internal.action_texts
    assert signs == {n: re.search("[+>@]", text)[0] for n, text in enumerate(texts)}


@pages_with("](")
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target
