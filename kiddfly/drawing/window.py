"""A window that shows pictures at a steady pace."""

import math
import os
import sys
import time
from collections.abc import Sequence

from PIL import Image

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
# SDL would turn SIGTERM into an event, so that `kill` could not end a training run.
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
import pygame

_UNSEEN_DRIVERS = ("dummy", "offscreen")
_SIGNS_OF_A_DISPLAY = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
_SHARE_OF_DESKTOP = 0.9
_POLL_SECONDS = 0.02


def has_display() -> bool:
    """With no screen SDL settles for a driver that shows nothing; that counts only if asked for."""
    if sys.platform == "linux" and not any(map(os.environ.get, _SIGNS_OF_A_DISPLAY)):
        return False  # SDL would complain on stderr while it looked
    try:
        pygame.display.init()
    except pygame.error:
        return False
    driver = pygame.display.get_driver()
    if driver in _UNSEEN_DRIVERS and driver != os.environ.get("SDL_VIDEODRIVER"):
        pygame.display.quit()
        return False
    return True


def side_by_side(pictures: Sequence[Image.Image]) -> Image.Image:
    (width, height), columns = pictures[0].size, math.ceil(math.sqrt(len(pictures)))
    rows = math.ceil(len(pictures) / columns)
    sheet = Image.new("RGB", (columns * width, rows * height), "white")
    for index, picture in enumerate(pictures):
        sheet.paste(picture, (index % columns * width, index // columns * height))
    return sheet


class Window:
    def __init__(self, title: str, size: tuple[int, int]) -> None:
        desktop = pygame.display.get_desktop_sizes()[0]
        zoom = min(1, _SHARE_OF_DESKTOP * min(desktop[0] / size[0], desktop[1] / size[1]))
        self._window = pygame.Window(title, (int(size[0] * zoom), int(size[1] * zoom)))
        self._due = 0.0
        self.is_open = True

    def show(self, picture: Image.Image, seconds: float) -> None:
        """Wait until the last picture has had its time, and give this one so many seconds."""
        self._wait()
        if self.is_open:
            surface = self._window.get_surface()
            fitted = picture.resize(surface.get_size(), Image.Resampling.LANCZOS)
            surface.blit(pygame.image.frombytes(fitted.tobytes(), fitted.size, "RGB"), (0, 0))
            self._window.flip()
            self._due = time.monotonic() + seconds

    def _wait(self) -> None:
        while True:
            self._handle_events()
            if not self.is_open or time.monotonic() >= self._due:
                return
            time.sleep(_POLL_SECONDS)

    def _handle_events(self) -> None:
        for event in pygame.event.get():
            if event.type == pygame.WINDOWCLOSE and event.window is self._window:
                self.close()
            elif event.type == pygame.WINDOWCLOSE and event.window is not None:
                pygame.event.post(event)  # all windows share one queue

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self._window.destroy()
