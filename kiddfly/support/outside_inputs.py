"""What a user's code may read from outside itself, as far as its names and texts tell."""

import dis
import hashlib
import itertools
import os
import re
from collections.abc import Callable, Iterable
from types import CodeType

from kiddfly.support.digests import names_in, with_inner_code

LONGEST_PATH = 4096

_READERS = {"open", "load", "loadtxt", "genfromtxt", "fromfile", "load_file", "load_model"}
_READERS |= {"read_text", "read_bytes", "read_csv", "from_pretrained", "InferenceSession"}
_OPAQUE = {"import_module", "__import__", "exec", "subprocess", "Popen", "check_output", "popen"}
_OPAQUE |= {"socket", "requests", "httpx", "urlopen", "glob", "listdir", "iterdir"}
_FILE_ENDING = re.compile(r"\.(?!py\Z)[A-Za-z]\w{0,10}\Z")


class UnknowableError(Exception):
    """The code takes something from where it cannot be followed."""


def _writes(code: CodeType, names: set[str]) -> bool:
    """Whether it opens a file with a mode for writing, or writes a Path."""
    steps = [step for part in with_inner_code(code) for step in dis.get_instructions(part)]
    has_mode = any(
        step.argval in ("a", "ab", "at", "w", "wb", "wt") and "SUBSCR" not in after.opname
        for step, after in itertools.pairwise(steps)
        if step.opname == "LOAD_CONST"
    )
    return bool(names & {"write_text", "write_bytes"} or ("open" in names and has_mode))


class OutsideInputs:
    """`texts` and `names` are all those of the code and the data that have been reached."""

    def __init__(self) -> None:
        self.texts, self.names = set[str](), set[str]()
        self._functions: list[tuple[CodeType, set[str], set[str]]] = []
        self._logs: set[str] = set()

    def add(self, code: CodeType, texts: Iterable[str]) -> None:
        """Take a function, with the `texts` in its globals, closure and defaults."""
        constants = [each for part in with_inner_code(code) for each in part.co_consts]
        own = {*texts, *[each for each in constants if isinstance(each, str)]}
        names = set[str]().union(*names_in(code))
        if _writes(code, names) and not names & {*_READERS, "read", "readlines"} - {"open"}:
            self._logs |= own  # which change with every run
            names -= {"open"}
        self._functions.append((code, names, own))
        self.texts |= own
        self.names |= names

    def digests(self) -> list[str]:
        """Those of the files and the environment variables. Raises UnknowableError."""
        texts = {text for text in self.texts - self._logs if len(text) < LONGEST_PATH}
        uses_environment = self.names & {"environ", "getenv"}
        variables = {os.environ[t] for t in texts if uses_environment and t in os.environ}
        files = self._files(texts | variables) if self.names & {*_READERS, "load_policy"} else {}
        for code, names, own in self._functions:
            lacks_one = not files or any(_FILE_ENDING.search(t) and t not in files for t in own)
            if self._runs_in_play(code) and (names & _OPAQUE or (names & _READERS and lacks_one)):
                raise UnknowableError
        paths = {path for paths in files.values() for path in paths}
        return sorted([*variables, *map(_file_digest, paths)])

    def _runs_in_play(self, code: CodeType) -> bool:
        """A method that nothing here calls was used to make the object, which holds the result."""
        is_method = "." in code.co_qualname.rpartition("<locals>.")[2]
        others = (names for other, names, _ in self._functions if other is not code)
        is_called = code.co_name in ("__call__", "forward") or any(
            code.co_name in n for n in others
        )
        return not is_method or (is_called and code.co_name != "__init__")

    def _files(self, texts: set[str]) -> dict[str, set[str]]:
        """The files that each text names, alone or in a folder that another names."""
        forms = {
            text: {os.path.expanduser(text), text.lstrip("/\\"), text.rpartition(":")[2]}
            for text in texts
            if text and not text.endswith(".py")
        }

        def found(folders: set[str], is_wanted: Callable[[str], bool]) -> dict[str, set[str]]:
            paths = {
                text: {os.path.join(folder, name) for folder in folders for name in names}
                for text, names in forms.items()
            }
            wanted = {
                text: set(map(os.path.realpath, filter(is_wanted, paths[text]))) for text in paths
            }
            return {text: wanted[text] for text in wanted if wanted[text]}

        folders = {"", *[os.path.dirname(code.co_filename) for code, _, _ in self._functions]}
        for _ in range(2):
            folders = folders.union(*found(folders, os.path.isdir).values())
        return found(folders, os.path.isfile)


def _file_digest(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
