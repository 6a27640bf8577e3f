"""A program that follows the release's manual keeps working, after the announced upgrade steps."""

import io
import re
import shutil
import sys

import pytest

from tests.helpers import DATA
from tests.release import manual


def test_each_name_and_method_of_the_reference_is_where_it_was():
    """tests/extras has those that need OpenSpiel."""
    assert manual.missing_names(lambda name: "open_spiel" not in name) == []


@pytest.mark.slow
def test_each_command_takes_the_flags_that_the_manual_gave_it(command):
    """It includes the commands that need torch, take minutes or never end."""
    for words in (words for page in manual.PAGES for words in manual.commands(page)):
        assert "Usage" in command(*words, "--help")
    assert "--gone" in command("arena", "--gone", "--help", status=2)


@pytest.mark.slow
@pytest.mark.parametrize("page", manual.PAGES)
def test_the_programs_of_a_page_run(page, command, edit, own_registry, tmp_path, monkeypatch):
    if manual.is_in_todays_manual(page):
        pytest.skip("tests/test_docs.py runs the same programs")
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    (tmp_path / "my_board.toml").write_text("".join(manual.blocks(page, "toml")))
    shutil.copy(DATA / "formats" / "kidd_record_1.json", "game.json")
    script, modules = "", {"my_module": "def policy(b):\n    return b.action_mask.argmax(1)"}
    for block in manual.blocks(page, "python"):
        if file := re.match(r"# (\w+)\.py\n", block):
            modules[file[1]] = block
        else:
            script += f"{block}\n"
    edit(**modules)
    exec(compile(script, page, "exec"), {"__name__": "manual"})
    for name, *words in manual.commands(page):
        if name != "train" and not {"--standard", "--web"} & set(words):
            few = ["--games", 4] * (name in ("arena", "compare", "fuzz", "rollout"))
            command(name, *words, *few, status=3 if name == "compare" else 0)  # 3 is "undecided"
