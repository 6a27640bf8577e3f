"""The manual's code runs, its tables match the code, and its links lead somewhere."""

import re

import pytest

import kiddfly
from tests.doc_tables import refreshed
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def pages_with(pattern):
    pages = [page for page in PAGES if pattern in page.read_text("utf-8")]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pages_with("<!-- end -->")
def test_tables_are_current(page):
    text = page.read_text("utf-8")
    assert text == refreshed(text), "run: python -m tests.doc_tables"


def test_each_game_has_a_page():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    for game_id in kiddfly.list_games():
        if kiddfly.registry.find_definition(game_id).__module__.startswith(("kidd_", "fly_")):
            assert f"<!-- observation of {game_id} -->" in text


@pages_with("```python")
def test_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    assert blocks
    exec(compile("\n".join(blocks), page.name, "exec"), {"__name__": "manual"})


@pages_with("](")
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target
