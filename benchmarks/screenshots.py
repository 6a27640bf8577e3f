"""Take the pictures of the browser in docs/images: python -m benchmarks.screenshots"""

import io
import random
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, expect

from benchmarks.pictures import save
from tests.extras.browsing import browsers, click_any_move, served, settle, watched_page
from tests.helpers import run_command


def shot(page: Page) -> Image.Image:
    page.mouse.move(0, 0)
    return Image.open(io.BytesIO(page.screenshot())).convert("RGB")


def hint_in_loyal_captain(page: Page, folder: Path) -> Image.Image:
    rng = random.Random(2)
    with served(folder, "loyal_captain_v0", "--seed", 1) as address:
        page.goto(address)
        settle(page)
        for _ in range(5):
            click_any_move(page, rng)
        page.click("#hint")
        expect(page.locator("#advice")).to_contain_text("would play")
        return shot(page)


def mistake_in_freshwater_fly(page: Page, folder: Path) -> Image.Image:
    players = ["freshwater_fly_v1", "greedy", "baseline", "--games", 2, "--records", "games"]
    run_command("arena", *players, cwd=folder).check_returncode()
    flags = ["--html", "game.html", "--analyse", "guided:200"]
    run_command("replay", min(folder.glob("games/*.json")), *flags, cwd=folder).check_returncode()
    page.goto((folder / "game.html").as_uri())
    page.locator("#mistakes .move").first.click()
    return shot(page)


def main() -> None:
    with browsers() as start, tempfile.TemporaryDirectory() as folder:
        with watched_page(start("chromium"), (1280, 660)) as page:
            save("play", hint_in_loyal_captain(page, Path(folder)))
        with watched_page(start("chromium"), (1440, 920)) as page:
            save("replay", mistake_in_freshwater_fly(page, Path(folder)))


if __name__ == "__main__":
    main()
