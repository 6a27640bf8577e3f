"""A server started as a user starts one, and a page in headless Chromium that plays on it."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.helpers import ROOT

PATIENCE = 240_000  # milliseconds: a first move may wait for the compiler
OFFLINE = [
    "--disable-quic",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
expect.set_options(timeout=PATIENCE)


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "these tests need Chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@contextmanager
def served(folder, *arguments):
    """Gives the address of `kiddfly play --web`, which must end cleanly on Ctrl-C."""
    command = [sys.executable, "-m", "kiddfly", "play", *map(str, arguments), "--web", "--no-open"]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(ROOT), str(folder)])}
    with subprocess.Popen(
        command,
        cwd=folder,
        env=environment,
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
def watched_page(browser, width=1440, height=900):
    """A page on which any script error, or any request to elsewhere, fails the test."""
    page, faults = browser.new_page(viewport={"width": width, "height": height}), []
    page.set_default_timeout(PATIENCE)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
    page.on("console", lambda note: "Security Policy" in note.text and faults.append(note.text))
    local = re.compile(r"http://127\.0\.0\.1:|file:|data:")
    page.on("request", lambda sent: local.match(sent.url) or faults.append(sent.url))
    yield page
    page.close()
    assert faults == []


def settle(page):
    """Wait until it is the person's move, or the game is over."""
    page.wait_for_selector("body[aria-busy=false]")
    return page.locator("#text").text_content()


def click_middle(page, element):
    """Where a person would, on whatever lies on top there."""
    box = element.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def click_any_move(page, rng):
    """Play by the board if it offers a move, though now and then by a button. Says which it was."""
    targets, buttons = page.locator("#board .target"), page.locator("#moves > .move")
    wide = page.locator("#board .target:not(.small)")
    targets = wide if wide.count() and rng.random() < 0.9 else targets
    by_board = targets.count() > 0 and rng.random() < (0.85 if wide.count() else 0.2)
    if by_board:
        click_middle(page, targets.nth(rng.randrange(targets.count())))
        while page.locator("body[aria-busy=false] #board .chosen").count():
            following = page.locator("#board .next")
            click_middle(page, following.nth(rng.randrange(following.count())))
    else:
        buttons.nth(rng.randrange(buttons.count())).click()
    settle(page)
    return by_board


def is_over(page):
    return page.locator("#status").text_content().startswith("The game ended")
