"""Write files whole or not at all, and read JSON with errors that say where."""

import json
import os
import re
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from kiddfly.datafiles import read_text
from kiddfly.errors import DataFileError


def user_path(path: str | os.PathLike[str]) -> Path:
    """With `~` as the home folder. Path's own method raises on a name such as `~old.json`."""
    return Path(os.path.expanduser(path))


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


def read_json(path: str | os.PathLike[str], max_bytes: int) -> Any:
    text = read_text(Path(path), max_bytes)
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        is_cut = error.pos >= len(text.rstrip()) or "\n" not in text[error.pos :].rstrip()
        cause = "it is cut short or damaged" if is_cut else "it is not valid JSON"
        fields = re.findall(r'"(\w+)"\s*:', text[: error.pos])
        place = f"line {error.lineno}" + (f", in the field {fields[-1]}" if fields else "")
        raise DataFileError(f"{path}: {cause} at {place}: {error.msg}") from None
    except (ValueError, RecursionError) as error:
        raise DataFileError(f"{path}: it is not valid JSON: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"the field {key!r} is given twice")
        fields[key] = value
    return fields


def readable_json(value: Any, depth: int = 0) -> str:
    """JSON that opens out only the lists and tables that do not fit on a line."""
    flat = json.dumps(value, ensure_ascii=False)
    if len(flat) + 2 * depth <= 96 or not isinstance(value, dict | list):
        return flat
    if isinstance(value, list):
        items, brackets = [readable_json(item, depth + 1) for item in value], "[]"
    else:
        items = [f"{readable_json(k)}: {readable_json(v, depth + 1)}" for k, v in value.items()]
        brackets = "{}"
    lines = ",\n".join("  " * (depth + 1) + item for item in items)
    return f"{brackets[0]}\n{lines}\n{'  ' * depth}{brackets[1]}"
