"""Draw the pictures in docs/images: python -m benchmarks.pictures"""

import random
from collections.abc import Callable
from pathlib import Path

from PIL import Image

import kiddfly

FOLDER = Path(__file__).parent.parent / "docs" / "images"


def first_picture(game: kiddfly.Game, is_wanted: Callable[[str], bool]) -> Image.Image:
    """The first frame of seeded random play whose position, as text, is wanted."""
    env, rng = kiddfly.AECEnv(game, render_mode="rgb_array"), random.Random(0)
    env.reset(seed=0)
    while not is_wanted(env.game_state.render()):
        if env.game_state.is_terminal():
            env.reset()
        env.step(rng.choice(env.game_state.legal_actions()))
    return Image.fromarray(env.render())


def has_towers_and_a_flag(text: str) -> bool:
    is_busy = text.count("back to") >= 7 and text.count("height") >= 3
    return is_busy and "flag" in text and "fresh" in text and "to place or move" in text


def has_a_cast_and_catches(text: str) -> bool:
    has_catches = text.count("Landed 3") + text.count("Landed 4") == 2
    return has_catches and "misses drawn 1" in text and "Line:" in text and "Dice: none" not in text


def save(name: str, picture: Image.Image) -> None:
    with_palette = picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1)
    with_palette.save(FOLDER / f"{name}.png", optimize=True)


def main() -> None:
    madagascar = kiddfly.load_game("madagascar_v0", players=3)
    save("kidd", first_picture(madagascar, has_towers_and_a_flag))
    save("fly", first_picture(kiddfly.load_game("freshwater_fly_v1"), has_a_cast_and_catches))


if __name__ == "__main__":
    main()
