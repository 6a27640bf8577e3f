"""Write files whole or not at all, and never over another run's."""

import itertools
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kiddfly.errors import DataFileError
from kiddfly.files.reading import user_path

_LOCK_PATIENCE_SECONDS = 0.2


@contextmanager
def writing_to(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataFileError(f"{path}: cannot be written: {error.strerror}") from None


def write_atomically(path: str | os.PathLike[str], contents: str | Iterable[bytes]) -> None:
    """A crash leaves the old file or the new one, never a part."""
    if isinstance(contents, str):
        contents = [contents.encode(errors="backslashreplace")]
    with writing_to(path):
        target = user_path(path).resolve()
        draft = target.with_name(f".{secrets.token_hex(6)}.tmp")
        if target.exists() and not target.is_file():
            raise DataFileError(f"{path}: cannot be written: it is not a plain file")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(draft, "xb") as file:
                file.writelines(contents)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def sole_writer(path: str | os.PathLike[str]) -> Iterator[None]:
    """Refuse if another run is writing this file, or into this folder.

    The lock is a hidden file of its own, so it outlasts the replacement or deletion of the file.
    """
    import filelock

    with writing_to(path):
        target = user_path(path).resolve()
        if target.exists() and not (target.is_file() or target.is_dir()):
            raise DataFileError(f"{path}: cannot be written: it is not a plain file")
        marker = target / ".lock" if target.is_dir() else target.with_name(f".{target.name}.lock")
        try:
            (lock := filelock.FileLock(marker)).acquire(_LOCK_PATIENCE_SECONDS)
        except filelock.Timeout:
            message = "another run is writing there; wait for it to end, or give another name"
            raise DataFileError(f"{path}: {message}") from None
    try:
        yield
    finally:
        with suppress(OSError):
            marker.unlink()
        lock.release()


def unused_names(model: Path) -> Iterator[Path]:
    """For `a.json`, those of `a-1.json`, `a-2.json` and so on that do not exist."""
    names = (model.with_stem(f"{model.stem}-{number}") for number in itertools.count(1))
    return (name for name in names if not os.path.lexists(name))


def save_as_new(save: Callable[[Path], None], model: Path) -> Path:
    """Save under the first unused name like `model`, even if another run wants one just then."""
    draft = model.with_name(f".{secrets.token_hex(6)}.tmp")
    try:
        save(draft)
        with writing_to(model):
            for name in unused_names(model):
                with suppress(FileExistsError):
                    name.touch(exist_ok=False)
                    break
            return draft.replace(name)
    finally:
        with suppress(OSError):
            draft.unlink()
