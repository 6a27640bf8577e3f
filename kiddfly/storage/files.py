"""Read a file however an editor has saved it, and write one whole or not at all.

Each draft has a lock file beside it, which its writer holds. Both have kiddfly's name in theirs, so
what a killed run has left can be told from a user's files and from a live run's, and removed.
"""

import itertools
import json
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from kiddfly.errors import DataFileError, InputError
from kiddfly.support.digests import digest_of

_PIECE_BYTES = 1 << 16


def checked_path(path: object) -> str | os.PathLike[str]:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be a file's name, not {path!r}")
    return path


def user_path(path: str | os.PathLike[str]) -> Path:
    """With `~` as the home folder. Path's own method raises on a name such as `~old.json`."""
    return Path(os.path.expanduser(path))


def read_text(path: str | os.PathLike[str], max_bytes: int) -> str:
    try:
        with open(user_path(path), "rb", buffering=0) as file:
            # In pieces, since `read(n)` reserves n bytes however small the file is.
            pieces, size = [], 0
            while size <= max_bytes and (piece := file.read(_PIECE_BYTES)):
                pieces.append(piece)
                size += len(piece)
    except OSError as error:
        raise DataFileError(f"{path}: cannot be read: {error.strerror}") from None
    if size > max_bytes:
        raise DataFileError(f"{path}: the file is over {max_bytes // 1_000_000} MB")
    raw = b"".join(pieces)
    pieces.clear()
    try:
        text = raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        line = raw[: error.start].count(b"\n") + 1
        raise DataFileError(
            f"{path}: line {line} is not UTF-8 or UTF-16 text; save the file as UTF-8"
        ) from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


_LOCK_PATIENCE_SECONDS = 0.2
_LOCK_NAME = ".kiddfly-{}.lock"


@contextmanager
def writing_to(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataFileError(f"{path}: cannot be written: {error.strerror}") from None


@contextmanager
def _holding(lock_file: Path, patience: float, is_optional: bool = False) -> Iterator[Path]:
    """Gives the lock's draft, and removes both at the end. Raises TimeoutError if it is held."""
    import filelock

    draft = lock_file.with_suffix(".tmp")
    with ExitStack() as held:
        with suppress(OSError) if is_optional else nullcontext():
            held.enter_context(filelock.FileLock(lock_file, patience, thread_local=False))
        try:
            yield draft
        finally:
            for file in (draft, lock_file):
                with suppress(OSError):
                    file.unlink()


def _remove_leftovers(folder: Path) -> None:
    for lock_file in folder.glob(_LOCK_NAME.format("[0-9a-f]" * 20)):
        with suppress(OSError), _holding(lock_file, 0):
            pass


_remove_leftovers_once = lru_cache(_remove_leftovers)  # a folder of records may be very long


@contextmanager
def _draft_in(folder: Path) -> Iterator[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    _remove_leftovers_once(folder)
    # This lock only keeps the draft from being removed, so a disk that has no locks can do without.
    with _holding(folder / _LOCK_NAME.format(secrets.token_hex(10)), -1, is_optional=True) as draft:
        yield draft


def replaceable(path: str | os.PathLike[str]) -> Path:
    """Where the file really is, once it is known that nothing but a writable file is there."""
    with writing_to(path):
        if (target := user_path(path).resolve()).exists():
            if not target.is_file():
                raise DataFileError(f"{path}: cannot be written: it is not a plain file")
            if not os.access(target, os.W_OK):
                raise DataFileError(f"{path}: cannot be written: it is read-only")
    return target


@contextmanager
def atomic_file(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A crash leaves the old file or the new one, never a part."""
    target = replaceable(path)
    with writing_to(path), _draft_in(target.parent) as draft:
        with open(draft, "xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)


def write_atomically(path: str | os.PathLike[str], contents: str | Iterable[bytes]) -> None:
    if isinstance(contents, str):
        contents = [contents.encode(errors="backslashreplace")]
    with atomic_file(path) as file:
        file.writelines(contents)


@contextmanager
def sole_writer(path: str | os.PathLike[str]) -> Iterator[None]:
    """Refuse if this file or folder cannot be written, or if another run is writing it.

    The lock is a hidden file of its own, so it outlasts the replacement or deletion of the file.
    """
    with ExitStack() as held:
        with writing_to(path):
            target = user_path(path).resolve()
            folder, name = (target, "") if target.is_dir() else os.path.split(replaceable(path))
            Path(folder).mkdir(parents=True, exist_ok=True)
            _remove_leftovers(Path(folder))
            try:
                lock_file = Path(folder, _LOCK_NAME.format(digest_of(os.fsencode(name))))
                held.enter_context(_holding(lock_file, _LOCK_PATIENCE_SECONDS))
            except TimeoutError:
                message = "another run is writing there; wait for it to end, or give another name"
                raise DataFileError(f"{path}: {message}") from None
        yield


def unused_names(model: Path) -> Iterator[Path]:
    """For `a.json`, those of `a-1.json`, `a-2.json` and so on that do not exist."""
    names = (model.with_stem(f"{model.stem}-{number}") for number in itertools.count(1))
    return (name for name in names if not os.path.lexists(name))


def save_as_new(save: Callable[[Path], None], model: Path) -> Path:
    """Save under the first unused name like `model`, even if another run wants one just then."""
    with writing_to(model), _draft_in(model.parent.resolve()) as draft:
        save(draft)
        for name in unused_names(model):
            with suppress(FileExistsError):
                name.touch(exist_ok=False)
                break
        return draft.replace(name)
