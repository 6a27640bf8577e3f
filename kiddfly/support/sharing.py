"""Text for a file that is made to be shared, which says nothing of its maker's folders."""

import ntpath
import os
import re
import shlex
from collections import Counter
from collections.abc import Iterable

from kiddfly.support.parallel import RAY_ADDRESS

_FOLDER_NAME = r"""(?:(?!\.[A-Za-z]\w{0,4} )(?:[^\\/\n"',;<>]|(?<=\w)'(?=\w)))+"""
_ABSOLUTE = rf"(?:file://|~\w*|[A-Za-z]:\\?|\\+)?[\\/](?:{_FOLDER_NAME}[\\/]+)+"
_RELATIVE = r"(?:[\w.~-]+[\\/]+)+(?=[^\s\\/]+\.[A-Za-z]\w{0,4}\b)"
_FOLDERS = re.compile(rf"(?<![\w<\\/.~-])(?![\\/] )(?:{_ABSOLUTE}|{_RELATIVE})")
_SEARCH = re.compile("((?:guided|minimax):[0-9]+:)?(.*)", re.DOTALL)
_TRAINERS = ("kiddfly train ", "python examples/")


def without_folders(text: str) -> str:
    """In free text, each thing that looks like a path is cut down to its last part."""
    return _FOLDERS.sub("", text)


def file_label(name: str) -> str:
    """A policy's name or a path, less its folders. Any other name, such as `lr=1/2`, stays."""
    search, path = _SEARCH.findall(name)[0]
    is_path = ntpath.isabs(path) or path.startswith(("/", "~")) or os.path.exists(path)
    is_path = is_path or bool(re.search(r"\.(npz|onnx|toml)(#[0-9]+)?$", path, re.IGNORECASE))
    return f"{search}{ntpath.basename(path)}" if is_path else name


def file_labels(names: Iterable[str]) -> dict[str, str]:
    """The second to have a label gets `#2` after it, and so on."""
    labels, times = {}, Counter[str]()
    for name in names:
        times[label := file_label(name)] += 1
        labels[name] = label if times[label] == 1 else f"{label}#{times[label]}"
    return labels


def shared_command(command: str) -> str:
    """Training commands, joined by `&&`, without their folders or a cluster's address."""
    commands = list[str]()
    for piece in command.split(" && "):
        is_in_quotes = commands and commands[-1].startswith(_TRAINERS) and not _words(commands[-1])
        commands.append(f"{commands.pop()} && {piece}" if is_in_quotes else piece)
    return " && ".join(map(_shared_command, commands))


def _words(command: str) -> list[str]:
    """There are none unless it is a whole training command."""
    try:
        return shlex.split(command) if command.startswith(_TRAINERS) else []
    except ValueError:
        return []


def _shared_command(command: str) -> str:
    words, kept = iter(_words(command)), list[str]()
    for word in words:
        flag, _, value = word.partition("=")
        if flag == "--out":
            _ = value or next(words, "")
        elif flag == "--ray":
            kept.append(flag)
        elif kept[-1:] == ["--ray"] and RAY_ADDRESS.fullmatch(word):
            continue
        elif flag == "--pool":
            source = value or next(words, "")
            kept += [flag, source if re.fullmatch(r"train|test|[\d .-]+", source) else "FOLDER"]
        elif kept != ["python"]:
            setting, path = re.findall(r"((?:[\w-]+ *=)*)(.*)", word, re.DOTALL)[0]
            kept.append(setting + file_label(path))
        else:
            kept.append(word)
    return shlex.join(kept) if kept else without_folders(command)
