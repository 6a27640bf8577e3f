"""A server started as a user starts one, and a page in a headless browser that plays on it."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import cache

from playwright.sync_api import expect, sync_playwright

from tests.helpers import ROOT

PATIENCE = 240_000  # milliseconds: a first move may wait for the compiler
WIDE, PHONE = (1280, 800), (360, 740)
# Each browser's programs, and what keeps it from looking up any host.
BROWSERS = {
    "chromium": (
        ["chromium", "chromium-browser"],
        {
            "args": [
                "--disable-quic",
                "--disable-background-networking",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            ]
        },
    ),
    "firefox": (
        ["firefox-esr", "firefox"],
        {
            "channel": "moz-firefox",  # the system's own, which is driven by WebDriver BiDi
            "firefox_user_prefs": {"network.dns.disabled": True},
        },
    ),
}
expect.set_options(timeout=PATIENCE)


@contextmanager
def browsers():
    """Gives a function that starts a browser by its name, once."""

    @cache
    def start(name):
        programs, settings = BROWSERS[name]
        program = next(filter(None, map(shutil.which, programs)), None)
        assert program, f"these tests need {name} on PATH"
        return getattr(playwright, name).launch(executable_path=program, **settings)

    with sync_playwright() as playwright:
        yield start


@contextmanager
def served(folder, *arguments, **variables):
    """Gives the address of `kiddfly play --web`, which must end cleanly on Ctrl-C."""
    command = [sys.executable, "-m", "kiddfly", "play", *map(str, arguments), "--web", "--no-open"]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(ROOT), str(folder)])}
    with subprocess.Popen(
        command,
        cwd=folder,
        env=environment | {name: str(value) for name, value in variables.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as server:
        try:
            line = server.stdout.readline()
            address = re.search(r"http://127\.0\.0\.1:\d+/\?token=\S+", line)
            assert address, line
            yield address[0]
        finally:
            server.send_signal(signal.SIGINT)
            output = server.communicate(timeout=60)[0]
        assert server.returncode in (0, 130), output
        assert "Traceback" not in output


@contextmanager
def watched_page(browser, size=WIDE, **settings):
    """A page on which any script error, or any request to elsewhere, fails the test."""
    viewport = dict(zip(("width", "height"), size, strict=True))
    page, faults = browser.new_page(viewport=viewport, **settings), []
    page.set_default_timeout(PATIENCE)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
    page.on("console", lambda note: "Security Policy" in note.text and faults.append(note.text))
    local = re.compile(r"http://127\.0\.0\.1:|file:|data:")
    page.on("request", lambda sent: local.match(sent.url) or faults.append(sent.url))
    yield page
    page.close()
    assert faults == [], faults


_SETTLE = """async (patience) => {
  for (const start = Date.now(); document.body.ariaBusy !== "false"; ) {
    if (Date.now() - start > patience) throw new Error("the page stays busy");
    await new Promise((done) => setTimeout(done, 5));
  }
  return document.getElementById("text").textContent;
}"""
_MIDDLE = """(one) => {
  one.scrollIntoView({ block: "nearest" });
  const { x, y, width, height } = one.getBoundingClientRect();
  return [x + width / 2, y + height / 2];
}"""
_COUNTS = "all => all.map(selector => document.querySelectorAll(selector).length)"


def settle(page):
    """Wait until it is a person's move, or the game is over or paused."""
    return page.evaluate(_SETTLE, PATIENCE)


def resize(page, width, height):
    """A page hears of its new size in the frame after it has it."""
    page.set_viewport_size({"width": width, "height": height})
    page.evaluate(
        "async (width) => { while (innerWidth !== width) await new Promise(requestAnimationFrame);"
        " await new Promise(requestAnimationFrame); }",
        width,
    )


def click_middle(page, element):
    """Where a person would, on whatever lies on top there."""
    page.mouse.click(*element.evaluate(_MIDDLE))


def click_any_move(page, rng):
    """Play by the board if it offers a move, though now and then by a button. Says which it was."""

    def counted(*selectors):
        return zip(selectors, page.evaluate(_COUNTS, selectors), strict=True)

    def click_one(selector, count):
        one = f"document.querySelectorAll({selector!r})[{rng.randrange(count)}]"
        page.mouse.click(*page.evaluate(f"({_MIDDLE})({one})"))
        settle(page)

    every, wide, buttons = counted(".target", ".target:not(.small)", "#moves > .move")
    targets = wide if wide[1] and rng.random() < 0.9 else every
    by_board = targets[1] > 0 and (rng.random() < (0.85 if wide[1] else 0.2) or not buttons[1])
    click_one(*(targets if by_board else buttons))
    while (following := next(counted(".next")))[1]:
        click_one(*following)
    return by_board


def is_over(page):
    return page.evaluate(_COUNTS, ["#log .kind-end"]) == [1]


_MEASURE = """() => {
  const shown = (all) => [...document.querySelectorAll(all)].filter((one) => one.checkVisibility());
  const name = (one) => one.title || one.id || one.textContent;
  const texts = shown("body *").filter((one) =>
    [...one.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim()));
  const size = (one) => parseFloat(getComputedStyle(one).fontSize) * (one.getScreenCTM?.().a ?? 1);
  const shorter = ({ width, height }) => Math.min(width, height);
  const side = (one) => shorter(one.getBoundingClientRect());
  const scrolls = (one) => one.scrollWidth > one.clientWidth;
  const targets = shown("button, a, select, input, summary, #graph .mistake");
  const root = document.documentElement;
  return [
    ...texts.filter((one) => size(one) < 11.95).map((one) => `text of ${size(one)}: ${name(one)}`),
    ...targets.filter((one) => side(one) < 23.95).map((one) => `${side(one)} wide: ${name(one)}`),
    ...[root, ...shown(".frame")].filter(scrolls).map(() => "it scrolls sideways"),
  ];
}"""


def cramped(page):
    """Any text under 12 pixels, any target under 24, and anything that scrolls sideways."""
    return page.evaluate(_MEASURE)
