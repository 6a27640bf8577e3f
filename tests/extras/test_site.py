"""The documentation site builds strictly, works offline, and covers every public name."""

import inspect
import io
import re
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import griffe
import mkdocstrings
import pytest
import yaml

from tests.extras.browsing import browsers, watched_page
from tests.helpers import ROOT
from tests.release import interface

pytestmark = pytest.mark.xdist_group("site")  # so that it is built once

OTHERS_ATTRIBUTES = {"agent_selection", "metadata"}  # PettingZoo and Gymnasium document these
CONFIG = yaml.safe_load((ROOT / "mkdocs.yml").read_text("utf-8"))


def build(project):
    """Build the site, and list its mistakes. Zensical's strict mode finds only some of them."""
    command = [sys.executable, "-m", "zensical", "build", "--strict"]
    built = subprocess.run(command, cwd=project, capture_output=True, encoding="utf-8")
    output = re.sub(r"\x1b\[.*?m", "", built.stderr)
    if built.returncode != 0:
        return [f"the build failed: {output}"]
    # A warning about a docstring is printed, but does not count as an issue.
    warnings = [line for line in output.splitlines() if line != "No issues found"]
    return [*warnings, *nav_mistakes(project), *broken_links(project / CONFIG["site_dir"])]


def pages_in(nav):
    if isinstance(nav, str):
        return set() if urlsplit(nav).scheme else {nav}
    return set().union(*map(pages_in, nav.values() if isinstance(nav, dict) else nav))


def nav_mistakes(project):
    docs = project / "docs"
    pages = {page.relative_to(docs).as_posix() for page in docs.rglob("*.md")}
    listed = pages_in(yaml.safe_load((project / "mkdocs.yml").read_text("utf-8"))["nav"])
    yield from (f"the nav lacks {page}" for page in sorted(pages - listed))
    yield from (f"the nav has {page}, which does not exist" for page in sorted(listed - pages))


def broken_links(site):
    """Links that lead nowhere from disk. Zensical passes over docstrings, and most file types."""
    texts = {page: page.read_text("utf-8") for page in site.rglob("*.html")}
    anchors = {page: set(re.findall(r' id="(.*?)"', text)) for page, text in texts.items()}
    del texts[site / "404.html"]  # only a server shows it, so its links are absolute
    for page, text in texts.items():
        for link in sorted(set(re.findall(r'<\w[^<>]*\s(?:href|src)="(.*?)"', text))):
            url = urlsplit(link)
            if url.scheme:
                continue
            target = (page.parent / unquote(url.path)).resolve() if url.path else page
            has_anchor = not url.fragment or unquote(url.fragment) in anchors.get(target, ())
            if not (target.is_relative_to(site) and target.is_file() and has_anchor):
                yield f"{page.relative_to(site)} has a broken link to {link}"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The site of a copy of the checkout, as Zensical writes only inside the project."""
    project = tmp_path_factory.mktemp("project")
    shutil.copy(ROOT / "mkdocs.yml", project)
    for name in ("docs", "kiddfly", "kidd_envs", "fly_envs"):
        shutil.copytree(ROOT / name, project / name, ignore=shutil.ignore_patterns("__pycache__"))
    mistakes = build(project)
    assert not mistakes, "\n".join(mistakes)
    return project / CONFIG["site_dir"]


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


def test_no_source_file_is_copied(site):
    assert [*site.rglob("*.py"), *site.rglob("*.pyc"), *site.rglob("*.md")] == []


@pytest.fixture
def address(site):
    """A browser lets search start only on a page that is served."""
    handler = partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_highlighting_schemes_and_search_work(address):
    with browsers() as start, watched_page(start("chromium")) as page:
        page.emulate_media(color_scheme="dark")
        page.goto(f"{address}/api/rollouts.html")
        assert page.locator("body").get_attribute("data-md-color-scheme") == "slate"
        assert page.locator(".highlight .nf").count()
        page.locator(".md-search__button").click()
        page.get_by_role("combobox").fill("guided_search")
        page.locator("a[href$='#kiddfly.policies.guided_search']").click()
        page.wait_for_url("**/api/policies.html*")
        page.emulate_media(color_scheme="light")
        page.wait_for_selector("body[data-md-color-scheme=default]")


def small_project(folder, files, nav=("index.md",)):
    """A project with our settings, and with only these files."""
    for name, text in {"docs/index.md": "", **files}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    shutil.copytree(ROOT / "docs/api", folder / "docs/api", ignore=shutil.ignore_patterns("*.md"))
    config = {"INHERIT": str(ROOT / "mkdocs.yml"), "nav": list(nav), "watch": []}
    (folder / "mkdocs.yml").write_text(yaml.safe_dump(config))
    return folder


def documenting(docstring):
    return {"docs/index.md": "::: lone.f", "lone.py": f"def f():\n    {docstring!r}"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [("[Gone](gone.md)", "gone.md"), ("[Gone](#gone)", "#gone"), ("[Gone][a.gone]", "a.gone")],
    ids=["link", "anchor", "cross-reference"],
)
def test_a_mistake_fails_the_build(tmp_path, text, complaint):
    [mistake] = build(small_project(tmp_path, {"docs/index.md": text}))
    assert mistake.startswith("the build failed")
    assert complaint in mistake
    assert "--strict" in mistake


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"docs/stray.md": ""}, "the nav lacks stray.md"),
        ({"docs/index.md": "![Gone](gone.png)"}, "gone.png"),
        ({"docs/index.md": "[Gone](gone)"}, "gone"),
        ({"docs/index.md": "[Outside](../../mkdocs.yml)"}, "mkdocs.yml"),
        (documenting("See docs/gone.md."), "gone."),
        (documenting("See [this](index.md#gone)."), "#gone"),
        (documenting("Do it.\n\nArgs:\n    gone (int): No such parameter."), "'gone'"),
    ],
    ids=["nav", "image", "no-suffix", "outside", "docstring", "docstring-anchor", "parameter"],
)
def test_a_mistake_that_strict_mode_allows_is_found(tmp_path, files, complaint):
    [mistake] = build(small_project(tmp_path, files))
    assert complaint in mistake


def test_a_nav_entry_without_a_page_is_found(tmp_path):
    mistakes = build(small_project(tmp_path, {}, nav=["index.md", {"Part": ["gone.md"]}]))
    assert "the nav has gone.md, which does not exist" in mistakes
