"""Write files whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterable

from kiddfly.errors import DataFileError
from kiddfly.files.reading import user_path


def write_atomically(path: str | os.PathLike[str], contents: str | Iterable[bytes]) -> None:
    """A crash leaves the old file or the new one, never a part."""
    if isinstance(contents, str):
        contents = [contents.encode(errors="backslashreplace")]
    target = user_path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(6)}.tmp")
    try:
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
    except OSError as error:
        raise DataFileError(f"{path}: cannot be written: {error.strerror}") from None
