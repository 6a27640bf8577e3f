"""A file as text, however an editor has saved it."""

import io
import json
import os
from functools import partial
from itertools import islice
from pathlib import Path

from kiddfly.errors import DataFileError

_PIECE_BYTES = 1 << 20


def user_path(path: str | os.PathLike[str]) -> Path:
    """With `~` as the home folder. Path's own method raises on a name such as `~old.json`."""
    return Path(os.path.expanduser(path))


def read_text(path: str | os.PathLike[str], max_bytes: int) -> str:
    try:
        with open(user_path(path), "rb") as file:
            # In pieces, since `read(n)` reserves n bytes however small the file is.
            pieces = iter(partial(file.read, _PIECE_BYTES), b"")
            raw = b"".join(islice(pieces, max_bytes // _PIECE_BYTES + 1))
    except OSError as error:
        raise DataFileError(f"{path}: cannot be read: {error.strerror}") from None
    if len(raw) > max_bytes:
        raise DataFileError(f"{path}: the file is over {max_bytes // 1_000_000} MB")
    try:
        text = raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        line = raw[: error.start].count(b"\n") + 1
        raise DataFileError(
            f"{path}: line {line} is not UTF-8 or UTF-16 text; save the file as UTF-8"
        ) from None
    return io.StringIO(text.lstrip("\ufeff"), newline=None).read()
