"""The errors that bad input raises."""

from collections.abc import Iterator
from contextlib import contextmanager

_MAX_MESSAGE_LENGTH = 2000


class InputError(ValueError):
    """Something that the caller supplied is wrong. Nothing was changed."""


class KeywordError(InputError, TypeError):
    """A keyword that this game does not take. Trainers try again without it on a TypeError."""


class IllegalActionError(InputError):
    """An action is not legal here, is out of range, or is not an integer."""


class IllegalInBatchError(IllegalActionError):
    """One action of several is illegal."""

    def __init__(self, index: int, complaint: str) -> None:
        super().__init__(index, complaint)
        self.index, self.complaint = index, complaint

    def __str__(self) -> str:
        return f"at index {self.index}, {self.complaint}"


class DataFileError(InputError):
    """A file cannot be read, or what it holds is not valid."""


class RuleError(InputError):
    """A game's code has a mistake. The message gives the file, the line and the function."""


class EndlessLoop(RuntimeError):
    """A rule that was being watched has gone round one loop too often."""


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Put `source`, the name of a file or of an entry, before any InputError raised inside."""
    try:
        yield
    except RuleError:  # that is no fault of the file's
        raise
    except InputError as error:
        raise DataFileError(f"{source}: {shortened(str(error), _MAX_MESSAGE_LENGTH)}") from None
    except RecursionError:
        raise DataFileError(f"{source}: its lists or tables are nested too deeply") from None


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length // 2]} ... {text[-length // 2 :]}"
