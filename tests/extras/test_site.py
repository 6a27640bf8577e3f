"""The documentation site builds strictly, works offline, and covers every public name."""

import inspect
import io
import re
import subprocess
import sys

import griffe
import mkdocstrings
import pytest

from tests.helpers import ROOT
from tests.release import interface

pytestmark = pytest.mark.xdist_group("site")  # so that it is built once

OTHERS_ATTRIBUTES = {"agent_selection", "metadata"}  # PettingZoo and Gymnasium document these


def build(config, folder):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "-f", config, "-d", folder]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    built = build(ROOT / "mkdocs.yml", folder := tmp_path_factory.mktemp("site"))
    assert built.returncode == 0, built.stderr
    return folder


@pytest.fixture(scope="module")
def entries(site):
    """The HTML of each entry of the reference, from its heading to the next, by its name."""
    inventory = mkdocstrings.Inventory.parse_sphinx(io.BytesIO((site / "objects.inv").read_bytes()))
    sections = {
        re.match(r'id="(.*?)"', section)[1]: section
        for page in site.glob("api/*.html")
        for section in re.split(r"<h\d (?=id=)", page.read_text("utf-8"))[1:]
    }
    return {name: section for name, section in sections.items() if name in inventory}


def public_names():
    """Each public name with what it stands for. The OpenSpiel bridge is read and not imported."""
    found = dict(interface.public_objects())
    for name, value in list(found.items()):
        if inspect.ismodule(value) and hasattr(value, "raw_env"):
            found |= {f"{name}.env": value.env, f"{name}.raw_env": value.raw_env}
    bridge = griffe.load("kiddfly", search_paths=[ROOT])["open_spiel"]
    found |= {f"{bridge.path}.{name}": object() for name in bridge.exports}
    return {name: value for name, value in found.items() if name not in interface.MODULES}


def test_every_public_name_has_an_entry_with_a_docstring(entries):
    public = public_names()

    def is_documented(name):
        return "<p>" in entries.get(name, "")

    def is_covered(name):
        owner, _, last = name.rpartition(".")
        if not inspect.isclass(public.get(owner)):
            exports = (n for n in public if n.endswith(f".{last}") and public[n] is public[name])
            return any(map(is_documented, exports))
        # A member may be listed in its class's entry, or be documented with a public base class.
        classes = (n for n in public if any(public[n] is base for base in public[owner].__mro__))
        mention = re.compile(rf"<code>(<[^>]+>)?{last}<")
        return last in OTHERS_ATTRIBUTES or any(
            is_documented(f"{cls}.{last}") or mention.search(entries.get(cls, ""))
            for cls in classes
        )

    missing = [name for name in public if not is_covered(name)]
    assert not missing, f"these need a docstring or an entry in docs/api: {', '.join(missing)}"


def test_nothing_internal_has_an_entry(entries):
    assert [name for name in entries if re.search(r"\.(internal|_[a-z]\w*)$", name)] == []


def test_a_property_is_not_shown_as_a_method(entries):
    assert "doc-label-property" in entries["kiddfly.BatchEnv.pool_index"]


def test_pages_load_nothing_from_the_network(site):
    remote = re.compile(r"""(\b(src=|url\(|@import )|<link\b[^>]*\bhref=)["']?(https?:)?//""")
    files = [*site.rglob("*.html"), *site.rglob("*.css")]
    assert [file.name for file in files if remote.search(file.read_text("utf-8"))] == []


@pytest.mark.parametrize(
    ("pages", "complaint"),
    [
        ({"index.md": "[Gone](gone.md)"}, "gone.md"),
        ({"index.md": "[Gone](#gone)"}, "#gone"),
        ({"index.md": "", "stray.md": ""}, "stray.md"),
    ],
    ids=["link", "anchor", "nav"],
)
def test_a_mistake_fails_the_build(tmp_path, pages, complaint):
    (tmp_path / "docs").mkdir()
    for name, text in pages.items():
        (tmp_path / "docs" / name).write_text(text)
    config = tmp_path / "mkdocs.yml"
    config.write_text(f"INHERIT: {ROOT / 'mkdocs.yml'}\nnav: [index.md]\nplugins: []\nwatch: []\n")
    built = build(config, tmp_path / "site")
    assert built.returncode != 0
    assert complaint in built.stderr
    assert "in strict mode" in built.stdout
