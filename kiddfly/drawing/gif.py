"""Write an animation a frame at a time, so that its length does not matter to memory."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image

from kiddfly.storage.files import write_atomically

_CLEAR = 255  # the palette's last entry lets the frame before show through
_KEEP_FRAME = 1
_TRAILER = b";"


def write_gif(path: Path, frames: Iterable[tuple[Image.Image, int]], stamp: str) -> None:
    """Each frame comes with its milliseconds. A failure leaves whatever was at the path before."""
    write_atomically(path, _blocks(frames, stamp))


def _blocks(frames: Iterable[tuple[Image.Image, int]], stamp: str) -> Iterator[bytes]:
    """Pillow's `save_all` would hold every frame until the last."""
    shown = None
    for frame, milliseconds in frames:
        pixels = np.asarray(frame)
        if shown is None:
            info = {"loop": 0, "comment": stamp}
            yield from GifImagePlugin.getheader(Image.new("P", frame.size), info=info)[0]
        changed = np.ones(pixels.shape[:2], np.bool_) if shown is None else _differs(pixels, shown)
        yield from GifImagePlugin.getdata(
            _only(pixels, changed),
            duration=milliseconds,
            disposal=_KEEP_FRAME,
            transparency=_CLEAR,
            include_color_table=True,
        )
        shown = pixels
    yield _TRAILER


def _differs(pixels: NDArray[np.uint8], others: NDArray[np.uint8]) -> NDArray[np.bool_]:
    unequal = pixels != others
    changed: NDArray[np.bool_] = unequal[..., 0] | unequal[..., 1] | unequal[..., 2]
    changed[0, 0] = True  # a palette cannot be made from no pixels
    return changed


def _only(pixels: NDArray[np.uint8], changed: NDArray[np.bool_]) -> Image.Image:
    """A frame that is clear but for the changed pixels, which get the whole palette."""
    strip = Image.fromarray(pixels[changed][None]).quantize(_CLEAR)
    indices = np.full(changed.shape, _CLEAR, np.uint8)
    indices[changed] = np.asarray(strip)[0]
    frame = Image.fromarray(indices)
    frame.putpalette(bytes(strip.getpalette() or []).ljust(3 * (_CLEAR + 1), b"\0"))
    return frame
